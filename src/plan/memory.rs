//! Places temporaries so that dead ones are reused, and keeps in-place inputs safe from their outputs.

use std::collections::BTreeSet;

use super::{Memory, Step, stream::Stream};
use crate::{
    dtype::DType,
    error::{ErrorKind, Result},
};

impl Step {
    /// Each memory that the step touches, and whether it writes it.
    fn touches(&self) -> Vec<(Memory, bool)> {
        match self {
            Self::Loops(nest) => nest
                .streams
                .iter()
                .filter_map(|stream| Some((stream.access.as_ref()?.memory, stream.is_written)))
                .collect(),
            Self::Routine(call) => {
                call.args.iter().map(|(arg, _)| (arg.memory, false)).chain([(call.result.memory, true)]).collect()
            }
        }
    }

    /// Whether each element of `input` is read only to compute the element of `output` that lies on it.
    fn updates_in_place(&self, input: Memory, output: Memory) -> bool {
        let Self::Loops(nest) = self else { return false };
        let on = |memory| {
            nest.streams
                .iter()
                .filter(move |stream| stream.access.as_ref().is_some_and(|access| access.memory == memory))
        };
        let place = |stream: &Stream| stream.access.as_ref().map(|access| (access.offset, access.strides.clone()));
        on(output).all(|written| written.fill.is_none() && on(input).all(|read| place(read) == place(written)))
    }
}

/// Whether the steps would read an element of `input` after overwriting it, if it were the same memory as `output`.
pub(super) fn clobbers(steps: &[Step], input: Memory, output: Memory) -> bool {
    let first_write = steps.iter().position(|step| step.touches().contains(&(output, true)));
    let last_read = steps.iter().rposition(|step| step.touches().contains(&(input, false)));
    first_write
        .zip(last_read)
        .is_some_and(|(write, read)| write < read || write == read && !steps[read].updates_in_place(input, output))
}

/// The byte offset of each temporary in one arena, and the arena's size.
pub(super) fn place_temporaries(steps: &[Step], temporaries: &[(DType, usize)]) -> Result<(Vec<usize>, usize)> {
    let used_by = |step: &Step| {
        step.touches()
            .into_iter()
            .filter_map(|(memory, _)| if let Memory::Temporary(index) = memory { Some(index) } else { None })
    };
    let mut last_use = vec![None; temporaries.len()];
    for (at, step) in steps.iter().enumerate() {
        used_by(step).for_each(|index| last_use[index] = Some(at));
    }

    // Each slot is a size and an offset.
    let mut slots: Vec<Option<(usize, usize)>> = vec![None; temporaries.len()];
    let mut free = BTreeSet::new();
    let mut end = 0usize;
    for (at, step) in steps.iter().enumerate() {
        for index in used_by(step) {
            if slots[index].is_some() {
                continue;
            }
            let (dtype, count) = temporaries[index];
            let bytes = (count * dtype.size()).next_multiple_of(64);
            // A slot far larger than needed is left for a temporary that needs it.
            let reused = free.range((bytes, 0)..(bytes.saturating_mul(4), 0)).next().copied();
            slots[index] = Some(reused.unwrap_or((bytes, end)));
            match reused {
                Some(slot) => drop(free.remove(&slot)),
                None => end = end.checked_add(bytes).ok_or(ErrorKind::OutOfMemory { bytes: usize::MAX })?,
            }
        }
        for index in used_by(step).filter(|&index| last_use[index] == Some(at)) {
            free.extend(slots[index]);
        }
    }
    Ok((slots.into_iter().map(|slot| slot.map_or(0, |(_, offset)| offset)).collect(), end))
}
