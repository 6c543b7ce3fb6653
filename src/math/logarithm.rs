//! The logarithms: log x = e log 2 + log(1 + f), where x = 2^e (1 + f) and √½ <= 1 + f < √2.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2};

use super::{
    coefficients::{LN_2_PARTS, LOG, LOG_ATANH, LOG1P, LOG2, LOG2_E_PARTS, LOG10, LOG10_2_PARTS, LOG10_E_PARTS},
    float::Series,
};
use crate::prim::Val;

/// A number as 2^e (1 + f).
#[derive(Clone, Copy)]
pub(super) struct Split<'a> {
    /// With e negated, a zero times a negative constant is -0, and adding that keeps the sign of a zero.
    pub minus_e: Val<'a>,
    pub f: Val<'a>,
}

impl<'a> Split<'a> {
    /// The range in which both 2^e and 2^-e are normal.
    fn range(x: Val) -> [f64; 2] {
        [2 - x.exponent_bias(), x.exponent_bias()].map(|e| FRAC_1_SQRT_2 * 2f64.powi(e))
    }

    /// Whether `x` is beyond [`Self::of_usual`]: zero, negative, NaN, or near either end of the range.
    pub(super) fn is_unusual(x: Val<'a>) -> Val<'a> {
        let [low, high] = Self::range(x);
        x.is_outside(low, high)
    }

    /// Bits whose top ones count e, and whose mantissa counts from √½.
    fn turned(x: Val<'a>) -> Val<'a> {
        x.bits_from(Self::range(x)[0]).unsigned_bits()
    }

    /// 1 + f.
    fn mantissa(x: Val<'a>) -> Val<'a> {
        ((Self::turned(x) & ((1u64 << x.mantissa_bits()) - 1)) + x.bits_of(FRAC_1_SQRT_2)).bitcast(x.dtype())
    }

    pub(super) fn of_usual(x: Val<'a>) -> Self {
        // Laid in the mantissa of a power of two, an integer becomes a float without a conversion.
        let large = 2f64.powi(x.mantissa_bits());
        let count = |x: Val<'a>| (Self::turned(x) >> x.mantissa_bits() | x.bits_of(large)).bitcast(x.dtype());
        Self { minus_e: count(x.lit(1)) - count(x), f: Self::mantissa(x) - 1 }
    }

    /// The split of 1 + x + `error`, without rounding that sum, and what the logarithm of that split lacks.
    fn of_usual_one_plus(x: Val<'a>, error: Val<'a>) -> (Self, Val<'a>) {
        let sum = x + 1;
        let scale = (Self::mantissa(sum).unsigned_bits() - sum.unsigned_bits() + x.bits_of(1.0)).bitcast(x.dtype());
        let f = x.mul_add(scale, -(1.0 - scale));
        let f_error = error.mul_add(scale, x.mul_add(scale, -(1.0 - scale + f)));
        (Self { f, ..Self::of_usual(sum) }, f_error * (1.0 - f))
    }

    /// This split, but that of `x` where `x` is unusual. An infinite or NaN logarithm is carried by e.
    fn or_unusual(self, x: Val<'a>) -> Self {
        let shift = x.lt(1).select(x.lit(60), -60);
        let scaled = Self::of_usual(x * x.lt(1).select(x.lit(2f64.powi(60)), 2f64.powi(-60)));
        let minus_e = (scaled.minus_e + shift).patch(x.eq(0), f64::INFINITY).patch(x.eq(f64::INFINITY), -x);
        let rare = Self::is_unusual(x);
        Self {
            minus_e: self.minus_e.patch_rare(rare, x.ge(0).select(minus_e, f64::NAN)),
            f: self.f.patch_rare(rare, scaled.f),
        }
    }

    fn of(x: Val<'a>) -> Self {
        Self::of_usual(x).or_unusual(x)
    }

    /// Two factors of log(1 + f) - f. An `f32` gets them from `series`.
    ///
    /// An `f64` would need twenty terms, so it uses log(1 + f) = 2 atanh s, with s = f / (2 + f) and 2s = f - sf.
    fn tail(self, series: &Series) -> [Val<'a>; 2] {
        let f = self.f;
        if f.is_double() {
            let s = f / (f + 2);
            [-s, (s * s).mul_add(LOG_ATANH.scaled_at(s * s, -1.0), f)]
        } else {
            [f * f, series.at(f)]
        }
    }

    fn log(self, series: &Series) -> Val<'a> {
        let [a, b] = self.tail(series);
        self.minus_e.mul_add(-LN_2, a.mul_add(b, self.f))
    }

    /// The logarithm plus a `correction` of about an ULP, which only an `f64` needs.
    fn corrected_log(self, correction: Val<'a>) -> Val<'a> {
        if !self.f.is_double() {
            return self.log(&LOG1P);
        }
        let ([a, b], [high, low]) = (self.tail(&LOG1P), LN_2_PARTS.first(self.f));
        self.minus_e.mul_add(-high, self.f + a.mul_add(b, self.minus_e.mul_add(-low, correction)))
    }

    /// log(1 + f) in another base, plus a small `addend`. An `f32` uses `series`, and an `f64` that base's `log_e`.
    fn rebased(self, series: &Series, log_e: &Series, addend: Val<'a>) -> Val<'a> {
        let f = self.f;
        if !f.is_double() {
            return f.mul_add(series.at(f), addend);
        }
        let ([a, b], [high, low]) = (self.tail(series), log_e.first(f));
        f.mul_add(high, (a * b).mul_add(high + low, f.mul_add(low, addend)))
    }
}

pub(super) fn log(x: Val) -> Val {
    Split::of(x).log(&LOG)
}

pub(super) fn log2(x: Val) -> Val {
    let split = Split::of(x);
    split.rebased(&LOG2, &LOG2_E_PARTS, x.lit(0)) - split.minus_e
}

pub(super) fn log10(x: Val) -> Val {
    let (split, [high, low]) = (Split::of(x), LOG10_2_PARTS.first(x));
    split.minus_e.mul_add(-high, split.rebased(&LOG10, &LOG10_E_PARTS, split.minus_e * -low))
}

pub(super) fn log1p(x: Val) -> Val {
    let (split, correction) = Split::of_usual_one_plus(x, x.lit(-0.0));
    split.or_unusual(x + 1).corrected_log(correction.patch_rare(Split::is_unusual(x + 1), 0))
}

/// log(1 + x + error), where 1 + x is not unusual. `error` is what the rounding of `x` lost: an `f32` ignores it.
pub(super) fn log1p_of_sum<'a>(x: Val<'a>, error: Val<'a>) -> Val<'a> {
    let (split, correction) = Split::of_usual_one_plus(x, error);
    split.corrected_log(correction)
}

/// log(1 + x) within about 3 ULP, where 1 + x is not unusual.
pub(super) fn rough_log1p(x: Val) -> Val {
    Split::of_usual_one_plus(x, x.lit(0)).0.log(&LOG)
}
