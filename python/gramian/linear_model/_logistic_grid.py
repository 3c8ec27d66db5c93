"""The models and scores that cross-validation of a logistic regression collects."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer

from gramian._arrays import Array
from gramian.linear_model._glm import Solution
from gramian.linear_model._logistic import LogisticRegression

_LOG_EPSILON = np.log(np.finfo(np.float64).eps)


def fold_scorer(
    scoring: str | Callable[..., float],
    matrix: Any,
    classes: Array,
    numbers: Array,
    test: Array,
    metadata: dict[str, Any],
) -> Callable[[Array, Array], float]:
    """Return a function that scores coefficients and intercepts on the rows `test`."""
    x, truth = matrix[test], numbers[test]
    metadata = {
        name: np.asarray(value)[test] if np.shape(value)[:1] == numbers.shape else value
        for name, value in metadata.items()
    }
    weights, labels, scorer = metadata.get("sample_weight"), classes[truth], get_scorer(scoring)
    model = LogisticRegression()
    model.classes_, model.n_features_in_ = classes, x.shape[1]

    # A scorer's input checks outlast a small fit, so the two usual scores are computed here.
    def score(coef: Array, intercept: Array) -> float:
        model.coef_, model.intercept_ = coef, intercept
        if scoring == "accuracy":
            return float(np.average(model.predict(x) == labels, weights=weights))
        if scoring == "neg_log_loss":
            logs = model.predict_log_proba(x)[np.arange(len(truth)), truth]
            return float(np.average(np.maximum(logs, _LOG_EPSILON), weights=weights))
        return float(scorer(model, x, labels, **metadata))

    return score


class Grid:
    """Tables by fold, L1 ratio and C. A model's last column holds its intercepts."""

    def __init__(self, folds: int, ratios: int, cs: int, outputs: int, columns: int) -> None:
        self.scores = np.empty((folds, ratios, cs))
        self.steps = np.empty((folds, ratios, cs), dtype=np.int32)
        self.models = np.empty((folds, ratios, cs, outputs, columns + 1))
        self.outcomes: list[str] = []

    def enter(self, cell: tuple[int, int, int], solution: Solution, score: float) -> None:
        self.scores[cell], self.steps[cell] = score, len(solution.history)
        self.models[cell] = np.column_stack([solution.coef, solution.intercept])
        self.outcomes.append(solution.outcome)

    def winners(self, *, overall: bool) -> tuple[Array, Array, Array]:
        """Index each fold's best cell, or its cell at the best setting. Ties go to the first C."""
        folds, ratios, _ = self.scores.shape
        table = self.scores.swapaxes(1, 2).reshape(folds, -1)
        if overall:
            table = np.broadcast_to(table.sum(0), table.shape)
        if np.isnan(table).all(1).any():
            raise ValueError("scoring gave NaN for every setting, so none can be chosen")
        cs, chosen_ratios = np.divmod(np.nanargmax(table, axis=1), ratios)
        return np.arange(folds), chosen_ratios, cs

    def average(self, cells: tuple[Array, Array, Array]) -> tuple[Array, Array]:
        """Return the mean coefficients and intercepts, each class's over the folds that saw it."""
        models = self.models[cells]
        seen = np.isfinite(models[:, :, -1:])
        mean = models.sum(0, where=seen) / np.maximum(seen.sum(0), 1)
        return mean[:, :-1].copy(), np.where(seen[:, :, 0].any(0), mean[:, -1], -np.inf)
