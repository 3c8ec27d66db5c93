"""Wide data, as the tall matrix of its transpose."""

import numpy as np

from gramian._algebra import NOTHING
from gramian._arrays import Array
from gramian._data import Features, as_matrix, shape_of
from gramian._native import kernels


class Transposed:
    """Zᵀ, where Z is X less `means`. Sparse data is stored again, by columns."""

    def __init__(self, x: Features, means: Array) -> None:
        self._means = means
        self._x: Features
        if isinstance(x, tuple):
            by_columns = as_matrix(x).tocsc()
            self._x = by_columns.data, by_columns.indices, by_columns.indptr, shape_of(x)[0]
        else:
            self._x = x.T

    def gram(self) -> tuple[Array, Array]:
        """Return Z Zᵀ, and the diagonal that sets its rounding."""
        if not isinstance(self._x, tuple):
            gram = kernels.row_gram(self._x, self._means)
            return gram, gram.diagonal()
        gram, _, _, floors = kernels.scatter(self._x, NOTHING, None, False)
        if self._means.any():
            centre = np.square(self._means).sum()
            overlaps = as_matrix(self._x).T @ self._means[:, None] - centre / 2
            gram -= overlaps
            gram -= overlaps.T
            floors += centre
        return gram, floors

    def triangle(self, basis: Array = NOTHING) -> Array:
        """Return the R of Zᵀ basis, or of Zᵀ."""
        return kernels.centred_triangle(self._x, self._means, True, basis, NOTHING, None)

    def times(self, basis: Array) -> Array:
        return kernels.project(self._x, self._means, True, basis, False, True, False)[0]
