"""What the two forms of ITML share: pairs and bounds, and the fit in whitened coordinates."""

from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import assert_all_finite, check_is_fitted

from gramian._algebra import leading_pairs, product
from gramian._arrays import Array
from gramian._data import Features, as_matrix, class_labels, features, shape_of, take_rows
from gramian._estimator import Estimator, fitting
from gramian._native import kernels
from gramian._progress import heed, progress_if
from gramian.metric_learning._pairs import Pairs, drawn_pairs, given_pairs


def dense_rows(x: Features, rows: Array) -> Array:
    part = take_rows(x, rows)
    return np.asarray(as_matrix(part).toarray() if isinstance(part, tuple) else part, np.float64)


def inverse_deviations(points: Array) -> Array:
    """Return 1 over each column's deviation, or 0 for one that varies only by its rounding."""
    sizes = np.abs(points).max(axis=0)
    sizes[sizes == 0] = 1
    deviations = (points / sizes).std(axis=0)
    return np.asarray(1 / np.where(deviations > 1e-15, deviations * sizes, np.inf))


def _holds_pairs(X: Any) -> bool:
    return isinstance(X, (list, tuple, np.ndarray)) and np.ndim(X) == 3


def _unpaired(X: Any) -> Array:
    count, width, columns = np.shape(X)
    if width != 2:
        raise ValueError(f"An X of pairs has shape (n, 2, features), not {np.shape(X)}.")
    return np.reshape(X, (2 * count, columns))


class MetricLearner(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):  # type: ignore[misc]
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "slack": [Interval(Real, 0, None, closed="left")],
        "n_constraints": [Interval(Integral, 1, None, closed="left"), None],
        "bounds": ["array-like", None],
        "max_iter": [Interval(Integral, 1, None, closed="left")],
        "tol": [Interval(Real, 0, None, closed="left")],
        "verbose": ["verbose"],
        "random_state": ["random_state"],
    }
    components_: Array

    @fitting
    def fit(self, X: ArrayLike, y: ArrayLike, pairs: ArrayLike | None = None) -> Self:
        """Learn from the class of each row of X, or from labelled pairs.

        Parameters
        ----------
        X : (n_samples, n_features) array_like or sparse matrix, or (n_pairs, 2, n_features)
            With three axes it holds the pairs themselves.
        y : array_like
            The class of each row. With pairs, 1 for a similar pair and -1 or 0 for another.
        pairs : (n_pairs, 2) array_like of int, optional
            Row numbers of X.
        """
        if pairs is None and _holds_pairs(X):
            X, pairs = _unpaired(X), np.arange(2 * np.shape(X)[0]).reshape(-1, 2)
        x = features(self, X, reset=True)
        assert_all_finite(as_matrix(x), input_name="X")
        rows, random = shape_of(x)[0], check_random_state(self.random_state)
        if pairs is None:
            chosen = drawn_pairs(class_labels(self, y, rows)[1], self.n_constraints, random)
        else:
            chosen = given_pairs(pairs, y, rows)
        self.pairs_ = np.column_stack([chosen.rows[chosen.first], chosen.rows[chosen.second]])
        self.pair_labels_ = chosen.signs.astype(np.int8)
        self._fit(x, chosen, random)
        return self

    def fit_transform(self, X: ArrayLike, y: ArrayLike, pairs: ArrayLike | None = None) -> Array:
        """Fit, and map the rows of X. An X of pairs gives pairs."""
        self.fit(X, y, pairs)
        if not _holds_pairs(X):
            return np.asarray(self.transform(X))
        return np.reshape(self.transform(_unpaired(X)), (np.shape(X)[0], 2, -1))

    def _fit(self, x: Features, pairs: Pairs, random: np.random.RandomState) -> None:
        raise NotImplementedError

    def _stretch(self, points: Array, pairs: Pairs, random: np.random.RandomState) -> Array:
        """Return the symmetric root of the metric, for points under which the prior is I."""
        size = float(np.ptp(points, axis=0).max(initial=0)) or 1.0
        differences = (points[pairs.first] - points[pairs.second]) / size
        if self.bounds is None:
            bounds = _typical_bounds(points / size, random)
        else:
            bounds = np.asarray(self.bounds, np.float64)
            if bounds.shape != (2,) or not (np.isfinite(bounds) & (bounds > 0)).all():
                raise ValueError(f"bounds must be two positive distances, not {self.bounds!r}.")
            bounds = bounds / size
        self.bounds_ = bounds * size
        signed = np.where(pairs.signs > 0, bounds[0] ** 2, -(bounds[1] ** 2))
        name, gamma = type(self).__name__, 1 / self.slack if self.slack else np.inf
        with progress_if(self.verbose, name) as report:
            metric, _, (outcome, _, changes) = kernels.project_onto_bounds(
                differences, signed, gamma, self.tol, self.max_iter, report
            )
        if outcome != "converged" and not self.slack:
            raise ValueError(
                f"{name} found no metric that meets every bound within max_iter sweeps. "
                "There may be none: use a positive slack."
            )
        heed(name, [outcome])
        self.n_iter_ = len(changes)
        values, vectors = leading_pairs(metric)
        return product(vectors * np.sqrt(np.maximum(values, 0)), vectors.T)

    def _checked(self, X: ArrayLike) -> Features:
        check_is_fitted(self, "components_")
        return features(self, X, reset=False)

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.target_tags.required = True
        return tags


def _typical_bounds(points: Array, random: np.random.RandomState) -> Array:
    """Return the 5th and 95th percentiles of the distances between points that differ."""
    first, second = random.randint(len(points), size=(2, 1000))
    distances = np.sqrt(np.square(points[first] - points[second]).sum(axis=1))
    distances = distances[distances > 1e-6 * distances.max()]
    return np.percentile(distances, [5, 95]) if len(distances) else np.ones(2)
