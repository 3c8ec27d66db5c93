"""The call that every distance and kernel comes down to."""

from typing import Any

from gramian._arrays import Array
from gramian._data import features, is_single, shape_of
from gramian._similarity import Similarity

_ALWAYS_DOUBLE = ("manhattan", "laplacian")  # as in scikit-learn


def all_pairs(
    kind: str, X: Any, Y: Any, gamma: float | None = None, degree: float = 1, coef0: float = 0
) -> Array:
    x = features(None, X, reset=True)
    columns, single, y = shape_of(x)[1], is_single(X, x), None
    if Y is not None and Y is not X:
        y = features(None, Y, reset=True)
        single = single and is_single(Y, y)
        if shape_of(y)[1] != columns:
            raise ValueError(
                "Incompatible dimension for X and Y matrices: "
                f"X.shape[1] == {columns} while Y.shape[1] == {shape_of(y)[1]}"
            )
    single = single and kind not in _ALWAYS_DOUBLE
    return Similarity(kind, columns, gamma, degree, coef0).matrix(x, y, single=single)
