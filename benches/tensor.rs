//! What `Tensor` costs beyond its kernels: a small expression evaluated again, and long chains.

use std::{
    hint::black_box,
    time::{Duration, Instant},
};

use tensorlift::{DType, Engine, Result, Tensor, ViewMut};

const CALLS: u32 = 20_000;
const ROUNDS: usize = 15;

fn main() -> Result<()> {
    let [a, b] = [0, 1].map(|seed| Tensor::randn(&[16], DType::F32, seed));
    let expression = || (black_box(&a) + black_box(&b)).relu();
    let (engine, (graph, _)) = (Engine::new(), Tensor::graph([expression()])?);
    let (inputs, mut output) = ([a.view()?, b.view()?], [0f32; 16]);

    println!("(&a + &b).relu() on 16 elements, median of {ROUNDS} rounds");
    per_call("build and drop", || expression().check())?;
    per_call("Engine::run alone", || engine.run(&graph, &inputs, &mut [ViewMut::new(&mut output)]))?;
    per_call("build, eval and drop", || expression().eval().map(drop))?;

    println!("\na chain of additions, on an empty cache");
    for length in [10_000, 100_000, 1_000_000] {
        let start = Instant::now();
        let chain = (0..length).fold(a.clone(), |sum, _| sum + &b);
        let built = start.elapsed();
        drop(chain.eval_on(&Engine::new())?);
        println!("  {length:>9} ops: build {built:>8.1?}, eval and drop {:>8.1?}", start.elapsed() - built);
    }
    Ok(())
}

fn per_call(name: &str, mut call: impl FnMut() -> Result<()>) -> Result<()> {
    let mut rounds = [Duration::ZERO; ROUNDS];
    for round in &mut rounds {
        let start = Instant::now();
        (0..CALLS).try_for_each(|_| call())?;
        *round = start.elapsed() / CALLS;
    }
    rounds.sort();
    println!("  {name:<22}{:>8?}", rounds[ROUNDS / 2]);
    Ok(())
}
