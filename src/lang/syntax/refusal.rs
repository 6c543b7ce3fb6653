//! Syntax from Python and elsewhere that is not supported, and what to write instead.

use crate::lang::diagnostic::{Fault, quoted};

const LOOP: &str = "ops apply to whole arrays, as in exp(x), arange(10) ** 2 and sum(x, axis=0)";
const CHOICE: &str = "choose element by element with where(condition, a, b)";
const FUNCTION: &str = "define a function with an equation, as in f(x) = x * sigmoid(x)";
const STATEMENT: &str = "a program holds assignments, functions such as f(x) = 2 * x, and expressions";

const KEYWORDS: &[(&[&str], &str)] = &[
    (&["and"], "write (a > 0) & (b > 0), with the brackets, or logical_and(a, b)"),
    (&["or"], "write (a > 0) | (b > 0), with the brackets, or logical_or(a, b)"),
    (&["not"], "write ~mask or logical_not(x)"),
    (&["for", "while", "break", "continue"], LOOP),
    (&["if", "elif", "else"], CHOICE),
    (&["def", "lambda", "return", "yield"], FUNCTION),
    (&["in"], "write any(x == value)"),
    (&["is"], "compare with `==`"),
    (&["assert"], "print the condition, as in allclose(a, b)"),
    (&["class", "with", "try", "except", "finally", "raise", "global", "nonlocal", "async", "await"], STATEMENT),
];

const SYMBOLS: &[(&[&str], &str)] = &[
    (&["&&"], "write (a > 0) & (b > 0), with the brackets"),
    (&["||"], "write (a > 0) | (b > 0), with the brackets"),
    (&["!"], "write ~mask to negate, and `!=` to compare"),
    (&["?"], CHOICE),
    (&["{", "}"], "there are no dicts or sets; lists and tuples go in [] and ()"),
    (&["="], "compare with `==`; only names and indexed names can be assigned to"),
    (&["\u{2018}", "\u{2019}", "\u{201c}", "\u{201d}"], "write a straight quote"),
    (&["\u{2212}", "\u{2013}"], "write `-`"),
    (&["\u{d7}", "\u{b7}"], "write `*`"),
];

fn advice(table: &[(&[&str], &'static str)], word: &str) -> Option<&'static str> {
    table.iter().find(|(words, _)| words.contains(&word)).map(|&(_, advice)| advice)
}

/// Whether a variable of this name has to be written in backticks.
pub(super) fn is_reserved(word: &str) -> bool {
    matches!(word, "True" | "False" | "None" | "import" | "from" | "as" | "del" | "pass")
        || advice(KEYWORDS, word).is_some()
}

/// The fault of a word or symbol that does not belong where it stands.
pub(super) fn unexpected(word: &str) -> Fault {
    match (advice(KEYWORDS, word), advice(SYMBOLS, word)) {
        (Some(advice), _) => Fault::new(format!("{} is not supported", quoted(word))).help(advice),
        (_, Some(advice)) => Fault::new(format!("unexpected {}", quoted(word))).help(advice),
        _ => Fault::new(format!("unexpected {}", quoted(word))),
    }
}
