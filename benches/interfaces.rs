//! The fixed cost of each way to call the engine, and then the programs of `programs.txt` through each.
//!
//!     cargo bench --bench interfaces --features candle,ndarray -- [--threads N] [NAME...]

use std::{
    hint::black_box,
    time::{Duration, Instant},
};

use half::{bf16, f16};
use ndarray::IxDyn;
use tensorlift::{
    AlignedBuffer, BOp, DType, Engine, Kernel, Layout, Result, Tensor, UOp, View, ViewMut,
    interop::candle::{Argument, Fused},
    lang::Session,
};

/// Nanoseconds a call: the fastest of many short batches, since other work only ever adds time.
fn time<E>(mut call: impl FnMut() -> Result<(), E>) -> Result<f64, E> {
    let mut batch = |calls: u32| -> Result<Duration, E> {
        let start = Instant::now();
        (0..calls).try_for_each(|_| call()).map(|()| start.elapsed())
    };
    batch(1)?;
    let calls = (200_000 * 4 / batch(4)?.as_nanos().max(1)).max(1) as u32;
    let (start, mut best) = (Instant::now(), Duration::MAX);
    while start.elapsed() < Duration::from_millis(40) {
        best = best.min(batch(calls)?);
    }
    Ok(best.as_nanos() as f64 / f64::from(calls))
}

fn fixed_costs(engine: &Engine) -> Result<()> {
    let (a, b, mut y) = ([1f32; 16], [2f32; 16], [0f32; 16]);
    let layout = Layout::contiguous(&[16])?;
    let add = engine.op(BOp::Add, DType::F32, &[])?;
    let mut call = add.prepare(&[layout.clone(), layout.clone()], &[layout])?;
    let tensors = [a, b].map(|values| Tensor::from_slice(&values, &[16]));
    let costs = [
        ("Call::run", time(|| call.run(&[black_box(&a).into(), (&b).into()], &mut [(&mut y).into()]))?),
        ("Kernel::run", time(|| add.run(&[View::new(black_box(&a)), View::new(&b)], &mut [ViewMut::new(&mut y)]))?),
        ("Engine::op, a cache hit", time(|| engine.op(black_box(UOp::Elu), DType::F32, &[1.5]).map(drop))?),
        ("(&a + &b).relu().eval_on(..)", time(|| (&tensors[0] + &tensors[1]).relu().eval_on(engine).map(drop))?),
    ];
    println!("{:30} {:>8}", "16 elements", "ns");
    costs.iter().for_each(|(name, ns)| println!("{name:30} {ns:8.1}"));
    Ok(())
}

/// The input as an ndarray view, and from that as ours.
fn through_ndarray(input: &Tensor) -> Result<View<'_>> {
    macro_rules! as_one_of {
        ($($dtype:ident $scalar:ty),*) => {
            match input.dtype()? {
                $(DType::$dtype => input.as_array::<$scalar, IxDyn>()?.try_into(),)*
                other => unreachable!("no program has an input of {other}"),
            }
        };
    }
    as_one_of!(F16 f16, BF16 bf16, F32 f32, F64 f64, U8 u8, I8 i8, Bool bool)
}

/// The time on candle's tensors, into new ones. It is NaN if candle lacks a dtype.
fn time_in_candle(kernel: &Kernel, inputs: &[Tensor]) -> Result<f64, Box<dyn std::error::Error>> {
    let mut tensors = Vec::new();
    for input in inputs {
        let dtype = if input.dtype()? == DType::Bool { DType::U8 } else { input.dtype()? };
        let Ok(dtype) = dtype.try_into() else { return Ok(f64::NAN) };
        let (bytes, shape) = (input.as_bytes()?, input.shape()?);
        tensors.push(candle_core::Tensor::from_raw_buffer(bytes, dtype, shape, &candle_core::Device::Cpu)?);
    }
    let Ok(fused) = Fused::new(kernel.clone()) else { return Ok(f64::NAN) };
    let arguments: Vec<_> = tensors.iter().map(|tensor| tensor as &dyn Argument).collect();
    Ok(time(|| fused.apply_all(&arguments).map(drop))?)
}

fn program(engine: &Engine, name: &str, text: &str) -> Result<(), Box<dyn std::error::Error>> {
    let mut session = Session::new(engine.clone());
    session.set_data_mode(true);
    let (setup, text) = text.split_once("=>").unwrap_or(("", text));
    session.run(setup)?;
    session.eval_variables()?;
    let (graph, inputs) = Tensor::graph(session.run(text.trim())?.ok_or("no result")?.tensors()?)?;
    let parts: Vec<_> = inputs.iter().map(Tensor::raw_parts).collect::<Result<_>>()?;
    let input_layouts: Vec<_> = parts.iter().map(|(_, layout)| (*layout).clone()).collect();
    let shapes = graph.output_shapes(&input_layouts.iter().map(Layout::shape).collect::<Vec<_>>())?;
    let layouts: Vec<_> = shapes.iter().map(|shape| Layout::contiguous(shape)).collect::<Result<_>>()?;
    let allocate = |(dtype, layout): (DType, &Layout)| AlignedBuffer::new(engine, dtype, layout.count(), |_| ());
    let mut outputs: Vec<_> = graph.output_dtypes().zip(&layouts).map(allocate).collect::<Result<_>>()?;

    let (kernel, start) = (engine.kernel(graph.clone()), Instant::now());
    let mut call = kernel.prepare(&input_layouts, &layouts)?;
    let compile = start.elapsed();
    let views: Vec<_> = inputs.iter().map(Tensor::view).collect::<Result<_>>()?;
    let results = outputs.iter_mut().zip(&layouts);
    let mut results: Vec<_> =
        results.map(|(output, layout)| ViewMut::with_layout(output.buffer_mut(), layout)).collect();
    let prepared = time(|| call.run_views(&views, &mut results))?;
    let unprepared = time(|| kernel.run(&views, &mut results))?;
    let lazy = time(|| Tensor::eval_all_on(Tensor::call(&graph, &inputs)?, engine))?;
    let ndarray = time(|| kernel.run(&inputs.iter().map(through_ndarray).collect::<Result<Vec<_>>>()?, &mut results))?;
    let candle = time_in_candle(&kernel, &inputs)?;

    let elements = input_layouts.iter().chain(&layouts).map(Layout::count).max().unwrap_or(1);
    let times = [prepared, unprepared, lazy, ndarray, candle].map(|ns| format!("{:10.1}", ns / 1e3)).join(" ");
    println!(
        "{name:20} {:7} {:10.2} {times} {:10.3}",
        call.kernels(),
        compile.as_secs_f64() * 1e3,
        prepared / elements as f64
    );
    Ok(())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut names: Vec<_> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let threads = match names.iter().position(|argument| argument == "--threads") {
        Some(at) => names.drain(at..names.len().min(at + 2)).next_back().unwrap_or_default().parse()?,
        None => 1,
    };
    let engine = Engine::builder().threads(threads).build()?;
    println!("{engine:?}\n");
    fixed_costs(&engine)?;
    println!(
        "\nprogram              kernels compile ms    Call µs  Kernel µs  Tensor µs ndarray µs  candle µs ns/element"
    );
    for (name, text) in include_str!("programs.txt").lines().skip(1).filter_map(|line| line.split_once(": ")) {
        if names.is_empty() || names.iter().any(|wanted| name.contains(wanted)) {
            program(&engine, name, text)?;
        }
    }
    Ok(())
}
