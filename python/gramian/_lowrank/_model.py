"""A fitted factorization."""

import math
from typing import NamedTuple

import numpy as np

from gramian._arrays import Array
from gramian._lowrank._entries import Entries
from gramian._lowrank._factors import new_factor
from gramian._lowrank._rows import Term, solve_rows
from gramian._native import flags, kernels


class Model(NamedTuple):
    """The score of entry (i, j) is offset + left_bias[i] + right_bias[j] + left[i] · right[j].

    A row or column without entries has zeros. The penalties are those that the fit ended with.
    """

    left: Array
    right: Array
    left_bias: Array
    right_bias: Array
    offset: float
    loss: str
    alpha: float
    bias_alpha: float  # infinite if there are no biases

    def scores(self, rows: Array, columns: Array) -> Array:
        products = kernels.pair_scores(self.left, self.right, rows, columns)
        return np.asarray(products + self.left_bias[rows] + self.right_bias[columns] + self.offset)

    def fold_in(self, entries: Entries) -> tuple[Array, Array]:
        """Return the best factors and biases for new rows, whose columns are the model's."""
        k = self.right.shape[1]
        # Only the columns in use are copied, so that one new row costs no pass over the model.
        used, numbers = np.unique(entries.columns, return_inverse=True)
        found = new_factor(entries.shape[0], k + 2)
        unit = 1.0  # of the values, whose squares must stay in range
        if len(used):
            if self.loss == "squared":
                unit = float(np.abs(entries.values - self.offset).max()) or 1.0
            entries, weight = Entries(
                entries.rows,
                numbers,
                entries.values / unit,
                entries.weights,
                (len(found), len(used)),
            ).in_safe_weights()
            other = np.column_stack(
                [
                    self.right[used] / math.sqrt(unit),
                    np.ones(len(used)),
                    self.right_bias[used] / unit,
                ]
            )
            found[:, -1] = 1
            term = Term(
                entries.unsorted_rows(), other, flags.LOSSES.index(self.loss), self.offset / unit
            )
            l2 = np.r_[np.full(k, self.alpha / unit / weight), self.bias_alpha / weight, np.inf]
            solve_rows([term], found, l2)
        return found[:, :k] * math.sqrt(unit), found[:, k] * unit
