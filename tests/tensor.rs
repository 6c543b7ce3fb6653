//! `Tensor` against plain Rust loops.

use std::{
    alloc::{GlobalAlloc, Layout as Request, System},
    cell::Cell,
    sync::Arc,
    thread,
};

use tensorlift::{
    BOp, Constant,
    DType::{self, *},
    Engine, ErrorKind,
    Index::{Ellipsis, NewAxis},
    Layout, Literal, Result, Scalar, ScalarOp, Tensor, View, ViewMut, bf16, f16, s,
};

const INF: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;

thread_local! {
    /// The bytes that this thread holds, and how often it has allocated.
    static HEAP: Cell<(isize, usize)> = const { Cell::new((0, 0)) };
}

struct Counting;

// SAFETY: every request goes to the system allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, request: Request) -> *mut u8 {
        HEAP.with(|heap| heap.set((heap.get().0.wrapping_add_unsigned(request.size()), heap.get().1 + 1)));
        // SAFETY: the caller's promises hold for the system allocator too.
        unsafe { System.alloc(request) }
    }

    unsafe fn dealloc(&self, start: *mut u8, request: Request) {
        HEAP.with(|heap| heap.set((heap.get().0.wrapping_sub_unsigned(request.size()), heap.get().1)));
        // SAFETY: as above.
        unsafe { System.dealloc(start, request) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn vector<T: Scalar>(elements: &[T]) -> Tensor {
    Tensor::from_slice(elements, &[elements.len()])
}

/// 0, 1, 2 and so on, as data.
fn counting(shape: &[usize], dtype: DType) -> Tensor {
    Tensor::arange(0, shape.iter().product::<usize>(), 1, dtype).reshape(shape)
}

#[track_caller]
fn values(tensor: &Tensor) -> Vec<f64> {
    tensor.elements().unwrap().map(Constant::get).collect()
}

/// Compares the dtype, the shape and every value. NaN equals NaN.
#[track_caller]
fn check<T: Scalar>(tensor: Tensor, shape: &[usize], want: &[T]) {
    assert_eq!(tensor.shape().unwrap(), shape);
    assert_eq!(format!("{:?}", tensor.to_vec::<T>().unwrap()), format!("{want:?}"));
}

/// Each value is within `bound` of the one wanted, relative to the larger of that one and `floor`.
#[track_caller]
fn check_close(tensor: &Tensor, want: &[f64], bound: f64, floor: f64) {
    let got = values(tensor);
    assert_eq!(got.len(), want.len());
    for (at, (got, want)) in got.iter().zip(want).enumerate() {
        assert!((got - want).abs() <= bound * want.abs().max(floor), "element {at}: got {got}, want {want}");
    }
}

#[track_caller]
fn refused(tensor: Tensor, words: &str) {
    let message = tensor.eval().unwrap_err().to_string();
    assert!(message.contains(words), "{message}");
    assert!(message.contains(concat!("\n  at ", file!())), "{message}");
}

fn mean(row: &[f64]) -> f64 {
    row.iter().sum::<f64>() / row.len() as f64
}

fn variance(row: &[f64]) -> f64 {
    let center = mean(row);
    mean(&row.iter().map(|x| (x - center).powi(2)).collect::<Vec<_>>())
}

#[test]
fn operators_take_tensors_and_scalars_on_either_side() {
    let (x, n) = (vector(&[1f32, -2.0, 4.0]), vector(&[7i32, -7, 12]));
    check(2.0 - &x * 3 + x.clone() / 2u8, &[3], &[-0.5f32, 7.0, -8.0]);
    check(8usize / -&x, &[3], &[-8f32, 4.0, -2.0]);
    check(&n % 3, &[3], &[1, 2, 0]);
    check(&n / 2, &[3], &[3.5f64, -3.5, 6.0]);
    check(((&n >> 1) ^ 1 | 16) & !&n, &[3], &[16, 4, 19]);
    check(1 << n.abs(), &[3], &[128, 128, 4096]);
    check(x.gt(0) & !n.eq(12), &[3], &[true, false, false]);
    let mut y = x.clone();
    y += &x;
    y *= 0.25;
    check(y, &[3], &[0.5f32, -1.0, 2.0]);
    check(x, &[3], &[1f32, -2.0, 4.0]);
    check(counting(&[2, 1], I8) * 10 + counting(&[3], U8), &[2, 3], &[0i16, 1, 2, 10, 11, 12]);
    check(counting(&[2, 0], F32) + counting(&[2, 1], F32), &[2, 0], &[0f32; 0]);
}

#[test]
fn promotion_follows_the_table() {
    let of = |dtype| Tensor::ones(&[2], dtype);
    let cases = [
        (of(U8) + of(I8), I16),
        (of(Bool) * of(U16), U16),
        (of(I64) + of(F16), F16),
        (of(F16) + of(BF16), F32),
        (of(U16).exp(), F32),
        (of(Bool).exp(), F32),
        (of(I32).sqrt(), F64),
        (of(I8) * 0.5, F32),
        (of(U32) * 0.5f32, F64),
        (of(Bool) + 1, I64),
        (of(Bool) + true, Bool),
        (of(Bool) / 2, F32),
        (of(U8) / 256, F32),
        (of(U8) + 1i64, U8),
        (of(BF16) * 0.1, BF16),
        (of(F32) + Tensor::scalar(1f64), F64),
        (of(U64).fma(of(I8), of(F32)), F32),
        (of(F16).leaky_relu(of(F64)), F16),
        (of(U8).r#where(1, 0), I64),
        (of(F32).r#where(1, 0.5), F64),
        (of(F64).r#where(of(U8), 0), U8),
        (of(I8).sum(.., false), I64),
        (of(U8).prod(.., false), U64),
        (of(Bool).cumsum(0), I64),
        (of(F16).sum(.., false), F16),
        (of(U8).mean(.., false), F32),
        (of(I32).std(.., 0, false), F64),
        (of(BF16).softmax(0), BF16),
        (of(F16).layer_norm(of(F32), None, None), F32),
        (of(I8).matmul(of(F32)), F32),
        (Tensor::concat([of(U8), of(I8)], 0), I16),
        (Tensor::scalar_op(BOp::Add, [1u8.into(), 2u8.into()]), I64),
    ];
    for (index, (tensor, want)) in cases.into_iter().enumerate() {
        assert_eq!(tensor.eval().unwrap().dtype().unwrap(), want, "case {index}");
    }
    refused(of(U64) + of(I8), "cast one of them");
    refused(of(F32) & 1, "bitwise_and is not defined on f32");
}

#[test]
fn numbers_are_exact_or_refused() {
    check(vector(&[0i64, 2]) + 9_007_199_254_740_993i64, &[2], &[(1i64 << 53) + 1, (1 << 53) + 3]);
    check(vector(&[0u64]) + u64::MAX, &[1], &[u64::MAX]);
    refused(vector(&[1u8]) + 300, "300 does not fit u8, which holds 0 to 255");
    refused(vector(&[1u64]) * -1, "-1 does not fit u64");
    refused(Tensor::full(&[2], 128, I8), "128 does not fit i8");

    let just_past_a_tie = 1.0 + 2f64.powi(-11) + 2f64.powi(-40);
    check(vector(&[f16::ONE]) * just_past_a_tie, &[1], &[f16::from_f32(1.0 + 2f32.powi(-10))]);
    let wide = Literal::Int((1 << 100) + (1 << 76) + 1);
    check(vector(&[1f32]) * wide, &[1], &[2f32.powi(100) + 2f32.powi(77)]);
}

#[test]
fn comparisons_with_numbers_out_of_range_are_true_to_arithmetic() {
    type Holds = fn(&i128, &i128) -> bool;
    let ops: [(_, Holds); 6] = [
        (BOp::Eq, i128::eq),
        (BOp::Ne, i128::ne),
        (BOp::Lt, i128::lt),
        (BOp::Le, i128::le),
        (BOp::Gt, i128::gt),
        (BOp::Ge, i128::ge),
    ];
    let elements = [0u8, 44, 255];
    for (op, holds) in ops {
        for number in [-1, 255, 300, 1 << 70] {
            let (x, literal) = (vector(&elements), Literal::Int(number));
            let want = elements.map(|x| holds(&x.into(), &number));
            check(Tensor::scalar_op(op, [(&x).into(), literal.into()]), &[3], &want);
            let want = elements.map(|x| holds(&number, &x.into()));
            check(Tensor::scalar_op(op, [literal.into(), x.into()]), &[3], &want);
        }
    }
    check(vector(&[f16::MAX, f16::INFINITY]).gt(100_000), &[2], &[false, true]);
    check(vector(&elements).logical_and(256), &[3], &[false, true, true]);
}

#[test]
fn parameters_bounds_and_powers() {
    let x = vector(&[-2f32, 3.0]);
    check(x.leaky_relu(0.5), &[2], &[-1f32, 3.0]);
    check(x.leaky_relu(None), &[2], &[-0.02f32, 3.0]);
    check(x.affine(vector(&[2u8, 3]), None), &[2], &[-4f32, 9.0]);
    check(x.clamp(None, 1), &[2], &[-2f32, 1.0]);
    check(x.clamp(0, None), &[2], &[0f32, 3.0]);
    check(vector(&[0u8, 2]).r#where(&x, 9), &[2], &[9f32, 3.0]);
    check(x.pow(3), &[2], &[-8f32, 27.0]);
    check(vector(&[-1i8, 2, 6]).pow(-1), &[3], &[-1i8, 0, 0]);
    check(vector(&[6i8]).pow(3), &[1], &[-40i8]);
    check(vector(&[4u8]).pow(-1.0), &[1], &[0.25f32]);
    let uses_powi = |tensor| Tensor::graph([tensor]).unwrap().0.to_string().contains("powi");
    assert_eq!([x.pow(4), x.pow(-1.0), x.pow(5), x.pow(2.5)].map(uses_powi), [true, true, false, false]);
    refused(x.add(None), "an operand is missing");
    refused(Tensor::scalar_op(BOp::Add, [x.into()]), "takes 2 operands");
}

#[test]
fn every_op_builds_on_every_dtype_that_it_takes() {
    for (&op, dtype) in ScalarOp::ALL.iter().flat_map(|op| DType::ALL.map(|dtype| (op, dtype))) {
        let built = Tensor::scalar_op(op, op.operands().iter().map(|_| Tensor::ones(&[2], dtype).into()));
        assert_eq!(built.check().is_ok(), op.result_dtype(dtype).is_ok(), "{op} on {dtype}");
    }
}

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

#[test]
fn making_tensors() {
    check(Tensor::zeros(&[2], Bool), &[2], &[false; 2]);
    check(Tensor::ones(&[], BF16), &[], &[bf16::ONE]);
    check(Tensor::full(&[2, 2], vector(&[1.9, -3.0]), I8), &[2, 2], &[1i8, -3, 1, -3]);
    check(Tensor::arange(5, -2, -3, None), &[3], &[5i64, 2, -1]);
    check(Tensor::arange(5, 2, 1, None), &[0], &[0i64; 0]);
    check(Tensor::arange(u64::MAX - 1, Literal::Int(1 << 64), 1, U64), &[2], &[u64::MAX - 1, u64::MAX]);
    check(Tensor::arange(1, 2, 0.25, None), &[4], &[1.0, 1.25, 1.5, 1.75]);
    check(Tensor::linspace(0.0, 1.0, 3, true, F32), &[3], &[0f32, 0.5, 1.0]);
    check(Tensor::linspace(-1.0, 1.0, 4, false, I32), &[4], &[-1, -1, 0, 0]);
    check(Tensor::linspace(2.0, 3.0, 1, true, F64), &[1], &[2.0]);
    check(Tensor::eye(2, 3, 1, U8), &[2, 3], &[0u8, 1, 0, 0, 0, 1]);
    check(Tensor::from_constants(F32, &[2], [Constant::new(1u8), Constant::new(0.5)]), &[2], &[1f32, 0.5]);
}

#[test]
fn random_tensors_are_seeded_and_have_their_moments() {
    let [uniform, normal] = [Tensor::rand, Tensor::randn].map(|make| values(&make(&[100_000], F32, 7)));
    assert!((mean(&uniform) - 0.5).abs() < 0.004 && (variance(&uniform) - 1.0 / 12.0).abs() < 0.001);
    assert!(mean(&normal).abs() < 0.013 && (variance(&normal) - 1.0).abs() < 0.018);
    assert_eq!(values(&Tensor::randn(&[9], F32, 7)), normal[..9]);
    assert_ne!(values(&Tensor::randn(&[9], F32, 8)), normal[..9]);
    assert!(values(&Tensor::rand(&[10_000], BF16, 0)).iter().all(|x| (0.0..1.0).contains(x)));
}

#[test]
fn views_agree_on_data_and_on_lazy_tensors() {
    type Case = (fn(&Tensor) -> Tensor, &'static [usize], &'static [i32]);
    let cases: [Case; 10] = [
        (|x| x.slice(s![..;-1, 1..]), &[2, 2], &[4, 5, 1, 2]),
        (|x| x.slice(s![Ellipsis, NewAxis, -1]), &[2, 1], &[2, 5]),
        (|x| x.slice(s![1, 2..0;-1]), &[2], &[5, 4]),
        (|x| x.slice(s![1..-1]), &[0, 3], &[]),
        (|x| x.t(), &[3, 2], &[0, 3, 1, 4, 2, 5]),
        (|x| x.swapaxes(0, -1).reshape(&[2, -1]), &[2, 3], &[0, 3, 1, 4, 2, 5]),
        (|x| x.expand_dims([0, 2]).transpose([3, 0, 1, 2]).squeeze(..), &[3, 2], &[0, 3, 1, 4, 2, 5]),
        (|x| x.flip(..).flatten(), &[6], &[5, 4, 3, 2, 1, 0]),
        (|x| x.slice(s![.., ..1]).broadcast_to(&[2, 2]), &[2, 2], &[0, 0, 3, 3]),
        (|x| x.slice(s![1usize, 2usize]), &[], &[5]),
    ];
    for (view, shape, want) in cases {
        let x = counting(&[2, 3], I32);
        assert_eq!(view(&x).as_slice::<i32>().unwrap(), want);
        check(view(&x), shape, want);
        check(view(&x.abs()), shape, want);
    }
}

#[test]
fn vectors_views_and_foreign_bytes_are_shared() -> Result<()> {
    let elements = vec![1f32; 12];
    let start = elements.as_ptr();
    let x = Tensor::from_vec(elements, &[3, 4]);
    assert_eq!(x.slice(s![1..]).flatten().as_slice::<f32>()?.as_ptr(), start.wrapping_add(4));
    assert_eq!(x.t().flip(0).eval()?.raw_parts()?.0.as_ptr(), start.cast());

    let bytes = Arc::new(vec![2u8, 1, 0, 0, 0, 1, 0, 1, 0]);
    let over =
        |offset, dtype, len| Tensor::from_bytes(bytes.clone(), offset, dtype, Layout::contiguous(&[len]).unwrap());
    for (offset, want) in [(0, [258u16, 0, 256]), (1, [1, 0, 1])] {
        let (x, place) = (over(offset, U16, 3), bytes[offset..].as_ptr());
        assert_eq!(x.as_bytes()?.as_ptr() == place, place.addr().is_multiple_of(2));
        check(x + 0, &[3], &want);
    }
    assert_eq!(over(0, Bool, 3).as_bytes()?, [1, 1, 0]);
    refused(over(2, U32, 2), "needs 10 bytes");
    refused(over(usize::MAX, U8, 0), "there are fewer");
    Ok(())
}

#[test]
fn reductions_match_loops() {
    let shape = [3, 5, 37];
    let x = Tensor::randn(&shape, F64, 1);
    type Case = (fn(&Tensor, &[isize], bool) -> Tensor, fn(&[f64]) -> f64);
    fn largest(row: &[f64]) -> f64 {
        row.iter().copied().fold(-INF, f64::max)
    }
    let cases: [Case; 12] = [
        (|x, axes, keep| x.sum(axes, keep), |row| row.iter().sum()),
        (|x, axes, keep| x.prod(axes, keep), |row| row.iter().product()),
        (|x, axes, keep| x.mean(axes, keep), mean),
        (|x, axes, keep| x.var(axes, 0, keep), variance),
        (|x, axes, keep| x.std(axes, 1, keep), |row| (variance(row) / (1.0 - 1.0 / row.len() as f64)).sqrt()),
        (|x, axes, keep| x.max(axes, keep), largest),
        (|x, axes, keep| -(-x).min(axes, keep), largest),
        (|x, axes, keep| x.argmax(axes, keep), |row| row.iter().position(|&x| x == largest(row)).unwrap() as f64),
        (|x, axes, keep| (-x).argmin(axes, keep), |row| row.iter().position(|&x| x == largest(row)).unwrap() as f64),
        (|x, axes, keep| x.gt(1.5).any(axes, keep), |row| row.iter().any(|&x| x > 1.5).into()),
        (|x, axes, keep| (x + 2).relu().all(axes, keep), |row| row.iter().all(|&x| x > -2.0).into()),
        (|x, axes, keep| x.logsumexp(axes, keep), |row| row.iter().map(|x| x.exp()).sum::<f64>().ln()),
    ];
    for axes in [&[0][..], &[1], &[2], &[0, 2], &[0, 1, 2]] {
        let is_kept = |axis: &usize| !axes.contains(&(*axis as isize));
        let kept: Vec<_> = (0..3).filter(is_kept).map(|axis| shape[axis]).collect();
        let mut rows = vec![Vec::new(); kept.iter().product()];
        for (at, value) in values(&x).into_iter().enumerate() {
            let index = [at / (5 * 37), at / 37 % 5, at % 37];
            rows[(0..3).filter(is_kept).fold(0, |row, axis| row * shape[axis] + index[axis])].push(value);
        }
        for (reduce, reference) in cases {
            let want: Vec<_> = rows.iter().map(|row| reference(row)).collect();
            for keepdims in [false, true] {
                let got = reduce(&x, axes, keepdims);
                assert_eq!(got.shape().unwrap().len(), if keepdims { 3 } else { kept.len() });
                check_close(&got, &want, 1e-11, 0.0);
            }
        }
    }
}

#[test]
fn reductions_at_the_edges() {
    let (empty, ones) = (vector(&[0f32; 0]), Tensor::ones(&[100_000], F16).eval().unwrap());
    check(empty.sum(.., false), &[], &[0f32]);
    check(empty.mean(0, true), &[1], &[f32::NAN]);
    check(empty.logsumexp(.., false), &[], &[-f32::INFINITY]);
    check(empty.all(.., false), &[], &[true]);
    check(empty.softmax(0), &[0], &[0f32; 0]);
    check(Tensor::scalar(3u8).var(.., 0, false), &[], &[0f32]);
    check(vector(&[3.0]).var(.., 1, false), &[], &[NAN]);
    check(vector(&[200u8; 4]).sum(.., false), &[], &[800u64]);
    check(ones.mean(.., false), &[], &[f16::ONE]);
    check(vector(&[40000f32, 40001.0, 40002.0, 40003.0]).var(.., 0, false), &[], &[1.25f32]);
    check(vector(&[16_777_214f32, 16_777_215.0]).var(.., 0, false), &[], &[0.25f32]);
    check(vector(&[1e30f32, -1e30, 3e29]).var(.., 0, false), &[], &[f32::INFINITY]);
    let rows = Tensor::from_vec(vec![INF, 1.0, -INF, -INF, NAN, 1.0, 1000.0, -INF, INF, -INF], &[5, 2]);
    check(rows.logsumexp(-1, false), &[5], &[INF, -INF, NAN, 1000.0, INF]);
    check(rows.softmax(-1).slice(s![2..4]), &[2, 2], &[NAN, NAN, 1.0, 0.0]);
    check(rows.log_softmax(-1).slice(s![3]), &[2], &[0.0, -INF]);
}

#[test]
fn softmax_on_short_rows_is_as_accurate_as_pytorch() {
    // PyTorch's mean errors in ULPs on standard normal rows: of `softmax`, and of `log_softmax`.
    for (columns, bounds) in [(8, [0.70, 0.38]), (10, [0.72, 0.37]), (16, [0.77, 0.35]), (23, [0.80, 0.35])] {
        let x = Tensor::randn(&[2000, columns], F32, 0);
        let of_row = |row: &[f64]| {
            let sum: f64 = row.iter().map(|x| x.exp()).sum();
            row.iter().map(|x| x.exp() / sum).collect::<Vec<_>>()
        };
        let exact: Vec<f64> = values(&x).chunks(columns).flat_map(of_row).collect();
        let logs = exact.iter().map(|weight| weight.ln()).collect();
        for ((got, want), bound) in [(x.softmax(-1), exact), (x.log_softmax(-1), logs)].into_iter().zip(bounds) {
            let ulps = |(got, want): (&f64, &f64)| (got - want).abs() / (want.abs().log2().floor() - 23.0).exp2();
            let mean = values(&got).iter().zip(&want).map(ulps).sum::<f64>() / want.len() as f64;
            assert!(mean < bound, "{mean} ULP on rows of {columns}");
        }
    }
}

#[test]
fn rounding_to_bf16_keeps_every_nan() {
    let all_nans = |x: Tensor| x.isnan().all(.., false).item::<bool>().unwrap();
    let long = vector(&[0x7FFF_FFFFu32, 0xFFFF_8000, 0x7F80_0001]).bitcast(F32);
    let short = vector(&[0x7FFFu16, 0xFFFF, 0x7F81]).bitcast(BF16);
    let ones = vector(&[1f32; 3]).cast(BF16).eval().unwrap();
    assert!(all_nans((&long + &ones).cast(BF16) * &ones));
    assert!(all_nans((&short * &ones).silu() + &ones));
    assert!(all_nans(-&short + (-&ones).sqrt()));
    assert!(all_nans((&long * &ones).cast(BF16).eval().unwrap()));
    assert!(all_nans((&short * &ones).eval().unwrap()));
}

#[test]
fn softmax_and_the_norms_are_accurate_on_offset_data() {
    let columns = 300;
    for (dtype, offset) in [(F32, 0), (F32, 1000), (F64, 0), (F16, 10), (BF16, 10)] {
        let random = |shape: &[usize], seed| Tensor::randn(shape, dtype, seed);
        let (x, gain, bias) = (random(&[4, columns], 0) + offset, random(&[columns], 1), random(&[columns], 2));
        let (elements, g, b) = (values(&x), values(&gain), values(&bias));
        let by_rows = |f: &dyn Fn(&[f64], usize) -> f64| -> Vec<f64> {
            elements.chunks(columns).flat_map(|row| (0..columns).map(move |at| f(row, at))).collect()
        };
        // A 16-bit result is rounded once. A wider one also shows the rounding of the exponent and of the mean.
        let epsilon = dtype.epsilon().get::<f64>();
        let bound = if dtype.size() == 2 { 0.51 * epsilon } else { 12.0 * epsilon };
        let softmax = |row: &[f64], at: usize| 1.0 / row.iter().map(|x| (x - row[at]).exp()).sum::<f64>();
        check_close(&x.softmax(-1), &by_rows(&softmax), bound, 1e-4);
        check_close(&x.t().log_softmax(0).t(), &by_rows(&|row, at| softmax(row, at).ln()), bound, 0.0);

        let rms = |row: &[f64], at: usize| row[at] / (variance(row) + mean(row).powi(2) + 0.5).sqrt() * g[at];
        check_close(&x.rms_norm(&gain, 0.5), &by_rows(&rms), bound, 1e-3);
        let normal = |row: &[f64], at: usize| (row[at] - mean(row)) / (variance(row) + 1e-5).sqrt();
        let of_mean = 0.5 * f64::from(offset) * dtype.compute_float().epsilon().get::<f64>();
        check_close(&x.layer_norm(None, None, None), &by_rows(&normal), bound + of_mean, 1.0);
        let scaled = by_rows(&|row, at| normal(row, at) * g[at] + b[at]);
        check_close(&x.layer_norm(&gain, &bias, 1e-5), &scaled, bound + 4.0 * of_mean, 1.0);
    }
    check(vector(&[1e10f32 / 3.0; 7]).layer_norm(None, 2, None), &[7], &[2f32; 7]);
}

#[test]
fn matrix_products_match_loops() {
    for dtype in [F32, F64, I32] {
        let (a, b) = (counting(&[2, 3, 4], dtype), counting(&[5, 4], dtype));
        let dot = |row: usize, column: usize| (0..4).map(|k| ((4 * row + k) * (4 * column + k)) as f64).sum::<f64>();
        let product = a.matmul(b.t());
        assert_eq!((product.dtype().unwrap(), product.shape().unwrap()), (dtype, &[2, 3, 5][..]));
        assert_eq!(values(&product), (0..30).map(|at| dot(at / 5, at % 5)).collect::<Vec<_>>());
        assert_eq!(values(&b.matmul(b.slice(s![1]))), (0..5).map(|row| dot(row, 1)).collect::<Vec<_>>());
    }
}

#[test]
fn joining_padding_picking_and_running_sums() {
    let x = counting(&[2, 2], I32);
    check(Tensor::concat([&x, &(&x + 10).slice(s![.., 1..])], -1), &[2, 3], &[0, 1, 11, 2, 3, 13]);
    check(Tensor::concat([x.t(), Tensor::scalar(9)], None), &[5], &[0, 2, 1, 3, 9]);
    check(Tensor::stack([&x, &-&x], -1), &[2, 2, 2], &[0, 0, 1, -1, 2, -2, 3, -3]);
    check(x.pad(&[(0, 1), (1, 0)], 7), &[3, 3], &[7, 0, 1, 7, 2, 3, 7, 7, 7]);
    check(x.flatten().pad(&[(1, 1)], None), &[6], &[0, 0, 1, 2, 3, 0]);
    check(x.take(vector(&[-1i8, 0, 1]), 1), &[2, 3], &[1, 0, 1, 3, 2, 3]);
    check(x.t().take(1, None), &[], &[2]);
    check(x.cumsum(0), &[2, 2], &[0i64, 1, 2, 4]);
    check(x.t().cumsum(None), &[4], &[0i64, 2, 3, 6]);
}

#[test]
fn assigning_to_a_slice_writes_where_the_slice_reads() {
    let x = counting(&[3, 4, 5], I32);
    let slices: [&[_]; 8] = [
        s![],
        s![1],
        s![-1, 2, 3],
        s![..;-1, 1..3],
        s![Ellipsis, 4..0;-3],
        s![NewAxis, ..;2, NewAxis, 0, Ellipsis],
        s![1..1],
        s![0, Ellipsis, 1.., 2..3],
    ];
    for indices in slices {
        let places = x.slice(indices);
        let shape = places.shape().unwrap();
        for value in [counting(shape, I32) + 100, counting(&shape[shape.len().saturating_sub(1)..], I32) - 9] {
            let mut want = x.to_vec::<i32>().unwrap();
            for (place, value) in values(&places).into_iter().zip(values(&value.broadcast_to(shape))) {
                want[place as usize] = value as i32;
            }
            check(x.with_slice(indices, value), &[3, 4, 5], &want);
        }
    }
    check(vector(&[1u8, 2]).with_slice(s![0], 7.9), &[2], &[7u8, 2]);
}

#[test]
fn masks_select_and_assign() {
    let (x, rows) = (counting(&[3, 2], I32), vector(&[true, false, true]));
    check(x.masked(&x.gt(2)), &[3], &[3, 4, 5]);
    check(x.t().masked(&x.t().gt(2)), &[3], &[4, 3, 5]);
    check(x.masked(&x.gt(9)), &[0], &[0; 0]);
    check(x.masked(&rows), &[2, 2], &[0, 1, 4, 5]);
    check(x.with_masked(&x.gt(2), -1), &[3, 2], &[0, 1, 2, -1, -1, -1]);
    check(x.with_masked(&x.gt(2), vector(&[7, 8, 9])), &[3, 2], &[0, 1, 2, 7, 8, 9]);
    check(x.with_masked(&rows, vector(&[7, 8])), &[3, 2], &[7, 8, 2, 3, 7, 8]);
    check(x.with_masked(&rows, counting(&[2, 1], I32) + 7), &[3, 2], &[7, 7, 2, 3, 8, 8]);
    refused(x.with_masked(&x.gt(2), vector(&[7, 8])), "does not broadcast to [3]");
}

#[test]
fn printing_is_numpys() {
    let cases = [
        (counting(&[2, 2, 2], I32) * -3, "[[[  0  -3]\n  [ -6  -9]]\n\n [[-12 -15]\n  [-18 -21]]]"),
        (vector(&[1.0, -2.5, 0.125, NAN]), "[ 1.    -2.5    0.125    nan]"),
        (vector(&[0.1f32, 1.0 / 3.0]), "[0.1        0.33333334]"),
        (vector(&[1e-5, 1.5, -INF]), "[1.0e-05 1.5e+00    -inf]"),
        (vector(&[1e100, 1.0]), "[1.e+100 1.e+000]"),
        (vector(&[0.1, 2.0]).cast(F16), "[0.1 2. ]"),
        (vector(&[true, false]), "[ True False]"),
        (counting(&[0, 3], F32), "[]"),
        (Tensor::scalar(2f32), "2.0"),
        (Tensor::scalar(1.5e-7), "1.5e-07"),
        (counting(&[1001], U16), "[   0    1    2 ...  998  999 1000]"),
        (counting(&[26], U8), "[ 0  1  2  3  4  5  6  7  8  9 10 11 12 13 14 15 16 17 18 19 20 21 22 23\n 24 25]"),
        (counting(&[1, 2], U8).broadcast_to(&[1 << 50, 2]), "[[0 1]\n [0 1]\n [0 1]\n ...\n [0 1]\n [0 1]\n [0 1]]"),
    ];
    for (tensor, want) in cases {
        assert_eq!(tensor.to_string(), want);
    }
    assert_eq!(format!("{:.2}", vector(&[1.0 / 3.0, 2.0])), "[0.33 2.  ]");
    assert_eq!(format!("{:?}", counting(&[2, 3], F32).exp()), "Tensor(f32[2, 3], lazy)");
    assert!(Tensor::scalar(1u8).broadcast_to(&[2; 32]).to_string().len() < 1 << 20);
}

#[test]
fn a_new_scalar_or_batch_size_compiles_nothing() -> Result<()> {
    let engine = Engine::new();
    let step = |rows, rate: f32| {
        let x = Tensor::randn(&[rows, 256], F32, 0);
        (&x - rate * x.leaky_relu(rate).layer_norm(None, None, rate)).softmax(-1).eval_on(&engine)
    };
    step(8, 0.1)?.check()?;
    let first = engine.cache_stats();
    step(8, 0.2)?.check()?;
    assert_eq!(engine.cache_stats().plans, first.plans);
    step(13, 0.3)?.check()?;
    assert!(first.compiles > 0);
    assert_eq!(engine.cache_stats().compiles, first.compiles);
    Ok(())
}

#[test]
fn one_function_serves_tensors_kernels_and_other_graphs() -> Result<()> {
    let half = Tensor::scalar(0.5f32);
    let function = |x: &Tensor| (x.layer_norm(None, None, None) * &half + 1).std(-1, 1, false) + x.mean(-1, false);
    let graph = Tensor::trace(&[F32], |inputs| Ok(vec![function(&inputs[0])]))?;
    let kernel = Engine::new().kernel(graph.clone());
    for columns in [3, 100] {
        let x = Tensor::randn(&[2, columns], F32, 0);
        let mut out = [0f32; 2];
        kernel.run(&[x.view()?], &mut [ViewMut::new(&mut out)])?;
        check(function(&x), &[2], &out);
        check(Tensor::call(&graph, [&x])?.remove(0), &[2], &out);
    }
    assert!(Tensor::call(&graph, [vector(&[1u8])]).unwrap_err().to_string().contains("input 0 is u8"));

    let fails = |function: &dyn Fn(&Tensor) -> Result<Tensor>| {
        Tensor::trace(&[F32], |inputs| Ok(vec![function(&inputs[0])?])).unwrap_err().to_string()
    };
    assert!(fails(&|x| Ok(x + vector(&[1f32, 2.0]))).contains("make it one of the inputs"));
    assert!(fails(&|x| x.exp().eval()).contains("no shape or elements"));
    let nested = |x: &Tensor| Tensor::trace(&[F32], |inner| Ok(vec![&inner[0] + x])).map(|_| x.clone());
    assert!(fails(&nested).contains("another trace"));
    Ok(())
}

#[test]
fn the_graph_of_several_tensors_shares_their_work() -> Result<()> {
    let shared = vector(&[1f32, 4.0]).sqrt();
    let results = [&shared * 3, &shared + &shared];
    let (graph, inputs) = Tensor::graph(&results)?;
    assert_eq!(graph.to_string().matches("sqrt").count(), 1);

    let views: Vec<View> = inputs.iter().map(Tensor::view).collect::<Result<_>>()?;
    let (mut tripled, mut doubled) = ([0f32; 2], [0f32; 2]);
    Engine::new().run(&graph, &views, &mut [ViewMut::new(&mut tripled), ViewMut::new(&mut doubled)])?;
    assert_eq!((tripled, doubled), ([3.0, 6.0], [2.0, 4.0]));

    Tensor::eval_all([&results[0], &results[1], &results[0]])?;
    assert!(results.iter().all(Tensor::is_evaluated) && !shared.is_evaluated());
    assert_eq!((results[0].as_slice()?, results[1].as_slice()?), (&tripled[..], &doubled[..]));
    Ok(())
}

#[test]
fn threads_may_evaluate_shared_tensors_at_once() {
    let engine = Engine::new();
    for _ in 0..20 {
        let chain: Vec<_> = std::iter::successors(Some(vector(&[0i64; 5])), |x| Some(x + 1)).take(12).collect();
        thread::scope(|scope| {
            for first in 0..4 {
                let (chain, engine) = (&chain, &engine);
                scope.spawn(move || {
                    for at in (0..12).map(|step| (first * 3 + step * 5) % 12) {
                        check(chain[at].eval_on(engine).unwrap(), &[5], &[at as i64; 5]);
                    }
                });
            }
        });
    }
}

#[test]
fn a_training_loop_stays_flat_in_memory() -> Result<()> {
    let (engine, target) = (Engine::new(), Tensor::randn(&[1000], F32, 0));
    let (mut weights, mut held) = (Tensor::zeros(&[1000], F32), Vec::with_capacity(300));
    for _ in 0..300 {
        weights = (&weights - (&weights - &target) * 0.1).eval_on(&engine)?;
        held.push(HEAP.get().0);
    }
    assert_eq!(held[10], held[299]);
    check_close(&weights, &values(&target), 1e-5, 1e-3);
    Ok(())
}

#[test]
fn a_small_evaluation_allocates_only_its_nodes_and_its_result() -> Result<()> {
    let (engine, x) = (Engine::new(), counting(&[16], F32));
    let allocations = || {
        let before = HEAP.get().1;
        (&x + 0.5).relu().eval_on(&engine).map(|_| HEAP.get().1 - before)
    };
    allocations()?;
    assert_eq!(allocations()?, 5);
    Ok(())
}

#[test]
fn a_chain_of_a_million_ops_needs_no_stack() {
    let chain = || {
        let one = vector(&[1i32; 4]);
        (0..1_000_000).fold(counting(&[4], I32), |x, _| x + &one)
    };
    let work = move || {
        drop(chain());
        check(chain().eval_on(&Engine::new()).unwrap(), &[4], &[1_000_000, 1_000_001, 1_000_002, 1_000_003]);
    };
    thread::Builder::new().stack_size(2 << 20).spawn(work).unwrap().join().unwrap();
}
