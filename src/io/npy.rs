//! NumPy's `.npy` format, versions 1 to 3.
//!
//! The header is a Python dict with three keys. It is read here in one pass with no recursion, because the general
//! parsers of Python literals take exponential time on nested brackets.
#![forbid(unsafe_code)]

use std::io::{self, Read, Write};

use super::array::{Array, Output, invalid, truncated};
use crate::{dtype::DType, graph::Layout};

pub(super) const MAGIC: &[u8] = b"\x93NUMPY";

/// A header of the highest rank takes under a kilobyte.
const MAX_HEADER: u64 = 1 << 20;

/// Reads the header of a file of `size` bytes, and leaves the reader at the data.
pub(super) fn read_header(reader: &mut dyn Read, size: u64) -> io::Result<Array> {
    let mut start = 0;
    let mut next = |count: u64| {
        let mut bytes = Vec::new();
        start += reader.take(count).read_to_end(&mut bytes)? as u64;
        if bytes.len() as u64 == count { Ok(bytes) } else { Err(truncated("it ends inside its header")) }
    };
    let width = match next(8)?.strip_prefix(MAGIC) {
        Some([1, 0]) => 2,
        Some([2 | 3, 0]) => 4,
        Some([major, minor]) => return Err(invalid(format!(".npy version {major}.{minor} is not one of 1 to 3"))),
        _ => return Err(invalid("it is not a .npy array")),
    };
    let length = next(width)?.iter().rev().fold(0, |length, &byte| length << 8 | u64::from(byte));
    if length > MAX_HEADER {
        return Err(invalid(format!("its header of {length} bytes is over the limit of {MAX_HEADER}")));
    }
    let text = next(length)?;
    let text = String::from_utf8_lossy(&text);
    let header =
        Header::parse(&text).ok_or_else(|| invalid("its header is not a dict of descr, fortran_order and shape"))?;

    let (dtype, big_endian) = dtype(header.descr)?;
    let mut array = Array::new(dtype, &header.shape, start, size)?;
    array.big_endian = big_endian && dtype.size() > 1;
    if header.fortran_order {
        let reversed: Vec<_> = header.shape.iter().rev().copied().collect();
        array.layout = Layout::from_axes(Layout::dense(&reversed).axes().rev(), 0);
    }
    Ok(array)
}

struct Header<'a> {
    descr: &'a str,
    fortran_order: bool,
    shape: Vec<usize>,
}

impl<'a> Header<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let (mut descr, mut fortran_order, mut shape) = (None, None, None);
        for item in items(text.trim().strip_prefix('{')?.strip_suffix('}')?) {
            let (key, value) = item.split_once(':')?;
            match (unquote(key), value.trim()) {
                ("descr", value) => descr = Some(unquote(value)),
                ("fortran_order", value @ ("True" | "False")) => fortran_order = Some(value == "True"),
                ("shape", value) => {
                    // Python 2 wrote an L after a long integer.
                    let sizes = items(value.strip_prefix('(')?.strip_suffix(')')?);
                    shape = sizes.map(|size| size.trim_end_matches('L').parse().ok()).collect();
                }
                _ => return None,
            }
        }
        Some(Self { descr: descr?, fortran_order: fortran_order?, shape: shape? })
    }
}

/// The parts of `text` between the commas that are outside brackets.
fn items(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let parts = text.split(move |letter| {
        depth += i32::from(matches!(letter, '(' | '[')) - i32::from(matches!(letter, ')' | ']'));
        letter == ',' && depth == 0
    });
    parts.map(str::trim).filter(|part| !part.is_empty())
}

fn unquote(text: &str) -> &str {
    text.trim().trim_matches(['\'', '"'])
}

/// NumPy's kind and size, such as `f4`. It has none for bf16.
fn type_code(dtype: DType) -> Option<String> {
    let kind = match dtype {
        DType::BF16 => return None,
        DType::Bool => 'b',
        _ if dtype.is_float() => 'f',
        _ if dtype.is_signed_int() => 'i',
        _ => 'u',
    };
    Some(format!("{kind}{}", dtype.size()))
}

/// The dtype that `descr` names, and whether it is big-endian.
fn dtype(descr: &str) -> io::Result<(DType, bool)> {
    let code = descr.strip_prefix(['<', '>', '|', '=']).unwrap_or(descr);
    if let Some(dtype) = DType::ALL.into_iter().find(|&dtype| type_code(dtype).as_deref() == Some(code)) {
        return Ok((dtype, descr.starts_with('>')));
    }
    let (holds, help) = match code.as_bytes() {
        b"V2" => (
            "untyped 2-byte values, which is how NumPy writes bfloat16",
            "use safetensors, or save x.view('uint16') and write bitcast(x, 'bf16') here",
        ),
        [b'O', ..] => ("pickled Python objects", "save an array of numbers, as in np.save(path, x.astype('float32'))"),
        [b'[', ..] => ("records with named fields", "save each field as an array of its own"),
        [b'c', ..] => ("complex numbers", "save x.real and x.imag apart"),
        [b'U' | b'S', ..] => ("strings", "save an array of numbers"),
        [b'M' | b'm', ..] => ("dates or times", "save x.astype('int64')"),
        _ => ("an unsupported dtype", "convert it first, as in x.astype('float64')"),
    };
    Err(invalid(format!("it holds {holds} ({descr:.60})\nhelp: {help}", descr = format!("{descr:?}"))))
}

pub(super) fn write(writer: &mut dyn Write, array: &Output) -> io::Result<()> {
    let code = type_code(array.dtype).ok_or_else(|| {
        invalid("NumPy's formats have no bf16\nhelp: write a .safetensors file, or convert with f32(x)")
    })?;
    let order = if array.dtype.size() == 1 { '|' } else { '<' };
    let shape: String = array.shape.iter().map(|size| format!("{size}, ")).collect();
    let dict = format!("{{'descr': '{order}{code}', 'fortran_order': False, 'shape': ({shape}), }}");

    // Spaces and a line end pad the header, so that the data starts at a multiple of 64 bytes.
    let prefix = MAGIC.len() + 4;
    let length = (prefix + dict.len() + 1).next_multiple_of(64) - prefix;
    let padded = format!("{dict:0$}\n", length - 1);
    writer.write_all(&[MAGIC, &[1, 0], &(length as u16).to_le_bytes(), padded.as_bytes()].concat())?;
    writer.write_all(array.data)
}
