//! The REPL's commands, which start with a colon.

use std::ffi::OsStr;

use clap::{ValueEnum, builder::TypedValueParser};
use tensorlift::{Backend, DType, Math, Tensor, lang::quote_name};

use super::{Next, Repl, help, plot, say};
use crate::{
    args::{self, MAX_THREADS, Stage},
    bench, explain,
    failure::{Failure, Outcome},
    program::Program,
    signals,
    text::{bytes, duration, plural},
};

pub struct Command {
    pub name: &'static str,
    pub argument: &'static str,
    pub doc: &'static str,
    run: fn(&mut Repl, &str) -> Outcome,
}

const fn command(
    name: &'static str,
    argument: &'static str,
    run: fn(&mut Repl, &str) -> Outcome,
    doc: &'static str,
) -> Command {
    Command { name, argument, doc, run }
}

pub const COMMANDS: [Command; 12] = [
    command("help", "[NAME]", help::run, "this page, or help on a function"),
    command("vars", "", vars, "the variables, with their dtypes and shapes"),
    command("time", "CODE", time, "run once, and say how long it took"),
    command("bench", "CODE", bench, "time the interpreter and each back end"),
    command("explain", "[STAGE] CODE", explain, "graph, folded, plan, primitives, clif or asm; or all"),
    command("plot", "[X,] Y", curve, "draw a curve"),
    command("hist", "X", histogram, "draw a histogram"),
    command("backend", "[NAME]", backend, "show or set the back end"),
    command("threads", "[N]", threads, "show or set the number of threads"),
    command("math", "[vector|libm]", math, "show or set how exp, sin and the like are computed"),
    command("cache", "[clear]", cache, "show or empty the kernel cache"),
    command("quit", "", |_, _| Ok(()), "leave, as Ctrl-D does"),
];

/// A command's name and argument. What Python's prompt takes for help and for leaving counts too.
fn split(entry: &str) -> Option<(&str, &str)> {
    let command = match entry.trim() {
        "exit()" | "quit()" | "exit" | "quit" => "quit",
        "help()" | "help" | "?" => "help",
        entry if entry.starts_with("help(") && entry.ends_with(')') => {
            return Some(("help", entry["help(".len()..entry.len() - 1].trim_matches([' ', '\'', '"'])));
        }
        entry if entry.ends_with('?') && !entry.contains([' ', '#', ':']) => {
            return Some(("help", entry.trim_end_matches('?')));
        }
        entry => entry.strip_prefix(':')?,
    };
    let (name, argument) = command.split_once(char::is_whitespace).unwrap_or((command, ""));
    Some((name, argument.trim()))
}

/// The part of an entry that may be code.
pub fn code(entry: &str) -> &str {
    split(entry).map_or(entry, |(_, argument)| argument)
}

/// The first command that starts with these letters.
fn find(name: &str) -> Outcome<&'static Command> {
    let found = COMMANDS.iter().find(|command| command.name.starts_with(name.trim_end_matches('?')));
    found.ok_or_else(|| Failure::new(format!("there is no command :{name}\nhelp: :help lists the commands")))
}

/// The words that can follow `before`, where those are not the names of variables and functions.
pub fn completions(before: &str) -> Option<Vec<String>> {
    let words: Vec<_> = match before.trim() {
        ":" => COMMANDS.iter().map(|command| command.name).collect(),
        ":backend" => Backend::available().chain([Backend::Auto]).map(Backend::name).collect(),
        ":math" => [Math::Vector, Math::Libm].map(args::math_name).into(),
        ":cache" => vec!["clear"],
        _ => return None,
    };
    Some(words.into_iter().map(String::from).collect())
}

/// Runs a command, or else code.
pub fn run(repl: &mut Repl, entry: &str) -> Outcome<Next> {
    if entry.trim_start().starts_with('%') {
        let help = ":time CODE times one run, :bench CODE many, and :help lists the other commands";
        return Err(Failure::new(format!("IPython's % commands are not supported\nhelp: {help}")));
    }
    let Some((name, argument)) = split(entry) else {
        let value = repl.evaluate(entry)?;
        return repl.show(value).map(|()| Next::Read);
    };
    let Command { name, argument: expected, run, .. } = find(name)?;
    let is_optional = expected.ends_with(']');
    if !is_optional && argument.is_empty() != expected.is_empty() {
        return Err(Failure::new(format!("write this command as :{name} {expected}").trim_end()));
    }
    run(repl, argument)?;
    Ok(if *name == "quit" { Next::Quit } else { Next::Read })
}

