//! The activation functions of neural networks.
//!
//! They saturate by clamps, not by rare lanes, since saturated arguments are common. A result so small that it is
//! nearly subnormal may become zero.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E, PI};

use super::{
    coefficients::{EXP_PIVOT, EXP2_PIVOT, GELU, LN_2_PARTS, SOFTPLUS},
    erfc, exp, expm1,
    exponential::exp_of_small,
    float::{PerPrecision, Whole},
    log1p, tanh,
};
use crate::prim::{Callout, Math, Val};

/// An exponential as scale · above / below, from e^r = (Q + r) / (Q - r) with Q even in r.
///
/// That takes half the terms of a polynomial, and the division merges with one that is needed anyway.
struct Fraction<'a> {
    scale: Val<'a>,
    above: Val<'a>,
    below: Val<'a>,
    /// ±(above - below), exactly, with the sign that the argument has near zero.
    gap: Val<'a>,
}

impl<'a> Fraction<'a> {
    /// e^(sign · x). One part of log 2 is enough for an `f32`: that costs up to 3 ULP, far out in the tail.
    fn exp(sign: f64, x: Val<'a>) -> Self {
        let whole = Whole::nearest(x, sign * LOG2_E, x.exponent_bias());
        let r = if x.is_double() {
            LN_2_PARTS.first::<2>(x).into_iter().fold(x, |rest, part| whole.n.mul_add(part * -sign, rest))
        } else {
            whole.n.mul_add(-sign * LN_2, x)
        };
        let pivot = EXP_PIVOT.at(r * r);
        let [above, below] = if sign > 0.0 { [pivot + r, pivot - r] } else { [pivot - r, pivot + r] };
        Self { scale: whole.as_exponent(), above, below, gap: r + r }
    }

    /// 2^x, with only the accuracy that 1 / (1 + 2^x) needs when measured against 1.
    fn rough_exp2(x: Val<'a>) -> Self {
        let whole = Whole::nearest(x, 1.0, x.exponent_bias());
        let r = x - whole.n;
        let pivot = EXP2_PIVOT.at(r * r);
        Self { scale: whole.as_exponent(), above: pivot + r, below: pivot - r, gap: r + r }
    }

    /// 1 / (1 + this).
    fn logistic(self) -> Val<'a> {
        self.below / self.scale.mul_add(self.above, self.below)
    }
}

/// `x`, raised to where e^-x first overflows. So the sigmoid is still 0, but its product with `x` is not NaN.
fn above_sigmoid_floor(x: Val) -> Val {
    x.at_least(-f64::from(x.exponent_bias() + 1) * LN_2)
}

pub(crate) fn sigmoid(x: Val) -> Val {
    if x.math() == Math::Libm {
        return 1.0 / (exp(-x) + 1);
    }
    Fraction::exp(-1.0, above_sigmoid_floor(x).at_most(40)).logistic()
}

/// x · gate, which is 0 even for an infinite x where the gate is shut.
fn gated<'a>(x: Val<'a>, gate: Val<'a>) -> Val<'a> {
    gate.ne(0).select(x, 0) * gate
}

pub(crate) fn silu(x: Val) -> Val {
    if x.math() == Math::Libm { gated(x, sigmoid(x)) } else { above_sigmoid_floor(x) * sigmoid(x) }
}

pub(crate) fn swish<'a>(x: Val<'a>, alpha: Val<'a>) -> Val<'a> {
    let (t, gate) = (alpha * x, sigmoid(alpha * x));
    // With a small alpha the result is still large far into the tail, where the rounding of t is magnified.
    let lost = t.abs().lt(1000).select(alpha.mul_add(x, -t), 0);
    gated(x, gate.patch_rare(alpha.abs().lt(0.25), gate.mul_add(lost * (1.0 - gate), gate)))
}

/// x Φ(x) = max(x, 0) - a Φ(-a), where a = |x|. The eighth root of Φ(-a) is smooth enough for a short fit.
pub(crate) fn gelu(x: Val) -> Val {
    if x.math() == Math::Libm {
        return gated(x, erfc(x * -FRAC_1_SQRT_2) * 0.5);
    }
    // Past the fit's range, the second term is under an ULP of 1.
    let is_near = x.abs().signed_bits().lt(x.lit(PerPrecision(5.4, 8.5)).signed_bits());
    let a = is_near.select(x.abs(), 0);
    let root = a.mul_add(GELU.at(a), 1);
    let fourth = (root * root) * (root * root);
    (-(a * fourth)).mul_add(fourth.shift_exponent(-1), x.at_least(0))
}

/// x (1 + tanh u) / 2 = x sigmoid(2u), where u = √(2/π) (x + 0.044715 x³).
pub(crate) fn gelu_tanh(x: Val) -> Val {
    let cubic = |x, scale: f64| {
        let slope = (8.0 / PI).sqrt() * scale;
        Val::mul_add(x * x, slope * 0.044715, slope) * x
    };
    if x.math() == Math::Libm {
        return gated(x, sigmoid(cubic(x, 1.0)));
    }
    // Here the power of two has just overflowed, so the gate is shut.
    let x = x.at_least(PerPrecision(-10.0610, -21.1600));
    x * Fraction::rough_exp2(cubic(x, -LOG2_E).max(-60)).logistic()
}

