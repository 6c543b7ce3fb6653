//! The inverse circular functions. Each is an odd polynomial near zero, and its complement to π/2 elsewhere.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, PI};

use super::{
    coefficients::{ASIN, ATAN, PI_PARTS},
    float::Series,
};
use crate::prim::Val;

/// The angle t + t³ P(t²), not yet summed.
#[derive(Clone, Copy)]
struct Angle<'a> {
    t: Val<'a>,
    cube: Val<'a>,
    factor: Val<'a>,
}

impl<'a> Angle<'a> {
    fn new(series: &Series, t: Val<'a>) -> Self {
        Self { t, cube: t * (t * t), factor: series.at(t * t) }
    }

    fn sum(self) -> Val<'a> {
        self.cube.mul_add(self.factor, self.t)
    }

    /// π/2 - times · angle.
    fn complement(self, times: f64) -> Val<'a> {
        if !self.t.is_double() {
            return self.sum().mul_add(-times, FRAC_PI_2);
        }
        // Where the result is least, t cancels exactly against π/4.
        let [_, low] = PI_PARTS.first(self.t);
        let tail = self.cube.mul_add(self.factor, low * (-0.5 / times));
        tail.mul_add(-times, self.t.mul_add(-times, FRAC_PI_4)) + FRAC_PI_4
    }
}

/// asin a up to a = ½, and past it asin √((1 - a) / 2), which is half of acos a.
fn folded_asin(a: Val) -> Angle {
    Angle::new(&ASIN, a.min(a.mul_add(-0.5, 0.5).sqrt()))
}

pub(super) fn asin(x: Val) -> Val {
    let angle = folded_asin(x.abs());
    x.abs().gt(0.5).select(angle.complement(2.0), angle.sum()).signed_as(x)
}

pub(super) fn acos(x: Val) -> Val {
    let angle = folded_asin(x.abs()).sum().signed_as(x);
    x.abs().gt(0.5).select(angle.mul_add(2, x.lt(0).select(x.lit(PI), 0)), FRAC_PI_2 - angle)
}

/// The angle of a slope: `t`, which is at most 1, or its reciprocal where `is_steep`.
fn slope_angle<'a>(t: Val<'a>, is_steep: Val<'a>) -> Val<'a> {
    let angle = Angle::new(&ATAN, t);
    is_steep.select(angle.complement(1.0), angle.sum())
}

pub(super) fn atan(x: Val) -> Val {
    let a = x.abs();
    slope_angle(a.min(1.0 / a), a.gt(1)).signed_as(x)
}

pub(super) fn atan2<'a>(y: Val<'a>, x: Val<'a>) -> Val<'a> {
    let (rise, run) = (y.abs(), x.abs());
    let t = rise.min(run) / run.max(rise);
    // Two zeros lie flat, and two infinities on the diagonal.
    let t = t.patch_rare(t.is_nan(), rise.eq(run).select(rise.min(1), t));
    let angle = slope_angle(t, rise.gt(run));
    angle.patch(x.signed_bits().lt(0), PI - angle).signed_as(y)
}
