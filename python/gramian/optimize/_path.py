"""What a direction hands to a step rule: the points that each length of step would reach."""

from math import inf, isfinite

import numpy as np

from gramian._arrays import Array
from gramian._native import kernels
from gramian.optimize._differences import EPSILON
from gramian.optimize._objective import Objective, Point
from gramian.optimize.proximal import Box, Term

NOISE = 16 * EPSILON  # of a value of the objective, relative to it
FARTHEST, LOWEST = 1e150, -1e250  # beyond these, an objective that still falls is unbounded


def is_out_of_reach(point: Point) -> bool:
    return point.value < LOWEST or kernels.largest(point.x) > FARTHEST


def first_step(start: Point, direction: Array) -> float:
    """A step for a direction whose length means nothing, from the sizes of x and its value."""
    step = 0.25 * (kernels.largest(start.x) or 4.0) / (kernels.largest(direction) or 1.0)
    slope = abs(kernels.inner(start.gradient, direction))
    to_zero = 2 * abs(start.value) / slope if slope and start.value else inf
    return max(min(step, to_zero), 1e-6 * step)


class Line:
    """The points ``start.x + t * direction`` for t up to `longest`, of which `guess` is likely.

    A `box` only keeps rounding from crossing a bound, or from stopping just short of one.
    """

    __slots__ = ("box", "direction", "guess", "longest", "objective", "slope", "start")

    def __init__(
        self,
        objective: Objective,
        start: Point,
        direction: Array,
        guess: float = 1.0,
        longest: float = inf,
        box: Box | None = None,
    ) -> None:
        self.objective, self.start, self.direction = objective, start, direction
        self.guess, self.longest, self.box = guess, longest, box
        self.slope = kernels.inner(start.gradient, direction)

    def is_downhill(self) -> bool:
        return self.slope < 0

    def position(self, t: float) -> Array:
        if self.box is None:
            return kernels.along(self.start.x, self.direction, t)
        return kernels.along_within(self.start.x, self.direction, t, self.box.lower, self.box.upper)

    def at(self, t: float) -> Point:
        point = self.objective.at(self.position(t))
        point.step = t
        return point

    def change(self, point: Point) -> float:
        """Of the objective, from the start; infinite for NaN."""
        change = point.value - self.start.value
        if abs(change) > NOISE * abs(self.start.value) or self.objective.differences:
            return change if change == change else inf
        if change != change:
            return inf
        # Rounding hides it in the values, but the gradients at the two ends still tell.
        gradients = self.start.gradient + self.objective.gradient(point)
        estimate = kernels.inner(gradients, point.x - self.start.x) / 2
        if estimate < -4 * NOISE * abs(point.value) and (
            kernels.largest(point.gradient) <= 1e-6 * kernels.largest(self.start.gradient)
        ):
            return change  # which would have shown such a gain: the step leapt a well
        return estimate if isfinite(estimate) else inf

    def slope_at(self, point: Point) -> float:
        return kernels.inner(self.objective.gradient(point), self.direction)

    def expected(self, point: Point) -> float:
        """The change that the direction's model of the objective foretells."""
        return point.step * self.slope

    def is_sufficient(self, point: Point, alpha: float) -> bool:
        """Armijo's condition."""
        return self.change(point) <= alpha * self.expected(point) < 0

    def is_futile(self, point: Point) -> bool:
        """Whether this step is so short that no shorter one could show a gain."""
        rounding = EPSILON * abs(self.start.value)
        if self.objective.differences and abs(self.expected(point)) < rounding:
            return True
        return point.value == self.start.value and np.array_equal(point.x, self.start.x)


class Arc(Line):
    """A line that is bent by the proximal operator of a term, such as a projection."""

    __slots__ = ("term",)

    def __init__(
        self, objective: Objective, start: Point, direction: Array, guess: float, term: Term
    ) -> None:
        super().__init__(objective, start, direction, guess)
        self.term = term

    def position(self, t: float) -> Array:
        return self.term.prox(super().position(t), t)

    def is_downhill(self) -> bool:
        return kernels.inner(self.start.gradient, self.position(self.guess / 8) - self.start.x) < 0

    def _term_change(self, point: Point) -> float:
        return self.term.value(point.x) - self.term.value(self.start.x)

    def change(self, point: Point) -> float:
        return super().change(point) + self._term_change(point)

    def expected(self, point: Point) -> float:
        return kernels.inner(self.start.gradient, point.x - self.start.x) + self._term_change(point)

    def slope_at(self, point: Point) -> float:
        raise ValueError(
            "Wolfe steps and bisection need a straight line, which bounds or prox bend under this "
            "method. Use step='backtracking' or 'golden-section'."
        )


class GradientArc(Arc):
    """The arc of steepest descent, whose start may lie outside the set."""

    __slots__ = ()

    def is_downhill(self) -> bool:
        return True

    def is_sufficient(self, point: Point, alpha: float) -> bool:
        """Whether a parabola bounds the smooth part. With no term, this is Armijo's condition."""
        move = point.x - self.start.x
        bend = (1 - alpha) * kernels.inner(move, move / point.step)
        change, linear = point.value - self.start.value, kernels.inner(self.start.gradient, move)
        noise = 100 * NOISE * abs(self.start.value)
        if bend > noise or not abs(change) < inf or self.objective.differences:
            return change <= linear + bend < inf
        curvature = kernels.inner(self.objective.gradient(point) - self.start.gradient, move)
        return curvature / 2 <= bend and change <= linear + 2 * noise
