//! The exponentials: e^x = 2^n e^r, where x = n log 2 + r and |r| <= (log 2) / 2.

use std::f64::consts::{LN_2, LOG2_E};

use super::{
    coefficients::{EXP, EXP2, EXPM1, LN_2_PARTS, PRECISE_EXP},
    float::{PerPrecision, Series, Whole},
};
use crate::prim::{Callout, Math, Val};

/// The 2^n of an exponential.
///
/// It is built too large by a mantissa's width, and the polynomial too small. Their product then underflows gradually
/// and reaches zero by itself, so masked and very negative arguments stay in the hot loop.
#[derive(Clone, Copy)]
pub(super) struct Scale<'a>(Whole<'a>);

impl<'a> Scale<'a> {
    fn headroom(x: Val) -> i32 {
        x.mantissa_bits() + 1
    }

    /// The least n, whose scale is zero.
    pub(super) fn least(x: Val) -> f64 {
        -f64::from(x.exponent_bias() + Self::headroom(x))
    }

    /// The scale nearest to 2^(x * factor).
    pub(super) fn nearest(x: Val<'a>, factor: f64) -> Self {
        Self(Whole::nearest(x, factor, x.exponent_bias() + Self::headroom(x)))
    }

    /// -n log 2, as an exact product and a small rest.
    pub(super) fn minus_log(self) -> [Val<'a>; 2] {
        LN_2_PARTS.first(self.0.n).map(|part| self.0.n * -part)
    }

    fn shrunk(series: &Series, r: Val<'a>) -> Val<'a> {
        series.scaled_at(r, 2f64.powi(-Self::headroom(r)))
    }

    /// 2^n series(r), for a result that is not within a mantissa's width of overflow.
    pub(super) fn times_small(self, series: &Series, r: Val<'a>) -> Val<'a> {
        Self::shrunk(series, r) * self.0.as_exponent()
    }

    /// 2^n series(r).
    pub(super) fn times(self, series: &Series, r: Val<'a>) -> Val<'a> {
        let (n, bias, headroom) = (self.0.n, r.exponent_bias(), Self::headroom(r));
        let half = self.0.as_exponent().shift_exponent(-headroom - 1);
        let large = (Self::shrunk(series, r) * half * 2f64.powi(headroom + 1)).patch(n.gt(bias + 1), f64::INFINITY);
        self.times_small(series, r).patch_rare(n.gt(bias - headroom), large)
    }
}

/// x - n log 2: first with the leading part of log 2, which is exact, and then in full.
pub(super) fn reduce<'a>(x: Val<'a>, n: Val<'a>) -> [Val<'a>; 2] {
    let [high, low] = LN_2_PARTS.first(x);
    let exact = n.mul_add(-high, x);
    [exact, n.mul_add(-low, exact)]
}

fn scale_and_rest(x: Val) -> (Scale, Val) {
    let x = x.at_least(Scale::least(x) * LN_2);
    let scale = Scale::nearest(x, LOG2_E);
    (scale, reduce(x, scale.0.n)[1])
}

pub(super) fn exp(x: Val) -> Val {
    let (scale, r) = scale_and_rest(x);
    scale.times(&EXP, r)
}

pub(super) fn exp2(x: Val) -> Val {
    let x = x.at_least(Scale::least(x));
    let scale = Scale::nearest(x, 1.0);
    scale.times(&EXP2, x - scale.0.n)
}

/// e^x for x up to 70.
pub(super) fn exp_of_small(x: Val) -> Val {
    let (scale, r) = scale_and_rest(x);
    scale.times_small(&EXP, r)
}

/// e^min(x, 0). What `exp` spends on overflow goes into one more term.
pub(crate) fn exp_nonpositive(x: Val) -> Val {
    if x.math() == Math::Libm {
        return super::exp(x.at_most(0));
    }
    let (scale, r) = scale_and_rest(x.at_most(0));
    scale.times_small(&PRECISE_EXP, r)
}

/// e^x - 1 = 2^n (e^r - 1) + (2^n - 1).
pub(super) fn expm1(x: Val) -> Val {
    let bounded = x.at_least(-40);
    let whole = Whole::nearest(bounded, LOG2_E, x.exponent_bias());
    let (scale, [exact, r]) = (whole.as_exponent(), reduce(bounded, whole.n));
    let y = if x.is_double() {
        // The leading terms cancel, so they meet before anything is rounded.
        let [_, low] = LN_2_PARTS.first(x);
        scale.mul_add((r * r).mul_add(EXPM1.at(r), whole.n * -low), scale.mul_add(exact, scale - 1))
    } else {
        scale.mul_add((r * r).mul_add(EXPM1.at(r), r), scale - 1)
    };
    // The sum loses the sign of -0.
    (y | x & -0.0).patch_callout(x.gt(PerPrecision(88.0, 709.0)), Callout::Expm1, &[x])
}
