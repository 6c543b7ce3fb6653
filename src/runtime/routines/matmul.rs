//! Batched matrix products, on the `gemm` crate.
//!
//! A task is one block of one product. `gemm` orders its additions by the sizes that it is given, so blocks depend
//! on the shapes alone: that keeps the result the same on any number of threads.

use std::ops::Range;

use super::{Argument, Division, runs};
use crate::{
    dtype::{Scalar, with_scalar},
    graph::Layout,
    runtime::copy::{Plane, copy},
};

/// The most rows and columns of a block. A product takes the first that gives it [`ENOUGH_TASKS`].
const BLOCKS: [[usize; 2]; 4] = [[768, 192], [768, 128], [384, 64], [192, 64]];
const ENOUGH_TASKS: usize = 4;

/// Block sizes are multiples of these, and so of the rows and columns of each of `gemm`'s kernels.
const GRAIN: [usize; 2] = [12, 64];

/// The columns of `b` that [`few_rows`] reads at once, and those in one of its blocks.
const STREAMS: usize = 12;
const STREAMED_BLOCK: usize = 8 * STREAMS;

const WIDEST_VECTOR: usize = 64;

/// `[m, k]` times `[k, n]`.
struct Product {
    m: usize,
    k: usize,
    n: usize,
    block: [usize; 2],
    has_few_rows: bool,
    /// One row times a row-major matrix. Each result is added up alone, so these blocks may be merged.
    is_one_row: bool,
}

impl Product {
    fn new(a: &Layout, b: &Layout) -> Self {
        let (&[.., m, k], &[.., n]) = (a.shape(), b.shape()) else { unreachable!("the planner makes matrices") };
        let batch = a.count() / (m * k);
        let is_worth_turning = (2..=96).contains(&m) && k >= 2 * m.max(32) && m * k <= 1 << 18 && n >= 4 * STREAMS;
        let has_few_rows = is_worth_turning && steps(b)[0] == 1;
        let block = if has_few_rows {
            [m, STREAMED_BLOCK]
        } else if m.min(n) == 1 {
            // A matrix times a vector is bound by memory, which is fastest in long runs.
            [m, n].map(|size| even_parts(size, (size / ENOUGH_TASKS).clamp(256, 2048), GRAIN[1]))
        } else {
            let blocks = BLOCKS.map(|most| [even_parts(m, most[0], GRAIN[0]), even_parts(n, most[1], GRAIN[1])]);
            let is_enough = |block: &[usize; 2]| batch * m.div_ceil(block[0]) * n.div_ceil(block[1]) >= ENOUGH_TASKS;
            blocks.into_iter().find(is_enough).unwrap_or(blocks[BLOCKS.len() - 1])
        };
        Self { m, k, n, block, has_few_rows, is_one_row: m == 1 && n > 1 && steps(b)[1] == 1 }
    }

    fn blocks(&self) -> usize {
        self.m.div_ceil(self.block[0]) * self.n.div_ceil(self.block[1])
    }

    /// The first row and column of a block, and its size.
    fn place(&self, block: usize) -> ([usize; 2], [usize; 2]) {
        let across = self.n.div_ceil(self.block[1]);
        let [row, column] = [block / across * self.block[0], block % across * self.block[1]];
        ([row, column], [self.block[0].min(self.m - row), self.block[1].min(self.n - column)])
    }
}

/// The size of each part, when `size` is cut evenly into parts of about `most` or less.
fn even_parts(size: usize, most: usize, grain: usize) -> usize {
    size.div_ceil(size.div_ceil(most)).next_multiple_of(grain)
}

/// `gemm` picks its fast paths by unit strides, and an axis of one element may claim any.
fn steps(layout: &Layout) -> [isize; 2] {
    let (&[.., rows, columns], &[.., row, column]) = (layout.shape(), layout.strides()) else { unreachable!() };
    [if rows == 1 { columns as isize * column.max(1) } else { row }, if columns == 1 { 1 } else { column }]
}

fn from<T>(plane: Plane<T>, row: usize, column: usize) -> Plane<T> {
    Plane { address: plane.at(row, column), ..plane }
}

pub(super) fn division(a: &Layout, b: &Layout, size: usize) -> Division {
    let product = Product::new(a, b);
    let work = a.count().saturating_mul(product.n * size * 3 / 2).max(b.count().saturating_mul(4 * size));
    let pieces_per_thread = match product {
        Product { is_one_row: true, .. } => 1,
        Product { has_few_rows: true, .. } => 2,
        _ => 16,
    };
    Division { tasks: a.count() / (product.m * product.k) * product.blocks(), work, pieces_per_thread }
}

