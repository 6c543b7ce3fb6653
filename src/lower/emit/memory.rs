//! Loads and stores that touch the current lanes and no more, and calls that pass lanes through memory.

use cranelift_codegen::ir::{InstBuilder, MemFlagsData, StackSlot, StackSlotData, StackSlotKind, Type, Value, types};

use super::{Emitter, WORD, filled, int};
use crate::{
    dtype::DType,
    lower::{CALL_STRIDE, Intrinsic, Target},
    prim::Callout,
};

/// The runtime has checked every address. Nothing is known of alignment beyond the element's.
const FLAGS: MemFlagsData = MemFlagsData::new().with_notrap();

/// The scalar that moves part of a register. Floats go to and from vector registers directly.
fn part(bytes: usize) -> Type {
    [types::I8, types::I16, types::F32, types::F64][bytes.ilog2() as usize]
}

impl Emitter<'_> {
    pub(in crate::lower) fn load_word(&mut self, address: Value, offset: usize) -> Value {
        self.ins().load(WORD, FLAGS, address, offset as i32)
    }

    /// The address of an element.
    pub(in crate::lower) fn element(&mut self, start: Value, index: Value, dtype: DType) -> Value {
        let scale = dtype.size().ilog2();
        let offset = if scale == 0 { index } else { self.ins().ishl_imm_u(index, i64::from(scale)) };
        self.ins().iadd(start, offset)
    }

    pub(in crate::lower) fn copy_element(&mut self, dtype: DType, from: Value, to: Value) {
        let bits = self.ins().load(int(dtype.size()), FLAGS, from, 0);
        self.ins().store(FLAGS, bits, to, 0);
    }

    /// Loads the vector that is `skip` vectors past `address`.
    pub(in crate::lower) fn load(&mut self, dtype: DType, address: Value, skip: usize) -> Value {
        let (ty, bytes) = (self.vector(dtype), self.lanes * dtype.size());
        let offset = (skip * bytes) as i32;
        if bytes >= 16 {
            // Without AVX, Cranelift folds a load into `cmpps`, which then faults unless it is aligned. It folds
            // nothing through a bitcast.
            let loaded = if self.target == Target::Sse && dtype.is_float() { types::I8X16 } else { ty };
            let loaded = self.ins().load(loaded, FLAGS, address, offset);
            return self.bitcast(loaded, ty);
        }
        // Cranelift's x86 back end has no `scalar_to_vector` for the smallest.
        let vector = if bytes < 4 && !self.target.is_wide() {
            self.load_repeated(part(bytes), 16, address, offset)
        } else {
            let scalar = self.ins().load(part(bytes), FLAGS, address, offset);
            self.ins().scalar_to_vector(filled(part(bytes), 16), scalar)
        };
        self.bitcast(vector, ty)
    }

    /// One element, in every lane.
    pub(in crate::lower) fn load_everywhere(&mut self, dtype: DType, address: Value) -> Value {
        let ty = self.vector(dtype);
        self.load_repeated(ty.lane_type(), ty.bytes() as usize, address, 0)
    }

    fn load_repeated(&mut self, lane: Type, bytes: usize, address: Value, offset: i32) -> Value {
        let scalar = self.ins().load(lane, FLAGS, address, offset);
        self.ins().splat(filled(lane, bytes), scalar)
    }

    pub(in crate::lower) fn store(&mut self, mut value: Value, address: Value, skip: usize) {
        let bytes = self.lanes * self.lane_size(value);
        if bytes < 16 {
            let parts = self.bitcast(value, filled(part(bytes), 16));
            value = self.first_lane(parts);
        }
        self.ins().store(FLAGS, value, address, (skip * bytes) as i32);
    }

    /// As `store`, past the caches where the target can. The address is aligned to the vector.
    pub(in crate::lower) fn stream(&mut self, value: Value, address: Value, skip: usize) {
        let bytes = self.lanes * self.lane_size(value);
        if bytes < 16 || !self.target.is_wide() {
            return self.store(value, address, skip);
        }
        let address = self.advance(address, skip * bytes);
        self.call(Intrinsic::Stream, None, &[address, value]);
    }

    /// Asks for the cache lines of `bytes` bytes.
    pub(in crate::lower) fn prefetch(&mut self, address: Value, bytes: usize) {
        for line in (0..bytes).step_by(64) {
            let address = self.advance(address, line);
            self.call(Intrinsic::Prefetch, None, &[address]);
        }
    }

    pub(in crate::lower) fn masked_load(&mut self, dtype: DType, address: Value, mask: Value) -> Value {
        let mask = self.resize_mask(mask, dtype.size());
        self.intrinsic(Intrinsic::MaskedLoad, self.vector(dtype), &[address, mask])
    }

    pub(in crate::lower) fn masked_store(&mut self, value: Value, address: Value, mask: Value) {
        let mask = self.resize_mask(mask, self.lane_size(value));
        self.call(Intrinsic::MaskedStore, None, &[address, mask, value]);
    }

    pub(in crate::lower) fn stack_slot(&mut self, bytes: usize) -> StackSlot {
        self.cursor.func.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, bytes as u32, 4))
    }

    pub(in crate::lower) fn slot_address(&mut self, slot: StackSlot) -> Value {
        self.ins().stack_addr(WORD, slot, 0)
    }

    /// `callout` of `a` and `b` in the lanes of `mask`, and zero in the others.
    pub(in crate::lower) fn call_out(
        &mut self,
        callout: Callout,
        dtype: DType,
        mask: Value,
        args: [Value; 2],
    ) -> Value {
        let slot = self.stack_slot(3 * CALL_STRIDE);
        let (zeros, lanes) = (self.constant(dtype.zero()), self.slot_address(slot));
        for (index, value) in args.into_iter().chain([zeros]).enumerate() {
            self.ins().store(FLAGS, value, lanes, (index * CALL_STRIDE) as i32);
        }
        let chosen = self.mask_bits(mask);
        let [function, size] = [callout.function(dtype) as usize, dtype.size()].map(|word| self.word(word));
        self.call(Intrinsic::CallLanes, None, &[lanes, chosen, function, size]);
        let (ty, lanes) = (self.vector(dtype), self.slot_address(slot));
        self.ins().load(ty, FLAGS, lanes, 2 * CALL_STRIDE as i32)
    }
}
