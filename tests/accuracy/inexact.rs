//! The true value of each op that has an error bound, from its definition.

use tensorlift::{BOp, ScalarOp, TOp, UOp};

use crate::real::{Real, series};

/// `args` are the operands and then the parameters.
pub fn true_value<R: Real>(op: ScalarOp, args: &[f64]) -> R {
    match op {
        ScalarOp::UOp(op) => unary(op, args[0], &args[1..]),
        ScalarOp::BOp(op) => binary(op, args[0], args[1]),
        ScalarOp::TOp(TOp::Lerp) => (R::from(args[1]) - args[0]) * args[2] + args[0],
        ScalarOp::TOp(op) => panic!("{op:?} has no reference"),
    }
}

/// Where a formula cancels, the error is in ULPs of this size if the result is smaller. With its words for the docs.
pub fn scale(op: ScalarOp) -> Option<(&'static str, Scale)> {
    Some(match op.name() {
        "gelu" | "gelu_tanh" | "swish" => ("`min(abs(x), 1)`", |x| x[0].abs().min(1.0)),
        "hardswish" => ("`min(abs(x), 3)`", |x| x[0].abs().min(3.0)),
        "affine" | "hardsigmoid" | "logaddexp" | "logaddexp2" => ("1", |_| 1.0),
        "lgamma" => ("1, or 8 where `x < 0`", |x| if x[0] < 0.0 { 8.0 } else { 1.0 }),
        "digamma" => ("`log(3 + abs(x))`", |x| (3.0 + x[0].abs()).ln()),
        "lerp" => ("`abs(a) + abs((b - a) * t)`", |x| x[0].abs() + ((x[1] - x[0]) * x[2]).abs()),
        _ => return None,
    })
}

pub type Scale = fn(&[f64]) -> f64;

