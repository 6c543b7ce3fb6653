//! The block interpreter: one primitive at a time, over cache-sized blocks of a row.

use std::slice;

use super::Operand;
use crate::{
    plan::nest::{BLOCK, Fold, Nest, Pass, Sink, Span, Store},
    prim::{Id, Level, Prim, evaluate},
};

/// The bytes of one register: a block of the widest dtype, and a cache line so that registers fall in different sets.
const REGISTER: usize = BLOCK * 8 + 64;

/// The partial results of one fold. Where the order is free, more of them make for fewer, longer loops.
const PARTIALS: usize = 128;

pub(crate) struct Interpreter {
    nest: Nest,
    uniform: Vec<Id>,
    passes: Vec<Schedule>,
    /// For each value, its block register if it has one.
    registers: Vec<u32>,
    register_count: usize,
}

/// What one pass computes, in order.
struct Schedule {
    row_values: Vec<Id>,
    /// Uniform and row values that the loop reads, and so are spread over a block.
    spread: Vec<Id>,
    /// The element values, as far as the fast side of each `Rare`.
    fast: Vec<Id>,
    careful: Vec<Id>,
    last_row_values: Vec<Id>,
}

impl Interpreter {
    pub(super) fn new(nest: Nest) -> Self {
        let program = &nest.program;
        let at = |level: Level, ids: &[Id]| ids.iter().copied().filter(|&id| program[id].level == level).collect();
        let everything = |roots: &mut dyn Iterator<Item = Id>| program.needed(roots);
        let schedule = |pass: &Pass| {
            let needed = everything(&mut pass.roots());
            let careful: Vec<Id> = at(Level::Element, &needed);
            let fast = program.needed_through(pass.roots(), |inst, need| match (inst.prim, inst.args()) {
                (Prim::Rare, &[mask, _, fast]) => [mask, fast].into_iter().for_each(need),
                (_, args) => args.iter().copied().for_each(need),
            });
            let read = careful.iter().flat_map(|&id| program[id].args().iter().copied()).chain(pass.roots());
            let mut spread: Vec<Id> = read.filter(|&id| program[id].level < Level::Element).collect();
            spread.sort();
            spread.dedup();
            let (row_values, fast) = (at(Level::Row, &needed), at(Level::Element, &fast));
            let last_row_values = at(Level::Row, &everything(&mut pass.row_roots()));
            Schedule { row_values, spread, fast, careful, last_row_values }
        };
        let passes: Vec<_> = nest.passes.iter().map(schedule).collect();
        let uniform = at(Level::Uniform, &everything(&mut nest.roots()));
        let (registers, register_count) = allocate(&nest, &passes);
        Self { nest, uniform, passes, registers, register_count }
    }

    pub(super) fn bytes(&self) -> usize {
        64 * self.nest.program.len() + 512
    }

    fn fold_count(&self) -> usize {
        self.nest.passes.iter().map(|pass| pass.folds.len()).sum()
    }

    pub(super) fn workspace(&self) -> usize {
        let folds = self.fold_count();
        self.register_count * REGISTER + (folds + 1) * PARTIALS * 8 + (folds + self.nest.program.len()) * 8
    }

    /// # Safety
    /// As for [`super::Code::run`].
    pub(super) unsafe fn run(&self, operands: &[Operand], rows: usize, columns: usize, workspace: *mut u8) {
        let partials = workspace.wrapping_add(self.register_count * REGISTER);
        let folded = partials.wrapping_add((self.fold_count() + 1) * PARTIALS * 8);
        let scalars = folded.wrapping_add(self.fold_count() * 8);
        let mut machine =
            Machine { code: self, operands, blocks: workspace, partials, folded, scalars, row: 0, column: 0 };
        machine.scalars(&self.uniform);
        for (pass, schedule) in self.nest.passes.iter().zip(&self.passes) {
            for row in 0..rows {
                machine.row = row;
                machine.pass(pass, schedule, columns);
            }
        }
    }
}

