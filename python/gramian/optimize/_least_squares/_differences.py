"""Jacobians by finite differences, with steps that suit the units of each variable.

A step starts as a share of its variable. It grows if rounding drowns the change that it makes, as
near zero, and shrinks if the function bends within it, as at a large offset.
"""

import math
from collections.abc import Callable

import numpy as np

from gramian._arrays import Array
from gramian._norms import euclidean


class Differences:
    """`precision` is that of the function's values. Steps that the user fixed are not adapted."""

    def __init__(
        self,
        fun: Callable[[Array], Array],
        lower: Array,
        upper: Array,
        precision: float,
        central: bool,
        shares: Array | None = None,
    ) -> None:
        self.central = central
        self._fun, self._precision, self._shares = fun, precision, shares
        self._lower, self._upper = lower.tolist(), upper.tolist()
        self._sizes = [math.inf] * len(lower)  # over which the function is known to bend
        self._is_first = True

    def __call__(self, x: Array, f: Array) -> Array:
        share = self._precision ** (1 / 3 if self.central else 1 / 2)
        sizes = zip(np.abs(x).tolist(), self._sizes, strict=True)
        steps = [share * min(size or 1, most) for size, most in sizes]
        if self._shares is not None:
            steps = np.where(self._shares * x != 0, np.abs(self._shares * x), steps).tolist()
        columns = np.empty((len(x), len(f)))
        changes = [self._fill(columns[j], x, f, j, step) for j, step in enumerate(steps)]
        if self._shares is not None:
            return columns.T

        length = float(euclidean(f))
        if self._is_first:
            self._is_first = False
            for j, step in enumerate(steps):
                if not changes[j] <= share**0.5 * length:
                    steps[j] = self._straight_step(x, f, j, step)
                if steps[j] < step:
                    self._sizes[j] = steps[j] / share
                    changes[j] = self._fill(columns[j], x, f, j, steps[j])
        # The change of a variable that matters. Rounding is about `precision / share` of it.
        usual = max(share * length, *changes)
        for j, change in enumerate(changes):
            if change < 1e-4 * usual:
                self._amplify(columns[j], x, f, j, steps[j], change, usual)
        return columns.T

    def _offset(self, value: float, j: int, step: float) -> float:
        """A step away from zero if the bounds allow, which adds to the value without rounding."""
        step = math.copysign(max(step, 4 * math.ulp(value)), value)
        low, high = self._lower[j], self._upper[j]
        if not low < value + 2 * step < high:
            up, down = (high - value) / 3, (value - low) / 3
            step = min(abs(step), up) if up >= down else -min(abs(step), down)
        return (value + step) - value

    def _moved(self, x: Array, j: int, offset: float) -> Array:
        moved = x.copy()
        moved[j] += offset
        return self._fun(moved)

    def _fill(self, column: Array, x: Array, f: Array, j: int, step: float) -> float:
        """Write a column of the Jacobian, and return the length of the change that gave it."""
        value = x.item(j)
        h = self._offset(value, j, step)
        if h == 0:
            column[:] = 0
            return 0.0
        can_reverse = self._lower[j] < value - h < self._upper[j]
        np.subtract(self._moved(x, j, h), f, column)
        if self.central:
            if can_reverse:
                column -= self._moved(x, j, -h) - f
                column /= 2
            else:
                column[:] = 2 * column - (self._moved(x, j, 2 * h) - f) / 2
        change = float(euclidean(column))
        for side in () if change < math.inf else (h, -h) if can_reverse else (h,):
            # The function's domain may end here.
            np.subtract(self._moved(x, j, h := side), f, column)
            if (change := float(euclidean(column))) < math.inf:
                break
        column /= h
        return change

    def _straight_step(self, x: Array, f: Array, j: int, step: float) -> float:
        """Shorten a step until the function is nearly linear over it, if that can be had."""
        value, trial = x.item(j), step
        while trial > max(16 * math.ulp(value), 1e-300):
            h = self._offset(value, j, trial)
            near, far = self._moved(x, j, h), self._moved(x, j, 2 * h)
            change = euclidean(near - f)
            if change == 0:
                break
            if euclidean((far - near) - (near - f)) <= 1e-3 * change < math.inf:
                return trial if trial == step else trial / 100
            trial /= 30
        return step

    def _amplify(
        self, column: Array, x: Array, f: Array, j: int, step: float, change: float, usual: float
    ) -> None:
        size = max(abs(x.item(j)), 1)
        longest = min(1e-2 * size, self._sizes[j])
        attempt = np.empty_like(column)
        while change < 1e-4 * usual:
            if step < longest:
                growth = 1e-3 * usual / change if change else 1e4
                step = min(max(step * growth, 1e-12 * size * (not change)), longest)
            elif change < 1e-6 * usual and step < 1e-3 * usual:
                # A factor of the model has the units of the residuals. Others would overshoot.
                if 1e-6 * usual < self._fill(attempt, x, f, j, 1e-3 * usual) < 1e3 * usual:
                    column[:] = attempt
                return
            else:
                return
            change = self._fill(attempt, x, f, j, step)
            if change < math.inf:
                column[:] = attempt
