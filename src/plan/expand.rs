//! Expands a body's ops into primitives, pass by pass.

use super::{
    body::{Action, Body, Passes},
    nest::{Fold, Nest, Pass, Sink, Span, Store},
};
use crate::{
    dtype::{Constant, DType},
    graph::Reduction,
    prim::{Builder, Level, Math, Prim, Val},
};

/// An operand that a nest has after those of its body: a row of scratch, as long as this span.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ScratchRow {
    pub dtype: DType,
    pub span: Span,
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
        let Expander { scratch, passes, .. } = expander;
        let operands =
            self.operands.iter().map(|&(dtype, _)| dtype).chain(scratch.iter().map(|row| row.dtype)).collect();
        (Nest { program: builder.finish(), operands, passes, row_stores }, scratch)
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
struct Folds {
    blocked: bool,
    columns: Vec<Fold>,
    blocks: Vec<Fold>,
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
        let streaming = body.streaming && along_row;
        stores
            .map(|&(operand, term)| Store { operand: operand as u32, value: self.value(term).id(), streaming })
            .collect()
    }

    /// A new row of scratch, and its elements.
    fn scratch_row(&mut self, dtype: DType, span: Span) -> (u32, Val<'a>) {
        let operand = (self.body.operands.len() + self.scratch.len()) as u32;
        self.scratch.push(ScratchRow { dtype, span });
        (operand, self.builder.leaf(Prim::Load(operand), dtype, Level::Element))
    }

    fn pass(&mut self, pass: usize) {
        let terms: Vec<_> =
            self.body.terms.iter().enumerate().filter(|&(index, _)| self.plan.pass[index] == pass).collect();
        let rounds = terms
            .iter()
            .any(|(_, term)| matches!(term.action, Action::Reduce(reduction) if reduction.rounds(term.dtype)));
        let mut folds = Folds { blocked: self.body.blocked && rounds, columns: Vec::new(), blocks: Vec::new() };
        let mut stores = if pass + 1 == self.plan.count { self.stores(true) } else { Vec::new() };
        let mut results = Vec::new();
        for (index, term) in terms {
            if let Action::Reduce(reduction) = term.action {
                let x = self.value(term.args[0]);
                results.push((index, self.reduce(reduction, x, &mut folds)));
            } else if self.plan.kept[index] {
                let (operand, reloaded) = self.scratch_row(term.dtype, Span::Columns);
                stores.push(Store { operand, value: self.value(index).id(), streaming: false });
                results.push((index, reloaded));
            }
        }
        // Later passes expand element values afresh, so that they read what was kept.
        let stays = self.plan.kept.iter().zip(&self.plan.levels).map(|(&kept, &level)| kept || level < Level::Element);
        self.values.iter_mut().zip(stays).filter(|(_, stays)| !stays).for_each(|(value, _)| *value = None);
        results.into_iter().for_each(|(index, value)| self.values[index] = Some(value));

        let span = if folds.blocked { Span::Blocked } else { Span::Columns };
        self.passes.push(Pass { span, stores, folds: folds.columns });
        if folds.blocked {
            self.passes.push(Pass { span: Span::Blocks, stores: Vec::new(), folds: folds.blocks });
        }
    }

    fn reduce(&mut self, reduction: Reduction, x: Val<'a>, folds: &mut Folds) -> Val<'a> {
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

    fn fold(&mut self, prim: Prim, identity: Constant, x: Val<'a>, folds: &mut Folds) -> Val<'a> {
        let whole = Fold { prim, identity, value: x.id(), sink: Sink::Row(self.folds) };
        if folds.blocked {
            let (operand, totals) = self.scratch_row(x.dtype(), Span::Blocks);
            folds.columns.push(Fold { sink: Sink::Blocks(operand), ..whole });
            folds.blocks.push(Fold { value: totals.id(), ..whole });
        } else {
            folds.columns.push(whole);
        }
        self.folds += 1;
        self.builder.leaf(Prim::Folded(self.folds - 1), x.dtype(), Level::Row)
    }
}
