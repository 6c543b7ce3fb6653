//! What each family of CPUs can do in one instruction.

use crate::dtype::DType;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Target {
    /// 128-bit vectors in IR that is tied to no CPU. It is tuned for AArch64.
    Portable,
    /// 128-bit vectors, for Cranelift's x86-64 back end.
    Sse,
    Avx2,
    Avx512,
}

impl Target {
    pub(crate) const fn vector_bytes(self) -> usize {
        match self {
            Self::Portable | Self::Sse => 16,
            Self::Avx2 => 32,
            Self::Avx512 => 64,
        }
    }

    pub(crate) const fn vector_registers(self) -> usize {
        match self {
            Self::Sse | Self::Avx2 => 16,
            Self::Portable | Self::Avx512 => 32,
        }
    }

    /// True if the IR goes to the `wide` back end, which inlines intrinsics.
    pub(super) fn is_wide(self) -> bool {
        self.vector_bytes() > 16
    }

    /// True if masks have registers of their own, with a bit to a lane. Elsewhere a mask fills each lane.
    pub(super) fn has_mask_registers(self) -> bool {
        self == Self::Avx512
    }

    /// True if integers have only `==` and a signed `<`.
    pub(super) fn has_few_comparisons(self) -> bool {
        matches!(self, Self::Sse | Self::Avx2)
    }

    /// True if a mask can keep a load from touching lanes of `dtype`.
    pub(super) fn masks_loads(self, dtype: DType) -> bool {
        self == Self::Avx512 || self == Self::Avx2 && dtype.size() >= 4
    }

    /// True if each lane can have its own shift count, of any size.
    pub(super) fn shifts_by_lane(self, dtype: DType) -> bool {
        self == Self::Avx512 && dtype.size() >= 2 || self == Self::Avx2 && dtype.size() >= 4
    }

    /// True if values convert between these two, in either direction.
    pub(super) fn converts(self, int: DType, float: DType) -> bool {
        match self {
            Self::Portable => int == DType::I32 || int.size() == float.size(),
            Self::Sse | Self::Avx2 => int == DType::I32,
            Self::Avx512 => int.size() >= 4,
        }
    }
}
