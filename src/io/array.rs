//! What a header says about one array, whatever the format.
#![forbid(unsafe_code)]

use std::io;

use crate::{dtype::DType, graph::Layout};

/// An array whose shape is within the limits and whose data is all there.
#[derive(Clone, Debug)]
pub(super) struct Array {
    pub dtype: DType,
    pub layout: Layout,
    pub big_endian: bool,
    /// Where the data starts in the file, or in the inflated member of a zip archive.
    pub start: u64,
}

impl Array {
    /// A little-endian array in row-major order, whose data must lie in `start..end`.
    pub(super) fn new(dtype: DType, shape: &[usize], start: u64, end: u64) -> io::Result<Self> {
        let layout = Layout::contiguous(shape).map_err(invalid)?;
        let array = Self { dtype, layout, big_endian: false, start };
        let (needed, present) = (array.bytes() as u64, end.saturating_sub(start));
        if present < needed {
            return Err(truncated(format!("{dtype}{shape:?} takes {needed} bytes, and only {present} are there")));
        }
        Ok(array)
    }

    pub(super) fn bytes(&self) -> usize {
        self.layout.count() * self.dtype.size()
    }

    /// Puts a copy of the data in our byte order.
    pub(super) fn make_little_endian(&self, data: &mut [u8]) {
        fn swap<const SIZE: usize>(data: &mut [u8]) {
            data.as_chunks_mut::<SIZE>().0.iter_mut().for_each(|element| element.reverse());
        }
        match self.dtype.size() {
            2 if self.big_endian => swap::<2>(data),
            4 if self.big_endian => swap::<4>(data),
            8 if self.big_endian => swap::<8>(data),
            _ => {}
        }
    }
}

/// One tensor on its way to a file.
pub(super) struct Output<'a> {
    pub name: &'a str,
    pub dtype: DType,
    pub shape: &'a [usize],
    /// In row-major order.
    pub data: &'a [u8],
}

pub(super) fn invalid(cause: impl ToString) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause.to_string())
}

pub(super) fn truncated(detail: impl AsRef<str>) -> io::Error {
    invalid(format!("the file is truncated: {}", detail.as_ref()))
}
