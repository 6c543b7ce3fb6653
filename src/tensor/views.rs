//! Rearranging a tensor without copying it, and the syntax of slices.

use std::ops::{Range, RangeFrom, RangeFull, RangeTo};

use super::Tensor;
use crate::graph::{Axes, Index, ViewOp};

/// The items of a slice, with Python's meaning: `s![1, 2.., ..;-1]` is `[1, 2:, ::-1]`.
///
/// An item is an integer, a range, a range and a step after `;`, or an [`Index`].
///
/// ```
/// use tensorlift::{Index::NewAxis, Tensor, s};
///
/// let x = Tensor::arange(0, 24, 1, None).reshape(&[2, 3, 4]);
/// assert_eq!(x.slice(s![-1, 1.., NewAxis, ..;-2]).shape()?, [2, 1, 2]);
/// # Ok::<(), tensorlift::Error>(())
/// ```
#[macro_export]
macro_rules! s {
    ($($item:expr $(; $step:expr)?),* $(,)?) => {
        &[$({
            // `1..-1` is not empty here.
            #[allow(clippy::reversed_empty_ranges, unused_parens)]
            let item = ($item $(, ::core::convert::identity::<isize>($step))?);
            $crate::Index::from(item)
        }),*]
    };
}

impl Tensor {
    /// NumPy's `x[...]` with basic indices, which the macro [`s!`](crate::s) writes.
    #[track_caller]
    pub fn slice(&self, indices: &[Index]) -> Self {
        self.viewed(ViewOp::Slice(indices.into()))
    }

    /// The same elements in row-major order under another shape. One size may be -1.
    #[track_caller]
    pub fn reshape<Size: TryInto<isize> + Copy>(&self, shape: &[Size]) -> Self {
        self.viewed(ViewOp::Reshape(shape.iter().map(|&size| saturate(size)).collect()))
    }

    /// The elements in row-major order, on one axis.
    #[track_caller]
    pub fn flatten(&self) -> Self {
        self.reshape(&[-1])
    }

    /// The axes in this order, or reversed for `..`.
    #[track_caller]
    pub fn transpose(&self, axes: impl Into<Axes>) -> Self {
        self.viewed(ViewOp::Transpose(axes.into()))
    }

    /// The axes reversed, as NumPy's `x.T`.
    #[track_caller]
    pub fn t(&self) -> Self {
        self.transpose(..)
    }

    /// Two axes exchanged.
    #[track_caller]
    pub fn swapaxes(&self, a: isize, b: isize) -> Self {
        self.viewed(ViewOp::SwapAxes(a, b))
    }

    /// Repeats axes of one element, and adds leading axes.
    #[track_caller]
    pub fn broadcast_to(&self, shape: &[usize]) -> Self {
        self.viewed(ViewOp::BroadcastTo(shape.into()))
    }

    /// Removes these axes of one element, or all such for `..`.
    #[track_caller]
    pub fn squeeze(&self, axes: impl Into<Axes>) -> Self {
        self.viewed(ViewOp::Squeeze(axes.into()))
    }

    /// Adds axes of one element, at these places of the result.
    #[track_caller]
    pub fn expand_dims(&self, axes: impl Into<Axes>) -> Self {
        self.viewed(ViewOp::ExpandDims(axes.into()))
    }

    /// Reverses the order along these axes.
    #[track_caller]
    pub fn flip(&self, axes: impl Into<Axes>) -> Self {
        self.viewed(ViewOp::Flip(axes.into()))
    }

    /// One of so many equal parts along an axis, as NumPy's `split(x, parts, axis)[index]`.
    #[track_caller]
    pub fn part(&self, index: usize, parts: usize, axis: isize) -> Self {
        self.viewed(ViewOp::Part { index, parts, axis })
    }

    /// The same values, in row-major order once evaluated. Only a strided view of data needs a copy for that.
    pub fn contiguous(&self) -> Self {
        if self.data().is_some_and(|data| !data.layout.is_contiguous()) { self.positive() } else { self.clone() }
    }

    /// A view of data is data, so the graphs that read it do not depend on the view.
    #[track_caller]
    pub(crate) fn viewed(&self, view: ViewOp) -> Self {
        if let Some(data) = self.data()
            && let Some(layout) = view.apply(&data.layout).transpose()
        {
            return Self::defer(layout.map(|layout| Self::stored(data.storage.clone(), layout)));
        }
        Self::apply(view, [self])
    }
}

fn saturate(size: impl TryInto<isize>) -> isize {
    size.try_into().unwrap_or(isize::MAX)
}

macro_rules! indices {
    ($($int:ty),*) => {$(
        impl From<$int> for Index {
            fn from(at: $int) -> Self {
                Self::At(saturate(at))
            }
        }

        indices!(@range Range<$int>, Range { start, end } => Some(saturate(start)), Some(saturate(end)));
        indices!(@range RangeFrom<$int>, RangeFrom { start } => Some(saturate(start)), None);
        indices!(@range RangeTo<$int>, RangeTo { end } => None, Some(saturate(end)));
    )*};
    (@range $type:ty, $range:pat => $start:expr, $stop:expr) => {
        impl From<$type> for Index {
            fn from(range: $type) -> Self {
                (range, 1).into()
            }
        }

        /// A range and a step.
        impl From<($type, isize)> for Index {
            fn from(($range, step): ($type, isize)) -> Self {
                Self::Range { start: $start, stop: $stop, step }
            }
        }
    };
}
indices!(i32, isize, usize);
indices!(@range RangeFull, RangeFull => None, None);
