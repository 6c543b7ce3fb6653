//! The `tensorlift` command: `eval`, `bench`, `explain` and the REPL.

mod allocator;
mod args;
mod bench;
mod eval;
mod explain;
mod failure;
mod inputs;
mod program;
mod repl;
mod signals;
mod text;

use std::process::ExitCode;

use clap::Parser;

use args::{Cli, Command};
use failure::Failure;

fn main() -> ExitCode {
    #[cfg(unix)]
    signals::guard_writes();
    let Cli { command, repl } = Cli::parse();
    let outcome = match command {
        None => repl::main(&repl),
        Some(Command::Eval(args)) => eval::main(&args).map(|()| ExitCode::SUCCESS),
        Some(Command::Bench(args)) => bench::main(&args).map(|()| ExitCode::SUCCESS),
        Some(Command::Explain(args)) => explain::main(&args).map(|()| ExitCode::SUCCESS),
    };
    match outcome {
        Ok(status) => status,
        Err(Failure::ClosedPipe) => ExitCode::SUCCESS,
        Err(failure) => {
            failure.report();
            ExitCode::FAILURE
        }
    }
}
