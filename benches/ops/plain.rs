//! Each op as the loop that a Rust programmer would write: `std` where it has the function, else libm or pxfm.

use std::hint::black_box;

use libm::Libm;
use tensorlift::{DType, Scalar, bf16, f16};

/// Runs the loop once, on buffers that it owns.
pub type Loop = Box<dyn FnMut()>;

/// The loop for an op with its default parameters. Float ops on integers have none.
pub fn plain_loop(name: &str, dtype: DType, operands: &[Vec<f64>; 3]) -> Option<Loop> {
    let find = match dtype {
        DType::BF16 => in_f32::<bf16>,
        DType::F16 => in_f32::<f16>,
        DType::F32 => in_f32::<f32>,
        DType::F64 => in_f64::<f64>,
        DType::U8 => in_u8::<u8>,
        DType::U16 => in_u16::<u16>,
        DType::U32 => in_u32::<u32>,
        DType::U64 => in_u64::<u64>,
        DType::I8 => in_i8::<i8>,
        DType::I16 => in_i16::<i16>,
        DType::I32 => in_i32::<i32>,
        DType::I64 => in_i64::<i64>,
        DType::Bool => in_u8::<bool>,
    };
    find(name, operands)
}

/// Elements of `T` are converted to `Work` for `lane`, and its result to `Out`.
fn over<T: Scalar, Work: Scalar, Out: Scalar, R: Scalar>(
    operands: &[Vec<f64>; 3],
    lane: impl Fn(Work, Work, Work) -> R + 'static,
) -> Option<Loop> {
    let operands = operands.each_ref().map(|values| converted::<T>(values));
    let mut out = vec![Out::default(); operands[0].len()];
    Some(Box::new(move || {
        let [a, b, c] = black_box(&operands);
        for (((out, a), b), c) in out.iter_mut().zip(a).zip(b).zip(c) {
            *out = lane(a.cast(), b.cast(), c.cast()).cast();
        }
        black_box(&mut out);
    }))
}

#[inline(never)]
fn converted<T: Scalar>(values: &[f64]) -> Vec<T> {
    values.iter().map(|value| value.cast()).collect()
}

/// Defines `$function`, which finds a loop by name: among those given, and those that all numbers share.
macro_rules! loops {
    ($function:ident $W:ty, |$a:ident, $b:ident, $c:ident| $values:tt $tests:tt) => {
        loops!(@define $function $W, |$a, $b, $c| $values $tests {
            "positive" => $a;
            "where" => if $a != 0 as $W { $b } else { $c };
            "maximum" | "fmax" | "clamp_min" => $a.max($b);
            "minimum" | "fmin" | "clamp_max" => $a.min($b);
            "clamp" => $a.max($b).min($c);
            "relu" => $a.max(0 as $W);
            "relu6" => $a.clamp(0 as $W, 6 as $W);
            "heaviside" => if $a == 0 as $W { $b } else { ($a > 0 as $W).cast() };
        } {
            "eq" => $a == $b;
            "ne" => $a != $b;
            "lt" => $a < $b;
            "le" => $a <= $b;
            "gt" => $a > $b;
            "ge" => $a >= $b;
            "is_nonzero" => $a != 0 as $W;
            "logical_not" => $a == 0 as $W;
            "logical_and" => ($a != 0 as $W) & ($b != 0 as $W);
            "logical_or" => ($a != 0 as $W) | ($b != 0 as $W);
            "logical_xor" => ($a != 0 as $W) ^ ($b != 0 as $W);
        });
    };
    (@define $function:ident $W:ty, |$a:ident, $b:ident, $c:ident|
     $({ $($value_op:pat => $value:expr;)* } { $($test_op:pat => $test:expr;)* })*) => {
        #[allow(unused_variables)]
        fn $function<T: Scalar>(name: &str, operands: &[Vec<f64>; 3]) -> Option<Loop> {
            match name {
                $($($value_op => over::<T, $W, T, _>(operands, |$a, $b, $c| $value),)*)*
                $($($test_op => over::<T, $W, bool, _>(operands, |$a, $b, $c| $test),)*)*
                _ => None,
            }
        }
    };
}

