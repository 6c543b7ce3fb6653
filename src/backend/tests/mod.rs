//! Every back end equals the interpreter, bit for bit, and stays within its operands.

mod harness;
mod nests;

use fastrand::Rng;
use rayon::prelude::*;

use super::{Backend, listing};
use crate::{
    dtype::DType::{self, *},
    ops::{ScalarOp, TOp},
    plan::nest::{BLOCK, Span},
    prim::{Callout, Level, Math, Prim, Val},
};
use harness::{Case, Data, compile_for_others, sample};
use nests::{Draft, callout, case, case_with, folds, is_number, one_nan, prims, random};

/// Enough columns for edge values to meet each other, and enough rows for row values to.
const MANY: [(usize, usize); 2] = [(1, 1531), (200, 3)];

/// Each tail on each back end, and the edges of blocks.
fn every_length() -> Vec<(usize, usize)> {
    let long = [127, 128, 129, 255, 256, 321, BLOCK - 1, BLOCK, BLOCK + 1, 2 * BLOCK + 77];
    (1..=70).chain(long).map(|columns| (1 + columns % 2, columns)).collect()
}

fn check(case: Case, data: Data, shapes: &[(usize, usize)]) {
    compile_for_others(&case.nest);
    case.check(data, shapes, 0);
}

/// Starts a pass, with as many lanes as `widest` allows.
fn pass_as_narrow_as(widest: DType, span: Span, draft: &mut Draft) {
    draft.pass(span);
    draft.store(draft.builder.constant(widest.one()), false);
}

/// The integers from the size of `dtype` up. Beside each, `dtype` fills less of a register.
fn as_wide_or_wider(dtype: DType) -> impl Iterator<Item = DType> {
    [U8, U16, U32, U64].into_iter().filter(move |wide| wide.size() >= dtype.size())
}

/// `tests/accuracy` runs them on the back ends that this CPU has.
#[test]
fn each_op_compiles_for_other_cpus() {
    let check = |op: ScalarOp, dtype: DType, math| {
        let write = |draft: &mut Draft| {
            let is_condition = |index| index == 0 && op == TOp::Where.into();
            let operands = (0..op.operands().len()).map(|index| if is_condition(index) { Bool } else { dtype });
            let mut args: Vec<_> = operands.map(|dtype| draft.input(dtype, Level::Element)).collect();
            args.extend(op.params().iter().map(|_| draft.input(dtype.compute_float(), Level::Uniform)));
            draft.pass(Span::Columns);
            draft.store(op.expand(&args), false);
        };
        compile_for_others(&case_with(math, write).nest);
    };
    ScalarOp::ALL.par_iter().for_each(|&op| {
        DType::ALL
            .into_iter()
            .filter(|&dtype| op.result_dtype(dtype).is_ok())
            .for_each(|it| check(op, it, Math::Vector));
        if op.max_ulp() > 0.0 {
            [F32, F64].into_iter().for_each(|dtype| check(op, dtype, Math::Libm));
        }
    });
}

#[test]
fn each_primitive_on_elements() {
    for dtype in DType::ALL {
        for widest in as_wide_or_wider(dtype) {
            let write = |draft: &mut Draft| {
                let args = [(); 3].map(|()| draft.input(dtype, Level::Element));
                let mask = draft.input(Bool, Level::Element);
                pass_as_narrow_as(widest, Span::Columns, draft);
                for prim in prims(dtype) {
                    draft.store(draft.apply(prim, args), false);
                }
                let [a, b, zero] = [args[0], args[1], args[0].lit(0)];
                for (yes, no) in [(a, b), (a, zero), (zero, b)] {
                    draft.store(mask.select(yes, no), false);
                }
            };
            check(case(write), Data::Wild, &MANY[..1]);
        }
    }
}

