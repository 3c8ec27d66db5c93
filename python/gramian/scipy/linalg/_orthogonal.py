"""The functions of `scipy.linalg` that stand on QR."""

import operator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gramian._arrays import Array
from gramian._native import kernels
from gramian._trouble import raise_first
from gramian._truncation import effective_cutoff, solve_truncated
from gramian.scipy.linalg._options import options
from gramian.scipy.linalg._peer import check_right_hand_side, clean, prepare_matrix, retry

_MODES = ("full", "economic", "r", "raw", "qr")  # the last is an old name for the first
_DRIVERS = ("gelsd", "gelsy", "gelss")


def _check_lwork(lwork: int, a: ArrayLike) -> None:
    columns = np.shape(a)[-1] if np.ndim(a) else 1
    if operator.index(lwork) != -1 and lwork < columns:
        raise ValueError(f"lwork must be None, -1 or at least {columns}, not {lwork}")


def _raw_qr(a: ArrayLike, pivoting: bool, bits: int) -> tuple[Any, ...] | None:
    if (found := kernels.raw_qr(a, None, pivoting, bits)) is None:
        return None
    packed, tau, *order = found
    return (packed, tau), np.triu(packed[..., : tau.shape[-1], :]), *order


def qr(
    a: ArrayLike,
    overwrite_a: bool = False,
    lwork: int | None = None,
    mode: str = "full",
    pivoting: bool = False,
    check_finite: bool = True,
) -> Any:
    """Factor ``a = Q @ R``, with orthonormal columns in ``Q`` and ``R`` upper triangular.

    Parameters
    ----------
    a : (..., m, n) array_like
    overwrite_a, check_finite : bool
        As in SciPy. Only the "raw" mode overwrites `a`.
    lwork : int, optional
        Checked, and otherwise without effect.
    mode : {"full", "economic", "r", "raw"}
        With ``k = min(m, n)``: a square ``Q`` and ``R`` of shape (m, n); ``Q`` of shape (m, k) and
        ``R`` of shape (k, n); the former ``R`` alone; or LAPACK's packed factors with their
        ``tau``, and the latter ``R``.
    pivoting : bool
        Also return ``P``, with ``a[:, P] = Q @ R`` and a diagonal of ``R`` that never grows.

    Returns
    -------
    tuple
        As in SciPy, ``R`` alone is in a tuple for one matrix, but not for a stack.

    Examples
    --------
    >>> qr([[3, 1], [4, 3]], mode="r")[0]
    array([[-5., -3.],
           [ 0.,  1.]])
    """
    if mode not in _MODES:
        raise ValueError(f"Mode argument should be one of {list(_MODES[:4])}, not {mode!r}")
    if overwrite_a and not isinstance(overwrite_a, int | np.integer | np.bool_):
        # NumPy's second argument is the mode, which must not pass for a flag.
        raise TypeError(f"overwrite_a must be a bool, not {overwrite_a!r}; pass mode by name")
    if lwork is not None and not pivoting:
        _check_lwork(lwork, a)
    if mode == "raw":
        found = _raw_qr(a, pivoting, options(check_finite, overwrite_a))
    else:
        found = kernels.qr(a, mode != "r", mode != "economic", pivoting, options(check_finite))
    if found is None:
        return retry(
            qr,
            prepare_matrix,
            a,
            overwrite_a=overwrite_a,
            mode=mode,
            pivoting=pivoting,
            check_finite=check_finite,
            **({} if lwork is None else {"lwork": lwork}),  # SciPy 1.18 warns even of None.
        )
    if mode != "r":
        return found
    return found[1:] if pivoting or found[1].ndim == 2 else found[1]


def _prepare_lstsq(a: Any, b: Any) -> list[Array]:
    (a,), (b,) = prepare_matrix(a), clean(b)
    check_right_hand_side(a, b)
    return [a, b]


def _cutoff(cond: float, a: Any, b: Any) -> float:
    is_single = all(getattr(array, "dtype", None) is np.dtype(np.float32) for array in (a, b))
    return effective_cutoff(cond, np.float32 if is_single else np.float64)


def lstsq(
    a: ArrayLike,
    b: ArrayLike,
    cond: float | None = None,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    lapack_driver: str | None = None,
) -> tuple[Array, Any, Any, Array | None]:
    """Minimize ``norm(a @ x - b)``, and among the minimizers ``norm(x)``.

    Parameters
    ----------
    a : (..., m, n) array_like
    b : (m,) or (..., m, k) array_like
    cond : float, optional
        Treat singular values up to `cond` times the largest as zero. By default the rank is
        decided with every column scaled to length 1, so it does not depend on their units.
    overwrite_a, overwrite_b, check_finite : bool
        As in SciPy, but `a` and `b` always stay intact.
    lapack_driver : {"gelsd", "gelsy", "gelss"}, optional
        It does not change the method. "gelsy" gives empty residues and None for `s`.

    Returns
    -------
    x : (..., n) or (..., n, k) ndarray
    residues : (...) or (..., k) ndarray
        Each column's sum of squared residuals. It is empty if ``m <= n`` or no matrix has rank n,
        and otherwise NaN for those of a lower rank.
    rank : int, or (...) ndarray
    s : (..., min(m, n)) ndarray
        The singular values of `a`.

    Examples
    --------
    >>> x, residues, rank, s = lstsq([[1, 0], [1, 1], [1, 2]], [1, 2, 6])
    >>> x.round(9).tolist(), float(residues.round(9)), rank
    ([0.5, 2.5], 1.5, 2)
    """
    if lapack_driver is not None and lapack_driver not in _DRIVERS:
        raise ValueError(f'LAPACK driver "{lapack_driver}" is not found: choose from {_DRIVERS}')
    cutoff = None if cond is None else _cutoff(cond, a, b)
    found = kernels.lstsq(a, b, cutoff, options(check_finite), raise_first)
    if found is None:
        return retry(
            lstsq,
            _prepare_lstsq,
            a,
            b,
            cond=cond,
            overwrite_a=overwrite_a,
            overwrite_b=overwrite_b,
            check_finite=check_finite,
            lapack_driver=lapack_driver,
        )
    x, residues, rank, s = found
    if cutoff is not None:
        solve_truncated(np.asarray(a), np.asarray(b), rank, x)
    is_lone = s.ndim == 1
    highest_rank = int(rank if is_lone else rank.max(initial=0))
    rank = highest_rank if is_lone else rank.astype(np.int_)
    if lapack_driver == "gelsy":
        return x, residues[..., :0], rank, None
    # Only where m > n are there residues, and then there are n singular values.
    if highest_rank < s.shape[-1]:
        residues = residues[..., :0]
    elif x.ndim == s.ndim and residues.shape[-1]:
        residues = residues[0] if is_lone else residues[..., 0]
    return x, residues, rank, s
