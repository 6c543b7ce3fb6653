//! The public op IR. A graph fixes dtypes but not shapes, so one graph serves every size.
#![forbid(unsafe_code)]

mod axes;
mod fold;
mod layout;
mod onnx;
mod op;
mod print;
mod shape;
mod view;

use std::hash::{Hash, Hasher};

use smallvec::SmallVec;

pub use axes::Axes;
pub(crate) use axes::{AxisSet, resolve_axis};
pub use layout::{Layout, MAX_RANK};
pub(crate) use layout::{Shape, Strides, check_shape};
pub use onnx::Attribute;
pub use op::{Lanewise, Op, Reduction};
pub(crate) use shape::broadcast_shapes;
pub use view::{Index, ViewOp};

use crate::{
    dtype::{Constant, DType},
    error::{Error, Result},
    ops::TOp,
};

/// A node of a [`Graph`]. It has a meaning only in the graph that made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId(u32);

impl NodeId {
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

pub(crate) type Args = SmallVec<[NodeId; 4]>;

#[derive(Clone, Debug, Eq)]
pub(crate) struct Node {
    pub op: Op,
    pub args: Args,
    pub dtype: DType,
}

// Every evaluation of a tensor hashes and compares its graph, so these are lighter than `derive` would make them.
impl PartialEq for Node {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.op == other.op && self.dtype == other.dtype && self.args.iter().eq(&other.args)
    }
}

impl Hash for Node {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.op.hash(state);
        self.args.iter().for_each(|arg| arg.hash(state));
    }
}

/// A computation from inputs to outputs. An input of rank 0 is a run-time scalar.
///
/// ```
/// use tensorlift::{BOp, DType, Graph, Math, UOp};
///
/// let mut graph = Graph::new();
/// let x = graph.input(DType::F32);
/// let four = graph.constant(4f32);
/// let two = graph.apply(UOp::Sqrt, &[four])?;
/// let y = graph.apply(BOp::Mul, &[x, two])?;
/// graph.output(y)?;
/// assert_eq!(graph.folded(Math::Vector).to_string(), "%0: f32 = input(0)\n%1: f32 = mul(%0, 2.0)\nreturn %1\n");
/// # Ok::<(), tensorlift::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Graph {
    nodes: Vec<Node>,
    inputs: Vec<DType>,
    outputs: Vec<NodeId>,
}

impl Graph {
    /// A graph with no nodes.
    pub fn new() -> Self {
        Self::default()
    }

    /// The graph of one op on inputs of `dtype`. Parameters left out take their defaults.
    pub fn of(op: impl Into<Lanewise>, dtype: DType, params: &[f64]) -> Result<Self> {
        let (op, mut graph) = (op.into(), Self::new());
        let (operands, defaults) = match op {
            Lanewise::Scalar(op) => (op.operands().len(), op.params()),
            Lanewise::Cast(_) | Lanewise::Bitcast(_) => (1, &[][..]),
        };
        if params.len() > defaults.len() {
            return Err(Error::argument(
                op.name(),
                format!("it takes {} parameters, not {}", defaults.len(), params.len()),
            ));
        }
        let is_condition = |operand| operand == 0 && op == TOp::Where.into();
        let mut args: Args =
            (0..operands).map(|at| graph.input(if is_condition(at) { DType::Bool } else { dtype })).collect();
        let values = params.iter().copied().chain(defaults[params.len()..].iter().map(|param| param.default));
        args.extend(values.map(|value| graph.constant(Constant::new(value).cast(dtype.compute_float()))));
        let result = graph.apply(op, &args)?;
        graph.output(result).map(|()| graph)
    }

    /// Adds the next input.
    #[inline]
    pub fn input(&mut self, dtype: DType) -> NodeId {
        self.inputs.push(dtype);
        self.push(Node { op: Op::Input(self.inputs.len() - 1), args: Args::new(), dtype })
    }

    /// For each output, whether it is made from this input.
    #[cfg(feature = "candle")]
    pub(crate) fn outputs_of(&self, input: usize) -> impl Iterator<Item = bool> {
        let mut reached: Vec<bool> = Vec::with_capacity(self.nodes.len());
        for node in &self.nodes {
            reached.push(node.op == Op::Input(input) || node.args.iter().any(|arg| reached[arg.index()]));
        }
        self.outputs.iter().map(move |output| reached[output.index()])
    }

    /// Adds a value that is compiled into the code.
    pub fn constant(&mut self, value: impl Into<Constant>) -> NodeId {
        let value = value.into();
        self.push(Node { op: Op::Constant(value), args: Args::new(), dtype: value.dtype() })
    }

    /// Adds `op` on `args`, if it takes their dtypes.
    pub fn apply(&mut self, op: impl Into<Op>, args: &[NodeId]) -> Result<NodeId> {
        let op = op.into();
        let dtypes: SmallVec<[_; 4]> = args.iter().map(|&arg| self.dtype(arg)).collect::<Result<_>>()?;
        let dtype = op.result_dtype(&dtypes)?;
        Ok(self.push(Node { op, args: args.into(), dtype }))
    }

    /// Makes a node the next output.
    pub fn output(&mut self, node: NodeId) -> Result<()> {
        self.dtype(node).map(|_| self.outputs.push(node))
    }

    /// The dtype of a node.
    pub fn dtype(&self, node: NodeId) -> Result<DType> {
        let own = self.nodes.get(node.index()).map(|node| node.dtype);
        own.ok_or_else(|| Error::argument("graph", format!("node {node} belongs to another graph")))
    }

    /// The dtype of each input.
    pub fn input_dtypes(&self) -> &[DType] {
        &self.inputs
    }

    /// The dtype of each output.
    pub fn output_dtypes(&self) -> impl ExactSizeIterator<Item = DType> {
        self.outputs.iter().map(|output| self.nodes[output.index()].dtype)
    }

    /// Whether each element of an output depends on one element of each input, so that the graph fits any shape.
    pub fn is_elementwise(&self) -> bool {
        self.nodes.iter().all(|node| matches!(node.op, Op::Input(_) | Op::Constant(_) | Op::Lanewise(_)))
    }

    /// The shape of each output, for inputs of these shapes.
    pub fn output_shapes(&self, inputs: &[&[usize]]) -> Result<Vec<Vec<usize>>> {
        self.check_input_count(inputs.len())?;
        let mut shapes: Vec<Shape> = Vec::with_capacity(self.nodes.len());
        for node in &self.nodes {
            shapes.push(match node.op {
                Op::Input(index) => check_shape(inputs[index]).map(|()| inputs[index].into())?,
                ref op => op.result_shape(&node.args.iter().map(|arg| &shapes[arg.index()][..]).collect::<Vec<_>>())?,
            });
        }
        Ok(self.outputs.iter().map(|output| shapes[output.index()].to_vec()).collect())
    }

    pub(crate) fn check_input_count(&self, given: usize) -> Result<()> {
        if given == self.inputs.len() {
            return Ok(());
        }
        Err(Error::argument("kernel", format!("it takes {} inputs, not {given}", self.inputs.len())))
    }

    /// Adds a node whose dtype was checked before.
    #[inline]
    pub(crate) fn push(&mut self, node: Node) -> NodeId {
        self.nodes.push(node);
        NodeId(self.nodes.len() as u32 - 1)
    }

    pub(crate) fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    pub(crate) fn outputs(&self) -> &[NodeId] {
        &self.outputs
    }

    /// Empties the graph and keeps its memory.
    pub(crate) fn clear(&mut self) {
        self.nodes.clear();
        self.inputs.clear();
        self.outputs.clear();
    }
}
