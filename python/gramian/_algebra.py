"""Products and factorizations of the small matrices that a pass over the data leaves."""

from typing import Any

import numpy as np

from gramian._arrays import Array
from gramian._native import kernels
from gramian._trouble import raise_first

NOTHING = np.zeros((0, 0))


def product(a: Array, b: Array) -> Array:
    found: Any = kernels.transposed_product(a.T, b, 0)
    return np.asarray(found)


def leading_pairs(a: Array, count: int | None = None) -> tuple[Array, Array]:
    """Return the largest eigenvalues of a symmetric matrix, falling, and their vectors."""
    subset = None if count is None else (len(a) - count, len(a))
    values, vectors = kernels.eigh(a, True, True, subset, 0, raise_first)
    return values[::-1], vectors[:, ::-1]


def right_pairs(a: Array) -> tuple[Array, Array]:
    """Return the same for aᵀa, without forming it."""
    _, values, vt = kernels.svd(a, True, False, 0, raise_first)
    return values**2, vt.T


def orthonormal(a: Array) -> Array:
    factors: Any = kernels.qr(a, True, False, False, 0)
    return np.asarray(factors[0])


def triangle_of(a: Array) -> Array:
    factors: Any = kernels.qr(a, False, False, False, 0)
    return np.asarray(factors[-1])
