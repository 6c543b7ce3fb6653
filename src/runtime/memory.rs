//! Aligned memory for results and temporaries. Large blocks are reused, which saves faulting their pages in again.

use std::{
    alloc::{self, Layout},
    ptr::NonNull,
    sync::{Arc, Mutex, PoisonError, Weak},
};

use crate::{
    allocation,
    error::{ErrorKind, Result},
};

const CACHE_LINE: usize = 64;

/// The system allocator keeps blocks smaller than this by itself.
const POOLED: usize = 128 << 10;

const HUGE_PAGE: usize = 2 << 20;

/// The most bytes, and blocks, that wait for reuse.
const IDLE_BYTES: usize = 512 << 20;
const IDLE_BLOCKS: usize = 16;

/// Bytes from the global allocator.
#[derive(Debug)]
struct Allocation {
    start: NonNull<u8>,
    layout: Layout,
}

// SAFETY: it owns plain bytes, and gives no access to them by itself.
unsafe impl Send for Allocation {}
// SAFETY: as above.
unsafe impl Sync for Allocation {}

impl Allocation {
    /// Room for `bytes` after rounding the start up to a cache line. Asking the allocator to align is slower.
    fn new(bytes: usize) -> Option<Self> {
        let align = if bytes >= HUGE_PAGE { HUGE_PAGE } else { 1 };
        let layout = Layout::from_size_align(bytes.checked_add(CACHE_LINE)?, align).ok()?;
        // SAFETY: the size is not zero.
        let start = NonNull::new(unsafe { alloc::alloc(layout) })?;
        #[cfg(target_os = "linux")]
        if align == HUGE_PAGE {
            // SAFETY: the range is ours, and this advice changes no contents. A refusal is harmless.
            unsafe { libc::madvise(start.as_ptr().cast(), bytes / HUGE_PAGE * HUGE_PAGE, libc::MADV_HUGEPAGE) };
        }
        Some(Self { start, layout })
    }

    fn capacity(&self) -> usize {
        self.layout.size() - CACHE_LINE
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: `new` allocated it with this layout.
        unsafe { alloc::dealloc(self.start.as_ptr(), self.layout) }
    }
}

/// Uninitialised bytes that start on a cache line.
#[derive(Debug)]
pub(crate) struct Block {
    allocation: Option<Allocation>,
    start: usize,
    pool: Weak<Pool>,
}

impl Block {
    #[inline]
    pub(crate) fn as_ptr(&self) -> *mut u8 {
        self.allocation
            .as_ref()
            .map_or(std::ptr::null_mut(), |allocation| allocation.start.as_ptr().wrapping_add(self.start))
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if let Some((pool, allocation)) = self.pool.upgrade().zip(self.allocation.take()) {
            pool.keep(allocation);
        }
    }
}

/// Allocations that wait for reuse, from the oldest to the newest.
#[derive(Debug, Default)]
pub(super) struct Pool(Mutex<Vec<Allocation>>);

impl Pool {
    pub(super) fn allocate(self: &Arc<Self>, bytes: usize) -> Result<Block> {
        let (allocation, pool) = if bytes < POOLED {
            (Allocation::new(bytes), Weak::new())
        } else {
            let attempt = || allocation::checked(|| Allocation::new(bytes));
            let fresh = || attempt().or_else(|| (self.clear(), attempt()).1);
            (self.take(bytes).or_else(fresh), Arc::downgrade(self))
        };
        let allocation = allocation.ok_or(ErrorKind::OutOfMemory { bytes })?;
        let start = allocation.start.as_ptr().addr().wrapping_neg() % CACHE_LINE;
        Ok(Block { allocation: Some(allocation), start, pool })
    }

    pub(super) fn clear(&self) {
        self.idle().clear();
    }

    fn idle(&self) -> std::sync::MutexGuard<'_, Vec<Allocation>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The newest that fits closely, since it is the likeliest to be in the cache.
    fn take(&self, bytes: usize) -> Option<Allocation> {
        let mut idle = self.idle();
        let fits =
            |allocation: &Allocation| allocation.capacity().checked_sub(bytes).is_some_and(|spare| spare <= bytes / 4);
        idle.iter().rposition(fits).map(|at| idle.remove(at))
    }

    fn keep(&self, allocation: Allocation) {
        let mut idle = self.idle();
        idle.push(allocation);
        while idle.len() > IDLE_BLOCKS || idle.iter().map(Allocation::capacity).sum::<usize>() > IDLE_BYTES {
            idle.remove(0);
        }
    }
}
