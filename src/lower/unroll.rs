//! How many copies of its body a hot loop runs at once: as many as the registers hold and compile quickly.

use super::{Target, stages::Stages};
use crate::{
    dtype::DType,
    plan::nest::{Fold, Pass},
    prim::{Id, Prim, Program},
};

/// More would hide little latency, and would leave more of a short row to the careful loop.
const MOST_COPIES: usize = 4;

/// The instructions in a hot loop past which compiling it would take too long.
const INSTRUCTION_BUDGET: usize = 320;

/// The CPU overlaps several rounds of a body with no more latency than this, so it needs few copies.
const SHALLOW_CYCLES: u32 = 12;

/// For a constant and a temporary.
const SCRATCH_REGISTERS: usize = 2;

pub(super) struct Unrolling {
    /// The copies of the body that are interleaved.
    pub copies: usize,
    /// How often a turn repeats those copies, so that the accumulators come full circle.
    pub rounds: usize,
    /// For each fold, its accumulators.
    pub accumulators: Vec<usize>,
    /// The registers that are left for constants.
    pub spare_registers: usize,
}

impl Unrolling {
    /// `reserved` registers hold the same value for every copy.
    pub(super) fn new(
        program: &Program,
        pass: &Pass,
        stages: &Stages,
        lanes: usize,
        reserved: usize,
        target: Target,
    ) -> Self {
        // Integers are quick to combine, so their copies share an accumulator.
        let accumulators = |fold: &Fold, copies: usize| match fold.partials() {
            Some(partials) => partials / lanes,
            None if fold.identity.dtype().is_int() => 1,
            None => copies,
        };
        let each =
            (0..stages.list.len()).map(|stage| pressure(program, pass, stages, stage, target)).max().unwrap_or(0);
        let registers = |copies: usize| {
            reserved + copies * each + pass.folds.iter().map(|fold| accumulators(fold, copies)).sum::<usize>()
        };
        let affordable = (INSTRUCTION_BUDGET / stages.instructions().max(1)).max(1);
        let is_whole = stages.list.len() == 1;

        // Folds rotate their accumulators, and so need a power of two.
        let most = if pass.folds.is_empty() { affordable } else { 1 << affordable.ilog2() }.min(MOST_COPIES);
        let copies = match most {
            MOST_COPIES
                if pass.folds.is_empty() && (stages.waits_on_divider || most * each > target.vector_registers()) =>
            {
                most - 1
            }
            MOST_COPIES
                if registers(most) >= target.vector_registers()
                    && is_whole
                    && stages.list[0].cycles <= SHALLOW_CYCLES =>
            {
                most / 2
            }
            _ => most,
        };
        let circle = pass.folds.iter().map(|fold| accumulators(fold, most)).max().unwrap_or(1);
        Self {
            copies,
            rounds: if is_whole && circle <= affordable / 2 { circle.div_ceil(copies) } else { 1 },
            accumulators: pass.folds.iter().map(|fold| accumulators(fold, copies)).collect(),
            spare_registers: target.vector_registers().saturating_sub(registers(copies) + SCRATCH_REGISTERS),
        }
    }
}

/// The most vector registers that one copy of a stage holds at once.
fn pressure(program: &Program, pass: &Pass, stages: &Stages, stage: usize, target: Target) -> usize {
    let body = &stages.list[stage].body;
    // A register is named by the place of the instruction that fills it.
    let (mut registers, mut last_read) = (vec![None; program.len()], vec![0; body.len()]);
    for (place, &id) in body.iter().enumerate() {
        let inst = &program[id];
        let args: &[Id] = if stages.is_loaded(program, id, stage) { &[] } else { inst.fast_args() };
        args.iter().filter_map(|arg| registers[arg.index()]).for_each(|register: usize| last_read[register] = place);
        registers[id.index()] = match (inst.prim, args) {
            (Prim::Bitcast | Prim::Rare, [same]) => registers[same.index()],
            _ => (inst.dtype != DType::Bool || !target.has_mask_registers()).then_some(place),
        };
    }
    if stage + 1 == stages.list.len() {
        pass.roots().filter_map(|root| registers[root.index()]).for_each(|register| last_read[register] = body.len());
    }
    let mut changes = vec![0isize; body.len() + 1];
    for (place, &last) in last_read.iter().enumerate().filter(|&(place, &last)| last > place) {
        changes[place] += 1;
        changes[last] -= 1;
    }
    let in_use = changes.into_iter().scan(0, |total, change| {
        *total += change;
        Some(*total)
    });
    in_use.max().unwrap_or(0) as usize
}
