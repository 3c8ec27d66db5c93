"""The functions of `numpy.linalg` that stand on the symmetric eigenproblem and the SVD."""

from typing import Any

import numpy as np
from numpy._globals import _NoValue
from numpy.linalg._linalg import EighResult, SVDResult
from numpy.typing import ArrayLike

from gramian._arrays import Array, check_matrix, check_square
from gramian._native import kernels
from gramian._spectra import above_cutoff, count, largest_magnitude, noise_level, pseudoinverse
from gramian._trouble import ignore, refuse_svd
from gramian.linalg._peer import NUMPY


def _is_lower(uplo: str) -> bool:
    if uplo.upper() not in ("L", "U"):
        raise ValueError(f"UPLO argument must be 'L' or 'U', not {uplo!r}")
    return uplo.upper() == "L"


def eigh(a: ArrayLike, UPLO: str = "L") -> EighResult:
    """Return the eigenvalues and eigenvectors of a symmetric matrix, or of each of a stack.

    Parameters
    ----------
    a : (..., n, n) array_like
    UPLO : {"L", "U"}
        The triangle to read. NaN or infinity there makes all the results of that matrix NaN.

    Returns
    -------
    eigenvalues : (..., n) ndarray
        In rising order.
    eigenvectors : (..., n, n) ndarray
        Orthonormal columns, each with its largest entry positive.

    Examples
    --------
    >>> w, v = eigh([[34, 12], [12, 41]])
    >>> w
    array([25., 50.])
    >>> v
    array([[ 0.8,  0.6],
           [-0.6,  0.8]])
    """
    pair = kernels.eigh(a, UPLO == "L" or _is_lower(UPLO), True, None, 0, ignore)
    if pair is None:
        return NUMPY.retry(eigh, check_square, a, UPLO=UPLO)
    return tuple.__new__(EighResult, pair)


def eigvalsh(a: ArrayLike, UPLO: str = "L") -> Array:
    """Return the eigenvalues of `eigh` alone, which is several times quicker.

    Examples
    --------
    >>> eigvalsh([[2, 1], [1, 2]])
    array([1., 3.])
    """
    w = kernels.eigh(a, UPLO == "L" or _is_lower(UPLO), False, None, 0, ignore)
    return NUMPY.retry(eigvalsh, check_square, a, UPLO=UPLO) if w is None else w


def _symmetric_svd(a: ArrayLike, with_vectors: bool) -> Any:
    """The singular values are the magnitudes of the eigenvalues, whose signs go into U."""
    if (found := kernels.eigh(a, True, with_vectors, None, 0, refuse_svd)) is None:
        return None
    if not with_vectors:
        return -np.sort(-abs(found))
    w, v = found
    order = np.argsort(-abs(w), kind="stable")
    if w.ndim == 1:
        w, vt = w[order], v.T[order]
    else:
        w, vt = np.take_along_axis(w, order, -1), np.take_along_axis(v.mT, order[..., None], -2)
    return np.multiply(vt.mT, np.copysign(1, w)[..., None, :], order="C"), abs(w), vt


def _check_shape(hermitian: bool) -> Any:
    return check_square if hermitian else check_matrix


