//! The text language: NumPy's expressions, evaluated lazily to [`Tensor`](crate::Tensor)s.
//!
//! A [`Session`] runs programs on data. [`Graph::parse`](crate::Graph::parse) and
//! [`Engine::compile`](crate::Engine::compile) turn one into a graph or kernel for inputs of any shape.
#![forbid(unsafe_code)]

mod argument;
mod array;
mod attribute;
mod call;
mod context;
mod diagnostic;
mod index;
mod kernel;
mod library;
mod literal;
mod machine;
mod object;
mod operator;
mod scope;
mod session;
mod syntax;
mod value;

pub use diagnostic::Diagnostic;
pub use library::Help;
pub use session::Session;
pub use syntax::{MAX_PROGRAM_BYTES, open_brackets, quote_name};
pub use value::Value;

#[cfg(doctest)]
#[doc = include_str!("../../docs/language.md")]
struct Manual;
