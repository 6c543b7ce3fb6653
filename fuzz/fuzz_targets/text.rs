//! Any text as a program, with so little memory and time that huge arrays are errors.
#![no_main]

use std::{
    alloc::{GlobalAlloc, Layout, System},
    ptr,
    sync::LazyLock,
    thread,
    time::Duration,
};

use tensorlift::{allocation, lang::Session};

#[path = "../../tests/lang/any_text.rs"]
mod any_text;

const MOST_BYTES: usize = 64 << 10;
const MOST_TIME: Duration = Duration::from_millis(200);

struct Frugal;

#[global_allocator]
static ALLOCATOR: Frugal = Frugal;

// SAFETY: a request is refused, or goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Frugal {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are those that the system's allocator asks for.
        if layout.size() > MOST_BYTES && allocation::is_checked() {
            ptr::null_mut()
        } else {
            unsafe { System.alloc(layout) }
        }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(start, layout) }
    }
}

static SESSION: LazyLock<Session> = LazyLock::new(|| {
    let session = any_text::eager_session();
    let engine = session.engine().clone();
    thread::spawn(move || {
        loop {
            thread::sleep(MOST_TIME);
            engine.interrupt();
        }
    });
    session
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    any_text::check(&SESSION, text);
});
