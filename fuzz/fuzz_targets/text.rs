//! Any text becomes a kernel or a diagnostic, and a kernel runs or is refused.
#![no_main]

use std::sync::LazyLock;

use tensorlift::{Backend, DType, Engine, Graph, Tensor, lang};

static ENGINE: LazyLock<Engine> = LazyLock::new(|| Engine::builder().backend(Backend::Interp).build().unwrap());

libfuzzer_sys::fuzz_target!(|text: &str| {
    lang::is_incomplete(text);
    // A kernel's text cannot reach files, so no input can touch one.
    let graph = match Graph::parse(text, &[("x", DType::F32), ("i", DType::I64), ("m", DType::Bool)]) {
        Ok(graph) => graph,
        Err(diagnostic) => return assert!(text.get(diagnostic.span).is_some()),
    };
    let inputs = [
        Tensor::from_slice(&[1f32, -2.0, 0.5, 4.0, f32::NAN, 0.0], &[2, 3]),
        Tensor::from_slice(&[1i64, 0, -1], &[3]),
        Tensor::from_slice(&[true, false], &[2, 1]),
    ];
    let Ok(results) = Tensor::call(&graph, &inputs) else { return };
    // Only these can make a tensor so large that running it would look like a hang.
    let may_be_huge = ["broadcast_to", "pad"].iter().any(|op| graph.to_string().contains(op));
    if !may_be_huge && Tensor::eval_all_on(&results, &ENGINE).is_ok() {
        results.iter().for_each(|result| assert!(!result.to_string().is_empty()));
    }
});
