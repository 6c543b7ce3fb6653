//! Fuses the elementwise work of a transformer block, and an AdamW step, inside a candle model.
//! Each line of the table times candle's own ops and then the fused one, on one thread, and checks that they agree.
//!
//!     RAYON_NUM_THREADS=1 cargo run --release --features candle --example candle

use std::{hint::black_box, time::Instant};

use candle_core::{D, Device, Result, Tensor, Var, bail};
use tensorlift::{DType, Engine, interop::candle::Fused};

const TOKENS: usize = 1024;
const WIDTH: usize = 256;
const HIDDEN: usize = 1024;

const ADAMW: &str = "
    m = 0.9 * m + 0.1 * g
    v = 0.999 * v + 0.001 * g * g
    w * (1 - rate * 0.01) - rate * (m * m_scale) / (sqrt(v * v_scale) + 1e-8), m, v";

fn fuse(engine: &Engine, inputs: &str, program: &str) -> Result<Fused> {
    let inputs: Vec<_> = inputs.split(", ").map(|name| (name, DType::F32)).collect();
    Fused::new(engine.compile(program, &inputs)?)
}

/// The gated feed-forward half of a transformer block.
struct Block {
    gain: Tensor,
    gate: Tensor,
    up: Tensor,
    down: Tensor,
    norm: Fused,
    swiglu: Fused,
}

impl Block {
    fn before(&self, x: &Tensor) -> Result<Tensor> {
        let scale = (x.sqr()?.mean_keepdim(D::Minus1)? + 1e-5)?.sqrt()?;
        let normal = x.broadcast_div(&scale)?.broadcast_mul(&self.gain)?;
        let hidden = (normal.matmul(&self.gate)?.silu()? * normal.matmul(&self.up)?)?;
        x + hidden.matmul(&self.down)?
    }

    fn after(&self, x: &Tensor) -> Result<Tensor> {
        let normal = self.norm.apply(&[x, &self.gain])?;
        let hidden = self.swiglu.apply(&[&normal.matmul(&self.gate)?, &normal.matmul(&self.up)?])?;
        x + hidden.matmul(&self.down)?
    }
}

struct AdamW {
    w: Var,
    m: Var,
    v: Var,
    steps: i32,
}

impl AdamW {
    fn new(w: &Tensor) -> Result<Self> {
        let zeros = || Var::zeros(w.shape(), w.dtype(), w.device());
        Ok(Self { w: Var::from_tensor(w)?, m: zeros()?, v: zeros()?, steps: 0 })
    }

    /// The corrections for the moments' start at zero.
    fn next_scales(&mut self) -> [f64; 2] {
        self.steps += 1;
        [0.9f64, 0.999].map(|beta| 1.0 / (1.0 - beta.powi(self.steps)))
    }

    fn before(&mut self, g: &Tensor, rate: f64) -> Result<Tensor> {
        let [m_scale, v_scale] = self.next_scales();
        let m = ((self.m.detach() * 0.9)? + (g * 0.1)?)?;
        let v = ((self.v.detach() * 0.999)? + (g.sqr()? * 0.001)?)?;
        let change = ((&m * (rate * m_scale))? / ((&v * v_scale)?.sqrt()? + 1e-8)?)?;
        self.w.set(&((self.w.detach() * (1.0 - rate * 0.01))? - change)?)?;
        self.m.set(&m)?;
        self.v.set(&v)?;
        Ok(self.w.detach())
    }

    fn after(&mut self, step: &Fused, g: &Tensor, rate: f64) -> Result<Tensor> {
        let [m_scale, v_scale] = self.next_scales();
        // The gradients that candle's `backward` gives still track the ops that made them.
        let g = &g.detach();
        step.apply_into(&[&self.w, &self.m, &self.v, g, &rate, &m_scale, &v_scale], &[&self.w, &self.m, &self.v])?;
        Ok(self.w.detach())
    }
}

fn median_microseconds(mut work: impl FnMut() -> Result<Tensor>) -> Result<f64> {
    let mut times = [0.0; 31];
    for time in &mut times {
        let start = Instant::now();
        black_box(work()?);
        *time = start.elapsed().as_secs_f64() * 1e6;
    }
    times.sort_by(f64::total_cmp);
    Ok(times[times.len() / 2])
}

fn compare(
    name: &str,
    mut before: impl FnMut() -> Result<Tensor>,
    mut after: impl FnMut() -> Result<Tensor>,
) -> Result<()> {
    let difference = (before()? - after()?)?.abs()?.max_all()?.to_scalar::<f32>()?;
    if difference > 1e-4 {
        bail!("{name}: the results differ by {difference}");
    }
    let (before, after) = (median_microseconds(before)?, median_microseconds(after)?);
    println!("{name:<24}{before:>10.0}{after:>10.0}{:>9.1}x", before / after);
    Ok(())
}

fn main() -> Result<()> {
    let engine = Engine::new();
    let random = |shape: &[usize], deviation: f32| Tensor::randn(0f32, deviation, shape, &Device::Cpu);
    let (a, b, bias) = (random(&[TOKENS, HIDDEN], 1.0)?, random(&[TOKENS, HIDDEN], 1.0)?, random(&[HIDDEN], 1.0)?);
    println!("{:<24}{:>10}{:>10}{:>10}", "µs for 1 Mi elements", "candle", "fused", "gain");

    let bias_gelu = fuse(&engine, "x, bias", "gelu_tanh(x + bias)")?;
    compare("bias + gelu", || a.broadcast_add(&bias)?.gelu(), || bias_gelu.apply(&[&a, &bias]))?;

    let swiglu = fuse(&engine, "a, b", "silu(a) * b")?;
    compare("swiglu", || a.silu()? * &b, || swiglu.apply(&[&a, &b]))?;

    let step = fuse(&engine, "w, m, v, g, rate, m_scale, v_scale", ADAMW)?;
    let (mut plain, mut fused) = (AdamW::new(&a)?, AdamW::new(&a)?);
    compare("AdamW step", || plain.before(&b, 1e-3), || fused.after(&step, &b, 1e-3))?;

    let block = Block {
        gain: random(&[WIDTH], 1.0)?,
        gate: random(&[WIDTH, HIDDEN], 0.05)?,
        up: random(&[WIDTH, HIDDEN], 0.05)?,
        down: random(&[HIDDEN, WIDTH], 0.05)?,
        norm: fuse(&engine, "x, gain", "rms_norm(x, gain, eps=1e-5)")?,
        swiglu,
    };
    let x = random(&[TOKENS, WIDTH], 1.0)?;
    compare("block, with its matmuls", || block.before(&x), || block.after(&x))
}
