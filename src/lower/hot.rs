//! The hot loop of a pass: whole vectors, fast sides only, and no calls.
//!
//! The last stage is at the loop's column, and stores and accumulates. Each stage before it is one turn further
//! ahead, and is skipped while that is outside the row. A rare lane abandons whatever has not reached the last stage.

use cranelift_codegen::ir::{Block, InstBuilder, StackSlot, Value, condcodes::IntCC};
use rustc_hash::FxHashMap;

use super::{
    body::{Form, Values},
    fold,
    kernel::Kernel,
    pass::{Loops, state},
    schedule::Schedule,
    unroll::Unrolling,
};
use crate::{
    dtype::DType,
    plan::nest::StoreKind,
    prim::{Id, Level, Prim},
};

/// Where the hot loop runs, and where it goes afterwards.
#[derive(Clone, Copy)]
pub(super) struct Hot {
    /// The last column at which a whole turn fits.
    pub last_turn: Value,
    /// Takes the column and the accumulators.
    pub rest: Block,
    /// Takes the column, the column to go on until, and the accumulators.
    pub careful: Block,
}

/// The stack memory that carries values between stages: for each, a ring with an entry for each turn that it lives.
struct Rings {
    slots: FxHashMap<Id, StackSlot>,
    /// The bytes of an entry.
    pitch: usize,
    /// Grows by `pitch` on each turn.
    cursor: Value,
    /// The current stage's offset in rings of each size.
    offsets: FxHashMap<usize, Value>,
}

impl Kernel<'_, '_> {
    /// `initial` is the column, at which a whole turn fits, and the accumulators.
    pub(super) fn hot_loop(&mut self, loops: Loops, hot: Hot, initial: &[Value]) {
        let Loops { schedule, .. } = loops;
        let Unrolling { copies, rounds, spare_registers, .. } = schedule.unrolling;
        let (start, stride, last) = (initial[0], schedule.stride() as i64, schedule.stages.list.len() - 1);
        let pitch = copies.next_power_of_two() * self.emit.target.vector_bytes();
        let preheader = self.emit.current();
        let first = self.emit.advance_by(start, -stride * last as i64);
        let span = self.emit.ins().isub(hot.last_turn, start);
        // Stages need two more counters: the rings' cursor, and the columns that the first stage has done.
        let zeros = vec![self.emit.word(0); if last > 0 { 2 } else { 0 }];
        let (head, now) = self.emit.begin_loop(&[&zeros, &[first][..], &initial[1..]].concat());
        let (counters, column) = (&now[..zeros.len()], now[zeros.len()]);
        let advance = |kernel: &mut Self, accumulators: &[Value]| {
            let steps = counters.iter().zip([pitch, schedule.stride()]).chain([(&column, schedule.stride())]);
            state(&steps.map(|(&counter, step)| kernel.emit.advance(counter, step)).collect::<Vec<_>>(), accumulators)
        };
        let mut rings = Rings { slots: FxHashMap::default(), pitch, cursor: now[0], offsets: FxHashMap::default() };
        self.emit.hoist_constants(preheader, spare_registers);
        self.prefetch(schedule, column);

        let mut accumulators = now[zeros.len() + 1..].to_vec();
        for stage in 0..=last {
            let skipped = (last > 0).then(|| {
                let (active, skipped) = (self.emit.block(), self.emit.block());
                let done = self.emit.advance_by(counters[1], -stride * stage as i64);
                self.emit.branch_on(IntCC::UnsignedLessThanOrEqual, done, span, (active, &[]), (skipped, &[]));
                if stage == last {
                    self.emit.enter_cold(skipped);
                    let next = advance(self, &accumulators);
                    self.emit.jump((head, &next));
                }
                self.emit.enter(active);
                skipped
            });
            for round in 0..rounds {
                let skip = (last - stage + round) * copies;
                let (values, rare) = self.compute_quickly(schedule, stage, column, skip, &mut rings);
                if let Some(rare) = rare {
                    let (leave, go_on, any) = (self.emit.block(), self.emit.block(), self.emit.any(rare));
                    self.emit.branch(any, (leave, &[]), (go_on, &[]));
                    self.emit.enter_cold(leave);
                    let range = [round * copies, skip + copies];
                    let [from, until] = range.map(|vectors| self.emit.advance(column, vectors * schedule.lanes));
                    let from = if stage < last { self.emit.ins().smax(from, start) } else { from };
                    self.emit.jump((hot.careful, &state(&[from, until], &accumulators)));
                    self.emit.enter(go_on);
                }
                if stage == last {
                    self.commit(loops, &values, column, skip, &mut accumulators);
                }
            }
            if let Some(skipped) = skipped.filter(|_| stage < last) {
                self.emit.jump((skipped, &[]));
                self.emit.enter(skipped);
            }
        }
        self.emit.stop_hoisting();
        let next = advance(self, &accumulators);
        let rest = &next[counters.len()..];
        self.emit.branch_on(IntCC::SignedLessThanOrEqual, rest[0], hot.last_turn, (head, &next), (hot.rest, rest));
    }

