//! Tensors from a file of any format.

use std::{
    collections::BTreeMap,
    fmt,
    fs::File,
    io::{self, Read},
    path::Path,
    sync::Arc,
};

use memmap2::Mmap;

use super::{
    Format,
    array::{Array, invalid, truncated},
    file_error, npy, npz, safetensors,
    source::{Shared, Source, Watch},
};
use crate::{
    error::Result,
    runtime::{AlignedBuffer, Engine},
    tensor::Tensor,
};

/// An open `.npy`, `.npz` or safetensors file. Its contents decide the format, not its name.
///
/// A tensor that is large or of an unsupported dtype costs nothing until it is asked for.
#[derive(Clone)]
pub struct TensorFile(Arc<Contents>);

struct Contents {
    engine: Engine,
    path: Box<Path>,
    source: Source,
    /// Present while tensors still come from the file itself.
    watch: Option<Watch>,
    format: Format,
    entries: BTreeMap<String, Entry>,
    metadata: BTreeMap<String, String>,
}

enum Entry {
    Plain(io::Result<Array>),
    Zipped(npz::Member),
}

impl TensorFile {
    /// Opens a file. Each tensor is copied into memory when it is asked for.
    ///
    /// A file of up to 16 MiB is read at once. If a larger one is written into later, [`get`](Self::get) fails.
    pub fn open(engine: &Engine, path: impl AsRef<Path>) -> Result<Self> {
        Self::new(engine, path.as_ref(), Source::file)
    }

    /// Maps a file, so that tensors use its bytes where they lie. Data that is misaligned, big-endian or in a
    /// `.npz` is still copied.
    ///
    /// # Safety
    /// Nothing may change or truncate the file while this or any tensor from it is alive. Replacing it, as
    /// [`save`](super::save) does, is fine.
    pub unsafe fn map(engine: &Engine, path: impl AsRef<Path>) -> Result<Self> {
        // SAFETY: the caller promises that the file stays as it is.
        Self::new(engine, path.as_ref(), |file, _| unsafe { Mmap::map(&file) }.map(Source::memory))
    }

    fn new(engine: &Engine, path: &Path, access: impl FnOnce(File, u64) -> io::Result<Source>) -> Result<Self> {
        let contents = Contents::read(engine, path, access).map_err(|cause| file_error("read", path, cause))?;
        Ok(Self(Arc::new(contents)))
    }

    /// The file's format.
    pub fn format(&self) -> Format {
        self.0.format
    }

    /// The names of the tensors, sorted. The one array of a `.npy` file has the empty name.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.0.entries.keys().map(String::as_str)
    }

    /// The `__metadata__` of a safetensors file.
    pub fn metadata(&self) -> &BTreeMap<String, String> {
        &self.0.metadata
    }

    /// The tensor of this name.
    pub fn get(&self, name: &str) -> Result<Tensor> {
        let file = &*self.0;
        let refuse = |cause: &dyn fmt::Display| file_error("read", &file.path, format!("tensor {name:?}: {cause}"));
        let tensor = match file.entries.get(name) {
            Some(Entry::Plain(Ok(array))) => file.unchanged(|| file.plain(array)),
            Some(Entry::Plain(Err(cause))) => return Err(refuse(cause)),
            Some(Entry::Zipped(member)) => file.unchanged(|| member.read(|array, data| file.copy(array, data))),
            None => return Err(refuse(&format!("there is none of that name\nhelp: it holds {}", self.listing()))),
        };
        tensor.map_err(|cause| if name.is_empty() { file_error("read", &file.path, cause) } else { refuse(&cause) })
    }

    /// The tensor of a file that holds exactly one.
    pub fn only(&self) -> Result<Tensor> {
        match self.names().next() {
            Some(name) if self.names().len() == 1 => self.get(name),
            _ => {
                let cause = format!("one tensor was expected, and it holds {}", self.listing());
                Err(file_error("read", &self.0.path, cause))
            }
        }
    }

    fn listing(&self) -> String {
        const SHOWN: usize = 8;
        let shown = self.names().take(SHOWN).map(|name| format!("{name:?}")).collect::<Vec<_>>().join(", ");
        match self.names().len() {
            _ if self.format() == Format::Npy => "one array, with no name".into(),
            0 => "no tensors".into(),
            1..=SHOWN => shown,
            count => format!("{shown} and {} more", count - SHOWN),
        }
    }
}

impl fmt::Debug for TensorFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "TensorFile({:?}: {})", self.0.path, self.listing())
    }
}

impl Contents {
    fn read(engine: &Engine, path: &Path, access: impl FnOnce(File, u64) -> io::Result<Source>) -> io::Result<Self> {
        let mut file = File::open(path)?;
        let mut start = Vec::new();
        (&mut file).take(Format::SIGNATURE).read_to_end(&mut start)?;
        let format = Format::of_contents(&start)?;
        let (source, watch) = match file.metadata()? {
            regular if regular.is_file() => {
                let watch = Watch::new(&file)?;
                let source = access(file, regular.len())?;
                watch.check()?;
                let watch = (!source.is_snapshot()).then_some(watch);
                (source, watch)
            }
            _pipe => (file.read_to_end(&mut start).map(|_| Source::memory(start))?, None),
        };

        let mut metadata = BTreeMap::new();
        let entries = match format {
            Format::Npy => {
                [(String::new(), Entry::Plain(Ok(npy::read_header(&mut source.at(0), source.size())?)))].into()
            }
            Format::Npz => npz::members(&source)?.into_iter().map(|(name, at)| (name, Entry::Zipped(at))).collect(),
            Format::Safetensors => {
                let header = safetensors::read_header(&source)?;
                metadata = header.metadata;
                header.arrays.into_iter().map(|(name, array)| (name, Entry::Plain(array))).collect()
            }
        };
        Ok(Self { engine: engine.clone(), path: path.into(), source, watch, format, entries, metadata })
    }

    /// Reads, unless the file changes before or meanwhile.
    fn unchanged(&self, read: impl FnOnce() -> io::Result<Tensor>) -> io::Result<Tensor> {
        let check = || self.watch.as_ref().map_or(Ok(()), Watch::check);
        check()?;
        let tensor = read();
        check().and(tensor)
    }

    fn plain(&self, array: &Array) -> io::Result<Tensor> {
        match self.source.shared() {
            Some(file) if !array.big_endian => tensor(file.clone(), array.start as usize, array),
            _ => self.copy(array, &mut self.source.at(array.start)),
        }
    }

    fn copy(&self, array: &Array, reader: &mut dyn Read) -> io::Result<Tensor> {
        let mut read = Ok(());
        let copy = AlignedBuffer::new(&self.engine, array.dtype, array.layout.count(), |data| {
            read = reader.read_exact(data).map(|()| array.make_little_endian(data));
        });
        match read {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Err(truncated("it ends inside its data")),
            read => read.and_then(|()| tensor(Arc::new(copy.map_err(invalid)?), 0, array)),
        }
    }
}

fn tensor(bytes: Shared, start: usize, array: &Array) -> io::Result<Tensor> {
    let tensor = Tensor::from_bytes(bytes, start, array.dtype, array.layout.clone());
    tensor.check().map_err(|error| invalid(error.kind()))?;
    Ok(tensor)
}
