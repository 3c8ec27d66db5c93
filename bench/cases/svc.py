"""SVC against scikit-learn and scikit-learn-intelex, at a dual objective no worse than theirs."""

import importlib
import importlib.util
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
from sklearn.datasets import make_classification
from sklearn.metrics.pairwise import rbf_kernel

from bench.case import OURS, Problem, SpeedCase, Target
from bench.datasets import REAL, load, named
from bench.inputs import Inputs, Shape
from bench.residuals import THRESHOLD

_GENERATED = {"100": (100, 2), "1000": (1000, 2), "classes": (2000, 6), "10000": (10_000, 2)}
_ROWS = 10_000
# Beyond this, scikit-learn takes seconds, and several times as long as scikit-learn-intelex.
_LIBSVM_ROWS = 2500


def _data(inputs: Inputs, name: str) -> tuple[Any, Any]:
    if name in REAL:
        data = load(inputs, name, "classes")
        data = data.standardized() if name == "wine" else data
        return data.x[:_ROWS], data.y[:_ROWS]
    (rows, classes), seed = _GENERATED[name], int(inputs.rng.integers(1 << 30))
    x, y = make_classification(rows, 30, n_informative=12, n_classes=classes, random_state=seed)
    return inputs.arrange(x), y


def _models(rows: int) -> dict[str, Any]:
    names = [name for name in (OURS, "sklearn", "sklearnex") if importlib.util.find_spec(name)]
    if rows > _LIBSVM_ROWS and "sklearnex" in names:
        names.remove("sklearn")
    return {name: importlib.import_module(f"{name}.svm").SVC() for name in names}


def _objective(gamma: float, x: Any, y: Any, model: Any) -> float:
    coef = model.dual_coef_
    coef = np.asarray(coef.toarray() if hasattr(coef, "toarray") else coef, np.float64)
    labels = np.searchsorted(model.classes_, y[model.support_])
    vectors, total = x[model.support_].astype(np.float64), 0.0
    for a, b in combinations(range(len(model.classes_)), 2):
        beta = (labels == a) * coef[b - 1] + (labels == b) * coef[a]
        used = np.flatnonzero(beta)
        total += beta[used] @ rbf_kernel(vectors[used], gamma=gamma) @ beta[used] / 2
        total -= np.abs(beta).sum()
    return total


def fit(inputs: Inputs, data: str) -> Problem:
    x, y = _data(inputs, data)
    models = _models(len(y))
    objective = partial(_objective, models[OURS].fit(x, y)._gamma, x, y)
    aim = min(objective(model.fit(x, y)) for name, model in models.items() if name != OURS)
    slack = 1e-9 if x.dtype == np.float64 else 1e-5
    return Problem(
        {name: partial(model.fit, x, y) for name, model in models.items()},
        lambda model: THRESHOLD * max(1 - objective(model) / aim, 0) / slack,
        peer_residual=lambda model: 0.0,
    )


def predict(inputs: Inputs, data: str, rows: int = 5000) -> Problem:
    x, y = _data(inputs, data)
    models = _models(len(y) if rows > 1 else 0)
    calls = {name: partial(model.fit(x, y).predict, x[:rows]) for name, model in models.items()}
    expected = list(calls.values())[-1]()
    return Problem({**calls}, lambda found: THRESHOLD * float(np.mean(found != expected)) / 0.005)


def _shapes(inputs: Inputs) -> list[Shape]:
    shapes: list[Shape] = [{"data": name} for name in _GENERATED]
    real = named("wine", "mnist", "sms", "a9a")(inputs)
    return shapes[:2] if inputs.settings.quick else [*shapes, *real]


CASES = [
    SpeedCase("models/svc/fit", fit, _shapes, Target(3)),
    SpeedCase("models/svc/predict", predict, _shapes, Target(3)),
    SpeedCase("models/svc/one_row", partial(predict, rows=1), lambda i: _shapes(i)[:3], Target(3)),
]
