"""Whether a feasible iterate is a minimum, by tests that have no units."""

import numpy as np

from gramian._algebra import product
from gramian._arrays import Array
from gramian.optimize._constrained._scaled import Iterate, Scaled, inner, largest, uneven
from gramian.optimize._differences import EPSILON

PROBE = 1e-3  # how far to look for a change of the gradient
_MOST_MULTIPLIER = 1e6  # beyond, rows that nearly cancel could balance any gradient


def nearness(scaled: Scaled, it: Iterate) -> Array:
    """The distance within which a limit is touched."""
    return np.asarray(max(1e-6, 10 * scaled.tol) + 1e3 * EPSILON * np.abs(it.u))


def binding(scaled: Scaled, it: Iterate) -> Array:
    """The multipliers, but for those of rows that are slack."""
    floors = scaled.constraints.floors
    is_slack = (it.rows > product(np.abs(it.jacobian), nearness(scaled, it))) & (floors == 0)
    return np.where(is_slack, 0, np.maximum(it.multipliers, floors))


def residual(scaled: Scaled, it: Iterate, multipliers: Array) -> Array:
    """The part of the Lagrangian's gradient that no bound holds back."""
    gradient = it.lagrangian_gradient(multipliers)
    room = np.where(gradient > 0, it.u - scaled.lower, scaled.upper - it.u)
    return np.where(room <= nearness(scaled, it), 0, gradient)


def is_stationary(scaled: Scaled, it: Iterate) -> bool:
    """With the multipliers that bind, or with none. The iterate keeps those that serve."""
    for multipliers in (binding(scaled, it), np.zeros(len(it.rows))):
        is_credible = largest(multipliers) < _MOST_MULTIPLIER and _have_slopes(
            scaled, it, multipliers
        )
        if is_credible and _is_balanced(scaled, it, multipliers):
            it.multipliers = multipliers
            return True
    return False


def _have_slopes(scaled: Scaled, it: Iterate, multipliers: Array) -> bool:
    """A row that only touches zero, such as a square, has a slope only in the last digits of x."""
    if largest(it.u) < 1e7 or scaled.constraints.are_linear or not multipliers.any():
        return True
    near = scaled.at(it.u * (1 + 1e-11 * uneven(len(it.u))))
    move = near.u - it.u
    bends = np.abs(near.rows - it.rows - product(it.jacobian, move))
    sizes = product(np.abs(it.jacobian), np.abs(move)) + 1e-6
    return not (bends > sizes)[multipliers != 0].any()


def _is_balanced(scaled: Scaled, it: Iterate, multipliers: Array) -> bool:
    """Whether the residual is small beside its terms, or beside its change over a short move."""
    left, terms = np.abs(residual(scaled, it, multipliers)), it.terms(multipliers)
    tolerance = 0.1 * max(scaled.tol, 1e-8) ** 0.5
    allowed = tolerance * (terms + 1e-2 * largest(terms))
    sizes, here = np.clip(np.abs(it.u), 0.1, 1), it.lagrangian_gradient(multipliers)
    level = abs(it.value) + inner(terms, np.abs(it.u))  # limits are met only to the rounding of x
    for sign in (1, -1):
        if (left <= allowed).all():
            break
        near = scaled.at(it.u + sign * PROBE * sizes * uneven(len(sizes)))
        if scaled.differentiate(near):
            change = np.abs(near.lagrangian_gradient(multipliers) - here) / PROBE
            hidden = np.sqrt(100 * EPSILON * level * change / sizes)  # by rounding
            allowed = np.maximum(allowed, tolerance * change + hidden)
    return bool((left <= allowed).all())
