//! The planner: a graph and layouts in, fused loop nests out. It is pure.
//!
//! `flow` fills in the sizes, `fuse` groups nodes into kernels, and `loops` gives each its operands and tiles.
//! A kernel's `body` has no sizes left in it. Only when no code is cached for it is it expanded into a `nest`.
#![forbid(unsafe_code)]

mod across;
mod body;
mod expand;
mod flow;
mod fuse;
mod loops;
mod magnitude;
mod memory;
pub(crate) mod nest;
mod reduce;
mod routines;
mod space;
mod stream;
mod tiling;

use std::fmt;

pub(crate) use body::Body;
pub(crate) use expand::ScratchRow;
use flow::{Flow, Kind};
use fuse::Fusion;
pub(crate) use loops::LoopNest;
pub(crate) use routines::Routine;
pub(crate) use stream::{Access, Copying, Rows, Stream, Sweep};

use crate::{
    dtype::DType,
    error::Result,
    graph::{Graph, Layout},
};

/// A buffer that a plan reads or writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Memory {
    Input(usize),
    Output(usize),
    Temporary(usize),
    /// [`Plan::sizes`].
    Sizes,
    /// No memory at all: each element is its own index.
    Positions,
}

/// A tensor in memory.
#[derive(Clone, Debug)]
pub(crate) struct Placed {
    pub memory: Memory,
    pub layout: Layout,
}

#[derive(Debug)]
pub(crate) struct RoutineCall {
    pub routine: Routine,
    pub args: Vec<(Placed, DType)>,
    /// Contiguous, and of the first argument's dtype.
    pub result: Placed,
}

#[derive(Debug)]
pub(crate) enum Step {
    Loops(LoopNest),
    Routine(RoutineCall),
}

/// Where an input is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Input<L = Layout> {
    /// In a buffer of its own, with this layout.
    Buffer(L),
    /// In the buffer of the output with this index, which then overwrites it.
    InPlace(usize),
}

impl<L> Input<L> {
    pub(crate) fn as_ref(&self) -> Input<&L> {
        match self {
            Self::Buffer(layout) => Input::Buffer(layout),
            Self::InPlace(output) => Input::InPlace(*output),
        }
    }

    pub(crate) fn map<M>(self, change: impl FnOnce(L) -> M) -> Input<M> {
        match self {
            Self::Buffer(layout) => Input::Buffer(change(layout)),
            Self::InPlace(output) => Input::InPlace(output),
        }
    }
}

impl From<Layout> for Input {
    fn from(layout: Layout) -> Self {
        Self::Buffer(layout)
    }
}

#[derive(Debug)]
pub(crate) struct Plan {
    pub steps: Vec<Step>,
    /// Where each temporary starts in the arena, in bytes.
    pub temporaries: Vec<usize>,
    pub arena_bytes: usize,
    /// Numbers that follow from the shapes, each in the low bytes of a word.
    pub sizes: Vec<u64>,
}

impl Plan {
    /// There is an entry for each input and output of the graph, and every output named by an input exists.
    pub(crate) fn new(graph: &Graph, inputs: &[Input], outputs: &[Layout]) -> Result<Self> {
        let place = |(index, input): (usize, &Input)| {
            let layout = match input {
                Input::Buffer(layout) => layout,
                Input::InPlace(output) => &outputs[*output],
            };
            Placed { memory: Memory::Input(index), layout: layout.clone() }
        };
        let mut places: Vec<_> = inputs.iter().enumerate().map(place).collect();
        let mut in_place: Vec<_> = (inputs.iter().enumerate())
            .filter_map(|(index, input)| if let &Input::InPlace(output) = input { Some((index, output)) } else { None })
            .collect();

        // An input that would be overwritten too early is saved first. That changes what is fused, so check again.
        let (mut saving, mut saved) = (Flow::default(), Vec::new());
        let (flow, mut steps, temporaries) = loop {
            let (saves, taken) = schedule(&saving, saved.clone());
            let flow = Flow::new(graph, &places, outputs)?;
            let (mut steps, temporaries) = schedule(&flow, taken);
            let is_clobbered = |&mut (input, output): &mut (usize, usize)| {
                memory::clobbers(&steps, Memory::Input(input), Memory::Output(output))
            };
            let already_saved = saved.len();
            for (input, _) in in_place.extract_if(.., is_clobbered) {
                let (dtype, layout) = (graph.input_dtypes()[input], Layout::dense(places[input].layout.shape()));
                saved.push((dtype, layout.count()));
                let copy = Placed { memory: Memory::Temporary(saved.len() - 1), layout };
                let original = saving.source(std::mem::replace(&mut places[input], copy.clone()), dtype);
                saving.deliver(&original, copy);
            }
            if saved.len() == already_saved {
                steps.splice(..0, saves);
                break (flow, steps, temporaries);
            }
        };
        for step in steps.iter_mut().filter(|_| !in_place.is_empty()) {
            // The lines being written are already in the cache.
            if let Step::Loops(nest) = step {
                nest.wants_streaming = false;
            }
        }
        let (temporaries, arena_bytes) = memory::place_temporaries(&steps, &temporaries)?;
        Ok(Self { steps, temporaries, arena_bytes, sizes: flow.sizes })
    }
}

/// The steps in the order in which they run, and `temporaries` with those that they add.
fn schedule(flow: &Flow, temporaries: Vec<(DType, usize)>) -> (Vec<Step>, Vec<(DType, usize)>) {
    let fusion = Fusion::new(flow, temporaries);
    let finish = |step: &fuse::Step| match step {
        fuse::Step::Kernel(group) => Step::Loops(LoopNest::new(flow, group)),
        fuse::Step::Routine { node, result } => {
            let node = &flow.nodes[*node];
            let Kind::Routine(routine, layouts) = &node.kind else { unreachable!("only routines make these steps") };
            let place = |(&arg, layout): (&usize, &Layout)| {
                let (memory, start) = fusion.places[arg].expect("a routine's arguments are stored");
                (
                    Placed { memory, layout: Layout { offset: start + layout.offset, ..layout.clone() } },
                    flow.nodes[arg].dtype,
                )
            };
            Step::Routine(RoutineCall {
                routine: *routine,
                args: node.args.iter().zip(layouts).map(place).collect(),
                result: result.clone(),
            })
        }
    };
    (fusion.steps.iter().rev().map(finish).collect(), fusion.temporaries)
}

impl fmt::Display for Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Input(index) => write!(f, "input {index}"),
            Self::Output(index) => write!(f, "output {index}"),
            Self::Temporary(index) => write!(f, "temporary {index}"),
            Self::Sizes => f.write_str("the table of sizes"),
            Self::Positions => f.write_str("the position"),
        }
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, step) in self.steps.iter().enumerate() {
            write!(f, "kernel {index}: ")?;
            match step {
                Step::Loops(nest) => write!(f, "{nest}")?,
                Step::Routine(RoutineCall { routine, args, result }) => {
                    writeln!(
                        f,
                        "{} into {}, by a library routine",
                        format!("{routine:?}").to_lowercase(),
                        result.memory
                    )?;
                    args.iter()
                        .try_for_each(|(arg, dtype)| writeln!(f, "  reads {}: {dtype} {}", arg.memory, arg.layout))?;
                }
            }
        }
        writeln!(f, "temporaries: {} bytes", self.arena_bytes)
    }
}
