"""What a model costs beyond its arithmetic: time on tiny data, and memory on tall data."""

import importlib
from functools import partial
from typing import Any

import numpy as np

from bench import datasets
from bench.case import OURS, MemoryCase, Problem, SpeedCase, Target
from bench.inputs import Inputs, Shape, Shapes
from bench.residuals import THRESHOLD

_CLASSIFIERS = ("LogisticRegression", "LinearSVC")
_LIBRARIES = (OURS, "sklearn")
# One minus the score. The noise in the targets leaves about 0.2.
_MOST_ERROR = 0.5


def _model(library: str, name: str) -> Any:
    module = importlib.import_module(
        f"{library}.{'svm' if name == 'LinearSVC' else 'linear_model'}"
    )
    return getattr(module, name)(**({"alpha": 0.01} if name == "Lasso" else {}))


def _task(name: str) -> datasets.Task:
    return "classes" if name in _CLASSIFIERS else "numbers"


def _fits(name: str, x: Any, y: Any) -> Problem:
    calls = {library: partial(_model(library, name).fit, x, y) for library in _LIBRARIES}
    return Problem({**calls}, lambda model: THRESHOLD * (1 - model.score(x, y)) / _MOST_ERROR)


def small_fit(inputs: Inputs, model: str) -> Problem:
    data = datasets.load(inputs, "tiny", _task(model))
    return _fits(model, data.x, data.y)


def predict_row(inputs: Inputs, model: str) -> Problem:
    """Give the peer our coefficients, so that both must predict the same."""
    data = datasets.load(inputs, "tiny", _task(model))
    ours, peer = (_model(library, model).fit(data.x, data.y) for library in _LIBRARIES)
    peer.coef_, peer.intercept_, row = ours.coef_, ours.intercept_, data.x[:1].copy()
    expected, eps = peer.predict(row), np.finfo(row.dtype).eps
    calls = {OURS: partial(ours.predict, row), "sklearn": partial(peer.predict, row)}
    return Problem({**calls}, lambda found: float(np.abs(found - expected).max() / eps))


def tall_fit(inputs: Inputs, model: str, m: int, n: int) -> Problem:
    x = inputs.general(m, n)
    return _fits(model, x, datasets.targets(inputs.rng, x, _task(model)))


def _models(**sizes: int) -> Shapes:
    def shapes(inputs: Inputs) -> list[Shape]:
        names = ["Ridge", "LogisticRegression"]
        if not inputs.settings.quick:
            names += ["LinearRegression", "Lasso", "LinearSVC", "SGDRegressor"]
        return [{"model": name, **sizes} for name in names]

    return shapes


CASES = [
    SpeedCase("models/small_fit", small_fit, _models(), Target(mean_ratio=10)),
    SpeedCase("models/predict_row", predict_row, _models(), Target(mean_ratio=10)),
    MemoryCase(
        "models/memory", tall_fit, _models(m=150_000, n=100), 0.25, workspace_bytes=0, peers=()
    ),
]
