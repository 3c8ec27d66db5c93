"""The functions of `numpy.linalg` that stand on LU and Cholesky."""

from typing import Any

from numpy.linalg._linalg import SlogdetResult
from numpy.typing import ArrayLike

from gramian._arrays import Array, check_square, mismatch
from gramian._native import kernels
from gramian._native.flags import UNKNOWN
from gramian._trouble import complain
from gramian.linalg._peer import NUMPY


def _check_system(a: Array, b: Array) -> None:
    check_square(a)
    if problem := mismatch(a, b):
        raise ValueError(f"solve: mismatch in a core dimension or a stack: {problem}")


def solve(a: ArrayLike, b: ArrayLike) -> Array:
    """Solve ``a @ x = b``.

    Parameters
    ----------
    a : (..., n, n) array_like
    b : (n,) or (..., n, k) array_like

    Returns
    -------
    x : (..., n) or (..., n, k) ndarray

    Raises
    ------
    LinAlgError
        If `a` is not square, or a pivot is exactly zero.

    Warns
    -----
    scipy.linalg.LinAlgWarning
        If `a` is numerically singular however its rows and columns are scaled.

    Examples
    --------
    >>> solve([[3, 1], [1, 2]], [9, 8])
    array([2., 3.])
    """
    x = kernels.solve(a, b, UNKNOWN, 0, complain)
    return NUMPY.retry(solve, _check_system, a, b) if x is None else x


def inv(a: ArrayLike) -> Array:
    """Invert a matrix, or each of a stack. Errors and warnings are those of `solve`.

    Examples
    --------
    >>> inv([[2, 1], [1, 1]])
    array([[ 1., -1.],
           [-1.,  2.]])
    """
    inverse = kernels.inv(a, UNKNOWN, 0, complain)
    return NUMPY.retry(inv, check_square, a) if inverse is None else inverse


def det(a: ArrayLike) -> Any:
    """Return the determinant of a matrix, or of each of a stack.

    It overflows or underflows only if the true value does; `slogdet` never does.

    Examples
    --------
    >>> det([[2, 1], [4, 5]])
    np.float64(6.0)
    """
    value = kernels.det(a, 0)
    return NUMPY.retry(det, check_square, a) if value is None else value


def slogdet(a: ArrayLike) -> SlogdetResult:
    """Return the sign of the determinant and the logarithm of its magnitude.

    A singular matrix gives ``(0, -inf)``.

    Examples
    --------
    >>> slogdet([[0, 1], [1, 0]])
    SlogdetResult(sign=np.float64(-1.0), logabsdet=np.float64(0.0))
    """
    pair = kernels.slogdet(a, 0)
    if pair is None:
        return NUMPY.retry(slogdet, check_square, a)
    return tuple.__new__(SlogdetResult, pair)  # the class's own constructor is a Python call


def cholesky(a: ArrayLike, /, *, upper: bool = False) -> Array:
    """Return the lower triangular ``L`` with ``a = L @ L.T``.

    Parameters
    ----------
    a : (..., n, n) array_like
        Symmetric and positive definite. Only its lower triangle is read.
    upper : bool
        Read the upper triangle instead, and return ``L.T``.

    Raises
    ------
    LinAlgError
        If `a` is not square, or not positive definite.

    Examples
    --------
    >>> cholesky([[4, 2], [2, 10]])
    array([[2., 0.],
           [1., 3.]])
    """
    factor = kernels.cholesky(a, not upper, 0, complain)
    return NUMPY.retry(cholesky, check_square, a, upper=upper) if factor is None else factor
