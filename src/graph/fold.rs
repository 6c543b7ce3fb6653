//! Constant folding, exact simplification, sharing of equal nodes and removal of dead ones.

use rustc_hash::FxHashMap;

use super::{Args, Graph, Lanewise, Node, NodeId, Op};
use crate::{
    dtype::{Constant, DType},
    float_env::DefaultFloatEnv,
    ops::{BOp, ScalarOp, UOp},
    prim::{Builder, Math},
};

impl Graph {
    /// A graph that gives the same bits with no needless node. The inputs keep their places.
    ///
    /// An op on constants goes through the expansion that `math` gives it at run time.
    pub fn folded(&self, math: Math) -> Self {
        let _environment = DefaultFloatEnv::enter();
        let mut folder = Folder { graph: Self::new(), known: FxHashMap::default(), math };
        let folded = self.rebuilt(&self.live(), |node| folder.add(node));
        let shared = Self { nodes: folder.graph.nodes, ..folded };
        let mut compact = Self::new();
        let rest = shared.rebuilt(&shared.live(), |node| compact.push(node));
        Self { nodes: compact.nodes, ..rest }
    }

    fn live(&self) -> Vec<bool> {
        let mut live = vec![false; self.nodes.len()];
        self.outputs.iter().for_each(|output| live[output.index()] = true);
        for (index, node) in self.nodes.iter().enumerate().rev() {
            live[index] |= matches!(node.op, Op::Input(_));
            if live[index] {
                node.args.iter().for_each(|arg| live[arg.index()] = true);
            }
        }
        live
    }

    /// Hands each live node to `add`, which names it anew. Gives the inputs and outputs under the new names.
    fn rebuilt(&self, live: &[bool], mut add: impl FnMut(Node) -> NodeId) -> Self {
        let mut renamed = vec![NodeId(0); self.nodes.len()];
        for (index, node) in self.nodes.iter().enumerate().filter(|&(index, _)| live[index]) {
            let args = node.args.iter().map(|arg| renamed[arg.index()]).collect();
            renamed[index] = add(Node { op: node.op.clone(), args, dtype: node.dtype });
        }
        let outputs = self.outputs.iter().map(|output| renamed[output.index()]).collect();
        Self { nodes: Vec::new(), inputs: self.inputs.clone(), outputs }
    }

    pub(super) fn constant_of(&self, node: NodeId) -> Option<Constant> {
        if let Op::Constant(value) = self.nodes[node.index()].op { Some(value) } else { None }
    }
}

struct Folder {
    graph: Graph,
    known: FxHashMap<Node, NodeId>,
    math: Math,
}

impl Folder {
    fn add(&mut self, node: Node) -> NodeId {
        if let Op::Lanewise(op) = node.op {
            if let Some(value) = self.evaluate(op, &node.args) {
                return self.add(Node { op: Op::Constant(value), args: Args::new(), dtype: node.dtype });
            }
            if let Some(same) = self.simplify(op, &node.args, node.dtype) {
                return same;
            }
        }
        *self.known.entry(node).or_insert_with_key(|node| self.graph.push(node.clone()))
    }

    fn evaluate(&self, op: Lanewise, args: &[NodeId]) -> Option<Constant> {
        let values: Vec<_> = args.iter().map(|&arg| self.graph.constant_of(arg)).collect::<Option<_>>()?;
        let builder = Builder::new(self.math);
        op.expand(&values.into_iter().map(|value| builder.constant(value)).collect::<Vec<_>>()).constant()
    }

    /// The operand of `node`, if `op` makes it.
    fn operand_of(&self, node: NodeId, op: Lanewise) -> Option<NodeId> {
        let node = &self.graph.nodes[node.index()];
        (node.op == op.into()).then(|| node.args[0])
    }

    /// An earlier node with the same shape and bits, NaN payloads aside.
    /// `x * 0` and `x - x` are not here, even for integers: a constant would lose the shape of `x`.
    fn simplify(&self, op: Lanewise, args: &[NodeId], dtype: DType) -> Option<NodeId> {
        use {BOp::*, Lanewise::*};
        let dtype_of = |node: NodeId| self.graph.nodes[node.index()].dtype;
        let is = |node, value: f64| self.graph.constant_of(node) == Some(Constant::new(value).cast(dtype));
        match (op, args) {
            (Cast(_) | Bitcast(_), &[x]) if dtype_of(x) == dtype => Some(x),
            (Bitcast(_), &[x]) => self.operand_of(x, Bitcast(dtype_of(x))).filter(|&x| dtype_of(x) == dtype),
            // There and back through a wider float loses nothing. Through a narrower one it rounds.
            (Cast(_), &[x]) if dtype.is_float() && dtype_of(x).is_float() && dtype_of(x).size() > dtype.size() => {
                self.operand_of(x, Cast(dtype_of(x))).filter(|&x| dtype_of(x) == dtype)
            }
            (Scalar(ScalarOp::UOp(UOp::Positive)), &[x]) => Some(x),
            (Scalar(ScalarOp::UOp(UOp::Neg | UOp::BitwiseNot)), &[x]) => self.operand_of(x, op),
            (Scalar(ScalarOp::BOp(op)), &[a, b]) => match op {
                // Not +0.0, which turns -0.0 into +0.0. Subtraction has it the other way round.
                Add | Sub if is(b, if op == Add { -0.0 } else { 0.0 }) => Some(a),
                Add if is(a, -0.0) => Some(b),
                Mul if is(a, 1.0) => Some(b),
                Mul | Div if is(b, 1.0) => Some(a),
                // An integer would go through a float, and might round there.
                TrueDivide if is(b, 1.0) && dtype.is_float() => Some(a),
                Maximum | Minimum if a == b => Some(a),
                // b + a => a + b, if that is there already.
                _ if ScalarOp::from(op).is_commutative() => {
                    self.known.get(&Node { op: op.into(), args: [b, a].into_iter().collect(), dtype }).copied()
                }
                _ => None,
            },
            _ => None,
        }
    }
}
