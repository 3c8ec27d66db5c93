"""Steps p on the model g @ p + p @ B @ p / 2, under the rows linearized: rows + J @ p."""

from typing import NamedTuple

import numpy as np

from gramian._algebra import product
from gramian._arrays import Array
from gramian.linalg import eigh, svd
from gramian.optimize._constrained._scaled import Iterate, Scaled, largest
from gramian.optimize._programs._qp import solve_qp


class Step(NamedTuple):
    p: Array
    multipliers: Array


def _quadratic_program(
    scaled: Scaled, hessian: Array | None, g: Array, j: Array, rows: Array, low: Array, high: Array
) -> Step | None:
    """Variables beyond u are slacks, and are dropped from the answer."""
    k = scaled.equalities
    try:
        found = solve_qp(hessian, g, -j[k:], rows[k:], -j[:k], rows[:k], low, high, tol=1e-10)
    except ValueError:  # rounding has made the model indefinite, or it has overflowed
        return None
    if found.x is None or not (found.success or abs(found.gap) <= 1e-6 * (1 + abs(found.fun))):
        return None
    return Step(found.x[: len(scaled.units)], np.concatenate([found.y, found.z]))


def _padded(hessian: Array, slacks: int, curvature: float) -> Array:
    padded = curvature * np.eye(len(hessian) + slacks)
    padded[: len(hessian), : len(hessian)] = hessian
    return padded


def constrained_step(
    scaled: Scaled,
    it: Iterate,
    hessian: Array | None,
    rows: Array,
    limits: Array | float = np.inf,
) -> Step | None:
    """With |p| <= limits. If the rows cannot all be met, their violation gets a high price."""
    low, high = np.maximum(scaled.lower - it.u, -limits), np.minimum(scaled.upper - it.u, limits)
    price = 1e3 * max(largest(it.gradient), 1)
    step = _quadratic_program(scaled, hessian, it.gradient, it.jacobian, rows, low, high)
    if step is not None and (largest(step.multipliers) <= 1e4 * price or not len(rows)):
        return step
    slacks = np.hstack([np.eye(len(rows)), -np.eye(len(rows), scaled.equalities)])
    ones = np.ones(slacks.shape[1])
    return _quadratic_program(
        scaled,
        None if hessian is None else _padded(hessian, len(ones), 0),
        np.append(it.gradient, price * ones),
        np.hstack([it.jacobian, slacks]),
        rows,
        np.append(low, 0 * ones),
        np.append(high, np.inf * ones),
    )


def penalized_step(
    scaled: Scaled, it: Iterate, hessian: Array, rows: Array, weight: float
) -> Step | None:
    """With weight / 2 times the squared violations. Slacks keep `weight` out of the Hessian."""
    m = len(rows)
    return _quadratic_program(
        scaled,
        _padded(hessian, m, 1),
        np.append(it.gradient, np.zeros(m)),
        np.hstack([it.jacobian, np.eye(m) / weight**0.5]),
        rows,
        np.append(scaled.lower - it.u, np.full(m, -np.inf)),
        np.append(scaled.upper - it.u, np.full(m, np.inf)),
    )


def convex(hessian: Array, it: Iterate) -> Array:
    """Make a Hessian positive, if possible by changing it only across the rows that bind."""
    normals = it.jacobian[np.abs(it.multipliers) > 1e-8]
    across, size = product(normals.T, normals), max(largest(hessian), 1e-4)
    for weight in (0, 1, 10, 100, 0):
        values, vectors = eigh(hessian + weight * size * across)
        if values[0] > -1e-8 * size:
            break
    return product(vectors * np.maximum(np.abs(values), 1e-8 * size), vectors.T)


class NullSpace:
    """Newton's steps under equalities, of which some may be redundant.

    p is the shortest step onto them, and then the best along them. Curvature that is negative
    there counts as positive, and is followed downhill, so that a saddle repels.
    """

    def __init__(self, hessian: Array, jacobian: Array) -> None:
        u, values, vt = svd(jacobian)
        rank = int((values > 1e-7 * values[:1]).sum())
        self._left, self._across, along = u[:, :rank] / values[:rank], vt[:rank].T, vt[rank:].T
        curvatures, axes = eigh(product(along.T, product(hessian, along)))
        self._hessian, self._axes = hessian, product(along, axes)
        self._is_saddle = curvatures < -1e-5 * max(largest(hessian), 1)
        self._curvatures = np.maximum(np.abs(curvatures), max(1e-15 * largest(hessian), 1e-10))

    def step(self, gradient: Array, rows: Array) -> Step:
        p = -product(self._across, product(self._left.T, rows))
        moves = -product(self._axes.T, gradient + product(self._hessian, p)) / self._curvatures
        moves = np.where(self._is_saddle & (abs(moves) < 0.1), np.copysign(0.1, moves), moves)
        p = p + product(self._axes, moves / max(largest(moves) / 1e4, 1))
        forces = product(self._across.T, gradient + product(self._hessian, p))
        return Step(p, product(self._left, forces))

    def multipliers(self, gradient: Array) -> Array:
        """Those that balance the gradient best."""
        return product(self._left, product(self._across.T, gradient))
