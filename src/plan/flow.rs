//! A graph with its sizes filled in: broadcasts made explicit, and every view reduced to strides.
//!
//! A node has no shape, only a count of elements in row-major order. So a reshape is no node at all.

use smallvec::{SmallVec, smallvec};

use super::{Memory, Placed, magnitude::magnitude};
use crate::{
    dtype::{Constant, DType},
    error::{ErrorKind, Result},
    graph::{Graph, Lanewise, Layout, Op, Reduction},
};

/// Which way a reduction's kernel is vectorised. It fixes the order of a float sum.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    /// Lanes hold neighbours of one row.
    Along,
    /// Lanes hold different rows, each added up in order.
    Across,
}

/// The reduced axis of a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Row {
    pub length: usize,
    pub direction: Direction,
}

#[derive(Debug)]
pub(super) enum Kind {
    /// Memory that is there before the run.
    Source(Memory),
    /// The same constant at every index.
    Literal(Constant),
    Lanewise(Lanewise),
    /// Element `i` is the operand's element `layout.position(i)`.
    View(Layout),
    /// Reduces the middle axis of the operand, seen as `[_, row.length, inner]`.
    Reduce {
        reduction: Reduction,
        row: Row,
        inner: usize,
    },
    /// Each operand is written straight to its region of the result.
    Assemble(Vec<Layout>),
    /// A routine that reads its operands from memory, through these layouts.
    Routine(super::Routine, Vec<Layout>),
}

#[derive(Debug)]
pub(super) struct Node {
    pub kind: Kind,
    pub args: SmallVec<[usize; 4]>,
    pub dtype: DType,
    pub count: usize,
    /// For integers and bools, no element is further from zero than this.
    pub magnitude: u64,
    /// The work of this node alone, in additions.
    pub cost: u32,
    /// The work of computing it afresh from memory.
    pub total_cost: u32,
    /// The row of a reduction whose results this node works on.
    pub reduced: Option<Row>,
    /// The row of a reduction that this node depends on and could share a kernel with.
    pub feeds_on: Option<Row>,
    /// Where the caller wants it.
    pub home: Option<Placed>,
}

/// A tensor: a layout over the elements of a node.
#[derive(Clone, Debug)]
pub(super) struct Value {
    pub node: usize,
    pub layout: Layout,
}

impl Value {
    pub(super) fn shape(&self) -> &[usize] {
        self.layout.shape()
    }

    pub(super) fn viewed(&self, layout: Layout) -> Self {
        Self { node: self.node, layout }
    }
}

/// Nodes, each after its operands.
#[derive(Debug, Default)]
pub(super) struct Flow {
    pub nodes: Vec<Node>,
    /// The contents of [`Memory::Sizes`].
    pub sizes: Vec<u64>,
}

impl Flow {
    /// There is a place for each input, and a layout for each output.
    pub(super) fn new(graph: &Graph, inputs: &[Placed], outputs: &[Layout]) -> Result<Self> {
        let mut flow = Self::default();
        let mut values: Vec<Value> = Vec::with_capacity(graph.nodes().len());
        for node in graph.nodes() {
            let args: SmallVec<[_; 4]> = node.args.iter().map(|arg| &values[arg.index()]).collect();
            let value = match node.op {
                Op::Input(index) => flow.source(inputs[index].clone(), node.dtype),
                ref op => flow.apply(op, &args, node.dtype)?,
            };
            drop(args);
            values.push(value);
        }
        for (index, (output, layout)) in graph.outputs().iter().zip(outputs).enumerate() {
            let value = &values[output.index()];
            if value.shape() != layout.shape() {
                let cause = format!("it has shape {:?}, but the result has shape {:?}", layout.shape(), value.shape());
                return Err(ErrorKind::Buffer { role: "output", index, cause }.into());
            }
            flow.deliver(value, Placed { memory: Memory::Output(index), layout: layout.clone() });
        }
        Ok(flow)
    }

    fn apply(&mut self, op: &Op, args: &[&Value], dtype: DType) -> Result<Value> {
        let shape = op.result_shape(&args.iter().map(|arg| arg.shape()).collect::<SmallVec<[_; 4]>>())?;
        if shape.contains(&0) {
            return Ok(self.full(dtype.zero(), &shape));
        }
        let axis = |axis: isize| axis.rem_euclid(args[0].shape().len() as isize) as usize;
        Ok(match op {
            Op::Input(_) => unreachable!("inputs have places of their own"),
            Op::Constant(value) => self.full(*value, &[]),
            Op::Lanewise(op) => self.lanewise(*op, args),
            Op::View(view) => match view.apply(&args[0].layout)? {
                Some(layout) => args[0].viewed(layout),
                None => self.reshape(args[0], &shape),
            },
            Op::Reduce { reduction, axes, .. } => {
                let reduced = self.reduce(*reduction, args[0], axes.resolve(op.name(), args[0].shape().len())?);
                self.reshape(&reduced, &shape)
            }
            Op::Count { axes, .. } => {
                let count = axes.resolve(op.name(), args[0].shape().len())?.count(args[0].shape());
                self.size(Constant::new(count as u64).cast(dtype))
            }
            &Op::Cumsum { axis: at } => self.cumsum(args[0], axis(at)),
            Op::Matmul => self.matmul(args[0], args[1], &shape)?,
            &Op::Concat { axis: at } => self.concat(args, axis(at)),
            Op::Pad { widths } => self.pad(args[0], args[1], widths, &shape),
            &Op::Take { axis: at } => self.take(args[0], args[1], axis(at), &shape),
        })
    }

    pub(super) fn dtype(&self, value: &Value) -> DType {
        self.nodes[value.node].dtype
    }

