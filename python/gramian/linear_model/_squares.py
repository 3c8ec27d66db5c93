"""The kernels' solvers for squared loss, a target or a path at a time."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from gramian._arrays import Array
from gramian._data import Features, shape_of
from gramian._native import kernels

NO_FOLDS = np.zeros(0, dtype=np.int64)
_POSITIVE_TOL = 1e-12  # nonnegative fits stand in for direct ones, so they run to the end


class Path(NamedTuple):
    """Fits to one target. The arrays but `history` have an entry for each penalty."""

    coef: Array
    intercept: Array
    gaps: Array
    sweeps: Array
    held_out_errors: Array
    outcome: str
    method: str
    history: Array


class Descent(NamedTuple):
    """Coordinate descent, with its constraint and its stopping rule."""

    positive: bool
    tol: float
    max_iter: int
    on_iteration: Callable[[float], object] | None = None

    def follow(
        self,
        problem: "kernels.ElasticNet",
        alphas: Array,
        l1_ratio: float,
        start: Array,
        held_out: int = -1,
    ) -> Path:
        """Fit each penalty in turn, to the rows outside fold `held_out`."""
        coef, intercept = np.zeros((len(alphas), len(start))), np.zeros(len(alphas))
        coef[0] = start
        l1, l2 = alphas * float(l1_ratio), alphas * (1.0 - l1_ratio)
        report, table = problem.solve(l1, l2, self.positive, held_out, coef, intercept, *self[1:])
        return Path(coef, intercept, table[:, 0], table[:, 1], table[:, 2], *report)


class Solution(NamedTuple):
    """Ridge fits, with a row of `coef` for each target."""

    coef: Array
    intercept: Array
    outcomes: list[str]
    method: str
    steps: list[int]
    history: Array | list[Array]  # empty after a direct method
    diagnosis: Any = None


def total_weight(x: Features, weights: Array | None) -> float:
    return shape_of(x)[0] if weights is None else float(weights.sum())


def each_target(y: Array) -> Any:
    return (y,) if y.ndim == 1 else y.T


def solve_ridge(
    x: Features,
    y: Array,
    weights: Array | None,
    fit_intercept: bool,
    alpha: float | Array,
    tol: float,
    max_iter: int | None,
    diagnose: bool = False,
) -> Solution:
    """Minimize Σ weight (y - score)² + alpha ‖w‖². Targets with one alpha share a factorization."""
    targets, columns = 1 if y.ndim == 1 else y.shape[1], shape_of(x)[1]
    coef, intercept = np.zeros((targets, columns)), np.zeros(targets)
    max_iter = max_iter or 10_000 + 10 * columns
    if not isinstance(alpha, np.ndarray):
        (outcome, method, history), diagnosis = kernels.fit_ridge(
            x, y, weights, fit_intercept, alpha, coef, intercept, tol, max_iter, diagnose
        )
        steps = [len(history) or 1] * targets
        return Solution(coef, intercept, [outcome], method, steps, history, diagnosis)
    outcomes, counts, methods, histories = [], np.zeros(targets, dtype=int), set(), []
    for value in np.unique(alpha):
        own = alpha == value
        part = solve_ridge(x, y[:, own], weights, fit_intercept, value, tol, max_iter)
        coef[own], intercept[own], counts[own] = part.coef, part.intercept, part.steps
        outcomes += part.outcomes
        methods.add(part.method)
        histories += [np.asarray(part.history)] if len(part.history) else []
    method = ", ".join(sorted(methods))
    return Solution(coef, intercept, outcomes, method, counts.tolist(), histories)


def solve_positive_ridge(
    x: Features,
    y: Array,
    weights: Array | None,
    fit_intercept: bool,
    alpha: float | Array,
    tol: float,
    max_iter: int | None,
) -> Solution:
    """Minimize the same over w ≥ 0."""
    descent = Descent(True, min(tol, _POSITIVE_TOL), max_iter or 10_000)
    targets, start, weight = each_target(y), np.zeros(shape_of(x)[1]), total_weight(x, weights)
    paths = []
    for target, own in zip(targets, np.broadcast_to(alpha, len(targets)), strict=True):
        problem = kernels.ElasticNet(x, target, weights, fit_intercept, NO_FOLDS, 1)
        paths.append(descent.follow(problem, np.array([own / weight]), 0.0, start))
    histories = [2 * weight * path.history for path in paths]
    return Solution(
        np.concatenate([path.coef for path in paths]),
        np.concatenate([path.intercept for path in paths]),
        [path.outcome for path in paths],
        paths[0].method,
        [int(path.sweeps[0]) for path in paths],
        histories[0] if len(paths) == 1 else histories,
    )
