//! Runs a reducing kernel with a different row in each lane.
//!
//! That needs no loop form of its own. Each pass becomes an elementwise sweep down a tile, and a running total
//! is an operand that is both read and written, with a row stride of 0.

use super::{
    body::{Action, Body},
    tiling::{Stream, Sweep},
};
use crate::prim::Level;

/// The sweeps that do the work of `whole`, whose operands are `streams`. The scratch that they need is added there.
pub(super) fn sweeps(whole: &Body, streams: &mut Vec<Stream>) -> Vec<Sweep> {
    let passes = whole.passes();
    let loads =
        whole.terms.iter().map(|term| if let Action::Load(operand) = term.action { Some(operand) } else { None });
    let mut splitter = Splitter { whole, stored: loads.collect(), sweeps: Vec::new() };
    let mut stores = whole.stores.clone();
    let add = |streams: &mut Vec<Stream>, stream| (streams.len(), streams.push(stream)).0;

    // Row values that the element loops read, and so must be computed into scratch first.
    let mut is_read = vec![false; whole.terms.len()];
    let in_loops = whole
        .terms
        .iter()
        .zip(&passes.levels)
        .filter(|&(term, &level)| level == Level::Element || matches!(term.action, Action::Reduce(_)));
    in_loops.flat_map(|(term, _)| &term.args).for_each(|&arg| is_read[arg] = true);

    for pass in 0..passes.count {
        let (mut before, mut during) = (Vec::new(), Vec::new());
        for (index, term) in whole.terms.iter().enumerate().filter(|&(index, _)| passes.pass[index] == pass) {
            match term.action {
                Action::Reduce(reduction) => {
                    // A total that is itself a result is kept where it belongs.
                    let result =
                        stores.iter().position(|&(operand, stored)| stored == index && !whole.is_along_row(operand));
                    let total = match result {
                        Some(at) => stores.remove(at).0,
                        None => add(streams, Stream::scratch(term.dtype, false)),
                    };
                    streams[total].fill = Some(reduction.identity(term.dtype));
                    during.push((total, index));
                }
                Action::Lanewise(_) if passes.kept[index] => {
                    during.push((add(streams, Stream::scratch(term.dtype, true)), index))
                }
                Action::Lanewise(_) if passes.levels[index] == Level::Row && is_read[index] => {
                    before.push((add(streams, Stream::scratch(term.dtype, false)), index));
                }
                _ => {}
            }
        }
        if pass + 1 == passes.count {
            during.extend(stores.extract_if(.., |&mut (operand, _)| whole.is_along_row(operand)));
        }
        splitter.sweep(&before, true);
        splitter.sweep(&during, false);
    }
    splitter.sweep(&stores, true);
    splitter.sweeps
}

struct Splitter<'a> {
    whole: &'a Body,
    /// The stream that holds each term, if one does by now.
    stored: Vec<Option<usize>>,
    sweeps: Vec<Sweep>,
}

impl Splitter<'_> {
    /// Adds a sweep that writes each term to its stream.
    fn sweep(&mut self, writes: &[(usize, usize)], once: bool) {
        let mut sweep = Sweep { body: Body::default(), streams: Vec::new(), once };
        let mut copies = vec![None; self.whole.terms.len()];
        for &(stream, index) in writes {
            let value = self.copy(index, stream, &mut sweep, &mut copies);
            let operand = sweep.operand(stream);
            sweep.body.stores.push((operand, value));
        }
        for &(stream, index) in writes {
            self.stored[index].get_or_insert(stream);
        }
        if !writes.is_empty() {
            self.sweeps.push(sweep);
        }
    }

    /// The term as part of a sweep. A reduction that is not stored yet takes one step, with its total in `target`.
    fn copy(&self, index: usize, target: usize, sweep: &mut Sweep, copies: &mut [Option<usize>]) -> usize {
        if let Some(copy) = copies[index] {
            return copy;
        }
        let term = &self.whole.terms[index];
        let load = |stream, sweep: &mut Sweep| {
            let operand = sweep.operand(stream);
            sweep.body.push(Action::Load(operand), [], term.dtype)
        };
        let copy = match (self.stored[index], &term.action) {
            (Some(stream), _) => load(stream, sweep),
            (None, Action::Reduce(reduction)) => {
                let args = [self.copy(term.args[0], target, sweep, copies), load(target, sweep)];
                sweep.body.push(Action::Lanewise(reduction.step().into()), args, term.dtype)
            }
            (None, action) => {
                let args: Vec<_> = term.args.iter().map(|&arg| self.copy(arg, target, sweep, copies)).collect();
                sweep.body.push(action.clone(), args, term.dtype)
            }
        };
        *copies[index].insert(copy)
    }
}
