//! Runs a call on the host's own threads.

use std::{
    fmt,
    ops::Range,
    sync::{
        OnceLock,
        atomic::{AtomicUsize, Ordering},
    },
};

use super::{
    Buffer, BufferMut, Call, View, ViewMut,
    engine::Watch,
    executable::{Bound, Stage},
    workspace::{Needs, Workspace},
};
use crate::error::{Error, Result};

struct Phase<'a> {
    stage: &'a Stage,
    bound: Bound<'a>,
    needs: Needs,
    watch: Watch<'a>,
    finished: AtomicUsize,
    error: OnceLock<Error>,
}

/// A range of the tasks of one phase of a call. It can be split, sent to any thread, and run once.
///
/// Tasks are tiles of a few thousand elements, and the results do not depend on how they are divided.
#[must_use = "a part does nothing until it is run"]
pub struct Part<'a> {
    phase: &'a Phase<'a>,
    tasks: Range<usize>,
}

impl<'a> Part<'a> {
    /// Which of its phase's tasks it holds.
    pub fn tasks(&self) -> Range<usize> {
        self.tasks.clone()
    }

    /// The first `tasks` tasks, or as many as there are, and the rest.
    pub fn split_at(self, tasks: usize) -> (Self, Self) {
        let middle = self.tasks.start + tasks.min(self.tasks.len());
        (Self { tasks: self.tasks.start..middle, ..self }, Self { tasks: middle..self.tasks.end, ..self })
    }

    /// At most `parts` parts of about the same size. None is empty.
    pub fn split(self, parts: usize) -> impl ExactSizeIterator<Item = Part<'a>> + Send {
        let Self { phase, tasks } = self;
        let size = tasks.len().div_ceil(parts.max(1)).max(1);
        tasks.clone().step_by(size).map(move |start| Part { phase, tasks: start..tasks.end.min(start + size) })
    }

    /// Runs the tasks on this thread, with scratch that the thread allocates once and keeps.
    /// An error is returned by [`Call::run_in_parts`].
    pub fn run(self) {
        let Self { phase, tasks } = self;
        if tasks.is_empty() {
            return;
        }
        // SAFETY: parts hold disjoint tasks and are used up by running. A phase begins only when every task
        // of the one before has finished, and its parts cannot outlive it.
        let run = |workspace: &mut Workspace| unsafe { phase.stage.run(phase.bound, tasks.clone(), workspace) };
        match phase.watch.check().and_then(|()| Workspace::with_spare(phase.needs, run)) {
            Ok(()) => _ = phase.finished.fetch_add(tasks.len(), Ordering::Release),
            Err(error) => _ = phase.error.set(error),
        }
    }
}

impl fmt::Debug for Part<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Part({:?})", self.tasks)
    }
}

impl Call {
    /// As [`Call::run`], on threads of the caller's choosing.
    ///
    /// `schedule` is called once for each phase, with all of that phase's tasks, and must run them before it
    /// returns. There is one phase for each kernel, so a long sum has a second that combines partial results.
    ///
    /// ```
    /// use tensorlift::{DType, Engine, Layout, UOp};
    ///
    /// let (x, mut y) = (vec![9f32; 100_000], vec![0f32; 100_000]);
    /// let layout = [Layout::contiguous(&[x.len()])?];
    /// let mut sqrt = Engine::new().op(UOp::Sqrt, DType::F32, &[])?.prepare(&layout, &layout)?;
    /// sqrt.run_in_parts(&[(&x).into()], &mut [(&mut y).into()], |phase| {
    ///     std::thread::scope(|scope| {
    ///         for part in phase.split(4) {
    ///             scope.spawn(|| part.run());
    ///         }
    ///     })
    /// })?;
    /// assert!(y.iter().all(|&y| y == 3.0));
    /// # Ok::<(), tensorlift::Error>(())
    /// ```
    pub fn run_in_parts(
        &mut self,
        inputs: &[Buffer],
        outputs: &mut [BufferMut],
        schedule: impl FnMut(Part<'_>),
    ) -> Result<()> {
        self.run_phases(inputs.iter(), outputs.iter(), schedule)
    }

    /// As [`run_in_parts`](Self::run_in_parts), on views, which must have the layouts that it was prepared for.
    pub fn run_views_in_parts(
        &mut self,
        inputs: &[View],
        outputs: &mut [ViewMut],
        schedule: impl FnMut(Part<'_>),
    ) -> Result<()> {
        self.check_layouts(inputs, outputs)?;
        self.run_phases(inputs.iter().filter_map(View::buffer), outputs.iter().map(|output| &output.buffer), schedule)
    }

    fn run_phases<'a>(
        &mut self,
        inputs: impl Iterator<Item = &'a Buffer<'a>> + Clone,
        outputs: impl ExactSizeIterator<Item = &'a BufferMut<'a>>,
        mut schedule: impl FnMut(Part<'_>),
    ) -> Result<()> {
        self.with_bound(inputs, outputs, |engine, executable, bound, _| {
            let watch = engine.watch();
            for stage in &executable.stages {
                let (tasks, needs) = (stage.division().tasks, executable.needs);
                let phase = Phase { stage, bound, needs, watch, finished: AtomicUsize::new(0), error: OnceLock::new() };
                schedule(Part { phase: &phase, tasks: 0..tasks });
                let left = tasks - phase.finished.load(Ordering::Acquire);
                if left > 0 {
                    let dropped =
                        || Error::argument("run_in_parts", format!("{left} of a phase's {tasks} tasks were never run"));
                    return Err(phase.error.into_inner().unwrap_or_else(dropped));
                }
            }
            Ok(())
        })
    }
}
