//! Running out of memory.
//!
//! Memory for elements and lists is asked for here, and a refusal is an error. Any other refusal ends a Rust process.
//! The public items let a global allocator tell the two apart, and end the process tidily.
#![forbid(unsafe_code)]

use std::cell::Cell;

use crate::error::{Error, ErrorKind, Result};

thread_local!(static IS_CHECKED: Cell<bool> = const { Cell::new(false) });

/// Whether a refusal of the allocation that this thread is making would become an error.
pub fn is_checked() -> bool {
    IS_CHECKED.get()
}

/// Makes an allocation whose refusal the caller handles.
pub(crate) fn checked<T>(allocate: impl FnOnce() -> T) -> T {
    IS_CHECKED.set(true);
    let outcome = allocate();
    IS_CHECKED.set(false);
    outcome
}

/// `Vec::reserve`.
pub(crate) fn reserve<T>(items: &mut Vec<T>, more: usize) -> Result<()> {
    let bytes = items.len().saturating_add(more).saturating_mul(size_of::<T>());
    checked(|| items.try_reserve(more)).map_err(|_| ErrorKind::OutOfMemory { bytes }.into())
}

/// `Vec::with_capacity`.
pub(crate) fn with_capacity<T>(count: usize) -> Result<Vec<T>> {
    let mut items = Vec::new();
    reserve(&mut items, count).map(|()| items)
}

/// `Iterator::collect`.
pub(crate) fn collect<T>(items: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>> {
    let mut all = with_capacity(items.len())?;
    all.extend(items);
    Ok(all)
}

/// `Iterator::collect`, for items that may fail.
pub(crate) fn try_collect<T, E: From<Error>>(items: impl ExactSizeIterator<Item = Result<T, E>>) -> Result<Vec<T>, E> {
    let mut all = with_capacity(items.len())?;
    for item in items {
        all.push(item?);
    }
    Ok(all)
}
