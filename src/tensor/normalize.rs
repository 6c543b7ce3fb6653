//! Softmax and the norms. Each computes in `f32` or `f64` and rounds once.

use super::{Operand, Tensor, reduce::Moments};
use crate::{
    dtype::DType,
    error::Result,
    graph::{Axes, Reduction, Shape, broadcast_shapes},
};

const LAST: Axes = Axes::One(-1);
const DEFAULT_EPS: f64 = 1e-5;

impl Tensor {
    /// `exp(x) / sum(exp(x))` along `axes`, without overflow. Minus infinity masks an element.
    #[track_caller]
    pub fn softmax(&self, axes: impl Into<Axes>) -> Self {
        let axes = axes.into();
        let weights = self.below_largest("softmax", &axes).exp_nonpositive();
        (&weights * weights.reduce(Reduction::WeightSum, &axes, true).reciprocal()).rounded_like(self)
    }

    /// The logarithm of [`softmax`](Self::softmax), accurate where that underflows.
    #[track_caller]
    pub fn log_softmax(&self, axes: impl Into<Axes>) -> Self {
        let axes = axes.into();
        let shifted = self.below_largest("log_softmax", &axes);
        (&shifted - shifted.log_of_summed_exp(&axes)).rounded_like(self)
    }

    /// `(x - mean(x)) / sqrt(var(x) + eps) * gain + bias` along the last axis.
    /// `gain` and `bias` may be `None`, and so may `eps`, for 1e-5.
    #[track_caller]
    pub fn layer_norm(&self, gain: impl Into<Operand>, bias: impl Into<Operand>, eps: impl Into<Operand>) -> Self {
        Self::defer(self.norm(Norm::Layer, gain.into(), bias.into(), eps.into()))
    }

    /// `x / sqrt(mean(x * x) + eps) * gain` along the last axis. `gain` may be `None`, and so may `eps`, for 1e-5.
    #[track_caller]
    pub fn rms_norm(&self, gain: impl Into<Operand>, eps: impl Into<Operand>) -> Self {
        Self::defer(self.norm(Norm::Rms, gain.into(), Operand::Absent, eps.into()))
    }

    /// `log(sum(exp(x)))` with the axes kept, for elements that are not positive.
    #[track_caller]
    pub(super) fn log_of_summed_exp(&self, axes: &Axes) -> Self {
        // The sum is at least 1, so the subtraction is exact, and `log1p` is more accurate than `log`.
        let excess = self.exp_nonpositive().reduce(Reduction::WeightSum, axes, true) - 1;
        excess.cast(DType::F64).log1p().rounded_like(self)
    }

    /// A NaN may stay out of the largest, because it reaches the whole row through the sum.
    #[track_caller]
    fn below_largest(&self, op: &'static str, axes: &Axes) -> Self {
        let x = self.widened(op, axes);
        &x - x.reduce(Reduction::NanMax, axes, true)
    }

    #[track_caller]
    fn norm(&self, norm: Norm, gain: Operand, bias: Operand, eps: Operand) -> Result<Self> {
        let op = if norm == Norm::Layer { "layer_norm" } else { "rms_norm" };
        let dtype = Operand::promoted([&self.into(), &gain, &bias])?.map_or(DType::F64, DType::to_float);
        if let Some(shape) = self.known_shape() {
            let mut shape = Shape::from_slice(shape);
            for operand in [&gain, &bias] {
                if let Operand::Tensor(tensor) = operand {
                    shape = broadcast_shapes(op, &shape, tensor.known_shape().unwrap_or_default())?;
                }
            }
        }
        let working = |operand| match operand {
            Operand::Tensor(tensor) => tensor.cast(dtype.compute_float()).into(),
            other => other,
        };
        let x = self.having(op, &LAST).cast(dtype.compute_float());
        let (centered, squares) = match norm {
            Norm::Layer => {
                let Moments { rough_mean, correction, squares } = x.moments(&LAST, true);
                (&x - (rough_mean + correction), squares)
            }
            Norm::Rms => (x.clone(), x.square().reduce(Reduction::Sum, &LAST, true)),
        };
        let normal = centered * (squares / x.count(&LAST) + working(eps.or(DEFAULT_EPS))).rsqrt();
        let scaled = match (working(gain), working(bias)) {
            (Operand::Absent, Operand::Absent) => normal,
            (gain, Operand::Absent) => normal * gain,
            (Operand::Absent, bias) => normal + bias,
            (gain, bias) => normal.fma(gain, bias),
        };
        Ok(scaled.cast(dtype))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Norm {
    Layer,
    Rms,
}
