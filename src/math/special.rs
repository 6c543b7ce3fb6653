//! The error and gamma functions.

use std::f64::consts::{LN_2, LOG2_E};

use super::{
    coefficients::{DIGAMMA, ERF, ERFC, ERFINV, EXP, LGAMMA, STIRLING},
    exponential::Scale,
    float::PerPrecision,
    logarithm::log,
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

pub(crate) fn gamma(x: Val) -> Val {
    Val::call(Callout::Gamma, &[x])
}

pub(crate) fn i0(x: Val) -> Val {
    Val::call(Callout::I0, &[x])
}
