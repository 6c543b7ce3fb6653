//! The 13 element types, their Rust counterparts, typed constants and promotion.
#![forbid(unsafe_code)]

mod constant;
mod promote;
mod scalar;

use std::{fmt, str::FromStr};

pub use constant::Constant;
pub use scalar::Scalar;
pub(crate) use scalar::with_scalar;

use crate::error::{Error, ErrorKind};

/// The type of a tensor's elements.
///
/// ```
/// use tensorlift::DType;
///
/// let dtype: DType = "bf16".parse()?;
/// assert_eq!((dtype.size(), dtype.safetensors_name()), (2, "BF16"));
/// assert_eq!(dtype.promote(DType::F16)?, DType::F32);
/// # Ok::<(), tensorlift::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum DType {
    BF16,
    F16,
    F32,
    F64,
    U8,
    U16,
    U32,
    U64,
    I8,
    I16,
    I32,
    I64,
    Bool,
}

use DType::*;

impl DType {
    /// Every dtype.
    pub const ALL: [Self; 13] = [BF16, F16, F32, F64, U8, U16, U32, U64, I8, I16, I32, I64, Bool];

    /// Our name, NumPy's and safetensors'.
    const fn names(self) -> [&'static str; 3] {
        match self {
            BF16 => ["bf16", "bfloat16", "BF16"],
            F16 => ["f16", "float16", "F16"],
            F32 => ["f32", "float32", "F32"],
            F64 => ["f64", "float64", "F64"],
            U8 => ["u8", "uint8", "U8"],
            U16 => ["u16", "uint16", "U16"],
            U32 => ["u32", "uint32", "U32"],
            U64 => ["u64", "uint64", "U64"],
            I8 => ["i8", "int8", "I8"],
            I16 => ["i16", "int16", "I16"],
            I32 => ["i32", "int32", "I32"],
            I64 => ["i64", "int64", "I64"],
            Bool => ["bool", "bool_", "BOOL"],
        }
    }

    /// The name in programs and messages, such as `f32`.
    pub const fn name(self) -> &'static str {
        self.names()[0]
    }

    /// NumPy's name, such as `float32`.
    pub const fn numpy_name(self) -> &'static str {
        self.names()[1]
    }

    /// The name in a safetensors header, such as `F32`.
    pub const fn safetensors_name(self) -> &'static str {
        self.names()[2]
    }

    /// Bytes per element.
    pub const fn size(self) -> usize {
        match self {
            U8 | I8 | Bool => 1,
            BF16 | F16 | U16 | I16 => 2,
            F32 | U32 | I32 => 4,
            F64 | U64 | I64 => 8,
        }
    }

    /// Bits per element.
    pub const fn bits(self) -> u32 {
        self.size() as u32 * 8
    }

    /// True for `bf16`, `f16`, `f32` and `f64`.
    pub const fn is_float(self) -> bool {
        matches!(self, BF16 | F16 | F32 | F64)
    }

    /// True for the signed and unsigned integers, and not for `bool`.
    pub const fn is_int(self) -> bool {
        !self.is_float() && !matches!(self, Bool)
    }

    /// True for the signed integers.
    pub const fn is_signed_int(self) -> bool {
        matches!(self, I8 | I16 | I32 | I64)
    }

    /// True for the 16-bit floats, which are stored but never computed in.
    pub(crate) const fn is_half(self) -> bool {
        matches!(self, BF16 | F16)
    }

    /// The integer of `size` bytes.
    pub(crate) const fn int(size: usize, signed: bool) -> Self {
        (if signed { [I8, I16, I32, I64] } else { [U8, U16, U32, U64] })[size.ilog2() as usize]
    }

    /// The unsigned integer of the same size.
    pub(crate) const fn unsigned(self) -> Self {
        Self::int(self.size(), false)
    }

    /// The signed integer of the same size.
    pub(crate) const fn signed(self) -> Self {
        Self::int(self.size(), true)
    }

    /// Zero, or `false`.
    pub const fn zero(self) -> Constant {
        Constant::from_bits(self, 0)
    }

    /// One, or `true`.
    pub fn one(self) -> Constant {
        Constant::new(true).cast(self)
    }

    /// The lowest finite value.
    pub fn lowest(self) -> Constant {
        with_scalar!(self, T => Constant::new(T::LOWEST))
    }

    /// The highest finite value.
    pub fn highest(self) -> Constant {
        with_scalar!(self, T => Constant::new(T::HIGHEST))
    }

    /// The gap between one and the next value. It is one for integers and `bool`.
    pub fn epsilon(self) -> Constant {
        with_scalar!(self, T => Constant::new(<T as Scalar>::EPSILON))
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for DType {
    type Err = Error;

    /// Takes our name, NumPy's or safetensors'.
    fn from_str(name: &str) -> Result<Self, Error> {
        let known = Self::ALL.into_iter().find(|dtype| dtype.names().contains(&name));
        known.ok_or_else(|| ErrorKind::UnknownDType { name: name.into() }.into())
    }
}
