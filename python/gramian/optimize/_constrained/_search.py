"""What the methods share from step to step: a model of curvature, and a line search."""

from collections.abc import Callable

import numpy as np

from gramian._algebra import product
from gramian._arrays import Array
from gramian.optimize._constrained._scaled import Iterate, Scaled, inner, largest
from gramian.optimize._objective import Objective
from gramian.optimize._path import NOISE

_LONGEST = 4  # step, beside the larger of u and 1


def _has_hessian(objective: Objective) -> bool:
    """Whether the user gave one. That which comes with jac="auto" would cost n passes a step."""
    return objective._hess is not None or (bool(objective._hessp) and objective._jac != "auto")


class Curvature:
    """The Lagrangian's Hessian if `is_exact`, or else Powell's damped BFGS estimate of it."""

    def __init__(self, scaled: Scaled, is_exact: bool = False) -> None:
        self.is_exact = is_exact or _has_hessian(scaled.objective)
        self._scaled, self._estimate, self._is_new = scaled, np.eye(len(scaled.units)), True

    def at(self, it: Iterate) -> Array:
        if self.is_exact and np.isfinite(hessian := self._scaled.hessian(it)).all():
            return hessian
        return self._estimate

    def learn(self, before: Iterate, after: Iterate) -> None:
        s, weights = after.u - before.u, after.multipliers
        if self.is_exact or not s.any():
            return
        y = after.lagrangian_gradient(weights) - before.lagrangian_gradient(weights)
        measured = inner(s, y)
        if self._is_new and measured > 0:
            self._estimate = self._estimate * max(measured / inner(s, s), 0.1)
        self._is_new = False
        image = product(self._estimate, s)
        expected = inner(s, image)
        if measured < 0.2 * expected:
            y = image + 0.8 * expected / (expected - measured) * (y - image)
            measured = 0.2 * expected
        if expected > 0:
            gained, lost = y / measured**0.5, image / expected**0.5
            self._estimate = self._estimate + np.outer(gained, gained) - np.outer(lost, lost)


def rounding(it: Iterate) -> float:
    """Of a merit function."""
    return NOISE * (abs(it.value) + inner(it.terms(it.multipliers), np.abs(it.u)))


def search(
    scaled: Scaled,
    it: Iterate,
    p: Array,
    merit: Callable[[Iterate], float],
    slope: float,
    step_for: Callable[[Array], Array | None],
    t: float = 1.0,
) -> Iterate | None:
    """Backtrack along p. The iterate found has its derivatives, and the multipliers of `it`.

    Near a curved constraint a good step can raise the merit (the Maratos effect). So before it is
    shortened, it is solved for again by `step_for(rows)`, with the curvature that it met.
    """
    if not 0 < (length := largest(p)) < np.inf:
        return None
    t = min(t, _LONGEST * max(largest(it.u), 1) / length)
    level, noise, scaled.met_nan = merit(it), rounding(it), False
    for attempt in range(60):
        trial = scaled.at(it.u + t * p)
        aim = 1e-4 * t * min(slope, 0) + (noise if attempt == 0 else 0)
        rise = merit(trial) - level
        is_curved = not scaled.constraints.are_linear and np.isfinite(trial.rows).all()
        if not rise <= aim and t == 1 and is_curved:
            bent = step_for(trial.rows - product(it.jacobian, p))
            if bent is not None and 0 < largest(bent - p) < length:
                corrected = scaled.at(it.u + bent)
                if merit(corrected) - level <= aim:
                    trial, rise = corrected, aim
        if (trial.u == it.u).all():
            break
        if rise <= aim and scaled.differentiate(trial):
            trial.step, trial.multipliers = t, it.multipliers
            return trial
        scaled.met_nan |= not rise > aim
        if -t * slope <= noise and rise <= 100 * noise:
            break
        lowest = (
            -t * slope / (2 * (rise - t * slope)) if max(aim, t * slope) < rise < np.inf else 0.3
        )
        t *= min(max(lowest, 0.1), 0.5)
    return None
