//! The accumulators of a pass's folds.

use cranelift_codegen::ir::Value;

use super::emit::Emitter;
use crate::plan::nest::Fold;

/// All the accumulators lie in one list, fold after fold, which the loops pass from block to block.
#[derive(Clone, Copy)]
pub(super) struct Folds<'a> {
    pub folds: &'a [Fold],
    pub counts: &'a [usize],
}

impl<'a> Folds<'a> {
    pub(super) fn start(self, emit: &mut Emitter) -> Vec<Value> {
        let identities = self.folds.iter().zip(self.counts);
        identities.flat_map(|(fold, &count)| vec![emit.constant(fold.identity); count]).collect()
    }

    /// Each fold with its own accumulators.
    pub(super) fn split(self, mut all: &mut [Value]) -> impl Iterator<Item = (&'a Fold, &mut [Value])> {
        let own = move |&count| all.split_off_mut(..count).expect("the list holds every fold's accumulators");
        self.folds.iter().zip(self.counts.iter().map(own))
    }
}

/// Takes a vector into the first accumulator.
pub(super) fn accumulate(emit: &mut Emitter, fold: &Fold, accumulators: &mut [Value], value: Value) {
    accumulators[0] = emit.combine(fold.prim, fold.identity.dtype(), value, accumulators[0]);
}

/// The result, in lane 0. Halves are combined all the way down, so it does not matter how the list was rotated.
pub(super) fn total(emit: &mut Emitter, fold: &Fold, mut accumulators: &mut [Value]) -> Value {
    let dtype = fold.identity.dtype();
    while accumulators.len() > 1 {
        let (lower, upper) = accumulators.split_at_mut(accumulators.len() / 2);
        for (lower, &upper) in lower.iter_mut().zip(&*upper) {
            *lower = emit.combine(fold.prim, dtype, upper, *lower);
        }
        accumulators = lower;
    }
    (0..emit.lanes.ilog2()).rev().fold(accumulators[0], |partials, step| {
        let [lower, upper] = emit.halves(partials, dtype.size() << (step + 1));
        emit.combine(fold.prim, dtype, upper, lower)
    })
}
