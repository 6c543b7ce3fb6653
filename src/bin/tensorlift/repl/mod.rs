//! The read-evaluate-print loop.
#![forbid(unsafe_code)]

mod commands;
mod editor;
mod help;
mod plot;

use std::{
    io::{self, BufRead, IsTerminal, Read, Write},
    process::ExitCode,
};

use tensorlift::lang::{MAX_PROGRAM_BYTES, Session, Value, open_brackets};

use crate::{
    args::Options,
    failure::{Failure, Outcome},
    inputs,
    program::Program,
    signals,
    text::{plural, printable},
};

/// Smaller inputs are copied, so that another program may save over them while the REPL is open.
const MAP_FROM: u64 = 256 << 20;

pub fn main(options: &Options) -> Outcome<ExitCode> {
    let mut repl = Repl { session: inputs::session(options, MAP_FROM)?, failed: false };
    if io::stdin().is_terminal() {
        repl.converse()?;
        return Ok(ExitCode::SUCCESS);
    }
    while let Some(entry) = piped_entry(&mut io::stdin().lock())? {
        if repl.enter(&entry)? == Next::Quit {
            break;
        }
    }
    Ok(if repl.failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

struct Repl {
    session: Session,
    failed: bool,
}

#[derive(PartialEq)]
enum Next {
    Read,
    Quit,
}

impl Repl {
    fn converse(&mut self) -> Outcome {
        signals::catch_ctrl_c()?;
        let engine = self.session.engine();
        let (version, threads) = (env!("CARGO_PKG_VERSION"), plural(engine.threads(), "thread"));
        writeln!(
            io::stdout(),
            "tensorlift {version} ({}, {threads}). Type :help for help, Ctrl-D to leave.",
            engine.backend()
        )?;

        let mut editor = editor::Editor::new()?;
        while let Some(entry) = editor.read(self.session.names())? {
            // A Ctrl-C that came too late for the last entry is not meant for this one.
            _ = signals::check();
            signals::watch(self.session.engine());
            if self.enter(&entry)? == Next::Quit {
                break;
            }
        }
        Ok(())
    }

    /// Runs one entry and reports what goes wrong. Only a closed pipe ends the loop.
    fn enter(&mut self, entry: &str) -> Outcome<Next> {
        match commands::run(self, entry) {
            Err(Failure::ClosedPipe) => Err(Failure::ClosedPipe),
            Err(failure) => {
                failure.report();
                self.failed = true;
                Ok(Next::Read)
            }
            next => next,
        }
    }

    /// Runs statements and computes what they assign, so that an error or Ctrl-C changes no variable.
    fn evaluate(&mut self, text: &str) -> Outcome<Option<Value>> {
        let mut session = self.session.clone();
        let value = Program::new(text).run(&mut session)?;
        if let Some(value) = &value {
            session.bind("_", value.clone());
        }
        session.eval_variables()?;
        signals::check()?;
        self.session = session;
        Ok(value)
    }

    fn show(&self, value: Option<Value>) -> Outcome {
        value.map_or(Ok(()), |value| say(&self.session.show(&value)?))
    }
}

fn say(text: &str) -> Outcome {
    Ok(writeln!(io::stdout(), "{}", printable(text.trim_end()))?)
}

/// The next line, and those that close its brackets.
fn piped_entry(input: &mut impl BufRead) -> Outcome<Option<String>> {
    let (mut entry, mut open) = (String::new(), String::new());
    loop {
        let mut line = Vec::new();
        let read = input.by_ref().take(MAX_PROGRAM_BYTES as u64 + 1).read_until(b'\n', &mut line);
        if read.map_err(|error| Failure::new(format!("cannot read standard input: {error}")))? == 0 {
            return Ok(Some(entry).filter(|entry| !entry.is_empty()));
        }
        let line = encoding_rs::UTF_8.decode_with_bom_removal(&line).0;
        let line = line.trim_end_matches(['\r', '\n']);
        let code = if entry.is_empty() { commands::code(line) } else { line };
        entry += line;
        if entry.len() > MAX_PROGRAM_BYTES {
            return Err(Failure::new(format!("an entry is limited to {MAX_PROGRAM_BYTES} bytes")));
        }
        let Some(still_open) = open_brackets(&(open + code)) else { return Ok(Some(entry)) };
        open = still_open;
        entry.push('\n');
    }
}
