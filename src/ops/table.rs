//! The table of scalar ops. The enums, the methods, the parser, help, the reference and the tests derive from it.

/// Hands the table to the macro `$callback`. A row is `Variant name(operands; parameter = default) = Row;`.
macro_rules! op_table {
    ($callback:ident) => {
        $callback! {
            /// An op of one operand.
            UOp {
                /// The operand itself.
                Positive positive(x) =
                    arithmetic(|[x]| x).own_bits().cost(0).alias(&["conj", "conjugate", "conj_physical", "real"]);
                /// `-x`. Integers wrap.
                Neg neg(x) = arithmetic(|[x]| exact::neg(x)).own_bits().alias(&["negative"]);
                /// The magnitude. The lowest signed integer wraps to itself.
                Abs abs(x) = arithmetic(|[x]| exact::abs(x)).own_bits().alias(&["absolute", "fabs"]);
                /// -1, 0 or 1. NaN goes through.
                Sign sign(x) = arithmetic(|[x]| exact::sign_or(x, x))
                    .ints(|[x]| integer::sign(x)).lossless().cost(4).alias(&["signum"]);
                /// -1, 0 or 1. NaN gives 0.
                Sgn sgn(x) =
                    arithmetic(|[x]| exact::sign_or(x, x.lit(0))).ints(|[x]| integer::sign(x)).lossless().cost(4);
                /// `x * x`.
                Square square(x) = arithmetic(|[x]| x * x);
                /// `1 / x`, truncated on integers.
                Reciprocal reciprocal(x) = arithmetic(|[x]| 1.0 / x).ints(|[x]| integer::reciprocal(x)).cost(4);
                /// `x` to the power `n`, by multiplying when `n` is an integer from -1 to 4. Integers truncate `n`.
                Powi powi(x; n = 2.0) = arithmetic(|[x, n]| exact::powi(x, n))
                    .ints(|[x, n]| integer::pow(x, n.cast(DType::I64))).ulp(3.5).cost(2);
                /// The larger of `x` and 0.
                Relu relu(x) = arithmetic(|[x]| x.lit(0).max(x)).lossless();
                /// `x` clamped between 0 and 6.
                Relu6 relu6(x) = arithmetic(|[x]| exact::clamp(x, x.lit(0), x.lit(6))).lossless().cost(2);
                /// Rounds down to an integer.
                Floor floor(x) = arithmetic(|[x]| x.floor()).ints(|[x]| x).lossless();
                /// Rounds up to an integer.
                Ceil ceil(x) = arithmetic(|[x]| x.ceil()).ints(|[x]| x).lossless();
                /// Rounds toward zero to an integer.
                Trunc trunc(x) = arithmetic(|[x]| x.trunc()).ints(|[x]| x).lossless().alias(&["fix"]);
                /// The nearest integer, with ties to even.
                Round round(x) = arithmetic(|[x]| x.round_even()).ints(|[x]| x).lossless().alias(&["rint", "around"]);
                /// The nearest integer, with ties away from zero.
                RoundAway round_away(x) = arithmetic(|[x]| exact::round_away(x)).ints(|[x]| x).lossless().cost(4);
                /// `x - trunc(x)`.
                Frac frac(x) = arithmetic(|[x]| x - x.trunc()).ints(|[x]| x.lit(0)).lossless().cost(2);

                /// Whether `x` is zero.
                LogicalNot logical_not(x) = test(|[x]| x.eq(0));
                /// `x != 0`, which holds for NaN.
                IsNonzero is_nonzero(x) = test(|[x]| x.ne(0));
                /// Whether `x` is NaN.
                IsNan isnan(x) = test(|[x]| x.is_nan()).ints(|[x]| integer::always(x, false));
                /// Whether `x` is an infinity.
                IsInf isinf(x) = test(|[x]| x.abs().eq(f64::INFINITY)).ints(|[x]| integer::always(x, false));
                /// Whether `x` is neither an infinity nor NaN.
                IsFinite isfinite(x) = test(|[x]| x.abs().lt(f64::INFINITY)).ints(|[x]| integer::always(x, true));
                /// Whether `x` is plus infinity.
                IsPosInf isposinf(x) = test(|[x]| x.eq(f64::INFINITY)).ints(|[x]| integer::always(x, false));
                /// Whether `x` is minus infinity.
                IsNegInf isneginf(x) = test(|[x]| x.eq(-f64::INFINITY)).ints(|[x]| integer::always(x, false));
                /// Whether the sign bit is set, as it is in -0.
                Signbit signbit(x) = test(|[x]| x.signed_bits().lt(0)).ints(|[x]| integer::is_negative(x)).own_bits();

                /// Every bit flipped.
                BitwiseNot bitwise_not(x) = bitwise(|[x]| !x).and_bools().alias(&["invert", "bitwise_invert"]);
                /// The number of bits that are set.
                Popcount popcount(x) = bitwise(|[x]| x.popcount()).cost(8).alias(&["bitwise_count"]);
                /// The number of leading zero bits: the width, for 0.
                Clz clz(x) = bitwise(|[x]| x.clz()).cost(8);
                /// The number of trailing zero bits: the width, for 0.
                Ctz ctz(x) = bitwise(|[x]| integer::ctz(x)).cost(10);

                /// The square root.
                Sqrt sqrt(x) = float(|[x]| x.sqrt()).cost(6);
                /// 0 for NaN, the nearest finite value for an infinity, and otherwise `x`.
                NanToNum nan_to_num(x) = float(|[x]| exact::nan_to_num(x)).own_bits().cost(4);

                /// e to the power `x`.
                Exp exp(x) = elementary(|[x]| math::exp(x));
                /// 2 to the power `x`.
                Exp2 exp2(x) = elementary(|[x]| math::exp2(x));
                /// `exp(x) - 1`, accurate near 0.
                Expm1 expm1(x) = elementary(|[x]| math::expm1(x));
                /// `exp(minimum(x, 0))`, more accurate than `exp`. Softmax is built on it.
                ExpNonpositive exp_nonpositive(x) = elementary(|[x]| math::exp_nonpositive(x)).ulp(1.5);
                /// The natural logarithm.
                Log log(x) = elementary(|[x]| math::log(x));
                /// The logarithm to base 2.
                Log2 log2(x) = elementary(|[x]| math::log2(x));
                /// The logarithm to base 10.
                Log10 log10(x) = elementary(|[x]| math::log10(x));
                /// `log(1 + x)`, accurate near 0.
                Log1p log1p(x) = elementary(|[x]| math::log1p(x));
                /// `1 / sqrt(x)`.
                Rsqrt rsqrt(x) = elementary(|[x]| math::rsqrt(x)).cost(10);
                /// The cube root.
                Cbrt cbrt(x) = elementary(|[x]| math::cbrt(x));
                /// The sine of an angle in radians.
                Sin sin(x) = elementary(|[x]| math::sin(x));
                /// The cosine of an angle in radians.
                Cos cos(x) = elementary(|[x]| math::cos(x));
                /// The tangent of an angle in radians.
                Tan tan(x) = elementary(|[x]| math::tan(x));
                /// The inverse sine, in radians.
                Asin asin(x) = elementary(|[x]| math::asin(x)).alias(&["arcsin"]);
                /// The inverse cosine, in radians.
                Acos acos(x) = elementary(|[x]| math::acos(x)).alias(&["arccos"]);
                /// The inverse tangent, in radians.
                Atan atan(x) = elementary(|[x]| math::atan(x)).alias(&["arctan"]);
                /// The hyperbolic sine.
                Sinh sinh(x) = elementary(|[x]| math::sinh(x));
                /// The hyperbolic cosine.
                Cosh cosh(x) = elementary(|[x]| math::cosh(x));
                /// The hyperbolic tangent.
                Tanh tanh(x) = elementary(|[x]| math::tanh(x));
                /// The inverse hyperbolic sine.
                Asinh asinh(x) = elementary(|[x]| math::asinh(x)).alias(&["arcsinh"]);
                /// The inverse hyperbolic cosine.
                Acosh acosh(x) = elementary(|[x]| math::acosh(x)).alias(&["arccosh"]);
                /// The inverse hyperbolic tangent.
                Atanh atanh(x) = elementary(|[x]| math::atanh(x)).alias(&["arctanh"]);
                /// The error function.
                Erf erf(x) = elementary(|[x]| math::erf(x));
                /// Degrees as radians.
                Deg2rad deg2rad(x) = elementary(|[x]| math::deg2rad(x)).cost(1).alias(&["radians"]);
                /// Radians as degrees.
                Rad2deg rad2deg(x) = elementary(|[x]| math::rad2deg(x)).cost(1).alias(&["degrees"]);

                /// `1 / (1 + exp(-x))`.
                Sigmoid sigmoid(x) = activation(|[x]| math::sigmoid(x)).alias(&["expit"]);
                /// `log(sigmoid(x))`.
                LogSigmoid log_sigmoid(x) = activation(|[x]| math::log_sigmoid(x)).alias(&["logsigmoid"]);
                /// `log(x / (1 - x))`, the inverse of `sigmoid`.
                Logit logit(x) = activation(|[x]| math::logit(x));
                /// `log(1 + exp(x))`.
                Softplus softplus(x) = activation(|[x]| math::softplus(x));
                /// `x / (1 + abs(x))`.
                Softsign softsign(x) = activation(|[x]| math::softsign(x)).cost(8);
                /// `x * sigmoid(x)`.
                Silu silu(x) = activation(|[x]| math::silu(x));
                /// `x * tanh(softplus(x))`.
                Mish mish(x) = activation(|[x]| math::mish(x));
                /// `x * (1 + erf(x / sqrt(2))) / 2`.
                Gelu gelu(x) = activation(|[x]| math::gelu(x));
                /// `x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x**3))) / 2`.
                GeluTanh gelu_tanh(x) = activation(|[x]| math::gelu_tanh(x));
                /// `x * relu6(x + 3) / 6`.
                Hardswish hardswish(x) = activation(|[x]| math::hardswish(x)).cost(6);
                /// The phase of a real number: pi if it is negative, else 0.
                Angle angle(x) = activation(|[x]| math::angle(x)).cost(4);
                /// `gamma * elu(x, alpha)`.
                Selu selu(x; alpha = 1.673_263_242_354_377_2, gamma = 1.050_700_987_355_480_5) =
                    activation(|[x, alpha, gamma]| math::selu(x, alpha, gamma));
                /// `alpha * x + beta`.
                Affine affine(x; alpha = 1.0, beta = 0.0) =
                    activation(|[x, alpha, beta]| math::affine(x, alpha, beta)).cost(1);
                /// `x` where it is positive, else `alpha * expm1(x)`.
                Elu elu(x; alpha = 1.0) = activation(|[x, alpha]| math::elu(x, alpha));
                /// `x` where it is positive, else `alpha * expm1(x / alpha)`.
                Celu celu(x; alpha = 1.0) = activation(|[x, alpha]| math::celu(x, alpha));
                /// `alpha * x` where `x` is negative, else `x`.
                LeakyRelu leaky_relu(x; alpha = 0.01) = activation(|[x, alpha]| math::leaky_relu(x, alpha)).cost(3);
                /// `alpha * x + beta`, clamped between 0 and 1.
                Hardsigmoid hardsigmoid(x; alpha = 0.2, beta = 0.5) =
                    activation(|[x, alpha, beta]| math::hardsigmoid(x, alpha, beta)).cost(3);
                /// `alpha * tanh(beta * x)`.
                ScaledTanh scaled_tanh(x; alpha = 1.0, beta = 1.0) =
                    activation(|[x, alpha, beta]| math::scaled_tanh(x, alpha, beta));
                /// 0 where `abs(x) <= lambd`, else `x - sign(x) * bias`.
                Shrink shrink(x; bias = 0.0, lambd = 0.5) =
                    activation(|[x, bias, lambd]| math::shrink(x, bias, lambd)).cost(6);
                /// `x * sigmoid(alpha * x)`.
                Swish swish(x; alpha = 1.0) = activation(|[x, alpha]| math::swish(x, alpha));
                /// 0 where `x <= alpha`, else `x`.
                ThresholdedRelu thresholded_relu(x; alpha = 1.0) =
                    activation(|[x, alpha]| math::thresholded_relu(x, alpha)).cost(2);

                /// `1 - erf(x)`, accurate for large `x`.
                Erfc erfc(x) = special(|[x]| math::erfc(x));
                /// The inverse of `erf`.
                Erfinv erfinv(x) = special(|[x]| math::erfinv(x));
                /// The gamma function.
                Gamma gamma(x) = special(|[x]| math::gamma(x));
                /// `log(abs(gamma(x)))`.
                Lgamma lgamma(x) = special(|[x]| math::lgamma(x)).alias(&["gammaln"]);
                /// The derivative of `lgamma`.
                Digamma digamma(x) = special(|[x]| math::digamma(x)).alias(&["psi"]);
                /// The modified Bessel function of the first kind and order 0.
                I0 i0(x) = special(|[x]| math::i0(x));
                /// `sin(pi * x) / (pi * x)`, and 1 at 0.
                Sinc sinc(x) = special(|[x]| math::sinc(x));
            }
            /// An op of two operands.
            BOp {
                /// `a + b`. Integers wrap, and on bool it is or.
                Add add(a, b) = arithmetic(|[a, b]| a + b).commutative();
                /// `a - b`. Integers wrap.
                Sub sub(a, b) = arithmetic(|[a, b]| a - b).alias(&["subtract"]);
                /// `a * b`. Integers wrap, and on bool it is and.
                Mul mul(a, b) =
                    arithmetic(|[a, b]| a * b).ints(|[a, b]| integer::mul(a, b)).commutative().alias(&["multiply"]);
                /// The quotient, truncated on integers.
                Div div(a, b) =
                    arithmetic(|[a, b]| exact::div(a, b)).ints(|[a, b]| division::quotient(a, b, Toward::Zero)).cost(4);
                /// `a / b`, as a float.
                TrueDivide true_divide(a, b) = float(|[a, b]| exact::div(a, b)).cost(4).alias(&["divide"]);
                /// `a // b`: the quotient, rounded down.
                FloorDivide floor_divide(a, b) = arithmetic(|[a, b]| exact::floor_divide(a, b))
                    .ints(|[a, b]| division::quotient(a, b, Toward::Floor)).cost(14);
                /// The quotient, rounded up.
                CeilDivide ceil_divide(a, b) = arithmetic(|[a, b]| -exact::floor_divide(-a, b))
                    .ints(|[a, b]| division::quotient(a, b, Toward::Ceiling)).cost(16);
                /// The remainder with the sign of `a`.
                Fmod fmod(a, b) = arithmetic(|[a, b]| exact::fmod(a, b))
                    .ints(|[a, b]| division::remainder(a, b, Toward::Zero)).lossless().cost(16);
                /// `a % b`: the remainder with the sign of `b`.
                Remainder remainder(a, b) = arithmetic(|[a, b]| exact::remainder(a, b))
                    .ints(|[a, b]| division::remainder(a, b, Toward::Floor)).cost(20).alias(&["mod"]);
                /// `a ** b`. On integers a negative power is 0, except of 1 and -1.
                Pow pow(a, b) = arithmetic(|[a, b]| math::pow(a, b))
                    .ints(|[a, b]| integer::pow(a, b)).ulp(3.5).cost(48).alias(&["power"]);
                /// `(a - b) * (a - b)`.
                SquaredDifference squared_difference(a, b) =
                    arithmetic(|[a, b]| (a - b) * (a - b)).commutative().cost(2);
                /// The larger. NaN goes through, and -0 is below +0.
                Maximum maximum(a, b) = arithmetic(|[a, b]| exact::maximum(a, b)).commutative().lossless().cost(3);
                /// The smaller. NaN goes through, and -0 is below +0.
                Minimum minimum(a, b) = arithmetic(|[a, b]| exact::minimum(a, b)).commutative().lossless().cost(3);
                /// `maximum(x, low)`.
                ClampMin clamp_min(x, low) = arithmetic(|[x, low]| exact::maximum(x, low)).lossless().cost(2);
                /// `minimum(x, high)`.
                ClampMax clamp_max(x, high) = arithmetic(|[x, high]| exact::minimum(x, high)).lossless().cost(2);
                /// The larger. If one is NaN, the other.
                Fmax fmax(a, b) =
                    arithmetic(|[a, b]| a.max(b).patch(b.is_nan(), a)).ints(|[a, b]| a.max(b)).lossless().cost(3);
                /// The smaller. If one is NaN, the other.
                Fmin fmin(a, b) =
                    arithmetic(|[a, b]| a.min(b).patch(b.is_nan(), a)).ints(|[a, b]| a.min(b)).lossless().cost(3);
                /// The magnitude of `a` with the sign of `b`.
                Copysign copysign(a, b) = arithmetic(|[a, b]| exact::copysign(a, b))
                    .ints(|[a, b]| integer::copysign(a, b)).own_bits().cost(3);
                /// 0 where `x` is negative, 1 where it is positive, else `at_zero`.
                Heaviside heaviside(x, at_zero) =
                    arithmetic(|[x, at_zero]| x.lit(0).max(x).patch(x.gt(0), 1).patch(x.eq(0), at_zero))
                    .lossless().cost(5);
                /// The value next to `x` in the direction of `toward`.
                Nextafter nextafter(x, toward) = float(|[x, toward]| exact::nextafter(x, toward)).own_bits().cost(14);

                /// `a == b`.
                Eq eq(a, b) = test(|[a, b]| a.eq(b)).commutative().alias(&["equal"]);
                /// `a != b`.
                Ne ne(a, b) = test(|[a, b]| a.ne(b)).commutative().alias(&["not_equal"]);
                /// `a < b`.
                Lt lt(a, b) = test(|[a, b]| a.lt(b)).alias(&["less"]);
                /// `a <= b`.
                Le le(a, b) = test(|[a, b]| a.le(b)).alias(&["less_equal"]);
                /// `a > b`.
                Gt gt(a, b) = test(|[a, b]| a.gt(b)).alias(&["greater"]);
                /// `a >= b`.
                Ge ge(a, b) = test(|[a, b]| a.ge(b)).alias(&["greater_equal"]);
                /// Whether both are nonzero.
                LogicalAnd logical_and(a, b) = test(|[a, b]| a.ne(0) & b.ne(0)).commutative();
                /// Whether either is nonzero.
                LogicalOr logical_or(a, b) = test(|[a, b]| a.ne(0) | b.ne(0)).commutative();
                /// Whether just one is nonzero.
                LogicalXor logical_xor(a, b) = test(|[a, b]| a.ne(0) ^ b.ne(0)).commutative();

                /// `a & b`.
                BitwiseAnd bitwise_and(a, b) = bitwise(|[a, b]| a & b).and_bools().commutative();
                /// The bits that are set in either.
                BitwiseOr bitwise_or(a, b) = bitwise(|[a, b]| a | b).and_bools().commutative();
                /// `a ^ b`.
                BitwiseXor bitwise_xor(a, b) = bitwise(|[a, b]| a ^ b).and_bools().commutative();
                /// `x << count`. A count outside the width shifts everything out.
                BitwiseLeftShift bitwise_left_shift(x, count) = bitwise(|[x, count]| x << count).alias(&["left_shift"]);
                /// `x >> count`, copying the sign bit of signed dtypes.
                BitwiseRightShift bitwise_right_shift(x, count) =
                    bitwise(|[x, count]| x >> count).alias(&["right_shift"]);
                /// `x >> count`, shifting in zeros.
                LogicalRightShift logical_right_shift(x, count) =
                    bitwise(|[x, count]| (x.unsigned_bits() >> count.unsigned_bits()).bitcast(x.dtype()));
                /// The upper half of the double-width product.
                MulHi mul_hi(a, b) = bitwise(|[a, b]| a.mul_hi(b)).commutative().cost(6);

                /// The angle of the point `(x, y)`, in radians.
                Atan2 atan2(y, x) = elementary(|[y, x]| math::atan2(y, x)).cost(32).alias(&["arctan2"]);
                /// `sqrt(a*a + b*b)`, without needless overflow or underflow.
                Hypot hypot(a, b) = elementary(|[a, b]| math::hypot(a, b));
                /// `log(exp(a) + exp(b))`.
                Logaddexp logaddexp(a, b) = activation(|[a, b]| math::logaddexp(a, b)).cost(40);
                /// `log2(2**a + 2**b)`.
                Logaddexp2 logaddexp2(a, b) = activation(|[a, b]| math::logaddexp2(a, b)).cost(40);
                /// `x * log(y)`, and 0 where `x` is 0 unless `y` is NaN.
                Xlogy xlogy(x, y) = activation(|[x, y]| math::xlogy(x, y));
                /// `x * 2**exponent`, for any real exponent.
                Ldexp ldexp(x, exponent) = activation(|[x, exponent]| math::ldexp(x, exponent));
                /// `slope * x` where `x` is negative, else `x`.
                Prelu prelu(x, slope) = activation(|[x, slope]| math::prelu(x, slope)).cost(3);
                /// `(a + b) / 2`, without overflow.
                Midpoint midpoint(a, b) = activation(|[a, b]| math::midpoint(a, b)).cost(4);
            }
            /// An op of three operands.
            TOp {
                /// `a` where the bool `condition` holds, else `b`.
                Where r#where(condition, a, b) = arithmetic(|[condition, a, b]| condition.select(a, b)).own_bits();
                /// `x`, raised to `low` and then lowered to `high`. NaN goes through.
                Clamp clamp(x, low, high) =
                    arithmetic(|[x, low, high]| exact::clamp(x, low, high)).lossless().cost(2).alias(&["clip"]);
                /// `a * b + c`, with the product rounded.
                Mad mad(a, b, c) = arithmetic(|[a, b, c]| a * b + c).cost(2);
                /// `a * b + c`, rounded once.
                Fma fma(a, b, c) = arithmetic(|[a, b, c]| exact::fma(a, b, c)).ints(|[a, b, c]| a * b + c).own_bits();
                /// `mul_hi(a, b) + c`.
                MadHi mad_hi(a, b, c) = bitwise(|[a, b, c]| a.mul_hi(b) + c).cost(7);
                /// `a + (b - a) * t`.
                Lerp lerp(a, b, t) = activation(|[a, b, t]| math::lerp(a, b, t)).cost(4);
            }
        }
    };
}
pub(crate) use op_table;
