//! Reductions and running sums.

use super::{Literal, Operand, Tensor};
use crate::{
    dtype::DType,
    error::Result,
    graph::{Axes, Op, Reduction},
};

/// Reductions. `axes` is `..` for all, one axis, or an array of them. With `keepdims` they stay, with size 1.
impl Tensor {
    /// The sum. Integers and bools give `i64`, or `u64` if unsigned. 16-bit floats accumulate in `f32`.
    #[track_caller]
    pub fn sum(&self, axes: impl Into<Axes>, keepdims: bool) -> Self {
        self.cast_by(accumulator).reduce(Reduction::Sum, &axes.into(), keepdims)
    }

    /// The product, in the dtype of [`sum`](Self::sum).
    #[track_caller]
    pub fn prod(&self, axes: impl Into<Axes>, keepdims: bool) -> Self {
        self.cast_by(accumulator).reduce(Reduction::Prod, &axes.into(), keepdims)
    }

    /// The largest element, or NaN if there is one. Of no elements, it is an error.
    #[track_caller]
    pub fn max(&self, axes: impl Into<Axes>, keepdims: bool) -> Self {
        self.reduce(Reduction::Max, &axes.into(), keepdims)
    }

    /// The smallest element, or NaN if there is one. Of no elements, it is an error.
    #[track_caller]
    pub fn min(&self, axes: impl Into<Axes>, keepdims: bool) -> Self {
        self.reduce(Reduction::Min, &axes.into(), keepdims)
    }

    /// The position of the first largest element or the first NaN, in row-major order among `axes`.
    #[track_caller]
    pub fn argmax(&self, axes: impl Into<Axes>, keepdims: bool) -> Self {
        self.reduce(Reduction::ArgMax, &axes.into(), keepdims)
    }

    /// The position of the first smallest element or the first NaN, in row-major order among `axes`.
    #[track_caller]
    pub fn argmin(&self, axes: impl Into<Axes>, keepdims: bool) -> Self {
        self.reduce(Reduction::ArgMin, &axes.into(), keepdims)
    }

    /// Whether some element is nonzero.
    #[track_caller]
    pub fn any(&self, axes: impl Into<Axes>, keepdims: bool) -> Self {
        let axes = axes.into();
        self.having("any", &axes).cast(DType::Bool).reduce(Reduction::Sum, &axes, keepdims)
    }

    /// Whether every element is nonzero.
    #[track_caller]
    pub fn all(&self, axes: impl Into<Axes>, keepdims: bool) -> Self {
        let axes = axes.into();
        self.having("all", &axes).cast(DType::Bool).reduce(Reduction::Prod, &axes, keepdims)
    }

    /// The average, as a float. Of no elements, it is NaN.
    #[track_caller]
    pub fn mean(&self, axes: impl Into<Axes>, keepdims: bool) -> Self {
        let axes = axes.into();
        let x = self.widened("mean", &axes);
        (x.reduce(Reduction::Sum, &axes, keepdims) / x.count(&axes)).rounded_like(self)
    }

    /// The sum of squared distances from the mean, over the count less `ddof`. It does not cancel on offset data.
    #[track_caller]
    pub fn var(&self, axes: impl Into<Axes>, ddof: impl Into<Operand>, keepdims: bool) -> Self {
        self.variance("var", &axes.into(), ddof.into(), keepdims).rounded_like(self)
    }

    /// The square root of [`var`](Self::var).
    #[track_caller]
    pub fn std(&self, axes: impl Into<Axes>, ddof: impl Into<Operand>, keepdims: bool) -> Self {
        self.variance("std", &axes.into(), ddof.into(), keepdims).sqrt().rounded_like(self)
    }

