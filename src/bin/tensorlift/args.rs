//! The grammar of the command line.
#![forbid(unsafe_code)]

use std::path::PathBuf;

use clap::{
    ArgGroup, Args, Parser, Subcommand, ValueEnum,
    builder::{PossibleValuesParser, RangedU64ValueParser, TypedValueParser},
};
use tensorlift::{Backend, Engine, Math};

pub const MAX_THREADS: u64 = tensorlift::MAX_THREADS as u64;

const EXAMPLES: &str = "\
Examples:
  tensorlift eval 'softmax(arange(4.0))'
  tensorlift eval 'silu(a) * b' -i a=a.npy -i b=b.npy -o y.npy
  tensorlift bench 'x = randn(1024, 1024); gelu(x)'
  tensorlift explain --stage plan 'x = randn(8, 512); x / sum(x, axis=1, keepdims=True)'";

/// A JIT-compiling CPU tensor engine, with NumPy's expression syntax. With no command, it starts the REPL.
#[derive(Parser)]
#[command(name = "tensorlift", version, args_conflicts_with_subcommands = true, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub repl: Options,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a program, and print its result or write it to a file
    Eval(EvalArgs),
    /// Time a program on the interpreter and on each compiled back end
    Bench(BenchArgs),
    /// Show how a program is compiled, from its graph to its assembly
    Explain(ExplainArgs),
}

#[derive(Args)]
pub struct EvalArgs {
    #[command(flatten)]
    pub program: ProgramArgs,
    /// Write the result: a .npy file holds one, and .safetensors or .npz hold out0, out1, ...
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    pub options: Options,
}

#[derive(Args)]
#[command(group = ArgGroup::new("sweeping").args(["sweep", "chart"]).multiple(true))]
pub struct BenchArgs {
    #[command(flatten)]
    pub program: ProgramArgs,
    /// Print a JSON array, with an object for each back end
    #[arg(long)]
    pub json: bool,
    /// Time every size from one element up. A program that uses `n` gets each size in it; any other has its inputs
    /// resized
    #[arg(long)]
    pub sweep: bool,
    /// Draw the sweep in an SVG file. Implies --sweep
    #[arg(long, value_name = "FILE.svg")]
    pub chart: Option<PathBuf>,
    /// Where the sweep stops
    #[arg(long, value_name = "N", requires = "sweeping")]
    #[arg(default_value_t = 1 << 24, value_parser = count_parser(u64::MAX))]
    pub max_elements: usize,
    #[command(flatten)]
    pub options: Options,
}

#[derive(Args)]
pub struct ExplainArgs {
    #[command(flatten)]
    pub program: ProgramArgs,
    /// Show only these stages, parted by commas
    #[arg(short, long, value_delimiter = ',')]
    pub stage: Vec<Stage>,
    #[command(flatten)]
    pub options: Options,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Stage {
    /// The op graph as written
    Graph,
    /// The graph after folding and simplification
    Folded,
    /// The kernels, and why each boundary is there
    #[value(alias = "kernels")]
    Plan,
    /// Each kernel's loops, over primitives
    Primitives,
    /// Cranelift IR
    #[value(alias = "ir")]
    Clif,
    /// Machine code
    #[value(alias = "assembly")]
    Asm,
}

#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct ProgramArgs {
    /// Statements parted by `;` or new lines. The last expression is the result
    #[arg(allow_negative_numbers = true)]
    pub program: Option<String>,
    /// Read the program from a file, or from standard input for `-`
    #[arg(short, long)]
    pub file: Option<PathBuf>,
}

#[derive(Args)]
pub struct Options {
    /// Bind each tensor of a .safetensors or .npz file by its name, or one array as NAME=FILE.npy
    #[arg(short, long = "input", value_name = "[NAME=]FILE")]
    pub inputs: Vec<PathBuf>,
    /// What runs the kernels [default: the widest that this CPU has]
    #[arg(long, value_parser = backend_parser())]
    pub backend: Option<Backend>,
    /// How many threads share a large kernel [default: one for each core]
    #[arg(long, value_name = "N", value_parser = count_parser(MAX_THREADS))]
    pub threads: Option<usize>,
    /// Inlined vector routines, or a call to libm for each element
    #[arg(long, default_value = "vector", value_parser = math_parser())]
    pub math: Math,
}

impl Options {
    pub fn engine(&self) -> tensorlift::Result<Engine> {
        let (backend, threads) = (self.backend.unwrap_or_default(), self.threads.unwrap_or(0));
        Engine::builder().backend(backend).math(self.math).threads(threads).build()
    }
}

pub fn backend_parser() -> impl TypedValueParser<Value = Backend> {
    let backends = [Backend::Auto].into_iter().chain(Backend::ALL);
    PossibleValuesParser::new(backends.map(Backend::name)).try_map(|name| name.parse::<Backend>())
}

pub fn count_parser(most: u64) -> impl TypedValueParser<Value = usize> {
    RangedU64ValueParser::new().range(1..=most)
}

pub fn math_parser() -> impl TypedValueParser<Value = Math> {
    PossibleValuesParser::new(["vector", "libm"]).map(|name| if name == "libm" { Math::Libm } else { Math::Vector })
}

pub fn math_name(math: Math) -> &'static str {
    if math == Math::Libm { "libm" } else { "vector" }
}
