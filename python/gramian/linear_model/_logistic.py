"""Logistic regression, binary and multinomial."""

from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import sklearn.linear_model
from numpy.typing import ArrayLike
from scipy.special import expit, log_expit, log_softmax
from sklearn.utils.validation import check_is_fitted

from gramian._arrays import Array
from gramian._data import Features, class_labels, features, sample_weights, shape_of
from gramian._native import kernels
from gramian.linear_model._base import fitting
from gramian.linear_model._glm import IterativeClassifier, Objective, count_outputs

if TYPE_CHECKING:
    from gramian.linear_model._summary import Summary

L1_RATIOS = {"l2": 0.0, "l1": 1.0}

# The triangle behind `summary` takes memory and time that grow as the square of this.
_MOST_SUMMARIZED_COLUMNS = 2000
_EITHER_SIDE = np.array([-1, 1], dtype=np.int8)


class LogisticModel(IterativeClassifier):
    def predict_proba(self, X: ArrayLike) -> Array:
        """Return the probability of each class, in the order of `classes_`."""
        scores = self._scores(X)
        if scores.shape[1] == 1:
            return np.asarray(expit(scores * _EITHER_SIDE))
        scores -= scores.max(1, keepdims=True)
        np.exp(scores, out=scores)
        scores /= scores.sum(1, keepdims=True)
        return scores

    def predict_log_proba(self, X: ArrayLike) -> Array:
        """Return the logarithm of `predict_proba`, accurate even where that underflows."""
        scores = self._scores(X)
        if scores.shape[1] == 1:
            return np.asarray(log_expit(scores * _EITHER_SIDE))
        return np.asarray(log_softmax(scores, axis=1))


class LogisticRegression(LogisticModel):
    """Logistic regression, by Newton's method on data that is centred and scaled implicitly.

    Minimizes ``Σ weight · log-loss + (l1_ratio ‖W‖₁ + (1 - l1_ratio) ‖W‖² / 2) / C``, with the
    softmax loss for three or more classes. The intercept is never penalized.

    Parameters
    ----------
    penalty : {"l2", "l1", "elasticnet", None}, optional
        Another way to say ``l1_ratio=0``, ``l1_ratio=1``, "see `l1_ratio`" and ``C=inf``.
    C : float, default 1
        The inverse of the penalty's strength. Infinity means no penalty.
    l1_ratio : float, default 0
        The share of the penalty that is L1.
    tol : float, default 1e-4
        The fit stops when the objective's relative error is about ``tol²``.
    fit_intercept : bool, default True
    class_weight : dict or "balanced", optional
        A factor on the weights of each class's samples.
    max_iter : int, default 100
        The most Newton steps.
    verbose : int, default 0
        Whether to show a progress bar.
    warm_start : bool, default False
        Whether to start from the last fit.
    dual, intercept_scaling, random_state, solver, n_jobs
        Accepted, but they cannot change the optimum. The method is chosen from the data.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    coef_ : ndarray of shape (n_classes, n_features), with one row for two classes
    intercept_ : ndarray with an entry for each row of `coef_`
        Minus infinity for a class without weight, which has probability zero.
    n_iter_ : ndarray of shape (1,)
    objective_history_ : ndarray
        The objective after each step.
    solver_ : str
        The method that ran.

    Examples
    --------
    >>> from gramian.linear_model import LogisticRegression
    >>> seconds = 1.7e9 + np.array([[0.0], [1], [2], [3]])
    >>> LogisticRegression().fit(seconds, [0, 0, 1, 1]).predict(seconds)
    array([0, 0, 1, 1])
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = (
        sklearn.linear_model.LogisticRegression._parameter_constraints
    )

    def __init__(
        self,
        penalty: str | None = "deprecated",
        *,
        C: float = 1.0,
        l1_ratio: float | None = 0.0,
        dual: bool = False,
        tol: float = 1e-4,
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: Any = None,
        random_state: Any = None,
        solver: str = "lbfgs",
        max_iter: int = 100,
        verbose: int = 0,
        warm_start: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.penalty = penalty
        self.C = C
        self.l1_ratio = l1_ratio
        self.dual = dual
        self.tol = tol
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.random_state = random_state
        self.solver = solver
        self.max_iter = max_iter
        self.verbose = verbose
        self.warm_start = warm_start
        self.n_jobs = n_jobs

    def _objective(self) -> Objective:
        if self.penalty == "elasticnet" and self.l1_ratio is None:
            raise ValueError("penalty='elasticnet' needs an l1_ratio, but it is None")
        if self.penalty is None:
            return Objective("logistic", 0.0, 0.0)
        ratio = L1_RATIOS.get(self.penalty, self.l1_ratio or 0.0)
        if self.l1_ratio and self.l1_ratio != ratio:
            raise ValueError(
                f"penalty={self.penalty!r} contradicts l1_ratio={self.l1_ratio}. Give only one."
            )
        return Objective.from_c("logistic", self.C, ratio)

    @fitting
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model to the rows of X, dense or sparse, and their labels y."""
        objective = self._objective()
        x = features(self, X, reset=True)
        rows = shape_of(x)[0]
        classes, numbers = class_labels(self, y, rows)
        weights = self._weigh_classes(classes, numbers, sample_weights(sample_weight, rows))
        start = self._last_fit(count_outputs(classes)) if self.warm_start else None
        with self._progress() as advance:
            solution = self._separate(x, classes, numbers, weights, objective, advance, start)
        self._record(solution)
        self.classes_, self.coef_, self.intercept_ = classes, solution.coef, solution.intercept
        self.n_iter_ = np.array([len(solution.history)], dtype=np.int32)
        self._information: tuple[Array, int, float] | None = None
        is_likeliest = objective.l1 == objective.l2 == 0 and solution.outcome == "converged"
        if is_likeliest and len(classes) == 2:
            self._keep_information(x, weights)
        return self

    def _keep_information(self, x: Features, weights: Array | None) -> None:
        """Keep R, where RᵀR is the Hessian of the loss, with the count and weight of the rows."""
        rows, columns = shape_of(x)
        if columns > min(rows, _MOST_SUMMARIZED_COLUMNS):
            return
        scores: Any = kernels.predict(x, self.coef_[0], self.intercept_)
        curvatures = expit(scores) * expit(-scores) * (1 if weights is None else weights)
        triangle = kernels.weighted_triangle(x, curvatures, self.fit_intercept)
        self._information = triangle, rows, float(rows if weights is None else weights.sum())

    def summary(self, confidence: float = 0.95) -> "Summary":
        """Return the coefficients with their standard errors, z tests and intervals.

        This needs a fit of two classes without a penalty. Weights count as repeated rows.

        Examples
        --------
        >>> from gramian.linear_model import LogisticRegression
        >>> X, y = [[0], [0], [1], [1]], [0, 1, 0, 1]
        >>> model = LogisticRegression(C=np.inf).fit(X, y, sample_weight=[8, 8, 2, 4])
        >>> model.summary().standard_errors.round(2)
        array([0.5, 1. ])
        """
        from gramian.linear_model._summary import summarize, term_names

        check_is_fitted(self, "coef_")
        if self._information is None:
            raise ValueError(
                "summary() needs a converged fit with C=inf, of two classes that are not "
                f"separable, on at most {_MOST_SUMMARIZED_COLUMNS} columns and no fewer rows"
            )
        triangle, rows, observations = self._information
        has_intercept = triangle.size > self.n_features_in_**2
        return summarize(
            triangle,
            np.append(self.intercept_[:has_intercept], self._dense_coef()),
            term_names(self, has_intercept),
            rows=rows,
            observations=observations,
            confidence=confidence,
        )
