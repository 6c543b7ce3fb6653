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

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    ToStack,
    FromStack,
}

impl Tail {
    pub(super) fn new(emit: &mut Emitter, column: Value, end: Value) -> Self {
        let (left, lanes) = (emit.ins().isub(end, column), emit.word(emit.lanes));
        let count = emit.ins().umin(left, lanes);
        Self { column, count, active: emit.first_lanes(count) }
    }

    /// A vector from each row, with zeros past the end.
    pub(super) fn load(self, emit: &mut Emitter, rows: &[Row]) -> Vec<Value> {
        let target = emit.target;
        let unmasked: Vec<Row> = rows.iter().copied().filter(|row| !target.masks_memory(row.1)).collect();
        let mut staged = self.load_without_masks(emit, &unmasked).into_iter();
        let load = |&(start, dtype): &Row| {
            if !target.masks_memory(dtype) {
                return staged.next();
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

        emit.enter(partial);
        let stage_zeros = |&row: &Row| {
            let zeros = emit.constant(row.1.zero());
            (row, stage(emit, zeros))
        };
        let slots: Vec<_> = rows.iter().map(stage_zeros).collect();
        self.copy(emit, &slots, Direction::ToStack);
        let unstage = |&((_, dtype), slot): &(Row, StackSlot)| {
            let address = emit.slot_address(slot);
            emit.load(dtype, address, 0)
        };
        let part: Vec<Value> = slots.iter().map(unstage).collect();
        emit.jump((join, &part));
        emit.enter(join)
    }

    pub(super) fn store(self, emit: &mut Emitter, stores: &[(Row, Value)]) {
        // Without mask registers, a masked store is slow enough to branch around.
        if emit.target.has_mask_registers() || stores.is_empty() {
            return self.store_part(emit, stores);
        }
        let (partial, join) = self.if_whole(emit);
        for &((start, dtype), value) in stores {
            let address = emit.element(start, self.column, dtype);
            emit.store(value, address, 0);
        }
        emit.jump((join, &[]));
        emit.enter(partial);
        self.store_part(emit, stores);
        emit.jump((join, &[]));
        emit.enter(join);
    }

    fn store_part(self, emit: &mut Emitter, stores: &[(Row, Value)]) {
        let mut slots = Vec::new();
        for &((start, dtype), value) in stores {
            if emit.target.masks_memory(dtype) {
                let address = emit.element(start, self.column, dtype);
                emit.masked_store(value, address, self.active);
            } else {
                slots.push(((start, dtype), stage(emit, value)));
            }
        }
        if !slots.is_empty() {
            self.copy(emit, &slots, Direction::FromStack);
        }
    }

    /// Goes on in a block for whole vectors. Gives the block for partial ones, and one where the two can meet.
    fn if_whole(self, emit: &mut Emitter) -> (Block, Block) {
        let (whole, partial, lanes) = (emit.block(), emit.block(), emit.word(emit.lanes));
        emit.branch_on(IntCC::Equal, self.count, lanes, (whole, &[]), (partial, &[]));
        emit.enter(whole);
        (partial, emit.block())
    }

    /// One loop that copies the active elements between each row and its slot.
    fn copy(self, emit: &mut Emitter, slots: &[(Row, StackSlot)], direction: Direction) {
        let first = emit.word(0);
        let (each_lane, lane) = emit.begin_loop(&[first]);
        let column = emit.ins().iadd(self.column, lane[0]);
        for &((start, dtype), slot) in slots {
            let slot = emit.slot_address(slot);
            let (in_row, in_slot) = (emit.element(start, column, dtype), emit.element(slot, lane[0], dtype));
            let (from, to) = if direction == Direction::ToStack { (in_row, in_slot) } else { (in_slot, in_row) };
            emit.copy_element(dtype, from, to);
        }
        let next = emit.advance(lane[0], 1);
        emit.end_loop((each_lane, &[next]), self.count);
    }
}

fn stage(emit: &mut Emitter, value: Value) -> StackSlot {
    let slot = emit.stack_slot(emit.target.vector_bytes());
    let address = emit.slot_address(slot);
    emit.store(value, address, 0);
    slot
}
