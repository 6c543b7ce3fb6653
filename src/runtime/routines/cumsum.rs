//! Running sums. A task is a strip of neighbouring rows, which are summed side by side.

use std::ops::Range;

use multiversion::multiversion;

use super::{Argument, Division, runs, three_axes};
use crate::{
    dtype::{Scalar, with_scalar},
    graph::Layout,
};

const STRIP: usize = 256;

pub(super) fn division(x: &Layout, size: usize) -> Division {
    let ([outer, _, inner], _) = three_axes(x);
    let work_per_element = if inner == 1 { 300 } else { 16 * size };
    Division {
        tasks: outer * inner.div_ceil(STRIP),
        work: x.count().saturating_mul(work_per_element),
        pieces_per_thread: 4,
    }
}

/// # Safety
/// `x` is valid to read and `result` to write, as `Routine::Cumsum` describes them.
pub(super) unsafe fn run(x: Argument, result: *mut u8, tasks: Range<usize>) {
    // SAFETY: the caller's promises. Integer sums wrap, so signed ones can be done as unsigned.
    unsafe {
        if x.dtype.is_float() {
            // An f32 sum is carried in f64, and so is rounded only once.
            with_scalar!(@arms x.dtype, T, scan::<T, f64, _>(x, result.cast(), tasks, |a, b| a + b), F32 f32, F64 f64)
        } else {
            with_scalar!(@arms x.dtype.unsigned(), T, scan::<T, T, _>(x, result.cast(), tasks, T::wrapping_add), U8 u8, U16 u16, U32 u32, U64 u64)
        }
    }
}

/// # Safety
/// As for [`run`].
#[multiversion(targets("x86_64+avx2"))]
unsafe fn scan<T: Scalar, Sum: Scalar, F: Fn(Sum, Sum) -> Sum>(
    x: Argument<'_>,
    result: *mut T,
    tasks: Range<usize>,
    add: F,
) {
    let ([_, length, inner], [_, step, lane_step]) = three_axes(x.layout);
    // The first sum is the first element itself, even if that is -0.0.
    let zero: Sum = (-0.0).cast();
    for (outer, strips) in runs(tasks, inner.div_ceil(STRIP)) {
        for first in strips.map(|strip| outer * length * inner + strip * STRIP) {
            let (from, to) = (x.at::<T>(x.layout.position(first)), result.wrapping_add(first));
            let advance = |sum: &mut Sum, at: usize, lane: usize, lane_step: isize| {
                // SAFETY: `at` and `lane` are within the row and the strip.
                unsafe {
                    *sum = add(*sum, from.offset(at as isize * step + lane as isize * lane_step).read().cast());
                    to.add(at * inner + lane).write(sum.cast());
                }
            };
            if inner == 1 {
                let mut sum = zero;
                (0..length).for_each(|at| advance(&mut sum, at, 0, 0));
                continue;
            }
            let sums = &mut [zero; STRIP][..STRIP.min(inner - first % inner)];
            for at in 0..length {
                let lanes = sums.iter_mut().enumerate();
                match lane_step {
                    1 => lanes.for_each(|(lane, sum)| advance(sum, at, lane, 1)),
                    _ => lanes.for_each(|(lane, sum)| advance(sum, at, lane, lane_step)),
                }
            }
        }
    }
}
