//! Grows a random graph, and works out each node's value as it goes.

use tensorlift::{
    Axes, BOp, Constant, DType, Engine, Graph, Index, Lanewise, Layout, NodeId, Op, Reduction, ScalarOp, TOp, UOp,
    ViewOp,
};

use super::{choices::Choices, naive::Array, storage::Storage};

#[derive(Clone, Copy)]
pub struct Style {
    /// The most elements in an array.
    pub limit: usize,
    /// Views, reductions and the rest, beside scalar ops.
    pub has_structure: bool,
    /// Float sums see only small whole numbers, so that their order cannot matter.
    pub is_exact: bool,
}

#[derive(Clone)]
pub struct Item {
    pub node: NodeId,
    pub array: std::rc::Rc<Array>,
}

pub struct Program<'a, 'b> {
    pub graph: Graph,
    pub inputs: Vec<Item>,
    pub items: Vec<Item>,
    choices: &'a mut Choices<'b>,
    style: Style,
    /// Runs one scalar op at a time, on dense arrays, with constants as inputs: so nothing is fused or folded.
    one_op: &'a Engine,
}

impl<'a, 'b> Program<'a, 'b> {
    pub fn random(choices: &'a mut Choices<'b>, style: Style, one_op: &'a Engine) -> Self {
        let mut program = Self { graph: Graph::new(), inputs: Vec::new(), items: Vec::new(), choices, style, one_op };
        let (dtype, shape) = (program.dtype(), program.choices.shape(style.limit));
        let first = program.input(dtype, &shape);
        program.items.push(first);
        for _ in 0..1 + program.choices.below(if style.limit > 5000 { 5 } else { 12 }) {
            let back = if program.choices.one_in(4) { program.choices.below(program.items.len()) } else { 0 };
            let x = program.items[program.items.len() - 1 - back].clone();
            let item = match if style.has_structure { program.choices.below(20) } else { 0 } {
                0..=7 => program.scalar_op(&x),
                8..=11 => program.view(&x),
                12..=16 => program.reduce(&x),
                _ => program.along_axis(&x),
            };
            program.items.push(item);
        }
        program
    }

    fn dtype(&mut self) -> DType {
        if self.choices.one_in(3) { DType::F32 } else { self.choices.pick(&DType::ALL) }
    }

    fn add(&mut self, op: impl Into<Op>, args: &[&Item], array: Array) -> Item {
        let node = self.graph.apply(op, &args.iter().map(|arg| arg.node).collect::<Vec<_>>()).unwrap();
        Item { node, array: array.into() }
    }

    fn input_of(&mut self, array: Array) -> Item {
        self.inputs.push(Item { node: self.graph.input(array.dtype), array: array.into() });
        self.inputs[self.inputs.len() - 1].clone()
    }

    fn input(&mut self, dtype: DType, shape: &[usize]) -> Item {
        let odds = self.choices.pick(&[3, 50, 100_000]);
        let array = Array::from_fn(dtype, shape, |_| self.choices.value(dtype, odds));
        self.input_of(array)
    }

    fn constant(&mut self, value: Constant) -> Item {
        Item { node: self.graph.constant(value), array: Array::from_fn(value.dtype(), &[], |_| value).into() }
    }

    fn lanewise(&mut self, op: impl Into<Lanewise>, args: &[&Item]) -> Item {
        let (op, mut graph) = (op.into(), Graph::new());
        let nodes: Vec<_> = args.iter().map(|arg| graph.input(arg.array.dtype)).collect();
        let result = graph.apply(op, &nodes).unwrap();
        graph.output(result).unwrap();
        let shape = &graph.output_shapes(&args.iter().map(|arg| &arg.array.shape[..]).collect::<Vec<_>>()).unwrap()[0];
        let dense = Layout::contiguous(shape).unwrap();
        let inputs: Vec<_> = args.iter().map(|arg| Storage::new(&arg.array.remap(shape, |_| ()), &dense)).collect();
        let mut output = Storage::blank(graph.dtype(result).unwrap(), &dense);
        self.one_op
            .run(&graph, &inputs.iter().map(Storage::view).collect::<Vec<_>>(), &mut [output.view_mut()])
            .unwrap();
        self.add(op, args, output.array())
    }

    /// A constant, a new input or an earlier value, of `dtype`, that broadcasts with `shape`.
    fn partner(&mut self, dtype: DType, shape: &[usize]) -> Item {
        let fits = |small: &[usize], large: &[usize]| {
            small.len() <= large.len() && small.iter().rev().zip(large.iter().rev()).all(|(a, b)| a == b || *a == 1)
        };
        let earlier: Vec<_> = self
            .items
            .iter()
            .filter(|item| fits(&item.array.shape, shape) || fits(shape, &item.array.shape))
            .cloned()
            .collect();
        match self.choices.below(6) {
            0 => {
                let value = self.choices.value(dtype, 2);
                self.constant(value)
            }
            1 => {
                let kept = &shape[self.choices.below(shape.len() + 1)..];
                let shape: Vec<_> = kept.iter().map(|&size| if self.choices.one_in(3) { 1 } else { size }).collect();
                self.input(dtype, &shape)
            }
            2.. if !earlier.is_empty() && !self.choices.one_in(4) => {
                let item = self.choices.pick(&earlier);
                self.lanewise(Lanewise::Cast(dtype), &[&item])
            }
            _ => self.input(dtype, shape),
        }
    }

