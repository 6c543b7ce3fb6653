#!/usr/bin/env python3
"""Writes src/math/coefficients.rs. Needs mpmath, NumPy, SciPy and rustfmt.

python3 tools/coefficients.py
"""

import subprocess
from dataclasses import dataclass
from pathlib import Path

import mpmath as mp
import numpy as np
from minimax import Function, Real, fit, nearest

OUTPUT = Path(__file__).parent.parent / "src/math/coefficients.rs"
HEADER = """//! Written by `tools/coefficients.py`. Edit that script, not this file.
//!
//! Coefficients go from the lowest power up. An error is that of the fit alone, with its coefficients rounded, as it
//! shows in the routine's result. Its unit is 2^-24 for `f32` and 2^-53 for `f64`: relative, that is at most one ULP.
#![allow(clippy::approx_constant)]

use super::float::{Ratio, Series};
"""
BITS = {"f32": 24, "f64": 53}


@dataclass(frozen=True)
class Size:
    """How many coefficients a precision gets above and below the line, and its own upper end, if it has one."""

    above: int
    below: int = 1
    up_to: float | None = None


@dataclass(frozen=True)
class Approximation:
    """A fit of `target`. `weight` turns its error into the result's. Without one, the error is relative."""

    name: str
    meaning: str
    target: Function
    interval: tuple[Real, Real]
    f32: Size | None
    f64: Size | None
    weight: Function | None = None
    at_zero: float | None = None


@dataclass(frozen=True)
class Parts:
    """A constant as a sum of positive floats. `spare` low bits of the first are zero, so its multiples are exact."""

    name: str
    meaning: str
    value: Real
    count: int
    spare: tuple[int, int] = (0, 0)


def odd_tail(function: Function) -> tuple[Function, Function]:
    """The target and weight of P, for function(x) = x + x³ P(x²)."""
    return (
        lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        lambda z: z * mp.sqrt(z) / function(mp.sqrt(z)),
    )


def odd(name: str, function: Function, top: Real, f32: Size | None, f64: Size) -> Approximation:
    target, weight = odd_tail(function)
    return Approximation(name, f"({function.__name__} x - x) / x³, in x²", target, (0, top**2), f32, f64, weight)


def logarithm(name: str, base: int) -> Approximation:
    meaning = f"log{base}(1 + x) / x"
    return Approximation(name, meaning, lambda x: mp.log(1 + x, base) / x, MANTISSA, Size(9), None)


def log_tail(name: str, terms: int) -> Approximation:
    return Approximation(
        name,
        "(log(1 + x) - x) / x²",
        lambda x: (mp.log1p(x) - x) / x**2,
        MANTISSA,
        Size(terms),
        None,
        lambda x: x**2 / 2 ** mp.frexp(mp.log1p(x))[1],  # in true ULPs, which saves a term
    )


def erfinv_ratio(w: Real) -> Real:
    x = mp.sqrt(-mp.expm1(-w))
    return mp.erfinv(x) / x


def stirling_rest(z: Real) -> Real:
    x = 1 / mp.sqrt(z)
    return x * (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2)


LN_2 = mp.log(2)
# Each reduced range has a margin for the rounding of the quotient that picks the multiple.
HALF_LN_2 = LN_2 / 2 * 1.0001
MANTISSA = (mp.sqrt(0.5) - 1, mp.sqrt(2) - 1)
ATANH_TOP = (mp.sqrt(2) - 1) / (mp.sqrt(2) + 1)

CONSTANTS = [
    Parts("LN_2_PARTS", "log 2", LN_2, 2, spare=(8, 11)),
    Parts("LOG10_2_PARTS", "log10 2", mp.log10(2), 2, spare=(8, 11)),
    Parts("LOG2_E_PARTS", "log2 e", 1 / LN_2, 2),
    Parts("LOG10_E_PARTS", "log10 e", 1 / mp.log(10), 2),
    Parts("PI_PARTS", "π", +mp.pi, 3),
    Parts("TWELFTH_PARTS", "1/12", 1 / mp.mpf(12), 2),
]

