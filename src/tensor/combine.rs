//! Ops that build a tensor from several: matrix products, joining, padding and picking.

use super::{Arg, Args, Operand, Tensor};
use crate::{
    dtype::DType,
    error::{Error, Result},
    graph::{Op, check_shape, resolve_axis},
};

impl Tensor {
    /// NumPy's `a @ b`: a product of matrices on the last two axes, with the others broadcast.
    /// A vector is a row on the left and a column on the right.
    #[track_caller]
    pub fn matmul(&self, other: impl AsRef<Self>) -> Self {
        Self::defer(promoting(Op::Matmul, vec![self.into(), other.as_ref().into()]))
    }

    /// Joins tensors along an axis that they have, or with `None` all their elements in a row.
    #[track_caller]
    pub fn concat(tensors: impl IntoIterator<Item = impl AsRef<Self>>, axis: impl Into<Option<isize>>) -> Self {
        let axis = axis.into();
        let parts = tensors.into_iter().map(|tensor| tensor.as_ref().along(axis).0.into()).collect();
        Self::defer(promoting(Op::Concat { axis: axis.unwrap_or(0) }, parts))
    }

    /// Joins tensors of one shape along a new axis.
    #[track_caller]
    pub fn stack(tensors: impl IntoIterator<Item = impl AsRef<Self>>, axis: isize) -> Self {
        let tensors: Vec<_> = tensors.into_iter().collect();
        Self::defer(check_stack(&tensors, axis).and_then(|()| {
            let parts = tensors.iter().map(|tensor| tensor.as_ref().expand_dims(axis).into()).collect();
            promoting(Op::Concat { axis }, parts)
        }))
    }

    /// Surrounds the tensor with `value`, cast to its dtype. `None` is zero.
    /// There is a width before and after for each axis, or one pair for all.
    #[track_caller]
    pub fn pad(&self, widths: &[(usize, usize)], value: impl Into<Operand>) -> Self {
        Self::defer(self.node().and_then(|node| {
            let value = value.into().or(0.0).into_arg("pad", node.dtype)?;
            Self::lazy(Op::Pad { widths: widths.into() }, Args::from_iter([Arg::Node(node.clone()), value]))
        }))
    }

    /// Picks along an axis, or with `None` from all elements in a row. The axes of `indices` take that axis's place.
    /// Negative indices count from the end. One that is out of range is an error when the tensor is evaluated.
    #[track_caller]
    pub fn take(&self, indices: impl Into<Operand>, axis: impl Into<Option<isize>>) -> Self {
        let ((x, axis), indices) = (self.along(axis.into()), indices.into());
        Self::defer(x.node().and_then(|node| {
            let dtype = Operand::promoted([&indices])?.or(indices.number().map(|number| number.default_dtype()));
            let indices = indices.into_arg("take", dtype.unwrap_or(DType::I64))?;
            Self::lazy(Op::Take { axis }, Args::from_iter([Arg::Node(node.clone()), indices]))
        }))
    }
}

fn promoting(op: Op, operands: Vec<Operand>) -> Result<Tensor> {
    let dtype =
        Operand::promoted(&operands)?.ok_or_else(|| Error::argument(op.name(), "it needs at least one tensor"))?;
    let args = operands.into_iter().map(|operand| operand.into_arg(op.name(), dtype)).collect::<Result<_>>()?;
    Tensor::lazy(op, args)
}

fn check_stack(tensors: &[impl AsRef<Tensor>], axis: isize) -> Result<()> {
    let refuse = |cause: String| Err(Error::argument("stack", cause));
    if tensors.is_empty() {
        return refuse("it needs at least one tensor".into());
    }
    tensors.iter().try_for_each(|tensor| tensor.as_ref().check())?;
    let mut shapes = tensors.iter().filter_map(|tensor| tensor.as_ref().known_shape());
    let Some(first) = shapes.next() else { return Ok(()) };
    match shapes.find(|&shape| shape != first) {
        Some(other) => refuse(format!("shapes {first:?} and {other:?} differ")),
        None => check_shape(&[first, &[1]].concat()).and(resolve_axis("stack", axis, first.len() + 1).map(drop)),
    }
}
