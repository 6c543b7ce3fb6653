//! `tensorlift explain`.
#![forbid(unsafe_code)]

use std::io::{self, Write};

use clap::ValueEnum;
use tensorlift::{Backend, lang::Session};

use crate::{
    args::{ExplainArgs, Stage},
    bench::Workload,
    failure::Outcome,
    program::Program,
};

pub fn main(args: &ExplainArgs) -> Outcome {
    let (program, session) = Program::load(&args.program, &args.options)?;
    print(&program, &session, &args.stage)
}

/// Prints these stages, or all of them for none. One alone has no heading, so that tools can read it.
pub fn print(program: &Program, session: &Session, stages: &[Stage]) -> Outcome {
    let workload = Workload::new(program, session)?;
    let explanation = session.engine().kernel(workload.graph.clone()).explain(&workload.layouts()?)?;
    let sections = Stage::value_variants().iter().zip(explanation.stages());
    let shown = sections.filter(|(stage, _)| stages.is_empty() || stages.contains(stage));
    let nothing = match session.engine().backend() {
        Backend::Interp => "; none: the interpreter compiles nothing",
        _ => "; none: this program has no loops to compile",
    };
    let shown = shown.map(|(_, (title, text))| {
        let text = if text.is_empty() { nothing } else { text.trim_end() };
        if stages.len() == 1 { text.to_owned() } else { format!("== {title} ==\n{text}") }
    });
    Ok(writeln!(io::stdout(), "{}", shown.collect::<Vec<_>>().join("\n\n"))?)
}
