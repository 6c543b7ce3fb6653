//! Files as people have them, built here byte by byte from the formats' specifications.

use tensorlift::{
    DType, Engine, Result, Tensor,
    io::{TensorFile, save},
};
use zip::CompressionMethod;

use crate::{
    Folder,
    any_file::{self, npy_with_header, safetensors, zipped},
};

pub fn npy(version: u8, descr: &str, fortran_order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': {descr}, 'fortran_order': {fortran_order}, 'shape': {shape}, }}\n");
    npy_with_header(version, header.as_bytes(), data)
}

pub fn floats(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

/// One file, opened both ways.
struct Opened {
    files: [Result<TensorFile>; 2],
    _folder: Folder,
}

impl Opened {
    fn new(bytes: &[u8]) -> Self {
        let (engine, folder) = (Engine::new(), Folder::new());
        let path = folder.write("file", bytes);
        // SAFETY: the file is this test's own, and is not written again.
        Self { files: [TensorFile::open(&engine, &path), unsafe { TensorFile::map(&engine, &path) }], _folder: folder }
    }

    /// A tensor's dtype, shape and values, or the error.
    #[track_caller]
    fn describe(&self, name: &str) -> String {
        let describe = |file: &Result<TensorFile>| -> Result<String> {
            let tensor = file.clone()?.get(name)?;
            let values: Vec<f64> = tensor.elements()?.map(|value| value.get()).collect();
            Ok(format!("{}{:?} {values:?}", tensor.dtype()?, tensor.shape()?))
        };
        let [read, mapped] = self.files.each_ref().map(|file| describe(file).unwrap_or_else(|error| error.to_string()));
        assert_eq!(read, mapped);
        read
    }
}

#[track_caller]
fn assert_refused(bytes: &[u8], name: &str, cause: &str) {
    let message = Opened::new(bytes).describe(name);
    assert!(message.starts_with("cannot read") && message.contains(cause), "{message}");
}

#[test]
fn npy_in_every_version_order_and_rank() {
    let six = floats(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
    for (file, expected) in [
        (npy(1, "'<f4'", "False", "(2, 3)", &six), "f32[2, 3] [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]"),
        (npy(2, "'<f4'", "True", "(2, 3)", &six), "f32[2, 3] [1.0, 3.0, 5.0, 2.0, 4.0, 6.0]"),
        (npy(3, "\"<f4\"", "False", "()", &six[..4]), "f32[] [1.0]"),
        (npy(1, "'<f8'", "True", "(3, 0)", &[]), "f64[3, 0] []"),
        (npy(1, "'>i2'", "True", "(2L, 2L)", &[1, 0, 0, 2, 0, 3, 255, 254]), "i16[2, 2] [256.0, 3.0, 2.0, -2.0]"),
        (npy(1, "'>f4'", "False", "(1,)", &1.5f32.to_be_bytes()), "f32[1] [1.5]"),
        (npy(1, "'>u8'", "False", "(1,)", &7u64.to_be_bytes()), "u64[1] [7.0]"),
        (npy(1, "'<f2'", "False", "(1,)", &[0x00, 0xc1]), "f16[1] [-2.5]"),
        (npy(1, "'|b1'", "False", "(3,)", &[0, 1, 255]), "bool[3] [0.0, 1.0, 1.0]"),
    ] {
        assert_eq!(Opened::new(&file).describe(""), expected);
    }
}

#[test]
fn npz_stored_and_compressed() {
    let (good, complex) = (npy(1, "'>i2'", "False", "(2,)", &[0, 1, 0, 2]), npy(1, "'<c8'", "False", "()", &[0; 8]));
    for method in [CompressionMethod::Stored, CompressionMethod::Deflated] {
        let file = zipped(method, &[("layer/w.npy", &good), ("z.npy", &complex), ("notes.txt", b"hello")]);
        assert_eq!(Opened::new(&file).describe("layer/w"), "i16[2] [1.0, 2.0]");
        assert_refused(&file, "z", "complex numbers");
        assert_refused(&file, "w", r#"it holds "layer/w", "z""#);
    }
    let mut damaged = zipped(CompressionMethod::Stored, &[("w.npy", &good)]);
    let start = damaged.windows(good.len()).position(|window| window == good).unwrap();
    damaged[start + good.len() - 1] ^= 1;
    assert_refused(&damaged, "w", "checksum");
}

#[test]
fn safetensors_at_any_alignment_beside_unsupported_dtypes() {
    for padding in 0..4 {
        let header = r#"{"__metadata__": {"format": "pt"},
            "scale": {"dtype": "F8_E4M3", "shape": [1], "data_offsets": [0, 1]},
            "model.0.weight": {"dtype": "F32", "shape": [2], "data_offsets": [1, 9]},
            "later": {"dtype": "Q3", "shape": [8], "data_offsets": [9, 12]}}"#;
        let data = [&[0x38][..], &floats(&[0.5, -4.0]), &[0; 3]].concat();
        let file = safetensors(format!("{header}{:padding$}", ""), &data);
        let opened = Opened::new(&file);
        assert_eq!(opened.describe("model.0.weight"), "f32[2] [0.5, -4.0]");
        assert_eq!(opened.files[0].as_ref().unwrap().metadata()["format"], "pt");
        assert_refused(&file, "scale", "F8_E4M3");
        assert_refused(&file, "later", "Q3");
    }
}

#[test]
fn bad_files_name_their_cause() {
    let tensor = |shape: &str, offsets: &str| {
        safetensors(format!(r#"{{"x": {{"dtype": "F32", "shape": {shape}, "data_offsets": {offsets}}}}}"#), &[0; 8])
    };
    let huge = npy(1, "'<f8'", "False", "(100000000000,)", &[0; 8]);
    for (file, name, cause) in [
        (vec![], "", "empty"),
        (b"x,y\n1,2\n3,4\n".to_vec(), "", "not a .npy, .npz or safetensors file"),
        (b"\x80\x04\x95\x10\0\0\0\0\0\0\0]\x94.".to_vec(), "", "pickle"),
        (b"version https://git-lfs.github.com/spec/v1\n".to_vec(), "", "Git LFS"),
        (zipped(CompressionMethod::Stored, &[("archive/data.pkl", b".")]), "", "PyTorch"),
        (npy(1, "'|O'", "False", "(1,)", b"\x80\x04."), "", "pickled"),
        (npy(1, "'<V2'", "False", "(1,)", &[0; 2]), "", "bfloat16"),
        (npy(1, "[('a', '<f4'), ('b', '<i4', (2,))]", "False", "()", &[0; 12]), "", "named fields"),
        (npy(4, "'<f4'", "False", "()", &[0; 4]), "", "version 4.0"),
        (npy(1, "'<f4'", "False", "(-1,)", &[]), "", "header"),
        (npy(1, "'<f4'", "False", &"(".repeat(10_000), &[]), "", "header"),
        (npy(1, "'<f4'", "False", "(4294967296, 4294967296)", &[]), "", "over the limit"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff{}".to_vec(), "", "over the limit"),
        (zipped(CompressionMethod::Deflated, &[("x.npy", &huge)]), "x", "truncated"),
        (huge, "", "truncated"),
        (tensor("[0, 9223372036854775808, 9223372036854775808]", "[0, 0]"), "x", "over the limit"),
        (tensor("[3]", "[0, 8]"), "x", "takes 12 bytes"),
        (tensor("[1]", "[8, 4]"), "x", "bytes 8 to 4"),
        (safetensors("{\"x\": ", &[]), "x", "header is damaged"),
    ] {
        assert_refused(&file, name, cause);
    }
}

/// A small file of each format, and the name of its tensor.
fn samples() -> [(Vec<u8>, &'static str); 3] {
    let data = floats(&[1.0, 2.0]);
    let array = npy(1, "'<f4'", "False", "(2,)", &data);
    let tensors = safetensors(r#"{"x":{"dtype":"F32","shape":[2],"data_offsets":[0,8]}}"#, &data);
    [(zipped(CompressionMethod::Deflated, &[("x.npy", &array)]), "x"), (array, ""), (tensors, "x")]
}

#[test]
fn a_file_cut_anywhere_is_called_truncated() {
    for (file, name) in samples() {
        (1..file.len()).for_each(|length| assert_refused(&file[..length], name, "truncated"));
    }
}

#[test]
fn damaged_bytes_give_a_tensor_or_an_error() {
    let (engine, folder, mut random) = (Engine::new(), Folder::new(), fastrand::Rng::with_seed(1));
    for (file, _) in samples() {
        let mut read = 0;
        for _ in 0..1000 {
            let mut file = file.clone();
            for _ in 0..random.usize(1..4) {
                let (at, likely) = (random.usize(..file.len()), random.choice(*b"\0\xff09,-([{'\"").unwrap());
                file[at] = if random.bool() { likely } else { random.u8(..) };
            }
            read += any_file::check(&engine, folder.0.path(), &file);
        }
        assert!((20..900).contains(&read), "{read}");
    }
}

#[test]
fn every_dtype_and_layout_comes_back_as_it_was_saved() -> Result<()> {
    let (engine, folder) = (Engine::new(), Folder::new());
    let values = Tensor::from_slice(&[0i32, 1, 2, 3, 100, 127], &[2, 3]);
    for dtype in DType::ALL {
        for tensor in [values.t(), values.max(.., false), Tensor::zeros(&[0, 3], dtype)].map(|x| x.cast(dtype)) {
            for name in ["x.npy", "x.npz", "x.safetensors"] {
                let saved = save(&engine, folder.path(name), &[("a \"b\"", tensor.clone())]);
                if dtype == DType::BF16 && name != "x.safetensors" {
                    assert!(saved.unwrap_err().to_string().contains("no bf16"));
                    continue;
                }
                saved?;
                let back = TensorFile::open(&engine, folder.path(name))?.only()?;
                assert_eq!((back.dtype()?, back.shape()?), (dtype, tensor.shape()?));
                assert!(back.elements()?.eq(tensor.elements()?));
            }
        }
    }
    Ok(())
}

#[test]
fn written_files_follow_the_specifications() -> Result<()> {
    let (engine, folder) = (Engine::new(), Folder::new());
    let tensors = [("a", Tensor::from_slice(&[7u8], &[1])), ("b", Tensor::from_slice(&[1.5f32], &[]))];

    save(&engine, folder.path("x.npy"), &tensors[..1])?;
    let header = format!("{:117}\n", "{'descr': '|u1', 'fortran_order': False, 'shape': (1, ), }");
    assert_eq!(folder.read("x.npy"), [b"\x93NUMPY\x01\x00\x76\x00", header.as_bytes(), &[7]].concat());

    save(&engine, folder.path("x.safetensors"), &tensors)?;
    let bytes = folder.read("x.safetensors");
    let file = safetensors::SafeTensors::deserialize(&bytes).unwrap();
    assert_eq!((file.tensor("a").unwrap().data(), file.tensor("b").unwrap().data()), (&[7][..], &floats(&[1.5])[..]));

    let twice = save(&engine, folder.path("x.npz"), &[tensors[0].clone(), tensors[0].clone()]);
    assert!(twice.unwrap_err().to_string().contains("two tensors are named"));
    Ok(())
}

#[test]
fn a_file_that_is_written_over_gives_its_old_numbers_or_an_error() -> Result<()> {
    let (engine, folder) = (Engine::new(), Folder::new());
    for name in ["w.safetensors", "w.npz"] {
        for (padding, is_small) in [(4, true), (17 << 20, false)] {
            let (path, other) = (folder.path(name), folder.path(&format!("new-{name}")));
            let version = |path, padding, b: f32| {
                save(&engine, path, &[("a", Tensor::zeros(&[padding], DType::U8)), ("b", Tensor::from(vec![b]))])
            };
            version(&path, padding, 1.0)?;
            version(&other, padding, 2.0)?;
            let old = std::fs::File::options().write(true).open(&path).unwrap();
            old.set_modified(std::time::UNIX_EPOCH).unwrap();

            let file = TensorFile::open(&engine, &path)?;
            assert_eq!(file.get("b")?.to_vec::<f32>()?, [1.0]);
            std::fs::copy(&other, &path).unwrap();
            match file.get("b") {
                Ok(b) => assert!(is_small && b.to_vec::<f32>()? == [1.0]),
                Err(error) => assert!(!is_small && error.to_string().contains("the file changed"), "{error}"),
            }
        }
    }
    Ok(())
}