macro_rules! float_loops {
    ($($function:ident $W:ident $erfinv:ident $digamma:ident $i0:ident),*) => {$(
        loops!($function $W, |a, b, c| {
            "neg" => -a;
            "abs" => a.abs();
            "sign" | "sgn" => a.signum();
            "square" | "powi" => a * a;
            "reciprocal" => a.recip();
            "floor" => a.floor();
            "ceil" => a.ceil();
            "trunc" => a.trunc();
            "round" => a.round_ties_even();
            "round_away" => a.round();
            "frac" => a.fract();
            "sqrt" => a.sqrt();
            "nan_to_num" => if a.is_nan() { 0.0 } else { a.clamp($W::MIN, $W::MAX) };
            "exp" => a.exp();
            "exp2" => a.exp2();
            "expm1" => a.exp_m1();
            "log" => a.ln();
            "log2" => a.log2();
            "log10" => a.log10();
            "log1p" => a.ln_1p();
            "rsqrt" => a.sqrt().recip();
            "cbrt" => a.cbrt();
            "sin" => a.sin();
            "cos" => a.cos();
            "tan" => a.tan();
            "asin" => a.asin();
            "acos" => a.acos();
            "atan" => a.atan();
            "sinh" => a.sinh();
            "cosh" => a.cosh();
            "tanh" | "scaled_tanh" => a.tanh();
            "asinh" => a.asinh();
            "acosh" => a.acosh();
            "atanh" => a.atanh();
            "erf" => Libm::<$W>::erf(a);
            "deg2rad" => a.to_radians();
            "rad2deg" => a.to_degrees();
            "sigmoid" => 1.0 / (1.0 + (-a).exp());
            "log_sigmoid" => -(-a).exp().ln_1p();
            "logit" => (a / (1.0 - a)).ln();
            "softplus" => a.exp().ln_1p();
            "softsign" => a / (1.0 + a.abs());
            "silu" | "swish" => a / (1.0 + (-a).exp());
            "mish" => a * a.exp().ln_1p().tanh();
            "gelu" => 0.5 * a * (1.0 + Libm::<$W>::erf(a * std::$W::consts::FRAC_1_SQRT_2));
            "gelu_tanh" => 0.5 * a * (1.0 + ((2.0 / std::$W::consts::PI).sqrt() * (a + 0.044715 * a * a * a)).tanh());
            "hardswish" => a * (a + 3.0).clamp(0.0, 6.0) / 6.0;
            "angle" => if a < 0.0 { std::$W::consts::PI } else { 0.0 };
            "selu" => 1.0507 * if a > 0.0 { a } else { 1.6733 * a.exp_m1() };
            "affine" => a + 0.0;
            "elu" | "celu" => if a > 0.0 { a } else { a.exp_m1() };
            "leaky_relu" => if a < 0.0 { 0.01 * a } else { a };
            "hardsigmoid" => (0.2 * a + 0.5).clamp(0.0, 1.0);
            "shrink" => if a.abs() <= 0.5 { 0.0 } else { a };
            "thresholded_relu" => if a <= 1.0 { 0.0 } else { a };
            "erfc" => Libm::<$W>::erfc(a);
            "erfinv" => pxfm::$erfinv(a);
            "gamma" => Libm::<$W>::tgamma(a);
            "lgamma" => Libm::<$W>::lgamma(a);
            "digamma" => pxfm::$digamma(a);
            "i0" => pxfm::$i0(a);
            "sinc" => (std::$W::consts::PI * a).sin() / (std::$W::consts::PI * a);
            "add" => a + b;
            "sub" => a - b;
            "mul" => a * b;
            "div" | "true_divide" => a / b;
            "floor_divide" => a.div_euclid(b);
            "ceil_divide" => -(-a).div_euclid(b);
            "fmod" => a % b;
            "remainder" => a.rem_euclid(b);
            "pow" => a.powf(b);
            "squared_difference" => (a - b) * (a - b);
            "copysign" => a.copysign(b);
            "nextafter" => Libm::<$W>::nextafter(a, b);
            "atan2" => a.atan2(b);
            "hypot" => a.hypot(b);
            "logaddexp" => a.max(b) + (-(a - b).abs()).exp().ln_1p();
            "logaddexp2" => a.max(b) + (1.0 + (-(a - b).abs()).exp2()).log2();
            "xlogy" => if a == 0.0 { 0.0 } else { a * b.ln() };
            "ldexp" => a * b.exp2();
            "prelu" => if a < 0.0 { a * b } else { a };
            "midpoint" => a.midpoint(b);
            "mad" => a * b + c;
            "fma" => a.mul_add(b, c);
            "lerp" => a + (b - a) * c;
        } {
            "isnan" => a.is_nan();
            "isinf" => a.is_infinite();
            "isfinite" => a.is_finite();
            "isposinf" => a == $W::INFINITY;
            "isneginf" => a == $W::NEG_INFINITY;
            "signbit" => a.is_sign_negative();
        });
    )*};
}
float_loops!(in_f32 f32 f_erfinvf f_digammaf f_i0f, in_f64 f64 f_erfinv f_digamma f_i0);