    pub(super) fn push(&mut self, kind: Kind, args: SmallVec<[usize; 4]>, dtype: DType, shape: &[usize]) -> Value {
        let operands = || args.iter().map(|&arg| &self.nodes[arg]);
        let count = shape.iter().product();
        let reduced = operands().find_map(|arg| arg.reduced);
        let feeds_on = operands().find_map(|arg| arg.feeds_on);
        let (cost, total_cost, reduced, feeds_on) = match kind {
            Kind::Literal(_) => (0, 0, None, None),
            Kind::Lanewise(op) => {
                // Even a free op takes room in a kernel.
                let cost = op.cost(operands().next_back().map_or(dtype, |arg| arg.dtype)).max(1);
                (cost, operands().fold(cost, |total, arg| total.saturating_add(arg.total_cost)), reduced, feeds_on)
            }
            // What lies under a broadcast is judged on its own, and is hoisted or stored unless it is cheap.
            Kind::View(ref layout) if layout.may_overlap() => (0, 0, None, feeds_on),
            Kind::View(_) => (0, self.nodes[args[0]].total_cost, reduced, feeds_on),
            Kind::Reduce { row, .. } => (16, 0, Some(row), Some(row)),
            Kind::Source(_) | Kind::Assemble(_) | Kind::Routine(..) => (0, 0, None, None),
        };
        let magnitude = magnitude(&kind, &operands().collect::<SmallVec<[_; 4]>>(), dtype);
        self.nodes.push(Node { kind, args, dtype, count, magnitude, cost, total_cost, reduced, feeds_on, home: None });
        Value { node: self.nodes.len() - 1, layout: Layout::dense(shape) }
    }

    pub(super) fn source(&mut self, Placed { memory, layout }: Placed, dtype: DType) -> Value {
        self.push(Kind::Source(memory), smallvec![], dtype, &[layout.span()]).viewed(layout)
    }

    pub(super) fn full(&mut self, value: Constant, shape: &[usize]) -> Value {
        let literal = self.push(Kind::Literal(value), smallvec![], value.dtype(), &[]);
        literal.viewed(literal.layout.broadcast(shape))
    }

    /// A number that follows from the shapes. It is read at run time, so that new sizes compile nothing.
    fn size(&mut self, value: Constant) -> Value {
        let layout = Layout { offset: self.sizes.len() * 8 / value.dtype().size(), ..Layout::scalar() };
        self.sizes.push(value.bits());
        self.source(Placed { memory: Memory::Sizes, layout }, value.dtype())
    }

    fn is_whole(&self, value: &Value) -> bool {
        let Value { node, layout } = value;
        layout.offset == 0 && layout.is_contiguous() && layout.count() == self.nodes[*node].count
    }

    /// A node of the value's elements, in its order.
    pub(super) fn node_of(&mut self, value: &Value) -> usize {
        let is_literal = matches!(self.nodes[value.node].kind, Kind::Literal(_));
        if is_literal || self.is_whole(value) { value.node } else { self.copy(value).node }
    }

    /// A new node of the value's elements. It costs nothing unless something makes the planner store it.
    pub(super) fn copy(&mut self, value: &Value) -> Value {
        self.push(Kind::View(value.layout.coalesced()), smallvec![value.node], self.dtype(value), value.shape())
    }

    pub(super) fn reshape(&mut self, value: &Value, shape: &[usize]) -> Value {
        match value.layout.reshaped(shape) {
            Some(layout) => value.viewed(layout),
            None => self.copy(value).viewed(Layout::dense(shape)),
        }
    }

    /// The operands have the right dtypes and broadcast together.
    pub(super) fn lanewise(&mut self, op: impl Into<Lanewise>, args: &[&Value]) -> Value {
        let op = Op::Lanewise(op.into());
        let dtype = op.result_dtype(&args.iter().map(|arg| self.dtype(arg)).collect::<SmallVec<[_; 4]>>());
        let shape = op.result_shape(&args.iter().map(|arg| arg.shape()).collect::<SmallVec<[_; 4]>>());
        let (Op::Lanewise(op), Ok(dtype), Ok(shape)) = (op, dtype, shape) else {
            unreachable!("checked by the caller")
        };
        // Along an axis where every operand repeats, so does the result.
        let mut args: SmallVec<[_; 4]> = args.iter().map(|arg| arg.viewed(arg.layout.broadcast(&shape))).collect();
        for axis in 0..shape.len() {
            if args.iter().all(|arg| arg.layout.strides[axis] == 0) {
                args.iter_mut().for_each(|arg| arg.layout.shape[axis] = 1);
            }
        }
        let nodes = args.iter().map(|arg| self.node_of(arg)).collect();
        let result = self.push(Kind::Lanewise(op), nodes, dtype, args[0].shape());
        result.viewed(result.layout.broadcast(&shape))
    }

    pub(super) fn cast(&mut self, value: &Value, to: DType) -> Value {
        if self.dtype(value) == to { value.clone() } else { self.lanewise(Lanewise::Cast(to), &[value]) }
    }

    /// Has the value written to an output. Later kernels can read it back only from a contiguous one.
    pub(super) fn deliver(&mut self, value: &Value, home: Placed) {
        if home.layout.count() == 0 {
            return;
        }
        let own = &self.nodes[value.node];
        let is_free = own.home.is_none() && !matches!(own.kind, Kind::Source(_) | Kind::Literal(_));
        let node = if is_free && self.is_whole(value) && home.layout.is_contiguous() {
            value.node
        } else {
            self.copy(value).node
        };
        self.nodes[node].home = Some(home);
    }
}
