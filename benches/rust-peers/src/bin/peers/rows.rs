//! The workloads on matrices, and the reductions.

use std::ops::Range;

use candle_core::DType;
use candle_nn::ops::{layer_norm, rms_norm, softmax_last_dim};
use ndarray::{ArrayView1, ArrayView2, Axis};
use rten_simd::{SimdOp, SimdUnaryOp};
use rten_vecmath::{ApproxGelu, Normalize, NormalizeOptions, Softmax, Sum, SumSquare, SumSquareSub};

use crate::{
    Workload,
    bench::Bench,
    data::{Aligned, uniform},
    elementwise::as_output,
};

pub const WORKLOADS: &[Workload] = &[
    ("read", read),
    ("bias_gelu_tanh", bias_gelu),
    ("image_u8", image),
    ("softmax", softmax),
    ("layernorm", layernorm),
    ("rmsnorm", rmsnorm),
    ("sum", sum),
    ("column_sum", column_sum),
    ("transpose_add", transpose_add),
    ("matmul_512x512x512", |bench| matmul(bench, 512, 512, 512)),
    ("matmul_128x768x3072", |bench| matmul(bench, 128, 768, 3072)),
    ("matmul_1x768x3072", |bench| matmul(bench, 1, 768, 3072)),
];

struct Matrix {
    elements: Aligned<f32>,
    shape: [usize; 2],
}

impl Matrix {
    /// About `size` elements, and at least one row.
    fn new(size: usize, columns: usize, range: Range<f64>) -> Self {
        let rows = (size / columns).max(1);
        Self { elements: uniform(rows * columns, range.start, range.end), shape: [rows, columns] }
    }

    fn tensor(&self) -> candle_core::Tensor {
        self.elements.tensor(&self.shape)
    }

    fn array(&self) -> ArrayView2<'_, f32> {
        ArrayView2::from_shape(self.shape, &self.elements).expect("the shape fits")
    }

    /// Times a function from each row to a row of the result.
    fn each_row(&self, bench: &mut Bench, peer: &str, function: impl Fn(&[f32], &mut [f32]) + Sync) {
        bench.fill(peer, self.shape, |range, [out]| {
            let rows = self.elements[range].chunks_exact(self.shape[1]);
            rows.zip(out.chunks_exact_mut(self.shape[1])).for_each(|(row, out)| function(row, out));
        });
    }
}

/// A sum with enough partial results to keep up with memory.
fn lanewise_sum(x: &[f32]) -> f32 {
    let (mut partials, (blocks, tail)) = ([0f32; 64], x.as_chunks::<64>());
    blocks.iter().for_each(|block| add_to(&mut partials, block));
    for half in [32, 16, 8, 4, 2, 1] {
        let (low, high) = partials.split_at_mut(half);
        add_to(low, high);
    }
    partials[0] + tail.iter().sum::<f32>()
}

fn add_to(sums: &mut [f32], terms: &[f32]) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
}

fn read(bench: &mut Bench) {
    let x = uniform::<u32>(bench.size, 0.0, 1e6);
    let largest = |range: Range<usize>| x[range].iter().fold(0, |a, &b| a.max(b)) as f32;
    bench.reduce("loop", [bench.size, 1], largest, f32::max);
}

fn bias_gelu(bench: &mut Bench) {
    let (x, bias) = (Matrix::new(bench.size, 1024, -5.0..5.0), uniform::<f32>(1024, -1.0, 1.0));
    x.each_row(bench, "rten", |row, out| {
        out.iter_mut().zip(row).zip(bias.iter()).for_each(|((out, x), bias)| *out = x + bias);
        ApproxGelu {}.map_mut(out);
    });
    let (x, bias) = (x.tensor(), bias.tensor(1024));
    bench.candle(|| x.broadcast_add(&bias)?.gelu());
}

fn image(bench: &mut Bench) {
    /// A whole number of pixels and of vectors.
    const PERIOD: usize = 96;
    let shape = [(bench.size / 3).max(1), 3];
    let x = uniform::<u8>(shape[0] * 3, 0.0, 256.0);
    let (mean, deviation) = (uniform::<f32>(3, 0.4, 0.5), uniform::<f32>(3, 0.2, 0.3));
    bench.fill("loop", shape, |range, [out]| {
        let [mean, deviation] = [&mean, &deviation].map(|x| std::array::from_fn::<_, PERIOD, _>(|at| x[at % 3]));
        let normalise = |x: &[u8], out: &mut [f32]| {
            for (((out, &x), mean), deviation) in out.iter_mut().zip(x).zip(&mean).zip(&deviation) {
                *out = f32::from(x).mul_add(1.0 / 255.0, -mean) / deviation;
            }
        };
        let ((blocks, tail), (out_blocks, out_tail)) = (x[range].as_chunks::<PERIOD>(), out.as_chunks_mut::<PERIOD>());
        blocks.iter().zip(out_blocks).for_each(|(x, out)| normalise(x, out));
        normalise(tail, out_tail);
    });
    let (x, mean, deviation) = (x.tensor(&shape), mean.tensor(3), deviation.tensor(3));
    bench.candle(|| (x.to_dtype(DType::F32)? / 255.0)?.broadcast_sub(&mean)?.broadcast_div(&deviation));
}

