//! Running sums, and products in order. A task is a strip of neighbouring rows, which go side by side.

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
pub(super) unsafe fn cumsum(x: Argument, result: *mut u8, tasks: Range<usize>) {
    // SAFETY: the caller's promises. Integer sums wrap, so signed ones can be done as unsigned.
    unsafe {
        if x.dtype.is_float() {
            // An f32 sum is carried in f64, and so is rounded only once. From -0.0, the first sum is the first element.
            with_scalar!(@arms x.dtype, T, scan::<T, f64, _, true>(x, result.cast(), tasks, -0.0, |a, b| a + b),
                F32 f32, F64 f64)
        } else {
            with_scalar!(@arms x.dtype.unsigned(), T, scan::<T, T, _, true>(x, result.cast(), tasks, 0, T::wrapping_add),
                U8 u8, U16 u16, U32 u32, U64 u64)
        }
    }
}

/// # Safety
/// `x` is valid to read and `result` to write, as `Routine::Product` describes them.
pub(super) unsafe fn product(x: Argument, result: *mut u8, tasks: Range<usize>) {
    // SAFETY: the caller's promises.
    unsafe {
        with_scalar!(@arms x.dtype, T, scan::<T, f64, _, false>(x, result.cast(), tasks, 1.0, |a, b| a * b),
            F32 f32, F64 f64)
    }
}

/// Writes each total along a row if `EVERY`, and else only the last.
///
/// # Safety
/// `x` is valid to read, and `result` has room for those totals.
#[multiversion(targets("x86_64+avx2"))]
unsafe fn scan<T: Scalar, Total: Scalar, F: Fn(Total, Total) -> Total, const EVERY: bool>(
    x: Argument<'_>,
    result: *mut T,
    tasks: Range<usize>,
    identity: Total,
    combine: F,
) {
    let ([_, length, inner], [_, step, lane_step]) = three_axes(x.layout);
    for (outer, strips) in runs(tasks, inner.div_ceil(STRIP)) {
        for first in strips.map(|strip| strip * STRIP) {
            let from = x.at::<T>(x.layout.position(outer * length * inner + first));
            let to = result.wrapping_add(outer * if EVERY { length } else { 1 } * inner + first);
            let advance = |total: &mut Total, at: usize, lane: usize, lane_step: isize| {
                // SAFETY: `at` and `lane` are within the row and the strip.
                unsafe {
                    *total = combine(*total, from.offset(at as isize * step + lane as isize * lane_step).read().cast());
                    if EVERY || at + 1 == length {
                        to.add(if EVERY { at * inner } else { 0 } + lane).write(total.cast());
                    }
                }
            };
            if inner == 1 {
                let mut total = identity;
                (0..length).for_each(|at| advance(&mut total, at, 0, 0));
                continue;
            }
            let totals = &mut [identity; STRIP][..STRIP.min(inner - first)];
            for at in 0..length {
                let lanes = totals.iter_mut().enumerate();
                match lane_step {
                    1 => lanes.for_each(|(lane, total)| advance(total, at, lane, 1)),
                    _ => lanes.for_each(|(lane, total)| advance(total, at, lane, lane_step)),
                }
            }
        }
    }
}
