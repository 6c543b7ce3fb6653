//! A program's text, and where it came from.
#![forbid(unsafe_code)]

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use tensorlift::{
    Tensor,
    lang::{MAX_PROGRAM_BYTES, Session, Value},
};

use crate::{
    args::{Options, ProgramArgs},
    failure::{Failure, Outcome},
    inputs,
    text::printable,
};

#[derive(Clone, Debug)]
pub struct Program {
    pub text: String,
    pub file: Option<String>,
}

impl Program {
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), file: None }
    }

    /// The program that the command line gives, and a session with the inputs that it names.
    pub fn load(args: &ProgramArgs, options: &Options) -> Outcome<(Self, Session)> {
        let program = match &args.file {
            Some(path) => Self::read(path).map_err(|error| Failure::new(format!("cannot read {path:?}: {error}")))?,
            None => Self::new(args.program.as_deref().unwrap_or_default()),
        };
        if program.text.trim().is_empty() {
            return Err(Failure::new("the program is empty"));
        }
        Ok((program, inputs::session(options, 0)?))
    }

    fn read(path: &Path) -> io::Result<Self> {
        let reader: Box<dyn Read> = if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
        let mut bytes = Vec::new();
        if reader.take(MAX_PROGRAM_BYTES as u64 + 1).read_to_end(&mut bytes)? > MAX_PROGRAM_BYTES {
            return Err(io::Error::other(format!("a program is limited to {MAX_PROGRAM_BYTES} bytes")));
        }
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        Ok(Self { text: text.into(), file: Some(printable(&path.to_string_lossy())) })
    }

    /// The value of the last statement, if that is an expression.
    pub fn run(&self, session: &mut Session) -> Outcome<Option<Value>> {
        session.run(&self.text).map_err(|diagnostic| match diagnostic.is_interrupted() {
            true => Failure::Interrupted,
            false => Failure::Program(self.clone(), diagnostic.into()),
        })
    }

    /// The tensors of the result, which must be there. They are not yet evaluated.
    pub fn results(&self, session: &mut Session) -> Outcome<Vec<Tensor>> {
        let missing =
            || Failure::new("the program has no result\nhelp: end it with an expression, as in y = exp(x); y");
        Ok(self.run(session)?.ok_or_else(missing)?.tensors()?)
    }
}
