//! Cuts a long body into stages, which the hot loop runs on different columns in the same turn.
//!
//! The CPU looks only some tens of vector instructions ahead. In one long chain they all wait for each other, and
//! there are too few registers for enough copies of it. Stages on different columns are short chains that do not.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    dtype::DType,
    prim::{Id, Inst, Level, Prim, Program},
};

/// The cycles of latency that a stage aims at. The last may have half as many again.
const STAGE_CYCLES: u32 = 24;

/// A body with no more latency than this stays whole.
const WHOLE_CYCLES: u32 = 40;

/// The same where stages gain less: rows that are folded are often short, and a busy divider hides the rest.
const PATIENT_WHOLE_CYCLES: u32 = 55;

/// About as many other instructions run in the time that a division or a root holds the divider.
const DIVISION_INSTRUCTIONS: usize = 12;

/// Carrying one more value is as bad as missing the aim by this many cycles.
const CARRY_CYCLES: u32 = 8;

pub(super) struct Stages {
    pub list: Vec<Stage>,
    /// The values that pass from stage to stage through the stack. Loads are not among them: they are made again.
    pub carried: FxHashMap<Id, Carry>,
    pub waits_on_divider: bool,
}

pub(super) struct Stage {
    /// With its loads and what it takes from earlier stages, each just before its first use.
    pub body: Vec<Id>,
    /// The latency of its longest chain.
    pub cycles: u32,
}

/// The stage that makes a value, and the last that reads it.
#[derive(Clone, Copy)]
pub(super) struct Carry {
    pub from: usize,
    pub to: usize,
}

impl Stages {
    /// `body` is the fast side of `roots`, depth first.
    pub(super) fn new(program: &Program, body: &[Id], roots: &[Id], has_folds: bool) -> Self {
        let divisions = body.iter().filter(|&&id| matches!(program[id].prim, Prim::Div | Prim::Sqrt)).count();
        let waits_on_divider = divisions * DIVISION_INSTRUCTIONS >= body.len();
        let whole = if has_folds || waits_on_divider { PATIENT_WHOLE_CYCLES } else { WHOLE_CYCLES };
        let is_load = |id: Id| matches!(program[id].prim, Prim::Load(_));
        let chain = Chain::new(program, body.iter().copied().filter(|&id| !is_load(id)).collect(), roots);
        let (mut stages, mut carried, mut start) = (Vec::new(), FxHashMap::default(), 0);
        let mut made_in = vec![0; program.len()];
        loop {
            let (index, (end, cycles)) =
                (stages.len(), chain.next_cut(start, if start == 0 { whole } else { STAGE_CYCLES * 3 / 2 }));
            let (mut body, mut present) = (Vec::new(), FxHashSet::default());
            let own = chain.ids[start..end].iter().inspect(|id| made_in[id.index()] = index);
            let wanted = own.flat_map(|id| program[*id].fast_args().iter().chain([id]));
            let results = if end == chain.ids.len() { roots } else { &[] };
            body.extend(wanted.chain(results).filter(|&&id| program[id].level == Level::Element && present.insert(id)));
            for &id in body.iter().filter(|&&id: &&Id| !is_load(id) && made_in[id.index()] < index) {
                carried.insert(id, Carry { from: made_in[id.index()], to: index });
            }
            stages.push(Stage { body, cycles });
            if end == chain.ids.len() {
                return Self { list: stages, carried, waits_on_divider };
            }
            start = end;
        }
    }

    pub(super) fn instructions(&self) -> usize {
        self.list.iter().map(|stage| stage.body.len()).sum()
    }

    /// Whether a stage finds the value in memory.
    pub(super) fn is_loaded(&self, program: &Program, id: Id, stage: usize) -> bool {
        matches!(program[id].prim, Prim::Load(_)) || self.carried.get(&id).is_some_and(|carry| carry.from < stage)
    }
}

/// A body without its loads.
struct Chain<'a> {
    program: &'a Program,
    ids: Vec<Id>,
    /// For each value, the place of its last reader.
    last_read: Vec<usize>,
}

impl<'a> Chain<'a> {
    fn new(program: &'a Program, ids: Vec<Id>, roots: &[Id]) -> Self {
        let mut last_read = vec![0; program.len()];
        for (place, &id) in ids.iter().enumerate() {
            program[id].fast_args().iter().for_each(|arg| last_read[arg.index()] = place);
        }
        roots.iter().for_each(|root| last_read[root.index()] = ids.len());
        Self { program, ids, last_read }
    }

    /// What a stage from `start` to `end` would leave for later ones.
    fn alive(&self, start: usize, end: usize) -> impl Iterator<Item = Id> {
        self.ids[start..end].iter().copied().filter(move |id| self.last_read[id.index()] >= end)
    }

    /// Where the stage that begins at `start` ends, and its latency. That is where it has the least to carry, of the
    /// places that give about the right latency. A mask cannot be carried, and a rest of up to `whole` cycles is not cut.
    fn next_cut(&self, start: usize, whole: u32) -> (usize, u32) {
        let (mut finished, mut longest, mut best) = (vec![0; self.program.len()], 0, None);
        for (place, &id) in self.ids.iter().enumerate().skip(start) {
            let ready = self.program[id].fast_args().iter().map(|arg| finished[arg.index()]).max().unwrap_or(0);
            if ready + cycles(&self.program[id]) > whole
                && let Some((_, end, cycles)) = best
            {
                return (end, cycles);
            }
            finished[id.index()] = ready + cycles(&self.program[id]);
            longest = longest.max(finished[id.index()]);
            let alive = || self.alive(start, place + 1);
            if longest >= STAGE_CYCLES / 2 && alive().all(|id| self.program[id].dtype != DType::Bool) {
                let cost = alive().count() as u32 * CARRY_CYCLES + longest.abs_diff(STAGE_CYCLES);
                best = best.into_iter().chain([(cost, place + 1, longest)]).min();
            }
        }
        (self.ids.len(), longest)
    }
}

/// An instruction's latency, roughly, on recent x86 and Arm cores.
fn cycles(inst: &Inst) -> u32 {
    use Prim::*;
    match inst.prim {
        Bitcast | Rare => 0,
        Div | Sqrt => 12,
        Mul | MulHi | Fma | Convert | Floor | Ceil | Trunc | RoundEven => 4,
        Add | Sub if inst.dtype.is_float() => 3,
        _ => 1,
    }
}
