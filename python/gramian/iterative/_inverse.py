"""The inverse of a shifted matrix, as an operator."""

import math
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
from gramian.iterative._settings import finite


def real_shift(shift: Any, name: str) -> float:
    if np.iscomplexobj(shift) or not math.isfinite(shift):
        raise ValueError(f"{name} must be a finite real number, not {shift!r}")
    return float(shift)


def shifted_inverse(a: Operator, shift: float) -> tuple[Operator, float]:
    """Return the inverse of ``A - s I``, and s: `shift`, or next to it if that is an eigenvalue."""
    if isinstance(a.matrix, LinearOperator):
        return _operator(a, _iterative_solver(a, shift)), shift
    is_sparse = scipy.sparse.issparse(a.matrix)
    matrix = vetted(a.matrix).tocsc() if is_sparse else a.matrix
    size = float(np.abs(matrix.data if is_sparse else matrix).max(initial=0))
    finite(size if math.isfinite(size) else None)
    nudge = 1e-10 * (max(size, abs(shift)) or 1)
    probe = np.cos(np.arange(a.shape[0]) ** 2.0) + 0.5
    for moved in (shift, shift - nudge):
        try:
            solve = (_sparse_solver if is_sparse else _dense_solver)(matrix, moved)
        except (LinAlgError, RuntimeError):
            continue
        if np.isfinite(solve(probe)).all():
            return _operator(a, solve), moved
    raise LinAlgError(f"A - {shift} I is singular, and stays so for a slightly smaller shift")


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
