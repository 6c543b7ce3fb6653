//! A kernel prepared for fixed layouts.

use std::{fmt, sync::Arc};

use super::{Block, Buffer, BufferMut, Engine, buffer::Raw, executable::Executable, workspace::Workspace};
use crate::error::Result;

/// A kernel with its layouts fixed, its code compiled and its scratch allocated. [`Kernel::prepare`] makes one.
///
/// On the calling thread, a run allocates nothing, hashes nothing and takes no lock. Matrix products may allocate.
///
/// ```
/// use tensorlift::{DType, Engine, Layout, UOp};
///
/// let layout = [Layout::contiguous(&[4])?];
/// let mut square = Engine::new().op(UOp::Square, DType::I32, &[])?.prepare(&layout, &layout)?;
/// let mut y = [0; 4];
/// square.run(&[(&[1, 2, 3, 4]).into()], &mut [(&mut y).into()])?;
/// assert_eq!(y, [1, 4, 9, 16]);
/// # Ok::<(), tensorlift::Error>(())
/// ```
///
/// [`Kernel::prepare`]: super::Kernel::prepare
pub struct Call {
    engine: Engine,
    pub(super) executable: Arc<Executable>,
    pub(super) buffers: Vec<Raw>,
    pub(super) arena: Block,
    workspace: Workspace,
}

impl Call {
    pub(super) fn new(engine: Engine, executable: Arc<Executable>) -> Result<Self> {
        let mut workspace = Workspace::default();
        workspace.reserve(executable.needs)?;
        let buffers = Vec::with_capacity(executable.signature.inputs.len() + executable.signature.outputs.len());
        Ok(Self { arena: engine.allocate(executable.arena_bytes)?, engine, executable, buffers, workspace })
    }

    /// Computes the outputs. Inputs that were prepared as in place are left out of `inputs`.
    ///
    /// # Errors
    /// A buffer of the wrong dtype, or too short for its layout, is refused before anything is written.
    #[inline]
    pub fn run(&mut self, inputs: &[Buffer], outputs: &mut [BufferMut]) -> Result<()> {
        self.collect(inputs, outputs)?;
        // SAFETY: the buffers were just checked and stay borrowed. The arena and workspace were made for this plan.
        unsafe { self.executable.run(&self.engine, &self.buffers, self.arena.as_ptr(), &mut self.workspace) }
    }

    /// The loop nests and library calls in one run.
    pub fn kernels(&self) -> usize {
        self.executable.stages.len()
    }

    #[inline]
    pub(super) fn collect(&mut self, inputs: &[Buffer], outputs: &[BufferMut]) -> Result<()> {
        self.executable.collect(
            inputs.iter().map(|input| &input.0),
            outputs.iter().map(|output| &output.0),
            &mut self.buffers,
        )
    }
}

impl fmt::Debug for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call").field("layouts", &self.executable.signature).field("kernels", &self.kernels()).finish()
    }
}
