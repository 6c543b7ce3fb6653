//! Text to tokens.

use super::{MAX_NESTING, MAX_PROGRAM_BYTES, refusal};
use crate::lang::diagnostic::{Fault, Outcome, Span, quoted};

/// The most parts that one dotted name has. Later dots are attributes.
const MAX_PARTS: usize = 32;

/// Each comes before those that it starts with.
const SYMBOLS: [&str; 43] = [
    "(", ")", "[", "]", ",", ":", "~", "...", ".", "**=", "//=", "<<=", ">>=", "**", "//", "<<", ">>", "<=", ">=",
    "==", "!=", "+=", "-=", "*=", "/=", "%=", "@=", "&=", "|=", "^=", "&&", "||", "+", "-", "*", "/", "%", "@", "&",
    "|", "^", "<", ">",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// With its dots, as in `np.exp` and `layers.0.weight`.
    Name,
    /// A name in backticks.
    QuotedName,
    Number,
    String,
    Symbol,
    /// `;`, or a line's end outside brackets.
    Break,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token {
    pub kind: Kind,
    pub span: Span,
}

struct Lexer<'a> {
    text: &'a str,
    at: usize,
    open: Vec<Span>,
    /// The last thing read was a backslash that joins two lines.
    joining: bool,
}

/// The tokens of a program, whose brackets match. The last is `End`.
pub(super) fn tokens(text: &str) -> Outcome<Vec<Token>> {
    let mut lexer = Lexer::new(text)?;
    let mut tokens = Vec::new();
    while let Some(token) = lexer.next()? {
        tokens.push(token);
    }
    if let Some(&bracket) = lexer.open.last() {
        return Err(Fault::new(format!("this `{}` is never closed", &text[bracket.bytes()])).at(bracket));
    }
    let end = tokens.last().map_or(0, |last| last.span.bytes().end);
    tokens.push(Token { kind: Kind::End, span: Span::new(end..end) });
    Ok(tokens)
}

/// `Some` if `text` needs another line, as a bracket is open or it ends with a backslash.
///
/// It holds the open brackets, which can stand for `text` in front of the next line.
pub fn open_brackets(text: &str) -> Option<String> {
    let mut lexer = Lexer::new(text).ok()?;
    while lexer.next().ok()?.is_some() {}
    let goes_on = (lexer.joining || !lexer.open.is_empty()) && lexer.open.len() <= MAX_NESTING;
    goes_on.then(|| lexer.open.iter().map(|bracket| &text[bracket.bytes()]).collect())
}

/// How a program writes this name: as it is if it can, like `layers.0.weight`, and else in backticks.
pub fn quote_name(name: &str) -> String {
    let is_plain = name.starts_with(starts_name) && name_length(name) == name.len() && !refusal::is_reserved(name);
    if is_plain {
        return name.into();
    }
    let escape = |character: char| match character {
        '`' | '\\' => format!("\\{character}"),
        _ if character.is_control() => format!("\\u{:04x}", character as u32),
        _ => character.into(),
    };
    format!("`{}`", name.chars().map(escape).collect::<String>())
}

fn starts_name(character: char) -> bool {
    character.is_alphabetic() || character == '_'
}

fn word_length(text: &str) -> usize {
    text.find(|character: char| !character.is_alphanumeric() && character != '_').unwrap_or(text.len())
}

fn name_length(text: &str) -> usize {
    let mut length = word_length(text);
    for _ in 1..MAX_PARTS {
        match text[length..].strip_prefix('.').map(word_length) {
            None | Some(0) => break,
            Some(part) => length += 1 + part,
        }
    }
    length
}

/// Takes in any letters too, so that `2x` and `1.0f` are each one bad number.
fn number_length(text: &str) -> usize {
    let mut length = word_length(text);
    if text[length..].starts_with('.') {
        length += 1 + word_length(&text[length + 1..]);
    }
    let is_hex = text.starts_with("0x") || text.starts_with("0X");
    if !is_hex && text[..length].ends_with(['e', 'E']) && text[length..].starts_with(['+', '-']) {
        length += 1 + word_length(&text[length + 1..]);
    }
    length
}

