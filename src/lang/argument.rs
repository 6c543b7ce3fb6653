//! The Rust types in which built-in functions take their arguments.

use super::{
    context::Context,
    diagnostic::{Fault, Outcome},
    object::Object,
    syntax::Name,
};
use crate::{
    allocation,
    dtype::DType,
    graph::{Axes, check_shape},
    tensor::{Literal, Operand, Tensor},
};

pub(super) trait Argument: Sized {
    fn of(object: &Object, context: &Context) -> Outcome<Self>;
}

impl Argument for Object {
    fn of(object: &Object, _: &Context) -> Outcome<Self> {
        Ok(object.clone())
    }
}

impl Argument for Tensor {
    fn of(object: &Object, _: &Context) -> Outcome<Self> {
        object.to_tensor(None)
    }
}

impl Argument for Operand {
    fn of(object: &Object, _: &Context) -> Outcome<Self> {
        if let Object::None = object { Ok(Self::Absent) } else { object.to_operand() }
    }
}

/// An array of one element will do, and is evaluated.
impl Argument for Literal {
    fn of(object: &Object, context: &Context) -> Outcome<Self> {
        match object {
            &Object::Number(number) => Ok(number),
            Object::Tensor(tensor) if tensor.shape()?.iter().all(|&size| size == 1) => {
                Ok(context.elements(tensor)?[0].into())
            }
            other => Err(other.is_not("one number")),
        }
    }
}

impl Argument for f64 {
    fn of(object: &Object, context: &Context) -> Outcome<Self> {
        Literal::of(object, context).map(|number| number.to_f64())
    }
}

impl Argument for bool {
    fn of(object: &Object, context: &Context) -> Outcome<Self> {
        f64::of(object, context).map(|number| number != 0.0).map_err(|_| object.is_not("True or False"))
    }
}

impl Argument for i128 {
    fn of(object: &Object, context: &Context) -> Outcome<Self> {
        if !matches!(object, Object::Number(_) | Object::Tensor(_)) {
            return Err(object.is_not("an integer"));
        }
        match Literal::of(object, context)? {
            Literal::Int(value) => Ok(value),
            float @ Literal::Float(_) => Err(Object::from(float).is_not("an integer").help("use `//` or int(x)")),
            other => Err(Object::from(other).is_not("an integer")),
        }
    }
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl Argument for $type {
            fn of(object: &Object, context: &Context) -> Outcome<Self> {
                let value = i128::of(object, context)?;
                let cause = if value < 0 && Self::MIN == 0 { "negative" } else { "too large" };
                value.try_into().map_err(|_| Fault::new(format!("{value} is {cause}")))
            }
        }
    )*};
}
integers!(isize, usize, u64, i64);

impl Argument for Name {
    fn of(object: &Object, _: &Context) -> Outcome<Self> {
        if let Object::Text(text) = object { Ok(text.clone()) } else { Err(object.is_not("a string")) }
    }
}

/// Our names for dtypes, and NumPy's.
pub(super) fn dtype_named(name: &str) -> crate::error::Result<DType> {
    match name {
        "half" => Ok(DType::F16),
        "single" => Ok(DType::F32),
        "double" | "float" => Ok(DType::F64),
        "int" | "int_" | "intp" => Ok(DType::I64),
        _ => name.parse(),
    }
}

/// NumPy's codes, such as `f4` and `<i8`, count bytes.
fn advise_bits(name: &str, fault: Fault) -> Fault {
    match *name.trim_start_matches(['<', '>', '=', '|']).as_bytes() {
        [kind @ (b'f' | b'i' | b'u'), bytes @ b'1'..=b'8']
            if let Ok(dtype) = format!("{}{}", kind as char, (bytes - b'0') * 8).parse::<DType>() =>
        {
            fault.help(format!("our names count bits, not bytes as NumPy's codes do: write '{dtype}'"))
        }
        _ => fault,
    }
}

impl Argument for DType {
    fn of(object: &Object, _: &Context) -> Outcome<Self> {
        match object {
            &Object::DType(dtype) => Ok(dtype),
            Object::Text(name) => dtype_named(name).map_err(|error| advise_bits(name, error.into())),
            Object::Builtin(builtin) if let Ok(dtype) = dtype_named(builtin.name()) => Ok(dtype),
            other => Err(other.is_not("a dtype, such as 'f32'")),
        }
    }
}

impl<T: Argument> Argument for Option<T> {
    fn of(object: &Object, context: &Context) -> Outcome<Self> {
        if let Object::None = object { Ok(None) } else { T::of(object, context).map(Some) }
    }
}

impl<T: Argument> Argument for Vec<T> {
    fn of(object: &Object, context: &Context) -> Outcome<Self> {
        allocation::try_collect(object.items()?.iter().map(|item| T::of(item, context)))
    }
}

impl<A: Argument, B: Argument> Argument for (A, B) {
    fn of(object: &Object, context: &Context) -> Outcome<Self> {
        match object.length()? {
            2 => object.items().and_then(|items| Ok((A::of(&items[0], context)?, B::of(&items[1], context)?))),
            length => Err(Fault::new(format!("expected 2 items, found {length}"))),
        }
    }
}

/// Integers given as `3`, as `(3, 4)`, or to a `*rest` parameter in either way. `None` is none of them.
pub(super) struct Integers<T>(pub Vec<T>);

impl<T: Argument> Argument for Integers<T> {
    fn of(object: &Object, context: &Context) -> Outcome<Self> {
        match object {
            Object::None => Ok(Self(Vec::new())),
            Object::Sequence(sequence) if let [only] = sequence.items() => Self::of(only, context),
            _ if object.length().is_ok() => Vec::of(object, context).map(Self),
            _ => T::of(object, context).map(|only| Self(vec![only])),
        }
    }
}

/// Sizes whose product does not overflow.
pub(super) struct Shape(pub Vec<usize>);

impl Argument for Shape {
    fn of(object: &Object, context: &Context) -> Outcome<Self> {
        let Integers(sizes) = Integers::of(object, context)?;
        Ok(check_shape(&sizes).map(|()| Self(sizes))?)
    }
}

impl Argument for Axes {
    fn of(object: &Object, context: &Context) -> Outcome<Self> {
        if let Object::None = object {
            return Ok(Self::All);
        }
        Integers::<isize>::of(object, context).map(|Integers(axes)| axes[..].into())
    }
}
