use std::thread;

use candle_core::{DType as Candle, Device::Cpu, Result, Tensor};
use tensorlift::{DType, Engine, interop::candle::Fused};

use crate::{assert_refused, kernel};

pub fn fused(names: &str, program: &str) -> Fused {
    Fused::new(kernel(names, DType::F32, program)).unwrap()
}

pub fn random(shape: &[usize], seed: u64) -> Tensor {
    let mut rng = fastrand::Rng::with_seed(seed);
    Tensor::from_vec((0..shape.iter().product()).map(|_| rng.f32() * 4.0 - 2.0).collect(), shape, &Cpu).unwrap()
}

#[track_caller]
pub fn assert_close(got: &Tensor, expected: &Tensor, tolerance: f64) {
    assert_eq!((got.dims(), got.dtype()), (expected.dims(), expected.dtype()));
    let elements = |tensor: &Tensor| tensor.to_dtype(Candle::F64)?.flatten_all()?.to_vec1::<f64>();
    for (got, expected) in elements(got).unwrap().into_iter().zip(elements(expected).unwrap()) {
        assert!((got - expected).abs() <= tolerance * expected.abs().max(1.0), "{got} is not {expected}");
    }
}

#[test]
fn five_strided_inputs_give_three_outputs() -> Result<()> {
    let (a, b) = (random(&[37, 19], 1).t()?, random(&[25, 50], 2).narrow(0, 3, 19)?.narrow(1, 5, 37)?);
    let (row, column) = (random(&[37], 3), random(&[19, 1], 4).broadcast_as((19, 37))?);
    let op = fused("a b row column k", "y = silu(a) * b + row; y, tanh(column) * k, sum(y, axis=1)");
    let outputs = op.apply_all(&[&a, &b, &row, &column, &0.25])?;
    let y = (a.silu()? * &b)?.broadcast_add(&row)?;
    assert_close(&outputs[0], &y, 1e-6);
    assert_close(&outputs[1], &(column.tanh()? * 0.25)?, 1e-6);
    assert_close(&outputs[2], &y.sum(1)?, 1e-5);
    Ok(())
}

#[test]
fn every_shared_dtype_goes_in_and_out() -> Result<()> {
    use Candle::*;
    for dtype in [U8, U32, I16, I32, I64, BF16, F16, F32, F64] {
        let op = Fused::new(kernel("x k", dtype.try_into()?, "x * k + x"))?;
        let x = Tensor::arange(0u8, 41, &Cpu)?;
        assert_close(&op.apply(&[&x.to_dtype(dtype)?, &3])?, &(x * 4.0)?.to_dtype(dtype)?, 0.0);
    }
    Ok(())
}

#[test]
fn masks_are_bytes() -> Result<()> {
    let inputs = [("mask", DType::Bool), ("x", DType::F32)];
    let op = Fused::new(Engine::new().compile("where(mask, x, -x), ~mask, x > 0", &inputs)?)?;
    let (mask, x) = (Tensor::new(&[0u8, 1, 2, 128, 255, 0], &Cpu)?, random(&[6], 1));
    let outputs = op.apply_all(&[&mask, &x])?;
    assert_close(&outputs[0], &mask.where_cond(&x, &x.neg()?)?, 0.0);
    assert_close(&outputs[1], &mask.eq(0u8)?, 0.0);
    assert_close(&outputs[2], &x.gt(0f32)?, 0.0);
    assert_close(&op.apply_all(&[&true, &x])?[0], &x, 0.0);
    Ok(())
}

#[test]
fn empty_and_rank_zero_tensors_work() -> Result<()> {
    let op = fused("x y", "x + y");
    assert_eq!(op.apply(&[&random(&[0, 3], 1), &1])?.dims(), [0, 3]);
    assert_eq!(op.apply(&[&Tensor::new(2f32, &Cpu)?, &1])?.to_scalar::<f32>()?, 3.0);
    Ok(())
}

