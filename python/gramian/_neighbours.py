"""Graphs of nearest neighbours."""

from typing import Any

import numpy as np
import scipy.sparse

from gramian._arrays import Array
from gramian._data import Features, shape_of
from gramian._native import kernels
from gramian._similarity import require_room


def require_neighbours(count: int, most: int, size: int) -> None:
    if count > most:
        raise ValueError(f"n_neighbors = {count} is too many for n_samples = {size}.")


def nearest(
    x: Features, among: Features | None, count: int, *, manhattan: bool = False
) -> tuple[Array, Array]:
    """Return the `count` nearest rows of `among`, or other rows of `x`, and their distances."""
    rows, distances = kernels.nearest_rows(manhattan, x, among, count)
    if not manhattan and distances.max() < 1e-150:
        kernels.column_moments(x, None)  # refuses samples that only underflow has made equal
    return rows, distances


def directed_graph(rows: Array, values: Array, columns: int) -> Any:
    """Return the CSR matrix that holds each row's `values` at its `rows`."""
    index = np.int32 if rows.size < 2**31 else np.int64
    starts = np.arange(len(rows) + 1, dtype=index) * rows.shape[1]
    return scipy.sparse.csr_array((values.ravel(), rows.ravel(), starts), (len(rows), columns))


def connectivity(x: Features, count: int) -> Any:
    """Link each sample to itself and its `count - 1` nearest, by 1 if mutual and otherwise 1/2."""
    size = shape_of(x)[0]
    require_neighbours(count, size, size)
    try:
        require_room(size, count, copies=6)
    except MemoryError:
        raise MemoryError(
            f"{count:,} neighbors for each of {size:,} samples need "
            f"{48 * size * count / 2**30:,.1f} GiB of memory. Give a smaller n_neighbors."
        ) from None
    rows = np.empty((size, count), np.int32)
    rows[:, 0] = np.arange(size)
    rows[:, 1:] = nearest(x, None, max(count - 1, 1))[0][:, : count - 1]
    rows.sort(axis=1)
    halves = directed_graph(rows, np.full(rows.shape, 0.5), size)
    return halves + halves.T
