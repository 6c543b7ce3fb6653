//! Transposes a tile through registers: squares of 16-byte lines, two side by side.

use super::copy::Plane;

/// A line of each of two squares.
type Lines<T, const N: usize> = [[T; N]; 2];

/// Copies from a plane whose columns are contiguous to one whose rows are. False if it is too small for a square.
///
/// # Safety
/// As for [`copy`](super::copy::copy), with `from.steps[0]` and `to.steps[1]` both 1. The CPU has AVX2 if `avx2`.
#[inline(always)]
pub(super) unsafe fn transpose<T: Copy>(from: Plane<T>, to: Plane<T>, size: [usize; 2], avx2: bool) -> bool {
    // SAFETY: the caller's promises.
    unsafe {
        match size_of::<T>() {
            1 => squares::<T, 16>(from, to, size, avx2),
            2 => squares::<T, 8>(from, to, size, avx2),
            4 => squares::<T, 4>(from, to, size, avx2),
            _ => squares::<T, 2>(from, to, size, avx2),
        }
    }
}

/// # Safety
/// As for [`transpose`].
#[inline(always)]
unsafe fn squares<T: Copy, const N: usize>(from: Plane<T>, to: Plane<T>, size: [usize; 2], avx2: bool) -> bool {
    // SAFETY: the caller's promises, and the pair of squares fits.
    unsafe {
        match size {
            [rows, columns] if rows < N || columns < N => return false,
            [_, columns] if columns < 2 * N => pairs::<T, N>(from, to, size, columns - N, avx2),
            _ => pairs::<T, N>(from, to, size, N, avx2),
        }
    }
    true
}

/// The second square of a pair starts `gap` columns after the first.
///
/// # Safety
/// As for [`transpose`], with at least `N` rows and `N + gap` columns.
#[inline(always)]
unsafe fn pairs<T: Copy, const N: usize>(from: Plane<T>, to: Plane<T>, size: [usize; 2], gap: usize, avx2: bool) {
    let (from, to) = (Plane { steps: [1, from.steps[1]], ..from }, Plane { steps: [to.steps[0], 1], ..to });
    // The last step along each axis goes back to overlap the one before it.
    let starts = |length: usize, step: usize| (0..length.div_ceil(step)).map(move |at| (at * step).min(length - step));
    for column in starts(size[1], N + gap) {
        for row in starts(size[0], N) {
            // SAFETY: both squares lie in both planes, and each line is contiguous in its plane.
            unsafe {
                let read = |line| from.at(row, column + line).cast::<[T; N]>().read();
                let mut lines: [Lines<T, N>; N] = std::array::from_fn(|line| [read(line), read(line + gap)]);
                // A perfect shuffle rotates the bits of an element's index by one, so log N of them swap row and column.
                for _ in 0..N.ilog2() {
                    let before = lines;
                    for (line, lines) in lines.iter_mut().enumerate() {
                        *lines = interleave(before[line / 2], before[line / 2 + N / 2], line % 2 == 1, avx2);
                    }
                }
                for (line, [first, second]) in lines.into_iter().enumerate() {
                    let start = to.at(row + line, column);
                    if gap == N {
                        start.cast::<Lines<T, N>>().write([first, second]);
                    } else {
                        start.cast::<[T; N]>().write(first);
                        start.add(gap).cast::<[T; N]>().write(second);
                    }
                }
            }
        }
    }
}

/// In each square, the lanes of the low or high halves of two lines, taken in turn.
///
/// # Safety
/// The CPU has AVX2 if `avx2`.
#[inline(always)]
unsafe fn interleave<T: Copy, const N: usize>(a: Lines<T, N>, b: Lines<T, N>, high: bool, avx2: bool) -> Lines<T, N> {
    if avx2 && size_of::<Lines<T, N>>() == 32 {
        // SAFETY: the caller's promise. The sizes match, and whole lanes are moved.
        #[cfg(target_arch = "x86_64")]
        return unsafe {
            use std::{arch::x86_64::*, mem::transmute_copy};
            let (a, b) = (transmute_copy(&a), transmute_copy(&b));
            transmute_copy(&match (N, high) {
                (16, false) => _mm256_unpacklo_epi8(a, b),
                (16, true) => _mm256_unpackhi_epi8(a, b),
                (8, false) => _mm256_unpacklo_epi16(a, b),
                (8, true) => _mm256_unpackhi_epi16(a, b),
                (4, false) => _mm256_unpacklo_epi32(a, b),
                (4, true) => _mm256_unpackhi_epi32(a, b),
                (_, false) => _mm256_unpacklo_epi64(a, b),
                (_, true) => _mm256_unpackhi_epi64(a, b),
            })
        };
    }
    [0, 1].map(|square| std::array::from_fn(|lane| [a, b][lane % 2][square][lane / 2 + usize::from(high) * N / 2]))
}
