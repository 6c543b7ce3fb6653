//! About 100 bits of precision and an exponent that never overflows, with functions straight from their series.

use std::{
    ops::{Add, Div, Mul, Neg, Sub},
    sync::LazyLock,
};

use libm::{frexp, ldexp};
use num_bigint::BigUint;

use crate::real::{Real, series};

/// `(high + low) * 2^exponent`, where `|high|` is in [0.5, 1), or is zero, infinite or NaN and stands alone.
#[derive(Clone, Copy, Debug)]
pub struct Wide {
    high: f64,
    low: f64,
    exponent: i32,
}

/// The rounded sum and its error.
pub fn two_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let b_taken = sum - a;
    (sum, (a - (sum - b_taken)) + (b - b_taken))
}

impl Wide {
    fn new(high: f64, low: f64, exponent: i32) -> Self {
        let (high, low) = two_sum(high, low);
        let (high, shift) = frexp(high);
        if high == 0.0 { high.into() } else { Self { high, low: ldexp(low, -shift), exponent: exponent + shift } }
    }

    fn is_special(self) -> bool {
        !self.high.is_normal()
    }

    fn scaled(self, exponent: i32) -> Self {
        if self.is_special() { self } else { Self { exponent: self.exponent + exponent, ..self } }
    }

    /// A fixed-point number with `POINT` bits after the point.
    fn from_fixed(fixed: &BigUint) -> Self {
        fixed
            .iter_u32_digits()
            .rev()
            .fold(Self::from(0.0), |sum, digit| sum.scaled(32) + f64::from(digit))
            .scaled(-POINT)
    }

    /// `2 atanh(self)`, for small values.
    fn log_of_ratio(self) -> Self {
        series(self * 2.0, |k| self * self * (2.0 * k - 1.0) / (2.0 * k + 1.0))
    }

    /// The nearest multiple of π/2, counted modulo 4, and what is left.
    fn quarter_turns(self) -> (u32, Self) {
        if self.nearest().abs() < 0.78 {
            return (0, self);
        }
        let size = BigUint::from(ldexp(self.high.abs(), 53) as u64) << (POINT + self.exponent - 53);
        let turns: BigUint = (&size + (&*HALF_PI >> 1)) / &*HALF_PI;
        let whole = &turns * &*HALF_PI;
        let rest = if size > whole { Self::from_fixed(&(size - whole)) } else { -Self::from_fixed(&(whole - size)) };
        let turns = turns.iter_u32_digits().next().unwrap_or(0) % 4;
        let turns = if self.high < 0.0 { (4 - turns) % 4 } else { turns };
        (turns, rest.times_sign(self.high) + Self::from(self.low).scaled(self.exponent))
    }
}

/// Enough to reduce the largest `f64` and keep 200 bits.
const POINT: i32 = 1300;

/// π/2 = 1 + 1/3 + (1·2)/(3·5) + ..., in fixed point.
static HALF_PI: LazyLock<BigUint> = LazyLock::new(|| {
    let terms = (1..POINT as u32).scan(BigUint::from(1u8) << POINT, |term, k| {
        let next = &*term * k / (2 * k + 1);
        Some(std::mem::replace(term, next))
    });
    terms.sum()
});
static PI: LazyLock<Wide> = LazyLock::new(|| Wide::from_fixed(&HALF_PI) * 2.0);
static LN2: LazyLock<Wide> = LazyLock::new(|| (Wide::from(1.0) / 3.0).log_of_ratio());

impl From<f64> for Wide {
    fn from(value: f64) -> Self {
        let (high, exponent) = frexp(value);
        Self { high, low: 0.0, exponent }
    }
}

impl Neg for Wide {
    type Output = Self;

    fn neg(self) -> Self {
        Self { high: -self.high, low: -self.low, ..self }
    }
}

impl Add for Wide {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        match (self.is_zero(), other.is_zero()) {
            (false, true) => return self,
            (true, false) => return other,
            _ if self.is_special() || other.is_special() => return (self.high + other.high).into(),
            _ => {}
        }
        let (large, small) = if self.exponent > other.exponent { (self, other) } else { (other, self) };
        let align = |part: f64| ldexp(part, small.exponent - large.exponent);
        let (high, error) = two_sum(large.high, align(small.high));
        let (low, lowest) = two_sum(large.low, align(small.low));
        let (high, error) = two_sum(high, error + low);
        Self::new(high, error + lowest, large.exponent)
    }
}

