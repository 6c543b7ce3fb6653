//! Functions that are one callout.

use crate::prim::{Callout, Val};

macro_rules! called {
    ($($name:ident($($arg:ident),*) = $callout:ident;)*) => {$(
        pub(crate) fn $name<'a>($($arg: Val<'a>),*) -> Val<'a> {
            Val::call(Callout::$callout, &[$($arg),*])
        }
    )*};
}

called! {
    exp(x) = Exp;
    exp2(x) = Exp2;
    expm1(x) = Expm1;
    log(x) = Log;
    log2(x) = Log2;
    log10(x) = Log10;
    log1p(x) = Log1p;
    cbrt(x) = Cbrt;
    sin(x) = Sin;
    cos(x) = Cos;
    tan(x) = Tan;
    asin(x) = Asin;
    acos(x) = Acos;
    atan(x) = Atan;
    sinh(x) = Sinh;
    cosh(x) = Cosh;
    tanh(x) = Tanh;
    asinh(x) = Asinh;
    acosh(x) = Acosh;
    atanh(x) = Atanh;
    erf(x) = Erf;
    erfc(x) = Erfc;
    erfinv(x) = Erfinv;
    gamma(x) = Gamma;
    lgamma(x) = Lgamma;
    digamma(x) = Digamma;
    i0(x) = I0;
    atan2(a, b) = Atan2;
    hypot(a, b) = Hypot;
    pow(a, b) = Pow;
}
