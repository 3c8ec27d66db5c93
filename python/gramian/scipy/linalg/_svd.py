"""The functions of `scipy.linalg` that stand on the SVD."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gramian._arrays import Array
from gramian._native import kernels
from gramian._spectra import above_cutoff, count, noise_level, product, pseudoinverse
from gramian._trouble import refuse_svd
from gramian.scipy.linalg._options import options, tolerances
from gramian.scipy.linalg._peer import prepare_matrix, retry, shared_count


def _check_driver(driver: object) -> None:
    if not isinstance(driver, str):
        raise TypeError(f"lapack_driver must be a string, not {driver!r}")
    if driver not in ("gesdd", "gesvd"):
        raise ValueError(f'lapack_driver must be "gesdd" or "gesvd", not "{driver}"')


def svd(
    a: ArrayLike,
    full_matrices: bool = True,
    compute_uv: bool = True,
    overwrite_a: bool = False,
    check_finite: bool = True,
    lapack_driver: str = "gesdd",
) -> Any:
    """Factor ``a = U @ diag(s) @ Vh``, with orthonormal columns in ``U`` and rows in ``Vh``.

    Parameters
    ----------
    a : (..., m, n) array_like
    full_matrices : bool
        Make ``U`` and ``Vh`` square. Otherwise they have ``k = min(m, n)`` columns and rows.
    compute_uv : bool
        If False, return ``s`` alone.
    overwrite_a, check_finite : bool
        As in SciPy, but `a` always stays intact.
    lapack_driver : {"gesdd", "gesvd"}
        It does not change the method, which cannot fail to converge.

    Returns
    -------
    U : (..., m, m) or (..., m, k) ndarray
    s : (..., k) ndarray
        In falling order.
    Vh : (..., n, n) or (..., k, n) ndarray
        The largest entry of each row is positive.

    Examples
    --------
    >>> u, s, vh = svd([[3, 4], [-8, 6]])
    >>> s
    array([10.,  5.])
    """
    if lapack_driver != "gesdd":
        _check_driver(lapack_driver)
    found = kernels.svd(a, compute_uv, full_matrices, options(check_finite), refuse_svd)
    if found is not None:
        return found
    return retry(
        svd,
        prepare_matrix,
        a,
        full_matrices=full_matrices,
        compute_uv=compute_uv,
        overwrite_a=overwrite_a,
        check_finite=check_finite,
        lapack_driver=lapack_driver,
    )


def svdvals(a: ArrayLike, overwrite_a: bool = False, check_finite: bool = True) -> Array:
    """Return the singular values of `svd` alone, which is several times quicker.

    Examples
    --------
    >>> svdvals([[3, 4], [-8, 6]])
    array([10.,  5.])
    """
    s: Array | None = kernels.svd(a, False, False, options(check_finite), refuse_svd)
    if s is None:
        return retry(svdvals, prepare_matrix, a, overwrite_a=overwrite_a, check_finite=check_finite)
    return s


def _kept(u: Array, s: Array, vt: Array, atol: float, rtol: float | None) -> Array:
    share = noise_level(s, max(u.shape[-2], vt.shape[-1])) if rtol is None else rtol
    return above_cutoff(s, s[..., :1], atol, share)


def pinv(
    a: ArrayLike,
    *,
    atol: float | None = None,
    rtol: float | None = None,
    return_rank: bool = False,
    check_finite: bool = True,
) -> Any:
    """Return the Moore-Penrose pseudoinverse.

    Parameters
    ----------
    a : (..., m, n) array_like
    atol, rtol : float, optional
        Treat singular values up to `atol` plus `rtol` times the largest as zero. The defaults are
        0 and ``max(m, n) * eps``.
    return_rank : bool
        Also return the number of the other singular values.
    check_finite : bool
        As in SciPy.

    Examples
    --------
    >>> pinv([[1, 2], [2, 4]])
    array([[0.04, 0.08],
           [0.08, 0.16]])
    """
    cutoff = tolerances(atol, rtol)
    if (found := kernels.svd(a, True, False, options(check_finite), refuse_svd)) is None:
        return retry(
            pinv,
            prepare_matrix,
            a,
            atol=atol,
            rtol=rtol,
            return_rank=return_rank,
            check_finite=check_finite,
        )
    u, s, vt = found
    kept = _kept(u, s, vt, *cutoff)
    inverse = pseudoinverse(u, s, vt, kept)
    return (inverse, count(kept)) if return_rank else inverse


def orth(A: ArrayLike, rcond: float | None = None) -> Array:
    """Return orthonormal columns that span the range of `A`.

    Parameters
    ----------
    A : (..., m, n) array_like
        The matrices of a stack must have the same rank.
    rcond : float, optional
        Treat singular values up to `rcond` times the largest as zero. The default is
        ``max(m, n) * eps``.

    Examples
    --------
    >>> orth([[3, 6], [4, 8]])
    array([[0.6],
           [0.8]])
    """
    if (found := kernels.svd(A, True, False, options(True), refuse_svd)) is None:
        return retry(orth, prepare_matrix, A, rcond=rcond)
    u, s, vt = found
    basis: Array = u[..., : shared_count(_kept(u, s, vt, 0, rcond), "rank")]
    return basis


def null_space(
    A: ArrayLike,
    rcond: float | None = None,
    *,
    overwrite_a: bool = False,
    check_finite: bool = True,
    lapack_driver: str = "gesdd",
) -> Array:
    """Return orthonormal columns that span the solutions of ``A @ x = 0``.

    Parameters
    ----------
    A, rcond
        As in `orth`. A tall `A` needs no square matrix of its height.
    overwrite_a, check_finite, lapack_driver
        As in `svd`.

    Examples
    --------
    >>> null_space([[3, 4], [6, 8]])
    array([[ 0.8],
           [-0.6]])
    """
    _check_driver(lapack_driver)
    is_wide = type(A) is np.ndarray and A.ndim >= 2 and A.shape[-2] < A.shape[-1]
    if (found := kernels.svd(A, True, is_wide, options(check_finite), refuse_svd)) is None:
        return retry(
            null_space,
            prepare_matrix,
            A,
            rcond=rcond,
            overwrite_a=overwrite_a,
            check_finite=check_finite,
            lapack_driver=lapack_driver,
        )
    u, s, vt = found
    basis: Array = vt[..., shared_count(_kept(u, s, vt, 0, rcond), "rank") :, :].mT
    return basis


def polar(a: ArrayLike, side: str = "right") -> tuple[Array, Array]:
    """Factor ``a = U @ P``, or ``a = P @ U`` if `side` is "left".

    Returns
    -------
    U : (..., m, n) ndarray
        The nearest matrix to `a` with orthonormal columns, or rows if it is wide.
    P : (..., n, n) or (..., m, m) ndarray
        Symmetric and positive semidefinite.

    Examples
    --------
    >>> u, p = polar([[2, -5], [11, 10]])
    >>> u
    array([[ 0.6, -0.8],
           [ 0.8,  0.6]])
    >>> p
    array([[10.,  5.],
           [ 5., 10.]])
    """
    if side not in ("right", "left"):
        raise ValueError(f"`side` must be either 'right' or 'left', not {side!r}")
    if (found := kernels.svd(a, True, False, options(True), refuse_svd)) is None:
        return retry(polar, prepare_matrix, a, side=side)
    u, s, vt = found
    axes = vt.mT if side == "right" else u
    return product(u, vt), product(axes * s[..., None, :], axes.mT)
