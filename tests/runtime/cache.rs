//! What is compiled and planned again, and what is not.

use std::sync::Barrier;

use tensorlift::{BOp, DType, Engine, Graph, Kernel, UOp, View, ViewMut};

use super::{dense, trace};

fn apply(kernel: &Kernel, x: &[f32]) -> Vec<f32> {
    let mut y = vec![0.0; x.len()];
    kernel.run(&[View::new(x)], &mut [ViewMut::new(&mut y)]).unwrap();
    y
}

#[test]
fn an_op_is_found_by_its_dtype_and_the_bits_of_its_parameters() {
    let engine = Engine::new();
    let affine = |beta: f64| apply(&engine.op(UOp::Affine, DType::F32, &[1.0, beta]).unwrap(), &[-0.0; 2])[0].to_bits();
    assert_eq!([affine(0.0), affine(-0.0)], [0f32, -0.0].map(f32::to_bits));
    let before = engine.cache_stats();
    assert_eq!([affine(0.0), affine(-0.0)], [0f32, -0.0].map(f32::to_bits));
    let after = engine.cache_stats();
    assert_eq!((before.compiles, after.misses - before.misses, after.hits - before.hits), (2, 0, 2));
    engine.op(UOp::Affine, DType::F64, &[1.0, 0.0]).unwrap();
    assert_eq!(engine.cache_stats().misses, after.misses + 1);
}

#[test]
fn new_sizes_strides_and_scalars_compile_nothing() {
    let engine = Engine::new();
    let kernel = engine.kernel(trace(|[x, scale]| (x * scale).softmax(-1) + x.mean(-1, true)));
    for (rows, columns) in [(2, 100), (7, 33), (500, 1000), (3, 64)] {
        let (x, mut y) = (vec![1f32; rows * columns], vec![0f32; rows * columns]);
        let column_major = tensorlift::Layout::new(&[rows, columns], &[1, rows as isize], 0).unwrap();
        let inputs = [View::with_layout(&x, dense(&[rows, columns])), View::scalar(&x[0])];
        kernel.run(&inputs, &mut [ViewMut::with_layout(&mut y, dense(&[rows, columns]))]).unwrap();
        kernel.run(&inputs, &mut [ViewMut::with_layout(&mut y, column_major)]).unwrap();
        assert!(y.iter().all(|&y| y == 1.0 + 1.0 / columns as f32));
    }
    assert_eq!((engine.cache_stats().plans, engine.cache_stats().compiles), (8, 1));
}

#[test]
fn an_equal_graph_is_neither_planned_nor_compiled_again() {
    let engine = Engine::new();
    for _ in 0..3 {
        assert_eq!(apply(&engine.kernel(trace(|[x]| x * 2.0 + 1.0)), &[1.0, 2.0]), [3.0, 5.0]);
    }
    assert_eq!((engine.cache_stats().plans, engine.cache_stats().compiles), (1, 1));
}

#[test]
fn threads_that_race_compile_once() {
    let (engine, start) = (Engine::new(), Barrier::new(8));
    std::thread::scope(|scope| {
        for length in 2..10 {
            let (engine, start) = (&engine, &start);
            scope.spawn(move || {
                let kernel = engine.kernel(trace(|[x]| x.tanh().asinh()));
                start.wait();
                assert_eq!(apply(&kernel, &vec![0.0; length]), vec![0.0; length]);
            });
        }
    });
    assert_eq!(engine.cache_stats().compiles, 1);
}

/// A graph whose code differs for each `addend`.
pub fn plus(addend: f32) -> Graph {
    let mut graph = Graph::new();
    let args = [graph.input(DType::F32), graph.constant(addend)];
    let sum = graph.apply(BOp::Add, &args).unwrap();
    graph.output(sum).unwrap();
    graph
}

#[test]
fn the_cache_keeps_to_its_bound_and_a_kernel_outlives_it() {
    let bound = 256 << 10;
    let engine = Engine::builder().cache_bytes(bound).build().unwrap();
    let layout = [dense(&[2])];
    let (kernel, mut call) = (engine.kernel(plus(-1.0)), engine.kernel(plus(-2.0)).prepare(&layout, &layout).unwrap());
    assert_eq!(apply(&kernel, &[1.0, 2.0]), [0.0, 1.0]);
    for addend in (0..600).map(|addend| addend as f32) {
        assert_eq!(apply(&engine.kernel(plus(addend)), &[0.0; 2]), [addend; 2]);
        assert!(engine.cache_stats().bytes <= bound);
    }
    assert!(engine.cache_stats().evictions > 300);
    engine.clear_cache();
    assert_eq!((engine.cache_stats().entries, engine.cache_stats().bytes), (0, 0));

    drop(engine);
    assert_eq!(apply(&kernel, &[5.0, 6.0, 7.0]), [4.0, 5.0, 6.0]);
    let mut y = [0f32; 2];
    call.run(&[(&[2f32, 3.0]).into()], &mut [(&mut y).into()]).unwrap();
    assert_eq!(y, [0.0, 1.0]);
}
