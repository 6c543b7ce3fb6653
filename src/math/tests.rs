//! Values that users expect exactly, although an error bound would let them be a step off.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, PI, SQRT_2};

use super::*;
use crate::{
    dtype::{Constant, DType},
    prim::Builder,
};

type Routine<const N: usize> = for<'a> fn([Val<'a>; N]) -> Val<'a>;

fn folded<const N: usize>(routine: Routine<N>, dtype: DType, args: [f64; N]) -> Constant {
    let builder = Builder::new(Math::Vector);
    routine(args.map(|arg| builder.constant(Constant::new(arg).cast(dtype)))).constant().expect("constants fold")
}

#[track_caller]
fn assert_exact<const N: usize>(routine: Routine<N>, args: [f64; N], want: f64) {
    for dtype in [DType::F32, DType::F64] {
        assert_eq!(folded(routine, dtype, args), Constant::new(want).cast(dtype), "at {args:?}");
    }
}

#[test]
fn whole_powers_and_their_inverses_are_exact() {
    for base in 2..=40u32 {
        for exponent in 1..=(1u32 << 24).ilog(base) {
            assert_exact(|[x, y]| pow(x, y), [base.into(), exponent.into()], base.pow(exponent).into());
        }
        assert_exact(|[x]| cbrt(x), [base.pow(3).into()], base.into());
    }
    for exponent in 0..=10 {
        assert_exact(|[x]| log10(x), [10u64.pow(exponent) as f64], exponent.into());
        assert_exact(|[x]| log2(x), [2u32.pow(exponent).into()], exponent.into());
        assert_exact(|[x]| gamma(x), [(exponent + 1).into()], (1..=exponent).product::<u32>().into());
        assert_exact(|[x]| exp2(x), [exponent.into()], 2u32.pow(exponent).into());
        assert_exact(|[x]| rsqrt(x), [4u32.pow(exponent).into()], 1.0 / f64::from(2u32.pow(exponent)));
    }
}

#[test]
fn landmarks_are_exact() {
    assert_exact(|[x]| exp(x), [0.0], 1.0);
    assert_exact(|[x, y]| pow(x, y), [2.0, 0.5], SQRT_2);
    assert_exact(|[x]| cos(x), [0.0], 1.0);
    assert_exact(|[x]| cos(x), [PI], -1.0);
    assert_exact(|[x]| sin(x), [FRAC_PI_2], 1.0);
    assert_exact(|[x]| asin(x), [1.0], FRAC_PI_2);
    assert_exact(|[x]| acos(x), [-1.0], PI);
    assert_exact(|[x]| atan(x), [1.0], FRAC_PI_4);
    assert_exact(|[x]| sigmoid(x), [0.0], 0.5);
    assert_exact(|[x]| erfc(x), [0.0], 1.0);
    assert_exact(|[x]| i0(x), [0.0], 1.0);
    assert_exact(|[x]| lgamma(x), [1.0], 0.0);
    assert_exact(|[x]| lgamma(x), [2.0], 0.0);
}

#[test]
fn saturation_is_complete() {
    for large in [1e3, 1e30, f64::INFINITY] {
        for step in [(|[x]| erf(x)) as Routine<1>, |[x]| tanh(x), |[x]| sigmoid(x)] {
            assert_exact(step, [large], 1.0);
        }
        let ramps: [Routine<1>; _] =
            [|[x]| silu(x), |[x]| gelu(x), |[x]| gelu_tanh(x), |[x]| mish(x), |[x]| softplus(x), |[x]| hardswish(x)];
        for ramp in ramps {
            assert_exact(ramp, [large], large);
            assert!([DType::F32, DType::F64].iter().all(|&dtype| folded(ramp, dtype, [-large]).get::<f64>() == 0.0));
        }
    }
}

#[test]
fn sine_never_passes_one() {
    // Farther than 2^-11 from the peak, the true value is two steps below 1.
    let peak = std::f32::consts::FRAC_PI_2.to_bits();
    for x in (peak - 4096..peak + 4096).map(f32::from_bits) {
        assert!(folded(|[x]| sin(x), DType::F32, [x.into()]).get::<f32>() <= 1.0, "at {x}");
    }
}