APPROXIMATIONS = [
    Approximation("EXP", "e^x", mp.exp, (-HALF_LN_2, HALF_LN_2), Size(6), Size(12), at_zero=1),
    Approximation(
        "PRECISE_EXP",
        "e^x, within an ULP: softmax needs that, and so do whole powers such as 10⁵ to be exact",
        mp.exp,
        (-HALF_LN_2, HALF_LN_2),
        Size(7),
        Size(12),
        at_zero=1,
    ),
    Approximation("EXP2", "2^x", lambda x: 2**x, (-0.5, 0.5), Size(6), Size(12), at_zero=1),
    Approximation(
        "EXPM1",
        "(e^x - 1 - x) / x²",
        lambda x: (mp.expm1(x) - x) / x**2,
        (-HALF_LN_2, HALF_LN_2),
        Size(5),
        Size(10),
        lambda x: x**2 / mp.expm1(x),
    ),
    odd("SINH", mp.sinh, HALF_LN_2, Size(2), Size(5)),
    Approximation(
        "COSH",
        "(cosh x - 1) / x², in x²",
        lambda z: (mp.cosh(mp.sqrt(z)) - 1) / z,
        (0, HALF_LN_2**2),
        Size(3),
        Size(5),
        lambda z: z,
    ),
    Approximation(
        "COTH",
        "x coth x, in x²",
        lambda z: mp.sqrt(z) * mp.coth(mp.sqrt(z)),
        (0, HALF_LN_2**2 / 4),
        Size(3),
        Size(6),
        at_zero=1,
    ),
    Approximation(
        "EXP_PIVOT",
        "Q(x²), for e^x = (Q + x) / (Q - x)",
        lambda z: mp.sqrt(z) * mp.coth(mp.sqrt(z) / 2),
        (0, HALF_LN_2**2),
        Size(3),
        Size(6),
        at_zero=2,
    ),
    Approximation(
        "EXP2_PIVOT",
        "Q(x²), for 2^x = (Q + x) / (Q - x), to the absolute accuracy of 1 / (1 + 2^x)",
        lambda z: mp.sqrt(z) * mp.coth(mp.sqrt(z) * LN_2 / 2),
        (0, 0.25),
        Size(2),
        Size(5),
        lambda z: mp.sqrt(z) * LN_2**2 / 8,
    ),
    log_tail("LOG", 7),
    log_tail("LOG1P", 8),
    logarithm("LOG2", 2),
    logarithm("LOG10", 10),
    Approximation(
        "LOG_ATANH",
        "2 (atanh x - x) / x³, in x²",
        lambda z: 2 * odd_tail(mp.atanh)[0](z),
        (0, ATANH_TOP**2),
        None,
        Size(7),
        lambda z: z / 2,
    ),
    Approximation(
        "POW_LOG",
        "(2 atanh(x/2) - x - x³/12) / x⁵, in x²",
        lambda z: (odd_tail(mp.atanh)[0](z / 4) / 4 - 1 / mp.mpf(12)) / z,
        (0, 4 * ATANH_TOP**2),
        Size(3),
        Size(7),
        lambda z: z**2 * 745,  # the largest logarithm of a result
    ),
    Approximation(
        "SOFTPLUS",
        "2 atanh(x) / x, in x²",
        lambda z: 2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z),
        (0, 1 / mp.mpf(9)),
        Size(5),
        Size(10),
        at_zero=2,
    ),
    Approximation(
        "RSQRT",
        "((1 - x)^(-1/2) - 1) / x",
        lambda x: (1 / mp.sqrt(1 - x) - 1) / x,
        (-0.07, 0.069),
        Size(4),
        Size(10),
        lambda x: x,
    ),
    Approximation(
        "CBRT",
        "((1 - x)^(-2/3) - 1) / x",
        lambda x: (mp.cbrt(1 - x) ** -2 - 1) / x,
        (-0.107, 0.101),
        Size(5),
        Size(12),
        lambda x: x,
    ),
    odd("SIN", mp.sin, mp.pi / 2, Size(4, up_to=2.56), Size(8, up_to=2.468)),
    odd("SIN_NEAR_ZERO", mp.sin, mp.pi / 4 * 1.0001, None, Size(6)),
    Approximation(
        "COS_NEAR_ZERO",
        "(cos x - 1) / x², in x²",
        lambda z: (mp.cos(mp.sqrt(z)) - 1) / z,
        (0, (mp.pi / 4 * 1.0001) ** 2),
        None,
        Size(7),
        lambda z: z,
    ),
    Approximation(
        "COT",
        "(x cot x - 1) / x², in x²",
        lambda z: (mp.sqrt(z) * mp.cot(mp.sqrt(z)) - 1) / z,
        (0, (mp.pi / 4) ** 2),
        Size(4, up_to=0.635),
        Size(9, up_to=0.617),
        lambda z: z * mp.tan(mp.sqrt(z)) / mp.sqrt(z),
    ),
    Approximation(
        "SINC", "sin(πx) / (πx), in x²", lambda z: mp.sincpi(mp.sqrt(z)), (0, 0.25), Size(5), Size(8), at_zero=1
    ),
    odd("ASIN", mp.asin, 0.5, Size(5), Size(12)),
    odd("ATAN", mp.atan, 1, Size(8), Size(19)),
    Approximation(
        "ERF",
        "4 (1 - erfc(x)^(1/4)) / x - 1",
        lambda x: 4 * (1 - mp.erfc(x) ** 0.25) / x - 1,
        (0, 6),
        Size(10, up_to=4),
        Size(11, 11),
        lambda x: x * mp.erfc(x) ** 0.75 / mp.erf(x) * max(1, x - 2),  # stricter where it must round to 1
    ),
    Approximation(
        "GELU",
        "((2 Φ(-x))^(1/8) - 1) / x",
        lambda x: ((2 * mp.ncdf(-x)) ** 0.125 - 1) / x,
        (0, 8.5),
        Size(7, up_to=5.4),
        Size(10, 9),
        lambda x: 4 * x * (2 * mp.ncdf(-x)) ** 0.875 * max(1, x / 2),
    ),
    Approximation(
        "ERFC",
        "e^(x²) erfc x",
        lambda x: mp.exp(x**2) * mp.erfc(x),
        (0, 27.4),
        Size(4, 5, up_to=10.3),
        Size(10, 11),
        at_zero=1,
    ),
    Approximation("ERFINV", "erfinv(x) / x, in -log(1 - x²)", erfinv_ratio, (0, 36.1), Size(6, 6, 16), Size(15, 14)),
    Approximation(
        "LGAMMA",
        "lgamma(1 + x) / (x² - x)",
        lambda x: mp.loggamma(1 + x) / (x**2 - x),
        (0, 7),
        Size(4, 5),
        Size(9, 10),
    ),
    Approximation(
        "STIRLING",
        "x (lgamma x - (x - 1/2) log x + x - log √(2π)), in 1/x²",
        stirling_rest,
        (0, 1 / mp.mpf(64)),
        Size(1),
        Size(5),
        lambda z: mp.sqrt(z) / 8,
    ),
    Approximation(
        "DIGAMMA",
        "y (digamma(y - 1) - log y), in 1/y",
        lambda t: (mp.digamma(1 / t - 1) + mp.log(t)) / t,
        (0, 0.5),
        Size(3, 3),
        Size(7, 7),
        lambda t: t,
    ),
    Approximation(
        "GAMMA",
        "(Γ(y) e^y / y^x)², where y = 1 + x",
        lambda x: (mp.gamma(1 + x) * mp.exp(1 + x) / (1 + x) ** x) ** 2,
        (0, 170),
        Size(4, 3, up_to=34),
        Size(9, 8),
    ),
    Approximation(
        "I0_NEAR", "I0(x), in x²", lambda z: mp.besseli(0, mp.sqrt(z)), (0, 144), Size(9, up_to=49), Size(18), at_zero=1
    ),
    Approximation(
        "I0_FAR",
        "x (I0(x) / e^x)², in 1/x",
        lambda t: (mp.besseli(0, 1 / t) / mp.exp(1 / t)) ** 2 / t,
        (0, 1 / mp.mpf(12)),
        Size(6, up_to=1 / 7),
        Size(16),
    ),
]


