//! The files that `-i` binds to names.

use std::{
    collections::HashMap,
    io::{self, Write},
    path::Path,
};

use tensorlift::{
    Engine, ErrorKind,
    io::{Format, TensorFile},
    lang::Session,
};

use crate::{
    args::Options,
    failure::{Failure, Outcome},
    text::printable,
};

/// A session with the inputs bound. Files of at least `map_from` bytes are mapped.
pub fn session(options: &Options, map_from: u64) -> Outcome<Session> {
    let mut session = Session::new(options.engine()?);
    // A closed pipe shows when the result is printed.
    session.on_print(|line| _ = writeln!(io::stdout(), "{}", printable(line)));

    let mut origins = HashMap::new();
    for input in &options.inputs {
        let (alias, path) = split(input);
        let file = open(session.engine(), path, map_from)?;
        let names: Vec<_> = match alias {
            Some(name) => vec![name],
            None if file.format() == Format::Npy => {
                let help = format!("name it, as in -i x={}", path.display());
                return Err(Failure::new(format!("the array in {path:?} has no name\nhelp: {help}")));
            }
            None => file.names().collect(),
        };
        for name in names {
            if let Some(first) = origins.insert(name.to_owned(), path) {
                let cause = format!("both {first:?} and {path:?} bind {name:?}");
                session.bind_lazy(name, || Err(ErrorKind::Argument { op: "-i", cause }.into()));
            } else if alias.is_some() {
                session.bind(name, file.only()?);
            } else {
                let (file, key) = (file.clone(), name.to_owned());
                session.bind_lazy(name, move || file.get(&key));
            }
        }
    }
    Ok(session)
}

/// Parts `NAME=FILE`. The path of a file that exists, such as `runs/lr=0.1/w.npz`, stays whole.
fn split(input: &Path) -> (Option<&str>, &Path) {
    match input.to_str().and_then(|text| text.split_once('=')) {
        Some((name, path)) if !name.is_empty() && !input.exists() => (Some(name), Path::new(path)),
        _ => (None, input),
    }
}

fn open(engine: &Engine, path: &Path, map_from: u64) -> tensorlift::Result<TensorFile> {
    if path.metadata().is_ok_and(|file| file.len() < map_from) {
        return TensorFile::open(engine, path);
    }
    // SAFETY: this process only ever replaces files. That no other changes an input while the command runs is a
    // stated condition of `-i`, as it is for any program that maps its inputs.
    unsafe { TensorFile::map(engine, path) }
}
