//! The values that a program handles.

use std::sync::Arc;

use super::{
    diagnostic::{Fault, Outcome},
    library::Builtin,
    syntax::{Definition, Name},
};
use crate::{
    allocation,
    dtype::DType,
    graph::Index,
    tensor::{Literal, Tensor},
};

/// How deep lists and tuples may nest. Code that walks them recurses.
const MAX_DEPTH: usize = 64;

/// The most items in a list or tuple, counting those of inner ones each time that they occur.
const MAX_ITEMS: usize = 1 << 23;

#[derive(Clone)]
pub(super) enum Object {
    None,
    Ellipsis,
    /// It has no dtype until it meets a tensor.
    Number(Literal),
    Tensor(Tensor),
    Text(Name),
    DType(DType),
    Sequence(Arc<Sequence>),
    Slice(Arc<Index>),
    Module(Module),
    Builtin(&'static Builtin),
    /// A built-in function that has its first argument.
    Method(&'static Builtin, Arc<Object>),
    Function(Arc<Definition>),
    #[cfg(feature = "io")]
    File(Arc<crate::io::TensorFile>),
}

/// Prefixes such as `np.`. They all lead to the one set of functions.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Module {
    Numpy,
    Random,
}

impl Module {
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "np" | "numpy" | "math" | "scipy" | "special" | "linalg" => Some(Self::Numpy),
            "random" => Some(Self::Random),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Brackets {
    Tuple,
    List,
}

pub(super) struct Sequence {
    pub brackets: Brackets,
    items: Vec<Object>,
    depth: usize,
    weight: usize,
}

impl Sequence {
    pub fn items(&self) -> &[Object] {
        &self.items
    }

    /// The number of items, with those of inner lists.
    pub fn weight(&self) -> usize {
        self.weight
    }

    pub fn check_length(length: usize) -> Outcome<()> {
        if length > MAX_ITEMS {
            return Err(Fault::limit("the number of items in a list", MAX_ITEMS).help("use an array"));
        }
        Ok(())
    }

    pub fn extend(&mut self, items: impl IntoIterator<Item = Object>) -> Outcome<()> {
        let items = items.into_iter();
        Self::check_length(items.size_hint().0)?;
        allocation::reserve(&mut self.items, items.size_hint().0)?;
        for item in items {
            let item = self.admit(item)?;
            self.items.push(item);
        }
        Ok(())
    }

    /// `self[at] = item`. The depth stays as great as it ever was.
    pub fn replace(&mut self, at: usize, item: Object) -> Outcome<()> {
        self.weight -= 1 + if let Object::Sequence(old) = &self.items[at] { old.weight } else { 0 };
        self.items[at] = self.admit(item)?;
        Ok(())
    }

    /// Counts a new item against the limits.
    fn admit(&mut self, item: Object) -> Outcome<Object> {
        self.weight += 1;
        if let Object::Sequence(inner) = &item {
            self.weight += inner.weight;
            self.depth = self.depth.max(inner.depth + 1);
        }
        Self::check_length(self.weight)?;
        if self.depth > MAX_DEPTH {
            return Err(Fault::limit("the depth of a list", MAX_DEPTH));
        }
        item.checked()
    }

    /// The sequence to change: itself if nothing else holds it, and else a copy.
    pub fn make_own(sequence: &mut Arc<Self>) -> Outcome<&mut Self> {
        if Arc::get_mut(sequence).is_none() {
            *sequence = Arc::new(Self { items: allocation::collect(sequence.items.iter().cloned())?, ..**sequence });
        }
        Ok(Arc::get_mut(sequence).expect("it has one owner"))
    }
}

impl Object {
    pub fn sequence(brackets: Brackets, items: impl IntoIterator<Item = impl Into<Self>>) -> Outcome<Self> {
        let mut sequence = Sequence { brackets, items: Vec::new(), depth: 1, weight: 0 };
        sequence.extend(items.into_iter().map(Into::into)).map(|()| Self::Sequence(Arc::new(sequence)))
    }

