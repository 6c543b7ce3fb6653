//! The one function that generated code calls.

use crate::{lower::CALL_STRIDE, prim::CalloutFn};

/// What [`crate::lower::Intrinsic::CallLanes`] describes.
///
/// # Safety
/// `lanes` holds three arrays, [`CALL_STRIDE`] bytes apart, each with an initialised lane of `size` bytes for each
/// bit of `chosen`. `function` is a [`CalloutFn`].
pub(super) unsafe extern "C" fn call_lanes(lanes: *mut u8, mut chosen: u64, function: *const (), size: usize) {
    // SAFETY: the caller says that it is one.
    let function = unsafe { std::mem::transmute::<*const (), CalloutFn>(function) };
    macro_rules! each_lane {
        ($bits:ty) => {
            while chosen != 0 {
                let lane = lanes.cast::<$bits>().wrapping_add(chosen.trailing_zeros() as usize);
                let [a, b, result] = [0, 1, 2].map(|array| lane.wrapping_byte_add(array * CALL_STRIDE));
                // SAFETY: the lane is a chosen one, and the arrays are aligned as vectors are.
                unsafe { *result = function((*a).into(), (*b).into()) as $bits };
                chosen &= chosen - 1;
            }
        };
    }
    match size {
        1 => each_lane!(u8),
        2 => each_lane!(u16),
        4 => each_lane!(u32),
        _ => each_lane!(u64),
    }
}
