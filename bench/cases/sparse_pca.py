"""SparsePCA against both of scikit-learn's methods, to an objective no worse than theirs.

"lars" is the slower method, often by minutes, and is left out where the data is not small.
"""

from functools import partial
from typing import Any

import numpy as np
import sklearn.decomposition

from bench.case import OURS, Problem, SpeedCase, Target
from bench.datasets import load, named
from bench.inputs import Array, Inputs, fixed
from bench.residuals import THRESHOLD
from gramian.decomposition import SparsePCA

# Components and alpha, for standardized columns.
_SETTINGS = {"wine": (5, 1.0), "housing": (4, 10.0), "leukemia": (3, 3.0)}
_SMALL = 2_000
_MOST_COLUMNS = 1_000  # The peer solves a lasso for each, from Python.


def _contest(x: Array, count: int, alpha: float) -> Problem:
    peer = partial(sklearn.decomposition.SparsePCA, count, alpha=alpha, random_state=0)
    calls = {OURS: partial(SparsePCA(count, alpha=alpha).fit, x)}
    for method in ("cd", "lars") if x.size <= _SMALL else ("cd",):
        calls[f"sk-{method}"] = partial(peer(method=method).fit, x)
    aim, slack = calls["sk-cd"]().error_[-1], 1e-7 if x.dtype == np.float64 else 1e-4

    def excess(allowed: float, model: Any) -> float:
        return THRESHOLD * max(float(model.error_[-1] / aim - 1), 0) / allowed

    return Problem({**calls}, partial(excess, slack), peer_residual=partial(excess, 1e-2))


def real(inputs: Inputs, data: str) -> Problem:
    x = load(inputs, data, "numbers").standardized().x
    return _contest(inputs.arrange(x[:, :_MOST_COLUMNS]), *_SETTINGS[data])


def planted(inputs: Inputs, m: int, n: int) -> Problem:
    count, rng = min(n // 3, 8), inputs.rng
    components = rng.standard_normal((count, n)) * (rng.random((count, n)) < 0.2)
    x = rng.standard_normal((m, count)) @ components + 0.3 * rng.standard_normal((m, n))
    return _contest(inputs.arrange(x), count, 0.1 * m**0.5)


_TARGET = Target(mean_ratio=5, worst_ratio=5)
CASES = [
    SpeedCase("models/sparse_pca/real", real, named(*_SETTINGS), _TARGET),
    SpeedCase(
        "models/sparse_pca/planted",
        planted,
        fixed((30, 10), (3_000, 60), (15_000, 80), (100, 700), (400, 400)),
        _TARGET,
    ),
]
