//! Functions that copy elements to new places.

use super::{
    builtin::{Builtin, function},
    view::{between, size_along},
};
use crate::{
    dtype::DType,
    graph::{Axes, check_shape, resolve_axis},
    lang::{
        argument::{Argument, Integers},
        context::Context,
        diagnostic::{Fault, Outcome, quoted},
        index::{counting, nonzero},
        object::Object,
    },
    tensor::{Operand, Tensor},
};

pub(super) fn functions() -> Vec<Builtin> {
    vec![
        function(
            "concat(arrays, axis=0)",
            "Arrays joined along an axis that they have.",
            |arrays: Vec<Tensor>, axis: Option<isize>| Tensor::concat(arrays, axis),
        )
        .alias(&["concatenate", "cat"]),
        function(
            "stack(arrays, axis=0)",
            "Arrays of one shape joined along a new axis.",
            |arrays: Vec<Tensor>, axis| Tensor::stack(arrays, axis),
        ),
        function("vstack(arrays)", "Arrays joined as rows.", |arrays: Vec<Tensor>| {
            at_least(2, &arrays).map(|arrays| Tensor::concat(arrays, 0))
        }),
        function("hstack(arrays)", "Arrays joined as columns, or vectors end to end.", |arrays: Vec<Tensor>| {
            let is_matrix = arrays.first().is_some_and(|first| first.shape().is_ok_and(|shape| shape.len() > 1));
            at_least(1, &arrays).map(|arrays| Tensor::concat(arrays, isize::from(is_matrix)))
        }),
        function(
            "append(x, values, axis=None)",
            "`concat([x, values], axis)`.",
            |x: Tensor, values: Tensor, axis: Option<isize>| Tensor::concat([x, values], axis),
        ),
        function(
            "pad(x, pad_width, mode='constant', constant_values=0)",
            "`x` with a border: one width, a pair, or a pair for each axis. Other modes: edge, reflect, symmetric, wrap.",
            pad,
        ),
        function(
            "take(x, indices, axis=None)",
            "The elements at these positions of an axis. Negative ones count from the end.",
            |x: Tensor, indices: Object, axis: Option<isize>| {
                let is_empty = matches!(&indices, Object::Sequence(list) if list.items().is_empty());
                indices.to_tensor(is_empty.then_some(DType::I64)).map(|indices| x.take(indices, axis))
            },
        ),
        function(
            "nonzero(x)",
            "For each axis, the positions of the elements that are not zero.",
            |context: &mut Context, x: Tensor| Object::tuple(nonzero(&x, context)?),
        ),
        function("tile(x, reps)", "The whole of `x` repeated along each axis.", tile),
        function("repeat(x, repeats, axis=None)", "Each element repeated so many times.", repeat),
        function("roll(x, shift, axis=None)", "The elements moved along an axis, and round its end.", roll),
    ]
}

/// With leading axes of one element, up to this rank.
fn at_least(rank: usize, arrays: &[Tensor]) -> Outcome<Vec<Tensor>> {
    let raise = |x: &Tensor| Ok(x.reshape(&raised(x.shape()?, rank)));
    arrays.iter().map(raise).collect()
}

fn raised(sizes: &[usize], rank: usize) -> Vec<usize> {
    [&vec![1; rank.saturating_sub(sizes.len())], sizes].concat()
}

/// `1`, `(1, 2)` or `((1, 2), (0, 0))`.
struct Widths(Vec<(usize, usize)>);

impl Argument for Widths {
    fn of(object: &Object, context: &Context) -> Outcome<Self> {
        let pair = |object: &Object| match Integers::of(object, context)?.0[..] {
            [both] => Ok((both, both)),
            [before, after] => Ok((before, after)),
            _ => Err(Fault::new("expected one width, a pair, or a pair for each axis")),
        };
        match object.items() {
            Ok(items) if items.iter().any(|item| item.length().is_ok()) => items.iter().map(pair).collect(),
            _ => pair(object).map(|only| vec![only]),
        }
        .map(Self)
    }
}

fn pad(x: Tensor, Widths(widths): Widths, mode: Object, value: Operand) -> Outcome<Tensor> {
    // Which element a position gives, on an axis of `size`. The position may lie outside it.
    let source: fn(Tensor, i64) -> Tensor = match &mode {
        Object::Text(mode) => match &**mode {
            "constant" => return Ok(x.pad(&widths, value)),
            "edge" => |at, size| at.clamp(0, size - 1),
            "wrap" => |at, size| at % size,
            "reflect" => |at, size| size - 1 - (at % (2 * size - 2) - (size - 1)).abs(),
            "symmetric" => |at, size| (&at % (2 * size)).minimum((-1i64 - at) % (2 * size)),
            _ => {
                let fault = Fault::new(format!("pad: there is no mode {}", quoted(mode)));
                return Err(fault.help("the modes are constant, edge, reflect, symmetric and wrap"));
            }
        },
        value => return Ok(x.pad(&widths, value.to_operand()?)),
    };
    let framed = x.pad(&widths, Operand::Absent);
    let sizes = x.shape()?.iter().zip(framed.shape()?).zip(widths.iter().cycle());
    Ok((0..).zip(sizes).fold(x.clone(), |padded, (axis, ((&size, &total), &(before, _)))| {
        if size == total { padded } else { padded.take(source(counting(total) - before, size as i64), axis) }
    }))
}

fn tile(x: Tensor, Integers(reps): Integers<usize>) -> Outcome<Tensor> {
    let (shape, reps) = (raised(x.shape()?, reps.len()), raised(&reps, x.shape()?.len()));
    check_shape(&reps)?;
    (0..shape.len()).try_fold(x.reshape(&shape), |x, axis| repeated(&x, axis, axis, reps[axis]))
}

fn repeat(x: Tensor, times: usize, axis: Option<isize>) -> Outcome<Tensor> {
    let x = if axis.is_some() { x } else { x.flatten() };
    let axis = resolve_axis("repeat", axis.unwrap_or(0), x.shape()?.len())?;
    repeated(&x, axis, axis + 1, times)
}

/// Broadcasts along a new axis at `beside`, and merges that with `axis`.
fn repeated(x: &Tensor, axis: usize, beside: usize, times: usize) -> Outcome<Tensor> {
    let (mut merged, mut spread) = (x.shape()?.to_vec(), x.shape()?.to_vec());
    spread.insert(beside, times);
    merged[axis] = merged[axis].saturating_mul(times);
    Ok(x.expand_dims(Axes::One(beside as isize)).broadcast_to(&spread).reshape(&merged))
}

fn roll(x: Tensor, shift: isize, axis: Option<isize>) -> Outcome<Tensor> {
    let Some(axis) = axis else { return Ok(roll(x.flatten(), shift, Some(0))?.reshape(x.shape()?)) };
    let size = size_along("roll", &x, axis)? as isize;
    let cut = Some(size - shift.rem_euclid(size.max(1)));
    Ok(Tensor::concat([between(&x, axis, cut, None)?, between(&x, axis, None, cut)?], axis))
}
