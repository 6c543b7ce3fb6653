//! Moves lanes about: to other sizes, across a register, and into masks and scalars.

use cranelift_codegen::ir::{InstBuilder, InstructionData, Opcode, Value, condcodes::IntCC};

use super::{Emitter, WORD, filled, int};
use crate::{
    dtype::DType,
    lower::{Intrinsic, Target},
};

impl Emitter<'_> {
    /// Extends or wraps integer lanes to `size` bytes.
    pub(super) fn resize(&mut self, x: Value, size: usize, signed: bool) -> Value {
        let (from, to) = (self.lane_size(x), self.int_vector(size));
        if size == from {
            return x;
        }
        if size > from && self.target.is_wide() {
            return self.intrinsic(Intrinsic::Widen { signed }, to, &[x]);
        }
        if size > from {
            return (from.ilog2()..size.ilog2()).fold(x, |x, _| self.widen_half(x, false, signed));
        }
        if self.target == Target::Avx512 && self.register_size(x) > 16 {
            return self.intrinsic(Intrinsic::Narrow, to, &[x]);
        }
        let (x, skip) = self.shifted_by_bytes(x).filter(|&(_, skip)| skip + size <= from).unwrap_or((x, 0));
        let source = |byte: usize| byte / size * from + byte % size;
        let narrowed = if self.register_size(x) == 16 {
            self.permute(x, |byte| source(byte) % 16 + skip)
        } else {
            // Each half puts its own lanes in their final places, and zeros elsewhere.
            let own = |byte: usize| source(byte % 16) / 16 == byte / 16;
            let placed = self.permute(x, |byte| if own(byte) { source(byte % 16) % 16 + skip } else { 0x80 });
            let [lower, upper] = self.halves(placed, 32);
            self.ins().bor(lower, upper)
        };
        self.bitcast(narrowed, to)
    }

    /// What `x` is a right shift of, if by whole bytes, and how many.
    fn shifted_by_bytes(&self, x: Value) -> Option<(Value, usize)> {
        let InstructionData::Binary { opcode: Opcode::Ushr | Opcode::Sshr, args } = self.definition(x)? else {
            return None;
        };
        let InstructionData::UnaryImm { imm, .. } = self.definition(args[1])? else { return None };
        (imm.bits() % 8 == 0).then(|| (args[0], imm.bits() as usize / 8))
    }

    /// Half the lanes of 128 bits, at twice the size.
    pub(super) fn widen_half(&mut self, x: Value, upper: bool, signed: bool) -> Value {
        match (upper, signed) {
            (false, false) => self.ins().uwiden_low(x),
            (false, true) => self.ins().swiden_low(x),
            (true, false) => self.ins().uwiden_high(x),
            (true, true) => self.ins().swiden_high(x),
        }
    }

    /// Sixteen of the bytes of two 128-bit registers.
    pub(super) fn shuffle(&mut self, a: Value, b: Value, source: impl Fn(usize) -> usize) -> Value {
        let first = self.regroup(a, 1);
        let second = if a == b { first } else { self.regroup(b, 1) };
        let indices = self.cursor.func.dfg.immediates.push((0..16).map(|byte| source(byte) as u8).collect());
        self.ins().shuffle(first, second, indices)
    }

    /// Rearranges the bytes within each 128 bits.
    fn permute(&mut self, x: Value, source: impl Fn(usize) -> usize) -> Value {
        if !self.target.is_wide() {
            return self.shuffle(x, x, source);
        }
        let bytes = self.regroup(x, 1);
        let indices = self.table(self.type_of(bytes), |byte| source(byte) as u8);
        self.intrinsic(Intrinsic::ShuffleBytes, self.type_of(bytes), &[bytes, indices])
    }

    /// The two halves of the low `bytes` of a register, each at the bottom of its own.
    pub(in crate::lower) fn halves(&mut self, x: Value, bytes: usize) -> [Value; 2] {
        let ty = self.type_of(x);
        if bytes > 16 {
            let half = filled(ty.lane_type(), bytes / 2);
            return [Intrinsic::LowerHalf, Intrinsic::UpperHalf].map(|which| self.intrinsic(which, half, &[x]));
        }
        let upper = self.permute(x, |byte| byte ^ (bytes / 2));
        [x, self.bitcast(upper, ty)]
    }

    /// Lane 0 in all the current lanes.
    pub(in crate::lower) fn broadcast(&mut self, x: Value, dtype: DType) -> Value {
        let ty = self.vector(dtype);
        if self.target.is_wide() {
            return self.intrinsic(Intrinsic::Broadcast, ty, &[x]);
        }
        let repeated = self.permute(x, |byte| byte % dtype.size());
        self.bitcast(repeated, ty)
    }

    /// Lane 0 of a mask, as a mask for the current lanes of `size` bytes.
    pub(in crate::lower) fn broadcast_mask(&mut self, mask: Value, size: usize) -> Value {
        let (own, ty) = (self.type_of(mask), self.int_vector(size));
        let in_register = self.target.has_mask_registers();
        let full = if in_register {
            let [ones, zeros] = [u64::MAX, 0].map(|bits| self.splat(own, bits));
            self.select(mask, ones, zeros)
        } else {
            mask
        };
        let bytes = self.regroup(full, 1);
        let bytes = if self.target.is_wide() {
            self.intrinsic(Intrinsic::Broadcast, filled(int(1), ty.bytes() as usize), &[bytes])
        } else {
            self.permute(bytes, |_| 0)
        };
        let full = self.bitcast(bytes, ty);
        if !in_register {
            return full;
        }
        let zeros = self.splat(ty, 0);
        self.ins().icmp(IntCC::NotEqual, full, zeros)
    }

    pub(in crate::lower) fn first_lane(&mut self, x: Value) -> Value {
        self.ins().extractlane(x, 0)
    }

    pub(in crate::lower) fn resize_mask(&mut self, mask: Value, size: usize) -> Value {
        if self.target.has_mask_registers() && self.lane_size(mask) != size {
            return self.intrinsic(Intrinsic::ResizeMask, self.int_vector(size), &[mask]);
        }
        self.resize(mask, size, true)
    }

    /// The size of lane at which the current lanes fill a register, or come nearest to it.
    pub(in crate::lower) fn widest(&self) -> usize {
        (self.target.vector_bytes() / self.lanes).min(8)
    }

    /// The mask of the first `count` lanes, which is clear in the rest of its register.
    pub(in crate::lower) fn first_lanes(&mut self, count: Value) -> Value {
        let (size, ty) = (self.widest(), self.int_vector(self.widest()));
        let count = if size < 8 { self.ins().ireduce(int(size), count) } else { count };
        let counts = self.ins().splat(ty, count);
        let indices = self.table(ty, |byte| if byte % size == 0 { (byte / size) as u8 } else { 0 });
        self.ins().icmp(IntCC::SignedLessThan, indices, counts)
    }

    /// A condition: whether any lane is set. With one lane, the mask must be clear in the rest of its register.
    pub(in crate::lower) fn any(&mut self, mask: Value) -> Value {
        let mask = self.resize_mask(mask, self.widest());
        self.ins().vany_true(mask)
    }

    /// A word with a bit for each lane.
    pub(super) fn mask_bits(&mut self, mask: Value) -> Value {
        let bytes = self.resize_mask(mask, 1);
        let (bits, lanes) = (self.ins().vhigh_bits(WORD, bytes), self.lanes);
        if lanes < 16 { self.ins().band_imm_u(bits, (1 << lanes) - 1) } else { bits }
    }
}