#[test]
fn each_primitive_on_row_values_and_constants() {
    let rng = &mut Rng::with_seed(0);
    for dtype in DType::ALL.into_iter().filter(|dtype| !dtype.is_half()) {
        let write = |draft: &mut Draft| {
            let x = draft.input(dtype, Level::Element);
            let row = [(); 3].map(|()| draft.input(dtype, Level::Row));
            for prim in prims(dtype) {
                draft.pass(Span::Columns);
                draft.row_store(draft.apply(prim, row));
                if prim.arity() > 1 {
                    let limits = [dtype.lowest(), dtype.highest(), sample(dtype, Data::Wild, rng)];
                    for other in limits.map(|limit| x.lit(limit)).into_iter().chain([x.lit(3), row[0]]) {
                        draft.store(draft.apply(prim, [x, other, x]), false);
                        draft.store(draft.apply(prim, [other, x, other]), false);
                    }
                }
            }
        };
        check(case(write), Data::Wild, &[(2, 131), (200, 1)]);
    }
}

/// The load may become a memory operand, which the oldest encodings need aligned.
#[test]
fn each_primitive_straight_from_unaligned_memory() {
    for dtype in DType::ALL {
        let write = |draft: &mut Draft| {
            let (x, row) = (draft.input(dtype, Level::Element), draft.input(dtype, Level::Row));
            for prim in prims(dtype) {
                for args in [[x, row, row], [row, x, row], [row, row, x]].into_iter().take(prim.arity()) {
                    draft.pass(Span::Columns);
                    draft.store(draft.apply(prim, args), false);
                }
            }
        };
        check(case(write), Data::Wild, &[(2, 131)]);
    }
}

#[test]
fn each_form_of_fused_multiply_add() {
    for dtype in [F32, F64] {
        let write = |draft: &mut Draft| {
            let inputs = [(); 3].map(|()| draft.input(dtype, Level::Element));
            for (signs, kept) in (0..8).flat_map(|signs| (0..3).map(move |kept| (signs, kept))) {
                draft.pass(Span::Columns);
                let operand = |index: usize| if index == (kept + 1) % 3 { inputs[index] } else { inputs[index] + 0.25 };
                let [a, b, c] =
                    [0, 1, 2].map(|index| if signs >> index & 1 == 1 { -operand(index) } else { operand(index) });
                draft.store(a.mul_add(b, c) / operand(kept), false);
            }
        };
        check(case(write), Data::Tame, &[(1, 77)]);
    }
}

/// AVX-512 does each of these pairs in one instruction.
#[test]
fn each_fused_pair() {
    use Prim::*;
    for dtype in [U8, I16, U32, I64, F32, F64] {
        let write = |draft: &mut Draft| {
            let [a, b, c] = [(); 3].map(|()| draft.input(dtype, Level::Element));
            for inner in [Add, Sub, Mul, And, Or, Xor] {
                let first = draft.builder.apply(inner, dtype, &[a, b]);
                let logic = [And, Or, Xor].map(|outer| draft.builder.apply(outer, dtype, &[c, first]));
                for value in logic.into_iter().chain([a.lt(c).select(first, c), a.lt(c).select(first, 0)]) {
                    // Keeping an operand alive changes which is overwritten.
                    for kept in [a, b] {
                        draft.pass(Span::Columns);
                        draft.store(value, false);
                        draft.store(kept, false);
                    }
                }
            }
        };
        check(case(write), Data::Tame, &[(1, 301)]);
    }
}

#[test]
fn each_cast() {
    for from in DType::ALL {
        let write = |draft: &mut Draft| {
            let [x, row] = [Level::Element, Level::Row].map(|level| draft.input(from, level));
            for to in DType::ALL {
                for widest in [U8, U64] {
                    pass_as_narrow_as(widest, Span::Columns, draft);
                    draft.store(x.cast(to), false);
                }
                draft.store(x.cast(to).cast(F32), false);
                draft.row_store(row.cast(to));
                if from.size() == to.size() && from != Bool && to != Bool {
                    draft.store(one_nan(x).bitcast(to), false);
                }
            }
        };
        check(case(write), Data::Wild, &MANY);
    }
}

