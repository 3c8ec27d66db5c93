"""Distances between all pairs of rows."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import sklearn.metrics.pairwise as peer
from numpy.typing import ArrayLike

from gramian._arrays import Array
from gramian.metrics._pairs import all_pairs

_KINDS = {
    "euclidean": "euclidean",
    "l2": "euclidean",
    "sqeuclidean": "sqeuclidean",
    "manhattan": "manhattan",
    "cityblock": "manhattan",
    "l1": "manhattan",
    "cosine": "cosine_distance",
}


def euclidean_distances(
    X: ArrayLike,
    Y: ArrayLike | None = None,
    *,
    Y_norm_squared: ArrayLike | None = None,
    squared: bool = False,
    X_norm_squared: ArrayLike | None = None,
) -> Array:
    """Return ``‖x - y‖`` for each row x of X and y of Y, accurate wherever the rows lie.

    Parameters
    ----------
    X, Y : dense or sparse matrices with equal numbers of columns
        Without Y, the result is that of X with itself, and is exactly symmetric.
    squared : bool, default False
    X_norm_squared, Y_norm_squared : array_like, optional
        Their lengths are checked, but the norms are always found afresh.

    Returns
    -------
    ndarray of shape (len(X), len(Y))
        float32 if X and Y both are.

    Examples
    --------
    >>> from gramian.metrics.pairwise import euclidean_distances
    >>> euclidean_distances(1.7e9 + np.array([[0.0], [1], [3]]))[0]
    array([0., 1., 3.])
    """
    found = all_pairs("sqeuclidean" if squared else "euclidean", X, Y)
    for name, norms, rows in zip("XY", (X_norm_squared, Y_norm_squared), found.shape, strict=True):
        if norms is not None and np.shape(norms) not in ((rows,), (rows, 1), (1, rows)):
            raise ValueError(
                f"Incompatible dimensions for {name} of {rows} rows and {name}_norm_squared of "
                f"shape {np.shape(norms)}."
            )
    return found


def manhattan_distances(X: ArrayLike, Y: ArrayLike | None = None) -> Array:
    """Return ``Σ |x - y|`` for each row x of X and y of Y, always in float64.

    Examples
    --------
    >>> from gramian.metrics.pairwise import manhattan_distances
    >>> manhattan_distances([[0, 0]], [[3, -4]])
    array([[7.]])
    """
    return all_pairs("manhattan", X, Y)


def cosine_distances(X: ArrayLike, Y: ArrayLike | None = None) -> Array:
    """Return ``1 - cosine_similarity(X, Y)``, with its digits kept at small angles.

    Examples
    --------
    >>> from gramian.metrics.pairwise import cosine_distances
    >>> cosine_distances([[1, 0]], [[1, 2e-10], [0, 1]])
    array([[2.e-20, 1.e+00]])
    """
    return all_pairs("cosine_distance", X, Y)


def pairwise_distances(
    X: ArrayLike,
    Y: ArrayLike | None = None,
    metric: str | Callable[..., float] = "euclidean",
    *,
    n_jobs: int | None = None,
    ensure_all_finite: bool | str = True,
    **kwds: Any,
) -> Array:
    """Return the distance between each row of X and each row of Y.

    Parameters
    ----------
    X, Y : dense or sparse matrices
    metric : str or callable, default "euclidean"
        Gramian computes "euclidean" or "l2", "sqeuclidean", "manhattan", "cityblock" or "l1", and
        "cosine". Every other metric goes to scikit-learn.
    n_jobs : int, optional
        Used by scikit-learn's metrics only.
    ensure_all_finite : bool or "allow-nan", default True
        Unless it is True, samples with NaN or infinity go to scikit-learn.
    **kwds
        Passed to the metric.

    Examples
    --------
    >>> from gramian.metrics import pairwise_distances
    >>> pairwise_distances([[0, 0]], [[3, 4]], "sqeuclidean")
    array([[25.]])
    """
    kind = _KINDS.get(metric) if isinstance(metric, str) else None
    if kind and ensure_all_finite is not True:
        with suppress(ValueError):
            return pairwise_distances(X, Y, metric, n_jobs=n_jobs, **kwds)
        kind = None
    if kind == "euclidean":
        return euclidean_distances(X, Y, **kwds)
    if kind and not kwds:
        found = all_pairs(kind, X, Y)
        # scikit-learn has this one from SciPy, whose results are always float64.
        return found.astype(np.float64, copy=False) if kind == "sqeuclidean" else found
    borrowed: Array = peer.pairwise_distances(
        X, Y, metric, n_jobs=n_jobs, ensure_all_finite=ensure_all_finite, **kwds
    )
    return borrowed
