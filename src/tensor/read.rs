//! Reading a tensor's elements. Whatever is still lazy is evaluated first, on the default engine.

use std::{ops::Range, panic::Location};

use super::{Data, Tensor, storage::Storage};
use crate::{
    allocation,
    dtype::{Constant, Scalar},
    error::{Error, Result},
    graph::Layout,
    runtime::View,
};

/// Reading elements. Each method first evaluates a lazy tensor, as [`eval`](Self::eval) does.
impl Tensor {
    /// The elements in row-major order. `T` must be the dtype. A strided view is copied once, and keeps the copy.
    #[track_caller]
    pub fn as_slice<T: Scalar>(&self) -> Result<&[T]> {
        self.check_type::<T>("as_slice")?;
        let (storage, range) = self.row_major()?;
        Ok(&storage.as_slice().expect("the dtype was checked")[range])
    }

    /// A copy of the elements in row-major order. `T` must be the dtype.
    #[track_caller]
    pub fn to_vec<T: Scalar>(&self) -> Result<Vec<T>> {
        self.check_type::<T>("to_vec")?;
        allocation::collect(self.contiguous().as_slice()?.iter().copied())
    }

    /// The only element. `T` must be the dtype.
    #[track_caller]
    pub fn item<T: Scalar>(&self) -> Result<T> {
        self.check_type::<T>("item")?;
        let shape = self.shape_for("item")?;
        if shape.iter().any(|&size| size != 1) {
            let cause = format!("shape {shape:?} does not have exactly one element");
            return Err(Error::argument("item", cause).at(Location::caller()));
        }
        Ok(self.as_slice()?[0])
    }

    /// The elements in row-major order, whatever the dtype and layout, without a copy.
    #[track_caller]
    pub fn elements(&self) -> Result<impl ExactSizeIterator<Item = Constant> + Clone> {
        let data = self.evaluated()?;
        let layout = data.layout.coalesced();
        Ok((0..layout.count()).map(move |index| data.storage.get(layout.position(index))))
    }

    /// The little-endian bytes of what [`as_slice`](Self::as_slice) gives.
    #[track_caller]
    pub fn as_bytes(&self) -> Result<&[u8]> {
        let (storage, range) = self.row_major()?;
        let size = storage.dtype().size();
        Ok(&storage.bytes()[range.start * size..range.end * size])
    }

    /// The bytes of the whole buffer that the tensor lies in, and where in it.
    #[track_caller]
    pub fn raw_parts(&self) -> Result<(&[u8], &Layout)> {
        self.evaluated().map(|data| (data.storage.bytes(), &data.layout))
    }

    /// The tensor as the input of a [`Kernel`](crate::Kernel), without a copy.
    #[track_caller]
    pub fn view(&self) -> Result<View<'_>> {
        self.evaluated().map(Data::view)
    }

    #[track_caller]
    pub(super) fn evaluated(&self) -> Result<&Data> {
        if !self.is_evaluated() {
            Self::eval_all([self])?;
        }
        Ok(self.data().expect("evaluation leaves data"))
    }

    #[track_caller]
    fn row_major(&self) -> Result<(&Storage, Range<usize>)> {
        let Data { storage, layout, dense } = self.evaluated()?;
        if layout.is_contiguous() {
            return Ok((storage, layout.offset()..layout.offset() + layout.count()));
        }
        let copy = match dense.get() {
            Some(copy) => copy,
            None => {
                let copy = self.contiguous().evaluated()?.storage.clone();
                dense.get_or_init(|| copy)
            }
        };
        Ok((copy, 0..layout.count()))
    }

    #[track_caller]
    fn check_type<T: Scalar>(&self, op: &'static str) -> Result<()> {
        let (own, wanted) = (self.dtype()?, T::DTYPE);
        if own != wanted {
            let cause = format!("the tensor is {own}, not {wanted}\nhelp: convert it with cast(DType::{wanted:?})");
            return Err(Error::argument(op, cause).at(Location::caller()));
        }
        Ok(())
    }
}
