"""Least squares within bounds, with SciPy's arguments and results."""

from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import Bounds, OptimizeResult
from scipy.sparse import issparse
from scipy.sparse.linalg import LinearOperator

from gramian._algebra import product
from gramian._arrays import Array
from gramian._native import kernels
from gramian.linalg import lstsq
from gramian.optimize._programs import _program as read
from gramian.optimize._programs._program import SCIPY

_DEFAULT_LIMIT = -1
_MESSAGES = {
    0: "The maximum number of iterations is exceeded. Raise max_iter.",
    1: "The first-order optimality conditions hold to rounding error.",
    3: "The unconstrained solution is optimal.",
}


def nnls(A: ArrayLike, b: ArrayLike, *, maxiter: int | None = None) -> tuple[Array, float]:
    """Minimize ``norm(A @ x - b)`` with ``x >= 0``.

    Parameters
    ----------
    A : array_like of shape (m, n)
        Of any rank, and in any units.
    b : array_like of shape (m,)
    maxiter : int, optional
        Reaching it raises `RuntimeError`. The default is ``100 + 30 * n``.

    Returns
    -------
    x : ndarray of shape (n,)
    rnorm : float
        The norm of the residual.

    Examples
    --------
    >>> from gramian.optimize import nnls
    >>> nnls([[1, 0], [1, 0], [0, 1]], [2, 1, -1])[0]
    array([1.5, 0. ])
    """
    limit = read.iteration_limit(maxiter) if maxiter else _DEFAULT_LIMIT
    found = kernels.bounded_squares(A, b, limit, None) or _fit(*read.system(A, b), limit, None)
    if not found[2]:
        raise RuntimeError("Maximum number of iterations reached. Raise maxiter.")
    return found[:2]


def _fit(
    a: Array, b: Array, limit: int, bounds: tuple[Array, Array] | None
) -> tuple[Array, float, bool, int]:
    found = kernels.bounded_squares(
        np.require(a, None, "A"), np.require(b, None, "A"), limit, bounds
    )
    if found is None:
        raise ValueError("The norm of b or of a column of A overflows.")
    return found


def lsq_linear(
    A: Any,
    b: ArrayLike,
    bounds: Any = (-np.inf, np.inf),
    method: str = "trf",
    tol: float = 1e-10,
    lsq_solver: str | None = None,
    lsmr_tol: float | str | None = None,
    max_iter: int | None = None,
    verbose: int = 0,
    *,
    lsmr_maxiter: int | None = None,
) -> OptimizeResult:
    """Minimize ``norm(A @ x - b)**2 / 2`` within `bounds`.

    Parameters
    ----------
    A, b, bounds, max_iter
        As in `scipy.optimize.lsq_linear`, save that a lower bound may equal its upper one.
    method, tol
        Accepted, and without effect: an active-set method runs to rounding error.
    lsq_solver, lsmr_tol, lsmr_maxiter, verbose
        ``lsq_solver="lsmr"`` and `verbose` send the call to SciPy, as do a sparse `A` and a
        `LinearOperator`.

    Returns
    -------
    OptimizeResult
        With SciPy's fields. A variable that `active_mask` marks lies exactly on its bound.

    Examples
    --------
    >>> from gramian.optimize import lsq_linear
    >>> result = lsq_linear([[1, 0], [1, 0], [0, 1]], [2, 1, -1], bounds=(0, 1))
    >>> result.x, result.active_mask
    (array([1., 0.]), array([ 1, -1]))
    """
    if method not in ("trf", "bvls"):
        raise ValueError(f"method must be 'trf' or 'bvls', but is {method!r}.")
    is_dense = not (issparse(A) or isinstance(A, LinearOperator))
    if not is_dense or verbose or lsq_solver not in (None, "exact"):
        reason = "verbose or lsq_solver" if is_dense else "sparse input or an operator"
        passed = A, b, bounds, method, tol, lsq_solver, lsmr_tol, max_iter, verbose
        return cast(
            OptimizeResult, SCIPY.hand_over(lsq_linear, reason, *passed, lsmr_maxiter=lsmr_maxiter)
        )

    a, target = read.system(np.atleast_2d(A), b)
    lower, upper = _read_bounds(bounds, a.shape[1])
    limit = _DEFAULT_LIMIT if max_iter is None else read.iteration_limit(max_iter)
    unbounded = lstsq(a, target)
    x, status, nit = unbounded[0].copy(), 3, 0
    if ((x < lower) | (x > upper)).any():
        x, _, converged, nit = _fit(a, target, limit, (lower, upper))
        status = int(converged)

    residual = -read.shortfall(a, x, target)
    gradient = product(a.T, residual[:, None])[:, 0]
    unopposed = np.where(gradient > 0, x > lower, x < upper)
    return read.result_of(
        x=x,
        fun=residual,
        cost=np.square(residual).sum() / 2,
        optimality=np.abs(gradient * unopposed).max(),
        active_mask=np.where(x == lower, -1, x == upper),
        unbounded_sol=unbounded,
        nit=nit,
        status=status,
        message=_MESSAGES[status],
        success=status > 0,
    )


def _read_bounds(bounds: Any, n: int) -> tuple[Array, Array]:
    pair = (bounds.lb, bounds.ub) if isinstance(bounds, Bounds) else bounds
    if len(pair) != 2:
        raise ValueError("bounds must be (lower, upper).")
    lower = read.bound("The lower bound", pair[0], n, -np.inf)
    upper = read.bound("The upper bound", pair[1], n, np.inf)
    if read.are_crossed(lower, upper):
        raise ValueError("Each lower bound must leave room under its upper bound.")
    return lower, upper
