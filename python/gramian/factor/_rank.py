"""The rank of a matrix whose rows and columns have arbitrary units.

Scaling keeps the relative error of every entry, so it can hide rank but not make any. Several
scalings are tried, and the one that shows the most is right. They are exponents of two, and exact.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gramian._arrays import Array
from gramian._native import kernels
from gramian._native.flags import UNKNOWN
from gramian._trouble import raise_first
from gramian.factor._operations import Findings, product, served


class Balanced(NamedTuple):
    """``matrix = ldexp(a, rows[:, None] + columns)``, and its rank."""

    matrix: Array
    rows: Array
    columns: Array
    rank: int


def unit_shifts(exponents: Array, nonzero: Array) -> Array:
    """Return the shifts that bring the largest entry of each row near 1."""
    top = np.where(nonzero, exponents, -np.inf).max(axis=-1, initial=-np.inf)
    return np.where(np.isfinite(top), -top, 0).astype(np.int32)


def _geometric_shifts(exponents: Array, nonzero: Array) -> Array:
    """Return the column shifts that make all nonzero entries near 1 in the sense of least squares.

    The scaled matrix is then the same whatever units it came in (Curtis and Reid).
    """
    m, n = exponents.shape
    pattern, logs = nonzero.astype(np.float64), np.where(nonzero, exponents, 0.0)
    if m < n:  # The normal equations are written for the shorter side.
        logs += pattern * _geometric_shifts(exponents.T, nonzero.T)[:, None]
        shifts = -logs.sum(axis=0) / np.maximum(pattern.sum(axis=0), 1)
    else:
        shares = pattern / np.maximum(pattern.sum(axis=1), 1)[:, None]
        # The small ridge fixes the constant that rows and columns could trade.
        normal = np.diag(pattern.sum(axis=0) + 1e-9) - product(shares.T, pattern)
        target = product(shares.T, logs.sum(axis=1)) - logs.sum(axis=0)
        shifts = served(kernels.solve(normal, target, UNKNOWN, 0, Findings()))
    return np.asarray(np.rint(shifts), np.int32)


def _first_shifts(exponents: Array, nonzero: Array) -> Iterator[Array]:
    yield _geometric_shifts(exponents, nonzero)
    # Entries that are tiny by nature, as in a Gaussian kernel, mislead that one.
    yield np.zeros(exponents.shape[1], np.int32)
    yield unit_shifts(exponents.T, nonzero.T)


def balance(a: Array, cutoff: float) -> Balanced:
    """Scale a float64 matrix so that most singular values are above `cutoff` times the largest."""
    exponents, nonzero = np.frexp(a)[1], a != 0
    tried = []
    for columns in _first_shifts(exponents, nonzero):
        rows = unit_shifts(exponents + columns, nonzero)
        columns = unit_shifts(exponents.T + rows, nonzero.T)
        matrix = np.ldexp(a, rows[:, None] + columns)
        # A cutoff of 1 leaves the kernel only the singular values to find.
        values = served(kernels.lstsq(matrix, np.zeros(len(a)), 1.0, 0, raise_first))[3]
        kept = values[values > cutoff * values.max(initial=0)]
        rcond = kept[-1] / kept[0] if len(kept) else 1.0
        tried.append(((len(kept), rcond), Balanced(matrix, rows, columns, len(kept))))
        if len(kept) == len(values) and rcond > 1e-4:
            break
    return max(tried, key=lambda pair: pair[0])[1]
