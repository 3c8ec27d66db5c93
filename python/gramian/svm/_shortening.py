"""Lets a linear machine be fitted where some directions of X have very large units.

Along such a direction the normal is tiny, so its penalty is nothing beside the loss, while the
kernel's rounding hides all the other directions. Shortened to a length at which the penalty is
still negligible, it poses the same problem. Directions are principal axes rather than columns,
since the difference of two large columns may be small.
"""

import numpy as np

from gramian._algebra import product
from gramian._arrays import Array
from gramian._native import kernels
from gramian._trouble import raise_first

_LONGEST = 1e7  # of a squared spread times C


def shortening(x: Array, cost: float) -> Array | None:
    """Return the matrix to multiply centred samples by, or None if no axis is too long."""
    axes = kernels.svd(x, True, False, 0, raise_first)[2].T
    # The usual gap between samples gives a spread that neither outliers nor clumps inflate.
    gaps = np.diff(np.sort(product(np.unique(x, axis=0), axes), axis=0), axis=0)
    if not len(gaps):
        return None
    excess = np.median(gaps, axis=0) * len(gaps) * np.sqrt(cost / _LONGEST)
    return axes / np.maximum(excess, 1) if excess.max() > 1 else None
