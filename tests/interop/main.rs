//! The adapters, against the libraries that they adapt.
#![cfg(any(feature = "candle", feature = "ndarray"))]

#[cfg(feature = "candle")]
mod candle;
#[cfg(feature = "candle")]
mod gradients;
#[cfg(feature = "ndarray")]
mod ndarray;

use tensorlift::{DType, Engine, Kernel};

/// The kernel of a program whose inputs, named in `names`, all have one dtype.
fn kernel(names: &str, dtype: DType, program: &str) -> Kernel {
    let inputs: Vec<_> = names.split(' ').map(|name| (name, dtype)).collect();
    Engine::new().compile(program, &inputs).unwrap()
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T, impl std::fmt::Display>, cause: &str) {
    let message = result.expect_err("it is refused").to_string();
    assert!(message.contains(cause), "{message:?} does not say {cause:?}");
}
