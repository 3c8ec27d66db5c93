"""Every linear model, with the objective that it minimizes."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pytest

from bench import objectives as losses
from gramian import linear_model, svm

ROWS, COLUMNS = 240, 4
EXACT, STOCHASTIC = 1e-4, 0.03


def mistakes(scores, y):
    return 1.0 + (y * scores <= 0)  # From 1, so that a relative slack is one in accuracy.


def misordered_pairs(scores, y):
    return ((y[:, None] > y) * np.maximum(1 - scores[:, None] + scores, 0)).sum(1)


@dataclass
class Model:
    """An estimator and its objective: a weighted sum of losses, or their mean, plus penalties."""

    name: str
    loss: Callable
    parameters: dict = field(default_factory=dict)
    l1: float = 0
    l2: float = 0
    mean: bool = False
    slack: float = EXACT

    @property
    def module(self):
        return svm if "SV" in self.name else linear_model

    def make(self, **changes):
        seed = {"random_state": 0} if self.slack > EXACT else {}
        return getattr(self.module, self.name)(**seed | self.parameters | changes)

    def fit(self, x, y, weights=None):
        if weights is None:
            return self.make().fit(x, y)
        if "sample_weight" not in inspect.signature(self.make().fit).parameters:
            pytest.skip(f"{self.name} takes no weights")
        return self.make().fit(x, y, sample_weight=weights)

    def data(self, rng, rows=ROWS, columns=COLUMNS):
        """Return small whole numbers, many of them zero, which every dtype holds exactly."""
        x = rng.integers(1, 5, (rows, columns)) * (rng.random((rows, columns)) < 0.6) * 1.0
        scores = (x[:, :3] - 1.5) @ [0.5, -0.4, 0.3] + 0.6 * rng.standard_normal(rows)
        if self.loss is losses.poisson:
            return x, np.floor(np.exp(scores / 2 + 0.5))
        is_classifier = hasattr(self.make(), "decision_function") and self.name != "RankSVM"
        return x, np.sign(scores) if is_classifier else np.round(2 * scores)

    def objective(self, solution, x, y):
        w, b = solution
        total = self.loss(x @ w + b, y).sum() / (len(y) if self.mean else 1)
        return total + self.l1 * np.abs(w).sum() + self.l2 * (w @ w) / 2

    def assert_same(self, fitted, expected, x, y):
        found, wanted = solution(fitted), solution(expected)
        value = self.objective(wanted, x, y)
        assert self.objective(found, x, y) == pytest.approx(value, rel=self.slack)
        if self.slack == EXACT:
            np.testing.assert_allclose(found[0], wanted[0], atol=5e-3 * np.abs(wanted[0]).max())


LASSO = {"l1": 0.05, "mean": True}
NET = {"l1": 0.025, "l2": 0.025, "mean": True}
SGD = {"l2": 1e-4, "mean": True, "slack": STOCHASTIC}
MODELS = [
    Model("LinearRegression", losses.squared),
    Model("Ridge", losses.squared, l2=1),
    Model("RidgeClassifier", losses.squared, l2=1),
    Model("Lasso", losses.squared, {"alpha": 0.05}, **LASSO),
    Model("LassoCV", losses.squared, {"alphas": [0.05], "cv": 3}, **LASSO),
    Model("ElasticNet", losses.squared, {"alpha": 0.05}, **NET),
    Model("ElasticNetCV", losses.squared, {"alphas": [0.05], "cv": 3}, **NET),
    Model("LogisticRegression", losses.logistic, l2=1),
    Model("LogisticRegression", losses.logistic, {"l1_ratio": 1}, l1=1),
    Model("LogisticRegressionCV", losses.logistic, {"Cs": [1.0], "cv": 3}, l2=1),
    Model("PoissonRegressor", losses.poisson, l2=1, mean=True),
    Model("LinearSVC", losses.squared_hinge, l2=1),
    Model("LinearSVC", losses.hinge, {"loss": "hinge"}, l2=1),
    Model("LinearSVR", losses.absolute, l2=1),
    Model("RankSVM", misordered_pairs, l2=1),
    Model("SGDRegressor", losses.squared, **SGD),
    Model("SGDClassifier", losses.hinge, **SGD),
    Model("Perceptron", mistakes, mean=True, slack=0.15),
]


def solution(fitted):
    return np.ravel(fitted.coef_).astype(float), np.ravel(getattr(fitted, "intercept_", 0))[0]
