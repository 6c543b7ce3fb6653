//! A place among the tokens, and the code so far.

use super::{
    Code, MAX_NESTING, Name, Step,
    lexer::{self, Kind, Token},
    refusal, word,
};
use crate::lang::diagnostic::{Fault, Outcome, Span};

pub(super) struct Parser<'a> {
    pub text: &'a str,
    tokens: Vec<Token>,
    at: usize,
    depth: usize,
    pub code: Code,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str) -> Outcome<Self> {
        Ok(Self { text, tokens: lexer::tokens(text)?, at: 0, depth: 0, code: Code::new() })
    }

    /// The tokens still to come, with their text.
    pub fn ahead(&self) -> impl Iterator<Item = (Kind, &'a str)> {
        self.tokens[self.at..].iter().map(|token| (token.kind, &self.text[token.span.bytes()]))
    }

    pub fn kind(&self) -> Kind {
        self.tokens[self.at].kind
    }

    pub fn span(&self) -> Span {
        self.tokens[self.at].span
    }

    pub fn word(&self) -> &'a str {
        &self.text[self.span().bytes()]
    }

    pub fn second_word(&self) -> &'a str {
        self.ahead().nth(1).map_or("", |(_, word)| word)
    }

    pub fn ends_statement(&self) -> bool {
        matches!(self.kind(), Kind::Break | Kind::End)
    }

    /// From `start` to the last token read.
    pub fn since(&self, start: Span) -> Span {
        start.to(self.tokens[self.at - 1].span)
    }

    pub fn advance(&mut self) {
        self.at += usize::from(self.kind() != Kind::End);
    }

    pub fn eat(&mut self, word: &str) -> bool {
        let found = self.word() == word;
        self.at += usize::from(found);
        found
    }

    pub fn expect(&mut self, word: &str) -> Outcome<()> {
        if self.eat(word) { Ok(()) } else { Err(self.unexpected()) }
    }

    pub fn unexpected(&self) -> Fault {
        let is_value = self.kind() != Kind::Symbol && !refusal::is_reserved(self.word());
        let before = self.at.checked_sub(1).map(|at| self.tokens[at]);
        let after_value = before.is_some_and(|token| {
            !matches!(token.kind, Kind::Symbol | Kind::Break) || matches!(&self.text[token.span.bytes()], ")" | "]")
        });
        let fault = match self.kind() {
            Kind::Break | Kind::End => Fault::new("the statement ends too soon"),
            _ if is_value && after_value => {
                refusal::unexpected(self.word()).help("an operator or a comma is missing before it")
            }
            _ => refusal::unexpected(self.word()),
        };
        fault.at(self.span())
    }

    pub fn name(&mut self) -> Outcome<Name> {
        let name = match self.kind() {
            Kind::Name if !refusal::is_reserved(self.word()) => self.word().into(),
            Kind::QuotedName => word::unquote(self.word()).map_err(|fault| fault.at(self.span()))?.into(),
            _ => return Err(self.unexpected()),
        };
        self.advance();
        Ok(name)
    }

    /// Adds a step for the text from `start` to here.
    pub fn emit(&mut self, step: Step, start: Span) {
        self.code.push((step, self.since(start)));
    }

    /// The code of `parse`, kept out of the program's.
    pub fn apart(&mut self, parse: impl FnOnce(&mut Self) -> Outcome<()>) -> Outcome<Code> {
        let start = self.code.len();
        parse(self).map(|()| self.code.split_off(start))
    }

    /// Every recursion of the parser goes through here.
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        if self.depth > MAX_NESTING {
            let fault = Fault::limit("the depth of nesting", MAX_NESTING);
            return Err(fault.help("give the inner parts names of their own").at(self.span()));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    /// Items parted by commas, up to a closing bracket, an `=` or the statement's end.
    /// Gives their number, and whether there was a comma.
    pub fn separated(&mut self, mut item: impl FnMut(&mut Self) -> Outcome<()>) -> Outcome<(usize, bool)> {
        let (mut count, mut comma) = (0, false);
        while !self.ends_statement() && !matches!(self.word(), ")" | "]" | "=") {
            item(self)?;
            count += 1;
            if !self.eat(",") {
                break;
            }
            comma = true;
        }
        Ok((count, comma))
    }

    /// One item, or several as a tuple.
    pub fn one_or_tuple(&mut self, item: fn(&mut Self) -> Outcome<()>) -> Outcome<()> {
        let start = self.span();
        match self.separated(item)? {
            (0, _) => return Err(self.unexpected()),
            (count, true) => self.emit(Step::Tuple(count), start),
            _ => {}
        }
        Ok(())
    }
}
