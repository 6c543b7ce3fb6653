//! Numbers with bits to spare: `f64` judges the narrower floats, and [`Wide`](crate::wide::Wide) judges `f64`.

use std::ops::{Add, Div, Mul, Neg, Sub};

pub trait Operators<Rhs>:
    Add<Rhs, Output = Self> + Sub<Rhs, Output = Self> + Mul<Rhs, Output = Self> + Div<Rhs, Output = Self> + Sized
{
}

impl<Rhs, T> Operators<Rhs> for T where
    T: Add<Rhs, Output = T> + Sub<Rhs, Output = T> + Mul<Rhs, Output = T> + Div<Rhs, Output = T>
{
}

/// Zeros, infinities and NaN behave as IEEE 754 has them.
pub trait Real: Copy + From<f64> + Neg<Output = Self> + Operators<Self> + Operators<f64> {
    /// A term this small beside its sum ends a series.
    const NEGLIGIBLE: f64;
    /// A power of two that is in range, yet takes any of the judged floats out of theirs.
    const REACH: f64;

    fn nearest(self) -> f64;
    fn is_zero(self) -> bool;
    fn pi() -> Self;
    fn ln2() -> Self;
    fn sqrt(self) -> Self;
    fn exp(self) -> Self;
    fn expm1(self) -> Self;
    fn ln(self) -> Self;
    fn ln1p(self) -> Self;
    fn sin_cos(self) -> (Self, Self);
    fn atan(self) -> Self;
    fn erf(self) -> Self;
    fn erfc(self) -> Self;

    /// Negated if `x` has its sign bit set.
    fn times_sign(self, x: f64) -> Self {
        if x.is_sign_negative() { -self } else { self }
    }
}

/// The sum of `first` and the terms after it. Term `k`, from 1 on, is the one before times `ratio(k)`.
pub fn series<R: Real>(first: R, ratio: impl Fn(f64) -> R) -> R {
    let (mut sum, mut term) = (first, first);
    for k in 1.. {
        term = term * ratio(f64::from(k));
        if (term / sum).nearest().abs() > R::NEGLIGIBLE {
            sum = sum + term;
        } else {
            break;
        }
    }
    sum
}

/// The system's maths library, which the engine never calls. `std` has no `erf`, so that is libm's for `f64`.
impl Real for f64 {
    const NEGLIGIBLE: f64 = 1e-17;
    const REACH: f64 = 400.0;

    fn nearest(self) -> f64 {
        self
    }
    fn is_zero(self) -> bool {
        self == 0.0
    }
    fn pi() -> Self {
        std::f64::consts::PI
    }
    fn ln2() -> Self {
        std::f64::consts::LN_2
    }
    fn sqrt(self) -> Self {
        f64::sqrt(self)
    }
    fn exp(self) -> Self {
        f64::exp(self)
    }
    fn expm1(self) -> Self {
        self.exp_m1()
    }
    fn ln(self) -> Self {
        f64::ln(self)
    }
    fn ln1p(self) -> Self {
        self.ln_1p()
    }
    fn sin_cos(self) -> (Self, Self) {
        f64::sin_cos(self)
    }
    fn atan(self) -> Self {
        f64::atan(self)
    }
    fn erf(self) -> Self {
        libm::erf(self)
    }
    fn erfc(self) -> Self {
        libm::erfc(self)
    }
}
