//! Turns a reduction over any axes into reductions over one axis at a time, each with a direction that suits memory.

use smallvec::{SmallVec, smallvec};

use super::{
    Memory, Placed,
    flow::{Direction, Flow, Kind, Row, Value},
    nest::BLOCK,
    space::{Map, compose},
};
use crate::{
    dtype::{Constant, DType},
    graph::{AxisSet, Lanewise, Layout, Reduction, Shape, Strides},
    ops::{BOp, TOp, UOp},
};

/// Rows shorter than this would spend their time on tails and on combining lanes.
const SHORT_ROW: usize = 24;

/// The fewest neighbouring rows that fill vectors well enough for a reduction to run across them.
const FEW_LANES: usize = 16;

/// A row longer than this is reduced in blocks by one kernel, and those by another.
/// The bits are the same either way, but the blocks can go to different threads and need no row in the cache.
const LONG_ROW: usize = 256 * BLOCK;

/// How many nodes to look through for the layouts that a reduction reads.
const SEARCH_LIMIT: usize = 96;

impl Reduction {
    /// The op that takes in one more element.
    pub(super) fn step(self) -> BOp {
        match self {
            Self::Sum | Self::WeightSum => BOp::Add,
            Self::Prod => BOp::Mul,
            Self::Max | Self::ArgMax => BOp::Maximum,
            Self::Min | Self::ArgMin => BOp::Minimum,
            Self::NanMax => BOp::Fmax,
        }
    }

    /// The result for no elements.
    pub(super) fn identity(self, dtype: DType) -> Constant {
        let infinity = |sign: f64| {
            if dtype == DType::Bool { Constant::new(sign > 0.0) } else { Constant::new(sign * f64::INFINITY) }
        };
        match self {
            Self::Sum | Self::WeightSum => dtype.zero(),
            Self::Prod => dtype.one(),
            Self::Max | Self::ArgMax | Self::NanMax => infinity(-1.0).cast(dtype),
            Self::Min | Self::ArgMin => infinity(1.0).cast(dtype),
        }
    }

    /// Whether it is a float sum, which goes by blocks. A float product is too short for that, or is a routine.
    pub(super) fn rounds(self, dtype: DType) -> bool {
        dtype.is_float() && self == Self::Sum
    }
}

impl Flow {
    /// The result keeps the reduced axes, with size 1. It has at least one element.
    pub(super) fn reduce(&mut self, reduction: Reduction, x: &Value, axes: AxisSet) -> Value {
        let dtype = self.dtype(x);
        let (reduction, working) = match (reduction, dtype) {
            (Reduction::ArgMax, _) => return self.position_of(Reduction::Max, x, axes),
            (Reduction::ArgMin, _) => return self.position_of(Reduction::Min, x, axes),
            (Reduction::WeightSum, _) => return self.weight_sum(x, axes),
            (Reduction::Sum | Reduction::NanMax, DType::Bool) => (Reduction::Max, DType::U8),
            (_, DType::Bool) => (reduction, DType::U8),
            (Reduction::NanMax, _) if dtype.is_int() => (Reduction::Max, dtype),
            _ => (reduction, if dtype.is_half() { DType::F32 } else { dtype }),
        };
        let kept: Shape =
            x.shape().iter().enumerate().map(|(axis, &size)| if axes.contains(axis) { 1 } else { size }).collect();
        let mut result = match axes.count(x.shape()) {
            0 => self.full(reduction.identity(working), &kept),
            1 => {
                let (x, identity) = (self.cast(x, working), self.full(reduction.identity(working), &[]));
                self.lanewise(reduction.step(), &[&x, &identity])
            }
            SHORT_ROW.. if reduction == Reduction::Prod && dtype.is_float() => {
                let x = self.cast(x, working);
                self.product(&x, axes, &kept)
            }
            _ => self.cast(x, working),
        };
        while result.shape() != &kept[..] {
            result = self.reduce_innermost(reduction, &result, axes);
        }
        if reduction == Reduction::NanMax {
            let zero = self.full(working.zero(), &[]);
            result = self.lanewise(BOp::Add, &[&result, &zero]);
        }
        self.cast(&result, dtype)
    }

