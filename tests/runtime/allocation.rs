//! What a run allocates, counted by the allocator itself.

use std::{
    alloc::{GlobalAlloc, Layout, System},
    cell::Cell,
};

use tensorlift::{DType::F32, Engine, Graph, Result, Tensor};

use super::{dense, engines, trace};

thread_local! {
    static REQUESTS: Cell<usize> = const { Cell::new(0) };
    static ALLOCATED: Cell<usize> = const { Cell::new(0) };
    static FREED: Cell<usize> = const { Cell::new(0) };
}

fn count(layout: Layout) {
    REQUESTS.set(REQUESTS.get() + 1);
    ALLOCATED.set(ALLOCATED.get() + layout.size());
}

struct Counting;

// SAFETY: it passes everything on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout);
        // SAFETY: the caller's promises are the system's.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(layout);
        // SAFETY: as above.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, address: *mut u8, layout: Layout) {
        FREED.set(FREED.get() + layout.size());
        // SAFETY: as above.
        unsafe { System.dealloc(address, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// The bytes that `work` allocates on this thread.
fn allocated_by(work: impl FnOnce()) -> usize {
    let before = ALLOCATED.get();
    work();
    ALLOCATED.get() - before
}

#[test]
fn a_prepared_call_allocates_nothing_even_the_first_time() {
    let graphs: [Graph; 5] = [
        trace(|[x]| x.gelu() * x.sin()),
        trace(|[x]| x.softmax(-1)),
        trace(|[x]| x.softmax(0)),
        trace(|[x]| x.t() + x),
        trace(|[x]| x.cumsum(1) - x.mean(.., true)),
    ];
    assert!(allocated_by(|| drop(std::hint::black_box(vec![1u8; 9]))) >= 9);
    for (engine, size) in engines().flat_map(|engine| [(engine.clone(), 4), (engine, 150)]) {
        for graph in &graphs {
            let layout = [dense(&[size, size])];
            let mut call = engine.kernel(graph.clone()).prepare(&layout, &layout).unwrap();
            let (x, mut y) = (vec![1e30f32; size * size], vec![0f32; size * size]);
            assert_eq!(
                allocated_by(|| call.run(&[(&x).into()], &mut [(&mut y).into()]).unwrap()),
                0,
                "{engine:?}\n{graph}"
            );
        }
    }
}

#[test]
fn a_fused_program_allocates_little_more_than_its_output() {
    let engine = engines().last().unwrap();
    let x = Tensor::randn(&[500, 1000], F32, 1);
    let y = ((&x + &x).layer_norm(1.5, 0.5, 1e-5).gelu() * &x).softmax(-1);
    let output = 500 * 1000 * 4;
    let bytes = allocated_by(|| drop(y.eval_on(&engine).unwrap()));
    let again = ((&x + &x).layer_norm(2.5, 0.5, 1e-5).gelu() * &x).softmax(-1);
    let warm = allocated_by(|| drop(again.eval_on(&engine).unwrap()));
    assert!(bytes >= output && (output..output + 4096).contains(&warm), "{bytes}, then {warm}");
}

#[test]
fn a_training_loop_stays_flat_in_memory() -> Result<()> {
    let (engine, target) = (Engine::new(), Tensor::randn(&[1000], F32, 0));
    let (mut weights, mut held) = (Tensor::zeros(&[1000], F32), Vec::with_capacity(300));
    for _ in 0..300 {
        weights = (&weights - (&weights - &target) * 0.1).eval_on(&engine)?;
        held.push(ALLOCATED.get().wrapping_sub(FREED.get()));
    }
    assert_eq!(held[10], held[299]);
    assert!((weights - target).abs().max(.., false).item::<f32>()? < 1e-5);
    Ok(())
}

#[test]
fn a_small_evaluation_allocates_only_its_nodes_and_its_result() -> Result<()> {
    let (engine, x) = (Engine::new(), Tensor::from(vec![1f32; 16]));
    let allocations = || {
        let before = REQUESTS.get();
        (&x + 0.5).relu().eval_on(&engine).map(|_| REQUESTS.get() - before)
    };
    allocations()?;
    assert_eq!(allocations()?, 5);
    Ok(())
}