impl Sub for Wide {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Mul for Wide {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let high = self.high * other.high;
        if !high.is_normal() {
            return high.into();
        }
        let low = self.high.mul_add(other.high, -high) + self.high * other.low + self.low * other.high;
        Self::new(high, low, self.exponent + other.exponent)
    }
}

impl Div for Wide {
    type Output = Self;

    fn div(self, other: Self) -> Self {
        let high = self.high / other.high;
        if !high.is_normal() {
            return high.into();
        }
        let rest = (-high).mul_add(other.high, self.high) + self.low - high * other.low;
        Self::new(high, rest / other.high, self.exponent - other.exponent)
    }
}

macro_rules! with_f64 {
    ($($trait:ident $method:ident),*) => {$(
        impl $trait<f64> for Wide {
            type Output = Self;

            fn $method(self, other: f64) -> Self {
                self.$method(Self::from(other))
            }
        }
    )*};
}
with_f64!(Add add, Sub sub, Mul mul, Div div);

impl Real for Wide {
    const NEGLIGIBLE: f64 = 1e-30;
    const REACH: f64 = 5000.0;

    fn nearest(self) -> f64 {
        ldexp(self.high, self.exponent)
    }

    fn is_zero(self) -> bool {
        self.high == 0.0
    }

    fn pi() -> Self {
        *PI
    }

    fn ln2() -> Self {
        *LN2
    }

    fn sqrt(self) -> Self {
        let root = Self::from(ldexp(self.high, self.exponent & 1).sqrt()).scaled(self.exponent >> 1);
        if root.is_special() { root } else { (root + self / root) / 2.0 }
    }

    fn exp(self) -> Self {
        let doublings = (self.nearest() / LN2.nearest()).round();
        if doublings.abs() < 1e5 {
            ((self - *LN2 * doublings).expm1() + 1.0).scaled(doublings as i32)
        } else {
            doublings.exp().into()
        }
    }

    fn expm1(self) -> Self {
        if self.nearest().abs() < 0.5 { series(self, |k| self / (k + 1.0)) } else { self.exp() - 1.0 }
    }

    fn ln(self) -> Self {
        if self.is_special() || self.high < 0.0 {
            return self.high.ln().into();
        }
        let doublings = self.exponent - i32::from(self.high < 0.7);
        let near_one = self.scaled(-doublings);
        ((near_one - 1.0) / (near_one + 1.0)).log_of_ratio() + *LN2 * f64::from(doublings)
    }

    fn ln1p(self) -> Self {
        if self.nearest().abs() < 0.25 { (self / (self + 2.0)).log_of_ratio() } else { (self + 1.0).ln() }
    }

    fn sin_cos(self) -> (Self, Self) {
        if !self.high.is_finite() {
            return (f64::NAN.into(), f64::NAN.into());
        }
        let (turns, r) = self.quarter_turns();
        let sin = series(r, |k| -r * r / (2.0 * k * (2.0 * k + 1.0)));
        let cos = series(Self::from(1.0), |k| -r * r / (2.0 * k * (2.0 * k - 1.0)));
        (0..turns).fold((sin, cos), |(sin, cos), _| (cos, -sin))
    }

    fn atan(self) -> Self {
        if self.high.is_infinite() {
            return (*PI / 2.0).times_sign(self.high);
        }
        if self.is_special() {
            return self;
        }
        // The tangent of what the guess is short by, which is so small that it equals the angle.
        let guess = Self::from(self.nearest().atan());
        let (sin, cos) = guess.sin_cos();
        guess + (self * cos - sin) / (cos + self * sin)
    }

    fn erf(self) -> Self {
        if self.nearest().abs() >= 2.5 {
            return (-self.times_sign(self.high).erfc() + 1.0).times_sign(self.high);
        }
        series(self * 2.0, |k| self * self / (k + 0.5)) * (-self * self).exp() / PI.sqrt()
    }

    fn erfc(self) -> Self {
        if self.nearest() >= 2.5 {
            let fraction = (1..100).rev().fold(self, |tail, k| self + Self::from(f64::from(k) / 2.0) / tail);
            return (-self * self).exp() / PI.sqrt() / fraction;
        }
        -self.erf() + 1.0
    }
}
