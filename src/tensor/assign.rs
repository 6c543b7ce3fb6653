//! NumPy's `x[mask]`, and its assignments as functions that give a new tensor.

use super::{Operand, Tensor};
use crate::{
    allocation,
    dtype::DType,
    error::{Error, Result},
    graph::{Index, Layout, Shape, ViewOp},
};

const ASSIGN: &str = "assign";

impl Tensor {
    /// What the tensor would be after `x[indices] = value`. The value is cast to its dtype and broadcast.
    #[track_caller]
    pub fn with_slice(&self, indices: &[Index], value: impl Into<Operand>) -> Self {
        Self::defer(assign_slice(self, indices, value.into()))
    }

    /// `x[mask]`: the entries where a bool mask over the leading axes holds, along one axis.
    /// The shape depends on the mask's elements, so the mask is evaluated now.
    #[track_caller]
    pub fn masked(&self, mask: &Self) -> Self {
        Self::defer(select(self, mask))
    }

    /// What the tensor would be after `x[mask] = value`. The value is cast to its dtype and broadcast to the shape
    /// of `x[mask]`. If it has an entry for each place that is set, the mask is evaluated now.
    #[track_caller]
    pub fn with_masked(&self, mask: &Self, value: impl Into<Operand>) -> Self {
        Self::defer(assign_masked(self, mask, value.into()))
    }
}

/// Gathers the value out to the tensor's shape, and selects it where the slice reaches.
#[track_caller]
fn assign_slice(x: &Tensor, indices: &[Index], value: Operand) -> Result<Tensor> {
    let shape = x.shape_for(ASSIGN)?;
    let target = ViewOp::Slice(indices.into()).shape(shape)?;
    let value = value.into_tensor(ASSIGN, x.dtype()?)?;
    let mut sizes = aligned(value.shape_for(ASSIGN)?, &target)?.into_iter();

    // An index and a size of the value for each axis of `x`.
    let named = indices.iter().filter(|index| matches!(index, Index::At(_) | Index::Range { .. })).count();
    let rest = (!indices.contains(&Index::Ellipsis)).then_some(&Index::Ellipsis);
    let mut axes = Vec::new();
    for &index in indices.iter().chain(rest) {
        match index {
            Index::At(_) => axes.push((index, 1)),
            Index::Range { .. } => axes.extend(sizes.next().map(|size| (index, size))),
            Index::NewAxis => drop(sizes.next()),
            Index::Ellipsis => {
                axes.extend(sizes.by_ref().take(shape.len() - named).map(|size| (Index::from(..), size)))
            }
        }
    }

    let mut spread = value.reshape(&axes.iter().map(|&(_, size)| size).collect::<Shape>());
    if target.contains(&0) {
        return Ok(x.clone());
    }
    let mut inside = Tensor::constant(true);
    for (axis, &(index, size)) in axes.iter().enumerate().filter(|(_, (index, _))| *index != Index::from(..)) {
        let reached = ViewOp::Slice([index].into()).apply(&Layout::dense(&[shape[axis]]))?.expect("a slice is a view");
        let places = (0..reached.count()).map(|entry| reached.position(entry));
        let mut mask = allocation::collect(std::iter::repeat_n(false, shape[axis]))?;
        places.clone().for_each(|place| mask[place] = true);
        let mut along = Shape::from_elem(1, shape.len());
        along[axis] = shape[axis];
        inside &= Tensor::from_vec(mask, &along);
        if size > 1 {
            let mut entries = allocation::collect(std::iter::repeat_n(0, shape[axis]))?;
            places.enumerate().for_each(|(entry, place)| entries[place] = entry as i64);
            spread = spread.take(Tensor::from(entries), axis as isize);
        }
    }
    Ok(inside.r#where(spread, x))
}

#[track_caller]
fn select(x: &Tensor, mask: &Tensor) -> Result<Tensor> {
    let entry = entry_shape("index", x, mask)?;
    let mut places = allocation::with_capacity(flags(mask)?.filter(|&set| set).count())?;
    places.extend((0i64..).zip(flags(mask)?).filter_map(|(place, set)| set.then_some(place)));
    let entries = x.reshape(&[&[flags(mask)?.len()], entry].concat());
    Ok(entries.take(Tensor::from(places), 0))
}

#[track_caller]
fn assign_masked(x: &Tensor, mask: &Tensor, value: Operand) -> Result<Tensor> {
    let (entry, places) = (entry_shape(ASSIGN, x, mask)?, mask.shape()?);
    let value = value.into_tensor(ASSIGN, x.dtype()?)?;
    let given = value.shape_for(ASSIGN)?;
    let is_shared = given.iter().rev().skip(entry.len()).all(|&size| size == 1);
    let count = if is_shared { 1 } else { flags(mask)?.filter(|&set| set).count() };
    let mut spread = value.reshape(&aligned(given, &[&[count], entry].concat())?);
    if count == 0 {
        return Ok(x.clone());
    }
    if is_shared {
        spread = spread.squeeze(0);
    } else {
        let mut seen = 0i64;
        let entries = allocation::collect(flags(mask)?.map(|set| {
            seen += i64::from(set);
            (seen - 1).max(0)
        }))?;
        spread = spread.take(Tensor::from_vec(entries, places), 0);
    }
    Ok(mask.reshape(&[places, &vec![1; entry.len()]].concat()).r#where(spread, x))
}

#[track_caller]
fn flags(mask: &Tensor) -> Result<impl ExactSizeIterator<Item = bool>> {
    Ok(mask.elements()?.map(|flag| flag.bits() != 0))
}

/// The axes of `x` that the mask does not cover.
#[track_caller]
fn entry_shape<'a>(op: &'static str, x: &'a Tensor, mask: &Tensor) -> Result<&'a [usize]> {
    let (shape, covered, dtype) = (x.shape_for(op)?, mask.shape_for(op)?, mask.dtype()?);
    if dtype != DType::Bool {
        return Err(Error::argument(op, format!("the mask is {dtype}, not bool")));
    }
    let refusal =
        || Error::argument(op, format!("a mask of shape {covered:?} does not match the start of shape {shape:?}"));
    shape.strip_prefix(covered).ok_or_else(refusal)
}

/// A value's shape at the rank of the target that it broadcasts to. NumPy allows spare leading axes of one element.
fn aligned(value: &[usize], target: &[usize]) -> Result<Shape> {
    let (spare, own) = value.split_at(value.len().saturating_sub(target.len()));
    let shape: Shape = std::iter::repeat_n(1, target.len() - own.len()).chain(own.iter().copied()).collect();
    if spare.iter().any(|&size| size != 1) || shape.iter().zip(target).any(|(&own, &size)| own != size && own != 1) {
        return Err(Error::argument(ASSIGN, format!("a value of shape {value:?} does not broadcast to {target:?}")));
    }
    Ok(shape)
}
