//! Strided copies of a tile, with vector loops for the strides that programs really have.

use multiversion::{multiversion, target::target_cfg_f};

use super::transpose::transpose;
use crate::dtype::{Constant, DType, with_scalar};

/// Rows and columns of elements in memory.
#[derive(Debug)]
pub(super) struct Plane<T = u8> {
    pub address: *mut T,
    /// The elements between rows, and between columns.
    pub steps: [isize; 2],
}

impl<T> Clone for Plane<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Plane<T> {}

impl<T> Plane<T> {
    #[inline(always)]
    pub(super) fn at(self, row: usize, column: usize) -> *mut T {
        self.address.wrapping_offset(row as isize * self.steps[0] + column as isize * self.steps[1])
    }

    pub(super) fn cast<U>(self) -> Plane<U> {
        Plane { address: self.address.cast(), steps: self.steps }
    }

    fn transposed(self) -> Self {
        Self { steps: [self.steps[1], self.steps[0]], ..self }
    }
}

/// # Safety
/// Both planes hold `size` aligned elements of `dtype`. Those of `from` are initialised, and none is also in `to`.
pub(super) unsafe fn copy(dtype: DType, from: Plane, to: Plane, size: [usize; 2]) {
    // SAFETY: the caller's promises, for an integer of the same size.
    unsafe {
        with_scalar!(@arms dtype.unsigned(), T, copy_elements::<T>(from.cast(), to.cast(), size), U8 u8, U16 u16, U32 u32, U64 u64)
    }
}

/// # Safety
/// `to` holds `size` aligned elements of the value's dtype.
pub(super) unsafe fn fill(value: Constant, to: Plane, size: [usize; 2]) {
    let mut bits = value.bits();
    // SAFETY: every element of the source is the low bytes of `bits`.
    unsafe { copy(value.dtype(), Plane { address: (&raw mut bits).cast(), steps: [0, 0] }, to, size) }
}

/// Writes `first + row * steps[0] + column * steps[1]` to each element.
///
/// # Safety
/// `to` holds `size` aligned elements of `dtype`, which is `i32` or `i64`, and its columns are contiguous.
pub(super) unsafe fn count(dtype: DType, first: usize, steps: [isize; 2], to: Plane, [rows, columns]: [usize; 2]) {
    with_scalar!(@arms dtype, T, for row in 0..rows {
        let (start, mut value) = (to.cast::<T>().at(row, 0), (first as isize + row as isize * steps[0]) as T);
        for column in 0..columns {
            // SAFETY: the caller's promise.
            unsafe { start.add(column).write(value) };
            value = value.wrapping_add(steps[1] as T);
        }
    }, I32 i32, I64 i64)
}

/// Copies the elements `step` apart in a row. With constant steps the compiler makes this loads and shuffles.
///
/// # Safety
/// As for [`copy`].
#[inline(always)]
unsafe fn copy_rows<T: Copy>(
    from: Plane<T>,
    to: Plane<T>,
    [from_step, to_step]: [isize; 2],
    [rows, columns]: [usize; 2],
) {
    for row in 0..rows {
        let (from, to) = (from.at(row, 0), to.at(row, 0));
        for column in 0..columns as isize {
            // SAFETY: the caller's promise.
            unsafe { to.offset(column * to_step).write(from.offset(column * from_step).read()) }
        }
    }
}

/// Copies rows of `N` elements, from or to a plane that has them end to end.
/// Seeing a whole row at once, the compiler can shuffle several rows together.
///
/// # Safety
/// As for [`copy`].
#[inline(always)]
unsafe fn copy_short_rows<T: Copy, const N: usize>(from: Plane<T>, to: Plane<T>, rows: usize) {
    let dense = [N as isize, 1];
    let with = |plane: Plane<T>, steps| Plane { steps, ..plane };
    let run = |from: Plane<T>, to: Plane<T>| {
        for row in 0..rows {
            // SAFETY: the caller's promise.
            unsafe {
                let values: [T; N] = std::array::from_fn(|column| from.at(row, column).read());
                (0..N).for_each(|column| to.at(row, column).write(values[column]));
            }
        }
    };
    match (from.steps, to.steps) {
        ([1, 0], steps) if steps == dense => run(with(from, [1, 0]), with(to, dense)),
        ([1, pitch], steps) if steps == dense => run(with(from, [1, pitch]), with(to, dense)),
        (steps, [1, pitch]) if steps == dense => run(with(from, dense), with(to, [1, pitch])),
        ([_, 1], [_, 1]) => run(with(from, [from.steps[0], 1]), with(to, [to.steps[0], 1])),
        _ => run(from, to),
    }
}

/// Repeats the first `filled` elements up to `count`, by doubling.
///
/// # Safety
/// `start` holds `count` elements, and the first `filled` are initialised.
unsafe fn repeat<T>(start: *mut T, mut filled: usize, count: usize) {
    while filled < count {
        // SAFETY: the caller's promise, and the two ranges meet at `filled` at most.
        unsafe { start.add(filled).copy_from_nonoverlapping(start, filled.min(count - filled)) };
        filled *= 2;
    }
}

/// # Safety
/// As for [`copy`].
#[multiversion(targets("x86_64+avx2"))]
unsafe fn copy_elements<T: Copy>(mut from: Plane<T>, mut to: Plane<T>, [mut rows, mut columns]: [usize; 2]) {
    if from.steps[0] == 0 && to.steps == [columns as isize, 1] && rows > 2 {
        // SAFETY: the first row is a part of what the caller promises, and the rest of `to` follows it.
        unsafe {
            copy_rows(from, to, [from.steps[1], 1], [1, columns]);
            return repeat(to.address, columns, rows * columns);
        }
    }
    // Make the columns the short axis if there is a very short one, or else the axis that `to` is contiguous along.
    let is_short = |size| (2..=4).contains(&size);
    let swap = if is_short(rows) && columns > 16 && (from.steps[0] == 1 || to.steps[0] == 1) {
        true
    } else {
        columns == 1 || rows > 4 && columns > 4 && to.steps[0].abs() < to.steps[1].abs()
    };
    if swap {
        (from, to, rows, columns) = (from.transposed(), to.transposed(), columns, rows);
    }
    let (size, steps) = ([rows, columns], [from.steps[1], to.steps[1]]);
    // SAFETY: each arm copies the same elements as the last, with what it knows of them as constants.
    unsafe {
        match (columns, steps) {
            (2, _) => copy_short_rows::<T, 2>(from, to, rows),
            (3, _) => copy_short_rows::<T, 3>(from, to, rows),
            (4, _) => copy_short_rows::<T, 4>(from, to, rows),
            (_, [2.. | ..0, 1])
                if from.steps[0] == 1 && transpose(from, to, size, target_cfg_f!(target_feature = "avx2")) => {}
            (_, [1, 1]) => (0..rows).for_each(|row| to.at(row, 0).copy_from_nonoverlapping(from.at(row, 0), columns)),
            (_, [0, 1]) => (0..rows).for_each(|row| {
                let value = from.at(row, 0).read();
                (0..columns).for_each(|column| to.at(row, 0).add(column).write(value));
            }),
            (_, [-1, 1]) => copy_rows(from, to, [-1, 1], size),
            (_, [1, -1]) => copy_rows(from, to, [1, -1], size),
            (_, [2, 1]) => copy_rows(from, to, [2, 1], size),
            (_, [3, 1]) => copy_rows(from, to, [3, 1], size),
            (_, [4, 1]) => copy_rows(from, to, [4, 1], size),
            _ => copy_rows(from, to, steps, size),
        }
    }
}
