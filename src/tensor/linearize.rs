//! From tensors to a [`Graph`], in a loop, so that depth costs no stack.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Arg, Node};
use crate::{
    dtype::DType,
    error::{Error, Result},
    graph::{self, Graph, NodeId, Op, ViewOp},
};

/// A graph in the making, and the memory that making it takes.
#[derive(Default)]
pub(super) struct Linearizer {
    pub graph: Graph,
    /// What each input of the graph is: a node with data, or a scalar. A trace has none.
    pub inputs: Vec<Arg>,
    /// Nodes by address. All that can be reached were alive together at the start, so no two share one.
    seen: FxHashMap<usize, NodeId>,
    steps: Vec<Step>,
    /// The operands of the ops that are waiting in `steps`.
    operands: Vec<NodeId>,
}

/// What becomes of values that are not known to the graph.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Leaves {
    /// They are its inputs.
    Inputs,
    /// They are compiled in, which only single values can be.
    Constants,
}

enum Step {
    Visit(Arg),
    Emit { address: usize, op: Op, arity: usize, dtype: DType },
}

impl Linearizer {
    /// Makes a placeholder the graph's next input.
    pub fn declare(&mut self, placeholder: &Arc<Node>) {
        self.seen.insert(address(placeholder), self.graph.input(placeholder.dtype));
    }

    /// Makes a node the graph's next output, with all that it needs.
    pub fn output(&mut self, node: &Arc<Node>, leaves: Leaves) -> Result<()> {
        self.visit(node, leaves)?;
        while let Some(step) = self.steps.pop() {
            match step {
                Step::Visit(Arg::Node(node)) => self.visit(&node, leaves)?,
                Step::Visit(scalar @ Arg::Scalar(_)) if leaves == Leaves::Inputs => {
                    self.operands.push(self.graph.input(scalar.dtype()));
                    self.inputs.push(scalar);
                }
                Step::Visit(Arg::Constant(value) | Arg::Scalar(value)) => {
                    self.operands.push(self.graph.constant(value))
                }
                Step::Emit { op: Op::Input(_), .. } => {
                    return Err(Error::argument("trace", "a tensor belongs to the inputs of another trace"));
                }
                Step::Emit { address, op, arity, dtype } => {
                    let first = self.operands.len() - arity;
                    let id = self.graph.push(graph::Node {
                        op,
                        args: graph::Args::from_iter(self.operands.drain(first..)),
                        dtype,
                    });
                    self.finish(address, id);
                }
            }
        }
        self.graph.output(self.operands.pop().expect("each visit leaves one operand"))
    }

    /// Lets go of every tensor, and keeps the memory.
    pub fn clear(&mut self) {
        self.graph.clear();
        self.inputs.clear();
        self.seen.clear();
        self.steps.clear();
        self.operands.clear();
    }

    fn visit(&mut self, node: &Arc<Node>, leaves: Leaves) -> Result<()> {
        let address = address(node);
        if let Some(&id) = self.seen.get(&address) {
            self.operands.push(id);
            return Ok(());
        }
        let expanded = node.with_recipe(|recipe| {
            self.steps.push(Step::Emit { address, op: recipe.op.clone(), arity: recipe.args.len(), dtype: node.dtype });
            self.steps.extend(recipe.args.iter().rev().cloned().map(Step::Visit));
        });
        if expanded.is_none() {
            let id = self.leaf(node, leaves)?;
            self.finish(address, id);
        }
        Ok(())
    }

    fn leaf(&mut self, node: &Arc<Node>, leaves: Leaves) -> Result<NodeId> {
        if leaves == Leaves::Inputs {
            self.inputs.push(Arg::Node(node.clone()));
            return Ok(self.graph.input(node.dtype));
        }
        let data = node.data().expect("a node without a recipe has data");
        let shape = data.layout.shape();
        if data.layout.count() == 0 || data.layout.strides().iter().any(|&stride| stride != 0) {
            let cause = format!("a kernel cannot hold an array ({}{shape:?})", node.dtype);
            return Err(Error::argument("trace", cause + "\nhelp: make it one of the inputs"));
        }
        let value = self.graph.constant(data.storage.get(data.layout.offset()));
        if shape.is_empty() { Ok(value) } else { self.graph.apply(ViewOp::BroadcastTo(shape.into()), &[value]) }
    }

    fn finish(&mut self, address: usize, id: NodeId) {
        self.seen.insert(address, id);
        self.operands.push(id);
    }
}

fn address(node: &Arc<Node>) -> usize {
    Arc::as_ptr(node).addr()
}
