//! Gradient descent with momentum: two arrays updated in place by one prepared call, which allocates nothing.

use tensorlift::{DType::F32, Engine, Input, Layout};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let kernel = Engine::new().compile(
        "gradient = 2 * (w - goal); v = 0.5 * v + gradient; w - rate * v, v",
        &[("w", F32), ("v", F32), ("goal", F32), ("rate", F32)],
    )?;
    let (goal, mut w, mut v) = ([3f32, -1.0, 0.5], [0f32; 3], [0f32; 3]);

    // `w` and `v` are read from outputs 0 and 1. The rate is a run-time scalar, so changing it compiles nothing.
    let vector = Layout::contiguous(&[goal.len()])?;
    let inputs = [Input::InPlace(0), Input::InPlace(1), vector.clone().into(), Layout::scalar().into()];
    let mut step = kernel.prepare(&inputs, &[vector.clone(), vector])?;

    for index in 1..=30 {
        let rate = [0.2 * 0.99f32.powi(index)];
        step.run(&[(&goal).into(), (&rate).into()], &mut [(&mut w).into(), (&mut v).into()])?;
        if index % 10 == 0 {
            println!("step {index}: {w:.4?}");
        }
    }
    Ok(())
}
