"""Multilayer perceptrons, at equal epochs and with a test score no worse than the peer's.

The peer gets scaled data, without which it fits badly, and so do we.
"""

import warnings
from functools import partial
from typing import Any

import numpy as np
import sklearn.neural_network
from sklearn.exceptions import ConvergenceWarning

from bench.case import OURS, Problem, SpeedCase, Target
from bench.datasets import load, named
from bench.inputs import Inputs
from bench.residuals import THRESHOLD
from gramian import neural_network

_LIBRARIES = {OURS: neural_network, "sklearn": sklearn.neural_network}
_EPOCHS = {"mnist": 10, "tiny": 200, "wine": 50, "housing": 10, "a9a": 3, "sms": 2}
_REGRESSION_SETS = ("wine", "housing")
_SEED_NOISE = 0.01  # in the test score


def _split(inputs: Inputs, name: str) -> tuple[str, Any, Any, Any, Any]:
    is_regression = name in _REGRESSION_SETS
    data = load(inputs, name, "numbers" if is_regression else "classes")
    x = data.x / 255 if name == "mnist" else data.standardized().x
    y = (data.y - data.y.mean()) / data.y.std() if is_regression else data.y
    test = np.arange(data.rows) % 5 == 0
    train = x[~test] if data.is_sparse else inputs.arrange(x[~test])
    return "MLPRegressor" if is_regression else "MLPClassifier", train, y[~test], x[test], y[test]


def _fit(model: Any, x: Any, y: Any) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        return model.fit(x, y)


def fit(inputs: Inputs, data: str, **settings: Any) -> Problem:
    kind, x, y, x_test, y_test = _split(inputs, data)
    settings = {"max_iter": _EPOCHS[data], "n_iter_no_change": np.inf, "random_state": 0} | settings
    calls = {
        library: partial(_fit, getattr(module, kind)(**settings), x, y)
        for library, module in _LIBRARIES.items()
    }
    scores = {library: call().score(x_test, y_test) for library, call in calls.items()}
    return Problem(
        {**calls},
        lambda model: (
            THRESHOLD * max(scores["sklearn"] - model.score(x_test, y_test), 0) / _SEED_NOISE
        ),
        notes=tuple(f"{library} scores {score:.4f}" for library, score in scores.items()),
    )


def predict(inputs: Inputs, data: str, rows: int | None = None) -> Problem:
    kind, x, y, *_ = _split(inputs, data)
    ours, peer = (_fit(getattr(m, kind)(max_iter=1), x, y) for m in _LIBRARIES.values())
    peer.coefs_, peer.intercepts_, x = ours.coefs_, ours.intercepts_, x[:rows]
    method = "predict" if kind == "MLPRegressor" else "predict_proba"
    calls = {OURS: partial(getattr(ours, method), x), "sklearn": partial(getattr(peer, method), x)}
    expected = calls["sklearn"]()
    return Problem(
        {**calls}, lambda found: float(np.abs(found - expected).max() / np.finfo(x.dtype).eps)
    )


_wide = partial(fit, hidden_layer_sizes=(700, 700), max_iter=2)
_lbfgs = partial(fit, solver="lbfgs", max_iter=30)

CASES = [
    SpeedCase("models/network/mnist", fit, named("mnist"), Target(2.5)),
    SpeedCase("models/network/small", fit, named("tiny", "wine", "housing"), Target(2.5)),
    SpeedCase("models/network/sparse", fit, named("a9a", "sms"), Target(2.5)),
    SpeedCase("models/network/wide", _wide, named("mnist"), Target(2)),
    SpeedCase("models/network/lbfgs", _lbfgs, named("tiny", "mnist"), Target(2)),
    SpeedCase("models/network/predict", predict, named("housing", "mnist", "sms"), Target(2)),
    SpeedCase(
        "models/network/one_row", partial(predict, rows=1), named("tiny", "mnist"), Target(2)
    ),
]
