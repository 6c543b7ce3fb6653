//! A program as a graph or a kernel, for inputs of any shape.

use super::{Diagnostic, Session, diagnostic::Fault};
use crate::{
    dtype::DType,
    float_env::DefaultFloatEnv,
    graph::Graph,
    runtime::{Engine, Kernel},
    tensor::Tensor,
};

impl Graph {
    /// The graph of a program in the [text language](crate::lang), with these inputs in this order.
    ///
    /// A tuple gives several outputs. The program cannot read shapes or elements, hold arrays of its own, or use files.
    ///
    /// ```
    /// use tensorlift::{DType, Graph};
    ///
    /// let graph = Graph::parse("x - mean(x, axis=-1, keepdims=True), x > 0", &[("x", DType::F16)])?;
    /// assert!(graph.output_dtypes().eq([DType::F16, DType::Bool]));
    /// # Ok::<(), tensorlift::lang::Diagnostic>(())
    /// ```
    pub fn parse(text: &str, inputs: &[(&str, DType)]) -> Result<Self, Diagnostic> {
        trace(Engine::new(), text, inputs)
    }
}

impl Engine {
    /// The kernel of a program, as [`Graph::parse`] reads it.
    ///
    /// ```
    /// use tensorlift::{DType, Engine, View, ViewMut};
    ///
    /// let kernel = Engine::new().compile("relu(a) * b", &[("a", DType::F32), ("b", DType::F32)])?;
    /// let (a, b, mut y) = ([-1f32, 2.0], [3f32, 4.0], [0f32; 2]);
    /// kernel.run(&[View::new(&a[..]), View::new(&b[..])], &mut [ViewMut::new(&mut y[..])])?;
    /// assert_eq!(y, [0.0, 8.0]);
    ///
    /// let gated = Engine::new().compile("a, b = split(x, 2, axis=-1); relu(a) * b", &[("x", DType::F32)])?;
    /// gated.run(&[View::new(&[5f32, -6.0, 7.0, 8.0])], &mut [ViewMut::new(&mut y)])?;
    /// assert_eq!(y, [35.0, 0.0]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn compile(&self, text: &str, inputs: &[(&str, DType)]) -> Result<Kernel, Diagnostic> {
        trace(self.clone(), text, inputs).map(|graph| self.kernel(graph))
    }
}

fn trace(engine: Engine, text: &str, inputs: &[(&str, DType)]) -> Result<Graph, Diagnostic> {
    let _environment = DefaultFloatEnv::enter();
    let mut session = Session::new(engine);
    session.context.tracing = true;
    let whole = |fault: Fault| Diagnostic { span: 0..text.len(), ..fault.into() };
    let dtypes: Vec<_> = inputs.iter().map(|&(_, dtype)| dtype).collect();
    let mut outputs = |tensors: &[Tensor]| {
        for (&(name, _), tensor) in inputs.iter().zip(tensors) {
            if session.get(name).is_some() {
                return Err(whole(Fault::new(format!("two inputs are named {name:?}"))));
            }
            session.bind(name, tensor.clone());
        }
        let value =
            session.run(text)?.ok_or_else(|| whole(Fault::new("the program does not end with an expression")))?;
        value.tensors().map_err(|error| whole(error.into()))
    };
    let mut refusal = None;
    let graph = Tensor::trace(&dtypes, |tensors| {
        Ok(outputs(tensors).map_err(|fault| refusal = Some(fault)).unwrap_or_default())
    });
    refusal.map_or_else(|| graph.map_err(|error| whole(error.into())), Err)
}
