//! The hyperbolic functions and their inverses.

use std::f64::consts::{LN_2, LOG2_E};

use super::{
    coefficients::{COSH, COTH, LN_2_PARTS, SINH},
    exponential::reduce,
    float::{PerPrecision, Whole},
    logarithm::log1p_of_sum,
};
use crate::prim::{Callout, Val};

/// Up to here e^x and e^-x are both normal.
const EXP_LIMIT: PerPrecision = PerPrecision(86.5, 707.0);
/// Up to here x² is finite.
const SQUARE_LIMIT: PerPrecision = PerPrecision(1e18, 1e150);

/// (e^a + sign · e^-a) / 2 = p cosh r + q sinh r, where a = n log 2 + r and p, q = (2^n ± sign · 2^-n) / 2.
fn mean_of_exponentials(a: Val, sign: f64) -> Val {
    let whole = Whole::nearest(a, LOG2_E, a.exponent_bias() - 1);
    let up = whole.as_exponent();
    let down = (a.bits_of(0.5) * 2 - up.unsigned_bits()).bitcast(a.dtype());
    let [p, q] = if sign > 0.0 { [up + down, up - down] } else { [up - down, up + down] };
    let [exact, r] = reduce(a, whole.n);
    let z = r * r;
    if a.is_double() {
        // The leading terms meet before anything is rounded.
        let [_, low] = LN_2_PARTS.first(a);
        q.mul_add((r * z).mul_add(SINH.at(z), whole.n * -low), p * (z * COSH.at(z))) + q.mul_add(exact, p)
    } else {
        q.mul_add((r * z).mul_add(SINH.at(z), r), p.mul_add(z * COSH.at(z), p))
    }
}

pub(super) fn sinh(x: Val) -> Val {
    mean_of_exponentials(x.abs(), -1.0).signed_as(x).patch_callout(x.abs().gt(EXP_LIMIT), Callout::Sinh, &[x])
}

pub(super) fn cosh(x: Val) -> Val {
    mean_of_exponentials(x.abs(), 1.0).patch_callout(x.abs().gt(EXP_LIMIT), Callout::Cosh, &[x])
}

/// tanh a = ((2^n - 1) m/2 + h) / ((2^n + 1) m/2 - h), where a = n (log 2) / 2 + h and m = h coth h + h.
///
/// Near zero that is h / (m - h), so one formula serves the whole range and nothing cancels.
pub(super) fn tanh(x: Val) -> Val {
    let a = x.abs().at_most(20);
    let whole = Whole::nearest(a, 2.0 * LOG2_E, x.exponent_bias() - 1);
    let h = whole.n.mul_add(-LN_2 / 2.0, a);
    let (m, half_scale) = ((h * h).mul_add(COTH.rest_at(h * h), h) + 1, whole.as_exponent());
    ((half_scale - 0.5).mul_add(m, h) / (half_scale + 0.5).mul_add(m, -h)).signed_as(x)
}

/// log(1 + larger + smaller + error), where `error` is at most an ULP or so of the sum.
fn log1p_of_terms<'a>(larger: Val<'a>, smaller: Val<'a>, error: Val<'a>) -> Val<'a> {
    if larger.is_double() {
        let sum = larger + smaller;
        log1p_of_sum(sum, larger - sum + smaller + error)
    } else {
        log1p_of_sum(larger + (smaller + error), error.lit(0))
    }
}

/// What a square `root` lacks, given what its square lacks.
fn root_error<'a>(root: Val<'a>, square_error: Val<'a>) -> Val<'a> {
    square_error * (root + root).rough_reciprocal()
}

/// asinh a = log(1 + a + (w - 1)), where w = √(a² + 1).
pub(super) fn asinh(x: Val) -> Val {
    let a = x.abs();
    let w = a.mul_add(a, 1).sqrt();
    let y = log1p_of_terms(a, w - 1, root_error(w, a.mul_add(a, -w.mul_add(w, -1))));
    y.signed_as(x).patch_callout(!a.lt(SQUARE_LIMIT), Callout::Asinh, &[x])
}

/// acosh x = log(1 + w + t), where t = x - 1 and w = √(t² + 2t).
pub(super) fn acosh(x: Val) -> Val {
    let t = x - 1;
    let w = t.mul_add(t, t + t).sqrt();
    let y = log1p_of_terms(w, t, root_error(w, t.mul_add(t, (-w).mul_add(w, t + t))));
    let is_large = x.ge(SQUARE_LIMIT);
    y.patch_rare(x.is_outside(1, SQUARE_LIMIT), is_large.select(is_large.call_where(Callout::Acosh, &[x]), f64::NAN))
}

/// atanh a = log(1 + 2a + 2aq) / 2, where q = a / (1 - a).
pub(super) fn atanh(x: Val) -> Val {
    let a = x.abs();
    let (twice, q) = (a + a, a / (1.0 - a));
    let sum = twice.mul_add(q, twice);
    let log = log1p_of_sum(sum, twice.mul_add(q, twice - sum));
    (log * 0.5).patch_rare(!a.lt(1), a.eq(1).select(q, f64::NAN)).signed_as(x)
}
