//! The accuracy and the fixed order of long float sums.

use tensorlift::{DType, Index, Tensor};

#[test]
fn the_error_of_a_sum_stays_small_along_every_axis() {
    // A constant addend is the worst case for a running sum, whose rounding errors then all point one way.
    for (shape, axis) in [([3, 4_000_000], 1), ([200_000, 50], 0), ([4_000_000, 2], 0), ([40, 100_000], 1)] {
        let sums = Tensor::from_vec(vec![0.1f32; shape[0] * shape[1]], &shape).sum(axis as isize, false);
        let exact = f64::from(0.1f32) * shape[axis] as f64;
        for sum in sums.to_vec::<f32>().unwrap() {
            assert!((f64::from(sum) / exact - 1.0).abs() < 8.0 * f64::from(f32::EPSILON), "{sum} for {shape:?}");
        }
    }
}

#[test]
fn a_rows_sum_has_the_same_bits_alone_and_in_a_batch() {
    for columns in [5, 100, 1025, 20_000, 70_001] {
        let x = Tensor::randn(&[6, columns], DType::F32, 9);
        let alone = (0..6).map(|row| x.slice(&[Index::At(row)]).sum(-1, false).item::<f32>().unwrap());
        assert_eq!(x.sum(-1, false).to_vec::<f32>().unwrap(), alone.collect::<Vec<_>>(), "{columns} columns");
    }
}

#[test]
fn a_product_overflows_only_where_the_running_product_does() {
    let product = |x: Tensor| x.prod(.., false).item::<f32>().unwrap();
    assert_eq!(product(Tensor::arange(0, 1000, 1, DType::F32)), 0.0);
    assert_eq!(product(Tensor::from(vec![2f32, 0.5]).broadcast_to(&[5000, 2])), 1.0);
}

#[test]
fn a_sum_of_small_integers_never_wraps_in_32_bits() {
    for (value, dtype, most) in [(255, DType::U8, 1 << 23), (-128, DType::I8, 1 << 24), (65535, DType::U16, 1 << 15)] {
        for count in [most - 1, most, most + 1, 2 * most + 1] {
            let terms = Tensor::from(vec![value, value]).cast(dtype).eval().unwrap().broadcast_to(&[count, 2]);
            let sums = terms.sum(0, false).cast(DType::I64).to_vec::<i64>().unwrap();
            assert_eq!(sums, [value * count as i64; 2], "{count} of {dtype}");
        }
    }
}

#[test]
fn a_sum_of_widened_products_never_wraps_in_32_bits() {
    type Terms = fn(Tensor, Tensor) -> Tensor;
    let cases: [(Terms, i64); 5] = [
        (|a, _| &a * &a, 128 * 128),
        (|a, b| (a - b).square(), 255 * 255),
        (|a, b| (a * &b * b).abs(), 128 * 127 * 127),
        (|a, b| (a + b).cast(DType::U16), 65535),
        (|a, b| (b - 127).cast(DType::U32) - a.abs().cast(DType::U32), (1 << 32) - 128),
    ];
    for count in [5, 1030, 33_026, 131_072, 300_001] {
        for (shape, axis) in [([2, count], 1), ([count, 2], 0), ([count, 16], 0)] {
            let [a, b] = [-128i8, 127].map(|value| Tensor::from_vec(vec![value; shape[0] * shape[1]], &shape));
            for (terms, each) in cases {
                let sums = terms(a.cast(DType::I32), b.cast(DType::I32)).sum(axis, false).cast(DType::I64);
                assert_eq!(sums.to_vec::<i64>().unwrap()[1], each * count as i64, "{each} over {shape:?}");
            }
        }
    }
}
