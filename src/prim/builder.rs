//! Builds a program, folding constants and sharing equal instructions as it goes.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::{Id, Inst, Level, Math, Prim, Program, Val, evaluate};
use crate::dtype::{Constant, DType};

pub(crate) struct Builder {
    math: Math,
    program: RefCell<Program>,
    known: RefCell<FxHashMap<Inst, Id>>,
}

impl Builder {
    pub(crate) fn new(math: Math) -> Self {
        Self { math, program: RefCell::default(), known: RefCell::default() }
    }

    pub(crate) fn math(&self) -> Math {
        self.math
    }

    pub(crate) fn finish(self) -> Program {
        self.program.into_inner()
    }

    pub(crate) fn constant(&self, value: Constant) -> Val<'_> {
        self.leaf(Prim::Const(value.bits()), value.dtype(), Level::Uniform)
    }

    /// An instruction without operands.
    pub(crate) fn leaf(&self, prim: Prim, dtype: DType, level: Level) -> Val<'_> {
        self.intern(Inst { prim, dtype, level, args: Default::default() })
    }

    /// `prim` on `args`, giving `dtype`.
    pub(crate) fn apply<'a>(&'a self, prim: Prim, dtype: DType, args: &[Val<'a>]) -> Val<'a> {
        debug_assert!(well_typed(prim, dtype, args), "{prim:?} cannot give {dtype} from {args:?}");
        if let Some(folded) = fold(prim, dtype, args) {
            return self.constant(folded);
        }
        simplify(prim, dtype, args).unwrap_or_else(|| {
            let level = args.iter().map(|arg| arg.level()).max().unwrap_or(Level::Uniform);
            let args = [0, 1, 2].map(|index| args.get(index).map(|arg| arg.id()).unwrap_or_default());
            self.intern(Inst { prim, dtype, level, args })
        })
    }

    pub(super) fn inst(&self, id: Id) -> Inst {
        self.program.borrow()[id]
    }

    fn intern(&self, inst: Inst) -> Val<'_> {
        let id = *self.known.borrow_mut().entry(inst).or_insert_with(|| {
            let insts = &mut self.program.borrow_mut().insts;
            insts.push(inst);
            Id(insts.len() as u32 - 1)
        });
        Val::new(self, id)
    }
}

/// Runs the interpreter's own loop on one lane, so that folding cannot change a bit.
fn fold(prim: Prim, dtype: DType, args: &[Val]) -> Option<Constant> {
    let mut bits = [0; 3];
    for (bits, arg) in bits.iter_mut().zip(args) {
        *bits = arg.constant()?.bits();
    }
    let lanes = [0, 1, 2].map(|index| {
        let size = args.get(index).map_or(0, |arg| arg.dtype().size());
        &bytemuck::bytes_of(&bits[index])[..size]
    });
    let mut result = 0;
    evaluate(prim, args.last()?.dtype(), dtype, lanes, &mut bytemuck::bytes_of_mut(&mut result)[..dtype.size()]);
    Some(Constant::from_bits(dtype, result))
}

/// Rewrites that keep every bit. They remove what a constant operand makes needless in a general expansion.
fn simplify<'a>(prim: Prim, dtype: DType, args: &[Val<'a>]) -> Option<Val<'a>> {
    use Prim::*;
    let is = |value: Val, bits: u64| value.constant() == Some(Constant::from_bits(dtype, bits));
    let is_mask = |mask: Val, set: bool| mask.constant() == Some(set.into());
    Some(match (prim, args) {
        (Convert | Bitcast, &[x]) if x.dtype() == dtype => x,
        (Bitcast, &[x]) => x.operands_of(Bitcast).map(|[x]| x.bitcast(dtype))?,
        (Not | Neg, &[x]) => x.operands_of(prim).map(|[x]| x)?,
        (Abs, &[x]) if dtype.is_int() && !dtype.is_signed_int() => x,
        (Abs, &[x]) => x.operands_of(Neg).or(x.operands_of(Abs)).map(|[x]| x.abs())?,

        (Select | Rare, &[_, a, b]) if a.id() == b.id() => a,
        (Select | Rare, &[mask, chosen, _]) if is_mask(mask, true) => chosen,
        (Select | Rare, &[mask, _, chosen]) if is_mask(mask, false) => chosen,
        (Select, &[mask, a, b]) if dtype == DType::Bool => mask & a | !mask & b,
        (Select, &[mask, a, b]) => mask.operands_of(Not).map(|[mask]| mask.select(b, a))?,
        (Call(_), &[mask, x, _]) if is_mask(mask, false) => x.lit(0),

        (And | Or | Min | Max, &[a, b]) if a.id() == b.id() => a,
        (And, &[x, c] | &[c, x]) if is(c, u64::MAX) => x,
        (And, &[_, c] | &[c, _]) if is(c, 0) => c,
        // Masking off the copies of the sign is how a language without logical shifts writes one.
        (And, &[shifted, mask]) if dtype.is_signed_int() => {
            let [x, count] = shifted.operands_of(Shr)?;
            let count = count.constant()?.bits();
            let is_logical = count < dtype.bits().into() && is(mask, dtype.unsigned().highest().bits() >> count);
            is_logical.then(|| (x.unsigned_bits() >> count).bitcast(dtype))?
        }
        (Or, &[_, c] | &[c, _]) if is(c, u64::MAX) => c,
        (Or | Xor, &[x, c] | &[c, x]) if is(c, 0) => x,
        (Xor, &[x, c] | &[c, x]) if is(c, u64::MAX) => !x,
        (Add, &[x, c] | &[c, x]) | (Sub | Shl | Shr, &[x, c]) if dtype.is_int() && is(c, 0) => x,
        (Mul, &[x, c] | &[c, x]) if is(c, dtype.one().bits()) => x,
        _ => return None,
    })
}

fn well_typed(prim: Prim, dtype: DType, args: &[Val]) -> bool {
    use Prim::*;
    let has_mask = matches!(prim, Select | Rare | Call(_));
    let operands = &args[usize::from(has_mask)..];
    let from = operands[0].dtype();
    let (float, int) = (from.is_float() && !from.is_half(), from.is_int());
    let accepted = match prim {
        Const(_) | Load(_) | Folded(_) => false,
        Add | Sub | Mul | Neg | Abs | Min | Max | Call(_) => (float || int) && dtype == from,
        Div | Sqrt | Fma | Floor | Ceil | Trunc | RoundEven => float && dtype == from,
        And | Or | Xor | Not => !from.is_half() && dtype == from,
        Shl | Shr | MulHi | Popcount | Clz => int && dtype == from,
        Eq | Ne | Lt | Le => (float || int) && dtype == DType::Bool,
        Convert => true,
        Bitcast => from == dtype || from.size() == dtype.size() && ![from, dtype].contains(&DType::Bool),
        Select | Rare => dtype == from,
    };
    accepted
        && args.len() == prim.arity()
        && operands.iter().all(|operand| operand.dtype() == from)
        && (!has_mask || args[0].dtype() == DType::Bool)
}
