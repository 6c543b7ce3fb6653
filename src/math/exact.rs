//! Float ops that have one right answer. Each gives the same bits whether or not an operand is known.

use crate::{
    dtype::DType,
    prim::{Callout, Val},
};

/// A float as something that takes bit operations, which the 16-bit floats do not.
fn bits_of(x: Val) -> Val {
    if x.dtype().is_half() { x.unsigned_bits() } else { x }
}

/// The sign bit of a float of any width, among zeros.
fn sign_only(x: Val) -> Val {
    bits_of(x) & bits_of(x.lit(-0.0))
}

/// A 16-bit float as an `f32`. Wider floats stay as they are.
fn widen(x: Val) -> Val {
    x.cast(x.dtype().compute_float())
}

/// The size from which every float of this dtype is an even integer: 2^24 or 2^53.
fn integer_limit(x: Val) -> f64 {
    2.0 / x.dtype().epsilon().get::<f64>()
}

pub(crate) fn neg(x: Val) -> Val {
    if x.dtype().is_half() { (bits_of(x) ^ bits_of(x.lit(-0.0))).bitcast(x.dtype()) } else { -x }
}

pub(crate) fn abs(x: Val) -> Val {
    if x.dtype().is_half() { (bits_of(x) & !bits_of(x.lit(-0.0))).bitcast(x.dtype()) } else { x.abs() }
}

pub(crate) fn copysign<'a>(magnitude: Val<'a>, sign: Val<'a>) -> Val<'a> {
    (bits_of(abs(magnitude)) | sign_only(sign)).bitcast(sign.dtype())
}

/// ±1, or `otherwise` for zeros and NaN.
pub(crate) fn sign_or<'a>(x: Val<'a>, otherwise: Val<'a>) -> Val<'a> {
    x.abs().gt(0).select(copysign(x.lit(1), x), otherwise)
}

/// The operand that changes less often, and then the other. `None` if they change together.
fn steadier_first<'a>(a: Val<'a>, b: Val<'a>) -> Option<(Val<'a>, Val<'a>)> {
    (a.level() != b.level()).then(|| if a.level() < b.level() { (a, b) } else { (b, a) })
}

/// The larger of two floats or integers, with NaN passed on and -0 below +0.
pub(crate) fn maximum<'a>(a: Val<'a>, b: Val<'a>) -> Val<'a> {
    if a.dtype().is_int() {
        return a.max(b);
    }
    if let Some((bound, x)) = steadier_first(a, b) {
        // `max` gives `x` for NaN or two zeros. Adding the bound mends that, and adding -0 changes nothing.
        let mend = bound.patch(bound.abs().gt(0), -0.0);
        return if mend.constant() == x.lit(-0.0).constant() { bound.max(x) } else { bound.max(x) + mend };
    }
    // The two orders differ only for NaN, which `|` keeps, and for opposite zeros, where -0 - -0 is +0.
    let (one, other) = (a.max(b), b.max(a));
    (one | other) - (one ^ other)
}

/// The smaller of two floats or integers, with NaN passed on and -0 below +0.
pub(crate) fn minimum<'a>(a: Val<'a>, b: Val<'a>) -> Val<'a> {
    if a.dtype().is_int() {
        return a.min(b);
    }
    match steadier_first(a, b) {
        Some((bound, x)) => bound.min(x) | bound.patch(bound.abs().gt(0), 0),
        None => a.min(b) | b.min(a),
    }
}

/// A zero between zero bounds keeps its sign, so that known bounds cost two instructions.
pub(crate) fn clamp<'a>(x: Val<'a>, low: Val<'a>, high: Val<'a>) -> Val<'a> {
    let clamped = high.min(low.max(x));
    if x.dtype().is_int() { clamped } else { clamped.patch(low.is_nan() | high.is_nan(), f64::NAN) }
}

/// Adds the float just under a half: a half itself would carry 0.49999997 up to one.
pub(crate) fn round_away(x: Val) -> Val {
    let under_half = 0.5 - 0.5 / integer_limit(x);
    (x + copysign(x.lit(under_half), x)).trunc()
}

/// A multiplication, where the divisor is a known power of two.
pub(crate) fn div<'a>(a: Val<'a>, b: Val<'a>) -> Val<'a> {
    let is_normal_power_of_two = |x: Val<'a>| (x & f64::INFINITY).eq(x.abs()) & x.abs().lt(f64::INFINITY) & x.ne(0);
    if b.constant().is_some() {
        let inverse = 1.0 / b;
        if (is_normal_power_of_two(b) & is_normal_power_of_two(inverse)).constant() == Some(true.into()) {
            return a * inverse;
        }
    }
    a / b
}

