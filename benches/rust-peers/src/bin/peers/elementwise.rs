//! The workloads on vectors.

use std::{array, f64::consts::FRAC_1_SQRT_2, ops::Range};

use candle_core::{Result, Tensor};
use half::bf16;
use num_traits::AsPrimitive;
use rten_simd::{
    Isa, SimdOp, SimdUnaryOp,
    ops::{BitOps, NumOps},
};
use rten_vecmath::{Cos, Exp, Gelu, Silu, Sin, Tanh};

use crate::{
    Workload,
    bench::Bench,
    data::{Aligned, uniform},
};

pub const WORKLOADS: &[Workload] = &[
    ("copy", copy),
    ("add", |bench| binary(bench, |x, y| x + y, |x, y| x + y)),
    ("axpby", |bench| binary(bench, |x, y| x.mul_add(1.5, 0.3 * y), |x, y| (x * 1.5)? + (y * 0.3)?)),
    ("exp", |bench| unary(bench, Exp {}, Tensor::exp)),
    ("tanh", |bench| unary(bench, Tanh {}, Tensor::tanh)),
    ("log_f64", |bench| unary_f64(bench, 1e-3..1e3, f64::ln, Tensor::log)),
    ("sin_f64", |bench| unary_f64(bench, -10.0..10.0, f64::sin, Tensor::sin)),
    ("gelu", |bench| unary(bench, Gelu {}, Tensor::gelu_erf)),
    ("swiglu", swiglu),
    ("swiglu_bf16", swiglu_bf16),
    ("adam", adam),
    ("black_scholes_f64", black_scholes),
    ("haversine", haversine),
    ("hash_i32", hash),
];

/// Elements in a block that stays in the first-level cache between passes.
const BLOCK: usize = 512;

/// Times a scalar function as a loop, which the compiler may vectorise.
fn each<T: AsPrimitive<f64> + Default + Send + Sync, const N: usize>(
    bench: &mut Bench,
    inputs: [&Aligned<T>; N],
    function: impl Fn([T; N]) -> T + Sync,
) {
    bench.fill("loop", [bench.size, 1], |range, [out]| {
        let inputs = inputs.map(|input| &input[range.start..][..out.len()]);
        for at in 0..out.len() {
            out[at] = function(array::from_fn(|index| inputs[index][at]));
        }
    });
}

fn copy(bench: &mut Bench) {
    let x = uniform::<f32>(bench.size, -5.0, 5.0);
    bench.fill("loop", [bench.size, 1], |range, [out]| out.copy_from_slice(&x[range]));
}

fn binary(bench: &mut Bench, scalar: impl Fn(f32, f32) -> f32 + Sync, candle: fn(&Tensor, &Tensor) -> Result<Tensor>) {
    let [x, y] = [(); 2].map(|()| uniform(bench.size, -5.0, 5.0));
    each(bench, [&x, &y], |[x, y]| scalar(x, y));
    let [x, y] = [x, y].map(|input| input.tensor(bench.size));
    bench.candle(|| candle(&x, &y));
}

/// Lends initialised elements to rten, which writes only values to them.
pub fn as_output(elements: &mut [f32]) -> &mut [std::mem::MaybeUninit<f32>] {
    // SAFETY: the layouts are the same, and no caller writes anything uninitialised.
    unsafe { std::slice::from_raw_parts_mut(elements.as_mut_ptr().cast(), elements.len()) }
}

fn unary(bench: &mut Bench, op: impl SimdUnaryOp<f32> + Sync, candle: fn(&Tensor) -> Result<Tensor>) {
    let x = uniform::<f32>(bench.size, -5.0, 5.0);
    bench.fill("rten", [bench.size, 1], |range, [out]| _ = op.map(&x[range], as_output(out)));
    let x = x.tensor(bench.size);
    bench.candle(|| candle(&x));
}

fn unary_f64(
    bench: &mut Bench,
    range: Range<f64>,
    scalar: impl Fn(f64) -> f64 + Sync,
    candle: fn(&Tensor) -> Result<Tensor>,
) {
    let x = uniform(bench.size, range.start, range.end);
    each(bench, [&x], |[x]| scalar(x));
    let x = x.tensor(bench.size);
    bench.candle(|| candle(&x));
}

/// `silu(a) * b` in one pass of rten's vector code.
struct Swiglu<'a>(&'a [f32], &'a [f32], &'a mut [f32]);

impl SimdOp for Swiglu<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let (Self(a, b, out), ops) = (self, isa.f32());
        let whole = out.len() / ops.len() * ops.len();
        for ((out, a), b) in
            out.chunks_exact_mut(ops.len()).zip(a.chunks_exact(ops.len())).zip(b.chunks_exact(ops.len()))
        {
            ops.store(ops.mul(Silu {}.eval(isa, ops.load(a)), ops.load(b)), out);
        }
        (whole..out.len()).for_each(|at| out[at] = Silu {}.scalar_eval(a[at]) * b[at]);
    }
}

fn swiglu(bench: &mut Bench) {
    let [a, b] = [(); 2].map(|()| uniform::<f32>(bench.size, -5.0, 5.0));
    bench.fill("rten", [bench.size, 1], |range, [out]| Swiglu(&a[range.clone()], &b[range], out).dispatch());
    let [a, b] = [a, b].map(|input| input.tensor(bench.size));
    bench.candle(|| a.silu()? * &b);
}