/// Gives each value that needs a block a register, reusing those of dead values so that the blocks stay in cache.
fn allocate(nest: &Nest, passes: &[Schedule]) -> (Vec<u32>, usize) {
    let program = &nest.program;
    let mut last_use = vec![None; program.len()];
    let mut in_loop = vec![false; program.len()];
    for &id in passes.iter().flat_map(|pass| &pass.careful) {
        in_loop[id.index()] = true;
        program[id].args().iter().for_each(|arg| last_use[arg.index()] = last_use[arg.index()].max(Some(id)));
    }
    nest.roots().for_each(|root| last_use[root.index()] = None);

    let (mut registers, mut count, mut free) = (vec![u32::MAX; program.len()], 0, Vec::new());
    let mut fresh = || {
        count += 1;
        count - 1
    };
    for id in passes.iter().flat_map(|pass| &pass.spread) {
        if registers[id.index()] == u32::MAX {
            registers[id.index()] = fresh();
        }
    }
    let is_computed = |id: Id| in_loop[id.index()] && !matches!(program[id].prim, Prim::Load(_));
    for (id, inst) in program.iter().filter(|&(id, _)| is_computed(id)) {
        registers[id.index()] = free.pop().unwrap_or_else(&mut fresh);
        for &arg in inst.args() {
            if is_computed(arg) && last_use[arg.index()].take_if(|last| *last == id).is_some() {
                free.push(registers[arg.index()]);
            }
        }
    }
    // A loaded value that is stored as it is gets copied first, since an earlier store may overwrite it.
    for store in nest.passes.iter().flat_map(|pass| &pass.stores) {
        if registers[store.value.index()] == u32::MAX {
            registers[store.value.index()] = fresh();
        }
    }
    (registers, count as usize)
}

/// One run's state. It exists only inside [`Interpreter::run`], whose caller vouches for every address here.
struct Machine<'a> {
    code: &'a Interpreter,
    operands: &'a [Operand],
    blocks: *mut u8,
    partials: *mut u8,
    folded: *mut u8,
    scalars: *mut u8,
    row: usize,
    column: usize,
}

