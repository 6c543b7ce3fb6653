//! Timing, threads and checking.

use std::{array, hint::black_box, ops::Range, time::Instant};

use num_traits::AsPrimitive;
use rayon::prelude::*;
use rust_peers::median;

use crate::data::{Aligned, Values};

const ROUNDS: usize = 5;
const ROUND_SECONDS: f64 = 0.02;
const BATCH_SECONDS: f64 = 2e-4;

/// Larger results are not compared, to save time.
const CHECK_UP_TO: usize = 1 << 21;

/// One workload at one size. Each result is compared with the first.
pub struct Bench<'a> {
    workload: &'static str,
    pub size: usize,
    threads: usize,
    peers: &'a [String],
    /// As a share of the largest value.
    pub tolerance: f64,
    first: Option<Vec<f64>>,
}

impl<'a> Bench<'a> {
    pub fn new(workload: &'static str, size: usize, threads: usize, peers: &'a [String]) -> Self {
        fastrand::seed(0);
        Self { workload, size, threads, peers, tolerance: f64::from(f32::EPSILON).sqrt(), first: None }
    }

    /// A peer that fills `N` outputs of `rows * columns`. It is given a range of whole rows, in elements.
    pub fn fill<T: AsPrimitive<f64> + Default + Send, const N: usize>(
        &mut self,
        peer: &str,
        [rows, columns]: [usize; 2],
        work: impl Fn(Range<usize>, [&mut [T]; N]) + Sync,
    ) {
        for (variant, parts) in self.variants(peer) {
            let mut outputs = array::from_fn::<_, N, _>(|_| Aligned::zeros(rows * columns));
            let step = rows.div_ceil(parts) * columns;
            let ns = steady_ns(|| {
                if parts == 1 {
                    return work(0..rows * columns, black_box(outputs.each_mut().map(|output| &mut output[..])));
                }
                let mut chunks = outputs.each_mut().map(|output| output.chunks_mut(step));
                rayon::in_place_scope(|scope| {
                    for start in (0..rows * columns).step_by(step) {
                        let (part, work) =
                            (chunks.each_mut().map(|chunks| chunks.next().expect("a chunk each")), &work);
                        let range = start..start + part[0].len();
                        if range.end == rows * columns {
                            work(range, part)
                        } else {
                            scope.spawn(move |_| work(range, part))
                        }
                    }
                });
            });
            self.report(peer, variant, ns, &outputs);
        }
    }

    /// A peer that reduces ranges of whole rows, and then combines their results.
    pub fn reduce<R: Values + Send>(
        &mut self,
        peer: &str,
        [rows, columns]: [usize; 2],
        work: impl Fn(Range<usize>) -> R + Sync,
        combine: impl Fn(R, R) -> R + Sync,
    ) {
        for (variant, parts) in self.variants(peer) {
            let part = |index| work(rows * index / parts * columns..rows * (index + 1) / parts * columns);
            let call = || match parts {
                1 => part(black_box(0)),
                _ => (0..parts).into_par_iter().map(part).reduce_with(&combine).expect("there are parts"),
            };
            self.report(peer, variant, steady_ns(call), &call());
        }
    }

    /// A peer that allocates its result, and brings its own threads if it has any.
    pub fn eager<R: Values>(&mut self, peer: &str, call: impl Fn() -> R) {
        if self.is_chosen(peer) {
            self.report(peer, "eager", steady_ns(&call), &call());
        }
    }

    pub fn candle<R: Values>(&mut self, call: impl Fn() -> candle_core::Result<R>) {
        self.eager("candle", || call().expect("candle takes the workload"));
    }

    fn is_chosen(&self, peer: &str) -> bool {
        self.peers.is_empty() || self.peers.iter().any(|chosen| chosen == peer)
    }

    /// The name of each way to run a peer, and its number of parts.
    fn variants(&self, peer: &str) -> impl Iterator<Item = (&'static str, usize)> + use<> {
        let count = if self.is_chosen(peer) { self.threads.min(2) } else { 0 };
        [("serial", 1), ("rayon", self.threads)].into_iter().take(count)
    }

    fn report(&mut self, peer: &str, variant: &str, ns: f64, result: &impl Values) {
        let Self { workload, size, threads, .. } = *self;
        let mut row = serde_json::json!({
            "workload": workload, "size": size, "threads": threads, "peer": peer, "variant": variant, "ns": ns,
        });
        if size <= CHECK_UP_TO {
            let values = result.values();
            if let Some(first) = &self.first {
                let bound = self.tolerance * first.iter().fold(0.0, |largest, value| value.abs().max(largest));
                let are_close = first.iter().zip(&values).all(|(a, b)| (a - b).abs() <= bound);
                row["correct"] = (are_close && first.len() == values.len()).into();
            }
            self.first.get_or_insert(values);
        }
        println!("{row}");
    }
}

/// The best of five medians of the time per call.
fn steady_ns<R>(mut call: impl FnMut() -> R) -> f64 {
    let mut seconds = |calls: usize| {
        let start = Instant::now();
        (0..calls).for_each(|_| drop(black_box(call())));
        start.elapsed().as_secs_f64()
    };
    seconds(1);
    let batch = ((BATCH_SECONDS / seconds(1).max(1e-8)) as usize).max(1);
    let round = |_| {
        let mut samples = vec![seconds(batch)];
        // One call that is slow enough is its own average.
        while samples[0] <= 5.0 * ROUND_SECONDS && (samples.len() < 3 || samples.iter().sum::<f64>() < ROUND_SECONDS) {
            samples.push(seconds(batch));
        }
        median(samples) / batch as f64
    };
    (0..ROUNDS).map(round).fold(f64::INFINITY, f64::min) * 1e9
}
