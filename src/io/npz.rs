//! NumPy's `.npz` format: a zip archive of `.npy` files, stored or deflated.
#![forbid(unsafe_code)]

use std::io::{self, Read, Seek, Write};

use zip::{CompressionMethod, ZipArchive, ZipWriter, write::SimpleFileOptions};

use super::{
    array::{Array, Output, invalid},
    npy,
    source::Source,
};

/// Deflate cannot turn one byte into more than this many.
const MAX_INFLATION: u64 = 1032;

/// One array of an archive, not yet read.
#[derive(Clone)]
pub(super) struct Member {
    archive: ZipArchive<Source>,
    index: usize,
    file_size: u64,
}

pub(super) fn members(source: &Source) -> io::Result<Vec<(String, Member)>> {
    let archive = ZipArchive::new(source.at(0))
        .map_err(|error| invalid(format!("it is a truncated or damaged zip archive ({error})")))?;
    let names = archive.file_names().collect::<Result<Vec<_>, _>>()?;
    if names.iter().any(|name| name.ends_with("data.pkl")) {
        return Err(invalid(
            "it is a PyTorch checkpoint, which is pickled\nhelp: convert it with safetensors.torch.save_file",
        ));
    }
    let arrays = names.iter().enumerate().filter_map(|(index, name)| {
        let member = Member { archive: archive.clone(), index, file_size: source.size() };
        Some((name.strip_suffix(".npy")?.to_owned(), member))
    });
    let arrays: Vec<_> = arrays.collect();
    if arrays.is_empty() && !names.is_empty() {
        return Err(invalid("it is a zip archive with no .npy arrays in it"));
    }
    Ok(arrays)
}

impl Member {
    /// Calls `read` with the header and a reader of the data, and then verifies the checksum.
    pub(super) fn read<T>(&self, read: impl FnOnce(&Array, &mut dyn Read) -> io::Result<T>) -> io::Result<T> {
        let mut archive = self.archive.clone();
        let mut member = archive.by_index(self.index)?;
        // The size that the archive declares decides an allocation, so it is held to what the file could give.
        let size = member.size().min(member.compressed_size().min(self.file_size).saturating_mul(MAX_INFLATION));
        let array = npy::read_header(&mut member, size)?;
        let value = read(&array, &mut member)?;
        match member.read(&mut [0])? {
            0 => Ok(value),
            _ => Err(invalid("it holds more data than its header declares")),
        }
    }
}

pub(super) fn write(writer: impl Write + Seek, arrays: &[Output]) -> io::Result<()> {
    let mut archive = ZipWriter::new(writer);
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored).large_file(true);
    for array in arrays {
        archive.start_file(format!("{}.npy", array.name), options)?;
        npy::write(&mut archive, array)?;
    }
    archive.finish()?.flush()
}
