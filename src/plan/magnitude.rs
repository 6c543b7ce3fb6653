//! Bounds the size of integers, so that a sum of small ones can run in narrow lanes.

use super::flow::{Kind, Node};
use crate::{
    dtype::DType,
    graph::{Lanewise, Reduction},
    ops::{BOp, ScalarOp, TOp, UOp},
};

/// How far from zero an element of a node can be. A result that wraps is bound by its dtype.
pub(super) fn magnitude(kind: &Kind, operands: &[&Node], dtype: DType) -> u64 {
    if dtype.is_float() {
        return u64::MAX;
    }
    let is_signed = dtype.is_signed_int();
    let unwrapped = match (kind, operands) {
        (Kind::Literal(value), _) if is_signed => value.get::<i64>().unsigned_abs(),
        (Kind::Literal(value), _) => value.bits(),
        (Kind::View(_), [x]) => x.magnitude,
        (Kind::Reduce { reduction: Reduction::Sum, row, .. }, [x]) => x.magnitude.saturating_mul(row.length as u64),
        (Kind::Lanewise(Lanewise::Cast(_)), [x]) if is_signed || !x.dtype.is_signed_int() => x.magnitude,
        (&Kind::Lanewise(Lanewise::Scalar(op)), _) => of_op(op, operands, is_signed),
        _ => u64::MAX,
    };
    unwrapped.min(dtype.highest().bits() + u64::from(is_signed))
}

fn of_op(op: ScalarOp, operands: &[&Node], is_signed: bool) -> u64 {
    let size = |index: usize| operands[index].magnitude;
    match op {
        ScalarOp::UOp(UOp::Abs | UOp::Relu) => size(0),
        ScalarOp::UOp(UOp::Square) => size(0).saturating_mul(size(0)),
        ScalarOp::BOp(BOp::Add) => size(0).saturating_add(size(1)),
        ScalarOp::BOp(BOp::Sub) if is_signed => size(0).saturating_add(size(1)),
        ScalarOp::BOp(BOp::Mul) => size(0).saturating_mul(size(1)),
        ScalarOp::TOp(TOp::Where) => size(1).max(size(2)),
        _ => u64::MAX,
    }
}
