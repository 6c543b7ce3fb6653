//! Ctrl-C, and the signals that would end a write early.

use std::sync::{
    Mutex, PoisonError,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use tensorlift::{Engine, io::for_each_unfinished};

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

/// Keeps signals from leaving a temporary file behind.
#[cfg(unix)]
pub fn guard_writes() {
    extern "C" fn end(signal: libc::c_int) {
        remove_unfinished_files();
        // SAFETY: a handler may make both calls. They end the process as the signal would have.
        unsafe {
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
    // SAFETY: `end` neither allocates nor waits for a lock.
    unsafe {
        for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
            if libc::signal(signal, end as *const () as _) == libc::SIG_IGN {
                libc::signal(signal, libc::SIG_IGN);
            }
        }
        // A write past `ulimit -f` is then an error like any other.
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
    }
}

/// For a process that must end without unwinding.
pub fn remove_unfinished_files() {
    // `remove_file` allocates for a long path.
    #[cfg(unix)]
    for_each_unfinished(|path| {
        let (bytes, mut terminated) = (path.as_os_str().as_encoded_bytes(), [0; libc::PATH_MAX as usize]);
        if bytes.len() < terminated.len() {
            terminated[..bytes.len()].copy_from_slice(bytes);
            // SAFETY: a zero follows the path.
            unsafe { libc::unlink(terminated.as_ptr().cast()) };
        }
    });
    #[cfg(not(unix))]
    for_each_unfinished(|path| _ = std::fs::remove_file(path));
}