    fn scalar_op(&mut self, x: &Item) -> Item {
        let dtype = x.array.dtype;
        let op = if self.choices.one_in(2) {
            self.choices.pick(&[BOp::Add, BOp::Sub, BOp::Mul, BOp::Maximum]).into()
        } else {
            self.choices.pick(ScalarOp::ALL)
        };
        // The sign of a computed NaN is free, so ops that can see it stay out.
        if op.result_dtype(dtype).is_err()
            || matches!(op.name(), "signbit" | "copysign") && dtype.is_float()
            || self.choices.one_in(8)
        {
            let to = self.dtype();
            let reinterprets = dtype.is_int() && to.is_int() && dtype.size() == to.size();
            return self.lanewise(if reinterprets { Lanewise::Bitcast(to) } else { Lanewise::Cast(to) }, &[x]);
        }
        let (mut args, mut shape) = (vec![x.clone()], x.array.shape.clone());
        while args.len() < op.operands().len() {
            let partner = self.partner(dtype, &shape);
            if partner.array.shape.len() >= shape.len()
                && partner.array.shape.iter().rev().zip(shape.iter().rev()).all(|(a, b)| a == b || *b == 1)
            {
                shape.clone_from(&partner.array.shape);
            }
            args.insert(self.choices.below(args.len() + 1), partner);
        }
        if op == TOp::Where.into() {
            args[0] = self.lanewise(Lanewise::Cast(DType::Bool), &[&args[0].clone()]);
        }
        for param in op.params() {
            let value = Constant::new(self.choices.pick(&[param.default, 0.5, 3.0, -1.0])).cast(dtype.compute_float());
            // `powi` multiplies only when its exponent is a constant, which the reference never has.
            let is_constant = self.choices.one_in(2) && op != UOp::Powi.into();
            args.push(if is_constant {
                self.constant(value)
            } else {
                self.input_of(Array::from_fn(value.dtype(), &[], |_| value))
            });
        }
        self.lanewise(op, &args.iter().collect::<Vec<_>>())
    }

    fn view(&mut self, x: &Item) -> Item {
        let (array, shape) = (&x.array, &x.array.shape);
        let signed = |sizes: &[usize]| sizes.iter().map(|&size| size as isize).collect::<Vec<_>>();
        let axis = self.choices.below(shape.len().max(1));
        let (view, viewed) = match self.choices.below(6) {
            0 | 1 => {
                let order = self.choices.permutation(shape.len());
                let to: Vec<_> = order.iter().map(|&axis| shape[axis]).collect();
                let unpermute =
                    |index: &mut Vec<usize>| order.iter().zip(index.clone()).for_each(|(&axis, at)| index[axis] = at);
                (ViewOp::Transpose(signed(&order)[..].into()), array.remap(&to, unpermute))
            }
            2 | 3 if !array.values.is_empty() && !shape.is_empty() => {
                let (step, size) = (self.choices.pick(&[1, 1, -1, 2, -2, 3]), shape[axis]);
                let skipped = if self.choices.one_in(2) { 0 } else { self.choices.below(size.div_ceil(2)) };
                let start = if step > 0 { skipped } else { size - 1 - skipped };
                let mut to = shape.clone();
                to[axis] = (size - skipped).div_ceil(isize::unsigned_abs(step));
                let mut items = vec![Index::Range { start: None, stop: None, step: 1 }; axis];
                items.push(Index::Range { start: Some(start as isize), stop: None, step });
                (
                    ViewOp::Slice(items.into()),
                    array.remap(&to, |index| index[axis] = start.wrapping_add_signed(index[axis] as isize * step)),
                )
            }
            4 if shape.len() < 4 && array.values.len() * 3 <= self.style.limit => {
                let to = [&[3], &shape[..]].concat();
                (ViewOp::BroadcastTo(to[..].into()), array.remap(&to, |_| ()))
            }
            _ => {
                let (mut left, mut to) = (array.values.len(), Vec::new());
                for _ in 0..self.choices.below(3) {
                    let divisors: Vec<_> = (1..=left.clamp(1, 300)).filter(|size| left % size == 0).collect();
                    to.push(self.choices.pick(&divisors));
                    left /= to[to.len() - 1];
                }
                to.insert(self.choices.below(to.len() + 1), left);
                (ViewOp::Reshape(signed(&to).into()), array.reshaped(&to))
            }
        };
        self.add(view, &[x], viewed)
    }

