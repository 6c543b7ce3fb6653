//! A graph that is ready to run on any layouts.
#![forbid(unsafe_code)]

use std::{
    fmt,
    sync::{Arc, PoisonError, RwLock},
};

use super::{Call, Engine, View, ViewMut, executable::Executable, signature::Signature};
use crate::{
    error::Result,
    graph::{Graph, Layout},
    plan::Input,
};

/// A fused computation on borrowed buffers. It is cheap to clone, and may outlive its engine.
///
/// Sizes, addresses and run-time scalars are arguments of the compiled code, so new ones compile nothing.
///
/// ```
/// use tensorlift::{BOp, DType, Engine, View, ViewMut};
///
/// let scale = Engine::new().op(BOp::Mul, DType::F64, &[])?;
/// let mut x = vec![1.0, 2.0, 3.0];
/// scale.run(&[View::in_place(0), View::scalar(&0.5)], &mut [ViewMut::new(&mut x)])?;
/// assert_eq!(x, [0.5, 1.0, 1.5]);
/// # Ok::<(), tensorlift::Error>(())
/// ```
#[derive(Clone)]
pub struct Kernel {
    pub(super) engine: Engine,
    source: Arc<Source>,
}

pub(super) struct Source {
    graph: Graph,
    /// The plan of the latest run, which spares the next one hashing the graph.
    latest: RwLock<Option<Arc<Executable>>>,
}

impl Source {
    pub(super) fn new(graph: Graph) -> Self {
        Self { graph, latest: RwLock::default() }
    }
}

impl Kernel {
    pub(super) fn new(engine: Engine, source: Arc<Source>) -> Self {
        Self { engine, source }
    }

    /// The engine that compiles and runs it.
    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    /// What it computes, with the dtypes of its inputs and outputs.
    pub fn graph(&self) -> &Graph {
        &self.source.graph
    }

    /// The shape of each output, for inputs of these shapes.
    pub fn output_shapes(&self, inputs: &[&[usize]]) -> Result<Vec<Vec<usize>>> {
        self.graph().output_shapes(inputs)
    }

    /// Computes the outputs. Inputs broadcast; each output has its result's shape exactly.
    ///
    /// # Errors
    /// A wrong dtype or shape, a layout that leaves its buffer, or an output that overlaps itself is refused
    /// before anything is written. An index out of range in `take` is found only during the run.
    pub fn run(&self, inputs: &[View], outputs: &mut [ViewMut]) -> Result<()> {
        let latest = &self.source.latest;
        let known = latest
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .as_ref()
            .filter(|known| known.signature.fits(inputs, outputs))
            .cloned();
        let executable = match known {
            Some(executable) => executable,
            None => {
                let executable = self.engine.executable_for(self.graph(), inputs, outputs)?;
                *latest.write().unwrap_or_else(PoisonError::into_inner) = Some(executable.clone());
                executable
            }
        };
        executable.run_views(&self.engine, inputs, outputs)
    }

    /// Plans, compiles and allocates for these layouts now, so that running does none of that.
    /// Each input is a [`Layout`] or an [`Input`].
    pub fn prepare(&self, inputs: &[impl Into<Input> + Clone], outputs: &[Layout]) -> Result<Call> {
        let signature = Signature { inputs: inputs.iter().cloned().map(Into::into).collect(), outputs: outputs.into() };
        Call::new(self.engine.clone(), self.engine.executable(self.graph(), signature)?)
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Kernel on {}:\n{}", self.engine.backend(), self.graph())
    }
}
