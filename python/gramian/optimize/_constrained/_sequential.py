"""Newton's method, sequential QP and sequential LP: three steps under one exact penalty."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from gramian._algebra import product
from gramian._arrays import Array
from gramian.optimize._constrained._scaled import Iterate, Scaled, inner
from gramian.optimize._constrained._search import Curvature, rounding, search
from gramian.optimize._constrained._subproblems import NullSpace, Step, constrained_step, convex
from gramian.optimize._problem import require

# From the rows at an iterate to its step.
Solver = Callable[[Array], Step | None]


class ExactPenalty:
    """The merit value + prices @ violations, with each price kept above its multiplier."""

    def __init__(self, scaled: Scaled) -> None:
        self._scaled, self._prices = scaled, np.zeros(scaled.constraints.count)

    def __call__(self, it: Iterate) -> float:
        return it.value + inner(self._prices, self._scaled.violations(it.rows))

    def slope(self, it: Iterate, p: Array, gradient: Array) -> float:
        """Set the prices so that p descends. Returns the change that a linear model expects."""
        needed = 1.1 * np.abs(it.multipliers)
        self._prices = np.maximum(needed, (self._prices + needed) / 2)
        violations = self._scaled.violations
        mended = violations(it.rows) - violations(it.rows + product(it.jacobian, p))
        rise, total = inner(gradient, p), float(mended.sum())
        if total > 1e-12 and rise >= inner(self._prices, mended):
            self._prices += (2 * (rise - inner(self._prices, mended))) / total + 1e-6
        return rise - inner(self._prices, mended)


def _descend(scaled: Scaled, model: Callable[[Iterate], Solver]) -> Iterator[Iterate]:
    it, merit = scaled.start, ExactPenalty(scaled)

    def step_for(rows: Array) -> Array | None:
        again = solver(rows)
        return None if again is None else again.p

    while (step := (solver := model(it))(it.rows)) is not None:
        p, it.multipliers = step
        slope = merit.slope(it, p, it.gradient)
        is_last = scaled.is_short(it, p) or -slope <= rounding(it)
        if (found := search(scaled, it, p, merit, slope, step_for)) is None:
            return
        yield found
        if is_last and not merit(it) - merit(found) > 1e-4:  # as it is on leaving a saddle
            return
        it = found


def sequential_qp(scaled: Scaled) -> Iterator[Iterate]:
    curvature, before = Curvature(scaled), scaled.start

    def model(it: Iterate) -> Solver:
        nonlocal before
        curvature.learn(before, it)
        before, hessian = it, curvature.at(it)
        if curvature.is_exact:
            hessian = convex(hessian, it)
        return partial(constrained_step, scaled, it, hessian)

    return _descend(scaled, model)


def sequential_lp(scaled: Scaled) -> Iterator[Iterate]:
    """Each variable has a limit to its move, which shrinks when it turns back."""
    limits, before = np.full(len(scaled.units), 0.5), scaled.start
    last_move = np.zeros(len(limits))

    def model(it: Iterate) -> Solver:
        nonlocal before, last_move, limits
        if it is not before:
            move = it.u - before.u
            is_held = (np.abs(move) > 0.9 * limits) & (move * last_move > 0)
            limits = limits * np.where(move * last_move < 0, 0.5, np.where(is_held, 1.5, 1))
            limits = limits * max(it.step, 0.5)
            before, last_move = it, move
        return partial(constrained_step, scaled, it, None, limits=limits)

    return _descend(scaled, model)


def newton(scaled: Scaled) -> Iterator[Iterate]:
    require(
        scaled.equalities == scaled.constraints.count
        and np.isinf(scaled.lower).all()
        and np.isinf(scaled.upper).all(),
        "Newton's method takes equality constraints only, and no bounds. Use 'sqp' or 'barrier'.",
    )
    curvature = Curvature(scaled, is_exact=True)

    def model(it: Iterate) -> Solver:
        if not scaled.constraints.are_linear:
            flat = NullSpace(np.eye(len(it.u)), it.jacobian)
            it.multipliers = flat.multipliers(it.gradient)
        return partial(NullSpace(curvature.at(it), it.jacobian).step, it.gradient)

    return _descend(scaled, model)
