"""Weighted minimax fits of polynomials and ratios of polynomials, with coefficients that a float holds exactly.

A fit is a sequence of linear programs on a grid. The columns are made orthonormal in 80-digit arithmetic, so each
program is well conditioned in doubles although the errors sought are below a double's precision.
"""

import decimal
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, TypeAlias

import mpmath
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linprog  # type: ignore[import-untyped, unused-ignore]

DIGITS = 80
POINTS = 300
decimal.getcontext().prec = mpmath.mp.dps = DIGITS

Real: TypeAlias = Any  # mpmath has no annotations
Function: TypeAlias = Callable[[Real], Real]
Decimals: TypeAlias = NDArray[np.object_]


@dataclass(frozen=True)
class Fit:
    """P / Q, lowest power first, with Q(0) = 1. `error` is the largest weighted error on the grid."""

    numerator: list[float]
    denominator: list[float]
    error: float


def nearest(value: Real, bits: int) -> float:
    """`value` rounded to `bits` significant bits."""
    with mpmath.workprec(bits):
        return float(+mpmath.mpf(value))


def orthonormal(columns: list[Decimals]) -> tuple[NDArray[np.float64], Decimals]:
    """An orthonormal basis by Gram-Schmidt, and the triangular matrix whose rows make it from `columns`."""
    basis: list[Decimals] = []
    recipes = np.identity(len(columns), dtype=object)
    for index, column in enumerate(columns):
        for earlier, unit in enumerate(basis):
            share = column @ unit
            column = column - unit * share
            recipes[index] -= recipes[earlier] * share
        length = (column @ column).sqrt()
        basis.append(column / length)
        recipes[index] /= length
    return np.array(basis, dtype=float), recipes


def best_step(basis: NDArray[np.float64], recipes: Decimals, residual: Decimals) -> Decimals:
    """The change of coefficients that makes the largest residual smallest."""
    size = max(abs(residual))
    target, bound = (residual / size).astype(float), np.ones((len(residual), 1))
    program = linprog(
        [0.0] * len(basis) + [1.0],
        A_ub=np.block([[basis.T, -bound], [-basis.T, -bound]]),
        b_ub=np.concatenate([target, -target]),
        bounds=(None, None),
    )
    step: Decimals = np.array([Decimal(share) * size for share in program.x[:-1]]) @ recipes
    return step


def fit(
    target: Function,
    weight: Function,
    interval: tuple[Real, Real],
    terms: tuple[int, int],
    bits: int,
    at_zero: float | None = None,
) -> Fit:
    """Minimises the largest |weight * (P / Q - target)|. `terms` counts the coefficients of P and of Q.

    `at_zero` fixes P(0).
    """
    low, high = interval
    grid = [low + (high - low) * mpmath.sinpi(mpmath.mpf(2 * i + 1) / (4 * POINTS)) ** 2 for i in range(POINTS)]
    x, wanted, weights = (np.array([Decimal(str(f(t))) for t in grid]) for f in (mpmath.mpf, target, weight))
    # The lowest powers come last: they are rounded first, and the others then make up for it.
    unknowns = sorted([(n, False) for n in range(terms[0])] + [(n, True) for n in range(1, terms[1])], reverse=True)
    values = np.zeros(len(unknowns), dtype=object)
    free = len(unknowns)
    if at_zero is not None:
        free -= 1
        values[free] = Decimal(at_zero)
    powers = [x**n for n in range(max(terms))]

    def polynomial(below: bool) -> Decimals:
        parts = (powers[n] * value for (n, side), value in zip(unknowns, values, strict=True) if side == below)
        return np.asarray(sum(parts, powers[0] * int(below)))

    def residual() -> Decimals:
        return np.asarray(weights * (wanted - polynomial(False) / polynomial(True)))

    # P - target * Q is linear in the coefficients. Dividing it by the last Q makes it the true error in the limit.
    for _ in range(3 if terms[1] == 1 else 12):
        scale = weights / polynomial(True)
        basis, recipes = orthonormal([powers[n] * scale * (-wanted if below else 1) for n, below in unknowns[:free]])
        values[:free] += best_step(basis, recipes, residual())
    for last in reversed(range(free)):
        values[last] = Decimal(nearest(mpmath.mpf(str(values[last])), bits))
        if last:
            values[:last] += best_step(basis[:last], recipes[:last, :last], residual())

    def rising(below: bool) -> list[float]:
        return [float(value) for (_, side), value in zip(unknowns, values, strict=True) if side == below][::-1]

    return Fit(rising(False), [1.0, *rising(True)], float(max(abs(residual()))))
