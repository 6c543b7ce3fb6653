//! Random choices of values, shapes and layouts.

use tensorlift::{Constant, DType, Layout};

/// Follows a fuzzer's bytes while they last, and then a seeded generator.
pub struct Choices<'a> {
    script: std::slice::Iter<'a, u8>,
    rng: fastrand::Rng,
}

impl<'a> Choices<'a> {
    pub fn new(script: &'a [u8], seed: u64) -> Self {
        Self { script: script.iter(), rng: fastrand::Rng::with_seed(seed) }
    }

    pub fn below(&mut self, limit: usize) -> usize {
        match self.script.next() {
            Some(&byte) if limit <= 256 => usize::from(byte) % limit,
            _ => self.rng.usize(..limit),
        }
    }

    pub fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    pub fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())].clone()
    }

    pub fn permutation(&mut self, count: usize) -> Vec<usize> {
        let mut order: Vec<usize> = (0..count).collect();
        (1..count).for_each(|at| order.swap(at, self.below(at + 1)));
        order
    }

    /// Mostly ordinary values. One in `odds` is an edge or any bits at all.
    pub fn value(&mut self, dtype: DType, odds: usize) -> Constant {
        let edges = [0.0, -0.0, 1.0, -1.0, 0.5, 2.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN, 1e-40, 1e30];
        match self.rng.usize(..2 * odds) {
            0 => Constant::new(edges[self.rng.usize(..edges.len())]).cast(dtype),
            1 => Constant::from_bits(dtype, self.rng.u64(..)),
            _ if dtype == DType::Bool => self.rng.bool().into(),
            _ if dtype.is_int() => Constant::new(self.rng.i64(-20..70)).cast(dtype),
            _ => Constant::new(self.rng.f64() * 12.0 - 6.0).cast(dtype),
        }
    }

    /// A shape of at most `limit` elements, with sizes on both sides of the engine's thresholds.
    pub fn shape(&mut self, limit: usize) -> Vec<usize> {
        let (rank, mut left) = (self.pick(&[0, 1, 1, 1, 2, 2, 2, 2, 2, 3, 3, 3, 4]), limit);
        let mut sizes = Vec::new();
        for axis in 0..rank {
            let size = match self.below(8) {
                _ if limit > 5000 && axis + 1 == rank => left - self.below(left.div_ceil(2)),
                0..=2 => 1 + self.below(6),
                3..=5 => self.below(71),
                6 => self.pick(&[16, 32, 64, 128, 256, 1024, 2048]),
                _ => self.below(left + 1),
            };
            sizes.push(size.min(left));
            left /= size.clamp(1, left);
        }
        self.permutation(rank).into_iter().map(|axis| sizes[axis]).collect()
    }

    /// Contiguous half the time, and otherwise with axes reordered, stepped, reversed and padded.
    pub fn layout(&mut self, shape: &[usize]) -> Layout {
        if self.one_in(2) {
            return Layout::new(shape, Layout::contiguous(shape).unwrap().strides(), self.pick(&[0, 0, 1, 5])).unwrap();
        }
        let order = if self.one_in(2) { self.permutation(shape.len()) } else { (0..shape.len()).rev().collect() };
        let (mut strides, mut reach, mut offset) = (vec![0; shape.len()], 1, self.below(4));
        for axis in order {
            let step = reach * self.pick(&[1, 1, 1, 1, 1, 1, 2, 3, 4, 5]) + self.pick(&[0, 0, 0, 1]);
            let is_reversed = self.one_in(5);
            strides[axis] = if is_reversed { -(step as isize) } else { step as isize };
            offset += if is_reversed { shape[axis].saturating_sub(1) * step } else { 0 };
            reach = step * shape[axis].max(1);
        }
        Layout::new(shape, &strides, offset).unwrap()
    }
}
