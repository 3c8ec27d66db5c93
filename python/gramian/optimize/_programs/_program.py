"""Reading a program's arrays, and saying how it ended."""

import operator
from typing import Any, NamedTuple, cast

import numpy as np
import scipy.optimize
from scipy.optimize import OptimizeResult
from scipy.sparse import issparse

from gramian._algebra import product
from gramian._arrays import Array
from gramian._fallback import Peer

OPTIMAL, OUT_OF_ITERATIONS, INFEASIBLE, UNBOUNDED, STALLED, NONCONVEX = range(6)

MESSAGES = {
    OPTIMAL: "Optimization terminated successfully.",
    OUT_OF_ITERATIONS: "The iteration limit was reached. Raise maxiter.",
    INFEASIBLE: "The problem is infeasible: no point meets every constraint. Check their signs "
    "and the bounds, or soften some with slack variables.",
    UNBOUNDED: "The problem is unbounded: the objective falls without limit. Check its sign, or "
    "add the bound or constraint that is missing.",
    STALLED: "Rounding errors stopped progress. Raise tol, or remove constraints that are nearly "
    "dependent or only just feasible.",
}


class Program(NamedTuple):
    """The linear part: q @ x, with A @ x == b, G @ x <= h and lower <= x <= upper."""

    q: Array
    A: Array
    b: Array
    G: Array
    h: Array
    lower: Array
    upper: Array

    def has_empty_range(self) -> bool:
        return are_crossed(self.lower, self.upper) or bool((self.h == -np.inf).any())


def result_of(**fields: Any) -> OptimizeResult:
    return cast(OptimizeResult, cast(Any, OptimizeResult)(fields))


def are_crossed(lower: Array, upper: Array) -> bool:
    return bool(((lower > upper) | (lower == np.inf) | (upper == -np.inf)).any())


def real(name: str, value: Any, *, infinite: bool = False) -> Array:
    """A dense float64 array without NaN, and unless it may be `infinite`, finite."""
    array = np.asarray(cast(Any, value).toarray() if issparse(value) else value)
    if array.dtype.kind == "c":
        raise TypeError(f"{name} must be real, not complex.")
    try:
        array = array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise TypeError(f"{name} must be an array of numbers.") from error
    if np.isnan(array).any() if infinite else not np.isfinite(array).all():
        raise ValueError(f"{name} must not contain {'NaNs' if infinite else 'infs or NaNs'}.")
    return array


SCIPY = Peer(scipy.optimize, lambda *arrays: [real("An argument", array) for array in arrays])


def vector(name: str, value: Any, *, infinite: bool = False) -> Array:
    array = real(name, value, infinite=infinite)
    if array.size not in (*array.shape, 0, 1):
        raise ValueError(f"{name} must be a vector, but has shape {array.shape}.")
    return array.reshape(-1)


def rows(
    names: tuple[str, str], matrix: Any, limits: Any, n: int, *, infinite: bool = False
) -> tuple[Array, Array]:
    """Constraints on n variables: a matrix and its right-hand side, or neither."""
    if limits is None and (matrix is None or 0 in np.shape(matrix)):
        return np.empty((0, n)), np.empty(0)
    if matrix is None or limits is None:
        raise ValueError(f"{names[0]} and {names[1]} must be given together.")
    a, b = real(names[0], matrix), vector(names[1], limits, infinite=infinite)
    if a.ndim < 2 or a.size == 0:
        a = a.reshape(1, -1) if a.size else np.empty((0, n))
    if a.shape != (len(b), n):
        raise ValueError(
            f"{names[0]} must have shape {(len(b), n)}, a row for each entry of {names[1]} and a "
            f"column for each variable, but has shape {a.shape}."
        )
    return a, b


def system(matrix: Any, target: Any) -> tuple[Array, Array]:
    """The A and b of a least-squares problem."""
    a, b = real("A", matrix), vector("b", target)
    if a.ndim != 2 or a.size == 0:
        raise ValueError(f"A must be a 2D array that is not empty, but has shape {a.shape}.")
    if len(a) != len(b):
        raise ValueError(f"Incompatible dimensions: A has {len(a)} rows and b has {len(b)}.")
    return a, b


def bound(name: str, value: Any, n: int, default: float) -> Array:
    if value is None:
        return np.full(n, default)
    limits = vector(name, value, infinite=True)
    if len(limits) not in (1, n):
        raise ValueError(f"{name} must be a number or have {n} entries, but has {len(limits)}.")
    return limits if len(limits) == n else np.full(n, limits[0])


def iteration_limit(maxiter: Any) -> int:
    if operator.index(maxiter) < 0:
        raise ValueError(f"maxiter must not be negative, but is {maxiter}.")
    return min(int(maxiter), 2**62)


def tolerance(tol: float) -> float:
    if not 0 < tol < 1:
        raise ValueError(f"tol must lie between 0 and 1, but is {tol}.")
    return float(tol)


def shortfall(a: Array, x: Array, b: Array) -> Array:
    """b - a @ x"""
    return b - product(a, x[:, None])[:, 0] if a.size else b.copy()
