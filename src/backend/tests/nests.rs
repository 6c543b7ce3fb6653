//! Builds nests for the tests, by hand or at random.

use fastrand::Rng;

use super::harness::{Case, Data, sample};
use crate::{
    dtype::DType::{self, *},
    plan::nest::{Fold, Nest, Pass, Sink, Span, Store, StoreKind},
    prim::{Builder, Callout, Level, Math, Prim, Val},
};

/// A nest in the making. Stores and folds go to its last pass.
pub(super) struct Draft<'a> {
    pub builder: &'a Builder,
    operands: Vec<DType>,
    passes: Vec<Pass>,
    shared_rows: Vec<u32>,
    folds: u32,
}

pub(super) fn case(write: impl FnOnce(&mut Draft)) -> Case {
    case_with(Math::Vector, write)
}

pub(super) fn case_with(math: Math, write: impl FnOnce(&mut Draft)) -> Case {
    let builder = Builder::new(math);
    let mut draft = Draft { builder: &builder, operands: vec![], passes: vec![], shared_rows: vec![], folds: 0 };
    write(&mut draft);
    let Draft { operands, passes, shared_rows, .. } = draft;
    Case { nest: Nest { program: builder.finish(), operands, passes }, shared_rows }
}

impl<'a> Draft<'a> {
    fn operand(&mut self, dtype: DType) -> u32 {
        self.operands.push(dtype);
        self.operands.len() as u32 - 1
    }

    pub(super) fn input(&mut self, dtype: DType, level: Level) -> Val<'a> {
        self.builder.leaf(Prim::Load(self.operand(dtype)), dtype, level)
    }

    pub(super) fn pass(&mut self, span: Span) {
        self.passes.push(Pass::over(span));
    }

    fn store_in(&mut self, operand: u32, value: Val, streaming: bool) {
        let kind = if streaming { StoreKind::Streaming } else { StoreKind::Plain };
        self.passes.last_mut().unwrap().stores.push(Store { operand, value: value.id(), kind });
    }

    /// Gives the value as a later pass would load it.
    pub(super) fn store(&mut self, value: Val, streaming: bool) -> Val<'a> {
        let operand = self.operand(value.dtype());
        self.store_in(operand, value, streaming);
        self.builder.leaf(Prim::Load(operand), value.dtype(), Level::Element)
    }

    /// Adds the value into one row of memory, as a sum over an outer axis does.
    pub(super) fn add_in_place(&mut self, value: Val<'a>) {
        let operand = self.operand(value.dtype());
        self.shared_rows.push(operand);
        self.store_in(operand, value + self.builder.leaf(Prim::Load(operand), value.dtype(), Level::Element), false);
    }

    /// Gives the value as a later pass would load it.
    pub(super) fn row_store(&mut self, value: Val) -> Val<'a> {
        let operand = self.operand(value.dtype());
        self.passes.last_mut().unwrap().row_stores.push(Store { operand, value: value.id(), kind: StoreKind::Plain });
        self.builder.leaf(Prim::Load(operand), value.dtype(), Level::Row)
    }

    /// Gives the row's result, or in a blocked pass the results of the blocks.
    pub(super) fn fold(&mut self, prim: Prim, value: Val<'a>) -> Val<'a> {
        let dtype = value.dtype();
        let identity = match prim {
            Prim::Mul => dtype.one(),
            Prim::And => value.lit(-1).constant().unwrap(),
            Prim::Min => value.lit(f64::INFINITY).constant().unwrap(),
            Prim::Max => value.lit(f64::NEG_INFINITY).constant().unwrap(),
            _ => dtype.zero(),
        };
        // A minimum or maximum may give either zero, so it is shown only one.
        let value = if dtype.is_float() && matches!(prim, Prim::Min | Prim::Max) { value + 0.0 } else { value };
        let (sink, result) = if self.passes.last().unwrap().span == Span::Blocked {
            let operand = self.operand(dtype);
            (Sink::Blocks(operand), self.builder.leaf(Prim::Load(operand), dtype, Level::Element))
        } else {
            self.folds += 1;
            (Sink::Row(self.folds - 1), self.builder.leaf(Prim::Folded(self.folds - 1), dtype, Level::Row))
        };
        self.passes.last_mut().unwrap().folds.push(Fold { prim, identity, value: value.id(), sink });
        result
    }

    /// `prim` on as many of `args` as it takes.
    pub(super) fn apply(&self, prim: Prim, args: [Val<'a>; 3]) -> Val<'a> {
        let shows_bits = matches!(prim, Prim::And | Prim::Or | Prim::Xor | Prim::Not);
        let args = if shows_bits { args.map(one_nan) } else { args };
        let dtype = if prim.is_comparison() { Bool } else { args[0].dtype() };
        self.builder.apply(prim, dtype, &args[..prim.arity()])
    }
}

/// Back ends may differ in the bits of a NaN, so they are fixed before anything reads them.
pub(super) fn one_nan(x: Val) -> Val {
    if x.dtype().is_float() { x.patch(x.cast(F32).is_nan(), f64::NAN) } else { x }
}

pub(super) fn is_number(dtype: DType) -> bool {
    !dtype.is_half() && dtype != Bool
}

/// The primitives whose operands all have `dtype`.
pub(super) fn prims(dtype: DType) -> Vec<Prim> {
    use Prim::*;
    let groups: [(bool, &[Prim]); 4] = [
        (!dtype.is_half(), &[And, Or, Xor, Not]),
        (is_number(dtype), &[Add, Sub, Mul, Neg, Abs, Min, Max, Eq, Ne, Lt, Le]),
        (matches!(dtype, F32 | F64), &[Div, Sqrt, Fma, Floor, Ceil, Trunc, RoundEven]),
        (dtype.is_int(), &[Shl, Shr, MulHi, Popcount, Clz]),
    ];
    groups.into_iter().filter(|group| group.0).flat_map(|group| group.1).copied().collect()
}

pub(super) fn folds(dtype: DType) -> &'static [Prim] {
    &[Prim::Add, Prim::Min, Prim::Max, Prim::Mul, Prim::And, Prim::Or][..if dtype.is_int() { 6 } else { 3 }]
}

pub(super) fn callout(dtype: DType) -> Callout {
    if dtype.is_float() { Callout::Fmod } else { Callout::WrappingPow }
}

/// The values that a random program can draw on.
struct Pool<'a, 'r> {
    values: Vec<Val<'a>>,
    dtypes: Vec<DType>,
    rng: &'r mut Rng,
}

impl<'a> Pool<'a, '_> {
    /// Recent values are the likelier, so that chains grow long.
    fn any(&mut self) -> Val<'a> {
        let reach = if self.rng.u8(..3) == 0 { self.values.len() } else { self.values.len().min(4) };
        self.values[self.values.len() - 1 - self.rng.usize(..reach)]
    }

    fn of(&mut self, dtype: DType, draft: &Draft<'a>) -> Val<'a> {
        if self.rng.u8(..6) == 0 {
            return draft.builder.constant(sample(dtype, Data::Wild, self.rng));
        }
        (0..8).map(|_| self.any()).find(|value| value.dtype() == dtype).unwrap_or_else(|| self.any().cast(dtype))
    }

    fn number(&mut self) -> Val<'a> {
        let value = self.any();
        if is_number(value.dtype()) { value } else { value.cast(if value.dtype() == Bool { U8 } else { F32 }) }
    }

    /// A mask that is set in about one lane of thirty, or of two.
    fn seldom(&mut self, draft: &Draft<'a>) -> Val<'a> {
        let (x, often) = (one_nan(self.number()).unsigned_bits(), self.rng.u8(..4) == 0);
        if often { self.of(Bool, draft) } else { (x & 31).eq(13) }
    }

    fn grow(&mut self, draft: &Draft<'a>) {
        let dtype = self.dtypes[self.rng.usize(..self.dtypes.len())];
        let args = [(); 3].map(|()| self.of(dtype, draft));
        let [a, b, c] = args;
        let value = match self.rng.u8(..24) {
            0 | 1 => self.any().cast(dtype),
            2 if dtype != Bool => one_nan(a).bitcast(if self.rng.bool() { dtype.signed() } else { dtype.unsigned() }),
            3 | 4 => self.of(Bool, draft).select(a, b),
            5 => a.patch_rare(self.seldom(draft), b),
            6 if is_number(dtype) => c.patch_callout(self.seldom(draft), callout(dtype), &[a, b]),
            7 if is_number(dtype) && self.rng.u8(..4) == 0 => self.of(Bool, draft).call_where(callout(dtype), &[a, b]),
            _ => self.rng.choice(prims(dtype)).map_or(a, |prim| draft.apply(prim, args)),
        };
        self.values.push(value);
    }
}

