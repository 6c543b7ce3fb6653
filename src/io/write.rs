//! Tensors to a file of any format.
#![forbid(unsafe_code)]

use std::{collections::HashSet, path::Path};

use super::{Format, array::Output, file_error, npy, npz, safetensors, write_whole};
use crate::{error::Result, runtime::Engine, tensor::Tensor};

/// Evaluates tensors together and writes them, in the format that the path's extension names.
///
/// A `.npy` file takes one tensor and ignores its name. Only safetensors can hold `bf16`. After an error, a file
/// that was at `path` is as it was.
pub fn save(engine: &Engine, path: impl AsRef<Path>, tensors: &[(impl AsRef<str>, Tensor)]) -> Result<()> {
    let path = path.as_ref();
    let format = Format::of_path(path)?;
    let mut names = HashSet::new();
    if format == Format::Npy && tensors.len() != 1 {
        let cause = format!("a .npy file holds one array, not {}\nhelp: write .safetensors or .npz", tensors.len());
        return Err(file_error("write", path, cause));
    } else if let Some(name) = tensors.iter().map(|(name, _)| name.as_ref()).find(|&name| !names.insert(name)) {
        return Err(file_error("write", path, format!("two tensors are named {name:?}")));
    }

    let dense: Vec<_> = tensors.iter().map(|(_, tensor)| tensor.contiguous()).collect();
    Tensor::eval_all_on(&dense, engine)?;
    let arrays = tensors.iter().zip(&dense).map(|((name, _), tensor)| {
        Ok(Output { name: name.as_ref(), dtype: tensor.dtype()?, shape: tensor.shape()?, data: tensor.as_bytes()? })
    });
    let arrays = arrays.collect::<Result<Vec<_>>>()?;
    write_whole(path, |writer| match format {
        Format::Npy => npy::write(writer, &arrays[0]),
        Format::Npz => npz::write(writer, &arrays),
        Format::Safetensors => safetensors::write(writer, &arrays),
    })
}
