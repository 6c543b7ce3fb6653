//! Short formulas over the elementary functions.

use std::f64::consts::{LN_2, LOG2_E, PI};

use super::{exp, exp2, log, log1p, sin};
use crate::prim::Val;

pub(crate) fn rsqrt(x: Val) -> Val {
    1.0 / x.sqrt()
}

pub(crate) fn deg2rad(x: Val) -> Val {
    x * (PI / 180.0)
}

pub(crate) fn rad2deg(x: Val) -> Val {
    x * (180.0 / PI)
}

pub(crate) fn angle(x: Val) -> Val {
    x.patch(x.ge(0), 0).patch(x.lt(0), PI)
}

pub(crate) fn sinc(x: Val) -> Val {
    let n = x.round_even();
    let y = sin((x - n) * PI) / x * (1.0 / PI);
    y.patch((n * 0.5).ne((n * 0.5).floor()), -y).patch(x.abs().lt(1e-10), 1).patch(x.abs().eq(f64::INFINITY), 0)
}

pub(crate) fn logit(x: Val) -> Val {
    let y = log1p(x.mul_add(2, -1).abs() / x.min(1.0 - x));
    y.patch(x.lt(0.5), -y).patch(x.lt(1e-20), log(x))
}

pub(crate) fn logaddexp<'a>(a: Val<'a>, b: Val<'a>) -> Val<'a> {
    (a.max(b) + log1p(exp(-(a - b).abs()))).patch(a.eq(b), a + LN_2)
}

pub(crate) fn logaddexp2<'a>(a: Val<'a>, b: Val<'a>) -> Val<'a> {
    log1p(exp2(-(a - b).abs())).mul_add(LOG2_E, a.max(b)).patch(a.eq(b), a + 1)
}

pub(crate) fn xlogy<'a>(a: Val<'a>, b: Val<'a>) -> Val<'a> {
    (a * log(b)).patch(a.eq(0) & b.eq(b), 0)
}

pub(crate) fn ldexp<'a>(a: Val<'a>, b: Val<'a>) -> Val<'a> {
    let third = (b * (1.0 / 3.0)).trunc().patch(b.abs().eq(f64::INFINITY), 0);
    a * exp2(third) * exp2(third) * exp2(third.mul_add(-2, b))
}

pub(crate) fn lerp<'a>(a: Val<'a>, b: Val<'a>, t: Val<'a>) -> Val<'a> {
    (b - a).mul_add(t, a)
}

pub(crate) fn midpoint<'a>(a: Val<'a>, b: Val<'a>) -> Val<'a> {
    a.mul_add(0.5, b * 0.5)
}
