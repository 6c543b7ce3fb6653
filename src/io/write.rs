//! Files that are written whole or not at all.
#![forbid(unsafe_code)]

use std::{
    collections::HashSet,
    fs::{self, File},
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};

use super::{Format, array::Output, file_error, npy, npz, safetensors};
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

/// Calls `write` on a new file beside `path`, and renames that file to `path` if all went well.
///
/// A file that is replaced keeps its permissions, and a symbolic link is followed, even to a file that is not there
/// yet. A device or a named pipe is written directly.
pub fn write_whole(path: impl AsRef<Path>, write: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>) -> Result<()> {
    let path = path.as_ref();
    replace(path, |file| {
        let mut writer = BufWriter::new(file);
        write(&mut writer)?;
        writer.flush()
    })
    .map_err(|cause| file_error("write", path, cause))
}

fn replace(path: &Path, write: impl FnOnce(&File) -> io::Result<()>) -> io::Result<()> {
    // A rename asks nothing of the file that it replaces, so a read-only one is refused here.
    let (target, permissions) = match File::options().write(true).open(path) {
        Ok(old) => match old.metadata()? {
            regular if regular.is_file() => (fs::canonicalize(path)?, Some(regular.permissions())),
            _device => return write(&old),
        },
        Err(error) if error.kind() == io::ErrorKind::NotFound => (end_of_links(path)?, None),
        Err(error) => return Err(error),
    };
    // Created here, because `tempfile`'s own files are private and a result should follow the umask.
    let folder = target.parent().ok_or(io::ErrorKind::IsADirectory)?;
    let new = tempfile::Builder::new().prefix(".tensorlift-").make_in(folder, |name| File::create_new(name))?;
    if let Some(permissions) = permissions {
        new.as_file().set_permissions(permissions)?;
    }
    write(new.as_file())?;
    new.persist(target)?;
    Ok(())
}

/// Where a file that does not exist yet belongs, which `canonicalize` cannot tell.
fn end_of_links(path: &Path) -> io::Result<PathBuf> {
    const MAX_LINKS: usize = 64;
    let mut path = std::path::absolute(path)?;
    for _ in 0..MAX_LINKS {
        let Ok(target) = fs::read_link(&path) else { return Ok(path) };
        path.pop();
        path.push(target);
    }
    Err(io::Error::other("there are too many symbolic links"))
}
