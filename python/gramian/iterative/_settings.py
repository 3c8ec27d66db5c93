"""The arguments that the eigensolvers share, and how their failures are reported."""

import math
from typing import Any, TypeVar

import numpy as np
from numpy.linalg import LinAlgError
from scipy.sparse.linalg import ArpackError, ArpackNoConvergence

from gramian._arrays import Array
from gramian.iterative._operator import vector

Result = TypeVar("Result")

WHICH = ("LM", "SM", "LA", "SA", "BE")  # as the kernels number them
LONGEST = 2**62


class NotFiniteError(ArpackError, LinAlgError):
    """SciPy's eigensolvers raise `ArpackError` for such input, and dense ones `LinAlgError`."""

    def __init__(self, message: str) -> None:
        LinAlgError.__init__(self, message)


def finite(result: Result | None) -> Result:
    if result is None:
        raise NotFiniteError("A contains NaN or infinity, or a product with it overflows.")
    return result


def no_convergence(
    iterations: int, k: int, values: Array, vectors: Array, advice: str
) -> ArpackNoConvergence:
    counts = f"{iterations} iterations, {len(values)}/{k} eigenvectors converged"
    return ArpackNoConvergence(f"No convergence ({counts}). {advice}", values, vectors)


def integer(value: Any, low: int, high: float, message: str) -> int:
    """Return `value` if it is a whole number from `low` to `high`."""
    if not low <= value <= high or int(value) != value:
        raise ValueError(f"{message}, not {value!r}.")
    return int(value)


def iteration_limit(maxiter: Any, default: int) -> int:
    if maxiter is None:
        return default
    return integer(min(maxiter, LONGEST), 1, LONGEST, "`maxiter` must be a positive integer")


def tolerance(tol: Any) -> float:
    if not 0 <= tol < math.inf:
        raise ValueError(f"`tol` must be a non-negative floating point value, not {tol!r}.")
    return float(tol)


def start_vector(v0: Any, size: int) -> Array | None:
    if v0 is None:
        return None
    start = vector(v0, size, "v0")
    largest = np.abs(start).max()
    if not 0 < largest < math.inf:
        raise ValueError("`v0` must be finite and not zero.")
    return np.asarray(start / largest)


def seed_from(rng: Any) -> int:
    """Without `rng` the seed is fixed, so that a call repeats its result."""
    if rng is None:
        return 0
    return int.from_bytes(np.random.default_rng(rng).bytes(8), "little")
