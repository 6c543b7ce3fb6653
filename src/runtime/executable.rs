//! A plan with its code: a graph compiled for one set of layouts.

use std::ops::Range;

use smallvec::SmallVec;

use super::{
    Engine, View, ViewMut,
    buffer::Address,
    direct::DirectCall,
    routines,
    signature::{Signature, Slots},
    threads::Division,
    tiles::TiledLoops,
    workspace::{Needs, Workspace},
};
use crate::{
    dtype::DType,
    error::Result,
    float_env::DefaultFloatEnv,
    graph::Graph,
    plan::{Memory, Plan, RoutineCall, Step},
};

pub(super) enum Stage {
    Loops(TiledLoops),
    Routine(RoutineCall),
}

pub(super) struct Executable {
    pub signature: Signature,
    pub slots: Slots,
    pub stages: Vec<Stage>,
    pub needs: Needs,
    pub arena_bytes: usize,
    temporaries: Vec<usize>,
    sizes: Vec<u64>,
    direct: Option<DirectCall>,
}

/// The memory of one run, which was checked against the plan.
#[derive(Clone, Copy)]
pub(super) struct Bound<'a> {
    executable: &'a Executable,
    buffers: &'a [Address],
    arena: Address,
}

impl Bound<'_> {
    /// The address of an element. For [`Memory::Positions`] it is the index times the size.
    #[inline]
    pub(super) fn address(&self, memory: Memory, dtype: DType, offset: usize) -> *mut u8 {
        let start = match (self.executable.slots.of(memory), memory) {
            (Some(slot), _) => self.buffers[slot].0,
            (_, Memory::Temporary(index)) => self.arena.0.wrapping_add(self.executable.temporaries[index]),
            (_, Memory::Sizes) => self.executable.sizes.as_ptr().cast_mut().cast(),
            _ => std::ptr::null_mut(),
        };
        start.wrapping_add(offset * dtype.size())
    }
}

impl Executable {
    pub(super) fn new(engine: &Engine, graph: &Graph, signature: Signature) -> Result<Self> {
        signature.check(graph)?;
        let Plan { steps, temporaries, arena_bytes, sizes } =
            Plan::new(&graph.folded(engine.math()), &signature.inputs, &signature.outputs)?;
        let mut needs = Needs::default();
        let stage = |step| match step {
            Step::Loops(nest) => TiledLoops::new(engine, nest, &mut needs).map(Stage::Loops),
            Step::Routine(call) => Ok(Stage::Routine(call)),
        };
        let stages: Vec<_> = steps.into_iter().map(stage).collect::<Result<_>>()?;
        let slots = Slots::new(graph, &signature);
        let direct = if let [Stage::Loops(loops)] = &stages[..] { DirectCall::new(loops, &slots) } else { None };
        Ok(Self { signature, slots, stages, needs, arena_bytes, temporaries, sizes, direct })
    }

    /// The memory that it keeps alive.
    pub(super) fn bytes(&self) -> usize {
        let of_stage = |stage: &Stage| if let Stage::Loops(loops) = stage { loops.bytes() } else { size_of::<Stage>() };
        self.stages.iter().map(of_stage).sum::<usize>() + 256 * (self.slots.len() + 2)
    }

    /// Runs on views whose layouts are this plan's.
    pub(super) fn run_views(&self, engine: &Engine, inputs: &[View], outputs: &mut [ViewMut]) -> Result<()> {
        let mut buffers = SmallVec::from_buf([Address::default(); 8]);
        buffers.resize(self.slots.len(), Address::default());
        let inputs = inputs.iter().filter_map(View::buffer).map(|buffer| &buffer.0);
        self.slots.collect(inputs, outputs.iter().map(|output| &output.buffer.0), &mut buffers)?;
        let arena = (self.arena_bytes > 0).then(|| engine.allocate(self.arena_bytes)).transpose()?;
        // SAFETY: the buffers were checked and stay borrowed, and the arena and workspace are sized for this plan.
        unsafe {
            let bound = self.bind(&buffers, arena.as_ref().map_or(std::ptr::null_mut(), |block| block.as_ptr()));
            Workspace::with_spare(self.needs, |workspace| self.run(engine, bound, workspace))
        }
    }

    /// # Safety
    /// `buffers` came from [`Slots::collect`], and are still borrowed. `arena` has `arena_bytes` for this run alone.
    #[inline]
    pub(super) unsafe fn bind<'a>(&'a self, buffers: &'a [Address], arena: *mut u8) -> Bound<'a> {
        Bound { executable: self, buffers, arena: Address(arena) }
    }

    /// # Safety
    /// `bound` is this plan's, and `workspace` meets its needs.
    #[inline]
    pub(super) unsafe fn run(&self, engine: &Engine, bound: Bound, workspace: &mut Workspace) -> Result<()> {
        // SAFETY: the caller's promises are these.
        unsafe {
            let Some(direct) = &self.direct else { return self.run_stages(engine, bound, workspace) };
            direct.run(bound.buffers, workspace);
        }
        Ok(())
    }

    /// # Safety
    /// As for `run`.
    unsafe fn run_stages(&self, engine: &Engine, bound: Bound, workspace: &mut Workspace) -> Result<()> {
        let watch = engine.watch();
        for stage in &self.stages {
            engine.crew().run(stage.division(), self.needs, workspace, &|tasks, workspace| {
                watch.check()?;
                // SAFETY: the crew hands out each task once, and the stages before this one are complete.
                unsafe { stage.run(bound, tasks, workspace) }
            })?;
        }
        Ok(())
    }
}

impl Stage {
    pub(super) fn division(&self) -> Division {
        match self {
            Self::Loops(loops) => loops.division(),
            Self::Routine(call) => routines::division(call),
        }
    }

    /// Runs some of the stage's tasks, which write disjoint memory.
    ///
    /// # Safety
    /// Every earlier stage is complete and no later one has begun. No other thread runs these tasks, which
    /// are within the division. `workspace` meets the plan's needs.
    pub(super) unsafe fn run(&self, bound: Bound, tasks: Range<usize>, workspace: &mut Workspace) -> Result<()> {
        let _environment = DefaultFloatEnv::enter();
        // SAFETY: the caller's promises are these.
        unsafe {
            match self {
                Self::Loops(loops) => loops.run(bound, tasks, workspace),
                Self::Routine(call) => routines::run(call, bound, tasks)?,
            }
        }
        Ok(())
    }
}
