//! What must hold for a file of any bytes. The fuzzer shares this.

use std::{
    io::{Cursor, Write},
    path::Path,
};

use tensorlift::{
    Engine, Result, Tensor,
    io::{TensorFile, save},
};
use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

/// The file is refused or read, alike whether it is copied or mapped. What is read can be written and read back.
///
/// Gives the number of tensors that were read. Nothing else may use `folder`.
pub fn check(engine: &Engine, folder: &Path, bytes: &[u8]) -> usize {
    let path = folder.join("file");
    std::fs::write(&path, bytes).unwrap();
    // SAFETY: the folder is ours, and the mapping ends before the file is written again.
    let (copied, mapped) = (TensorFile::open(engine, &path), unsafe { TensorFile::map(engine, &path) });
    assert_eq!(format!("{copied:?}"), format!("{mapped:?}"));
    let (Ok(copied), Ok(mapped)) = (copied, mapped) else { return 0 };

    let mut read = Vec::new();
    for name in copied.names() {
        let tensor = copied.get(name);
        assert_same(&tensor, &mapped.get(name));
        read.extend(tensor.map(|tensor| (name, tensor)));
    }
    for copy in ["copy.safetensors", "copy.npz"].map(|name| folder.join(name)) {
        match save(engine, &copy, &read) {
            Ok(()) => {
                let again = TensorFile::open(engine, &copy).unwrap();
                assert!(again.names().eq(read.iter().map(|&(name, _)| name)), "{again:?} from {copied:?}");
                read.iter().for_each(|(name, tensor)| assert_same(&again.get(name), &Ok(tensor.clone())));
            }
            Err(error) => assert!(["bf16", "name"].iter().any(|cause| error.to_string().contains(cause)), "{error}"),
        }
    }
    read.len()
}

fn assert_same(left: &Result<Tensor>, right: &Result<Tensor>) {
    match (left, right) {
        (Ok(left), Ok(right)) => {
            assert_eq!(left.dtype().unwrap(), right.dtype().unwrap());
            assert_eq!(left.shape().unwrap(), right.shape().unwrap());
            assert!(left.elements().unwrap().eq(right.elements().unwrap()));
        }
        _ => assert_eq!(format!("{left:?}"), format!("{right:?}")),
    }
}

pub fn npy_with_header(version: u8, header: &[u8], data: &[u8]) -> Vec<u8> {
    let length = &(header.len() as u32).to_le_bytes()[..if version == 1 { 2 } else { 4 }];
    [b"\x93NUMPY", &[version, 0][..], length, header, data].concat()
}

pub fn safetensors(header: impl AsRef<[u8]>, data: &[u8]) -> Vec<u8> {
    [&(header.as_ref().len() as u64).to_le_bytes(), header.as_ref(), data].concat()
}

pub fn zipped(method: CompressionMethod, members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        archive.start_file(name, SimpleFileOptions::default().compression_method(method)).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}
