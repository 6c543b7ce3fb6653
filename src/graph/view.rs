//! Ops that rearrange a tensor without computing anything.

use std::{fmt, sync::Arc};

use super::{Axes, Layout, MAX_RANK, Shape, axes::resolve_axis, layout::check_shape};
use crate::error::{Error, Result};

/// An op that changes only the layout. Each has the meaning of NumPy's function of that name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ViewOp {
    /// `x[...]` with basic indices.
    Slice(Arc<[Index]>),
    /// One size may be -1.
    Reshape(Arc<[isize]>),
    /// The axes in this order, or reversed if it is [`Axes::All`].
    Transpose(Axes),
    /// Exchanges two axes.
    SwapAxes(isize, isize),
    /// Repeats axes of one element, and adds leading axes.
    BroadcastTo(Arc<[usize]>),
    /// Removes axes of one element.
    Squeeze(Axes),
    /// Adds axes of one element, at these places of the result.
    ExpandDims(Axes),
    /// Reverses the order along these axes.
    Flip(Axes),
    /// One of the equal parts that `split` gives.
    #[allow(missing_docs)]
    Part { index: usize, parts: usize, axis: isize },
}

/// One item between the brackets of `x[...]`, with Python's meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Index {
    /// One position. The axis goes.
    At(isize),
    /// `start:stop:step`.
    #[allow(missing_docs)]
    Range { start: Option<isize>, stop: Option<isize>, step: isize },
    /// A new axis of one element.
    NewAxis,
    /// All the axes that the other items leave.
    Ellipsis,
}

impl ViewOp {
    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::Slice(_) => "slice",
            Self::Reshape(_) => "reshape",
            Self::Transpose(_) => "transpose",
            Self::SwapAxes(..) => "swapaxes",
            Self::BroadcastTo(_) => "broadcast_to",
            Self::Squeeze(_) => "squeeze",
            Self::ExpandDims(_) => "expand_dims",
            Self::Flip(_) => "flip",
            Self::Part { .. } => "split",
        }
    }

    /// The layout of the result over the same buffer. `None` for a reshape that strides cannot express.
    pub(crate) fn apply(&self, layout: &Layout) -> Result<Option<Layout>> {
        let (op, shape, rank) = (self.name(), layout.shape(), layout.shape.len());
        let refuse = |cause: String| Err(Error::argument(op, cause));
        let pick = |axes: &mut dyn Iterator<Item = usize>| {
            Layout::from_axes(axes.map(|axis| (shape[axis], layout.strides[axis])), layout.offset)
        };
        let viewed = match self {
            Self::Slice(indices) => slice(layout, indices)?,
            Self::Reshape(sizes) => return Ok(layout.reshaped(&fill_in(shape, sizes)?)),
            Self::Transpose(Axes::All) => pick(&mut (0..rank).rev()),
            Self::Transpose(axes) => {
                let order = axes.listed();
                if order.len() != rank {
                    return refuse(format!("axes {order:?} do not name each axis of shape {shape:?} once"));
                }
                axes.resolve(op, rank)?;
                pick(&mut order.iter().map(|axis| axis.rem_euclid(rank as isize) as usize))
            }
            &Self::SwapAxes(a, b) => {
                let mut order: Shape = (0..rank).collect();
                order.swap(resolve_axis(op, a, rank)?, resolve_axis(op, b, rank)?);
                pick(&mut order.into_iter())
            }
            Self::BroadcastTo(target) => {
                let fits = |(&own, &wanted): (&usize, &usize)| own == wanted || own == 1;
                if target.len() < rank || !shape.iter().rev().zip(target.iter().rev()).all(fits) {
                    return refuse(format!("shape {shape:?} does not broadcast to {target:?}"));
                }
                layout.broadcast(target)
            }
            Self::Squeeze(axes) => {
                let set = axes.resolve(op, rank)?;
                if *axes != Axes::All && set.count(shape) != 1 {
                    return refuse(format!("axis {axes} of shape {shape:?} does not have size 1"));
                }
                pick(&mut (0..rank).filter(|&axis| !set.contains(axis) || shape[axis] != 1))
            }
            Self::ExpandDims(axes) => {
                let rank = rank + axes.listed().len().min(MAX_RANK);
                let (set, mut own) = (axes.resolve(op, rank)?, layout.axes());
                let axes = (0..rank).filter_map(|axis| if set.contains(axis) { Some((1, 0)) } else { own.next() });
                Layout::from_axes(axes, layout.offset)
            }
            Self::Flip(axes) => {
                let set = axes.resolve(op, rank)?;
                let flip = |layout: Layout, axis| layout.narrowed(axis, shape[axis].saturating_sub(1), shape[axis], -1);
                (0..rank).filter(|&axis| set.contains(axis)).fold(layout.clone(), flip)
            }
            &Self::Part { index, parts, axis } => {
                let axis = resolve_axis(op, axis, rank)?;
                if shape[axis].checked_rem(parts) != Some(0) {
                    return refuse(format!("an axis of {} does not divide into {parts} equal parts", shape[axis]));
                }
                if index >= parts {
                    return refuse(format!("there is no part {index} of {parts}"));
                }
                layout.clone().narrowed(axis, shape[axis] / parts * index, shape[axis] / parts, 1)
            }
        };
        check_shape(viewed.shape())?;
        Ok(Some(if viewed.count() == 0 { Layout::dense(viewed.shape()) } else { viewed }))
    }

    /// The shape of the result.
    pub(crate) fn shape(&self, shape: &[usize]) -> Result<Shape> {
        Ok(self.apply(&Layout::dense(shape))?.expect("a contiguous layout takes any shape").shape)
    }
}

