//! Making, sharing and printing tensors.

use std::sync::Arc;

use tensorlift::{Constant, DType::*, Layout, Literal, Result, Tensor, bf16, s};

use super::{INF, NAN, check, counting, mean, refused, values, variance, vector};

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
