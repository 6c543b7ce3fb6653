//! Products, norms and the parts of a matrix.

use super::builtin::{Builtin, function};
use crate::{
    dtype::DType,
    graph::{Axes, Index},
    lang::{
        context::Context,
        diagnostic::{Fault, Outcome},
        index::counting,
        object::Object,
        operator::binary,
        syntax::Operator,
    },
    ops::BOp,
    tensor::{Literal, Tensor},
};

pub(super) fn functions() -> Vec<Builtin> {
    vec![
        function("matmul(a, b)", "`a @ b`.", |a: Tensor, b: Tensor| a.matmul(b)),
        function("dot(a, b)", "The sum of products over the last axis of `a` and the last but one of `b`.", dot),
        function("vdot(a, b)", "The dot product of all the elements.", |a: Tensor, b: Tensor| {
            a.flatten().matmul(b.flatten())
        }),
        function("outer(a, b)", "The product of each element of `a` with each of `b`.", |a: Tensor, b: Tensor| {
            a.reshape(&[-1, 1]) * b.flatten()
        }),
        function(
            "norm(x, ord=None, axis=None, keepdims=False)",
            "The Euclidean or Frobenius norm, or a vector's norm of order `ord`.",
            norm,
        ),
        function("diag(x, k=0)", "A matrix's diagonal `k`, or a matrix with a vector there.", diagonal),
        function("trace(x, offset=0)", "The sum of a matrix's diagonal.", |x: Tensor, offset| {
            matrix_size("trace", &x)?;
            diagonal(x, offset).map(|diagonal| diagonal.sum(.., false))
        }),
        function("tril(x, k=0)", "Zero above diagonal `k`.", |x: Tensor, k: isize| {
            diagonals("tril", &x).map(|diagonals| diagonals.le(k).r#where(&x, Literal::Bool(false)))
        }),
        function("triu(x, k=0)", "Zero below diagonal `k`.", |x: Tensor, k: isize| {
            diagonals("triu", &x).map(|diagonals| diagonals.ge(k).r#where(&x, Literal::Bool(false)))
        }),
    ]
}

fn dot(context: &mut Context, a: Object, b: Object) -> Outcome<Object> {
    let (left, right) = (a.to_tensor(None)?, b.to_tensor(None)?);
    Ok(match (left.shape()?, right.shape()?) {
        ([], _) | (_, []) => return binary(Operator::Scalar(BOp::Mul), a, b, context),
        // `dot` pairs each row with each matrix, where `@` would broadcast their batches together.
        ([rows @ .., inner], [batch @ .., _, _]) if !batch.is_empty() => {
            left.reshape(&[rows, &vec![1; batch.len() + 1], &[*inner]].concat()).matmul(&right).squeeze(-2)
        }
        _ => left.matmul(&right),
    }
    .into())
}

fn norm(x: Tensor, order: Object, axes: Axes, keepdims: bool) -> Outcome<Tensor> {
    let dtype = x.dtype()?.to_float();
    let size = x.cast(dtype.compute_float()).abs();
    let order = match order {
        Object::None => 2.0,
        Object::Text(name) if &*name == "fro" => 2.0,
        Object::Number(order) if matches!(axes, Axes::One(_)) || x.shape()?.len() == 1 => order.to_f64(),
        _ => {
            return Err(Fault::new("norm: the only norm of a matrix is Frobenius's").help("give one axis, or no `ord`"));
        }
    };
    let norm = match order {
        2.0 => size.square().sum(axes, keepdims).sqrt(),
        0.0 => size.sign().sum(axes, keepdims),
        f64::INFINITY => size.max(axes, keepdims),
        f64::NEG_INFINITY => size.min(axes, keepdims),
        _ => size.pow(Literal::Float(order)).sum(axes, keepdims).pow(Literal::Float(1.0 / order)),
    };
    Ok(norm.cast(dtype))
}

fn matrix_size(function: &str, x: &Tensor) -> Outcome<(usize, usize)> {
    match *x.shape()? {
        [.., rows, columns] => Ok((rows, columns)),
        ref shape => Err(Fault::new(format!("{function}: shape {shape:?} is not a matrix's"))),
    }
}

/// The number of the diagonal on which each element lies.
fn diagonals(function: &str, x: &Tensor) -> Outcome<Tensor> {
    matrix_size(function, x).map(|(rows, columns)| counting(columns) - counting(rows).expand_dims(1))
}

fn diagonal(x: Tensor, k: isize) -> Outcome<Tensor> {
    let (above, below) = (k.max(0).unsigned_abs(), k.min(0).unsigned_abs());
    match *x.shape()? {
        [length] => {
            let size = length.saturating_add(k.unsigned_abs());
            let columns = x.pad(&[(above, below)], Literal::Bool(false));
            Ok(Tensor::eye(size, size, k, DType::Bool).r#where(columns, Literal::Bool(false)))
        }
        [rows, columns] => {
            let length = rows.saturating_sub(below).min(columns.saturating_sub(above));
            let (start, step) = (below.min(rows) * columns + above.min(columns), columns + 1);
            let [start, stop, step] = [start, start + length * step, step].map(|at| at as isize);
            Ok(x.flatten().slice(&[Index::Range { start: Some(start), stop: Some(stop), step }]))
        }
        ref shape => Err(Fault::new(format!("diag: shape {shape:?} is neither a vector's nor a matrix's"))),
    }
}
