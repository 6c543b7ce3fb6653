//! Reductions, and functions along rows.

use super::{
    builtin::{Builtin, function},
    view::between,
};
use crate::{
    dtype::DType,
    graph::Axes,
    lang::{
        argument::Argument,
        context::Context,
        diagnostic::{Fault, Outcome},
        object::Object,
        operator::scalar,
    },
    ops::{BOp, ScalarOp},
    tensor::{Literal, Operand, Tensor},
};

type Reduce = fn(&Tensor, Axes, bool) -> Tensor;

fn reduction(signature: &'static str, doc: &'static str, reduce: Reduce) -> Builtin {
    function(signature, doc, move |x: Tensor, axes, keepdims| reduce(&x, axes, keepdims))
}

/// With a `dtype`, the operand and the result are cast to it.
fn in_dtype(x: Tensor, dtype: Option<DType>, compute: impl Fn(&Tensor) -> Tensor) -> Tensor {
    dtype.map_or_else(|| compute(&x), |dtype| compute(&x.cast(dtype)).cast(dtype))
}

fn accumulation(signature: &'static str, doc: &'static str, reduce: Reduce) -> Builtin {
    function(signature, doc, move |x: Tensor, axes: Axes, keepdims: bool, dtype: Option<DType>| {
        in_dtype(x, dtype, |x| reduce(x, axes.clone(), keepdims))
    })
}

/// On two bare numbers it is Python's function of that name.
fn extreme(signature: &'static str, doc: &'static str, reduce: Reduce, pairwise: BOp) -> Builtin {
    function(signature, doc, move |context: &mut Context, x: Object, axis: Object, keepdims: Object| {
        if let (&Object::Number(a), &Object::Number(b), Object::Number(Literal::Bool(false))) = (&x, &axis, &keepdims) {
            return scalar(pairwise, &[a.into(), b.into()], context);
        }
        let help = |fault: Fault| {
            fault.help(format!("to compare values, write {}(a, b), or put them in one list", ScalarOp::from(pairwise)))
        };
        let x = x.to_tensor(None)?;
        if x.shape().is_ok_and(<[_]>::is_empty) && matches!(axis, Object::Number(_) | Object::Tensor(_)) {
            return Err(help(Fault::new("the second argument is an axis, and a single value has none")));
        }
        let axes = Axes::of(&axis, context).map_err(|fault| help(fault.about("the axis")))?;
        let keepdims = bool::of(&keepdims, context).map_err(|fault| help(fault.about("keepdims")))?;
        Ok(reduce(&x, axes, keepdims).into())
    })
}

