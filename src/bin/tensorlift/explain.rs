//! `tensorlift explain`.
#![forbid(unsafe_code)]

use std::io::{self, Write};

use tensorlift::lang::Session;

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
    let sections = [
        (Stage::Graph, "graph", explanation.graph),
        (Stage::Folded, "folded graph", explanation.folded),
        (Stage::Plan, "kernels", explanation.plan),
        (Stage::Primitives, "primitives", explanation.primitives),
        (Stage::Clif, "Cranelift IR", explanation.clif),
        (Stage::Asm, "assembly", explanation.assembly),
    ];
    let shown = sections.iter().filter(|(stage, ..)| stages.is_empty() || stages.contains(stage));
    let shown = shown.map(|(_, title, text)| match stages {
        [_] => text.trim_end().to_owned(),
        _ => format!("== {title} ==\n{}", text.trim_end()),
    });
    Ok(writeln!(io::stdout(), "{}", shown.collect::<Vec<_>>().join("\n\n"))?)
}
