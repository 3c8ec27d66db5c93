"""Storage for factors, and the freedom that U Vᵀ leaves them."""

from typing import Any

import numpy as np

from gramian._algebra import product
from gramian._arrays import Array
from gramian._native import kernels
from gramian._trouble import raise_first

_LINE = 8  # entries in a cache line


def new_factor(rows: int, width: int) -> Array:
    """Return zeros whose rows each start on a cache line, which halves the cost of reading one."""
    stride = width if width < 3 else -(-width // _LINE) * _LINE
    room = np.zeros(rows * stride + _LINE)
    first = -(room.__array_interface__["data"][0] // 8) % _LINE
    return room[first : first + rows * stride].reshape(rows, stride)[:, :width]


def fill_randomly(factor: Array, size: float, seed: int) -> None:
    """Give the rows random entries of either sign, and a norm of about `size`."""
    draws = np.random.default_rng(seed).integers(-127, 128, factor.shape, np.int8)
    np.multiply(draws + np.float32(0.5), size / (74 * factor.shape[1] ** 0.5), out=factor)


def balance(left: Array, right: Array) -> Array:
    """Make ‖U‖² + ‖V‖² the least that U Vᵀ allows, in place, and return its singular values.

    The columns become orthogonal too. Alternating steps would take very long to do either.
    """
    grams = kernels.factor_gram(left), kernels.factor_gram(right)
    if not all(1e-280 < gram.trace() < 1e280 for gram in grams):
        return np.zeros(left.shape[1])
    root_left, root_right = map(_square_root, grams)
    w, values, zt = kernels.svd(product(root_left, root_right.T), True, False, 0, raise_first)
    shares = 1 / np.sqrt(np.maximum(values, 1e-16 * values[0]))
    kernels.transform_factor(left, product(root_right.T, zt.T) * shares)
    kernels.transform_factor(right, product(root_left.T, w) * shares)
    return np.asarray(values)


def _square_root(gram: Array) -> Array:
    """Any invertible root keeps U Vᵀ, so a singular matrix may be nudged."""
    gram.flat[:: len(gram) + 1] += 1e-12 * gram.trace()
    root: Any = kernels.cholesky(gram, False, 0, raise_first)
    return np.asarray(root)
