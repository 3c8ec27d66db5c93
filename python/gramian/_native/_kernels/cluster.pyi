# k-means and its relatives. Distances are squared Euclidean, or Manhattan. Labels are int32.
from collections.abc import Callable

from gramian._arrays import Array
from gramian._data import Features

# np.random.RandomState(seed).random_sample(count)
def legacy_draws(seed: int, count: int, /) -> Array: ...

# The best run's centres, labels, cost, iterations, clusters with members, and whether it converged.
# `start` stacks the centres of each run or, if `is_drawn`, has a row of uniform draws for each:
# 1 + (clusters - 1) trials of k-means++. Weights must be positive.
def find_clusters(
    x: Features,
    weights: Array | None,
    is_manhattan: bool,
    clusters: int,
    start: Array,
    is_drawn: bool,
    is_single: bool,
    tol: float,
    max_iter: int,
    on_iteration: Callable[[float], object] | None,
    /,
) -> tuple[Array, Array, float, int, int, bool]: ...

# Each row's nearest centre and, if `is_costed`, the weighted sum of the distances.
def assign_rows(
    x: Features, weights: Array | None, is_manhattan: bool, centres: Array, is_costed: bool, /
) -> tuple[Array, float]: ...

# Σ weight (row - centre) and Σ weight, for each cluster.
def sum_by_cluster(
    x: Features, weights: Array | None, centres: Array, labels: Array, /
) -> tuple[Array, Array]: ...

# (rows, centres), not squared.
def centre_distances(
    x: Features, is_manhattan: bool, centres: Array, is_single: bool, /
) -> Array: ...

# The best run's row labels, column labels, block means, and (outcome, "", objective history).
# The starts have a row of labels for each run. The I-divergence needs x >= 0, which is not checked.
def find_coclusters(
    x: Features,
    transposed: Features,
    is_squared: bool,
    has_marginals: bool,
    row_clusters: int,
    column_clusters: int,
    row_starts: Array,
    column_starts: Array,
    tol: float,
    max_iter: int,
    on_iteration: Callable[[float], object] | None,
    /,
) -> tuple[Array, Array, Array, tuple[str, str, Array]]: ...
