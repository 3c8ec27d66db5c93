"""Singular vectors from the Gram matrix of the shorter side, as far as that can be trusted.

A Gram matrix has rounding errors of eps times its largest entries, which swamp small eigenvalues.
Those are found again within the subspace that the sound ones leave: from the Gram matrix if they
are small only through their columns' units, and otherwise by QR of the data and an SVD.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gramian._algebra import (
    NOTHING,
    leading_pairs,
    orthonormal,
    product,
    right_pairs,
)
from gramian._arrays import Array
from gramian._data import Features, shape_of
from gramian._native import kernels
from gramian.decomposition._levelling import levelled
from gramian.decomposition._low_rank import Reflected, reflect, reflected_scatter
from gramian.decomposition._transposed import Transposed

# An eigenvalue of this share of the largest still has about 10 digits, or float32's 7.
TRUSTED, TRUSTED_IN_SINGLE = 1e-6, 1e-9


class Axes(NamedTuple):
    """Squared singular values, falling, and a column of `vectors` for each."""

    squares: Array
    vectors: Array
    means: Array
    scatter: float  # the sum of squares about the means
    method: str


class Request(NamedTuple):
    """How many axes are wanted: a count, or as a float a share of the sum of squares."""

    amount: int | float
    trust: float


def direct_axes(x: Features, request: Request, *, centre: bool) -> Axes:
    rows, columns = shape_of(x)
    return (_by_columns if rows >= columns else _by_rows)(x, request, centre)


def _by_columns(x: Features, request: Request, centre: bool) -> Axes:
    amount, trust = request
    if centre and isinstance(amount, int) and (found := reflected_scatter(x, amount, trust)):
        return _by_reflection(x, request, found)
    gram, _, means, floors = kernels.scatter(x, NOTHING, None, True)
    scatter, shifts = max(float(gram.trace()), 0.0), means
    if not centre:
        level, shifts = np.sqrt(shape_of(x)[0]) * means, np.zeros(len(means))
        gram += np.outer(level, level)
        floors += level**2

    def triangle(basis: Array) -> Array:
        return kernels.centred_triangle(x, shifts, False, basis, NOTHING, None)

    squares, vectors, by_qr = _pairs_beside_zeros(gram, floors, request, triangle)
    return Axes(squares, vectors, means, scatter, "qr" if by_qr else "covariance")


def _by_reflection(x: Features, request: Request, found: Reflected) -> Axes:
    gram, floors, means, mirror = found

    def triangle(basis: Array) -> Array:
        turned = reflect(mirror, basis) if basis.size else basis
        top = kernels.centred_triangle(x, means, False, turned, NOTHING, None)
        return top if basis.size else reflect(mirror, top.T).T

    squares, vectors, by_qr = _pairs_beside_zeros(gram, floors, request, triangle)
    method = "qr" if by_qr else "covariance"
    return Axes(squares, reflect(mirror, vectors), means, float(gram.trace()), method)


def _by_rows(x: Features, request: Request, centre: bool) -> Axes:
    means, deviations = kernels.column_moments(x, None)
    data = Transposed(*levelled(x, means, deviations) if centre else (x, np.zeros(len(means))))
    gram, floors = data.gram()
    squares, left, by_qr = _pairs_beside_zeros(gram, floors, request, data.triangle)
    sound = int(np.count_nonzero(squares > TRUSTED * floors.max(initial=squares.max(initial=0))))
    left[:, :sound] /= np.sqrt(squares[:sound])
    vectors = _complete(data.times(left), sound)
    scatter = len(gram) * float(np.square(deviations).sum())
    return Axes(squares, vectors, means, scatter, "qr" if by_qr else "row-gram")


def _complete(vectors: Array, sound: int) -> Array:
    """Make the columns orthonormal, given that the first `sound` of them are."""
    known, rest = vectors[:, :sound], vectors[:, sound:]
    if not rest.size:
        return vectors
    if rest.shape[1] < sound:
        rest = orthonormal(rest - product(known, product(known.T, rest)))
        overlaps = product(known.T, rest)
        if np.square(overlaps).sum() < 0.5:
            vectors[:, sound:] = orthonormal(rest - product(known, overlaps))
            return vectors
    return orthonormal(vectors)


def _pairs_beside_zeros(
    gram: Array, floors: Array, request: Request, triangle: Callable[[Array], Array]
) -> tuple[Array, Array, bool]:
    """Set aside columns of zeros, each of which is an exact axis."""

    def factor(basis: Array) -> Array:
        """Return a matrix with the inner products of Z basis. Projecting pays for a narrow one."""
        is_narrow = basis.shape[1] < 0.6 * len(basis)
        return triangle(basis) if is_narrow else product(triangle(NOTHING), basis)

    if floors.all():
        return _pairs(gram, floors, request, factor)
    live, dead = np.flatnonzero(floors), np.flatnonzero(floors == 0)

    def widened(vectors: Array, spare: int = 0) -> Array:
        wide = np.zeros((len(gram), vectors.shape[1] + spare))
        wide[live, : vectors.shape[1]] = vectors
        wide[dead[:spare], vectors.shape[1] + np.arange(spare)] = 1
        return wide

    squares, vectors, by_qr = _pairs(
        gram.take(live, 0).take(live, 1), floors[live], request, lambda b: factor(widened(b))
    )
    spare = (request.amount if isinstance(request.amount, int) else max(len(squares), 1)) - len(
        squares
    )
    return np.append(squares, np.zeros(spare)), widened(vectors, spare), by_qr


def _pairs(
    gram: Array, floors: Array, request: Request, factor: Callable[[Array], Array]
) -> tuple[Array, Array, bool]:
    amount, trust = request
    if amount == 0 or not len(gram):
        return np.zeros(0), np.zeros((len(gram), 0)), False
    if isinstance(amount, int) and amount < len(gram):
        squares, vectors = leading_pairs(gram, amount)
        if squares[-1] > trust * max(squares[0], floors.max()):
            return squares, vectors, False

    squares, vectors = leading_pairs(gram)
    done = int(np.count_nonzero(squares > trust * max(squares[0], floors.max())))
    by_qr = False
    while done < _count(squares, amount):
        rest = np.ascontiguousarray(vectors[:, done:])
        found, turn = leading_pairs(product(rest.T, product(gram, rest)))
        noise = product(floors[None], rest**2).max()
        sound = int(np.count_nonzero(found > trust * max(found[0], noise)))
        if by_qr := sound == 0:
            found, turn = right_pairs(factor(rest))
        squares[done:], vectors[:, done:] = found, product(rest, turn)
        done += sound or len(found)
    # Neighbours from different rounds can be out of order by their rounding.
    count = _count(squares, amount)
    return np.minimum.accumulate(squares[:count]), vectors[:, :count], by_qr


def _count(squares: Array, amount: int | float) -> int:
    if isinstance(amount, int):
        return min(amount, len(squares))
    sums = np.maximum(squares, 0).cumsum()
    return min(int(sums.searchsorted(amount * sums[-1], side="right")) + 1, len(squares))