/// `a - quotient * b`, rounded once, for `b >= 0`. An infinite `b` has the quotient 0 and leaves all of `a`.
fn left_over<'a>(a: Val<'a>, quotient: Val<'a>, b: Val<'a>) -> Val<'a> {
    (-quotient).mul_add(b.min(b.dtype().highest()), a)
}

/// `|a| mod |b|`. While the integers are all floats, the rounded quotient is right or one too large, and what it
/// leaves over is exact.
fn modulus<'a>(a: Val<'a>, b: Val<'a>) -> Val<'a> {
    let (a, b) = (a.abs(), b.abs());
    let quotient = div(a, b).trunc();
    let rest = left_over(a, quotient, b);
    rest.patch(rest.lt(0), rest + b).patch_callout(quotient.ge(integer_limit(a)), Callout::Fmod, &[a, b])
}

/// The remainder with the dividend's sign.
pub(crate) fn fmod<'a>(a: Val<'a>, b: Val<'a>) -> Val<'a> {
    modulus(a, b) | sign_only(a)
}

/// The remainder with the divisor's sign.
pub(crate) fn remainder<'a>(a: Val<'a>, b: Val<'a>) -> Val<'a> {
    let rest = modulus(a, b);
    let signs_differ = (a ^ sign_only(b)).lt(0);
    rest.patch(signs_differ & rest.ne(0), b.abs() - rest) | sign_only(b)
}

/// Python's `a // b`: the floor of the true quotient, which the rounded one may pass by one.
pub(crate) fn floor_divide<'a>(a: Val<'a>, b: Val<'a>) -> Val<'a> {
    let (a, b) = (a ^ sign_only(b), b.abs());
    let ratio = div(a, b);
    let quotient = ratio.floor();
    let floor = quotient - left_over(a, quotient, b).lt(0).select(a.lit(1), 0);

    // Python divides `a - fmod(a, b)` by `b`. For large quotients the roundings on that way show, so we take it too.
    let rest = fmod(a, b);
    let near = div(a - rest, b) - rest.lt(0).select(a.lit(1), 0);
    let large = near.floor() + (near - near.floor()).gt(0.5).select(a.lit(1), 0);
    floor.patch_rare(quotient.abs().ge(integer_limit(a) / 8.0), large.patch(b.eq(0), ratio))
}

/// `a * b + c`, rounded once even to a 16-bit float.
pub(crate) fn fma<'a>(a: Val<'a>, b: Val<'a>, c: Val<'a>) -> Val<'a> {
    let dtype = a.dtype();
    if !dtype.is_half() {
        return a.mul_add(b, c);
    }
    let [a, b, c] = [a, b, c].map(widen);
    let sum = a.mul_add(b, c);
    // Taking the sum from its larger term is exact, and adding the smaller then leaves the rounding error.
    let error = (a * b).abs().ge(c.abs()).select(a.mul_add(b, -sum) + c, a.mul_add(b, c - sum));
    // Rounding to odd keeps an inexact sum off the ties of the narrower float.
    let outward = error ^ sign_only(sum);
    let bits = sum.unsigned_bits();
    let odd = bits.patch(outward.gt(0), bits | 1).patch(outward.lt(0), (bits - 1) | 1);
    odd.bitcast(DType::F32).cast(dtype)
}

/// The neighbour of `from`, in its own dtype, in the direction of `toward`.
pub(crate) fn nextafter<'a>(from: Val<'a>, toward: Val<'a>) -> Val<'a> {
    let (a, b, bits) = (widen(from), widen(toward), from.signed_bits());
    let step = (a.lt(b) ^ a.gt(0)).select(bits.lit(-1), 1);
    let next = (bits + step).patch(a.eq(0), sign_only(toward).signed_bits() | 1).bitcast(from.dtype());
    (a.lt(b) | a.gt(b)).select(next, toward.patch(a.is_nan(), from))
}

/// NaN becomes zero, and an infinity the nearest finite value of the operand's own dtype.
pub(crate) fn nan_to_num(x: Val) -> Val {
    let (dtype, wide) = (x.dtype(), widen(x));
    wide.min(dtype.highest()).max(dtype.lowest()).patch(wide.is_nan(), 0).cast(dtype)
}

/// `pow`, by multiplying when `n` is an integer from -1 to 4. The worst, the fourth power, is within 2.5 ULP.
pub(crate) fn powi<'a>(x: Val<'a>, n: Val<'a>) -> Val<'a> {
    let square = x * x;
    let powers = [(-1, 1.0 / x), (0, x.lit(1)), (1, x), (2, square), (3, square * x), (4, square * square)];
    let cases = powers.map(|(exponent, power)| (n.eq(exponent), power));
    match cases.iter().find(|(applies, _)| applies.constant() == Some(true.into())) {
        Some(&(_, power)) => power,
        None => cases.into_iter().fold(super::pow(x, n), |others, (applies, power)| others.patch(applies, power)),
    }
}