fn unary<R: Real>(op: UOp, x: f64, params: &[f64]) -> R {
    use UOp::*;
    let (r, size, one) = (R::from(x), R::from(x.abs()), R::from(1.0));
    // x times a gate that closes toward minus infinity, where the limit is 0.
    let gated = |gate: R| if x.is_infinite() && gate.is_zero() { R::from(0.0) } else { r * gate };
    let elu = |alpha: f64, exponent: R| if x > 0.0 { r } else { exponent.expm1() * alpha };
    match op {
        Powi => pow(x, params[0]),
        Exp2 => (r * R::ln2()).exp(),
        Expm1 => r.expm1(),
        ExpNonpositive if x > 0.0 => one,
        Exp | ExpNonpositive => r.exp(),
        Log => r.ln(),
        Log2 => r.ln() / R::ln2(),
        Log10 => r.ln() / R::from(10.0).ln(),
        Log1p => r.ln1p(),
        Rsqrt => one / r.sqrt(),
        Cbrt => (size.ln() / 3.0).exp().times_sign(x),
        Sin => r.sin_cos().0,
        Cos => r.sin_cos().1,
        Tan => r.sin_cos().0 / r.sin_cos().1,
        Asin => (r / ((one - r) * (one + r)).sqrt()).atan(),
        Acos => ((one - r) / (one + r)).sqrt().atan() * 2.0,
        Atan => r.atan(),
        Sinh => ((size.expm1() - (-size).expm1()) / 2.0).times_sign(x),
        Cosh => (r.exp() + (-r).exp()) / 2.0,
        Tanh => tanh(r),
        Asinh if x.is_infinite() => r,
        Asinh => (size + r * r / (one + (one + r * r).sqrt())).ln1p().times_sign(x),
        Acosh if x < 1.0 => f64::NAN.into(),
        Acosh => (r - 1.0 + ((r - 1.0) * (r + 1.0)).sqrt()).ln1p(),
        Atanh => (r.ln1p() - (-r).ln1p()) / 2.0,
        Erf => r.erf(),
        Deg2rad => r * R::pi() / 180.0,
        Rad2deg => r * 180.0 / R::pi(),

        Sigmoid => sigmoid(r),
        LogSigmoid => -softplus(-r),
        Logit if x < 0.25 => (r / (one - r)).ln(),
        Logit => ((r * 2.0 - 1.0) / (one - r)).ln1p(),
        Softplus => softplus(r),
        Softsign => (one / (one / size + 1.0)).times_sign(x),
        Silu => gated(sigmoid(r)),
        Swish => gated(sigmoid(r * params[0])),
        Mish => gated(tanh(softplus(r))),
        Gelu => gated((-r / R::from(2.0).sqrt()).erfc() / 2.0),
        GeluTanh => gated(sigmoid((R::from(8.0) / R::pi()).sqrt() * (r + r * r * r * 44715.0 / 1e6))),
        Hardswish => gated((R::from(x.clamp(-3.0, 3.0)) + 3.0) / 6.0),
        Angle if x.is_nan() => r,
        Angle => R::pi() * f64::from(x < 0.0),
        Selu => elu(params[0], r) * params[1],
        Affine => r * params[0] + params[1],
        Elu => elu(params[0], r),
        Celu => elu(params[0], r / params[0]),
        LeakyRelu => binary(BOp::Prelu, x, params[0]),
        Hardsigmoid => {
            let line = r * params[0] + params[1];
            if (0.0..=1.0).contains(&line.nearest()) { line } else { line.nearest().clamp(0.0, 1.0).into() }
        }
        ScaledTanh => tanh(r * params[1]) * params[0],
        Shrink if x.abs() <= params[1] => 0.0.into(),
        Shrink => r - x.signum() * params[0],
        ThresholdedRelu if x <= params[0] => 0.0.into(),
        ThresholdedRelu => r,

        Erfc => r.erfc(),
        Erfinv => erfinv::<R>(x.abs()).times_sign(x),
        Gamma | Digamma if x < 0.0 && x == x.floor() => f64::NAN.into(),
        Gamma => lgamma::<R>(x).exp().times_sign(if x < 0.0 { sin_pi::<R>(x).nearest() } else { x }),
        Lgamma => lgamma(x),
        // ψ(x) = ψ(1 - x) - π cot πx.
        Digamma if x < 0.0 => {
            let (sin, cos) = (R::pi() * (x - x.round())).sin_cos();
            digamma(one - r) - R::pi() * cos / sin
        }
        Digamma => digamma(r),
        I0 if x.abs() < 720.0 => series(one, |k| r * r / (4.0 * k * k)),
        I0 => size * f64::INFINITY,
        Sinc if x == 0.0 => one,
        Sinc if x.is_infinite() => 0.0.into(),
        Sinc => sin_pi::<R>(x) / (R::pi() * x),
        _ => panic!("{op:?} has no reference"),
    }
}

fn binary<R: Real>(op: BOp, a: f64, b: f64) -> R {
    use BOp::*;
    let (left, right) = (R::from(a), R::from(b));
    let log_of_sum = |unit: R| match R::from(a.max(b)) {
        larger if a == b => larger + R::ln2() / unit,
        larger => larger + softplus((left - right).times_sign(b - a) * unit) / unit,
    };
    match op {
        Pow => pow(a, b),
        Atan2 if a.is_nan() || b.is_nan() => f64::NAN.into(),
        Atan2 => {
            // 0 / 0 counts as 0, and inf / inf as 1.
            let slope = if a.abs() == b.abs() { f64::from(a != 0.0).into() } else { R::from(a.abs()) / b.abs() };
            (if b.is_sign_negative() { R::pi() - slope.atan() } else { slope.atan() }).times_sign(a)
        }
        Hypot if a.is_infinite() || b.is_infinite() => f64::INFINITY.into(),
        Hypot => (left * left + right * right).sqrt(),
        Logaddexp => log_of_sum(1.0.into()),
        Logaddexp2 => log_of_sum(R::ln2()),
        Xlogy if a == 0.0 && !b.is_nan() => 0.0.into(),
        Xlogy => left * right.ln(),
        Ldexp if b.is_finite() => left * (R::ln2() * b.clamp(-R::REACH, R::REACH)).exp(),
        Ldexp => left * b.exp2(),
        Prelu if a < 0.0 => left * right,
        Prelu => left,
        Midpoint => (left + right) / 2.0,
        _ => panic!("{op:?} has no reference"),
    }
}