def svd(
    a: ArrayLike, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> Any:
    """Factor ``a = U @ diag(S) @ Vh``, with orthonormal columns in ``U`` and rows in ``Vh``.

    Parameters
    ----------
    a : (..., m, n) array_like
    full_matrices : bool
        Make ``U`` and ``Vh`` square. Otherwise they have ``k = min(m, n)`` columns and rows.
    compute_uv : bool
        If False, return ``S`` alone.
    hermitian : bool
        Read only the lower triangle of a symmetric `a`, which is quicker.

    Returns
    -------
    U : (..., m, m) or (..., m, k) ndarray
    S : (..., k) ndarray
        In falling order.
    Vh : (..., n, n) or (..., k, n) ndarray
        The largest entry of each row is positive.

    Raises
    ------
    LinAlgError
        If `a` holds NaN or infinity.

    Examples
    --------
    >>> u, s, vh = svd([[3, 4], [-8, 6]])
    >>> s
    array([10.,  5.])
    >>> vh
    array([[ 0.8, -0.6],
           [ 0.6,  0.8]])
    """
    if hermitian:
        found = _symmetric_svd(a, compute_uv)
    else:
        found = kernels.svd(a, compute_uv, full_matrices, 0, refuse_svd)
    if found is None:
        return NUMPY.retry(
            svd,
            _check_shape(hermitian),
            a,
            full_matrices=full_matrices,
            compute_uv=compute_uv,
            hermitian=hermitian,
        )
    return tuple.__new__(SVDResult, found) if compute_uv else found


def svdvals(x: ArrayLike, /) -> Array:
    """Return the singular values of a matrix, or of each of a stack, in falling order.

    Examples
    --------
    >>> svdvals([[1, 1], [1e-9, 0], [0, 1e-9]])
    array([1.41421356e+00, 1.00000000e-09])
    """
    s = kernels.svd(x, False, False, 0, refuse_svd)
    return NUMPY.retry(svdvals, check_matrix, x) if s is None else s


def _per_matrix(tolerance: Any) -> Any:
    return tolerance if type(tolerance) is float else np.asarray(tolerance)[..., None]


def pinv(
    a: ArrayLike, rcond: ArrayLike | None = None, hermitian: bool = False, *, rtol: Any = _NoValue
) -> Array:
    """Return the Moore-Penrose pseudoinverse of a matrix, or of each of a stack.

    Parameters
    ----------
    a : (..., m, n) array_like
    rcond : (...) array_like, optional
        Treat singular values up to `rcond` times the largest as zero. The default is 1e-15.
    hermitian : bool
        Read only the lower triangle of a symmetric `a`, which is quicker.
    rtol : (...) array_like or None, optional
        Another name for `rcond`, where None means ``max(m, n) * eps``.

    Returns
    -------
    (..., n, m) ndarray

    Examples
    --------
    >>> pinv([[1, 2], [2, 4]])
    array([[0.04, 0.08],
           [0.08, 0.16]])
    """
    if rcond is not None and rtol is not _NoValue:
        raise ValueError("`rtol` and `rcond` can't be both set.")
    if hermitian:
        found = kernels.eigh(a, True, True, None, 0, refuse_svd)
    else:
        found = kernels.svd(a, True, False, 0, refuse_svd)
    if found is None:
        check = _check_shape(hermitian)
        return NUMPY.retry(pinv, check, a, rcond=rcond, hermitian=hermitian, rtol=rtol)
    if hermitian:
        values, u = found
        vt, sizes, largest = u.mT, abs(values), largest_magnitude(values)
    else:
        u, values, vt = found
        sizes, largest = values, values[..., :1]
    if rtol is None:
        rcond = noise_level(values, max(u.shape[-2], vt.shape[-1]))
    elif rcond is None:
        rcond = 1e-15 if rtol is _NoValue else rtol
    return pseudoinverse(u, values, vt, above_cutoff(sizes, largest, 0, _per_matrix(rcond)))


def matrix_rank(
    A: ArrayLike,
    tol: ArrayLike | None = None,
    hermitian: bool = False,
    *,
    rtol: ArrayLike | None = None,
) -> Any:
    """Count the singular values above a cutoff.

    Parameters
    ----------
    A : (m,) or (..., m, n) array_like
    tol : (...) array_like, optional
        The cutoff itself.
    hermitian : bool
        Read only the lower triangle of a symmetric `A`, which is quicker.
    rtol : (...) array_like, optional
        The cutoff as a share of the largest singular value. The default is ``max(m, n) * eps``.

    Examples
    --------
    >>> int(matrix_rank([[1, 2, 3], [4, 5, 6], [7, 8, 9]]))
    2
    """
    if rtol is not None and tol is not None:
        raise ValueError("`tol` and `rtol` can't be both set.")
    s = _symmetric_svd(A, False) if hermitian else kernels.svd(A, False, False, 0, refuse_svd)
    if s is None:
        if type(A) is np.ndarray and A.ndim < 2:
            return int(not np.all(A == 0))

        def check(a: Array) -> None:
            if hermitian and a.ndim >= 2:
                check_square(a)

        return NUMPY.retry(matrix_rank, check, A, tol=tol, hermitian=hermitian, rtol=rtol)
    if tol is not None:
        return count(s > np.asarray(tol)[..., None])
    share = noise_level(s, max(np.shape(A)[-2:])) if rtol is None else _per_matrix(rtol)
    return count(above_cutoff(s, s[..., :1], 0, share))
