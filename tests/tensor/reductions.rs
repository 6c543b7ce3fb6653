//! Reductions, norms and matrix products.

use tensorlift::{DType::*, Tensor, f16, s};

use super::{INF, NAN, check, check_close, counting, mean, values, variance, vector};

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
