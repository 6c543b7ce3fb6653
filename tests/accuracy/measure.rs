//! How far a result is from the true value, in units in the last place.

use tensorlift::{Constant, DType, ScalarOp};

use crate::{
    inexact::{self, Scale},
    real::Real,
    wide::Wide,
};

/// Equal bit for bit, with all NaNs counting as one.
pub fn same(a: Constant, b: Constant) -> bool {
    a == b || a.dtype() == b.dtype() && a.get::<f64>().is_nan() && b.get::<f64>().is_nan()
}

/// The spacing of a float dtype.
#[derive(Clone, Copy)]
struct Grid {
    epsilon: f64,
    least_normal: f64,
    highest: f64,
}

impl Grid {
    fn of(dtype: DType) -> Self {
        let epsilon = dtype.epsilon().get();
        let least_normal = Constant::from_bits(dtype, 1).get::<f64>() / epsilon;
        Self { epsilon, least_normal, highest: dtype.highest().get() }
    }

    fn ulp(self, at: f64) -> f64 {
        let size = at.abs().clamp(self.least_normal, self.highest);
        f64::from_bits(size.to_bits() & f64::INFINITY.to_bits()) * self.epsilon
    }
}

/// Judges one inexact op on one float dtype, by the rules of docs/numerics.md.
pub struct Ruler {
    op: ScalarOp,
    dtype: DType,
    scale: Scale,
    /// Elementary functions answer for the sign of a zero and for subnormal results. The others need not.
    strict: bool,
    own: Grid,
    computed: Grid,
}

impl Ruler {
    pub fn new(op: ScalarOp, dtype: DType) -> Self {
        let scale = inexact::scale(op).map_or((|_| 0.0) as Scale, |(_, scale)| scale);
        let (own, computed) = (Grid::of(dtype), Grid::of(dtype.compute_float()));
        Self { op, dtype, scale, strict: op.max_ulp() <= 3.5, own, computed }
    }

    pub fn bound(&self) -> f64 {
        if self.dtype.size() == 2 { 1.0 } else { self.op.max_ulp() }
    }

    /// One ULP where the true value is `value`, and the gap that counts as none.
    pub fn unit_and_floor(&self, args: &[f64], value: f64) -> (f64, f64) {
        let scale = (self.scale)(args);
        let floor = if self.strict { 0.0 } else { 1024.0 * self.computed.least_normal };
        if self.dtype.size() > 2 {
            (self.own.ulp(value.abs().max(scale)), floor)
        } else if scale > 0.0 {
            (self.own.ulp(value), floor.max(self.op.max_ulp() * self.computed.ulp(scale)))
        } else {
            (self.own.ulp(value), floor)
        }
    }

    /// The error of each of `results`, which are all for `args`.
    pub fn errors<const N: usize>(&self, args: &[f64], results: [f64; N]) -> [f64; N] {
        if self.dtype == DType::F64 {
            let truth = inexact::true_value::<Wide>(self.op, args);
            results.map(|got| self.error(args, truth, got))
        } else {
            let truth = inexact::true_value::<f64>(self.op, args);
            results.map(|got| self.error(args, truth, got))
        }
    }

    fn error<R: Real>(&self, args: &[f64], truth: R, got: f64) -> f64 {
        let near = truth.nearest();
        let wrong_zero = self.strict && truth.is_zero() && got.to_bits() != near.to_bits();
        let missed_infinity = (truth * 0.0).nearest().is_nan() && got != near;
        if near.is_nan() && got.is_nan() {
            return 0.0;
        }
        if got.is_nan() || wrong_zero || missed_infinity {
            return f64::INFINITY;
        }
        // An infinity stands one step past the highest value, and so does everything beyond that.
        let top = R::from(self.own.highest) + self.own.ulp(self.own.highest);
        let capped =
            |x: R| if (x.times_sign(x.nearest()) - top).nearest() > 0.0 { top.times_sign(x.nearest()) } else { x };
        let gap = capped(got.into()) - capped(truth);
        let (unit, floor) = self.unit_and_floor(args, near);
        if gap.nearest().abs() < floor { 0.0 } else { (gap / unit).nearest().abs() }
    }
}
