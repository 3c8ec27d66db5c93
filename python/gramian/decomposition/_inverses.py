"""The inverse of ZᵀZ + alpha I for many alphas, in a basis where all of them are diagonal.

Eigenvectors are such a basis, but lose the small columns of badly scaled data. A triangular factor
R of ZᵀZ + alpha₀ I keeps them. If R⁻ᵀR⁻¹ = Q diag(ν) Qᵀ, then in the basis R⁻¹Q the matrix for
alpha is 1 + (alpha - alpha₀) ν, whose rounding grows with the range of the alphas alone.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.linalg import LinAlgError

from gramian._algebra import leading_pairs, product, triangle_of
from gramian._arrays import Array
from gramian._native import kernels
from gramian._trouble import raise_first

_MOST_LOSS = 1e7  # of accuracy, in any one step


class Inverses(NamedTuple):
    """The inverse for alpha number `a` is ``basis @ diag(diagonals[:, a]) @ basis.T``."""

    basis: Array
    diagonals: Array
    by_qr: bool  # the Gram matrix was too ill-conditioned to use

    def applied_to(self, images: Array) -> Array:
        """Given ``basis.T @ y``, return solutions in the basis, for each target and alpha."""
        return (images[:, :, None] * self.diagonals[:, None]).reshape(len(images), -1)


def diagonalize(
    gram: Array, floors: Array, alphas: Array, triangle: Callable[[], Array]
) -> Inverses:
    """`floors` sets the rounding of `gram`, and `triangle` gives a factor of it from the data."""
    if floors.max() < _MOST_LOSS * (gram.diagonal().min() + alphas.min()):
        values, vectors = leading_pairs(gram)
        if max(values[0], floors.max()) < _MOST_LOSS * (values[-1] + alphas.min()):
            diagonals = 1 / (values[:, None] + alphas)
            return Inverses(np.ascontiguousarray(vectors), diagonals, False)

    bases, blocks, pending, factor = [], [], np.ones(len(alphas), dtype=bool), None
    while pending.any():
        least = alphas[pending].min()
        inverse = _from_gram(gram, floors, least) if factor is None else None
        if inverse is None:
            factor = triangle() if factor is None else factor
            inverse = _inverted(
                triangle_of(np.vstack([factor, np.sqrt(least) * np.eye(len(gram))]))
            )
        slopes, turn = leading_pairs(product(inverse.T, inverse))
        growth = np.outer(np.maximum(slopes, 0), np.maximum(alphas - least, 0))
        own = pending & (growth[0] < _MOST_LOSS)
        bases.append(product(inverse, turn))
        blocks.append(own / (1 + growth))
        pending &= ~own
    return Inverses(np.hstack(bases), np.vstack(blocks), factor is not None)


def _from_gram(gram: Array, floors: Array, alpha: float) -> Array | None:
    """Return R⁻¹, unless some column is too near the span of the others."""
    try:
        r: Any = kernels.cholesky(gram + alpha * np.eye(len(gram)), False, 0, raise_first)
    except LinAlgError:
        return None
    inverse = _inverted(r)
    return inverse if (floors * np.square(inverse).sum(1)).max() < _MOST_LOSS else None


def _inverted(r: Array) -> Array:
    inverse: Any = kernels.solve_triangular(r, np.eye(len(r)), False, False, 0, raise_first)
    return np.asarray(inverse)
