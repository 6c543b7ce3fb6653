//! An operand that is known, or the same along a row, takes an op down other paths. They must give the same bits.

use fastrand::Rng;
use tensorlift::{BOp, Backend, Constant, DType, Graph, Math, ScalarOp};

use crate::{
    check_all, exact,
    measure::same,
    run::{self, Arg, call, describe},
    samples::{self, Column},
};

/// `args` on `backend` must give what they give as arrays on the interpreter.
fn check_against_arrays(backends: &[Backend], math: Math, op: ScalarOp, args: &[Arg]) -> Result<(), String> {
    let len = args.iter().map(|arg| arg.values().len()).max().unwrap();
    let columns: Vec<Column> = args.iter().map(|arg| (0..len).map(|index| arg.at(index)).collect()).collect();
    let wanted = call(Backend::Interp, math, op, &columns.iter().map(|column| Arg::Array(column)).collect::<Vec<_>>());
    for &backend in backends {
        let got = call(backend, math, op, args);
        if let Some(index) = (0..len).find(|&index| !same(got[index], wanted[index])) {
            let (call, got, wanted) = (describe(args, index), got[index], wanted[index]);
            return Err(format!("{backend}, {math:?}: {call} is {got}, but {wanted} on arrays"));
        }
    }
    Ok(())
}

/// For each operand and parameter, the edges of its dtype and then seeded samples, all in a shuffled order.
fn columns(op: ScalarOp, dtype: DType, rng: &mut Rng) -> Vec<Column> {
    let params = op.params().iter().map(|_| dtype.compute_float());
    let column = |dtype| {
        let mut column = samples::edges(dtype);
        column.resize_with(131, || samples::random(dtype, rng));
        rng.shuffle(&mut column);
        column
    };
    samples::operand_dtypes(op, dtype).into_iter().chain(params).map(column).collect()
}

#[test]
fn a_constant_or_a_scalar_in_any_place_changes_no_bit() {
    check_all(|op, dtype| {
        let mut rng = Rng::with_seed(1);
        let columns = columns(op, dtype, &mut rng);
        for place in (0..columns.len()).filter(|_| columns.len() > 1) {
            let own = columns[place][0].dtype();
            let with = |arg| {
                let arrays = columns.iter().map(|column| Arg::Array(column));
                arrays.enumerate().map(|(index, array)| if index == place { arg } else { array }).collect::<Vec<_>>()
            };
            let mut values = samples::edges(own);
            values.extend([4, 8, -8, 10].map(|value| Constant::new(value).cast(own)));
            values.extend(&columns[place][..4]);
            // Each constant is a kernel of its own, so the compilers get a few.
            let compiled = rng.choose_multiple(0..values.len(), 2);
            for (index, &value) in values.iter().enumerate() {
                let backends = if compiled.contains(&index) { &run::BACKENDS[..] } else { &[Backend::Interp] };
                check_against_arrays(backends, Math::Vector, op, &with(Arg::Constant(value)))?;
                check_against_arrays(&run::BACKENDS, Math::Vector, op, &with(Arg::Scalar(value)))?;
                if op.max_ulp() > 0.0 && dtype.is_float() {
                    check_against_arrays(&[Backend::Interp], Math::Libm, op, &with(Arg::Constant(value)))?;
                }
            }
        }
        Ok(())
    });
}

#[test]
fn folding_changes_no_bit() {
    check_all(|op, dtype| {
        let columns = columns(op, dtype, &mut Rng::with_seed(2));
        for index in 0..12 {
            let constants: Vec<_> = columns.iter().map(|column| Arg::Constant(column[index])).collect();
            let math = if index % 3 == 0 { Math::Libm } else { Math::Vector };
            check_against_arrays(&[Backend::Interp], math, op, &constants)?;
            // With only scalars, all of the op is computed before the loop.
            let scalars: Vec<_> = columns.iter().map(|column| Arg::Scalar(column[index])).collect();
            check_against_arrays(&run::BACKENDS, Math::Vector, op, &scalars)?;
        }
        Ok(())
    });
}

const DIVISIONS: [BOp; 5] = [BOp::Div, BOp::FloorDivide, BOp::CeilDivide, BOp::Fmod, BOp::Remainder];

/// A multiplier that is slightly off shows first beside the divisor's largest multiples.
fn hard_dividends(divisor: Constant) -> Column {
    let dtype = divisor.dtype();
    let size = if dtype.is_signed_int() { divisor.get::<i64>().unsigned_abs() } else { divisor.bits() }.max(1);
    let highest = dtype.highest().bits();
    let multiples = [0, size, highest / size * size, highest, (1 << 52) / size * size];
    let near = multiples.into_iter().flat_map(|at| [-1, 0, 1].map(|step| at.wrapping_add_signed(step)));
    near.flat_map(|bits| [bits, bits.wrapping_neg()]).map(|bits| Constant::from_bits(dtype, bits)).collect()
}

