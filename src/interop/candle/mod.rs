//! Any kernel on candle's CPU tensors, without copies. See [`Fused`].

mod argument;
mod backward;
mod locks;
mod storage;

use std::sync::Arc;

pub use argument::Argument;
use argument::Operand;
use candle_core::{Result, Tensor, bail};
use storage::Fresh;

use crate::{dtype::DType, error::Error, graph::Layout, runtime::Kernel};

/// A kernel as a candle op, with any number of inputs and outputs.
///
/// Operands may be strided, and they broadcast. Candle has no `bool`, so masks go in and out as `u8`, and any
/// value but 0 is true.
///
/// ```
/// use candle_core::{Device, Tensor};
/// use tensorlift::{DType::F32, Engine, interop::candle::Fused};
///
/// let kernel = Engine::new().compile("relu(x + bias) * scale", &[("x", F32), ("bias", F32), ("scale", F32)])?;
/// let fused = Fused::new(kernel)?;
/// let x = Tensor::new(&[[1f32, -2.0], [3.0, -4.0]], &Device::Cpu)?;
/// let bias = Tensor::new(&[0f32, 3.0], &Device::Cpu)?;
/// assert_eq!(fused.apply(&[&x, &bias, &0.5])?.to_vec2::<f32>()?, [[0.5, 0.5], [1.5, 0.0]]);
/// # Ok::<(), candle_core::Error>(())
/// ```
///
/// # Gradients
/// If an input tracks gradients, so do the float results. A backward pass that reaches one uses the kernels given
/// to [`with_backward`](Self::with_backward), and without them it is an error.
#[derive(Clone, Debug)]
pub struct Fused {
    kernel: Kernel,
    backward: Arc<[Fused]>,
}

impl Fused {
    /// Fails if an output has a dtype that candle lacks: `i8`, `u16` or `u64`.
    pub fn new(kernel: Kernel) -> Result<Self> {
        let kernel = kernel.with_byte_masks()?;
        kernel.graph().output_dtypes().try_for_each(|dtype| candle_core::DType::try_from(dtype).map(drop))?;
        Ok(Self { kernel, backward: Arc::default() })
    }

    /// Gives the derivative, as one kernel for each output in order. Each takes the op's inputs and then that
    /// output's gradient, and returns the gradients of the first inputs. They are summed over broadcast axes,
    /// so each must have an element for every use of its input. One smaller than its input is an error.
    ///
    /// ```
    /// use candle_core::{Device, Var};
    /// use tensorlift::{DType::F32, Engine, interop::candle::Fused};
    ///
    /// let engine = Engine::new();
    /// let forward = engine.compile("a * x * x", &[("x", F32), ("a", F32)])?;
    /// let backward = engine.compile("2 * a * x * dy, x * x * dy", &[("x", F32), ("a", F32), ("dy", F32)])?;
    /// let fused = Fused::new(forward)?.with_backward([backward])?;
    ///
    /// let (x, a) = (Var::new(&[1f32, 2.0], &Device::Cpu)?, Var::new(3f32, &Device::Cpu)?);
    /// let gradients = fused.apply(&[&x, &a])?.sum_all()?.backward()?;
    /// assert_eq!(gradients.get(&x).unwrap().to_vec1::<f32>()?, [6.0, 12.0]);
    /// assert_eq!(gradients.get(&a).unwrap().to_scalar::<f32>()?, 5.0);
    /// # Ok::<(), candle_core::Error>(())
    /// ```
    pub fn with_backward(self, kernels: impl IntoIterator<Item = Kernel>) -> Result<Self> {
        let backward: Arc<[Self]> = kernels.into_iter().map(Self::new).collect::<Result<_>>()?;
        let graph = self.kernel.graph();
        if backward.len() > graph.output_dtypes().len() {
            bail!("with_backward: {} kernels for {} outputs", backward.len(), graph.output_dtypes().len());
        }
        for (index, (backward, output)) in backward.iter().zip(graph.output_dtypes()).enumerate() {
            let (given, wanted) = (backward.kernel.graph().input_dtypes(), [graph.input_dtypes(), &[output]].concat());
            if given != wanted {
                bail!("with_backward: kernel {index} takes {given:?}, but the inputs and gradient are {wanted:?}");
            }
        }
        Ok(Self { backward, ..self })
    }

    /// The result of a kernel with one output.
    pub fn apply(&self, arguments: &[&dyn Argument]) -> Result<Tensor> {
        match self.kernel.graph().output_dtypes().len() {
            1 => Ok(self.apply_all(arguments)?.swap_remove(0)),
            outputs => bail!("apply: the kernel has {outputs} outputs, not 1\nhelp: use apply_all"),
        }
    }

