"""The log barrier: minimize value - μ Σ log(slacks) under the equalities, as μ falls to 0.

The barrier's curvature μ / slack² is taken as dual / slack, with duals that follow their own Newton
steps. The two agree on the central path, but the first is far too small just after μ has fallen.
"""

from collections.abc import Iterator

import numpy as np

from gramian._algebra import product
from gramian._arrays import Array
from gramian.optimize._constrained._scaled import Iterate, Scaled, largest
from gramian.optimize._constrained._search import Curvature, rounding, search
from gramian.optimize._constrained._sequential import ExactPenalty
from gramian.optimize._constrained._subproblems import NullSpace

_TO_BOUNDARY = 0.995  # the share of any slack or dual that one step may use up


def _longest(values: Array, changes: Array) -> float:
    return 1 / max(float((-changes / values).max(initial=0)) / _TO_BOUNDARY, 1)


def log_barrier(scaled: Scaled) -> Iterator[Iterate]:
    it, k, m = scaled.start, scaled.equalities, scaled.constraints.count
    curvature, penalty = Curvature(scaled), ExactPenalty(scaled)
    below, above, identity = np.isfinite(scaled.lower), np.isfinite(scaled.upper), np.eye(len(it.u))

    def slacks_at(u: Array, rows: Array) -> Array:
        return np.concatenate([rows[k:], (u - scaled.lower)[below], (scaled.upper - u)[above]])

    def merit(at: Iterate) -> float:
        room = slacks_at(at.u, at.rows)
        return penalty(at) - mu * float(np.log(room).sum()) if (room > 0).all() else np.inf

    def step_for(rows: Array) -> Array:
        pulls = (mu - duals * (slacks_at(it.u, rows) - slacks)) / slacks
        return system.step(it.gradient - product(normals.T, pulls), rows[:k]).p

    slacks = slacks_at(it.u, it.rows)
    least = max(1e-3 * scaled.tol, 1e-13)
    mu = 0.1 / len(slacks) if len(slacks) else least
    duals = mu / slacks
    it.multipliers = np.append(np.zeros(k), duals[: m - k])
    while True:
        normals = np.vstack([it.jacobian[k:], identity[below], -identity[above]])
        hessian = curvature.at(it) + product(normals.T * (duals / slacks), normals)
        if not np.isfinite(hessian).all():
            return
        system = NullSpace(hessian, it.jacobian[:k])
        gradient = it.gradient - product(normals.T, mu / slacks)
        p, of_equalities = system.step(gradient, it.rows[:k])
        changes = product(normals, p)
        dual_changes = (mu - duals * changes) / slacks - duals
        new_duals = duals + _longest(duals, dual_changes) * dual_changes
        it.multipliers = np.append(of_equalities, new_duals[: m - k])
        slope = penalty.slope(it, p, gradient)
        found = search(scaled, it, p, merit, slope, step_for, _longest(slacks, changes))
        is_settled = found is None or scaled.is_short(it, p) or -slope <= rounding(it)
        is_centred = found is None or largest(changes / slacks) < 0.5
        if found is not None:
            curvature.learn(it, found)
            yield (it := found)
            slacks = slacks_at(it.u, it.rows)
            duals = np.clip(new_duals, 1e-6 * mu / slacks, 1e6 * mu / slacks)
        if mu == least and is_settled and is_centred:
            return
        if is_settled or -slope <= mu * len(slacks):
            mu = max(mu / 10, least)
