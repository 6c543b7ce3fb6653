//! The one kernel form, over primitives: what every back end runs.
//!
//! ```text
//! uniform values
//! for each pass:
//!     for each row:
//!         the row values that it needs
//!         for each column: element values, then its stores and folds
//!         its row stores
//! ```
//!
//! Each operand is an address and a row stride in bytes, both given at run time. A `Load` reads at the address
//! if it is uniform, at the start of the row if it is a row value, and `column` elements further if it is an
//! element value. A pass hands values to later ones through scratch, which is operands too.
//!
//! A stored operand may be the same memory as a loaded one, element for element. So a column's loads come before
//! its stores, no column is done twice, and a pass computes all its row values before its first row store.

use std::fmt;

use crate::{
    dtype::{Constant, DType},
    prim::{Id, Prim, Program},
};

/// Columns to a block of a long sum.
pub(crate) const BLOCK: usize = 1024;

/// The bytes of partial results that a float sum keeps, on every back end.
const PARTIAL_BYTES: usize = 128;

#[derive(Debug)]
pub(crate) struct Nest {
    pub program: Program,
    pub operands: Vec<DType>,
    pub passes: Vec<Pass>,
}

#[derive(Debug)]
pub(crate) struct Pass {
    pub span: Span,
    pub stores: Vec<Store>,
    pub folds: Vec<Fold>,
    /// Of uniform and row values. Only these may depend on the pass's folds.
    pub row_stores: Vec<Store>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Span {
    /// Every column.
    Columns,
    /// Every column, with the folds started afresh every [`BLOCK`] columns. They end in a [`Sink::Blocks`].
    Blocked,
    /// One column for each block of the row, the last of which may be short.
    Blocks,
}

/// The value may be of any level.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Store {
    pub operand: u32,
    pub value: Id,
    pub kind: StoreKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StoreKind {
    Plain,
    /// It should bypass the caches. Each row of the operand starts on a 64-byte boundary.
    Streaming,
    /// It may write anything past the end of a row, up to a multiple of 64 bytes.
    Padded,
}

/// Combines a value of any level over the columns, as `total = prim(value, total)`.
///
/// A float `Add` has a fixed order: column `j` of the span or block goes into partial result
/// `j % n`, where `n` is [`Fold::partials`]; then, for `h = n/2, n/4, ..., 1`, result `i` takes in `i + h`.
/// All others may go in any order. Float `Min` and `Max` skip NaN, and may give either zero.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fold {
    /// `Add`, `Min`, `Max`, `Mul`, `And` or `Or`. The last three only on integers; none on `bool`.
    pub prim: Prim,
    pub identity: Constant,
    pub value: Id,
    pub sink: Sink,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sink {
    /// The row value `Prim::Folded` of this index.
    Row(u32),
    /// Element `b` of this operand's row, for block `b`.
    Blocks(u32),
}

impl Fold {
    /// The number of partial results, if the order matters.
    pub(crate) fn partials(&self) -> Option<usize> {
        let dtype = self.identity.dtype();
        (dtype.is_float() && self.prim == Prim::Add).then(|| PARTIAL_BYTES / dtype.size())
    }
}

impl Span {
    /// Its own columns, in a row of `columns`.
    pub(crate) fn length(self, columns: usize) -> usize {
        if self == Self::Blocks { columns.div_ceil(BLOCK) } else { columns }
    }
}

impl Pass {
    /// A pass with nothing in it yet.
    pub(crate) fn over(span: Span) -> Self {
        Self { span, stores: Vec::new(), folds: Vec::new(), row_stores: Vec::new() }
    }

    /// The values that the pass consumes at each column.
    pub(crate) fn roots(&self) -> impl Iterator<Item = Id> {
        self.stores.iter().map(|store| store.value).chain(self.folds.iter().map(|fold| fold.value))
    }

    /// The values that the pass consumes at the end of each row.
    pub(crate) fn row_roots(&self) -> impl Iterator<Item = Id> {
        self.row_stores.iter().map(|store| store.value)
    }
}

impl Nest {
    /// The values that the nest consumes.
    pub(crate) fn roots(&self) -> impl Iterator<Item = Id> {
        self.passes.iter().flat_map(|pass| pass.roots().chain(pass.row_roots()))
    }
}

impl fmt::Display for Nest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for id in self.program.needed(self.roots()) {
            writeln!(f, "{:8} {id} = {}", format!("{:?}", self.program[id].level).to_lowercase(), self.program[id])?;
        }
        for pass in &self.passes {
            writeln!(f, "pass over {:?}", pass.span)?;
            pass.stores.iter().try_for_each(|store| writeln!(f, "  store({}) {}", store.operand, store.value))?;
            pass.folds
                .iter()
                .try_for_each(|fold| writeln!(f, "  {:?} {} into {:?}", fold.prim, fold.value, fold.sink))?;
            pass.row_stores
                .iter()
                .try_for_each(|store| writeln!(f, "  row store({}) {}", store.operand, store.value))?;
        }
        Ok(())
    }
}
