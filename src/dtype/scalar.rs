//! The Rust type of each dtype, and the one definition of a cast.

use std::fmt::{Debug, Display};

use half::{bf16, f16};

use super::DType;

/// A Rust type that can be a tensor's element. The 13 implementations here are the only ones.
pub trait Scalar: Sealed + bytemuck::NoUninit + Default + PartialOrd + Debug + Display + Send + Sync + 'static {
    /// The dtype of this type.
    const DTYPE: DType;
    /// The lowest finite value.
    const LOWEST: Self;
    /// The highest finite value.
    const HIGHEST: Self;
    /// The gap between one and the next value.
    const EPSILON: Self;

    /// Converts, rounding once to nearest even. Float to integer truncates and saturates, and NaN gives 0.
    /// Integer to integer wraps. To `bool` is `!= 0`.
    #[inline]
    fn cast<To: Scalar>(self) -> To {
        self.convert()
    }
}

/// Every cast widens exactly to one of four types, and rounds from there.
pub trait Sealed: Copy {
    fn convert<To: Scalar>(self) -> To;
    fn round_f32(value: f32) -> Self;
    fn round_f64(value: f64) -> Self;
    fn round_i64(value: i64) -> Self;
    fn round_u64(value: u64) -> Self;

    /// The unsigned integer of the same size, for which every bit pattern is valid.
    type Storage: bytemuck::Pod + Into<u64>;
    fn to_storage(self) -> Self::Storage;
    fn from_storage(bits: Self::Storage) -> Self;
}

macro_rules! scalar {
    ($type:ty, $dtype:ident, $lowest:expr, $highest:expr, $epsilon:expr;
     widen: $via:ident, bits: $storage:ty, $to_bits:expr, $from_bits:expr;
     round: $f32:expr, $f64:expr, $i64:expr, $u64:expr) => {
        impl Scalar for $type {
            const DTYPE: DType = DType::$dtype;
            const LOWEST: Self = $lowest;
            const HIGHEST: Self = $highest;
            const EPSILON: Self = $epsilon;
        }

        impl Sealed for $type {
            #[inline]
            fn convert<To: Scalar>(self) -> To {
                To::$via(self.into())
            }
            #[inline]
            fn round_f32(value: f32) -> Self {
                $f32(value)
            }
            #[inline]
            fn round_f64(value: f64) -> Self {
                $f64(value)
            }
            #[inline]
            fn round_i64(value: i64) -> Self {
                $i64(value)
            }
            #[inline]
            fn round_u64(value: u64) -> Self {
                $u64(value)
            }

            type Storage = $storage;
            #[inline]
            fn to_storage(self) -> $storage {
                $to_bits(self)
            }
            #[inline]
            fn from_storage(bits: $storage) -> Self {
                $from_bits(bits)
            }
        }
    };
}

macro_rules! integers {
    ($($type:ty, $dtype:ident, $unsigned:ty, $via:ident;)*) => {$(
        scalar!($type, $dtype, <$type>::MIN, <$type>::MAX, 1;
            widen: $via, bits: $unsigned, bytemuck::cast, bytemuck::cast;
            round: |x| x as Self, |x| x as Self, |x| x as Self, |x| x as Self);
    )*};
}

macro_rules! floats {
    ($($type:ty, $dtype:ident, $unsigned:ty, $via:ident;)*) => {$(
        scalar!($type, $dtype, <$type>::MIN, <$type>::MAX, <$type>::EPSILON;
            widen: $via, bits: $unsigned, Self::to_bits, Self::from_bits;
            round: |x| x as Self, |x| x as Self, |x| x as Self, |x| x as Self);
    )*};
}

