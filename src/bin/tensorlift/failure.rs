//! What can go wrong, and how it is shown.
#![forbid(unsafe_code)]

use std::{
    env,
    io::{self, IsTerminal, Write},
};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use tensorlift::{ErrorKind, lang::Diagnostic};

use crate::{program::Program, text::printable};

pub type Outcome<T = ()> = Result<T, Failure>;

#[derive(Debug)]
pub enum Failure {
    /// As in the library's errors, a line that starts with `help: ` may follow the cause.
    Message(String),
    Program(Program, Box<Diagnostic>),
    Interrupted,
    /// The reader of our output has gone, as `head` does. That is no error.
    ClosedPipe,
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Self::Message(message.into())
    }

    /// Prints to standard error.
    pub fn report(&self) {
        let title = |cause| Level::ERROR.primary_title(printable(cause));
        let report = match self {
            Self::ClosedPipe => return,
            Self::Interrupted => vec![Group::with_title(title("interrupted"))],
            Self::Message(message) => {
                let (cause, help) = message.split_once("\nhelp: ").unzip();
                let help = help.map(|help| Level::HELP.secondary_title(printable(help)));
                [title(cause.unwrap_or(message))].into_iter().chain(help).map(Group::with_title).collect()
            }
            Self::Program(program, diagnostic) => {
                let caret = AnnotationKind::Primary.span(diagnostic.span.clone());
                let snippet = Snippet::source(&program.text).path(program.file.as_deref()).annotation(caret);
                let help = diagnostic.help.as_deref().map(|help| Level::HELP.message(printable(help)));
                vec![title(&diagnostic.message).element(snippet).elements(help)]
            }
        };
        let coloured = io::stderr().is_terminal() && env::var_os("NO_COLOR").is_none();
        let renderer = if coloured { Renderer::styled() } else { Renderer::plain() };
        // If standard error is closed, nobody is left to tell.
        _ = report.into_iter().try_for_each(|group| writeln!(io::stderr(), "{}", renderer.render(&[group])));
    }
}

impl From<tensorlift::Error> for Failure {
    fn from(error: tensorlift::Error) -> Self {
        match error.kind() {
            ErrorKind::Interrupted => Self::Interrupted,
            kind => Self::new(kind.to_string()),
        }
    }
}

/// For errors in printing. One in reading needs the file's name, and so is converted where it happens.
impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::ClosedPipe,
            _ => Self::new(format!("cannot write the output: {error}")),
        }
    }
}
