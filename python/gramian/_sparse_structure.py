"""Checks of a sparse matrix's structure, which SciPy's compiled routines take on trust.

SciPy's own `check_format` is not enough: it changes the matrix, and it skips one whose `indptr`
ends in zero.
"""

from typing import Any

import numpy as np
import scipy.sparse

from gramian._arrays import Array


def _require(condition: Any, fault: str) -> None:
    if not condition:
        raise ValueError(f"The sparse structure of X is malformed: {fault}.")


def _integers(values: Any, name: str) -> Array:
    array = np.asarray(values)
    _require(array.ndim == 1 and array.dtype.kind in "iu", f"{name} is no vector of integers")
    return array


def _check_range(indices: Array, size: int) -> None:
    in_range = not len(indices) or (indices.min() >= 0 and indices.max() < size)
    _require(in_range, "an index is out of range")


def check_indptr(data: Array, indices: Array, indptr: Array, lines: int, axes: int = 1) -> None:
    """Check that each of the rows, or columns, names entries that exist."""
    _require(np.ndim(data) == axes, f"data has shape {np.shape(data)}")
    indices, indptr = _integers(indices, "indices"), _integers(indptr, "indptr")
    _require(len(indptr) == lines + 1, f"indptr has {len(indptr)} entries, not {lines + 1}")
    _require(indptr[0] == 0, "indptr does not start at 0")
    _require((indptr[1:] >= indptr[:-1]).all(), "indptr falls")
    _require(len(data) == len(indices), "data and indices differ in length")
    _require(indptr[-1] <= len(indices), "indptr points past the last entry")


def _compressed(x: Any) -> Any:
    data = np.asarray(x.data)
    lines, size = x.shape[::-1] if x.format == "csc" else x.shape
    axes = 3 if x.format == "bsr" else 1
    if data.ndim == axes == 3:
        height, width = data.shape[1:]
        _require(height * width and not (lines % height or size % width), "blocks do not tile it")
        lines, size = lines // height, size // width
    check_indptr(data, x.indices, x.indptr, lines, axes)
    _check_range(np.asarray(x.indices)[: x.indptr[-1]], size)
    return getattr(scipy.sparse, f"{x.format}_array")((data, x.indices, x.indptr), shape=x.shape)


def _coordinates(x: Any) -> Any:
    _require(len(x.coords) == 2, "it needs two vectors of coordinates")
    for indices, size in zip(x.coords, x.shape, strict=True):
        _check_range(_integers(indices, "a coordinate"), size)
        _require(np.shape(indices) == np.shape(x.data), "data and coordinates differ in length")
    return scipy.sparse.coo_array((x.data, x.coords), shape=x.shape)


def _diagonals(x: Any) -> Any:
    data, offsets = np.asarray(x.data), _integers(x.offsets, "offsets")
    _require(data.ndim == 2 and len(data) == len(offsets), "data needs a row for each offset")
    _require(len(np.unique(offsets)) == len(offsets), "an offset is repeated")
    inside = (offsets > -x.shape[0]) & (offsets < x.shape[1])
    if not inside.all():
        data, offsets = data[inside], offsets[inside]
    return scipy.sparse.dia_array((data, offsets), shape=x.shape)


def _lists(x: Any) -> Any:
    lengths = list(map(len, x.rows))
    fits = len(lengths) == x.shape[0] and lengths == list(map(len, x.data))
    _require(fits, "rows and data differ in length")
    try:
        return _compressed(x.tocsr())
    except OverflowError:
        _require(False, "an index is out of range")


def vetted(x: Any) -> Any:
    """Return a sound matrix that may share the arrays of `x`, but trusts none of its flags."""
    if x.format in ("csr", "csc", "bsr"):
        return _compressed(x)
    if x.format == "dia":
        return _diagonals(x)
    return _lists(x) if x.format == "lil" else _coordinates(x.tocoo())
