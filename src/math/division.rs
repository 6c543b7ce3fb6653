//! Integer division without a divide instruction, which no vector unit has. Dividing by zero gives zero.
//!
//! A divisor that changes less often than the dividend becomes a multiplier. Any other goes through floats.

use super::integer::{is_negative, known_log2, mul};
use crate::{
    dtype::DType::{F64, U64},
    prim::{Callout, Val},
};

/// Which way a quotient is rounded.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Toward {
    Zero,
    Floor,
    Ceiling,
}

pub(crate) fn quotient<'a>(a: Val<'a>, b: Val<'a>, toward: Toward) -> Val<'a> {
    let dtype = a.dtype();
    if fits_floats(a, b) {
        return low_bits(float_quotient(a, b, toward)).cast(dtype);
    }
    if let Some(count) = shift_for(b, toward) {
        return a >> count;
    }
    let ones_if = |mask: Val<'a>| mask.select(a.lit(-1), 0);
    let divide =
        |size: Val<'a>| unsigned_quotient(size.unsigned_bits(), b.abs().unsigned_bits(), dtype.is_signed_int());
    // `flipped - flip` is the dividend that goes with |b|. Comparing before the subtraction is safe from overflow.
    let flip = ones_if(is_negative(b));
    let flipped = a ^ flip;
    // floor(n / d) = !(!n / d) for a negative n, and ceil(n / d) = floor((n - 1) / d) + 1.
    let floor = |n: Val<'a>, negative: Val<'a>| divide(n ^ ones_if(negative)).bitcast(dtype) ^ ones_if(negative);
    let rounded = match toward {
        Toward::Ceiling => floor(flipped - (flip + 1), flipped.le(flip)) + 1,
        Toward::Floor if dtype.is_signed_int() => floor(flipped - flip, flipped.lt(flip)),
        Toward::Floor | Toward::Zero => {
            let negative = ones_if(is_negative(flipped));
            (divide(a.abs()).bitcast(dtype) ^ negative) - negative
        }
    };
    rounded.patch(b.eq(0), 0)
}

/// What [`quotient`] leaves over.
pub(crate) fn remainder<'a>(a: Val<'a>, b: Val<'a>, toward: Toward) -> Val<'a> {
    if fits_floats(a, b) {
        let quotient = float_quotient(a, b, toward);
        let [a_float, b_float] = [a, b].map(|x| x.cast(quotient.dtype()));
        return low_bits((-quotient).mul_add(b_float, a_float)).cast(a.dtype());
    }
    if shift_for(b, toward).is_some() {
        return a & (b - 1);
    }
    (a - mul(quotient(a, b, toward), b)).patch(b.eq(0), 0)
}

fn is_steady(divisor: Val, dividend: Val) -> bool {
    divisor.constant().is_some() || divisor.level() < dividend.level()
}

fn fits_floats(a: Val, b: Val) -> bool {
    !is_steady(b, a) && a.dtype().size() < 8
}

/// The count, if dividing by `b` is a shift to the right and no more.
fn shift_for(b: Val, toward: Toward) -> Option<u32> {
    let signed = b.dtype().is_signed_int();
    let floors = toward == Toward::Floor || toward == Toward::Zero && !signed;
    known_log2(b).filter(|&count| floors && !(signed && count == b.dtype().bits() - 1))
}

/// The float has so many bits to spare that rounding never carries a quotient to an integer.
fn float_quotient<'a>(a: Val<'a>, b: Val<'a>, toward: Toward) -> Val<'a> {
    let float = a.dtype().compute_float();
    let ratio = a.cast(float) / b.cast(float);
    match toward {
        Toward::Zero => ratio.trunc(),
        Toward::Floor => ratio.floor(),
        Toward::Ceiling => ratio.ceil(),
    }
}

/// An integer whose low half is that of `whole`. The infinity or NaN that a zero divisor makes has zeros there.
fn low_bits(whole: Val) -> Val {
    (whole + 1.5 / whole.dtype().epsilon().get::<f64>()).unsigned_bits()
}

/// Any value where `d` is zero. `halved` promises that `n` is at most half of the dtype's range.
fn unsigned_quotient<'a>(n: Val<'a>, d: Val<'a>, halved: bool) -> Val<'a> {
    match known_log2(d) {
        Some(count) => n >> count,
        None if is_steady(d, n) => by_multiplying(n, d, halved),
        None => by_estimating(n, d),
    }
}

/// Granlund and Montgomery's method: for N-bit values and l = ceil(log2 d), n / d = n * ceil(2^(N+l) / d) >> (N+l).
fn by_multiplying<'a>(n: Val<'a>, d: Val<'a>, halved: bool) -> Val<'a> {
    let (dtype, width) = (n.dtype(), n.dtype().bits());
    let log = d.lit(width) - (d - 1).clz();
    // The multiplier has N + 1 bits. These are the low N, from those for N = 64.
    let widest = Val::call(Callout::DivisionMultiplier, &[d.cast(U64)]);
    let multiplier = ((widest + ((1u64 << (64 - width)) - 1)) >> (64 - width)).cast(dtype);

    // Half of it fits in N bits, and is close enough for small dividends or when it overshoots by little.
    let short = ((multiplier + 1) >> 1) | 1u64 << (width - 1);
    let overshoots_little = (short * d).le(d.lit(1) << (log - 1));
    if halved || overshoots_little.constant() == Some(true.into()) {
        return (n.mul_hi(short) >> (log - 1)).patch(d.eq(1), n);
    }
    let (high, first) = (n.mul_hi(multiplier), log.min(1));
    (high + ((n - high) >> first)) >> (log - first)
}

/// 64-bit division in `f64`, where operands under 2^52 need only one step.
fn by_estimating<'a>(n: Val<'a>, d: Val<'a>) -> Val<'a> {
    // Beside 2^52, a small integer and its float have the same low bits.
    let offset = n.lit(1u64 << 52).cast(F64);
    let to_float = |small: Val<'a>| (small | offset.unsigned_bits()).bitcast(F64) - offset;
    let to_integer = |small: Val<'a>| ((small.trunc() + offset) ^ offset).unsigned_bits();
    let usual = to_integer(to_float(n) / to_float(d));

    // The inverse is shrunk by more than the roundings can add, so no estimate is too large.
    // The first is short by at most 2^15, and the second by at most one.
    let inverse = (1.0 - 4.0 * f64::EPSILON) / d.cast(F64);
    let first = (n.cast(F64) * inverse).cast(U64);
    let rest = n - first * d;
    let second = to_integer(rest.cast(F64) * inverse);
    let any = first + second + (rest - second * d).ge(d).cast(U64);
    usual.patch_rare(((n | d) >> 52).ne(0), any)
}
