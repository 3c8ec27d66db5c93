"""Probabilities from decision values: Platt's sigmoids, coupled as by Wu, Lin and Weng (2004)."""

from itertools import combinations

import numpy as np
from scipy.special import expit

from gramian._arrays import Array
from gramian._data import Features, take_rows
from gramian.linalg import solve
from gramian.linear_model import LogisticRegression
from gramian.svm._machines import Settings, Spec, train

_FOLDS = 5
_LEAST = 1e-7  # no pair is surer than this, as in LIBSVM


def held_out_decisions(
    spec: Spec,
    x: Features,
    numbers: Array,
    classes: int,
    costs: Array,
    settings: Settings,
    random: np.random.RandomState,
) -> Array:
    """Return each sample's decisions by machines that were fitted without it."""
    shuffled = random.permutation(np.flatnonzero(costs))
    dealt = shuffled[np.argsort(numbers[shuffled], kind="stable")]
    decisions = np.zeros((len(numbers), classes * (classes - 1) // 2))
    for fold in range(min(_FOLDS, len(dealt))):
        held, others = dealt[fold::_FOLDS], costs.copy()
        others[held] = 0
        machines = train(spec, x, numbers, classes, others, settings)[0]
        decisions[held] = machines.decide(take_rows(x, held))
    return decisions


def _sigmoid(decisions: Array, is_first: Array, weights: Array) -> tuple[float, float]:
    first, second = weights[is_first].sum(), weights[~is_first].sum()
    if not (first and second):
        return 0.0, np.log(_LEAST) * np.sign(first - second)
    # Targets short of 0 and 1 keep the slope finite.
    targets = np.where(is_first, (first + 1) / (first + 2), 1 / (second + 2))
    model = LogisticRegression(C=np.inf).fit(
        np.tile(decisions, 2)[:, None],
        np.repeat([0, 1], len(decisions)),
        np.concatenate([weights * targets, weights * (1 - targets)]),
    )
    return model.coef_[0, 0], model.intercept_[0]


def fit_sigmoids(decisions: Array, numbers: Array, classes: int, weights: Array) -> Array:
    """Return rows A and B, such that a pair's first class has the chance 1 / (1 + exp(A d + B))."""
    found = []
    for pair, (a, b) in enumerate(combinations(range(classes), 2)):
        rows = np.flatnonzero((numbers == a) | (numbers == b))
        found.append(_sigmoid(decisions[rows, pair], numbers[rows] == a, weights[rows]))
    return np.array(found).T.copy()


def probabilities(decisions: Array, sigmoids: Array, classes: int) -> Array:
    """Return the p with Σp = 1 that minimizes Σ (r[b, a] p[a] - r[a, b] p[b])² over pairs."""
    wins = np.clip(expit(-(decisions * sigmoids[0] + sigmoids[1])), _LEAST, 1 - _LEAST)
    if classes == 2:
        return np.hstack([wins, 1 - wins])
    (a, b), own = np.triu_indices(classes, 1), np.arange(classes)
    found, step = np.empty((len(wins), classes)), max((1 << 20) // classes**2, 1)
    for top in range(0, len(wins), step):
        part = wins[top : top + step]
        r = np.zeros((len(part), classes, classes))
        r[:, a, b], r[:, b, a] = part, 1 - part
        # Adding 1 to every entry of the quadratic form makes it definite, and keeps its minimum.
        form = 1 - r * r.transpose(0, 2, 1)
        form[:, own, own] += np.square(r).sum(axis=1)
        found[top : top + step] = solve(form, np.ones(classes))
    np.maximum(found, np.finfo(np.float64).tiny, out=found)
    found /= found.sum(axis=1, keepdims=True)
    return found
