"""Derivatives by finite differences, at points that keep within the bounds."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gramian._arrays import Array
from gramian.optimize.proximal import Box

EPSILON = float(np.finfo(np.float64).eps)
_POWERS = {"2-point": 1 / 2, "3-point": 1 / 3, "cs": 1.0}
RELATIVE_STEPS: dict[str, float] = {scheme: EPSILON**power for scheme, power in _POWERS.items()}


def precision_of(*values: float) -> float:
    """The relative rounding of a function, by whether values that it gave fit in a float32."""
    is_single = all(0 < abs(value) < 1e38 and float(np.float32(value)) == value for value in values)
    return float(np.finfo(np.float32).eps) if is_single else EPSILON


class Differences:
    """One of SciPy's schemes, for a function whose value is a number or a vector.

    A step is relative to its variable, or if that is smaller, to the variable's typical size:
    what it was at the start, up to 1. That misjudges a variable or a value with a large offset,
    which `fit` mends.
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
        self.fitted: Array | None = None  # sizes that take the place of those
        self._box = box
        self._is_calibrated = scheme == "cs" or absolute_step is not None

    @property
    def has_given_steps(self) -> bool:
        return self.relative_step is not None or self.absolute_step is not None

    def sizes(self, x: Array) -> Array:
        if self.fitted is None:
            return np.maximum(np.abs(x), self.typical)
        return np.maximum(self.fitted, 2 * EPSILON / RELATIVE_STEPS[self.scheme] * np.abs(x))

    def steps(self, x: Array) -> Array:
        if self.absolute_step is not None:
            return np.asarray(np.maximum(self.absolute_step, 2 * EPSILON * np.abs(x)))
        relative = self.relative_step
        if relative is None:
            relative = self.precision ** _POWERS[self.scheme]
        return np.asarray(relative * self.sizes(x))

    def fit(
        self,
        function: Callable[[Array], float],
        x: Array,
        value: float,
        variation: float,
        may_shorten: bool,
    ) -> bool:
        """Size each step so that the function bends over it by well more than its rounding.

        The bend to aim for balances that rounding against the error of a central difference, for
        a function whose shape changes as its value does by `variation`. False if the steps stay.
        """
        if self.scheme == "cs":
            return False
        if may_shorten:  # else the value may be the start's, which is often a round number
            self.precision = precision_of(value)
        aim = (self.precision * max(abs(value), variation)) ** (2 / 3) * variation ** (1 / 3)
        relative = self.precision ** _POWERS["3-point"]
        former = relative * self.sizes(x)
        steps, shortest = former.copy(), 2 * EPSILON * np.abs(x) if may_shorten else former

        def slope(i: Any, to: float) -> float:
            point = x.copy()
            point[i] = to
            return float((function(point) - value) / (to - x[i])) if to != x[i] else 0.0

        unsettled = np.arange(len(x))
        for _ in range(8):
            if not unsettled.size:
                break
            first, second = (
                np.array([slope(i, ends[i]) for i in unsettled]) for ends in self._ends(x, steps)
            )
            with np.errstate(all="ignore"):
                # A share of the slope counts too, or a straight line would have no longest step.
                bend = steps[unsettled] * np.maximum(np.abs(first - second), 1e-4 * np.abs(first))
                factor = np.clip(np.nan_to_num(np.sqrt(aim / bend)), 1e-3, 30)
            wanted = steps[unsettled] * factor
            steps[unsettled] = np.maximum(wanted, shortest[unsettled])
            unsettled = unsettled[(np.abs(np.log2(factor)) > 1) & (wanted > shortest[unsettled])]
        if np.array_equal(steps, former):
            return False
        self.fitted, self._is_calibrated = steps / relative, True
        return True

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

    def _ends(self, x: Array, steps: Array) -> tuple[Array, Array]:
        """Where to sample each variable: on both sides, or twice on the side that has room."""
        near, far = x + steps, x - steps
        if self._box is not None:
            above, below = self._box.upper - x, x - self._box.lower
            inward = np.where(above >= below, 1, -1) * np.minimum(steps, np.fmax(above, below) / 2)
            is_tight = np.minimum(above, below) < steps
            near = self._box.project(np.where(is_tight, x + inward, near))
            far = self._box.project(np.where(is_tight, x + 2 * inward, far))
        return near, far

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
        columns = (column[which].tolist() for column in (x, *self._ends(x, steps)))
        return np.array(list(map(slope, which.tolist(), *columns)), np.float64)
