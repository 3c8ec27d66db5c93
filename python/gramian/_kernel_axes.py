"""The principal axes of samples that are known by their kernel, for KernelPCA and scaling."""

from typing import Any, NamedTuple

import numpy as np

from gramian._algebra import NOTHING, leading_pairs
from gramian._arrays import Array
from gramian._data import Features, shape_of
from gramian._native import kernels
from gramian._similarity import OVERFLOW, Similarity, dense, require_room, require_square
from gramian._trouble import raise_first

# Beside the largest eigenvalue, a smaller one than this counts as zero.
NEGLIGIBLE = 1e-12
_EPS = float(np.finfo(float).eps)


class Axes(NamedTuple):
    values: Array  # of the centred kernel matrix, falling
    vectors: Array
    means: Array  # of the rows of the kernel matrix
    trace: float  # the sum of all the eigenvalues


def is_few(count: int, size: int) -> bool:
    """Whether Lanczos finds that many eigenpairs of a dense matrix sooner than `eigh` does."""
    return 8 * count + 40 < size


def oriented(vectors: Array) -> Array:
    """Make the largest entry of each column positive, in place."""
    vectors *= np.where(vectors.max(axis=0) < -vectors.min(axis=0), -1.0, 1.0)
    return vectors


def without_offset(x: Features, origin: Array) -> Features:
    """Shift dense samples, whose products would otherwise cancel when they are centred."""
    return x if isinstance(x, tuple) else x - origin


def kernel_triangle(similarity: Similarity, x: Features, count: int) -> Array:
    """Return K(x, x), or at least its lower triangle, for a search of `count` axes."""
    size = shape_of(x)[0]
    require_room(size, size, copies=1 + 3 * count / size if is_few(count, size) else 4)
    if similarity.spec:
        return kernels.kernel_triangle(similarity.spec, x)
    return symmetrized(x if similarity.is_precomputed else similarity.matrix(x))


def symmetrized(k: Features) -> Array:
    """Return a copy that is symmetric to the bit. More asymmetry than rounding is refused."""
    require_square(k)
    return kernels.convert_similarities(0, dense(k))


def kernel_axes(
    k: Array,
    count: int,
    *,
    tol: float = 0,
    max_iter: int | None = None,
    direct: bool = False,
    may_truncate: bool = False,
) -> Axes:
    """Decompose H K H, from the lower triangle of `k`, which may be overwritten.

    `may_truncate` promises that K is semidefinite, and that axes without variance are not wanted.
    """
    size = len(k)
    means = kernels.triangle_product(k, np.full(size, 1 / size))
    if not np.isfinite(means).all():
        raise ValueError(OVERFLOW)
    trace = float((k.diagonal() - means.sum() / size).sum())
    noise = 8 * _EPS * size * np.abs(means).max()
    found = None
    if is_few(count, size) and not direct:
        restarts = min(max_iter or size, 10 + size // (count + 10))
        found = kernels.triangle_pairs(k, True, count, max(tol, 1e-14), restarts)
    elif may_truncate and not direct:
        found = _low_rank_pairs(k)
    if found is None:
        kernels.centre_triangle(k, means)
        values, vectors = leading_pairs(k, count)
    else:
        falling = np.argsort(-found[0], kind="stable")[:count]
        values, vectors = found[0][falling], found[1].take(falling, axis=1)
    values = np.where(np.abs(values) > max(noise, NEGLIGIBLE * values[0]), values, 0)
    return Axes(values, vectors, means, trace)


def _low_rank_pairs(k: Array) -> tuple[Array, Array] | None:
    """Return the pairs from the SVD of a pivoted Cholesky factor, if that is narrow.

    A smooth kernel of a few columns has a low rank, which half of the samples already shows.
    """
    size, floor = len(k), 32 * _EPS * float(k.diagonal().max())
    part = k[: size // 2, : size // 2]
    if size < 150 or (probe := kernels.pivoted_cholesky(part.T, floor, 0)) is None:
        return None
    if probe[2] == len(part) or (found := kernels.pivoted_cholesky(k.T, floor, 0)) is None:
        return None
    upper, order, rank = found
    if not 0 < rank < size / 2:
        return None
    factor = np.empty((size, rank))
    factor[order] = np.triu(upper[:rank]).T
    vectors, roots, _ = kernels.svd(factor - factor.mean(axis=0), True, False, 0, raise_first)
    return roots**2, oriented(vectors)


def linear_axes(x: Features, count: int, *, drops_zeros: bool) -> Axes | None:
    """The same for the products of centred samples, by way of their covariance.

    Returns None if that is the larger matrix, or has too few axes.
    """
    size, columns = shape_of(x)
    if columns > size or (count > columns and not drops_zeros):
        return None
    scatter, _, centre, _ = kernels.scatter(x, NOTHING, None, True)
    trace = float(scatter.trace())
    values, directions = leading_pairs(scatter, min(count, columns))
    rank = np.count_nonzero(values > max(NEGLIGIBLE * values[0], 0))
    if not rank or (rank < count and not drops_zeros):
        return None
    basis: Any = directions[:, :rank] / np.sqrt(values[:rank])
    vectors = kernels.project(x, centre, False, basis, False, True, False)[0]
    return Axes(values[:rank].copy(), oriented(vectors), np.zeros(size), trace)
