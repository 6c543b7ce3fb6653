//! One program at every size.

use tensorlift::{Layout, lang::Session};

use super::{
    measure::{Comparison, Variant},
    timing::SHORT_ROUND_NS,
    workload::Workload,
};
use crate::{
    failure::{Failure, Outcome},
    program::Program,
};

/// The sweep stops after a size at which one call takes this long.
const SLOWEST_NS: f64 = 1e9;

/// Measures sizes 1, 4, 16 and so on, and hands each to `each` as it is done.
pub fn sweep(
    program: &Program,
    session: &Session,
    variants: &[Variant],
    max_elements: usize,
    mut each: impl FnMut(&Comparison) -> Outcome,
) -> Outcome<Vec<Comparison>> {
    // A program that cannot run as it stands may be asking for `n`.
    let fixed = Workload::new(program, session).ok();
    let mut points: Vec<Comparison> = Vec::new();
    let mut last_fault = None;
    for size in std::iter::successors(Some(1usize), |size| size.checked_mul(4)).take_while(|&size| size <= max_elements)
    {
        let sized;
        let (workload, operands) = match &fixed {
            Some(workload) => (workload, workload.resized_operands(&shapes(workload, size)?)?),
            None => {
                let mut session = session.clone();
                Program::new(format!("n = {size}")).run(&mut session)?;
                sized = match Workload::new(program, &session) {
                    // A fault that changes with `n`, as in `reshape(-1, 64)`, may pass once `n` is large enough.
                    Err(Failure::Program(_, fault))
                        if points.is_empty() && size <= max_elements / 4 && last_fault.as_ref() != Some(&fault) =>
                    {
                        last_fault = Some(fault);
                        continue;
                    }
                    workload => workload?,
                };
                (&sized, sized.operands()?)
            }
        };
        let elements = operands.elements();
        if points.last().is_some_and(|last| last.elements >= elements) || elements == 0 {
            continue;
        }
        if points.is_empty() {
            workload.note_untimed_work();
        }
        let point = Comparison::measure(workload, &operands, variants, SHORT_ROUND_NS)?;
        each(&point)?;
        // If the next step grows as this one did, as with `randn(n, n)`, it must not pass the limit either.
        let growth = points.last().map_or(1, |last| elements / last.elements);
        let is_last = elements.saturating_mul(growth) > max_elements || point.rows[0].run_ns > SLOWEST_NS;
        points.push(point);
        if is_last {
            break;
        }
    }
    if points.is_empty() { Err(cannot_resize()) } else { Ok(points) }
}

/// The inputs' shapes for about `size` elements. Elementwise work on inputs of one shape goes down to one
/// element. Any other keeps its rows, and changes their number.
fn shapes(workload: &Workload, size: usize) -> Outcome<Vec<Vec<usize>>> {
    let layouts = workload.layouts()?;
    let largest = layouts.iter().max_by_key(|layout| layout.count()).filter(|layout| layout.count() > 0);
    let Some((largest, [rows, row @ ..])) = largest.map(|layout| (layout, layout.shape())) else {
        return Err(cannot_resize());
    };
    let is_flat = workload.graph.is_elementwise()
        && layouts.iter().all(|layout| layout.shape().is_empty() || layout.shape() == largest.shape());
    let resize = |layout: &Layout| match layout.shape() {
        [_, ..] if is_flat => vec![size],
        [first, rest @ ..] if first == rows && rest.len() == row.len() && layout.count() > 0 => {
            [&[size.div_ceil(row.iter().product())], rest].concat()
        }
        shape => shape.into(),
    };
    let shapes: Vec<_> = layouts.iter().map(resize).collect();
    let fits = workload.graph.output_shapes(&shapes.iter().map(Vec::as_slice).collect::<Vec<_>>()).is_ok();
    if fits { Ok(shapes) } else { Err(cannot_resize()) }
}

fn cannot_resize() -> Failure {
    Failure::new("this program's inputs cannot be resized\nhelp: use n for the size, as in x = randn(n, n); x @ x")
}
