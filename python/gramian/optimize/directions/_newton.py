"""Directions that use the Hessian, or its products."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf, isfinite, sqrt

import numpy as np

from gramian import linalg
from gramian._arrays import Array
from gramian._native import kernels
from gramian.optimize._objective import Objective, Point
from gramian.optimize._path import NOISE, Line, first_step
from gramian.optimize.directions._direction import Direction
from gramian.optimize.proximal import Term
from gramian.optimize.steps import StepRule, TrustRatio


def scaled_spectrum(hessian: Array) -> tuple[Array, Array]:
    """The curvatures once the diagonal is ±1, in rising order, and their directions as columns."""
    sizes = np.abs(np.diagonal(hessian))
    # A diagonal entry that is tiny beside its row is no measure of its variable.
    rows = np.abs(hessian).max(axis=1)
    roots = np.sqrt(np.maximum(sizes, rows * (rows / (rows.max() or 1.0))))
    roots[roots == 0] = 1
    values, vectors = linalg.eigh(hessian / roots / roots[:, None])
    return values, vectors / roots[:, None]


@dataclass
class Newton(Direction):
    """Solves with the Hessian by Cholesky, first adding to its diagonal if it is not definite.

    From a saddle or a maximum it leaves along a direction of negative curvature.

    Examples
    --------
    >>> from gramian.optimize import minimize
    >>> round(minimize(lambda x: x**4 - 2 * x**2, [0], jac="auto", method=Newton()).fun, 9)
    -1.0
    """

    uses_hessian = True

    def begin(self, objective: Objective, term: Term | None) -> None:
        super().begin(objective, term)
        self.shift, self.is_convex = 0.0, False

    def line(self, point: Point) -> Line | None:
        hessian = self.objective.hessian(point)
        vector, self.shift = kernels.newton_step(hessian, point.gradient, self.shift)
        self.is_convex, self.has_failed = self.shift == 0, not isfinite(self.shift)
        if self.has_failed:
            return None
        if self.is_convex:
            return Line(self.objective, point, vector)
        # With next to no curvature, the length of the vector means nothing.
        length = kernels.largest(vector) or 1.0
        reach = max(10 * first_step(point, vector), 4 * self.last_step / length)
        return Line(self.objective, point, vector, min(1.0, reach))

    def learn(self, before: Point, after: Point) -> None:
        if not self.is_convex:
            self.last_step = kernels.largest(after.x - before.x)

    def escape(self, point: Point) -> Point | None:
        if self.is_convex or not np.isfinite(hessian := self.objective.hessian(point)).all():
            return None
        curvatures, vectors = scaled_spectrum(hessian)
        if curvatures[0] >= -1e-8 * abs(curvatures[-1]):
            return None
        vector = vectors[:, 0] * (-1 if kernels.inner(vectors[:, 0], point.gradient) > 0 else 1)
        line = Line(self.objective, point, vector)
        step = (kernels.largest(point.x) or 1.0) / kernels.largest(vector)
        for _ in range(30):
            found = line.at(step)
            gain = point.value - found.value
            if gain > max(-0.1 * curvatures[0] * step * step, NOISE * abs(point.value)):
                return found
            step /= 4
        return None


class _HessianFree(Direction):
    uses_hessian = True

    def begin(self, objective: Objective, term: Term | None) -> None:
        super().begin(objective, term)
        self.steepest = 0.0

    def solver(self, point: Point) -> Callable[[float], tuple[Array, float]]:
        """From a radius to a step and the model's change. Accuracy grows as the gradient falls."""
        product, length = self.objective.hessian_product(point), kernels.two_norm(point.gradient)
        self.steepest = max(self.steepest, length)
        accuracy = min(0.1, sqrt(length / self.steepest)) if length else 0.0

        def solve(radius: float) -> tuple[Array, float]:
            step, change = kernels.truncated_cg(product, point.gradient, radius, accuracy)
            self.has_failed = change != change
            return step, change

        return solve


@dataclass
class NewtonCG(_HessianFree):
    """Newton's step by conjugate gradients on products alone, cut short at negative curvature.

    Examples
    --------
    >>> from gramian.optimize import minimize
    >>> minimize(lambda x: x**4 - 4 * x, [3], jac="auto", method=NewtonCG()).x.round(5)
    array([1.])
    """

    def line(self, point: Point) -> Line | None:
        vector, change = self.solver(point)(inf)
        if change == 0:  # the gradient itself has no positive curvature
            vector = -first_step(point, point.gradient) * point.gradient
        return None if self.has_failed else Line(self.objective, point, vector)


class _Region(Line):
    """The model's minimum within each radius. A point's step is the distance that it went."""

    __slots__ = ("foretold", "solve")

    def __init__(
        self, objective: Objective, start: Point, solve: Callable[[float], tuple[Array, float]]
    ) -> None:
        super().__init__(
            objective, start, -start.gradient / (kernels.two_norm(start.gradient) or 1)
        )
        self.solve = solve

    def at(self, t: float) -> Point:
        move, self.foretold = self.solve(t)
        point = self.objective.at(self.start.x + move)
        point.step = kernels.two_norm(move)
        return point

    def expected(self, point: Point) -> float:
        return self.foretold

    def slope_at(self, point: Point) -> float:
        raise ValueError("A trust region is no straight line. Use step='trust-ratio'.")


@dataclass
class TrustRegion(_HessianFree):
    """Minimizes the quadratic model within a radius, by Steihaug's conjugate gradients.

    Examples
    --------
    >>> from gramian.optimize import minimize, rosen, rosen_der, rosen_hess
    >>> minimize(rosen, [-1.2, 1], jac=rosen_der, hess=rosen_hess, method=TrustRegion()).x.round(5)
    array([1., 1.])
    """

    def default_step(self, term: Term | None) -> StepRule:
        return TrustRatio()

    def line(self, point: Point) -> Line | None:
        region = _Region(self.objective, point, self.solver(point))
        region.guess = 2 * self.last_step or 4 * first_step(point, region.direction)
        return region