    /// In the exact style, a float's values as whole numbers up to `bound`.
    fn tamed(&mut self, x: &Item, bound: f64) -> Item {
        if !self.style.is_exact || !x.array.dtype.is_float() {
            return x.clone();
        }
        let [low, high] = [-bound, bound].map(|value| self.constant(Constant::new(value).cast(x.array.dtype)));
        let clamped = self.lanewise(TOp::Clamp, &[x, &low, &high]);
        self.lanewise(UOp::Round, &[&clamped])
    }

    fn reduce(&mut self, x: &Item) -> Item {
        use Reduction::*;
        let rank = x.array.shape.len();
        let axes: Vec<usize> = match self.choices.below(4) {
            0 | 1 => (0..rank).rev().take(1).collect(),
            2 => self.choices.permutation(rank).into_iter().take(1).collect(),
            _ => (0..rank).filter(|_| !self.choices.one_in(3)).collect(),
        };
        let is_empty = axes.iter().any(|&axis| x.array.shape[axis] == 0);
        let reduction = self
            .choices
            .pick(&[Sum, Sum, Prod, WeightSum, Max, Min, NanMax, ArgMax, ArgMin][..if is_empty { 3 } else { 9 }]);
        let x = if matches!(reduction, Sum | WeightSum | Prod) {
            self.tamed(x, if reduction == Prod { 1.0 } else { 4.0 })
        } else {
            x.clone()
        };
        let (keepdims, mut result) = (!self.choices.one_in(3), x.array.reduce(reduction, &axes));
        if !keepdims {
            result.shape = (0..rank).filter(|axis| !axes.contains(axis)).map(|axis| result.shape[axis]).collect();
        }
        let axes = Axes::from(&axes.iter().map(|&axis| axis as isize).collect::<Vec<_>>()[..]);
        self.add(Op::Reduce { reduction, axes, keepdims }, &[&x], result)
    }

    fn along_axis(&mut self, x: &Item) -> Item {
        let (dtype, shape) = (x.array.dtype, x.array.shape.clone());
        if shape.is_empty() || x.array.values.len() > self.style.limit {
            return self.view(x);
        }
        let axis = self.choices.below(shape.len());
        let resized = |size: usize| [&shape[..axis], &[size], &shape[axis + 1..]].concat();
        let shifted = |index: &[usize], by: usize| [&index[..axis], &[index[axis] - by], &index[axis + 1..]].concat();
        match self.choices.below(5) {
            0 => {
                let size = self.choices.below(5).min(shape[axis]);
                let other = if self.choices.one_in(2) { x.clone() } else { self.input(dtype, &resized(size)) };
                let element = |index: &[usize]| {
                    if index[axis] < shape[axis] {
                        x.array.at(index)
                    } else {
                        other.array.at(&shifted(index, shape[axis]))
                    }
                };
                let joined = Array::from_fn(dtype, &resized(shape[axis] + other.array.shape[axis]), element);
                self.add(Op::Concat { axis: axis as isize }, &[x, &other], joined)
            }
            1 if shape[axis] > 0 => {
                let fill = self.input(dtype, &[]);
                let mut widths = vec![(0, 0); shape.len()];
                widths[axis] = (self.choices.below(3), self.choices.below(3));
                let (before, after) = widths[axis];
                let is_inside = |at| (before..before + shape[axis]).contains(&at);
                let element = |index: &[usize]| {
                    if is_inside(index[axis]) { x.array.at(&shifted(index, before)) } else { fill.array.values[0] }
                };
                let padded = Array::from_fn(dtype, &resized(before + shape[axis] + after), element);
                self.add(Op::Pad { widths: widths.into() }, &[x, &fill], padded)
            }
            2 if shape[axis] > 0 => {
                let size = shape[axis] as i64;
                let picks: Vec<_> = (0..self.choices.below(shape[axis] + 2))
                    .map(|_| self.choices.below(2 * shape[axis]) as i64 - size)
                    .collect();
                let indices = self.input_of(Array::from_fn(DType::I64, &[picks.len()], |index| picks[index[0]].into()));
                let taken = x
                    .array
                    .remap(&resized(picks.len()), |index| index[axis] = picks[index[axis]].rem_euclid(size) as usize);
                self.add(Op::Take { axis: axis as isize }, &[x, &indices], taken)
            }
            3 if shape.len() > 1 && self.style.is_exact => {
                let (batch, k) = (&shape[..(shape.len() - 2) * self.choices.below(2)], shape[shape.len() - 1]);
                let n = (1 + self.choices.below(60)).min(self.style.limit / x.array.values.len().max(k).max(1) + 1);
                let other = self.input(dtype, &[batch, &[k, n]].concat());
                let (a, b) = (self.tamed(x, 2.0), self.tamed(&other, 2.0));
                let product = self.add(Op::Matmul, &[&a, &b], a.array.matmul(&b.array));
                // The library may leave either zero.
                let zero = self.constant(dtype.zero());
                self.lanewise(BOp::Add, &[&product, &zero])
            }
            _ => {
                let x = self.tamed(x, 4.0);
                self.add(Op::Cumsum { axis: axis as isize }, &[&x], x.array.cumsum(axis))
            }
        }
    }
}
