"""k-means on arrays that are already checked, for the estimators and for other models."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_random_state

from gramian._arrays import Array
from gramian._data import Features, shape_of, take_rows
from gramian._native import kernels


class Clustering(NamedTuple):
    centres: Array
    labels: Array
    inertia: float
    iterations: int
    occupied: int
    has_converged: bool


class BlockSums(NamedTuple):
    """What one block of rows adds to a step of k-means. All but the labels add across blocks.

    The next centres are ``centres + pulls / weights[:, None]``.
    """

    labels: Array
    pulls: Array
    weights: Array
    inertia: float


def uniform_draws(random_state: Any, count: int) -> Array:
    """Return what scikit-learn would draw from this `random_state`."""
    if isinstance(random_state, int | np.integer):
        return kernels.legacy_draws(int(random_state), count)
    draws: Array = check_random_state(random_state).random_sample(count)
    return draws


def rows_with_weight(weights: Array | None) -> Array | None:
    """Return the rows that count, or None if all do."""
    if weights is None or weights.min() > 0:
        return None
    if not weights.min() >= 0:
        raise ValueError("Negative values and NaN are not allowed in sample_weight.")
    if not weights.any():
        raise ValueError("Sample weights must contain at least one non-zero number.")
    return np.flatnonzero(weights)


def cluster_rows(
    x: Features,
    clusters: int,
    *,
    weights: Array | None = None,
    starts: Array | None = None,
    runs: int = 1,
    random_state: Any = 0,
    tol: float = 1e-4,
    max_iter: int = 300,
    manhattan: bool = False,
    single: bool = False,
    on_iteration: Callable[[float], object] | None = None,
) -> Clustering:
    """Return the best of some `runs` from k-means++, or of those from the stacked `starts`.

    `manhattan` makes it k-medians. With `single`, the centres are values that float32 can hold.
    """
    kept = rows_with_weight(weights)
    rows = shape_of(x)[0] if kept is None else len(kept)
    if rows < clusters:
        remark = "" if kept is None else " Rows without weight do not count."
        raise ValueError(f"n_samples={rows} should be >= n_clusters={clusters}.{remark}")
    if is_drawn := starts is None:
        draws = 1 + (clusters - 1) * (2 + int(math.log(clusters)))
        starts = uniform_draws(random_state, runs * draws).reshape(runs, draws)
    assert starts is not None
    settings = manhattan, clusters, starts, is_drawn, single, tol, max_iter, on_iteration
    if weights is None or kept is None:
        return Clustering(*kernels.find_clusters(x, weights, *settings))
    found = Clustering(*kernels.find_clusters(take_rows(x, kept), weights[kept], *settings))
    return found._replace(labels=kernels.assign_rows(x, None, manhattan, found.centres, False)[0])


def assign_and_sum(x: Features, centres: Array, weights: Array | None = None) -> BlockSums:
    """Label a block of rows by their nearest centres, and sum it by cluster."""
    labels, inertia = kernels.assign_rows(x, weights, False, centres, True)
    return BlockSums(labels, *kernels.sum_by_cluster(x, weights, centres, labels), inertia)
