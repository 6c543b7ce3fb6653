//! The one right answer of each exact op: in `i128` for integers, and in plain scalar arithmetic for floats.

use tensorlift::{BOp, Constant, DType, ScalarOp, TOp, UOp};

use crate::wide::two_sum;

/// `None` if the op has no meaning of its own on integers. Bools count as 0 and 1.
pub fn on_ints(op: ScalarOp, operands: &[Constant], params: &[f64]) -> Option<Constant> {
    let dtype = operands[operands.len() - 1].dtype();
    let width = if dtype == DType::Bool { 1 } else { dtype.bits() };
    let number = |index: usize| match operands[index] {
        x if x.dtype().is_signed_int() => i128::from(x.get::<i64>()),
        x => i128::from(x.bits()),
    };
    let (a, bits) = (number(0), operands[0].bits());
    let value = match op {
        ScalarOp::UOp(op) => {
            use UOp::*;
            match op {
                Positive | Floor | Ceil | Trunc | Round | RoundAway => a,
                Neg => -a,
                Abs => a.abs(),
                Sign | Sgn => a.signum(),
                Square => a.wrapping_mul(a),
                Reciprocal => 1i128.checked_div(a).unwrap_or(0),
                Powi => power(a, params[0] as i128),
                Relu => a.max(0),
                Relu6 => a.clamp(0, 6),
                Frac | IsNan | IsInf | IsPosInf | IsNegInf => 0,
                IsFinite => 1,
                LogicalNot => (a == 0).into(),
                IsNonzero => (a != 0).into(),
                Signbit => (a < 0).into(),
                BitwiseNot => (!bits & u64::MAX >> (64 - width)).into(),
                Popcount => bits.count_ones().into(),
                Clz => (bits.leading_zeros() + width - 64).into(),
                Ctz => bits.trailing_zeros().min(width).into(),
                _ => return None,
            }
        }
        ScalarOp::BOp(op) => {
            use BOp::*;
            let b = number(1);
            let count = if (0..width.into()).contains(&b) { b as u32 } else { width };
            let floor = |a: i128| (a * b.signum()).div_euclid(b.abs());
            match op {
                Div | FloorDivide | CeilDivide | Fmod | Remainder if b == 0 => 0,
                Add => a + b,
                Sub => a - b,
                Mul => a.wrapping_mul(b),
                Div => a / b,
                FloorDivide => floor(a),
                CeilDivide => -floor(-a),
                Fmod => a % b,
                Remainder => a - floor(a) * b,
                Pow => power(a, b),
                SquaredDifference => (a - b).wrapping_pow(2),
                Maximum | ClampMin | Fmax => a.max(b),
                Minimum | ClampMax | Fmin => a.min(b),
                Copysign if b < 0 => -a.abs(),
                Copysign => a.abs(),
                Heaviside if a == 0 => b,
                Heaviside => (a > 0).into(),
                BitwiseAnd => a & b,
                BitwiseOr => a | b,
                BitwiseXor => a ^ b,
                BitwiseLeftShift => a << count,
                BitwiseRightShift => a >> count,
                LogicalRightShift => i128::from(bits) >> count,
                MulHi => a.wrapping_mul(b) >> width,
                _ => test(op, a, b)?.into(),
            }
        }
        ScalarOp::TOp(op) => {
            let (b, c) = (number(1), number(2));
            match op {
                TOp::Where if a != 0 => b,
                TOp::Where => c,
                TOp::Clamp => a.max(b).min(c),
                TOp::Mad | TOp::Fma => a.wrapping_mul(b).wrapping_add(c),
                TOp::MadHi => (a.wrapping_mul(b) >> width) + c,
                _ => return None,
            }
        }
    };
    Some(Constant::new(value as u64).cast(op.result_dtype(dtype).unwrap()))
}

fn power(base: i128, exponent: i128) -> i128 {
    match exponent {
        0 => 1,
        ..0 if base.abs() == 1 => power(base, -exponent),
        ..0 => 0,
        _ => power(base.wrapping_mul(base), exponent / 2).wrapping_mul(if exponent % 2 == 1 { base } else { 1 }),
    }
}

fn test<T: PartialOrd + Default>(op: BOp, a: T, b: T) -> Option<bool> {
    let (a_holds, b_holds) = (a != T::default(), b != T::default());
    Some(match op {
        BOp::Eq => a == b,
        BOp::Ne => a != b,
        BOp::Lt => a < b,
        BOp::Le => a <= b,
        BOp::Gt => a > b,
        BOp::Ge => a >= b,
        BOp::LogicalAnd => a_holds && b_holds,
        BOp::LogicalOr => a_holds || b_holds,
        BOp::LogicalXor => a_holds != b_holds,
        _ => return None,
    })
}

