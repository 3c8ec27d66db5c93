"""The functions of `scipy.linalg` that solve with a matrix as it is, or invert it."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gramian._arrays import Array, Unsupported
from gramian._native import kernels
from gramian._native.flags import DIAGONAL, LOWER, POSITIVE, SYMMETRIC, TRIDIAGONAL, UNKNOWN, UPPER
from gramian._trouble import complain
from gramian.scipy.linalg._options import is_transposed, options, transpose
from gramian.scipy.linalg._peer import clean, prepare_square, prepare_system, retry

_STRUCTURES: dict[str | None, int] = {
    **dict.fromkeys([None, "gen", "general", "banded"], UNKNOWN),
    "diagonal": DIAGONAL,
    "tridiagonal": TRIDIAGONAL,
    "upper triangular": UPPER,
    "lower triangular": LOWER,
    **dict.fromkeys(["sym", "symmetric", "her", "hermitian"], SYMMETRIC),
    **dict.fromkeys(["pos", "positive definite"], POSITIVE),
}
_MIRRORED = (SYMMETRIC, POSITIVE)
_TRANSPOSED = {UPPER: LOWER, LOWER: UPPER}


def _unrecognized(assume_a: str | None) -> str:
    choices = ", ".join(map(repr, _STRUCTURES))
    return f"{assume_a} is not a recognized matrix structure: assume_a can be {choices}"


def _prepare_solve(a: Any, b: Any) -> list[Array]:
    a, b = clean(a, b, narrow_integers=False)
    a, b = np.atleast_2d(a), np.atleast_1d(b)
    if a.size == 1 and b.shape[-min(b.ndim, 2)] != 1:
        raise Unsupported("division by a scalar")
    return prepare_system(a, b)


def solve(
    a: ArrayLike,
    b: ArrayLike,
    lower: bool = False,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    assume_a: str | None = None,
    transposed: bool = False,
) -> Array:
    """Solve ``a @ x = b``.

    Parameters
    ----------
    a : (..., n, n) array_like
    b : (n,) or (..., n, k) array_like
    lower : bool
        Read the lower triangle of a matrix that is assumed symmetric, not the upper.
    overwrite_a, overwrite_b, check_finite : bool
        As in SciPy, but `a` always stays intact, since the answer is checked against it.
    assume_a : str, optional
        Read only the entries that a "diagonal", "tridiagonal", "upper triangular", "lower
        triangular", "symmetric" ("sym", "hermitian", "her") or "positive definite" ("pos") matrix
        needs. With None, "general" ("gen") or "banded", all are read and the structure is detected.
    transposed : bool
        Solve ``a.T @ x = b``.

    Returns
    -------
    x : (..., n) or (..., n, k) ndarray

    Raises
    ------
    LinAlgError
        If a pivot is exactly zero, or `a` is assumed positive definite and is not.

    Warns
    -----
    LinAlgWarning
        If `a` is numerically singular however its rows and columns are scaled.

    Examples
    --------
    >>> solve([[4, 2], [0, 10]], [8, 22], assume_a="pos")
    array([1., 2.])
    """
    structure = _STRUCTURES.get(assume_a)
    if structure is None:
        raise ValueError(_unrecognized(assume_a))
    matrix: object = a
    if not lower if structure in _MIRRORED else transposed:
        matrix, structure = transpose(a), _TRANSPOSED.get(structure, structure)
    x = kernels.solve(matrix, b, structure, options(check_finite, overwrite_b), complain)
    if x is not None:
        return x
    return retry(
        solve,
        _prepare_solve,
        a,
        b,
        lower=lower,
        overwrite_a=overwrite_a,
        overwrite_b=overwrite_b,
        check_finite=check_finite,
        assume_a=assume_a,
        transposed=transposed,
    )


def inv(
    a: ArrayLike,
    overwrite_a: bool = False,
    check_finite: bool = True,
    *,
    assume_a: str | None = None,
    lower: bool = False,
) -> Array:
    """Invert a matrix, or each of a stack. Options, errors and warnings are those of `solve`.

    `overwrite_a` works in place on Fortran order, except that the upper triangle of a matrix that
    is assumed symmetric needs C order.

    Examples
    --------
    >>> inv([[2, 1], [1, 1]])
    array([[ 1., -1.],
           [-1.,  2.]])
    """
    structure = _STRUCTURES.get(assume_a)
    if structure is None:
        raise KeyError(_unrecognized(assume_a))
    matrix = transpose(a) if structure in _MIRRORED and not lower else a
    inverse = kernels.inv(matrix, structure, options(check_finite, overwrite_a), complain)
    if inverse is not None:
        return inverse
    return retry(
        inv,
        prepare_square,
        a,
        overwrite_a=overwrite_a,
        check_finite=check_finite,
        assume_a=assume_a,
        lower=lower,
    )


def solve_triangular(
    a: ArrayLike,
    b: ArrayLike,
    trans: int | str = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Array:
    """Solve ``a @ x = b`` with one triangle of `a`.

    Parameters
    ----------
    a : (..., n, n) array_like
    b : (n,) or (..., n, k) array_like
    trans : {0, 1, 2, "N", "T", "C"}
        With any but 0 and "N", solve ``a.T @ x = b``.
    lower : bool
        Use the lower triangle, not the upper.
    unit_diagonal : bool
        Take the diagonal to be ones.
    overwrite_b, check_finite : bool
        As in SciPy.

    Raises
    ------
    LinAlgError
        If the diagonal holds a zero.

    Examples
    --------
    >>> solve_triangular([[2, 1], [0, 4]], [4, 8])
    array([1., 2.])
    """
    matrix, side = (transpose(a), not lower) if is_transposed(trans) else (a, lower)
    bits = options(check_finite, overwrite_b)
    x = kernels.solve_triangular(matrix, b, side, unit_diagonal, bits, complain)
    if x is not None:
        return x
    return retry(
        solve_triangular,
        prepare_system,
        a,
        b,
        trans=trans,
        lower=lower,
        unit_diagonal=unit_diagonal,
        overwrite_b=overwrite_b,
        check_finite=check_finite,
    )
