//! Machine code in pages of its own, which are never writable and executable at once.

use std::sync::{Mutex, OnceLock, PoisonError};

use cranelift_jit::{BranchProtection, JITMemoryKind, JITMemoryProvider, SystemMemoryProvider};

use super::{MachineCode, Operand};

type Entry = unsafe extern "C" fn(operands: *const Operand, rows: usize, columns: usize);

pub(crate) struct Executable {
    entry: Entry,
    bytes: usize,
    _pages: Pages,
}

/// The lock is never contended: it only makes the provider `Sync`.
struct Pages(Mutex<SystemMemoryProvider>);

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: the code is reached only through the `Executable` that owned these pages, and that is gone.
        unsafe { self.0.get_mut().unwrap_or_else(PoisonError::into_inner).free_memory() }
    }
}

impl Executable {
    /// Why this process cannot have executable memory, if it cannot.
    pub(super) fn check() -> Result<(), String> {
        static PROBE: OnceLock<Result<(), String>> = OnceLock::new();
        PROBE.get_or_init(|| Self::new(&MachineCode { bytes: vec![0], entry: 0 }).map(drop)).clone()
    }

    pub(super) fn new(code: &MachineCode) -> Result<Self, String> {
        let refused = |cause: &dyn std::fmt::Display| format!("executable memory was refused ({cause:#})");
        let mut pages = Pages(Mutex::new(SystemMemoryProvider::new()));
        let memory = pages.0.get_mut().unwrap_or_else(PoisonError::into_inner);
        let start =
            memory.allocate(code.bytes.len(), 64, JITMemoryKind::Executable).map_err(|error| refused(&error))?;
        // SAFETY: the new mapping is writable and that long.
        unsafe { start.copy_from_nonoverlapping(code.bytes.as_ptr(), code.bytes.len()) };
        memory.finalize(BranchProtection::None).map_err(|error| refused(&error))?;
        // SAFETY: the pointer is not null. Only `run` calls it, and its caller vouches for the code.
        let entry = unsafe { std::mem::transmute::<*mut u8, Entry>(start.add(code.entry)) };
        Ok(Self { entry, bytes: code.bytes.len().next_multiple_of(region::page::size()), _pages: pages })
    }

    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    /// # Safety
    /// The code was compiled from a nest for this CPU, and the arguments are as [`super::Code::run`] needs.
    #[inline]
    pub(super) unsafe fn run(&self, operands: &[Operand], rows: usize, columns: usize) {
        // SAFETY: the caller's promise, and the pages live as long as `self`.
        unsafe { (self.entry)(operands.as_ptr(), rows, columns) }
    }
}
