//! exp, erf, sin and the rest as plain functions over primitives, with one body for `f32` and `f64`.
#![forbid(unsafe_code)]

mod activation;
mod called;
mod composite;
pub(crate) mod division;
pub(crate) mod exact;
pub(crate) mod integer;

pub(crate) use activation::*;
pub(crate) use called::*;
pub(crate) use composite::*;
pub(crate) use exact::{maximum, minimum};
