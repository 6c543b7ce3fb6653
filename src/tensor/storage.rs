//! Elements in memory that tensors share. All of `tensor`'s unsafe code is here.

use std::{slice, sync::Arc};

use smallvec::SmallVec;

use crate::{
    allocation,
    dtype::{Constant, DType, Scalar, with_scalar},
    error::Result,
    graph::{Graph, Layout},
    runtime::{Buffer, BufferMut, Engine, View, ViewMut},
};

/// `len` elements of `dtype` at `start`. They are initialised, aligned and valid (a bool is 0 or 1), and stay so while
/// the owner lives.
#[derive(Clone)]
pub(super) struct Storage {
    dtype: DType,
    start: *const u8,
    len: usize,
    _owner: Arc<dyn Send + Sync>,
}

/// One value where a kernel can read it, with no allocation.
pub(super) struct Slot {
    dtype: DType,
    bits: u64,
}

// SAFETY: the owner is `Send` and `Sync`, and the elements are plain numbers that no shared reference writes.
unsafe impl Send for Storage {}
// SAFETY: as for `Send`.
unsafe impl Sync for Storage {}

fn decode<T: Scalar>(bytes: &[u8]) -> Result<Vec<T>> {
    allocation::collect(
        bytes.chunks_exact(size_of::<T>()).map(|bytes| T::from_storage(bytemuck::pod_read_unaligned(bytes))),
    )
}

impl Storage {
    pub fn from_vec<T: Scalar>(elements: Vec<T>) -> Self {
        let owner = Arc::new(elements);
        Self { dtype: T::DTYPE, start: owner.as_ptr().cast(), len: owner.len(), _owner: owner }
    }

    /// The address of its elements, and their number.
    pub fn extent(&self) -> (usize, usize) {
        (self.start.addr(), self.len)
    }

    pub fn from_constant(value: Constant) -> Self {
        with_scalar!(value.dtype(), T => Self::from_vec(vec![value.get::<T>()]))
    }

    /// The `len` elements that start `offset` bytes into the owner's bytes, or `None` if those end sooner.
    /// They are copied if they are not aligned or not valid.
    pub fn from_bytes(
        owner: Arc<dyn AsRef<[u8]> + Send + Sync>,
        offset: usize,
        dtype: DType,
        len: usize,
    ) -> Option<Result<Self>> {
        // Asked once only: another call might give other bytes. These stay borrowed for as long as the `Arc` is held.
        let bytes = (*owner).as_ref().get(offset..)?.get(..len.checked_mul(dtype.size())?)?;
        let start = bytes.as_ptr();
        if start.addr().is_multiple_of(dtype.size()) && (dtype != DType::Bool || bytes.iter().all(|&byte| byte <= 1)) {
            return Some(Ok(Self { dtype, start, len, _owner: Arc::new(owner) }));
        }
        Some(with_scalar!(dtype, T => decode::<T>(bytes).map(Self::from_vec)))
    }

    /// Runs a graph into fresh memory, and delivers each output. `layouts` has a dense layout for each output.
    #[inline]
    pub fn compute(
        engine: &Engine,
        graph: &Graph,
        inputs: &[View],
        layouts: &[Layout],
        mut deliver: impl FnMut(usize, Self),
    ) -> Result<()> {
        let (mut results, mut outputs) = (SmallVec::<[_; 2]>::new(), SmallVec::<[_; 2]>::new());
        for (dtype, layout) in graph.output_dtypes().zip(layouts) {
            let len = layout.count();
            let block = engine.allocate(len * dtype.size())?;
            // SAFETY: the block is aligned, has room for `len` elements, and is read by nothing until the run is over.
            let buffer = unsafe { BufferMut::from_raw(dtype, block.as_ptr(), len, false) };
            outputs.push(ViewMut::with_layout(buffer, layout));
            results.push(Self { dtype, start: block.as_ptr(), len, _owner: Arc::new(block) });
        }
        // A run that succeeds has written `len` distinct elements of each, so all. After any other, none gets out.
        engine.run(graph, inputs, &mut outputs)?;
        while let Some(result) = results.pop() {
            deliver(results.len(), result);
        }
        Ok(())
    }

    pub fn buffer(&self) -> Buffer<'_> {
        // SAFETY: by the type's invariant the elements are aligned and valid, and nothing writes them.
        unsafe { Buffer::from_raw(self.dtype, self.start, self.len) }
    }

    pub fn dtype(&self) -> DType {
        self.dtype
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: by the type's invariant these bytes are initialised, and live as long as `self`.
        unsafe { slice::from_raw_parts(self.start, self.len * self.dtype.size()) }
    }

    /// `None` unless `T` is the dtype.
    pub fn as_slice<T: Scalar>(&self) -> Option<&[T]> {
        // SAFETY: by the type's invariant the elements are aligned and valid for their dtype, which is `T`.
        (T::DTYPE == self.dtype).then(|| unsafe { slice::from_raw_parts(self.start.cast(), self.len) })
    }

    pub fn get(&self, position: usize) -> Constant {
        let size = self.dtype.size();
        Constant::from_le_bytes(self.dtype, &self.bytes()[position * size..][..size]).expect("the size is the dtype's")
    }
}

impl Slot {
    pub fn new(value: Constant) -> Self {
        Self { dtype: value.dtype(), bits: value.bits() }
    }

    pub fn buffer(&self) -> Buffer<'_> {
        // SAFETY: the target is little-endian, so the value is in the first bytes, which are aligned for any dtype.
        unsafe { Buffer::from_raw(self.dtype, (&raw const self.bits).cast(), 1) }
    }
}
