//! Picks by index. A task is one index, for one position of the outer axes.

use std::ops::Range;

use multiversion::multiversion;

use super::{Argument, Division, runs, three_axes};
use crate::{
    dtype::with_scalar,
    error::{Error, Result},
    graph::Layout,
    runtime::copy::{Plane, copy},
};

/// Indices are checked this many at a time, so that the loop that follows has no dtype of theirs in it.
const BATCH: usize = 256;

pub(super) fn division(table: &Layout, indices: &Layout, size: usize) -> Division {
    let ([outer, _, inner], _) = three_axes(table);
    let tasks = outer * indices.count();
    Division { tasks, work: tasks.saturating_mul(200 + 8 * inner * size), pieces_per_thread: 4 }
}

/// # Safety
/// The arguments are valid to read and `result` to write, as `Routine::Take` describes them.
pub(super) unsafe fn run(table: Argument, indices: Argument, result: *mut u8, tasks: Range<usize>) -> Result<()> {
    let ([_, length, inner], [outer_step, step, inner_step]) = three_axes(table.layout);
    let (count, size) = (indices.layout.count(), table.dtype.size());
    let mut picks = [0; BATCH];
    for (outer, range) in runs(tasks, count) {
        let first = table.layout.offset().wrapping_add_signed(outer as isize * outer_step);
        for start in range.clone().step_by(BATCH) {
            let picks = &mut picks[..BATCH.min(range.end - start)];
            // SAFETY: the range lies within the indices.
            unsafe { resolve(indices, start, length, picks) }?;
            let to = result.wrapping_add((outer * count + start) * inner * size);
            let picked = picks.iter().map(|&pick| first.wrapping_add_signed(pick as isize * step)).enumerate();
            // SAFETY: each pick was checked against the table, and the result has a row for each.
            unsafe {
                if inner == 1 {
                    with_scalar!(@arms table.dtype.unsigned(), T, picked.for_each(|(at, position)| {
                        to.cast::<T>().add(at).write(table.at::<T>(position).read());
                    }), U8 u8, U16 u16, U32 u32, U64 u64);
                } else if inner_step == 1 {
                    for (at, position) in picked {
                        to.add(at * inner * size)
                            .copy_from_nonoverlapping(table.address.add(position * size), inner * size);
                    }
                } else {
                    for (at, position) in picked {
                        let from = Plane { address: table.address.add(position * size), steps: [0, inner_step] };
                        copy(
                            table.dtype,
                            from,
                            Plane { address: to.add(at * inner * size), steps: [0, 1] },
                            [1, inner],
                        );
                    }
                }
            }
        }
    }
    Ok(())
}

/// Reads indices from `start` on as positions below `length`.
///
/// # Safety
/// There are that many indices, valid to read.
#[multiversion(targets("x86_64+avx2"))]
unsafe fn resolve(indices: Argument<'_>, start: usize, length: usize, picks: &mut [usize]) -> Result<()> {
    let (first, step) = (indices.layout.position(start), indices.layout.strides()[0]);
    with_scalar!(@arms indices.dtype, T, {
        // SAFETY: the caller's promise.
        let index = |at: usize| unsafe { indices.at::<T>(first).offset(at as isize * step).read() };
        // The loop has no branch, so that it becomes vectors.
        let mut is_valid = true;
        for (at, pick) in picks.iter_mut().enumerate() {
            let index = i128::from(index(at)).min(i64::MAX.into()) as i64;
            let from_start = if index < 0 { index + length as i64 } else { index } as u64;
            is_valid &= from_start < length as u64;
            *pick = from_start as usize;
        }
        if !is_valid {
            let range = -(length as i128)..length as i128;
            let index = (0..picks.len()).map(|at| i128::from(index(at))).find(|index| !range.contains(index));
            let index = index.expect("one was out of range");
            return Err(Error::argument("take", format!("index {index} is out of range for an axis of size {length}")));
        }
    }, U8 u8, U16 u16, U32 u32, U64 u64, I8 i8, I16 i16, I32 i32, I64 i64);
    Ok(())
}
