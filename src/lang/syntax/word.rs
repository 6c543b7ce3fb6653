//! The values of numbers and quoted text.

use std::num::IntErrorKind;

use crate::{
    lang::{
        diagnostic::{Fault, Outcome, quoted},
        literal::too_large,
    },
    tensor::Literal,
};

pub(super) fn number(word: &str) -> Outcome<Literal> {
    let bad = || {
        let fault = Fault::new(format!("{} is not a number", quoted(word)));
        match word.trim_start_matches(|character: char| character.is_ascii_digit() || character == '.') {
            "j" | "J" => fault.help("there are no complex dtypes"),
            "f" | "f16" | "f32" | "f64" => fault.help("a dtype's name converts, as in f32(1.5)"),
            rest if rest.chars().all(char::is_alphabetic) => fault.help("a product needs its `*`, as in 2 * x"),
            _ => fault,
        }
    };
    let (radix, body) = match word.get(..2) {
        Some("0x" | "0X") => (16, &word[2..]),
        Some("0o" | "0O") => (8, &word[2..]),
        Some("0b" | "0B") => (2, &word[2..]),
        _ => (10, word),
    };
    let is_digit = |character: char| character.is_digit(radix);
    let between_digits =
        |at: usize| (at == 0 || body[..at].ends_with(is_digit)) && body[at + 1..].starts_with(is_digit);
    if !body.match_indices('_').all(|(at, _)| between_digits(at)) {
        return Err(bad());
    }
    let digits = body.replace('_', "");
    if radix == 10 && digits.contains(['.', 'e', 'E']) {
        return digits.parse().map(Literal::Float).map_err(|_| bad());
    }
    match i128::from_str_radix(&digits, radix) {
        Ok(1..) if radix == 10 && digits.starts_with('0') => {
            Err(bad().help("drop the leading 0, or write 0o for octal"))
        }
        Ok(value) => Ok(Literal::Int(value)),
        Err(error) if *error.kind() == IntErrorKind::PosOverflow => Err(too_large()),
        Err(_) => Err(bad()),
    }
}

/// The text between the quotes. As in Python, a backslash that escapes nothing stays.
pub(super) fn unquote(word: &str) -> Outcome<String> {
    let mut characters = word[1..word.len() - 1].chars();
    let mut text = String::new();
    while let Some(character) = characters.next() {
        if character != '\\' {
            text.push(character);
            continue;
        }
        match characters.next() {
            Some('n') => text.push('\n'),
            Some('r') => text.push('\r'),
            Some('t') => text.push('\t'),
            Some('u') => {
                let digits: String = characters.by_ref().take(4).collect();
                let code = u32::from_str_radix(&digits, 16).ok().filter(|_| digits.len() == 4).and_then(char::from_u32);
                text.push(code.ok_or_else(|| Fault::new("`\\u` needs the four hex digits of a character"))?);
            }
            Some(own @ ('\\' | '\'' | '"' | '`')) => text.push(own),
            other => text.extend(std::iter::once('\\').chain(other)),
        }
    }
    Ok(text)
}
