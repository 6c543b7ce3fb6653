//! Integer primitives that a target lacks, from those that it has.

use super::Target;
use crate::{
    dtype::DType,
    prim::{Level, Prim, Val},
};

pub(super) fn compare<'a>(prim: Prim, a: Val<'a>, b: Val<'a>, target: Target) -> Val<'a> {
    let (few, dtype) = (target.has_few_comparisons(), a.dtype());
    let below_highest = |x: Val| x.constant().is_some_and(|constant| constant != dtype.highest());
    let above_lowest = |x: Val| x.constant().is_some_and(|constant| constant != dtype.lowest());
    match prim {
        Prim::Eq => a.eq(b),
        Prim::Ne if few => !a.eq(b),
        Prim::Ne => a.ne(b),
        Prim::Lt if few && !dtype.is_signed_int() => {
            let top = 1u64 << (dtype.bits() - 1);
            (a ^ top).signed_bits().lt((b ^ top).signed_bits())
        }
        Prim::Lt => a.lt(b),
        _ if !few => a.le(b),
        _ if below_highest(b) => compare(Prim::Lt, a, b + 1, target),
        _ if above_lowest(a) => compare(Prim::Lt, a - 1, b, target),
        _ if dtype.size() < 8 => a.min(b).eq(a),
        _ => !compare(Prim::Lt, b, a, target),
    }
}

pub(super) fn shift<'a>(prim: Prim, x: Val<'a>, count: Val<'a>, target: Target) -> Val<'a> {
    let (dtype, last) = (x.dtype(), x.dtype().bits() - 1);
    let arithmetic = prim == Prim::Shr && dtype.is_signed_int();
    let by = |x: Val<'a>, count: Val<'a>| if prim == Prim::Shl { x << count } else { x >> count };

    if arithmetic && dtype.size() == 8 && target == Target::Avx2 {
        // A negative value is the complement of one that shifts in zeros.
        let sign = x.lt(0).select(x.lit(-1), 0);
        return shift(prim, (x ^ sign).unsigned_bits(), count.unsigned_bits(), target).signed_bits() ^ sign;
    }
    if target.shifts_by_lane(dtype) && count.constant().is_none() {
        return by(x, count);
    }

    let in_range = (count & !u64::from(last)).eq(0);
    let count = if arithmetic { in_range.select(count, last) } else { count & last };
    let shifted = if count.level() < Level::Element || dtype.size() == 8 {
        by(x, count)
    } else {
        let steps = (0..dtype.bits().ilog2()).map(|bit| x.lit(1 << bit));
        steps.fold(x, |x, step| (count & step).eq(step).select(by(x, step), x))
    };
    if arithmetic { shifted } else { in_range.select(shifted, 0) }
}

/// Read as unsigned, a negative factor is too large by 2^64, which adds the other factor to the upper half.
pub(super) fn signed_mul_hi<'a>(a: Val<'a>, b: Val<'a>) -> Val<'a> {
    a.unsigned_bits().mul_hi(b.unsigned_bits()).signed_bits() - a.lt(0).select(b, 0) - b.lt(0).select(a, 0)
}

pub(super) fn leading_zeros(x: Val) -> Val {
    let (dtype, bits) = (x.dtype(), x.unsigned_bits());
    if dtype.size() == 4 {
        // The exponent of the value as a float. A zero just below the top bit keeps it from rounding up, and the
        // float's sign makes the count negative if bit 31 was set.
        let float = (bits & !(bits >> 8)).signed_bits().cast(DType::F32);
        let exponent = (float.unsigned_bits() >> 23).signed_bits();
        return (exponent.lit(127 + 31) - exponent).max(0).min(32).bitcast(dtype);
    }
    let smeared = (0..dtype.bits().ilog2()).fold(bits, |bits, step| bits | bits >> (1 << step));
    (!smeared).popcount().bitcast(dtype)
}
