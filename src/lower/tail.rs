//! Loads and stores of a vector that may reach past the end of its row.

use cranelift_codegen::ir::{Block, InstBuilder, StackSlot, Value, condcodes::IntCC};

use super::emit::Emitter;
use crate::dtype::DType;

/// The part of a vector that lies within the row.
#[derive(Clone, Copy)]
pub(super) struct Tail {
    column: Value,
    count: Value,
    pub active: Value,
}

/// The start of an operand's row, and the dtype there.
pub(super) type Row = (Value, DType);

impl Tail {
    pub(super) fn new(emit: &mut Emitter, column: Value, end: Value) -> Self {
        let (left, lanes) = (emit.ins().isub(end, column), emit.word(emit.lanes));
        let count = emit.ins().umin(left, lanes);
        Self { column, count, active: emit.first_lanes(count) }
    }

    /// A vector from each row. Lanes past the end hold anything.
    pub(super) fn load(self, emit: &mut Emitter, rows: &[Row]) -> Vec<Value> {
        let target = emit.target;
        let unmasked: Vec<Row> = rows.iter().copied().filter(|row| !target.masks_loads(row.1)).collect();
        let mut others = self.load_without_masks(emit, &unmasked).into_iter();
        let load = |&(start, dtype): &Row| {
            if !target.masks_loads(dtype) {
                return others.next();
            }
            let address = emit.element(start, self.column, dtype);
            Some(emit.masked_load(dtype, address, self.active))
        };
        rows.iter().filter_map(load).collect()
    }

    fn load_without_masks(self, emit: &mut Emitter, rows: &[Row]) -> Vec<Value> {
        if rows.is_empty() {
            return Vec::new();
        }
        let (partial, join) = self.if_whole(emit);
        let load = |&(start, dtype): &Row| {
            let address = emit.element(start, self.column, dtype);
            emit.load(dtype, address, 0)
        };
        let whole: Vec<Value> = rows.iter().map(load).collect();
        emit.jump((join, &whole));

        // Going through the stack instead would stall the vector load until the element stores had retired.
        emit.enter(partial);
        let zeros: Vec<Value> = rows.iter().map(|row| emit.constant(row.1.zero())).collect();
        let part = self.each_lane(emit, &zeros, |emit, lane, column, vectors| {
            let filled = emit.first_lanes(lane);
            for (vector, &(start, dtype)) in vectors.iter_mut().zip(rows) {
                let address = emit.element(start, column, dtype);
                let element = emit.load_everywhere(dtype, address);
                *vector = emit.select(filled, *vector, element);
            }
        });
        emit.jump((join, &part));
        emit.enter(join)
    }

    pub(super) fn store(self, emit: &mut Emitter, stores: &[(Row, Value)]) {
        // AVX2 has masked stores too, but on AMD's CPUs they are slower than the loop below.
        if emit.target.has_mask_registers() || stores.is_empty() {
            for &((start, dtype), value) in stores {
                let address = emit.element(start, self.column, dtype);
                emit.masked_store(value, address, self.active);
            }
            return;
        }
        let (partial, join) = self.if_whole(emit);
        for &((start, dtype), value) in stores {
            let address = emit.element(start, self.column, dtype);
            emit.store(value, address, 0);
        }
        emit.jump((join, &[]));

        emit.enter(partial);
        let slots: Vec<StackSlot> = stores.iter().map(|&(_, value)| stage(emit, value)).collect();
        self.each_lane(emit, &[], |emit, lane, column, _| {
            for (&((start, dtype), _), &slot) in stores.iter().zip(&slots) {
                let slot = emit.slot_address(slot);
                let (from, to) = (emit.element(slot, lane, dtype), emit.element(start, column, dtype));
                emit.copy_element(dtype, from, to);
            }
        });
        emit.jump((join, &[]));
        emit.enter(join);
    }

    /// Goes on in a block for whole vectors. Gives the block for partial ones, and one where the two can meet.
    fn if_whole(self, emit: &mut Emitter) -> (Block, Block) {
        let (whole, partial, lanes) = (emit.block(), emit.block(), emit.word(emit.lanes));
        emit.branch_on(IntCC::Equal, self.count, lanes, (whole, &[]), (partial, &[]));
        emit.enter(whole);
        (partial, emit.block())
    }

    /// A loop over the active lanes. `step` gets the lane and its column, and updates the values that are carried.
    fn each_lane(
        self,
        emit: &mut Emitter,
        initial: &[Value],
        step: impl FnOnce(&mut Emitter, Value, Value, &mut [Value]),
    ) -> Vec<Value> {
        let first = emit.word(0);
        let (head, mut now) = emit.begin_loop(&[&[first], initial].concat());
        let (lane, column) = (now[0], emit.ins().iadd(self.column, now[0]));
        step(emit, lane, column, &mut now[1..]);
        now[0] = emit.advance(lane, 1);
        emit.end_loop((head, &now), self.count);
        now.split_off(1)
    }
}

fn stage(emit: &mut Emitter, value: Value) -> StackSlot {
    let slot = emit.stack_slot(emit.target.vector_bytes());
    let address = emit.slot_address(slot);
    emit.store(value, address, 0);
    slot
}
