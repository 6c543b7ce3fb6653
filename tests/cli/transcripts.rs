//! Runs each `console` block of the README and the docs, and compares what it prints.
//!
//! A page's blocks share a folder. `$ ` starts a shell command, and `$ tensorlift` alone a REPL, whose entries
//! start with `>>> `. In output, `...` stands for any text, and alone on a line for any lines. A `console timed`
//! block holds measurements, so its numbers, spacing and CPU's back ends may differ.

use std::{fs, path::Path};

use crate::{Folder, Run};

/// Printed between a REPL's entries, to tell their output apart.
const MARK: &str = "<next entry>";

#[test]
fn the_transcripts_are_true() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = docs.filter(|path| path.extension().is_some_and(|end| end == "md")).chain([root.join("README.md")]);
    let (mut count, mut faults) = (0, Vec::new());
    for page in pages.filter(|page| page.exists()) {
        let (text, folder) = (fs::read_to_string(&page).unwrap(), Folder::new());
        for block in text.split("\n```console").skip(1) {
            let (kind, block) = block.split_once("\n```").unwrap().0.split_once("\n$ ").unwrap();
            for step in block.split("\n$ ") {
                let (command, shown) = split_command(step);
                let (run, printed) =
                    if command == "tensorlift" { repl(&folder, shown) } else { shell(&folder, command) };
                let status = i32::from(shown.lines().any(|line| line.starts_with("error")));
                if run.status != Some(status) || !is_match(shown, &printed, kind.trim() == "timed") {
                    faults.push(format!("{}: $ {command}\n{shown}\n--- but it printed:\n{printed}", page.display()));
                }
                count += 1;
            }
        }
    }
    assert!(count > 0 && faults.is_empty(), "{}", faults.join("\n\n"));
}

/// A command ends at the first line that does not end with a backslash.
fn split_command(step: &str) -> (&str, &str) {
    let end = step.match_indices('\n').map(|(at, _)| at).find(|&at| !step[..at].ends_with('\\'));
    end.map_or((step, ""), |end| (&step[..end], &step[end + 1..]))
}

fn shell(folder: &Folder, command: &str) -> (Run, String) {
    let run = folder.shell(&format!("exec 2>&1; {command}"));
    let printed = run.stdout.clone();
    (run, printed)
}

/// Feeds the entries of a transcript to a REPL, and puts them back among its output.
fn repl(folder: &Folder, shown: &str) -> (Run, String) {
    let transcript = format!("\n{shown}");
    let entries = transcript.split("\n>>> ").skip(1).map(|part| {
        let typed = part.lines().enumerate().take_while(|(index, line)| *index == 0 || line.starts_with("... "));
        typed.map(|(_, line)| line).collect::<Vec<_>>().join("\n")
    });
    let entries: Vec<_> = entries.collect();
    let input: String =
        entries.iter().map(|entry| entry.replace("\n... ", "\n") + &format!("\nprint('{MARK}')\n")).collect();
    let run = Run::of(folder.command("sh").args(["-c", "tensorlift 2>&1"]), &input);
    let outputs = run.stdout.split(&format!("{MARK}\n")).map(String::from).collect::<Vec<_>>();
    (run, entries.iter().zip(outputs).map(|(entry, output)| format!(">>> {entry}\n{output}")).collect())
}

fn is_match(shown: &str, printed: &str, is_timed: bool) -> bool {
    let lines = |text: &str| -> Vec<String> {
        let lines = text.trim_end().lines().map(|line| if is_timed { words(line) } else { line.trim_end().into() });
        let mut lines: Vec<_> = lines.filter(|line| !(is_timed && line.starts_with("avx"))).collect();
        lines.dedup_by(|a, b| is_timed && a == b);
        lines
    };
    lines_match(&lines(shown), &lines(printed))
}

/// A line without what depends on the machine.
fn words(line: &str) -> String {
    const VARYING: [&str; 11] = ["ns", "µs", "ms", "s", "Ki", "Mi", "call", "calls", "never", "thread", "threads"];
    let words = line.split_whitespace().map(|word| word.trim_end_matches([',', '.', ':']));
    let kept = words.filter(|word| !VARYING.contains(word) && !word.contains(|letter: char| letter.is_ascii_digit()));
    match line.trim_start() {
        "..." => "...".into(),
        line if line.starts_with("avx") => "avx".into(),
        _ => kept.collect::<Vec<_>>().join(" "),
    }
}

fn lines_match(shown: &[String], printed: &[String]) -> bool {
    match (shown, printed) {
        ([any, rest @ ..], _) if any.trim() == "..." => {
            (0..=printed.len()).any(|skip| lines_match(rest, &printed[skip..]))
        }
        ([pattern, shown @ ..], [line, printed @ ..]) => line_matches(pattern, line) && lines_match(shown, printed),
        _ => shown.is_empty() && printed.is_empty(),
    }
}

fn line_matches(pattern: &str, line: &str) -> bool {
    let Some((start, pattern)) = pattern.split_once("...") else { return pattern == line };
    line.strip_prefix(start).is_some_and(|line| {
        (0..=line.len()).filter_map(|skip| line.get(skip..)).any(|rest| line_matches(pattern, rest))
    })
}

#[test]
fn only_what_a_transcript_leaves_open_may_differ() {
    assert!(is_match("a\n...\nd ... f", "a\nb\nc\nd e f\n", false));
    assert!(!is_match("a\n...\nd ... f", "a\nb\nd e g", false));
    assert!(!is_match("[1 2]", "[1 3]", false) && !is_match("a", "a\nb", false));
    assert!(is_match("interp 1.5 ms\navx512 2 µs", "interp  900 µs", true));
    assert!(!is_match("interp 1.5 ms", "cranelift 1.5 ms", true));
}
