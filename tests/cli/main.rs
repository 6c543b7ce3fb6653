//! Files, and the binary as its users run it.

mod any_file;
mod commands;
mod files;
#[cfg(target_os = "linux")]
mod sandbox;
#[cfg(unix)]
mod terminal;
#[cfg(unix)]
mod transcripts;

use std::{
    fs,
    io::{Seek, Write},
    path::PathBuf,
    process::Command,
};

use tempfile::TempDir;

const BINARY: &str = env!("CARGO_BIN_EXE_tensorlift");

/// A temporary folder to run the binary in.
struct Folder(TempDir);

#[derive(Debug)]
struct Run {
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        fs::write(self.path(name), bytes).unwrap();
        self.path(name)
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.0).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// A command that runs here, with the binary first on its `PATH`.
    fn command(&self, program: &str) -> Command {
        let (inherited, own) = (std::env::var_os("PATH").unwrap(), PathBuf::from(BINARY).parent().unwrap().to_owned());
        let path = std::env::join_paths([own].into_iter().chain(std::env::split_paths(&inherited))).unwrap();
        let mut command = Command::new(program);
        command.current_dir(&self.0).env("PATH", path).env("TENSORLIFT_HISTORY", self.path("history"));
        command
    }

    fn run(&self, args: &[&str]) -> Run {
        self.feed(args, "")
    }

    fn feed(&self, args: &[&str], stdin: &str) -> Run {
        Run::of(self.command(BINARY).args(args), stdin)
    }

    #[cfg(unix)]
    fn shell(&self, script: &str) -> Run {
        Run::of(self.command("sh").args(["-c", script]), "")
    }
}

impl Run {
    fn of(command: &mut Command, stdin: &str) -> Self {
        let mut input = tempfile::tempfile().unwrap();
        input.write_all(stdin.as_bytes()).unwrap();
        input.rewind().unwrap();
        let output = command.stdin(input).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { status: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    /// What a run that must succeed printed.
    #[track_caller]
    fn printed(self) -> String {
        assert_eq!((self.status, &*self.stderr), (Some(0), ""));
        self.stdout.trim_end().into()
    }

    #[track_caller]
    fn assert_fails(&self, status: i32, cause: &str) {
        assert!(self.status == Some(status) && self.stderr.contains(cause), "expected {cause:?} of {self:#?}");
    }
}
