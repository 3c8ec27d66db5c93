"""Targets, labels and weights."""

from typing import Any

import numpy as np
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d

from gramian._arrays import Array


def _require_y(estimator: Any, y: Any) -> None:
    if y is None:
        name = type(estimator).__name__
        raise ValueError(f"This {name} estimator requires y to be passed, but the target y is None")


def _check_length(rows: int, y: Array) -> None:
    if len(y) != rows:
        raise ValueError(
            f"Found input variables with inconsistent numbers of samples: [{rows}, {len(y)}]"
        )


def numeric_targets(estimator: Any, y: Any, rows: int, *, multi_output: bool = False) -> Array:
    """Return y as an array of real numbers, with one axis or, if allowed, two."""
    if not (type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "fiub"):
        _require_y(estimator, y)
        y = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
        y = y if multi_output else column_or_1d(y, warn=True)
    _check_length(rows, y)
    checked: Array = y
    return checked


def _two_classes(y: Array) -> tuple[Array, Array] | None:
    """Two whole numbers need neither a sort nor any further check."""
    if y.dtype.kind not in "iubf" or not len(y):
        return None
    low, high = y.min(), y.max()
    is_high = y == high
    if low == high or np.count_nonzero(is_high) + np.count_nonzero(y == low) != len(y):
        return None
    is_whole = float(low).is_integer() and float(high).is_integer()
    return (np.array([low, high]), is_high.view(np.int8)) if is_whole else None


def class_labels(estimator: Any, y: Any, rows: int) -> tuple[Array, Array]:
    """Return the sorted classes, and the number of each sample's class."""
    if not (type(y) is np.ndarray and y.ndim == 1):
        _require_y(estimator, y)
        y = column_or_1d(y, warn=True)
    _check_length(rows, y)
    if found := _two_classes(y):
        return found
    if y.dtype.kind not in "iub":
        check_classification_targets(check_array(y, ensure_2d=False, dtype=None, input_name="y"))
    classes = np.unique(y)
    return classes, np.searchsorted(classes, y)


def sample_weights(weights: Any, rows: int) -> Array | None:
    """Return a float64 weight for each row, or None for ones."""
    if weights is None:
        return None
    array = np.asarray(weights, dtype=np.float64)
    if array.ndim == 0:
        return np.full(rows, array)
    if array.shape != (rows,):
        raise ValueError(
            f"Sample weights must be 1D array or scalar: sample_weight.shape == {array.shape}, "
            f"expected {(rows,)}!"
        )
    return array
