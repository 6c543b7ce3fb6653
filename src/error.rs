//! The one error type.
#![forbid(unsafe_code)]

use std::{fmt, panic::Location};

use crate::dtype::DType;

/// The result of anything here that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, and where the caller asked for it.
#[derive(Clone)]
pub struct Error(Box<(ErrorKind, Option<&'static Location<'static>>)>);

/// The cause of an [`Error`], with its facts as fields.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum ErrorKind {
    #[error("unknown dtype {name:?}\nhelp: the dtypes are {}", DType::ALL.map(DType::name).join(", "))]
    UnknownDType { name: String },

    #[error("no dtype holds both {left} and {right}\nhelp: cast one of them, as in cast(x, 'i64')")]
    Promotion { left: DType, right: DType },

    #[error(
        "{value} does not fit {dtype}, which holds {} to {}\nhelp: cast the tensor to a wider dtype first",
        dtype.lowest(),
        dtype.highest()
    )]
    LiteralRange { value: i128, dtype: DType },

    #[error("{op} is not defined on {dtype}\nhelp: it takes {accepted}")]
    UnsupportedDType { op: &'static str, dtype: DType, accepted: &'static str },

    #[error("cannot {op} {left} and {right}: in a graph, operands share a dtype\nhelp: cast one of them")]
    MixedDTypes { op: &'static str, left: DType, right: DType },

    #[error(
        "cannot {op} shapes {lhs:?} and {rhs:?}: axis {axis} is {left} on the left and {right} on the right\n\
         help: shapes line up from the last axis; sizes must match, or one must be 1"
    )]
    Broadcast { op: &'static str, lhs: Vec<usize>, rhs: Vec<usize>, axis: isize, left: usize, right: usize },

    /// An op's arguments do not fit each other or its operands.
    #[error("{op}: {cause}")]
    Argument { op: &'static str, cause: String },

    /// A buffer or layout does not fit the kernel that it was given to.
    #[error("{role} {index}: {cause}")]
    Buffer { role: &'static str, index: usize, cause: String },

    #[error("{what} is over the limit of {limit}")]
    Limit { what: String, limit: usize },

    #[error("cannot allocate {bytes} bytes")]
    OutOfMemory { bytes: usize },

    #[error("the {backend} back end cannot run here: {cause}")]
    Backend { backend: &'static str, cause: String },

    /// A file cannot be read or written, or is not what it should be.
    #[error("cannot {action} {path:?}: {cause}")]
    File { action: &'static str, path: std::path::PathBuf, cause: String },

    #[error("interrupted")]
    Interrupted,
}

impl Error {
    /// The cause.
    pub fn kind(&self) -> &ErrorKind {
        &self.0.0
    }

    /// The line of the caller's code that asked for the failed op, if known.
    pub fn location(&self) -> Option<&'static Location<'static>> {
        self.0.1
    }

    pub(crate) fn at(mut self, location: &'static Location<'static>) -> Self {
        self.0.1.get_or_insert(location);
        self
    }

    #[cold]
    pub(crate) fn argument(op: &'static str, cause: impl Into<String>) -> Self {
        ErrorKind::Argument { op, cause: cause.into() }.into()
    }
}

impl From<ErrorKind> for Error {
    #[cold]
    fn from(kind: ErrorKind) -> Self {
        Self(Box::new((kind, None)))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.kind())?;
        self.location().map_or(Ok(()), |location| write!(f, "\n  at {location}"))
    }
}

/// The same as `Display`, because `unwrap` and `main` print this one.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
