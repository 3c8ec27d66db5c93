"""Ordinary least squares."""

from typing import Any, ClassVar, Self

import numpy as np
import sklearn.linear_model
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin
from sklearn.utils.validation import check_is_fitted

from gramian._data import features, numeric_targets, sample_weights, shape_of
from gramian._progress import heed
from gramian.linear_model._base import LinearRegressor, fitting, in_precision_of
from gramian.linear_model._squares import solve_positive_ridge, solve_ridge, total_weight
from gramian.linear_model._summary import Summary, summarize, term_names


class LinearRegression(MultiOutputMixin, LinearRegressor):  # type: ignore[misc]
    """Minimize ``Σ weight (y - X w - b)²``. If columns are dependent, take the shortest ``w``.

    Parameters
    ----------
    fit_intercept : bool, default True
    tol : float, default 1e-6
        When iterations on large sparse data may stop. It is never a cutoff for the rank, which is
        decided at the level of each column's rounding noise.
    positive : bool, default False
        Keep the coefficients nonnegative.
    copy_X, n_jobs
        Hints that change nothing. X is never written to.

    Attributes
    ----------
    coef_ : ndarray of shape (features,) or (targets, features)
    intercept_ : float or ndarray of shape (targets,)
    rank_, singular_
        The rank of the centred X after a direct method, and its singular values if it is dense.
    solver_ : str
        The method that ran.
    objective_history_ : ndarray, or a list with one for each separate fit
        After an iterative method. With `positive`, each target is a separate fit.

    Examples
    --------
    >>> model = LinearRegression().fit([[0], [1], [2], [3]], [1, 3, 4, 8])
    >>> model.predict([[4]]).round(6)
    array([9.5])
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = (
        sklearn.linear_model.LinearRegression._parameter_constraints
    )

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        tol: float = 1e-6,
        n_jobs: int | None = None,
        positive: bool = False,
    ) -> None:
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.tol = tol
        self.n_jobs = n_jobs
        self.positive = positive

    @fitting
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to a target, or to each column of `y`."""
        x = features(self, X, reset=True)
        rows = shape_of(x)[0]
        y = numeric_targets(self, y, rows, multi_output=True)
        weights = sample_weights(sample_weight, rows)
        problem = x, y, weights, self.fit_intercept, 0.0, self.tol, None
        found = solve_positive_ridge(*problem) if self.positive else solve_ridge(*problem, True)
        heed("LinearRegression", found.outcomes)

        coef, intercept = in_precision_of(X, x, found.coef, found.intercept)
        self.coef_, self.intercept_ = (coef[0], intercept[0]) if y.ndim == 1 else (coef, intercept)
        if not self.fit_intercept:
            self.intercept_ = 0.0
        self.solver_ = found.method
        for name in ("rank_", "singular_", "objective_history_", "_evidence"):
            self.__dict__.pop(name, None)
        if len(found.history):
            self.objective_history_ = found.history
        elif found.diagnosis[0] >= 0:
            self.rank_, singular, triangle, squares = found.diagnosis
            if not isinstance(x, tuple):
                self.singular_ = singular.astype(coef.dtype, copy=False)
            self._evidence = triangle, squares, rows, total_weight(x, weights)
        return self

    def summary(self, confidence: float = 0.95) -> Summary | list[Summary]:
        """Return standard errors, t-tests and intervals; for a 2-D `y`, a table for each target.

        Errors are taken to be independent and of equal variance. Weights count as repeated rows.

        Examples
        --------
        >>> LinearRegression().fit([[0], [1], [2], [3]], [1, 3, 4, 8]).summary()
        term       estimate  std error       t  p-value     2.5%   97.5%
        intercept       0.7     0.7937  0.8819    0.471  -2.7151  4.1151
        x0              2.2     0.4243   5.185   0.0352  0.37454  4.0255
        4 observations, residual deviation 0.94868 on 2 degrees of freedom
        """
        check_is_fitted(self, "coef_")
        if "objective_history_" in vars(self) and self.solver_ != "lsqr":
            raise ValueError("summary() does not apply to a fit with positive=True")
        if "_evidence" not in vars(self):
            raise ValueError(
                "summary() needs a direct fit, but this sparse X was too large for one"
            )
        triangle, squares, rows, weight = self._evidence
        if not triangle.size:
            raise ValueError(f"summary() needs more rows ({rows}) than coefficients")
        table = np.atleast_2d(self.coef_)
        has_intercept = triangle.size > table.shape[1] ** 2
        if has_intercept:
            table = np.column_stack([self.intercept_, table])
        names = term_names(self, has_intercept)
        shared: dict[str, Any] = {"rows": rows, "observations": weight, "confidence": confidence}
        summaries = [
            summarize(triangle, estimates, names, squared_residuals=own, **shared)
            for estimates, own in zip(table, squares, strict=True)
        ]
        return summaries[0] if self.coef_.ndim == 1 else summaries
