"""The Levenberg–Marquardt iteration. Its linear algebra is in cpp/fitting/linear_model.hpp."""

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from gramian._arrays import Array
from gramian._native import kernels
from gramian._norms import euclidean
from gramian.optimize._least_squares._function import VectorFunction
from gramian.optimize._least_squares._losses import Loss

_EPS = float(np.finfo(float).eps)
_NO_LIMITS = np.zeros(0)
_FIRST_MARGIN = 0.1


class Status(IntEnum):
    """SciPy's numbers, and below -2 ours."""

    FLAT = -5
    NOT_FINITE = -4
    STALLED = -3
    CALLBACK = -2
    OUT_OF_EVALUATIONS = 0
    GTOL = 1
    FTOL = 2
    XTOL = 3
    FTOL_AND_XTOL = 4


class Stopping(NamedTuple):
    ftol: float
    xtol: float
    gtol: float
    max_nfev: int


class Marquardt:
    """Lengths are in the units of the residuals, and gains are shares of the cost."""

    def __init__(
        self,
        function: VectorFunction,
        loss: Loss,
        x0: Array,
        bounds: tuple[Array, Array] | None,
        x_scale: Array | None,
        stopping: Stopping,
    ) -> None:
        self._function, self._loss, self._bounds, self._stopping = function, loss, bounds, stopping
        self.x, self.f, self.size = x0, function.first, loss.size(function.first)
        if not self.size < math.inf:
            raise ValueError("Residuals are not finite in the initial point.")
        self.nfev, self.njev = 1, 0
        self.sides: Array = np.zeros(len(x0), np.int64)
        self._first_size, self._extents = self.size, np.abs(x0)
        self._margins: Array | float = _FIRST_MARGIN
        self._damping, self._caution = 0.0, 1.0
        self._peaks: Array = np.zeros(len(x0))  # of the norms of the Jacobian's columns
        self._linearize()
        if 0 < euclidean(self._norms * x0) < 1e-4 * self.size and len(x0) + 2 < stopping.max_nfev:
            self._leap()
        self._is_scale_fixed = x_scale is not None
        if x_scale is None:
            # A variable that hardly matters yet must not be free to fly off.
            floors = 0.1 * self.size / np.abs(self.x)
            floors[self.x == 0] = 0
            self._scale = np.maximum(self._norms, np.minimum(floors, 1e8 * self._norms))
        else:
            self._scale = float((self._norms * x_scale).max()) / x_scale
        self._radius = self._first_radius()

    def iterate(self) -> Status | None:
        """Try steps until one gains, and return a status if it is time to stop."""
        if (status := self._status_of_slopes()) is not None:
            return status
        ftol, xtol, _, max_nfev = self._stopping
        while True:
            if self.nfev >= max_nfev:
                return Status.OUT_OF_EVALUATIONS
            p, self.sides, self._damping, length, hoped, slope = self._model.step(
                self._scale, self._radius, self._damping, *self._limits()
            )
            x, f, size = self._visit(p)
            gain = self._gain(size)
            is_slight = not hoped > max(ftol, _EPS)
            if gain < 0.75 * hoped and size < math.inf and not is_slight and self.nfev < max_nfev:
                x, f, size = self._bend(p, length, (x, f, size))
                gain = self._gain(size)
            self._resize(length, gain, hoped, slope)
            if gain > 0:
                break
            if is_slight and (self._damping == 0 or self._is_level(self._slopes(), 3)):
                return Status.FTOL
            is_lost = not hoped > 4 * _EPS or (x == self.x).all()
            if is_lost or (self._damping == 0 and self._is_rounding(p)):
                return self._status_at_rest()

        self.x, self.f, self.size = x, f, size
        self._caution = max(math.sqrt(gain), 1e-3)
        if self._bounds is not None:
            self._margins = np.where(self.sides, np.square(self._margins), _FIRST_MARGIN)
        self._linearize()
        if not self._is_scale_fixed:
            self._scale = np.maximum(self._scale, self._norms)
        self._extents = np.maximum(self._extents, np.abs(x))
        if self._damping > 0:
            # Such a step is short by choice, which says nothing of the way that is left.
            is_done = is_slight and gain < 0.25 * hoped and self._is_level(self._slopes(), 3)
            return Status.FTOL if is_done else None
        # Beside a large offset, a step that looks short may still do much. But towards a singular
        # zero, each step gains the same share for ever.
        is_spent = gain <= math.sqrt(xtol) or (gain < 0.999 and size <= xtol**3 * self._first_size)
        is_short = is_spent and bool((np.abs(p) <= xtol * self._extents).all())
        if is_slight and gain <= max(ftol, _EPS):
            return Status.FTOL_AND_XTOL if is_short else Status.FTOL
        return Status.XTOL if is_short else None

    def wake(self) -> bool:
        """Move the variables that have no slope, and return whether that gains.

        At zero they may be on a saddle, as are the factors of a product. Elsewhere they may be on a
        plateau, as is a rate so high that its term has died out.
        """
        is_idle = self._norms == 0
        if self.size == 0 or not is_idle.any():
            return False
        signs = np.where(np.arange(len(self.x)) == is_idle.argmax(), -1, 1)
        for share in (0.1, 0.01, 0.001):
            for sign in (1, signs) if (self.x[is_idle] == 0).any() else (1,):
                if self.nfev >= self._stopping.max_nfev:
                    return False
                moves = np.where(self.x == 0, sign * share, (share - 1) * self.x)
                x, f, size = self._visit(moves * is_idle)
                if self._gain(size) > max(self._stopping.ftol, 100 * self._function.precision):
                    self.x, self.f, self.size = x, f, size
                    self._linearize()
                    if not self._is_scale_fixed:
                        self._scale = np.maximum(self._scale, self._norms)
                    self._radius = self._first_radius()
                    return True
        return False

    def _leap(self) -> None:
        """The start is far too small for the data, so first fit the variables that act linearly.

        Otherwise the others, such as exponents, would be bent out of shape to make up the size.
        """
        n = len(self.x)
        low, high = self._limits() if self._bounds else (np.full(n, -np.inf), np.full(n, np.inf))
        moves = np.clip(-self._model.cosines() * self.size / self._norms, low, high)
        is_linear = np.zeros(n, bool)
        for j in np.flatnonzero(np.isfinite(moves)):
            change = self._visit(np.where(np.arange(n) == j, moves, 0))[1] - self.f
            expected = moves[j] * self.jacobian[:, j]
            is_linear[j] = euclidean(change - expected) < 0.5 * euclidean(expected)
        limits = np.where(is_linear, low, 0), np.where(is_linear, high, 0)
        x, f, size = self._visit(self._model.step(self._norms, math.inf, 0, *limits)[0])
        if size < self.size:
            self.x, self.f, self.size = x, f, size
            self._linearize()

    def _first_radius(self) -> float:
        return max(float(euclidean(self._scale * self.x)), 0.1 * self.size)

    def _linearize(self) -> None:
        self.jacobian = self._weighted = self._function.jacobian(self.x, self.f)
        self.njev += 1
        residuals = self.f
        if self._loss.is_robust:
            self._weights, residuals = self._loss.weigh(self.f, self._caution)
            self._weighted = self.jacobian * self._weights[:, None]
        self._model = kernels.LinearModel(self._weighted, residuals, self.size or 1)
        self._norms = self._model.norms()
        self._peaks = np.maximum(self._peaks, self._norms)

    def _limits(self) -> tuple[Array, Array]:
        """Steps stop short of a bound, where models often degenerate, by less each time."""
        if self._bounds is None:
            return _NO_LIMITS, _NO_LIMITS
        shares = 1 - np.maximum(self._margins, 1e-12)
        return (self._bounds[0] - self.x) * shares, (self._bounds[1] - self.x) * shares

    def _visit(self, p: Array) -> tuple[Array, Array, float]:
        x = self.x + p
        if self._bounds is not None:
            x = np.where((x > self._bounds[0]) & (x < self._bounds[1]), x, self.x)
        self.nfev += 1
        f = self._function(x)
        return x, f, self._loss.size(f)

    def _gain(self, size: float) -> float:
        ratio = size / self.size
        return (1 - ratio) * (1 + ratio) if ratio < 1e100 else -math.inf

    def _bend(
        self, p: Array, length: float, trial: tuple[Array, Array, float]
    ) -> tuple[Array, Array, float]:
        """A poor step shows how the residuals curve. Correcting for that follows a valley."""
        excess = trial[1] - self.f
        if self._loss.is_robust:
            excess *= self._weights
        excess -= np.asarray(kernels.transposed_product(self._weighted.T, p, 0))
        change, change_length = self._model.correct(self._weighted, excess)
        if not 1e-6 * length < change_length < 0.5 * length:
            return trial
        p = p + change
        bent = self._visit(p if self._bounds is None else np.clip(p, *self._limits()))
        return bent if bent[2] < trial[2] else trial

    def _resize(self, length: float, gain: float, hoped: float, slope: float) -> None:
        if gain <= 0.25 * hoped:
            # To the lowest point of the parabola along the step.
            share = slope / (2 * slope - gain) if gain < 0 < slope else 0.5
            self._radius = max(share, 0.1) * min(self._radius, length)
        elif gain >= 0.75 * hoped or self._damping == 0:
            self._radius = max(2 * length, self._radius / 2)

    def _is_rounding(self, p: Array) -> bool:
        """Whether a step is within what rounding, of x or within the function, would ask for."""
        noise = 4 * self._function.precision * euclidean(self._norms * self.x)
        return bool(self.size <= noise or (np.abs(p) <= 4 * _EPS * np.abs(self.x)).all())

    def _slopes(self) -> Array:
        """The cosines of the residuals with each column, or less where a bound limits the gain."""
        cosines = self._model.cosines()
        slopes: Array = np.abs(cosines)
        if self._bounds is None:
            return slopes
        room = np.where(cosines > 0, self.x - self._bounds[0], self._bounds[1] - self.x)
        return np.asarray(np.fmin(slopes, np.sqrt(slopes * room * self._norms / self.size)))

    def _status_of_slopes(self) -> Status | None:
        if self.size == 0:
            return Status.GTOL
        if not (top := kernels.largest(self._norms)) < math.inf:
            return Status.NOT_FINITE
        if top == 0:
            return Status.FLAT
        return Status.GTOL if kernels.largest(self._slopes()) <= self._stopping.gtol else None

    def _is_level(self, slopes: Array, leeway: float) -> bool:
        tolerance = max(self._stopping.ftol, self._function.precision)
        return kernels.largest(slopes) <= leeway * math.sqrt(tolerance)

    def _status_at_rest(self) -> Status | None:
        """No step gains. Is this a minimum, or are the derivatives at fault?"""
        p = self._model.step(self._scale, math.inf, 0, *self._limits())[0]
        if self._is_rounding(p) or (np.abs(p) <= self._stopping.xtol * np.abs(self.x)).all():
            return Status.XTOL
        if self._function.sharpen():
            self._linearize()
            self._radius = self._first_radius()
            return None
        # A column that vanishes at the minimum keeps its cosine.
        faded = np.where(self._norms > 0, self._norms / self._peaks, 0)
        return Status.FTOL if self._is_level(self._slopes() * faded, 30) else Status.STALLED
