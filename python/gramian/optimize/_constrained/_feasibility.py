"""Finding a point that meets the constraints, by least squares on their violations."""

import numpy as np

from gramian._algebra import product
from gramian._arrays import Array
from gramian.optimize._constrained._constraints import Constraints
from gramian.optimize._constrained._scaled import uneven
from gramian.optimize._least_squares import least_squares
from gramian.optimize.proximal import Box


class Restoration:
    """From `x`, where the constraints must be finite. The objective is never called."""

    def __init__(self, constraints: Constraints, box: Box, x: Array) -> None:
        self._constraints, self._box, self.x = constraints, box, x
        self._free = box.lower < box.upper
        self._sizes = np.minimum(np.where(x == 0, 1, np.abs(x)), box.upper - box.lower)
        self._units = self._row_sizes(x, self._sizes)

    def feasible(self) -> bool:
        """Move `x`, and return whether it then meets the constraints."""
        # Off the start too, which may be a maximum of the violation: the centre of a sphere.
        for shake in (0, 0.01, -0.5):
            shares = shake * uneven(len(self.x))
            x = self._fit(self._box.project(self.x + shares * self._sizes), 0)
            misses = self._misses(x, 0)
            is_met = (np.abs(misses) <= 1e-11 * self._row_sizes(x, np.abs(x)) / self._units).all()
            is_met |= np.abs(misses).max(initial=0) <= 1e-13
            if is_met or np.square(misses).sum() < np.square(self._misses(self.x, 0)).sum():
                self.x = x
            if is_met:
                return True
        return False

    def interior(self) -> bool:
        """The same, strictly inside every inequality and bound, and if possible well inside."""
        for margin in (1e-2, 1e-4, 1e-6, 1e-9):
            inset = margin * self._sizes
            box = Box(self._box.lower + inset, self._box.upper - inset)
            x = box.project(self.x)
            if self._is_inside(x, 1e-9) or self._is_inside(
                x := self._fit(x, margin, box), margin / 10
            ):
                self.x = x
                return True
        return False

    def _is_inside(self, x: Array, margin: float) -> bool:
        return not self._misses(x, margin)[self._constraints.equalities :].any()

    def _row_sizes(self, x: Array, sizes: Array) -> Array:
        values = self._constraints.values(x)
        effects = product(np.abs(self._constraints.jacobian(x, values)), sizes)
        effects = np.fmax(effects, np.abs(self._constraints.rows(values)))
        return np.where((effects > 0) & (effects < np.inf), effects, 1)

    def _misses(self, x: Array, margin: float) -> Array:
        constraints = self._constraints
        rows = constraints.rows(constraints.values(x)) / self._units
        return np.asarray(
            np.minimum(rows - margin * (constraints.floors == 0), -constraints.floors)
        )

    def _fit(self, x: Array, margin: float, box: Box | None = None) -> Array:
        box, free, constraints = box or self._box, self._free, self._constraints

        def placed(values: Array) -> Array:
            moved = x.copy()
            moved[free] = values
            return moved

        def jacobian(values: Array) -> Array:
            at = placed(values)
            counts = (self._misses(at, margin) != 0) | (constraints.floors < 0)
            whole = constraints.jacobian(at, constraints.values(at))
            return np.asarray(whole[:, free] * (counts / self._units)[:, None])

        if not (free.any() and constraints.count and np.isfinite(self._misses(x, margin)).all()):
            return x
        limits = box.lower[free], box.upper[free]
        fit = least_squares(
            lambda values: self._misses(placed(values), margin),
            x[free],
            jacobian,
            limits,
            max_nfev=200,
        )
        return placed(fit.x)
