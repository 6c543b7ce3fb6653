//! Candle's dtypes and storage as ours.

use candle_core::{CpuStorage, Result, bail};

use crate::{
    allocation,
    dtype::DType,
    error::{Error, ErrorKind},
    graph::Layout,
    runtime::{BufferMut, ViewMut},
};

/// The elements of a storage, for as long as its lock is held.
#[derive(Clone, Copy)]
pub(super) struct Elements {
    pub dtype: DType,
    pub address: *mut u8,
    pub len: usize,
}

/// The storage of a result, with room for its elements.
pub(super) struct Fresh {
    storage: CpuStorage,
    layout: Layout,
}

macro_rules! shared_dtypes {
    ($($name:ident)*) => {
        impl TryFrom<candle_core::DType> for DType {
            type Error = Error;

            fn try_from(dtype: candle_core::DType) -> crate::Result<Self> {
                match dtype {
                    $(candle_core::DType::$name => Ok(Self::$name),)*
                    _ => Err(ErrorKind::UnknownDType { name: dtype.as_str().into() }.into()),
                }
            }
        }

        impl TryFrom<DType> for candle_core::DType {
            type Error = Error;

            fn try_from(dtype: DType) -> crate::Result<Self> {
                match dtype {
                    $(DType::$name => Ok(Self::$name),)*
                    _ => Err(Error::argument("candle", format!("it has no {dtype}\nhelp: cast to another dtype"))),
                }
            }
        }

        impl Elements {
            pub(super) fn to_read(storage: &CpuStorage) -> Result<Self> {
                match storage {
                    $(CpuStorage::$name(elements) => {
                        Ok(Self { dtype: DType::$name, address: elements.as_ptr().cast_mut().cast(), len: elements.len() })
                    })*
                    _ => bail!("floats of under 16 bits are not supported"),
                }
            }

            pub(super) fn to_write(storage: &mut CpuStorage) -> Result<Self> {
                match storage {
                    $(CpuStorage::$name(elements) => {
                        Ok(Self { dtype: DType::$name, address: elements.as_mut_ptr().cast(), len: elements.len() })
                    })*
                    other => Self::to_read(other),
                }
            }
        }

        impl Fresh {
            /// `layout` is contiguous, and candle has `dtype`.
            pub(super) fn new(dtype: DType, layout: Layout) -> Result<Self> {
                let storage = match dtype {
                    $(DType::$name => CpuStorage::$name(allocation::with_capacity(layout.count())?),)*
                    _ => unreachable!("Fused::new refuses {dtype}"),
                };
                Ok(Self { storage, layout })
            }

            pub(super) fn view(&mut self) -> ViewMut<'_> {
                let buffer = match &mut self.storage {
                    $(CpuStorage::$name(elements) => BufferMut::uninit(elements.spare_capacity_mut()),)*
                    _ => unreachable!("`new` makes no other"),
                };
                ViewMut::with_layout(buffer, &self.layout)
            }

            /// # Safety
            /// A kernel has run into [`Self::view`], and succeeded.
            pub(super) unsafe fn assume_written(mut self) -> CpuStorage {
                match &mut self.storage {
                    // SAFETY: the caller vouches for that many elements.
                    $(CpuStorage::$name(elements) => unsafe { elements.set_len(self.layout.count()) },)*
                    _ => unreachable!("`new` makes no other"),
                }
                self.storage
            }
        }
    };
}
shared_dtypes!(U8 U32 I16 I32 I64 BF16 F16 F32 F64);
