//! Integer ops that are more than one primitive, apart from division. All of them wrap.

use crate::{
    dtype::DType,
    prim::{Callout, Val},
};

/// Known to be false on unsigned dtypes, so that whatever hangs on it folds away.
pub(crate) fn is_negative(x: Val) -> Val {
    if x.dtype().is_signed_int() { x.lt(0) } else { always(x, false) }
}

/// A test that has one answer for every integer.
pub(crate) fn always(x: Val, answer: bool) -> Val {
    x.lit(answer).cast(DType::Bool)
}

/// `k`, if the bits of `x` are known to be 2^k.
pub(super) fn known_log2(x: Val) -> Option<u32> {
    x.constant().map(|x| x.bits()).filter(|bits| bits.is_power_of_two()).map(u64::ilog2)
}

/// A shift, where a factor is a known power of two: 8-bit and 64-bit vectors seldom have a multiply.
pub(crate) fn mul<'a>(a: Val<'a>, b: Val<'a>) -> Val<'a> {
    match (known_log2(a), known_log2(b)) {
        (_, Some(count)) => a << count,
        (Some(count), _) => b << count,
        _ => a * b,
    }
}

pub(crate) fn sign(x: Val) -> Val {
    if x.dtype().is_signed_int() { x.min(1).max(-1) } else { x.min(1) }
}

pub(crate) fn copysign<'a>(magnitude: Val<'a>, sign: Val<'a>) -> Val<'a> {
    is_negative(sign).select(-magnitude.abs(), magnitude.abs())
}

/// `1 / x`, truncated.
pub(crate) fn reciprocal(x: Val) -> Val {
    x.abs().eq(1).select(x, 0)
}

/// Counts the bits below the lowest one that is set.
pub(crate) fn ctz(x: Val) -> Val {
    (!x & (x - 1)).popcount()
}

/// `base` to the power of `exponent`, which may be of another integer dtype.
pub(crate) fn pow<'a>(base: Val<'a>, exponent: Val<'a>) -> Val<'a> {
    let dtype = base.dtype();
    if known_log2(base) == Some(1) && exponent.dtype() == dtype {
        return base.lit(1) << exponent;
    }
    // Only 1 and -1 have a negative power other than 0, and for them its parity is all that counts.
    let negative = is_negative(exponent);
    let exponent = exponent.patch(negative, exponent & 1).unsigned_bits();
    let power = match exponent.constant() {
        Some(known) => square_and_multiply(base, exponent, u64::BITS - known.bits().leading_zeros()),
        None => unknown_pow(base, exponent),
    };
    power.patch(negative & base.abs().ne(1), 0)
}

/// Short code for the usual exponents, and longer code that runs only for lanes with larger ones.
fn unknown_pow<'a>(base: Val<'a>, exponent: Val<'a>) -> Val<'a> {
    let dtype = base.dtype();
    let within = |bits: u32, larger: Val<'a>| {
        square_and_multiply(base, exponent, bits).patch_rare((exponent >> bits).ne(0), larger)
    };
    // From the width on, every power but those of 0 and ±1 has overflowed.
    let bits = dtype.bits().ilog2();
    let any = match exponent.dtype() {
        // Unrolled, this would be a thousand instructions.
        DType::U64 => {
            let overflowed = (exponent >> bits).ne(0);
            overflowed.call_where(Callout::WrappingPow, &[base.cast(DType::U64), exponent]).cast(dtype)
        }
        narrow => square_and_multiply(base, exponent, narrow.bits()),
    };
    // A 64-bit vector multiply is several instructions, unless the squares are hoisted.
    if dtype.size() == 8 && base.level() >= exponent.level() { within(3, within(bits, any)) } else { within(bits, any) }
}

/// The power for the low `bits` bits of the exponent.
fn square_and_multiply<'a>(base: Val<'a>, exponent: Val<'a>, bits: u32) -> Val<'a> {
    let (mut power, mut square) = (base.lit(1), base);
    for bit in 0..bits {
        power = power * (exponent & 1u64 << bit).eq(0).select(base.lit(1), square);
        square = square * square;
    }
    power
}