/// log(1 + e^-a) + addend, for a >= 0. A NaN in `a` counts as infinity.
///
/// With t = e^-a, log(1 + t) = 2 atanh(t / (2 + t)).
pub(super) fn add_softplus_tail<'a>(addend: Val<'a>, a: Val<'a>) -> Val<'a> {
    if a.math() == Math::Libm {
        return log1p(exp(-a.min(f64::INFINITY))) + addend;
    }
    let a = a.min(f64::from(a.exponent_bias()) * LN_2);
    let Fraction { scale, above, below, .. } = Fraction::exp(-1.0, a);
    let s = scale * above / scale.mul_add(above, below + below);
    s.mul_add(SOFTPLUS.at(s * s), addend)
}

pub(crate) fn softplus(x: Val) -> Val {
    add_softplus_tail(x.at_least(0), x.abs())
}

pub(crate) fn log_sigmoid(x: Val) -> Val {
    -softplus(-x)
}

/// x tanh(softplus x) = x t / (t + 2), where t = e^2x + 2e^x.
pub(crate) fn mish(x: Val) -> Val {
    let x = x.at_least(-1000);
    let e = if x.math() == Math::Libm { exp(x.min(22)) } else { exp_of_small(x.min(22)) };
    let t = e.mul_add(e, e + e);
    x * (t / (t + 2))
}

pub(crate) fn softsign(x: Val) -> Val {
    let a = x.abs().at_most(1e30);
    (a / (a + 1)).signed_as(x)
}

/// e^x - 1 for x up to 88, in fewer steps than [`expm1`] and an ULP or two looser.
fn rough_expm1(x: Val) -> Val {
    if x.math() == Math::Libm {
        return expm1(x);
    }
    let Fraction { scale, below, gap, .. } = Fraction::exp(1.0, x.at_least(-40));
    scale.mul_add(gap / below, scale - 1)
}

pub(crate) fn elu<'a>(x: Val<'a>, alpha: Val<'a>) -> Val<'a> {
    x.gt(0).select(x, alpha * rough_expm1(x))
}

pub(crate) fn celu<'a>(x: Val<'a>, alpha: Val<'a>) -> Val<'a> {
    let unusual = alpha.is_outside(1e-6, 1e6);
    x.gt(0).select(x, (alpha * rough_expm1(x * (1.0 / alpha))).patch_rare(unusual, any_celu_tail(x, alpha, unusual)))
}

/// alpha (e^t - 1), where t = x / alpha may underflow, or be so large that its rounding counts and e^t overflows.
fn any_celu_tail<'a>(x: Val<'a>, alpha: Val<'a>, wanted: Val<'a>) -> Val<'a> {
    let t = x / alpha;
    let lost = t.abs().lt(2000).select((-t).mul_add(alpha, x) / alpha, 0);
    let (less_one, root) = (wanted.call_where(Callout::Expm1, &[t]), wanted.call_where(Callout::Exp, &[t * 0.5]));
    let y = t.gt(40).select(alpha * root * root * (lost + 1), alpha * lost.mul_add(less_one + 1, less_one));
    y.patch(t.abs().lt(1e-18), x)
}

pub(crate) fn selu<'a>(x: Val<'a>, alpha: Val<'a>, gamma: Val<'a>) -> Val<'a> {
    gamma * elu(x, alpha)
}

pub(crate) fn scaled_tanh<'a>(x: Val<'a>, alpha: Val<'a>, beta: Val<'a>) -> Val<'a> {
    alpha * tanh(beta * x)
}

pub(crate) fn affine<'a>(x: Val<'a>, alpha: Val<'a>, beta: Val<'a>) -> Val<'a> {
    x.mul_add(alpha, beta)
}

pub(crate) fn hardsigmoid<'a>(x: Val<'a>, alpha: Val<'a>, beta: Val<'a>) -> Val<'a> {
    affine(x, alpha, beta).at_least(0).at_most(1)
}

pub(crate) fn hardswish(x: Val) -> Val {
    let x = x.at_least(-3);
    x * ((x + 3) * (1.0 / 6.0)).min(1)
}

pub(crate) fn leaky_relu<'a>(x: Val<'a>, alpha: Val<'a>) -> Val<'a> {
    x.patch(x.lt(0), x * alpha)
}

pub(crate) fn prelu<'a>(x: Val<'a>, slope: Val<'a>) -> Val<'a> {
    leaky_relu(x, slope)
}

pub(crate) fn thresholded_relu<'a>(x: Val<'a>, alpha: Val<'a>) -> Val<'a> {
    x.patch(x.le(alpha), 0)
}

pub(crate) fn shrink<'a>(x: Val<'a>, bias: Val<'a>, lambd: Val<'a>) -> Val<'a> {
    (x - (bias ^ (x & -0.0))).patch(x.abs().le(lambd), 0)
}
