//! The order of a loop's body, and how many copies of it the registers can hold.

use smallvec::SmallVec;

use super::{Target, overlap::Overlap};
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
    /// The body of the hot loop.
    pub fast: Vec<Id>,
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
    /// Operands whose next row the hot loop prefetches.
    pub ahead: Vec<Load>,
}

impl Schedule {
    pub(super) fn of_each_pass(scheduler: &Scheduler, passes: &[Pass], target: Target) -> Vec<Self> {
        let mut all: Vec<Self> = passes.iter().map(|pass| Self::new(scheduler, pass, target)).collect();
        // The first pass brings each row from memory. Memory would then be idle, so a later pass that is heavy
        // with arithmetic asks for the next row meanwhile.
        if let [first, later @ ..] = &mut all[..]
            && target.is_wide()
        {
            let over_columns = later
                .iter_mut()
                .zip(&passes[1..])
                .filter(|(schedule, pass)| pass.span != Span::Blocks && schedule.fast.len() >= HEAVY_BODY);
            if let Some((longest, _)) = over_columns.max_by_key(|(schedule, _)| schedule.fast.len()) {
                longest.ahead = first.loads.clone();
            }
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

        let ordered = || pass.folds.iter().filter_map(|fold| Some(fold.partials()? / lanes));
        let reserved = SCRATCH_REGISTERS + usize::from(!guards.is_empty()) + invariants(&fast).len();
        let free = target.vector_registers().saturating_sub(reserved + ordered().sum::<usize>());
        let unordered = pass.folds.len() - ordered().count();
        let overlap = Overlap::new(program, &fast, &roots, target);

        let order = |copies: usize| {
            let (order, pressure) = overlap.clone().order(copies, free.div_ceil(copies).saturating_sub(unordered));
            (copies, order, pressure + unordered)
        };
        let allowed = |copies: usize| if pass.folds.is_empty() { copies } else { 1 << copies.ilog2() };
        let affordable = (instruction_budget(target) / fast.len().max(1)).max(1);
        let (mut copies, mut fast, mut each) = order(allowed(affordable.min(MOST_COPIES)));
        // A long body gains more from copies than it loses by keeping values on the stack. A short one does not.
        let tolerated = if fast.len() > SHORT_BODY { 2 * target.vector_registers() } else { target.vector_registers() };
        if copies == MOST_COPIES && copies * each > tolerated && pass.folds.is_empty() {
            (copies, fast, each) = order(copies - 1);
        }
        let circle = ordered().max().unwrap_or(1);
        let rounds = if circle <= affordable / 2 { circle.div_ceil(copies) } else { 1 };

        let accumulators = pass.folds.iter().map(|fold| fold.partials().map_or(copies, |count| count / lanes));
        let load = |&id| if let Prim::Load(operand) = program[id].prim { Some(Load { id, operand }) } else { None };
        let calls = fast.iter().any(|&id| matches!(program[id].prim, Prim::Call(_)));

        Self {
            lanes,
            loads: all.iter().filter_map(load).collect(),
            invariants: invariants(&all),
            guards,
            copies: if calls { 0 } else { copies },
            rounds,
            accumulators: accumulators.collect(),
            spare_registers: free.saturating_sub(copies * each),
            ahead: Vec::new(),
            fast,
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

/// A body with this many instructions is slower than memory.
const HEAVY_BODY: usize = 12;

/// Up to this many instructions, the CPU overlaps one turn of a loop with the next.
const SHORT_BODY: usize = 64;

/// The instructions in a hot loop past which compiling it would take too long.
fn instruction_budget(target: Target) -> usize {
    if target.is_wide() { 420 } else { 340 }
}

fn distinct(ids: impl Iterator<Item = Id>) -> Vec<Id> {
    let mut ids: Vec<Id> = ids.collect();
    ids.sort_unstable();
    ids.dedup();
    ids
}
