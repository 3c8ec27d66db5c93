"""What a fitted linear model minimizes, computed the same way whichever library fitted it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import logsumexp, xlogy

from bench.datasets import Data

# Takes scores and targets, and returns each sample's loss.
Loss = Callable[[Any, Any], Any]


def squared(scores: Any, y: Any) -> Any:
    return (scores - y) ** 2 / 2


def absolute(scores: Any, y: Any) -> Any:
    return np.abs(scores - y)


def hinge(scores: Any, y: Any) -> Any:
    return np.maximum(1 - y * scores, 0)


def squared_hinge(scores: Any, y: Any) -> Any:
    return hinge(scores, y) ** 2


def logistic(scores: Any, y: Any) -> Any:
    if scores.ndim == 1:
        return np.logaddexp(0, -y * scores)
    return logsumexp(scores, axis=1) - scores[np.arange(len(y)), y.astype(int)]


def poisson(scores: Any, y: Any) -> Any:
    """Return half the deviance, so that a perfect fit scores zero."""
    return np.exp(scores) - y * scores + xlogy(y, y) - y


def value(loss: Loss, data: Data, model: Any, l1: float = 0, l2: float = 0) -> float:
    """Return mean loss + l1 ‖w‖₁ + l2 ‖w‖² / 2. The intercept is not penalized."""
    coef = model.coef_.toarray() if hasattr(model.coef_, "toarray") else model.coef_
    w = np.asarray(coef, np.float64).squeeze()
    with np.errstate(all="ignore"):
        losses = loss(data.x @ w.T + np.squeeze(model.intercept_), data.y)
        return float(losses.mean() + l1 * np.abs(w).sum() + l2 / 2 * np.square(w).sum())
