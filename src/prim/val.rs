//! A handle that records primitives, so that maths reads as maths.

use std::{fmt, ops};

use super::{Builder, Callout, Id, Inst, Level, Math, Prim};
use crate::dtype::{Constant, DType};

/// A value being traced. It knows its dtype, so one function body serves every dtype and vector width.
#[derive(Clone, Copy)]
pub(crate) struct Val<'a> {
    builder: &'a Builder,
    id: Id,
}

/// An operand: a traced value, or a literal that takes the dtype of the value that it meets.
pub(crate) trait IntoVal<'a>: Copy {
    fn beside(self, other: Val<'a>) -> Val<'a>;
}

impl<'a> IntoVal<'a> for Val<'a> {
    fn beside(self, _: Val<'a>) -> Val<'a> {
        self
    }
}

macro_rules! literals {
    ($($type:ty),*) => {$(
        impl<'a> IntoVal<'a> for $type {
            fn beside(self, other: Val<'a>) -> Val<'a> {
                other.builder.constant(Constant::from(self).cast(other.dtype()))
            }
        }
    )*};
}
literals!(f64, i32, i64, u32, u64, bool, Constant);

macro_rules! methods {
    ($($name:ident($($arg:ident),*) = $prim:ident;)*) => {$(
        pub(crate) fn $name(self $(, $arg: impl IntoVal<'a>)*) -> Self {
            self.apply(Prim::$prim, &[self $(, $arg.beside(self))*])
        }
    )*};
}

impl<'a> Val<'a> {
    pub(super) fn new(builder: &'a Builder, id: Id) -> Self {
        Self { builder, id }
    }

    fn inst(self) -> Inst {
        self.builder.inst(self.id)
    }

    fn apply(self, prim: Prim, args: &[Self]) -> Self {
        self.builder.apply(prim, if prim.is_comparison() { DType::Bool } else { self.dtype() }, args)
    }

    pub(crate) fn id(self) -> Id {
        self.id
    }

    pub(crate) fn dtype(self) -> DType {
        self.inst().dtype
    }

    pub(crate) fn level(self) -> Level {
        self.inst().level
    }

    pub(crate) fn math(self) -> Math {
        self.builder.math()
    }

    /// The value, if it is known now.
    pub(crate) fn constant(self) -> Option<Constant> {
        self.inst().constant()
    }

    /// The operands, if this value is made by `prim`.
    pub(crate) fn operands_of<const N: usize>(self, prim: Prim) -> Option<[Self; N]> {
        let inst = self.inst();
        (inst.prim == prim).then(|| std::array::from_fn(|index| Self::new(self.builder, inst.args()[index])))
    }

    /// A literal of this value's dtype.
    pub(crate) fn lit(self, value: impl IntoVal<'a>) -> Self {
        value.beside(self)
    }

    /// The constant of this value's dtype with these bits.
    pub(crate) fn lit_bits(self, bits: u64) -> Self {
        self.builder.constant(Constant::from_bits(self.dtype(), bits))
    }

    methods! {
        abs() = Abs;
        sqrt() = Sqrt;
        floor() = Floor;
        ceil() = Ceil;
        trunc() = Trunc;
        round_even() = RoundEven;
        popcount() = Popcount;
        clz() = Clz;
        min(other) = Min;
        max(other) = Max;
        mul_hi(other) = MulHi;
        eq(other) = Eq;
        ne(other) = Ne;
        lt(other) = Lt;
        le(other) = Le;
        mul_add(factor, addend) = Fma;
    }

    pub(crate) fn gt(self, other: impl IntoVal<'a>) -> Self {
        self.lit(other).lt(self)
    }

    pub(crate) fn ge(self, other: impl IntoVal<'a>) -> Self {
        self.lit(other).le(self)
    }

    pub(crate) fn is_nan(self) -> Self {
        self.ne(self)
    }

    pub(crate) fn cast(self, to: DType) -> Self {
        self.builder.apply(Prim::Convert, to, &[self])
    }

    pub(crate) fn bitcast(self, to: DType) -> Self {
        self.builder.apply(Prim::Bitcast, to, &[self])
    }

    /// The bits, as an unsigned integer.
    pub(crate) fn unsigned_bits(self) -> Self {
        self.bitcast(self.dtype().unsigned())
    }

    /// The bits, as a signed integer.
    pub(crate) fn signed_bits(self) -> Self {
        self.bitcast(self.dtype().signed())
    }

    /// `yes` where this mask is set, else `no`.
    pub(crate) fn select(self, yes: Self, no: impl IntoVal<'a>) -> Self {
        yes.apply(Prim::Select, &[self, yes, yes.lit(no)])
    }

    /// This value, but `other` where `mask` is set.
    pub(crate) fn patch(self, mask: Self, other: impl IntoVal<'a>) -> Self {
        mask.select(self.lit(other), self)
    }

    /// As `patch`, for a mask that is seldom set: `slow` costs nothing while no lane needs it.
    pub(crate) fn patch_rare(self, mask: Self, slow: impl IntoVal<'a>) -> Self {
        self.apply(Prim::Rare, &[mask, self.lit(slow), self])
    }

    /// This value, but `callout` of `args` in the few lanes where `mask` is set.
    pub(crate) fn patch_callout(self, mask: Self, callout: Callout, args: &[Self]) -> Self {
        self.patch_rare(mask, mask.call_where(callout, args))
    }

    /// `callout` of one or two `args` where this mask is set, else zero.
    pub(crate) fn call_where(self, callout: Callout, args: &[Self]) -> Self {
        args[0].apply(Prim::Call(callout), &[self, args[0], args[args.len() - 1]])
    }

    /// `callout` of one or two `args`, in every lane.
    pub(crate) fn call(callout: Callout, args: &[Self]) -> Self {
        args[0].builder.constant(true.into()).call_where(callout, args)
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $prim:ident),*) => {$(
        impl<'a, Rhs: IntoVal<'a>> ops::$trait<Rhs> for Val<'a> {
            type Output = Self;

            fn $method(self, rhs: Rhs) -> Self {
                self.apply(Prim::$prim, &[self, self.lit(rhs)])
            }
        }

        impl<'a> ops::$trait<Val<'a>> for f64 {
            type Output = Val<'a>;

            fn $method(self, rhs: Val<'a>) -> Val<'a> {
                rhs.lit(self).$method(rhs)
            }
        }
    )*};
}
operators!(Add add Add, Sub sub Sub, Mul mul Mul, Div div Div, Shl shl Shl, Shr shr Shr);
operators!(BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor);

impl ops::Neg for Val<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.apply(Prim::Neg, &[self])
    }
}

impl ops::Not for Val<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.apply(Prim::Not, &[self])
    }
}

impl fmt::Debug for Val<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} = {}", self.id, self.inst())
    }
}