macro_rules! integer_loops {
    ($($function:ident $W:ident $Unsigned:ident),*) => {$(
        loops!($function $W, |a, b, c| {
            "floor" | "ceil" | "trunc" | "round" | "round_away" => a;
            "frac" => 0u8;
            "neg" => a.wrapping_neg();
            "abs" => a.abs_diff(0);
            "sign" | "sgn" => a.cmp(&0) as i8;
            "square" | "powi" => a.wrapping_mul(a);
            "reciprocal" => $W::checked_div(1, a).unwrap_or(0);
            "bitwise_not" => !a;
            "popcount" => a.count_ones();
            "clz" => a.leading_zeros();
            "ctz" => a.trailing_zeros();
            "add" => a.wrapping_add(b);
            "sub" => a.wrapping_sub(b);
            "mul" => a.wrapping_mul(b);
            "div" => a.checked_div(b).unwrap_or(0);
            "floor_divide" => a.checked_div_euclid(b).unwrap_or(0);
            "ceil_divide" => a.wrapping_sub(1).checked_div_euclid(b).map_or(0, |floor| floor.wrapping_add(1));
            "fmod" => a.checked_rem(b).unwrap_or(0);
            "remainder" => a.checked_rem_euclid(b).unwrap_or(0);
            "pow" => a.wrapping_pow(b.cast());
            "squared_difference" => a.wrapping_sub(b).wrapping_pow(2);
            "copysign" => if b.cmp(&0).is_lt() { a.abs_diff(0).wrapping_neg() } else { a.abs_diff(0) };
            "bitwise_and" => a & b;
            "bitwise_or" => a | b;
            "bitwise_xor" => a ^ b;
            "bitwise_left_shift" => a.unbounded_shl(b.cast());
            "bitwise_right_shift" => a.unbounded_shr(b.cast());
            "logical_right_shift" => a.cast::<$Unsigned>().unbounded_shr(b.cast());
            "mul_hi" => (i128::from(a).wrapping_mul(b.into()) >> $W::BITS) as $W;
            "mad_hi" => c.wrapping_add((i128::from(a).wrapping_mul(b.into()) >> $W::BITS) as $W);
            "mad" | "fma" => a.wrapping_mul(b).wrapping_add(c);
        } {
            "isnan" | "isinf" | "isposinf" | "isneginf" => false;
            "isfinite" => true;
            "signbit" => a.cmp(&0).is_lt();
        });
    )*};
}
integer_loops!(in_u8 u8 u8, in_u16 u16 u16, in_u32 u32 u32, in_u64 u64 u64);
integer_loops!(in_i8 i8 u8, in_i16 i16 u16, in_i32 i32 u32, in_i64 i64 u64);
