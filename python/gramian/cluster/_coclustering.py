"""Clusters of rows and of columns, found together."""

from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BiclusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils._param_validation import StrOptions

from gramian._arrays import Array
from gramian._data import Features, as_matrix, features, shape_of, take_rows
from gramian._estimator import Estimator, fitting
from gramian._native import kernels
from gramian._progress import heed, progress_if
from gramian._trouble import warn
from gramian.cluster._base import COUNT, TOLERANCE, densified
from gramian.cluster._lloyd import cluster_rows, uniform_draws

_STARTING_STEPS = 5


class BregmanCoclustering(BiclusterMixin, Estimator):  # type: ignore[misc]
    """Cluster the rows and the columns of a matrix so that its blocks are nearly uniform.

    X is dense or sparse, and an unstored entry is zero.

    Parameters
    ----------
    n_clusters : int or (int, int), default 3
        The numbers of row clusters and of column clusters.
    divergence : {"squared", "i-divergence"}, default "squared"
        The loss between an entry x and its approximation a: ``(x - a)**2``, or for counts and
        other non-negative data ``x * log(x / a) - x + a``.
    basis : {"blocks", "marginals"}, default "blocks"
        "blocks" approximates an entry by the mean of its block. "marginals" also keeps the sum of
        every row and column, so that clusters follow patterns and ignore levels. With the
        I-divergence, that is information-theoretic co-clustering.
    n_init : int, default 3
        The best of this many runs is kept. Each starts from k-means on the rows and the columns.
    max_iter : int, default 100
    tol : float, default 1e-5
        A run stops when an iteration gains less than this share both of what the blocks explain
        and of the objective.
    verbose : int, default 0
        Shows a progress bar.
    random_state : int or RandomState, optional

    Attributes
    ----------
    row_labels_ : ndarray of shape (rows,)
    column_labels_ : ndarray of shape (columns,)
    block_means_ : ndarray of shape (row clusters, column clusters)
    rows_, columns_ : ndarray of bool
        The members of each block, with the blocks in C order.
    objective_ : float
        The divergence, summed over all entries.
    n_iter_ : int

    Examples
    --------
    >>> X = [[9, 0, 9], [1, 4, 1], [9, 0, 9], [1, 4, 1]]
    >>> model = BregmanCoclustering(2, random_state=0).fit(X)
    >>> model.block_means_[model.row_labels_][:, model.column_labels_]
    array([[9., 0., 9.],
           [1., 4., 1.],
           [9., 0., 9.],
           [1., 4., 1.]])
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "n_clusters": [COUNT, tuple, list],
        "divergence": [StrOptions({"squared", "i-divergence"})],
        "basis": [StrOptions({"blocks", "marginals"})],
        "n_init": [COUNT],
        "max_iter": [COUNT],
        "tol": [TOLERANCE],
        "verbose": ["verbose"],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        n_clusters: int | tuple[int, int] = 3,
        *,
        divergence: str = "squared",
        basis: str = "blocks",
        n_init: int = 3,
        max_iter: int = 100,
        tol: float = 1e-5,
        verbose: int = 0,
        random_state: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.divergence = divergence
        self.basis = basis
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state

    @fitting
    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Find the clusters. `y` is not used."""
        name, x = type(self).__name__, features(self, X, reset=True)
        counts, is_squared = self._counts(*shape_of(x)), self.divergence == "squared"
        if not is_squared and (_entries(x) < 0).any():
            raise ValueError(f"Negative values in data passed to {name} with the I-divergence.")
        # This also checks the entries and the sparse structure, before SciPy relies on it.
        kernels.assign_rows(x, None, False, np.zeros((1, shape_of(x)[1])), False)
        sides = x, _transposed(x)
        seeds = (uniform_draws(self.random_state, self.n_init) * 2**32).astype(np.int64)
        row_starts, column_starts = map(self._starts, sides, counts, (seeds, seeds))
        with progress_if(self.verbose, name) as on_iteration:
            rows, columns, means, (outcome, _, history) = kernels.find_coclusters(
                *sides,
                is_squared,
                self.basis == "marginals",
                *counts,
                row_starts,
                column_starts,
                self.tol,
                self.max_iter,
                on_iteration,
            )
        heed(name, [outcome])
        found = (
            int(np.count_nonzero(np.bincount(rows))),
            int(np.count_nonzero(np.bincount(columns))),
        )
        if found != counts:
            message = f"{name} found only {found} clusters of {counts}"
            warn(f"{message}. X may have too few distinct rows or columns.", ConvergenceWarning)
        self.row_labels_, self.column_labels_, self.block_means_ = rows, columns, means
        self.objective_, self.n_iter_ = float(history[-1]), len(history)
        return self

    @property
    def rows_(self) -> Array:
        clusters = np.indices(self.block_means_.shape)[0].reshape(-1, 1)
        return np.asarray(self.row_labels_ == clusters)

    @property
    def columns_(self) -> Array:
        clusters = np.indices(self.block_means_.shape)[1].reshape(-1, 1)
        return np.asarray(self.column_labels_ == clusters)

    def _counts(self, rows: int, columns: int) -> tuple[int, int]:
        given: Any = self.n_clusters
        pair = given if isinstance(given, tuple | list) else (given, given)
        if len(pair) != 2 or not all(isinstance(k, Integral) and int(k) > 0 for k in pair):
            raise ValueError(f"n_clusters must be a positive integer or two, not {given!r}.")
        if pair[0] > rows or pair[1] > columns:
            raise ValueError(
                f"n_samples={rows} and n_features={columns} should be >= n_clusters={given}."
            )
        return int(pair[0]), int(pair[1])

    def _starts(self, x: Features, clusters: int, seeds: Array) -> Array:
        """Label the rows by k-means, in a form whose distances are like the divergence."""
        weights = None
        if self.divergence == "i-divergence":
            x, weights = _hellinger(x, clusters) if self.basis == "marginals" else (_root(x), None)
        elif self.basis == "marginals":
            x = _patterns(x, clusters, seeds[0])
        runs = (
            cluster_rows(x, clusters, weights=weights, random_state=seed, max_iter=_STARTING_STEPS)
            for seed in seeds
        )
        return np.stack([run.labels for run in runs])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.positive_only = self.divergence == "i-divergence"
        return tags


