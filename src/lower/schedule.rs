//! The order of a loop's body, and how many copies of it the registers can hold.

use smallvec::SmallVec;

use super::{
    Target,
    overlap::Overlap,
    prefetch::{self, Prefetch},
    stages::Stages,
};
use crate::{
    plan::nest::{Fold, Pass, Span},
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
    /// The body of the hot loop.
    pub stages: Stages,
    /// Its instructions.
    pub length: usize,
    /// The masks that send a vector to the careful loop.
    pub guards: Vec<Id>,
    /// The copies of the body that the hot loop interleaves. With none, there is no hot loop.
    pub copies: usize,
    /// How often the hot loop repeats those copies, so that the accumulators come full circle.
    pub rounds: usize,
    /// For each fold, its accumulators.
    pub accumulators: Vec<usize>,
    /// The registers that are left for constants.
    pub spare_registers: usize,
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

        let is_free = |fold: &&Fold| fold.partials().is_none() && fold.identity.dtype().is_float();
        let fixed = |fold: &Fold| fold.partials().map_or(1, |count| count / lanes);
        let circle = pass.folds.iter().map(fixed).max().unwrap_or(1);
        let per_copy = pass.folds.iter().filter(is_free).count();
        let accumulators: usize = pass.folds.iter().filter(|fold| !is_free(fold)).map(fixed).sum();
        let reserved = SCRATCH_REGISTERS + usize::from(!guards.is_empty()) + invariants(&fast).len() + accumulators;
        let free = target.vector_registers().saturating_sub(reserved);

        let mut stages = Stages::new(program, &fast, &roots);
        let is_staged = stages.stages.len() > 1;
        let overlaps: Vec<_> = (stages.stages.iter().enumerate())
            .map(|(index, stage)| {
                // What goes to a later stage is stored at once, and holds no register.
                let results = if index + 1 < stages.stages.len() { &[] } else { &stage.results[..] };
                Overlap::new(program, &stage.body, results, target, |id| stages.is_loaded(program, id, index))
            })
            .collect();
        let order = |copies: usize| {
            let order =
                |overlap: &Overlap| overlap.clone().order(copies, free.div_ceil(copies).saturating_sub(per_copy));
            let (bodies, pressures): (Vec<_>, Vec<_>) = overlaps.iter().map(order).unzip();
            (copies, bodies, pressures.into_iter().max().unwrap_or(0) + per_copy)
        };
        let allowed = |copies: usize| if pass.folds.is_empty() { copies } else { 1 << copies.ilog2() };
        let affordable = (INSTRUCTION_BUDGET / fast.len().max(1)).max(1);
        let (mut copies, mut bodies, mut each) = order(allowed(affordable.min(MOST_COPIES)));
        let mut wanted = circle;
        if copies == MOST_COPIES && copies * each > target.vector_registers() && pass.folds.is_empty() {
            (copies, bodies, each) = order(copies - 1);
        } else if copies == MOST_COPIES && copies * each > free + 1 && stages.stages[0].cycles <= SHALLOW_CYCLES {
            (copies, bodies, each) = order(copies / 2);
            wanted = circle.max(MOST_COPIES);
        }
        let rounds = if wanted <= affordable / 2 && !is_staged { wanted.div_ceil(copies) } else { 1 };
        stages.stages.iter_mut().zip(bodies).for_each(|(stage, body)| stage.body = body);

        let load = |&id| if let Prim::Load(operand) = program[id].prim { Some(Load { id, operand }) } else { None };
        let calls = fast.iter().any(|&id| matches!(program[id].prim, Prim::Call(_)));
        // A row has few blocks, so a hot loop over them would only cost time to compile.
        let copies = if calls || pass.span == Span::Blocks { 0 } else { copies };
        let count = |fold| if is_free(&fold) { copies.max(1) } else { fixed(fold) };

        Self {
            lanes,
            loads: all.iter().filter_map(load).collect(),
            invariants: invariants(&all),
            guards,
            copies,
            rounds,
            accumulators: pass.folds.iter().map(count).collect(),
            spare_registers: free.saturating_sub(copies * each),
            prefetches: Vec::new(),
            length: fast.len(),
            stages,
            roots,
        }
    }

    /// The columns that one turn of the hot loop does.
    pub(super) fn stride(&self) -> usize {
        self.rounds * self.copies * self.lanes
    }
}

/// For a constant and a temporary.
const SCRATCH_REGISTERS: usize = 2;

/// More would hide little latency, and would leave more of a short row to the careful loop.
const MOST_COPIES: usize = 4;

/// The CPU overlaps several rounds of a body with no more latency than this, so it needs few copies.
const SHALLOW_CYCLES: u32 = 12;

/// The instructions in a hot loop past which compiling it would take too long.
const INSTRUCTION_BUDGET: usize = 320;

fn distinct(ids: impl Iterator<Item = Id>) -> Vec<Id> {
    let mut ids: Vec<Id> = ids.collect();
    ids.sort_unstable();
    ids.dedup();
    ids
}
