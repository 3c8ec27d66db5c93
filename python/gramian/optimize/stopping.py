"""Stopping rules. Any function from a `State` to a bool is one, and so is a list of rules."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf

import numpy as np

from gramian._arrays import Array
from gramian._native import kernels

__all__ = ["Settled", "SmallGain", "SmallGradient", "SmallStep", "State", "StoppingRule"]


@dataclass(slots=True)
class State:
    """A run after some iterations. At the start, the previous values are the present ones.

    Attributes
    ----------
    iteration : int
    x0, previous_x, x : ndarray
    previous_value, value : float
    gradient : ndarray
        Without the part that a constraint or a penalty holds back.
    gradient_norm : float
        Its largest entry in size.
    reduction : float
        The largest ratio of one of its entries to the most that this entry has been.
    """

    iteration: int
    x0: Array
    previous_x: Array
    x: Array
    previous_value: float
    value: float
    gradient: Array
    gradient_norm: float = inf
    reduction: float = 1.0


StoppingRule = Callable[[State], bool]


@dataclass
class Settled:
    """The default, which depends on the units of neither the objective nor the variables.

    Each entry of the gradient has fallen to `rtol` of the most that it has been. That is easy from
    a distant start, so the gradient must also be slight beside the objective: moving x by its own
    size could change f by at most 100 `rtol` of itself, or, where f is on its way to zero, a move
    of `rtol` of that size could take it there.

    Examples
    --------
    >>> Settled()
    Settled(rtol=1e-07)
    """

    rtol: float = 1e-7

    def __call__(self, state: State) -> bool:
        if state.reduction > self.rtol:
            return False
        # The distance travelled stands in for a size that an offset inflates, or that vanishes.
        travel = np.abs(state.x - state.x0)
        sizes = np.maximum(np.minimum(np.abs(state.x), travel), 1e-2 * travel)
        stake, value = kernels.inner(np.abs(state.gradient), sizes), abs(state.value)
        return stake <= 100 * self.rtol * value or value <= self.rtol * stake


@dataclass
class SmallGradient:
    """The gradient's norm is at most `gtol`, in the user's units.

    Examples
    --------
    >>> SmallGradient(1e-5)
    SmallGradient(gtol=1e-05, norm=inf)
    """

    gtol: float
    norm: float = inf

    def __call__(self, state: State) -> bool:
        if self.norm == inf:
            return state.gradient_norm <= self.gtol
        return bool(np.linalg.norm(state.gradient, self.norm) <= self.gtol)


@dataclass
class SmallGain:
    """An iteration changed the objective f by at most ``ftol * max(|f|, 1)``, as in SciPy.

    Examples
    --------
    >>> SmallGain(1e-9)
    SmallGain(ftol=1e-09)
    """

    ftol: float

    def __call__(self, state: State) -> bool:
        before, now = state.previous_value, state.value
        return state.iteration > 0 and abs(before - now) < self.ftol * max(abs(before), abs(now), 1)


@dataclass
class SmallStep:
    """An iteration moved x by less than ``xtol + xrtol * |x|``, in the largest entries.

    Examples
    --------
    >>> SmallStep(xrtol=1e-6)
    SmallStep(xtol=0.0, xrtol=1e-06)
    """

    xtol: float = 0.0
    xrtol: float = 0.0

    def __call__(self, state: State) -> bool:
        limit = self.xtol + self.xrtol * kernels.largest(state.x)
        return state.iteration > 0 and kernels.largest(state.x - state.previous_x) < limit
