//! Makes running out of memory an error with exit status 1, where Rust would abort.

use std::{
    alloc::{GlobalAlloc, Layout, System},
    io::{self, Write},
    process,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
    time::Duration,
};

use tensorlift::{ErrorKind, allocation};

use crate::signals::remove_unfinished_files;

struct Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

// SAFETY: every request goes to the system's allocator unchanged, and `give_up` does not unwind.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are those that the system's allocator asks for.
        granted(unsafe { System.alloc(layout) }, layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        granted(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    #[inline]
    unsafe fn realloc(&self, start: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        // SAFETY: as above.
        granted(unsafe { System.realloc(start, layout, bytes) }, bytes)
    }

    #[inline]
    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(start, layout) }
    }
}

#[inline]
fn granted(start: *mut u8, bytes: usize) -> *mut u8 {
    if start.is_null() && !allocation::is_checked() { give_up(bytes) } else { start }
}

#[cold]
fn give_up(bytes: usize) -> ! {
    static IS_ENDING: AtomicBool = AtomicBool::new(false);
    if IS_ENDING.swap(true, Relaxed) {
        // Another thread ran out first, and is about to end the process.
        thread::sleep(Duration::from_secs(1));
    } else {
        _ = writeln!(io::stderr(), "error: {}: the process is out of memory", ErrorKind::OutOfMemory { bytes });
        remove_unfinished_files();
    }
    process::exit(1)
}
