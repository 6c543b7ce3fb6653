//! Bad arguments are refused with their cause, before anything is written.

use std::mem::MaybeUninit;

use tensorlift::{BOp, BufferMut, DType, Engine, ErrorKind, Graph, Layout, Tensor, UOp, View, ViewMut};

use super::dense;

#[track_caller]
fn refuses(inputs: &[View], layout: Layout, cause: &str) {
    let mut output = [7f32; 6];
    let add = Engine::new().op(BOp::Add, DType::F32, &[]).unwrap();
    let error = add.run(inputs, &mut [ViewMut::with_layout(&mut output, layout)]).unwrap_err().to_string();
    assert!(error.contains(cause), "{error}");
    assert_eq!(output, [7.0; 6]);
}

#[test]
fn buffers_that_do_not_fit_are_refused() {
    let x = [1f32; 6];
    let view = |shape: &[usize], strides: &[isize]| View::with_layout(&x, Layout::new(shape, strides, 0).unwrap());
    let (whole, six) = (|| View::new(&x), || dense(&[6]));
    refuses(&[whole(), View::new(&[1f64; 6])], six(), "input 1: it is f64, but the kernel takes f32");
    refuses(&[view(&[6], &[2]), whole()], six(), "input 0: its buffer has 6 elements, but its layout needs 11");
    refuses(&[view(&[7], &[0]), view(&[], &[])], dense(&[7]), "output 0: its buffer has 6 elements");
    refuses(&[whole(), View::new(&x[..4])], six(), "cannot add shapes [6] and [4]");
    refuses(&[whole(), whole()], dense(&[2, 3]), "it has shape [2, 3], but the result has shape [6]");
    refuses(&[whole(), whole()], Layout::new(&[6], &[0], 0).unwrap(), "overlap");
    refuses(&[view(&[2, 3], &[3, 1]), view(&[], &[])], Layout::new(&[2, 3], &[2, 1], 0).unwrap(), "overlap");
    refuses(&[whole()], six(), "it takes 2 inputs, not 1");
    refuses(&[whole(), View::in_place(1)], six(), "there is no output 1");
}

#[test]
fn a_prepared_call_checks_each_runs_buffers() {
    let layout = [dense(&[4])];
    let mut call = Engine::new().op(UOp::Neg, DType::I32, &[]).unwrap().prepare(&layout, &layout).unwrap();
    let (x, mut y) = ([1; 4], [0; 4]);
    assert!(call.run(&[x[..3].into()], &mut [(&mut y).into()]).is_err());
    assert!(call.run(&[(&[1u32; 4]).into()], &mut [(&mut y).into()]).is_err());
    assert!(call.run(&[(&x).into()], &mut [(&mut y[..3]).into()]).is_err());
    assert!(call.run(&[], &mut [(&mut y).into()]).is_err());
    assert!(call.run(&[(&x).into()], &mut []).is_err());
    let backwards = View::with_layout(&x, Layout::new(&[4], &[-1], 3).unwrap());
    assert!(call.run_views(&[backwards], &mut [ViewMut::new(&mut y)]).is_err());
    assert_eq!(y, [0; 4]);
    call.run_views(&[View::new(&x)], &mut [ViewMut::new(&mut y)]).unwrap();
    assert_eq!(y, [-1; 4]);
}

#[test]
fn uninitialised_memory_is_written_but_never_read() {
    let neg = Engine::new().op(UOp::Neg, DType::I32, &[]).unwrap();
    let mut y = [MaybeUninit::<i32>::uninit(); 3];
    let error = neg.run(&[View::in_place(0)], &mut [ViewMut::new(BufferMut::uninit(&mut y))]).unwrap_err();
    assert!(error.to_string().contains("uninitialised"), "{error}");
    neg.run(&[View::new(&[1, 2, 3])], &mut [ViewMut::new(BufferMut::uninit(&mut y))]).unwrap();
    // SAFETY: the run succeeded, and its layout names every element.
    assert_eq!(y.map(|y| unsafe { y.assume_init() }), [-1, -2, -3]);
}

#[test]
fn layouts_that_overflow_are_refused() {
    assert!(Layout::new(&[3], &[-1], 1).is_err());
    assert!(Layout::new(&[3], &[isize::MAX], 0).is_err());
    assert!(Layout::new(&[3], &[isize::MIN], usize::MAX).is_err());
    assert!(Layout::new(&[1], &[1], usize::MAX).is_err());
    assert!(Layout::new(&[3, 2], &[1], 0).is_err());
    assert!(Layout::contiguous(&[0, usize::MAX / 2, usize::MAX / 2]).is_err());
    assert!(Layout::contiguous(&[1; 33]).is_err());
    assert_eq!(Layout::new(&[1, 2], &[isize::MIN, 1], 0).unwrap().span(), 2);
}

#[test]
fn a_graph_refuses_dtypes_that_an_op_does_not_take() {
    let mut graph = Graph::new();
    let (float, int) = (graph.input(DType::F32), graph.input(DType::I32));
    assert!(matches!(graph.apply(BOp::Add, &[float, int]).unwrap_err().kind(), ErrorKind::MixedDTypes { .. }));
    assert!(matches!(graph.apply(UOp::Popcount, &[float]).unwrap_err().kind(), ErrorKind::UnsupportedDType { .. }));
    assert!(graph.apply(UOp::Neg, &[float, float]).is_err());
    assert!(Graph::new().apply(UOp::Neg, &[int]).is_err());
}

#[test]
fn memory_that_cannot_be_had_is_an_error() {
    let huge = Tensor::ones(&[1 << 28, 1 << 28], DType::F32);
    for result in [&huge + 1, huge.cumsum(0).slice(&[tensorlift::Index::At(0), tensorlift::Index::At(0)]) + 1] {
        assert!(matches!(result.eval().unwrap_err().kind(), ErrorKind::OutOfMemory { .. }));
    }
}
