//! Short formulas over the elementary functions.

use std::f64::consts::{LN_2, LOG2_E, PI};

use super::{activation::add_softplus_tail, exp2, float::Whole, log, log1p, logarithm::rough_log1p};
use crate::prim::{Callout, Math, Val};

pub(crate) fn deg2rad(x: Val) -> Val {
    x * (PI / 180.0)
}

pub(crate) fn rad2deg(x: Val) -> Val {
    x * (180.0 / PI)
}

pub(crate) fn angle(x: Val) -> Val {
    x.patch(x.ge(0), 0).patch(x.lt(0), PI)
}

/// log(x / (1 - x)) = ±log(1 + |2x - 1| / min(x, 1 - x)), which does not cancel near ½.
pub(crate) fn logit(x: Val) -> Val {
    let centred = x.mul_add(2, -1);
    let excess = centred.abs() / x.min(1.0 - x);
    let y = if x.math() == Math::Libm { log1p(excess) } else { rough_log1p(excess) };
    // The quotient overflows for a tiny x, whose logit is log x.
    let is_tiny = x.abs().lt(1e-30);
    let unusual = is_tiny.select(is_tiny.call_where(Callout::Log, &[x]), f64::NAN).patch(x.eq(1), f64::INFINITY);
    y.signed_as(centred).patch_rare(x.is_outside(1e-30, 1), unusual)
}

/// The larger, or NaN if either is.
fn larger<'a>(a: Val<'a>, b: Val<'a>) -> Val<'a> {
    a.max(b).patch(a.is_nan(), a)
}

/// log(e^a + e^b) = max(a, b) + log(1 + e^-|a - b|).
pub(crate) fn logaddexp<'a>(a: Val<'a>, b: Val<'a>) -> Val<'a> {
    add_softplus_tail(larger(a, b), (a - b).abs())
}

pub(crate) fn logaddexp2<'a>(a: Val<'a>, b: Val<'a>) -> Val<'a> {
    add_softplus_tail(a.lit(0), (a - b).abs() * LN_2).mul_add(LOG2_E, larger(a, b))
}

pub(crate) fn xlogy<'a>(a: Val<'a>, b: Val<'a>) -> Val<'a> {
    (a * log(b)).patch(a.eq(0) & b.eq(b), 0)
}

/// a · 2^b. Where 2^b alone might leave the range, two whole thirds of b go into `a` first.
pub(crate) fn ldexp<'a>(a: Val<'a>, b: Val<'a>) -> Val<'a> {
    let bias = b.exponent_bias();
    // This takes the least float past the greatest, and each third of it is in range.
    let bounded = b.min(3 * bias - 9).max(9 - 3 * bias);
    let third = Whole::nearest(bounded, 1.0 / 3.0, bias);
    let rest = third.n.mul_add(-2, bounded).patch(b.abs().eq(f64::INFINITY), b);
    let rare = b.abs().gt(bias - 30);
    a.patch_rare(rare, a * third.as_exponent() * third.as_exponent()) * exp2(b.patch_rare(rare, rest))
}

pub(crate) fn lerp<'a>(a: Val<'a>, b: Val<'a>, t: Val<'a>) -> Val<'a> {
    (b - a).mul_add(t, a)
}

pub(crate) fn midpoint<'a>(a: Val<'a>, b: Val<'a>) -> Val<'a> {
    ((a + b) * 0.5).patch_rare((a + b).abs().eq(f64::INFINITY), a.mul_add(0.5, b * 0.5))
}
