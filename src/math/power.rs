//! Powers and roots.

use std::f64::consts::{LN_2, LOG2_E};

use super::{
    coefficients::{CBRT, LN_2_PARTS, POW_LOG, PRECISE_EXP, RSQRT, TWELFTH_PARTS},
    exponential::Scale,
    float::PerPrecision,
    logarithm::Split,
};
use crate::prim::{Callout, Math, Val};

/// log x as a sum of two floats, with ten bits more than one would hold.
///
/// log(1 + f) = s + s³/12 + s⁵ P(s²), where s = f / (1 + f/2). The first two terms keep their rounding errors.
pub(super) fn long_log(x: Val) -> [Val; 2] {
    let Split { minus_e, f } = Split::of_usual(x);
    let ([twelfth, twelfth_low], [ln_2, ln_2_low]) = (TWELFTH_PARTS.first(x), LN_2_PARTS.first(x));
    let half = f * 0.5;
    let inverse = 1.0 / (half + 1);
    let s = f * inverse;
    let s_error = (-s).mul_add(half, f - s) * inverse;
    let square = s * s;
    let cube = square * s;
    // s³ - cube, with the share of `s_error`, which moves s³ three times as much as it moves s.
    let cube_error = s.mul_add(s.mul_add(s, -square), square.mul_add(s_error * 3, square.mul_add(s, -cube)));

    let head = cube.mul_add(twelfth, s);
    let head_error = cube_error.mul_add(twelfth, cube.mul_add(twelfth, s - head)) + s_error;
    let high = minus_e.mul_add(-ln_2, head);
    let high_error = minus_e.mul_add(-ln_2, -high) + head;
    let low = cube.mul_add(square.mul_add(POW_LOG.at(square), twelfth_low), head_error);
    [high, minus_e.mul_add(-ln_2_low, low + high_error)]
}

/// x^y. The powers ±½ are roots, which is more exact, and all that is computed when `y` is such a constant.
pub(super) fn pow<'a>(x: Val<'a>, y: Val<'a>) -> Val<'a> {
    // Unlike `sqrt`, `pow` takes -0 and minus infinity as positive.
    let root = (x + 0).sqrt().patch(x.eq(f64::NEG_INFINITY), f64::INFINITY);
    pow_by_log(x, y).patch_rare(y.abs().eq(0.5), y.lt(0).select(1.0 / root, root))
}

/// x^y = ±e^(y log |x|).
fn pow_by_log<'a>(x: Val<'a>, y: Val<'a>) -> Val<'a> {
    let is_whole = |y: Val<'a>| y.eq(y.trunc());
    let sign = x & (is_whole(y) & !is_whole(y * 0.5)).select(y.lit(-0.0), 0);
    let base = x & is_whole(y).select(y.lit_bits(u64::MAX).abs(), y.lit_bits(u64::MAX));

    let [high, low] = long_log(base);
    let exponent = y * (high + low);
    let scale = Scale::nearest(exponent, LOG2_E);
    let [whole_high, whole_low] = scale.minus_log();
    let usual = scale.times(&PRECISE_EXP, y.mul_add(high, whole_high) + y.mul_add(low, whole_low));

    // Data is full of zeros, negative bases and underflow, so those make no call.
    let (unusual, least) = (Split::is_unusual(base), Scale::least(x) * LN_2);
    let is_zero = base.eq(0) & y.abs().gt(0);
    let is_complex = base.lt(0) & base.gt(f64::NEG_INFINITY);
    let known = x.lit(0).patch(is_zero & y.lt(0), f64::INFINITY).patch(is_complex, f64::NAN);
    let rare = unusual | !exponent.ge(least);
    let is_hard = rare & !(is_zero | is_complex | !unusual & exponent.lt(least));
    usual.patch_rare(rare, known | is_hard.call_where(Callout::Pow, &[base, y])) | sign
}

/// Shifts the straight line that a float's bits draw under its logarithm, so that it is as often above as below.
const RSQRT_LEAN: f64 = 0.045;
const CBRT_LEAN: f64 = 0.0496;

/// The bits of a first guess at x^(-1/root) are this, less the bits of x over `root`.
fn guess_origin(x: Val, root: f64, lean: f64) -> f64 {
    (1.0 + 1.0 / root) * (f64::from(x.exponent_bias()) - lean) * 2f64.powi(x.mantissa_bits())
}

/// 1/√x = y / √(1 - h), where y is a guess and h = 1 - xy². That is twice as fast as a root and a division.
pub(crate) fn rsqrt(x: Val) -> Val {
    let plain = 1.0 / x.sqrt();
    if x.math() == Math::Libm {
        return plain;
    }
    let bits = x.unsigned_bits();
    let y = (bits.lit(guess_origin(x, 2.0, RSQRT_LEAN)) - (bits >> 1)).bitcast(x.dtype());
    let h = (-(x * y)).mul_add(y, 1);
    (y * h).mul_add(RSQRT.at(h), y).patch_rare(x.is_abnormal(), plain)
}

/// ∛a = ay² (1 - h)^(-2/3), where y is a guess at 1/∛a and h = 1 - ay³.
pub(super) fn cbrt(x: Val) -> Val {
    let rare = x.abs().is_abnormal();
    let a = x.abs().patch_rare(rare, x.abs() * 2f64.powi(60));

    // Vectors cannot divide integers. The top bits are laid in the mantissa of a power of two and divided there.
    let (large, dropped) = (2f64.powi(x.mantissa_bits()), x.dtype().bits() as i32 - x.mantissa_bits());
    let top = (a.unsigned_bits() >> dropped | x.bits_of(large)).bitcast(x.dtype());
    let origin = guess_origin(x, 3.0, CBRT_LEAN) / 2f64.powi(dropped);
    let y = (top.mul_add(-1.0 / 3.0, large * 4.0 / 3.0 + origin).unsigned_bits() << dropped).bitcast(x.dtype());

    let rough = a * (y * y);
    let h = (-rough).mul_add(y, 1);
    let root = (rough * h).mul_add(CBRT.at(h), rough);
    root.patch_rare(rare, a.lt(1).select(root * 2f64.powi(-20), a)).signed_as(x)
}

/// √(x² + y²), scaled first where a square would leave the range.
pub(super) fn hypot<'a>(x: Val<'a>, y: Val<'a>) -> Val<'a> {
    let squares = |x: Val<'a>, y: Val<'a>| x.mul_add(x, y * y);
    let sum = squares(x, y);
    let up = x.lit(PerPrecision(2f64.powi(100), 2f64.powi(700)));
    let scale = sum.lt(1).select(up, 1.0 / up);
    let scaled = squares(x * scale, y * scale).sqrt() * scale.rough_reciprocal();
    let is_infinite = x.abs().eq(f64::INFINITY) | y.abs().eq(f64::INFINITY);
    let rare = sum.is_outside(PerPrecision(1e-30, 1e-290), f64::INFINITY);
    sum.sqrt().patch_rare(rare, scaled.patch(is_infinite, f64::INFINITY))
}
