//! The bytes of an input file, read on demand or mapped.
#![forbid(unsafe_code)]

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    sync::{Arc, Mutex, PoisonError},
    time::SystemTime,
};

/// Bytes that tensors may borrow for as long as they like.
pub(super) type Shared = Arc<dyn AsRef<[u8]> + Send + Sync>;

/// A file up to this size is read whole when it is opened, so that it may then be written over.
const SMALL_FILE: u64 = 16 << 20;

/// A reader whose clones each have a position of their own.
#[derive(Clone)]
pub(super) struct Source {
    backing: Backing,
    size: u64,
    position: u64,
}

#[derive(Clone)]
enum Backing {
    File(Arc<Mutex<File>>),
    Memory(Shared),
    /// Tensors do not borrow from it, so that a small one does not keep all of it alive.
    Snapshot(Shared),
}

impl Source {
    pub(super) fn file(mut file: File, size: u64) -> io::Result<Self> {
        if size > SMALL_FILE {
            return Ok(Self { backing: Backing::File(Arc::new(Mutex::new(file))), size, position: 0 });
        }
        let mut bytes = Vec::new();
        file.rewind()?;
        let size = file.read_to_end(&mut bytes)? as u64;
        Ok(Self { backing: Backing::Snapshot(Arc::new(bytes)), size, position: 0 })
    }

    pub(super) fn is_snapshot(&self) -> bool {
        matches!(self.backing, Backing::Snapshot(_))
    }

    pub(super) fn memory(bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        Self { size: bytes.as_ref().len() as u64, backing: Backing::Memory(Arc::new(bytes)), position: 0 }
    }

    pub(super) fn size(&self) -> u64 {
        self.size
    }

    pub(super) fn at(&self, position: u64) -> Self {
        Self { position, ..self.clone() }
    }

    /// The whole file, if tensors may borrow it.
    pub(super) fn shared(&self) -> Option<&Shared> {
        match &self.backing {
            Backing::Memory(bytes) => Some(bytes),
            Backing::File(_) | Backing::Snapshot(_) => None,
        }
    }
}

impl Read for Source {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = match &self.backing {
            Backing::Memory(bytes) | Backing::Snapshot(bytes) => {
                (&(**bytes).as_ref()[self.position.min(self.size) as usize..]).read(buffer)?
            }
            Backing::File(file) => {
                let mut file = file.lock().unwrap_or_else(PoisonError::into_inner);
                file.seek(SeekFrom::Start(self.position))?;
                file.read(buffer)?
            }
        };
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Source {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(step) => self.size.checked_add_signed(step),
            SeekFrom::Current(step) => self.position.checked_add_signed(step),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

/// Notices writes into an open file, after which its header no longer describes it.
pub(super) struct Watch {
    file: File,
    opened: Stamp,
}

/// A file's length, and when it was last written.
type Stamp = (u64, Option<SystemTime>);

fn stamp(file: &File) -> io::Result<Stamp> {
    file.metadata().map(|facts| (facts.len(), facts.modified().ok()))
}

impl Watch {
    pub(super) fn new(file: &File) -> io::Result<Self> {
        Ok(Self { opened: stamp(file)?, file: file.try_clone()? })
    }

    pub(super) fn check(&self) -> io::Result<()> {
        if stamp(&self.file)? != self.opened {
            return Err(io::Error::other("the file changed after it was opened\nhelp: load it again"));
        }
        Ok(())
    }
}
