"""The time that `minimize` spends outside the user's function, against SciPy at the same tolerance.

Each library's run is recorded once and then replayed, so that the function costs next to nothing
and every extra iteration or evaluation counts against the library that needs it.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.optimize

from bench.case import OURS, Problem, SpeedCase, Target
from bench.inputs import Inputs, Shapes
from bench.residuals import THRESHOLD
from gramian import optimize

_GTOL = 1e-5


class _Chain:
    """Unequal quartic wells, with springs between neighbours."""

    def __init__(self, rng: np.random.Generator, n: int) -> None:
        self.weights, self.centers = np.geomspace(1, 100, n), rng.uniform(-1, 1, n)

    def value_and_gradient(self, x: Any) -> tuple[float, Any]:
        e, stretch = x - self.centers, np.diff(x)
        value = np.sum(self.weights * e * e * (2 + e * e)) / 4 + np.sum(stretch * stretch) / 2
        return value, self.weights * e * (1 + e * e) - np.diff(stretch, prepend=0, append=0)

    def hessian(self, x: Any) -> Any:
        n = len(x)
        springs = np.eye(n, k=1) + np.eye(n, k=-1)
        return np.diag(self.weights * (1 + 3 * (x - self.centers) ** 2) + springs.sum(0)) - springs


def _replayed(run: Callable[..., Any], **functions: Callable[[Any], Any]) -> Callable[[], Any]:
    tapes: dict[str, list[Any]] = {name: [] for name in functions}

    def record(name: str, x: Any) -> Any:
        tapes[name].append(functions[name](x))
        return tapes[name][-1]

    run(**{name: partial(record, name) for name in functions})
    return lambda: run(**{name: partial(next, iter(tape)) for name, tape in tapes.items()})


def overhead(inputs: Inputs, n: int, method: str, peers: tuple[str, ...], limit: float) -> Problem:
    chain = _Chain(inputs.rng, n)
    functions: dict[str, Callable[[Any], Any]] = {"fun": chain.value_and_gradient}
    if method == "newton":
        functions["hess"] = chain.hessian
    common = {
        "x0": np.full(n, min(3, limit / 2)),
        "jac": True,
        "bounds": scipy.optimize.Bounds(-limit, limit) if limit < np.inf else None,
        "options": {"gtol": _GTOL} | ({"ftol": 0} if method == "L-BFGS-B" else {}),
    }
    runs = {OURS: partial(optimize.minimize, method=method)}
    runs |= {f"scipy-{peer}": partial(scipy.optimize.minimize, method=peer) for peer in peers}
    calls = {name: _replayed(partial(run, **common), **functions) for name, run in runs.items()}
    results = {name: call() for name, call in calls.items()}
    least = min(result.fun for result in results.values())

    def excess(result: Any) -> float:
        # No curvature is below 1, so this is all that the tolerance allows.
        allowed = n * _GTOL**2 + 1e-13 * least
        return float(THRESHOLD * (chain.value_and_gradient(result.x)[0] - least) / allowed)

    notes = (f"{name}: {r.nit} iterations, {r.nfev} evaluations" for name, r in results.items())
    return Problem(calls, excess, notes=tuple(notes))


def _sizes(*sizes: int) -> Shapes:
    return lambda inputs: [{"n": n} for n in sizes[: 2 if inputs.settings.quick else None]]


def _case(name: str, method: str, peers: tuple[str, ...], sizes: Shapes, limit: float) -> SpeedCase:
    build = partial(overhead, method=method, peers=peers, limit=limit)
    return SpeedCase(f"optimize/minimize/{name}", build, sizes, Target(worst_ratio=2.0))


_ALL_SIZES = _sizes(10, 100, 1000, 10_000, 100_000)
CASES = [
    _case("bfgs", "BFGS", ("BFGS",), _sizes(10, 100, 300), np.inf),
    _case("lbfgs", "L-BFGS-B", ("L-BFGS-B",), _ALL_SIZES, np.inf),
    _case("lbfgs_bounded", "L-BFGS-B", ("L-BFGS-B",), _ALL_SIZES, 0.7),
    _case("newton", "newton", ("dogleg", "trust-exact"), _sizes(10, 100, 700), np.inf),
]
