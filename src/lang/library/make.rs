//! Functions that make arrays.

use super::builtin::{Builtin, function};
use crate::{
    dtype::DType,
    lang::{
        argument::{Argument, Shape},
        context::Context,
        diagnostic::{Fault, Outcome},
        object::Object,
    },
    tensor::{Literal, Tensor},
};

/// A shape as `(2, 3)` or as `2, 3`, and the dtype that may follow it.
pub(super) struct Sizes(pub Vec<usize>, Option<DType>);

impl Argument for Sizes {
    fn of(rest: &Object, context: &Context) -> Outcome<Self> {
        match rest.untupled() {
            [sizes @ .., last @ (Object::DType(_) | Object::Text(_) | Object::Builtin(_))] => {
                Ok(Self(Shape::of(&Object::tuple(sizes.to_vec())?, context)?.0, Some(DType::of(last, context)?)))
            }
            _ => Ok(Self(Shape::of(rest, context)?.0, None)),
        }
    }
}

impl Sizes {
    pub fn dtype(&self, keyword: Option<DType>) -> DType {
        or_f32(self.1.or(keyword))
    }
}

pub(super) fn or_f32(dtype: Option<DType>) -> DType {
    dtype.unwrap_or(DType::F32)
}

pub(super) fn functions() -> Vec<Builtin> {
    let data = [
        function("zeros(*shape, dtype='f32')", "An array of zeros.", |sizes: Sizes, dtype| {
            Tensor::zeros(&sizes.0, sizes.dtype(dtype))
        })
        .alias(&["empty"]),
        function("ones(*shape, dtype='f32')", "An array of ones.", |sizes: Sizes, dtype| {
            Tensor::ones(&sizes.0, sizes.dtype(dtype))
        }),
        function(
            "full(shape, fill_value, dtype=None)",
            "An array of one value. A number gives f32, and a bool or an array its own dtype.",
            |Shape(shape), value: Object, dtype: Option<DType>| {
                let dtype = dtype.map_or_else(|| filled_dtype(&value), Ok)?;
                full(&shape, value, dtype)
            },
        ),
        function("zeros_like(x, dtype=None)", "Zeros with the shape and dtype of `x`.", |x, dtype| {
            full_like(x, false.into(), dtype)
        })
        .alias(&["empty_like"]),
        function("ones_like(x, dtype=None)", "Ones with the shape and dtype of `x`.", |x, dtype| {
            full_like(x, true.into(), dtype)
        }),
        function("full_like(x, fill_value, dtype=None)", "One value with the shape and dtype of `x`.", full_like),
        function(
            "arange(start, stop=None, step=1, dtype=None)",
            "Steps from `start` to before `stop`, or from 0 if there is one bound. The dtype follows the arguments.",
            |start: Literal, stop: Option<Literal>, step: Literal, dtype: Option<DType>| match stop {
                Some(stop) => Tensor::arange(start, stop, step, dtype),
                None => Tensor::arange(0, start, step, dtype),
            },
        )
        .alias(&["range"]),
        function(
            "linspace(start, stop, num=50, endpoint=True, dtype='f32')",
            "`num` evenly spaced values.",
            |start, stop, count, endpoint, dtype| Tensor::linspace(start, stop, count, endpoint, or_f32(dtype)),
        ),
        function(
            "logspace(start, stop, num=50, base=10.0, dtype='f32')",
            "`base ** linspace(start, stop, num)`.",
            |start, stop, count, base: f64, dtype| {
                Tensor::constant(base).pow(Tensor::linspace(start, stop, count, true, DType::F64)).cast(or_f32(dtype))
            },
        ),
        function(
            "eye(N, M=None, k=0, dtype='f32')",
            "A matrix with ones on its diagonal `k`.",
            |rows, columns: Option<usize>, k, dtype| Tensor::eye(rows, columns.unwrap_or(rows), k, or_f32(dtype)),
        ),
        function("identity(n, dtype='f32')", "The identity matrix.", |n, dtype| Tensor::eye(n, n, 0, or_f32(dtype))),
    ];
    let array = function(
        "array(x, dtype=None)",
        "A number or nested list as an array: of bool, i64 or f64, unless a dtype is given.",
        |x: Object, dtype: Option<DType>| x.to_tensor(dtype),
    );
    data.into_iter().map(Builtin::makes_data).chain([array.alias(&["asarray", "tensor"])]).collect()
}

/// NumPy would give a number 64 bits, so one that f32 would spoil is refused.
fn filled_dtype(value: &Object) -> Outcome<DType> {
    let (fits, wide) = match *value {
        Object::Number(Literal::Int(whole)) => {
            let size = whole.unsigned_abs();
            (size.unbounded_shr(size.trailing_zeros()) < 1 << f32::MANTISSA_DIGITS, DType::I64)
        }
        Object::Number(Literal::Float(real)) => {
            let narrow = real as f32;
            (narrow.is_finite() == real.is_finite() && (narrow == 0.0) == (real == 0.0), DType::F64)
        }
        _ => return Ok(value.to_tensor(None)?.dtype()?),
    };
    if !fits {
        let fault = Fault::new(format!("full: {value} does not fit f32, which is the default dtype"));
        return Err(fault.help(format!("write dtype='{wide}', or dtype='f32' to round it")));
    }
    Ok(DType::F32)
}

fn full(shape: &[usize], value: Object, dtype: DType) -> Outcome<Tensor> {
    Ok(Tensor::full(shape, value.to_tensor(Some(dtype))?, dtype))
}

fn full_like(x: Tensor, value: Object, dtype: Option<DType>) -> Outcome<Tensor> {
    let dtype = dtype.unwrap_or(x.dtype()?);
    if !x.is_symbolic() {
        return full(x.shape()?, value, dtype);
    }
    // A choice between equals takes the shape of `x` without knowing it.
    let value = value.to_tensor(Some(dtype))?;
    Ok(x.isnan().r#where(&value, &value))
}