fn quoted_length(text: &str, quote: char) -> Option<usize> {
    let mut characters = text.char_indices().skip(1);
    loop {
        match characters.next()? {
            (_, '\n' | '\r') => return None,
            (_, '\\') => drop(characters.next()),
            (at, character) if character == quote => return Some(at + 1),
            _ => {}
        }
    }
}

impl<'a> Lexer<'a> {
    fn new(text: &'a str) -> Outcome<Self> {
        if text.len() > MAX_PROGRAM_BYTES {
            return Err(Fault::limit(&format!("a program of {} bytes", text.len()), MAX_PROGRAM_BYTES));
        }
        let at = text.len() - text.trim_start_matches('\u{feff}').len();
        Ok(Self { text, at, open: Vec::new(), joining: false })
    }

    fn skip_blanks(&mut self) {
        loop {
            let rest = &self.text[self.at..];
            let Some(first) = rest.chars().next() else { return };
            self.joining = false;
            self.at += match first {
                '\n' | '\r' if self.open.is_empty() => return,
                '#' => rest.find(['\n', '\r']).unwrap_or(rest.len()),
                '\\' => {
                    let after = rest[1..].trim_start_matches([' ', '\t']);
                    let ending = ["\r\n", "\n", "\r"].into_iter().find_map(|ending| after.strip_prefix(ending));
                    let Some(next_line) = ending.or(after.is_empty().then_some(after)) else { return };
                    self.joining = true;
                    rest.len() - next_line.len()
                }
                _ if first.is_whitespace() => first.len_utf8(),
                _ => return,
            };
        }
    }

    fn next(&mut self) -> Outcome<Option<Token>> {
        self.skip_blanks();
        let rest = &self.text[self.at..];
        let Some(first) = rest.chars().next() else { return Ok(None) };
        let here = Span::new(self.at..self.at + first.len_utf8());
        let starts_number = rest.strip_prefix('.').unwrap_or(rest).starts_with(|next: char| next.is_ascii_digit());
        let (kind, length) = match first {
            '\n' | '\r' | ';' => (Kind::Break, 1),
            '\'' | '"' | '`' => {
                let unclosed = || Fault::new("this quote is not closed on its line").at(here);
                let length = quoted_length(rest, first).ok_or_else(unclosed)?;
                (if first == '`' { Kind::QuotedName } else { Kind::String }, length)
            }
            _ if starts_number => (Kind::Number, number_length(rest)),
            _ if starts_name(first) => (Kind::Name, name_length(rest)),
            _ => {
                let symbol = SYMBOLS.into_iter().chain(["="]).find(|&symbol| rest.starts_with(symbol));
                let stray = || refusal::unexpected(&rest[..first.len_utf8()]).at(here);
                self.match_bracket(first, here)?;
                (Kind::Symbol, symbol.ok_or_else(stray)?.len())
            }
        };
        self.at += length;
        Ok(Some(Token { kind, span: Span::new(self.at - length..self.at) }))
    }

    fn match_bracket(&mut self, character: char, here: Span) -> Outcome<()> {
        let opener = match character {
            '(' | '[' => {
                self.open.push(here);
                return Ok(());
            }
            ')' => "(",
            ']' => "[",
            _ => return Ok(()),
        };
        let closer = &self.text[here.bytes()];
        match self.open.pop().map(|open| &self.text[open.bytes()]) {
            Some(open) if open == opener => Ok(()),
            Some(open) => Err(Fault::new(format!("{} does not close {}", quoted(closer), quoted(open))).at(here)),
            None => Err(Fault::new(format!("this {} closes nothing", quoted(closer))).at(here)),
        }
    }
}
