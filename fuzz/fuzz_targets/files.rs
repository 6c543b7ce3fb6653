//! Good files with some bytes changed are read or refused, and what is read can be written and read back.
#![no_main]

use std::sync::LazyLock;

use tensorlift::{Backend, DType, Engine, Tensor, io};

static ENGINE: LazyLock<Engine> = LazyLock::new(|| Engine::builder().backend(Backend::Interp).build().unwrap());

/// A file of each format, with its extension.
static SAMPLES: LazyLock<[(&str, Vec<u8>); 3]> = LazyLock::new(|| {
    let tensors = [("a", Tensor::randn(&[2, 3], DType::F32, 0)), ("b", Tensor::ones(&[5], DType::Bool))];
    let folder = tempfile::tempdir().unwrap();
    [("npy", 1), ("npz", 2), ("safetensors", 2)].map(|(extension, count)| {
        let path = folder.path().join("sample").with_extension(extension);
        io::save(&ENGINE, &path, &tensors[..count]).unwrap();
        (extension, std::fs::read(path).unwrap())
    })
});

libfuzzer_sys::fuzz_target!(|input: (u8, Vec<(u16, u8, &[u8])>)| {
    let (extension, mut bytes) = SAMPLES[usize::from(input.0) % SAMPLES.len()].clone();
    for (at, removed, added) in input.1 {
        let start = usize::from(at) % (bytes.len() + 1);
        // Half the edits keep the length, and so the offsets that follow.
        let removed = if removed < 128 { added.len() } else { usize::from(removed - 128) };
        bytes.splice(start..bytes.len().min(start + removed), added.iter().copied());
    }
    let folder = tempfile::tempdir().unwrap();
    let (path, copy) = (folder.path().join("in").with_extension(extension), folder.path().join("out.safetensors"));
    std::fs::write(&path, bytes).unwrap();
    let Ok(file) = io::TensorFile::open(&ENGINE, &path) else { return };
    for tensor in file.names().filter_map(|name| file.get(name).ok()) {
        io::save(&ENGINE, &copy, &[("x", tensor.clone())]).unwrap();
        let again = io::TensorFile::open(&ENGINE, &copy).unwrap().only().unwrap();
        assert_eq!(tensor.shape().unwrap(), again.shape().unwrap());
        assert!(tensor.elements().unwrap().eq(again.elements().unwrap()));
    }
});
