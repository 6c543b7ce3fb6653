//! The embedder's API: what it refuses, what it caches, what it allocates, and how it bears load.

mod allocation;
mod bounds;
mod cache;
mod fusion;
mod load;
mod refusals;
mod sums;

use tensorlift::{Backend, DType, Engine, Graph, Layout, Result, Tensor};

fn dense(shape: &[usize]) -> Layout {
    Layout::contiguous(shape).unwrap()
}

fn engines() -> impl Iterator<Item = Engine> {
    Backend::available().map(|backend| Engine::builder().backend(backend).build().unwrap())
}

/// The graph of a function of `N` inputs of f32.
fn trace<const N: usize>(function: impl Fn([&Tensor; N]) -> Tensor) -> Graph {
    let traced = |inputs: &[Tensor]| -> Result<_> { Ok(vec![function(std::array::from_fn(|index| &inputs[index]))]) };
    Tensor::trace(&[DType::F32; N], traced).unwrap()
}
