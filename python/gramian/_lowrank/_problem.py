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


class Problem:
    """Values under the squared loss must be about 1 in size."""

    def __init__(
        self, entries: Entries, rank: int, loss: str, alpha: float, bias_alpha: float, seed: int
    ) -> None:
        self.rank, self.loss, self.offset = rank, flags.LOSSES.index(loss), 0.0
        self.alpha, self.bias_alpha = alpha, bias_alpha
        self.has_biases = bias_alpha < math.inf
        self.both = new_factor(sum(entries.shape), rank + 2 * self.has_biases)
        self.turn_to(entries)
        left, right = self.split(self.both)
        fill_randomly(right[:, :rank], 1.0, seed)
        right[~self.filled[RIGHT]] = 0
        if self.has_biases:
            left[:, -1] = right[:, -2] = 1

    def turn_to(self, entries: Entries) -> None:
        """Carry on with these entries, which must include those so far."""
        self.entries = entries
        self.filled = [totals > 0 for totals in entries.totals]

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

    def bias_variance(self) -> float:
        """Return the mean square of the biases, over the entries and the two sides."""
        left, right = self.split(self.both)
        of_rows, of_columns = self.entries.totals
        squares = np.sum(of_rows * left[:, -2] ** 2) + np.sum(of_columns * right[:, -1] ** 2)
        return float(squares / (2 * of_rows.sum()))

    def revive(self, error: float, seed: int) -> None:
        """Restart the factors that have shrunk to nothing beside errors of this size.

        They would take many iterations to grow back. `settle` has put them last.
        """
        right = self.split(self.both)[RIGHT][:, : self.rank]
        size = math.sqrt(math.prod(int(filled.sum()) for filled in self.filled))
        alive = np.count_nonzero(np.einsum("ik,ik->k", right, right) > 1e-3 * error * size)
        if spare := right[:, alive:].shape[1]:
            fill_randomly(right[:, alive:], math.sqrt(error * spare / self.rank), seed)
            right[~self.filled[RIGHT]] = 0

    def rates(self, both: Array, least_entries: int = 1) -> Array:
        """Guess the reciprocal curvature of each coefficient; zero if it may not move."""
        rates = np.empty(both.shape)
        weight = float(self.entries.totals[LEFT].sum())
        curvature = {"logistic": 0.25, "squared_hinge": 2}.get(flags.LOSSES[self.loss], 1)
        for side, part in enumerate(self.split(rates)):
            other = self.split(both)[1 - side]
            squares = np.einsum("i,ik,ik->k", self.entries.totals[1 - side], other, other)
            totals = np.maximum(
                self.entries.totals[side], least_entries * weight / len(self.entries)
            )
            squares = curvature * np.maximum(squares, 1e-4 * squares.max() + 1e-100) / weight
            np.divide(1, np.multiply.outer(totals, squares) + self.l2(side), out=part)
        return rates

    def settle(self, loss: float) -> float:
        """Lower the penalty without changing a score, and return the objective."""
        left, right = self.split(self.both)
        values = balance(left[:, : self.rank], right[:, : self.rank])
        objective = loss + self.alpha * float(values.sum())
        if self.has_biases:
            for filled, bias in zip(self.filled, (left[:, -2], right[:, -1]), strict=True):
                kept = bias[filled]
                mean = float(kept.mean())
                bias[filled] = kept = kept - mean
                self.offset += mean
                objective += self.bias_alpha * float(np.square(kept).sum()) / 2
        return objective
