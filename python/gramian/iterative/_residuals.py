"""Checks of computed pairs against the matrix itself."""

import warnings
from typing import Any

import numpy as np
from scipy.linalg import LinAlgWarning
from scipy.sparse import issparse
from scipy.sparse.linalg import LinearOperator

from gramian._arrays import Array
from gramian._sparse_structure import vetted


def lengths(columns: Array) -> Array:
    """The norm of each column, without overflow."""
    unit = np.abs(columns).max(axis=0, initial=np.finfo(np.float64).tiny)
    return np.asarray(unit * np.linalg.norm(columns / unit, axis=0))


def image(matrix: Any, vectors: Array) -> Array:
    """``matrix @ vectors``, leaving the input of an operator in its own precision."""
    if isinstance(matrix, LinearOperator) and matrix.dtype == np.float32:
        vectors = vectors.astype(np.float32)
    return np.asarray(matrix @ vectors, np.float64)


def rough_norm(matrix: Any) -> float:
    """About the Frobenius norm, from one product."""
    probe = np.random.default_rng(0).uniform(-2, 2, (matrix.shape[1], 1))
    return float(lengths(image(matrix, probe.astype(np.result_type(matrix.dtype, "f4"))))[0])


def local_sizes(matrix: Any, vectors: Array) -> Array:
    """The size of the entries that each vector meets, which sets the rounding in its product."""
    if isinstance(matrix, LinearOperator):
        # Random weights undo the cancellation, as magnitudes would.
        weights = np.random.default_rng(0).uniform(-2, 2, (matrix.shape[1], 4))
        met = sum(np.abs(image(matrix, vectors * w[:, None])) for w in weights.T)
        return lengths(np.asarray(met)) + smallest_row(np.abs(image(matrix, weights)))
    sizes = abs((vetted(matrix) if issparse(matrix) else matrix).astype(np.float64))
    return lengths(sizes @ np.abs(vectors)) + smallest_row(sizes)


def smallest_row(sizes: Any) -> float:
    """The least sum of a row of magnitudes that is not zero."""
    sums = np.asarray(sizes.sum(axis=1)).ravel()
    return float(sums[sums > 0].min()) if sums.any() else 0.0


def are_resolved(
    matrix: Any, values: Array, right: Array, left: Array, relative: float, epsilon: float
) -> bool:
    """Whether ``matrix @ right - left * values`` is small beside each value, or only rounding."""
    excess = lengths(image(matrix, right) - left * values) - relative * np.abs(values)
    return bool((excess <= 0).all() or (excess <= epsilon**0.7 * local_sizes(matrix, right)).all())


def warn_inaccurate(message: str) -> None:
    """Warn the caller of the public function whose helper calls this."""
    warnings.warn(message, LinAlgWarning, stacklevel=4)
