"""The search that quasi-Newton methods need. Unlike the models' own, it assumes no convexity."""

from dataclasses import dataclass
from math import inf, isfinite, nan, sqrt

from gramian.optimize._objective import Point
from gramian.optimize._path import Line
from gramian.optimize._problem import require
from gramian.optimize.steps._rule import StepRule
from gramian.optimize.steps._searches import is_last

Trial = tuple[float, float, float]  # a step, the change of the objective, and the slope


def _lowest_share(first: Trial, second: Trial) -> float:
    """Where a curve through two trials is least, from 0 at the first to 1 at the second."""
    width = second[0] - first[0]
    fall = -first[2] * width
    if not fall > 0:
        return nan
    # In units of `fall`, the curve is -s + b s² + c s³.
    rise, slope = (second[1] - first[1]) / fall, second[2] * width / fall
    parabola = 0.5 / (rise + 1) if rise > -1 else nan
    c = slope - 2 * rise - 1
    b = rise + 1 - c
    root = b + sqrt(b * b + 3 * c) if b * b + 3 * c >= 0 else nan
    if not 0 < root < inf:
        return parabola
    # Against a steep wall the cubic alone retreats too slowly (Moré and Thuente).
    return (1 / root + parabola) / 2 if rise > 0 and parabola < 1 / root else 1 / root


@dataclass
class Wolfe(StepRule):
    """Finds a step that gains `c1` of what the slope foretells and leaves at most `c2` of it.

    After `maxls` trials it settles for the first condition.

    Examples
    --------
    >>> Wolfe(c2=0.1)
    Wolfe(c1=0.0001, c2=0.1, maxls=60)
    """

    c1: float = 1e-4
    c2: float = 0.9
    maxls: int = 60

    def __post_init__(self) -> None:
        require(0 < self.c1 < self.c2 < 1, "Wolfe steps need 0 < c1 < c2 < 1.")
        require(self.maxls >= 1, "maxls must be positive.")

    def search(self, line: Line) -> Point | None:
        step = line.guess if line.guess < line.longest else line.longest
        best, reach, retreat = None, 4.0, 0.1
        low = before = (0.0, 0.0, line.slope)
        high: Trial | None = None
        for _ in range(self.maxls):
            point = line.at(step)
            change = line.change(point)
            if change == -inf:
                return point
            is_lower = change <= self.c1 * step * line.slope and change < low[1]
            is_worth_a_slope = is_lower or (change < inf and not line.objective.differences)
            slope = line.slope_at(point) if is_worth_a_slope else nan
            if is_lower and isfinite(slope):
                if abs(slope) <= -self.c2 * line.slope:
                    return point
                if slope * (step - low[0]) >= 0:
                    high = low
                before, low, best = low, (step, change, slope), point
            elif line.is_futile(point):
                break
            else:
                high = (step, change, slope)

            if high is None:
                if is_last(line, point):
                    break
                share = _lowest_share(before, low)
                share = max(share, 2.0) if share < reach else reach
                step, reach = min(before[0] + share * (step - before[0]), line.longest), 4 * reach
                continue
            width = high[0] - low[0]
            if abs(width) <= 1e-9 * low[0]:
                break
            share = _lowest_share(low, high)
            if best is not None:
                share = max(share, 0.1) if share == share else 0.5
            elif not share > retreat:
                # Each retreat in a row is bolder, in case the first step was wildly long.
                share, retreat = retreat, max(retreat * retreat, 1e-8)
            step = low[0] + min(share, 0.9) * width
        return best
