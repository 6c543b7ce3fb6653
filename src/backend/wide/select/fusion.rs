//! Rules for the instructions that take three operands, and do the work of two.

use cranelift_codegen::ir::{Opcode, Type, Value};

use super::Selector;
use crate::{
    backend::wide::{
        forms::{self, Factors},
        machine::{Arg, Reg},
    },
    lower::Intrinsic,
};

/// `outer(inner(a, b), c)`.
pub(super) struct Logic {
    outer: Opcode,
    inner: Opcode,
    operands: [Value; 3],
}

impl<'a> Selector<'a> {
    /// The instruction behind a value, if it is one of `opcodes` and the current one can do its work.
    fn absorbable(&self, value: Value, opcodes: &[Opcode]) -> Option<(Opcode, &'a [Value])> {
        let (inst, source) = (self.maker(value)?, self.facts.source(value));
        let opcode = self.ir.dfg.insts[inst].opcode();
        let whole = self.type_of(source).bytes() == self.type_of(value).bytes();
        (self.evex && opcodes.contains(&opcode) && whole && self.is_local(value) && self.facts.has_one_use(value))
            .then(|| (opcode, self.ir.dfg.inst_args(inst)))
    }

    /// Orders the operands of an instruction that overwrites its first, and can read its third from memory.
    fn arrange(&self, operands: [Value; 3]) -> [usize; 3] {
        let cost_to_overwrite = |&index: &usize| match operands[index] {
            operand if self.is_foldable(operand) => 1,
            operand if self.dies(operand) => 0,
            _ => 2,
        };
        let first = (0..3).min_by_key(cost_to_overwrite).unwrap_or(0);
        let mut others = [(first + 1) % 3, (first + 2) % 3];
        others.sort_by_key(|&index| self.wants_memory(operands[index]));
        [first, others[0], others[1]]
    }

    fn overwriting(&mut self, out: Reg, [first, second, third]: [Value; 3]) -> [Arg; 3] {
        [Arg::Tied(out, self.reg(first)), self.read(second), self.any(third)]
    }

    pub(super) fn fused(&mut self, out: Reg, lane: Type, operands: [Value; 3]) {
        let dfg = &self.ir.dfg;
        let negated = |value| dfg.value_def(value).inst().is_some_and(|inst| dfg.insts[inst].opcode() == Opcode::Fneg);
        let ([a, b, c], order) = (operands.map(negated), self.arrange(operands));
        let factors = match order {
            [2, _, _] => Factors::SecondThird,
            [_, 2, _] => Factors::FirstThird,
            _ => Factors::SecondFirst,
        };
        let args = self.overwriting(out, order.map(|index| operands[index]));
        self.emit(forms::fused(a != b, c, factors, lane), out.bytes, &args);
    }

    pub(super) fn nested_logic(&self, outer: Opcode, a: Value, b: Value) -> Option<Logic> {
        [(a, b), (b, a)].into_iter().find_map(|(nested, other)| {
            let (inner, args) = self.absorbable(nested, &[Opcode::Band, Opcode::Bor, Opcode::Bxor])?;
            Some(Logic { outer, inner, operands: [args[0], args[1], other] })
        })
    }

    /// `vpternlog`, whose immediate is the truth table of its operands.
    pub(super) fn ternary(&mut self, out: Reg, Logic { outer, inner, operands }: Logic) {
        let order = self.arrange(operands);
        let mut columns = [0; 3];
        order.into_iter().zip([0xF0, 0xCC, 0xAA]).for_each(|(index, column)| columns[index] = column);
        let apply = |opcode, a: u8, b: u8| match opcode {
            Opcode::Band => a & b,
            Opcode::Bor => a | b,
            _ => a ^ b,
        };
        let table = apply(outer, apply(inner, columns[0], columns[1]), columns[2]);
        let [first, second, third] = self.overwriting(out, order.map(|index| operands[index]));
        self.emit(forms::TERNARY_LOGIC, out.bytes, &[first, second, third, Arg::Byte(table)]);
    }

    /// Each lane of the mask is all ones or all zeros. Under a mask register, the instruction behind `yes` can
    /// write only the chosen lanes.
    pub(super) fn blend(&mut self, out: Reg, lane: Type, mask: Value, yes: Value, no: Value) {
        use Opcode::*;
        let (def, mask) = (Arg::Def(out), self.reg(mask));
        let onto_zeros = self.evex && self.constant(no).is_some_and(|bytes| bytes.iter().all(|&byte| byte == 0));
        let same_lanes = self.type_of(self.facts.source(yes)).lane_type().bytes() == lane.bytes();
        // The bitwise forms have lanes of four bytes.
        let maskable = &[Fadd, Fsub, Fmul, Iadd, Isub, Band, Bor, Bxor][..if lane.bytes() == 4 { 8 } else { 5 }];
        match self.absorbable(yes, maskable).filter(|_| same_lanes && (onto_zeros || self.dies(no))) {
            Some((opcode, args)) => {
                let onto =
                    if onto_zeros { [def, Arg::Zero(mask)] } else { [Arg::Tied(out, self.reg(no)), Arg::Merge(mask)] };
                let form = forms::arithmetic(opcode, self.type_of(args[0]).lane_type());
                let args = [onto[0], onto[1], self.read(args[0]), self.any(args[1])];
                self.emit(form, out.bytes, &args);
            }
            None if onto_zeros => {
                let args = [def, Arg::Zero(mask), self.any(yes)];
                self.emit(forms::intrinsic(Intrinsic::MaskedLoad, lane, lane), out.bytes, &args);
            }
            None => {
                let args =
                    [def, self.read(no), self.any(yes), if self.evex { Arg::Merge(mask) } else { Arg::Use(mask) }];
                self.emit(forms::arithmetic(Bitselect, lane), out.bytes, &args);
            }
        }
    }
}
