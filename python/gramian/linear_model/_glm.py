"""What the models that minimize a loss of their scores by Newton's method share."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from sklearn.linear_model._base import SparseCoefMixin

from gramian._arrays import Array
from gramian._data import Features, shape_of
from gramian._native import kernels
from gramian._native.flags import LOSSES
from gramian._progress import heed, progress_if
from gramian.linear_model._base import (
    LinearClassifier,
    LinearModel,
    class_weights,
    require_two_classes,
)

OnIteration: TypeAlias = Callable[[float], object] | None
# Coefficients with a row per output, and their intercepts.
Start: TypeAlias = tuple[Array, Array] | None

_SIGNS = np.array([-1.0, 1.0])


class Objective(NamedTuple):
    """Σ weight · loss + l1 ‖W‖₁ + l2 ‖W‖² / 2. The intercept is free."""

    loss: str
    l1: float
    l2: float
    epsilon: float = 0.0

    @classmethod
    def from_c(cls, loss: str, c: float, l1_ratio: float, epsilon: float = 0.0) -> "Objective":
        return cls(loss, float(l1_ratio) / float(c), (1 - float(l1_ratio)) / float(c), epsilon)


class Solution(NamedTuple):
    coef: Array
    intercept: Array
    outcome: str
    method: str
    history: Array


def count_outputs(classes: Array) -> int:
    return len(classes) if len(classes) > 2 else 1


class IterativeModel(LinearModel):
    fit_intercept: bool
    max_iter: int
    tol: float
    verbose: int

    def _progress(self) -> AbstractContextManager[OnIteration]:
        return progress_if(self.verbose, type(self).__name__)

    def _minimize(
        self,
        x: Features,
        y: Array,
        weights: Array | None,
        objective: Objective,
        on_iteration: OnIteration,
        start: Start = None,
        outputs: int = 1,
    ) -> Solution:
        coef, intercept = np.zeros((outputs, shape_of(x)[1])), np.zeros(outputs)
        if start is not None and np.isfinite(start[1]).all():
            coef[:] = start[0]
            intercept[:] = start[1] if self.fit_intercept else 0
        loss, l1, l2, epsilon = objective
        report = kernels.fit_glm(
            x,
            y,
            weights,
            self.fit_intercept,
            LOSSES.index(loss),
            epsilon,
            l1,
            l2,
            coef,
            intercept,
            self.tol,
            self.max_iter,
            on_iteration,
        )
        return Solution(coef, intercept, *report)

    def _dense_coef(self) -> Array:
        return np.atleast_2d(self.coef_.toarray() if hasattr(self.coef_, "toarray") else self.coef_)

    def _last_fit(self, outputs: int) -> Start:
        """Return the start that `warm_start` asks for."""
        if "coef_" not in vars(self):
            return None
        coef = self._dense_coef()
        if coef.shape != (shape := (outputs, self.n_features_in_)):
            raise ValueError(
                f"warm_start=True cannot start from coefficients of shape {coef.shape}, "
                f"since this data needs {shape}"
            )
        return coef, self.intercept_

    def _record(self, solution: Solution, other_outcomes: Sequence[str] = ()) -> None:
        heed(type(self).__name__, [solution.outcome, *other_outcomes])
        self.solver_ = solution.method
        self.objective_history_ = solution.history


class IterativeClassifier(SparseCoefMixin, LinearClassifier, IterativeModel):  # type: ignore[misc]
    class_weight: Any

    def _weigh_classes(self, classes: Array, numbers: Array, weights: Array | None) -> Array | None:
        """Return each row's weight times its class's."""
        if self.class_weight is None:
            return weights
        factors: Array = class_weights(self.class_weight, classes, numbers, weights)[numbers]
        return factors if weights is None else factors * weights

    def _separate(
        self,
        x: Features,
        classes: Array,
        numbers: Array,
        weights: Array | None,
        objective: Objective,
        on_iteration: OnIteration,
        start: Start = None,
    ) -> Solution:
        """Fit one score for two classes, and for more a score each, all in one objective."""
        require_two_classes(classes, numbers, weights)
        count = len(classes)
        if count == 2:
            return self._minimize(x, _SIGNS.take(numbers), weights, objective, on_iteration, start)
        present = np.bincount(numbers, weights, count) != 0
        if present.all() or not present.any():
            return self._minimize(x, numbers, weights, objective, on_iteration, start, count)

        # A class without weight is never predicted, and the rest are fitted without it.
        renumbered = np.maximum(present.cumsum() - 1, 0)[numbers]
        rest = self._separate(x, classes[present], renumbered, weights, objective, on_iteration)
        share = _SIGNS / 2 if len(rest.coef) == 1 else np.ones(1)
        coef, intercept = np.zeros((count, rest.coef.shape[1])), np.full(count, -np.inf)
        coef[present], intercept[present] = share[:, None] * rest.coef, share * rest.intercept
        return rest._replace(coef=coef, intercept=intercept)