    /// On a short row, each weight is split in two: a part so coarse that its sum is exact, and a tiny rest.
    fn weight_sum(&mut self, x: &Value, axes: AxisSet) -> Value {
        let dtype = self.dtype(x);
        if !matches!(dtype, DType::F32 | DType::F64) || !(3..SHORT_ROW).contains(&axes.count(x.shape())) {
            return self.reduce(Reduction::Sum, x, axes);
        }
        let above_sum = self.full(Constant::new(SHORT_ROW as f64).cast(dtype), &[]);
        let raised = self.lanewise(BOp::Add, &[x, &above_sum]);
        let coarse = self.lanewise(BOp::Sub, &[&raised, &above_sum]);
        let rest = self.lanewise(BOp::Sub, &[x, &coarse]);
        let [coarse, rest] = [coarse, rest].map(|part| self.reduce(Reduction::Sum, &part, axes));
        self.lanewise(BOp::Add, &[&coarse, &rest])
    }

    /// The terms before they were widened to 64 bits, and how many of them an `i32` can sum. That doubles the lanes.
    fn small_terms(&self, x: &Value) -> Option<(Value, usize)> {
        let node = &self.nodes[x.node];
        let Kind::Lanewise(Lanewise::Cast(DType::I64 | DType::U64)) = node.kind else { return None };
        let most = i32::MAX as u64 / node.magnitude.max(1);
        Some((Value { node: node.args[0], layout: x.layout.clone() }, most as usize))
    }

    /// The smallest position at which the extreme is found. Only a NaN fails to equal it where it is found.
    fn position_of(&mut self, extreme: Reduction, x: &Value, axes: AxisSet) -> Value {
        let best = self.reduce(extreme, x, axes);
        let (equal, is_nan) = (self.lanewise(BOp::Eq, &[x, &best]), self.lanewise(UOp::IsNan, &[x]));
        let found = self.lanewise(BOp::BitwiseOr, &[&equal, &is_nan]);

        let reduced: Shape =
            x.shape().iter().enumerate().map(|(axis, &size)| if axes.contains(axis) { size } else { 1 }).collect();
        let dtype = if i32::try_from(axes.count(x.shape())).is_ok() { DType::I32 } else { DType::I64 };
        let positions = self.source(Placed { memory: Memory::Positions, layout: Layout::dense(&reduced) }, dtype);
        let nowhere = self.full(dtype.highest(), &[]);
        let candidates = self.lanewise(TOp::Where, &[&found, &positions, &nowhere]);
        let first = self.reduce(Reduction::Min, &candidates, axes);
        self.cast(&first, DType::I64)
    }

    /// Reduces the axis that is innermost in memory, with the neighbours that continue it.
    fn reduce_innermost(&mut self, reduction: Reduction, x: &Value, axes: AxisSet) -> Value {
        let shape = x.shape();
        let reads = self.reads(x);
        let footprint = |strides: &&Strides| {
            (0..shape.len()).filter(|&axis| strides[axis] != 0).map(|axis| shape[axis]).product::<usize>()
        };
        let dense = Layout::dense(shape).strides;
        let largest = reads.iter().rev().max_by_key(footprint).unwrap_or(&dense);
        // A broadcast axis counts as far apart: there is nothing to gain from vectors along it.
        let distance = |axis: usize| largest[axis].unsigned_abs().wrapping_sub(1);

        let long_axes = || (0..shape.len()).filter(|&axis| shape[axis] > 1);
        let last = long_axes().rev().filter(|&axis| axes.contains(axis)).min_by_key(|&axis| distance(axis));
        let last = last.expect("an axis is left to reduce");
        let mut first = last;
        for outer in long_axes().rev().filter(|&axis| axis < last) {
            let continues = |strides: &Strides| strides[outer] == strides[first] * shape[first] as isize;
            if !axes.contains(outer) || !reads.iter().all(continues) {
                break;
            }
            first = outer;
        }

        let sizes = [&shape[..first], &shape[first..=last], &shape[last + 1..]].map(|sizes| sizes.iter().product());
        let lanes: usize =
            long_axes().filter(|&axis| distance(axis) < distance(last)).map(|axis| shape[axis]).product();
        let direction = if sizes[1] < SHORT_ROW || lanes >= FEW_LANES { Direction::Across } else { Direction::Along };
        let x = self.reshape(x, &sizes);
        let reduced = self.reduce_middle(reduction, &x, direction, lanes > 1);
        let shape: Shape =
            (0..shape.len()).map(|axis| if (first..=last).contains(&axis) { 1 } else { shape[axis] }).collect();
        self.reshape(&reduced, &shape)
    }