fn softmax(bench: &mut Bench) {
    let x = Matrix::new(bench.size, 1024, -5.0..5.0);
    x.each_row(bench, "rten", |row, out| _ = Softmax::new(row, as_output(out)).dispatch());
    let x = x.tensor();
    bench.candle(|| softmax_last_dim(&x));
}

fn layernorm(bench: &mut Bench) {
    let x = Matrix::new(bench.size, 768, -5.0..5.0);
    let (gain, bias) = (uniform::<f32>(768, 0.5, 1.5), uniform::<f32>(768, -1.0, 1.0));
    x.each_row(bench, "rten", |row, out| {
        let mean = Sum::new(row).dispatch() / 768.0;
        let scale = (SumSquareSub::new(row, mean).dispatch() / 768.0 + 1e-5).sqrt().recip();
        let (element_scale, element_bias) = (Some(&gain[..]), Some(&bias[..]));
        let options = NormalizeOptions { pre_scale_bias: mean, scale, element_scale, element_bias, bias: 0.0 };
        Normalize::new(row, as_output(out), options).dispatch();
    });
    let (x, gain, bias) = (x.tensor(), gain.tensor(768), bias.tensor(768));
    bench.candle(|| layer_norm(&x, &gain, &bias, 1e-5));
}

fn rmsnorm(bench: &mut Bench) {
    let (x, gain) = (Matrix::new(bench.size, 4096, -5.0..5.0), uniform::<f32>(4096, 0.5, 1.5));
    x.each_row(bench, "rten", |row, out| {
        let scale = (SumSquare::new(row).dispatch() / 4096.0 + 1e-5).sqrt().recip();
        let options = NormalizeOptions { scale, element_scale: Some(&gain[..]), ..Default::default() };
        Normalize::new(row, as_output(out), options).dispatch();
    });
    let (x, gain) = (x.tensor(), gain.tensor(4096));
    bench.candle(|| rms_norm(&x, &gain, 1e-5));
}

fn sum(bench: &mut Bench) {
    let x = uniform::<f32>(bench.size, 0.0, 1.0);
    bench.reduce("loop", [bench.size, 1], |range| lanewise_sum(&x[range]), |a, b| a + b);
    bench.reduce("rten", [bench.size, 1], |range| Sum::new(&x[range]).dispatch(), |a, b| a + b);
    bench.eager("ndarray", || ArrayView1::from(&x[..]).sum());
    let x = x.tensor(bench.size);
    bench.candle(|| x.sum_all());
}

fn column_sum(bench: &mut Bench) {
    let columns = bench.size.isqrt();
    let x = Matrix::new(bench.size, columns, 0.0..1.0);
    let part = |range: Range<usize>| {
        let mut sums = vec![0f32; columns];
        x.elements[range].chunks_exact(columns).for_each(|row| add_to(&mut sums, row));
        sums
    };
    bench.reduce("loop", x.shape, part, |mut sums, more| {
        add_to(&mut sums, &more);
        sums
    });
    bench.eager("ndarray", || x.array().sum_axis(Axis(0)));
    let x = x.tensor();
    bench.candle(|| x.sum(0));
}

fn transpose_add(bench: &mut Bench) {
    const TILE: usize = 16;
    let side = bench.size.isqrt();
    let [x, y] = [(); 2].map(|()| Matrix::new(side * side, side, -5.0..5.0));
    bench.fill("loop", x.shape, |range, [out]| {
        for (band, start) in out.chunks_mut(TILE * side).zip(range.step_by(TILE * side)) {
            for left in (0..side).step_by(TILE) {
                for (out, row) in band.chunks_exact_mut(side).zip(start / side..) {
                    let (x, y) =
                        (x.elements[left * side + row..].iter().step_by(side), &y.elements[row * side + left..]);
                    out[left..].iter_mut().take(TILE).zip(y).zip(x).for_each(|((out, y), x)| *out = x + y);
                }
            }
        }
    });
    bench.eager("ndarray", || &x.array().t() + &y.array());
    let (x, y) = (x.tensor(), y.tensor());
    bench.candle(|| x.t()? + &y);
}

fn matmul(bench: &mut Bench, m: usize, k: usize, n: usize) {
    let (a, b) = (Matrix::new(m * k, k, -1.0..1.0), Matrix::new(k * n, n, -1.0..1.0));
    bench.eager("ndarray", || a.array().dot(&b.array()));
    let (a, b) = (a.tensor(), b.tensor());
    bench.candle(|| a.matmul(&b));
}
