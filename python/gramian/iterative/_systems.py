"""Linear systems and least squares."""

import math
import numbers
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator, aslinearoperator

from gramian._arrays import Array, Unsupported
from gramian._native import kernels
from gramian.iterative._operator import as_operator, is_single, peer, vector
from gramian.iterative._settings import LONGEST, iteration_limit


def cg(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callable[[Array], object] | None = None,
) -> tuple[Array, int]:
    """Solve ``A x = b`` by conjugate gradients, for a symmetric positive definite `A`.

    Parameters
    ----------
    A : array, sparse matrix or LinearOperator of shape (n, n)
    b : array of shape (n,) or (n, 1)
    x0 : array like `b`, or "Mb", optional
        The first guess, by default zero.
    rtol, atol : float
        Stop once ``norm(b - A @ x) <= max(rtol * norm(b), atol)``, for the true residual.
    maxiter : int, optional
        The most steps, by default ``10 * n``.
    M : array, sparse matrix or LinearOperator, optional
        The preconditioner: an approximation of the inverse of `A`.
    callback : callable, optional
        Called with a copy of x after each step.

    Returns
    -------
    x : ndarray of shape (n,)
        NaN if the input holds NaN or infinity.
    info : int
        0 on convergence, and otherwise `maxiter`, also if rounding puts the tolerance out of reach.

    Examples
    --------
    >>> cg(np.array([[4.0, 1], [1, 3]]), [6, 7])
    (array([1., 2.]), 0)
    """
    try:
        a = as_operator(A)
        n = a.size()
        if M is None and hasattr(A, "psolve"):
            M = LinearOperator(a.shape, A.psolve, dtype=a.dtype)
        inverse = None if M is None else as_operator(M, "M").spec
        if inverse and inverse[:2] != a.shape:
            raise ValueError(f"matrix and preconditioner have different shapes: {inverse[:2]}")
        target = vector(b, n, "b")
        dtype = a.dtype if is_single(np.asarray(b).dtype) else np.dtype(np.float64)
        if isinstance(x0, str):
            if x0 != "Mb":
                raise ValueError(f"x0 must be an array or 'Mb', not {x0!r}")
            x0 = target if M is None else aslinearoperator(M).matvec(target.astype(dtype))
        start = None if x0 is None else vector(x0, n, "x0")
    except Unsupported as unsupported:
        reason = str(unsupported)
    else:
        for name, value in ("rtol", rtol), ("atol", atol):
            if not (isinstance(value, numbers.Real) and value >= 0):
                raise ValueError(f"`{name}` must be a real, non-negative number, not {value!r}")
        steps = iteration_limit(maxiter, 10 * n)
        if n == 0:
            return target.astype(dtype), 0

        def report(x: bytearray, _columns: int, _transpose: int) -> None:
            assert callback is not None
            callback(np.frombuffer(x).astype(dtype, copy=False))

        watch = None if callback is None else report
        x, has_converged, _ = kernels.cg(a.spec, inverse, target, start, rtol, atol, steps, watch)
        return x.astype(dtype, copy=False), 0 if has_converged else steps
    options = {"rtol": rtol, "atol": atol, "maxiter": maxiter, "M": M, "callback": callback}
    x, info = peer.fall_back("cg", reason, A, b, x0, **options)
    return x, info


def lsqr(
    A: Any,
    b: Any,
    damp: float = 0.0,
    atol: float = 1e-6,
    btol: float = 1e-6,
    conlim: float = 1e8,
    iter_lim: int | None = None,
    show: bool = False,
    calc_var: bool = False,
    x0: Any = None,
) -> tuple[Array, int, int, float, float, float, float, float, float, Array]:
    """Minimize ``‖A x - b‖² + damp² ‖x - x0‖²`` by Paige and Saunders's LSQR.

    Parameters
    ----------
    A : array, sparse matrix or LinearOperator of shape (m, n)
    b : array of shape (m,)
    damp : float
    atol, btol : float
        The relative errors in `A` and `b`. It stops once they would explain what remains.
        `atol` is beside the norm of all of `A`, so a column that much smaller counts as noise.
    conlim : float
        It also stops once its estimate of the condition number passes this.
    iter_lim : int, optional
        The most steps, by default ``2 * n``.
    show : bool
        True falls back to SciPy, which prints a log.
    calc_var : bool
        Whether to estimate the diagonal of ``inv(A.T @ A + damp**2 * I)``.
    x0 : array of shape (n,), optional
        The first guess, by default zero.

    Returns
    -------
    x : ndarray of shape (n,)
        NaN, with `istop` 7, if the input holds NaN or infinity.
    istop : int
        0 if `x0` was exact, 1 for a solution, 2 for a least-squares solution, 3 for `conlim`,
        4 to 6 for the same at machine precision, and 7 for `iter_lim`.
    itn : int
        The steps taken.
    r1norm, r2norm : float
        The norm of the residual, without and with the damping.
    anorm, acond, arnorm, xnorm : float
        Estimates of the Frobenius norm and the condition number of the damped matrix, and of the
        norms of the gradient and of ``x - x0``.
    var : ndarray of shape (n,)
        Zeros without `calc_var`.

    Examples
    --------
    >>> x, istop, *_ = lsqr(np.array([[1.0, 0], [1, 1], [1, 2]]), [1, 2, 6])
    >>> x, istop
    (array([0.5, 2.5]), 2)
    """
    try:
        if show:
            raise Unsupported("show=True")
        a = as_operator(A)
        rows, columns = a.shape
        if not rows * columns:
            raise Unsupported("an empty matrix")
        target = vector(b if np.ndim(b) < 2 else np.squeeze(np.asarray(b)), rows, "b")
        start = None if x0 is None else vector(x0, columns, "x0")
    except Unsupported as unsupported:
        reason = str(unsupported)
    else:
        if not 0 <= damp < math.inf:
            raise ValueError(f"damp must be finite and non-negative, not {damp!r}")
        steps = 2 * columns if iter_lim is None else math.ceil(min(iter_lim, LONGEST))
        return kernels.lsqr(a.spec, target, start, damp, atol, btol, conlim, steps, bool(calc_var))
    arguments = A, b, damp, atol, btol, conlim, iter_lim, show, calc_var, x0
    return peer.fall_back("lsqr", reason, *arguments)  # type: ignore[no-any-return]
