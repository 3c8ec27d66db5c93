"""The linear support vector classifier."""

from typing import Any, ClassVar, Self

import numpy as np
import sklearn.svm
from numpy.typing import ArrayLike
from sklearn.utils._param_validation import StrOptions

from gramian._arrays import Array
from gramian._data import Features, class_labels, features, sample_weights, shape_of
from gramian.linear_model._base import fitting, require_two_classes
from gramian.linear_model._glm import IterativeClassifier, Objective, OnIteration, Solution


class LinearSVC(IterativeClassifier):
    """A linear support vector classifier whose intercept is not penalized.

    Minimizes ``Σ weight · loss + penalty / C``. The loss is ``max(0, 1 - margin)`` or its square,
    and the penalty is ``‖W‖² / 2`` or ``‖W‖₁``.

    Parameters
    ----------
    penalty : {"l2", "l1"}, default "l2"
    loss : {"squared_hinge", "hinge"}, default "squared_hinge"
    tol : float, default 1e-4
        The fit stops when the objective's relative error is about ``tol²``, or with the hinge
        ``tol / 100``.
    C : float, default 1
        The inverse of the penalty's strength.
    multi_class : {"ovr", "weston_watkins"}, default "ovr"
        Whether to fit each class against the rest, or all together, with a loss on the margin
        between each sample's class and every other. "crammer_singer" is refused.
    class_weight : dict or "balanced", optional
        A factor on the weights of each class's samples. Against the rest of three or more
        classes, a sample has its factor only in its own class's problem, as in scikit-learn.
    fit_intercept, verbose, max_iter
        As for `LogisticRegression`.
    dual, intercept_scaling, random_state
        Accepted, but they cannot change the optimum.

    Attributes
    ----------
    classes_, coef_, intercept_, solver_
        As for `LogisticRegression`.
    n_iter_ : int
        The most iterations that any problem took.
    objective_history_ : ndarray
        The objective after each iteration, summed over the problems.

    Examples
    --------
    >>> from gramian.svm import LinearSVC
    >>> X = [[98], [99], [101], [102]]
    >>> model = LinearSVC(loss="hinge").fit(X, ["low", "low", "high", "high"])
    >>> model.predict([[99.9], [100.1]]).tolist()
    ['low', 'high']
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **sklearn.svm.LinearSVC._parameter_constraints,
        "multi_class": [StrOptions({"ovr", "weston_watkins"})],
    }

    def __init__(
        self,
        penalty: str = "l2",
        loss: str = "squared_hinge",
        *,
        dual: bool | str = "auto",
        tol: float = 1e-4,
        C: float = 1.0,
        multi_class: str = "ovr",
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: Any = None,
        verbose: int = 0,
        random_state: Any = None,
        max_iter: int = 1000,
    ) -> None:
        self.penalty = penalty
        self.loss = loss
        self.dual = dual
        self.tol = tol
        self.C = C
        self.multi_class = multi_class
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.verbose = verbose
        self.random_state = random_state
        self.max_iter = max_iter

    @fitting
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model to the rows of X, dense or sparse, and their labels y."""
        if (self.penalty, self.loss) == ("l1", "hinge"):
            raise ValueError("penalty='l1' is not supported with loss='hinge'; use 'squared_hinge'")
        objective = Objective.from_c(self.loss, self.C, self.penalty == "l1")
        x = features(self, X, reset=True)
        rows = shape_of(x)[0]
        classes, numbers = class_labels(self, y, rows)
        given = sample_weights(sample_weight, rows)
        weights = self._weigh_classes(classes, numbers, given)
        with self._progress() as advance:
            if len(classes) > 2 and self.multi_class == "ovr":
                require_two_classes(classes, numbers, weights)
                solution = self._against_rest(x, numbers, weights, given, objective, advance)
            else:
                solution = self._separate(x, classes, numbers, weights, objective, advance)
        self._record(solution)
        self.classes_, self.coef_, self.n_iter_ = classes, solution.coef, len(solution.history)
        has_intercept = self.fit_intercept or np.count_nonzero(solution.intercept)
        self.intercept_ = solution.intercept if has_intercept else 0.0
        return self

    def _against_rest(
        self,
        x: Features,
        numbers: Array,
        as_own: Array | None,
        as_rest: Array | None,
        objective: Objective,
        on_iteration: OnIteration,
    ) -> Solution:
        totals = np.bincount(numbers, as_own)
        if not totals.any():
            raise ValueError("Sample weights must contain at least one non-zero number.")
        coef, intercept = np.zeros((len(totals), shape_of(x)[1])), np.full(len(totals), -np.inf)
        runs = []
        for k in np.flatnonzero(totals):
            is_own, weights = numbers == k, as_own
            if as_own is not None and as_own is not as_rest:
                weights = np.where(is_own, as_own, 1.0 if as_rest is None else as_rest)
            runs.append(self._minimize(x, 2.0 * is_own - 1, weights, objective, on_iteration))
            coef[k], intercept[k] = runs[-1].coef[0], runs[-1].intercept[0]
        steps = np.arange(max(len(run.history) for run in runs))
        history = np.sum([run.history.take(steps, mode="clip") for run in runs], axis=0)
        worst = max(runs, key=lambda run: (run.outcome == "diverged", run.outcome != "converged"))
        return Solution(coef, intercept, worst.outcome, worst.method, history)
