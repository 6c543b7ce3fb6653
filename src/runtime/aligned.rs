//! Memory that a caller owns, allocated as the engine allocates its own.

use std::{fmt, slice};

use super::{Block, Buffer, BufferMut, Engine};
use crate::{dtype::DType, error::Result};

/// Elements of one dtype, aligned to 64 bytes, and on huge pages if there are many. Kernels run fastest on these.
///
/// ```
/// use tensorlift::{AlignedBuffer, DType, Engine};
///
/// let mask = AlignedBuffer::new(&Engine::new(), DType::Bool, 3, |bytes| bytes[1] = 255)?;
/// assert_eq!(mask.as_ref(), [0, 1, 0]);
/// # Ok::<(), tensorlift::Error>(())
/// ```
pub struct AlignedBuffer {
    block: Block,
    dtype: DType,
    len: usize,
}

impl AlignedBuffer {
    /// `len` elements whose bytes start as zeros and are then given to `fill`. A `bool` is true unless it is zero.
    pub fn new(engine: &Engine, dtype: DType, len: usize, fill: impl FnOnce(&mut [u8])) -> Result<Self> {
        let size = len.saturating_mul(dtype.size());
        let block = engine.allocate(size)?;
        // SAFETY: the block has `size` bytes and no other owner, and they are initialised before they are borrowed.
        let bytes = unsafe {
            block.as_ptr().write_bytes(0, size);
            slice::from_raw_parts_mut(block.as_ptr(), size)
        };
        fill(bytes);
        if dtype == DType::Bool {
            bytes.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
        }
        Ok(Self { block, dtype, len })
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The elements, as the input of a kernel.
    pub fn buffer(&self) -> Buffer<'_> {
        // SAFETY: the block holds `len` valid, aligned elements, which the borrow keeps from changing.
        unsafe { Buffer::from_raw(self.dtype, self.block.as_ptr(), self.len) }
    }

    /// The elements, as the output of a kernel.
    pub fn buffer_mut(&mut self) -> BufferMut<'_> {
        // SAFETY: the block holds `len` valid, aligned elements, which the borrow makes the buffer's alone.
        unsafe { BufferMut::from_raw(self.dtype, self.block.as_ptr(), self.len, true) }
    }
}

impl AsRef<[u8]> for AlignedBuffer {
    fn as_ref(&self) -> &[u8] {
        // SAFETY: `new` initialised these bytes, and the borrow keeps them from changing.
        unsafe { slice::from_raw_parts(self.block.as_ptr(), self.len * self.dtype.size()) }
    }
}

impl fmt::Debug for AlignedBuffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "AlignedBuffer({}[{}])", self.dtype, self.len)
    }
}
