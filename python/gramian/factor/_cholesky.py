"""A = UᵀU, and changes to A in O(n²)."""

from typing import Any, Self

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import ArrayLike

from gramian._arrays import Array
from gramian._native import kernels
from gramian._native.flags import OWN_PRECISION
from gramian._trouble import Finding, raise_first
from gramian.factor._base import Factorization, is_array, is_square
from gramian.factor._condition import doubts, epsilon, is_tame, reciprocal_condition, scaled
from gramian.factor._inputs import check_finite, finite_columns, one_matrix
from gramian.factor._operations import Findings, log_product, product, served, solve_upper

# The kernel that updates ignores Ctrl-C, so it gets about this many entries at a time.
_ENTRIES_AT_ONCE = 50_000_000


class Cholesky(Factorization):
    """Factor a positive definite matrix as ``a = lower @ upper``, with ``lower = upper.T``.

    `update`, `downdate`, `append` and `delete` change the object in place, in O(n²) per column,
    and return it. If one fails, the object is as it was.

    Parameters
    ----------
    a : (n, n) array_like
        Only its lower triangle is read.

    Raises
    ------
    LinAlgError
        If `a` is not positive definite.

    Examples
    --------
    >>> c = Cholesky([[9, 3], [3, 5]])
    >>> c.update([4, 3]).lower.round(3)
    array([[5.   , 0.   ],
           [3.   , 2.236]])
    >>> c.downdate([4, 3]).lower
    array([[3., 0.],
           [1., 2.]])
    """

    _STATE = ("upper", "sizes")
    _upper: Array  # in C order, and never lent, since updates write to it
    # Roots of the diagonal that A would have without its downdates. Those take away from the
    # entries and not from their rounding errors, so these are the units for judging singularity.
    _sizes: Array

    def __init__(self, a: ArrayLike) -> None:
        a = one_matrix("a", a, square=True)
        self._adopt(upper=_factor(a), sizes=np.sqrt(a.diagonal(), dtype=np.float64))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self._upper), len(self._upper)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._upper.dtype

    @property
    def upper(self) -> Array:
        """A copy of the upper triangular factor."""
        return self._upper.copy()

    @property
    def lower(self) -> Array:
        """A copy of the lower triangular factor."""
        return self.upper.T

    def update(self, v: ArrayLike) -> Self:
        """Add ``v @ v.T`` to A, for a vector or a matrix of columns `v`."""
        v = finite_columns("v", v, len(self._upper), self.dtype)
        with np.errstate(over="ignore"):
            sizes = np.hypot(self._sizes, np.hypot.reduce(v, axis=1, dtype=np.float64))
            check_finite("the updated matrix", np.square(sizes).astype(self.dtype))
        if v.shape[1] <= _columns_at_once(self._upper):
            self._adopt(sizes=sizes)
            _change(self._upper, v, False)
        else:  # Ctrl-C must not leave half an update.
            upper = self.upper
            _change(upper, v, False)
            self._adopt(upper=upper, sizes=sizes)
        return self

    def downdate(self, v: ArrayLike) -> Self:
        """Subtract ``v @ v.T`` from A, for a vector or a matrix of columns `v`.

        Raises
        ------
        LinAlgError
            If the result would not be positive definite.
        """
        v = finite_columns("v", v, len(self._upper), self.dtype)
        # The kernel leaves the factor alone only if it is the first column that fails.
        upper = self._upper if v.shape[1] == 1 else self.upper
        self._adopt()
        if (done := _change(upper, v, True)) < v.shape[1]:
            raise LinAlgError(
                f"Matrix would not be positive definite after the downdate by column {done} of v, "
                "so it is unchanged"
            )
        self._adopt(upper=upper)
        return self

    def append(self, columns: ArrayLike) -> Self:
        """Grow A by k variables, given the last k columns of the larger matrix.

        Parameters
        ----------
        columns : (n + 1,) or (n + k, k) array_like
            Of the last k rows, only the lower triangle is used.

        Raises
        ------
        LinAlgError
            If the larger matrix is not positive definite.
        """
        columns = finite_columns("columns", columns, None, self.dtype)
        n, k = len(self._upper), columns.shape[1]
        if len(columns) != n + k:
            raise ValueError(
                f"columns needs {n + k} rows, {n} for the old variables and {k} for the new, "
                f"but has {len(columns)}"
            )
        upper = np.zeros((n + k, n + k), self.dtype)
        upper[:n, :n] = self._upper
        upper[:n, n:] = border = solve_upper(self._upper, columns[:n], True)
        with np.errstate(all="ignore"):
            upper[n:, n:] = _factor(columns[n:] - product(border.T, border), n)
        sizes = np.concatenate([self._sizes, np.sqrt(columns[n:].diagonal())])
        self._adopt(upper=upper, sizes=sizes)
        return self

    def delete(self, index: ArrayLike) -> Self:
        """Remove the row and column at `index`, or those at each of several."""
        kept = np.delete(np.arange(len(self._upper)), np.asarray(index).tolist())
        dropped = np.delete(np.arange(len(self._upper)), kept)
        if len(dropped) == 0:
            return self
        # A less those variables is the Gram matrix of the kept columns of U. Their kept rows are a
        # triangle, and the dropped rows are an update to it.
        columns, first = self._upper.take(kept, axis=1), dropped[0]
        upper = columns.take(kept, axis=0)
        if first < len(kept):
            _change(upper[first:, first:], columns[dropped, first:].T, False)
        self._adopt(upper=upper, sizes=self._sizes[kept])
        return self

    def inverse(self) -> Array:
        """Return the inverse, exactly symmetric. It warns as `solve` does."""
        inverse = super().inverse()
        return np.where(np.tri(len(inverse), dtype=bool), inverse, inverse.T)

    def _solve(self, b: Array, transposed: bool) -> Array:
        return served(kernels.cho_solve(self._upper, b, False, OWN_PRECISION))

    def _findings(self) -> list[Finding]:
        n, sizes, eps = len(self._upper), self._sizes, epsilon(self.dtype)
        inverse = scaled(sizes, self._solve, sizes)
        if is_tame(n, inverse, eps):
            return []
        balanced = scaled(1 / sizes, self._apply, 1 / sizes)
        return doubts(reciprocal_condition(n, balanced, inverse, least=1), eps)

    def _is_whole(self) -> bool:
        return is_square(self._upper) and is_array(self._sizes, len(self._upper))

    def _slogdet(self) -> tuple[float, float]:
        return 1.0, 2 * log_product(self._upper.diagonal())[1]

    def _chain(self) -> list[Array]:
        return [self._upper.T, self._upper]


def _columns_at_once(upper: Array) -> int:
    return 1 + _ENTRIES_AT_ONCE // max(upper.size, 1)


def _change(upper: Array, v: Array, subtract: bool) -> int:
    """Add or subtract ``v @ v.T`` in place. Return how many columns went in before one failed."""
    step = _columns_at_once(upper)
    for begin in range(0, v.shape[1], step):
        block = v[:, begin : begin + step]
        if (done := served(kernels.update_cholesky(upper, block, subtract))) < block.shape[1]:
            return begin + done
    return int(v.shape[1])


def _factor(a: Array, offset: int = 0) -> Array:
    """Return U from the lower triangle of a matrix that follows `offset` other variables."""
    found = Findings()
    upper = served(kernels.cholesky(a.T, False, OWN_PRECISION, found))
    if found or not np.isfinite(upper.diagonal()).all():
        if offset == 0:
            check_finite("a", np.tril(a))
        raise_first((), [(0, "indefinite", offset + (found[0][2] if found else 0))])
    return upper
