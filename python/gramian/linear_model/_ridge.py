"""Least squares with an L2 penalty, for regression and for classification."""

from typing import Any, ClassVar, Self

import numpy as np
import sklearn.linear_model
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import is_multilabel

from gramian._arrays import Array
from gramian._data import (
    Features,
    class_labels,
    features,
    numeric_targets,
    sample_weights,
    shape_of,
)
from gramian._progress import heed
from gramian.linear_model._base import (
    LinearClassifier,
    LinearModel,
    LinearRegressor,
    class_weights,
    fitting,
    in_precision_of,
    require_two_classes,
)
from gramian.linear_model._squares import each_target, solve_positive_ridge, solve_ridge


def _alpha_per_target(alpha: Any, targets: int) -> float | Array:
    alphas = np.asarray(alpha, dtype=np.float64).ravel()
    if len(alphas) not in (1, targets):
        raise ValueError(f"alpha has {len(alphas)} penalties, but there are {targets} targets")
    if not (np.isfinite(alphas) & (alphas >= 0)).all():
        raise ValueError(f"alpha must be finite and nonnegative, not {alpha}")
    return float(alphas[0]) if len(alphas) == 1 else alphas


class _RidgeModel(LinearModel):
    def __init__(
        self,
        alpha: float | Array = 1.0,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        max_iter: int | None = None,
        tol: float = 1e-4,
        solver: str = "auto",
        positive: bool = False,
        random_state: Any = None,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.max_iter = max_iter
        self.tol = tol
        self.solver = solver
        self.positive = positive
        self.random_state = random_state

    def _fit(self, X: ArrayLike, x: Features, y: Array, weights: Array | None) -> Self:
        alpha = self.alpha
        if not isinstance(alpha, (float, int)):
            alpha = _alpha_per_target(alpha, len(each_target(y)))
        solve = solve_positive_ridge if self.positive else solve_ridge
        found = solve(x, y, weights, self.fit_intercept, alpha, self.tol, self.max_iter)
        heed(type(self).__name__, found.outcomes)

        coef, intercept = in_precision_of(X, x, found.coef, found.intercept)
        self.coef_ = coef[0] if len(coef) == 1 else coef
        self.intercept_ = (
            0.0 if not self.fit_intercept else intercept if y.ndim > 1 else intercept[0]
        )
        self.solver_, self.n_iter_ = found.method, np.array(found.steps)
        self.__dict__.pop("objective_history_", None)
        if len(found.history):
            self.objective_history_ = found.history
        return self


class Ridge(MultiOutputMixin, LinearRegressor, _RidgeModel):  # type: ignore[misc]
    """Minimize ``Σ weight (y - X w - b)² + alpha ‖w‖²``.

    Parameters
    ----------
    alpha : float or ndarray of shape (targets,), default 1.0
    fit_intercept : bool, default True
    max_iter : int, optional
    tol : float, default 1e-4
        These stop the iterations that large sparse data and `positive` need.
    positive : bool, default False
        Keep the coefficients nonnegative.
    copy_X, solver, random_state
        Hints that change nothing. The method follows from the data's shape and condition.

    Attributes
    ----------
    coef_ : ndarray of shape (features,) or (targets, features)
    intercept_ : float or ndarray of shape (targets,)
    solver_ : str
        The method that ran.
    n_iter_ : ndarray of shape (targets,)
        Ones for a direct method.
    objective_history_ : ndarray, or a list with one for each separate fit
        After an iterative method. With `positive`, each target is a separate fit.

    Examples
    --------
    >>> Ridge(alpha=2).fit([[0], [1], [2]], [0, 2, 4]).coef_.round(6)
    array([1.])
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = (
        sklearn.linear_model.Ridge._parameter_constraints
    )

    @fitting
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to a target, or to each column of `y`."""
        x = features(self, X, reset=True)
        rows = shape_of(x)[0]
        y = numeric_targets(self, y, rows, multi_output=True)
        return self._fit(X, x, y, sample_weights(sample_weight, rows))


class RidgeClassifier(LinearClassifier, _RidgeModel):
    """Ridge regression on targets of 1 for a class and -1 for the rest.

    The parameters and attributes are those of `Ridge`, and these.

    Parameters
    ----------
    class_weight : dict or "balanced", optional

    Attributes
    ----------
    classes_ : ndarray

    Examples
    --------
    >>> RidgeClassifier().fit([[0], [1], [3], [4]], [5, 5, 7, 7]).predict([[1.5], [2.5]])
    array([5, 7])
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = (
        sklearn.linear_model.RidgeClassifier._parameter_constraints
    )

    def __init__(
        self,
        alpha: float | Array = 1.0,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        max_iter: int | None = None,
        tol: float = 1e-4,
        class_weight: Any = None,
        solver: str = "auto",
        positive: bool = False,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            alpha,
            fit_intercept=fit_intercept,
            copy_X=copy_X,
            max_iter=max_iter,
            tol=tol,
            solver=solver,
            positive=positive,
            random_state=random_state,
        )
        self.class_weight = class_weight

    @fitting
    def fit(self, X: ArrayLike, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to labels, or to a matrix of zeros and ones with a column for each label."""
        x = features(self, X, reset=True)
        rows = shape_of(x)[0]
        weights = sample_weights(sample_weight, rows)
        self._is_multilabel = getattr(y, "ndim", 2) == 2 and y is not None and is_multilabel(y)
        if self._is_multilabel:
            y = y.toarray() if hasattr(y, "toarray") else y
            members = numeric_targets(self, y, rows, multi_output=True) > 0
            self.classes_ = np.arange(members.shape[1])
        else:
            self.classes_, numbers = class_labels(self, y, rows)
            require_two_classes(self.classes_, numbers, weights)
            count = len(self.classes_)
            members = numbers[:, None] == (1 if count == 2 else np.arange(count))
        if self.class_weight is not None:
            factors = (
                compute_sample_weight(self.class_weight, y)
                if self._is_multilabel
                else class_weights(self.class_weight, self.classes_, numbers, weights)[numbers]
            )
            weights = factors if weights is None else factors * weights
        return self._fit(X, x, np.where(members, 1.0, -1.0), weights)

    def predict(self, X: ArrayLike) -> Array:
        """Return the class with the highest score, or for several labels a 0 or 1 for each."""
        if vars(self).get("_is_multilabel"):
            return (self.decision_function(X) > 0).astype(int)
        return super().predict(X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags
