//! Text to postfix code. The code is flat, so running and dropping it need no recursion.

mod expression;
mod lexer;
mod parser;
mod refusal;
mod statement;
mod word;

use std::sync::Arc;

pub use lexer::{open_brackets, quote_name};
pub(super) use statement::{parse, parse_signature};

use super::{diagnostic::Span, object::Object};
use crate::ops::{BOp, UOp};

/// The size of the longest program, in bytes.
pub const MAX_PROGRAM_BYTES: usize = 16 << 20;

/// How deep brackets, signs and powers may nest.
const MAX_NESTING: usize = 200;

pub(super) type Name = Arc<str>;
pub(super) type Code = Vec<(Step, Span)>;

/// One step on a stack of values.
pub(super) enum Step {
    Push(Object),
    /// A variable, function or constant. The parts after a dot belong to the name, or are attributes.
    Load {
        path: Name,
        called: bool,
    },
    Attribute(Name),
    Unary(UOp),
    Binary(Operator),
    Tuple(usize),
    List(usize),
    /// Joins a start, a stop and a step.
    Slice,
    Index,
    /// The callee lies under its arguments.
    Call(Box<[(Passing, Span)]>),
    Duplicate,
    /// Replaces a sequence with its items, the first on top.
    Unpack(usize),
    /// `name[i][j] op= value`. The value lies under the indices.
    Store {
        name: Name,
        indices: u32,
        operator: Option<Operator>,
    },
    Delete(Name),
    Define(Arc<Definition>),
    /// Drops the value of an expression that is not the last statement.
    Discard,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Operator {
    Scalar(BOp),
    Matmul,
}

/// How a call gives an argument.
pub(super) enum Passing {
    Position,
    /// `*items`.
    Spread,
    Keyword(Name),
}

/// `f(x, a=1)`.
pub(super) struct Signature {
    pub name: Name,
    pub parameters: Vec<Parameter>,
}

pub(super) struct Parameter {
    pub name: Name,
    pub takes: Takes,
}

pub(super) enum Takes {
    /// One argument, or else the default.
    One(Option<Object>),
    /// `*name`: the other positional arguments.
    Rest,
    /// `**name`: the other keyword arguments.
    Keywords,
}

/// `f(x) = body`.
pub(super) struct Definition {
    pub signature: Signature,
    pub body: Code,
    pub text: String,
    header_length: usize,
}

impl Definition {
    /// The text before the `=`.
    pub fn header(&self) -> &str {
        &self.text[..self.header_length]
    }
}
