//! What each primitive means, as a tight typed loop over a block of lanes.

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use multiversion::multiversion;

use super::Prim;
use crate::dtype::{Constant, DType, Scalar, with_scalar};

/// Fills `out`, which holds lanes of `to`. `from` is the dtype of the last operand.
/// All four slices are aligned to their elements, and bools are bytes of 0 or 1.
pub(crate) fn evaluate(prim: Prim, from: DType, to: DType, args: [&[u8]; 3], out: &mut [u8]) {
    use Prim::*;
    let block = Block { args, out };
    macro_rules! floats {
        ($form:ident, $lane:expr) => { with_scalar!(@arms from, T, block.$form::<T, _>($lane), F32 f32, F64 f64) };
    }
    macro_rules! ints {
        ($form:ident, $lane:expr) => {
            with_scalar!(@arms from, T, block.$form::<T, _>($lane),
                U8 u8, U16 u16, U32 u32, U64 u64, I8 i8, I16 i16, I32 i32, I64 i64)
        };
    }
    macro_rules! bits {
        ($form:ident, $lane:expr) => {
            with_scalar!(@arms from.unsigned(), T, block.$form::<T, _>($lane), U8 u8, U16 u16, U32 u32, U64 u64)
        };
    }
    macro_rules! numbers {
        ($form:ident, $lane:expr) => {
            if from.is_float() { floats!($form, $lane) } else { ints!($form, $lane) }
        };
    }
    match prim {
        Const(_) | Load(_) | Folded(_) => unreachable!("{prim:?} has no operands to evaluate"),

        Add if from.is_float() => floats!(binary, |a, b| a + b),
        Sub if from.is_float() => floats!(binary, |a, b| a - b),
        Mul if from.is_float() => floats!(binary, |a, b| a * b),
        Neg if from.is_float() => floats!(unary, |x| -x),
        Abs if from.is_float() => floats!(unary, T::abs),
        Add => bits!(binary, T::wrapping_add),
        Sub => bits!(binary, T::wrapping_sub),
        Mul => bits!(binary, T::wrapping_mul),
        Neg => bits!(unary, T::wrapping_neg),
        Abs => ints!(unary, |x| x.abs_diff(0)),
        Min => numbers!(binary, |a, b| if a < b { a } else { b }),
        Max => numbers!(binary, |a, b| if a > b { a } else { b }),

        Div => floats!(binary, |a, b| a / b),
        Sqrt => floats!(unary, T::sqrt),
        Fma => floats!(ternary, T::mul_add),
        Floor => floats!(unary, T::floor),
        Ceil => floats!(unary, T::ceil),
        Trunc => floats!(unary, T::trunc),
        RoundEven => floats!(unary, T::round_ties_even),

        And => bits!(binary, |a, b| a & b),
        Or => bits!(binary, |a, b| a | b),
        Xor => bits!(binary, |a, b| a ^ b),
        Not if from == DType::Bool => block.unary(|x: u8| x ^ 1),
        Not => bits!(unary, |x| !x),

        Shl => bits!(binary, |x, count| x.unbounded_shl(shift_count(count))),
        Shr => ints!(binary, |x, count| x.unbounded_shr(shift_count(count))),
        MulHi => ints!(binary, |a, b| (i128::from(a).wrapping_mul(b.into()) >> T::BITS) as T),
        Popcount => bits!(unary, |x| x.count_ones() as T),
        Clz => bits!(unary, |x| x.leading_zeros() as T),

        Eq => numbers!(binary, |a, b| u8::from(a == b)),
        Ne => numbers!(binary, |a, b| u8::from(a != b)),
        Lt => numbers!(binary, |a, b| u8::from(a < b)),
        Le => numbers!(binary, |a, b| u8::from(a <= b)),

        Convert => with_scalar!(from, A => with_scalar!(to, B => block.convert::<A, B>())),
        Bitcast => block.out.copy_from_slice(&args[0][..block.out.len()]),
        Select | Rare => bits!(masked, |mask, a, b| if mask { a } else { b }),
        Call(callout) => {
            let function = callout.function(to);
            bits!(masked, |mask, a, b| if mask { function(a.cast(), b.cast()) as T } else { 0 });
        }
    }
}

/// A negative or huge count becomes one that shifts everything out.
#[inline(always)]
fn shift_count(count: impl Scalar) -> u32 {
    Constant::new(count).bits().min(64) as u32
}

struct Block<'a> {
    args: [&'a [u8]; 3],
    out: &'a mut [u8],
}

impl Block<'_> {
    fn unary<T: Pod, Out: Pod>(self, lane: impl Fn(T) -> Out) {
        let x = cast_slice(self.args[0]);
        each_lane(x, x, x, cast_slice_mut(self.out), |x, _, _| lane(x));
    }

    fn binary<T: Pod, Out: Pod>(self, lane: impl Fn(T, T) -> Out) {
        let [a, b] = [self.args[0], self.args[1]].map(cast_slice);
        each_lane(a, b, b, cast_slice_mut(self.out), |a, b, _| lane(a, b));
    }

    fn ternary<T: Pod, Out: Pod>(self, lane: impl Fn(T, T, T) -> Out) {
        let [a, b, c] = self.args.map(cast_slice);
        each_lane(a, b, c, cast_slice_mut(self.out), lane);
    }

    fn masked<T: Pod, Out: Pod>(self, lane: impl Fn(bool, T, T) -> Out) {
        let [a, b] = [self.args[1], self.args[2]].map(cast_slice);
        each_lane(self.args[0], a, b, cast_slice_mut(self.out), |mask, a, b| lane(mask != 0, a, b));
    }

    fn convert<From: Scalar, To: Scalar>(self) {
        self.unary(|bits| To::to_storage(From::from_storage(bits).cast()));
    }
}

// Without FMA and SSE4 in the baseline, `mul_add` and `floor` would each be a function call.
#[multiversion(targets("x86_64+avx2+fma+f16c+lzcnt+popcnt"))]
fn each_lane<A: Copy, B: Copy, Out, F: Fn(A, B, B) -> Out>(a: &[A], b: &[B], c: &[B], out: &mut [Out], lane: F) {
    for (((out, &a), &b), &c) in out.iter_mut().zip(a).zip(b).zip(c) {
        *out = lane(a, b, c);
    }
}
