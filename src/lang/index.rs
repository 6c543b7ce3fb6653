//! `x[...]` and `x[...] = value`, by NumPy's rules.

use super::{
    argument::Argument,
    context::Context,
    diagnostic::{Fault, Outcome},
    object::{Brackets, Object, Sequence},
};
use crate::{
    dtype::DType,
    graph::{Index, Layout, ViewOp},
    tensor::{Literal, Tensor},
};

pub(super) const WHOLE: Index = Index::Range { start: None, stop: None, step: 1 };

/// `start:stop:step`. As in Python, a bound may be of any size.
pub(super) fn slice(parts: &[Object], context: &Context) -> Outcome<Object> {
    const FAR: i128 = isize::MAX as i128;
    let part = |at| Option::<i128>::of(&parts[at], context).map(|part| part.map(|part| part.clamp(-FAR, FAR) as isize));
    Ok(Object::Slice(Index::Range { start: part(0)?, stop: part(1)?, step: part(2)?.unwrap_or(1) }.into()))
}

enum Item {
    Basic(Index),
    Positions(Tensor),
    Mask(Tensor),
}

fn items(index: &Object, context: &Context) -> Outcome<Vec<Item>> {
    let item = |object: &Object| {
        let array = match object {
            Object::None => return Ok(Item::Basic(Index::NewAxis)),
            Object::Ellipsis => return Ok(Item::Basic(Index::Ellipsis)),
            Object::Slice(range) => return Ok(Item::Basic(**range)),
            Object::Number(_) => return isize::of(object, context).map(|at| Item::Basic(Index::At(at))),
            Object::Sequence(sequence) => object.to_tensor(sequence.items().is_empty().then_some(DType::I64))?,
            Object::Tensor(tensor) => tensor.clone(),
            other => return Err(other.is_not("an integer, a slice or an array as an index")),
        };
        match array.dtype()? {
            DType::Bool => Ok(Item::Mask(array)),
            dtype if dtype.is_int() => Ok(Item::Positions(array)),
            dtype => Err(Fault::new(format!("an array of {dtype} is not an index")).help("convert it, as in i64(x)")),
        }
    };
    index.untupled().iter().map(item).collect()
}

fn basic(items: &[Item]) -> Option<Vec<Index>> {
    items.iter().map(|item| if let &Item::Basic(index) = item { Some(index) } else { None }).collect()
}

pub(super) fn get(target: &Object, index: &Object, context: &mut Context) -> Outcome<Object> {
    match (target, index) {
        (Object::Tensor(x), _) => Object::from(select(x, &items(index, context)?, context)?).checked(),
        (Object::Sequence(sequence), Object::Slice(range)) => {
            let whole = Layout::dense(&[sequence.items().len()]);
            let picked = ViewOp::Slice([**range].into()).apply(&whole)?.unwrap_or(whole);
            let items = (0..picked.count()).map(|at| sequence.items()[picked.position(at)].clone());
            Object::sequence(sequence.brackets, items)
        }
        (Object::Sequence(sequence), _) => Ok(sequence.items()[position(target, index, context)?].clone()),
        #[cfg(feature = "io")]
        (Object::File(file), Object::Text(name)) => context.making(|_| Ok(file.get(name)?.into())),
        _ => Err(Fault::new(format!("{} cannot be indexed with {}", target.kind(), index.kind()))),
    }
}

fn position(sequence: &Object, index: &Object, context: &Context) -> Outcome<usize> {
    let help = "a list takes one integer or slice; array([...]) takes any index";
    let (length, at) = (sequence.length()? as isize, isize::of(index, context).map_err(|fault| fault.help(help))?);
    if !(-length..length).contains(&at) {
        return Err(Fault::new(format!("index {at} is out of range for {} of length {length}", sequence.kind())));
    }
    Ok(at.rem_euclid(length) as usize)
}

/// What `target` is after `target[index] = value`.
pub(super) fn set(target: Object, index: &Object, value: Object, context: &Context) -> Outcome<Object> {
    let x = match target {
        Object::Tensor(ref x) => x,
        Object::Sequence(mut list) if list.brackets == Brackets::List => {
            let at = position(&Object::Sequence(list.clone()), index, context)?;
            Sequence::make_own(&mut list)?.replace(at, value)?;
            return Ok(Object::Sequence(list));
        }
        other => return Err(Fault::new(format!("the items of {} cannot be assigned to", other.kind()))),
    };
    let (items, value) = (items(index, context)?, value.to_tensor(Some(x.dtype()?))?);
    let changed = match (&items[..], basic(&items)) {
        (_, Some(indices)) => x.with_slice(&indices, value),
        // One value for all needs no look at the mask, so it stays lazy and fuses.
        ([Item::Mask(mask)], _) if value.shape().is_ok_and(<[_]>::is_empty) => x.with_masked(mask, value),
        ([Item::Mask(mask)], _) => x.with_masked(&context.force(mask)?, value),
        _ => scatter(x, &items, &value, context)?,
    };
    Object::from(changed).checked()
}

