"""Linear support vector regression."""

from numbers import Real
from typing import Any, ClassVar, Self

import sklearn.svm
from numpy.typing import ArrayLike
from sklearn.utils._param_validation import Interval

from gramian._data import features, numeric_targets, sample_weights, shape_of
from gramian.linear_model._base import LinearRegressor, fitting
from gramian.linear_model._glm import IterativeModel, Objective


class LinearSVR(LinearRegressor, IterativeModel):
    """Linear support vector regression, with an intercept that is not penalized.

    Minimizes ``Σ weight · loss + ‖w‖² / (2 C)``, where the loss is
    ``max(0, |residual| - epsilon)`` or its square.

    Parameters
    ----------
    epsilon : float, default 0
        Residuals up to this size cost nothing.
    loss : {"epsilon_insensitive", "squared_epsilon_insensitive"}, default the first
    tol, C, fit_intercept, intercept_scaling, dual, verbose, random_state, max_iter
        As for `LinearSVC`.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
    intercept_ : ndarray of shape (1,), or 0.0 without `fit_intercept`
    n_iter_, objective_history_, solver_
        As for `LinearSVC`.

    Examples
    --------
    >>> from gramian.svm import LinearSVR
    >>> model = LinearSVR(C=10).fit([[0], [1], [2], [3], [4]], [100, 102, 999, 106, 108])
    >>> model.predict([[2]]).round(1)
    array([104.])
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **sklearn.svm.LinearSVR._parameter_constraints,
        "epsilon": [Interval(Real, 0, None, closed="left")],
    }

    def __init__(
        self,
        *,
        epsilon: float = 0.0,
        tol: float = 1e-4,
        C: float = 1.0,
        loss: str = "epsilon_insensitive",
        fit_intercept: bool = True,
        intercept_scaling: float = 1.0,
        dual: bool | str = "auto",
        verbose: int = 0,
        random_state: Any = None,
        max_iter: int = 1000,
    ) -> None:
        self.epsilon = epsilon
        self.tol = tol
        self.C = C
        self.loss = loss
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.dual = dual
        self.verbose = verbose
        self.random_state = random_state
        self.max_iter = max_iter

    @fitting
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model to the rows of X, dense or sparse, and their targets y."""
        objective = Objective.from_c(self.loss, self.C, 0.0, self.epsilon)
        x = features(self, X, reset=True)
        rows = shape_of(x)[0]
        targets, weights = numeric_targets(self, y, rows), sample_weights(sample_weight, rows)
        with self._progress() as advance:
            solution = self._minimize(x, targets, weights, objective, advance)
        self._record(solution)
        self.coef_, self.n_iter_ = solution.coef[0], len(solution.history)
        self.intercept_ = solution.intercept if self.fit_intercept else 0.0
        return self
