//! The four ways to run a loop nest, all with the same bits.

mod callout;
mod cranelift;
mod executable;
mod interp;
mod listing;
#[cfg(test)]
mod tests;
#[cfg(target_arch = "x86_64")]
mod wide;

use std::{fmt, str::FromStr};

use cranelift_codegen::isa::TargetIsa;

use executable::Executable;
pub(crate) use listing::listing;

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
        if self == Self::Auto {
            return Ok(Self::available().next_back().unwrap_or(Self::Interp));
        }
        let check = || self.generator()?.map_or(Ok(()), |generator| generator.check());
        check().map(|()| self).map_err(|cause| self.error(cause))
    }

    /// What writes this back end's machine code, if it has any.
    fn generator(self) -> Result<Option<Generator>, String> {
        Ok(match self {
            Self::Auto | Self::Interp => None,
            Self::Cranelift => Some(Generator::Cranelift(cranelift::host()?)),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => Some(Generator::Wide(crate::lower::Target::Avx2)),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => Some(Generator::Wide(crate::lower::Target::Avx512)),
            #[cfg(not(target_arch = "x86_64"))]
            Self::Avx2 | Self::Avx512 => return Err("it needs an x86-64 CPU".into()),
        })
    }

    fn error(self, cause: String) -> Error {
        ErrorKind::Backend { backend: self.name(), cause }.into()
    }
}

#[derive(Clone, Copy)]
enum Generator {
    Cranelift(&'static dyn TargetIsa),
    #[cfg(target_arch = "x86_64")]
    Wide(crate::lower::Target),
}

/// Bytes that run at any address that is a multiple of 64.
struct MachineCode {
    bytes: Vec<u8>,
    /// Where the kernel starts.
    entry: usize,
}

impl Generator {
    /// Why its code cannot run in this process, if it cannot.
    fn check(self) -> Result<(), String> {
        #[cfg(target_arch = "x86_64")]
        if let Self::Wide(target) = self {
            wide::check(target)?;
        }
        Executable::check()
    }

    fn compile(self, nest: &Nest) -> Result<MachineCode, String> {
        match self {
            Self::Cranelift(isa) => cranelift::compile(cranelift::lowered(nest, isa), isa),
            #[cfg(target_arch = "x86_64")]
            Self::Wide(target) => wide::compile(&wide::lowered(nest, target), target),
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

/// Whether Cranelift's verifier and regalloc2's checker run. They take longer than compiling.
const IS_CHECKING: bool = cfg!(any(test, fuzzing));

/// Where one operand of a nest lies. Generated code reads an array of these.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Operand {
    pub address: *mut u8,
    /// In bytes.
    pub row_stride: isize,
}

/// Orders this thread's streaming stores before its later ones. It must follow a run of code that has any.
pub(crate) fn finish_streaming() {
    // SAFETY: every x86-64 CPU has SSE.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_sfence();
    }
}

/// A nest that is ready to run. Dropping it frees its machine code.
pub(crate) enum Code {
    Interpreted(interp::Interpreter),
    Compiled(Executable),
}

impl Code {
    /// If the code cannot be mapped, `Auto` falls back on the interpreter and a named back end fails.
    pub(crate) fn compile(nest: Nest, backend: Backend) -> Result<Self> {
        let chosen = backend.resolve()?;
        let failed = |cause| chosen.error(cause);
        if let Some(generator) = chosen.generator().map_err(failed)? {
            match Executable::new(&generator.compile(&nest).map_err(failed)?) {
                Ok(executable) => return Ok(Self::Compiled(executable)),
                Err(_) if backend == Backend::Auto => {}
                Err(cause) => return Err(failed(cause)),
            }
        }
        Ok(Self::Interpreted(interp::Interpreter::new(nest)))
    }

    /// The memory that it keeps alive.
    pub(crate) fn bytes(&self) -> usize {
        match self {
            Self::Interpreted(interpreter) => interpreter.bytes(),
            Self::Compiled(executable) => executable.bytes(),
        }
    }

    /// The bytes of workspace that [`Code::run`] needs.
    pub(crate) fn workspace(&self) -> usize {
        match self {
            Self::Interpreted(interpreter) => interpreter.workspace(),
            Self::Compiled(_) => 0,
        }
    }

    /// Runs the nest on at least one row of at least one column.
    ///
    /// # Safety
    /// `operands` has an entry for each operand of the nest, aligned to its dtype and valid for what the nest
    /// does with it over `rows` and `columns`. `workspace` is this call's alone, is aligned to 64, and has
    /// [`Code::workspace`] initialised bytes.
    #[inline]
    pub(crate) unsafe fn run(&self, operands: &[Operand], rows: usize, columns: usize, workspace: *mut u8) {
        match self {
            // SAFETY: the caller's promise is the interpreter's.
            Self::Interpreted(interpreter) => unsafe { interpreter.run(operands, rows, columns, workspace) },
            // SAFETY: likewise, and `compile` checked that this CPU has the back end.
            Self::Compiled(executable) => unsafe { executable.run(operands, rows, columns) },
        }
    }
}
