"""Derivatives by finite differences, at points that keep within the bounds."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gramian._arrays import Array
from gramian.optimize.proximal import Box

EPSILON = float(np.finfo(np.float64).eps)
_POWERS = {"2-point": 1 / 2, "3-point": 1 / 3, "cs": 1.0}
RELATIVE_STEPS: dict[str, float] = {scheme: EPSILON**power for scheme, power in _POWERS.items()}


class Differences:
    """One of SciPy's schemes, for a function whose value is a number or a vector.

    A step is relative to its variable, or if that is smaller, to the variable's typical size:
    what it was at the start, up to 1.
    """

    def __init__(
        self,
        scheme: str,
        x0: Array,
        box: Box | None = None,
        relative_step: Any = None,
        absolute_step: Any = None,
    ) -> None:
        self.scheme, self.relative_step, self.absolute_step = scheme, relative_step, absolute_step
        self.typical = np.where(x0 == 0, 1.0, np.minimum(np.abs(x0), 1.0))
        self.precision = EPSILON  # of the function's values
        self._box = box
        self._is_calibrated = scheme == "cs" or absolute_step is not None

    def steps(self, x: Array) -> Array:
        if self.absolute_step is not None:
            return np.asarray(np.maximum(self.absolute_step, 2 * EPSILON * np.abs(x)))
        relative = self.relative_step
        if relative is None:
            relative = self.precision ** _POWERS[self.scheme]
        return np.asarray(relative * np.maximum(np.abs(x), self.typical))

    def derivative(self, function: Callable[[Array], Any], x: Array, value: Any) -> Array:
        """The gradient or Jacobian at x, where `function` is `value`."""
        rows = self._rows(function, x, value, np.arange(len(x)))
        # A start such as 1e-12 may only mean "nearly zero", and then rounding hides its step.
        while not self._is_calibrated:
            changes = np.abs(rows).reshape(len(x), -1).max(axis=1, initial=0) * self.steps(x)
            noise = self.precision**0.75 * np.abs(value).max(initial=0)
            hidden = np.flatnonzero((changes <= noise) & (self.typical < 1))
            if hidden.size:
                self.typical[hidden] = np.minimum(1e3 * self.typical[hidden], 1.0)
                rows[hidden] = self._rows(function, x, value, hidden)
            self._is_calibrated = not hidden.size
        return rows.T

    def _rows(self, function: Callable[[Array], Any], x: Array, value: Any, which: Array) -> Array:
        def moved(i: int, to: Any) -> Any:
            point = x.astype(type(to))
            point[i] = to
            return function(point)

        def slope(i: int, at: float, near: float, far: float) -> Any:
            if self.scheme == "cs":
                return np.imag(moved(i, complex(at, steps[i]))) / steps[i]
            if near == at:  # the bounds leave no room
                return 0.0 * value
            first = (moved(i, near) - value) / (near - at)
            if self.scheme == "2-point" or far in (near, at):
                return first
            second = (moved(i, far) - value) / (far - at)
            return first + (first - second) * ((near - at) / (far - near))

        steps = self.steps(x)
        near, far = x + steps, x - steps
        if self._box is not None:
            above, below = self._box.upper - x, x - self._box.lower
            inward = np.where(above >= below, 1, -1) * np.minimum(steps, np.fmax(above, below) / 2)
            is_tight = np.minimum(above, below) < steps
            near = self._box.project(np.where(is_tight, x + inward, near))
            far = self._box.project(np.where(is_tight, x + 2 * inward, far))
        columns = (column[which].tolist() for column in (x, near, far))
        return np.array(list(map(slope, which.tolist(), *columns)), np.float64)
