//! A program's result, as tensors or as text.

use std::fmt::{self, Write};

use super::{
    diagnostic::Diagnostic,
    object::{Brackets, Object},
};
use crate::{
    error::{Error, Result},
    float_env::DefaultFloatEnv,
    tensor::Tensor,
};

/// What an expression gives: a tensor, a number, a tuple, a list, a string, a dtype or a function.
///
/// Its tensors may not be evaluated yet. [`Session::show`](super::Session::show) evaluates and prints them.
#[derive(Clone)]
pub struct Value(pub(super) Object);

impl Value {
    /// One tensor for each item of a tuple, or else one in all. Numbers and lists end as `bool`, `i64` or `f64`.
    pub fn tensors(&self) -> Result<Vec<Tensor>> {
        let refuse = |fault| Error::argument("result", Diagnostic::from(fault).to_string());
        self.0.untupled().iter().map(|item| item.to_tensor(None).map_err(refuse)).collect()
    }

    /// The tensor, if it is one.
    pub fn as_tensor(&self) -> Option<&Tensor> {
        if let Object::Tensor(tensor) = &self.0 { Some(tensor) } else { None }
    }

    /// One short line, such as `f32[2, 3]`. It evaluates nothing.
    pub fn summary(&self) -> String {
        let _environment = DefaultFloatEnv::enter();
        match &self.0 {
            Object::Tensor(tensor) => match (tensor.dtype(), tensor.shape()) {
                (Ok(dtype), Ok(shape)) => format!("{dtype}{shape:?}"),
                _ => self.0.kind().into(),
            },
            Object::Sequence(sequence) => format!("{} of {}", self.0.kind(), sequence.items().len()),
            other => other.to_string(),
        }
    }
}

impl From<Tensor> for Value {
    fn from(tensor: Tensor) -> Self {
        Self(tensor.into())
    }
}

/// The same as [`Value::summary`].
impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.summary())
    }
}

impl Object {
    /// All the tensors in these values.
    pub fn tensors_in(objects: &[Self]) -> Vec<&Tensor> {
        let (mut tensors, mut waiting) = (Vec::new(), vec![objects]);
        while let Some(objects) = waiting.pop() {
            for object in objects {
                match object {
                    Self::Tensor(tensor) => tensors.push(tensor),
                    Self::Sequence(sequence) => waiting.push(sequence.items()),
                    _ => {}
                }
            }
        }
        tensors
    }
}

/// As Python prints it.
impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => f.write_str("None"),
            Self::Ellipsis => f.write_str("..."),
            Self::Number(number) => write!(f, "{number}"),
            Self::Tensor(tensor) => write!(f, "{tensor}"),
            Self::Text(text) => write!(f, "'{}'", text.escape_debug()),
            Self::DType(dtype) => write!(f, "{dtype}"),
            Self::Sequence(sequence) => {
                // No item prints a NUL, so it holds the place of a separator until the last item is known.
                let (items, mut joined) = (sequence.items(), String::new());
                items.iter().try_for_each(|item| write!(joined, "{item}\0"))?;
                joined.pop();
                let separator = if joined.contains('\n') { ",\n " } else { ", " };
                let joined = joined.replace('\n', "\n ").replace('\0', separator);
                match sequence.brackets {
                    Brackets::List => write!(f, "[{joined}]"),
                    Brackets::Tuple if items.len() == 1 => write!(f, "({joined},)"),
                    Brackets::Tuple => write!(f, "({joined})"),
                }
            }
            Self::Slice(range) => write!(f, "{range}"),
            Self::Module(_) => f.write_str("<module>"),
            Self::Builtin(builtin) | Self::Method(builtin, _) => write!(f, "<function {}>", builtin.signature),
            Self::Function(definition) => write!(f, "<function {}>", definition.signature.name.escape_debug()),
            #[cfg(feature = "io")]
            Self::File(file) => {
                let names: Vec<_> = file.names().map(|name| Self::from(name).to_string()).collect();
                write!(f, "<file of {}>", names.join(", "))
            }
        }
    }
}
