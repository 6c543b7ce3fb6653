//! Functions that rearrange one array.

use super::builtin::{Builtin, function};
use crate::{
    graph::{Axes, Index, check_shape, resolve_axis},
    lang::{
        argument::{Argument, Integers, Shape},
        context::Context,
        diagnostic::{Fault, Outcome},
        index::WHOLE,
        object::{Object, Sequence},
        syntax::Name,
    },
    tensor::Tensor,
};

pub(super) fn functions() -> Vec<Builtin> {
    vec![
        function(
            "reshape(x, *shape)",
            "The elements in another shape. One size may be -1.",
            |x: Tensor, Integers::<isize>(shape)| x.reshape(&shape),
        ),
        function("flatten(x)", "The elements along one axis.", |x: Tensor| x.flatten()).alias(&["ravel"]),
        function(
            "transpose(x, *axes)",
            "The axes in this order, or reversed.",
            |x: Tensor, Integers::<isize>(axes)| x.transpose(if axes.is_empty() { Axes::All } else { axes[..].into() }),
        )
        .alias(&["permute", "permute_dims"]),
        function("swapaxes(x, axis1, axis2)", "Two axes exchanged.", |x: Tensor, a, b| x.swapaxes(a, b)),
        function("moveaxis(x, source, destination)", "One axis moved to another place.", move_axis),
        function("broadcast_to(x, shape)", "`x` repeated to fill a shape.", |x: Tensor, Shape(shape)| {
            x.broadcast_to(&shape)
        }),
        function("squeeze(x, axis=None)", "Without axes of one element.", |x: Tensor, axes: Axes| x.squeeze(axes)),
        function("expand_dims(x, axis)", "With new axes of one element.", |x: Tensor, Integers::<isize>(axes)| {
            x.expand_dims(&axes[..])
        })
        .alias(&["unsqueeze"]),
        function("flip(x, axis=None)", "Reversed along axes.", |x: Tensor, axes: Axes| x.flip(axes)),
        function("copy(x)", "The same values, laid out row by row.", |x: Tensor| x.contiguous()).alias(&[
            "ascontiguousarray",
            "contiguous",
            "clone",
        ]),
        function(
            "split(x, sections, axis=0)",
            "A tuple of so many equal parts, or of the parts between positions.",
            split,
        ),
        function("meshgrid(*vectors, indexing='xy')", "A tuple of grids, each repeating one vector.", mesh_grid),
    ]
}

/// `x[..., start:stop]`, on any axis.
pub(super) fn between(x: &Tensor, axis: isize, start: Option<isize>, stop: Option<isize>) -> Outcome<Tensor> {
    let mut indices = vec![WHOLE; resolve_axis("slice", axis, x.shape()?.len())?];
    indices.push(Index::Range { start, stop, step: 1 });
    Ok(x.slice(&indices))
}

pub(super) fn size_along(op: &'static str, x: &Tensor, axis: isize) -> Outcome<usize> {
    let shape = x.shape()?;
    Ok(shape[resolve_axis(op, axis, shape.len())?])
}

fn move_axis(x: Tensor, source: isize, destination: isize) -> Outcome<Tensor> {
    let rank = x.shape()?.len();
    let mut order: Vec<_> = (0..rank as isize).collect();
    let moved = order.remove(resolve_axis("moveaxis", source, rank)?);
    order.insert(resolve_axis("moveaxis", destination, rank)?, moved);
    Ok(x.transpose(&order[..]))
}

fn split(context: &mut Context, x: Tensor, sections: Object, axis: isize) -> Outcome<Object> {
    if sections.length().is_err() {
        let parts = usize::of(&sections, context)?;
        Sequence::check_length(parts)?;
        x.part(0, parts, axis).check()?;
        return Object::tuple((0..parts).map(|index| x.part(index, parts, axis)));
    }
    size_along("split", &x, axis)?;
    let cuts = Vec::<isize>::of(&sections, context)?;
    let bounds: Vec<_> = [None].into_iter().chain(cuts.into_iter().map(Some)).chain([None]).collect();
    Object::tuple(bounds.windows(2).map(|pair| between(&x, axis, pair[0], pair[1])).collect::<Outcome<Vec<_>>>()?)
}

fn mesh_grid(vectors: Vec<Tensor>, indexing: Name) -> Outcome<Object> {
    let mut axes: Vec<_> = (0..vectors.len()).collect();
    match &*indexing {
        "xy" if axes.len() > 1 => axes.swap(0, 1),
        "xy" | "ij" => {}
        _ => return Err(Fault::new("meshgrid: the indexing is 'xy' or 'ij'")),
    }
    let sizes =
        axes.iter().map(|&axis| Ok(vectors[axis].shape()?.iter().product())).collect::<Outcome<Vec<usize>>>()?;
    check_shape(&sizes)?;
    Object::tuple(vectors.iter().zip(axes).map(|(vector, axis)| {
        let mut column = vec![1; sizes.len() - axis];
        column[0] = sizes[axis];
        vector.reshape(&column).broadcast_to(&sizes)
    }))
}
