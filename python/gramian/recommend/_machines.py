"""Factorization machines: linear models with a low-rank matrix of pairwise interactions."""

from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, log_expit, softmax
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import check_is_fitted

from gramian._arrays import Array
from gramian._data import (
    Features,
    class_labels,
    features,
    numeric_targets,
    sample_weights,
    shape_of,
)
from gramian._estimator import Estimator, fitting
from gramian._native import kernels
from gramian._progress import heed, progress_if
from gramian.iterative._settings import seed_from


def _as_counts(weights: Array | None) -> Array | None:
    """Whole numbers count rows. Other weights are relative, and must not pass for more evidence."""
    if weights is None or not 0 <= weights.min() <= (largest := weights.max()) < np.inf:
        return weights  # The kernel names the fault.
    are_counts = largest < 2**53 and (weights == np.rint(weights)).all()
    return weights if are_counts else weights / largest  # The kernel raises their mean to 1.


class _Machine(Estimator):
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "n_factors": [Interval(Integral, 0, None, closed="left")],
        "max_iter": [Interval(Integral, 1, None, closed="left")],
        "tol": [Interval(Real, 0, None, closed="left")],
        "random_state": ["random_state", np.random.Generator],
        "verbose": ["verbose"],
    }
    intercept_: Any

    def __init__(
        self,
        n_factors: int = 8,
        *,
        max_iter: int = 1000,
        tol: float = 1e-4,
        random_state: Any = None,
        verbose: bool | int = False,
    ) -> None:
        self.n_factors = n_factors
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.verbose = verbose

    def _fit(self, x: Features, targets: Array, weights: Array | None, is_logistic: bool) -> None:
        """Fit a machine to each row of `targets`."""
        name, weights = type(self).__name__, _as_counts(weights)
        settings = self.n_factors, seed_from(self.random_state) >> 1, self.tol, self.max_iter
        with progress_if(self.verbose, name) as advance:
            found = kernels.fit_machines(x, targets, weights, is_logistic, *settings, advance)
        self.offset_, self.intercept_, self.coef_, self.factors_, reports = found
        heed(name, [outcome for outcome, _, _ in reports])
        self.n_iter_ = max(len(history) for _, _, history in reports)

    def _scores(self, X: ArrayLike) -> Array:
        if "factors_" not in vars(self):
            check_is_fitted(self, "factors_")
        x = features(self, X, reset=False)
        return kernels.machine_scores(x, self.offset_, self.intercept_, self.coef_, self.factors_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class FactorizationMachineRegressor(RegressorMixin, _Machine):  # type: ignore[misc]
    """Regression on the columns of X and on the products of all their pairs.

    With ``d = x - offset_``, the prediction is ``intercept_ + coef_ @ d`` plus
    ``(factors_[j] @ factors_[l]) * d[j] * d[l]`` for each pair ``j < l``. The penalties are learned
    from the data by variational Bayes, and nothing needs scaling.

    Parameters
    ----------
    n_factors : int, default 8
        The most factors to use. Those that the data does not support shrink to zero.
    max_iter : int, default 1000
        The most sweeps over the columns.
    tol : float, default 1e-4
        Stop when a sweep gains less than this in log evidence per sample.
    random_state : int, RandomState or Generator, optional
        Draws the first factors. The default is a fixed seed.
    verbose : bool, default False
        Show a progress bar.

    Attributes
    ----------
    offset_ : ndarray of shape (features,)
        Each column's mean, or zero for a column that is mostly zeros.
    intercept_ : float
    coef_ : ndarray of shape (features,)
    factors_ : ndarray of shape (features, n_factors)
    n_iter_ : int

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(200, 3))
    >>> model = FactorizationMachineRegressor().fit(X, 2 * X[:, 0] * X[:, 1] + X[:, 2])
    >>> model.predict([[2, 3, 1]]).round(1)
    array([13.])
    """

    @fitting
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to dense or sparse X. Whole weights count repeats, and others are relative."""
        x = features(self, X, reset=True)
        rows = shape_of(x)[0]
        targets = numeric_targets(self, y, rows)[None]
        self._fit(x, targets, sample_weights(sample_weight, rows), is_logistic=False)
        self.intercept_ = float(self.intercept_[0])
        self.coef_, self.factors_ = self.coef_[0], self.factors_[0]
        return self

    def predict(self, X: ArrayLike) -> Array:
        """Return the prediction for each row."""
        return self._scores(X)[:, 0]


class FactorizationMachineClassifier(ClassifierMixin, _Machine):  # type: ignore[misc]
    """Logistic regression on the columns of X and on the products of all their pairs.

    Two classes need one machine. With more, each class has its own, against the rest.

    Parameters
    ----------
    n_factors, max_iter, tol, random_state, verbose
        As for `FactorizationMachineRegressor`.

    Attributes
    ----------
    classes_ : ndarray
    offset_ : ndarray of shape (features,)
    intercept_ : ndarray of shape (machines,)
    coef_ : ndarray of shape (machines, features)
    factors_ : ndarray of shape (machines, features, n_factors)
    n_iter_ : int
        The most sweeps that any machine took.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(200, 2))
    >>> model = FactorizationMachineClassifier().fit(X, X[:, 0] * X[:, 1] > 0)
    >>> model.predict([[1, 1], [1, -1], [-1, -1]])
    array([ True, False,  True])
    """

    @fitting
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to dense or sparse X. Whole weights count repeats, and others are relative."""
        x = features(self, X, reset=True)
        rows = shape_of(x)[0]
        self.classes_, labels = class_labels(self, y, rows)
        count = len(self.classes_)
        if count < 2:
            raise ValueError("A classifier needs at least 2 classes, but y has only one class.")
        positives = np.arange(1 if count == 2 else 0, count)
        signs = np.where(labels == positives[:, None], 1.0, -1.0)
        self._fit(x, signs, sample_weights(sample_weight, rows), is_logistic=True)
        return self

    def decision_function(self, X: ArrayLike) -> Array:
        """Return the log odds of the second class, or with more than two those of each."""
        scores = self._scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: ArrayLike) -> Array:
        """Return the likeliest class for each row."""
        scores = self.decision_function(X)
        return self.classes_.take(scores > 0 if scores.ndim == 1 else scores.argmax(axis=1))

    def predict_proba(self, X: ArrayLike) -> Array:
        """Return the probability of each class, in a row that sums to one."""
        scores = self._scores(X)
        if scores.shape[1] == 1:
            return np.asarray(expit(scores * [-1, 1]))
        return np.asarray(softmax(log_expit(scores), axis=1))
