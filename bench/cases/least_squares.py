"""Nonlinear least squares against the faster of SciPy's methods that gets the answer."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.optimize

from bench.case import OURS, Problem, SpeedCase, Target
from bench.inputs import Array, Inputs, Shape
from bench.nist import nonlinear
from bench.residuals import THRESHOLD
from gramian.optimize import least_squares

_NIST = Path(os.environ.get("GRAMIAN_DATA", ""), "nist_nonlinear")


def _problem(fun: Any, x0: Array, aim: float | None = None, **options: Any) -> Problem:
    def solution(solver: Any, **choice: str) -> Any:
        return solver(fun, x0, **options, **choice).x

    def cost(x: Array) -> float:
        if "loss" not in options:
            return float(np.square(fun(x)).sum())
        return float((np.hypot(1, fun(x) / options["f_scale"]) - 1).sum())

    methods = ("trf", "dogbox") if options.keys() - {"jac"} else ("trf", "lm")
    peers = {name: partial(solution, scipy.optimize.least_squares, method=name) for name in methods}
    with np.errstate(all="ignore"):
        costs = {name: cost(call()) for name, call in peers.items()}
    least = aim or min(costs.values())
    calls = {name: call for name, call in peers.items() if costs[name] <= least * (1 + 1e-6)}
    calls[OURS] = partial(solution, least_squares)
    return Problem({**calls}, lambda x: THRESHOLD * abs(cost(x) / least - 1) / 1e-6)


def nist(_: Inputs, number: int) -> Problem:
    """The problem of that number in alphabetical order, from its harder start."""
    path = sorted(_NIST.glob("*.npz"))[number]
    residuals, known = nonlinear(path)
    return replace(_problem(residuals, known["start1"], float(known["rss"])), notes=(path.stem,))


def saturating(inputs: Inputs, m: int, n: int, **options: Any) -> Problem:
    """tanh(A x) against noisy targets, with its Jacobian."""
    a = inputs.arrange(inputs.rng.standard_normal((m, n)) / n**0.5)
    y = np.tanh(a @ inputs.rng.standard_normal(n)) + 0.05 * inputs.rng.standard_normal(m)
    return _problem(
        lambda x: np.tanh(a @ x) - y,
        np.full(n, 0.1),
        jac=lambda x: (1 - np.tanh(a @ x) ** 2)[:, None] * a,
        **options,
    )


def _nist_shapes(inputs: Inputs) -> list[Shape]:
    numbers = (2, 5, 8, 14, 15, 18, 24, 26)
    return [{"number": number} for number in numbers[: 2 if inputs.settings.quick else None]]


def _shapes(inputs: Inputs) -> list[Shape]:
    sizes = [(90, 5), (20_000, 12), (900, 110)]
    return [{"m": m, "n": n} for m, n in sizes[: 1 if inputs.settings.quick else None]]


_bounded = partial(saturating, bounds=(-1, 1))
_robust = partial(saturating, loss="soft_l1", f_scale=0.05)
CASES = [
    SpeedCase("least_squares/plain", saturating, _shapes, Target(2)),
    SpeedCase("least_squares/bounded", _bounded, _shapes, Target(2)),
    SpeedCase("least_squares/robust", _robust, _shapes, Target(2)),
]
if _NIST.is_dir():
    CASES.append(SpeedCase("least_squares/nist", nist, _nist_shapes, Target(2)))
