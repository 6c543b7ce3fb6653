//! Which `f32` values can be rounded to `bf16` without a test for NaN.
//!
//! Rounding adds to a float's bits, and a carry out of the lower half could turn a NaN into a number. But arithmetic
//! only passes on an operand's NaN or makes the default one. So work that starts from `bf16` has no such NaN.

use crate::{
    dtype::DType,
    prim::{Id, Inst, Prim, Program},
};

/// The NaNs that a value may hold.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Nans {
    /// The lower 16 bits of any NaN are zero.
    Short,
    Any,
}

impl Nans {
    /// `earlier` has the answer for each operand.
    pub(super) fn of(program: &Program, inst: &Inst, earlier: &[Self]) -> Self {
        use Prim::*;
        let all_short = |ids: &[Id]| ids.iter().all(|id| earlier[id.index()] == Self::Short);
        let is_short = match (inst.prim, inst.args()) {
            _ if inst.dtype != DType::F32 => false,
            (Const(bits), _) => !f32::from_bits(bits as u32).is_nan() || bits as u16 == 0,
            (Convert, &[x]) => program[x].dtype == DType::BF16 || !program[x].dtype.is_float(),
            (Add | Sub | Mul | Div | Fma | Sqrt | Neg | Abs | Min | Max, operands) => all_short(operands),
            (Select | Rare, [_, sides @ ..]) => all_short(sides),
            // This is how the exponentials make their powers of two.
            (Bitcast, &[x]) => match (program[x].prim, program[x].args()) {
                (Shl, &[_, count]) => program[count].constant().is_some_and(|count| count.bits() >= 16),
                _ => false,
            },
            _ => false,
        };
        if is_short { Self::Short } else { Self::Any }
    }
}