impl Machine<'_> {
    fn size(&self, id: Id) -> usize {
        self.code.nest.program[id].dtype.size()
    }

    fn element(&self, operand: u32, column: usize) -> *mut u8 {
        let Operand { address, row_stride } = self.operands[operand as usize];
        let size = self.code.nest.operands[operand as usize].size();
        address.wrapping_offset(self.row as isize * row_stride).wrapping_add(column * size)
    }

    fn scalar(&self, id: Id) -> *mut u8 {
        self.scalars.wrapping_add(id.index() * 8)
    }

    /// The lanes of a value in the current block. Loads are read where they lie.
    fn block(&self, id: Id) -> *mut u8 {
        match (self.code.registers[id.index()], self.code.nest.program[id].prim) {
            (u32::MAX, Prim::Load(operand)) => self.element(operand, self.column),
            (register, _) => self.blocks.wrapping_add(register as usize * REGISTER),
        }
    }

    fn copy(&self, from: *const u8, to: *mut u8, bytes: usize) {
        // SAFETY: both are operands or workspace of this run, with room for the lanes being worked on.
        unsafe { std::ptr::copy(from, to, bytes) }
    }

    fn lanes(&self, at: *const u8, bytes: usize) -> &[u8] {
        // SAFETY: as for `copy`; the lanes were written before they are read, and not while this slice lives.
        unsafe { slice::from_raw_parts(at, bytes) }
    }

    fn apply(&self, prim: Prim, like: Id, args: [&[u8]; 3], from: Id, out: *mut u8, count: usize) {
        let program = &self.code.nest.program;
        // SAFETY: `out` is initialised workspace that holds `count` lanes, and no operand shares it.
        let out = unsafe { slice::from_raw_parts_mut(out, count * self.size(like)) };
        evaluate(prim, program[from].dtype, program[like].dtype, args, out);
    }

    /// Computes `count` lanes of a value, with every value found by `place`.
    fn compute(&self, id: Id, count: usize, place: impl Fn(Id) -> *mut u8) {
        let inst = &self.code.nest.program[id];
        let (out, bytes) = (place(id), count * inst.dtype.size());
        match inst.prim {
            Prim::Const(bits) => self.copy(bits.to_le_bytes().as_ptr(), out, bytes),
            Prim::Folded(index) => self.copy(self.folded.wrapping_add(index as usize * 8), out, bytes),
            Prim::Load(operand) => {
                let from = self.element(operand, self.column);
                if from != out {
                    self.copy(from, out, bytes);
                }
            }
            prim => {
                let args = inst.args();
                let lanes =
                    |index| args.get(index).map_or(&[][..], |&arg| self.lanes(place(arg), count * self.size(arg)));
                self.apply(prim, id, [0, 1, 2].map(lanes), args[args.len() - 1], out, count);
            }
        }
    }

    fn scalars(&self, ids: &[Id]) {
        ids.iter().for_each(|&id| self.compute(id, 1, |id| self.scalar(id)));
    }

    fn store(&self, store: &Store, from: *const u8, count: usize) {
        self.copy(from, self.element(store.operand, self.column), count * self.size(store.value));
    }

    /// Repeats the lane at `from` by doubling.
    fn spread(&self, from: *const u8, to: *mut u8, size: usize, count: usize) {
        self.copy(from, to, size);
        let mut filled = 1;
        while filled < count {
            self.copy(to, to.wrapping_add(filled * size), filled.min(count - filled) * size);
            filled *= 2;
        }
    }

    fn pass(&mut self, pass: &Pass, schedule: &Schedule, columns: usize) {
        let length = pass.span.length(columns);
        self.scalars(&schedule.row_values);
        for &id in &schedule.spread {
            if self.row == 0 || self.code.nest.program[id].level == Level::Row {
                self.spread(self.scalar(id), self.block(id), self.size(id), columns.min(BLOCK));
            }
        }
        for start in (0..length).step_by(BLOCK) {
            self.column = start;
            let count = BLOCK.min(length - start);
            if !self.try_fast(&schedule.fast, count) {
                schedule.careful.iter().for_each(|&id| self.compute(id, count, |id| self.block(id)));
            }
            let whole = pass.span != Span::Blocked;
            for (index, fold) in pass.folds.iter().enumerate() {
                self.fold(fold, index, count, !whole || start == 0, !whole || start + count == length);
            }
            pass.stores.iter().for_each(|store| self.store(store, self.block(store.value), count));
        }
        self.column = 0;
        self.scalars(&schedule.last_row_values);
        pass.row_stores.iter().for_each(|store| self.store(store, self.scalar(store.value), 1));
    }

    /// Gives up at the first rare lane.
    fn try_fast(&self, ids: &[Id], count: usize) -> bool {
        ids.iter().all(|&id| match (self.code.nest.program[id].prim, self.code.nest.program[id].args()) {
            (Prim::Rare, &[mask, _, fast]) => {
                self.copy(self.block(fast), self.block(id), count * self.size(id));
                !self.lanes(self.block(mask), count).contains(&1)
            }
            _ => {
                self.compute(id, count, |id| self.block(id));
                true
            }
        })
    }

    fn fold(&self, fold: &Fold, index: usize, count: usize, first: bool, last: bool) {
        let (value, size) = (fold.value, self.size(fold.value));
        let width = fold.partials().unwrap_or(PARTIALS);
        let (spare, partials) = (self.partials, self.partials.wrapping_add((index + 1) * PARTIALS * 8));
        let take_in = |from: *const u8, count: usize| {
            let args = [self.lanes(from, count * size), self.lanes(partials, count * size), &[]];
            self.apply(fold.prim, value, args, value, spare, count);
            self.copy(spare, partials, count * size);
        };
        if first {
            self.spread(fold.identity.bits().to_le_bytes().as_ptr(), partials, size, width);
        }
        for start in (0..count).step_by(width) {
            take_in(self.block(value).wrapping_add(start * size), width.min(count - start));
        }
        if last {
            (0..width.ilog2()).rev().for_each(|step| take_in(partials.wrapping_add(size << step), 1 << step));
            let to = match fold.sink {
                Sink::Row(index) => self.folded.wrapping_add(index as usize * 8),
                Sink::Blocks(operand) => self.element(operand, self.column / BLOCK),
            };
            self.copy(partials, to, size);
        }
    }
}
