"""The observed entries of a matrix."""

import math
from functools import cached_property
from typing import Self

import numpy as np

from gramian._arrays import Array
from gramian._native import kernels


class Entries:
    """Entries sorted by row and by column, each when first needed. A pair may repeat.

    Values must be finite, and weights finite and not negative. Those of zero weight are dropped.
    """

    def __init__(
        self,
        rows: Array,
        columns: Array,
        values: Array,
        weights: Array | None,
        shape: tuple[int, int],
    ) -> None:
        if weights is not None and not (kept := weights > 0).all():
            rows, columns, values, weights = rows[kept], columns[kept], values[kept], weights[kept]
        self.rows, self.columns, self.shape = rows, columns, shape
        self.values, self.weights = np.asarray(values, np.float64), weights

    def __len__(self) -> int:
        return len(self.values)

    def with_values(self, values: Array, weights: Array | None) -> Self:
        return type(self)(self.rows, self.columns, values, weights, self.shape)

    def in_safe_weights(self) -> tuple[Self, float]:
        """Return entries whose weights are far from overflow and underflow, and their unit."""
        if self.weights is None or 1e-30 < (largest := float(self.weights.max())) < 1e30:
            return self, 1.0
        return self.with_values(self.values, self.weights / largest), largest

    def take(self, kept: Array) -> Self:
        weights = None if self.weights is None else self.weights[kept]
        return type(self)(
            self.rows[kept], self.columns[kept], self.values[kept], weights, self.shape
        )

    def transposed(self) -> Self:
        return type(self)(self.columns, self.rows, self.values, self.weights, self.shape[::-1])

    @cached_property
    def by_columns(self) -> "kernels.CompressedEntries":
        return kernels.CompressedEntries(
            self.columns, self.rows, self.values, self.weights, *self.shape[::-1]
        )

    @cached_property
    def by_rows(self) -> "kernels.CompressedEntries":
        """Within a row the columns do not fall, so repeats of a pair are neighbours."""
        return self.by_columns.transposed()

    def unsorted_rows(self) -> "kernels.CompressedEntries":
        """Like `by_rows`, but with columns in their given order, which takes no pass over those."""
        return kernels.CompressedEntries(
            self.rows, self.columns, self.values, self.weights, *self.shape
        )

    @cached_property
    def totals(self) -> tuple[Array, Array]:
        """The weight of each row, and of each column."""
        return _row_totals(self.by_rows), _row_totals(self.by_columns)

    def noise_level(self, pairs: int) -> float:
        """Return the largest singular value of the weighted entries, were they noise of size 1."""
        weight = float(self.totals[0].sum()) / pairs
        return weight * sum(math.sqrt(pairs / np.count_nonzero(totals)) for totals in self.totals)

    def count_pairs(self) -> int:
        """Count the distinct pairs."""
        columns, starts = self.by_rows.columns, self.by_rows.starts
        is_new = np.ones(len(self) + 1, bool)
        np.not_equal(columns[1:], columns[:-1], out=is_new[1:-1])
        is_new[starts] = True
        return int(np.count_nonzero(is_new[:-1]))


def _row_totals(entries: "kernels.CompressedEntries") -> Array:
    totals = np.diff(entries.starts).astype(np.float64)
    if entries.weights is not None and (filled := totals > 0).any():
        totals[filled] = np.add.reduceat(entries.weights, entries.starts[:-1][filled])
    return totals
