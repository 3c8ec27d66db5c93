"""The inverse of a shifted matrix, as an operator."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse
from numpy.linalg import LinAlgError
from scipy.sparse.linalg import LinearOperator, gmres, splu

from gramian._arrays import Array
from gramian._native import kernels
from gramian._sparse_structure import vetted
from gramian.iterative._operator import Operator, as_operator
from gramian.iterative._residuals import smallest_row
from gramian.iterative._settings import finite


def real_shift(shift: Any, name: str) -> float:
    if np.iscomplexobj(shift) or not math.isfinite(shift):
        raise ValueError(f"{name} must be a finite real number, not {shift!r}")
    return float(shift)


def shifted_inverses(a: Operator, shift: float) -> Iterator[tuple[Operator, float]]:
    """Yield at least one inverse of ``A - s I`` with its s, from `shift` to slightly below it."""
    if isinstance(a.matrix, LinearOperator):
        yield _operator(a, _iterative_solver(a, shift)), shift
        return
    is_sparse = scipy.sparse.issparse(a.matrix)
    matrix = vetted(a.matrix).tocsc() if is_sparse else a.matrix
    size = float(np.abs(matrix.data if is_sparse else matrix).max(initial=0))
    finite(size if math.isfinite(size) else None)
    probe = np.cos(np.arange(a.shape[0]) ** 2.0) + 0.5
    is_singular = True
    for moved in _shifts(matrix, shift, size):
        try:
            solve = (_sparse_solver if is_sparse else _dense_solver)(matrix, moved)
        except (LinAlgError, RuntimeError):
            continue
        if np.isfinite(solve(probe)).all():
            is_singular = False
            yield _operator(a, solve), moved
    if is_singular:
        raise LinAlgError(f"A - {shift} I is singular, and stays so for a slightly smaller shift")


def _shifts(matrix: Any, shift: float, size: float) -> Iterator[float]:
    yield shift
    # A step in the units of the largest entry could pass the values that belong to small rows.
    small, large = (max(s, abs(shift)) or 1 for s in (smallest_row(abs(matrix)), size))
    if small < large / 100:
        yield shift - 1e-10 * small
    yield shift - 1e-10 * large


def _operator(a: Operator, solve: Any) -> Operator:
    return replace(as_operator(LinearOperator(a.shape, solve, dtype=np.float64)), dtype=a.dtype)


def _sparse_solver(matrix: Any, shift: float) -> Any:
    identity = scipy.sparse.eye_array(matrix.shape[0], format="csc")
    shifted = (matrix.astype(np.float64) - shift * identity).tocsc()
    if shift > 0 or shifted.diagonal().min() <= 0:
        return splu(shifted).solve
    # If it is definite, pivots stay on the diagonal and suit a symmetric ordering, with less fill.
    options = {"SymmetricMode": True}
    return splu(shifted, "MMD_AT_PLUS_A", diag_pivot_thresh=0.1, options=options).solve


def _dense_solver(matrix: Array, shift: float) -> Any:
    shifted = matrix.astype(np.float64)
    shifted[np.diag_indices(len(matrix))] -= shift
    # Being nearly singular is the point here, so nothing warns of it.
    factors = kernels.lu_factor(shifted, 0, lambda *_: None)
    assert factors is not None
    return lambda b: kernels.lu_solve(*factors, b, False, 0)


def _iterative_solver(a: Operator, shift: float) -> Any:
    def product(x: Array) -> Array:
        return np.asarray(a.matrix.matvec(x.astype(a.dtype)) - shift * x)

    shifted = LinearOperator(a.shape, product, dtype=np.float64)

    def solve(b: Array) -> Array:
        finite(b if np.isfinite(product(b)).all() else None)
        x, info = gmres(shifted, b, rtol=min(1000 * math.sqrt(len(b)) * a.epsilon, 1e-5))
        if info:
            raise ValueError("GMRES could not invert the shifted operator; pass a matrix or OPinv")
        return x

    return solve
