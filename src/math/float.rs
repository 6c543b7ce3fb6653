//! What the routines share: constants and polynomials for each precision, and tricks with a float's bits.

use crate::{
    dtype::DType,
    prim::{IntoVal, Val},
};

/// A literal that is the first number beside an `f32` and the second beside an `f64`.
#[derive(Clone, Copy)]
pub(super) struct PerPrecision(pub f64, pub f64);

impl<'a> IntoVal<'a> for PerPrecision {
    fn beside(self, other: Val<'a>) -> Val<'a> {
        other.lit(if other.is_double() { self.1 } else { self.0 })
    }
}

/// A polynomial's coefficients, lowest power first, or the parts of a constant, largest first.
pub(super) struct Series {
    pub f32: &'static [f32],
    pub f64: &'static [f64],
}

impl Series {
    fn terms<'a>(&self, like: Val<'a>) -> impl DoubleEndedIterator<Item = Val<'a>> {
        let (single, double) = if like.is_double() { (&[][..], self.f64) } else { (self.f32, &[][..]) };
        single.iter().map(|&term| term.into()).chain(double.iter().copied()).map(move |term| like.lit(term))
    }

    /// The first `N` terms, in the dtype of `like`.
    pub(super) fn first<'a, const N: usize>(&self, like: Val<'a>) -> [Val<'a>; N] {
        let mut terms = self.terms(like);
        std::array::from_fn(|_| terms.next().unwrap_or(like.lit(0)))
    }

    /// The polynomial at `x`.
    pub(super) fn at<'a>(&self, x: Val<'a>) -> Val<'a> {
        horner(self.terms(x), x)
    }

    /// The polynomial at `x`, times a power of two that costs nothing.
    pub(super) fn scaled_at<'a>(&self, x: Val<'a>, scale: f64) -> Val<'a> {
        horner(self.terms(x).map(|term| term * scale), x)
    }

    /// (P(x) - P(0)) / x.
    pub(super) fn rest_at<'a>(&self, x: Val<'a>) -> Val<'a> {
        let mut terms = self.terms(x);
        terms.next();
        horner(terms, x)
    }
}

fn horner<'a>(terms: impl DoubleEndedIterator<Item = Val<'a>>, x: Val<'a>) -> Val<'a> {
    terms.rev().reduce(|sum, term| sum.mul_add(x, term)).unwrap_or(x.lit(0))
}

/// A ratio of polynomials. A precision with nothing below the line needs no division.
pub(super) struct Ratio {
    pub above: Series,
    pub below: Series,
}

impl Ratio {
    pub(super) fn at<'a>(&self, x: Val<'a>) -> Val<'a> {
        let above = self.above.at(x);
        if self.below.terms(x).next().is_some() { above / self.below.at(x) } else { above }
    }
}

/// A whole number n, found by adding so large a number that the fraction is rounded away.
#[derive(Clone, Copy)]
pub(super) struct Whole<'a> {
    pub n: Val<'a>,
    /// n plus the offset that was asked for is in the low bits.
    pub bits: Val<'a>,
}

impl<'a> Whole<'a> {
    /// The whole number nearest to `x * factor`, which must be under a quarter of 2^(mantissa bits).
    pub(super) fn nearest(x: Val<'a>, factor: f64, offset: i32) -> Self {
        let large = 1.5 * 2f64.powi(x.mantissa_bits()) + f64::from(offset);
        let sum = if factor == 1.0 { x + large } else { x.mul_add(factor, large) };
        Self { n: sum - large, bits: sum.unsigned_bits() }
    }

    /// The float whose exponent field is n + offset: 2^(n + offset - bias), with 0 and infinity at the two ends.
    pub(super) fn as_exponent(self) -> Val<'a> {
        (self.bits << self.n.mantissa_bits()).bitcast(self.n.dtype())
    }

    pub(super) fn is_odd(self) -> Val<'a> {
        (self.bits & 1).eq(1)
    }

    /// `y`, negated where bit `index` of n + offset is set.
    pub(super) fn negate_on_bit(self, index: u32, y: Val<'a>) -> Val<'a> {
        y ^ (self.bits >> index << (y.dtype().bits() - 1)).bitcast(y.dtype())
    }
}

impl<'a> Val<'a> {
    pub(super) fn is_double(self) -> bool {
        self.dtype() == DType::F64
    }

    pub(super) fn mantissa_bits(self) -> i32 {
        if self.is_double() { 52 } else { 23 }
    }

    pub(super) fn exponent_bias(self) -> i32 {
        if self.is_double() { 1023 } else { 127 }
    }

    /// The bits of the literal `value` in this dtype.
    pub(super) fn bits_of(self, value: impl IntoVal<'a>) -> Self {
        self.lit(value).unsigned_bits()
    }

    /// The larger of this and `low`. NaN stays.
    pub(super) fn at_least(self, low: impl IntoVal<'a>) -> Self {
        self.lit(low).max(self)
    }

    /// The smaller of this and `high`. NaN stays.
    pub(super) fn at_most(self, high: impl IntoVal<'a>) -> Self {
        self.lit(high).min(self)
    }

    /// This value, which is not negative, with the sign of `x`.
    pub(super) fn signed_as(self, x: Self) -> Self {
        self | x & -0.0
    }

    /// This normal number times 2^power, by integer addition, which leaves the multipliers free.
    pub(super) fn shift_exponent(self, power: i32) -> Self {
        (self.signed_bits() + (i64::from(power) << self.mantissa_bits())).bitcast(self.dtype())
    }

    /// 1 / x within an eighth, and exact at powers of two. That is enough to scale a rounding error.
    pub(super) fn rough_reciprocal(self) -> Self {
        (self.bits_of(1.0) * 2 - self.unsigned_bits()).bitcast(self.dtype())
    }

    /// The bits, turned so that `low` is the least signed integer and all that is below it comes after infinity.
    pub(super) fn bits_from(self, low: impl IntoVal<'a>) -> Self {
        (self.unsigned_bits() + (self.bits_of(-0.0) - self.bits_of(low))).signed_bits()
    }

    /// Whether this is NaN or not in `low..high`, in two integer instructions. Both ends are positive.
    pub(super) fn is_outside(self, low: impl IntoVal<'a>, high: impl IntoVal<'a>) -> Self {
        self.bits_from(low).gt(self.lit(high).bits_from(low) - 1)
    }

    /// Whether this is anything but a positive normal number.
    pub(super) fn is_abnormal(self) -> Self {
        self.is_outside(PerPrecision(f32::MIN_POSITIVE.into(), f64::MIN_POSITIVE), f64::INFINITY)
    }
}
