//! Files that are written whole or not at all.
#![forbid(unsafe_code)]

use std::{
    fs::{self, File},
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
};

use super::file_error;
use crate::error::Result;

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
    let new = tempfile::Builder::new().prefix(".tensorlift-").make_in(folder, Unfinished::create)?;
    let (file, _listed) = new.as_file();
    if let Some(permissions) = permissions {
        file.set_permissions(permissions)?;
    }
    write(file)?;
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

static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Lists a temporary file for as long as it is being written.
struct Unfinished(PathBuf);

impl Unfinished {
    fn create(path: &Path) -> io::Result<(File, Self)> {
        // Whatever allocates comes first, so that the file never exists without its entry.
        let (entry, own) = (path.to_owned(), path.to_owned());
        let mut all = UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner);
        all.reserve(1);
        let file = File::create_new(path)?;
        all.push(entry);
        Ok((file, Self(own)))
    }
}

impl Drop for Unfinished {
    fn drop(&mut self) {
        UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner).retain(|path| *path != self.0);
    }
}

/// Visits the temporary files of writes in progress. It neither allocates nor waits, so a signal handler may call it.
#[doc(hidden)]
pub fn for_each_unfinished(visit: impl Fn(&Path)) {
    if let Ok(all) = UNFINISHED.try_lock() {
        all.iter().for_each(|path| visit(path));
    }
}
