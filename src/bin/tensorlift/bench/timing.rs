//! The time of one call, on a machine that does other things too.
#![forbid(unsafe_code)]

use std::time::Instant;

use crate::{failure::Outcome, signals};

const ROUNDS: usize = 5;

/// Long enough that reading the clock does not count.
const BATCH_NS: f64 = 200e3;

/// The length of a round for a figure that is printed alone, and for one of many.
pub const FULL_ROUND_NS: f64 = 20e6;
pub const SHORT_ROUND_NS: f64 = 3e6;

pub fn nanoseconds<T>(work: impl FnOnce() -> Outcome<T>) -> Outcome<(T, f64)> {
    signals::check()?;
    let start = Instant::now();
    Ok((work()?, start.elapsed().as_nanos() as f64))
}

pub fn median(samples: &mut [f64]) -> f64 {
    samples.sort_by(f64::total_cmp);
    (samples[(samples.len() - 1) / 2] + samples[samples.len() / 2]) / 2.0
}

/// Nanoseconds per call: the best of five rounds' medians.
pub fn steady(round_ns: f64, mut call: impl FnMut() -> tensorlift::Result<()>) -> Outcome<f64> {
    let mut time = |calls| nanoseconds(|| Ok((0..calls).try_for_each(|_| call())?)).map(|((), time)| time);
    time(1)?;
    let mut batch = 1usize;
    while time(batch)? < BATCH_NS / 2.0 {
        batch *= 2;
    }
    let mut best = f64::INFINITY;
    for _ in 0..ROUNDS {
        let (mut samples, mut total) = (Vec::new(), 0.0);
        // A call that takes several rounds' time is its own average.
        while total < round_ns || (samples.len() < 3 && total < 5.0 * round_ns) {
            let sample = time(batch)?;
            samples.push(sample);
            total += sample;
        }
        best = best.min(median(&mut samples) / batch as f64);
    }
    Ok(best)
}
