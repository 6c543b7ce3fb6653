//! `tensorlift eval`.
#![forbid(unsafe_code)]

use std::io::{self, Write};

use tensorlift::{
    Tensor,
    io::{Format, save},
};

use crate::{args::EvalArgs, failure::Outcome, program::Program, text::printable};

pub fn main(args: &EvalArgs) -> Outcome {
    // A name that cannot be written is refused before any work is done.
    args.output.as_ref().map(Format::of_path).transpose()?;
    let (program, mut session) = Program::load(&args.program, &args.options)?;
    if let Some(path) = &args.output {
        let results: Vec<_> = program.results(&mut session)?.iter().map(Tensor::contiguous).collect();
        Tensor::eval_all_on(&results, session.engine())?;
        let results = results.into_iter().enumerate();
        let named: Vec<_> = results.map(|(index, tensor)| (format!("out{index}"), tensor)).collect();
        save(session.engine(), path, &named)?;
    } else if let Some(value) = program.run(&mut session)? {
        writeln!(io::stdout(), "{}", printable(&session.show(&value)?))?;
    }
    Ok(())
}
