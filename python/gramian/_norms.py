"""NumPy's vector and matrix norms, which here overflow or underflow only if their value does.

A sum of powers is first formed as it stands, which is as quick as NumPy's. Only a sum that has left
the range of its dtype is formed again, from entries divided by the one that dominates it.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from gramian import _native
from gramian._arrays import Array
from gramian._native import kernels
from gramian._spectra import values_for_norm

Axes = tuple[int, ...]

# Above the first bound, whatever the terms of a sum lost to underflow is beneath its last digit.
_SAFE_RANGES = {
    np.dtype(kind): (float(np.finfo(kind).tiny / np.finfo(kind).eps), float(np.finfo(kind).max))
    for kind in (np.float32, np.float64)
}
# The dtypes that need no conversion. Without the compiled module, every call is the peer's.
READY = frozenset(_SAFE_RANGES if _native.instruction_set != "none" else ())
# OpenBLAS shares a longer dot product among its threads, whose number then changes the sum.
_LONGEST_DOT = 10_000
_PLAIN_TYPES = frozenset((list, tuple, np.ndarray, np.memmap))

# Called with positional arguments, which are quicker but which NumPy's stubs leave out.
_sum: Callable[..., Any] = np.add.reduce
_max: Callable[..., Any] = np.maximum.reduce
_min: Callable[..., Any] = np.minimum.reduce


def floats(value: Any) -> Array | str:
    """Return `value` as native float32 or float64, or else the reason to fall back.

    Lists and integers are common in norms, and the usual retry would double their time.
    """
    if not READY:
        return "no compiled module"
    if type(value) not in _PLAIN_TYPES and hasattr(value, "__array_function__"):
        return f"{type(value).__name__} input"
    array = np.asarray(value)
    if (dtype := array.dtype) in READY:
        return array
    if dtype.kind in "biu":
        return array.astype(np.float64)
    if dtype.char in "fd":
        return array.astype(dtype.type)
    return "complex input" if dtype.kind == "c" else f"{dtype} input"


def norm(x: Array, ord: Any, axis: Any, keepdims: bool) -> Any:
    """As `numpy.linalg.norm`, for an array that `floats` would leave as it is."""
    if axis is None:
        ndim = x.ndim
        if ord is None or (ord == 2 and ndim == 1) or (ndim == 2 and ord in ("fro", "f")):
            length = euclidean(x)
            return length.reshape((1,) * ndim) if keepdims else length
        axis = tuple(range(ndim))
    elif not isinstance(axis, tuple):
        try:
            axis = (int(axis),)
        except (TypeError, ValueError) as error:
            raise TypeError("'axis' must be None, an integer or a tuple of integers") from error
    if len(axis) == 1:
        return of_vectors(x, ord, axis, keepdims)
    if len(axis) == 2:
        return of_matrices(x, ord, axis, keepdims)
    raise ValueError(f"Improper number of dimensions to norm: ord needs 1 or 2 axes, not {axis}")


def euclidean(x: Array) -> Any:
    """The 2-norm of all the entries."""
    if x.ndim != 1:
        x = x.ravel("K")
    if (length := kernels.length(x)) is not None:
        return length
    return _rescaled(x, 2) if np.count_nonzero(x) else x.dtype.type(0)


def of_vectors(x: Array, ord: Any, axes: Axes, keepdims: bool) -> Any:
    """Read the entries along `axes`, however many those are, as one vector."""
    if ord is None or ord == 2:
        try:
            return _euclidean_unless_flagged(x, axes, keepdims)
        except FloatingPointError:
            ord = 2
    elif ord == 1:
        return _sum(abs(x), axes, None, None, keepdims)
    elif ord == np.inf:
        return _max(abs(x), axes, None, None, keepdims, 0)
    elif ord == -np.inf:
        return _min(abs(x), axes, None, None, keepdims)
    elif ord == 0:
        return _sum((x != 0).astype(x.dtype), axes, None, None, keepdims)
    elif isinstance(ord, str):
        raise ValueError(f"Invalid norm order '{ord}' for vectors")
    return _p_norm(x, float(ord), axes, keepdims)


@np.errstate(all="raise")
def _euclidean_unless_flagged(x: Array, axes: Axes, keepdims: bool) -> Any:
    """The processor's flags tell of a sum out of range at no cost, and pass a vector of zeros."""
    is_last = len(axes) == 1 and x.ndim and (axes[0] == -1 or axes[0] == x.ndim - 1)
    if is_last and x.shape[-1] <= _LONGEST_DOT and x.strides[-1] == x.itemsize:
        lengths = np.sqrt(np.vecdot(x, x))
        return lengths[..., None] if keepdims else lengths
    return np.sqrt(_sum(np.square(x), axes, None, None, keepdims))


