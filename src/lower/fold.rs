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

/// Combines a power of two of vectors, half with half, so it does not matter how the list was rotated.
pub(super) fn tree(emit: &mut Emitter, fold: &Fold, mut vectors: &mut [Value]) -> Value {
    while vectors.len() > 1 {
        let (lower, upper) = vectors.split_at_mut(vectors.len() / 2);
        for (lower, &upper) in lower.iter_mut().zip(&*upper) {
            *lower = emit.combine(fold.prim, fold.identity.dtype(), upper, *lower);
        }
        vectors = lower;
    }
    vectors[0]
}

/// The result, in lane 0.
pub(super) fn total(emit: &mut Emitter, fold: &Fold, accumulators: &mut [Value]) -> Value {
    let (dtype, partials) = (fold.identity.dtype(), tree(emit, fold, accumulators));
    (0..emit.lanes.ilog2()).rev().fold(partials, |partials, step| {
        let [lower, upper] = emit.halves(partials, dtype.size() << (step + 1));
        emit.combine(fold.prim, dtype, upper, lower)
    })
}
