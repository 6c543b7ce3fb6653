//! What the timed programs share.

/// Fixes the thread count of rayon and candle, and keeps freed memory so that no peer is timed on page faults.
///
/// # Safety
/// The process has one thread.
pub unsafe fn set_up(threads: usize) {
    // SAFETY: no other thread reads the environment or allocates.
    unsafe {
        std::env::set_var("RAYON_NUM_THREADS", threads.to_string());
        #[cfg(target_env = "gnu")]
        for (option, value) in [(libc::M_MMAP_MAX, 0), (libc::M_TRIM_THRESHOLD, i32::MAX), (libc::M_ARENA_MAX, 1)] {
            libc::mallopt(option, value);
        }
    }
}

/// The middle value, or the mean of the middle two.
pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    (values[values.len() / 2] + values[(values.len() - 1) / 2]) / 2.0
}
