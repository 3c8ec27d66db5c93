"""Training data: pairs as numbers, with their values and weights."""

from typing import Any, NamedTuple

import numpy as np

from gramian._arrays import Array
from gramian._data import features, numeric_targets, sample_weights
from gramian._data._features import require_kernels
from gramian._lowrank import Entries
from gramian.recommend._ids import Directory, Numbered, numbered, pair_columns


class Pairs(NamedTuple):
    """Entry e says that user ``user_ids[users[e]]`` gave ``values[e]`` to its item."""

    user_ids: Array
    users: Array
    item_ids: Array
    items: Array
    values: Array
    weights: Array | None

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.user_ids), len(self.item_ids)

    def entries(self, values: Array, weights: Array | None) -> Entries:
        return Entries(self.users, self.items, values, weights, self.shape)

    def only(self, kept: Array) -> "Pairs":
        """Drop the other entries, and the ids that occur in them alone."""
        users = Numbered(self.user_ids, self.users).only(kept)
        items = Numbered(self.item_ids, self.items).only(kept)
        return Pairs(*users, *items, *self._numbers_at(kept))

    def among(self, known: Directory) -> "Pairs":
        """Number the items as a fitted model does, and drop the entries of those that it lacks."""
        items = known.find(self.item_ids)[self.items]
        kept = items >= 0
        return Pairs(
            self.user_ids, self.users[kept], known.ids, items[kept], *self._numbers_at(kept)
        )

    def _numbers_at(self, kept: Array) -> tuple[Array, Array | None]:
        return self.values[kept], None if self.weights is None else self.weights[kept]


def require_finite(values: Array, name: str) -> float:
    """Return the least value."""
    least, largest = values.min(initial=np.inf), values.max(initial=0)
    if not (least > -np.inf and largest < np.inf):
        raise ValueError(f"Input {name} contains NaN or infinity.")
    return float(least)


def read_pairs(estimator: Any, x: Any, y: Any, sample_weight: Any, *, needs_y: bool) -> Pairs:
    """Check the arguments of a fit. A missing y is all ones, and rows of no weight are dropped."""
    require_kernels()
    users, items = pair_columns(x)
    rows = len(users)
    if not rows:
        raise ValueError("X holds 0 samples, while at least one (user, item) pair is required.")
    if np.ma.is_masked(y):
        raise ValueError("y has masked entries. Leave out the pairs that have no value.")
    values = np.ones(rows) if y is None and not needs_y else numeric_targets(estimator, y, rows)
    values = np.asarray(values, np.float64)
    require_finite(values, "y")
    weights = sample_weights(sample_weight, rows)
    pairs = Pairs(*numbered(users, "user"), *numbered(items, "item"), values, weights)
    if weights is None or (least := require_finite(weights, "sample_weight")) > 0:
        return pairs
    if least < 0:
        raise ValueError("Negative values in data passed to `sample_weight`.")
    if not weights.any():
        raise ValueError("Sample weights must contain at least one non-zero number.")
    return pairs.only(weights > 0)


def read_matrix(x: Any) -> Pairs:
    """Read a sparse matrix. Its rows and columns are the ids, whether or not they have entries."""
    values, columns, starts, width = features(None, x, reset=False)
    users = np.arange(len(starts) - 1)
    rows = np.repeat(users.astype(np.int32), np.diff(starts))
    values = np.asarray(values[: len(rows)], np.float64)
    require_finite(values, "X")
    return Pairs(users, rows, np.arange(width), columns[: len(rows)], values, None)


def distinct_pairs(entries: Entries, amounts: Array | None) -> tuple[Array, Array, Array]:
    """Return each pair's user and item once, in order, and the sum of its `amounts`.

    They are in the order of ``entries.by_rows``, and None stands for ones.
    """
    starts, items = entries.by_rows.starts, entries.by_rows.columns
    users = np.repeat(np.arange(entries.shape[0], dtype=np.int32), np.diff(starts))
    is_first = np.ones(len(items), bool)
    is_first[1:] = (items[1:] != items[:-1]) | (users[1:] != users[:-1])
    sums = np.bincount(is_first.cumsum() - 1, amounts).astype(np.float64, copy=False)
    return users[is_first], items[is_first], sums