def _lie_within(totals: Any, low: float, high: float) -> Any:
    if totals.ndim == 0:
        return low <= totals <= high
    return low <= totals.item(totals.argmin()) and totals.item(totals.argmax()) <= high


@np.errstate(all="ignore")
def _p_norm(x: Array, p: float, axes: Axes, keepdims: bool) -> Any:
    powers = abs(x)
    powers **= p
    totals = _sum(powers, axes, None, None, keepdims)
    low, high = _SAFE_RANGES[x.dtype]
    norms = totals ** (1 / p)
    if x.size == 0 or _lie_within(totals, low, high):
        return norms
    is_lost = (totals < low) | (totals > high)
    if not np.count_nonzero(is_lost):
        return norms
    vectors = np.moveaxis(x, axes, range(-len(axes), 0))
    lost = vectors[is_lost.reshape(vectors.shape[: x.ndim - len(axes)])]
    norms = np.asarray(norms)
    norms[is_lost] = _rescaled(lost.reshape(len(lost), -1), p)
    return norms[()]


@np.errstate(all="ignore")
def _rescaled(vectors: Array, p: float) -> Any:
    """The p-norms along the last axis. In float64, so that float32 input is rounded only once."""
    sizes = np.abs(vectors, dtype=np.float64)
    unit = sizes.max(-1) if p > 0 else sizes.min(-1)
    if p == 2:  # a power of two divides exactly
        unit = np.ldexp(0.5, np.frexp(unit)[1])
    unit = np.where((unit > 0) & (unit < np.inf), unit, 1)
    sizes /= unit[..., None]
    sizes **= p
    totals = _sum(sizes, -1)
    return (unit * (np.sqrt(totals) if p == 2 else totals ** (1 / p))).astype(vectors.dtype)


def of_matrices(x: Array, ord: Any, axes: Axes, keepdims: bool) -> Any:
    """Read the two `axes` as the rows and the columns of a matrix."""
    rows, columns = normalize_axis_index(axes[0], x.ndim), normalize_axis_index(axes[1], x.ndim)
    if rows == columns:
        raise ValueError(f"Duplicate axes given: {axes}")
    if ord in (None, "fro", "f"):
        return of_vectors(x, 2, (rows, columns), keepdims)
    if ord in (1, -1, np.inf, -np.inf):
        summed, compared = (rows, columns) if abs(ord) == 1 else (columns, rows)
        sums, compared = _sum(abs(x), summed), compared - (compared > summed)
        norms = _max(sums, compared, None, None, False, 0) if ord > 0 else _min(sums, compared)
    elif ord in (2, -2, "nuc"):
        order = [axis for axis in range(x.ndim) if axis not in (rows, columns)]
        matrices = x.transpose(*order, rows, columns)
        s = values_for_norm(matrices if x.flags.aligned else matrices.copy())
        if ord == "nuc":
            norms = _sum(s, -1)
        else:
            norms = _max(s, -1, None, None, False, 0) if ord == 2 else _min(s, -1)
    else:
        raise ValueError(f"Invalid norm order for matrices: {ord!r}")
    return np.expand_dims(norms, (rows, columns)) if keepdims else norms
