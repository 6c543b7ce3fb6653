//! Python's own functions, and those that give its numbers and lists.

use super::builtin::{Builtin, function};
use crate::{
    allocation,
    dtype::{Constant, DType},
    lang::{
        argument::Argument,
        attribute,
        context::Context,
        diagnostic::{Fault, Outcome, quoted},
        literal::too_large,
        object::{Object, Sequence},
        syntax::Name,
    },
    tensor::{Literal, Tensor},
};

pub(super) fn functions() -> Vec<Builtin> {
    let attribute = |name| move |x: Tensor| attribute::get(x.into(), name);
    vec![
        function("print(*values, sep=' ')", "Evaluates values and prints them on one line.", print),
        function("len(x)", "The size of the first axis, or the number of items.", |x: Object| x.length()),
        function("shape(x)", "`x.shape`: a tuple of the axes' sizes.", attribute("shape")),
        function("ndim(x)", "`x.ndim`: the number of axes.", attribute("ndim")),
        function("size(x)", "`x.size`: the number of elements.", attribute("size")).alias(&["numel"]),
        function("item(x)", "An array's one element, as a number with no dtype.", |x: Literal| x),
        function("float(x)", "One element or a string as a float with no dtype. As a dtype it is f64.", float),
        function("int(x)", "One element, truncated to an integer with no dtype. As a dtype it is i64.", integer),
        function("tolist(x)", "The elements as nested lists of numbers.", |context: &mut Context, x: Tensor| {
            let shape = x.shape()?;
            Sequence::check_length(shape.iter().map(|&size| size.max(1)).product())?;
            nested(shape, &context.elements(&x)?)
        }),
        function("tuple(x)", "The items of a list, or the rows of an array, as a tuple.", |x: Vec<Object>| {
            Object::tuple(x)
        }),
        function("list(x)", "The items of a tuple, or the rows of an array, as a list.", |x: Vec<Object>| {
            Object::list(x)
        }),
        function(
            "dtype(name)",
            "A dtype, with the attributes `bits`, `itemsize`, `min`, `max`, `eps` and `tiny`.",
            |dtype: DType| Object::DType(dtype),
        )
        .alias(&["finfo", "iinfo"]),
    ]
}

fn print(context: &mut Context, values: Vec<Object>, separator: Name) -> Outcome<Object> {
    context.force_all(&Object::tensors_in(&values))?;
    let show = |value: &Object| if let Object::Text(text) = value { text.to_string() } else { value.to_string() };
    let line = values.iter().map(show).collect::<Vec<_>>().join(&separator);
    let inert = |character: char| match character.is_control() && !matches!(character, '\n' | '\t') {
        true => character.escape_debug().to_string(),
        false => character.into(),
    };
    if let Some(printer) = &context.printer {
        printer(&line.chars().map(inert).collect::<String>());
    }
    Ok(Object::None)
}

fn float(context: &mut Context, x: Object) -> Outcome<Literal> {
    let value = match &x {
        Object::Text(text) => text.trim().parse().map_err(|_| Fault::new(format!("{} is not a number", quoted(text)))),
        _ => f64::of(&x, context),
    };
    value.map(Literal::Float).map_err(|fault| fault.about("float"))
}

fn integer(x: Literal) -> Outcome<Literal> {
    match x {
        Literal::Float(value) if !value.is_finite() => Err(Fault::new(format!("{x} is no integer"))),
        Literal::Float(value) if value.abs() >= i128::MAX as f64 => Err(too_large()),
        Literal::Int(_) => Ok(x),
        _ => Ok(Literal::Int(x.to_f64() as i128)),
    }
}

fn nested(shape: &[usize], elements: &[Constant]) -> Outcome<Object> {
    let [rows, inner @ ..] = shape else { return Ok(Literal::from(elements[0]).into()) };
    if inner.is_empty() {
        return Object::list(elements.iter().map(|&element| Literal::from(element)));
    }
    let size: usize = inner.iter().product();
    Object::list(allocation::try_collect((0..*rows).map(|row| nested(inner, &elements[row * size..][..size])))?)
}