    pub fn tuple(items: impl IntoIterator<Item = impl Into<Self>>) -> Outcome<Self> {
        Self::sequence(Brackets::Tuple, items)
    }

    pub fn list(items: impl IntoIterator<Item = impl Into<Self>>) -> Outcome<Self> {
        Self::sequence(Brackets::List, items)
    }

    /// The items of a tuple, or else the value alone.
    pub fn untupled(&self) -> &[Self] {
        match self {
            Self::Sequence(sequence) if sequence.brackets == Brackets::Tuple => sequence.items(),
            other => std::slice::from_ref(other),
        }
    }

    /// The items of a list or tuple, or the rows of an array.
    pub fn items(&self) -> Outcome<Vec<Self>> {
        match self {
            Self::Sequence(sequence) => Ok(allocation::collect(sequence.items.iter().cloned())?),
            Self::Tensor(tensor) => {
                let rows = self.length()?;
                Sequence::check_length(rows)?;
                Ok(allocation::collect((0..rows as isize).map(|row| tensor.slice(&[Index::At(row)]).into()))?)
            }
            other => Err(other.is_not("a list, a tuple or an array")),
        }
    }

    pub fn length(&self) -> Outcome<usize> {
        let length = match self {
            Self::Sequence(sequence) => Some(sequence.items.len()),
            Self::Tensor(tensor) => tensor.shape()?.first().copied(),
            _ => None,
        };
        length.ok_or_else(|| self.is_not("a list, a tuple or an array with an axis"))
    }

    /// A failed op gives a tensor that holds its error. This brings the error out.
    pub fn checked(self) -> Outcome<Self> {
        if let Self::Tensor(tensor) = &self {
            tensor.check()?;
        }
        Ok(self)
    }

    pub fn is_callable(&self) -> bool {
        matches!(self, Self::Builtin(_) | Self::Method(..) | Self::Function(_) | Self::DType(_))
    }

    /// What it is, for messages.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::None => "None",
            Self::Ellipsis => "`...`",
            Self::Number(Literal::Bool(_)) => "a bool",
            Self::Number(Literal::Int(_)) => "an integer",
            Self::Number(Literal::Float(_)) => "a float",
            Self::Tensor(tensor) if tensor.shape().is_ok_and(<[_]>::is_empty) => "an array of rank 0",
            Self::Tensor(_) => "an array",
            Self::Text(_) => "a string",
            Self::DType(_) => "a dtype",
            Self::Sequence(sequence) if sequence.brackets == Brackets::List => "a list",
            Self::Sequence(_) => "a tuple",
            Self::Slice(_) => "a slice",
            Self::Module(_) => "a module",
            Self::Builtin(_) | Self::Method(..) | Self::Function(_) => "a function",
            #[cfg(feature = "io")]
            Self::File(_) => "a file of arrays",
        }
    }

    pub fn is_not(&self, wanted: &str) -> Fault {
        let fault = Fault::new(format!("expected {wanted}, found {}", self.kind()));
        match self {
            Self::Builtin(builtin) => fault.help(format!("call it, as in {}", builtin.signature)),
            Self::Method(builtin, _) => fault.help(format!("call it, as in x.{}()", builtin.name())),
            Self::Function(definition) => fault.help(format!("call it: {}", definition.header())),
            #[cfg(feature = "io")]
            Self::File(_) => fault.help("pick one by name, as in load(path, 'name'); load(path).files lists them"),
            _ => fault,
        }
    }
}

impl From<Tensor> for Object {
    fn from(tensor: Tensor) -> Self {
        Self::Tensor(tensor)
    }
}

impl From<Literal> for Object {
    fn from(literal: Literal) -> Self {
        Self::Number(literal)
    }
}

impl From<bool> for Object {
    fn from(value: bool) -> Self {
        Literal::Bool(value).into()
    }
}

impl From<usize> for Object {
    fn from(value: usize) -> Self {
        Literal::Int(value as i128).into()
    }
}

impl From<&str> for Object {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}
