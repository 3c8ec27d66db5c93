"""What both faces build from an eigendecomposition or an SVD. Everything takes stacks."""

from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from gramian._arrays import Array
from gramian._native import kernels
from gramian._native.flags import OWN_PRECISION
from gramian._trouble import Finding, refuse_svd

_EPS = {"f": float(np.finfo(np.float32).eps), "d": float(np.finfo(np.float64).eps)}


def product(a: Array, b: Array) -> Array:
    """Return ``a @ b`` for clean matrices, on our threads."""
    return kernels.transposed_product(a.mT, b, OWN_PRECISION)  # type: ignore[return-value]


def noise_level(values: Array, size: int) -> float:
    """The share of the largest value that rounding alone can give to one that should be zero."""
    return size * _EPS[values.dtype.char]


def above_cutoff(sizes: Array, largest: Array, atol: Any, rtol: Any) -> Array:
    """Compare `sizes` with ``atol + rtol * largest``, in float64. `largest` keeps its last axis."""
    if largest.size == 1:  # scalars are several times quicker
        top: Any = np.float64(largest.item())
        overflows = top == np.inf
    else:
        top = largest.astype(np.float64)
        overflows = np.isinf(top).any()
    if overflows:
        raise LinAlgError(f"The largest singular value overflows {sizes.dtype}: scale a down")
    kept: Array = sizes > atol + rtol * top
    return kept


def count(chosen: Array) -> Any:
    return np.intp(np.count_nonzero(chosen)) if chosen.ndim == 1 else chosen.sum(-1)


def pseudoinverse(u: Array, values: Array, vt: Array, kept: Array) -> Array:
    """Return V diag(1 / values) Uᵀ, over the values that are kept."""
    if np.count_nonzero(kept) != kept.size:
        values = np.where(kept, values, np.inf)
    return product((vt / values[..., None]).mT, u.mT)


def largest_magnitude(eigenvalues: Array) -> Array:
    """Of values in rising order, with the last axis kept."""
    largest: Array = np.maximum(-eigenvalues[..., :1], eigenvalues[..., -1:])
    return largest


def values_for_norm(a: Any) -> Any:
    """Singular values as NumPy's norms see them: infinity in `a` gives NaN, and NaN is an error."""

    def refuse_nan(shape: tuple[int, ...], findings: list[Finding]) -> None:
        has_nan = np.isnan(a).any(axis=(-2, -1)).ravel()
        if with_nan := [finding for finding in findings if has_nan[finding[0]]]:
            refuse_svd(shape, with_nan)

    return kernels.svd(a, False, False, 0, refuse_nan)
