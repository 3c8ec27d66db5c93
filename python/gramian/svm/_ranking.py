"""The ranking support vector machine."""

from math import sqrt
from typing import Any, ClassVar, Self

import numpy as np
import sklearn.svm
from numpy.typing import ArrayLike

from gramian._arrays import Array
from gramian._data import features, numeric_targets, shape_of
from gramian._native import kernels
from gramian.linear_model._base import fitting
from gramian.linear_model._glm import IterativeModel, Solution


def _dense_ranks(values: Array) -> Array:
    return np.unique(values, return_inverse=True)[1]


def _ranks_within(queries: Array, values: Array) -> Array:
    """Rank by query first, and then by value."""
    return _dense_ranks(queries * len(values) + _dense_ranks(values))


def _unequal_pairs(ranks: Array) -> int:
    sizes = np.bincount(ranks)
    return (len(ranks) ** 2 - int(sizes @ sizes)) // 2


class RankSVM(IterativeModel):
    """Learn scores that put the samples of each query in the order of their targets.

    Minimizes ``Σ max(0, 1 - score[i] + score[j]) + ‖w‖² / (2 C)`` over the pairs of one query with
    ``y[i] > y[j]``. The pairs are never listed: a step costs a pass over X and a sort.

    Parameters
    ----------
    C : float, default 1
        The inverse of the penalty's strength.
    tol : float, default 1e-4
        The fit stops when the objective's relative error is about this.
    max_iter : int, default 10000
        The most quasi-Newton steps.
    verbose : int, default 0
        Whether to show a progress bar.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
    intercept_ : float
        Zero, since it would cancel in every pair.
    n_iter_, solver_
        As for `LinearSVC`.
    objective_history_ : ndarray
        The objective after each step, with the hinge smoothed less and less.

    Examples
    --------
    >>> from gramian.svm import RankSVM
    >>> X, y, query = [[1], [2], [11], [12]], [5, 6, 0, 1], ["a", "a", "b", "b"]
    >>> RankSVM().fit(X, y, query).score(X, y, query)
    1.0
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        name: sklearn.svm.LinearSVC._parameter_constraints[name]
        for name in ("C", "tol", "max_iter", "verbose")
    }

    def __init__(
        self, *, C: float = 1.0, tol: float = 1e-4, max_iter: int = 10_000, verbose: int = 0
    ) -> None:
        self.C = C
        self.tol = tol
        self.max_iter = max_iter
        self.verbose = verbose

    def _order(self, y: ArrayLike, query: ArrayLike | None, rows: int) -> tuple[Array, Array]:
        """Number the levels and the queries. No two queries share a level."""
        targets = numeric_targets(self, y, rows)
        if not np.isfinite(targets).all():
            raise ValueError("Input y contains NaN or infinity.")
        if query is None:
            levels, queries = _dense_ranks(targets), np.zeros(rows, dtype=np.intp)
        else:
            names = np.asarray(query)
            if names.shape != (rows,):
                raise ValueError(f"query has shape {names.shape}, but X has {rows} rows")
            if (names != names).any():
                raise ValueError("Input query contains NaN.")
            queries = _dense_ranks(names)
            levels = _ranks_within(queries, targets)
        if levels.max() == queries.max():
            raise ValueError(
                f"Ranking needs two samples of one query that differ in y, but among {rows} "
                "sample(s) each query has only one class or level"
            )
        return levels, queries

    @fitting
    def fit(self, X: ArrayLike, y: ArrayLike, query: ArrayLike | None = None) -> Self:
        """Fit the model. `query` labels each row's group; without it, all rows are one group."""
        x = features(self, X, reset=True)
        rows, columns = shape_of(x)
        levels, queries = self._order(y, query, rows)
        coef, intercept = np.zeros((1, columns)), np.zeros(1)
        with self._progress() as advance:
            report = kernels.fit_ranking(
                x, levels, queries, 1 / self.C, coef, intercept, self.tol, self.max_iter, advance
            )
        self._record(Solution(coef, intercept, *report))
        self.coef_, self.intercept_, self.n_iter_ = coef[0], 0.0, len(self.objective_history_)
        return self

    def predict(self, X: ArrayLike) -> Array:
        """Return a score for each row. Higher scores rank higher."""
        return self._scores(X)

    def score(self, X: ArrayLike, y: ArrayLike, query: ArrayLike | None = None) -> float:
        """Return the share of pairs that the scores order as y does. A tied score counts half."""
        from scipy.stats import kendalltau

        scores = self.predict(X)
        levels, queries = self._order(y, query, len(scores))
        places = _ranks_within(queries, scores)
        # With both ranked by query first, pairs across queries all agree, and can be taken off.
        by_level, by_place, across = map(_unequal_pairs, (levels, places, queries))
        tau = kendalltau(levels, places).statistic if by_place else 0.0
        surplus = round(float(tau) * sqrt(by_level * by_place)) - across
        return 0.5 + surplus / (2 * (by_level - across))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
