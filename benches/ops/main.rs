//! Times every op and dtype on each back end, beside a plain Rust loop.
//!
//! `cargo bench --bench ops -- exp tanh f32` keeps to the ops and dtypes that it names.

#[path = "../../tests/accuracy/elements.rs"]
mod elements;
mod plain;

use std::{
    env,
    hint::black_box,
    time::{Duration, Instant},
};

use elements::elements;
use fastrand::Rng;
use tensorlift::{Backend, Constant, DType, Engine, Layout, Result, ScalarOp, TOp};

/// Few enough that three `f64` operands and a result stay in the second-level cache.
const ELEMENTS: usize = 8192;
const TIME_PER_CELL: Duration = Duration::from_millis(3);

/// Ops that take another path when their second operand is a run-time scalar.
const WITH_SCALAR: [&str; 8] =
    ["div", "floor_divide", "remainder", "pow", "maximum", "minimum", "bitwise_left_shift", "bitwise_right_shift"];

fn main() -> Result<(), String> {
    let (mut ops, mut dtypes) = (Vec::new(), Vec::new());
    for word in env::args().skip(1).filter(|word| word != "--bench") {
        match ScalarOp::from_name(&word) {
            Some(op) => ops.push(op),
            None => dtypes.push(word.parse().map_err(|_| format!("{word} is neither an op nor a dtype"))?),
        }
    }
    let ops = if ops.is_empty() { ScalarOp::ALL } else { &ops[..] };
    let dtypes = if dtypes.is_empty() { &DType::ALL } else { &dtypes[..] };
    report(ops, dtypes).map_err(|error| error.to_string())
}

fn report(ops: &[ScalarOp], dtypes: &[DType]) -> Result<()> {
    let engines = Backend::available().map(|backend| Engine::builder().backend(backend).build());
    let engines: Vec<_> = engines.collect::<Result<_>>()?;
    let names: String = engines.iter().map(|engine| format!("{:>10}", engine.backend())).collect();
    println!("ns per element, {ELEMENTS} elements, one thread\n{:<28}{:<6}{:>10}{names}", "op", "dtype", "plain");
    for &op in ops {
        for &dtype in dtypes.iter().filter(|&&dtype| op.result_dtype(dtype).is_ok()) {
            row(&engines, op, dtype, false)?;
            if WITH_SCALAR.contains(&op.name()) {
                row(&engines, op, dtype, true)?;
            }
        }
    }
    Ok(())
}

fn row(engines: &[Engine], op: ScalarOp, dtype: DType, by_scalar: bool) -> Result<()> {
    let mut operands = operands(op, dtype);
    if by_scalar {
        operands[1].fill(7.0);
    }
    let plain = plain::plain_loop(op.name(), dtype, &operands);
    let plain = plain.map_or("-".into(), |run| format!("{:.3}", time(run)));
    print!("{:<28}{dtype:<6}{plain:>10}", format!("{op}{}", if by_scalar { ":scalar" } else { "" }));

    let (vector, result_dtype) = (Layout::contiguous(&[ELEMENTS])?, op.result_dtype(dtype)?);
    for engine in engines {
        let kernel = engine.op(op, dtype, &[])?;
        let store = |(&dtype, values): (_, &Vec<f64>)| {
            elements(dtype, &values.iter().map(|&value| Constant::new(value)).collect::<Vec<_>>())
        };
        let inputs: Vec<_> = kernel.graph().input_dtypes().iter().zip(&operands).map(store).collect();
        let layout = |index| if by_scalar && index == 1 { Layout::scalar() } else { vector.clone() };
        let layouts: Vec<_> = (0..inputs.len()).map(layout).collect();
        let mut call = kernel.prepare(&layouts, std::slice::from_ref(&vector))?;

        let inputs: Vec<_> = inputs.iter().map(|input| input.buffer()).collect();
        let mut output = elements(result_dtype, &vec![result_dtype.zero(); ELEMENTS]);
        let mut outputs = [output.buffer_mut()];
        call.run(&inputs, &mut outputs)?;
        print!("{:>10.3}", time(|| call.run(&inputs, &mut outputs).expect("it ran before")));
        black_box(output.values());
    }
    println!();
    Ok(())
}

/// Operands within the op's domain, of the sizes that programs have.
fn operands(op: ScalarOp, dtype: DType) -> [Vec<f64>; 3] {
    let highest = dtype.highest().get::<f64>().min(1e12);
    let any = (if dtype.is_signed_int() { -highest } else { 0.0 }, highest + 1.0);
    let ranges = match op.name() {
        _ if dtype == DType::Bool => [(0.0, 2.0); 3],
        _ if op == TOp::Where.into() => [(0.0, 2.0), any, any],
        name if dtype.is_int() && (name == "pow" || name.ends_with("shift")) => [any, (0.0, 8.0), any],
        _ if dtype.is_int() && op.max_ulp() == 0.0 => [any, (1.0, 100.0), any],
        _ if dtype.is_int() => [(1.0, 10.0); 3],
        "asin" | "acos" | "atanh" | "erfinv" | "logit" => [(0.01, 0.99); 3],
        "sqrt" | "rsqrt" | "log" | "log2" | "log10" | "log1p" | "acosh" | "pow" | "xlogy" => [(1.0, 4.0); 3],
        "gamma" | "lgamma" | "digamma" => [(0.1, 10.0); 3],
        _ => [(-4.0, 4.0); 3],
    };
    let mut rng = Rng::with_seed(0);
    let whole = !dtype.is_float() || op == TOp::Where.into();
    let mut draw = |(low, high): (f64, f64)| low + rng.f64() * (high - low);
    ranges.map(|range| (0..ELEMENTS).map(|_| draw(range)).map(|x| if whole { x.trunc() } else { x }).collect())
}

/// The best of many short batches, in nanoseconds per element.
fn time(mut run: impl FnMut()) -> f64 {
    const BATCH: usize = 4;
    let (start, mut best) = (Instant::now(), Duration::MAX);
    // A few at least, in case one is interrupted.
    for _ in (0..).take_while(|&batches| batches < 3 || start.elapsed() < TIME_PER_CELL) {
        let batch = Instant::now();
        (0..BATCH).for_each(|_| run());
        best = best.min(batch.elapsed());
    }
    best.as_secs_f64() * 1e9 / (BATCH * ELEMENTS) as f64
}
