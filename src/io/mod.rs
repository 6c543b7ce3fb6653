//! `.npy`, `.npz` and safetensors files.
//!
//! ```
//! use tensorlift::{Engine, Tensor, io};
//!
//! # let folder = tempfile::tempdir().unwrap();
//! # let path = folder.path().join("layer.safetensors");
//! let engine = Engine::new();
//! let bias = Tensor::from_slice(&[0.5f32, -1.0], &[2]);
//! io::save(&engine, &path, &[("layer.bias", bias)])?;
//!
//! let file = io::TensorFile::open(&engine, &path)?;
//! assert_eq!(file.get("layer.bias")?.to_vec::<f32>()?, [0.5, -1.0]);
//! # Ok::<(), tensorlift::Error>(())
//! ```

mod array;
mod format;
mod npy;
mod npz;
mod read;
mod safetensors;
mod source;
mod whole;
mod write;

use std::path::Path;

pub use format::Format;
pub use read::TensorFile;
pub use whole::{for_each_unfinished, write_whole};
pub use write::save;

use crate::error::{Error, ErrorKind};

fn file_error(action: &'static str, path: &Path, cause: impl ToString) -> Error {
    ErrorKind::File { action, path: path.into(), cause: cause.to_string() }.into()
}
