//! Each op on arrays: right on the interpreter, and the same on every other back end.

use std::{
    collections::HashMap,
    sync::{LazyLock, OnceLock},
};

use tensorlift::{Backend, Constant, DType, Math, ScalarOp};

use crate::{
    check_all, dtypes_of, exact,
    measure::{Ruler, same},
    run::{Arg, call, call_everywhere, describe},
    samples::{self, Column},
};

/// The worst error in ULPs with vector routines and with libm, or the first fault.
pub type Verdict = Result<[f64; 2], String>;

/// Kept, because the docs are checked against the same figures.
pub fn verdict(op: ScalarOp, dtype: DType) -> Verdict {
    static VERDICTS: LazyLock<HashMap<(ScalarOp, DType), OnceLock<Verdict>>> = LazyLock::new(|| {
        ScalarOp::ALL.iter().flat_map(|&op| dtypes_of(op).map(move |dtype| ((op, dtype), OnceLock::new()))).collect()
    });
    VERDICTS[&(op, dtype)].get_or_init(|| judge(op, dtype)).clone()
}

fn judge(op: ScalarOp, dtype: DType) -> Verdict {
    let columns = samples::operands(op, dtype);
    let mut worst = [0f64; 2];
    for params in samples::params(op, dtype) {
        let args = arrays_and_params(&columns, &params, dtype);
        let vector = call_everywhere(Math::Vector, op, &args)?;
        let libm = if op.max_ulp() > 0.0 {
            call_everywhere(Math::Libm, op, &args)?
        } else {
            call(Backend::Interp, Math::Libm, op, &args)
        };
        if dtype.is_float() && op.max_ulp() > 0.0 {
            let errors = worst_errors(op, dtype, &args, [&vector, &libm])?;
            worst = [0, 1].map(|mode| worst[mode].max(errors[mode]));
            continue;
        }
        for (math, results) in [(Math::Vector, vector), (Math::Libm, libm)] {
            let wanted = exact_results(math, op, dtype, &columns, &params);
            if let Some(index) = (0..wanted.len()).find(|&index| !same(results[index], wanted[index])) {
                return Err(format!("{} is {:?}, not {:?}", describe(&args, index), results[index], wanted[index]));
            }
        }
    }
    Ok(worst)
}

fn arrays_and_params<'a>(columns: &'a [Column], params: &[f64], dtype: DType) -> Vec<Arg<'a>> {
    let params = params.iter().map(|&value| Arg::Constant(Constant::new(value).cast(dtype.compute_float())));
    columns.iter().map(|column| Arg::Array(column)).chain(params).collect()
}

fn exact_results(math: Math, op: ScalarOp, dtype: DType, columns: &[Column], params: &[f64]) -> Column {
    let mut row = Vec::new();
    let own = (0..columns[0].len()).map(|index| {
        row.clear();
        row.extend(columns.iter().map(|column| column[index]));
        if dtype.is_float() { Some(exact::on_floats(op, &row)) } else { exact::on_ints(op, &row, params) }
    });
    // An op with no meaning on integers is the float op between two casts.
    own.collect::<Option<_>>().unwrap_or_else(|| {
        let cast = |column: &Column, to| column.iter().map(|value| value.cast(to)).collect::<Column>();
        let floats: Vec<_> = columns.iter().map(|column| cast(column, dtype.compute_float())).collect();
        cast(&call(Backend::Interp, math, op, &arrays_and_params(&floats, params, dtype)), dtype)
    })
}

fn worst_errors(op: ScalarOp, dtype: DType, args: &[Arg], results: [&Column; 2]) -> Verdict {
    let ruler = Ruler::new(op, dtype);
    let (mut worst, mut row) = ([0f64; 2], Vec::new());
    for index in 0..results[0].len() {
        row.clear();
        row.extend(args.iter().map(|arg| arg.at(index).get::<f64>()));
        let errors = ruler.errors(&row, results.map(|results| results[index].get()));
        for (mode, math) in [Math::Vector, Math::Libm].into_iter().enumerate() {
            let (error, got) = (errors[mode], results[mode][index]);
            if !(..=ruler.bound()).contains(&error) {
                return Err(format!("{math:?}: {} is {got}, which is off by {error:.2} ULP", describe(args, index)));
            }
            worst[mode] = worst[mode].max(error);
        }
    }
    Ok(worst)
}

#[test]
fn every_op_keeps_its_bound_on_every_back_end() {
    check_all(|op, dtype| verdict(op, dtype).map(drop));
}

#[test]
fn commutative_ops_commute() {
    check_all(|op, dtype| {
        if !op.is_commutative() {
            return Ok(());
        }
        let columns = samples::mixes(vec![samples::edges(dtype); 2]);
        let (a, b) = (Arg::Array(&columns[0]), Arg::Array(&columns[1]));
        let [one, other] = [[a, b], [b, a]].map(|args| call(Backend::Interp, Math::Vector, op, &args));
        let differs = (0..one.len()).find(|&index| !same(one[index], other[index]));
        differs.map_or(Ok(()), |index| Err(format!("{} changes when swapped", describe(&[a, b], index))))
    });
}

#[test]
fn the_ruler_sees_each_kind_of_fault() {
    let error =
        |name, dtype, x: f64, got: f64| Ruler::new(ScalarOp::from_name(name).unwrap(), dtype).errors(&[x], [got])[0];
    // The f64 nearest to e is 1.4456e-16 short of it, and an ULP there is 2^-51.
    assert!((error("exp", DType::F64, 1.0, std::f64::consts::E) - 0.32553).abs() < 1e-5);
    assert_eq!(error("exp2", DType::F32, 0.0, 1.0 + 4.0 * f64::from(f32::EPSILON)), 4.0);
    assert_eq!(error("exp", DType::F64, 710.0, f64::INFINITY), 0.0);
    for dtype in [DType::F16, DType::F64] {
        let highest = dtype.highest().get::<f64>();
        for (name, x, got) in [("sin", -0.0, 0.0), ("sin", 1.0, f64::NAN), ("log", -1.0, 0.0), ("log", 0.0, -highest)] {
            assert_eq!(error(name, dtype, x, got), f64::INFINITY, "{name}({x}) as {got}");
        }
    }
}
