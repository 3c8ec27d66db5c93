"""Regression for counts."""

from typing import Any, ClassVar, Self

import numpy as np
import sklearn.linear_model
from numpy.typing import ArrayLike
from scipy.special import kl_div

from gramian._arrays import Array
from gramian._data import features, numeric_targets, sample_weights, shape_of
from gramian.linear_model._base import LinearRegressor, fitting
from gramian.linear_model._glm import IterativeModel, Objective


class PoissonRegressor(LinearRegressor, IterativeModel):
    """Poisson regression with a log link, by Newton's method.

    Minimizes the weighted mean of half the deviance, plus ``alpha ‖w‖² / 2``.

    Parameters
    ----------
    alpha : float, default 1
        The strength of the penalty, which spares the intercept.
    fit_intercept, max_iter, tol, warm_start, verbose, solver
        As for `LogisticRegression`.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
    intercept_ : float
        Minus infinity if every count is zero, so that every prediction is too.
    n_iter_ : int
    objective_history_, solver_
        As for `LogisticRegression`.

    Examples
    --------
    >>> from gramian.linear_model import PoissonRegressor
    >>> model = PoissonRegressor(alpha=0).fit([[2020], [2021], [2022]], [1, 2, 4])
    >>> model.predict([[2023]]).round(3)
    array([8.])
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = (
        sklearn.linear_model.PoissonRegressor._parameter_constraints
    )

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        fit_intercept: bool = True,
        solver: str = "lbfgs",
        max_iter: int = 100,
        tol: float = 1e-4,
        warm_start: bool = False,
        verbose: int = 0,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.solver = solver
        self.max_iter = max_iter
        self.tol = tol
        self.warm_start = warm_start
        self.verbose = verbose

    def _counts(self, y: ArrayLike, rows: int) -> Array:
        counts = numeric_targets(self, y, rows)
        if (least := counts.min()) < 0:
            raise ValueError(f"y is out of the valid range: a count cannot be {least}")
        return counts

    @fitting
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model to the rows of X, dense or sparse, and their counts or rates y."""
        x = features(self, X, reset=True)
        rows = shape_of(x)[0]
        counts, weights = self._counts(y, rows), sample_weights(sample_weight, rows)
        total = rows if weights is None else float(weights.sum())
        objective = Objective("poisson", 0.0, float(self.alpha) * total)
        start = self._last_fit(1) if self.warm_start else None
        # Zero counts have no finite optimum. They are the limit of any other constant count.
        counted = counts if weights is None else counts[weights != 0]
        is_barren = self.fit_intercept and not np.count_nonzero(counted)
        if is_barren:
            counts, start = counts + 1, None
        with self._progress() as advance:
            solution = self._minimize(x, counts, weights, objective, advance, start)
        self._record(solution)
        self.objective_history_ /= total
        self.coef_, self.n_iter_ = solution.coef[0], len(solution.history)
        self.intercept_ = np.float64(-np.inf) if is_barren else solution.intercept[0]
        return self

    def predict(self, X: ArrayLike) -> Array:
        """Return the expected counts, ``exp(X @ coef_ + intercept_)``."""
        scores = self._scores(X)
        np.exp(scores, out=scores)
        return scores

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return D², the share of the deviance about the mean count that the model explains."""
        expected = self.predict(X)
        counts = self._counts(y, len(expected)).astype(np.float64)
        if not np.isfinite(counts).all():
            raise ValueError("Input y contains NaN or infinity.")
        if (weights := sample_weights(sample_weight, len(counts))) is not None:
            counts, expected, weights = (a[weights != 0] for a in (counts, expected, weights))
        left, whole = (
            float(np.average(kl_div(counts, guess), weights=weights))
            for guess in (expected, np.average(counts, weights=weights))
        )
        return 1 - left / whole if whole > 0 else float(left == 0)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = True
        return tags