#[test]
fn each_tail_stays_within_its_operands() {
    for dtype in DType::ALL {
        for widest in as_wide_or_wider(dtype) {
            let write = |draft: &mut Draft| {
                let x = draft.input(dtype, Level::Element);
                pass_as_narrow_as(widest, Span::Columns, draft);
                draft.store(x, false);
                if is_number(dtype) {
                    draft.add_in_place(x);
                }
            };
            check(case(write), Data::Tame, &every_length());
        }
    }
}

#[test]
fn streaming_stores_arrive() {
    let write = |draft: &mut Draft| {
        for dtypes in [&[U8][..], &[U8, F16, F32], &[U8, F16, F32, F64]] {
            draft.pass(Span::Columns);
            for &dtype in dtypes {
                let x = draft.input(dtype, Level::Element);
                draft.store(x, true);
            }
        }
    };
    check(case(write), Data::Wild, &every_length());
}

#[test]
fn each_fold_keeps_its_order() {
    for dtype in DType::ALL.into_iter().filter(|&dtype| is_number(dtype)) {
        for (widest, span) in [(U8, Span::Columns), (U64, Span::Columns), (U8, Span::Blocked)] {
            let write = |draft: &mut Draft| {
                let x = draft.input(dtype, Level::Element);
                for &prim in folds(dtype) {
                    pass_as_narrow_as(widest, span, draft);
                    // An even factor would soon make every product zero.
                    let mut total = draft.fold(prim, if prim == Prim::Mul { x | 1 } else { x });
                    if span == Span::Blocked {
                        draft.pass(Span::Blocks);
                        total = draft.fold(prim, total);
                    }
                    draft.row_store(total);
                }
            };
            check(case(write), Data::Tame, &every_length());
        }
    }
}

#[test]
fn a_sum_keeps_its_order_through_rare_lanes() {
    for dtype in [F32, F64] {
        let write = |draft: &mut Draft| {
            let x = draft.input(dtype, Level::Element);
            for length in [0, 40, 400] {
                draft.pass(Span::Columns);
                let long = (0..length).fold(x, |sum, _| sum.mul_add(0.5, x));
                let total = draft.fold(Prim::Add, long.patch_callout(x.gt(1.39), Callout::Exp, &[x]));
                draft.row_store(total);
            }
        };
        check(case(write), Data::Tame, &every_length());
    }
}

/// A long chain runs in stages, with several turns under way when a rare lane is found in one of them.
#[test]
fn stages_hand_on_their_values_and_start_over_at_rare_lanes() {
    for dtype in [F32, F64] {
        let write = |draft: &mut Draft| {
            let (x, narrow) = (draft.input(dtype, Level::Element), draft.input(U8, Level::Element));
            let (early, small) = (x * x, narrow + 1);
            for (length, rare_at) in [(16, 0), (16, 15), (40, 17), (150, 3), (150, 140)] {
                let chain = (0..length).fold(early, |sum, step| match sum.mul_add(0.5, x) {
                    next if step == rare_at => next.patch_callout(next.gt(1.0) & narrow.eq(3), Callout::Exp, &[x]),
                    next => next,
                });
                draft.pass(Span::Columns);
                draft.add_in_place(chain + early);
                draft.store(small, false);
                let total = draft.fold(Prim::Add, chain);
                draft.row_store(total);
            }
        };
        check(case(write), Data::Tame, &every_length());
    }
}

