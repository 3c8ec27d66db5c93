"""A Mahalanobis distance that stays near a prior."""

from typing import Any, ClassVar

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import ArrayLike
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.validation import check_array, check_is_fitted

from gramian._algebra import orthonormal, product
from gramian._arrays import Array
from gramian._data import Features, shape_of
from gramian._native import kernels
from gramian._similarity import _memory
from gramian.linalg import cholesky
from gramian.metric_learning._base import MetricLearner, dense_rows, inverse_deviations
from gramian.metric_learning._pairs import Pairs


class ITML(MetricLearner):
    """Information-theoretic metric learning.

    Finds the matrix A nearest to a prior, by the LogDet divergence, under which similar pairs are
    close and other pairs are far apart. Distances after `transform` are those of A.

    Parameters
    ----------
    slack : float, default=1.0
        How cheaply a bound may be missed: the 1 / γ of Davis et al. With 0, none may be.
    prior : "variance", "identity" or (n_features, n_features) array_like, default="variance"
        "variance" weighs each feature by its inverse variance, so that units do not matter.
    n_constraints : int, optional
        The pairs of each kind to draw from labels: 20 times the square of the number of classes,
        up to 2000, if None.
    bounds : (float, float), optional
        The most distance for a similar pair, and the least for another. By default, the 5th and
        95th percentiles of the distances under the prior.
    max_iter : int, default=1000
        The most sweeps over the pairs.
    tol : float, default=1e-3
        Stop when no projection changes its pair's squared distance by more than this share.
    verbose : bool, default=False
    random_state : int or RandomState, optional

    Attributes
    ----------
    components_ : (n_features, n_features) ndarray
        The map L, with A = LᵀL.
    mean_ : (n_features,) ndarray
        What `transform` subtracts first, to keep its digits far from the origin.
    pairs_, pair_labels_, bounds_, n_iter_
        The pairs as row numbers, 1 or -1 for each, the bounds, and the number of sweeps.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(100, 2))
    >>> metric = ITML(random_state=0).fit(X, X[:, 0] > 0).get_mahalanobis_matrix()
    >>> bool(metric[0, 0] > 3 * metric[1, 1])
    True
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **MetricLearner._parameter_constraints,
        "prior": [StrOptions({"variance", "identity"}), "array-like"],
    }

    def __init__(
        self,
        *,
        slack: float = 1.0,
        prior: str | ArrayLike = "variance",
        n_constraints: int | None = None,
        bounds: ArrayLike | None = None,
        max_iter: int = 1000,
        tol: float = 1e-3,
        verbose: bool = False,
        random_state: Any = None,
    ) -> None:
        self.slack = slack
        self.prior = prior
        self.n_constraints = n_constraints
        self.bounds = bounds
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state

    def _fit(self, x: Features, pairs: Pairs, random: np.random.RandomState) -> None:
        d = shape_of(x)[1]
        if (needed := 16.0 * d * d) > _memory():
            raise MemoryError(
                f"A metric on {d:,} features needs {needed / 2**30:,.1f} GiB. "
                'KernelITML(kernel="linear") learns the same distances without it.'
            )
        points = dense_rows(x, pairs.rows)
        root = self._prior_root(points)
        self.mean_ = points.mean(axis=0)
        points = _times(points - self.mean_, root)
        if len(points) < points.shape[1]:
            # Projections never leave the span of the points.
            basis = orthonormal(points.T)
            change = self._stretch(product(points, basis), pairs, random) - np.eye(len(points))
            stretch = product(product(basis, change), basis.T)
            stretch.flat[:: len(stretch) + 1] += 1
        else:
            stretch = self._stretch(points, pairs, random)
        self.components_ = _times(stretch, root.T)

    def _prior_root(self, points: Array) -> Array:
        """Return R with R Rᵀ the prior, or its diagonal."""
        d = points.shape[1]
        if isinstance(self.prior, str):
            return inverse_deviations(points) if self.prior == "variance" else np.ones(d)
        prior = check_array(self.prior, dtype=np.float64, input_name="prior")
        sizes = np.sqrt(np.abs(prior.diagonal()))
        if prior.shape != (d, d) or (abs(prior - prior.T) > 1e-6 * np.outer(sizes, sizes)).any():
            raise ValueError(f"prior must be a symmetric matrix of shape {(d, d)}.")
        try:
            return np.asarray(cholesky(prior))
        except LinAlgError:
            raise LinAlgError("prior must be positive definite.") from None

    def transform(self, X: ArrayLike) -> Array:
        """Map X to where Euclidean distances are the learned ones."""
        x = self._checked(X)
        return kernels.project(x, self.mean_, False, self.components_.T, False, True, False)[0]

    def get_mahalanobis_matrix(self) -> Array:
        """Return A, for which the squared distance of x and y is (x - y)ᵀ A (x - y)."""
        check_is_fitted(self, "components_")
        return product(self.components_.T, self.components_)


def _times(a: Array, b: Array) -> Array:
    return a * b if b.ndim == 1 else product(a, b)
