//! The shape of each op's result.

use super::{
    Op, Reduction, Shape,
    axes::resolve_axis,
    layout::{check_shape, per_axis},
};
use crate::error::{Error, ErrorKind, Result};

/// The shape that two shapes broadcast to. It is not checked against the limits.
pub(crate) fn broadcast_shapes(op: &'static str, lhs: &[usize], rhs: &[usize]) -> Result<Shape> {
    let mut shape = Shape::from_slice(if lhs.len() >= rhs.len() { lhs } else { rhs });
    let pairs = lhs.iter().rev().zip(rhs.iter().rev());
    for (back, (size, (&left, &right))) in shape.iter_mut().rev().zip(pairs).enumerate() {
        if left != right && left != 1 && right != 1 {
            let axis = !(back as isize);
            return Err(ErrorKind::Broadcast { op, lhs: lhs.into(), rhs: rhs.into(), axis, left, right }.into());
        }
        *size = if left == 1 { right } else { left };
    }
    Ok(shape)
}

impl Op {
    /// The result's shape, for operands that [`Op::result_dtype`] accepts.
    pub(crate) fn result_shape(&self, args: &[&[usize]]) -> Result<Shape> {
        let op = self.name();
        let Some(&first) = args.first() else { return Ok(Shape::new()) };
        let refuse = |cause: String| Err(Error::argument(op, cause));
        let mut shape = per_axis(first.len(), |axis| first[axis]);
        match self {
            Self::Input(_) | Self::Constant(_) => unreachable!("{op} has no operands"),
            Self::Lanewise(_) if args.iter().all(|arg| arg.is_empty() || arg.iter().eq(first)) => return Ok(shape),
            Self::Lanewise(_) => {
                shape = args[1..].iter().try_fold(shape, |lhs, rhs| broadcast_shapes(op, &lhs, rhs))?
            }
            Self::View(view) => return view.shape(first),
            Self::Reduce { reduction, axes, keepdims } => {
                let set = axes.resolve(op, first.len())?;
                let has_identity =
                    matches!(reduction, Reduction::Sum | Reduction::WeightSum | Reduction::Prod | Reduction::NanMax);
                if set.count(first) == 0 && !has_identity {
                    return refuse(format!("shape {first:?} has no elements along axis {axes}, so there is no answer"));
                }
                let size = |axis| if set.contains(axis) { keepdims.then_some(1) } else { Some(first[axis]) };
                shape = (0..first.len()).filter_map(size).collect();
            }
            Self::Count { axes, .. } => return axes.resolve(op, first.len()).map(|_| Shape::new()),
            &Self::Cumsum { axis } => drop(resolve_axis(op, axis, first.len())?),
            Self::Matmul => shape = matmul(first, args[1])?,
            &Self::Concat { axis } => {
                let axis = resolve_axis(op, axis, first.len())?;
                for part in &args[1..] {
                    if part.len() != first.len() || (0..first.len()).any(|at| at != axis && part[at] != first[at]) {
                        return refuse(format!("shapes {first:?} and {part:?} differ other than along axis {axis}"));
                    }
                    shape[axis] = shape[axis].saturating_add(part[axis]);
                }
            }
            Self::Pad { widths } => {
                if widths.len() != 1 && widths.len() != first.len() {
                    return refuse(format!("{} pairs of widths do not fit shape {first:?}", widths.len()));
                }
                if !args[1].is_empty() {
                    return refuse(format!("the value has shape {:?}, and must be a scalar", args[1]));
                }
                for (size, &(before, after)) in shape.iter_mut().zip(widths.iter().cycle()) {
                    *size = size.saturating_add(before).saturating_add(after);
                }
            }
            &Self::Take { axis } => {
                let axis = resolve_axis(op, axis, first.len())?;
                shape = [&first[..axis], args[1], &first[axis + 1..]].concat().into();
            }
        }
        check_shape(&shape).map(|()| shape)
    }
}

/// A vector is a row on the left and a column on the right, and that axis is not in the result.
fn matmul(lhs: &[usize], rhs: &[usize]) -> Result<Shape> {
    let refuse =
        |cause: String| Err(Error::argument("matmul", format!("cannot multiply shapes {lhs:?} and {rhs:?}: {cause}")));
    if lhs.is_empty() || rhs.is_empty() {
        return refuse("a scalar is not a matrix\nhelp: scale with *".into());
    }
    let (left_batch, left) = lhs.split_at(lhs.len().saturating_sub(2));
    let (right_batch, right) = rhs.split_at(rhs.len().saturating_sub(2));
    let (rows, columns) = left.split_at(left.len() - 1);
    if columns[0] != right[0] {
        return refuse(format!("the left has {} columns and the right has {} rows", columns[0], right[0]));
    }
    let Ok(mut shape) = broadcast_shapes("matmul", left_batch, right_batch) else {
        return refuse(format!("the batch shapes {left_batch:?} and {right_batch:?} do not broadcast"));
    };
    shape.extend(rows.iter().chain(&right[1..]).copied());
    Ok(shape)
}
