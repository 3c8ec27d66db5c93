"""The problem as the methods see it: free variables u, an objective and rows, all of size 1.

The Lagrangian is value - multipliers @ rows.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gramian._algebra import product
from gramian._arrays import Array
from gramian.optimize._constrained._constraints import Constraints
from gramian.optimize._differences import EPSILON
from gramian.optimize._objective import Objective, Point
from gramian.optimize.proximal import Box


def largest(a: Array) -> float:
    return float(np.maximum.reduce(np.abs(a), None, initial=0))


def inner(a: Array, b: Array) -> float:
    return float(np.add.reduce(a * b, None))


def uneven(n: int) -> Array:
    """Shares for a move that lies along no valley, and on no plane of symmetry."""
    return np.asarray(1 + np.cos(2.4 * np.arange(n)) / 2)


@dataclass(eq=False)
class Iterate:
    """`point` and `values` are in the user's units. The derivatives come once it is accepted."""

    point: Point
    values: Array
    u: Array
    value: float
    rows: Array
    gradient: Any = None
    jacobian: Any = None
    multipliers: Any = None
    step: float = 0.0

    def lagrangian_gradient(self, multipliers: Array) -> Array:
        return np.asarray(self.gradient - product(self.jacobian.T, multipliers))

    def terms(self, multipliers: Array) -> Array:
        """The size of what cancels in that."""
        return np.asarray(np.abs(self.gradient) + product(abs(self.jacobian.T), abs(multipliers)))


class Scaled:
    """Starts at `x`. If `is_interior`, the objective is called only inside the inequalities."""

    def __init__(
        self,
        objective: Objective,
        constraints: Constraints,
        box: Box,
        x: Array,
        tol: float,
        is_interior: bool,
    ) -> None:
        self.objective, self.constraints, self.tol = objective, constraints, tol
        self.equalities, self.violations = constraints.equalities, constraints.violations
        self._x, self.is_interior = x, is_interior
        self.free = np.flatnonzero(box.lower < box.upper)
        self.lower, self.upper = box.lower[self.free], box.upper[self.free]
        self.units, self.row_units = np.ones(len(self.free)), np.ones(constraints.count)
        self.value_unit = 1.0
        self.start = start = self.at(x[self.free])
        self.is_finite = self.differentiate(start)
        start.multipliers = np.zeros(constraints.count)
        self.met_nan = False  # in the last line search

    def position(self, u: Array) -> Array:
        x = self._x.copy()
        x[self.free] = np.minimum(np.maximum(u, self.lower), self.upper) * self.units
        return x

    def at(self, u: Array) -> Iterate:
        x = self.position(u)
        u = x[self.free] / self.units
        values = self.constraints.values(x)
        rows = self.constraints.rows(values) / self.row_units
        is_barred = self.is_interior and not (rows[self.equalities :] > 0).all()
        point = Point(x, np.inf) if is_barred else self.objective.at(x)
        return Iterate(point, values, u, point.value / self.value_unit, rows)

    def differentiate(self, it: Iterate) -> bool:
        """Returns whether everything is finite."""
        if not (np.isfinite(it.value) and np.isfinite(it.rows).all()):
            return False
        it.gradient = self.objective.gradient(it.point)[self.free] * self.units / self.value_unit
        jacobian = self.constraints.jacobian(it.point.x, it.values)[:, self.free]
        it.jacobian = jacobian * self.units / self.row_units[:, None]
        return bool(np.isfinite(it.gradient).all() and np.isfinite(it.jacobian).all())

    def hessian(self, it: Iterate) -> Array:
        """Of the Lagrangian."""
        bends = self.constraints.hessian(it.point.x, self.user_multipliers(it.multipliers))
        matrix = (self.objective.hessian(it.point) + bends)[np.ix_(self.free, self.free)]
        return np.asarray(matrix * (self.units / self.value_unit) * self.units[:, None])

    def user_multipliers(self, multipliers: Array) -> Array:
        return np.asarray(multipliers * self.value_unit / self.row_units)

    def is_short(self, it: Iterate, p: Array) -> bool:
        """Beside u and beside the way that it has come, so that no offset counts."""
        travel = largest(it.u - self.start.u)
        return largest(p) <= 10 * self.tol * min(travel, max(largest(it.u), 1e-3 * travel))

    def is_feasible(self, it: Iterate) -> bool:
        sizes = max(self.tol, 1e-9) * np.clip(np.abs(it.u), 0.1, 1) + 100 * EPSILON * np.abs(it.u)
        allowed = product(np.abs(it.jacobian), sizes) + 100 * EPSILON
        return bool((self.violations(it.rows) <= allowed).all())

    def adopt(self, units: Array, value_unit: float, row_units: Array) -> None:
        """Change from the user's units. Those of x must be powers of two, for u to be exact."""
        self.units, self.value_unit, self.row_units = units, value_unit, row_units
        self.lower, self.upper, it = self.lower / units, self.upper / units, self.start
        it.u, it.value, it.rows = it.u / units, it.value / value_unit, it.rows / row_units
        it.gradient = it.gradient * units / value_unit
        it.jacobian = it.jacobian * units / row_units[:, None]
