//! Timings as tables for people and as JSON.
#![forbid(unsafe_code)]

use std::io::{self, IsTerminal, Write};

use super::{Comparison, Row};
use crate::text::{bytes, count, duration, figure, plural};

/// An array with an object for each back end. In a sweep there is one for each size too.
pub fn json(comparisons: &[Comparison], is_sweep: bool) -> String {
    let object = |comparison: &Comparison, row: &Row| {
        let Row { backend, kernels, compile_ns, run_ns, .. } = row;
        let threads = comparison.threads;
        let elements = if is_sweep { format!(r#", "elements": {}"#, comparison.elements) } else { String::new() };
        let times = format!(r#""compile_ns": {compile_ns:.0}, "run_ns": {run_ns:.0}"#);
        format!(r#"  {{"backend": "{backend}", "threads": {threads}, "kernels": {kernels}, {times}{elements}}}"#)
    };
    let objects = comparisons.iter().flat_map(|comparison| comparison.rows.iter().map(|row| object(comparison, row)));
    format!("[\n{}\n]", objects.collect::<Vec<_>>().join(",\n"))
}

/// The first row is the interpreter's.
pub fn table(comparison: &Comparison) -> String {
    let Comparison { elements, bytes: moved, threads, rows } = comparison;
    let line = |name: &str, cells: [&str; 7]| {
        let [compile, hit, run, each, rate, gain, calls] = cells;
        format!("{name:<15}{compile:>9}{hit:>11}{run:>9}{each:>9}{rate:>7}{gain:>10} {calls:>10}\n")
    };
    let mut table = format!(
        "{}, {} read and written, {}, {}\n\n",
        plural(*elements, "element"),
        bytes(*moved),
        plural(rows[0].kernels, "kernel"),
        plural(*threads, "thread"),
    );
    table += &line("back end", ["compile", "cache hit", "run", "ns/elem", "GB/s", "speed-up", "pays off"]);
    for (index, row) in rows.iter().enumerate() {
        let cells = [
            duration(row.compile_ns),
            duration(row.cache_hit_ns),
            duration(row.run_ns),
            figure(comparison.per_element(row)),
            figure(*moved as f64 / row.run_ns),
            format!("{}x", figure(rows[0].run_ns / row.run_ns)),
            if index == 0 { "-".into() } else { break_even(&rows[0], row) },
        ];
        table += &line(&row.name, cells.each_ref().map(String::as_str));
    }
    table + &agreement(std::slice::from_ref(comparison))
}

/// The number of calls by which a row has won back its longer compilation.
fn break_even(interpreter: &Row, row: &Row) -> String {
    match interpreter.run_ns - row.run_ns {
        ..=0.0 => "never".into(),
        saved => plural(((row.compile_ns - interpreter.compile_ns) / saved).ceil().max(1.0) as usize, "call"),
    }
}

pub fn sweep_heading(comparison: &Comparison) -> String {
    let names: String = comparison.rows.iter().map(|row| format!("  {:>9}", row.name)).collect();
    let threads = plural(comparison.threads, "thread");
    format!(
        "ns per element on {threads}, and the fastest against the interpreter\n\n \
         elements{names}  speed-up     pays off\n"
    )
}

pub fn sweep_line(comparison: &Comparison) -> String {
    let rows = &comparison.rows;
    let cell = |row: &Row| format!("  {:>1$}", figure(comparison.per_element(row)), row.name.len().max(9));
    let cells: String = rows.iter().map(cell).collect();
    let fastest = rows[1..].iter().min_by(|a, b| a.run_ns.total_cmp(&b.run_ns)).unwrap_or(&rows[0]);
    let gain = figure(rows[0].run_ns / fastest.run_ns);
    format!("{:>9}{cells}{gain:>9}x{:>13}", count(comparison.elements), break_even(&rows[0], fastest))
}

/// What the check of the answers found. Had it failed, there would be no table.
pub fn agreement(comparisons: &[Comparison]) -> String {
    let rows = comparisons.iter().flat_map(|comparison| &comparison.rows);
    match rows.filter_map(|row| row.libm_difference).reduce(f64::max) {
        _ if comparisons.iter().all(|comparison| comparison.rows.len() == 1) => String::new(),
        None | Some(0.0) => "\nEvery row gave the same bits.\n".into(),
        Some(most) => format!("\nThe back ends gave the same bits. libm differs by up to {most:.1e} of the peak.\n"),
    }
}

/// A line on the terminal that says what is being timed. It is erased when dropped.
pub struct Progress;

impl Progress {
    pub fn show(what: &str) -> Self {
        Self::print(what);
        Self
    }

    fn print(text: &str) {
        if io::stderr().is_terminal() {
            _ = write!(io::stderr(), "\r\x1b[K{text}");
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        Self::print("");
    }
}
