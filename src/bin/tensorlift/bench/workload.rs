//! A program as a graph and its inputs, ready to be compiled again and again.

use std::io::{self, Write};

use tensorlift::{AlignedBuffer, Call, Engine, Graph, Layout, Tensor, lang::Session};

use super::timing::nanoseconds;
use crate::{failure::Outcome, program::Program, signals};

pub struct Workload {
    program: Program,
    /// As it was before the program ran.
    session: Session,
    pub graph: Graph,
    inputs: Vec<Tensor>,
    computed_early: bool,
}

/// The inputs of a workload in aligned memory, and the layouts of a call on them.
pub struct Operands {
    pub inputs: Vec<AlignedBuffer>,
    pub input_layouts: Vec<Layout>,
    pub output_layouts: Vec<Layout>,
}

impl Workload {
    /// Arrays that the program makes, such as `randn(n)`, become inputs: they are neither timed nor folded away.
    pub fn new(program: &Program, session: &Session) -> Outcome<Self> {
        let mut session = session.clone();
        session.set_data_mode(true);
        session.on_print(|_| {});
        signals::watch(session.engine());
        let mut after = session.clone();
        let (graph, inputs) = Tensor::graph(program.results(&mut after)?)?;
        Ok(Self { program: program.clone(), session, graph, inputs, computed_early: after.computed_early() })
    }

    /// Tells the user if a run does only a part of the program's work.
    pub fn note_untimed_work(&self) {
        if self.computed_early {
            _ = writeln!(
                io::stderr(),
                "note: item(), float(), x[mask], print() and the like compute while the graph is built, \
                 so that work is not in the time of a run"
            );
        }
    }

    pub fn engine(&self) -> &Engine {
        self.session.engine()
    }

    pub fn layouts(&self) -> tensorlift::Result<Vec<Layout>> {
        self.inputs.iter().map(|input| Ok(input.raw_parts()?.1.clone())).collect()
    }

    /// Copies the inputs, with their strides.
    pub fn operands(&self) -> Outcome<Operands> {
        self.copy(self.inputs.iter().cloned().zip(self.layouts()?).collect())
    }

    /// Repeats or cuts the inputs' elements to fill these shapes.
    pub fn resized_operands(&self, shapes: &[Vec<usize>]) -> Outcome<Operands> {
        let resize = |(input, shape): (&Tensor, &Vec<usize>)| {
            Ok((input.contiguous().eval_on(self.engine())?, Layout::contiguous(shape)?))
        };
        self.copy(self.inputs.iter().zip(shapes).map(resize).collect::<Outcome<_>>()?)
    }

    fn copy(&self, sources: Vec<(Tensor, Layout)>) -> Outcome<Operands> {
        let mut inputs = Vec::new();
        for (source, layout) in &sources {
            let (dtype, (bytes, own)) = (source.dtype()?, source.raw_parts()?);
            let bytes = if own == layout { &bytes[..own.span() * dtype.size()] } else { source.as_bytes()? };
            inputs.push(AlignedBuffer::new(self.engine(), dtype, layout.span(), |copy| {
                copy.chunks_mut(bytes.len().max(1)).for_each(|part| part.copy_from_slice(&bytes[..part.len()]));
            })?);
        }
        let input_layouts: Vec<_> = sources.into_iter().map(|(_, layout)| layout).collect();
        let shapes = self.graph.output_shapes(&input_layouts.iter().map(Layout::shape).collect::<Vec<_>>())?;
        let output_layouts = shapes.iter().map(|shape| Layout::contiguous(shape)).collect::<Result<_, _>>()?;
        Ok(Operands { inputs, input_layouts, output_layouts })
    }

    /// Goes all the way from text to a call, and gives the nanoseconds that it took, apart from making arrays.
    pub fn compile(&self, engine: &Engine, operands: &Operands) -> Outcome<(Call, f64)> {
        let mut session = self.session.clone();
        // The inputs are handed out, so that freeing them is not timed either.
        let ((call, _inputs), time) = nanoseconds(|| {
            let (graph, inputs) = Tensor::graph(self.program.results(&mut session)?)?;
            Ok((operands.prepare(engine, graph)?, inputs))
        })?;
        Ok((call, time - session.making_time().as_nanos() as f64))
    }
}

impl Operands {
    pub fn prepare(&self, engine: &Engine, graph: Graph) -> tensorlift::Result<Call> {
        engine.kernel(graph).prepare(&self.input_layouts, &self.output_layouts)
    }

    /// The size of the largest input or output.
    pub fn elements(&self) -> usize {
        self.input_layouts.iter().chain(&self.output_layouts).map(Layout::count).max().unwrap_or(0)
    }
}
