//! The steps of a plan that are ordinary Rust code.

mod matmul;
mod scan;
mod take;

use std::ops::Range;

use super::{executable::Bound, threads::Division};
use crate::{
    dtype::DType,
    error::Result,
    graph::Layout,
    plan::{Routine, RoutineCall},
};

/// One argument of a routine, in memory.
#[derive(Clone, Copy)]
struct Argument<'a> {
    /// Of the buffer's first element, which the layout's offset counts from.
    address: *mut u8,
    layout: &'a Layout,
    dtype: DType,
}

impl Argument<'_> {
    fn at<T>(&self, position: usize) -> *mut T {
        self.address.cast::<T>().wrapping_add(position)
    }
}

/// The sizes and strides of a layout that the planner gave three axes.
fn three_axes(layout: &Layout) -> ([usize; 3], [isize; 3]) {
    (std::array::from_fn(|axis| layout.shape()[axis]), std::array::from_fn(|axis| layout.strides()[axis]))
}

pub(super) fn division(call: &RoutineCall) -> Division {
    let (layout, size) = (|index: usize| &call.args[index].0.layout, call.args[0].1.size());
    match call.routine {
        Routine::Matmul => matmul::division(layout(0), layout(1), size),
        Routine::Cumsum | Routine::Product => scan::division(layout(0), size),
        Routine::Take => take::division(layout(0), layout(1), size),
    }
}

/// # Safety
/// As for [`Stage::run`](super::executable::Stage::run).
pub(super) unsafe fn run(call: &RoutineCall, bound: Bound, tasks: Range<usize>) -> Result<()> {
    let arg = |index: usize| {
        let (placed, dtype) = &call.args[index];
        Argument { address: bound.address(placed.memory, *dtype, 0), layout: &placed.layout, dtype: *dtype }
    };
    let result = bound.address(call.result.memory, call.args[0].1, call.result.layout.offset());
    // SAFETY: the arguments lie in checked buffers, and the result has room for the routine's and shares none of them.
    unsafe {
        match call.routine {
            Routine::Matmul => matmul::run(arg(0), arg(1), result, tasks),
            Routine::Cumsum => scan::cumsum(arg(0), result, tasks),
            Routine::Product => scan::product(arg(0), result, tasks),
            Routine::Take => take::run(arg(0), arg(1), result, tasks)?,
        }
    }
    Ok(())
}

/// Cuts a range of tasks where it crosses a multiple of `period`. Gives each multiple, and the range within it.
fn runs(tasks: Range<usize>, period: usize) -> impl Iterator<Item = (usize, Range<usize>)> {
    (tasks.start / period..tasks.end.div_ceil(period)).map(move |outer| {
        let first = outer * period;
        (outer, tasks.start.max(first) - first..period.min(tasks.end - first))
    })
}
