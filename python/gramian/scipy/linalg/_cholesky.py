"""The functions of `scipy.linalg` that give or take a Cholesky factor."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gramian._arrays import Array
from gramian._native import kernels
from gramian._trouble import complain
from gramian.scipy.linalg._options import options
from gramian.scipy.linalg._peer import prepare_square, prepare_system, real_array, retry


def _prepare_cholesky(a: Any) -> list[Array]:
    return prepare_square(np.atleast_2d(real_array(a)))


def cholesky(
    a: ArrayLike, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True
) -> Array:
    """Return the upper triangular ``U`` with ``a = U.T @ U``.

    Parameters
    ----------
    a : (..., n, n) array_like
        Symmetric and positive definite. Only its upper triangle is used.
    lower : bool
        Use the lower triangle instead, and return ``U.T``.
    overwrite_a, check_finite : bool
        As in SciPy.

    Raises
    ------
    LinAlgError
        If `a` is not positive definite.

    Examples
    --------
    >>> cholesky([[4, 2], [2, 10]])
    array([[2., 1.],
           [0., 3.]])
    """
    c = kernels.cholesky(a, lower, options(check_finite, overwrite_a), complain)
    if c is not None:
        return c
    return retry(
        cholesky,
        _prepare_cholesky,
        a,
        lower=lower,
        overwrite_a=overwrite_a,
        check_finite=check_finite,
    )


def cho_factor(
    a: ArrayLike, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True
) -> tuple[Array, Any]:
    """Return the result of `cholesky` and `lower`, for `cho_solve`, ours or SciPy's.

    For a stack, `lower` comes back as an array with a flag for each matrix.

    Examples
    --------
    >>> c, lower = cho_factor([[4, 2], [2, 10]], lower=True)
    >>> c.tolist(), lower
    ([[2.0, 0.0], [1.0, 3.0]], True)
    """
    c = kernels.cholesky(a, lower, options(check_finite, overwrite_a), complain)
    if c is not None:
        return c, lower if c.ndim == 2 else np.full(c.shape[:-2], lower)
    return retry(
        cho_factor,
        _prepare_cholesky,
        a,
        lower=lower,
        overwrite_a=overwrite_a,
        check_finite=check_finite,
    )


def _prepare_cho_solve(c_and_lower: Any, b: Any) -> tuple[tuple[Array, bool], Array]:
    c, b = prepare_system(c_and_lower[0], b)
    flags = np.asarray(c_and_lower[1], bool)
    if flags.all() or not flags.any():
        return (c, bool(flags.any())), b
    return (np.where(flags[..., None, None], c, c.mT), True), b


def cho_solve(
    c_and_lower: tuple[ArrayLike, ArrayLike],
    b: ArrayLike,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Array:
    """Solve ``a @ x = b``, given ``cho_factor(a)``.

    Examples
    --------
    >>> cho_solve(cho_factor([[4, 2], [2, 10]]), [8, 22])
    array([1., 2.])
    """
    c, lower = c_and_lower
    if isinstance(lower, int):
        x = kernels.cho_solve(c, b, lower != 0, options(check_finite, overwrite_b))
        if x is not None:
            return x
    return retry(
        cho_solve,
        _prepare_cho_solve,
        (c, lower),
        b,
        overwrite_b=overwrite_b,
        check_finite=check_finite,
    )