#[test]
fn a_saturating_cast_takes_in_a_clamp() {
    for from in [F32, F64] {
        let write = |draft: &mut Draft| {
            let x = draft.input(from, Level::Element);
            draft.pass(Span::Columns);
            for (low, high) in
                [(0.0, 255.0), (-127.0, 127.0), (-1e9, 100.7), (3.0, 1e9), (-200.0, -2.0), (f64::NAN, 9.0)]
            {
                for clamped in [x.lit(high).min(x.lit(low).max(x)), x.min(high).max(low)] {
                    [I8, U8, I16, U16].into_iter().for_each(|to| _ = draft.store(clamped.cast(to), false));
                }
            }
        };
        check(case(write), Data::Wild, &MANY[..1]);
    }
}

#[test]
fn calls_reach_each_chosen_lane() {
    for dtype in DType::ALL.into_iter().filter(|&dtype| is_number(dtype)) {
        let write = |draft: &mut Draft| {
            for level in [Level::Uniform, Level::Row, Level::Element] {
                let [a, b] = [(); 2].map(|()| draft.input(dtype, level));
                let mask = (draft.input(U8, level) & 7).eq(3);
                let nested =
                    (0..4).fold(mask.call_where(callout(dtype), &[a, b]), |slow, n| b.patch_rare(a.ne(n), slow));
                for value in
                    [Val::call(callout(dtype), &[a, b]), b.patch_callout(mask, callout(dtype), &[a, b]), nested]
                {
                    draft.pass(Span::Columns);
                    draft.store(value, false);
                }
            }
        };
        check(case(write), Data::Tame, &[(1, 1), (20, 5), (3, 300)]);
    }
}

/// More vectors, masks and addresses than there are registers are live across a call, in a frame of several pages.
#[test]
fn spilled_values_survive_calls() {
    let write = |draft: &mut Draft| {
        let inputs: Vec<Val> = (0..80).map(|_| draft.input(F32, Level::Element)).collect();
        let scales: Vec<Val> = (0..80).map(|_| draft.input(F32, Level::Row)).collect();
        let live: Vec<(Val, Val)> = inputs.iter().zip(&scales).map(|(&x, &scale)| (x * scale, x.lt(scale))).collect();
        let sum = live.iter().fold(inputs[0], |sum, &(x, mask)| mask.select(sum + x, sum));
        let called = sum.patch_callout(sum.gt(9.0), Callout::Sin, &[sum]);
        draft.pass(Span::Columns);
        draft.store(live.iter().fold(called, |sum, &(x, mask)| mask.select(sum - x, sum * 0.9)), false);
    };
    check(case(write), Data::Tame, &[(2, 7), (3, 301)]);
}

/// `TENSORLIFT_NESTS` sets how many are tried.
#[test]
fn random_nests() {
    let count = std::env::var("TENSORLIFT_NESTS").map_or(150, |count| count.parse().unwrap());
    for seed in 0..count {
        let rng = &mut Rng::with_seed(seed);
        let case = random(rng, [3, 10, 10, 30, 80][seed as usize % 5]);
        let shapes = [(3, rng.usize(1..=70)), (2, rng.usize(71..400)), (1, rng.usize(BLOCK..3 * BLOCK))];
        compile_for_others(&case.nest);
        case.check(if rng.bool() { Data::Wild } else { Data::Tame }, &shapes, seed);
    }
}

#[test]
fn a_listing_shows_the_ir_and_the_instructions() {
    let Case { nest, .. } = case(|draft| {
        let x = draft.input(F32, Level::Element);
        draft.pass(Span::Columns);
        draft.store(x.sqrt() + 1.0, false);
    });
    let wide = [(Backend::Avx2, "f32x8", "vsqrtps ymm"), (Backend::Avx512, "f32x16", "vsqrtps zmm")];
    let wide = wide.into_iter().filter(|_| cfg!(target_arch = "x86_64"));
    for (backend, ty, instruction) in wide.chain([(Backend::Cranelift, "f32x4", "sqrt")]) {
        let listing = listing(&nest, backend).unwrap();
        assert!(listing.clif.contains(ty), "{}", listing.clif);
        assert!(listing.assembly.contains(instruction) && !listing.assembly.contains("(bad)"), "{}", listing.assembly);
    }
}
