//! exp, erf, sin and the rest as plain functions over primitives, each for both `f32` and `f64`.
//!
//! A routine is written for its usual arguments, without clamps or special cases where one range check will do.
//! The rest goes in a `patch_rare`, which the hot loop does not compute. Where the precisions part ways, it is because
//! `f64` is held to about one ULP and `f32` spends a few on speed.
#![forbid(unsafe_code)]

mod activation;
mod coefficients;
mod composite;
pub(crate) mod division;
pub(crate) mod exact;
mod exponential;
mod float;
mod hyperbolic;
pub(crate) mod integer;
mod inverse_trig;
mod logarithm;
mod power;
mod special;
#[cfg(test)]
mod tests;
mod trig;

pub(crate) use activation::*;
pub(crate) use composite::*;
pub(crate) use exponential::exp_nonpositive;
pub(crate) use power::rsqrt;
pub(crate) use trig::sinc;

use crate::prim::{Callout, Math, Val};

/// Defines each function as its callout under [`Math::Libm`], and otherwise as the module's routine of that name.
macro_rules! routines {
    ($($module:ident { $($name:ident($first:ident $(, $second:ident)?) = $callout:ident),* })*) => {$($(
        pub(crate) fn $name<'a>($first: Val<'a> $(, $second: Val<'a>)?) -> Val<'a> {
            match $first.math() {
                Math::Vector => $module::$name($first $(, $second)?),
                Math::Libm => Val::call(Callout::$callout, &[$first $(, $second)?]),
            }
        }
    )*)*};
}

routines! {
    exponential { exp(x) = Exp, exp2(x) = Exp2, expm1(x) = Expm1 }
    logarithm { log(x) = Log, log2(x) = Log2, log10(x) = Log10, log1p(x) = Log1p }
    power { pow(x, y) = Pow, cbrt(x) = Cbrt, hypot(x, y) = Hypot }
    trig { sin(x) = Sin, cos(x) = Cos, tan(x) = Tan }
    inverse_trig { asin(x) = Asin, acos(x) = Acos, atan(x) = Atan, atan2(y, x) = Atan2 }
    hyperbolic { sinh(x) = Sinh, cosh(x) = Cosh, tanh(x) = Tanh, asinh(x) = Asinh, acosh(x) = Acosh, atanh(x) = Atanh }
    special { erf(x) = Erf, erfc(x) = Erfc, erfinv(x) = Erfinv, i0(x) = I0 }
    special { gamma(x) = Gamma, lgamma(x) = Lgamma, digamma(x) = Digamma }
}
