//! Any bytes as a file.
#![no_main]

use std::sync::LazyLock;

use tempfile::TempDir;
use tensorlift::{Backend, Engine};
use zip::CompressionMethod;

#[path = "../../tests/cli/any_file.rs"]
mod any_file;

static ENGINE: LazyLock<Engine> = LazyLock::new(|| Engine::builder().backend(Backend::Interp).build().unwrap());
static FOLDER: LazyLock<TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());

/// A letter, a header, a line end and data become a file with the right lengths and checksums, which edits
/// would seldom keep. Any other input is the file itself.
fn file(input: &[u8]) -> Vec<u8> {
    let [letter, rest @ ..] = input else { return Vec::new() };
    let (header, data) = rest.split_at(rest.iter().position(|&byte| byte == b'\n').map_or(rest.len(), |at| at + 1));
    let npy = || any_file::npy_with_header(2, header, data);
    match letter {
        b'N' => npy(),
        b'Z' => any_file::zipped(CompressionMethod::Stored, &[("x.npy", &npy())]),
        b'S' => any_file::safetensors(header, data),
        _ => input.into(),
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    any_file::check(&ENGINE, FOLDER.path(), &file(input));
});
