//! `Tensor` against plain Rust loops.

mod data;
mod elementwise;
mod errors;
mod evaluation;
mod indexing;
mod reductions;

use std::panic::Location;

use tensorlift::{
    Constant,
    DType::{self},
    Scalar, Tensor,
};

const INF: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;

fn vector<T: Scalar>(elements: &[T]) -> Tensor {
    Tensor::from_slice(elements, &[elements.len()])
}

/// 0, 1, 2 and so on, as data.
fn counting(shape: &[usize], dtype: DType) -> Tensor {
    Tensor::arange(0, shape.iter().product::<usize>(), 1, dtype).reshape(shape)
}

#[track_caller]
fn values(tensor: &Tensor) -> Vec<f64> {
    tensor.elements().unwrap().map(Constant::get).collect()
}

/// Compares the dtype, the shape and every value. NaN equals NaN.
#[track_caller]
fn check<T: Scalar>(tensor: Tensor, shape: &[usize], want: &[T]) {
    assert_eq!(tensor.shape().unwrap(), shape);
    assert_eq!(format!("{:?}", tensor.to_vec::<T>().unwrap()), format!("{want:?}"));
}

/// Each value is within `bound` of the one wanted, relative to the larger of that one and `floor`.
#[track_caller]
fn check_close(tensor: &Tensor, want: &[f64], bound: f64, floor: f64) {
    let got = values(tensor);
    assert_eq!(got.len(), want.len());
    for (at, (got, want)) in got.iter().zip(want).enumerate() {
        assert!((got - want).abs() <= bound * want.abs().max(floor), "element {at}: got {got}, want {want}");
    }
}

#[track_caller]
fn refused(tensor: Tensor, words: &str) {
    let message = tensor.eval().unwrap_err().to_string();
    assert!(message.contains(words), "{message}");
    assert!(message.contains(&format!("\n  at {}", Location::caller().file())), "{message}");
}

fn mean(row: &[f64]) -> f64 {
    row.iter().sum::<f64>() / row.len() as f64
}

fn variance(row: &[f64]) -> f64 {
    let center = mean(row);
    mean(&row.iter().map(|x| (x - center).powi(2)).collect::<Vec<_>>())
}
