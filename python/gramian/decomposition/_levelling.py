"""Centres the few columns of sparse data that implicit centring would ruin."""

import numpy as np
import scipy.sparse

from gramian._arrays import Array
from gramian._data import Features, as_matrix, shape_of

_STEEP = 1e4  # a mean of this many deviations leaves its column with hardly a zero


def levelled(x: Features, means: Array, deviations: Array | float) -> tuple[Features, Array]:
    """Return X and `means`, with the same difference but no mean that dwarfs its deviation."""
    if not isinstance(x, tuple):
        return x, means
    is_steep = np.abs(means) > _STEEP * deviations
    if not is_steep.any():
        return x, means
    rows, columns = shape_of(x)
    levels = scipy.sparse.csr_array(np.where(is_steep, means, 0)[None], dtype=np.float64)
    rest = as_matrix(x) - levels[np.zeros(rows, dtype=np.intp)]
    return (rest.data, rest.indices, rest.indptr, columns), np.where(is_steep, 0.0, means)
