"""A = F Fᵀ for a positive semidefinite A, with as many columns in F as A has rank."""

from typing import NamedTuple

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import ArrayLike

from gramian._arrays import Array
from gramian._native import kernels
from gramian._native.flags import OWN_PRECISION
from gramian.factor._condition import epsilon
from gramian.factor._inputs import check_finite, one_matrix
from gramian.factor._operations import served


class PivotedCholesky(NamedTuple):
    """``a = factor @ factor.T``, and ``factor[order]`` is lower triangular with `rank` columns."""

    factor: Array
    order: Array
    rank: int


def pivoted_cholesky(a: ArrayLike, tolerance: float | None = None) -> PivotedCholesky:
    """Factor a positive semidefinite matrix, and find its rank.

    Parameters
    ----------
    a : (n, n) array_like
        Only its lower triangle is read.
    tolerance : float, optional
        Stop when no pivot is above this, which leaves ``a - factor @ factor.T`` with no larger
        entry. By default a pivot counts if it is above 4 n eps times its own entry on the diagonal
        of `a`, so the rank does not depend on units.

    Raises
    ------
    LinAlgError
        If `a` is further from semidefinite than the tolerance and rounding explain.

    Examples
    --------
    >>> factor, order, rank = pivoted_cholesky([[1, 2], [2, 4]])
    >>> factor.tolist(), rank
    ([[1.0], [2.0]], 1)
    """
    a = np.tril(one_matrix("a", a, square=True))
    check_finite("a", a)
    n, diagonal = len(a), a.diagonal().copy()
    noise, size = 4 * n * epsilon(a.dtype), float(diagonal.max(initial=0))
    units = np.ones(n, a.dtype)
    if tolerance is None:
        # A variable with no positive entry has no unit of its own, and may be rounding noise.
        units = np.sqrt(np.where(diagonal > 0, diagonal, size or 1))
        with np.errstate(over="ignore"):
            a = a / units / units[:, None]
        # Rounding must not break the tie for the first pivot.
        np.fill_diagonal(a, np.where(diagonal > 0, 1, a.diagonal()))
        size = float(size > 0)
        tolerance = noise * size
    elif not tolerance >= 0:
        raise ValueError(f"tolerance must not be negative or NaN, but is {tolerance}")

    upper, order, rank = served(kernels.pivoted_cholesky(a.T, tolerance, OWN_PRECISION))
    # No entry of a semidefinite remainder is above the largest on its diagonal.
    if not np.abs(upper[rank:, rank:]).max(initial=0) <= tolerance + 8 * noise * size:
        raise LinAlgError(
            f"Matrix is not positive semidefinite: what is left after {rank} pivots is indefinite. "
            "If that is noise in the data, pass a tolerance as large as the noise"
        )
    factor = upper[:rank].T[np.argsort(order)] * units[:, None]
    return PivotedCholesky(factor, order.astype(np.intp), int(rank))
