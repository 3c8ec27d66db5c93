"""Which entries of a user's matrix are observed."""

import sys
from typing import Any

import numpy as np

from gramian._data._features import as_matrix, features, shape_of
from gramian._lowrank._entries import Entries


def is_single(x: Any) -> bool:
    """Whether an array, or every column of a frame, is float32."""
    dtypes = [x.dtype] if hasattr(x, "dtype") else getattr(x, "dtypes", [None])
    return all(str(dtype).lower() == "float32" for dtype in dtypes)


def _with_nan_in_gaps(x: Any) -> Any:
    if isinstance(x, np.ma.MaskedArray):
        return np.ma.filled(x.astype(np.float64), np.nan)
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(x, pandas.DataFrame):
        # A sparse frame's fill value is a value like any other, and objects may be `pandas.NA`.
        if any(isinstance(own, pandas.SparseDtype) and own.fill_value != 0 for own in x.dtypes):
            return pandas.DataFrame(x.to_numpy(), columns=x.columns)
        if any(own == np.dtype(object) for own in x.dtypes):
            return x.mask(x.isna(), np.nan)
    return x


def read_entries(estimator: Any, x: Any, *, reset: bool = True, name: str = "X") -> Entries:
    """Return the entries that are stored, unmasked and not NaN: each pair once, in order of rows.

    A stored zero is observed, and a sparse matrix's repeats add up, as they do in SciPy.
    `estimator` and `reset` are those of `features`.
    """
    matrix = features(estimator, _with_nan_in_gaps(x), reset=reset)
    shape = shape_of(matrix)
    if max(shape) >= 2**31:
        raise ValueError(f"{name} may have at most 2³¹ - 1 rows and columns, but has shape {shape}")
    if isinstance(matrix, tuple):
        sparse = as_matrix(matrix)
        values, columns, counts = sparse.data, sparse.indices, np.diff(sparse.indptr)
        if len(columns) and not 0 <= columns.min() <= columns.max() < shape[1]:
            raise ValueError(
                f"The sparse structure of {name} is malformed: an index is outside it."
            )
    else:
        is_known = ~np.isnan(matrix)
        values, counts = matrix[is_known], np.count_nonzero(is_known, axis=1)
        columns = np.broadcast_to(np.arange(shape[1], dtype=np.int32), shape)[is_known]
    rows = np.repeat(np.arange(shape[0], dtype=np.int32), counts)
    entries = Entries(rows, columns.astype(np.int32, copy=False), values, None, shape)
    if np.isfinite(entries.values).all():
        return entries
    if np.isinf(entries.values).any():
        raise ValueError(f"Input {name} contains infinity. Only NaN marks a missing entry.")
    return entries.take(~np.isnan(entries.values))


def require_entries(entries: Entries, name: str = "X") -> Entries:
    if not len(entries):
        raise ValueError(f"{name} has no observed entry: each is NaN or is not stored.")
    return entries
