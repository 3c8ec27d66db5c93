"""What `SoftImpute` subtracts from the entries before it looks for a low rank."""

import math
from typing import NamedTuple

import numpy as np

from gramian._arrays import Array
from gramian._lowrank import Entries
from gramian.decomposition._observed import column_means, root_mean_square

_SWEEPS = 8


class Offsets(NamedTuple):
    of_columns: Array
    row_penalty: float = math.inf


def has_short_columns(entries: Entries) -> bool:
    """Whether, as with ratings, most entries are missing and many columns have only a few."""
    counts = np.bincount(entries.columns)  # `totals` would sort the entries
    counts = counts[counts > 0]
    if np.mean(1 / counts) <= 0.1:
        return False
    return bool(4 * len(entries) < np.count_nonzero(entries.totals[0]) * len(counts))


def shrunk_offsets(entries: Entries) -> Offsets:
    """Fit an offset to each row and column. One that rests on few entries stays near the rest."""
    means, counts = column_means(entries), entries.totals[1]
    centre = float(np.average(means, weights=counts / len(entries)))
    by_columns = _penalty(entries.with_values(entries.values - centre, None))
    found = Offsets(centre + (means - centre) * counts / (counts + by_columns))
    left = entries.with_values(entries.values - found.of_columns[entries.columns], None)
    found = found._replace(row_penalty=_penalty(left.transposed()))
    for _ in range(_SWEEPS):
        of_rows = row_offsets(entries, found)[entries.rows]
        sums = (means - centre) * counts - np.bincount(entries.columns, of_rows, len(means))
        found = found._replace(of_columns=centre + sums / (counts + by_columns))
    return found


def row_offsets(entries: Entries, offsets: Offsets) -> Array:
    if offsets.row_penalty == math.inf:
        return np.zeros(entries.shape[0])
    left = entries.values - offsets.of_columns[entries.columns]
    sums = np.bincount(entries.rows, left, entries.shape[0])
    return np.asarray(sums / (np.bincount(entries.rows, minlength=len(sums)) + offsets.row_penalty))


def _penalty(entries: Entries) -> float:
    """Return the variance within the columns over that between them, for values around zero."""
    values = entries.values / root_mean_square(entries.values)
    residuals = values - column_means(entries, values)[entries.columns]
    freedom = len(entries) - np.count_nonzero(np.bincount(entries.columns))
    within = float(np.square(residuals).sum()) / freedom if freedom else 0.5
    return max(within / (1 - within), 1e-100) if within < 1 else math.inf
