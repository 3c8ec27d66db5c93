"""Distances, kernels, KernelRidge and Nystroem, against scikit-learn.

scikit-learn-intelex has its own cosine distances, and leaves the rest of these to scikit-learn.
"""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
import sklearn.kernel_approximation
import sklearn.kernel_ridge
import sklearn.metrics.pairwise

from bench.case import OURS, Problem, SpeedCase, Target
from bench.datasets import Data, load, named
from bench.inputs import Inputs, Shape, Shapes
from bench.residuals import THRESHOLD
from gramian.kernel_approximation import Nystroem
from gramian.kernel_ridge import KernelRidge
from gramian.metrics import pairwise

_SETS = ("tiny", "short", "correlated", "wine", "mnist", "leukemia", "a9a", "news")
_SLOW_PEER_ROWS = {"manhattan_distances": 600, "laplacian_kernel": 600}


def _first_rows(inputs: Inputs, name: str, most: int) -> Data:
    d = load(inputs, name, "numbers")
    rows = round(most * inputs.rng.uniform(0.9, 1.1))
    x = d.x[:rows] if d.is_sparse else inputs.arrange(d.x[:rows])
    return Data(name, x / 255 if name == "mnist" else x, d.y[:rows])


def _distance_from(expected: Any, x: Any, view: Callable[[Any], Any]) -> Callable[[Any], float]:
    """The peer is the reference, so the slack is that of its cancelling distances."""
    wanted = view(expected).copy()
    slack = (1e-6 if x.dtype == np.float64 else 1e-2) * np.abs(wanted).max()
    return lambda found: THRESHOLD * float(np.abs(view(found) - wanted).max() / slack)


def _some_rows(a: Any) -> Any:
    return a[:: 1 + a.shape[0] // 50]


def all_pairs(function: str, inputs: Inputs, data: str, arguments: int) -> Problem:
    x = _first_rows(inputs, data, _SLOW_PEER_ROWS.get(function, 1800)).x
    given = (x, x.copy())[:arguments]
    calls: dict[str, Callable[[], Any]] = {
        OURS: partial(getattr(pairwise, function), *given),
        "sklearn": partial(getattr(sklearn.metrics.pairwise, function), *given),
    }
    if function == "cosine_distances" and isinstance(x, np.ndarray) and find_spec("sklearnex"):
        intelex = import_module("sklearnex.metrics").pairwise_distances
        calls["sklearnex"] = partial(intelex, *given, metric="cosine")
    return Problem(calls, _distance_from(calls["sklearn"](), x, _some_rows))


def kernel_ridge(kernel: str, inputs: Inputs, data: str, step: str) -> Problem:
    d = _first_rows(inputs, data, 2000)
    ours, peer = KernelRidge(kernel=kernel), sklearn.kernel_ridge.KernelRidge(kernel=kernel)
    ours.fit(d.x, d.y), peer.fit(d.x, d.y)
    if step == "fit":
        calls = {OURS: partial(ours.fit, d.x, d.y), "sklearn": partial(peer.fit, d.x, d.y)}
        return Problem({**calls}, _distance_from(peer, d.x, lambda model: model.dual_coef_))
    new = d.x.copy()
    calls = {OURS: partial(ours.predict, new), "sklearn": partial(peer.predict, new)}
    return Problem({**calls}, _distance_from(peer.predict(new), d.x, np.asarray))


def nystroem(inputs: Inputs, data: str, step: str) -> Problem:
    x = _first_rows(inputs, data, 10_000).x
    options: dict[str, Any] = {"n_components": min(100, x.shape[0] // 2), "random_state": 0}
    ours, peer = Nystroem(**options).fit(x), sklearn.kernel_approximation.Nystroem(**options).fit(x)

    def products(result: Any) -> Any:
        z = result.transform(_some_rows(x)) if step == "fit" else _some_rows(result)
        return z @ z.T

    calls = {OURS: partial(getattr(ours, step), x), "sklearn": partial(getattr(peer, step), x)}
    return Problem({**calls}, _distance_from(calls["sklearn"](), x, products))


def _each(key: str, *values: Any) -> Shapes:
    def shapes(inputs: Inputs) -> list[Shape]:
        return [{**shape, key: value} for shape in named(*_SETS)(inputs) for value in values]

    return shapes


def _pairs(function: str, target: Target) -> SpeedCase:
    name = f"kernels/pairwise/{function}"
    return SpeedCase(name, partial(all_pairs, function), _each("arguments", 1, 2), target)


CASES = [
    *(_pairs(f"{name}_distances", Target(3)) for name in ("euclidean", "manhattan", "cosine")),
    *(
        _pairs(f"{name}_kernel", Target(3))
        for name in ("rbf", "laplacian", "polynomial", "sigmoid")
    ),
    _pairs("linear_kernel", Target(3, worst_ratio=0.9)),
    _pairs("cosine_similarity", Target(3)),
    *(
        SpeedCase(
            f"kernels/ridge/{kernel}",
            partial(kernel_ridge, kernel),
            _each("step", "fit", "predict"),
            Target(3),
        )
        for kernel in ("rbf", "linear")
    ),
    SpeedCase("kernels/nystroem", nystroem, _each("step", "fit", "transform"), Target(3)),
]
