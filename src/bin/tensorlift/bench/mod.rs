//! `tensorlift bench`: compiled against interpreted execution.
#![forbid(unsafe_code)]

mod chart;
mod measure;
mod report;
mod sweep;
mod timing;
mod workload;

use std::{
    io::{self, Write},
    path::Path,
};

use tensorlift::{Backend, Math, io::write_whole, lang::Session};

use crate::{
    args::BenchArgs,
    failure::{Failure, Outcome},
    program::Program,
};
use measure::{Comparison, Row, Variant};
pub use timing::nanoseconds;
pub use workload::Workload;

pub fn main(args: &BenchArgs) -> Outcome {
    args.chart.as_deref().map(check_chart).transpose()?;
    let (program, session) = Program::load(&args.program, &args.options)?;
    let named = args.options.backend.map(|_| session.engine().backend());
    let math = args.options.math;
    let variants = if args.json { backends(named, math).collect() } else { table_rows(named, math) };
    let mut out = io::stdout();

    if !args.sweep && args.chart.is_none() {
        let comparison = compare(&program, &session, &variants).map_err(advise_sweep)?;
        let text = if args.json { report::json(&[comparison], false) } else { report::table(&comparison) };
        return Ok(writeln!(out, "{}", text.trim_end())?);
    }

    let mut is_first = true;
    let points = sweep::sweep(&program, &session, &variants, args.max_elements, |point| {
        if !args.json {
            let heading = std::mem::take(&mut is_first).then(|| report::sweep_heading(point));
            writeln!(out, "{}{}", heading.unwrap_or_default(), report::sweep_line(point))?;
        }
        Ok(())
    })?;
    if let Some(path) = &args.chart {
        write_whole(path, |svg| chart::write(svg, &program.text, &points))?;
    }
    let ending = if args.json { report::json(&points, true) + "\n" } else { report::agreement(&points) };
    Ok(write!(out, "{ending}")?)
}

/// Refuses a chart that cannot be written, before the sweep takes its time.
fn check_chart(path: &Path) -> Outcome {
    if !path.extension().is_some_and(|end| end.eq_ignore_ascii_case("svg")) {
        return Err(Failure::new(format!("cannot write {path:?}: a chart's name must end in .svg")));
    }
    // Opening a named pipe for a trial would end its reader's wait.
    if path.exists() && !path.is_file() && !path.is_dir() {
        return Ok(());
    }
    let mut opened = false;
    let abandoned = write_whole(path, |_| {
        opened = true;
        Err(io::ErrorKind::Other.into())
    });
    if opened { Ok(()) } else { Ok(abandoned?) }
}

fn advise_sweep(mut failure: Failure) -> Failure {
    if let Failure::Program(_, fault) = &mut failure
        && fault.message.ends_with("unknown name `n`")
    {
        fault.help = Some("--sweep gives n each size in turn; for one size, start with n = 1024;".into());
    }
    failure
}

/// The table of every back end.
pub fn table(program: &Program, session: &Session) -> Outcome<String> {
    Ok(report::table(&compare(program, session, &table_rows(None, session.engine().math()))?))
}

fn compare(program: &Program, session: &Session, variants: &[Variant]) -> Outcome<Comparison> {
    let workload = Workload::new(program, session)?;
    workload.note_untimed_work();
    Comparison::measure(&workload, &workload.operands()?, variants, timing::FULL_ROUND_NS)
}

/// The back end that is named, or all that can run here.
fn backends(named: Option<Backend>, math: Math) -> impl Iterator<Item = Variant> {
    let chosen = Backend::available().filter(move |&backend| named.is_none_or(|named| named == backend));
    chosen.map(move |backend| Variant { backend, math })
}

/// The interpreter, as the baseline; the first compiled back end with libm callouts; and the compiled back ends.
fn table_rows(named: Option<Backend>, math: Math) -> Vec<Variant> {
    let compiled: Vec<_> = backends(named, math).filter(|variant| variant.backend != Backend::Interp).collect();
    let libm = compiled.first().filter(|_| math != Math::Libm).map(|&first| Variant { math: Math::Libm, ..first });
    [Variant { backend: Backend::Interp, math }].into_iter().chain(libm).chain(compiled).collect()
}
