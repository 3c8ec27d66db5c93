"""Steps that are found by trial."""

from dataclasses import dataclass, field
from math import inf, sqrt

from gramian.optimize._objective import Point
from gramian.optimize._path import Line, is_out_of_reach
from gramian.optimize._problem import require
from gramian.optimize.steps._rule import StepRule

_GOLDEN = (3 - sqrt(5)) / 2


def is_last(line: Line, point: Point) -> bool:
    """Whether a search that is still going downhill must end here."""
    return point.step >= line.longest or is_out_of_reach(point)


@dataclass
class Backtracking(StepRule):
    """Shrinks t by `beta` until f(x + t d) <= f(x) + alpha t g'd.

    It starts from `initial`, or else from the step that the direction suggests.

    Examples
    --------
    >>> Backtracking(alpha=0.3, beta=0.8)
    Backtracking(alpha=0.3, beta=0.8, initial=None)
    """

    alpha: float = 0.1
    beta: float = 0.5
    initial: float | None = None

    def __post_init__(self) -> None:
        require(0 < self.alpha < 1 and 0 < self.beta < 1, "alpha and beta must lie in (0, 1).")
        require(self.initial is None or 0 < self.initial < inf, "initial must be positive.")

    def search(self, line: Line) -> Point | None:
        step = min(self.initial or line.guess, line.longest)
        shortest = 1e-40 * min(step, line.guess)
        while not line.is_sufficient(point := line.at(step), self.alpha):
            step *= self.beta
            if line.is_futile(point) or not step > shortest:
                return None
        return point


@dataclass
class Bisection(StepRule):
    """Brackets a zero of the slope, and halves the bracket until it is `tol` of the step.

    Examples
    --------
    >>> Bisection(tol=1e-6)
    Bisection(tol=1e-06)
    """

    tol: float = 1e-3

    def __post_init__(self) -> None:
        require(1e-15 <= self.tol < 1, "tol must lie in [1e-15, 1).")

    def search(self, line: Line) -> Point | None:
        low, high, step, best = 0.0, inf, min(line.guess, line.longest), None
        while high - low > self.tol * low and high > 1e-40 * line.guess:
            point = line.at(step)
            is_lower = line.change(point) < 0
            if is_lower and line.slope_at(point) <= 0:
                low, best = step, point
                if high == inf and is_last(line, point):
                    break
            elif line.is_futile(point):
                break
            else:
                high = step
            step = min(2 * low, line.longest) if high == inf else (low + high) / 2
        return best


@dataclass
class GoldenSection(StepRule):
    """Brackets a minimum by values alone, and narrows the bracket until it is `tol` of the step.

    Examples
    --------
    >>> GoldenSection(tol=1e-6)
    GoldenSection(tol=1e-06)
    """

    tol: float = 1e-3

    def __post_init__(self) -> None:
        require(1e-15 <= self.tol < 1, "tol must lie in [1e-15, 1).")

    def search(self, line: Line) -> Point | None:
        best = Backtracking(1e-12, _GOLDEN).search(line)
        if best is None:
            return None
        least, low = line.change(best), 0.0
        high = inf if best.step >= line.guess else min(best.step / _GOLDEN, line.longest)
        while high - low > self.tol * best.step and not (high == inf and is_last(line, best)):
            middle = best.step
            if high == inf:
                step = min(low + (middle - low) / _GOLDEN, line.longest)
            else:
                step = middle + _GOLDEN * max(high - middle, low - middle, key=abs)
            point = line.at(step)
            if (change := line.change(point)) < least:
                best, least = point, change
                low, high = (middle, high) if step > middle else (low, middle)
            else:
                low, high = (low, step) if step > middle else (step, high)
        return best


@dataclass
class TrustRatio(StepRule):
    """Takes a step that gains `eta` of what was foretold, and sizes the next by that ratio.

    Examples
    --------
    >>> TrustRatio(initial_trust_radius=2.0).eta
    0.15
    """

    initial_trust_radius: float | None = None
    max_trust_radius: float = inf
    eta: float = 0.15
    _radius: float = field(default=0.0, init=False, repr=False)

    def __post_init__(self) -> None:
        first = self.max_trust_radius
        first = first if self.initial_trust_radius is None else self.initial_trust_radius
        require(0 < first <= self.max_trust_radius, "A radius must lie in (0, max_trust_radius].")
        require(0 <= self.eta < 0.25, "eta must lie in [0, 0.25).")

    def search(self, line: Line) -> Point | None:
        radius = self._radius or self.initial_trust_radius or line.guess
        for _ in range(70):
            point = line.at(min(radius, self.max_trust_radius, line.longest))
            expected = line.expected(point)
            ratio = line.change(point) / expected if expected < 0 else -inf
            if ratio < 0.25:
                radius = point.step / 4
            elif ratio > 0.75:
                radius = max(radius, 2 * point.step)
            if ratio > self.eta:
                self._radius = radius
                return point
            if line.is_futile(point):
                break
        return None
