"""What the models of partly observed matrices share."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils._param_validation import Interval

from gramian._arrays import Array
from gramian._estimator import Estimator
from gramian._lowrank import Entries, Watch
from gramian._native import kernels
from gramian._progress import heed, progress_if

ITERATIVE: dict[str, Any] = {
    "tol": [Interval(Real, 0, None, closed="left")],
    "max_iter": [Interval(Integral, 1, None, closed="left")],
    "random_state": ["random_state"],
    "verbose": ["verbose"],
}
OF_GIVEN_RANK: dict[str, Any] = {
    "n_components": [Interval(Integral, 1, None, closed="left")],
    "alpha": [Interval(Real, 0, None, closed="left"), None],
    **ITERATIVE,
}


class ObservedModel(Estimator):
    tol: float
    max_iter: int
    verbose: bool | int

    @contextmanager
    def _watching(self) -> Iterator[Watch]:
        """Show a fit's progress, then report how it ended."""
        name = type(self).__name__
        with progress_if(self.verbose, name) as on_iteration:
            watch = Watch(self.tol, self.max_iter, on_iteration)
            yield watch
        heed(name, [watch.outcome])
        self.n_iter_, self.objective_history_ = len(watch.history), np.array(watch.history)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags


def are_shuffled(labels: Any, others: Any) -> bool:
    """Whether two axes of pandas frames hold the same labels in different orders."""
    return not labels.equals(others) and bool(labels.isin(others).all())


def root_mean_square(values: Array) -> float:
    """Return it without overflow, or 1 for zeros."""
    largest = float(np.abs(values).max(initial=0))
    return largest * math.sqrt(np.square(values / largest).mean()) if largest else 1.0


def column_means(entries: Entries, values: Array | None = None) -> Array:
    """Return zero for an empty column, and exactly its value for a constant one."""
    values = entries.values if values is None else values
    columns, width = entries.columns, entries.shape[1]
    origins = np.zeros(width)
    origins[columns] = values
    counts = np.maximum(np.bincount(columns, minlength=width), 1)
    return origins + np.bincount(columns, (values - origins[columns]) / counts[columns], width)


def widened(factor: Array, width: int) -> Array:
    """Return a copy, with zeros for the components that the data had no room for."""
    return np.pad(factor, [(0, 0), (0, width - factor.shape[1])])


def pair_products(
    left: Array, right: Array, rows: ArrayLike, columns: ArrayLike
) -> tuple[Array, Array, Array]:
    """Return left[i] · right[j] for positions that a user gave, and those positions, broadcast."""
    i, j = np.broadcast_arrays(rows, columns)
    for name, positions, size in ("rows", i, len(left)), ("columns", j, len(right)):
        if positions.size and not (
            positions.dtype.kind in "iu" and 0 <= positions.min() <= positions.max() < size
        ):
            raise ValueError(f"`{name}` must hold integers from 0 to {size - 1}")
    i, j = i.astype(np.int64), j.astype(np.int64)
    left, right = (np.ascontiguousarray(factor, np.float64) for factor in (left, right))
    return kernels.pair_scores(left, right, i.ravel(), j.ravel()).reshape(i.shape), i, j
