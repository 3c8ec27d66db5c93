"""Robust losses ρ(z) of the squared residuals z, and the weighted squares that model them."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from gramian._arrays import Array
from gramian._norms import euclidean

Formula = Callable[[Array], Array]

# ρ, its slope ρ′, and the curvature ρ′ + 2zρ″ along the residual, where that is positive.
_FORMULAS: dict[str, tuple[Formula, Formula, Callable[[Array, Array], Array]]] = {
    "huber": (
        lambda z: np.where(z <= 1, z, 2 * np.sqrt(z) - 1),
        lambda z: 1 / np.sqrt(np.maximum(z, 1)),
        lambda z, _: (z <= 1).astype(float),
    ),
    "soft_l1": (
        lambda z: 2 * z / (np.sqrt(1 + z) + 1),
        lambda z: 1 / np.sqrt(1 + z),
        lambda z, slope: slope / (1 + z),
    ),
    "cauchy": (np.log1p, lambda z: 1 / (1 + z), lambda z, slope: (1 - z) * slope * slope),
    "arctan": (
        np.arctan,
        lambda z: 1 / (1 + z * z),
        lambda _, slope: slope * (4 * slope - 3),
    ),
}


class Loss:
    """The cost is half the square of `size`, which stays in range where the cost might not."""

    def __init__(self, loss: str | Callable[[Array], Any], scale: float) -> None:
        if not callable(loss) and loss not in ("linear", *_FORMULAS):
            raise ValueError(f"`loss` must be one of {('linear', *_FORMULAS)} or a callable.")
        if not 0 < scale < math.inf:
            raise ValueError(f"`f_scale` must be positive and finite, not {scale!r}.")
        self.is_robust = loss != "linear"
        self._loss, self._scale = loss, scale

    def size(self, f: Array) -> float:
        length = float(euclidean(f))
        if not self.is_robust or not length < math.inf:
            return length
        z = np.square(f / self._scale)
        rho = self._own(z)[0] if callable(self._loss) else _FORMULAS[self._loss][0](z)
        if (total := float(rho.sum())) < 0:
            raise ValueError("`loss` must not be negative. Add a constant, so that it is 0 at 0.")
        return self._scale * math.sqrt(total)

    def weigh(self, f: Array, caution: float) -> tuple[Array, Array]:
        """Return weights for the rows of the Jacobian, and the residuals that go with them.

        The gradient is exact. The curvature is at least `caution` times the slope: at 1 this is
        reweighted least squares, which cannot overshoot, and near 0 it converges faster.
        """
        z = np.square(f / self._scale)
        if callable(self._loss):
            _, slope, bend = self._own(z)
            curvature = slope + 2 * z * bend
        else:
            slope = _FORMULAS[self._loss][1](z)
            curvature = _FORMULAS[self._loss][2](z, slope)
        weights = np.sqrt(np.maximum(np.fmax(curvature, caution * slope), 1e-300))
        return weights, f * slope / weights

    def _own(self, z: Array) -> Array:
        assert callable(self._loss)
        rho = np.asarray(self._loss(z), float)
        if rho.shape != (3, len(z)):
            raise ValueError(f"`loss` must return shape {(3, len(z))}, not {rho.shape}.")
        return rho
