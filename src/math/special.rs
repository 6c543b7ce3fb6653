//! The error and gamma functions, and a Bessel function.

use std::f64::consts::{LN_2, LOG2_E};

use super::{
    coefficients::{DIGAMMA, ERF, ERFC, ERFINV, EXP, GAMMA, I0_FAR, I0_NEAR, LGAMMA, STIRLING},
    exponential::{Scale, exp},
    float::PerPrecision,
    logarithm::log,
    power::long_log,
    trig::sinc,
};
use crate::prim::{Callout, Val};

/// erf a = 1 - (1 - u/4)⁴. The fourth root of erfc is smooth enough for one fit over the whole range.
///
/// Each of the two squarings is done on the distance from 1, so nothing cancels near zero.
pub(super) fn erf(x: Val) -> Val {
    let a = x.abs().at_most(PerPrecision(4.0, 6.0));
    let u = a.mul_add(ERF.at(a), a);
    [-0.125, -0.25].into_iter().fold(u, |u, share| (u * share).mul_add(u, u)).signed_as(x)
}

/// erfc a = e^(-a²) R(a), and erfc(-a) = 2 - erfc a.
pub(super) fn erfc(x: Val) -> Val {
    let a = x.abs().at_most((-Scale::least(x) * LN_2).sqrt());
    let scale = Scale::nearest(a * a, -LOG2_E);
    let [high, low] = scale.minus_log();
    let y = scale.times_small(&EXP, (-a).mul_add(a, high) + low) * ERFC.at(a);
    y.patch(x.lt(0), 2.0 - y)
}

/// erfinv x = x R(w), where w = -log(1 - x²).
pub(super) fn erfinv(x: Val) -> Val {
    let w = -log((-x).mul_add(x, 1));
    x * ERFINV.at(w).patch(x.abs().eq(1), f64::INFINITY)
}

/// log √(2π) - ½.
const STIRLING_CONSTANT: f64 = 0.418_938_533_204_672_7;

/// Below 8, lgamma(1 + u) = u (u - 1) R(u), and lgamma x = lgamma(1 + x) - log x. From there on, Stirling's series.
pub(super) fn lgamma(x: Val) -> Val {
    let (log, inverse, below_one) = (log(x), 1.0 / x, x.lt(1));
    let u = below_one.select(x, x - 1);
    let near = u.mul_add(u, -u).mul_add(LGAMMA.at(u), below_one.select(-log, 0));
    let far = (x - 0.5).mul_add(log - 1, inverse.mul_add(STIRLING.at(inverse * inverse), STIRLING_CONSTANT));
    x.lt(8).select(near, far).patch_callout(x.lt(0), Callout::Lgamma, &[x])
}

/// digamma x = log y + R(1/y) / y - 1/x, where y = x + 2.
pub(super) fn digamma(x: Val) -> Val {
    let inverse = 1.0 / (x + 2);
    (inverse.mul_add(DIGAMMA.at(inverse), log(x + 2)) - 1.0 / x).patch_callout(x.lt(0), Callout::Digamma, &[x])
}

/// Γ(y) = e^(a log y - y) √R(a), where a = |x| and y = 1 + a. Γ(a) is that over a, and Γ(-a) = -1 / (a sinc(a) Γ(y)).
///
/// Whole numbers call out, so factorials are correctly rounded.
pub(super) fn gamma(x: Val) -> Val {
    let (a, y) = (x.abs(), x.abs() + 1);
    let [high, low] = long_log(y);
    let product = a * high;
    let scale = Scale::nearest(product - y, LOG2_E);
    let [whole_high, whole_low] = scale.minus_log();
    let r = product + whole_high - y + (a.mul_add(high, -product) + a.mul_add(low, whole_low));
    let factorial = scale.times(&EXP, r) * GAMMA.at(a).sqrt();
    let is_negative = x.lt(0);
    let quotient = factorial.patch(is_negative, 1) / x.patch(is_negative, x * sinc(a) * factorial);
    quotient.patch_callout(!a.lt(PerPrecision(34.0, 170.0)) | x.eq(x.trunc()), Callout::Gamma, &[x])
}

/// I0(a) is a series in a² near zero, and e^a √(P(1/a) / a) farther out.
pub(super) fn i0(x: Val) -> Val {
    let (a, inverse) = (x.abs(), 1.0 / x.abs());
    let far = exp(a) * (inverse * I0_FAR.at(inverse)).sqrt();
    let y = a.lt(PerPrecision(7.0, 12.0)).select(I0_NEAR.at(a * a), far);
    y.patch_callout(a.gt(PerPrecision(88.0, 709.0)), Callout::I0, &[x])
}
