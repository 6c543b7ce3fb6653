//! Every cast, from the few conversions that a target has. Each rounds once.

use super::{Target, integers::compare, nans::Nans};
use crate::{
    dtype::{
        Constant,
        DType::{self, *},
    },
    prim::{Prim, Val},
};

/// From here to twice this, the low bits of an `f64` are an integer.
const TWO_52: f64 = (1u64 << 52) as f64;
const TWO_32: f64 = (1u64 << 32) as f64;

pub(super) fn convert(x: Val, to: DType, target: Target) -> Val {
    match (x.dtype(), to) {
        (from, _) if from == to => x,
        (Bool, _) => x.select(x.lit(true).cast(to), 0),
        (F16, _) => convert(from_f16(x, target), to, target),
        (BF16, _) => convert((x.unsigned_bits().cast(U32) << 16).bitcast(F32), to, target),
        (F32 | F64, Bool) => x.ne(0),
        (_, Bool) => compare(Prim::Ne, x, x.lit(0), target),
        (_, F16) => to_f16(halfway_to(F16, x, target), target),
        (_, BF16) => to_bf16(halfway_to(BF16, x, target), Nans::Any),
        (from, _) if from.is_int() == to.is_int() => x.cast(to),
        (F32 | F64, _) => float_to_int(x, to, target),
        _ => int_to_float(x, to, target),
    }
}

fn float_to_int(x: Val, to: DType, target: Target) -> Val {
    let (from, native) = (x.dtype(), target.converts(to, x.dtype()));
    if native && target == Target::Portable {
        return x.cast(to);
    }
    if !native && (from, to.size()) == (F32, 8) {
        return float_to_int(x.cast(F64), to, target);
    }
    let (x, [lowest, highest]) = if to.size() < 4 { unclamped(x, to) } else { (x, [to.lowest(), to.highest()]) };
    // `max` gives its second operand for NaN.
    let x = if to.is_signed_int() { x.eq(x).select(x, 0) } else { x.max(0) };
    let raised = if to.is_signed_int() { x.max(lowest) } else { x };
    let past = |to: DType| 2f64.powi(to.bits() as i32 - i32::from(to.is_signed_int()));
    let truncated = match (from, to) {
        _ if native => x.cast(to),
        (_, I8 | U8 | I16 | U16) => return raised.min(highest).cast(I32).cast(to),
        (F32, _) => {
            let large = x.ge(past(I32));
            let low = (x - large.select(x.lit(past(I32)), 0)).cast(I32).unsigned_bits();
            low | large.select(low.lit(1u32 << 31), 0)
        }
        (_, U32) => (x.trunc() + TWO_52).unsigned_bits().cast(U32),
        _ => {
            let whole = raised.trunc();
            let high = (whole * (1.0 / TWO_32)).floor();
            let low = (whole - high * TWO_32 + TWO_52).unsigned_bits() - TWO_52.to_bits();
            (((high + 1.5 * TWO_52).unsigned_bits() << 32) + low).bitcast(to)
        }
    };
    truncated.patch(x.ge(past(to)), to.highest())
}

/// Looks through a clamp around zero that lets NaN pass, since a cast clamps anyway. Gives what was clamped, and the
/// bounds of the two together.
fn unclamped(mut x: Val, to: DType) -> (Val, [Constant; 2]) {
    let mut bounds = [to.lowest(), to.highest()].map(|bound| bound.get::<f64>());
    loop {
        let bounded = |prim| x.operands_of(prim).and_then(|[bound, inner]| Some((bound.constant()?.get(), inner)));
        match (bounded(Prim::Max), bounded(Prim::Min)) {
            (Some((low @ ..=0.0, inner)), _) => (x, bounds[0]) = (inner, bounds[0].max(low)),
            (_, Some((high @ 0.0.., inner))) => (x, bounds[1]) = (inner, bounds[1].min(high)),
            _ => return (x, bounds.map(Constant::new)),
        }
    }
}

fn int_to_float(x: Val, to: DType, target: Target) -> Val {
    match (x.dtype(), to) {
        (from, _) if target.converts(from, to) => x.cast(to),
        (I8 | U8 | I16 | U16, _) => x.cast(I32).cast(to),
        (U32, F32) => (x >> 16).signed_bits().cast(F32) * 65536.0 + (x & 0xFFFF).signed_bits().cast(F32),
        (U32, _) => (x.cast(U64) | TWO_52.to_bits()).bitcast(F64) - TWO_52,
        (_, F32) => int_to_float(fit(x, f64::MANTISSA_DIGITS), F64, target).cast(F32),
        (from, _) => {
            // Each half is laid in the low bits of a float. A signed upper half is first made positive.
            let (bits, two_84) = (x.unsigned_bits(), TWO_52 * TWO_32);
            let bias = u64::from(from.is_signed_int()) << 31;
            let high = (bits >> 32 ^ (two_84.to_bits() | bias)).bitcast(F64);
            let low = (bits & u32::MAX | TWO_52.to_bits()).bitcast(F64);
            high - (two_84 + bias as f64 * TWO_32 + TWO_52) + low
        }
    }
}

