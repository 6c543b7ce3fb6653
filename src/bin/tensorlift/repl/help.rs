//! `:help`.

use tensorlift::{
    ScalarOp,
    lang::{Help, Session},
};

use super::{
    Repl,
    commands::{COMMANDS, Command},
    say,
};
use crate::{
    failure::{Failure, Outcome},
    text::wrap,
};

const INTRODUCTION: &str = "\
Type NumPy expressions. `_` is the last value, and Tab completes names.

  x = linspace(-3, 3, 7)              a variable
  f(x) = x * sigmoid(1.702 * x)       a function
  f(x).sum()                          a value
  save('x.npy', x); load('x.npy')     .npy, .npz and .safetensors files
";

const NEAREST: usize = 3;

pub fn run(repl: &mut Repl, topic: &str) -> Outcome {
    let command = COMMANDS.iter().find(|command| command.name == topic.trim_start_matches(':'));
    say(&match (topic, repl.session.help(topic), command) {
        ("", ..) => {
            let commands: String = COMMANDS.iter().map(line).collect();
            format!("{INTRODUCTION}\n{commands}\n`:help functions` lists the functions.")
        }
        ("functions", ..) => wrap(&function_names(&repl.session).join(" "), ""),
        (_, Some(Help { name, signature, doc, .. }), _) => {
            let op = ScalarOp::from_name(&name).filter(|op| doc.contains(op.doc()));
            format!("{signature}\n{}", wrap(&(doc + &op.map(facts).unwrap_or_default()), "  "))
        }
        (.., Some(command)) => line(command),
        _ => {
            let mut names = function_names(&repl.session);
            names.sort_by_cached_key(|name| strsim::damerau_levenshtein(name, &topic[..topic.floor_char_boundary(64)]));
            let nearest = names[..NEAREST].join(", ");
            return Err(Failure::new(format!("there is no function {topic:?}\nhelp: the nearest are {nearest}")));
        }
    })
}

/// What the op table knows beyond an op's description.
fn facts(op: ScalarOp) -> String {
    match op.max_ulp() {
        0.0 => "\nExact.".into(),
        ulp => format!("\nWithin {ulp} ULP in f32 and f64."),
    }
}

fn function_names(session: &Session) -> Vec<String> {
    session.functions().into_iter().map(|help| help.name).collect()
}

fn line(Command { name, argument, doc, .. }: &Command) -> String {
    format!("  {:24}{doc}\n", format!(":{name} {argument}"))
}
