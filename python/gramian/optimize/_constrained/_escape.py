"""Looking for a lower point beside one that passes for stationary.

Derivatives only suggest where to look. Values decide, so a true minimum is never left for worse.
"""

from collections.abc import Iterator

import numpy as np

from gramian._algebra import product
from gramian._arrays import Array
from gramian.linalg import eigh, svd
from gramian.optimize._constrained._optimality import PROBE, nearness
from gramian.optimize._constrained._scaled import Iterate, Scaled, inner, largest, uneven
from gramian.optimize._constrained._search import rounding

_WEAK = 1e-4  # the force below which a limit is touched, but holds nothing
_FIRST_STEP = 0.1
_FEWEST_PROBES, _MOST_PROBES = 8, 24  # of curvature, at a gradient each


def _split(jacobian: Array) -> tuple[Array, Array]:
    """The pseudoinverse, and rows that span the null space."""
    u, values, vt = svd(jacobian)
    rank = int((values > 1e-7 * values[:1]).sum())
    return product(vt[:rank].T / values[:rank], u[:, :rank].T), vt[rank:]


class Escape:
    """Searches along the limits that hold the iterate, and off those that it only touches."""

    def __init__(self, scaled: Scaled, it: Iterate) -> None:
        self._scaled, self._it = scaled, it
        self._is_held = (it.multipliers > _WEAK) | (scaled.constraints.floors < 0)
        self._gradient = it.lagrangian_gradient(it.multipliers)
        near = 100 * nearness(scaled, it)
        self._inward = 1.0 * (it.u - scaled.lower <= near) - (scaled.upper - it.u <= near)
        self._is_free = self._inward * self._gradient <= _WEAK

    def lower_point(self) -> Iterate | None:
        scaled, it = self._scaled, self._it
        least = max(100 * max(scaled.tol, 1e-8) * min(abs(it.value), 1), 1e-12) + rounding(it)
        for way, step in self._ways():
            best, level = None, it.value - least
            while step < 1e3 and (found := self._visit(step / largest(way) * way))[1] < level:
                (best, level), step = found, 2 * step
            if best is not None:
                return best
        return None

    def _ways(self) -> Iterator[tuple[Array, float]]:
        """Directions, each with the first step to try."""
        if not self._is_free.any():
            return
        along = _split(self._it.jacobian[self._is_held][:, self._is_free])[1]
        if not len(along):
            return
        axes = np.zeros((len(along), len(self._is_free)))
        axes[:, self._is_free] = along
        # A slope too slight to count beside the others may still run a long way.
        if (downhill := -product(axes.T, product(axes, self._gradient))).any():
            yield downhill, _FIRST_STEP
        if (flattest := self._flattest(axes)) is not None:
            way, curvature = flattest
            for step in (_FIRST_STEP, _FIRST_STEP / 10)[: 1 + (curvature < 0)]:
                yield from ((way, step), (-way, step))

    def _flattest(self, axes: Array) -> tuple[Array, float] | None:
        """By Lanczos, the least curvature and its way, unless it is clearly positive."""
        it = self._it
        centre, here = it.u + PROBE * self._inward * self._is_free, self._gradient
        if (centre != it.u).any() and (here := self._gradient_at(centre)).size == 0:
            return None
        vector = product(axes, uneven(len(centre)))
        vector = vector if vector.any() else uneven(len(axes))
        basis, images = np.zeros((2, 0, len(axes)))
        while True:
            basis = np.vstack([basis, vector / inner(vector, vector) ** 0.5])
            there = self._gradient_at(centre + PROBE * product(axes.T, basis[-1]))
            if there.size == 0:
                return None
            images = np.vstack([images, vector := product(axes, there - here) / PROBE])
            hessian = product(images, basis.T)
            curvatures, vectors = eigh((hessian + hessian.T) / 2)
            if len(basis) == min(len(axes), _MOST_PROBES):
                break
            for _ in range(2):
                vector = vector - product(basis.T, product(basis, vector))
            left = inner(vector, vector) ** 0.5
            is_sure = left * abs(vectors[-1, 0]) < 0.1 * abs(curvatures[0])
            if left <= 1e-6 * largest(images) or (is_sure and len(basis) >= _FEWEST_PROBES):
                break
        size = max(largest(curvatures), largest(it.terms(it.multipliers)), 0.1)
        way = product(axes.T, product(basis.T, vectors[:, 0]))
        return (way, float(curvatures[0])) if curvatures[0] < 0.02 * size else None

    def _gradient_at(self, u: Array) -> Array:
        """Of the Lagrangian, or nothing if it is not finite."""
        probe = self._scaled.at(u)
        is_finite = self._scaled.differentiate(probe)
        return probe.lagrangian_gradient(self._it.multipliers) if is_finite else np.zeros(0)

    def _visit(self, p: Array) -> tuple[Iterate, float]:
        """Step, and return to the limits. Gives the value too, with a charge for what is missed."""
        scaled, it = self._scaled, self._it
        trial, targets = scaled.at(it.u + p), np.where(self._is_held, it.rows, 0)
        for attempt in range(5):
            counts = self._is_held | (trial.rows < 0)
            misses = np.where(counts, trial.rows - targets, 0)
            if not np.isfinite(trial.rows).all():
                return trial, np.inf
            shift = inner(it.multipliers, misses)
            if trial.value - shift > it.value + 0.1 * abs(shift) and np.isfinite(trial.value):
                return trial, np.inf
            if largest(misses) <= 1e-12 or attempt == 4:
                break
            inverse, u = _split(it.jacobian[counts][:, self._is_free])[0], trial.u.copy()
            u[self._is_free] -= product(inverse, misses[counts])
            if not largest(u - trial.u) < largest(p):
                break
            trial = scaled.at(u)
        if not largest(misses) <= 1e-4 * largest(p) or not np.isfinite(trial.value):
            return trial, np.inf
        prices = np.abs(it.multipliers) + largest(it.gradient)
        return trial, trial.value + 2 * inner(prices, np.abs(misses))
