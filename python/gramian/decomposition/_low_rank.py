"""One pass for tall data of nearly low rank, whose plain Gram matrix would need a second.

A few rows show the dominant subspace, and a reflection takes that to the leading coordinates. The
small components are then small only through their columns' units, which a Gram matrix survives.
Rows that mislead cost time, and no accuracy.
"""

from typing import NamedTuple

import numpy as np
from numpy.linalg import LinAlgError

from gramian._algebra import leading_pairs, orthonormal, product
from gramian._arrays import Array
from gramian._data import Features
from gramian._native import kernels
from gramian._trouble import raise_first

_LEAST_COLUMNS, _LEAST_WORK = 24, 2e7
_SPARE_ROWS = 8
# A reflection mixes the columns, so one that is much smaller than the others would lose digits.
_LEAST_COLUMN_SHARE = 1e-8
_ALIKE = 1e-3
# What is left of data of exactly low rank, in norm: its own rounding, or that of the reflection.
_ROUNDING_IN_SINGLE, _ROUNDING = 2.0**-24, 2.0**-48


class Reflected(NamedTuple):
    """The scatter of X Q about its means, where Q = I - mirror mirrorᵀ."""

    gram: Array
    floors: Array
    means: Array  # of X itself
    mirror: Array


def reflect(mirror: Array, a: Array) -> Array:
    """Return Q a."""
    reflected: Array = a - product(mirror, product(mirror.T, a))
    return reflected


def reflected_scatter(x: Features, count: int, trust: float) -> Reflected | None:
    """Return nothing unless a sample has far fewer directions than columns, and under `count`."""
    if isinstance(x, tuple) or x.shape[1] < _LEAST_COLUMNS or x.size * x.shape[1] < _LEAST_WORK:
        return None
    rows, columns = x.shape
    most = min(count - 1, columns // 3)
    size = most + _SPARE_ROWS
    sample = x[:: rows // size][:size].astype(np.float64, order="C")
    if not 1e-100 < np.abs(sample).max() < 1e100:
        return None
    shifts = sample.mean(0)
    z = sample[1:] - shifts
    if (basis := _dominant_basis(z, most, trust)) is None:
        return None
    sizes = np.square(z).sum(0)
    if not sizes.min() > _LEAST_COLUMN_SHARE * sizes.max():
        return None

    mirror = _mirror(basis)
    # A small column can hold real detail that lies below the rounding of the large ones.
    is_coarse = x.dtype == np.float32 and sizes.min() > _ALIKE * sizes.max()
    rounding = _ROUNDING_IN_SINGLE if is_coarse else _ROUNDING
    gram, sums = kernels.reflected_scatter(x, shifts, mirror, rounding)
    floors = gram.diagonal().copy()
    if not floors.max() < 1e280:  # the plain pass will name the cause
        return None
    gram -= np.outer(sums, sums) / rows
    return Reflected(gram, floors, shifts + reflect(mirror, sums[:, None])[:, 0] / rows, mirror)


def _dominant_basis(z: Array, most: int, trust: float) -> Array | None:
    """Return orthonormal columns that span the rows but for a share `trust`, if `most` can."""
    gram = product(z, z.T)
    try:
        # Ordinary data leaves here, in far less time than its eigenvalues would take.
        lowered = gram - trust * gram.diagonal().max() * np.eye(len(gram))
        kernels.cholesky(lowered, False, 0, raise_first)
    except LinAlgError:
        squares, left = leading_pairs(gram)
        rank = int(np.count_nonzero(squares > trust * squares[0]))
        if 0 < rank <= most:
            return orthonormal(product(z.T, left[:, :rank]))
    return None


def _mirror(basis: Array) -> Array:
    """Return Y such that I - Y Yᵀ swaps the span of the basis with that of the leading axes."""
    rank = basis.shape[1]
    axes, cosines, turn = kernels.svd(basis[:rank], True, False, 0, raise_first)
    bisectors = product(basis, turn.T)
    bisectors[:rank] += axes
    return np.asarray(bisectors / np.sqrt(1 + cosines))
