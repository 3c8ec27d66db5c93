"""From one symmetric matrix of similarities or distances to another.

Each result is a new, exactly symmetric array, which is float32 if the argument is.
"""

from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gramian._algebra import leading_pairs, product
from gramian._arrays import Array
from gramian._data import features, shape_of
from gramian._native import kernels
from gramian._similarity import dense, symmetrized
from gramian._trouble import raise_first


class _Conversion(IntEnum):
    """As in cpp/similarity/conversion.hpp."""

    CENTRE = 1
    NORMALIZE = 2
    TO_SQUARED_DISTANCES = 3
    TO_DISTANCES = 4
    FROM_SQUARED_DISTANCES = 5
    FROM_DISTANCES = 6


def _square(matrix: Any) -> Array:
    a = features(None, matrix, reset=True)
    if (shape := shape_of(a))[0] != shape[1]:
        raise ValueError(f"The matrix must be square, but its shape is {shape}.")
    return dense(a)


def _convert(conversion: _Conversion, matrix: Any) -> Array:
    return kernels.convert_similarities(conversion, _square(matrix))


def _like(given: Any, result: Array) -> Array:
    return result.astype(np.float32) if getattr(given, "dtype", None) == np.float32 else result


def center_kernel(K: ArrayLike) -> Array:
    """Return ``H K H``, with ``H = I - 1/n``: the kernel of the samples less their mean.

    Examples
    --------
    >>> from gramian.metrics.pairwise import center_kernel
    >>> center_kernel([[1, 3], [3, 9]])
    array([[ 1., -1.],
           [-1.,  1.]])
    """
    return _like(K, _convert(_Conversion.CENTRE, K))


def normalize_kernel(K: ArrayLike) -> Array:
    """Return ``K[i, j] / sqrt(K[i, i] K[j, j])``, with zeros for a sample of length zero.

    Examples
    --------
    >>> from gramian.metrics.pairwise import normalize_kernel
    >>> normalize_kernel([[4, 2], [2, 16]])
    array([[1.  , 0.25],
           [0.25, 1.  ]])
    """
    return _like(K, _convert(_Conversion.NORMALIZE, K))


def kernel_to_distances(K: ArrayLike, *, squared: bool = False) -> Array:
    """Return the distances in a kernel's feature space, or with `squared` their squares.

    The squares are ``K[i, i] + K[j, j] - 2 K[i, j]``. A negative one, which only rounding or an
    indefinite K can give, becomes zero.

    Examples
    --------
    >>> from gramian.metrics.pairwise import kernel_to_distances
    >>> kernel_to_distances([[1, 3], [3, 9]])
    array([[0., 2.],
           [2., 0.]])
    """
    conversion = _Conversion.TO_SQUARED_DISTANCES if squared else _Conversion.TO_DISTANCES
    return _like(K, _convert(conversion, K))


def distances_to_kernel(D: ArrayLike, *, squared: bool = False) -> Array:
    """Return ``-H (D * D) H / 2``, the centred kernel with these distances.

    With `squared`, D holds their squares already. Unless the distances are Euclidean, the result
    is indefinite; see `repair_kernel`.

    Examples
    --------
    >>> from gramian.metrics.pairwise import distances_to_kernel
    >>> distances_to_kernel([[0, 2], [2, 0]])
    array([[ 1., -1.],
           [-1.,  1.]])
    """
    conversion = _Conversion.FROM_SQUARED_DISTANCES if squared else _Conversion.FROM_DISTANCES
    return _like(D, _convert(conversion, D))


def repair_kernel(K: ArrayLike, method: str = "clip") -> Array:
    """Return a positive semidefinite matrix in place of a symmetric one.

    Parameters
    ----------
    K : array_like of shape (n, n)
    method : {"clip", "flip", "shift"}, default "clip"
        "clip" zeroes the negative eigenvalues, which gives the nearest such matrix in the Frobenius
        norm. "flip" changes their signs. "shift" adds to the diagonal as little as will do.

    Examples
    --------
    >>> from gramian.metrics.pairwise import repair_kernel
    >>> repair_kernel([[1, 3], [3, 1]])
    array([[2., 2.],
           [2., 2.]])
    """
    if method not in ("clip", "flip", "shift"):
        raise ValueError(f"method must be 'clip', 'flip' or 'shift', not {method!r}.")
    k = symmetrized(_square(K))
    if method == "shift":
        k.flat[:: len(k) + 1] -= min(kernels.eigh(k, True, False, (0, 1), 0, raise_first)[0], 0)
        return _like(K, k)
    values, vectors = leading_pairs(k)
    if values[-1] < 0:
        # A product of factors stays semidefinite even where the negative part was the larger.
        factor = vectors * np.sqrt(np.abs(values) if method == "flip" else values.clip(0))
        k = symmetrized(product(factor, factor.T))
    return _like(K, k)
