//! The activation functions of neural networks.

use std::f64::consts::{FRAC_1_SQRT_2, PI};

use super::{erfc, exp, expm1, log1p, tanh};
use crate::prim::Val;

/// `x * gate`, with the limit at minus infinity.
fn gated<'a>(x: Val<'a>, gate: Val<'a>) -> Val<'a> {
    x.lit(x.dtype().lowest()).max(x).patch(x.eq(f64::NEG_INFINITY), 0) * gate
}

pub(crate) fn sigmoid(x: Val) -> Val {
    1.0 / (exp(-x) + 1)
}

pub(crate) fn softplus(x: Val) -> Val {
    x.max(0) + log1p(exp(-x.abs()))
}

pub(crate) fn log_sigmoid(x: Val) -> Val {
    -softplus(-x)
}

pub(crate) fn softsign(x: Val) -> Val {
    let x = x.lit(1e30).min(x.lit(-1e30).max(x));
    x / (x.abs() + 1)
}

pub(crate) fn silu(x: Val) -> Val {
    gated(x, sigmoid(x))
}

pub(crate) fn swish<'a>(x: Val<'a>, alpha: Val<'a>) -> Val<'a> {
    gated(x, sigmoid(alpha * x))
}

pub(crate) fn mish(x: Val) -> Val {
    gated(x, tanh(softplus(x)))
}

pub(crate) fn gelu(x: Val) -> Val {
    gated(x, erfc(x * -FRAC_1_SQRT_2) * 0.5)
}

pub(crate) fn gelu_tanh(x: Val) -> Val {
    let slope = (8.0 / PI).sqrt();
    gated(x, sigmoid(x * (x * x).mul_add(slope * 0.044715, slope)))
}

pub(crate) fn elu<'a>(x: Val<'a>, alpha: Val<'a>) -> Val<'a> {
    x.gt(0).select(x, alpha * expm1(x))
}

pub(crate) fn celu<'a>(x: Val<'a>, alpha: Val<'a>) -> Val<'a> {
    x.gt(0).select(x, alpha * expm1(x / alpha))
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
    x.lit(1).min(x.lit(0).max(affine(x, alpha, beta)))
}

pub(crate) fn hardswish(x: Val) -> Val {
    let x = x.lit(-3).max(x);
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
