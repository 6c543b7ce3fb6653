//! One value of any dtype.

use std::{fmt, hint::black_box};

use super::{DType, Scalar, scalar::Sealed, with_scalar};
use crate::float_env::DefaultFloatEnv;

/// A dtype and its bits. Constants are equal when both are, so `0.0` is not `-0.0` and a NaN equals itself.
///
/// ```
/// use tensorlift::{Constant, DType};
///
/// let third = Constant::new(1.0 / 3.0).cast(DType::F16);
/// assert_eq!(third.to_le_bytes(), [0x55, 0x35]);
/// assert_eq!(third.get::<f32>(), 0.33325195);
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Constant {
    dtype: DType,
    bits: u64,
}

impl Constant {
    /// The constant with this value, of the dtype of its Rust type.
    pub fn new<T: Scalar>(value: T) -> Self {
        Self { dtype: T::DTYPE, bits: value.to_storage().into() }
    }

    /// The constant whose bits are the low ones of `bits`.
    pub const fn from_bits(dtype: DType, bits: u64) -> Self {
        let bits = bits & u64::MAX >> (64 - dtype.bits());
        Self { dtype, bits: if matches!(dtype, DType::Bool) { (bits != 0) as u64 } else { bits } }
    }

    /// Reads little-endian bytes. `None` unless there are exactly `dtype.size()` of them.
    pub fn from_le_bytes(dtype: DType, bytes: &[u8]) -> Option<Self> {
        let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        (bytes.len() == dtype.size()).then(|| Self::from_bits(dtype, bits))
    }

    /// The `dtype.size()` little-endian bytes.
    pub fn to_le_bytes(self) -> Vec<u8> {
        self.bits.to_le_bytes()[..self.dtype.size()].to_vec()
    }

    /// The dtype.
    pub const fn dtype(self) -> DType {
        self.dtype
    }

    /// The bits, extended with zeros.
    pub const fn bits(self) -> u64 {
        self.bits
    }

    /// The value, converted as [`Scalar::cast`] does.
    pub fn get<T: Scalar>(self) -> T {
        if T::DTYPE == self.dtype {
            return T::from_storage(bytemuck::pod_read_unaligned(&self.bits.to_le_bytes()[..size_of::<T>()]));
        }
        with_scalar!(self.dtype, Own => Own::from_storage(self.bits as _).cast())
    }

    /// The value in another dtype, converted as [`Scalar::cast`] does.
    pub fn cast(self, to: DType) -> Self {
        if to == self.dtype {
            return self;
        }
        // The host may have set flush-to-zero. `black_box` keeps the rounding inside the guard.
        let _environment = DefaultFloatEnv::enter();
        black_box(with_scalar!(to, T => Self::new(black_box(self).get::<T>())))
    }
}

impl<T: Scalar> From<T> for Constant {
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

/// The value alone, such as `0.5`.
impl fmt::Display for Constant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        with_scalar!(self.dtype, T => fmt::Debug::fmt(&T::from_storage(self.bits as _), f))
    }
}

/// The value with its dtype, such as `f32(0.5)`.
impl fmt::Debug for Constant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}({self})", self.dtype)
    }
}
