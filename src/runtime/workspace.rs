//! The scratch that one thread needs to run a plan.

use std::cell::Cell;

use crate::{
    allocation,
    backend::Operand,
    error::{ErrorKind, Result},
};

/// A thread keeps no more than this between runs.
const MOST_SPARE_BYTES: usize = 8 << 20;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Needs {
    pub bytes: usize,
    pub operands: usize,
}

#[derive(Clone, Copy)]
#[repr(align(64))]
struct CacheLine(#[expect(dead_code, reason = "it is reached through a pointer")] [u8; 64]);

#[derive(Default)]
pub(super) struct Workspace {
    memory: Vec<CacheLine>,
    /// Where each stream's part of the current tile lies in its buffer.
    pub sources: Vec<*mut u8>,
    /// Each stream as generated code sees it.
    pub streams: Vec<Operand>,
    /// The operands of one sweep.
    pub operands: Vec<Operand>,
}

impl Workspace {
    /// Makes room, so that running a plan with these needs allocates nothing.
    #[inline]
    pub(super) fn reserve(&mut self, needs: Needs) -> Result<()> {
        if size_of_val(&self.memory[..]) >= needs.bytes && self.streams.len() >= needs.operands {
            Ok(())
        } else {
            self.grow(needs)
        }
    }

    #[cold]
    fn grow(&mut self, Needs { bytes, operands }: Needs) -> Result<()> {
        let lines = bytes.div_ceil(64).max(self.memory.len());
        allocation::checked(|| self.memory.try_reserve_exact(lines - self.memory.len()))
            .map_err(|_| ErrorKind::OutOfMemory { bytes })?;
        self.memory.resize(lines, CacheLine([0; 64]));
        let (operands, unset) =
            (operands.max(self.streams.len()), Operand { address: std::ptr::null_mut(), row_stride: 0 });
        self.sources.resize(operands, unset.address);
        self.streams.resize(operands, unset);
        self.operands.resize(operands, unset);
        Ok(())
    }

    /// Initialised bytes that start on a cache line.
    #[inline]
    pub(super) fn memory(&mut self) -> *mut u8 {
        self.memory.as_mut_ptr().cast()
    }

    /// Lends this thread's own workspace.
    #[inline]
    pub(super) fn with_spare(needs: Needs, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        thread_local!(static SPARE: Cell<Option<Box<Workspace>>> = const { Cell::new(None) });
        let mut workspace = SPARE.try_with(Cell::take).ok().flatten().unwrap_or_default();
        let result = workspace.reserve(needs).and_then(|()| work(&mut workspace));
        if size_of_val(&workspace.memory[..]) <= MOST_SPARE_BYTES {
            let _ = SPARE.try_with(|spare| spare.set(Some(workspace)));
        }
        result
    }
}

// SAFETY: the pointers in it are written before they are read, within one run on one thread.
unsafe impl Send for Workspace {}
// SAFETY: nothing is done with a shared one.
unsafe impl Sync for Workspace {}
