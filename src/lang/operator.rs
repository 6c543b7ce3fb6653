//! Operators and scalar ops on any values.

use std::sync::Arc;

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
    ops::{BOp, ScalarOp},
    tensor::{Literal, Operand, Tensor},
};

/// A number if no operand is an array.
pub(super) fn scalar(op: impl Into<ScalarOp>, operands: &[Operand], context: &Context) -> Outcome<Object> {
    if operands.iter().any(|operand| matches!(operand, Operand::Tensor(_))) {
        return Object::from(Tensor::scalar_op(op, operands.iter().cloned())).checked();
    }
    literal::apply(op.into(), operands, context.engine.math()).map(Object::Number)
}

/// Where Python gives lists a meaning of their own, they have it. Elsewhere they are arrays.
pub(super) fn binary(operator: Operator, left: Object, right: Object, context: &Context) -> Outcome<Object> {
    let Operator::Scalar(op) = operator else {
        return Object::from(left.to_tensor(None)?.matmul(&right.to_tensor(None)?)).checked();
    };
    match (op, left, right) {
        (BOp::Add, Object::Sequence(mut left), Object::Sequence(right)) => {
            Arc::make_mut(&mut left).extend(right.items().iter().cloned())?;
            Ok(Object::Sequence(left))
        }
        (BOp::Mul, Object::Sequence(sequence), Object::Number(Literal::Int(times)))
        | (BOp::Mul, Object::Number(Literal::Int(times)), Object::Sequence(sequence)) => {
            let length = sequence.items().len().saturating_mul(times.max(0).try_into().unwrap_or(usize::MAX));
            Sequence::check_length(length)?;
            Object::sequence(sequence.brackets, sequence.items().iter().cycle().take(length).cloned())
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
    let new = binary(operator, old.clone(), right, context)?;
    let (Object::Tensor(before), Object::Tensor(after)) = (&old, &new) else { return Ok(new) };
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
