//! What a failed op says.

use tensorlift::{DType::*, ErrorKind, Tensor, s};

use super::{counting, refused};

#[test]
fn an_error_names_the_op_the_shapes_and_the_line() {
    let (x, y) = (counting(&[8, 3], F32), counting(&[8], F32));
    let (failed, line) = (&x + &y, line!());
    let error = (failed.exp().softmax(-1).layer_norm(&y, None, None).t() * 2).to_vec::<f32>().unwrap_err();
    assert!(error.to_string().starts_with("cannot add shapes [8, 3] and [8]: axis -1 is 3 on the left and 8"));
    assert!(matches!(error.kind(), ErrorKind::Broadcast { axis: -1, left: 3, right: 8, .. }));
    assert_eq!(error.location().map(|at| (at.file(), at.line())), Some((file!(), line)));

    refused(x.softmax(2), "softmax: axis 2 is out of range");
    refused(x.var([0, -2], 0, false), "var: axis -2 is named twice");
    refused(x.any(5, false), "any: axis 5");
    refused(x.layer_norm(&y, None, None), "cannot layer_norm shapes [8, 3] and [8]");
    refused(Tensor::scalar(1f32).rms_norm(None, None), "rms_norm: axis -1");
    refused(x.matmul(&x), "cannot multiply shapes [8, 3] and [8, 3]");
    refused(x.reshape(&[5, -1]), "it has 24 elements");
    refused(x.slice(s![8]), "index 8 is out of range");
    refused(x.slice(s![..0]).max(0, false), "no elements");
    refused(x.take(3, 1), "3");
    refused(x.take(&y, 0), "not integers");
    refused(x.bitcast(U8), "one size");
    refused(x.with_slice(s![0], &y), "a value of shape [8] does not broadcast to [3]");
    refused(x.masked(&y), "not bool");
    refused(x.t().masked(&y.gt(0)), "a mask of shape [8]");
    refused(Tensor::stack([&x, &y], 0), "stack: shapes [8, 3] and [8] differ");
    refused(Tensor::stack([&x], 3), "stack: axis 3");
    refused(Tensor::stack([Tensor::zeros(&[1; 32], F32)], 0), "a rank of 33");
    refused(Tensor::concat(Vec::<Tensor>::new(), 0), "at least one");
    refused(Tensor::from_vec(vec![1, 2, 3], &[2, 2]), "has 4 elements, not 3");
    refused(Tensor::arange(0, 1, 0, None), "the step is zero");
    refused(Tensor::arange(0, 300, 1, U8), "299 does not fit u8");
    refused(Tensor::randn(&[2], I32, 0), "randn is not defined on i32");
    refused(Tensor::zeros(&[1; 33], F32), "a rank of 33");
    assert!(x.to_vec::<f64>().unwrap_err().to_string().contains("the tensor is f32, not f64"));
    assert!(x.item::<f32>().unwrap_err().to_string().contains("exactly one element"));
}

#[test]
fn an_allocation_that_cannot_be_met_is_an_error() {
    let huge = [1 << 28, 1 << 28];
    refused(Tensor::zeros(&huge, F64), "cannot allocate");
    refused(Tensor::rand(&huge, F64, 0), "cannot allocate");
    refused(Tensor::eye(huge[0], huge[1], 0, F64), "cannot allocate");
    refused(Tensor::arange(0, 1u64 << 56, 1, None), "cannot allocate");
    refused(Tensor::arange(0.0, 1e300, 1.0, None), "over the limit");
}
