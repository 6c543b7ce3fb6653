//! exp, erf, sin and the rest as plain functions over primitives, with one body for `f32` and `f64`.
#![forbid(unsafe_code)]

mod activation;
mod called;
mod composite;

pub(crate) use activation::*;
pub(crate) use called::*;
pub(crate) use composite::*;

use crate::prim::Val;

/// The larger, with NaN passed on and -0 below +0.
pub(crate) fn maximum<'a>(a: Val<'a>, b: Val<'a>) -> Val<'a> {
    if a.dtype().is_int() { a.max(b) } else { (a.max(b) & b.max(a)).patch(a.is_nan() | b.is_nan(), f64::NAN) }
}

/// The smaller, with NaN passed on and -0 below +0.
pub(crate) fn minimum<'a>(a: Val<'a>, b: Val<'a>) -> Val<'a> {
    if a.dtype().is_int() { a.min(b) } else { a.min(b) | b.min(a) }
}
