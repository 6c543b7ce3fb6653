//! Ops on numbers that have met no tensor. The results have no dtype either.

use super::diagnostic::{Fault, Outcome};
use crate::{
    dtype::{Constant, DType},
    graph::Op,
    ops::{BOp, ScalarOp, UOp},
    prim::Math,
    tensor::{Literal, Operand, Tensor},
};

pub(super) fn too_large() -> Fault {
    Fault::new("this integer needs more than 128 bits").help("write it as a float, as in 1e40 or 2.0 ** 200")
}

/// `op` on operands that are all literals or absent.
pub(super) fn apply(op: ScalarOp, operands: &[Operand], math: Math) -> Outcome<Literal> {
    use {Literal::*, Operand::Literal as Of};
    let exact = match (op, operands) {
        (ScalarOp::UOp(UOp::Neg), &[Of(Float(x))]) => return Ok(Float(-x)),
        (ScalarOp::BOp(BOp::Pow), &[Of(Int(base)), Of(Int(power @ ..0))]) => {
            return apply(op, &[Of(Float(base as f64)), Of(Int(power))], math);
        }
        (ScalarOp::UOp(op), &[Of(Int(x))]) => unary(op, x),
        (ScalarOp::BOp(op), &[Of(Int(a)), Of(Int(b))]) => binary(op, a, b),
        _ => None,
    };
    exact.unwrap_or_else(|| fold(op, operands, math))
}

/// The bits that a kernel would give.
fn fold(op: ScalarOp, operands: &[Operand], math: Math) -> Outcome<Literal> {
    let graph = Tensor::trace(&[], |_| Ok(vec![Tensor::scalar_op(op, operands.iter().cloned())]))?.folded(math);
    match graph.nodes()[graph.outputs()[0].index()].op {
        Op::Constant(value) => Ok(value.into()),
        _ => Err(Fault::new(format!("{op} does not fold to a number"))),
    }
}

// Integers are wider than any dtype, so that `2**64 - 1` and `-2**63` are exact. `None` leaves the op to `fold`.

fn unary(op: UOp, x: i128) -> Option<Outcome<Literal>> {
    let value = match op {
        UOp::Positive => Some(x),
        UOp::Neg => x.checked_neg(),
        UOp::Abs => x.checked_abs(),
        UOp::Square => x.checked_mul(x),
        UOp::BitwiseNot => Some(!x),
        _ => return None,
    };
    Some(value.map(Literal::Int).ok_or_else(too_large))
}

fn binary(op: BOp, a: i128, b: i128) -> Option<Outcome<Literal>> {
    let floor = || a.checked_div(b).map(|quotient| quotient - i128::from(a % b != 0 && (a < 0) != (b < 0)));
    let holds = |truth| Some(Ok(Literal::Bool(truth)));
    let value = match op {
        BOp::Add => a.checked_add(b),
        BOp::Sub => a.checked_sub(b),
        BOp::Mul => a.checked_mul(b),
        BOp::FloorDivide | BOp::Remainder if b == 0 => Some(0),
        BOp::FloorDivide => floor(),
        BOp::Remainder => floor().map(|quotient| a.wrapping_sub(quotient.wrapping_mul(b))),
        // Past 128 only 0, 1 and -1 have powers that fit, and for them only the parity counts.
        BOp::Pow => a.checked_pow(b.min(128 + b % 2) as u32),
        BOp::BitwiseLeftShift if b >= 0 => {
            let count = b.min(128) as u32;
            Some(a.unbounded_shl(count)).filter(|shifted| shifted.unbounded_shr(count) == a)
        }
        BOp::BitwiseRightShift if b >= 0 => Some(a >> b.min(127)),
        BOp::BitwiseAnd => Some(a & b),
        BOp::BitwiseOr => Some(a | b),
        BOp::BitwiseXor => Some(a ^ b),
        BOp::Maximum => Some(a.max(b)),
        BOp::Minimum => Some(a.min(b)),
        BOp::Eq => return holds(a == b),
        BOp::Ne => return holds(a != b),
        BOp::Lt => return holds(a < b),
        BOp::Le => return holds(a <= b),
        BOp::Gt => return holds(a > b),
        BOp::Ge => return holds(a >= b),
        _ => return None,
    };
    Some(value.map(Literal::Int).ok_or_else(too_large))
}

/// `dtype(number)`. An integer has to fit an integer dtype; anything else is cast.
pub(super) fn convert(number: Literal, dtype: DType) -> Outcome<Constant> {
    Ok(match number {
        Literal::Float(value) => Constant::new(value).cast(dtype),
        Literal::Int(value) if dtype == DType::Bool => (value != 0).into(),
        _ => number.to_constant(dtype)?,
    })
}
