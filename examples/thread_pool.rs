//! A kernel on the host's own thread pool, here rayon's. The engine starts no thread.

use tensorlift::{DType::F32, Engine, Layout, Part};

/// Halves a part until it is small, and leaves it to work stealing to balance the threads.
fn run_on_rayon(part: Part) {
    match part.tasks().len() {
        ..=8 => part.run(),
        tasks => {
            let (left, right) = part.split_at(tasks / 2);
            rayon::join(|| run_on_rayon(left), || run_on_rayon(right));
        }
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(4).build()?;
    let x: Vec<f32> = (0..1 << 22).map(|index| (index as f32).sin()).collect();
    let kernel = Engine::new().compile("sqrt(mean(x * x))", &[("x", F32)])?;
    let mut call = kernel.prepare(&[Layout::contiguous(&[x.len()])?], &[Layout::scalar()])?;

    // A long sum has a phase for the partial sums and one that combines them. Each ends before the next begins.
    let (mut shared, mut alone) = ([0f32], [0f32]);
    call.run_in_parts(&[(&x).into()], &mut [(&mut shared).into()], |phase| {
        println!("tasks in this phase: {}", phase.tasks().len());
        pool.install(|| run_on_rayon(phase));
    })?;
    call.run(&[(&x).into()], &mut [(&mut alone).into()])?;
    println!("root mean square: {} on the pool, {} on one thread", shared[0], alone[0]);
    Ok(())
}
