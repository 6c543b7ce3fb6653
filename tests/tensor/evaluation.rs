//! What is compiled, shared and kept when tensors are evaluated.

use std::thread;

use tensorlift::{DType::*, Engine, Result, Tensor, View, ViewMut};

use super::{check, counting, vector};

#[test]
fn a_new_scalar_or_batch_size_compiles_nothing() -> Result<()> {
    let engine = Engine::new();
    let step = |rows, rate: f32| {
        let x = Tensor::randn(&[rows, 256], F32, 0);
        (&x - rate * x.leaky_relu(rate).layer_norm(None, None, rate)).softmax(-1).eval_on(&engine)
    };
    step(8, 0.1)?.check()?;
    let first = engine.cache_stats();
    step(8, 0.2)?.check()?;
    assert_eq!(engine.cache_stats().plans, first.plans);
    step(13, 0.3)?.check()?;
    assert!(first.compiles > 0);
    assert_eq!(engine.cache_stats().compiles, first.compiles);
    Ok(())
}

#[test]
fn one_function_serves_tensors_kernels_and_other_graphs() -> Result<()> {
    let half = Tensor::scalar(0.5f32);
    let function = |x: &Tensor| (x.layer_norm(None, None, None) * &half + 1).std(-1, 1, false) + x.mean(-1, false);
    let graph = Tensor::trace(&[F32], |inputs| Ok(vec![function(&inputs[0])]))?;
    let kernel = Engine::new().kernel(graph.clone());
    for columns in [3, 100] {
        let x = Tensor::randn(&[2, columns], F32, 0);
        let mut out = [0f32; 2];
        kernel.run(&[x.view()?], &mut [ViewMut::new(&mut out)])?;
        check(function(&x), &[2], &out);
        check(Tensor::call(&graph, [&x])?.remove(0), &[2], &out);
    }
    assert!(Tensor::call(&graph, [vector(&[1u8])]).unwrap_err().to_string().contains("input 0 is u8"));

    let fails = |function: &dyn Fn(&Tensor) -> Result<Tensor>| {
        Tensor::trace(&[F32], |inputs| Ok(vec![function(&inputs[0])?])).unwrap_err().to_string()
    };
    assert!(fails(&|x| Ok(x + vector(&[1f32, 2.0]))).contains("make it one of the inputs"));
    assert!(fails(&|x| x.exp().eval()).contains("no shape or elements"));
    let nested = |x: &Tensor| Tensor::trace(&[F32], |inner| Ok(vec![&inner[0] + x])).map(|_| x.clone());
    assert!(fails(&nested).contains("another trace"));
    Ok(())
}

#[test]
fn the_graph_of_several_tensors_shares_their_work() -> Result<()> {
    let shared = vector(&[1f32, 4.0]).sqrt();
    let results = [&shared * 3, &shared + &shared];
    let (graph, inputs) = Tensor::graph(&results)?;
    assert_eq!(graph.to_string().matches("sqrt").count(), 1);

    let views: Vec<View> = inputs.iter().map(Tensor::view).collect::<Result<_>>()?;
    let (mut tripled, mut doubled) = ([0f32; 2], [0f32; 2]);
    Engine::new().run(&graph, &views, &mut [ViewMut::new(&mut tripled), ViewMut::new(&mut doubled)])?;
    assert_eq!((tripled, doubled), ([3.0, 6.0], [2.0, 4.0]));

    Tensor::eval_all([&results[0], &results[1], &results[0]])?;
    assert!(results.iter().all(Tensor::is_evaluated) && !shared.is_evaluated());
    assert_eq!((results[0].as_slice()?, results[1].as_slice()?), (&tripled[..], &doubled[..]));
    Ok(())
}

#[test]
fn threads_may_evaluate_shared_tensors_at_once() {
    let engine = Engine::new();
    for _ in 0..20 {
        let chain: Vec<_> = std::iter::successors(Some(vector(&[0i64; 5])), |x| Some(x + 1)).take(12).collect();
        thread::scope(|scope| {
            for first in 0..4 {
                let (chain, engine) = (&chain, &engine);
                scope.spawn(move || {
                    for at in (0..12).map(|step| (first * 3 + step * 5) % 12) {
                        check(chain[at].eval_on(engine).unwrap(), &[5], &[at as i64; 5]);
                    }
                });
            }
        });
    }
}

#[test]
fn a_chain_of_a_million_ops_needs_no_stack() {
    let chain = || {
        let one = vector(&[1i32; 4]);
        (0..1_000_000).fold(counting(&[4], I32), |x, _| x + &one)
    };
    let work = move || {
        drop(chain());
        check(chain().eval_on(&Engine::new()).unwrap(), &[4], &[1_000_000, 1_000_001, 1_000_002, 1_000_003]);
    };
    thread::Builder::new().stack_size(2 << 20).spawn(work).unwrap().join().unwrap();
}

#[test]
fn a_view_written_twice_is_one_input() {
    let x = Tensor::from_vec(vec![1, 2, 3, 4], &[2, 2]);
    let column = |at: usize| x.slice(tensorlift::s![.., at]);
    let y = column(0) * column(0) - column(1);
    assert_eq!(Tensor::graph([&y]).unwrap().1.len(), 2);
    assert_eq!(y.to_vec::<i32>().unwrap(), [-1, 5]);
}
