//! Vectors as long as a program asks for, where a lack of memory is an error.

use super::diagnostic::Outcome;
use crate::error::{Error, ErrorKind};

pub(super) fn reserve<T>(items: &mut Vec<T>, more: usize) -> Outcome<()> {
    let bytes = items.len().saturating_add(more).saturating_mul(size_of::<T>());
    items.try_reserve(more).map_err(|_| Error::from(ErrorKind::OutOfMemory { bytes }).into())
}

pub(super) fn collect<T>(items: impl ExactSizeIterator<Item = Outcome<T>>) -> Outcome<Vec<T>> {
    let mut all = Vec::new();
    reserve(&mut all, items.len())?;
    for item in items {
        all.push(item?);
    }
    Ok(all)
}
