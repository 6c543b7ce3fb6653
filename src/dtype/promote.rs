//! The dtype in which two dtypes meet.

use super::DType::{self, *};
use crate::error::{ErrorKind, Result};

impl DType {
    /// The dtype of `a + b`. No integer holds both `u64` and a signed one, so that pair is an error.
    #[inline]
    pub fn promote(self, other: Self) -> Result<Self> {
        Ok(match (self, other) {
            _ if self == other => self,
            (Bool, only) | (only, Bool) => only,
            (F16, BF16) | (BF16, F16) => F32,
            (float, int) | (int, float) if float.is_float() && int.is_int() => float,
            (signed, unsigned) | (unsigned, signed) if signed.is_signed_int() && !unsigned.is_signed_int() => {
                if unsigned == U64 {
                    return Err(ErrorKind::Promotion { left: self, right: other }.into());
                }
                Self::int(signed.size().max(2 * unsigned.size()), true)
            }
            _ if self.size() > other.size() => self,
            _ => other,
        })
    }

    /// The dtype of a float op's result: `f32` from integers of up to 16 bits, and `f64` from wider ones.
    pub const fn to_float(self) -> Self {
        if self.is_float() { self } else { self.compute_float() }
    }

    /// The float in which a float op computes: `f32` or `f64`.
    pub const fn compute_float(self) -> Self {
        if self.size() <= 2 || matches!(self, F32) { F32 } else { F64 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn promotion_is_symmetric_and_follows_the_table() {
        for (a, b, want) in [(U8, I8, I16), (U32, I8, I64), (U8, I32, I32), (I64, F16, F16), (BF16, F64, F64)] {
            assert_eq!((a.promote(b).unwrap(), b.promote(a).unwrap()), (want, want));
        }
        for (a, b) in DType::ALL.into_iter().flat_map(|a| DType::ALL.map(|b| (a, b))) {
            assert_eq!(a.promote(b).ok(), b.promote(a).ok());
        }
        assert!(U64.promote(I8).unwrap_err().to_string().contains("cast"));
    }
}