pub fn on_floats(op: ScalarOp, operands: &[Constant]) -> Constant {
    let dtype = operands[operands.len() - 1].dtype();
    // One operation in f64 and then a rounding to f32 is that operation in f32.
    let round = |x: f64| if dtype == DType::F64 { x } else { f64::from(x as f32) };
    let number = |index: usize| operands[index].get::<f64>();
    let sign_bit = |index: usize| operands[index].bits() >> (dtype.bits() - 1) == 1;
    let a = number(0);
    let value = match op {
        ScalarOp::UOp(op) => {
            use UOp::*;
            match op {
                Positive => a,
                Neg => -a,
                Abs => a.abs(),
                Sign if a == 0.0 => a,
                Sgn if a == 0.0 || a.is_nan() => 0.0,
                Sign | Sgn => a.signum(),
                Square => a * a,
                Reciprocal => 1.0 / a,
                Relu => a.clamp(0.0, f64::INFINITY),
                Relu6 => a.clamp(0.0, 6.0),
                Floor => a.floor(),
                Ceil => a.ceil(),
                Trunc => a.trunc(),
                Round => a.round_ties_even(),
                RoundAway => a.round(),
                Frac => a - a.trunc(),
                LogicalNot => (a == 0.0).into(),
                IsNonzero => (a != 0.0).into(),
                IsNan => a.is_nan().into(),
                IsInf => a.is_infinite().into(),
                IsFinite => a.is_finite().into(),
                IsPosInf => (a == f64::INFINITY).into(),
                IsNegInf => (a == f64::NEG_INFINITY).into(),
                Signbit => sign_bit(0).into(),
                Sqrt => a.sqrt(),
                NanToNum if a.is_nan() => 0.0,
                NanToNum => a.clamp(dtype.lowest().get(), dtype.highest().get()),
                _ => panic!("{op:?} has no reference"),
            }
        }
        ScalarOp::BOp(op) => {
            use BOp::*;
            let b = number(1);
            match op {
                Maximum | ClampMin | Minimum | ClampMax | Nextafter if a.is_nan() || b.is_nan() => f64::NAN,
                Add => a + b,
                Sub => a - b,
                Mul => a * b,
                Div | TrueDivide => a / b,
                FloorDivide => divmod(a, b, round).0,
                CeilDivide => -divmod(-a, b, round).0,
                Fmod => a % b,
                Remainder => divmod(a, b, round).1,
                SquaredDifference => round(a - b) * round(a - b),
                Maximum | ClampMin => std::cmp::max_by(a, b, f64::total_cmp),
                Minimum | ClampMax => std::cmp::min_by(a, b, f64::total_cmp),
                Fmax | Fmin if a == b => b,
                Fmax => a.max(b),
                Fmin => a.min(b),
                Copysign if sign_bit(1) => -a.abs(),
                Copysign => a.abs(),
                Heaviside if a == 0.0 => b,
                Heaviside => (a.signum() + 1.0) / 2.0,
                Nextafter if a == b => b,
                Nextafter if a == 0.0 => Constant::from_bits(dtype, 1).get::<f64>().copysign(b),
                Nextafter => {
                    let step = if (b - a).signum() == a.signum() { 1 } else { -1 };
                    return Constant::from_bits(dtype, operands[0].bits().wrapping_add_signed(step));
                }
                _ => test(op, a, b).unwrap_or_else(|| panic!("{op:?} has no reference")).into(),
            }
        }
        ScalarOp::TOp(op) => {
            let (b, c) = (number(1), number(2));
            match op {
                TOp::Where => return operands[if a != 0.0 { 1 } else { 2 }],
                TOp::Clamp if b.is_nan() || c.is_nan() => f64::NAN,
                TOp::Clamp => a.clamp(b, f64::INFINITY).clamp(f64::NEG_INFINITY, c),
                TOp::Mad => round(a * b) + c,
                TOp::Fma if dtype == DType::F64 => a.mul_add(b, c),
                TOp::Fma => return Constant::new(sum_to_odd(a * b, c)).cast(dtype),
                _ => panic!("{op:?} has no reference"),
            }
        }
    };
    Constant::new(round(value)).cast(op.result_dtype(dtype).unwrap())
}

/// Of the two floats around an inexact sum, the odd one. It rounds to fewer bits as the true sum would.
fn sum_to_odd(a: f64, b: f64) -> f64 {
    match two_sum(a, b) {
        (sum, _) if sum.to_bits() % 2 == 1 => sum,
        (sum, error) if error > 0.0 => sum.next_up(),
        (sum, error) if error < 0.0 => sum.next_down(),
        (sum, _) => sum,
    }
}

/// Python's, with IEEE's answers where that raises.
fn divmod(a: f64, b: f64, round: impl Fn(f64) -> f64) -> (f64, f64) {
    let rest = a % b;
    let borrows = rest != 0.0 && (rest < 0.0) != (b < 0.0);
    let near = round(round(round(a - rest) / b) - f64::from(borrows));
    let quotient = near.floor() + f64::from(near - near.floor() > 0.5);
    (if b == 0.0 { a / b } else { quotient.copysign(a / b) }, (if borrows { rest + b } else { rest }).copysign(b))
}
