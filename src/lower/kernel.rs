//! The whole function: uniform values, then each pass's loop over rows, with its row stores.

use cranelift_codegen::ir::{Block, InstBuilder, Value};
use rustc_hash::FxHashMap;

use super::{
    Intrinsic,
    body::{Care, Values},
    emit::Emitter,
    schedule::{Schedule, Scheduler},
};
use crate::{
    plan::nest::{Nest, Pass},
    prim::{Id, Level, Program},
};

/// Each operand is two words: an address and a row stride.
const OPERAND_BYTES: usize = 16;
const ROW_STRIDE: usize = 8;

/// The state of one nest's lowering.
pub(super) struct Kernel<'a, 'f> {
    pub program: &'a Program,
    pub scheduler: Scheduler<'a>,
    pub emit: Emitter<'f>,
    /// The uniform and row values so far, each in lane 0.
    pub scalars: Values,
    /// The results of folds, by index.
    pub folded: FxHashMap<u32, Value>,
    /// What the current pass makes once for each row.
    pub setup: Option<Setup>,
    operands: Value,
    rows: Value,
    row: Option<Value>,
    lane_zero: Value,
}

/// A block before a pass's loops, and what has been put in it.
pub(super) struct Setup {
    pub block: Block,
    pub rows: FxHashMap<u32, Value>,
    /// Uniform and row values in the forms that the loops read.
    pub spread: FxHashMap<(Id, super::body::Form), Value>,
}

pub(super) fn build(nest: &Nest, mut emit: Emitter) -> Vec<Intrinsic> {
    let program = &nest.program;
    let [operands, rows, columns] = emit.start();
    let one = emit.word(1);
    let lane_zero = emit.first_lanes(one);
    let mut kernel = Kernel {
        program,
        scheduler: Scheduler::new(program),
        emit,
        scalars: Values::new(program),
        folded: FxHashMap::default(),
        setup: None,
        operands,
        rows,
        row: None,
        lane_zero,
    };

    let is_uniform = |id: &Id| program[*id].level == Level::Uniform;
    let varying = program.needed(nest.roots());
    let read = varying.iter().filter(|id| !is_uniform(id)).flat_map(|&id| program[id].args().iter().copied());
    kernel.compute_scalars(&read.chain(nest.roots()).filter(is_uniform).collect::<Vec<_>>());

    let schedules = Schedule::of_each_pass(&kernel.scheduler, &nest.passes, kernel.emit.target);
    for (pass, schedule) in nest.passes.iter().zip(&schedules) {
        kernel.each_row(pass, schedule, columns);
    }
    kernel.emit.finish()
}

impl Kernel<'_, '_> {
    fn each_row(&mut self, pass: &Pass, schedule: &Schedule, columns: Value) {
        let (uniform, first) = (self.scalars.clone(), self.emit.word(0));
        let (head, row) = self.emit.begin_loop(&[first]);
        self.row = Some(row[0]);
        if !schedule.roots.is_empty() {
            self.pass(pass, schedule, columns);
        }
        self.compute_scalars(&pass.row_roots().collect::<Vec<_>>());
        for store in &pass.row_stores {
            let (value, address) = (self.scalar(store.value), self.row_start(store.operand));
            self.emit.store(value, address, 0);
        }
        let next = self.emit.advance(row[0], 1);
        self.emit.end_loop((head, &[next]), self.rows);
        self.scalars = uniform;
    }

    pub(super) fn compute_scalars(&mut self, ids: &[Id]) {
        let mut scalars = std::mem::take(&mut self.scalars);
        self.compute_carefully(&mut scalars, ids, &mut Care::new(self.lane_zero, None));
        self.scalars = scalars;
    }

    fn scalar(&mut self, id: Id) -> Value {
        self.program[id].constant().map_or_else(|| self.scalars.get(id), |constant| self.emit.constant(constant))
    }

    /// Where the current row would start in a next call that went on from this one. Only for a pass.
    pub(super) fn next_rows_start(&mut self, operand: u32) -> Value {
        let (start, operands, rows) = (self.row_start(operand), self.operands, self.rows);
        let setup = self.setup.as_ref().expect("a pass has begun");
        self.emit.within(setup.block, |emit| {
            let stride = emit.load_word(operands, operand as usize * OPERAND_BYTES + ROW_STRIDE);
            let offset = emit.ins().imul(stride, rows);
            emit.ins().iadd(start, offset)
        })
    }

    /// Where the current row of an operand starts. Before the first row, that is the operand's address.
    pub(super) fn row_start(&mut self, operand: u32) -> Value {
        let (operands, row) = (self.operands, self.row);
        let entry = operand as usize * OPERAND_BYTES;
        let find = |emit: &mut Emitter| {
            let address = emit.load_word(operands, entry);
            let Some(row) = row else { return address };
            let stride = emit.load_word(operands, entry + ROW_STRIDE);
            let offset = emit.ins().imul(stride, row);
            emit.ins().iadd(address, offset)
        };
        match &mut self.setup {
            Some(setup) => *setup.rows.entry(operand).or_insert_with(|| self.emit.within(setup.block, find)),
            None => find(&mut self.emit),
        }
    }
}
