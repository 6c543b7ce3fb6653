//! `value.name`.

use super::{
    diagnostic::{Fault, Outcome, quoted},
    library,
    object::{Module, Object},
};
use crate::{
    dtype::{Constant, DType},
    tensor::{Literal, Tensor},
};

const OF_ARRAYS: [&str; 9] = ["T", "mT", "shape", "dtype", "ndim", "size", "itemsize", "nbytes", "real"];

pub(super) fn get(object: Object, name: &str) -> Outcome<Object> {
    let missing = || Fault::new(format!("{} has no attribute {}", object.kind(), quoted(name)));
    match object {
        Object::Module(module) => library::member(module, name).ok_or_else(|| library::missing(name, missing())),
        Object::Builtin(builtin) if builtin.name() == "onnx" => Ok(Object::Method(builtin, Object::from(name).into())),
        Object::DType(dtype) => of_dtype(dtype, name).ok_or_else(missing),
        #[cfg(feature = "io")]
        Object::File(file) if name == "files" => Object::list(file.names()),
        #[cfg(feature = "io")]
        Object::File(_) => match library::global(name) {
            Some(Object::Builtin(keys)) if name == "keys" => Ok(Object::Method(keys, object.into())),
            _ => Err(missing().help("file.keys() lists the names, and file['name'] reads an array")),
        },
        Object::Tensor(_) | Object::Number(_) if OF_ARRAYS.contains(&name) => of_array(&object.to_tensor(None)?, name),
        // Any function is a method of its first argument.
        Object::Tensor(_) | Object::Number(_) => match library::member(Module::Numpy, name) {
            Some(Object::Builtin(builtin)) => Ok(Object::Method(builtin, object.into())),
            _ => Err(library::missing(name, missing()).suggest(name, OF_ARRAYS)),
        },
        Object::Sequence(_) => Err(missing().help("make it an array first, as in array([1, 2]).sum()")),
        _ => Err(missing()),
    }
}

fn of_array(x: &Tensor, name: &str) -> Outcome<Object> {
    let size = || x.shape().map(|shape| shape.iter().product::<usize>());
    match name {
        "T" => x.transpose(..).into(),
        "mT" => x.swapaxes(-1, -2).into(),
        "shape" => Object::tuple(x.shape()?.iter().copied())?,
        "dtype" => Object::DType(x.dtype()?),
        "ndim" => x.shape()?.len().into(),
        "size" => size()?.into(),
        "itemsize" => x.dtype()?.size().into(),
        "nbytes" => (size()? * x.dtype()?.size()).into(),
        _ => x.clone().into(),
    }
    .checked()
}

/// A dtype also answers for NumPy's `finfo` and `iinfo`.
fn of_dtype(dtype: DType, name: &str) -> Option<Object> {
    let number = |value: Constant| Literal::from(value).into();
    Some(match name {
        "name" => dtype.name().into(),
        "itemsize" => dtype.size().into(),
        "bits" => (dtype.bits() as usize).into(),
        "min" => number(dtype.lowest()),
        "max" => number(dtype.highest()),
        "eps" if dtype.is_float() => number(dtype.epsilon()),
        "tiny" | "smallest_normal" if dtype.is_float() => {
            let fraction_bits = -dtype.epsilon().get::<f64>().log2().round() as u32;
            number(Constant::from_bits(dtype, 1 << fraction_bits))
        }
        _ => return None,
    })
}
