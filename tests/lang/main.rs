//! The text language, through `Session` and `Graph::parse`.

mod any_text;
mod faults;
mod library;
mod limits;
mod manual;
mod random;
mod sessions;
mod syntax;

use tensorlift::{
    Engine,
    lang::{Diagnostic, Session},
};

fn session() -> Session {
    any_text::session(Engine::new())
}

/// What the REPL would print.
fn show(session: &mut Session, text: &str) -> String {
    match session.run(text) {
        Ok(Some(value)) => session.show(&value).unwrap_or_else(|error| format!("error: {}", error.kind())),
        Ok(None) => String::new(),
        Err(fault) => format!("error: {}", fault.message),
    }
}

/// Each line is a program, `=>`, and what it gives. An array is written as its dtype and nested lists.
#[track_caller]
fn check(table: &str) {
    let (base, mut wrong) = (session(), Vec::new());
    for line in table.trim().lines() {
        let ((text, want), mut session) = (line.trim().split_once(" => ").unwrap(), base.clone());
        let got = match session.run(text) {
            Ok(Some(ref value)) if let Some(tensor) = value.as_tensor() => {
                session.bind("result", tensor.clone());
                format!("{} {}", tensor.dtype().unwrap(), show(&mut session, "tolist(result)"))
            }
            _ => show(&mut base.clone(), text),
        };
        if got != want {
            wrong.push(format!("{text}\n     got {got}\n    want {want}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[track_caller]
fn refusal(text: &str) -> Diagnostic {
    session().run(text).unwrap_err()
}
