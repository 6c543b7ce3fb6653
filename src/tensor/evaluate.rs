//! Running what tensors stand for.

use super::Tensor;
use crate::error::{Error, Result};

impl Tensor {
    pub(super) fn eval_all(_: impl IntoIterator<Item = impl AsRef<Self>>) -> Result<()> {
        Err(Error::argument("eval", "this build has no runtime"))
    }
}
