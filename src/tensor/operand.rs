//! What an op takes besides tensors: numbers that have no dtype until they meet one.

use std::fmt;

use super::{Arg, Tensor};
use crate::{
    dtype::{Constant, DType, Scalar},
    error::{Error, ErrorKind, Result},
};

/// A number with no dtype. It takes that of the tensor it meets, and ends as `bool`, `i64` or `f64` if it meets none.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Literal {
    Bool(bool),
    Int(i128),
    Float(f64),
}

/// An argument of an op. It converts from a tensor or a reference to one, a Rust scalar, a [`Literal`] and `None`.
#[derive(Clone, Debug)]
pub enum Operand {
    /// A tensor, whose dtype takes part in promotion.
    Tensor(Tensor),
    /// A number that is compiled into the code.
    Literal(Literal),
    /// A number that is handed to the code when it runs, so that another value compiles nothing.
    Scalar(Literal),
    /// An optional argument that is left out.
    Absent,
}

impl Literal {
    /// The nearest `f64`.
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Bool(value) => value.into(),
            Self::Int(value) => value as f64,
            Self::Float(value) => value,
        }
    }

    /// The value in `dtype`, rounded once as a cast would. An integer that an integer dtype cannot hold is an error.
    pub fn to_constant(self, dtype: DType) -> Result<Constant> {
        let wide = match self {
            Self::Bool(value) => Constant::new(value),
            Self::Float(value) => Constant::new(value),
            Self::Int(value) if dtype.is_int() => {
                let wrapped = Constant::from_bits(dtype, value as u64);
                let fits = Self::from(wrapped) == self;
                return fits.then_some(wrapped).ok_or_else(|| ErrorKind::LiteralRange { value, dtype }.into());
            }
            Self::Int(value) if dtype == DType::F64 => Constant::new(value as f64),
            Self::Int(value) => Constant::new(round_to_odd(value)),
        };
        Ok(wide.cast(dtype))
    }

    pub(super) fn default_dtype(self) -> DType {
        match self {
            Self::Bool(_) => DType::Bool,
            Self::Int(_) => DType::I64,
            Self::Float(_) => DType::F64,
        }
    }
}

/// Sets the last bit kept if any was lost, so that rounding again to a narrower float is as good as rounding once.
fn round_to_odd(value: i128) -> f64 {
    let magnitude = value.unsigned_abs();
    let lost = (u128::BITS - magnitude.leading_zeros()).saturating_sub(f64::MANTISSA_DIGITS);
    let kept = magnitude >> lost << lost;
    let odd = (kept | u128::from(kept != magnitude) << lost) as f64;
    if value < 0 { -odd } else { odd }
}

impl Operand {
    pub(super) fn number(&self) -> Option<Literal> {
        if let Self::Literal(number) | Self::Scalar(number) = *self { Some(number) } else { None }
    }

    /// The dtype in which the tensors among `operands` meet, if there are any.
    pub(super) fn promoted<'a>(operands: impl IntoIterator<Item = &'a Self>) -> Result<Option<DType>> {
        let (mut floats, mut others) = (Ok(None), Ok(None));
        for operand in operands {
            if let Self::Tensor(tensor) = operand {
                let dtype = tensor.dtype()?;
                let class = if dtype.is_float() { &mut floats } else { &mut others };
                if let &mut Ok(before) = class {
                    *class = dtype.promote(before.unwrap_or(dtype)).map(Some);
                }
            }
        }
        // A float holds any two integers, even those that no integer does.
        floats?.map_or(others, |float| Ok(Some(float)))
    }

    pub(super) fn or(self, default: f64) -> Self {
        if let Self::Absent = self { Self::Literal(Literal::Float(default)) } else { self }
    }

    #[inline]
    pub(super) fn into_arg(self, op: &'static str, dtype: DType) -> Result<Arg> {
        match self {
            Self::Tensor(Tensor(Ok(node))) => Arg::cast(node, dtype),
            Self::Tensor(Tensor(Err(error))) => Err((*error).clone()),
            Self::Literal(number) => number.to_constant(dtype).map(Arg::Constant),
            Self::Scalar(number) => number.to_constant(dtype).map(Arg::Scalar),
            Self::Absent => Err(Error::argument(op, "an operand is missing")),
        }
    }

    pub(super) fn into_tensor(self, op: &'static str, dtype: DType) -> Result<Tensor> {
        Ok(match self.into_arg(op, dtype)? {
            Arg::Node(node) => Tensor(Ok(node)),
            Arg::Constant(value) => Tensor::constant(value),
            Arg::Scalar(value) => Tensor::scalar(value),
        })
    }
}

impl From<Constant> for Literal {
    #[inline]
    fn from(value: Constant) -> Self {
        match value.dtype() {
            DType::Bool => Self::Bool(value.get()),
            dtype if dtype.is_float() => Self::Float(value.get()),
            dtype if dtype.is_signed_int() => Self::Int(value.get::<i64>().into()),
            _ => Self::Int(value.bits().into()),
        }
    }
}

impl<T: Scalar> From<T> for Literal {
    fn from(value: T) -> Self {
        Constant::new(value).into()
    }
}

impl<T: Scalar> From<T> for Operand {
    fn from(value: T) -> Self {
        Self::Scalar(value.into())
    }
}

macro_rules! from_sizes {
    ($($type:ty),*) => {$(
        impl From<$type> for Literal {
            fn from(value: $type) -> Self {
                Self::Int(value as i128)
            }
        }

        impl From<$type> for Operand {
            fn from(value: $type) -> Self {
                Self::Scalar(value.into())
            }
        }
    )*};
}
from_sizes!(usize, isize);

impl From<Literal> for Operand {
    fn from(number: Literal) -> Self {
        Self::Literal(number)
    }
}

impl From<Tensor> for Operand {
    fn from(tensor: Tensor) -> Self {
        Self::Tensor(tensor)
    }
}

impl From<&Tensor> for Operand {
    fn from(tensor: &Tensor) -> Self {
        Self::Tensor(tensor.clone())
    }
}

impl From<Option<&Tensor>> for Operand {
    fn from(tensor: Option<&Tensor>) -> Self {
        tensor.map_or(Self::Absent, Self::from)
    }
}

/// The constant that a literal ends as when it meets no tensor.
impl From<Literal> for Tensor {
    #[track_caller]
    fn from(number: Literal) -> Self {
        Self::defer(number.to_constant(number.default_dtype()).map(Self::constant))
    }
}

/// As Python writes it.
impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Bool(value) => f.write_str(if value { "True" } else { "False" }),
            Self::Int(value) => write!(f, "{value}"),
            Self::Float(value) => f.write_str(&super::display::scalar(Constant::new(value), None)),
        }
    }
}
