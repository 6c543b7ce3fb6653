//! The line editor: history, completion and entries of several lines.
#![forbid(unsafe_code)]

use std::{env, path::PathBuf};

use rustyline::{
    CompletionType, Config, Context, Helper,
    completion::{Completer, FilenameCompleter, Pair},
    error::ReadlineError,
    highlight::Highlighter,
    hint::Hinter,
    history::FileHistory,
    validate::Validator,
};
use tensorlift::lang::open_brackets;

use super::commands;
use crate::{
    failure::{Failure, Outcome},
    text::printable,
};

const HISTORY_ENTRIES: usize = 1000;

pub struct Editor {
    editor: rustyline::Editor<Names, FileHistory>,
    history: Option<PathBuf>,
}

impl Editor {
    pub fn new() -> Outcome<Self> {
        let config = Config::builder().completion_type(CompletionType::List).max_history_size(HISTORY_ENTRIES)?;
        let mut editor = rustyline::Editor::with_config(config.build())?;
        let history = env::var_os("TENSORLIFT_HISTORY").map(PathBuf::from);
        let history = history.or_else(|| Some(env::home_dir()?.join(".tensorlift_history")));
        // The REPL works without its history, so a file that cannot be read or written is passed over.
        _ = history.as_ref().map(|path| editor.load_history(path));
        Ok(Self { editor, history })
    }

    /// The next entry, or `None` after Ctrl-D. Ctrl-C drops what was typed.
    pub fn read(&mut self, names: Vec<String>) -> Outcome<Option<String>> {
        self.editor.set_helper(Some(Names(names)));
        let mut entry = String::new();
        loop {
            match self.editor.readline(if entry.is_empty() { ">>> " } else { "... " }) {
                Ok(line) => entry += &line,
                Err(ReadlineError::Interrupted) => return Ok(Some(String::new())),
                Err(ReadlineError::Eof) => return Ok(Some(entry).filter(|entry| !entry.is_empty())),
                Err(ReadlineError::Io(error)) if error.kind() == std::io::ErrorKind::InvalidData => {
                    Failure::new("the terminal sent text that is not UTF-8").report();
                    return Ok(Some(String::new()));
                }
                Err(error) => return Err(error.into()),
            }
            if open_brackets(commands::code(&entry)).is_none() {
                break;
            }
            entry.push('\n');
        }
        if self.editor.add_history_entry(&entry)? {
            _ = self.history.as_ref().map(|path| self.editor.append_history(path));
        }
        Ok(Some(entry))
    }
}

impl From<ReadlineError> for Failure {
    fn from(error: ReadlineError) -> Self {
        Self::new(format!("cannot use the terminal: {error}"))
    }
}

/// The variables and functions in scope.
struct Names(Vec<String>);

impl Completer for Names {
    type Candidate = Pair;

    fn complete(&self, line: &str, cursor: usize, _: &Context<'_>) -> rustyline::Result<(usize, Vec<Pair>)> {
        let typed = &line[..cursor];
        if typed.matches(['\'', '"']).count() % 2 == 1 {
            let start = typed.rfind(['\'', '"']).map_or(0, |quote| quote + 1);
            // Inside double quotes, the file completer escapes nothing but those.
            let quoted = format!("\"{}", &typed[start..]);
            return Ok((start, FilenameCompleter::new().complete_path(&quoted, quoted.len())?.1));
        }
        let start = typed.trim_end_matches(|letter: char| letter.is_alphanumeric() || "_.`".contains(letter)).len();
        let starting = |start: usize, words: &[String]| {
            let found = words.iter().filter(|word| word.starts_with(&typed[start..]));
            (start, found.map(|word| Pair { display: word.clone(), replacement: word.clone() }).collect::<Vec<_>>())
        };
        if let Some(words) = commands::completions(&typed[..start]) {
            return Ok(starting(start, &words));
        }
        let names: Vec<_> = self.0.iter().map(|name| printable(name)).collect();
        Ok(match (starting(start, &names), typed[start..].rfind('.')) {
            // After `np.` or `x.` comes a function.
            ((_, found), Some(dot)) if found.is_empty() => starting(start + dot + 1, &names),
            (whole, _) => whole,
        })
    }
}

impl Hinter for Names {
    type Hint = String;
}
impl Highlighter for Names {}
impl Validator for Names {}
impl Helper for Names {}
