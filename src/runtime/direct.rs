//! The shortcut for a small run that is a single call of generated code, where tiling would cost more than the work.

use std::sync::Arc;

use super::{
    buffer::Address,
    signature::Slots,
    tiles::{Compiled, TiledLoops},
    workspace::Workspace,
};
use crate::{backend::Operand, float_env::DefaultFloatEnv, plan::Stream};

struct Place {
    /// `None` for the workspace.
    slot: Option<usize>,
    /// In bytes, as is the stride.
    offset: usize,
    row_stride: isize,
}

pub(super) struct DirectCall {
    compiled: Arc<Compiled>,
    places: Vec<Place>,
    size: [usize; 2],
    /// Where the code's own workspace lies.
    workspace: usize,
}

impl DirectCall {
    /// `None` unless the loops are one tile, with every stream in one of the caller's buffers.
    pub(super) fn new(loops: &TiledLoops, slots: &Slots) -> Option<Self> {
        let (code, streams, size) = loops.as_one_call()?;
        let place = |stream: &Stream| {
            let (access, bytes) = (stream.access.as_ref()?, stream.dtype.size());
            Some(Place {
                slot: Some(slots.of(access.memory)?),
                offset: access.offset * bytes,
                row_stride: access.steps()[0] * bytes as isize,
            })
        };
        let scratch = |&[offset, pitch]: &[usize; 2]| Some(Place { slot: None, offset, row_stride: pitch as isize });
        let places = streams.iter().map(place).chain(code.scratch.iter().map(scratch)).collect::<Option<_>>()?;
        Some(Self { compiled: code.plain.clone(), places, size, workspace: code.workspace })
    }

    /// # Safety
    /// `buffers` were checked against the slots and are still borrowed, and `workspace` meets the loops' needs.
    #[inline]
    pub(super) unsafe fn run(&self, buffers: &[Address], workspace: &mut Workspace) {
        let memory = workspace.memory();
        for (operand, place) in workspace.operands.iter_mut().zip(&self.places) {
            let start = place.slot.map_or(memory, |slot| buffers[slot].0);
            *operand = Operand { address: start.wrapping_add(place.offset), row_stride: place.row_stride };
        }
        let _environment = DefaultFloatEnv::enter();
        // SAFETY: each operand is at its place in a checked buffer or in the workspace, which has room for the code's own too.
        unsafe {
            self.compiled.code.run(&workspace.operands, self.size[0], self.size[1], memory.wrapping_add(self.workspace))
        }
    }
}
