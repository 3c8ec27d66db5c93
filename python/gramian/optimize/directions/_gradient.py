"""Directions made from the gradient, with at most one step of memory."""

from dataclasses import dataclass
from math import isfinite, sqrt
from typing import Any

import numpy as np

from gramian._arrays import Array
from gramian._native import kernels
from gramian.optimize._objective import Objective, Point
from gramian.optimize._path import GradientArc, Line, first_step
from gramian.optimize._problem import require
from gramian.optimize.directions._direction import Direction
from gramian.optimize.proximal import ConvexSet, Term
from gramian.optimize.steps import Backtracking, Decay, StepRule, Wolfe


@dataclass
class Gradient(Direction):
    """Steepest descent. With a set it is projected gradient, and with a penalty, proximal gradient.

    Examples
    --------
    >>> from gramian.optimize import minimize
    >>> minimize(lambda x: (x[0] - 1) ** 2, [0], method=Gradient()).x.round(5)
    array([1.])
    """

    handles = (Term,)

    def default_step(self, term: Term | None) -> StepRule:
        return Backtracking()

    def line(self, point: Point) -> Line | None:
        return self._downhill(point, -point.gradient, 2 * self.last_step, self.term)

    def _downhill(self, start: Point, vector: Array, guess: float, term: Term | None) -> Line:
        guess = guess or first_step(start, vector)
        if term is None:
            return Line(self.objective, start, vector, guess)
        return GradientArc(self.objective, start, vector, guess, term)


class Subgradient(Gradient):
    """For objectives with kinks: decaying steps that need not descend. The best point is returned.

    Examples
    --------
    >>> from gramian.optimize import minimize
    >>> minimize(lambda x: abs(x[0] - 3), [0], jac="auto", method=Subgradient()).x.round(2)
    array([3.])
    """

    def default_step(self, term: Term | None) -> StepRule:
        return Decay(schedule="sqrt")


class FISTA(Gradient):
    """Proximal gradient from a point ahead, restarted whenever its momentum points uphill.

    Examples
    --------
    >>> from gramian.optimize import minimize, proximal
    >>> minimize(lambda x: (x[0] - 3) ** 2, [0], method=FISTA(), prox=proximal.L1(2)).x.round(5)
    array([2.])
    """

    patience = 100

    def default_step(self, term: Term | None) -> StepRule:
        return Backtracking(alpha=0.5)

    def begin(self, objective: Objective, term: Term | None) -> None:
        super().begin(objective, term)
        self.age = 1.0
        self.momentum: Array | None = None

    def line(self, point: Point) -> Line | None:
        self.ahead = point if self.momentum is None else self.objective.at(point.x + self.momentum)
        if not isfinite(self.ahead.value):
            return None
        vector = -self.objective.gradient(self.ahead)
        return self._downhill(self.ahead, vector, 1.1 * self.last_step, self.term)

    def learn(self, before: Point, after: Point) -> None:
        super().learn(before, after)
        move = after.x - before.x
        if kernels.inner(after.x - self.ahead.x, move) < 0:
            self.restart()
            return
        age, self.age = self.age, (1 + sqrt(1 + 4 * self.age**2)) / 2
        self.momentum = (age - 1) / self.age * move if age > 1 else None

    def restart(self) -> bool:
        had_momentum, self.momentum, self.age = self.momentum is not None, None, 1.0
        return had_momentum


class _Within(Term):
    """A separable term that moves only some of the variables."""

    def __init__(self, term: Term, block: Array) -> None:
        self.term, self.block = term, block

    def value(self, x: Array) -> float:
        return self.term.value(x)

    def prox(self, x: Array, step: float) -> Array:
        x[self.block] = self.term.prox(x, step)[self.block]
        return x


