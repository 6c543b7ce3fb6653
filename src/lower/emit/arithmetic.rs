//! The legal primitives that take vectors and give one.

use cranelift_codegen::ir::{
    InstBuilder, InstructionData, Opcode, Value,
    condcodes::{CondCode, FloatCC, IntCC},
    types,
};

use super::Emitter;
use crate::{
    dtype::DType::{self, *},
    lower::{Intrinsic, Target},
    prim::Prim,
};

impl Emitter<'_> {
    /// `prim` on operands of dtype `from`, giving `to`.
    pub(in crate::lower) fn apply(&mut self, prim: Prim, from: DType, to: DType, args: &[Value]) -> Value {
        use Prim::*;
        let (float, sign) = (from.is_float(), 1 << (from.bits() - 1));
        match (prim, args) {
            (Neg, &[x]) if float => {
                let negated = self.with_constant(Opcode::Bxor, x, sign);
                self.negations.insert(negated, x);
                negated
            }
            (Neg, &[x]) => {
                let zero = self.constant(from.zero());
                self.ins().isub(zero, x)
            }
            (Abs, &[x]) if float => self.with_constant(Opcode::Band, x, sign - 1),
            (Abs, &[x]) => self.ins().iabs(x),
            (Sqrt, &[x]) => self.ins().sqrt(x),
            (Floor, &[x]) => self.ins().floor(x),
            (Ceil, &[x]) => self.ins().ceil(x),
            (Trunc, &[x]) => self.ins().trunc(x),
            (RoundEven, &[x]) => self.ins().nearest(x),
            (Not, &[x]) => self.not(x),
            (Popcount, &[x]) => self.popcount(x),
            (Clz, &[x]) => self.intrinsic(Intrinsic::LeadingZeros, self.type_of(x), args),
            (Convert, &[x]) => self.convert(x, from, to),
            (Bitcast, &[x]) => self.bitcast(x, self.vector(to)),
            (Eq | Ne | Lt | Le, &[a, b]) => self.compare(prim, from, a, b),
            (Fma, &[a, b, c]) => {
                // Back ends fold an `fneg` into the instruction.
                let [a, b, c] =
                    [a, b, c].map(|x| self.negations.get(&x).copied().map_or(x, |inner| self.ins().fneg(inner)));
                self.ins().fma(a, b, c)
            }
            (Select | Rare, &[mask, yes, no]) => self.select(mask, yes, no),
            (_, &[a, b]) => self.combine(prim, from, a, b),
            _ => unreachable!("{prim:?} is not computed from vectors alone"),
        }
    }

    /// A primitive that keeps its two operands' type. They may have fewer lanes than the pass.
    pub(in crate::lower) fn combine(&mut self, prim: Prim, dtype: DType, a: Value, b: Value) -> Value {
        use Prim::*;
        let size = self.lane_size(a).max(self.lane_size(b));
        let [a, b] = if dtype == Bool { [a, b].map(|mask| self.resize_mask(mask, size)) } else { [a, b] };
        let opcode = match (prim, dtype.is_float()) {
            (Add, true) => Opcode::Fadd,
            (Sub, true) => Opcode::Fsub,
            (Mul, true) => Opcode::Fmul,
            (Div, true) => Opcode::Fdiv,
            (Add, false) => Opcode::Iadd,
            (Sub, false) => Opcode::Isub,
            (And, _) => Opcode::Band,
            (Or, _) => Opcode::Bor,
            (Xor, _) => Opcode::Bxor,
            (Min | Max, true) => return self.float_extreme(prim, a, b),
            (Min | Max, false) => return self.int_extreme(prim, dtype, a, b),
            (Mul, false) => return self.multiply(a, b),
            (MulHi, false) => return self.multiply_high(a, b, dtype.is_signed_int()),
            _ => unreachable!("{prim:?} does not combine two {dtype} values"),
        };
        self.binary(opcode, a, b)
    }

    fn float_extreme(&mut self, prim: Prim, a: Value, b: Value) -> Value {
        let ty = self.type_of(a);
        let (intrinsic, less, more) = if prim == Prim::Min { (Intrinsic::Min, a, b) } else { (Intrinsic::Max, b, a) };
        if self.target.is_wide() {
            return self.intrinsic(intrinsic, ty, &[a, b]);
        }
        // Cranelift knows this form as one x86 instruction. Its `fmin` treats NaN otherwise, and takes seven.
        let mask = self.ins().fcmp(FloatCC::LessThan, less, more);
        let mask = self.bitcast(mask, ty);
        self.ins().bitselect(mask, a, b)
    }

    fn compare(&mut self, prim: Prim, dtype: DType, a: Value, b: Value) -> Value {
        let (float, signed) = match prim {
            Prim::Eq => (FloatCC::Equal, IntCC::Equal),
            Prim::Ne => (FloatCC::NotEqual, IntCC::NotEqual),
            Prim::Lt => (FloatCC::LessThan, IntCC::SignedLessThan),
            _ => (FloatCC::LessThanOrEqual, IntCC::SignedLessThanOrEqual),
        };
        if dtype.is_float() {
            return self.ins().fcmp(float, a, b);
        }
        self.ins().icmp(if dtype.is_signed_int() { signed } else { signed.unsigned() }, a, b)
    }

    fn not(&mut self, x: Value) -> Value {
        match self.definition(x) {
            Some(InstructionData::FloatCompare { cond, args: [a, b], .. }) if self.target != Target::Portable => {
                self.ins().fcmp(cond.complement(), a, b)
            }
            _ => self.ins().bnot(x),
        }
    }

    pub(in crate::lower) fn select(&mut self, mask: Value, yes: Value, no: Value) -> Value {
        let ty = self.type_of(yes);
        let mask = self.resize_mask(mask, self.lane_size(yes));
        let mask = self.bitcast(mask, ty);
        match self.target {
            Target::Avx512 => self.ins().bitselect(mask, yes, no),
            _ if self.is_all(no, 0) && self.is_all(yes, 0xFF) => mask,
            _ if self.is_all(no, 0) => self.ins().band(mask, yes),
            _ if self.is_all(yes, 0) => self.ins().band_not(no, mask),
            _ if self.is_all(yes, 0xFF) => self.ins().bor(mask, no),
            Target::Sse => {
                // Unlike `bitselect`, this is one instruction whatever made the mask.
                let size = if ty.lane_type().is_float() { self.lane_size(yes) } else { 1 };
                let [mask, yes, no] = [mask, yes, no].map(|value| self.regroup(value, size));
                let chosen = self.ins().blendv(mask, yes, no);
                self.bitcast(chosen, ty)
            }
            _ => self.ins().bitselect(mask, yes, no),
        }
    }

    fn convert(&mut self, x: Value, from: DType, to: DType) -> Value {
        let ty = self.vector(to);
        let signed = [from, to].iter().all(|dtype| dtype.is_float() || dtype.is_signed_int());
        match (from, to) {
            _ if from.is_int() && to.is_int() => self.resize(x, to.size(), from.is_signed_int()),
            (F16, _) => self.intrinsic(Intrinsic::FromF16, ty, &[x]),
            (_, F16) => self.intrinsic(Intrinsic::ToF16, ty, &[x]),
            _ if self.target.is_wide() => self.intrinsic(Intrinsic::Convert { signed }, ty, &[x]),
            (F32, F64) => self.ins().fvpromote_low(x),
            (F64, F32) => self.ins().fvdemote(x),
            (F64, I32) => {
                let (whole, zero) = (self.convert(x, F64, I64), self.splat(types::I64X2, 0));
                self.ins().snarrow(whole, zero)
            }
            (I32, F64) => {
                let wide = self.ins().swiden_low(x);
                self.ins().fcvt_from_sint(ty, wide)
            }
            (F32 | F64, _) if self.target == Target::Sse => self.ins().x86_cvtt2dq(ty, x),
            (F32 | F64, _) if signed => self.ins().fcvt_to_sint_sat(ty, x),
            (F32 | F64, _) => self.ins().fcvt_to_uint_sat(ty, x),
            _ if signed => self.ins().fcvt_from_sint(ty, x),
            _ => self.ins().fcvt_from_uint(ty, x),
        }
    }
}
