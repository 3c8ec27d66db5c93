"""The pairs that a metric is learned from."""

from typing import Any, NamedTuple

import numpy as np

from gramian._arrays import Array

_MOST_PAIRS = 2000  # of each kind, by default
_MOST_ROWS = 1000  # that the default pairs are drawn among: a kernel fit is cubic in them


class Pairs(NamedTuple):
    rows: Array  # of X, that occur in a pair
    first: Array  # positions in `rows`
    second: Array
    signs: Array  # 1 if similar, else -1


def _numbered(pairs: Array, signs: Array) -> Pairs:
    rows, places = np.unique(pairs.ravel(), return_inverse=True)
    return Pairs(rows, places[::2], places[1::2], signs)


def given_pairs(pairs: Any, y: Any, rows: int) -> Pairs:
    """Check row numbers, two to a pair, and the label of each pair."""
    numbers, labels = np.asarray(pairs), np.asarray(y)
    if numbers.ndim != 2 or numbers.shape[1] != 2 or numbers.dtype.kind not in "iu":
        raise ValueError("pairs must be integers of shape (n_pairs, 2): row numbers of X.")
    if not len(numbers) or numbers.min() < 0 or numbers.max() >= rows:
        raise ValueError(f"pairs must hold at least one pair, of row numbers from 0 to {rows - 1}.")
    if labels.shape != (len(numbers),) or not np.isin(labels, (-1, 0, 1)).all():
        raise ValueError(
            f"y must have a label for each of the {len(numbers)} pairs: "
            "1 or True if it is similar, and -1, 0 or False if not."
        )
    return _numbered(numbers, np.where(labels == 1, 1.0, -1.0))


def drawn_pairs(classes: Array, count: int | None, random: np.random.RandomState) -> Pairs:
    """Draw `count` pairs within a class and as many across classes, without repeats."""
    chosen = random.permutation(len(classes))
    sizes = np.bincount(classes)
    if np.count_nonzero(sizes) < 2:
        raise ValueError("A metric needs samples of at least 2 classes, but y holds one class.")
    # Each class's first rows, so that rare classes keep theirs and every class has pairs.
    chosen = chosen[np.argsort(classes[chosen], kind="stable")]
    if count is None:
        count = min(20 * len(sizes) ** 2, _MOST_PAIRS)
        ranks = np.arange(len(chosen)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
        chosen = chosen[ranks < np.repeat(np.maximum(2, sizes * _MOST_ROWS // len(classes)), sizes)]
        sizes = np.bincount(classes[chosen])
    size, start = sizes[classes[chosen]], (np.cumsum(sizes) - sizes)[classes[chosen]]

    social = np.flatnonzero(size > 1)
    a = random.choice(social, count if len(social) else 0)
    b = start[a] + (a - start[a] + random.randint(1, size[a])) % size[a] if len(a) else a
    c = random.randint(len(chosen), size=count)
    d = (start[c] + random.randint(size[c], len(chosen))) % len(chosen)
    low, high = np.sort([np.r_[a, c], np.r_[b, d]], axis=0)
    kept = random.permutation(np.unique(low * len(chosen) + high, return_index=True)[1])
    pairs = np.column_stack([chosen[low[kept]], chosen[high[kept]]])
    return _numbered(pairs, np.where(kept < len(a), 1.0, -1.0))