#[test]
fn new_sizes_and_scalars_compile_nothing() -> Result<()> {
    let engine = Engine::new();
    let op = Fused::new(engine.compile("x * k", &[("x", DType::F32), ("k", DType::F32)])?)?;
    for size in [100, 333, 1000] {
        let x = random(&[size], 1);
        assert_close(&op.apply(&[&x, &(size as f64)])?, &(x * size as f64)?, 0.0);
    }
    assert_eq!(engine.cache_stats().compiles, 1);
    Ok(())
}

#[test]
fn targets_may_be_strided_or_parts_of_one_storage() -> Result<()> {
    let (flat, matrix) = (random(&[3, 20], 1), random(&[20, 2], 2));
    let (old, untouched) = (flat.copy()?, matrix.get_on_dim(1, 0)?.force_contiguous()?);
    let (a, b, c, column) = (flat.get(0)?, flat.get(1)?, flat.get(2)?, matrix.get_on_dim(1, 1)?);
    fused("a b c", "b + c, a, a * c").apply_into(&[&a, &flat.get(1)?, &c], &[&a, &b, &column])?;
    assert_close(&flat, &Tensor::stack(&[(old.get(1)? + &c)?, old.get(0)?, old.get(2)?], 0)?, 0.0);
    assert_close(&matrix, &Tensor::stack(&[untouched, (old.get(0)? * &c)?], 1)?, 0.0);
    Ok(())
}

#[test]
fn threads_that_cross_their_tensors_do_not_deadlock() -> Result<()> {
    let (op, a, b) = (fused("x y z", "maximum(x, maximum(y, z))"), random(&[64], 1), random(&[64], 2));
    let expected = a.maximum(&b)?;
    thread::scope(|scope| {
        for (target, other) in [(&a, &b), (&b, &a)] {
            let op = &op;
            scope.spawn(move || (0..2000).for_each(|_| op.apply_into(&[target, other, other], &[target]).unwrap()));
        }
    });
    assert_close(&a, &expected, 0.0);
    assert_close(&b, &expected, 0.0);
    Ok(())
}

#[test]
fn the_most_targets_fit_on_a_thread_stack() -> Result<()> {
    let targets: Vec<_> = (0..257).map(|seed| random(&[], seed)).collect();
    let targets: Vec<_> = targets.iter().collect();
    let op = fused("x", &"x + 1, ".repeat(256));
    op.apply_into(&[&1], &targets[..256])?;
    assert!(targets[..256].iter().all(|target| target.to_scalar::<f32>().unwrap() == 2.0));
    assert_refused(op.apply_into(&[&1], &targets), "limit of 256");
    Ok(())
}

#[test]
fn misfits_are_errors_and_write_nothing() -> Result<()> {
    let (add, both, x) = (fused("x y", "x + y"), fused("x", "x, -x"), random(&[4, 4], 1));
    assert_refused(add.apply(&[&x]), "takes 2 inputs");
    assert_refused(add.apply(&[&x, &random(&[3], 1)]), "cannot add shapes");
    assert_refused(add.apply(&[&x, &x.to_dtype(Candle::F64)?]), "input 1: it is f64");
    assert_refused(add.apply(&[&x, &x.to_dtype(Candle::F8E4M3)?]), "under 16 bits");
    assert_refused(both.apply(&[&x]), "apply_all");
    assert_refused(Fused::new(kernel("x", DType::U16, "x")), "no u16");
    let bytes = Fused::new(kernel("x", DType::U8, "x"))?;
    assert_refused(bytes.apply(&[&0.5]), "the float 0.5");
    assert_refused(bytes.apply(&[&256]), "256");

    assert_refused(add.apply_into(&[&x, &x.t()?], &[&x]), "input 1: it overlaps output 0");
    assert_refused(both.apply_into(&[&x], &[&x, &x]), "output 1: it overlaps output 0");
    assert_refused(both.apply_into(&[&x], &[&x]), "2 outputs");
    assert_refused(add.apply_into(&[&1, &1], &[&x.get(0)?.broadcast_as((2, 4))?]), "repeated elements");
    assert_close(&x, &random(&[4, 4], 1), 0.0);
    Ok(())
}
