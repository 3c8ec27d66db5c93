"""A = QR for any shape, and which factorization serves its solves.

Householder QR is blind to the units of columns, but loses rows that are far smaller than others.
Scaling the rows of a tall matrix changes the problem, so there that is the problem's own fault. For
a square or wide one it is not, so those are kept, to be factored another way when needed.
"""

from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import ArrayLike

from gramian._arrays import Array
from gramian._native import kernels
from gramian._native.flags import OWN_PRECISION
from gramian._trouble import Finding, raise_first
from gramian.factor._base import Factorization, is_array
from gramian.factor._condition import doubts, epsilon, is_tame, reciprocal_condition
from gramian.factor._householder import Householder, Stage
from gramian.factor._inputs import by_columns, check_finite, finite_columns, one_matrix, real_array
from gramian.factor._lu import LU
from gramian.factor._operations import apply_chain, largest, served, solve_upper

# A stage takes n² numbers however few rows it has, so it is redone until it has this many.
_STAGE_ROWS = 32
# Rows of a square matrix whose sizes differ by more than this cost QR too many digits.
_IMBALANCE = 64


class QR(Factorization):
    """Factor ``a = q @ r``, keeping Q as reflections.

    `solve` gives the least-squares solution of a tall system, and the shortest solution of a wide
    one. If the rank is not full, it warns, or raises if R has an exact zero on its diagonal.
    Unless A is square, `rcond` is that of the triangle of A or Aᵀ, whichever is tall.

    Parameters
    ----------
    a : (m, n) array_like

    Examples
    --------
    >>> qr = QR([[1, 0], [1, 1]])
    >>> qr.append_rows([1, 2]).solve([1, 2, 6])
    array([0.5, 2.5])
    >>> qr
    <QR of a 3 x 2 float64 matrix>
    """

    _STATE = ("stages", "recent", "matrix")
    _stages: list[Stage]
    _recent: Array | None  # the rows of the last stage, while it can take more
    _matrix: Array | None  # A, unless it is tall

    def __init__(self, a: ArrayLike) -> None:
        a = one_matrix("a", a, square=False)
        factors = Householder.of(a)
        # NaN and infinity reach R or tau from any entry, and those are smaller than A.
        check_finite("a", factors.top)
        check_finite("a", factors.stages[0][1])
        self._adopt(
            stages=factors.stages, recent=None, matrix=a.copy() if len(a) <= a.shape[1] else None
        )

    @property
    def shape(self) -> tuple[int, int]:
        return self._factors.rows, self._factors.top.shape[1]

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._factors.top.dtype

    @property
    def r(self) -> Array:
        """A copy of R, which has min(m, n) rows."""
        return np.triu(self._factors.top)

    @property
    def q(self) -> Array:
        """The first min(m, n) columns of Q, formed anew."""
        return self._factors.apply(np.eye(min(self.shape), dtype=self.dtype))

    def apply_q(self, b: ArrayLike, *, transposed: bool = False, complete: bool = False) -> Array:
        """Return ``q @ b`` or ``q.T @ b`` without forming `q`; with `complete`, for the square Q.

        Examples
        --------
        >>> QR([[3], [4]]).apply_q([3, 4], transposed=True, complete=True).round(12) + 0
        array([-5.,  0.])
        """
        factors, columns = self._factors, self.shape[0] if complete else min(self.shape)
        if transposed:
            return by_columns(lambda y: factors.apply_transpose(y)[:columns], b, factors.rows)
        return by_columns(factors.apply, b, columns)

    def append_rows(self, rows: ArrayLike) -> Self:
        """Add a row, or k rows, below A in O(k n²). If it fails, the object is as it was."""
        rows, n = real_array("rows", rows), self.shape[1]
        if rows.ndim not in (1, 2) or rows.shape[-1] != n:
            raise ValueError(
                f"rows must be a vector or a matrix of {n} columns, but has shape {rows.shape}"
            )
        rows = finite_columns("rows", rows.T, n, self.dtype).T
        if len(rows) == 0:
            return self
        earlier, block = self._factors, rows
        if self._recent is not None:
            earlier, block = Householder(self._stages[:-1]), np.concatenate([self._recent, rows])
        factors = earlier.with_rows(block)
        check_finite("the longer matrix", factors.top)
        self._adopt(
            stages=factors.stages,
            recent=block if len(block) < _STAGE_ROWS else None,
            matrix=None if factors.rows > n else np.concatenate([self._chain()[0], rows]),
        )
        return self

    @cached_property
    def _factors(self) -> Householder:
        return Householder(self._stages)

    @cached_property
    def _tall(self) -> Householder:
        """The factors of A or Aᵀ, whichever is not wide."""
        m, n = self.shape
        return self._factors if m >= n else Householder.of(self._chain()[0].T)

    @cached_property
    def _triangle_findings(self) -> list[Finding]:
        """Whether the triangle is singular, with its columns scaled."""
        r = np.triu(self._tall.top)
        if not r.diagonal().all():
            return [(0, "singular", int(np.argmax(r.diagonal() == 0)))]
        # A dependent column leaves a rounding error in R that grows with the column's length.
        length = max(*self.shape, 1)
        cutoff = max(epsilon(np.float64) * length, epsilon(self.dtype) * 2 * length**0.5)
        r /= largest(r, 0)
        if r.diagonal().all() and is_tame(len(r), partial(solve_upper, r), cutoff):
            return []
        return doubts(_triangle_rcond(r), cutoff)

    @cached_property
    def _square(self) -> LU | None:
        """What solves a square system that these factors cannot vouch for."""
        if self._matrix is None or self.shape[0] != self.shape[1]:
            return None
        rows = largest(self._matrix, 1)
        balanced = rows.max(initial=0) / _IMBALANCE <= rows.min(initial=np.inf)
        return None if balanced and not self._triangle_findings else LU(self._matrix)

    def _shortest(self, b: Array) -> tuple[Array, int]:
        """Solve a wide system in the slower way that the units of its columns cannot spoil."""
        x, _, rank, _ = served(kernels.lstsq(self._matrix, b, None, OWN_PRECISION, raise_first))
        return x, int(rank)

    def _solve(self, b: Array, transposed: bool) -> Array:
        if self._square is not None:
            return self._square._solve(b, transposed)
        m, n = self.shape
        if m < n and self._triangle_findings:
            # The transposed problem has the transposed pseudoinverse.
            if transposed:
                return apply_chain([self._shortest(np.eye(m, dtype=self.dtype))[0]], b, True)
            return self._shortest(b)[0]
        return self._tall.solve(b, transposed != (m < n))

    def _findings(self) -> list[Finding]:
        if self._square is not None:
            return self._square._findings()
        m, n = self.shape
        if m < n and self._triangle_findings and self._shortest(np.zeros(m, self.dtype))[1] == m:
            return []
        return self._triangle_findings

    def _estimate_rcond(self) -> float:
        if self.shape[0] != self.shape[1]:
            return _triangle_rcond(np.triu(self._tall.top))
        try:
            return super()._estimate_rcond() if self._square is None else self._square.rcond()
        except LinAlgError:
            return 0.0

    def _is_whole(self) -> bool:
        if not isinstance(self._stages, list) or not self._stages:
            return False
        n, pivots, new = None, 0, 0
        for packed, tau in self._stages:
            if not (is_array(packed, None, n) and is_array(tau, min(packed.shape))):
                return False
            n, pivots, new = packed.shape[1], len(tau), len(packed) - pivots
            if new < 0:
                return False
        m, n = self.shape
        return (m > n if self._matrix is None else is_array(self._matrix, m, n)) and (
            self._recent is None or (len(self._stages) > 1 and is_array(self._recent, new, n))
        )

    def _slogdet(self) -> tuple[float, float]:
        try:
            return self._factors.slogdet() if self._square is None else self._square._slogdet()
        except LinAlgError:
            return 0.0, -np.inf

    def _chain(self) -> list[Array]:
        assert self._matrix is not None
        return [self._matrix]


def _triangle_rcond(r: Array) -> float:
    if not r.diagonal().all():
        return 0.0
    return reciprocal_condition(len(r), partial(apply_chain, [r]), partial(solve_upper, r))