// `half` rounds twice from f64, so wide values go through an f32 that is rounded to odd.
macro_rules! halves {
    ($($type:ty, $dtype:ident;)*) => {$(
        scalar!($type, $dtype, <$type>::MIN, <$type>::MAX, <$type>::EPSILON;
            widen: round_f32, bits: u16, Self::to_bits, Self::from_bits;
            round: Self::from_f32, |x| Self::from_f32(float_to_odd(x)),
                |x: i64| Self::from_f32(int_to_odd(x.unsigned_abs()).copysign(x as f32)),
                |x| Self::from_f32(int_to_odd(x)));
    )*};
}

integers! {
    u8, U8, u8, round_u64;
    u16, U16, u16, round_u64;
    u32, U32, u32, round_u64;
    u64, U64, u64, round_u64;
    i8, I8, u8, round_i64;
    i16, I16, u16, round_i64;
    i32, I32, u32, round_i64;
    i64, I64, u64, round_i64;
}
floats! {
    f32, F32, u32, round_f32;
    f64, F64, u64, round_f64;
}
halves! {
    f16, F16;
    bf16, BF16;
}
scalar!(bool, Bool, false, true, true;
    widen: round_u64, bits: u8, u8::from, |x: u8| x != 0;
    round: |x| x != 0.0, |x| x != 0.0, |x| x != 0, |x| x != 0);

/// Truncates to f32 and sets the last bit if anything was lost, so that a second rounding is still right.
#[inline]
fn float_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    let (back, exact) = (f64::from(nearest).abs(), value.abs());
    let truncated = nearest.to_bits() - u32::from(back > exact);
    f32::from_bits(truncated | u32::from(back != exact))
}

#[inline]
fn int_to_odd(value: u64) -> f32 {
    let lost = (u64::BITS - value.leading_zeros()).saturating_sub(f32::MANTISSA_DIGITS);
    let kept = value >> lost << lost;
    (kept | u64::from(kept != value) << lost) as f32
}

/// Evaluates an expression with `$T` standing for the Rust type of a dtype.
macro_rules! with_scalar {
    ($dtype:expr, $T:ident => $body:expr) => {
        $crate::dtype::with_scalar!(@arms $dtype, $T, $body, BF16 half::bf16, F16 half::f16, F32 f32, F64 f64,
            U8 u8, U16 u16, U32 u32, U64 u64, I8 i8, I16 i16, I32 i32, I64 i64, Bool bool)
    };
    (@arms $dtype:expr, $T:ident, $body:expr, $($variant:ident $type:ty),*) => {
        match $dtype {
            $($crate::dtype::DType::$variant => {
                type $T = $type;
                $body
            })*
            #[allow(unreachable_patterns)]
            other => unreachable!("{other} was ruled out when the program was built"),
        }
    };
}
pub(crate) use with_scalar;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_values_round_once_to_halves() {
        let just_past_a_tie = 1.0 + 2f64.powi(-11) + 2f64.powi(-40);
        assert_eq!(just_past_a_tie.cast::<f16>(), f16::from_f32(1.0 + 2f32.powi(-10)));
        assert_eq!((2047.5 - 2f64.powi(-26)).cast::<f16>(), f16::from_f32(2047.0));
        assert_eq!((-(1 << 30) - (1 << 22) - 1).cast::<bf16>().to_f64(), -f64::from((1 << 30) + (1 << 23)));
        assert_eq!((1u64 << 63 | 1 << 55 | 1).cast::<bf16>().to_f64(), (1u64 << 63 | 1 << 56) as f64);
        assert_eq!(1e300.cast::<bf16>(), bf16::INFINITY);
        assert_eq!((-1e-300).cast::<f16>().to_bits(), f16::NEG_ZERO.to_bits());
        assert!(f64::NAN.cast::<bf16>().is_nan());
    }

    #[test]
    fn floats_saturate_and_integers_wrap() {
        assert_eq!([300.7, -1.0, f32::NAN].map(Scalar::cast::<u8>), [255, 0, 0]);
        assert_eq!([300, -1].map(Scalar::cast::<u8>), [44, 255]);
        assert_eq!([f32::NAN, -0.0].map(Scalar::cast::<bool>), [true, false]);
    }
}