@dataclass
class Coordinate(Gradient):
    """Steepest descent in one variable, or one of `blocks` of indices, at each iteration.

    `order` is "cyclic", or "greedy" for the block whose gradient is largest.

    Examples
    --------
    >>> Coordinate(blocks=[[0, 1], [2]])
    Coordinate(blocks=[[0, 1], [2]], order='cyclic')
    """

    blocks: Any = None
    order: str = "cyclic"

    def __post_init__(self) -> None:
        require(self.order in ("cyclic", "greedy"), "order must be 'cyclic' or 'greedy'.")

    def default_step(self, term: Term | None) -> StepRule:
        return Wolfe(c2=0.1) if term is None else Backtracking(alpha=0.3)

    def begin(self, objective: Objective, term: Term | None) -> None:
        super().begin(objective, term)
        require(term is None or term.is_separable, "Coordinate descent needs a separable prox.")
        everything = np.arange(objective.size)
        blocks = everything[:, None] if self.blocks is None else self.blocks
        self.members = [np.atleast_1d(block) for block in blocks]
        self.indices = np.concatenate(self.members)
        is_partition = np.array_equal(np.sort(self.indices), everything)
        require(is_partition and all(map(len, self.members)), "blocks must name each index once.")
        self.starts = np.cumsum([0, *map(len, self.members[:-1])])
        self.steps = np.zeros(len(self.members))
        self.has_stalled = np.zeros(len(self.members), bool)
        self.turn, self.patience = -1, 20 * len(self.members)

    def line(self, point: Point) -> Line | None:
        sizes = np.maximum.reduceat(np.abs(self.residual(point))[self.indices], self.starts)
        sizes[self.has_stalled] = 0
        self.has_stalled |= sizes == 0
        if self.order == "greedy":
            self.turn = int(np.argmax(sizes))
        else:
            self.turn = (self.turn + 1 + int(np.argmax(np.roll(sizes, -self.turn - 1) > 0))) % len(
                sizes
            )
        block, vector = self.members[self.turn], np.zeros(len(point.x))
        vector[block] = -point.gradient[block]
        guess = float(self.steps[self.turn]) * (1 if self.term is None else 2)
        return self._downhill(point, vector, guess, self.term and _Within(self.term, block))

    def learn(self, before: Point, after: Point) -> None:
        self.steps[self.turn] = after.step
        self.has_stalled[:] = False

    def restart(self) -> bool:
        self.has_stalled[self.turn] = True
        return not self.has_stalled.all()


@dataclass
class ConjugateGradient(Direction):
    """Nonlinear conjugate gradients, by Polak and Ribière's formula, kept from going negative.

    Examples
    --------
    >>> from gramian.optimize import minimize, rosen
    >>> minimize(rosen, [-1.2, 1], method=ConjugateGradient()).x.round(3)
    array([1., 1.])
    """

    def default_step(self, term: Term | None) -> StepRule:
        return Wolfe(c2=0.2)

    def begin(self, objective: Objective, term: Term | None) -> None:
        super().begin(objective, term)
        self.last: Line | None = None

    def line(self, point: Point) -> Line | None:
        gradient, last = point.gradient, self.last
        if last is None:
            self.proposed = Line(self.objective, point, -gradient, first_step(point, gradient))
            return self.proposed
        before = last.start.gradient
        length = kernels.two_norm(before) or 1.0
        beta = max(kernels.inner(gradient / length, gradient - before) / length, 0.0)
        line = self.proposed = Line(self.objective, point, beta * last.direction - gradient)
        # The last line's minimum, by a secant on its slope, suggests the gain to expect.
        left = kernels.inner(gradient, last.direction) / last.slope
        line.guess = self.last_step / max(1 - left, 0.1)
        if line.slope < 0:
            line.guess *= min(last.slope / line.slope, 10)
        return line

    def learn(self, before: Point, after: Point) -> None:
        super().learn(before, after)
        self.last = self.proposed if self.proposed.slope < 0 else None

    def restart(self) -> bool:
        had_memory, self.last = self.last is not None, None
        return had_memory


@dataclass
class FrankWolfe(Direction):
    """Heads for the vertex of a bounded set that the gradient favours, and never projects.

    In place of the gradient's norm it reports the gap, which bounds how far a convex objective is
    from its minimum.

    Examples
    --------
    >>> from gramian.optimize import minimize, proximal
    >>> simplex = proximal.Simplex()
    >>> minimize(lambda x: x @ x, [1, 0], method=FrankWolfe(), prox=simplex).x.round(5)
    array([0.5, 0.5])
    """

    handles = (ConvexSet,)

    def default_step(self, term: Term | None) -> StepRule:
        return Wolfe(c2=0.1)

    def begin(self, objective: Objective, term: Term | None) -> None:
        super().begin(objective, term)
        if not isinstance(term, ConvexSet):
            raise ValueError("Frank–Wolfe needs bounds, or a set as prox.")
        self.region = term
        self._latest: tuple[Array, Array] | None = None

    def vector(self, point: Point) -> Array:
        if self._latest is None or self._latest[0] is not point.gradient:
            self._latest = point.gradient, self.region.vertex(point.gradient) - point.x
        return self._latest[1]

    def line(self, point: Point) -> Line | None:
        return Line(self.objective, point, self.vector(point), 2 * self.last_step or 1.0, 1.0)

    def residual(self, point: Point) -> Array:
        return np.full(len(point.x), max(-kernels.inner(point.gradient, self.vector(point)), 0.0))
