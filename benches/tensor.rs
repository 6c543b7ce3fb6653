//! How the cost of a chain of `Tensor` ops grows with its length, on an empty cache.

use std::time::Instant;

use tensorlift::{DType, Engine, Result, Tensor};

fn main() -> Result<()> {
    let [a, b] = [0, 1].map(|seed| Tensor::randn(&[16], DType::F32, seed));
    for length in [10_000, 100_000, 1_000_000] {
        let start = Instant::now();
        let chain = (0..length).fold(a.clone(), |sum, _| sum + &b);
        let built = start.elapsed();
        drop(chain.eval_on(&Engine::new())?);
        println!("{length:>9} additions: build {built:>8.1?}, eval and drop {:>8.1?}", start.elapsed() - built);
    }
    Ok(())
}
