//! A softmax written by hand becomes one kernel, compiled for this CPU as it runs.
//!
//!     cargo run --release --example fuse

use tensorlift::{DType, Engine, Layout, Result, Tensor, View, ViewMut};

fn softmax(x: &Tensor) -> Tensor {
    let e = (x - x.max(-1, true)).exp();
    &e / e.sum(-1, true)
}

fn main() -> Result<()> {
    // On tensors, which are evaluated when they are needed.
    println!("{:.3}\n", softmax(&Tensor::randn(&[2, 4], DType::F32, 0)));

    // The same function as a kernel, on memory that the caller owns.
    let kernel = Engine::new().kernel(Tensor::trace(&[DType::F32], |inputs| Ok(vec![softmax(&inputs[0])]))?);
    let layout = Layout::contiguous(&[8, 1000])?;
    let (x, mut y) = (vec![1f32; layout.count()], vec![0f32; layout.count()]);
    kernel.run(&[View::with_layout(&x, &layout)], &mut [ViewMut::with_layout(&mut y, &layout)])?;
    println!("{} in every place, by this plan:\n{}", y[0], kernel.explain(&[layout])?.plan);
    Ok(())
}
