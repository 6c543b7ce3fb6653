//! A kernel as ops, without any size or address. It is what compiled code is cached by.

use std::fmt;

use smallvec::SmallVec;

use crate::{
    dtype::{Constant, DType},
    graph::{Lanewise, Reduction},
    prim::Level,
};

/// Element work that costs no more than this is done again in a later pass rather than kept.
const CHEAP: u32 = 3;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Action {
    /// Reads the operand with this index.
    Load(usize),
    Constant(Constant),
    Lanewise(Lanewise),
    /// Combines its argument over the row.
    Reduce(Reduction),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Term {
    pub action: Action,
    pub args: SmallVec<[usize; 3]>,
    pub dtype: DType,
}

impl Term {
    pub(super) fn is_float_sum(&self) -> bool {
        matches!(self.action, Action::Reduce(reduction) if reduction.rounds(self.dtype))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Body {
    /// Each after its arguments.
    pub(super) terms: Vec<Term>,
    /// How often each operand changes: its stride class.
    pub(super) operands: Vec<(DType, Level)>,
    /// An operand, and the term that is written to it.
    pub(super) stores: Vec<(usize, usize)>,
    /// The rows are longer than one block of a sum.
    pub(super) blocked: bool,
    /// The results should bypass the caches.
    pub(super) streaming: bool,
}

/// How a body's work falls into passes over a row.
pub(super) struct Passes {
    /// Stores to the body's operands all happen in the last pass, after every load, so that a kernel can work in place.
    pub count: usize,
    pub levels: Vec<Level>,
    /// For a reduction, the pass that makes it. For any other term, the first pass that needs it, if any does.
    pub pass: Vec<usize>,
    /// The terms that go to row scratch in their pass, for later ones to read.
    pub kept: Vec<bool>,
    /// For a row value that later passes read from scratch, the pass at whose end it is stored there.
    pub handed_on: Vec<Option<usize>>,
}

impl Body {
    pub(super) fn push(&mut self, action: Action, args: impl IntoIterator<Item = usize>, dtype: DType) -> usize {
        self.terms.push(Term { action, args: args.into_iter().collect(), dtype });
        self.terms.len() - 1
    }

    /// The same body, with stores that bypass the caches.
    pub(crate) fn streaming(&self) -> Self {
        Self { streaming: true, ..self.clone() }
    }

    /// The memory that it takes.
    pub(crate) fn bytes(&self) -> usize {
        size_of::<Self>() + self.terms.len() * size_of::<Term>()
    }

    /// The work of one term, in additions.
    pub(super) fn cost(&self, term: &Term) -> u32 {
        match (&term.action, term.args.last()) {
            (Action::Lanewise(op), Some(&last)) => op.cost(self.terms[last].dtype),
            (action, _) => u32::from(matches!(action, Action::Reduce(_))),
        }
    }

    pub(super) fn is_along_row(&self, operand: usize) -> bool {
        self.operands[operand].1 == Level::Element
    }

    pub(super) fn passes(&self) -> Passes {
        let (mut levels, mut ready, mut costs) = (Vec::<Level>::new(), Vec::<usize>::new(), Vec::<u32>::new());
        for term in &self.terms {
            let level = match term.action {
                Action::Load(operand) => self.operands[operand].1,
                Action::Reduce(_) => Level::Row,
                _ => term.args.iter().map(|&arg| levels[arg]).max().unwrap_or(Level::Uniform),
            };
            let after = term.args.iter().map(|&arg| ready[arg]).max().unwrap_or(0);
            let cost = term.args.iter().fold(self.cost(term), |total, &arg| total.saturating_add(costs[arg]));
            ready.push(after + usize::from(matches!(term.action, Action::Reduce(_))));
            costs.push(if level == Level::Element { cost } else { 0 });
            levels.push(level);
        }
        let element_stores = || self.stores.iter().filter(|&&(operand, _)| self.is_along_row(operand));
        let count = ready.iter().copied().chain(element_stores().map(|&(_, term)| ready[term] + 1)).max().unwrap_or(0);

        // Bit `p` is set for the terms that pass `p` reads. A kernel has far fewer than 64 reductions.
        let mut wanted = vec![0u64; self.terms.len()];
        element_stores().for_each(|&(_, term)| wanted[term] |= 1 << (count - 1));
        let (mut pass, mut kept) = (vec![count; self.terms.len()], vec![false; self.terms.len()]);
        for (index, term) in self.terms.iter().enumerate().rev() {
            let mut passes =
                if matches!(term.action, Action::Reduce(_)) { 1 << (ready[index] - 1) } else { wanted[index] };
            pass[index] = count.min(passes.trailing_zeros() as usize);
            kept[index] = passes.count_ones() > 1 && costs[index] > CHEAP;
            if kept[index] {
                passes = 1 << pass[index];
            }
            term.args.iter().for_each(|&arg| wanted[arg] |= passes);
        }

        let mut handed_on = vec![None; self.terms.len()];
        let mut hand_on = |term: usize| {
            handed_on[term] = ready[term].checked_sub(1).filter(|_| levels[term] == Level::Row);
        };
        for (index, term) in self.terms.iter().enumerate() {
            let is_later = |arg: usize| levels[index] == Level::Element || ready[index] > ready[arg];
            term.args.iter().copied().filter(|&arg| is_later(arg)).for_each(&mut hand_on);
        }
        self.stores.iter().filter(|&&(_, term)| ready[term] < count).for_each(|&(_, term)| hand_on(term));
        Passes { count, levels, pass, kept, handed_on }
    }
}

/// One line for each op. Operands are `$0`, `$1` and so on.
impl fmt::Display for Body {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |term: usize| match &self.terms[term].action {
            Action::Load(operand) => format!("${operand}"),
            Action::Constant(value) => value.to_string(),
            _ => format!("%{term}"),
        };
        let passes = self.passes();
        for (index, term) in self.terms.iter().enumerate() {
            let op = match term.action {
                Action::Lanewise(op) => op.name(),
                Action::Reduce(reduction) => reduction.name(),
                Action::Load(_) | Action::Constant(_) => continue,
            };
            let args: Vec<_> = term.args.iter().map(|&arg| name(arg)).collect();
            let note = match passes.levels[index] {
                Level::Uniform => "  # once",
                Level::Row => "  # once a row",
                Level::Element if passes.kept[index] => "  # kept for later passes",
                Level::Element => "",
            };
            writeln!(f, "    %{index}: {} = {op}({}){note}", term.dtype, args.join(", "))?;
        }
        self.stores.iter().try_for_each(|&(operand, term)| writeln!(f, "    ${operand} = {}", name(term)))
    }
}
