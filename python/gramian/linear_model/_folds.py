"""Cross-validation splits as the kernels take them: a fold number for each row."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv

from gramian._arrays import Array

Split = tuple[Array, Array]


def _fold_numbers(splits: list[Split], rows: int) -> Array | None:
    """Number the rows if each is tested once, by a split that trains once on all the others."""
    folds = np.full(rows, -1)
    for fold, (train, test) in enumerate(splits):
        seen = np.zeros(rows, dtype=bool)
        seen[train] = seen[test] = True
        if len(train) + len(test) != rows or not seen.all() or (folds[test] >= 0).any():
            return None
        folds[test] = fold
    return folds if folds.min() >= 0 else None


def divide(cv: Any, X: Any, y: Array, params: dict[str, Any]) -> Array | list[Split]:
    """Return each row's fold if a regressor's `cv` partitions the rows, and else its splits."""
    rows, count = len(y), 5 if cv is None else cv
    if isinstance(count, Integral) and 2 <= int(count) <= rows and not params:
        folds = np.arange(int(count))
        return np.repeat(folds, rows // len(folds) + (folds < rows % len(folds)))
    every = np.arange(rows)
    given = check_cv(cv).split(X, y, **params)
    splits = [(every[train], every[test]) for train, test in given]
    if not splits or not all(len(train) and len(test) for train, test in splits):
        raise ValueError("cv must give at least one split, each with rows to train and to test on")
    numbers = _fold_numbers(splits, rows)
    return splits if numbers is None else numbers
