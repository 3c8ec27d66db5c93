"""The norms and the condition number of `numpy.linalg`."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.linalg import LinAlgError
from numpy.typing import ArrayLike

from gramian import _norms
from gramian._arrays import Array, check_matrix, check_square
from gramian._native import kernels
from gramian._native.flags import UNKNOWN
from gramian._norms import READY, euclidean, floats, of_matrices, of_vectors
from gramian._spectra import values_for_norm
from gramian._trouble import Finding
from gramian.linalg._peer import NUMPY


def norm(x: ArrayLike, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    """Return a vector or matrix norm. It overflows or underflows only if its value does.

    Parameters
    ----------
    x : array_like
    ord : float, "fro" or "nuc", optional
        For vectors, ``sum(abs(x) ** ord) ** (1 / ord)``; 0 counts the nonzero entries. For
        matrices, 1 and inf give the largest sum of magnitudes in a column and in a row, and 2 the
        largest singular value; their negatives give the smallest, and "nuc" is the sum of the
        singular values. The default, like "fro", is the root of the sum of squares.
    axis : int or pair of ints, optional
        The axis of the vectors, or the two of the matrices. By default all of `x` is one of them.
    keepdims : bool
        Leave those axes in the result, with length 1.

    Examples
    --------
    >>> norm(np.float32([3e20, 4e20]))
    np.float32(5e+20)
    >>> norm([[3, 4], [5, 12]], axis=1)
    array([ 5., 13.])
    """
    if type(x) is not np.ndarray or x.dtype not in READY:
        if isinstance(found := floats(x), str):
            return NUMPY.hand_over(norm, found, x, ord=ord, axis=axis, keepdims=keepdims)
        x = found
    if ord is None and axis is None and not keepdims:
        return euclidean(x)
    if type(axis) is int:
        return of_vectors(x, ord, (axis,), keepdims)
    return _norms.norm(x, ord, axis, keepdims)


def matrix_norm(x: ArrayLike, /, *, keepdims: bool = False, ord: Any = "fro") -> Any:
    """Return the norm of a matrix, or of each of a stack. For `ord`, see `norm`.

    Examples
    --------
    >>> matrix_norm([[1, -2], [3, 4]], ord=1)
    np.float64(6.0)
    """
    if type(x) is not np.ndarray or x.dtype not in READY:
        if isinstance(found := floats(x), str):
            return NUMPY.hand_over(matrix_norm, found, x, keepdims=keepdims, ord=ord)
        x = found
    return of_matrices(x, ord, (-2, -1), keepdims)


def vector_norm(x: ArrayLike, /, *, axis: Any = None, keepdims: bool = False, ord: Any = 2) -> Any:
    """Return the norm of the entries along any axes, by default all. For `ord`, see `norm`.

    Examples
    --------
    >>> vector_norm([[1, -2], [3, 4]], ord=1)
    np.float64(10.0)
    """
    if type(x) is not np.ndarray or x.dtype not in READY:
        if isinstance(found := floats(x), str):
            return NUMPY.hand_over(vector_norm, found, x, axis=axis, keepdims=keepdims, ord=ord)
        x = found
    if axis is None:
        length = euclidean(x) if ord == 2 else of_vectors(x.ravel("K"), ord, (0,), False)
        return length.reshape((1,) * x.ndim) if keepdims else length
    axes = (axis,) if type(axis) is int else normalize_axis_tuple(axis, x.ndim)
    return of_vectors(x, ord, axes, keepdims)


def _refuse_empty(x: Array) -> None:
    if 0 in x.shape[-2:]:
        raise LinAlgError(f"cond is not defined on empty arrays; x has shape {x.shape}")


@np.errstate(all="ignore")
def _ratio_of_singular_values(x: Any, inverted: bool) -> Any:
    if (s := values_for_norm(x)) is None:
        return None
    _refuse_empty(x)
    if np.count_nonzero(overflows := np.isinf(s[..., 0])):
        s[overflows] = values_for_norm(x[overflows] * 2.0**-32)
    return s[..., -1] / s[..., 0] if inverted else s[..., 0] / s[..., -1]


@np.errstate(all="ignore")
def _product_of_norms(x: Any, p: Any) -> Any:
    findings: list[Finding] = []
    inverse = kernels.inv(x, UNKNOWN, 0, lambda _, found: findings.extend(found))
    if inverse is None:
        return None
    _refuse_empty(x)
    if p == "nuc":  # the SVD refuses NaN, which here is no fault of the input
        inverse[np.isnan(inverse)] = np.inf
    ratio = np.asarray(matrix_norm(x, ord=p) * matrix_norm(inverse, ord=p))
    if findings:
        ratio.flat[[index for index, kind, _ in findings if kind == "singular"]] = np.inf
    return ratio[()]


def cond(x: ArrayLike, p: Any = None) -> Any:
    """Return the condition number ``norm(x, p) * norm(inv(x), p)``, or infinity if it has none.

    Parameters
    ----------
    x : (..., m, n) array_like
        Square, unless `p` is None, 2 or -2.
    p : {None, 1, -1, 2, -2, inf, -inf, "fro", "nuc"}
        None means 2: the largest singular value over the smallest.

    Examples
    --------
    >>> cond([[4, 0], [0, 0.5]])
    np.float64(8.0)
    >>> cond([[1, 2], [2, 4]], 1)
    np.float64(inf)
    """
    is_spectral = p is None or p in (2, -2)
    ratio = _ratio_of_singular_values(x, p == -2) if is_spectral else _product_of_norms(x, p)
    if ratio is None:
        return NUMPY.retry(cond, check_matrix if is_spectral else check_square, x, p=p)
    if np.count_nonzero(is_nan := ratio != ratio):
        return np.where(is_nan & ~np.isnan(x).any(axis=(-2, -1)), np.inf, ratio)[()]
    return ratio
