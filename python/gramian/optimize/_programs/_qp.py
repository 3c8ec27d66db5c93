"""Convex quadratic programs."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import OptimizeResult

from gramian._native import kernels
from gramian.optimize._programs import _program as read
from gramian.optimize._programs._program import INFEASIBLE, MESSAGES, NONCONVEX, OPTIMAL, UNBOUNDED


def solve_qp(
    P: ArrayLike | None,
    q: ArrayLike,
    G: ArrayLike | None = None,
    h: ArrayLike | None = None,
    A: ArrayLike | None = None,
    b: ArrayLike | None = None,
    lb: ArrayLike | None = None,
    ub: ArrayLike | None = None,
    *,
    tol: float = 1e-8,
    maxiter: int = 200,
) -> OptimizeResult:
    """Minimize ``x @ P @ x / 2 + q @ x`` with ``G @ x <= h``, ``A @ x == b`` and ``lb <= x <= ub``.

    A dense interior-point method finds the constraints that bind. These are then solved as
    equalities, so the answer is usually right to rounding error. The data needs no scaling.

    Parameters
    ----------
    P : array_like of shape (n, n), or None
        Positive semidefinite. Both triangles are read, and only the symmetric part matters.
    q : array_like of shape (n,)
    G, h : array_like of shapes (m, n) and (m,), optional
        Inequalities. An infinite entry of `h` lifts its row.
    A, b : array_like of shapes (p, n) and (p,), optional
        Equalities, which may be redundant.
    lb, ub : float or array_like of shape (n,), optional
        Bounds, which may be infinite. By default the variables are free.
    tol : float, default=1e-8
        The largest relative residual and relative gap that count as success.
    maxiter : int, default=200

    Returns
    -------
    OptimizeResult
        With `x`, `fun`, `success`, `message`, `nit`, the duality `gap`, and the multipliers `y`,
        `z` and `z_box`, for which ``P @ x + q + A.T @ y + G.T @ z + z_box == 0``. `z` is not
        negative; `z_box` is negative at a lower bound and positive at an upper one. `status` is 0
        at an optimum, 1 at the iteration limit, 2 if infeasible, 3 if unbounded, and 4 if rounding
        stopped progress. With 2 and 3 there is no point to give, and its fields are None.

    Raises
    ------
    ValueError
        If `P` is not positive semidefinite.

    Examples
    --------
    >>> from gramian.optimize import solve_qp
    >>> result = solve_qp([[2, 0], [0, 2]], [2, 3], A=[[1, 1]], b=[1])
    >>> result.x, result.y
    (array([0.75, 0.25]), array([-3.5]))
    """
    q = read.vector("q", q)
    n = len(q)
    if n == 0:
        raise ValueError("q must have an entry for each variable, but is empty.")
    p = None if P is None else np.atleast_2d(read.real("P", P))
    if p is not None and p.shape != (n, n):
        raise ValueError(f"P must have shape {(n, n)} to match q, but has shape {p.shape}.")
    program = read.Program(
        q,
        *read.rows(("A", "b"), A, b, n),
        *read.rows(("G", "h"), G, h, n, infinite=True),
        read.bound("lb", lb, n, -np.inf),
        read.bound("ub", ub, n, np.inf),
    )
    limits = read.tolerance(tol), read.iteration_limit(maxiter)
    if program.has_empty_range():
        return _result(INFEASIBLE, 0)
    status, nit, *found = kernels.interior_point(p, program, *limits)
    if status == NONCONVEX and p is not None and getattr(P, "dtype", None) == np.float32:
        rounding = 4 * np.sqrt(n) * np.finfo(np.float32).eps * np.diag(p.diagonal())
        status, nit, *found = kernels.interior_point(p + rounding, program, *limits)
    if status == NONCONVEX:
        raise ValueError(
            "P is not positive semidefinite, so the program is not convex. If rounding is the "
            "cause, add a small multiple of the identity; otherwise use minimize."
        )
    return _result(status, nit, *(() if status in (INFEASIBLE, UNBOUNDED) else found))


def _result(status: int, nit: int, *found: Any) -> OptimizeResult:
    fields = zip(("x", "y", "z", "z_box", "fun", "gap"), found or [None] * 6, strict=True)
    return read.result_of(
        **dict(fields), status=status, success=status == OPTIMAL, message=MESSAGES[status], nit=nit
    )
