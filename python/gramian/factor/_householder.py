"""A = QR with Q kept as reflections, in stages so that rows can be added.

The first stage factors the first rows. Each later one factors [new rows; R so far], which has no
entries further below the diagonal than there are new rows. Qᵀ passes a vector down the stages: each
hands on the part that faces its R, and sets the rest aside.
"""

from collections.abc import Sequence
from typing import Self

import numpy as np

from gramian._arrays import Array
from gramian._native import kernels
from gramian._native.flags import OWN_PRECISION
from gramian.factor._operations import log_product, served, solve_upper

# LAPACK's packed factors and tau.
Stage = Sequence[Array]


class Householder:
    def __init__(self, stages: Sequence[Stage]) -> None:
        self.stages = stages
        pivots = [len(tau) for _, tau in stages]
        # How many rows of A each stage brought, and how many it sets aside.
        self._new = [len(a) - old for (a, _), old in zip(stages, [0, *pivots], strict=False)]
        self._spare = [len(packed) - len(tau) for packed, tau in stages]
        self.rows = sum(self._new)
        # R is the upper triangle of this.
        self.top: Array = stages[-1][0][: pivots[-1]]

    @classmethod
    def of(cls, a: Array) -> Self:
        return cls([served(kernels.raw_qr(a, None, False, OWN_PRECISION))])

    def with_rows(self, rows: Array) -> Self:
        stacked = np.concatenate([rows, np.triu(self.top)])
        stage = served(kernels.raw_qr(stacked, len(rows), False, OWN_PRECISION))
        return type(self)([*self.stages, stage])

    def apply_transpose(self, b: Array) -> Array:
        """Return Qᵀ b for the square Q."""
        head, tails, begin = b[:0], [], 0
        for (packed, tau), count in zip(self.stages, self._new, strict=True):
            y = np.concatenate([b[begin : begin + count], head])
            y = served(kernels.apply_q(packed, tau, y, True, OWN_PRECISION))
            head, begin = y[: len(tau)], begin + count
            tails.append(y[len(tau) :])
        return np.concatenate([head, *tails])

    def apply(self, b: Array) -> Array:
        """Return Q b, where rows that `b` lacks count as zero."""
        b = np.concatenate([b, np.zeros((self.rows - len(b), b.shape[1]), b.dtype)])
        head, parts, end = b[: len(self.top)], [], len(b)
        for (packed, tau), count, spare in zip(
            self.stages[::-1], self._new[::-1], self._spare[::-1], strict=True
        ):
            y = np.concatenate([head, b[end - spare : end]])
            y = served(kernels.apply_q(packed, tau, y, False, OWN_PRECISION))
            head, end = y[count:], end - spare
            parts.append(y[:count])
        return np.concatenate(parts[::-1])

    def solve(self, b: Array, transposed: bool) -> Array:
        """Apply the pseudoinverse of a square or tall A, or its transpose."""
        if transposed:
            return self.apply(solve_upper(self.top, b, True))
        return solve_upper(self.top, self.apply_transpose(b)[: len(self.top)], False)

    def slogdet(self) -> tuple[float, float]:
        # Each reflection flips the sign, and so does each new row that passes an old one.
        flips = sum(
            int(np.count_nonzero(tau)) + count * (len(packed) - count)
            for (packed, tau), count in zip(self.stages, self._new, strict=True)
        )
        return log_product(self.top.diagonal(), flips)
