"""Coordinates from distances."""

from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils._param_validation import Interval

from gramian._arrays import Array
from gramian._data import as_matrix, features, shape_of
from gramian._estimator import Estimator, fitting
from gramian._kernel_axes import kernel_axes, linear_axes
from gramian._similarity import require_room
from gramian.metrics.pairwise import distances_to_kernel, pairwise_distances


class ClassicalMDS(Estimator):
    """Place samples so that their distances match given ones, by Torgerson's method.

    Parameters
    ----------
    n_components : int, default 2
    metric : str or callable, default "euclidean"
        "precomputed", or whatever `gramian.metrics.pairwise.pairwise_distances` takes.
    metric_params : dict, optional

    Attributes
    ----------
    embedding_ : ndarray of shape (n_samples, n_components)
        A column whose eigenvalue is negative is zero.
    eigenvalues_ : ndarray of shape (n_components,)
        The largest of ``-H (D * D) H / 2``.
    dissimilarity_matrix_ : ndarray of shape (n_samples, n_samples)

    Examples
    --------
    >>> distances = [[0, 1, 5], [1, 0, 4], [5, 4, 0]]
    >>> ClassicalMDS(1, metric="precomputed").fit_transform(distances).ravel().round(6)
    array([-2., -1.,  3.])
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "n_components": [Interval(Integral, 1, None, closed="left")],
        "metric": [str, callable],
        "metric_params": [dict, None],
    }

    def __init__(
        self,
        n_components: int = 2,
        *,
        metric: Any = "euclidean",
        metric_params: dict[str, Any] | None = None,
    ) -> None:
        self.n_components = n_components
        self.metric = metric
        self.metric_params = metric_params

    @fitting
    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Find the embedding. `y` is not used."""
        x = features(self, X, reset=True)
        size, options = shape_of(x)[0], self.metric_params or {}
        count, axes = min(int(self.n_components), size), None
        if self.metric in ("euclidean", "l2") and not options:
            require_room(size, size)
            axes = linear_axes(x, count, drops_zeros=False)
        if axes is None:
            require_room(size, size, copies=2)
        if self.metric == "precomputed":
            if isinstance(x, tuple):
                raise TypeError("Precomputed distances must be dense: sparse ones have gaps.")
            distances = x
        else:
            distances = pairwise_distances(as_matrix(x), metric=self.metric, **options)
        if axes is None:
            axes = kernel_axes(distances_to_kernel(np.asarray(distances, np.float64)), count)
        self.dissimilarity_matrix_, self.eigenvalues_ = distances, axes.values
        self.embedding_: Array = axes.vectors * np.sqrt(np.maximum(axes.values, 0))
        return self

    def fit_transform(self, X: ArrayLike, y: Any = None) -> Array:
        """Find the embedding, and return it."""
        return self.fit(X).embedding_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.metric == "precomputed"
        tags.input_tags.sparse = self.metric != "precomputed"
        return tags
