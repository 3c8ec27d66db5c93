"""The quadratic penalty, and the augmented Lagrangian, which shifts it by multipliers.

Both minimize value + weight / 2 * ‖violations(rows - shifts / weight)‖² within the bounds, again
and again. Only the Lagrangian's curvature is estimated: that of the penalty is known, so a large
weight slows nothing.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from gramian._algebra import product
from gramian._arrays import Array
from gramian.optimize._constrained._scaled import Iterate, Scaled, inner, largest
from gramian.optimize._constrained._search import Curvature, rounding, search
from gramian.optimize._constrained._subproblems import convex, penalized_step

_FIRST_WEIGHT, _MOST_WEIGHT, _MOST_ROUNDS = 10.0, 1e16, 50
_MOST_CUT_STEPS = 20


def _minimize_penalty(scaled: Scaled, uses_multipliers: bool) -> Iterator[Iterate]:
    it, curvature = scaled.start, Curvature(scaled)
    weight, shifts, last_miss = _FIRST_WEIGHT, np.zeros(len(it.rows)), np.inf

    def missed(rows: Array) -> Array:
        return np.minimum(rows - shifts / weight, -scaled.constraints.floors)

    def merit(at: Iterate) -> float:
        return at.value + weight / 2 * inner(missed(at.rows), missed(at.rows))

    def step_for(rows: Array) -> Array | None:
        again = penalized_step(scaled, it, hessian, rows - shifts / weight, weight)
        return None if again is None else again.p

    for _ in range(_MOST_ROUNDS):
        start, is_solved, miss, cut_steps = it, False, np.inf, 0
        while not is_solved:
            hessian = convex(curvature.at(it), it) if curvature.is_exact else curvature.at(it)
            step = penalized_step(scaled, it, hessian, it.rows - shifts / weight, weight)
            if step is None:
                return
            p, it.multipliers = step
            miss = largest(it.multipliers - shifts) / weight
            slope = inner(it.gradient + weight * product(it.jacobian.T, missed(it.rows)), p)
            is_final = scaled.is_short(it, p) or -slope <= rounding(it)
            if (found := search(scaled, it, p, merit, slope, step_for)) is None:
                is_final = True
                break
            violation, before = (largest(scaled.violations(at.rows)) for at in (found, start))
            if violation > 10 * max(before, 1):
                # Away from the constraints the objective falls faster than the penalty grows.
                it, curvature, miss = start, Curvature(scaled), np.inf
                break
            curvature.learn(it, found)
            yield (it := found)
            # After a slide off a maximum, a large weight makes the way round a curved constraint
            # very slow. The driver starts again from here, with the first weight.
            cut_steps += it.step < 1e-2
            if cut_steps > _MOST_CUT_STEPS and weight > 100 * _FIRST_WEIGHT:
                return
            is_solved = is_final or largest(p) <= 0.1 * miss
        if miss <= scaled.tol and is_final and scaled.is_feasible(it):
            return
        if uses_multipliers and miss < np.inf:
            shifts = it.multipliers
        if not (uses_multipliers and miss < 0.1 * last_miss):
            weight *= 10
        if weight > _MOST_WEIGHT:
            return
        last_miss = miss


quadratic_penalty = partial(_minimize_penalty, uses_multipliers=False)
augmented_lagrangian = partial(_minimize_penalty, uses_multipliers=True)
