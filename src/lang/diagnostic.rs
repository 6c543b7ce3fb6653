//! What is wrong with a program, and where.

use std::{fmt, ops::Range};

use crate::error::{Error, ErrorKind};

/// A fault in a program.
///
/// ```
/// use tensorlift::{Engine, lang::Session};
///
/// let fault = Session::new(Engine::new()).run("1 + sigmod(2)").unwrap_err();
/// assert_eq!((&fault.message[..], fault.span), ("unknown function `sigmod`", 4..10));
/// assert_eq!(fault.help.unwrap(), "did you mean `sigmoid`?");
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// What is wrong.
    pub message: String,
    /// The bytes of the program that are at fault. It may be empty.
    pub span: Range<usize>,
    /// What to write instead.
    pub help: Option<String>,
}

impl Diagnostic {
    /// Whether [`Engine::interrupt`](crate::Engine::interrupt) stopped the program.
    pub fn is_interrupted(&self) -> bool {
        self.message == ErrorKind::Interrupted.to_string()
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.help.as_ref().map_or(Ok(()), |help| write!(f, "\nhelp: {help}"))
    }
}

impl std::error::Error for Diagnostic {}

/// Some bytes of a program.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Span {
    start: u32,
    end: u32,
}

impl Span {
    pub fn new(bytes: Range<usize>) -> Self {
        Self { start: bytes.start as u32, end: bytes.end as u32 }
    }

    pub fn to(self, last: Self) -> Self {
        Self { start: self.start, end: last.end }
    }

    pub fn bytes(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

pub(super) type Outcome<T> = Result<T, Fault>;

/// A diagnostic on its way out. The innermost step that knows a place gives it its span.
#[derive(Clone, Debug)]
pub(super) struct Fault(Box<Facts>);

#[derive(Clone, Debug)]
struct Facts {
    message: String,
    help: Option<String>,
    span: Option<Span>,
}

impl Fault {
    #[cold]
    pub fn new(message: impl Into<String>) -> Self {
        Self(Box::new(Facts { message: message.into(), help: None, span: None }))
    }

    pub fn limit(what: &str, limit: usize) -> Self {
        Error::from(ErrorKind::Limit { what: what.into(), limit }).into()
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    pub fn at(mut self, span: Span) -> Self {
        self.0.span.get_or_insert(span);
        self
    }

    /// Says what the message is about. An interruption is about nothing.
    pub fn about(mut self, subject: &str) -> Self {
        if self.0.message != ErrorKind::Interrupted.to_string() {
            self.0.message = format!("{subject}: {}", self.0.message);
        }
        self
    }

    /// Takes the span away, as it leaves the text that the span is a part of.
    pub fn inside(mut self, function: &str) -> Self {
        self.0.span = None;
        if self.0.message.starts_with("in `") { self } else { self.about(&format!("in {}", quoted(function))) }
    }

    /// Offers the name that is most like `written`, if one is near.
    pub fn suggest<S: AsRef<str>>(self, written: &str, names: impl IntoIterator<Item = S>) -> Self {
        let most = (written.len() / 3).clamp(1, 8);
        let lower = written.to_lowercase();
        let near = names.into_iter().filter_map(|name| {
            let name = name.as_ref();
            let comparable = name != written && name.len().abs_diff(written.len()) <= most && name.len() <= 256;
            let distance = comparable.then(|| strsim::osa_distance(&lower, &name.to_lowercase()))?;
            (distance <= most && distance < written.len()).then(|| (distance, name.to_owned()))
        });
        match near.min() {
            Some((_, name)) => self.help(format!("did you mean {}?", quoted(&name))),
            None => self,
        }
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        let text = error.kind().to_string();
        match text.split_once("\nhelp: ") {
            Some((message, help)) => Self::new(message).help(help),
            None => Self::new(text),
        }
    }
}

impl From<Fault> for Diagnostic {
    fn from(Fault(facts): Fault) -> Self {
        Self { message: facts.message, span: facts.span.unwrap_or_default().bytes(), help: facts.help }
    }
}

/// A user's text for a message: in backticks, cut short, and with no control character.
pub(super) fn quoted(text: &str) -> String {
    let mut shown = String::from("`");
    let mut characters = text.chars();
    for character in characters.by_ref().take(80) {
        match character {
            '\'' | '"' | '\\' => shown.push(character),
            _ => shown.extend(character.escape_debug()),
        }
    }
    shown + if characters.next().is_some() { "...`" } else { "`" }
}