#[test]
fn integer_division_is_exact_beside_multiples_of_the_divisor() {
    check_all(|op, dtype| {
        if !dtype.is_int() || !DIVISIONS.map(ScalarOp::from).contains(&op) {
            return Ok(());
        }
        let mut rng = Rng::with_seed(3);
        let beside_powers =
            (0..dtype.bits()).flat_map(|bit| [-1, 0, 1].map(|step| (1u64 << bit).wrapping_add_signed(step)));
        let mut divisors: Column = (0..256).chain(beside_powers).map(|bits| Constant::from_bits(dtype, bits)).collect();
        divisors.resize_with(2000, || samples::random(dtype, &mut rng));
        let dividends: Column = divisors.iter().flat_map(|&divisor| hard_dividends(divisor)).collect();
        let width = dividends.len() / divisors.len();
        let spread: Column = divisors.iter().flat_map(|&divisor| vec![divisor; width]).collect();
        let check = |how: &str, got: Column| {
            let is_wrong = |&at: &usize| Some(got[at]) != exact::on_ints(op, &[dividends[at], spread[at]], &[]);
            let fault = |at: usize| format!("by {how}: {} and {} give {}", dividends[at], spread[at], got[at]);
            (0..got.len()).find(is_wrong).map(fault).map_or(Ok(()), Err)
        };

        let graph = Graph::of(op, dtype, &[]).unwrap();
        for &backend in run::BACKENDS.iter() {
            let rows = (&dividends[..], vec![divisors.len(), width]);
            let by = |divisors| run::run(backend, Math::Vector, &graph, &[rows.clone(), divisors]);
            check(&format!("an array on {backend}"), by((&spread, rows.1.clone())))?;
            check(&format!("a column on {backend}"), by((&divisors, vec![divisors.len(), 1])))?;
        }
        let by_constant =
            |(row, &divisor)| call(Backend::Interp, Math::Vector, op, &[Arg::Array(row), Arg::Constant(divisor)]);
        check("a constant", dividends.chunks(width).zip(&divisors[..500]).flat_map(by_constant).collect())
    });
}

#[test]
fn float_division_is_exact_beside_multiples_of_the_divisor() {
    check_all(|op, dtype| {
        if !dtype.is_float() || !DIVISIONS.map(ScalarOp::from).contains(&op) {
            return Ok(());
        }
        let mut rng = Rng::with_seed(4);
        let pair = |_| {
            let divisor = samples::random(dtype, &mut rng);
            let multiple = divisor.get::<f64>() * (rng.i64(..) >> rng.u32(6..64)) as f64;
            let bits = Constant::new(multiple).cast(dtype).bits();
            (Constant::from_bits(dtype, bits.wrapping_add_signed(rng.i64(-1..=1))), divisor)
        };
        let (a, b): (Column, Column) = (0..20_000).map(pair).unzip();
        let args = [Arg::Array(&a), Arg::Array(&b)];
        let got = run::call_everywhere(Math::Vector, op, &args)?;
        let wrong = (0..got.len()).find(|&index| !same(got[index], exact::on_floats(op, &[a[index], b[index]])));
        wrong.map_or(Ok(()), |index| Err(format!("{} is {}", describe(&args, index), got[index])))
    });
}

#[test]
fn fma_of_16_bit_floats_rounds_once_beside_ties() {
    let op = tensorlift::TOp::Fma.into();
    for dtype in [DType::BF16, DType::F16] {
        // Operands from every binade make products that are ties, with an addend far too small for f32 to see.
        let mut rng = Rng::with_seed(5);
        let [a, b, c] =
            [(); 3].map(|()| (0..200_000).map(|_| Constant::from_bits(dtype, rng.u64(..))).collect::<Column>());
        let got = run::call_everywhere(Math::Vector, op, &[&a, &b, &c].map(|column| Arg::Array(column))).unwrap();
        let mut telling = 0;
        for (index, &got) in got.iter().enumerate() {
            let row = [a[index], b[index], c[index]];
            let wanted = exact::on_floats(op, &row);
            assert!(same(got, wanted), "fma{row:?} is {got}, not {wanted}");
            let rounded_twice = Constant::new(row[0].get::<f32>().mul_add(row[1].get(), row[2].get())).cast(dtype);
            telling += usize::from(!same(rounded_twice, wanted));
        }
        assert!(telling > 0, "no sample of {dtype} tells one rounding from two");
    }
}
