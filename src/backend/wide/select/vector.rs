//! Rules for vector and mask registers.

use cranelift_codegen::ir::{
    InstructionData, Opcode, Value,
    condcodes::{CondCode, FloatCC, IntCC},
};
use iced_x86::Code;
use regalloc2::RegClass;

use super::Selector;
use crate::{
    backend::wide::{
        forms::{self, Form},
        machine::{Arg, Reg},
    },
    lower::Intrinsic,
};

static ONES: [u8; 64] = [0xFF; 64];

impl Selector<'_> {
    pub(super) fn emit(&mut self, form: Form, bytes: usize, args: &[Arg]) {
        self.push(form.code(self.evex, bytes), args);
    }

    fn binary(&mut self, form: Form, out: Reg, a: Value, b: Value) {
        let args = [Arg::Def(out), self.read(a), self.any(b)];
        self.emit(form, out.bytes, &args);
    }

    fn commutative(&mut self, form: Form, out: Reg, a: Value, b: Value) {
        let (a, b) = if self.wants_memory(a) > self.wants_memory(b) { (b, a) } else { (a, b) };
        self.binary(form, out, a, b);
    }

    /// For `a & b`: the operand whose complement is one of them, and the other.
    fn and_not(&self, a: Value, b: Value) -> Option<(Value, Value)> {
        let complement_of = |value: Value, other| {
            let inverted = self.operands_of(Opcode::Bnot, value)?[0];
            Some((inverted, other)).filter(|_| self.type_of(inverted).bytes() == self.type_of(other).bytes())
        };
        complement_of(a, b).or_else(|| complement_of(b, a))
    }

    pub(super) fn vector(&mut self, data: InstructionData, args: &[Value], result: Value) {
        use Opcode::*;
        let (out, lane, opcode) = (self.name(result), self.type_of(result).lane_type(), data.opcode());
        let (form, def) = (forms::arithmetic(opcode, lane), Arg::Def(out));
        match (opcode, args) {
            (Vconst, []) => {
                let constant = self.pooled(self.constant(result).expect("a `vconst` has bytes"));
                self.emit(forms::MOVE, out.bytes, &[def, constant]);
            }
            (Load, &[address]) => {
                let memory = self.memory(address, data.load_store_offset().unwrap_or(0));
                self.emit(forms::LOAD, out.bytes, &[def, memory]);
            }
            (ScalarToVector, &[loaded]) => {
                let memory = self.any(loaded);
                self.emit(form, out.bytes, &[def, memory]);
            }
            (Splat, &[loaded]) if self.is_foldable(loaded) => {
                let memory = self.any(loaded);
                self.emit(forms::intrinsic(Intrinsic::Broadcast, lane, lane), out.bytes, &[def, memory]);
            }
            (Splat, &[scalar]) if self.evex => {
                let scalar = Reg { bytes: lane.bytes().max(4) as usize, ..self.reg(scalar) };
                self.emit(form, out.bytes, &[def, Arg::Use(scalar)]);
            }
            (Splat, &[scalar]) => {
                let vector = self.word_to_vector(scalar);
                self.emit(forms::intrinsic(Intrinsic::Broadcast, lane, lane), out.bytes, &[def, vector]);
            }
            (Call, _) => self.intrinsic(args, result),
            (Icmp | Fcmp, &[a, b]) => self.compare(data, out, a, b),
            (Fma, &[a, b, c]) => self.fused(out, lane, [a, b, c]),
            (Bitselect, &[mask, yes, no]) => self.blend(out, lane, mask, yes, no),
            (Bnot, &[x]) => {
                let args = [def, self.read(x), self.pooled(&ONES[..out.bytes])];
                self.emit(forms::arithmetic(Bxor, lane), out.bytes, &args);
            }
            (Band | Bor | Bxor, &[a, b]) if let Some(logic) = self.nested_logic(opcode, a, b) => {
                self.ternary(out, logic)
            }
            (Band, &[a, b]) if let Some((inverted, other)) = self.and_not(a, b) => {
                self.binary(forms::arithmetic(Bnot, lane), out, inverted, other);
            }
            (Ishl | Ushr | Sshr, &[x, count]) => {
                let (form, count) = match self.immediate(count) {
                    Some(count) => (form, Arg::Byte(count as u8)),
                    None => (forms::shared_shift(opcode, lane), self.word_to_vector(count)),
                };
                let x = self.read(x);
                self.emit(form, out.bytes, &[def, x, count]);
            }
            (Nearest | Floor | Ceil | Trunc, &[x]) => {
                const QUIETLY: u8 = 8;
                let mode = [Nearest, Floor, Ceil, Trunc].iter().take_while(|&&mode| mode != opcode).count();
                let x = self.any(x);
                self.emit(form, out.bytes, &[def, x, Arg::Byte(QUIETLY | mode as u8)]);
            }
            (Fsub | Fdiv | Isub, &[a, b]) => self.binary(form, out, a, b),
            (_, &[a, b]) => self.commutative(form, out, a, b),
            (_, &[x]) => {
                let x = self.any(x);
                self.emit(form, out.bytes, &[def, x]);
            }
            _ => unreachable!("no rule for a vector {opcode}"),
        }
    }

    fn word_to_vector(&mut self, scalar: Value) -> Arg {
        let (vector, word) = (self.temporary(RegClass::Vector, 16), Reg { bytes: 8, ..self.reg(scalar) });
        self.emit(forms::FROM_WORD, 16, &[Arg::Def(vector), Arg::Use(word)]);
        Arg::Use(vector)
    }

    /// An instruction whose result is in a mask register. Bits past the lanes may hold anything.
    pub(super) fn mask(&mut self, data: InstructionData, args: &[Value], result: Value) {
        let out = self.name(result);
        let (code, masks): (Code, &[Value]) = match (data.opcode(), args) {
            (Opcode::Icmp | Opcode::Fcmp, &[a, b]) => return self.compare(data, out, a, b),
            (Opcode::Band, &[a, b]) if let Some(masks) = self.and_not(a, b) => {
                (Code::VEX_Kandnq_kr_kr_kr, &[masks.0, masks.1])
            }
            (Opcode::Band, _) => (Code::VEX_Kandq_kr_kr_kr, args),
            (Opcode::Bor, _) => (Code::VEX_Korq_kr_kr_kr, args),
            (Opcode::Bxor, _) => (Code::VEX_Kxorq_kr_kr_kr, args),
            _ => (Code::VEX_Knotq_kr_kr, args),
        };
        let args: Vec<Arg> = [Arg::Def(out)].into_iter().chain(masks.iter().map(|&mask| self.read(mask))).collect();
        self.push(code, &args);
    }

    fn compare(&mut self, data: InstructionData, out: Reg, a: Value, b: Value) {
        let (lane, swap) = (self.type_of(a).lane_type(), self.wants_memory(a) > self.wants_memory(b));
        let (form, predicate) = match data {
            InstructionData::FloatCompare { cond, .. } => {
                (forms::arithmetic(Opcode::Fcmp, lane), float_predicate(if swap { cond.swap_args() } else { cond }))
            }
            InstructionData::IntCompare { cond, .. } if self.evex => {
                let form = forms::compare_to_mask(cond != cond.unsigned(), lane);
                (form, int_predicate(if swap { cond.swap_args() } else { cond }))
            }
            InstructionData::IntCompare { cond: IntCC::Equal, .. } => {
                return self.commutative(forms::compare_to_vector(true, lane), out, a, b);
            }
            InstructionData::IntCompare { cond: IntCC::SignedLessThan, .. } => {
                return self.binary(forms::compare_to_vector(false, lane), out, b, a);
            }
            _ => unreachable!("no rule for {data:?}"),
        };
        let (a, b) = if swap { (b, a) } else { (a, b) };
        let args = [Arg::Def(out), self.read(a), self.any(b), Arg::Byte(predicate)];
        self.emit(form, out.bytes, &args);
    }

    fn intrinsic(&mut self, args: &[Value], result: Value) {
        let intrinsic = self.facts.intrinsic(self.current).expect("every call is to an intrinsic");
        let (out, from, to) = (self.name(result), self.type_of(args[args.len() - 1]), self.type_of(result));
        let (form, def) = (forms::intrinsic(intrinsic, from.lane_type(), to.lane_type()), Arg::Def(out));
        let width = out.bytes.max(from.bytes() as usize);
        match (intrinsic, args) {
            (Intrinsic::MaskedLoad, &[address, mask]) => {
                let (mask, memory) = (self.reg(mask), self.memory(address, 0));
                self.emit(form, width, &[def, if self.evex { Arg::Zero(mask) } else { Arg::Use(mask) }, memory]);
            }
            (Intrinsic::MulHalves { .. }, &[a, b]) => self.commutative(form, out, a, b),
            (_, &[a, b]) => self.binary(form, out, a, b),
            (Intrinsic::UpperHalf, &[x]) => {
                let code =
                    if width == 64 { Code::EVEX_Vextractf64x4_ymmm256_k1z_zmm_imm8 } else { form.code(self.evex, 16) };
                let x = self.read(x);
                self.push(code, &[def, x, Arg::Byte(1)]);
            }
            (Intrinsic::ToF16, &[x]) => {
                const TO_NEAREST: u8 = 0;
                let x = self.read(x);
                self.emit(form, width, &[def, x, Arg::Byte(TO_NEAREST)]);
            }
            (Intrinsic::Narrow, &[x]) => {
                let x = self.read(x);
                self.emit(form, width, &[def, x]);
            }
            (_, &[x]) => {
                let lanes = if intrinsic == Intrinsic::Broadcast { 1 } else { to.lane_count().min(from.lane_count()) };
                let x = self.any_part(x, (lanes * from.lane_type().bytes()) as usize);
                self.emit(form, width, &[def, x]);
            }
            _ => unreachable!("no rule for {intrinsic:?}"),
        }
    }
}

/// The immediate of `vcmpps`.
fn float_predicate(condition: FloatCC) -> u8 {
    match condition {
        FloatCC::Equal => 0,
        FloatCC::LessThan => 1,
        FloatCC::LessThanOrEqual => 2,
        FloatCC::Unordered => 3,
        FloatCC::OrderedNotEqual => 12,
        FloatCC::GreaterThanOrEqual => 13,
        FloatCC::GreaterThan => 14,
        other => float_predicate(other.complement()) ^ 4,
    }
}

/// The immediate of `vpcmpd`.
fn int_predicate(condition: IntCC) -> u8 {
    match condition.unsigned() {
        IntCC::Equal => 0,
        IntCC::UnsignedLessThan => 1,
        IntCC::UnsignedLessThanOrEqual => 2,
        other => int_predicate(other.complement()) ^ 4,
    }
}
