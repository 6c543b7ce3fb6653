//! The four ways to run a loop nest, all with the same bits.

pub(crate) mod float_env;
mod interp;

use std::{fmt, str::FromStr};

use crate::{
    error::{Error, ErrorKind, Result},
    plan::nest::Nest,
};

/// What runs the kernels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Backend {
    /// The widest that this CPU has, or the interpreter where executable memory is refused.
    #[default]
    Auto,
    /// The block interpreter. It generates no code.
    Interp,
    /// Cranelift's own code generator, with 128-bit vectors.
    Cranelift,
    /// 256-bit vectors on x86-64.
    Avx2,
    /// 512-bit vectors on x86-64.
    Avx512,
}

impl Backend {
    /// The four real back ends, from the slowest to the fastest.
    pub const ALL: [Self; 4] = [Self::Interp, Self::Cranelift, Self::Avx2, Self::Avx512];

    /// Those that can run here, from the slowest to the fastest.
    pub fn available() -> impl DoubleEndedIterator<Item = Self> {
        Self::ALL.into_iter().filter(|backend| backend.resolve().is_ok())
    }

    /// The name on the command line.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Interp => "interp",
            Self::Cranelift => "cranelift",
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
        }
    }

    /// The back end that will run, or why a named one cannot.
    pub fn resolve(self) -> Result<Self> {
        match self {
            Self::Auto | Self::Interp => Ok(Self::Interp),
            _ => Err(ErrorKind::Backend { backend: self.name(), cause: "it is not built in".into() }.into()),
        }
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Backend {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let known = Self::ALL.into_iter().chain([Self::Auto]).find(|backend| backend.name() == name);
        known.ok_or_else(|| {
            Error::argument("backend", format!("{name:?} is not auto, interp, cranelift, avx2 or avx512"))
        })
    }
}

/// Where one operand of a nest lies. Generated code reads an array of these.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Operand {
    pub address: *mut u8,
    /// In bytes.
    pub row_stride: isize,
}

/// A nest that is ready to run. Dropping it frees its machine code.
pub(crate) enum Code {
    Interpreted(interp::Interpreter),
}

impl Code {
    /// `backend` is one that [`Backend::resolve`] gave.
    pub(crate) fn compile(nest: Nest, _backend: Backend) -> Result<Self> {
        Ok(Self::Interpreted(interp::Interpreter::new(nest)))
    }

    /// The memory that it keeps alive.
    pub(crate) fn bytes(&self) -> usize {
        let Self::Interpreted(interpreter) = self;
        interpreter.bytes()
    }

    /// The bytes of workspace that [`Code::run`] needs.
    pub(crate) fn workspace(&self) -> usize {
        let Self::Interpreted(interpreter) = self;
        interpreter.workspace()
    }

    /// Runs the nest on at least one row of at least one column.
    ///
    /// # Safety
    /// `operands` has an entry for each operand of the nest, aligned to its dtype and valid for what the nest
    /// does with it over `rows` and `columns`. `workspace` is aligned to 64 bytes and is this call's alone.
    #[inline]
    pub(crate) unsafe fn run(&self, operands: &[Operand], rows: usize, columns: usize, workspace: *mut u8) {
        let Self::Interpreted(interpreter) = self;
        // SAFETY: the caller's promise is the interpreter's.
        unsafe { interpreter.run(operands, rows, columns, workspace) }
    }
}
