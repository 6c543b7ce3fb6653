//! Threads: the engine's, the host's, and many at once.

use std::{
    panic::AssertUnwindSafe,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use rayon::prelude::*;
use tensorlift::{DType, Engine, ErrorKind, Tensor, View, ViewMut};

use super::{cache::plus, dense, engines, trace};

fn adds_rightly(engine: &Engine, addend: usize, length: usize) {
    let (x, mut y) = ((0..length).map(|at| at as f32).collect::<Vec<_>>(), vec![0f32; length]);
    engine.kernel(plus(addend as f32)).run(&[View::new(&x)], &mut [ViewMut::new(&mut y)]).unwrap();
    assert!(y.iter().enumerate().all(|(at, &y)| y == (at + addend) as f32));
}

#[test]
fn sixteen_threads_compile_run_and_evict_at_once_from_inside_rayon_too() {
    let engine = Engine::builder().cache_bytes(128 << 10).threads(3).build().unwrap();
    let work = |turn: usize| {
        adds_rightly(&engine, turn * 7 % 61, if turn.is_multiple_of(9) { 100_000 } else { turn % 50 });
        if turn.is_multiple_of(200) {
            engine.clear_cache();
        }
    };
    std::thread::scope(|scope| {
        (0..16).for_each(|thread| _ = scope.spawn(move || (thread * 60..thread * 60 + 100).for_each(work)))
    });
    let pool = rayon::ThreadPoolBuilder::new().num_threads(16).build().unwrap();
    pool.install(|| (0..1600).into_par_iter().for_each(work));
    assert!(engine.cache_stats().evictions > 0);
}

#[test]
fn parts_on_a_hosts_pool_give_the_same_bits_and_must_all_run() {
    let x = Tensor::randn(&[300, 700], DType::F32, 3).to_vec::<f32>().unwrap();
    let (engine, layout) = (Engine::new(), [dense(&[300, 700])]);
    let mut call = engine.kernel(trace(|[x]| (x - x.mean(.., true)).softmax(0))).prepare(&layout, &layout).unwrap();
    let (mut whole, mut parted) = (vec![0f32; x.len()], vec![0f32; x.len()]);
    call.run(&[(&x).into()], &mut [(&mut whole).into()]).unwrap();

    let mut phases = 0;
    let on_rayon = |phase: tensorlift::Part| {
        phases += 1;
        phase.split(5).par_bridge().for_each(|part| part.run());
    };
    call.run_in_parts(&[(&x).into()], &mut [(&mut parted).into()], on_rayon).unwrap();
    assert!(whole == parted && phases == call.kernels() && phases > 1);

    let error =
        call.run_in_parts(&[(&x).into()], &mut [(&mut parted).into()], |phase| phase.split_at(1).1.run()).unwrap_err();
    assert!(error.to_string().contains("never run"), "{error}");

    parted.fill(0.0);
    let (inputs, mut outputs) = ([View::with_layout(&x, &layout[0])], [ViewMut::with_layout(&mut parted, &layout[0])]);
    let interrupting = |phase: tensorlift::Part| (engine.interrupt(), phase.run()).1;
    let error = call.run_views_in_parts(&inputs, &mut outputs, interrupting).unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::Interrupted));
    assert!(call.run_views_in_parts(&[View::new(&x)], &mut outputs, |phase| phase.run()).is_err());
    call.run_views_in_parts(&inputs, &mut outputs, |phase| phase.run()).unwrap();
    assert_eq!(whole, parted);
}

#[test]
fn a_panic_on_one_thread_leaves_the_engine_and_the_call_whole() {
    let engine = Engine::builder().threads(2).build().unwrap();
    let layout = [dense(&[100_000])];
    let mut call = engine.kernel(plus(1.0)).prepare(&layout, &layout).unwrap();
    let (x, mut y) = (vec![1f32; 100_000], vec![0f32; 100_000]);
    let fails = || call.run_in_parts(&[(&x).into()], &mut [(&mut y).into()], |_| panic!("the host's scheduler failed"));
    assert!(std::panic::catch_unwind(AssertUnwindSafe(fails)).is_err());
    call.run(&[(&x).into()], &mut [(&mut y).into()]).unwrap();
    assert!(y.iter().all(|&y| y == 2.0));
    adds_rightly(&engine, 1, 100_000);
}

#[test]
fn an_interrupt_ends_a_long_run_and_no_later_one() {
    let (engine, is_over) = (Engine::builder().threads(2).build().unwrap(), AtomicBool::new(false));
    let column = Tensor::rand(&[1 << 17, 1], DType::F64, 1);
    let endless = (&column * &column.t()).sin().sum(-1, false);
    let outcome = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(Relaxed) {
                engine.interrupt();
                std::thread::yield_now();
            }
        });
        (endless.eval_on(&engine), is_over.store(true, Relaxed)).0
    });
    assert!(matches!(outcome.unwrap_err().kind(), ErrorKind::Interrupted));
    adds_rightly(&engine, 1, 100_000);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_hosts_flush_to_zero_changes_nothing_and_is_left_set() {
    use std::arch::asm;

    use tensorlift::{Graph, UOp};
    let exchange = |new: u32| {
        let mut old = 0u32;
        // SAFETY: the test does no float arithmetic of its own while the unusual setting is on.
        unsafe { asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut old, in(reg) &raw const new) };
        old
    };
    const FLUSHING: u32 = 0x9FC0;
    let tiny = tensorlift::Constant::from_bits(DType::F32, 6);
    let graph = trace(|[x]| x * 0.5 + Tensor::constant(tiny) * Tensor::constant(2f32));
    let build = || {
        let onnx = Graph::onnx("LeakyRelu", &[Some(DType::F32)], &[("alpha", tensorlift::Attribute::Float(1e-40))]);
        [onnx, Graph::of(UOp::LeakyRelu, DType::F32, &[1e-40]), Ok(graph.folded(Default::default()))]
            .map(Result::unwrap)
    };
    for (engine, length) in engines().flat_map(|engine| [(engine.clone(), 9), (engine, 9000)]) {
        let (x, mut y) = (vec![tiny.get::<f32>(); length], vec![0f32; length]);
        let usual = exchange(FLUSHING);
        let outcome = engine.kernel(graph.clone()).run(&[View::new(&x)], &mut [ViewMut::new(&mut y)]);
        let scaled = (Tensor::from(vec![2f32]) * std::hint::black_box(1e-44)).eval_on(&engine);
        let built = build();
        assert_eq!(exchange(usual) & !0x3F, FLUSHING);
        assert_eq!(built, build());
        assert_eq!(scaled.unwrap().item::<f32>().unwrap().to_bits(), 14);
        outcome.unwrap();
        assert!(y.iter().all(|y| y.to_bits() == 15), "{engine:?} gave {:e}", y[0]);
    }
}
