"""Landmarks by a partial Cholesky factorization of the kernel matrix, with random pivots.

A sample is drawn in proportion to what the landmarks so far leave unexplained of it. Always taking
the largest pivot would spend the landmarks on outliers. Draws come in blocks, so that the work is
matrix products, and a draw that the others of its block mostly explain is passed over.
"""

from typing import Any

import numpy as np

from gramian._algebra import product
from gramian._arrays import Array
from gramian._data import Features, take_rows
from gramian._native import kernels
from gramian._similarity import OVERFLOW, Similarity, dense, require_room
from gramian._trouble import raise_first

_ROUNDS = 12
_LEAST_NOVELTY = 0.3  # the share of a draw's residual that its block must leave
_ROUNDING = 1e-12


def _columns(kernel: Similarity, x: Features, rows: Array) -> Array:
    if kernel.is_precomputed:
        return np.asarray(dense(take_rows(x, rows)).T, np.float64)
    return kernel.matrix(x, take_rows(x, rows))


def pivoted_landmarks(
    kernel: Similarity, x: Features, count: int, random: np.random.RandomState
) -> Array:
    """Return `count` distinct rows. Once nothing is left to explain, the rest are uniform."""
    lengths = kernel.diagonal(x)
    if not np.isfinite(lengths).all():
        raise ValueError(OVERFLOW)
    require_room(len(lengths), count)
    factor, residuals = np.empty((count, len(lengths))), lengths.copy()
    chosen = np.empty(0, np.int64)
    while (done := len(chosen)) < count:
        residuals[residuals <= _ROUNDING * np.abs(lengths)] = 0
        if not residuals.any():
            others = random.permutation(np.delete(np.arange(len(lengths)), chosen))
            return np.append(chosen, others[: count - done])
        totals = residuals.cumsum()
        draws = random.random_sample(min(count - done, 1 + count // _ROUNDS))
        drawn = np.unique(totals.searchsorted(totals[-1] * (1 - draws)))

        block = _columns(kernel, x, drawn).T
        if done:
            block = block - product(factor[:done, drawn].T, factor[:done])
        scales = 1 / np.sqrt(residuals[drawn])
        found: Any = kernels.pivoted_cholesky(
            block[:, drawn] * scales * scales[:, None], _LEAST_NOVELTY, 0
        )
        upper, order, rank = found
        if not rank:  # Their residuals were rounding.
            residuals[drawn] = 0
            continue
        order = order[:rank]
        lower = (upper[:rank, :rank] / scales[order]).T
        new = factor[done : done + rank]
        new[:] = kernels.solve_triangular(lower, block[order], True, False, 0, raise_first)
        residuals -= np.einsum("ij,ij->j", new, new)
        chosen = np.append(chosen, drawn[order])
        residuals[chosen] = 0
    return chosen
