"""The leading singular vectors of data that is not centred."""

from typing import Any, ClassVar

import numpy as np
import sklearn.decomposition
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from gramian._algebra import product
from gramian._arrays import Array
from gramian._data import Features, features, is_single, shape_of
from gramian._native import kernels
from gramian.decomposition._base import Projector, shares
from gramian.decomposition._choice import Sketch, find_axes
from gramian.decomposition._direct import TRUSTED, TRUSTED_IN_SINGLE, Axes, Request


def _variances(x: Features, axes: Axes, is_rough: bool) -> Array:
    """Return the variance along each axis. Those that the mean does not dwarf need no pass."""
    rows, columns = shape_of(x)
    mean_squares = axes.squares / rows
    variances: Array = mean_squares - product(axes.means[None], axes.vectors)[0] ** 2
    # On wide data, an iteration that stops short understates the squares along its own axes.
    unknown = (variances <= 1e-3 * mean_squares) | (is_rough and rows < columns)
    if unknown.any():
        basis = axes.vectors[:, unknown]
        scores = kernels.project(x, axes.means, False, basis, False, True, False)[0]
        variances[unknown] = kernels.column_moments(scores, None)[1] ** 2
    return variances


class TruncatedSVD(Projector):
    """Project dense or sparse data on its leading right singular vectors, without centring it.

    Parameters
    ----------
    n_components : int, default 2
    algorithm : {"randomized", "arpack"}, default "randomized"
        The method follows from the data's shape. "randomized" allows a sketch where that is the
        fastest, and "arpack" asks for a converged answer.
    n_iter : int, default 5
    n_oversamples : int, default 10
        The effort of a sketch.
    tol : float, default 0.0
        Stops Lanczos. Zero is machine precision.
    random_state : int or RandomState, optional
        Starts Lanczos or a sketch. The default is a fixed seed.
    power_iteration_normalizer
        A hint that changes nothing.

    Attributes
    ----------
    components_ : ndarray of shape (components, features)
    explained_variance_, explained_variance_ratio_, singular_values_ : ndarray
    solver_ : str
        The method that ran.

    Examples
    --------
    >>> TruncatedSVD(1).fit_transform([[3, 4], [6, 8]]).round(6)
    array([[ 5.],
           [10.]])
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = (
        sklearn.decomposition.TruncatedSVD._parameter_constraints
    )

    def __init__(
        self,
        n_components: int = 2,
        *,
        algorithm: str = "randomized",
        n_iter: int = 5,
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
        random_state: Any = None,
        tol: float = 0.0,
    ) -> None:
        self.n_components = n_components
        self.algorithm = algorithm
        self.n_iter = n_iter
        self.n_oversamples = n_oversamples
        self.power_iteration_normalizer = power_iteration_normalizer
        self.random_state = random_state
        self.tol = tol

    def inverse_transform(self, X: ArrayLike) -> Array:
        """Return ``X @ components_``."""
        check_is_fitted(self, "components_")
        return self._expand(X, self.components_)

    def _fit(self, X: ArrayLike) -> tuple[Features, bool]:
        x = features(self, X, reset=True)
        (rows, columns), single = shape_of(x), is_single(X, x)
        if self.n_components > columns:
            raise ValueError(f"n_components={self.n_components} must be <= n_features={columns}")
        count = min(int(self.n_components), rows)
        request = Request(count, TRUSTED_IN_SINGLE if single else TRUSTED)
        sketch = Sketch(self.n_oversamples, self.n_iter) if self.algorithm == "randomized" else None
        axes = find_axes(
            x, request, centre=False, sketch=sketch, tol=self.tol, seed=self.random_state
        )
        variances = _variances(x, axes, axes.method == "randomized" or self.tol > 0)

        dtype = np.float32 if single else np.float64
        self.components_ = axes.vectors.astype(dtype, copy=False).T
        self.explained_variance_ = variances.astype(dtype)
        self.explained_variance_ratio_ = shares(variances, axes.scatter / rows).astype(dtype)
        self.singular_values_ = np.sqrt(axes.squares).astype(dtype)
        self.solver_ = axes.method
        return x, single

    def _transform(self, x: Features, single: bool) -> Array:
        origin = np.zeros(shape_of(x)[1])
        return kernels.project(x, origin, False, self.components_.T, single, True, False)[0]
