//! The table of scalar ops. The enums, the methods, the parser, help, the reference and the tests derive from it.

/// Hands the table to the macro `$callback`. A row is `Variant name(operands; parameter = default) = Row;`.
macro_rules! op_table {
    ($callback:ident) => {
        $callback! {
            /// An op of one operand.
            UOp {
                /// The operand with its sign flipped.
                Neg neg(x) = arithmetic(|[x]| -x);
                /// The square.
                Square square(x) = arithmetic(|[x]| x * x);
                /// The larger of the operand and zero.
                Relu relu(x) = arithmetic(|[x]| x.lit(0).max(x));
                /// The square root.
                Sqrt sqrt(x) = float(|[x]| x.sqrt());
                /// e to the power of the operand.
                Exp exp(x) = float(|[x]| math::exp(x));
                /// Whether the operand is NaN.
                IsNan isnan(x) = test(|[x]| x.is_nan());
                /// `x` where it is not negative, else `alpha * x`.
                LeakyRelu leaky_relu(x; alpha = 0.01) = float(|[x, alpha]| x.patch(x.lt(0), x * alpha));
            }
            /// An op of two operands.
            BOp {
                /// The sum. Integers wrap.
                Add add(a, b) = arithmetic(|[a, b]| a + b);
                /// The difference. Integers wrap.
                Sub sub(a, b) = arithmetic(|[a, b]| a - b);
                /// The product. Integers wrap.
                Mul mul(a, b) = arithmetic(|[a, b]| a * b);
                /// The quotient as a float.
                TrueDivide true_divide(a, b) = float(|[a, b]| a / b);
                /// The larger. NaN goes through.
                Maximum maximum(a, b) = arithmetic(|[a, b]| math::maximum(a, b));
                /// The smaller. NaN goes through.
                Minimum minimum(a, b) = arithmetic(|[a, b]| math::minimum(a, b));
                /// `a == b`.
                Eq eq(a, b) = test(|[a, b]| a.eq(b));
                /// `a < b`.
                Lt lt(a, b) = test(|[a, b]| a.lt(b));
                /// The bits set in either.
                BitwiseOr bitwise_or(a, b) = bitwise(|[a, b]| a | b);
            }
            /// An op of three operands.
            TOp {
                /// `a` where the bool `condition` holds, else `b`.
                Where r#where(condition, a, b) = arithmetic(|[condition, a, b]| condition.select(a, b));
            }
        }
    };
}
pub(crate) use op_table;