    fn prefetch(&mut self, schedule: &Schedule, column: Value) {
        for prefetch in &schedule.prefetches {
            let start = if prefetch.next_rows {
                self.next_rows_start(prefetch.operand)
            } else {
                self.row_start(prefetch.operand)
            };
            let address = self.emit.element(start, column, prefetch.dtype);
            let address = self.emit.advance(address, prefetch.distance);
            self.emit.prefetch(address, schedule.stride() * prefetch.dtype.size());
        }
    }

    /// A stage for several vectors, step by step, so that their chains of latency overlap. The first is `skip`
    /// vectors past `column`. Also gives the union of the stage's guards.
    fn compute_quickly(
        &mut self,
        schedule: &Schedule,
        stage: usize,
        column: Value,
        skip: usize,
        rings: &mut Rings,
    ) -> (Vec<Values>, Option<Value>) {
        let program = self.program;
        let mut copies = vec![Values::new(program); schedule.unrolling.copies];
        let mut rare = None;
        let mut note = |kernel: &mut Self, mask| {
            rare = Some(rare.map_or(mask, |others| kernel.emit.combine(Prim::Or, DType::Bool, others, mask)));
        };
        for &guard in schedule.guards.iter().filter(|&&guard| stage == 0 && program[guard].level < Level::Element) {
            let mask = self.spread(guard, Form::Lanes(self.emit.widest()));
            note(self, mask);
        }
        rings.offsets.clear();
        for &id in &schedule.stages.list[stage].body {
            let (inst, carry) = (&program[id], schedule.stages.carried.get(&id));
            let entry = carry.map(|carry| self.ring_entry(rings, id, carry.to - carry.from, stage));
            let source = match (inst.prim, entry) {
                (Prim::Load(operand), _) => Some((self.address(operand, column, id), skip)),
                (_, entry) => entry.filter(|_| schedule.stages.is_loaded(program, id, stage)).zip(Some(0)),
            };
            for (copy, values) in copies.iter_mut().enumerate() {
                let value = match (source, inst.prim) {
                    (Some((address, skip)), _) => self.emit.load(inst.dtype, address, skip + copy),
                    (_, Prim::Rare) => self.operand(values, inst.args()[2], inst.dtype.size()),
                    _ => self.apply(values, id),
                };
                values.set(id, value);
                if schedule.guards.binary_search(&id).is_ok() {
                    note(self, value);
                }
            }
            if let (Some(entry), None) = (entry, source) {
                copies.iter().enumerate().for_each(|(copy, values)| self.emit.store(values.get(id), entry, copy));
            }
            self.emit.forget_constants();
        }
        (copies, rare)
    }

    /// Where a value that lives for `turns` more turns lies, for the columns that `stage` is at.
    fn ring_entry(&mut self, rings: &mut Rings, id: Id, turns: usize, stage: usize) -> Value {
        let bytes = (turns + 1).next_power_of_two() * rings.pitch;
        let slot = *rings.slots.entry(id).or_insert_with(|| self.emit.stack_slot(bytes));
        let offset = *rings.offsets.entry(bytes).or_insert_with(|| {
            let begun = self.emit.advance_by(rings.cursor, -((stage * rings.pitch % bytes) as i64));
            self.emit.ins().band_imm_u(begun, bytes as i64 - 1)
        });
        let start = self.emit.slot_address(slot);
        self.emit.ins().iadd(start, offset)
    }

    /// Stores and accumulates vectors, the first of which is `skip` vectors past `column`.
    fn commit(&mut self, loops: Loops, copies: &[Values], column: Value, skip: usize, accumulators: &mut [Value]) {
        for store in &loops.pass.stores {
            let address = self.address(store.operand, column, store.value);
            for (copy, values) in copies.iter().enumerate() {
                let value = self.operand(values, store.value, 0);
                if store.kind == StoreKind::Streaming {
                    self.emit.stream(value, address, skip + copy);
                } else {
                    self.emit.store(value, address, skip + copy);
                }
            }
        }
        for (fold, accumulators) in loops.folds.split(accumulators) {
            let mut values: Vec<Value> = copies.iter().map(|values| self.operand(values, fold.value, 0)).collect();
            if fold.identity.dtype().is_int() {
                values = vec![fold::tree(&mut self.emit, fold, &mut values)];
            }
            for value in values {
                fold::accumulate(&mut self.emit, fold, accumulators, value);
                accumulators.rotate_left(1);
            }
        }
    }
}
