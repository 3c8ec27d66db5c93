"""Quadratic programs against OSQP and Clarabel; linear ones and least squares against SciPy."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
import scipy.optimize
import scipy.sparse

import gramian.optimize
from bench.case import OURS, Problem, SpeedCase, Target
from bench.inputs import Array, Inputs, Shape, Shapes
from bench.residuals import THRESHOLD

_TOLERANCE = 1e-8
_CLARABEL_UP_TO = 400  # by then it takes three times as long as OSQP


def _osqp(p: Any, q: Array, rows: Any, lower: Array, upper: Array) -> Any:
    solver = import_module("osqp").OSQP()
    precision = {"eps_abs": _TOLERANCE, "eps_rel": _TOLERANCE, "max_iter": 10**6}
    solver.setup(p, q, rows, lower, upper, verbose=False, **precision)
    return solver.solve(raise_error=True)


def _clarabel(p: Any, q: Array, rows: Any, limits: Array, equalities: int) -> Any:
    clarabel = import_module("clarabel")
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    cones = [clarabel.ZeroConeT(equalities), clarabel.NonnegativeConeT(len(limits) - equalities)]
    return clarabel.DefaultSolver(p, q, rows, limits, cones, settings).solve()


def quadratic(inputs: Inputs, n: int, rows: str) -> Problem:
    """Within a box, and under `rows` too. The peers get their sparse matrices ready made."""
    m, p = (n, n // 10) if rows == "dense" else (0, 0)
    root, g, a = inputs.general(n, n), inputs.general(m, n), inputs.general(p, n)
    inside, q = inputs.rng.uniform(-0.5, 0.5, n), inputs.rng.standard_normal(n)
    curvature, h, b = root.T @ root / n, g @ inside + inputs.rng.random(m), a @ inside
    ones, eye, csc = np.ones(n), np.eye(n), scipy.sparse.csc_matrix
    upper = csc(np.triu(curvature), dtype=float)
    ranges = csc(np.r_[a, g, eye]), np.r_[b, np.full(m, -np.inf), -ones], np.r_[b, h, ones]
    cones = csc(np.r_[a, g, eye, -eye]), np.r_[b, h, ones, ones], p
    calls: dict[str, Callable[[], Any]] = {
        OURS: partial(gramian.optimize.solve_qp, curvature, q, g, h, a, b, -1, 1),
        "osqp": partial(_osqp, upper, q, *ranges),
        "clarabel": partial(_clarabel, upper, q, *cones),
    }
    if n > _CLARABEL_UP_TO:
        del calls["clarabel"]

    def objective(result: Any) -> float:
        x = np.asarray(result.x)
        return float(x @ curvature @ x / 2 + q @ x)

    aim = objective(calls.get("clarabel", calls["osqp"])())

    def residual(result: Any) -> float:
        violation = np.r_[np.abs(a @ result.x - b), g @ result.x - h, np.abs(result.x) - 1].max()
        return THRESHOLD * float(max(1 - objective(result) / aim, violation / n, 0)) / 1e-7

    return Problem(calls, residual)


def _against_scipy(name: str, objective: Callable[[Any], float], *arguments: Any) -> Problem:
    ours, theirs = getattr(gramian.optimize, name), getattr(scipy.optimize, name)
    calls: dict[str, Callable[[], Any]] = {
        OURS: partial(ours, *arguments),
        "scipy": partial(theirs, *arguments),
    }
    if name == "lsq_linear":
        calls["scipy-bvls"] = partial(theirs, *arguments, method="bvls")
    aim = min(objective(call()) for library, call in calls.items() if library != OURS)
    allowed = _TOLERANCE * max(abs(aim), 1)
    return Problem(calls, lambda result: THRESHOLD * max(objective(result) - aim, 0) / allowed)


def linear(inputs: Inputs, m: int, n: int, density: float) -> Problem:
    rng = inputs.rng
    g, a = (inputs.general(k, n) * (rng.random((k, n)) < density) for k in (m, m // 5))
    inside = rng.random(n) * (rng.random(n) < 0.5)
    c = rng.random(n) - rng.random(m) @ g
    program = c, g, g @ inside + rng.random(m), a, a @ inside
    return _against_scipy("linprog", lambda result: result.fun, *program)


def nonnegative(inputs: Inputs, m: int, n: int, kind: str) -> Problem:
    a, b = inputs.general(m, n), inputs.rng.standard_normal(m)
    if kind == "positive":
        a, b = np.abs(a), np.abs(b)
    if kind == "blur":
        distances = np.subtract.outer(np.linspace(0, 1, m), np.linspace(0, 1, n))
        a = inputs.arrange(np.exp(-((distances / 0.03) ** 2)))
        b = a @ inputs.rng.random(n) + 1e-3 * b
    return _against_scipy("nnls", lambda result: float(np.linalg.norm(a @ result[0] - b)), a, b)


def bounded(inputs: Inputs, m: int, n: int) -> Problem:
    a, b, limit = inputs.general(m, n), inputs.rng.standard_normal(m), m**-0.5
    return _against_scipy("lsq_linear", lambda result: result.cost, a, b, (-limit, limit))


def _quadratic_shapes(inputs: Inputs) -> list[Shape]:
    return [{"n": n, "rows": rows} for n in inputs.sizes(50, 1000, 3) for rows in ("none", "dense")]


def _listed(names: str, *shapes: tuple[Any, ...]) -> Shapes:
    return lambda _: [dict(zip(names.split(), shape, strict=True)) for shape in shapes]


_LINEAR = (5, 9, 1), (60, 90, 1), (110, 140, 0.03), (250, 400, 0.06), (200, 300, 1), (1500, 30, 1)
_SIZES = (6, 4), (50, 20), (130, 300), (300, 200), (3000, 60), (1100, 700)
_NONNEGATIVE = [(*size, kind) for size in _SIZES for kind in ("normal", "positive", "blur")]

CASES = [
    SpeedCase("linprog", linear, _listed("m n density", *_LINEAR), Target(1)),
    SpeedCase("nnls", nonnegative, _listed("m n kind", *_NONNEGATIVE), Target(2)),
    SpeedCase("lsq_linear", bounded, _listed("m n", (20, 6), (300, 120), (2000, 200)), Target(2)),
]
if find_spec("osqp") and find_spec("clarabel"):
    CASES.append(SpeedCase("solve_qp", quadratic, _quadratic_shapes, Target(2, worst_ratio=2)))
