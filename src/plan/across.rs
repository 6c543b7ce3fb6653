//! Runs a reducing kernel with a different row in each lane.
//!
//! That needs no loop form of its own. Each pass becomes an elementwise sweep down a tile, and a running total
//! is an operand that is both read and written, with a row stride of 0.

use super::{
    body::{Action, Body},
    stream::{Rows, Stream, Sweep},
};
use crate::prim::Level;

/// The most work in a sweep that takes in several rows at once. Past this, its totals' trips to memory are hidden.
const MOST_JOINED_WORK: u32 = 16;

/// The sweeps that do the work of `whole` on `rows` rows. Its operands are `streams`, where scratch is added.
pub(super) fn sweeps(whole: &Body, rows: usize, streams: &mut Vec<Stream>) -> Vec<Sweep> {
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
        splitter.sweep(&before, Rows::First);
        splitter.sweep(&during, Rows::Every(1));
    }
    splitter.sweep(&stores, Rows::First);
    splitter.sweeps.into_iter().map(|sweep| join_rows(sweep, rows, streams)).collect()
}

/// Has a light sweep take in several rows at each step, so that its totals stay in registers between them.
fn join_rows(sweep: Sweep, rows: usize, streams: &[Stream]) -> Sweep {
    let Sweep { body, operands, .. } = &sweep;
    let stream_of = |operand: usize| &streams[operands[operand].stream];
    let has_totals = body.stores.iter().any(|&(operand, _)| stream_of(operand).fill.is_some());
    let moving = (0..operands.len()).filter(|&operand| stream_of(operand).varies[0]).count() as u32;
    let work = body.terms.iter().map(|term| body.cost(term)).sum::<u32>() + moving;
    // Rows a multiple of a KiB apart compete for the same sets of the first-level cache.
    let collides =
        |it: &Stream| it.access.as_ref().is_some_and(|access| access.steps()[0] * it.dtype.size() as isize % 1024 == 0);
    let most = if streams.iter().any(|stream| stream.varies[0] && collides(stream)) { 5 } else { 8 };
    let fits = |&step: &usize| step <= most && rows.is_multiple_of(step) && step as u32 * work <= MOST_JOINED_WORK;
    let Some(step) = [8, 5, 4, 3, 2].into_iter().find(fits).filter(|_| has_totals) else { return sweep };

    let mut joined = Sweep::new(Rows::Every(step));
    let mut totals = vec![None; operands.len()];
    for row in 0..step {
        let place = |operand: usize, joined: &mut Sweep| {
            joined.operand(operands[operand].stream, if stream_of(operand).varies[0] { row } else { 0 })
        };
        let mut copies: Vec<usize> = Vec::new();
        for term in &body.terms {
            copies.push(match term.action {
                Action::Load(operand) => totals[operand].unwrap_or_else(|| {
                    let operand = place(operand, &mut joined);
                    joined.body.push(Action::Load(operand), [], term.dtype)
                }),
                _ => joined.body.push(term.action.clone(), term.args.iter().map(|&arg| copies[arg]), term.dtype),
            });
        }
        for &(operand, term) in &body.stores {
            if stream_of(operand).fill.is_some() && row + 1 < step {
                totals[operand] = Some(copies[term]);
            } else {
                let operand = place(operand, &mut joined);
                joined.body.stores.push((operand, copies[term]));
            }
        }
    }
    joined
}

struct Splitter<'a> {
    whole: &'a Body,
    /// The stream that holds each term, if one does by now.
    stored: Vec<Option<usize>>,
    sweeps: Vec<Sweep>,
}

impl Splitter<'_> {
    /// Adds a sweep that writes each term to its stream.
    fn sweep(&mut self, writes: &[(usize, usize)], rows: Rows) {
        let mut sweep = Sweep::new(rows);
        let mut copies = vec![None; self.whole.terms.len()];
        for &(stream, index) in writes {
            let value = self.copy(index, stream, &mut sweep, &mut copies);
            let operand = sweep.operand(stream, 0);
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
            let operand = sweep.operand(stream, 0);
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