/// Up to three passes of about `size` instructions each, over a few dtypes.
pub(super) fn random(rng: &mut Rng, size: usize) -> Case {
    case(|draft| {
        let dtypes: Vec<DType> = (0..rng.usize(1..4)).filter_map(|_| rng.choice(DType::ALL)).collect();
        let mut pool = Pool { values: Vec::new(), dtypes, rng };
        for index in 0..pool.rng.usize(2..4 + size / 4) {
            let level = [Level::Element, Level::Element, Level::Row, Level::Uniform][pool.rng.usize(..=index.min(3))];
            pool.values.insert(0, draft.input(pool.dtypes[index % pool.dtypes.len()], level));
        }
        for _ in 0..pool.rng.usize(1..4) {
            (0..pool.rng.usize(..=size)).for_each(|_| pool.grow(draft));
            let blocked = pool.rng.u8(..4) == 0;
            draft.pass(if blocked { Span::Blocked } else { Span::Columns });
            let (mut later, mut blocks) = (Vec::new(), Vec::new());
            for _ in 0..pool.rng.usize(1..3 + size / 8) {
                match pool.rng.u8(..8) {
                    0..3 => {
                        let value = pool.number();
                        let prim = *pool.rng.choice(folds(value.dtype())).unwrap();
                        if blocked {
                            blocks.push((prim, draft.fold(prim, value)))
                        } else {
                            later.push(draft.fold(prim, value))
                        }
                    }
                    3 => draft.add_in_place(pool.number()),
                    _ => later.push(draft.store(pool.any(), pool.rng.u8(..16) == 0)),
                }
            }
            if !blocks.is_empty() {
                draft.pass(Span::Blocks);
                later.extend(blocks.into_iter().map(|(prim, totals)| draft.fold(prim, totals)));
            }
            let hand_on = |value| if Val::level(value) == Level::Row { draft.row_store(value) } else { value };
            pool.values.extend(later.into_iter().map(hand_on));
        }
        (0..size / 4).for_each(|_| pool.grow(draft));
        let row_values = pool.values.iter().rev().filter(|value| value.level() < Level::Element);
        row_values.take(4).for_each(|&value| _ = draft.row_store(value));
    })
}
