//! A plan with its code: a graph compiled for one set of layouts.

use std::{
    cell::Cell,
    hash::{Hash, Hasher},
    mem::MaybeUninit,
    ops::Range,
    slice,
};

use super::{
    Engine, View, ViewMut,
    buffer::Raw,
    routines,
    threads::Division,
    tiles::TiledLoops,
    workspace::{Needs, Workspace},
};
use crate::{
    backend::{Operand, float_env::DefaultFloatEnv},
    dtype::DType,
    error::{Error, ErrorKind, Result},
    graph::{Graph, Layout},
    plan::{Input, Memory, Plan, RoutineCall, Step},
};

/// The most operands of a run that is a single call of generated code.
const DIRECT_OPERANDS: usize = 12;

/// The layouts that a plan is made for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Signature {
    pub inputs: Vec<Input>,
    pub outputs: Vec<Layout>,
}

impl Signature {
    pub(super) fn of(inputs: &[View], outputs: &[ViewMut]) -> Self {
        let inputs = inputs.iter().map(|input| input.input().map(Layout::clone)).collect();
        Self { inputs, outputs: outputs.iter().map(|output| (*output.layout).clone()).collect() }
    }

    pub(super) fn fits(&self, inputs: &[View], outputs: &[ViewMut]) -> bool {
        self.inputs.iter().map(Input::as_ref).eq(inputs.iter().map(View::input))
            && self.outputs.iter().eq(outputs.iter().map(|output| &*output.layout))
    }

    pub(super) fn hash_parts<'a>(
        inputs: impl Iterator<Item = Input<&'a Layout>>,
        outputs: impl Iterator<Item = &'a Layout>,
        state: &mut impl Hasher,
    ) {
        inputs.for_each(|input| input.hash(state));
        outputs.for_each(|output| output.hash(state));
    }

    fn check(&self, graph: &Graph) -> Result<()> {
        graph.check_input_count(self.inputs.len())?;
        check_count("outputs", graph.outputs().len(), self.outputs.len())?;
        for (index, input) in self.inputs.iter().enumerate() {
            if let &Input::InPlace(output) = input
                && graph.output_dtypes().nth(output) != Some(graph.input_dtypes()[index])
            {
                return Err(refusal(
                    "input",
                    index,
                    format!("there is no output {output} of its dtype to be in place of"),
                ));
            }
        }
        match self.outputs.iter().position(Layout::may_overlap) {
            Some(index) => Err(refusal("output", index, format!("the elements of {} overlap", self.outputs[index]))),
            None => Ok(()),
        }
    }
}

impl Hash for Signature {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Self::hash_parts(self.inputs.iter().map(Input::as_ref), self.outputs.iter(), state);
    }
}

#[cold]
fn refusal(role: &'static str, index: usize, cause: String) -> Error {
    ErrorKind::Buffer { role, index, cause }.into()
}

#[inline]
fn check_count(what: &str, wanted: usize, given: usize) -> Result<()> {
    if wanted == given {
        Ok(())
    } else {
        Err(Error::argument("kernel", format!("it takes {wanted} {what}, not {given}")))
    }
}

/// What one of the caller's buffers must be.
struct Requirement {
    dtype: DType,
    span: usize,
    is_read: bool,
}

pub(super) enum Stage {
    Loops(TiledLoops),
    Routine(RoutineCall),
}

pub(super) struct Executable {
    pub signature: Signature,
    pub stages: Vec<Stage>,
    pub needs: Needs,
    pub arena_bytes: usize,
    /// For the inputs that have buffers of their own, and then for the outputs.
    requirements: Vec<Requirement>,
    /// For each input, the requirement of the buffer that holds it.
    input_slots: Vec<usize>,
    temporaries: Vec<usize>,
    sizes: Vec<u64>,
    /// If the whole run is one small call: the slot, byte offset and row stride of each operand.
    direct: Option<Vec<(usize, usize, isize)>>,
}

