//! Expands a body's ops into primitives, pass by pass.

use rustc_hash::FxHashMap;

use super::{
    body::{Action, Body, Passes},
    nest::{Fold, Nest, Pass, Sink, Span, Store, StoreKind},
};
use crate::{
    dtype::{Constant, DType},
    graph::Reduction,
    prim::{Builder, Id, Level, Math, Prim, Val},
};

/// An operand that a nest has after those of its body: scratch for each row.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ScratchRow {
    dtype: DType,
    /// What it has an element for each of. With `None`, it has one element.
    span: Option<Span>,
}

impl ScratchRow {
    /// The bytes from one row to the next.
    pub(crate) fn pitch(self, columns: usize) -> usize {
        let Some(span) = self.span else { return self.dtype.size() };
        (span.length(columns) * self.dtype.size()).next_multiple_of(64)
    }
}

impl Body {
    pub(crate) fn expand(&self, math: Math) -> (Nest, Vec<ScratchRow>) {
        let builder = Builder::new(math);
        let mut expander = Expander {
            body: self,
            plan: self.passes(),
            builder: &builder,
            values: vec![None; self.terms.len()],
            scratch: Vec::new(),
            passes: Vec::new(),
            folds: 0,
        };
        (0..expander.plan.count).for_each(|pass| expander.pass(pass));
        let row_stores = expander.stores(false);
        let Expander { scratch, mut passes, .. } = expander;
        match passes.last_mut() {
            Some(last) => last.row_stores.extend(row_stores),
            None => passes.push(Pass { row_stores, ..Pass::over(Span::Columns) }),
        }
        let operands =
            self.operands.iter().map(|&(dtype, _)| dtype).chain(scratch.iter().map(|row| row.dtype)).collect();
        (Nest { program: builder.finish(), operands, passes }, scratch)
    }
}

struct Expander<'a> {
    body: &'a Body,
    plan: Passes,
    builder: &'a Builder,
    values: Vec<Option<Val<'a>>>,
    scratch: Vec<ScratchRow>,
    passes: Vec<Pass>,
    folds: u32,
}

/// The folds of the pass being made, and those that combine its blocks if it has any.
#[derive(Default)]
struct Folds<'a> {
    blocked: bool,
    columns: Vec<Fold>,
    blocks: Vec<Fold>,
    results: FxHashMap<(Prim, Id), Val<'a>>,
}