    /// `log(sum(exp(x)))`, without overflow.
    #[track_caller]
    pub fn logsumexp(&self, axes: impl Into<Axes>, keepdims: bool) -> Self {
        let axes = axes.into();
        let x = self.widened("logsumexp", &axes);
        let largest = x.reduce(Reduction::NanMax, &axes, true);
        // An infinite shift would make NaN of itself. Adding `largest` then gives that infinity.
        let shift = largest.isfinite().r#where(&largest, Literal::Int(0));
        let kept = ((x - shift).log_of_summed_exp(&axes) + largest).rounded_like(self);
        if keepdims { kept } else { kept.squeeze(axes) }
    }

    /// Running sums along an axis, or with `None` over all elements in a row. The dtype is that of [`sum`](Self::sum).
    #[track_caller]
    pub fn cumsum(&self, axis: impl Into<Option<isize>>) -> Self {
        let (x, axis) = self.along(axis.into());
        Self::apply(Op::Cumsum { axis }, [&x.cast_by(accumulator)])
    }
}

/// What two passes tell of some elements.
pub(super) struct Moments {
    /// The mean as the first pass found it, with the reduced axes kept.
    pub rough_mean: Tensor,
    /// What that mean is short by.
    pub correction: Tensor,
    /// The sum of squared distances from the true mean.
    pub squares: Tensor,
}

/// The pieces of composites. None of them needs a shape, so they all work in a trace.
impl Tensor {
    #[track_caller]
    pub(super) fn reduce(&self, reduction: Reduction, axes: &Axes, keepdims: bool) -> Self {
        Self::apply(Op::Reduce { reduction, axes: axes.clone(), keepdims }, [self])
    }

    /// The number of elements along `axes`, in the tensor's dtype.
    #[track_caller]
    pub(super) fn count(&self, axes: &Axes) -> Self {
        let Ok(dtype) = self.dtype() else { return self.clone() };
        Self::apply(Op::Count { axes: axes.clone(), dtype }, [self])
    }

    /// The tensor in the float that a composite computes in.
    #[track_caller]
    pub(super) fn widened(&self, op: &'static str, axes: &Axes) -> Self {
        self.having(op, axes).cast_by(DType::compute_float)
    }

    /// A composite's one rounding, to the float of its operand.
    #[track_caller]
    pub(super) fn rounded_like(&self, operand: &Self) -> Self {
        self.cast_by(|own| operand.dtype().map_or(own, DType::to_float))
    }

    /// The tensor and an axis of it, where `None` means all elements in a row.
    #[track_caller]
    pub(super) fn along(&self, axis: Option<isize>) -> (Self, isize) {
        match axis {
            Some(axis) => (self.clone(), axis),
            None => (self.flatten(), 0),
        }
    }

    /// The distances from the rough mean should sum to zero. What they do sum to corrects both moments.
    #[track_caller]
    pub(super) fn moments(&self, axes: &Axes, keepdims: bool) -> Moments {
        let count = self.count(axes);
        let rough_mean = self.reduce(Reduction::Sum, axes, true) / &count;
        let distances = self - &rough_mean;
        let residue = distances.reduce(Reduction::Sum, axes, keepdims);
        let correction = &residue / count;
        // If the excess overflows, the squares did too, and must stay infinite.
        let excess = (residue * &correction).nan_to_num();
        let squares = (distances.square().reduce(Reduction::Sum, axes, keepdims) - excess).relu();
        Moments { rough_mean, correction, squares }
    }

    #[track_caller]
    fn variance(&self, op: &'static str, axes: &Axes, ddof: Operand, keepdims: bool) -> Self {
        let x = self.widened(op, axes);
        x.moments(axes, keepdims).squares / (x.count(axes) - ddof.or(0.0)).relu()
    }

    /// The tensor, or an error in the composite's own name if it lacks these axes.
    #[track_caller]
    pub(super) fn having(&self, op: &'static str, axes: &Axes) -> Self {
        let found: Result<_> = self.known_shape().map(|shape| axes.resolve(op, shape.len())).transpose();
        Self::defer(found.map(|_| self.clone()))
    }
}

fn accumulator(dtype: DType) -> DType {
    if dtype.is_float() { dtype } else { DType::int(8, dtype.is_signed_int() || dtype == DType::Bool) }
}
