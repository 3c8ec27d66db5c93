"""A last look at the values around a point where the gradient says to stop.

The gradient also vanishes at a saddle, on a plateau, far down an endless slope, and wherever it is
wrong. The values can tell: a convex function never falls faster than its gradient foretells.
"""

from collections.abc import Iterator
from math import inf

import numpy as np

from gramian._arrays import Array
from gramian._native import kernels
from gramian.optimize._objective import Objective, Point
from gramian.optimize._path import NOISE, is_out_of_reach
from gramian.optimize.proximal import Term
from gramian.optimize.stopping import State

PROBE = 1e-3  # how far to look, relative to x
_CLOSER = (1.0, 1e-2, 1e-4, 1e-6, 1e-8, 1e-10)  # since an offset may inflate x
_WIDENINGS = 30  # of a look across a plateau, each by 4


def shares(size: int) -> Array:
    """Unequal numbers near 1, lest a move lie along a valley or across a simplex."""
    turns = 0.381966 * np.arange(size)
    return np.asarray(1.5 - (turns - np.floor(turns)))


class Lookout:
    """Looks for a lower point than `point`, which `state` describes, after a run's `gain`."""

    def __init__(
        self, objective: Objective, term: Term | None, point: Point, state: State, gain: float
    ) -> None:
        self.objective, self.term, self.point, self.state = objective, term, point, state
        self.noise = 4 * NOISE * abs(state.value) + 1e-12 * gain
        self.travel = np.abs(state.x - state.x0)

    def around(self, has_stalled: bool) -> Point | None:
        """A point that is lower than the gradient can explain."""
        is_rough = has_stalled and self.objective.differences is not None
        for move in self._moves(has_stalled):
            foretold = 0.0 if is_rough else self._foretold(move)
            if found := self._walk(move, foretold):
                return found
        return None

    def onward(self) -> Point | None:
        """A point well ahead of the variables that were still moving, if it is all downhill."""
        move = self.state.x - self.state.previous_x
        move *= np.abs(move) > PROBE * self.travel
        return self._walk(move / 16, 0.0, growth=1.0, doublings=6) if move.any() else None

    def across(self) -> Point | None:
        """A lower point in the variables that never moved: off a saddle, or beyond a plateau."""
        is_idle = self._is_free() & (self.travel == 0)
        if not is_idle.any():
            return None
        first = PROBE * shares(len(is_idle)) * self.objective.sizes(self.point.x) * is_idle
        for move in (first, -first):
            for _ in range(_WIDENINGS):
                found, drop = self._at(move)
                if not abs(drop) <= self.noise:
                    break
                move = 4 * move
            foretold = self._foretold(move)
            if drop > self.noise + foretold:
                # A well may be too narrow to walk down, so a deep drop is proof enough.
                is_deep = drop > 1e-5 * abs(self.state.value)
                if found := self._walk(move, foretold) or (found if is_deep else None):
                    return found
        return None

    def _foretold(self, move: Array) -> float:
        """The most that the gradient could explain of a drop, with a margin."""
        gradient = self.point.gradient
        margin = kernels.inner(np.abs(gradient), np.abs(move)) / 2
        return 2 * max(-kernels.inner(gradient, move), 0.0) + margin

    def _is_free(self) -> Array:
        """Of each variable, unless the term holds it."""
        return np.asarray((self.state.gradient != 0) | (self.point.gradient == 0))

    def _moves(self, has_stalled: bool) -> Iterator[Array]:
        move = PROBE * shares(len(self.travel))
        if self.term is not None:
            move *= self._is_free()
        if self.state.iteration:
            yield from (sign * move * self.travel for sign in (1, -1))
        if has_stalled or self.objective.differences or not self.state.iteration:
            move *= self.objective.sizes(self.point.x)
            yield from (sign * closer * move for closer in _CLOSER for sign in (1, -1))

    def _walk(
        self, move: Array, foretold: float, growth: float = 1.5, doublings: int = 2
    ) -> Point | None:
        """Double a move for as long as that gains. Unlike noise, a slope's drop keeps growing."""
        best, drop = self._at(move)
        if not drop > self.noise + foretold:
            return None
        while best and not is_out_of_reach(best):
            move = 2 * move
            found, further = self._at(move)
            if not further > (growth if doublings > 0 else 1) * drop:
                return None if doublings > 0 else best
            best, drop, doublings = found, further, doublings - 1
        return best

    def _at(self, move: Array) -> tuple[Point | None, float]:
        """A point, and how much lower it is."""
        x, term = self.point.x + move, self.term
        try:
            with np.errstate(all="ignore"):
                found = self.objective.at(x if term is None else term.prox(x, 0.0))
        except (ArithmeticError, ValueError):  # a look outside the domain must not cost the answer
            return None, -inf
        return found, self.state.value - found.value - (term.value(found.x) if term else 0.0)