fn pow<R: Real>(a: f64, b: f64) -> R {
    let ordinary = |x: f64| x.is_finite() && x != 0.0;
    if !ordinary(a) || !ordinary(b) || a < 0.0 && b != b.floor() {
        // C99 fixes each of these results as 0, 1, an infinity or NaN.
        return a.powf(b).into();
    }
    (R::from(a.abs()).ln() * b).exp().times_sign(if b % 2.0 == 0.0 { 1.0 } else { a })
}

fn tanh<R: Real>(x: R) -> R {
    let below = (x.times_sign(x.nearest()) * -2.0).expm1();
    (-below / (below + 2.0)).times_sign(x.nearest())
}

fn sigmoid<R: Real>(x: R) -> R {
    R::from(1.0) / ((-x).exp() + 1.0)
}

fn softplus<R: Real>(x: R) -> R {
    if x.nearest() > 0.0 { x + (-x).exp().ln1p() } else { x.exp().ln1p() }
}

fn sin_pi<R: Real>(x: f64) -> R {
    let sin = (R::pi() * (x - x.round())).sin_cos().0;
    if x.round() % 2.0 == 0.0 { sin } else { -sin }
}

/// Newton's method, for `x >= 0`. Near 1 it works on the complement, which is what `x` pins down there.
fn erfinv<R: Real>(x: f64) -> R {
    if x >= 1.0 {
        return (if x == 1.0 { f64::INFINITY } else { f64::NAN }).into();
    }
    let step = |y: R, _| {
        let slope = (-y * y).exp() * 2.0 / R::pi().sqrt();
        if x < 0.5 { y - (y.erf() - x) / slope } else { y + (y.erfc() / (1.0 - x)).ln() * y.erfc() / slope }
    };
    (0..6).fold(R::from(if x < 0.5 { x } else { (-(1.0 - x).ln()).sqrt() }), step)
}

/// From here on the terms of [`stirling`] that are left out are under 10^-25.
const ASYMPTOTIC: f64 = 30.0;

/// The sum of B(n) / (x^n weight(n)) over the even Bernoulli numbers from B(2).
fn stirling<R: Real>(x: R, weight: impl Fn(f64) -> f64) -> R {
    let bernoulli = [(1, 6), (-1, 30), (1, 42), (-1, 30), (5, 66), (-691, 2730), (7, 6), (-3617, 510)];
    bernoulli.into_iter().enumerate().rev().fold(R::from(0.0), |sum, (index, (above, below))| {
        (sum + R::from(f64::from(above)) / (f64::from(below) * weight(2.0 * index as f64 + 2.0))) / (x * x)
    })
}

fn lgamma<R: Real>(x: f64) -> R {
    if !x.is_finite() {
        return x.abs().into();
    }
    if x < 0.0 {
        // Γ(x) Γ(-x) = -π / (x sin πx).
        let product = R::pi() / (sin_pi::<R>(x) * x);
        return product.times_sign(product.nearest()).ln() - lgamma::<R>(-x);
    }
    let (mut x, mut skipped) = (R::from(x), R::from(1.0));
    while x.nearest() < ASYMPTOTIC {
        (x, skipped) = (x + 1.0, skipped * x);
    }
    (x - 0.5) * x.ln() - x + (R::pi() * 2.0).ln() / 2.0 + stirling(x, |n| n * (n - 1.0)) * x - skipped.ln()
}

fn digamma<R: Real>(mut x: R) -> R {
    let mut skipped = R::from(0.0);
    while x.nearest() < ASYMPTOTIC {
        (x, skipped) = (x + 1.0, skipped + R::from(1.0) / x);
    }
    x.ln() - R::from(0.5) / x - stirling(x, |n| n) - skipped
}
