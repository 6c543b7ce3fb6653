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
        pub(crate) enum Callout { $($name,)* DivisionMultiplier, WrappingPow }

        impl Callout {
            /// The function for operands and a result of `dtype`.
            pub(crate) fn function(self, dtype: DType) -> CalloutFn {
                match (self, dtype) {
                    (Self::DivisionMultiplier, _) => |divisor, _| division_multiplier(divisor),
                    (Self::WrappingPow, _) => wrapping_pow,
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
    Exp2(x) = libm::exp2f, libm::exp2;
    Expm1(x) = libm::expm1f, libm::expm1;
    Log(x) = libm::logf, libm::log;
    Log2(x) = libm::log2f, libm::log2;
    Log10(x) = libm::log10f, libm::log10;
    Log1p(x) = libm::log1pf, libm::log1p;
    Cbrt(x) = libm::cbrtf, libm::cbrt;
    Sin(x) = libm::sinf, libm::sin;
    Cos(x) = libm::cosf, libm::cos;
    Tan(x) = libm::tanf, libm::tan;
    Asin(x) = libm::asinf, libm::asin;
    Acos(x) = libm::acosf, libm::acos;
    Atan(x) = libm::atanf, libm::atan;
    Sinh(x) = libm::sinhf, libm::sinh;
    Cosh(x) = libm::coshf, libm::cosh;
    Tanh(x) = libm::tanhf, libm::tanh;
    Asinh(x) = libm::asinhf, libm::asinh;
    Atanh(x) = libm::atanhf, libm::atanh;
    Erf(x) = libm::erff, libm::erf;
    Erfc(x) = libm::erfcf, libm::erfc;
    Atan2(a, b) = libm::atan2f, libm::atan2;
    Hypot(a, b) = libm::hypotf, libm::hypot;
    Fmod(a, b) = libm::fmodf, libm::fmod;
    // libm lacks these or gets them wrong: `pow` near base 1, `acosh` below -1, `lgamma` near its negative roots.
    Pow(a, b) = pxfm::f_powf, pxfm::f_pow;
    Acosh(x) = pxfm::f_acoshf, pxfm::f_acosh;
    Erfinv(x) = pxfm::f_erfinvf, pxfm::f_erfinv;
    Gamma(x) = pxfm::f_tgammaf, pxfm::f_tgamma;
    Lgamma(x) = pxfm::f_lgammaf, pxfm::f_lgamma;
    Digamma(x) = pxfm::f_digammaf, pxfm::f_digamma;
    I0(x) = pxfm::f_i0f, pxfm::f_i0;
}

/// The low 64 bits of ceil(2^(64 + l) / divisor), where 2^l is the divisor rounded up to a power of two.
fn division_multiplier(divisor: u64) -> u64 {
    let divisor = u128::from(divisor.max(1));
    ((divisor.next_power_of_two() - divisor) << 64).div_ceil(divisor) as u64
}

/// `u64::wrapping_pow` takes 32 bits of exponent at a time.
fn wrapping_pow(base: u64, exponent: u64) -> u64 {
    let low = base.wrapping_pow(exponent as u32);
    match (exponent >> 32) as u32 {
        0 => low,
        high => low.wrapping_mul(base.wrapping_pow(high).wrapping_pow(1 << 16).wrapping_pow(1 << 16)),
    }
}