/// The memory of one run, which was checked against the plan.
#[derive(Clone, Copy)]
pub(super) struct Bound<'a> {
    executable: &'a Executable,
    buffers: &'a [Raw],
    arena: Raw,
}

impl Bound<'_> {
    /// The address of an element. For [`Memory::Positions`] it is the index times the size.
    #[inline]
    pub(super) fn address(&self, memory: Memory, dtype: DType, offset: usize) -> *mut u8 {
        let start = match memory {
            Memory::Input(_) | Memory::Output(_) => self.buffers[self.executable.slot(memory)].address,
            Memory::Temporary(index) => self.arena.address.wrapping_add(self.executable.temporaries[index]),
            Memory::Sizes => self.executable.sizes.as_ptr().cast_mut().cast(),
            Memory::Positions => std::ptr::null_mut(),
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
        let stages = steps.into_iter().map(stage).collect::<Result<_>>()?;

        let own_buffers = signature.inputs.iter().filter(|input| matches!(input, Input::Buffer(_))).count();
        let (mut requirements, mut input_slots) = (Vec::new(), Vec::new());
        for (input, &dtype) in signature.inputs.iter().zip(graph.input_dtypes()) {
            input_slots.push(match input {
                Input::InPlace(output) => own_buffers + output,
                Input::Buffer(layout) => {
                    (requirements.len(), requirements.push(Requirement { dtype, span: layout.span(), is_read: true })).0
                }
            });
        }
        let outputs = signature.outputs.iter().zip(graph.output_dtypes());
        requirements.extend(outputs.map(|(layout, dtype)| Requirement { dtype, span: layout.span(), is_read: false }));
        input_slots.iter().for_each(|&slot| requirements[slot].is_read = true);

        let mut executable =
            Self { signature, stages, needs, arena_bytes, requirements, input_slots, temporaries, sizes, direct: None };
        executable.direct = executable.direct_operands();
        Ok(executable)
    }

    fn direct_operands(&self) -> Option<Vec<(usize, usize, isize)>> {
        let [Stage::Loops(loops)] = &self.stages[..] else { return None };
        let streams = loops.as_one_call().filter(|streams| streams.len() <= DIRECT_OPERANDS)?;
        let operand = |stream: &crate::plan::Stream| {
            let (access, size) = (stream.access.as_ref()?, stream.dtype.size());
            let is_callers = matches!(access.memory, Memory::Input(_) | Memory::Output(_));
            is_callers.then(|| (self.slot(access.memory), access.offset * size, access.steps()[0] * size as isize))
        };
        streams.iter().map(operand).collect()
    }

    fn slot(&self, memory: Memory) -> usize {
        match memory {
            Memory::Input(index) => self.input_slots[index],
            Memory::Output(index) => self.first_output() + index,
            _ => unreachable!("{memory} is not the caller's"),
        }
    }

    fn first_output(&self) -> usize {
        self.requirements.len() - self.signature.outputs.len()
    }

    /// The memory that it keeps alive.
    pub(super) fn bytes(&self) -> usize {
        let of_stage = |stage: &Stage| if let Stage::Loops(loops) = stage { loops.bytes() } else { size_of::<Stage>() };
        self.stages.iter().map(of_stage).sum::<usize>() + 256 * (self.requirements.len() + 2)
    }

    /// Checks the caller's buffers against the plan, and lists them in `buffers`.
    #[inline]
    pub(super) fn collect<'a>(
        &self,
        inputs: impl Iterator<Item = &'a Raw>,
        outputs: impl ExactSizeIterator<Item = &'a Raw>,
        buffers: &mut Vec<Raw>,
    ) -> Result<()> {
        buffers.clear();
        buffers.extend(inputs);
        check_count("input buffers", self.first_output(), buffers.len())?;
        check_count("outputs", self.signature.outputs.len(), outputs.len())?;
        buffers.extend(outputs);
        let is_unfit = |(buffer, need): (&Raw, &Requirement)| {
            buffer.dtype != need.dtype || buffer.len < need.span || need.is_read && !buffer.is_initialised
        };
        buffers
            .iter()
            .zip(&self.requirements)
            .position(is_unfit)
            .map_or(Ok(()), |slot| Err(self.unfit(slot, buffers[slot])))
    }

    #[cold]
    fn unfit(&self, slot: usize, buffer: Raw) -> Error {
        let need = &self.requirements[slot];
        let cause = if buffer.dtype != need.dtype {
            format!("it is {}, but the kernel takes {}", buffer.dtype, need.dtype)
        } else if buffer.len < need.span {
            format!("its buffer has {} elements, but its layout needs {}", buffer.len, need.span)
        } else {
            "it is read in place, but is uninitialised".into()
        };
        match slot.checked_sub(self.first_output()) {
            Some(output) => refusal("output", output, cause),
            None => refusal("input", self.input_slots.iter().position(|&own| own == slot).unwrap_or(slot), cause),
        }
    }

    /// Runs on views whose layouts are this plan's.
    pub(super) fn run_views(&self, engine: &Engine, inputs: &[View], outputs: &mut [ViewMut]) -> Result<()> {
        thread_local!(static BUFFERS: Cell<Vec<Raw>> = const { Cell::new(Vec::new()) });
        let mut buffers = BUFFERS.try_with(Cell::take).unwrap_or_default();
        let inputs = inputs.iter().filter_map(View::buffer).map(|buffer| &buffer.0);
        self.collect(inputs, outputs.iter().map(|output| &output.buffer.0), &mut buffers)?;
        let arena = (self.arena_bytes > 0).then(|| engine.allocate(self.arena_bytes)).transpose()?;
        let arena = arena.as_ref().map_or(std::ptr::null_mut(), |block| block.as_ptr());
        // SAFETY: the buffers were checked and stay borrowed, and the arena and workspace are sized for this plan.
        let result =
            Workspace::with_spare(self.needs, |workspace| unsafe { self.run(engine, &buffers, arena, workspace) });
        if buffers.capacity() <= 1024 {
            let _ = BUFFERS.try_with(|spare| spare.set(buffers));
        }
        result
    }

    /// # Safety
    /// `buffers` came from `collect`, and are still borrowed. `arena` has `arena_bytes` that are this run's alone.
    pub(super) unsafe fn bind<'a>(&'a self, buffers: &'a [Raw], arena: *mut u8) -> Bound<'a> {
        Bound {
            executable: self,
            buffers,
            arena: Raw { address: arena, len: self.arena_bytes, dtype: DType::U8, is_initialised: false },
        }
    }

    /// # Safety
    /// As for `bind`, and `workspace` meets `needs`.
    #[inline]
    pub(super) unsafe fn run(
        &self,
        engine: &Engine,
        buffers: &[Raw],
        arena: *mut u8,
        workspace: &mut Workspace,
    ) -> Result<()> {
        let (Some(direct), [Stage::Loops(loops)]) = (&self.direct, &self.stages[..]) else {
            // SAFETY: the caller's promises are these.
            return unsafe { self.run_stages(engine, self.bind(buffers, arena), workspace) };
        };
        let mut operands = [MaybeUninit::uninit(); DIRECT_OPERANDS];
        for (operand, &(slot, offset, row_stride)) in operands.iter_mut().zip(direct) {
            operand.write(Operand { address: buffers[slot].address.wrapping_add(offset), row_stride });
        }
        let _environment = DefaultFloatEnv::enter();
        // SAFETY: that many operands were just written, each at its place in a checked buffer.
        unsafe { loops.run_whole(slice::from_raw_parts(operands.as_ptr().cast(), direct.len()), workspace) };
        Ok(())
    }

    /// # Safety
    /// `workspace` meets `needs`.
    unsafe fn run_stages(&self, engine: &Engine, bound: Bound, workspace: &mut Workspace) -> Result<()> {
        let interrupts = engine.interrupts();
        for stage in &self.stages {
            engine.crew().run(stage.division(), self.needs, workspace, &|tasks, workspace| {
                if engine.interrupts() != interrupts {
                    return Err(ErrorKind::Interrupted.into());
                }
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
