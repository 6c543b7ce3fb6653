//! Holds every row of the op table to an independent reference. docs/numerics.md says how to run this.

mod bounds;
mod casts;
mod docs;
mod elements;
mod exact;
mod inexact;
mod known_operands;
mod measure;
mod onnx;
mod real;
mod run;
mod samples;
mod sweep;
mod wide;

use rayon::prelude::*;
use tensorlift::{DType, ScalarOp};

/// The ops that the variable `OPS` names, or all of them.
fn chosen_ops() -> Vec<ScalarOp> {
    let named = |name: &str| ScalarOp::from_name(name).unwrap_or_else(|| panic!("OPS names {name:?}, which is no op"));
    std::env::var("OPS").map_or(ScalarOp::ALL.to_vec(), |names| names.split(',').map(named).collect())
}

fn dtypes_of(op: ScalarOp) -> impl Iterator<Item = DType> {
    DType::ALL.into_iter().filter(move |&dtype| op.result_dtype(dtype).is_ok())
}

/// Runs `check` for each chosen op on each dtype that it takes, and reports every fault.
fn check_all(check: impl Fn(ScalarOp, DType) -> Result<(), String> + Sync) {
    let cases: Vec<_> = chosen_ops().into_iter().flat_map(|op| dtypes_of(op).map(move |dtype| (op, dtype))).collect();
    let fault = |&(op, dtype): &_| check(op, dtype).err().map(|fault| format!("{op} on {dtype}: {fault}"));
    let faults: Vec<_> = cases.par_iter().filter_map(fault).collect();
    assert!(faults.is_empty(), "{} of {} failed:\n{}", faults.len(), cases.len(), faults.join("\n"));
}

#[test]
fn each_name_finds_its_own_op() {
    for &op in ScalarOp::ALL {
        for name in op.aliases().iter().chain([&op.name()]) {
            assert_eq!(ScalarOp::from_name(name), Some(op));
        }
    }
}

#[test]
fn only_bit_operations_refuse_a_dtype() {
    let refusing = |dtype| ScalarOp::ALL.iter().filter(move |op| op.result_dtype(dtype).is_err()).map(|op| op.name());
    let on_bool = "popcount clz ctz bitwise_left_shift bitwise_right_shift logical_right_shift mul_hi mad_hi";
    assert!(refusing(DType::Bool).eq(on_bool.split(' ')));
    for dtype in DType::ALL.into_iter().filter(|&dtype| dtype != DType::Bool) {
        let more: Vec<_> = refusing(dtype).filter(|name| !on_bool.split(' ').any(|other| other == *name)).collect();
        assert_eq!(more.join(" "), if dtype.is_int() { "" } else { "bitwise_not bitwise_and bitwise_or bitwise_xor" });
    }
}
