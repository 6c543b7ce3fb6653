//! Batched matrix products, on the `gemm` crate. A task is one panel of one product.

use std::ops::Range;

use super::{Argument, Division, runs};
use crate::{dtype::with_scalar, graph::Layout};

/// Rows or columns to a panel: a multiple of every micro-kernel's.
const PANEL: usize = 48;

struct Sizes {
    m: usize,
    k: usize,
    n: usize,
}

impl Sizes {
    fn new(a: &Layout, b: &Layout) -> Self {
        let (&[.., m, k], &[.., n]) = (a.shape(), b.shape()) else { unreachable!("the planner makes matrices") };
        Self { m, k, n }
    }

    /// Each panel packs the whole of the other operand again, so the longer side is the one to cut.
    fn panels(&self) -> usize {
        self.m.max(self.n).div_ceil(PANEL)
    }
}

pub(super) fn division(a: &Layout, b: &Layout, size: usize) -> Division {
    let sizes = Sizes::new(a, b);
    let batch = a.count() / (sizes.m * sizes.k);
    let work = a.count().saturating_mul(sizes.n * size * 3 / 2).max(b.count().saturating_mul(4 * size));
    Division { tasks: batch * sizes.panels(), work, pieces_per_thread: if batch > 1 { 4 } else { 1 } }
}

/// # Safety
/// The arguments are valid to read and `result` to write, as `Routine::Matmul` describes them.
pub(super) unsafe fn run(a: Argument, b: Argument, result: *mut u8, tasks: Range<usize>) {
    let sizes @ Sizes { m, k, n } = Sizes::new(a.layout, b.layout);
    // `gemm` picks its fast paths by unit strides, and an axis of one element may claim any.
    let steps = |layout: &Layout| {
        let (&[.., rows, columns], &[.., row, column]) = (layout.shape(), layout.strides()) else { unreachable!() };
        [if rows == 1 { columns as isize * column.max(1) } else { row }, if columns == 1 { 1 } else { column }]
    };
    let ([a_row, a_column], [b_row, b_column]) = (steps(a.layout), steps(b.layout));
    for (batch, panels) in runs(tasks, sizes.panels()) {
        let cut = panels.start * PANEL..m.max(n).min(panels.end * PANEL);
        let (rows, columns) = if m >= n { (cut, 0..n) } else { (0..m, cut) };
        let a_first = a.layout.position((batch * m + rows.start) * k);
        let b_first = b.layout.position(batch * k * n + columns.start);
        let first = (batch * m + rows.start) * n + columns.start;
        // SAFETY: the panel lies within the three matrices. The result is not read, as `read_dst` is false.
        with_scalar!(@arms a.dtype, T, unsafe {
            gemm::gemm::<T>(
                rows.len(), columns.len(), k,
                result.cast::<T>().add(first), 1, n as isize, false,
                a.at(a_first), a_column, a_row,
                b.at(b_first), b_column, b_row,
                0.0, 1.0, false, false, false, gemm::Parallelism::None,
            )
        }, F32 f32, F64 f64);
    }
}