fn swiglu_bf16(bench: &mut Bench) {
    let [a, b] = [(); 2].map(|()| uniform::<bf16>(bench.size, -5.0, 5.0));
    let widen = |x: bf16| f32::from_bits(u32::from(x.to_bits()) << 16);
    bench.tolerance = bf16::EPSILON.to_f64().sqrt();
    bench.fill("rten", [bench.size, 1], |range, [out]| {
        let mut block = [0f32; BLOCK];
        for ((out, a), b) in out.chunks_mut(BLOCK).zip(a[range.clone()].chunks(BLOCK)).zip(b[range].chunks(BLOCK)) {
            block.iter_mut().zip(a).for_each(|(wide, &a)| *wide = widen(a));
            Silu {}.map_mut(&mut block[..a.len()]);
            out.iter_mut().zip(&block).zip(b).for_each(|((out, silu), &b)| *out = bf16::from_f32(silu * widen(b)));
        }
    });
    let [a, b] = [a, b].map(|input| input.tensor(bench.size));
    bench.candle(|| a.silu()? * &b);
}

fn adam(bench: &mut Bench) {
    fn step([p, g, m, v]: [&[f32]; 4], p1: &mut [f32], m1: &mut [f32], v1: &mut [f32]) {
        let len = p1.len();
        let ([p, g, m, v], m1, v1) = ([&p[..len], &g[..len], &m[..len], &v[..len]], &mut m1[..len], &mut v1[..len]);
        for at in 0..len {
            m1[at] = m[at].mul_add(0.9, 0.1 * g[at]);
            v1[at] = v[at].mul_add(0.999, 0.001 * (g[at] * g[at]));
            p1[at] = p[at] - 0.001 * (m1[at] * 1.5353) / ((v1[at] * 100.45).sqrt() + 1e-8);
        }
    }
    let inputs = [-1.0, -1.0, -1.0, 0.01].map(|low| uniform::<f32>(bench.size, low, 1.0));
    bench.fill("loop", [bench.size, 1], |range, [p, m, v]| step(inputs.each_ref().map(|x| &x[range.clone()]), p, m, v));
    let [p, g, m, v] = inputs.map(|input| input.tensor(bench.size));
    bench.candle(|| {
        let (m, v) = (((&m * 0.9)? + (&g * 0.1)?)?, ((&v * 0.999)? + (g.sqr()? * 0.001)?)?);
        Ok([(&p - ((&m * 0.0015353)? / ((&v * 100.45)?.sqrt()? + 1e-8)?)?)?, m, v])
    });
}

fn black_scholes(bench: &mut Bench) {
    let inputs = [(10.0, 50.0), (10.0, 50.0), (0.25, 2.0)].map(|(low, high)| uniform::<f64>(bench.size, low, high));
    each(bench, inputs.each_ref(), |[s, k, t]| {
        let (q, normal) = (0.3 * t.sqrt(), |d: f64| 0.5 + 0.5 * libm::erf(d * FRAC_1_SQRT_2));
        let d = ((s / k).ln() + 0.065 * t) / q;
        s * normal(d) - k * (-0.02 * t).exp() * normal(d - q)
    });
    let [s, k, t] = inputs.map(|input| input.tensor(bench.size));
    bench.candle(|| {
        let (q, normal) = ((t.sqrt()? * 0.3)?, |d: &Tensor| (d * FRAC_1_SQRT_2)?.erf()?.affine(0.5, 0.5));
        let d = (((&s / &k)?.log()? + (&t * 0.065)?)? / &q)?;
        (&s * normal(&d)?)? - ((&k * (&t * -0.02)?.exp()?)? * normal(&(&d - &q)?)?)?
    });
}

/// Neither rten nor candle has `asin`, so rten's version leaves that to the standard library.
fn haversine(bench: &mut Bench) {
    let inputs = [(); 4].map(|()| uniform::<f32>(bench.size, -1.0, 1.0));
    let distance = |u: f32, v: f32, cosines: f32| 12742.0 * (u * u + cosines * (v * v)).sqrt().asin();
    each(bench, inputs.each_ref(), |[lat1, lon1, lat2, lon2]| {
        distance(((lat2 - lat1) * 0.5).sin(), ((lon2 - lon1) * 0.5).sin(), lat1.cos() * lat2.cos())
    });
    bench.fill("rten", [bench.size, 1], |range, [out]| {
        let [mut u, mut v, mut cos1, mut cos2] = [[0f32; BLOCK]; 4];
        for (out, start) in out.chunks_mut(BLOCK).zip(range.step_by(BLOCK)) {
            let [lat1, lon1, lat2, lon2] = inputs.each_ref().map(|input| &input[start..][..out.len()]);
            for (sines, from, to) in [(&mut u, lat1, lat2), (&mut v, lon1, lon2)] {
                sines.iter_mut().zip(from).zip(to).for_each(|((half, from), to)| *half = (to - from) * 0.5);
                Sin::new().map_mut(&mut sines[..out.len()]);
            }
            Cos::new().map(lat1, as_output(&mut cos1[..out.len()]));
            Cos::new().map(lat2, as_output(&mut cos2[..out.len()]));
            out.iter_mut().enumerate().for_each(|(at, out)| *out = distance(u[at], v[at], cos1[at] * cos2[at]));
        }
    });
}

fn hash(bench: &mut Bench) {
    let x = uniform::<u32>(bench.size, 0.0, u32::MAX.into());
    each(bench, [&x], |[x]| {
        let a = (x ^ (x >> 16)).wrapping_mul(0x85eb_ca6b);
        let b = (a ^ (a >> 13)).wrapping_mul(0xc2b2_ae35);
        b ^ (b >> 16)
    });
}
