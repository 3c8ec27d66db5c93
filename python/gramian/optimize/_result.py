"""How a run ended, and what it saw on the way."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from time import perf_counter
from typing import Any

import numpy as np
import scipy.optimize

from gramian._arrays import Array

Result = Any  # an OptimizeResult, whose fields vary with the method
OptimizeResult: Callable[..., Result] = scipy.optimize.OptimizeResult

_FEW_VARIABLES = 10  # up to here, a history keeps the iterates unasked


class Status(IntEnum):
    """The ``status`` of a result. Only ``CONVERGED`` is a success.

    Examples
    --------
    >>> Status(5).name
    'UNBOUNDED'
    """

    CONVERGED = 0
    OUT_OF_ITERATIONS = 1
    STALLED = 2
    NOT_FINITE = 3
    DIVERGED = 4
    UNBOUNDED = 5
    INFEASIBLE = 6
    INTERRUPTED = 99


MESSAGES = {
    Status.CONVERGED: "Converged.",
    Status.OUT_OF_ITERATIONS: "Ran out of iterations or evaluations. Raise maxiter or maxfun, "
    "scale the variables alike, or use a method that knows curvature, such as 'newton'.",
    Status.STALLED: "The gradient and the values disagree on the way down. Test jac with "
    "check_gradient, scale the variables alike, or for a kink use prox= or method='subgradient'.",
    Status.NOT_FINITE: "The objective or a derivative is NaN or infinite. Start where they are "
    "finite, and keep to that region with bounds or a shorter step.",
    Status.DIVERGED: "Diverged: the objective grew. Shorten the step, or use step='backtracking'.",
    Status.UNBOUNDED: "The objective keeps falling, and has no minimum. Check its sign, or add "
    "bounds or a penalty.",
    Status.INFEASIBLE: "No point was found that meets the constraints. Check that they agree, or "
    "start nearer to them.",
    Status.INTERRUPTED: "The callback raised StopIteration.",
}


@dataclass(frozen=True, repr=False, eq=False)
class History:
    """A run, with one entry for its start and one for each iteration.

    Attributes
    ----------
    objective : ndarray
    gradient_norm : ndarray
        The largest entry in size, of the part of the gradient that no constraint holds back.
    step : ndarray
        What the step rule chose: a multiple of the direction, or a radius.
    evaluations, time : ndarray
        Calls of the objective, and seconds, so far.
    x : ndarray or None
        The iterates, for up to 10 variables or with the option ``return_all``.

    Examples
    --------
    >>> from gramian.optimize import minimize
    >>> minimize(lambda x: x @ x, [4.0], jac="auto", method="gradient", step=0.25).history.x[:3]
    array([[4.],
           [2.],
           [1.]])
    """

    objective: Array
    gradient_norm: Array
    step: Array
    evaluations: Array
    time: Array
    x: Array | None

    def __len__(self) -> int:
        return len(self.objective)

    def __repr__(self) -> str:
        return f"<History of {len(self) - 1} iterations>"


def _wants_result(callback: Callable[..., object]) -> bool:
    try:
        return set(inspect.signature(callback).parameters) == {"intermediate_result"}
    except (TypeError, ValueError):
        return False


class Recorder:
    """Keeps the history of a run, tells the callback, and makes the result."""

    def __init__(
        self,
        callback: Callable[..., object] | None = None,
        return_all: bool | None = None,
        on_iteration: Callable[[float], object] | None = None,
    ) -> None:
        self._callback, self._return_all, self._on_iteration = callback, return_all, on_iteration
        self._wants_result = callback is not None and _wants_result(callback)
        self._rows: list[float] = []  # five numbers each
        self._iterates: list[Array] = []
        self._began = perf_counter()

    def record(
        self, x: Array, value: float, gradient_norm: float, step: float, evaluations: int
    ) -> bool:
        """Note the start, then each iteration; x is not copied. False if the callback says stop."""
        self._rows += value, gradient_norm, step, evaluations, perf_counter() - self._began
        if self._return_all or (self._return_all is None and len(x) <= _FEW_VARIABLES):
            self._iterates.append(x)
        if self._on_iteration is not None and len(self._rows) > 5:
            self._on_iteration(value)
        if self._callback is not None and len(self._rows) > 5:
            try:
                if self._wants_result:
                    self._callback(intermediate_result=OptimizeResult(x=x.copy(), fun=value))
                else:
                    self._callback(x.copy())
            except StopIteration:
                return False
        return True

    def result(self, status: Status, **fields: Any) -> Result:
        """`fields` are x, fun and the like, and may replace the message."""
        values, norms, steps, counts, times = np.array(self._rows, np.float64).reshape(-1, 5).T
        iterates = np.array(self._iterates) if self._iterates else None
        if self._return_all and iterates is not None:
            fields["allvecs"] = list(iterates)
        common = {
            "message": MESSAGES[status],
            "success": status == Status.CONVERGED,
            "status": status,
            "nit": max(len(values) - 1, 0),
            "history": History(values, norms, steps, counts.astype(np.int64), times, iterates),
        }
        return OptimizeResult(common | fields)
