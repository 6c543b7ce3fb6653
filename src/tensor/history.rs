//! Which lazy tensors are worth keeping when something that depends on them is evaluated.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Arg, Node, Tensor};

/// A chain of fewer ops is computed again whenever it is needed, so that it can fuse and takes no memory.
const LONG_CHAIN: usize = 64;

struct Visit {
    node: Arc<Node>,
    /// The ops on the longest way from data to it.
    height: usize,
    /// The references to it from within the history.
    uses: usize,
}

impl Tensor {
    /// The tensors on the way to `results` that end a long chain of ops and are also held elsewhere.
    ///
    /// Evaluated along with `results`, they keep a program that reads a number after each step from taking
    /// quadratic time.
    pub(crate) fn checkpoints(results: &[&Self]) -> Vec<Self> {
        let (mut visits, mut places) = (Vec::<Visit>::new(), FxHashMap::<_, usize>::default());
        let mut waiting: Vec<_> = results.iter().filter_map(|tensor| tensor.0.clone().ok()).collect();
        while let Some(node) = waiting.pop() {
            if places.contains_key(&Arc::as_ptr(&node)) {
                continue;
            }
            let operands = lazy_operands(&node);
            let known = |operand| places.get(&Arc::as_ptr(operand)).copied();
            let Some(known) = operands.iter().map(known).collect::<Option<Vec<_>>>() else {
                waiting.push(node);
                waiting.extend(operands);
                continue;
            };
            known.iter().for_each(|&place| visits[place].uses += 1);
            let height = 1 + known.iter().map(|&place| visits[place].height).max().unwrap_or(0);
            places.insert(Arc::as_ptr(&node), visits.len());
            visits.push(Visit { node, height, uses: 0 });
        }
        let is_held = |visit: &Visit| visit.uses > 0 && Arc::strong_count(&visit.node) > visit.uses + 1;
        visits.retain(|visit| visit.height >= LONG_CHAIN && is_held(visit));
        visits.into_iter().map(|visit| Self(Ok(visit.node))).collect()
    }
}

fn lazy_operands(node: &Node) -> Vec<Arc<Node>> {
    let lazy = |arg: &Arg| match arg {
        Arg::Node(operand) if operand.data().is_none() => Some(operand.clone()),
        _ => None,
    };
    node.with_recipe(|recipe| recipe.args.iter().filter_map(lazy).collect()).unwrap_or_default()
}
