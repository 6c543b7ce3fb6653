//! Which format a file has.
#![forbid(unsafe_code)]

use std::{io, path::Path};

use super::{
    array::{invalid, truncated},
    file_error, npy,
};
use crate::error::Result;

/// A format of tensor files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// One NumPy array.
    Npy,
    /// A zip archive of named NumPy arrays.
    Npz,
    /// Named tensors of any of the 13 dtypes.
    Safetensors,
}

impl Format {
    /// How many bytes [`Format::of_contents`] looks at.
    pub(super) const SIGNATURE: u64 = 48;

    /// The format that [`save`](super::save) writes to this path, which its extension decides.
    pub fn of_path(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("npy") => Ok(Self::Npy),
            Some("npz") => Ok(Self::Npz),
            Some("safetensors") => Ok(Self::Safetensors),
            _ => Err(file_error("write", path, "its name must end in .npy, .npz or .safetensors")),
        }
    }

    /// The format of a file that starts with these bytes, or what else it seems to be.
    pub(super) fn of_contents(start: &[u8]) -> io::Result<Self> {
        let foreign = |what, help| Err(invalid(format!("it is {what}\nhelp: {help}")));
        let convert = "convert it to .npy, .npz or .safetensors";
        match start {
            [] => Err(invalid("the file is empty")),
            // First, because the low bytes of a header's length can spell any short signature.
            [_, _, _, _, 0, 0, 0, 0, b'{', ..] => Ok(Self::Safetensors),
            _ if start.starts_with(npy::MAGIC) => Ok(Self::Npy),
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Ok(Self::Npz),
            [0x80, 2..=5, ..] => foreign("a Python pickle, which can run code", "save it with np.save or safetensors"),
            [0x1f, 0x8b, ..] => foreign("compressed with gzip", "unpack it first"),
            _ if start.starts_with(b"GGUF") => foreign("a GGUF file", convert),
            _ if start.starts_with(b"\x89HDF") => foreign("an HDF5 file", convert),
            _ if start.starts_with(b"version https://git-lfs") => foreign("a Git LFS pointer", "run git lfs pull"),
            [_, _, _, _, _, _, _, _, b'{', b'"', ..] => Ok(Self::Safetensors),
            _ if start.len() < 9 => Err(truncated(format!("it has only {} bytes", start.len()))),
            _ => Err(invalid("it is not a .npy, .npz or safetensors file")),
        }
    }
}