pub(super) fn functions() -> Vec<Builtin> {
    vec![
        accumulation("sum(x, axis=None, keepdims=False, dtype=None)", "The sum. Integers add in 64 bits.", Tensor::sum),
        accumulation("prod(x, axis=None, keepdims=False, dtype=None)", "The product.", Tensor::prod),
        accumulation("mean(x, axis=None, keepdims=False, dtype=None)", "The arithmetic mean.", Tensor::mean),
        function(
            "var(x, axis=None, ddof=0, keepdims=False)",
            "The variance, over the count less `ddof`.",
            |x: Tensor, axes: Axes, ddof: Operand, keepdims| x.var(axes, ddof, keepdims),
        ),
        function(
            "std(x, axis=None, ddof=0, keepdims=False)",
            "The square root of `var`.",
            |x: Tensor, axes: Axes, ddof: Operand, keepdims| x.std(axes, ddof, keepdims),
        ),
        extreme("max(x, axis=None, keepdims=False)", "The largest, or NaN if there is one.", Tensor::max, BOp::Maximum)
            .alias(&["amax"]),
        extreme(
            "min(x, axis=None, keepdims=False)",
            "The smallest, or NaN if there is one.",
            Tensor::min,
            BOp::Minimum,
        )
        .alias(&["amin"]),
        reduction("argmax(x, axis=None, keepdims=False)", "The position of the first largest or NaN.", Tensor::argmax),
        reduction("argmin(x, axis=None, keepdims=False)", "The position of the first smallest or NaN.", Tensor::argmin),
        reduction("any(x, axis=None, keepdims=False)", "Whether some element is not zero.", Tensor::any),
        reduction("all(x, axis=None, keepdims=False)", "Whether no element is zero.", Tensor::all),
        reduction(
            "logsumexp(x, axis=None, keepdims=False)",
            "`log(sum(exp(x)))`, without overflow.",
            Tensor::logsumexp,
        ),
        reduction("ptp(x, axis=None, keepdims=False)", "`max(x) - min(x)`.", |x, axes, keepdims| {
            x.max(axes.clone(), keepdims) - x.min(axes, keepdims)
        }),
        reduction("count_nonzero(x, axis=None, keepdims=False)", "How many are not zero.", count),
        reduction("nansum(x, axis=None, keepdims=False)", "The sum of what is not NaN.", sum_of_numbers),
        reduction("nanmean(x, axis=None, keepdims=False)", "The mean of what is not NaN.", |x, axes, keepdims| {
            let dtype = x.dtype().map_or(DType::F64, DType::to_float);
            let wide = x.cast(dtype.compute_float());
            (sum_of_numbers(&wide, axes.clone(), keepdims) / count(&x.eq(x), axes, keepdims)).cast(dtype)
        }),
        reduction("nanmax(x, axis=None, keepdims=False)", "The largest that is not NaN.", |x, axes, keepdims| {
            skipping_nan(x, f64::NEG_INFINITY, Tensor::max, axes, keepdims)
        }),
        reduction("nanmin(x, axis=None, keepdims=False)", "The smallest that is not NaN.", |x, axes, keepdims| {
            skipping_nan(x, f64::INFINITY, Tensor::min, axes, keepdims)
        }),
        function("softmax(x, axis=-1)", "`exp(x)`, scaled to a sum of 1.", |x: Tensor, axes: Axes| x.softmax(axes)),
        function("log_softmax(x, axis=-1)", "`log(softmax(x))`, without underflow.", |x: Tensor, axes: Axes| {
            x.log_softmax(axes)
        }),
        function(
            "layer_norm(x, g=None, b=None, eps=1e-5)",
            "`(x - mean) / sqrt(var + eps) * g + b` on the last axis.",
            |x: Tensor, gain: Operand, bias: Operand, eps: Operand| x.layer_norm(gain, bias, eps),
        ),
        function(
            "rms_norm(x, g=None, eps=1e-5)",
            "`x / sqrt(mean(x * x) + eps) * g` on the last axis.",
            |x: Tensor, gain: Operand, eps: Operand| x.rms_norm(gain, eps),
        ),
        function("cumsum(x, axis=None, dtype=None)", "Running sums.", |x, axis: Option<isize>, dtype| {
            in_dtype(x, dtype, |x| x.cumsum(axis))
        }),
        function("diff(x, n=1, axis=-1)", "Each element less the one before it, `n` times over.", differences),
    ]
}

fn count(x: &Tensor, axes: Axes, keepdims: bool) -> Tensor {
    x.is_nonzero().cast(DType::I64).sum(axes, keepdims)
}

fn sum_of_numbers(x: &Tensor, axes: Axes, keepdims: bool) -> Tensor {
    x.isnan().r#where(Literal::Bool(false), x).sum(axes, keepdims)
}

fn skipping_nan(x: &Tensor, loser: f64, reduce: Reduce, axes: Axes, keepdims: bool) -> Tensor {
    if !x.dtype().is_ok_and(DType::is_float) {
        return reduce(x, axes, keepdims);
    }
    let best = reduce(&x.isnan().r#where(Literal::Float(loser), x), axes.clone(), keepdims);
    x.isnan().all(axes, keepdims).r#where(Literal::Float(f64::NAN), best)
}

fn differences(x: Tensor, order: usize, axis: isize) -> Outcome<Tensor> {
    const MAX_ORDER: usize = 64;
    if order > MAX_ORDER {
        return Err(Fault::limit("the order of a difference", MAX_ORDER));
    }
    (0..order).try_fold(x, |x, _| Ok(between(&x, axis, Some(1), None)? - between(&x, axis, None, Some(-1))?))
}
