//! Aligned memory for results and temporaries. Large blocks are reused, which saves faulting their pages in again.

use std::{
    alloc::{self, Layout},
    ptr::NonNull,
    sync::{
        Arc, Mutex, PoisonError, Weak,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use crate::{
    allocation,
    error::{ErrorKind, Result},
};

const CACHE_LINE: usize = 64;

/// The system allocator keeps blocks smaller than this by itself.
const POOLED: usize = 128 << 10;

const PAGE: usize = 4096;
const HUGE_PAGE: usize = 2 << 20;

/// Blocks on huge pages start at one of this many offsets in turn. If all started on a page, a kernel's operands would
/// compete for the same cache sets and memory banks.
const COLOURS: usize = 8;

/// The most bytes, and blocks, that wait for reuse.
const IDLE_BYTES: usize = 512 << 20;
const IDLE_BLOCKS: usize = 16;

/// Bytes from the global allocator.
#[derive(Debug)]
struct Allocation {
    start: NonNull<u8>,
    layout: Layout,
    /// The bytes before the part that is used, which starts on a cache line.
    skipped: usize,
}

// SAFETY: it owns plain bytes, and gives no access to them by itself.
unsafe impl Send for Allocation {}
// SAFETY: as above.
unsafe impl Sync for Allocation {}

impl Allocation {
    /// Room for `bytes` after rounding the start up to a cache line. Asking the allocator to align is slower.
    fn new(bytes: usize, colour: impl FnOnce() -> usize) -> Option<Self> {
        let (align, offset) = if bytes >= HUGE_PAGE {
            let pages = (bytes / PAGE / (8 * COLOURS)).min(16) | 1;
            (HUGE_PAGE, colour() % COLOURS * (pages * PAGE + PAGE / COLOURS))
        } else {
            (1, 0)
        };
        let layout = Layout::from_size_align(bytes.checked_add(offset + CACHE_LINE)?, align).ok()?;
        // SAFETY: the size is not zero.
        let start = NonNull::new(unsafe { alloc::alloc(layout) })?;
        #[cfg(target_os = "linux")]
        if align == HUGE_PAGE {
            // SAFETY: the range is ours, and this advice changes no contents. A refusal is harmless.
            unsafe { libc::madvise(start.as_ptr().cast(), layout.size(), libc::MADV_HUGEPAGE) };
        }
        Some(Self { start, layout, skipped: offset + start.as_ptr().addr().wrapping_neg() % CACHE_LINE })
    }

    fn capacity(&self) -> usize {
        self.layout.size() - self.skipped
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
    pool: Weak<Pool>,
}

impl Block {
    #[inline]
    pub(crate) fn as_ptr(&self) -> *mut u8 {
        self.allocation
            .as_ref()
            .map_or(std::ptr::null_mut(), |allocation| allocation.start.as_ptr().wrapping_add(allocation.skipped))
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if let Some((pool, allocation)) = self.pool.upgrade().zip(self.allocation.take()) {
            pool.keep(allocation);
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Pool {
    /// Allocations that wait for reuse, from the oldest to the newest.
    idle: Mutex<Vec<Allocation>>,
    colour: AtomicUsize,
}

impl Pool {
    pub(super) fn allocate(self: &Arc<Self>, bytes: usize) -> Result<Block> {
        let new = || Allocation::new(bytes, || self.colour.fetch_add(1, Relaxed));
        let (allocation, pool) = if bytes < POOLED {
            (new(), Weak::new())
        } else {
            let attempt = || allocation::checked(new);
            let fresh = || attempt().or_else(|| (self.clear(), attempt()).1);
            (self.take(bytes).or_else(fresh), Arc::downgrade(self))
        };
        let allocation = allocation.ok_or(ErrorKind::OutOfMemory { bytes })?;
        Ok(Block { allocation: Some(allocation), pool })
    }

    pub(super) fn clear(&self) {
        self.idle().clear();
    }

    fn idle(&self) -> std::sync::MutexGuard<'_, Vec<Allocation>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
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
