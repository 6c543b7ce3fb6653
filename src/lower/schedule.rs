//! The order of a loop's body, and the plan of each pass's loops.

use smallvec::SmallVec;

use super::{
    Target,
    prefetch::{self, Prefetch},
    stages::Stages,
    unroll::Unrolling,
};
use crate::{
    plan::nest::{Pass, Span},
    prim::{Id, Level, Prim, Program},
};

/// Orders instructions depth first, the longest chain first, so that few values wait in registers.
pub(super) struct Scheduler<'a> {
    program: &'a Program,
    /// The longest chain of instructions that leads to each value.
    heights: Vec<u32>,
}

/// Which sides of each `Rare` to compute.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sides {
    Fast,
    Both,
}

impl<'a> Scheduler<'a> {
    pub(super) fn new(program: &'a Program) -> Self {
        let mut heights: Vec<u32> = Vec::with_capacity(program.len());
        for (_, inst) in program.iter() {
            let operands = inst.args().iter().filter(|&&arg| program[arg].level == inst.level);
            heights.push(operands.map(|arg| heights[arg.index()] + 1).max().unwrap_or(0));
        }
        Self { program, heights }
    }

    /// What `roots` need, short of constants and of values that are `known`.
    pub(super) fn order(&self, roots: &[Id], sides: Sides, known: impl Fn(Id) -> bool) -> Vec<Id> {
        let mut order = Vec::new();
        let mut seen = vec![false; self.program.len()];
        let mut stack: Vec<_> = roots.iter().rev().map(|&root| (root, false)).collect();
        while let Some((id, ready)) = stack.pop() {
            let inst = &self.program[id];
            if ready {
                order.push(id);
            } else if !std::mem::replace(&mut seen[id.index()], true) && inst.constant().is_none() && !known(id) {
                let mut operands: SmallVec<[Id; 3]> = inst.args().into();
                match (inst.prim, inst.args()) {
                    // The mask comes first: it often reads an input that the fast side is soon done with.
                    (Prim::Rare, &[mask, _, fast]) if sides == Sides::Fast => operands = [fast, mask][..].into(),
                    _ => operands.sort_by_key(|operand| self.heights[operand.index()]),
                }
                stack.push((id, true));
                stack.extend(operands.into_iter().map(|operand| (operand, false)));
            }
        }
        order
    }
}

#[derive(Clone, Copy)]
pub(super) struct Load {
    pub id: Id,
    pub operand: u32,
}

/// The plan of one pass's loops.
pub(super) struct Schedule {
    pub roots: Vec<Id>,
    pub lanes: usize,
    /// The element loads.
    pub loads: Vec<Load>,
    /// The uniform and row values that the loops read, other than constants.
    pub invariants: Vec<Id>,
    pub has_hot_loop: bool,
    /// The body of the hot loop.
    pub stages: Stages,
    /// The masks that send a vector to the careful loop.
    pub guards: Vec<Id>,
    pub unrolling: Unrolling,
    pub prefetches: Vec<Prefetch>,
}

impl Schedule {
    pub(super) fn of_each_pass(scheduler: &Scheduler, passes: &[Pass], target: Target) -> Vec<Self> {
        let mut all: Vec<Self> = passes.iter().map(|pass| Self::new(scheduler, pass, target)).collect();
        if target.is_wide() {
            prefetch::plan(scheduler.program, passes, &mut all);
        }
        all
    }

    fn new(scheduler: &Scheduler, pass: &Pass, target: Target) -> Self {
        let program = scheduler.program;
        let is_invariant = |id: Id| program[id].level < Level::Element;
        let roots: Vec<Id> = pass.roots().collect();
        let [all, fast] = [Sides::Both, Sides::Fast].map(|sides| scheduler.order(&roots, sides, is_invariant));
        let read = |body: &[Id]| {
            let operands = body.iter().flat_map(|&id| program[id].args());
            distinct(operands.chain(&roots).copied())
        };
        let invariants = |body: &[Id]| -> Vec<Id> {
            read(body).into_iter().filter(|&id| is_invariant(id) && program[id].constant().is_none()).collect()
        };
        let widest = read(&all).iter().map(|&id| program[id].dtype.size()).max().unwrap_or(1);
        let lanes = target.vector_bytes() / widest;
        let guards =
            distinct(fast.iter().filter(|&&id| program[id].prim == Prim::Rare).map(|&id| program[id].args()[0]));

        let stages = Stages::new(program, &fast, &roots, !pass.folds.is_empty());
        let reserved = usize::from(!guards.is_empty()) + invariants(&fast).len();
        let unrolling = Unrolling::new(program, pass, &stages, lanes, reserved, target);
        let load = |&id| if let Prim::Load(operand) = program[id].prim { Some(Load { id, operand }) } else { None };
        let calls = fast.iter().any(|&id| matches!(program[id].prim, Prim::Call(_)));

        Self {
            lanes,
            loads: all.iter().filter_map(load).collect(),
            invariants: invariants(&all),
            // A row has few blocks, so a hot loop over them would only cost time to compile.
            has_hot_loop: !calls && pass.span != Span::Blocks,
            stages,
            guards,
            unrolling,
            prefetches: Vec::new(),
            roots,
        }
    }

    /// The columns that one turn of the hot loop does.
    pub(super) fn stride(&self) -> usize {
        self.unrolling.rounds * self.unrolling.copies * self.lanes
    }
}

fn distinct(ids: impl Iterator<Item = Id>) -> Vec<Id> {
    let mut ids: Vec<Id> = ids.collect();
    ids.sort_unstable();
    ids.dedup();
    ids
}
