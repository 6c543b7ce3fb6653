//! Operators, promotion and numbers with no dtype.

use tensorlift::{
    BOp,
    DType::{self, *},
    Literal, ScalarOp, Tensor, f16,
};

use super::{check, counting, refused, vector};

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
