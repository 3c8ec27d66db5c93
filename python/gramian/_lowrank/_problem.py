"""The objective of matrix completion, and the factors on their way to its minimum.

    Σ weight loss(offset + bᵢ + cⱼ + uᵢ·vⱼ, value)
        + alpha (‖U‖² + ‖V‖²) / 2 + bias_alpha (‖b‖² + ‖c‖²) / 2

A row of the left factor is (u, b, 1) and one of the right is (v, 1, c), so that biases need no code
of their own in the kernels.
"""

import math

import numpy as np

from gramian._arrays import Array
from gramian._lowrank._entries import Entries
from gramian._lowrank._factors import balance, fill_randomly, new_factor
from gramian._lowrank._rows import Term
from gramian._native import flags

LEFT, RIGHT = SIDES = (0, 1)

_SAMPLE = 256  # rows that stand for a factor when the degrees of freedom are counted


class Problem:
    """Values under the squared loss must be about 1 in size. An `alpha` of None is automatic.

    The automatic alpha is the largest singular value that noise alone would have: σ (√a + √b), for
    a and b entries in the average row and column. So noise stays out of the factors, and exact data
    is fitted exactly. Under the squared loss, σ is estimated again after every iteration.
    """

    def __init__(
        self,
        entries: Entries,
        rank: int,
        loss: str,
        alpha: float | None,
        bias_alpha: float,
        offset: float,
        seed: int,
    ) -> None:
        self.entries, self.rank, self.offset = entries, rank, offset
        self.loss = flags.LOSSES.index(loss)
        self.has_biases = bias_alpha < math.inf
        self.weight = float(entries.totals[LEFT].sum())
        self.filled = [totals > 0 for totals in entries.totals]
        pairs = entries.count_pairs()
        self.pair_weight = self.weight / pairs
        self.bias_alpha = bias_alpha * self.pair_weight
        self.alpha_per_noise = self.pair_weight * sum(
            math.sqrt(pairs / np.count_nonzero(filled)) for filled in self.filled
        )
        self.follows_noise = alpha is None and loss == "squared"
        noise = {"squared": 0.7, "logistic": 0.25}.get(loss, 0.5)
        self.alpha = self.alpha_per_noise * noise if alpha is None else alpha

        self.both = new_factor(sum(entries.shape), rank + 2 * self.has_biases)
        left, right = self.split(self.both)
        fill_randomly(right[:, :rank], 1.0, seed)
        right[~self.filled[RIGHT]] = 0
        if self.has_biases:
            left[:, -1] = right[:, -2] = 1

    def split(self, both: Array) -> tuple[Array, Array]:
        return both[: self.entries.shape[0]], both[self.entries.shape[0] :]

    def term(self, side: int, both: Array) -> Term:
        """Return the loss as a function of one side's factor."""
        entries = self.entries.by_columns if side == RIGHT else self.entries.by_rows
        return Term(entries, self.split(both)[1 - side], self.loss, self.offset)

    def l2(self, side: int, fixed: float = math.inf) -> Array:
        """Return the penalty of each column, or `fixed` for the column of ones."""
        l2 = np.full(self.both.shape[1], self.alpha)
        if self.has_biases:
            l2[self.rank + side], l2[self.rank + 1 - side] = self.bias_alpha, fixed
        return l2

    def penalty(self, both: Array) -> float:
        return sum(
            float(np.einsum("ik,ik->k", factor, factor) @ self.l2(side, 0.0)) / 2
            for side, factor in enumerate(self.split(both))
        )

    def rates(self, both: Array, least_entries: int = 1) -> Array:
        """Guess the reciprocal curvature of each coefficient; zero if it may not move."""
        rates = np.empty(both.shape)
        curvature = {"logistic": 0.25, "squared_hinge": 2}.get(flags.LOSSES[self.loss], 1)
        for side, part in enumerate(self.split(rates)):
            other = self.split(both)[1 - side]
            squares = np.einsum("i,ik,ik->k", self.entries.totals[1 - side], other, other)
            totals = np.maximum(self.entries.totals[side], least_entries * self.pair_weight)
            squares = curvature * np.maximum(squares, 1e-4 * squares.max() + 1e-100) / self.weight
            np.divide(1, np.multiply.outer(totals, squares) + self.l2(side), out=part)
        return rates

    def settle(self, loss: float) -> float:
        """Lower the penalty without changing a score, update alpha, and return the objective."""
        left, right = self.split(self.both)
        values = balance(left[:, : self.rank], right[:, : self.rank])
        if self.follows_noise:
            last = self.alpha / self.alpha_per_noise
            noise = math.sqrt(last * self._noise(loss))  # half way, or it would oscillate
            self.alpha = self.alpha_per_noise * min(max(noise, last / 3), 1.0)
        objective = loss + self.alpha * float(values.sum())
        if self.has_biases:
            for filled, bias in zip(self.filled, (left[:, -2], right[:, -1]), strict=True):
                kept = bias[filled]
                mean = float(kept.mean())
                bias[filled] = kept = kept - mean
                self.offset += mean
                objective += self.bias_alpha * float(np.square(kept).sum()) / 2
        return objective

    def _noise(self, loss: float) -> float:
        """Estimate σ from the residuals and the degrees of freedom that the fit leaves them."""
        used = 0.0
        for side in SIDES:
            totals = self.entries.totals[side][self.filled[side]]
            sample = totals[:: 1 + len(totals) // _SAMPLE]
            term = self.term(side, self.both)
            met = term.other[term.entries.columns[:: 1 + len(self.entries) // _SAMPLE]]
            curvatures = np.multiply.outer(sample, np.square(met).mean(axis=0))
            shares = (curvatures / (curvatures + self.l2(side) + 1e-300)).sum(axis=1)
            used += len(totals) * float(np.minimum(shares, sample / self.pair_weight).mean())
        left = max(self.weight - used * self.pair_weight, 0.05 * self.weight)
        return math.sqrt(2 * max(loss, 0) / left)
