//! The bytes of an input file, read on demand or mapped.
#![forbid(unsafe_code)]

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    sync::{Arc, Mutex, PoisonError},
};

/// Bytes that tensors may borrow for as long as they like.
pub(super) type Shared = Arc<dyn AsRef<[u8]> + Send + Sync>;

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
}

impl Source {
    pub(super) fn file(file: File, size: u64) -> Self {
        Self { backing: Backing::File(Arc::new(Mutex::new(file))), size, position: 0 }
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

    /// The whole file, if it is in memory.
    pub(super) fn shared(&self) -> Option<&Shared> {
        match &self.backing {
            Backing::Memory(bytes) => Some(bytes),
            Backing::File(_) => None,
        }
    }
}

impl Read for Source {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = match &self.backing {
            Backing::Memory(bytes) => (&(**bytes).as_ref()[self.position.min(self.size) as usize..]).read(buffer)?,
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
