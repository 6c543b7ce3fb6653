//! Rules for general registers, branches and stores.

use cranelift_codegen::ir::{InstructionData, Opcode, Value, condcodes::IntCC};
use iced_x86::Code::{self, *};
use regalloc2::RegClass;

use super::Selector;
use crate::{
    backend::wide::{
        forms,
        machine::{Arg, Kind, Reg},
    },
    lower::Intrinsic,
};

impl Selector<'_> {
    pub(super) fn scalar(&mut self, data: InstructionData, args: &[Value], result: Value) {
        let out = self.name(result);
        // Writing these bits clears the rest.
        let low = Reg { bytes: out.bytes.max(4), ..out };
        match (data.opcode(), args) {
            (Opcode::Iadd | Opcode::StackAddr, _) => {
                let address = self.memory(result, 0);
                self.push(Lea_r64_m, &[Arg::Def(out), address]);
            }
            (Opcode::Load, &[address]) => {
                let code = [Movzx_r32_rm8, Movzx_r32_rm16, Mov_r32_rm32, Mov_r64_rm64][out.bytes.ilog2() as usize];
                let memory = self.memory(address, data.load_store_offset().unwrap_or(0));
                self.push(code, &[Arg::Def(low), memory]);
            }
            (Opcode::Extractlane, &[vector]) => self.extract(Arg::Def(low), vector),
            (Opcode::VhighBits, &[mask]) => self.mask_bits(out, mask),
            (opcode, &[a, b]) => {
                let (code, b) = match (opcode, self.small_immediate(b)) {
                    (Opcode::Isub, _) => (Sub_r64_rm64, self.any(b)),
                    (Opcode::Imul, _) => (Imul_r64_rm64, self.any(b)),
                    (Opcode::Band, Some(bits)) => (And_rm64_imm32, Arg::Signed(bits)),
                    (Opcode::Ushr, Some(count)) => (Shr_rm64_imm8, Arg::Byte(count as u8)),
                    (Opcode::Umin | Opcode::Smax, _) => {
                        // The moves that may come between these two leave the flags alone.
                        self.compare_words(a, b);
                        (if opcode == Opcode::Umin { Cmova_r64_rm64 } else { Cmovl_r64_rm64 }, Arg::Any(self.reg(b)))
                    }
                    _ => unreachable!("no rule for a scalar {opcode}"),
                };
                let a = self.reg(a);
                self.push(code, &[Arg::Tied(out, a), b]);
            }
            (opcode, _) => unreachable!("no rule for a scalar {opcode}"),
        }
    }

    /// Lane 0, to a general register or to memory.
    fn extract(&mut self, to: Arg, vector: Value) {
        let lane = self.type_of(vector).lane_type();
        let args = [to, self.read(vector), Arg::Byte(0)];
        self.emit(forms::arithmetic(Opcode::Extractlane, lane), 16, &args[..if lane.bytes() < 4 { 3 } else { 2 }]);
    }

    /// A bit for each lane of a mask register, or for each byte of a vector.
    fn mask_bits(&mut self, out: Reg, mask: Value) {
        let mask = self.reg(mask);
        let (code, bytes) = if self.evex { (VEX_Kmovq_r64_kr, 8) } else { (forms::BYTE_SIGNS[mask.bytes / 32], 4) };
        self.push(code, &[Arg::Def(Reg { bytes, ..out }), Arg::Use(mask)]);
    }

    fn compare_words(&mut self, a: Value, b: Value) {
        let (code, b) = match self.small_immediate(b) {
            Some(small) => (Cmp_rm64_imm32, Arg::Signed(small)),
            None => (Cmp_r64_rm64, Arg::Any(self.reg(b))),
        };
        let a = self.read(a);
        self.push(code, &[a, b]);
    }

    pub(super) fn branch(&mut self, condition: Value) {
        let comparison = match self.definition(condition) {
            Some(InstructionData::IntCompare { cond, args: [a, b], .. }) => {
                self.compare_words(a, b);
                cond
            }
            Some(InstructionData::Unary { opcode: Opcode::VanyTrue, arg }) => {
                self.test_lanes(arg);
                IntCC::NotEqual
            }
            other => unreachable!("no rule for a branch on {other:?}"),
        };
        let kind = match comparison {
            IntCC::Equal => Kind::Branch(Je_rel32_64, Jne_rel32_64),
            IntCC::NotEqual => Kind::Branch(Jne_rel32_64, Je_rel32_64),
            IntCC::SignedLessThan => Kind::Branch(Jl_rel32_64, Jge_rel32_64),
            IntCC::SignedLessThanOrEqual => Kind::Branch(Jle_rel32_64, Jg_rel32_64),
            IntCC::UnsignedLessThanOrEqual => Kind::Branch(Jbe_rel32_64, Ja_rel32_64),
            other => unreachable!("no rule for a branch on {other}"),
        };
        self.out.push(kind, &[]);
    }

    /// Sets the zero flag if no lane is set.
    fn test_lanes(&mut self, mask: Value) {
        if self.evex {
            const TESTS: [Code; 4] = [VEX_Kortestb_kr_kr, VEX_Kortestw_kr_kr, VEX_Kortestd_kr_kr, VEX_Kortestq_kr_kr];
            let code = TESTS[(self.type_of(mask).lane_count().div_ceil(8)).ilog2() as usize];
            let masks = self.operands_of(Opcode::Bor, mask).map_or([mask; 2], |args| [args[0], args[1]]);
            let masks = masks.map(|mask| self.read(mask));
            return self.push(code, &masks);
        }
        let bits = self.temporary(RegClass::Int, 4);
        self.mask_bits(bits, mask);
        self.push(Test_rm32_r32, &[Arg::Use(bits); 2]);
    }

    pub(super) fn store(&mut self, value: Value, address: Value, offset: i32) {
        let (memory, ty) = (self.memory(address, offset), self.type_of(value));
        if let Some(&[vector]) = self.operands_of(Opcode::Extractlane, value) {
            return self.extract(memory, vector);
        }
        let args = [memory, self.read(value)];
        if ty.is_vector() {
            self.emit(forms::STORE, ty.bytes() as usize, &args);
        } else {
            self.push([Mov_rm8_r8, Mov_rm16_r16, Mov_rm32_r32, Mov_rm64_r64][ty.bytes().ilog2() as usize], &args);
        }
    }

    /// An intrinsic without a result.
    pub(super) fn effect(&mut self, args: &[Value]) {
        match (self.facts.intrinsic(self.current), args) {
            (Some(Intrinsic::CallLanes), _) => {
                let args: Vec<Arg> = args.iter().map(|&arg| self.read(arg)).collect();
                self.out.push(Kind::Call, &args);
            }
            (Some(Intrinsic::Prefetch), &[address]) => {
                let memory = self.memory(address, 0);
                self.push(Prefetcht1_m8, &[memory]);
            }
            (Some(intrinsic), &[address, ref mask @ .., value]) => {
                let (ty, memory, value) = (self.type_of(value), self.memory(address, 0), self.read(value));
                let (form, bytes) = (forms::intrinsic(intrinsic, ty.lane_type(), ty.lane_type()), ty.bytes() as usize);
                match mask.first().map(|&mask| self.reg(mask)) {
                    Some(mask) => self.emit(form, bytes, &[memory, Arg::Merge(mask), value]),
                    None => self.emit(form, bytes, &[memory, value]),
                }
            }
            (other, _) => unreachable!("no rule for the effect {other:?}"),
        }
    }
}
