//! Runs ops through the public API.

use std::{collections::HashMap, slice, sync::LazyLock};

use tensorlift::{Backend, Constant, Engine, Graph, Layout, Math, ScalarOp, View, ViewMut};

use crate::{elements::elements, measure::same, samples::Column};

/// The interpreter comes first.
pub static BACKENDS: LazyLock<Vec<Backend>> = LazyLock::new(|| Backend::available().collect());

pub fn engine(backend: Backend, math: Math) -> &'static Engine {
    static ENGINES: LazyLock<HashMap<(Backend, Math), Engine>> = LazyLock::new(|| {
        let keys = BACKENDS.iter().flat_map(|&backend| [(backend, Math::Vector), (backend, Math::Libm)]);
        keys.map(|key| (key, Engine::builder().backend(key.0).math(key.1).build().unwrap())).collect()
    });
    &ENGINES[&(backend, math)]
}

/// The one output of `graph`, for inputs of these values and shapes.
pub fn run(backend: Backend, math: Math, graph: &Graph, inputs: &[(&[Constant], Vec<usize>)]) -> Column {
    let layout = |shape: &[usize]| Layout::contiguous(shape).unwrap();
    let shapes: Vec<_> = inputs.iter().map(|(_, shape)| &shape[..]).collect();
    let stored: Vec<_> = inputs.iter().map(|(values, _)| elements(values[0].dtype(), values)).collect();
    let views: Vec<_> =
        stored.iter().zip(&shapes).map(|(stored, shape)| View::with_layout(stored.buffer(), layout(shape))).collect();

    let (dtype, shape) = (graph.output_dtypes().next().unwrap(), &graph.output_shapes(&shapes).unwrap()[0]);
    let mut output = elements(dtype, &vec![dtype.highest(); shape.iter().product()]);
    engine(backend, math).run(graph, &views, &mut [ViewMut::with_layout(output.buffer_mut(), layout(shape))]).unwrap();
    output.values()
}

/// An operand or parameter, in one of the forms that an op can be given it.
#[derive(Clone, Copy)]
pub enum Arg<'a> {
    Array(&'a [Constant]),
    Scalar(Constant),
    Constant(Constant),
}

impl Arg<'_> {
    pub fn values(&self) -> &[Constant] {
        match self {
            Self::Array(values) => values,
            Self::Scalar(value) | Self::Constant(value) => slice::from_ref(value),
        }
    }

    /// The value that element `index` of the result is made from.
    pub fn at(&self, index: usize) -> Constant {
        match *self {
            Self::Array(values) => values[index],
            Self::Scalar(value) | Self::Constant(value) => value,
        }
    }
}

/// The arguments at one element, for a message.
pub fn describe(args: &[Arg], index: usize) -> String {
    let word = |arg: &Arg| match arg {
        Arg::Array(values) => values[index].to_string(),
        Arg::Scalar(value) => format!("scalar {value}"),
        Arg::Constant(value) => format!("constant {value}"),
    };
    format!("({})", args.iter().map(word).collect::<Vec<_>>().join(", "))
}

pub fn call(backend: Backend, math: Math, op: ScalarOp, args: &[Arg]) -> Column {
    let (mut graph, mut nodes, mut inputs) = (Graph::new(), Vec::new(), Vec::new());
    for arg in args {
        if let Arg::Constant(value) = *arg {
            nodes.push(graph.constant(value));
        } else {
            nodes.push(graph.input(arg.at(0).dtype()));
            inputs.push((arg.values(), if let Arg::Array(values) = arg { vec![values.len()] } else { vec![] }));
        }
    }
    let result = graph.apply(op, &nodes).unwrap();
    graph.output(result).unwrap();
    run(backend, math, &graph, &inputs)
}

/// The interpreter's result, if every other back end gives the same.
pub fn call_everywhere(math: Math, op: ScalarOp, args: &[Arg]) -> Result<Column, String> {
    let wanted = call(Backend::Interp, math, op, args);
    for &backend in &BACKENDS[1..] {
        let got = call(backend, math, op, args);
        if let Some(index) = (0..got.len()).find(|&index| !same(got[index], wanted[index])) {
            let (call, got, wanted) = (describe(args, index), got[index], wanted[index]);
            return Err(format!("{math:?}: {call} is {got} on {backend}, but {wanted} on the interpreter"));
        }
    }
    Ok(wanted)
}
