//! The circular functions.

use std::f64::consts::{FRAC_1_PI, FRAC_2_PI, PI};

use super::{
    coefficients::{COS_NEAR_ZERO, COT, PI_PARTS, SIN, SIN_NEAR_ZERO, SINC},
    float::{PerPrecision, Whole},
};
use crate::prim::{Callout, Math, Val};

/// Past this, the multiple of π is picked too loosely for the polynomials. Only those lanes call out.
const LIMIT: PerPrecision = PerPrecision(262_144.0, 1e11);

/// x - n · step · π, where `step` is a power of two.
fn reduce<'a>(x: Val<'a>, n: Val<'a>, step: f64) -> Val<'a> {
    PI_PARTS.first::<3>(x).into_iter().fold(x, |rest, part| n.mul_add(part * -step, rest))
}

/// sin r, for |r| <= π/2.
///
/// The leading coefficient joins last. That saves the rounding that would take the result past 1.
fn sin_of_reduced(r: Val) -> Val {
    let (z, [leading]) = (r * r, SIN.first(r));
    r.mul_add(z.mul_add(leading, z * z * SIN.rest_at(z)), r)
}

/// sin x = (-1)^n sin r, where x = nπ + r.
pub(super) fn sin(x: Val) -> Val {
    let turns = Whole::nearest(x, FRAC_1_PI, 0);
    let y = sin_of_reduced(turns.negate_on_bit(0, reduce(x, turns.n, 1.0)));
    y.patch_callout(x.abs().gt(LIMIT), Callout::Sin, &[x])
}

pub(super) fn cos(x: Val) -> Val {
    let y = if x.is_double() { cos_by_quadrant(x) } else { cos_as_sine(x.abs()) };
    y.patch_callout(x.abs().gt(LIMIT), Callout::Cos, &[x])
}

/// cos x = (-1)^n sin r, where x = (n - ½)π + r.
fn cos_as_sine(x: Val) -> Val {
    let turns = Whole::nearest(x.mul_add(FRAC_1_PI, 0.5), 1.0, 0);
    sin_of_reduced(turns.negate_on_bit(0, reduce(x, turns.n - 0.5, 1.0)))
}

/// cos x = ±cos r or ±sin r, where x = nπ/2 + r. It takes two polynomials, but a small x is not rounded against π/2.
fn cos_by_quadrant(x: Val) -> Val {
    let quadrant = Whole::nearest(x, FRAC_2_PI, 1);
    let r = reduce(x, quadrant.n, 0.5);
    let (z, is_cosine) = (r * r, quadrant.is_odd());
    let leading = r.patch(is_cosine, 1);
    let y = (leading * z).mul_add(is_cosine.select(COS_NEAR_ZERO.at(z), SIN_NEAR_ZERO.at(z)), leading);
    quadrant.negate_on_bit(1, y)
}

/// tan x = r / c for even n and -c / r for odd n, where x = nπ/2 + r and c = r cot r.
pub(super) fn tan(x: Val) -> Val {
    let quadrant = Whole::nearest(x, FRAC_2_PI, 0);
    let (n, is_odd) = (quadrant.n, quadrant.is_odd());
    let arrange = |r, c| [is_odd.select(c, r), is_odd.select(r, c)];
    let (y, rare) = if x.is_double() {
        // Both r and c keep their rounding errors, which then correct the quotient.
        let [first, second, third] = PI_PARTS.first(x).map(|part| part * -0.5);
        let exact = n.mul_add(first, x);
        let r = n.mul_add(second, exact);
        let r_error = n.mul_add(third, n.mul_add(second, exact - r));
        let z = r.mul_add(r, r * (r_error + r_error));
        let c = z.mul_add(COT.at(z), 1);
        let ([above, below], errors) = (arrange(r, c), arrange(r_error, z.mul_add(COT.at(z), 1.0 - c)));
        let y = above / below;
        let excess = y.mul_add(errors[1], y.mul_add(below, -above)) - errors[0];
        // `r_error` holds only while r is far larger than the second part of nπ/2. This also bounds x.
        ((-excess).mul_add(below.rough_reciprocal(), y), r.abs().lt(x.abs() * 1e-11))
    } else {
        let r = reduce(x, n, 0.5);
        let [above, below] = arrange(r, (r * r).mul_add(COT.at(r * r), 1));
        (above / below, x.abs().gt(LIMIT))
    };
    quadrant.negate_on_bit(0, y).patch_callout(rare, Callout::Tan, &[x])
}

/// sin(πx) / (πx) = (-1)^n (r / x) sinc r, where x = n + r.
pub(crate) fn sinc(x: Val) -> Val {
    // From `large` on, every float is whole.
    let large = 2f64.powi(x.mantissa_bits());
    let a = x.abs().at_least(1e-10).at_most(large);
    let turns = Whole { n: a + large - large, bits: (a + large).unsigned_bits() };
    let r = a - turns.n;
    let y = match x.math() {
        Math::Vector => r / a * SINC.at(r * r),
        Math::Libm => super::sin(r * PI) / (a * PI),
    };
    turns.negate_on_bit(0, y)
}