fn vars(repl: &mut Repl, _: &str) -> Outcome {
    let variables = repl.session.variables();
    let Some(width) = variables.iter().map(|(name, _)| quote_name(name).chars().count().min(60)).max() else {
        return say("There are no variables yet.");
    };
    let line = |(name, summary): &(&str, String)| format!("{:width$}  {summary}\n", quote_name(name));
    say(&variables.iter().map(line).collect::<String>())
}

fn time(repl: &mut Repl, code: &str) -> Outcome {
    let before = repl.session.engine().cache_stats().compiles;
    let (value, time) = bench::nanoseconds(|| repl.evaluate(code))?;
    let compiled = repl.session.engine().cache_stats().compiles - before;
    repl.show(value)?;
    say(&format!("{}, with {} compiled", duration(time), plural(compiled as usize, "kernel")))
}

fn bench(repl: &mut Repl, code: &str) -> Outcome {
    say(&bench::table(&Program::new(code), &repl.session)?)
}

fn explain(repl: &mut Repl, argument: &str) -> Outcome {
    let staged = argument.split_once(' ').and_then(|(stage, code)| Some((Stage::from_str(stage, false).ok()?, code)));
    let (stage, code) = staged.unzip();
    explain::print(&Program::new(code.unwrap_or(argument)), &repl.session, stage.as_slice())
}

/// The elements of each result. The variables stay as they are.
fn numbers(repl: &Repl, code: &str) -> Outcome<Vec<Vec<f64>>> {
    let results = Program::new(code).results(&mut repl.session.clone())?;
    let numbers = |tensor: &Tensor| tensor.cast(DType::F64).contiguous().eval_on(repl.session.engine())?.to_vec();
    let numbers = results.iter().map(numbers).collect::<Result<_, _>>()?;
    signals::check().map(|()| numbers)
}

fn curve(repl: &mut Repl, code: &str) -> Outcome {
    say(&match &numbers(repl, code)?[..] {
        [ys] => plot::curve((0..ys.len()).map(|index| index as f64), ys)?,
        [xs, ys] if xs.len() == ys.len() => plot::curve(xs.iter().copied(), ys)?,
        _ => return Err(Failure::new("a curve takes one array, or two of one size\nhelp: as in :plot x, gelu(x)")),
    })
}

fn histogram(repl: &mut Repl, code: &str) -> Outcome {
    say(&plot::histogram(&numbers(repl, code)?.concat())?)
}

/// Reads a setting as the command line does.
fn setting<T>(parser: impl TypedValueParser<Value = T>, text: &str, expected: &str) -> Outcome<T> {
    let value = parser.parse_ref(&clap::Command::new(""), None, OsStr::new(text));
    value.map_err(|_| Failure::new(format!("{text:?} is not {expected}")))
}

fn backend(repl: &mut Repl, name: &str) -> Outcome {
    let engine = repl.session.engine();
    if !name.is_empty() {
        repl.session.set_engine(engine.settings().backend(name.parse()?).build()?);
    }
    let available: Vec<_> = Backend::available().map(Backend::name).collect();
    let engine = repl.session.engine();
    match name {
        "" => say(&format!("{} (this CPU has {})", engine.backend(), available.join(", "))),
        _ => say(engine.backend().name()),
    }
}

fn threads(repl: &mut Repl, count: &str) -> Outcome {
    let engine = repl.session.engine();
    if !count.is_empty() {
        let count = setting(args::count_parser(MAX_THREADS), count, &format!("a number from 1 to {MAX_THREADS}"))?;
        repl.session.set_engine(engine.settings().threads(count).build()?);
    }
    say(&plural(repl.session.engine().threads(), "thread"))
}

fn math(repl: &mut Repl, name: &str) -> Outcome {
    let engine = repl.session.engine();
    if !name.is_empty() {
        let math = setting(args::math_parser(), name, "vector or libm")?;
        repl.session.set_engine(engine.settings().math(math).build()?);
    }
    say(args::math_name(repl.session.engine().math()))
}

fn cache(repl: &mut Repl, argument: &str) -> Outcome {
    match argument {
        "" => {}
        "clear" => repl.session.engine().clear_cache(),
        _ => return Err(Failure::new("write this command as :cache or :cache clear")),
    }
    let stats = repl.session.engine().cache_stats();
    say(&format!(
        "entries: {} ({}), hits: {}, misses: {}, compiles: {}, evictions: {}",
        stats.entries,
        bytes(stats.bytes),
        stats.hits,
        stats.misses,
        stats.compiles,
        stats.evictions
    ))
}