/// Works out the size given as -1.
fn fill_in(shape: &[usize], sizes: &[isize]) -> Result<Shape> {
    let refuse =
        |cause: &str| Err(Error::argument("reshape", format!("shape {shape:?} cannot become {sizes:?}: {cause}")));
    if sizes.iter().any(|&size| size < -1) || sizes.iter().filter(|&&size| size == -1).count() > 1 {
        return refuse("only one size may be negative, and it must be -1");
    }
    let mut filled: Shape = sizes.iter().map(|size| size.unsigned_abs()).collect();
    check_shape(&filled)?;
    let (count, given) = (shape.iter().product::<usize>(), filled.iter().product::<usize>());
    match sizes.iter().position(|&size| size == -1) {
        Some(free) if given > 0 && count % given == 0 => filled[free] = count / given,
        None if given == count => {}
        _ => return refuse(&format!("it has {count} elements")),
    }
    Ok(filled)
}

fn slice(layout: &Layout, indices: &[Index]) -> Result<Layout> {
    let shape = layout.shape();
    let refuse = |cause: String| Err(Error::argument("slice", cause));
    let named = indices.iter().filter(|index| matches!(index, Index::At(_) | Index::Range { .. })).count();
    if named > shape.len() {
        return refuse(format!("{named} indices are too many for shape {shape:?}"));
    }
    if indices.iter().filter(|&&index| index == Index::Ellipsis).count() > 1 {
        return refuse("only one index may be an ellipsis".into());
    }
    let (mut narrowed, mut axis) = (layout.clone(), 0);
    // For each axis of the result, the axis that it comes from.
    let mut sources = Vec::new();
    for &index in indices {
        match index {
            Index::NewAxis => sources.push(None),
            Index::Ellipsis => {
                sources.extend((axis..axis + shape.len() - named).map(Some));
                axis += shape.len() - named;
            }
            Index::At(at) => {
                let size = shape[axis] as isize;
                if !(-size..size).contains(&at) {
                    return refuse(format!("index {at} is out of range for axis {axis} of shape {shape:?}"));
                }
                narrowed = narrowed.narrowed(axis, at.rem_euclid(size) as usize, 1, 1);
                axis += 1;
            }
            Index::Range { step: 0, .. } => return refuse("the step is zero".into()),
            Index::Range { start, stop, step } => {
                let size = shape[axis] as isize;
                let (first, end) = if step > 0 { (0, size) } else { (size - 1, -1) };
                let clamp = |at: isize| (if at < 0 { at + size } else { at }).clamp(first.min(end), first.max(end));
                let (start, stop) = (start.map_or(first, clamp), stop.map_or(end, clamp));
                let count = (((stop - start) * step.signum()).max(0) as usize).div_ceil(step.unsigned_abs());
                narrowed = narrowed.narrowed(axis, start as usize, count, step);
                sources.push(Some(axis));
                axis += 1;
            }
        }
    }
    sources.extend((axis..shape.len()).map(Some));
    let axes =
        sources.into_iter().map(|source| source.map_or((1, 0), |axis| (narrowed.shape[axis], narrowed.strides[axis])));
    Ok(Layout::from_axes(axes, narrowed.offset))
}

impl fmt::Display for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bound = |bound: Option<isize>| bound.map(|at| at.to_string()).unwrap_or_default();
        match *self {
            Self::At(at) => write!(f, "{at}"),
            Self::Range { start, stop, step: 1 } => write!(f, "{}:{}", bound(start), bound(stop)),
            Self::Range { start, stop, step } => write!(f, "{}:{}:{step}", bound(start), bound(stop)),
            Self::NewAxis => f.write_str("None"),
            Self::Ellipsis => f.write_str("..."),
        }
    }
}

/// The arguments alone.
impl fmt::Display for ViewOp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Slice(indices) => {
                write!(f, "[{}]", indices.iter().map(Index::to_string).collect::<Vec<_>>().join(", "))
            }
            Self::Reshape(sizes) => write!(f, "{sizes:?}"),
            Self::BroadcastTo(sizes) => write!(f, "{sizes:?}"),
            Self::Part { index, parts, axis } => write!(f, "part {index} of {parts}, axis={axis}"),
            Self::SwapAxes(a, b) => write!(f, "{a}, {b}"),
            Self::Transpose(axes) | Self::Squeeze(axes) | Self::ExpandDims(axes) | Self::Flip(axes) => {
                write!(f, "{axes}")
            }
        }
    }
}
