//! Scalar library functions that generated code calls, one lane at a time.

use crate::dtype::DType;

/// How transcendental functions are computed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Math {
    /// Inlined vector routines. Only rare lanes, such as `sin(1e30)`, call libm.
    #[default]
    Vector,
    /// A call to libm for each element.
    Libm,
}

/// A callout on the bits of two lanes. A unary one ignores the second. None may panic, whatever the bits.
pub(crate) type CalloutFn = fn(u64, u64) -> u64;

macro_rules! callouts {
    ($($name:ident($($arg:ident),*) = $single:expr, $double:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum Callout { $($name,)* }

        impl Callout {
            /// The function for operands and a result of `dtype`.
            pub(crate) fn function(self, dtype: DType) -> CalloutFn {
                match (self, dtype) {
                    $((Self::$name, DType::F32) => |a, b| {
                        let [$($arg,)* ..] = [a, b].map(|bits| f32::from_bits(bits as u32));
                        $single($($arg),*).to_bits().into()
                    },
                    (Self::$name, _) => |a, b| {
                        let [$($arg,)* ..] = [a, b].map(f64::from_bits);
                        $double($($arg),*).to_bits()
                    },)*
                }
            }
        }
    };
}

callouts! {
    Exp(x) = libm::expf, libm::exp;
    Sin(x) = libm::sinf, libm::sin;
    Fmod(a, b) = libm::fmodf, libm::fmod;
}
