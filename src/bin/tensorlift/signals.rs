//! Ctrl-C, and the signals that would end a write early.

use std::sync::{
    Mutex, PoisonError,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use tensorlift::Engine;

use crate::failure::{Failure, Outcome};

static PRESSED: AtomicBool = AtomicBool::new(false);
static WATCHED: Mutex<Option<Engine>> = Mutex::new(None);

/// From now on, Ctrl-C stops the watched engine's runs and not the process.
pub fn catch_ctrl_c() -> Outcome {
    let handler = || {
        PRESSED.store(true, Relaxed);
        WATCHED.lock().unwrap_or_else(PoisonError::into_inner).iter().for_each(Engine::interrupt);
    };
    ctrlc::set_handler(handler).map_err(|error| Failure::new(format!("cannot catch Ctrl-C: {error}")))
}

/// Names the engine that Ctrl-C stops.
pub fn watch(engine: &Engine) {
    *WATCHED.lock().unwrap_or_else(PoisonError::into_inner) = Some(engine.clone());
}

/// Fails once if Ctrl-C was pressed since the last check.
pub fn check() -> Outcome {
    if PRESSED.swap(false, Relaxed) { Err(Failure::Interrupted) } else { Ok(()) }
}

/// Holds back Ctrl-C and `kill` until `write` is done, so that they leave no temporary file behind.
#[cfg(unix)]
pub fn defer<T>(write: impl FnOnce() -> T) -> T {
    use std::sync::atomic::AtomicI32;

    static CAUGHT: AtomicI32 = AtomicI32::new(0);
    extern "C" fn note(signal: libc::c_int) {
        CAUGHT.store(signal, Relaxed);
    }
    // SAFETY: the handlers given are `note`, which only stores to an atomic, and those that were there before it.
    let swap = |(signal, handler)| (signal, unsafe { libc::signal(signal, handler) });
    let before = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP].map(|signal| swap((signal, note as *const () as _)));
    let written = write();
    _ = before.map(swap);
    if let signal @ 1.. = CAUGHT.swap(0, Relaxed) {
        // SAFETY: this delivers a signal that the process was already sent.
        unsafe { libc::raise(signal) };
    }
    written
}

#[cfg(not(unix))]
pub fn defer<T>(write: impl FnOnce() -> T) -> T {
    write()
}

/// Makes a write past `ulimit -f` an error, which removes its temporary file.
pub fn survive_file_size_limit() {
    #[cfg(unix)]
    // SAFETY: ignoring a signal installs no handler.
    unsafe {
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
    }
}