impl<'a> Expander<'a> {
    /// Expands on first use, so that values are made close to where they are needed. The depth is a kernel's at most.
    fn value(&mut self, index: usize) -> Val<'a> {
        if let Some(value) = self.values[index] {
            return value;
        }
        let term = &self.body.terms[index];
        let value = match term.action {
            Action::Load(operand) => self.builder.leaf(Prim::Load(operand as u32), term.dtype, self.plan.levels[index]),
            Action::Constant(value) => self.builder.constant(value),
            Action::Lanewise(op) => op.expand(&term.args.iter().map(|&arg| self.value(arg)).collect::<Vec<_>>()),
            Action::Reduce(_) => unreachable!("an earlier pass made it"),
        };
        *self.values[index].insert(value)
    }

    fn stores(&mut self, along_row: bool) -> Vec<Store> {
        let body = self.body;
        let stores = body.stores.iter().filter(|&&(operand, _)| body.is_along_row(operand) == along_row);
        let kind = if body.streaming && along_row { StoreKind::Streaming } else { StoreKind::Plain };
        stores.map(|&(operand, term)| Store { operand: operand as u32, value: self.value(term).id(), kind }).collect()
    }

    /// New scratch, and what it will hold.
    fn scratch_row(&mut self, dtype: DType, span: Option<Span>) -> (u32, Val<'a>) {
        let operand = (self.body.operands.len() + self.scratch.len()) as u32;
        self.scratch.push(ScratchRow { dtype, span });
        (operand, self.builder.leaf(Prim::Load(operand), dtype, span.map_or(Level::Row, |_| Level::Element)))
    }

    /// A store of a term to new scratch, and the term as later passes load it.
    fn keep(&mut self, index: usize, span: Option<Span>) -> (Store, (usize, Val<'a>)) {
        let value = self.value(index);
        let (operand, reloaded) = self.scratch_row(value.dtype(), span);
        (
            Store { operand, value: value.id(), kind: span.map_or(StoreKind::Plain, |_| StoreKind::Padded) },
            (index, reloaded),
        )
    }

    fn pass(&mut self, pass: usize) {
        let terms: Vec<_> =
            self.body.terms.iter().enumerate().filter(|&(index, _)| self.plan.pass[index] == pass).collect();
        let rounds = terms.iter().any(|(_, term)| term.is_float_sum());
        let mut folds = Folds { blocked: self.body.blocked && rounds, ..Folds::default() };
        let mut stores = if pass + 1 == self.plan.count { self.stores(true) } else { Vec::new() };
        let mut results = Vec::new();
        for (index, term) in terms {
            if let Action::Reduce(reduction) = term.action {
                let x = self.value(term.args[0]);
                results.push((index, self.reduce(reduction, x, &mut folds)));
            } else if self.plan.kept[index] {
                let (store, reloaded) = self.keep(index, Some(Span::Columns));
                stores.push(store);
                results.push(reloaded);
            }
        }
        // Later passes expand element values afresh, so that they read what was kept.
        let stays = self.plan.kept.iter().zip(&self.plan.levels).map(|(&kept, &level)| kept || level < Level::Element);
        self.values.iter_mut().zip(stays).filter(|(_, stays)| !stays).for_each(|(value, _)| *value = None);
        results.into_iter().for_each(|(index, value)| self.values[index] = Some(value));

        let handed_on: Vec<_> = (0..self.values.len()).filter(|&at| self.plan.handed_on[at] == Some(pass)).collect();
        let (row_stores, results): (_, Vec<_>) = handed_on.into_iter().map(|index| self.keep(index, None)).unzip();
        results.into_iter().for_each(|(index, value)| self.values[index] = Some(value));

        if folds.blocked {
            self.passes.push(Pass { stores, folds: folds.columns, ..Pass::over(Span::Blocked) });
            self.passes.push(Pass { folds: folds.blocks, row_stores, ..Pass::over(Span::Blocks) });
        } else {
            self.passes.push(Pass { span: Span::Columns, stores, folds: folds.columns, row_stores });
        }
    }

    fn reduce(&mut self, reduction: Reduction, x: Val<'a>, folds: &mut Folds<'a>) -> Val<'a> {
        let prim = match reduction {
            Reduction::Sum | Reduction::WeightSum => Prim::Add,
            Reduction::Prod => Prim::Mul,
            Reduction::Max | Reduction::NanMax | Reduction::ArgMax => Prim::Max,
            Reduction::Min | Reduction::ArgMin => Prim::Min,
        };
        let total = self.fold(prim, reduction.identity(x.dtype()), x, folds);
        if !x.dtype().is_float() || !matches!(reduction, Reduction::Max | Reduction::Min) {
            return total;
        }
        // The hardware's maximum skips NaN and picks either zero, so two cheap folds beside it settle those.
        // A maximum is negative only if every element is, and a minimum if any is.
        let bits = x.unsigned_bits();
        let [none, all] = [bits.dtype().zero(), bits.dtype().highest()];
        let (sign_prim, sign_identity) = if prim == Prim::Max { (Prim::And, all) } else { (Prim::Or, none) };
        let signs = self.fold(sign_prim, sign_identity, bits, folds).bitcast(x.dtype());
        let nans = self.fold(Prim::Or, none, x.is_nan().select(bits.lit(all), none), folds).bitcast(x.dtype());
        total.abs() | signs & -0.0 | nans
    }

    fn fold(&mut self, prim: Prim, identity: Constant, x: Val<'a>, folds: &mut Folds<'a>) -> Val<'a> {
        if let Some(&result) = folds.results.get(&(prim, x.id())) {
            return result;
        }
        let whole = Fold { prim, identity, value: x.id(), sink: Sink::Row(self.folds) };
        if folds.blocked {
            let (operand, totals) = self.scratch_row(x.dtype(), Some(Span::Blocks));
            folds.columns.push(Fold { sink: Sink::Blocks(operand), ..whole });
            folds.blocks.push(Fold { value: totals.id(), ..whole });
        } else {
            folds.columns.push(whole);
        }
        self.folds += 1;
        let result = self.builder.leaf(Prim::Folded(self.folds - 1), x.dtype(), Level::Row);
        *folds.results.entry((prim, x.id())).or_insert(result)
    }
}
