//! Integer primitives that take a register as lanes of another size, and so cannot be legalised lane by lane.

use cranelift_codegen::ir::{InstBuilder, Opcode, Value, condcodes::IntCC, types};

use super::Emitter;
use crate::{
    dtype::DType,
    lower::{Intrinsic, Shift, Target},
    prim::Prim,
};

/// How far to shift.
#[derive(Clone, Copy)]
pub(in crate::lower) enum Count {
    Constant(u32),
    /// One scalar for all lanes.
    Shared(Value),
    Lanes(Value),
}

const EVEN_BYTES: u64 = 0x00FF;
const ODD_BYTES: u64 = 0xFF00;
const LOW_HALF: u64 = u32::MAX as u64;

impl Emitter<'_> {
    pub(in crate::lower) fn shift(&mut self, shift: Shift, x: Value, count: Count) -> Value {
        let opcode = match shift {
            Shift::Left => Opcode::Ishl,
            Shift::Logical => Opcode::Ushr,
            Shift::Arithmetic => Opcode::Sshr,
        };
        match count {
            _ if self.lane_size(x) == 1 && self.target.is_wide() => self.shift_bytes(shift, x, count),
            Count::Constant(count) => {
                let count = self.word(count as usize);
                self.binary(opcode, x, count)
            }
            Count::Shared(count) => self.binary(opcode, x, count),
            Count::Lanes(counts) if self.target.is_wide() => {
                self.intrinsic(Intrinsic::ShiftLanes(shift), self.type_of(x), &[x, counts])
            }
            Count::Lanes(counts) => self.in_both_lanes(opcode, x, counts),
        }
    }

    fn left(&mut self, x: Value, count: u32) -> Value {
        self.shift(Shift::Left, x, Count::Constant(count))
    }

    fn right(&mut self, x: Value, count: u32) -> Value {
        self.shift(Shift::Logical, x, Count::Constant(count))
    }

    fn keep(&mut self, x: Value, bits: u64) -> Value {
        self.with_constant(Opcode::Band, x, bits)
    }

    /// Joins the even and the odd lanes of `size` bytes, each of which is zero in the other.
    fn weave(&mut self, even: Value, odd: Value, size: usize) -> Value {
        let both = self.ins().bor(even, odd);
        self.regroup(both, size)
    }

    /// A scalar instruction on each of two 64-bit lanes.
    fn in_both_lanes(&mut self, opcode: Opcode, a: Value, b: Value) -> Value {
        let [first, second] = [0, 1].map(|lane| {
            let [a, b] = [a, b].map(|vector| self.ins().extractlane(vector, lane));
            self.binary(opcode, a, b)
        });
        let vector = self.ins().scalar_to_vector(types::I64X2, first);
        self.ins().insertlane(vector, second, 1)
    }

    /// x86 shifts pairs of bytes, so what crosses from one byte to the other is cleared.
    fn shift_bytes(&mut self, shift: Shift, x: Value, count: Count) -> Value {
        let pairs = self.regroup(x, 2);
        let shifted = self.shift(shift, pairs, count);
        let (even, odd) = match (shift, count) {
            (Shift::Left | Shift::Logical, Count::Constant(count)) => {
                let bytes = self.regroup(shifted, 1);
                return self.keep(bytes, if shift == Shift::Left { 0xFF << count & 0xFF } else { 0xFF >> count });
            }
            (Shift::Left, _) => {
                let odd = self.keep(pairs, ODD_BYTES);
                (self.keep(shifted, EVEN_BYTES), self.shift(shift, odd, count))
            }
            _ => {
                let raised = self.left(pairs, 8);
                let raised = self.shift(shift, raised, count);
                (self.right(raised, 8), self.keep(shifted, ODD_BYTES))
            }
        };
        self.weave(even, odd, 1)
    }

    pub(super) fn int_extreme(&mut self, prim: Prim, dtype: DType, a: Value, b: Value) -> Value {
        let (least, signed) = (prim == Prim::Min, dtype.is_signed_int());
        if dtype.size() == 8 && self.target.has_few_comparisons() {
            let [left, right] = [a, b].map(|x| if signed { x } else { self.with_constant(Opcode::Bxor, x, 1 << 63) });
            let less = self.ins().icmp(IntCC::SignedLessThan, left, right);
            return if least { self.select(less, a, b) } else { self.select(less, b, a) };
        }
        let opcodes = [[Opcode::Umax, Opcode::Smax], [Opcode::Umin, Opcode::Smin]];
        self.binary(opcodes[usize::from(least)][usize::from(signed)], a, b)
    }

    fn multiply_halves(&mut self, a: Value, b: Value, signed: bool) -> Value {
        self.intrinsic(Intrinsic::MulHalves { signed }, self.type_of(a), &[a, b])
    }

    pub(super) fn multiply(&mut self, a: Value, b: Value) -> Value {
        match (self.lane_size(a), self.target) {
            (1, Target::Sse | Target::Avx2 | Target::Avx512) => {
                let [a, b] = [a, b].map(|x| self.regroup(x, 2));
                let (even, a_odd, b_odd) = (self.ins().imul(a, b), self.right(a, 8), self.keep(b, ODD_BYTES));
                let (even, odd) = (self.keep(even, EVEN_BYTES), self.ins().imul(a_odd, b_odd));
                self.weave(even, odd, 1)
            }
            (8, Target::Avx2) => {
                let [a_high, b_high] = [a, b].map(|x| self.right(x, 32));
                let [low, one, other] =
                    [(a, b), (a_high, b), (a, b_high)].map(|(a, b)| self.multiply_halves(a, b, false));
                let middle = self.ins().iadd(one, other);
                let middle = self.left(middle, 32);
                self.ins().iadd(low, middle)
            }
            _ => self.ins().imul(a, b),
        }
    }

    pub(super) fn multiply_high(&mut self, a: Value, b: Value, signed: bool) -> Value {
        let size = self.lane_size(a);
        let opcode = if signed { Opcode::Smulhi } else { Opcode::Umulhi };
        let extend = if signed { Shift::Arithmetic } else { Shift::Logical };
        match (size, self.target.is_wide()) {
            (8, false) => self.in_both_lanes(opcode, a, b),
            (_, false) => {
                let [low, high] = [false, true].map(|upper| {
                    let [a, b] = [a, b].map(|x| self.widen_half(x, upper, signed));
                    self.ins().imul(a, b)
                });
                let upper_halves = self.shuffle(low, high, |byte| byte + (byte / size + 1) * size);
                self.regroup(upper_halves, size)
            }
            (1, true) => {
                let odd = [a, b].map(|x| self.regroup(x, 2));
                let even = odd.map(|x| self.left(x, 8));
                let [even, odd] = [even, odd].map(|factors| {
                    let [a, b] = factors.map(|x| self.shift(extend, x, Count::Constant(8)));
                    self.ins().imul(a, b)
                });
                let (even, odd) = (self.right(even, 8), self.keep(odd, ODD_BYTES));
                self.weave(even, odd, 1)
            }
            (2, true) => self.binary(opcode, a, b),
            (4, true) => {
                let even = [a, b].map(|x| self.regroup(x, 8));
                let odd = even.map(|x| self.right(x, 32));
                let [even, odd] = [even, odd].map(|[a, b]| self.multiply_halves(a, b, signed));
                let (even, odd) = (self.right(even, 32), self.keep(odd, !LOW_HALF));
                self.weave(even, odd, 4)
            }
            _ => {
                // Long multiplication of unsigned halves. No sum here can overflow.
                let [a_high, b_high] = [a, b].map(|x| self.right(x, 32));
                let [low, one, other, high] = [(a, b), (a_high, b), (a, b_high), (a_high, b_high)]
                    .map(|(a, b)| self.multiply_halves(a, b, false));
                let one = self.add_carry(one, low);
                let one_low = self.keep(one, LOW_HALF);
                let other = self.ins().iadd(other, one_low);
                let high = self.add_carry(high, one);
                self.add_carry(high, other)
            }
        }
    }

    fn add_carry(&mut self, sum: Value, below: Value) -> Value {
        let carry = self.right(below, 32);
        self.ins().iadd(sum, carry)
    }

    /// Counts in each byte, then adds a lane's bytes up in its top one.
    pub(super) fn popcount(&mut self, x: Value) -> Value {
        let (size, bytes) = (self.lane_size(x), self.regroup(x, 1));
        let counts = if self.target.is_wide() {
            let ty = self.type_of(bytes);
            let table = self.table(ty, |byte| (byte % 16).count_ones() as u8);
            let nibbles = [self.keep(bytes, 0xF), self.right(bytes, 4)];
            let [low, high] = nibbles.map(|nibble| self.intrinsic(Intrinsic::ShuffleBytes, ty, &[table, nibble]));
            self.ins().iadd(low, high)
        } else {
            self.ins().popcnt(bytes)
        };
        let mut counts = self.regroup(counts, size);
        for step in 0..size.ilog2() {
            let lower = self.left(counts, 8 << step);
            counts = self.ins().iadd(counts, lower);
        }
        if size == 1 { counts } else { self.right(counts, 8 * (size as u32 - 1)) }
    }
}
