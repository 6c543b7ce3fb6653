//! The order of a loop's body, and how many copies of it the registers can hold.

use smallvec::SmallVec;

use super::Target;
use crate::{
    dtype::DType,
    plan::nest::Pass,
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

/// The plan of one pass's loops.
pub(super) struct Schedule {
    pub roots: Vec<Id>,
    pub lanes: usize,
    /// The element loads.
    pub loads: Vec<Id>,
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
}

impl Schedule {
    pub(super) fn new(scheduler: &Scheduler, pass: &Pass, target: Target) -> Self {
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
        let each = pressure(program, &fast, &roots, target).max(1) + unordered;
        let affordable = (instruction_budget(target) / fast.len().max(1)).max(1);
        let mut copies = (free / each).clamp(1, MOST_COPIES).min(affordable);
        let circle = ordered().max().unwrap_or(1);
        if !pass.folds.is_empty() {
            copies = 1 << copies.ilog2();
        }
        let rounds = if circle <= affordable { circle.div_ceil(copies) } else { 1 };
        let accumulators = pass.folds.iter().map(|fold| fold.partials().map_or(copies, |count| count / lanes));
        let calls = fast.iter().any(|&id| matches!(program[id].prim, Prim::Call(_)));

        Self {
            lanes,
            loads: all.iter().copied().filter(|&id| matches!(program[id].prim, Prim::Load(_))).collect(),
            invariants: invariants(&all),
            guards,
            copies: if calls { 0 } else { copies },
            rounds,
            accumulators: accumulators.collect(),
            spare_registers: free.saturating_sub(copies * each),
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

/// The instructions in a hot loop past which compiling it would take too long.
fn instruction_budget(target: Target) -> usize {
    if target.is_wide() { 320 } else { 200 }
}

fn distinct(ids: impl Iterator<Item = Id>) -> Vec<Id> {
    let mut ids: Vec<Id> = ids.collect();
    ids.sort_unstable();
    ids.dedup();
    ids
}

/// The most vector registers that one copy of `body` needs at a time.
fn pressure(program: &Program, body: &[Id], roots: &[Id], target: Target) -> usize {
    let in_vector = |id: Id| {
        program[id].level == Level::Element && !(program[id].dtype == DType::Bool && target.has_mask_registers())
    };
    let mut live = vec![false; program.len()];
    let wake = |live: &mut [bool], ids: &[Id]| {
        ids.iter().filter(|&&id| in_vector(id) && !std::mem::replace(&mut live[id.index()], true)).count()
    };
    let mut count = wake(&mut live, roots);
    let mut most = count;
    for &id in body.iter().rev() {
        count -= usize::from(live[id.index()]);
        let args = program[id].args();
        count += wake(&mut live, if program[id].prim == Prim::Rare { &args[2..] } else { args });
        most = most.max(count);
    }
    most
}