    /// Every result, each a new contiguous tensor.
    pub fn apply_all(&self, arguments: &[&dyn Argument]) -> Result<Vec<Tensor>> {
        self.results(&self.operands(arguments)?)
    }

    /// Writes the results into existing tensors, and so into every tensor that shares their storage.
    /// An argument that is also a target is updated in place.
    ///
    /// Like `Var::set`, this is not part of any backward pass, and belongs after those that need the old values.
    /// An input may track gradients only if it is a target, and every float result made from it goes to a variable.
    ///
    /// It holds the lock of every target at once. So meanwhile no other thread may give two of them to one of
    /// candle's own ops, which would lock them in another order.
    ///
    /// ```
    /// use candle_core::{Device, Tensor, Var};
    /// use tensorlift::{DType::F32, Engine, interop::candle::Fused};
    ///
    /// let step = Fused::new(Engine::new().compile("w - rate * g", &[("w", F32), ("g", F32), ("rate", F32)])?)?;
    /// let (w, g) = (Var::new(&[1f32, 2.0], &Device::Cpu)?, Tensor::new(&[4f32, -4.0], &Device::Cpu)?);
    /// step.apply_into(&[&w, &g, &0.25], &[&w])?;
    /// assert_eq!(w.to_vec1::<f32>()?, [0.0, 3.0]);
    /// # Ok::<(), candle_core::Error>(())
    /// ```
    ///
    /// # Errors
    /// A target may share storage with another tensor here only if they have the same layout, or lie in
    /// ranges that are apart. There may be at most 256 targets.
    pub fn apply_into(&self, arguments: &[&dyn Argument], targets: &[&Tensor]) -> Result<()> {
        let operands = self.operands(arguments)?;
        if let Some(index) = targets.iter().position(|target| backward::is_tracked(target) && !target.is_variable()) {
            bail!("output {index}: it is part of a backward pass, which writing to it would make wrong");
        }
        let is_target = |tensor: &Tensor| targets.iter().any(|target| target.id() == tensor.id());
        let graph = self.kernel.graph();
        let is_plain = |target: &Tensor| target.dtype().is_float() && !target.is_variable();
        let reaches_plain = |input| graph.outputs_of(input).zip(targets).any(|(reached, it)| reached && is_plain(it));
        let is_dropped = |&(index, tensor): &(usize, &Tensor)| !is_target(tensor) || reaches_plain(index);
        if let Some((index, _)) = backward::tracked(&operands).find(is_dropped) {
            bail!("input {index}: it tracks gradients, which an update in place would drop\nhelp: detach() it");
        }
        locks::run(&self.kernel, &operands, targets, Vec::new())
    }

    fn operands(&self, arguments: &[&dyn Argument]) -> Result<Vec<Operand>> {
        let graph = self.kernel.graph();
        graph.check_input_count(arguments.len())?;
        let typed = arguments.iter().zip(graph.input_dtypes()).enumerate();
        typed.map(|(index, (argument, &dtype))| argument.operand(index, dtype)).collect()
    }

    fn results(&self, operands: &[Operand]) -> Result<Vec<Tensor>> {
        let shapes = self.kernel.output_shapes(&operands.iter().map(Operand::shape).collect::<Vec<_>>())?;
        let allocate = |(dtype, shape): (DType, &Vec<usize>)| Fresh::new(dtype, Layout::contiguous(shape)?);
        let outputs = self.kernel.graph().output_dtypes().zip(&shapes);
        let mut outputs = outputs.map(allocate).collect::<Result<Vec<_>>>()?;
        locks::run(&self.kernel, operands, &[], outputs.iter_mut().map(Fresh::view).collect())?;
        let attach = |(index, (output, shape)): (usize, (Fresh, Vec<usize>))| {
            // SAFETY: the run succeeded, so it wrote every element.
            let storage = unsafe { output.assume_written() };
            backward::attach(storage, shape.into(), operands, self.backward.get(index))
        };
        outputs.into_iter().zip(shapes).enumerate().map(attach).collect()
    }
}

impl From<Error> for candle_core::Error {
    fn from(error: Error) -> Self {
        Self::wrap(error)
    }
}

impl From<crate::lang::Diagnostic> for candle_core::Error {
    fn from(diagnostic: crate::lang::Diagnostic) -> Self {
        Self::wrap(diagnostic)
    }
}
