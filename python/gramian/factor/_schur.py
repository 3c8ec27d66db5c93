"""What is left of a matrix when some of its variables are eliminated."""

import operator

import numpy as np
from numpy.typing import ArrayLike

from gramian._arrays import Array, check_matrix
from gramian._native import kernels
from gramian._native.flags import OWN_PRECISION, UNKNOWN
from gramian._trouble import complain
from gramian.factor._inputs import real_array
from gramian.factor._operations import product, served


def schur_complement(a: ArrayLike, k: int) -> Array:
    """Return ``a11 - a10 @ inv(a00) @ a01``, where ``a00`` is the leading k by k block of `a`.

    A symmetric `a` gives an exactly symmetric result. Errors and warnings are those of
    `gramian.linalg.solve` for ``a00``.

    Parameters
    ----------
    a : (..., m, n) array_like
    k : int

    Returns
    -------
    (..., m - k, n - k) ndarray

    Examples
    --------
    >>> schur_complement([[4, 2], [2, 3]], 1)
    array([[2.]])
    """
    a, k = real_array("a", a), operator.index(k)
    check_matrix(a)
    if not 0 <= k <= min(a.shape[-2:]):
        raise ValueError(f"k is {k}, but a of shape {a.shape} has no leading block of that size")
    x = served(kernels.solve(a[..., :k, :k], a[..., :k, k:], UNKNOWN, OWN_PRECISION, complain))
    with np.errstate(invalid="ignore"):
        rest: Array = a[..., k:, k:] - product(a[..., k:, :k], x)
    if a.shape[-2] == a.shape[-1]:
        symmetric = (a == a.mT).all(axis=(-2, -1), keepdims=True)
        rest = np.where(symmetric & np.tri(rest.shape[-1], dtype=bool), rest.mT, rest)
    return rest
