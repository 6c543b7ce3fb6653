//! A custom activation, written once on `Tensor` and used as a kernel on plain slices.

use tensorlift::{DType, Engine, Layout, Result, Tensor, View, ViewMut};

/// Snake, the periodic activation of audio decoders.
fn snake(x: &Tensor, alpha: &Tensor) -> Tensor {
    x + (alpha * x).sin().square() / alpha
}

fn main() -> Result<()> {
    let engine = Engine::new();
    let kernel = engine.kernel(Tensor::trace(&[DType::F32; 2], |inputs| Ok(vec![snake(&inputs[0], &inputs[1])]))?);

    // Each of two channels has its own alpha, which broadcasts along the samples.
    let alpha = View::with_layout(&[0.5f32, 2.0], Layout::contiguous(&[2, 1])?);
    for samples in [100, 1000, 44_100] {
        let layout = Layout::contiguous(&[2, samples])?;
        let (x, mut y) = (vec![1f32; 2 * samples], vec![0f32; 2 * samples]);
        kernel.run(&[View::with_layout(&x, &layout), alpha.clone()], &mut [ViewMut::with_layout(&mut y, &layout)])?;
        let compiles = engine.cache_stats().compiles;
        println!("{samples:5} samples: {:.4} and {:.4}, kernels compiled so far: {compiles}", y[0], y[samples]);
    }
    Ok(())
}
