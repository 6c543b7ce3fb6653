use ndarray::{Array, Array1, Array2, ArrayD, Axis, Ix1, Ix2, IxDyn, ShapeBuilder, Slice, array, s};
use tensorlift::{DType, Result, Tensor, View};

use crate::{assert_refused, kernel};

/// An array of `shape` with its axes in any order, stepped and reversed, amid other elements.
fn scattered(shape: &[usize], rng: &mut fastrand::Rng) -> ArrayD<i32> {
    let steps: Vec<isize> = shape.iter().map(|_| [1, 1, -1, 2, -3][rng.usize(..5)]).collect();
    let outer: Vec<_> = shape.iter().zip(&steps).map(|(size, step)| size * step.unsigned_abs()).collect();
    let mut array = ArrayD::from_shape_simple_fn(IxDyn(&outer).set_f(rng.bool()), || rng.i32(-99..99));
    array.slice_each_axis_inplace(|axis| Slice::new(0, None, steps[axis.axis.index()]));
    array
}

#[test]
fn any_strides_go_in_and_out() -> Result<()> {
    let (kernel, mut rng) = (kernel("x y", DType::I32, "3 * x - y"), fastrand::Rng::with_seed(1));
    for _ in 0..300 {
        let shape: Vec<_> = (0..rng.usize(..5)).map(|_| [0, 1, 2, 3, 5, 9, 17][rng.usize(..7)]).collect();
        let (x, y) = (scattered(&shape, &mut rng), scattered(&shape[rng.usize(..=shape.len())..], &mut rng));
        let (mut out, expected) = (scattered(&shape, &mut rng), 3 * &x - &y);
        let inputs = [(&x).try_into()?, y.view().try_into()?];
        kernel.run(&inputs, &mut [(&mut out).try_into()?])?;
        assert_eq!(out, expected);
        assert_eq!(kernel.to_array::<i32, IxDyn>(&inputs)?, expected);

        let (address, tensor) = (out.as_ptr(), Tensor::from(out));
        let view = tensor.as_array::<i32, IxDyn>()?;
        assert_eq!(view, expected);
        assert!(view.is_empty() || view.as_ptr() == address, "nothing was copied");
    }
    Ok(())
}

#[test]
fn interleaved_views_keep_to_their_own_elements() -> Result<()> {
    let (kernel, mut array) = (kernel("x y", DType::I32, "x + y, -y"), Array1::from_iter(0..3000));
    let (first, second, third) = array.multi_slice_mut((s![..;3], s![1..;3], s![2..;3]));
    kernel.run(&[View::in_place(0), second.view().try_into()?], &mut [first.try_into()?, third.try_into()?])?;
    assert_eq!(array, Array1::from_iter((0..3000).step_by(3).flat_map(|at| [2 * at + 1, at + 1, -at - 1])));
    Ok(())
}

#[test]
fn an_output_may_be_uninitialised_unless_it_is_read() -> Result<()> {
    let (kernel, x) = (kernel("x", DType::F64, "x - mean(x, axis=0)"), array![[1.0, 2.0], [3.0, 6.0]]);
    let mut out = Array2::<f64>::uninit((2, 2).f());
    assert_refused(kernel.run(&[View::in_place(0)], &mut [out.view_mut().try_into()?]), "uninitialised");
    kernel.run(&[(&*x).try_into()?], &mut [out.view_mut().try_into()?])?;
    // SAFETY: the run wrote every element.
    assert_eq!(unsafe { out.assume_init() }, &x - x.mean_axis(Axis(0)).unwrap());
    Ok(())
}

#[test]
fn broadcast_and_bool_arrays_convert() -> Result<()> {
    let (kernel, row) = (kernel("x", DType::Bool, "~x"), array![true, false]);
    let negated: Array2<bool> = kernel.to_array(&[row.broadcast((2, 2)).unwrap().try_into()?])?;
    assert_eq!(negated, array![[false, true], [false, true]]);
    assert_eq!(Tensor::from(row).broadcast_to(&[2, 2]).as_array::<bool, Ix2>()?, !negated);
    Ok(())
}

#[test]
fn a_shared_array_is_not_written_through() -> Result<()> {
    let original = array![1, 2].into_shared();
    let mut copy = original.clone();
    kernel("x", DType::I32, "-x").run(&[View::in_place(0)], &mut [(&mut copy).try_into()?])?;
    assert_eq!((original.to_vec(), copy.to_vec()), (vec![1, 2], vec![-1, -2]));
    Ok(())
}

#[test]
fn misfits_are_errors() -> Result<()> {
    let (negate, x) = (kernel("x", DType::I32, "-x"), array![1, 2]);
    let inputs = [(&x).try_into()?];
    assert_refused(negate.to_array::<i32, Ix2>(&inputs), "does not have 2 axes");
    assert_refused(negate.to_array::<u8, Ix1>(&inputs), "it is u8");
    assert_refused(negate.to_array::<i32, Ix1>(&[View::in_place(0)]), "in place");
    assert_refused(kernel("x", DType::I32, "x, x").to_array::<i32, Ix1>(&inputs), "2 outputs");
    assert_refused(Tensor::from(x.clone()).as_array::<f32, Ix1>(), "i32, not f32");

    let deep = Array::<i32, _>::zeros(IxDyn(&[1; 33]));
    assert_refused(View::try_from(&deep), "rank of 33");
    assert_refused(Tensor::from(deep).check(), "rank of 33");
    Ok(())
}
