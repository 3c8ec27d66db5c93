"""A = P L U, and what stands in for those factors where they cannot be trusted."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gramian._arrays import Array
from gramian._native import kernels
from gramian._native.flags import METHODS, OWN_PRECISION, UNKNOWN
from gramian._trouble import Finding, raise_first
from gramian.factor._base import Factorization, is_array, is_square
from gramian.factor._householder import Householder
from gramian.factor._inputs import check_finite, one_matrix
from gramian.factor._operations import Findings, largest, log_product, product, served


def _in_range(packed: Array, rcond: float) -> bool:
    """The kernel scales A, but its factors in the user's units can leave the range of the type."""
    limits, pivots = np.finfo(packed.dtype), np.abs(packed.diagonal())
    floor = float(limits.tiny / limits.eps)
    return rcond > floor and bool(((pivots > floor) & (pivots < np.inf)).all())


class LU(Factorization):
    """Factor a square matrix as ``a[order] = lower @ upper``.

    Where elimination is unstable for `a`, solves go through a QR factorization instead.

    Parameters
    ----------
    a : (n, n) array_like

    Raises
    ------
    LinAlgError
        If a pivot is exactly zero.

    Examples
    --------
    >>> lu = LU([[1, 2], [4, 4]])
    >>> lu.solve([5, 12]), lu.solve([9, 10], transposed=True)
    (array([1., 2.]), array([1., 2.]))
    >>> lu
    <LU of a 2 x 2 float64 matrix, rcond 0.0833>
    """

    _STATE = ("packed", "swaps", "method", "rcond", "scaled_rcond", "matrix")
    _packed: Array
    _swaps: Array
    _method: str
    _scaled_rcond: float | None  # only if it is below eps
    _matrix: Array | None  # only if the factors cannot serve a solve alone

    def __init__(self, a: ArrayLike) -> None:
        a = one_matrix("a", a, square=True)
        found = Findings()
        packed, swaps, report = served(kernels.checked_lu(a, OWN_PRECISION, found))
        if found and found[0][1] != "ill_conditioned":
            check_finite("a", a)
            raise_first((), found)
        method, rcond = METHODS[int(report[0])], float(report[1]) if len(a) else 1.0
        stands_alone = method == "lu" and not report[2] and _in_range(packed, rcond)
        self._adopt(
            packed=packed,
            swaps=swaps,
            method=method,
            rcond=rcond,
            scaled_rcond=found[0][2] if found else None,
            matrix=None if stands_alone else a.copy(),
        )

    @property
    def shape(self) -> tuple[int, int]:
        return len(self._packed), len(self._packed)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._packed.dtype

    @property
    def method(self) -> str:
        """How solves are done: "lu", or "qr" if elimination is unstable for this matrix."""
        return self._method

    @property
    def lower(self) -> Array:
        """A copy of L, which has ones on its diagonal."""
        lower = np.tril(self._packed)
        np.fill_diagonal(lower, 1)
        return lower

    @property
    def upper(self) -> Array:
        """A copy of U."""
        return np.triu(self._packed)

    @property
    def order(self) -> Array:
        """The order of the rows: ``a[order] = lower @ upper``."""
        # A solve with factors that are the identity does nothing but the swaps.
        n = len(self._swaps)
        rows = kernels.lu_solve(np.eye(n), self._swaps, np.arange(float(n)), False, 0)
        return served(rows).astype(np.intp)

    @cached_property
    def _orthogonal(self) -> tuple[Array, Householder]:
        """Exponents that balance the rows, since QR would lose the small ones, and then QR."""
        assert self._matrix is not None
        shifts = -np.frexp(largest(self._matrix, 1))[1][:, None]
        return shifts, Householder.of(np.ldexp(self._matrix, shifts))

    def _solve(self, b: Array, transposed: bool) -> Array:
        def by_factors(sides: Array) -> Array:
            x = kernels.lu_solve(self._packed, self._swaps, sides, transposed, OWN_PRECISION)
            return served(x)

        if self._matrix is None:
            return by_factors(b)
        if self._method == "lu":
            a = self._matrix.T if transposed else self._matrix
            if not _in_range(self._packed, self.rcond()):
                return served(kernels.solve(a, b, UNKNOWN, OWN_PRECISION, Findings()))
            x = by_factors(b)
            for _ in range(2):  # no scaling suits every right-hand side
                with np.errstate(all="ignore"):
                    step = by_factors(b - product(a, x))
                x += np.where(np.isfinite(step), step, 0)
            return x
        shifts, qr = self._orthogonal
        with np.errstate(over="ignore"):
            if transposed:
                return np.asarray(np.ldexp(qr.solve(b, True), shifts))
            return qr.solve(np.ldexp(b, shifts), False)

    def _findings(self) -> list[Finding]:
        return [] if self._scaled_rcond is None else [(0, "ill_conditioned", self._scaled_rcond)]

    def _is_whole(self) -> bool:
        if not is_square(self._packed):
            return False
        n = len(self._packed)
        return (
            is_array(self._swaps, n, types="ilq")
            and bool(((self._swaps >= 0) & (self._swaps < n)).all())
            and (self._method == "lu" if self._matrix is None else is_array(self._matrix, n, n))
        )

    def _slogdet(self) -> tuple[float, float]:
        if self._matrix is None:
            flips = np.count_nonzero(self._swaps != np.arange(len(self._swaps)))
            return log_product(self._packed.diagonal(), int(flips))
        if self._method == "lu":
            return served(kernels.slogdet(self._matrix, 0))
        shifts, qr = self._orthogonal
        sign, logarithm = qr.slogdet()
        return sign, logarithm - np.log(2) * int(shifts.sum())

    def _chain(self) -> list[Array]:
        if self._matrix is not None:
            return [self._matrix]
        return [self.lower[np.argsort(self.order)], self.upper]

    def _details(self) -> str:
        return ", solved by QR" if self._method == "qr" else ""
