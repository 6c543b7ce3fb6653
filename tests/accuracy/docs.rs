//! Writes docs/ops.md from the op table and the measured errors.

use std::{env, fs};

use rayon::prelude::*;
use tensorlift::{DType, Graph, ScalarOp};

use crate::{bounds::verdict, dtypes_of, exact, inexact};

const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/ops.md");
const UPDATE: &str = "UPDATE_DOCS=1 cargo test --test accuracy docs";

/// The cells that every table starts with.
fn introduce(op: ScalarOp) -> String {
    let params = op.params().iter().map(|param| format!("{}={}", param.name, param.default));
    let args: Vec<_> = op.operands().iter().map(|operand| operand.to_string()).chain(params).collect();
    let aliases: Vec<_> = op.aliases().iter().map(|alias| format!("`{alias}`")).collect();
    format!("| `{op}({})` | {} | {} |", args.join(", "), op.doc(), aliases.join(", "))
}

fn dtypes(op: ScalarOp) -> &'static str {
    let ones = vec![DType::I32.one(); op.operands().len()];
    match (op.result_dtype(DType::F32), op.result_dtype(DType::Bool)) {
        (Err(_), Err(_)) => "integers",
        (Err(_), Ok(_)) => "integers, bool",
        (Ok(DType::Bool), _) => "all, giving bool",
        _ if exact::on_ints(op, &ones, &[1.0]).is_some() => "all",
        _ => "floats",
    }
}

fn exact_row(op: ScalarOp) -> String {
    format!("{} {} |\n", introduce(op), dtypes(op))
}

fn inexact_row(op: ScalarOp) -> String {
    let worst = |dtype| verdict(op, dtype).unwrap_or_else(|fault| panic!("{op} on {dtype}: {fault}"));
    let errors: Vec<_> = dtypes_of(op).filter(|dtype| dtype.is_float()).map(worst).collect();
    let [bf16, f16, [f32, f32_libm], [f64, f64_libm]] = errors[..] else { unreachable!() };
    let halves = bf16.into_iter().chain(f16).fold(0.0, f64::max);
    let (start, dtypes, bound) = (introduce(op), dtypes(op), op.max_ulp());
    format!("{start} {dtypes} | {bound} | {f32:.2} | {f64:.2} | {f32_libm:.2} | {f64_libm:.2} | {halves:.2} |\n")
}

fn page() -> String {
    let (exact, inexact): (Vec<_>, Vec<_>) = ScalarOp::ALL.iter().partition(|op| op.max_ulp() == 0.0);
    let exact_rows: String = exact.into_iter().map(exact_row).collect();
    let inexact_rows: String = inexact.into_par_iter().map(inexact_row).collect();
    let scale_row = |&op| inexact::scale(op).map(|(words, _)| format!("| `{op}` | {words} |\n"));
    let scale_rows: String = ScalarOp::ALL.iter().filter_map(scale_row).collect();
    let onnx_types: Vec<_> = Graph::onnx_op_types().collect();
    let onnx_types: String = onnx_types.chunks(12).map(|line| line.join(" ") + "\n").collect();
    format!(
        include_str!("ops_template.md"),
        update = UPDATE,
        exact_rows = exact_rows,
        inexact_rows = inexact_rows,
        scale_rows = scale_rows,
        onnx_types = onnx_types,
    )
}

#[test]
fn the_op_reference_is_current() {
    let page = page();
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(PATH, &page).unwrap();
    }
    let written = fs::read_to_string(PATH).unwrap();
    let new = page.lines().find(|&line| !written.lines().any(|old| old == line)).unwrap_or_default();
    assert!(written.lines().eq(page.lines()), "docs/ops.md is stale. Run `{UPDATE}`.\n{new}");
}