    /// `[outer, length, inner]` to `[outer, 1, inner]`, by way of blocks if it is long.
    fn reduce_middle(&mut self, reduction: Reduction, x: &Value, direction: Direction, is_strided: bool) -> Value {
        let &[outer, length, inner] = x.shape() else { unreachable!("reshaped by the caller") };
        let dtype = self.dtype(x);
        let (limit, block) = match direction {
            // These rows are transposed into a tile, which should stay in the cache.
            Direction::Along if is_strided => (2 * BLOCK, BLOCK),
            // With so few rows, only blocks can give every thread some work.
            Direction::Along if outer * inner < 4 => (16 * BLOCK, BLOCK),
            Direction::Along => (LONG_ROW, BLOCK),
            // The error of a running sum grows with its length, so these blocks are short.
            Direction::Across if reduction.rounds(dtype) => (32, 32),
            Direction::Across => (256, 256),
        };
        let (x, limit) = match self.small_terms(x) {
            Some((terms, most)) if reduction == Reduction::Sum && most >= length.min(block) => {
                (self.cast(&terms, DType::I32), limit.min(most))
            }
            _ => (x.clone(), limit),
        };
        let mut reduce_blocks = |start: usize, blocks: usize, length: usize| {
            let part = x.viewed(x.layout.clone().narrowed(1, start, blocks * length, 1));
            let args = smallvec![self.node_of(&part)];
            let kind = Kind::Reduce { reduction, row: Row { length, direction }, inner };
            let totals = self.push(kind, args, self.dtype(&x), &[outer, blocks, inner]);
            self.cast(&totals, dtype)
        };
        if length <= limit {
            return reduce_blocks(0, 1, length);
        }
        let whole = reduce_blocks(0, length / block, block);
        let totals = match length % block {
            0 => whole,
            rest => {
                let last = reduce_blocks(length - rest, 1, rest);
                self.concat(&[&whole, &last], 1)
            }
        };
        self.reduce_middle(reduction, &totals, direction, is_strided)
    }

    /// The strides, along the axes of `x`, of the memory that computing it would read.
    fn reads(&self, x: &Value) -> SmallVec<[Strides; 4]> {
        let mut reads = SmallVec::new();
        let mut seen = vec![(x.node, Map::of(&x.layout))];
        for next in 0..SEARCH_LIMIT {
            let Some((node, map)) = seen.get(next).cloned() else { break };
            let below = match &self.nodes[node].kind {
                Kind::Literal(_) => continue,
                Kind::Lanewise(_) => Some(map.clone()),
                Kind::View(layout) => compose(x.shape(), &map, layout),
                _ => None,
            };
            match below {
                None => reads.push(map.strides),
                Some(map) => {
                    for &arg in &self.nodes[node].args {
                        if !seen.iter().any(|(node, known)| *node == arg && *known == map) {
                            seen.push((arg, map.clone()));
                        }
                    }
                }
            }
        }
        reads
    }
}
