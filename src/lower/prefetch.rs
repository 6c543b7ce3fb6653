//! What each hot loop asks the caches for, so that memory is busy while it computes.

use super::schedule::Schedule;
use crate::{
    dtype::DType,
    plan::nest::{Pass, Span, StoreKind},
    prim::{Id, Program},
};

/// A body with this many instructions for each load is slower than memory, and has room for more.
const HEAVY_BODY: usize = 8;

/// How far ahead a loop asks for data that is too large for the caches.
const DISTANCE: usize = 2048;

/// An operand, at the loop's own column.
pub(super) struct Prefetch {
    pub operand: u32,
    pub dtype: DType,
    /// In the row that the next call will have in the current one's place.
    pub next_rows: bool,
    /// The bytes further on.
    pub distance: usize,
}

pub(super) fn plan(program: &Program, passes: &[Pass], schedules: &mut [Schedule]) {
    let Some(last) = passes.last() else { return };
    let is_streaming = last.stores.iter().any(|store| store.kind == StoreKind::Streaming);
    let prefetch =
        |operand, id: Id, next_rows, distance| Prefetch { operand, dtype: program[id].dtype, next_rows, distance };
    let loads = schedules[0].loads.clone();
    let inputs =
        |next_rows, distance| loads.iter().map(|load| prefetch(load.operand, load.id, next_rows, distance)).collect();
    let is_heavy = |schedule: &Schedule| schedule.stages.instructions() >= HEAVY_BODY * schedule.loads.len();

    // Only the first pass reads memory, and only the last writes it. So the heaviest later pass asks for the next
    // rows' inputs, and for these rows' outputs.
    let later = (1..passes.len()).filter(|&index| passes[index].span != Span::Blocks);
    let work = |&index: &usize| {
        (schedules[index].stages.instructions() + passes[index].folds.len())
            .saturating_sub(schedules[index].loads.len())
    };
    match later.rev().max_by_key(work) {
        Some(middle) if middle + 1 < passes.len() => {
            let outputs = last.stores.iter().filter(|_| !is_streaming);
            schedules[middle].prefetches = inputs(true, 0);
            schedules[middle].prefetches.extend(outputs.map(|store| prefetch(store.operand, store.value, false, 0)));
        }
        Some(last) if is_streaming || is_heavy(&schedules[last]) => schedules[last].prefetches = inputs(true, 0),
        None if is_streaming && is_heavy(&schedules[0]) => schedules[0].prefetches = inputs(false, DISTANCE),
        _ => {}
    }
}