/// # Safety
/// The arguments are valid to read and `result` to write, as `Routine::Matmul` describes them.
pub(super) unsafe fn run(a: Argument, b: Argument, result: *mut u8, tasks: Range<usize>) {
    // SAFETY: the caller's promises.
    with_scalar!(@arms a.dtype, T, unsafe { run_as::<T>(a, b, result.cast(), tasks) }, F32 f32, F64 f64);
}

/// # Safety
/// As for [`run`], on elements of `T`.
unsafe fn run_as<T: Scalar>(a: Argument, b: Argument, result: *mut T, tasks: Range<usize>) {
    let product @ &Product { m, k, n, .. } = &Product::new(a.layout, b.layout);
    for (batch, blocks) in runs(tasks, product.blocks()) {
        let matrix =
            |x: Argument, count| Plane { address: x.at(x.layout.position(batch * count)), steps: steps(x.layout) };
        let (a, b) = (matrix(a, m * k), matrix(b, k * n));
        let c = Plane { address: result.wrapping_add(batch * m * n), steps: [n as isize, 1] };
        if product.has_few_rows {
            // SAFETY: these are the three matrices, and the blocks are this thread's.
            unsafe { few_rows(product, a, b, c, blocks) };
            continue;
        }
        if product.is_one_row {
            let (first, end) = (blocks.start * product.block[1], n.min(blocks.end * product.block[1]));
            // SAFETY: the columns lie within `b` and `c`.
            unsafe { multiply(a, from(b, 0, first), from(c, 0, first), [1, end - first], k) };
            continue;
        }
        for ([row, column], size) in blocks.map(|block| product.place(block)) {
            // SAFETY: the block lies within the three matrices.
            unsafe { multiply(from(a, row, 0), from(b, 0, column), from(c, row, column), size, k) };
        }
    }
}

/// Blocks of a product whose `b` is transposed, as a model's weights are, and whose `a` has few rows.
///
/// `gemm` would spend longer rearranging `b` than multiplying. Asked for a result in column-major order, it reads `b`
/// where it lies. So the small `a` and the result are transposed instead.
///
/// # Safety
/// `a` and `b` are valid to read, and those blocks of `c` to write.
unsafe fn few_rows<T: Scalar>(product: &Product, a: Plane<T>, b: Plane<T>, c: Plane<T>, blocks: Range<usize>) {
    let (&Product { m, k, .. }, lanes) = (product, WIDEST_VECTOR / size_of::<T>());
    let height = m.next_multiple_of(lanes);
    let mut scratch = vec![T::default(); height * (k + STREAMED_BLOCK) + lanes];
    let aligned = scratch.as_mut_ptr().map_addr(|address| address.next_multiple_of(WIDEST_VECTOR));
    let turned_a = Plane { address: aligned, steps: [1, height as isize] };
    let turned_c = from(turned_a, 0, k);
    // SAFETY: the scratch has `height` rows of `k` columns for `a`, and then of a block's columns for `c`.
    // Each call names columns within its block.
    unsafe {
        copy(T::DTYPE, a.cast(), turned_a.cast(), [m, k]);
        for ([_, left], [_, width]) in blocks.map(|block| product.place(block)) {
            let (b, apart) = (from(b, 0, left), width / STREAMS);
            // Each call takes columns that lie apart, and the next takes their neighbours. So every stream goes on
            // through memory where it stopped, which the prefetcher can follow.
            let spread = |plane: Plane<T>| Plane { steps: [1, plane.steps[1] * apart as isize], ..plane };
            for first in 0..apart {
                multiply(turned_a, spread(from(b, 0, first)), spread(from(turned_c, 0, first)), [height, STREAMS], k);
            }
            let rest = apart * STREAMS;
            multiply(turned_a, from(b, 0, rest), from(turned_c, 0, rest), [height, width - rest], k);
            copy(T::DTYPE, turned_c.cast(), from(c, 0, left).cast(), [m, width]);
        }
    }
}

/// # Safety
/// `T` is `f32` or `f64`. `a` is valid to read as `[rows, k]`, `b` as `[k, columns]`, and `c` to write.
unsafe fn multiply<T: Scalar>(a: Plane<T>, b: Plane<T>, c: Plane<T>, [rows, columns]: [usize; 2], k: usize) {
    // SAFETY: the caller's promises. `c` is not read, as `read_dst` is false.
    #[rustfmt::skip]
    unsafe {
        gemm::gemm::<T>(
            rows, columns, k,
            c.address, c.steps[1], c.steps[0], false,
            a.address, a.steps[1], a.steps[0],
            b.address, b.steps[1], b.steps[0],
            0u8.cast(), 1u8.cast(), false, false, false, gemm::Parallelism::None,
        )
    };
}
