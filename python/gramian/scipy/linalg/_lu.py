"""The functions of `scipy.linalg` that give or take an LU factorization."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import LinAlgWarning

from gramian._arrays import Array
from gramian._native import kernels
from gramian._trouble import Finding, locate, warn
from gramian.scipy.linalg._options import is_transposed, options
from gramian.scipy.linalg._peer import (
    clean,
    prepare_matrix,
    prepare_square,
    prepare_system,
    real_array,
    retry,
)

# Up to this order, picking rows of a kept identity is the quickest way to a permutation matrix.
_LARGEST_KEPT_IDENTITY = 32
_identity = cache(np.identity)


def _prepare_det(a: Any) -> list[Array]:
    # The result is float64 either way, so short integers need not lose digits in float32.
    return prepare_square(*clean(a, narrow_integers=False))


def det(a: ArrayLike, overwrite_a: bool = False, check_finite: bool = True) -> Any:
    """Return the determinant of a matrix, or of each of a stack, as float64.

    It overflows or underflows only if the true value does. `a` always stays intact.

    Examples
    --------
    >>> det([[2, 1], [4, 5]])
    np.float64(6.0)
    """
    value = kernels.det(a, options(check_finite))
    if value is not None:
        return value
    return retry(det, _prepare_det, a, overwrite_a=overwrite_a, check_finite=check_finite)


def _permutation_matrix(order: Array, dtype: np.dtype[Any]) -> Array:
    m = order.shape[-1]
    if m <= _LARGEST_KEPT_IDENTITY:
        return _identity(m, dtype).take(order, 0)
    p = np.zeros((*order.shape, m), dtype)
    p.put(np.arange(0, p.size, m) + order.ravel(), 1)
    return p


def _permute_rows(l: Array, order: Array) -> Array:
    if l.ndim == 2:
        return l.take(order, 0)
    return np.take_along_axis(l, order[..., None], -2)


def lu(
    a: ArrayLike,
    permute_l: bool = False,
    overwrite_a: bool = False,
    check_finite: bool = True,
    p_indices: bool = False,
) -> tuple[Array, ...]:
    """Factor ``a = P @ L @ U``, with partial pivoting.

    Parameters
    ----------
    a : (..., m, n) array_like
    permute_l : bool
        Return ``(P @ L, U)``.
    overwrite_a, check_finite : bool
        As in SciPy, but `a` always stays intact.
    p_indices : bool
        Return ``P`` as the indices with ``a = L[P] @ U``.

    Returns
    -------
    P : (..., m, m) ndarray
    L : (..., m, min(m, n)) ndarray
    U : (..., min(m, n), n) ndarray

    Examples
    --------
    >>> p, l, u = lu([[1, 3], [2, 4]], p_indices=True)
    >>> l[p] @ u
    array([[1., 3.],
           [2., 4.]])
    """
    factors = kernels.lu(a, options(check_finite))
    if factors is None:
        return retry(
            lu,
            prepare_matrix,
            a,
            permute_l=permute_l,
            overwrite_a=overwrite_a,
            check_finite=check_finite,
            p_indices=p_indices,
        )
    order, l, u = factors
    if permute_l:
        return _permute_rows(l, order), u
    if not l.size:
        order = order[..., :0]  # SciPy's P is then empty, however many rows there are
    return order if p_indices else _permutation_matrix(order, l.dtype), l, u


def _warn_of_zero_pivot(shape: tuple[int, ...], findings: list[Finding]) -> None:
    number, where = int(findings[0][2]) + 1, locate(shape, findings)
    warn(f"Diagonal number {number}{where} is exactly zero. Singular matrix.", LinAlgWarning)


def lu_factor(
    a: ArrayLike, overwrite_a: bool = False, check_finite: bool = True
) -> tuple[Array, Array]:
    """Factor a matrix for `lu_solve`, ours or SciPy's.

    Returns
    -------
    lu : (..., m, n) ndarray
        ``U``, and below it ``L`` without its diagonal of ones.
    piv : (..., min(m, n)) ndarray
        Step i swapped rows i and ``piv[i]``.

    Warns
    -----
    LinAlgWarning
        If a pivot is exactly zero.

    Examples
    --------
    >>> packed, piv = lu_factor([[1, 3], [2, 4]])
    >>> packed.tolist(), piv.tolist()
    ([[2.0, 4.0], [0.5, 1.0]], [1, 1])
    """
    pair = kernels.lu_factor(a, options(check_finite, overwrite_a), _warn_of_zero_pivot)
    if pair is not None:
        return pair
    return retry(lu_factor, prepare_matrix, a, overwrite_a=overwrite_a, check_finite=check_finite)


def _prepare_lu_solve(lu_and_piv: Any, b: Any) -> tuple[tuple[Array, Array], Array]:
    packed, piv = lu_and_piv
    packed, b = prepare_system(packed, b)
    piv = real_array(piv).astype(np.int64)
    if piv.shape[-1:] != packed.shape[-1:]:
        raise ValueError(f"Shapes of lu {packed.shape} and piv {piv.shape} are incompatible")
    np.broadcast_shapes(packed.shape[:-2], piv.shape[:-1], b.shape[:-2])  # raises if they differ
    return (packed, piv), b


def lu_solve(
    lu_and_piv: tuple[ArrayLike, ArrayLike],
    b: ArrayLike,
    trans: int = 0,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Array:
    """Solve ``a @ x = b``, given ``lu_factor(a)``; or ``a.T @ x = b`` if `trans` is 1 or 2.

    Examples
    --------
    >>> lu_solve(lu_factor([[1, 3], [2, 4]]), [7, 10])
    array([1., 2.])
    """
    packed, piv = lu_and_piv
    x = kernels.lu_solve(packed, piv, b, is_transposed(trans), options(check_finite, overwrite_b))
    if x is not None:
        return x
    return retry(
        lu_solve,
        _prepare_lu_solve,
        (packed, piv),
        b,
        trans=trans,
        overwrite_b=overwrite_b,
        check_finite=check_finite,
    )
