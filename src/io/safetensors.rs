//! The safetensors format: the length of a JSON header, the header, and the data.
#![forbid(unsafe_code)]

use std::{
    cmp::Reverse,
    collections::BTreeMap,
    io::{self, Read, Write},
};

use safetensors::tensor::{Metadata, TensorInfo};
use serde_json::Value;

use super::{
    array::{Array, Output, invalid, truncated},
    source::Source,
};
use crate::dtype::DType;

/// The format's own limit.
const MAX_HEADER: u64 = 100_000_000;

const METADATA: &str = "__metadata__";

/// Each entry is judged alone, so that a dtype from a later version of the format blocks only its own tensor.
#[derive(Default)]
pub(super) struct Header {
    pub arrays: Vec<(String, io::Result<Array>)>,
    pub metadata: BTreeMap<String, String>,
}

pub(super) fn read_header(source: &Source) -> io::Result<Header> {
    let (mut reader, mut length) = (source.at(0), [0; 8]);
    reader.read_exact(&mut length)?;
    let length = u64::from_le_bytes(length);
    if length > MAX_HEADER {
        return Err(invalid(format!("its header of {length} bytes is over the limit of {MAX_HEADER}")));
    }
    let data_start = 8 + length;
    let data_size = source.size().checked_sub(data_start).ok_or_else(|| truncated("it ends inside its header"))?;
    let mut text = Vec::new();
    reader.take(length).read_to_end(&mut text)?;
    let damaged = |error| invalid(format!("its safetensors header is damaged: {error}"));
    let entries: BTreeMap<String, Value> = serde_json::from_slice(&text).map_err(damaged)?;

    let mut header = Header::default();
    for (name, entry) in entries {
        if name == METADATA {
            header.metadata = serde_json::from_value::<Option<_>>(entry).map_err(damaged)?.unwrap_or_default();
        } else if let Some(end) = entry["data_offsets"][1].as_u64().filter(|&end| end > data_size) {
            return Err(truncated(format!("{name:?} ends at byte {end} of the data, and only {data_size} are there")));
        } else {
            header.arrays.push((name, array(entry, data_start)));
        }
    }
    Ok(header)
}

fn array(entry: Value, data_start: u64) -> io::Result<Array> {
    let dtype = DType::ALL.into_iter().find(|dtype| entry["dtype"] == dtype.safetensors_name());
    let dtype = dtype.ok_or_else(|| {
        let name = format!("{:?}", entry["dtype"].as_str().unwrap_or_default());
        invalid(format!("its dtype, {name:.60}, is not supported\nhelp: convert it to bf16 or f32 where it was saved"))
    })?;
    let TensorInfo { shape, data_offsets: (start, end), .. } = serde_json::from_value(entry)?;
    let array = Array::new(dtype, &shape, data_start + start.min(end) as u64, u64::MAX)?;
    if end.checked_sub(start) != Some(array.bytes()) {
        let bytes = array.bytes();
        return Err(invalid(format!("{dtype}{shape:?} takes {bytes} bytes, but its data is bytes {start} to {end}")));
    }
    Ok(array)
}

pub(super) fn write(writer: &mut dyn Write, arrays: &[Output]) -> io::Result<()> {
    // The widest dtypes go first, so that every tensor is aligned with no gaps, which the format forbids.
    let mut arrays: Vec<_> = arrays.iter().collect();
    arrays.sort_by_key(|array| Reverse(array.dtype.size()));

    let (mut entries, mut end) = (Vec::new(), 0);
    for array in &arrays {
        if array.name == METADATA {
            return Err(invalid(format!("the format keeps the name {METADATA} for itself")));
        }
        let dtype = serde_json::from_value(array.dtype.safetensors_name().into())?;
        let data_offsets = (end, end + array.data.len());
        entries.push((array.name.to_owned(), TensorInfo { dtype, shape: array.shape.to_vec(), data_offsets }));
        end = data_offsets.1;
    }
    let mut header = serde_json::to_vec(&Metadata::new(None, entries).map_err(invalid)?)?;
    header.resize((8 + header.len()).next_multiple_of(64) - 8, b' ');
    writer.write_all(&(header.len() as u64).to_le_bytes())?;
    writer.write_all(&header)?;
    arrays.iter().try_for_each(|array| writer.write_all(array.data))
}
