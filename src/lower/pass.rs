//! The loops of one pass over a row.
//!
//! ```text
//! choose:  if a whole turn is left, go to hot, else to rest
//! hot:     fast sides; if a lane is rare, go to careful; store and accumulate; repeat while a whole turn is left
//! rest:    if nothing is left, go to done
//! careful: one vector, or what is left of one; repeat for a while, then go to choose
//! done:
//! ```

use cranelift_codegen::ir::{InstBuilder, Value, condcodes::IntCC};

use super::{
    body::{Care, Stay, Values},
    fold::{self, Folds},
    hot::Hot,
    kernel::{Kernel, Setup},
    schedule::Schedule,
    tail::{Row, Tail},
};
use crate::plan::nest::{BLOCK, Pass, Sink, Span, StoreKind};

/// One pass's loops, up to the column `end`.
#[derive(Clone, Copy)]
pub(super) struct Loops<'a> {
    pub pass: &'a Pass,
    pub schedule: &'a Schedule,
    pub folds: Folds<'a>,
    end: Value,
}

/// The arguments of a loop's block: some columns, then the accumulators.
pub(super) fn state(columns: &[Value], accumulators: &[Value]) -> Vec<Value> {
    [columns, accumulators].concat()
}

impl Kernel<'_, '_> {
    pub(super) fn pass(&mut self, pass: &Pass, schedule: &Schedule, columns: Value) {
        self.compute_scalars(&schedule.invariants);
        self.setup = Some(Setup { block: self.emit.current(), rows: Default::default(), spread: Default::default() });

        let (mut start, mut end, mut each_block) = (self.emit.word(0), columns, None);
        match pass.span {
            Span::Columns => {}
            Span::Blocks => {
                let rounded_up = self.emit.advance(columns, BLOCK - 1);
                end = self.block_index(rounded_up);
            }
            Span::Blocked => {
                let (head, first) = self.emit.begin_loop(&[start]);
                let whole_block = self.emit.advance(first[0], BLOCK);
                (start, end, each_block) = (first[0], self.emit.ins().umin(whole_block, columns), Some(head));
            }
        }

        self.emit.lanes = schedule.lanes;
        let folds = Folds { folds: &pass.folds, counts: &schedule.unrolling.accumulators };
        let mut accumulators = self.loops(Loops { pass, schedule, folds, end }, start);
        let totals: Vec<Value> =
            folds.split(&mut accumulators).map(|(fold, own)| fold::total(&mut self.emit, fold, own)).collect();
        self.emit.lanes = 1;

        for (fold, total) in pass.folds.iter().zip(totals) {
            match fold.sink {
                Sink::Row(index) => _ = self.folded.insert(index, total),
                Sink::Blocks(operand) => {
                    let index = self.block_index(start);
                    let address = self.address(operand, index, fold.value);
                    self.emit.store(total, address, 0);
                }
            }
        }
        if let Some(head) = each_block {
            self.emit.end_loop((head, &[end]), columns);
        }
        self.setup = None;
    }

    fn block_index(&mut self, column: Value) -> Value {
        self.emit.ins().ushr_imm_u(column, i64::from(BLOCK.ilog2()))
    }

    /// Gives the accumulators at the end.
    fn loops(&mut self, loops: Loops, start: Value) -> Vec<Value> {
        let Loops { schedule, end, .. } = loops;
        let [choose, rest, careful, done] = [(); 4].map(|()| self.emit.block());
        let initial = loops.folds.start(&mut self.emit);
        let returns_to_hot = schedule.has_hot_loop && !schedule.guards.is_empty();
        if !schedule.has_hot_loop {
            self.emit.jump((careful, &state(&[start, end], &initial)));
        } else {
            let last_turn = self.emit.ins().iadd_imm_s(end, -(schedule.stride() as i64));
            self.emit.jump((choose, &state(&[start], &initial)));
            let now = self.emit.enter(choose);
            let preheader = self.emit.block();
            self.emit.branch_on(IntCC::SignedLessThanOrEqual, now[0], last_turn, (preheader, &[]), (rest, &now));
            self.emit.enter(preheader);
            self.hot_loop(loops, Hot { last_turn, rest, careful }, &now);

            let now = self.emit.enter(rest);
            let to_the_end = state(&[now[0], end], &now[1..]);
            self.emit.branch_on(IntCC::SignedLessThan, now[0], end, (careful, &to_the_end), (done, &now[1..]));
        }

        let now = self.emit.enter(careful);
        let next = self.careful_turn(loops, now, returns_to_hot);
        let (column, until, accumulators) = (next[0], next[1], &next[2..]);
        let otherwise =
            if returns_to_hot { (choose, state(&[column], accumulators)) } else { (done, accumulators.into()) };
        self.emit.branch_on(IntCC::SignedLessThan, column, until, (careful, &next), (otherwise.0, &otherwise.1));
        self.emit.enter(done)
    }

    /// Takes the column, the column to go on until, and the accumulators, and gives the next.
    fn careful_turn(&mut self, loops: Loops, mut now: Vec<Value>, returns_to_hot: bool) -> Vec<Value> {
        let Loops { pass, schedule, end, .. } = loops;
        let (program, column) = (self.program, now[0]);
        let tail = Tail::new(&mut self.emit, column, end);

        let rows: Vec<Row> =
            schedule.loads.iter().map(|load| (self.row_start(load.operand), program[load.id].dtype)).collect();
        let mut values = Values::new(program);
        for (load, value) in schedule.loads.iter().zip(tail.load(&mut self.emit, &rows)) {
            values.set(load.id, value);
        }

        let mut care = Care::new(tail.active, returns_to_hot.then_some(Stay { until: now[1], column, end }));
        self.compute_carefully(&mut values, &schedule.roots, &mut care);

        for (fold, accumulators) in loops.folds.split(&mut now[2..]) {
            let (value, identity) = (self.operand(&values, fold.value, 0), self.emit.constant(fold.identity));
            let value = self.emit.select(tail.active, value, identity);
            fold::accumulate(&mut self.emit, fold, accumulators, value);
            if fold.partials().is_some() {
                accumulators.rotate_left(1);
            }
        }
        let mut stores = Vec::new();
        for store in &pass.stores {
            let value = self.operand(&values, store.value, 0);
            if store.kind == StoreKind::Padded {
                let address = self.address(store.operand, column, store.value);
                self.emit.store(value, address, 0);
            } else {
                stores.push(((self.row_start(store.operand), program[store.value].dtype), value));
            }
        }
        tail.store(&mut self.emit, &stores);

        now[0] = self.emit.advance(column, schedule.lanes);
        now[1] = care.stay.map_or(now[1], |stay| stay.until);
        now
    }
}
