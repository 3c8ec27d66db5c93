"""The functions of `numpy.linalg` that stand on QR."""

from typing import Any

import numpy as np
from numpy.linalg import LinAlgError
from numpy.linalg._linalg import QRResult
from numpy.typing import ArrayLike

from gramian._arrays import Array, check_matrix, mismatch
from gramian._native import kernels
from gramian._trouble import raise_first, warn
from gramian._truncation import effective_cutoff, solve_truncated
from gramian.linalg._peer import NUMPY


def qr(a: ArrayLike, mode: str = "reduced") -> Any:
    """Factor ``a = Q @ R``, with orthonormal columns in ``Q`` and ``R`` upper triangular.

    Parameters
    ----------
    a : (..., m, n) array_like
    mode : {"reduced", "complete", "r", "raw"}
        With ``k = min(m, n)``: ``Q`` of shape (m, k) and ``R`` of shape (k, n); a square ``Q``
        and ``R`` of shape (m, n); ``R`` alone; or LAPACK's packed factors, transposed, and their
        ``tau``.

    Examples
    --------
    >>> qr([[3, 1], [4, 3]], mode="r")
    array([[-5., -3.],
           [ 0.,  1.]])
    """
    if mode in ("reduced", "complete", "r"):
        pair = kernels.qr(a, mode != "r", mode == "complete", False, 0)
        if pair is not None:
            return pair[1] if mode == "r" else tuple.__new__(QRResult, pair)
    elif mode == "raw":
        if (pair := kernels.raw_qr(a, None, False, 0)) is not None:
            return pair[0].mT, pair[1]
    else:
        return _deprecated_qr(a, mode)
    return NUMPY.retry(qr, check_matrix, a, mode=mode)


def _deprecated_qr(a: ArrayLike, mode: str) -> Any:
    if mode in ("f", "full"):
        warn("The 'full' option is deprecated: use mode='reduced'.", DeprecationWarning)
        return qr(a)
    if mode in ("e", "economic"):
        warn("The 'economic' option is deprecated: use mode='raw'.", DeprecationWarning)
        return qr(a, "raw")[0].swapaxes(-1, -2)
    raise ValueError(f"Unrecognized mode {mode!r}: choose 'reduced', 'complete', 'r' or 'raw'")


def _check_problem(a: Array, b: Array) -> None:
    check_matrix(a)
    if problem := mismatch(a, b):
        raise LinAlgError(f"Incompatible dimensions: {problem}")


def lstsq(
    a: ArrayLike, b: ArrayLike, rcond: float | None = None
) -> tuple[Array, Array, Any, Array]:
    """Minimize ``norm(a @ x - b)``, and among the minimizers ``norm(x)``.

    Parameters
    ----------
    a : (..., m, n) array_like
    b : (m,) or (..., m, k) array_like
    rcond : float, optional
        Treat singular values up to `rcond` times the largest as zero. By default the rank is
        decided with every column scaled to length 1, so it does not depend on their units.

    Returns
    -------
    x : (..., n) or (..., n, k) ndarray
    residuals : (..., k) ndarray
        Each column's sum of squared residuals. It is empty if ``m <= n``, and if a lone matrix
        has a rank below n; for such a matrix in a stack it is NaN.
    rank : int, or (...) ndarray
    s : (..., min(m, n)) ndarray
        The singular values of `a`.

    Raises
    ------
    LinAlgError
        If the shapes disagree, or `a` holds NaN or infinity.

    Examples
    --------
    >>> t = 1.7e9 + np.arange(100)
    >>> x, residuals, rank, s = lstsq(np.c_[np.ones(100), t], 5 + 2 * (t - t[0]))
    >>> x.round(3).tolist(), int(rank)
    ([-3399999995.0, 2.0], 2)
    """
    cutoff = None if rcond is None else effective_cutoff(rcond)
    found = kernels.lstsq(a, b, cutoff, 0, raise_first)
    if found is None:
        return NUMPY.retry(lstsq, _check_problem, a, b, rcond=rcond)
    x, residuals, rank, s = found
    if cutoff is not None:
        solve_truncated(np.asarray(a), np.asarray(b), rank, x)
    if s.ndim == 1 and rank < len(x):
        residuals = residuals[:0]
    return x, residuals, rank, s
