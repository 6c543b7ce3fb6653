//! The lane-wise primitives that every op expands into, and their one scalar meaning.
#![forbid(unsafe_code)]

mod builder;
mod callout;
mod eval;
mod program;
mod val;

pub(crate) use builder::Builder;
pub use callout::Math;
pub(crate) use callout::{Callout, CalloutFn};
pub(crate) use eval::evaluate;
pub(crate) use program::{Id, Inst, Level, Program};
pub(crate) use val::{IntoVal, Val};

/// What an instruction does to each lane. Operands share a dtype unless stated.
///
/// "Floats" are `f32` and `f64`. The 16-bit floats are only loaded, stored, selected, converted and bitcast.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Prim {
    /// The value with these bits.
    Const(u64),
    /// The element of the operand with this index.
    Load(u32),
    /// The result of the fold with this index, at the end of a row of its pass.
    Folded(u32),

    // Floats and integers. Integers wrap.
    Add,
    Sub,
    Mul,
    Neg,
    Abs,
    /// `a < b ? a : b`, so it is `b` when either is NaN or both are zeros.
    Min,
    /// `a > b ? a : b`.
    Max,

    // Floats, as IEEE 754 has them.
    Div,
    Sqrt,
    Fma,
    Floor,
    Ceil,
    Trunc,
    RoundEven,

    // The bits of integers, floats and bools.
    And,
    Or,
    Xor,
    Not,

    // Integers.
    /// The count is read as unsigned. At the width or more, everything is shifted out.
    Shl,
    /// As `Shl`. Arithmetic on signed dtypes.
    Shr,
    /// The upper half of the double-width product.
    MulHi,
    Popcount,
    /// Leading zeros: the width, for zero.
    Clz,

    // Floats and integers, giving bool. Only `Ne` holds for NaN.
    Eq,
    Ne,
    Lt,
    Le,

    /// `Scalar::cast` to the instruction's dtype, from any other.
    Convert,
    /// The same bits as another dtype of that size. Never `bool`.
    Bitcast,

    /// `mask ? a : b`.
    Select,
    /// `mask ? slow : fast`, where the mask is seldom true. Hot loops compute `fast` and the mask alone,
    /// and start over in a careful loop when a lane is set.
    Rare,
    /// `mask ? callout(a, b) : 0`. A unary callout has `a` twice.
    Call(Callout),
}

impl Prim {
    pub(crate) const fn arity(self) -> usize {
        use Prim::*;
        match self {
            Const(_) | Load(_) | Folded(_) => 0,
            Neg | Abs | Sqrt | Floor | Ceil | Trunc | RoundEven | Not | Popcount | Clz | Convert | Bitcast => 1,
            Add | Sub | Mul | Min | Max | Div | And | Or | Xor | Shl | Shr | MulHi | Eq | Ne | Lt | Le => 2,
            Fma | Select | Rare | Call(_) => 3,
        }
    }

    pub(crate) const fn is_comparison(self) -> bool {
        matches!(self, Self::Eq | Self::Ne | Self::Lt | Self::Le)
    }
}
