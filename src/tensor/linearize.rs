//! From tensors to a [`Graph`], with a bounded stack however deep they go.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Arg, Node, node::Recipe};
use crate::{
    dtype::DType,
    error::{Error, Result},
    graph::{self, Graph, Layout, NodeId, Op, ViewOp},
};

/// How deep the walk recurses before it starts afresh from there.
const MOST_DEPTH: usize = 16;

/// A graph in the making, and the memory that making it takes.
#[derive(Default)]
pub(super) struct Linearizer {
    pub graph: Graph,
    /// What each input of the graph is: a node with data, or a scalar. A trace has none.
    pub inputs: Vec<Arg>,
    /// Nodes by address. All that can be reached were alive together at the start, so no two share one.
    seen: FxHashMap<usize, NodeId>,
    /// Views by their elements, so that `x[:, 0]` written twice is read once.
    views: FxHashMap<(usize, DType, Layout), NodeId>,
    /// Nodes to add before those that need them, the last one first.
    waiting: Vec<Arc<Node>>,
}

/// What becomes of values that are not known to the graph.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Leaves {
    /// They are its inputs.
    Inputs,
    /// They are compiled in, which only single values can be.
    Constants,
}

impl Linearizer {
    /// Makes a placeholder the graph's next input.
    pub fn declare(&mut self, placeholder: &Arc<Node>) {
        self.seen.insert(address(placeholder), self.graph.input(placeholder.dtype));
    }

    /// Makes a node the graph's next output, with all that it needs.
    pub fn output(&mut self, node: &Arc<Node>, leaves: Leaves) -> Result<()> {
        loop {
            let (next, first) = (self.waiting.last().cloned(), self.waiting.len());
            match (self.visit(next.as_ref().unwrap_or(node), leaves, 0)?, next) {
                (Some(id), None) => return self.graph.output(id),
                (Some(_), Some(_)) => _ = self.waiting.pop(),
                // In the order of the operands, which keeps values close to their uses.
                (None, _) => self.waiting[first..].reverse(),
            }
        }
    }

    /// Lets go of every tensor, and keeps the memory.
    pub fn clear(&mut self) {
        self.graph.clear();
        self.inputs.clear();
        self.seen.clear();
        self.views.clear();
        self.waiting.clear();
    }

    /// Adds a node, unless it needs some that are too deep to reach from here. Those are left in `waiting`.
    fn visit(&mut self, node: &Arc<Node>, leaves: Leaves, depth: usize) -> Result<Option<NodeId>> {
        if let Some(&id) = self.seen.get(&address(node)) {
            return Ok(Some(id));
        }
        if depth >= MOST_DEPTH && node.data().is_none() {
            self.waiting.push(node.clone());
            return Ok(None);
        }
        // Locks are taken from results to operands only, so threads cannot wait on each other in a circle.
        let id = match node.with_recipe(|recipe| self.apply(recipe, node.dtype, leaves, depth)) {
            Some(applied) => applied?,
            None => Some(self.leaf(node, leaves)?),
        };
        Ok(id.inspect(|&id| _ = self.seen.insert(address(node), id)))
    }

    fn apply(
        &mut self,
        Recipe { op, args }: &Recipe,
        dtype: DType,
        leaves: Leaves,
        depth: usize,
    ) -> Result<Option<NodeId>> {
        if matches!(op, Op::Input(_)) {
            return Err(Error::argument("trace", "a tensor belongs to the inputs of another trace"));
        }
        let (mut ids, mut is_ready) = (graph::Args::new(), true);
        for arg in args {
            if let Arg::Node(node) = arg {
                // Once one operand has to wait, the others wait unvisited, so that no path is walked twice.
                let id = self.visit(node, leaves, if is_ready { depth + 1 } else { MOST_DEPTH })?;
                is_ready &= id.is_some();
                ids.extend(id);
            }
        }
        if !is_ready {
            return Ok(None);
        }
        for (at, arg) in args.iter().enumerate() {
            match *arg {
                Arg::Node(_) => {}
                Arg::Scalar(value) if leaves == Leaves::Inputs => {
                    self.inputs.push(Arg::Scalar(value));
                    ids.insert(at, self.graph.input(value.dtype()));
                }
                Arg::Constant(value) | Arg::Scalar(value) => ids.insert(at, self.graph.constant(value)),
            }
        }
        Ok(Some(self.graph.push(graph::Node { op: op.clone(), args: ids, dtype })))
    }

    fn leaf(&mut self, node: &Arc<Node>, leaves: Leaves) -> Result<NodeId> {
        let data = node.data().expect("a node without a recipe has data");
        if leaves == Leaves::Inputs {
            let mut input = || {
                self.inputs.push(Arg::Node(node.clone()));
                self.graph.input(node.dtype)
            };
            let (address, len) = data.storage.extent();
            let key = || (address, node.dtype, data.layout.clone());
            return Ok(if data.layout.count() == len {
                input()
            } else {
                *self.views.entry(key()).or_insert_with(input)
            });
        }
        let shape = data.layout.shape();
        if data.layout.count() == 0 || data.layout.strides().iter().any(|&stride| stride != 0) {
            let cause = format!("a kernel cannot hold an array ({}{shape:?})", node.dtype);
            return Err(Error::argument("trace", cause + "\nhelp: make it one of the inputs"));
        }
        let value = self.graph.constant(data.storage.get(data.layout.offset()));
        if shape.is_empty() { Ok(value) } else { self.graph.apply(ViewOp::BroadcastTo(shape.into()), &[value]) }
    }
}

fn address(node: &Arc<Node>) -> usize {
    Arc::as_ptr(node).addr()
}
