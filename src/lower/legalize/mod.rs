//! Rewrites a nest so that each primitive in it is one that the target has, or nearly.
//!
//! This happens before the loops are built, so that what an expansion computes from uniform values is hoisted and
//! what it computes from constants is folded. Afterwards:
//!
//! - No `bool` is loaded, stored, converted or chosen by a `Rare`.
//! - Each `Call` either has every lane, or is the slow side of a `Rare` with the same mask.
//! - `Convert` is between integers, between `f32` and `f64`, or one that the target has. From a float to an
//!   integer it need not be right for NaN or above the range.
//! - A shift count is less than the width, unless the target shifts by lane.

mod casts;
mod integers;
mod nans;

use smallvec::SmallVec;

use self::nans::Nans;
use super::Target;
use crate::{
    dtype::DType,
    plan::nest::{Fold, Nest, Pass, Store},
    prim::{Builder, Id, Inst, Math, Prim, Program, Val},
};

pub(super) fn legalize(nest: &Nest, target: Target) -> Nest {
    let builder = Builder::new(Math::Vector);
    let mut legal: Vec<Option<Val>> = vec![None; nest.program.len()];
    let mut nans = vec![Nans::Any; nest.program.len()];
    for id in nest.program.needed(nest.roots()) {
        let inst = &nest.program[id];
        let args: SmallVec<[Val; 3]> = inst.args().iter().filter_map(|arg| legal[arg.index()]).collect();
        nans[id.index()] = Nans::of(&nest.program, inst, &nans);
        legal[id.index()] = Some(match through_half(&nest.program, inst) {
            Some((x, half)) => {
                casts::round_in_place(legal[x.index()].expect("it is needed"), nans[x.index()], half, target)
            }
            None if (inst.prim, inst.dtype) == (Prim::Convert, DType::BF16) && args[0].dtype() == DType::F32 => {
                casts::to_bf16(args[0], nans[inst.args()[0].index()])
            }
            None => rewrite(&builder, inst, &args, target),
        });
    }

    let value = |id: Id| legal[id.index()].expect("roots are needed");
    let store = |store: &Store| {
        let value = value(store.value);
        let stored = if value.dtype() == DType::Bool { casts::convert(value, DType::U8, target) } else { value };
        Store { value: stored.id(), ..*store }
    };
    let pass = |pass: &Pass| Pass {
        span: pass.span,
        stores: pass.stores.iter().map(store).collect(),
        folds: pass.folds.iter().map(|fold| Fold { value: value(fold.value).id(), ..*fold }).collect(),
        row_stores: pass.row_stores.iter().map(store).collect(),
    };
    let passes = nest.passes.iter().map(pass).collect();
    Nest { program: builder.finish(), operands: nest.operands.clone(), passes }
}

/// For an `f32` that was cast to a 16-bit float and back: that value and that dtype.
fn through_half(program: &Program, inst: &Inst) -> Option<(Id, DType)> {
    let cast_from = |inst: &Inst| (inst.prim == Prim::Convert).then(|| inst.args()[0]);
    let half = &program[cast_from(inst)?];
    let x = cast_from(half)?;
    (inst.dtype == DType::F32 && half.dtype.is_half() && program[x].dtype == DType::F32).then_some((x, half.dtype))
}

fn rewrite<'a>(builder: &'a Builder, inst: &Inst, args: &[Val<'a>], target: Target) -> Val<'a> {
    use Prim::*;
    let &Inst { prim, dtype, level, .. } = inst;
    match (prim, args) {
        (Load(_), []) if dtype == DType::Bool => builder.leaf(prim, DType::I8, level).gt(0),
        (_, []) => builder.leaf(prim, dtype, level),

        (Convert, &[x]) => casts::convert(x, dtype, target),
        (Eq | Ne | Lt | Le, &[a, b]) if a.dtype().is_int() => integers::compare(prim, a, b, target),
        (Shl | Shr, &[x, count]) => integers::shift(prim, x, count, target),
        (Abs, &[x]) if dtype == DType::I64 && target == Target::Avx2 => x.lt(0).select(-x, x),
        (MulHi, &[a, b]) if dtype == DType::I64 && target.is_wide() => integers::signed_mul_hi(a, b),
        (Clz, &[x]) if dtype.size() < 4 || target != Target::Avx512 => integers::leading_zeros(x),

        (Call(_), &[mask, x, _]) => x.lit(0).patch_rare(mask, builder.apply(prim, dtype, args)),
        (Rare, &[mask, slow, fast]) if dtype == DType::Bool => mask.select(slow, fast),
        (Rare, &[mask, slow, fast]) => match slow.operands_of(Rare) {
            Some([same, slower, _]) if same.id() == mask.id() => fast.patch_rare(mask, slower),
            _ => fast.patch_rare(mask, slow),
        },
        _ => builder.apply(prim, dtype, args),
    }
}