def series(values: dict[str, list[float]]) -> str:
    """The Rust literal, with each number in the fewest digits that its dtype needs."""
    kinds = {"f32": np.float32, "f64": np.float64}
    lists = (f"{dtype}: &[{', '.join(str(kind(v)) for v in values.get(dtype, []))}]" for dtype, kind in kinds.items())
    return f"Series {{ {', '.join(lists)} }}"


def parts_item(constant: Parts) -> str:
    values: dict[str, list[float]] = {}
    for (dtype, bits), spare in zip(BITS.items(), constant.spare, strict=True):
        rest, values[dtype] = constant.value, []
        for index in range(constant.count):
            kept = bits - spare * (index == 0)
            part = nearest(rest, bits) if index == constant.count - 1 else float(mp.mpf(rest, prec=kept, rounding="d"))
            values[dtype].append(part)
            rest -= part
    return f"/// {constant.meaning}, as a sum.\npub(super) const {constant.name}: Series = {series(values)};\n"


def approximation_item(wanted: Approximation) -> str:
    weight = wanted.weight or (lambda x: 1 / wanted.target(x))
    lines, above, below = [f"/// {wanted.meaning}."], {}, {}
    for dtype, size in (("f32", wanted.f32), ("f64", wanted.f64)):
        if size:
            low, high = mp.mpf(wanted.interval[0]), mp.mpf(size.up_to or wanted.interval[1])
            result = fit(wanted.target, weight, (low, high), (size.above, size.below), BITS[dtype], wanted.at_zero)
            lines.append(
                f"/// - `{dtype}`: {float(low):.4g} to {float(high):.4g}, error {result.error * 2 ** BITS[dtype]:.2f}"
            )
            above[dtype] = result.numerator
            if size.below > 1:
                below[dtype] = result.denominator
    value = (
        f"Ratio = Ratio {{ above: {series(above)}, below: {series(below)} }}" if below else f"Series = {series(above)}"
    )
    return "\n".join([*lines, f"pub(super) const {wanted.name}: {value};\n"])


def main() -> None:
    OUTPUT.write_text("\n".join([HEADER, *map(parts_item, CONSTANTS), *map(approximation_item, APPROXIMATIONS)]))
    subprocess.run(["rustfmt", "--edition", "2024", OUTPUT], check=True)


if __name__ == "__main__":
    main()
