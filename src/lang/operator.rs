//! Operators and scalar ops on any values.

use super::{
    argument::Argument,
    context::Context,
    diagnostic::{Fault, Outcome},
    literal,
    object::{Object, Sequence},
    syntax::Operator,
};
use crate::{
    dtype::DType,
    ops::{BOp, ScalarOp, UOp},
    tensor::{Literal, Operand, Tensor},
};

/// A number if no operand is an array.
pub(super) fn scalar(op: impl Into<ScalarOp>, operands: &[Operand], context: &Context) -> Outcome<Object> {
    if operands.iter().any(|operand| matches!(operand, Operand::Tensor(_))) {
        return Object::from(Tensor::scalar_op(op, operands.iter().cloned())).checked();
    }
    literal::apply(op.into(), operands, context.engine.math()).map(Object::Number)
}

/// Python's operators count a bare bool as 0 or 1.
fn counted(object: Object) -> Object {
    if let Object::Number(Literal::Bool(truth)) = object { usize::from(truth).into() } else { object }
}

/// `~` stands in for `not`, and so keeps a bool.
pub(super) fn unary(op: UOp, x: Object, context: &Context) -> Outcome<Object> {
    let x = if matches!(op, UOp::Neg | UOp::Positive) { counted(x) } else { x };
    scalar(op, &[x.to_operand()?], context)
}

/// Where Python gives lists a meaning of their own, they have it. Elsewhere they are arrays.
pub(super) fn binary(operator: Operator, left: Object, right: Object, context: &Context) -> Outcome<Object> {
    let Operator::Scalar(op) = operator else {
        return Object::from(left.to_tensor(None)?.matmul(&right.to_tensor(None)?)).checked();
    };
    let counts = matches!((&left, &right), (Object::Number(_), Object::Number(_)))
        && !matches!(op, BOp::BitwiseAnd | BOp::BitwiseOr | BOp::BitwiseXor);
    let (left, right) = if counts { (counted(left), counted(right)) } else { (left, right) };
    match (op, left, right) {
        (BOp::Add, Object::Sequence(mut left), Object::Sequence(right)) => {
            Sequence::make_own(&mut left)?.extend(right.items().iter().cloned())?;
            Ok(Object::Sequence(left))
        }
        (BOp::Mul, Object::Sequence(sequence), Object::Number(Literal::Int(times)))
        | (BOp::Mul, Object::Number(Literal::Int(times)), Object::Sequence(sequence)) => {
            let items = sequence.items();
            let length = items.len().saturating_mul(times.max(0).try_into().unwrap_or(usize::MAX));
            Sequence::check_length(length)?;
            Object::sequence(sequence.brackets, (0..length).map(|at| items[at % items.len()].clone()))
        }
        (BOp::Eq | BOp::Ne, left, right) if let Some(equal) = equal(&left, &right, context) => {
            Ok((equal == (op == BOp::Eq)).into())
        }
        (op, left, right) => scalar(op, &[left.to_operand()?, right.to_operand()?], context),
    }
}

/// `x.shape == (2, 3)` and `x.dtype == 'f32'`. `None` if the answer is an array's.
fn equal(left: &Object, right: &Object, context: &Context) -> Option<bool> {
    match (left, right) {
        (Object::Sequence(left), Object::Sequence(right)) => {
            let (left, right) = (left.items(), right.items());
            let mut pairs = left.iter().zip(right);
            pairs.try_fold(left.len() == right.len(), |all, (left, right)| Some(all & equal(left, right, context)?))
        }
        (&Object::Number(left), &Object::Number(right)) => {
            let same = literal::apply(BOp::Eq.into(), &[left.into(), right.into()], context.engine.math());
            same.ok().map(|same| same.to_f64() != 0.0)
        }
        (&Object::DType(dtype), other) | (other, &Object::DType(dtype)) => {
            DType::of(other, context).ok().map(|other| other == dtype)
        }
        (Object::Text(left), Object::Text(right)) => Some(left == right),
        _ => None,
    }
}

/// `old op= right`. As in NumPy, an array keeps its shape and dtype.
pub(super) fn augmented(operator: Operator, old: Object, right: Object, context: &Context) -> Outcome<Object> {
    let before = if let Object::Tensor(tensor) = &old { Some(tensor.clone()) } else { None };
    let new = binary(operator, old, right, context)?;
    let (Some(before), Object::Tensor(after)) = (before, &new) else { return Ok(new) };
    let help = "write x = x + y, which makes a new array";
    if let (Ok(before), Ok(after)) = (before.shape(), after.shape())
        && before != after
    {
        return Err(Fault::new(format!("a result of shape {after:?} does not fit in shape {before:?}")).help(help));
    }
    let (own, result) = (before.dtype()?, after.dtype()?);
    if (own.is_float(), own.is_int()) != (result.is_float(), result.is_int()) {
        return Err(Fault::new(format!("a result of dtype {result} does not fit in an array of {own}")).help(help));
    }
    Ok(after.cast(own).into())
}