def _entries(x: Features) -> Array:
    return x[0] if isinstance(x, tuple) else x


def _transposed(x: Features) -> Features:
    if not isinstance(x, tuple):
        return x.T
    columns = as_matrix(x).tocsc()
    return columns.data, columns.indices, columns.indptr, columns.shape[0]


def _root(x: Features) -> Features:
    roots = np.sqrt(_entries(x), dtype=np.float64)
    return (roots, *x[1:]) if isinstance(x, tuple) else roots


def _hellinger(x: Features, clusters: int) -> tuple[Features, Array | None]:
    """Return the roots of each row's shares, and the rows' sums as weights."""
    sums = as_matrix(x).sum(axis=1, dtype=np.float64)
    divisors = np.where(sums > 0, sums, 1)
    weights = sums / divisors.max() if np.count_nonzero(sums) >= clusters else None
    if isinstance(x, tuple):
        return _root((x[0][: x[2][-1]] / divisors.repeat(np.diff(x[2])), *x[1:])), weights
    return _root(x / divisors[:, None]), weights


def _patterns(x: Features, clusters: int, seed: int) -> Array:
    """Project the rows on a doubly centred sample of them, which their own levels do not reach."""
    rows = shape_of(x)[0]
    chosen = (uniform_draws(seed, 8 * clusters + 32) * rows).astype(np.intp)
    sample = densified(as_matrix(take_rows(x, chosen))).astype(np.float64)
    origin = sample.mean(axis=0)
    sample -= origin
    sample -= sample.mean(axis=1, keepdims=True)
    sample /= np.abs(sample).max() or 1
    return kernels.project(x, origin, False, sample.T, False, True, False)[0]
