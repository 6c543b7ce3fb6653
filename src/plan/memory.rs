//! Places temporaries so that dead ones are reused, and keeps in-place inputs safe from their outputs.

use std::collections::{BTreeMap, BTreeSet};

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

    let bytes = |index: usize| (temporaries[index].1 * temporaries[index].0.size()).next_multiple_of(64);
    let (mut arena, mut offsets) = (Arena::default(), vec![None; temporaries.len()]);
    for (at, step) in steps.iter().enumerate() {
        for index in used_by(step) {
            if offsets[index].is_none() {
                offsets[index] = Some(arena.take(bytes(index)).ok_or(ErrorKind::OutOfMemory { bytes: usize::MAX })?);
            }
        }
        for index in used_by(step) {
            if let Some(offset) = last_use[index].take_if(|last| *last == at).and(offsets[index]) {
                arena.give_back(offset, bytes(index));
            }
        }
    }
    Ok((offsets.into_iter().map(Option::unwrap_or_default).collect(), arena.peak))
}

/// A best-fit allocator of offsets. Neighbouring gaps merge, so that growing temporaries can reuse dead ones.
#[derive(Default)]
struct Arena {
    /// The size of each gap below `end`, by its offset.
    gaps: BTreeMap<usize, usize>,
    /// The same gaps, as a size and an offset.
    by_size: BTreeSet<(usize, usize)>,
    end: usize,
    peak: usize,
}

impl Arena {
    fn take(&mut self, bytes: usize) -> Option<usize> {
        let Some(&(size, offset)) = self.by_size.range((bytes, 0)..).next() else {
            self.end = self.end.checked_add(bytes)?;
            self.peak = self.peak.max(self.end);
            return Some(self.end - bytes);
        };
        self.close_gap(offset);
        if size > bytes {
            self.give_back(offset + bytes, size - bytes);
        }
        Some(offset)
    }

    fn give_back(&mut self, mut offset: usize, bytes: usize) {
        let end = offset + bytes + self.close_gap(offset + bytes);
        if let Some((&before, &size)) = self.gaps.range(..offset).next_back()
            && before + size == offset
        {
            offset -= self.close_gap(before);
        }
        if end == self.end {
            self.end = offset;
        } else {
            self.gaps.insert(offset, end - offset);
            self.by_size.insert((end - offset, offset));
        }
    }

    /// The size of the gap that was at this offset, or 0.
    fn close_gap(&mut self, offset: usize) -> usize {
        self.gaps.remove(&offset).inspect(|&size| _ = self.by_size.remove(&(size, offset))).unwrap_or(0)
    }
}
