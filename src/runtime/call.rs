//! A kernel prepared for fixed layouts.

use std::{fmt, sync::Arc};

use super::{
    Block, Buffer, BufferMut, Engine, View, ViewMut,
    buffer::Address,
    executable::{Bound, Executable},
    workspace::Workspace,
};
use crate::error::{Error, Result};

/// A kernel with its layouts fixed, its code compiled and its scratch allocated. [`Kernel::prepare`] makes one.
///
/// On an engine with one thread, a run allocates nothing, hashes nothing and takes no lock. Matrix products may allocate.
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
    executable: Arc<Executable>,
    buffers: Vec<Address>,
    arena: Block,
    workspace: Workspace,
}

impl Call {
    pub(super) fn new(engine: Engine, executable: Arc<Executable>) -> Result<Self> {
        let mut workspace = Workspace::default();
        workspace.reserve(executable.needs)?;
        let buffers = vec![Address::default(); executable.slots.len()];
        Ok(Self { arena: engine.allocate(executable.arena_bytes)?, engine, executable, buffers, workspace })
    }

    /// Computes the outputs. Inputs that were prepared as in place are left out of `inputs`.
    ///
    /// # Errors
    /// A buffer of the wrong dtype, or too short for its layout, is refused before anything is written.
    #[inline]
    pub fn run(&mut self, inputs: &[Buffer], outputs: &mut [BufferMut]) -> Result<()> {
        self.run_buffers(inputs.iter(), outputs.iter())
    }

    /// As [`run`](Self::run), on views, which must have the layouts that it was prepared for.
    pub fn run_views(&mut self, inputs: &[View], outputs: &mut [ViewMut]) -> Result<()> {
        self.check_layouts(inputs, outputs)?;
        self.run_buffers(inputs.iter().filter_map(View::buffer), outputs.iter().map(|output| &output.buffer))
    }

    pub(super) fn check_layouts(&self, inputs: &[View], outputs: &[ViewMut]) -> Result<()> {
        let refusal = || Error::argument("call", "the views do not have the layouts that it was prepared for");
        self.executable.signature.fits(inputs, outputs).then_some(()).ok_or_else(refusal)
    }

    /// The loop nests and library calls in one run.
    pub fn kernels(&self) -> usize {
        self.executable.stages.len()
    }

    #[inline(always)]
    fn run_buffers<'a>(
        &mut self,
        inputs: impl Iterator<Item = &'a Buffer<'a>> + Clone,
        outputs: impl ExactSizeIterator<Item = &'a BufferMut<'a>>,
    ) -> Result<()> {
        // SAFETY: the workspace was made for this plan.
        self.with_bound(inputs, outputs, |engine, executable, bound, workspace| unsafe {
            executable.run(engine, bound, workspace)
        })
    }

    /// Checks the buffers, whose outputs the caller holds exclusively, and lends them to `run`.
    #[inline(always)]
    pub(super) fn with_bound<'a>(
        &mut self,
        inputs: impl Iterator<Item = &'a Buffer<'a>> + Clone,
        outputs: impl ExactSizeIterator<Item = &'a BufferMut<'a>>,
        run: impl FnOnce(&Engine, &Executable, Bound, &mut Workspace) -> Result<()>,
    ) -> Result<()> {
        let (inputs, outputs) = (inputs.map(|input| &input.0), outputs.map(|output| &output.0));
        self.executable.slots.collect(inputs, outputs, &mut self.buffers)?;
        // SAFETY: the buffers were just checked and stay borrowed, and the arena was made for this plan.
        let bound = unsafe { self.executable.bind(&self.buffers, self.arena.as_ptr()) };
        run(&self.engine, &self.executable, bound, &mut self.workspace)
    }
}

impl fmt::Debug for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call").field("layouts", &self.executable.signature).field("kernels", &self.kernels()).finish()
    }
}
