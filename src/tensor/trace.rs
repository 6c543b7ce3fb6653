//! Between tensors and graphs, so that one function serves both eager use and kernels.

use std::panic::Location;

use super::{
    Arg, Node, Tensor,
    linearize::{Leaves, Linearizer},
};
use crate::{
    dtype::DType,
    error::{Error, Result},
    graph::{Graph, Op},
    runtime::Kernel,
};

impl Tensor {
    /// The graph of what `function` computes from inputs of these dtypes. It serves every shape.
    ///
    /// The inputs have no shape or elements. Rust scalars and single values that the function captures are compiled
    /// in. Capturing a larger array is an error.
    ///
    /// ```
    /// use tensorlift::{DType, Tensor};
    ///
    /// let graph = Tensor::trace(&[DType::F32], |inputs| Ok(vec![inputs[0].softmax(-1).max(-1, false)]))?;
    /// assert_eq!(graph.output_shapes(&[&[8, 1000]])?, [[8]]);
    /// # Ok::<(), tensorlift::Error>(())
    /// ```
    #[track_caller]
    pub fn trace(dtypes: &[DType], function: impl FnOnce(&[Self]) -> Result<Vec<Self>>) -> Result<Graph> {
        let (location, mut linearizer) = (Location::caller(), Linearizer::default());
        let placeholder = |(index, &dtype): (usize, &DType)| Self::of(Node::placeholder(index, dtype));
        let inputs: Vec<_> = dtypes.iter().enumerate().map(placeholder).collect();
        for input in &inputs {
            linearizer.declare(input.node()?);
        }
        for output in &function(&inputs)? {
            linearizer.output(output.node()?, Leaves::Constants).map_err(|error| error.at(location))?;
        }
        Ok(linearizer.graph)
    }

    /// The outputs of a graph for these inputs, as lazy tensors that fuse with what surrounds them.
    /// The inputs must have the graph's dtypes.
    #[track_caller]
    pub fn call(graph: &Graph, inputs: impl IntoIterator<Item = impl AsRef<Self>>) -> Result<Vec<Self>> {
        let inputs: Vec<_> = inputs.into_iter().map(|input| input.as_ref().clone()).collect();
        let location = Location::caller();
        check_inputs(graph, &inputs).map_err(|error| error.at(location))?;
        let mut values: Vec<Self> = Vec::with_capacity(graph.nodes().len());
        for node in graph.nodes() {
            values.push(match &node.op {
                &Op::Input(index) => inputs[index].clone(),
                Op::View(view) => values[node.args[0].index()].viewed(view.clone()),
                op => Self::apply(op.clone(), node.args.iter().map(|arg| &values[arg.index()])),
            });
        }
        let outputs = graph.outputs().iter().map(|output| &values[output.index()]);
        outputs.map(|output| output.check().map(|()| output.clone())).collect()
    }

    /// What evaluating these tensors would run: a graph with an output for each, and the data that are its inputs.
    #[track_caller]
    pub fn graph(tensors: impl IntoIterator<Item = impl AsRef<Self>>) -> Result<(Graph, Vec<Self>)> {
        let (tensors, mut linearizer) = (Vec::from_iter(tensors), Linearizer::default());
        for tensor in &tensors {
            tensor.as_ref().shape_for("graph")?;
            linearizer.output(tensor.as_ref().node()?, Leaves::Inputs)?;
        }
        let inputs = linearizer.inputs.into_iter().map(|input| match input {
            Arg::Node(node) => Self(Ok(node)),
            Arg::Constant(value) | Arg::Scalar(value) => Self::scalar(value),
        });
        Ok((linearizer.graph, inputs.collect()))
    }
}

impl Kernel {
    /// The same kernel with `u8` for each `bool` input and output. Any value but 0 is true.
    pub fn with_byte_masks(self) -> Result<Self> {
        let (graph, as_byte) = (self.graph(), |dtype| if dtype == DType::Bool { DType::U8 } else { dtype });
        if !graph.input_dtypes().iter().copied().chain(graph.output_dtypes()).any(|dtype| dtype == DType::Bool) {
            return Ok(self);
        }
        let dtypes: Vec<_> = graph.input_dtypes().iter().copied().map(as_byte).collect();
        let traced = Tensor::trace(&dtypes, |inputs| {
            let inputs = inputs.iter().zip(graph.input_dtypes()).map(|(input, &dtype)| input.cast(dtype));
            let outputs = Tensor::call(graph, inputs)?.into_iter().zip(graph.output_dtypes());
            Ok(outputs.map(|(output, dtype)| output.cast(as_byte(dtype))).collect())
        })?;
        Ok(self.engine().kernel(traced))
    }
}

fn check_inputs(graph: &Graph, inputs: &[Tensor]) -> Result<()> {
    graph.check_input_count(inputs.len())?;
    for (index, (input, &wanted)) in inputs.iter().zip(graph.input_dtypes()).enumerate() {
        let given = input.dtype()?;
        if given != wanted {
            return Err(Error::argument("call", format!("input {index} is {given}, and the graph takes {wanted}")));
        }
    }
    Ok(())
}
