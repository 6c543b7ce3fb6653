//! Times the Rust peers on the benchmark's workloads, and prints a line of JSON for each way of running one.
//!
//! The peers are `loop` (fused by hand, and vectorised by the compiler), `rten` (rten-vecmath), `candle` and
//! `ndarray`. The workloads `copy` and `read` give the limit of bandwidth, on `f32` elements.

mod bench;
mod data;
mod elementwise;
mod rows;

use std::num::NonZeroUsize;

use bench::Bench;
use clap::{Parser, builder::PossibleValuesParser};

type Workload = (&'static str, fn(&mut Bench));

fn workloads() -> impl Iterator<Item = Workload> {
    elementwise::WORKLOADS.iter().chain(rows::WORKLOADS).copied()
}

#[derive(Parser)]
struct Arguments {
    /// The default is all of them
    #[arg(long, num_args = 1.., value_parser = PossibleValuesParser::new(workloads().map(|(name, _)| name)))]
    workloads: Vec<String>,
    #[arg(long, num_args = 1.., default_values = ["1024", "65536", "1048576", "16777216"])]
    sizes: Vec<NonZeroUsize>,
    /// The default is all of them
    #[arg(long, num_args = 1.., value_parser = ["loop", "rten", "candle", "ndarray"])]
    peers: Vec<String>,
    #[arg(long, default_value = "1")]
    threads: NonZeroUsize,
}

fn main() {
    let arguments = Arguments::parse();
    // SAFETY: no thread has been started.
    unsafe { rust_peers::set_up(arguments.threads.get()) };
    let is_chosen = |name: &str| arguments.workloads.is_empty() || arguments.workloads.iter().any(|own| own == name);
    for (name, run) in workloads().filter(|(name, _)| is_chosen(name)) {
        let sizes =
            if name.starts_with("matmul") { vec![0] } else { arguments.sizes.iter().map(|size| size.get()).collect() };
        for size in sizes {
            run(&mut Bench::new(name, size, arguments.threads.get(), &arguments.peers));
        }
    }
}
