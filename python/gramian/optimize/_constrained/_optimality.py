"""Whether a feasible iterate is a minimum, by tests that have no units."""

import numpy as np

from gramian._algebra import product
from gramian._arrays import Array
from gramian.linalg import eigh, svd
from gramian.optimize._constrained._scaled import Iterate, Scaled, largest, uneven
from gramian.optimize._differences import EPSILON

_PROBE = 1e-3  # how far to look for a change of the gradient
_MOST_MULTIPLIER = 1e6  # beyond, rows that nearly cancel could balance any gradient
_MOST_AXES = 8  # along which to look for negative curvature, at a gradient each


def _nearness(scaled: Scaled, it: Iterate) -> Array:
    """The distance within which a limit is touched."""
    return np.asarray(max(1e-6, 10 * scaled.tol) + 1e3 * EPSILON * np.abs(it.u))


def binding(scaled: Scaled, it: Iterate) -> Array:
    """The multipliers, but for those of rows that are slack."""
    floors = scaled.constraints.floors
    is_slack = (it.rows > product(np.abs(it.jacobian), _nearness(scaled, it))) & (floors == 0)
    return np.where(is_slack, 0, np.maximum(it.multipliers, floors))


def residual(scaled: Scaled, it: Iterate, multipliers: Array) -> Array:
    """The part of the Lagrangian's gradient that no bound holds back."""
    gradient = it.lagrangian_gradient(multipliers)
    room = np.where(gradient > 0, it.u - scaled.lower, scaled.upper - it.u)
    return np.where(room <= _nearness(scaled, it), 0, gradient)


def is_stationary(scaled: Scaled, it: Iterate) -> bool:
    """With the multipliers that bind, or with none. The iterate keeps those that serve."""
    for multipliers in (binding(scaled, it), np.zeros(len(it.rows))):
        if largest(multipliers) < _MOST_MULTIPLIER and _is_balanced(scaled, it, multipliers):
            it.multipliers = multipliers
            return True
    return False


def _is_balanced(scaled: Scaled, it: Iterate, multipliers: Array) -> bool:
    """Whether the residual is small beside its terms, or beside its change over a short move."""
    left, terms = np.abs(residual(scaled, it, multipliers)), it.terms(multipliers)
    tolerance = 0.1 * max(scaled.tol, 1e-8) ** 0.5
    allowed = tolerance * (terms + 1e-2 * largest(terms))
    sizes, here = np.clip(np.abs(it.u), 0.1, 1), it.lagrangian_gradient(multipliers)
    for sign in (1, -1):
        if (left <= allowed).all():
            break
        near = scaled.at(it.u + sign * _PROBE * sizes * uneven(len(sizes)))
        if scaled.differentiate(near):
            change = np.abs(near.lagrangian_gradient(multipliers) - here) / _PROBE
            hidden = np.sqrt(100 * EPSILON * abs(it.value) * change / sizes)  # by rounding
            allowed = np.maximum(allowed, tolerance * change + hidden)
    return bool((left <= allowed).all())


def way_off_saddle(scaled: Scaled, it: Iterate) -> Array | None:
    """A direction along the limits that are touched, in which the Lagrangian curves down."""
    near = 100 * _nearness(scaled, it)
    is_free = np.minimum(it.u - scaled.lower, scaled.upper - it.u) > near
    if not is_free.any():
        return None
    _, values, vt = svd(it.jacobian[it.rows <= product(np.abs(it.jacobian), near)][:, is_free])
    along = vt[int((values > 1e-7 * values[:1]).sum()) :][:_MOST_AXES]
    axes = np.zeros((len(along), len(it.u)))
    axes[:, is_free] = along
    probes = [scaled.at(it.u + _PROBE * axis) for axis in axes]
    if not (probes and all(map(scaled.differentiate, probes))):
        return None
    gradients = np.array([probe.lagrangian_gradient(it.multipliers) for probe in probes])
    hessian = product(gradients - it.lagrangian_gradient(it.multipliers), axes.T) / _PROBE
    curvatures, vectors = eigh((hessian + hessian.T) / 2)
    size = largest(curvatures) + largest(it.terms(it.multipliers))
    return product(axes.T, vectors[:, 0]) if curvatures[0] < -0.02 * size else None