fn select(x: &Tensor, items: &[Item], context: &Context) -> Outcome<Tensor> {
    Ok(match (items, basic(items)) {
        (_, Some(indices)) => x.slice(&indices),
        ([Item::Positions(positions)], _) => x.take(positions, 0),
        ([Item::Mask(mask)], _) => x.masked(&context.force(mask)?),
        _ => gather(x, items, context)?,
    })
}

/// `0, 1, 2, ...`.
pub(super) fn counting(count: usize) -> Tensor {
    Tensor::arange(0, count, 1, DType::I64)
}

/// For each axis, the positions at which `mask` is set.
pub(super) fn nonzero(mask: &Tensor, context: &Context) -> Outcome<Vec<Tensor>> {
    let mask = context.force(&mask.cast(DType::Bool))?;
    let shape = mask.shape()?;
    let along = |axis: usize| {
        let mut column = vec![1; shape.len() - axis];
        column[0] = shape[axis];
        counting(shape[axis]).reshape(&column).broadcast_to(shape).masked(&mask)
    };
    Ok((0..shape.len()).map(along).collect())
}

/// Indexing with arrays. They broadcast together, and beside them an integer counts as one too.
fn gather(x: &Tensor, items: &[Item], context: &Context) -> Outcome<Tensor> {
    let width = |item: &Item| match item {
        Item::Basic(Index::NewAxis | Index::Ellipsis) => 0,
        Item::Mask(mask) => mask.shape().map_or(1, <[_]>::len),
        _ => 1,
    };
    let unnamed = x.shape()?.len().saturating_sub(items.iter().map(width).sum());
    // The basic indices go first, and leave whole each axis that an array picks from.
    let (mut view, mut picks, mut masks) = (Vec::new(), Vec::new(), Vec::new());
    let (mut axis, mut runs, mut picking) = (0, 0, false);
    for item in items {
        let arrays = match *item {
            Item::Basic(Index::At(at)) => vec![Tensor::from(Literal::from(at))],
            Item::Basic(index) => {
                view.push(index);
                axis += if index == Index::Ellipsis { unnamed } else { 1 };
                picking = false;
                continue;
            }
            Item::Positions(ref positions) => vec![positions.clone()],
            Item::Mask(ref mask) => {
                masks.push((axis, mask.shape()?));
                nonzero(mask, context)?
            }
        };
        runs += usize::from(!std::mem::replace(&mut picking, true));
        for array in arrays {
            view.push(WHOLE);
            picks.push((axis, array));
            axis += 1;
        }
    }
    let x = x.slice(&view);
    let shape = x.shape()?;
    if let Some((axis, mask)) = masks.iter().find(|(axis, mask)| mask.is_empty() || !shape[*axis..].starts_with(mask)) {
        return Err(Fault::new(format!("a mask of shape {mask:?} does not fit axis {axis} of shape {shape:?}")));
    }
    take_together(&x, &picks, runs == 1)
}

/// Picks along several axes at once. The new axes stand where those did, or in front unless `in_place`.
fn take_together(x: &Tensor, picks: &[(usize, Tensor)], in_place: bool) -> Outcome<Tensor> {
    if let [(axis, positions)] = picks {
        return Ok(x.take(positions, *axis as isize));
    }
    let shape = x.shape()?;
    let (picked, mut order): (Vec<_>, Vec<_>) =
        (0..shape.len()).partition(|axis| picks.iter().any(|pick| pick.0 == *axis));
    let place = if in_place { picked[0] } else { 0 };
    let mut merged: Vec<_> = order.iter().map(|&axis| shape[axis]).collect();
    merged.insert(place, picked.iter().map(|&axis| shape[axis]).product());
    order.splice(place..place, picked);
    let order: Vec<_> = order.into_iter().map(|axis| axis as isize).collect();
    // Taking from a count checks each position against its own axis, and resolves the negative ones.
    let flat = picks.iter().fold(Tensor::constant(0i64), |flat, (axis, positions)| {
        flat * Literal::from(shape[*axis]) + counting(shape[*axis]).take(positions, 0)
    });
    Ok(x.transpose(&order[..]).reshape(&merged).take(flat, place as isize))
}

/// Assignment through arrays, as a `take` from the old and the new elements. Of two for one place, the last wins.
fn scatter(x: &Tensor, items: &[Item], value: &Tensor, context: &Context) -> Outcome<Tensor> {
    let shape = x.shape()?;
    let places = counting(shape.iter().product());
    let targets = context.force(&select(&places.reshape(shape), items, context)?)?;
    let value = value.broadcast_to(targets.shape()?);
    let mut sources = places.to_vec::<i64>()?;
    for (source, target) in (sources.len() as i64..).zip(targets.elements()?) {
        sources[target.bits() as usize] = source;
    }
    Ok(Tensor::concat([x, &value], None).take(Tensor::from_vec(sources, shape), 0))
}
