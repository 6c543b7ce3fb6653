//! What a fused op takes: tensors and run-time scalars.
#![forbid(unsafe_code)]

use candle_core::{Result, Tensor, Var, bail};

use crate::{
    dtype::{DType, Scalar},
    tensor::Literal,
};

/// A candle `Tensor` or `Var`, or a Rust number.
///
/// A number is rounded to the dtype of its input and handed to the code when it runs, so another value compiles nothing.
pub trait Argument: Sealed {}

impl<T: Sealed> Argument for T {}

pub trait Sealed {
    /// As input `index` of a kernel, which takes `dtype` there.
    fn operand(&self, index: usize, dtype: DType) -> Result<Operand>;
}

#[derive(Clone)]
pub enum Operand {
    Tensor(Tensor),
    /// A dtype and a value's bits.
    Scalar(DType, u64),
}

impl Operand {
    pub(super) fn tensor(&self) -> Option<&Tensor> {
        if let Self::Tensor(tensor) = self { Some(tensor) } else { None }
    }

    pub(super) fn shape(&self) -> &[usize] {
        self.tensor().map_or(&[], Tensor::dims)
    }
}

impl Sealed for Tensor {
    fn operand(&self, _: usize, _: DType) -> Result<Operand> {
        Ok(Operand::Tensor(self.clone()))
    }
}

impl Sealed for Var {
    fn operand(&self, index: usize, dtype: DType) -> Result<Operand> {
        self.as_tensor().operand(index, dtype)
    }
}

impl<T: Scalar> Sealed for T {
    fn operand(&self, index: usize, dtype: DType) -> Result<Operand> {
        if T::DTYPE.is_float() && !dtype.is_float() {
            bail!("input {index}: it is the float {self}, but the kernel takes {dtype}");
        }
        Ok(Operand::Scalar(dtype, Literal::from(*self).to_constant(dtype)?.bits()))
    }
}
