//! Transposes a tile through registers, a square of 16-byte vectors at a time.

use super::copy::Plane;

/// Copies from a plane whose columns are contiguous to one whose rows are. False if it is too small for a square.
///
/// # Safety
/// As for [`copy`](super::copy::copy), with `from.steps[0]` and `to.steps[1]` both 1.
#[inline(always)]
pub(super) unsafe fn transpose<T: Copy>(from: Plane<T>, to: Plane<T>, size: [usize; 2]) -> bool {
    // SAFETY: the caller's promises.
    unsafe {
        match size_of::<T>() {
            1 => squares::<T, 16>(from, to, size),
            2 => squares::<T, 8>(from, to, size),
            4 => squares::<T, 4>(from, to, size),
            _ => squares::<T, 2>(from, to, size),
        }
    }
}

/// # Safety
/// As for [`transpose`].
#[inline(always)]
unsafe fn squares<T: Copy, const N: usize>(from: Plane<T>, to: Plane<T>, [rows, columns]: [usize; 2]) -> bool {
    if rows < N || columns < N {
        return false;
    }
    // The last square of each axis steps back to overlap the one before it.
    let starts = |length: usize| (0..length.div_ceil(N)).map(move |square| (square * N).min(length - N));
    for column in starts(columns) {
        for row in starts(rows) {
            let (from, to) =
                (Plane { address: from.at(row, column), ..from }, Plane { address: to.at(row, column), ..to });
            // SAFETY: the square lies in both planes, and each vector is contiguous in its plane.
            let mut vectors: [[T; N]; N] =
                std::array::from_fn(|line| unsafe { from.at(0, line).cast::<[T; N]>().read() });
            // A perfect shuffle rotates the bits of an element's index by one, so log N of them swap row and column.
            for _ in 0..N.ilog2() {
                vectors =
                    std::array::from_fn(|line| interleave(vectors[line / 2], vectors[line / 2 + N / 2], line % 2 == 1));
            }
            for (line, vector) in vectors.into_iter().enumerate() {
                // SAFETY: as above.
                unsafe { to.at(line, 0).cast::<[T; N]>().write(vector) }
            }
        }
    }
    true
}

/// The lanes of the low or high halves of two vectors, taken in turn.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn interleave<T: Copy, const N: usize>(a: [T; N], b: [T; N], high: bool) -> [T; N] {
    use std::{arch::x86_64::*, mem::transmute_copy};
    assert!(size_of::<[T; N]>() == 16);
    // SAFETY: every x86-64 CPU has SSE2, the sizes match, and whole lanes are moved.
    unsafe {
        let (a, b) = (transmute_copy(&a), transmute_copy(&b));
        transmute_copy(&match (N, high) {
            (16, false) => _mm_unpacklo_epi8(a, b),
            (16, true) => _mm_unpackhi_epi8(a, b),
            (8, false) => _mm_unpacklo_epi16(a, b),
            (8, true) => _mm_unpackhi_epi16(a, b),
            (4, false) => _mm_unpacklo_epi32(a, b),
            (4, true) => _mm_unpackhi_epi32(a, b),
            (_, false) => _mm_unpacklo_epi64(a, b),
            (_, true) => _mm_unpackhi_epi64(a, b),
        })
    }
}

/// The lanes of the low or high halves of two vectors, taken in turn.
#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
fn interleave<T: Copy, const N: usize>(a: [T; N], b: [T; N], high: bool) -> [T; N] {
    std::array::from_fn(|lane| [a, b][lane % 2][lane / 2 + usize::from(high) * N / 2])
}
