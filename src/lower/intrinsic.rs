//! What Cranelift IR cannot say, or cannot say above 128 bits, as calls by name.

/// The bytes between the three arrays of lanes that [`Intrinsic::CallLanes`] is given.
pub(crate) const CALL_STRIDE: usize = 64;

/// The `wide` back end inlines these. Only `CallLanes` is a real call, and only it occurs on other targets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Intrinsic {
    /// `(lanes, chosen, function, size)`. `lanes` points to two arrays of operands and one of results. For each bit
    /// of `chosen`, `function` is called on that lane, which has `size` bytes.
    CallLanes,

    /// `a < b ? a : b`, on floats.
    Min,
    /// `a > b ? a : b`, on floats.
    Max,
    /// The products of the low halves of 64-bit lanes.
    MulHalves {
        signed: bool,
    },
    /// Each lane by its own count, which may be past the width.
    ShiftLanes(Shift),
    LeadingZeros,

    // These keep the order of lanes, and read or fill the low ones if the lane counts differ.
    /// To wider integers.
    Widen {
        signed: bool,
    },
    /// To narrower integers, wrapping.
    Narrow,
    /// To or from floats. Floats are truncated to integers, as x86 does it.
    Convert {
        signed: bool,
    },
    FromF16,
    ToF16,
    /// The same mask for lanes of another size. It costs nothing in a mask register.
    ResizeMask,

    /// Lane 0 in every lane.
    Broadcast,
    LowerHalf,
    UpperHalf,
    /// `(bytes, indices)`, within each 128 bits. An index with its top bit set gives zero.
    ShuffleBytes,

    /// `(address, mask)`. Other lanes are zero, and their memory is not touched.
    MaskedLoad,
    /// `(address, mask, value)`.
    MaskedStore,
    /// `(address, value)`: an aligned store that bypasses the caches.
    Stream,
    /// `(address)`, which need not be valid.
    Prefetch,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Shift {
    Left,
    Logical,
    Arithmetic,
}

impl Intrinsic {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::CallLanes => "call_lanes",
            Self::Min => "min",
            Self::Max => "max",
            Self::MulHalves { signed: true } => "smul_halves",
            Self::MulHalves { signed: false } => "umul_halves",
            Self::ShiftLanes(Shift::Left) => "ishl_lanes",
            Self::ShiftLanes(Shift::Logical) => "ushr_lanes",
            Self::ShiftLanes(Shift::Arithmetic) => "sshr_lanes",
            Self::LeadingZeros => "clz",
            Self::Widen { signed: true } => "swiden",
            Self::Widen { signed: false } => "uwiden",
            Self::Narrow => "narrow",
            Self::Convert { signed: true } => "sconvert",
            Self::Convert { signed: false } => "uconvert",
            Self::FromF16 => "from_f16",
            Self::ToF16 => "to_f16",
            Self::ResizeMask => "resize_mask",
            Self::Broadcast => "broadcast",
            Self::LowerHalf => "lower_half",
            Self::UpperHalf => "upper_half",
            Self::ShuffleBytes => "shuffle_bytes",
            Self::MaskedLoad => "masked_load",
            Self::MaskedStore => "masked_store",
            Self::Stream => "stream",
            Self::Prefetch => "prefetch",
        }
    }
}
