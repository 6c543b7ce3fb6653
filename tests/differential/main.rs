//! Random programs, dtypes, sizes and layouts: every back end against a naive reference, bit for bit.
//!
//! `TENSORLIFT_SEEDS=start..end` runs other seeds than the usual few.

mod check;
mod choices;
mod naive;
mod products;
mod program;
mod storage;

use program::Style;
use tensorlift::Math;

fn run(usual: u64, math: Math, style: Style) {
    let asked = std::env::var("TENSORLIFT_SEEDS").ok().map(|range| {
        let (start, end) = range.split_once("..").expect("TENSORLIFT_SEEDS is start..end");
        start.parse().unwrap()..end.parse().unwrap()
    });
    let engines = check::engines(math);
    for seed in asked.unwrap_or(0..usual) {
        let attempt =
            std::panic::AssertUnwindSafe(|| check::check(&mut choices::Choices::new(&[], seed), style, &engines));
        let outcome = std::panic::catch_unwind(attempt).unwrap_or(Err("a panic".into()));
        outcome.unwrap_or_else(|fault| panic!("seed {seed}: {fault}"));
    }
}

#[test]
fn fused_and_folded_scalar_ops_equal_single_ones() {
    run(600, Math::Vector, Style { limit: 300, has_structure: false, is_exact: true });
}

#[test]
fn libm_callouts_fuse_and_fold_alike() {
    run(150, Math::Libm, Style { limit: 100, has_structure: false, is_exact: true });
}

#[test]
fn views_and_reductions_equal_the_naive_reference() {
    run(1000, Math::Vector, Style { limit: 3000, has_structure: true, is_exact: true });
}

#[test]
fn large_programs_equal_the_naive_reference_on_any_threads() {
    run(40, Math::Vector, Style { limit: 150_000, has_structure: true, is_exact: true });
}

#[test]
fn float_sums_round_alike_on_every_back_end() {
    run(300, Math::Vector, Style { limit: 5000, has_structure: true, is_exact: false });
    run(20, Math::Vector, Style { limit: 150_000, has_structure: true, is_exact: false });
}
