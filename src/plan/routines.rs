//! Brings the ops that are not lanewise or reductions into the few forms that the runtime has.

use smallvec::smallvec;

use super::flow::{Flow, Kind, Value};
use crate::{
    dtype::DType,
    error::Result,
    graph::{Axes, AxisSet, Layout, Reduction, Shape, broadcast_shapes, check_shape},
    ops::BOp,
};

/// Work that is done by ordinary Rust code. The result is contiguous.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Routine {
    /// `[batch.., m, k]` times `[batch.., k, n]`, in `f32` or `f64`.
    Matmul,
    /// Running sums along the middle axis of three, in any dtype but the 16-bit floats and bool.
    Cumsum,
    /// The product along the middle axis of three, in order, in `f32` or `f64`.
    Product,
    /// Picks along the middle axis of three, by a vector of integers.
    Take,
}

/// A batch of this many products, each with no more terms than that, takes less time as a sum than in calls of `gemm`.
const MANY_MATRICES: usize = 256;
const TINY_PRODUCT: usize = 512;

impl Flow {
    fn routine(&mut self, routine: Routine, args: &[&Value], shape: &[usize]) -> Value {
        let kind = Kind::Routine(routine, args.iter().map(|arg| arg.layout.clone()).collect());
        self.push(kind, args.iter().map(|arg| arg.node).collect(), self.dtype(args[0]), shape)
    }

    /// The value as `[before, axis, after]`.
    fn around(&mut self, x: &Value, axis: usize) -> Value {
        let shape = x.shape();
        self.reshape(x, &[shape[..axis].iter().product(), shape[axis], shape[axis + 1..].iter().product()])
    }

    pub(super) fn cumsum(&mut self, x: &Value, axis: usize) -> Value {
        let dtype = self.dtype(x);
        let working = match dtype {
            DType::Bool => DType::U64,
            _ if dtype.is_half() => DType::F32,
            _ => dtype,
        };
        let widened = self.cast(x, working);
        let rows = self.around(&widened, axis);
        let sums = self.routine(Routine::Cumsum, &[&rows], x.shape());
        self.cast(&sums, dtype)
    }

    /// Multiplies in row-major order. Partial products could overflow or vanish where the running product does not.
    pub(super) fn product(&mut self, x: &Value, axes: AxisSet, kept: &[usize]) -> Value {
        let last = (0..kept.len()).rfind(|&axis| axes.contains(axis)).expect("something is reduced");
        let mut order: Vec<_> = x.layout.axes().enumerate().collect();
        order[..last].sort_by_key(|&(axis, _)| axes.contains(axis));
        let gathered = x.viewed(Layout::from_axes(order.into_iter().map(|(_, axis)| axis), x.layout.offset()));
        let sizes = [kept[..last].iter().product(), axes.count(x.shape()), kept[last..].iter().product()];
        let rows = self.reshape(&gathered, &sizes);
        self.routine(Routine::Product, &[&rows], kept)
    }

    pub(super) fn take(&mut self, x: &Value, indices: &Value, axis: usize, shape: &[usize]) -> Value {
        let (table, indices) = (self.around(x, axis), self.reshape(indices, &[indices.layout.count()]));
        self.routine(Routine::Take, &[&table, &indices], shape)
    }

    pub(super) fn matmul(&mut self, a: &Value, b: &Value, shape: &[usize]) -> Result<Value> {
        let dtype = self.dtype(a);
        if a.layout.count() == 0 {
            return Ok(self.full(dtype.zero(), shape));
        }
        let working = if dtype.is_half() { DType::F32 } else { dtype };
        let (mut a, mut b) = (self.cast(a, working), self.cast(b, working));
        if let &[k] = a.shape() {
            a = self.reshape(&a, &[1, k]);
        }
        if let &[k] = b.shape() {
            b = self.reshape(&b, &[k, 1]);
        }
        let ((a_batch, &[m, k]), (b_batch, &[_, n])) = (matrices(a.shape()), matrices(b.shape()));
        let batch = broadcast_shapes("matmul", a_batch, b_batch)?;
        let batched = |x: &Value, sizes: &[usize]| x.viewed(x.layout.broadcast(&[&batch, sizes].concat()));

        let is_swarm = batch.iter().product::<usize>() >= MANY_MATRICES && b.layout.count() > k * n;
        let terms: Shape = [&batch[..], &[m, k, n]].concat().into();
        let is_tiny = (m * k).saturating_mul(n) <= TINY_PRODUCT && check_shape(&terms).is_ok();
        let product = if !working.is_float() || is_swarm && is_tiny {
            check_shape(&terms)?;
            let a = self.reshape(&a, &[a.shape(), &[1]].concat());
            let b = self.reshape(&b, &[b_batch, &[1, k, n]].concat());
            let products = self.lanewise(BOp::Mul, &[&a, &b]);
            self.reduce(Reduction::Sum, &products, Axes::One(-2).resolve("matmul", terms.len())?)
        } else if b.layout.count() == k * n
            && let Some(stacked) = a.layout.reshaped(&[a.layout.count() / k, k])
        {
            // One tall product packs `b` once, where a batch would pack it for each matrix.
            let b = self.reshape(&b, &[k, n]);
            self.routine(Routine::Matmul, &[&a.viewed(stacked), &b], shape)
        } else {
            self.routine(Routine::Matmul, &[&batched(&a, &[m, k]), &batched(&b, &[k, n])], shape)
        };
        let product = self.reshape(&product, shape);
        Ok(self.cast(&product, dtype))
    }

    pub(super) fn concat(&mut self, parts: &[&Value], axis: usize) -> Value {
        let mut shape = Shape::from(parts[0].shape());
        shape[axis] = parts.iter().map(|part| part.shape()[axis]).sum();
        let mut end = 0;
        let region = |part: &&Value| {
            let size = part.shape()[axis];
            end += size;
            ((*part).clone(), Layout::dense(&shape).narrowed(axis, end - size, size, 1))
        };
        let regions = parts.iter().map(region).collect();
        self.assemble(regions, &shape)
    }

    /// Peels a border off each axis in turn, so that every element is written once.
    pub(super) fn pad(&mut self, x: &Value, fill: &Value, widths: &[(usize, usize)], shape: &[usize]) -> Value {
        let (mut inside, mut regions) = (Layout::dense(shape), Vec::new());
        for (axis, (&size, &(before, after))) in x.shape().iter().zip(widths.iter().cycle()).enumerate() {
            for (start, width) in [(0, before), (before + size, after)] {
                let border = inside.clone().narrowed(axis, start, width, 1);
                regions.push((fill.viewed(fill.layout.broadcast(border.shape())), border));
            }
            inside = inside.narrowed(axis, before, size, 1);
        }
        regions.push((x.clone(), inside));
        self.assemble(regions, shape)
    }

    fn assemble(&mut self, parts: Vec<(Value, Layout)>, shape: &[usize]) -> Value {
        let dtype = self.dtype(&parts[0].0);
        let (mut nodes, mut regions) = (smallvec![], Vec::new());
        for (part, region) in parts.into_iter().filter(|(_, region)| region.count() > 0) {
            nodes.push(self.copy(&part).node);
            regions.push(region);
        }
        self.push(Kind::Assemble(regions), nodes, dtype, shape)
    }
}

fn matrices(shape: &[usize]) -> (&[usize], &[usize; 2]) {
    shape.split_last_chunk().expect("vectors were made matrices")
}