/// Rounds to odd: clears the `lost` low bits, and sets the next if any was set. A later rounding that drops at
/// least two more bits then gives what it would have given from the start.
fn to_odd(bits: Val, lost: u32) -> Val {
    let low = (1u64 << lost) - 1;
    (bits | ((bits & low) + low)) & !low
}

/// An integer rounded to odd, if it has more than `digits` bits, so that it has no more.
fn fit(x: Val, digits: u32) -> Val {
    let signed = u32::from(x.dtype().is_signed_int());
    let fits = ((x.unsigned_bits() + (u64::from(signed) << digits)) >> (digits + signed)).eq(0);
    fits.select(x, to_odd(x, x.dtype().bits() - digits))
}

/// An `f32` that rounds to the same `half` as `x` does.
fn halfway_to(half: DType, x: Val, target: Target) -> Val {
    match (x.dtype(), half) {
        (F32, _) => x,
        // Thirteen bits are two more than either half has, and are exact in an `f32` down to half the least `bf16`.
        (F64, _) => to_odd(x.unsigned_bits(), f64::MANTISSA_DIGITS - 13).bitcast(F64).cast(F32),
        (I32 | U32, BF16) => int_to_float(fit(x, f32::MANTISSA_DIGITS), F32, target),
        (I64 | U64, BF16) => halfway_to(half, int_to_float(fit(x, f64::MANTISSA_DIGITS), F64, target), target),
        // An integer that an `f32` cannot hold is infinite as an `f16`.
        _ => int_to_float(x, F32, target),
    }
}

/// Bits whose upper half is the nearest `bf16`.
fn rounded_for_bf16(x: Val, nans: Nans) -> Val {
    let bits = x.unsigned_bits();
    let rounded = bits + 0x7FFF + (bits >> 16 & 1);
    if nans == Nans::Short { rounded } else { rounded.patch(x.is_nan(), f32::NAN.to_bits()) }
}

pub(super) fn to_bf16(x: Val, nans: Nans) -> Val {
    (rounded_for_bf16(x, nans) >> 16).cast(U16).bitcast(BF16)
}

/// An `f32` cast to `half` and back, which happens between any two ops on halves.
pub(super) fn round_in_place(x: Val, nans: Nans, half: DType, target: Target) -> Val {
    if half == BF16 {
        return (rounded_for_bf16(x, nans) & 0xFFFF_0000u32).bitcast(F32);
    }
    if target.is_wide() {
        return x.cast(F16).cast(F32);
    }
    // Next to this power of two, the last place of an `f32` is that of the `f16`.
    let power = (x & f64::INFINITY).max(LEAST_NORMAL_F16).min(65536.0) * 8192.0;
    // What has reached 2^16 overflows on the way up, and stays infinite.
    let magnitude = (x.abs() + power - power) * 2f64.powi(112) * 2f64.powi(-112);
    magnitude | x & -0.0
}

/// What moves an exponent between the biases of `f16` and `f32`.
const REBIAS: i32 = (127 - 15) << 23;
const LEAST_NORMAL_F16: f64 = 1.0 / 16384.0;

fn to_f16(x: Val, target: Target) -> Val {
    if target.is_wide() {
        return x.cast(F16);
    }
    let (magnitude, bits) = (x.abs(), x.abs().signed_bits());
    let normal = ((bits + (0xFFF - REBIAS) + (bits >> 13 & 1)) >> 13).min(0x7C00);
    // Next to 0.5, the last place of an `f32` is that of a subnormal `f16`.
    let subnormal = (magnitude + 0.5).signed_bits() - 0.5f32.to_bits();
    let unsigned = normal.patch(magnitude.lt(LEAST_NORMAL_F16), subnormal).patch(x.is_nan(), 0x7E00);
    (unsigned | x.signed_bits() >> 16 & 0x8000).cast(U16).bitcast(F16)
}

fn from_f16(x: Val, target: Target) -> Val {
    if target.is_wide() {
        return x.cast(F32);
    }
    let bits = x.signed_bits().cast(I32);
    let moved = (bits & 0x7FFF) << 13;
    let normal = moved + REBIAS + moved.gt((0x7C00 << 13) - 1).select(moved.lit(REBIAS), 0);
    let subnormal = (moved + (REBIAS + (1 << 23))).bitcast(F32) - LEAST_NORMAL_F16;
    (normal.patch(moved.lt(1 << 23), subnormal.signed_bits()) | bits & i32::MIN).bitcast(F32)
}
