"""k-means in the feature space of a kernel."""

import math
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.validation import check_is_fitted

from gramian._algebra import product
from gramian._arrays import Array
from gramian._data import Features, as_matrix, features, sample_weights, shape_of, take_rows
from gramian._estimator import Estimator, fitting
from gramian._kernel_axes import symmetrized, without_offset
from gramian._native import kernels
from gramian._similarity import KERNEL_CONSTRAINTS, Similarity, dense, new_samples, weighted_rows
from gramian._trouble import warn
from gramian.cluster._base import COUNT
from gramian.cluster._lloyd import uniform_draws


class KernelKMeans(ClusterMixin, Estimator):  # type: ignore[misc]
    """Minimize the weighted squared distances to cluster means, in a kernel's feature space.

    Samples move one at a time, until no move lowers the inertia.

    Parameters
    ----------
    n_clusters : int, default 8
    kernel : str or callable, default "rbf"
        As for `gramian.decomposition.KernelPCA`.
    gamma : float, optional
        By default, for "rbf" one over the sum of the columns' variances, for "laplacian" one over
        the sum of their deviations, and otherwise 1 / n_features.
    degree, coef0 : float, default 3 and 1
    kernel_params : dict, optional
        For a callable `kernel`.
    init : "k-means++" or array-like of shape (n_samples,), default "k-means++"
        Given labels are the start of the only run.
    n_init : int, default 10
    max_iter : int, default 300
        The most sweeps over the samples in a run.
    random_state : int or RandomState, optional

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
    inertia_ : float
    n_iter_ : int
    gamma_ : float
    support_, X_fit_ : ndarray
        The numbers of the rows that have weight, and those rows.
    dual_coef_ : ndarray of shape (len(support_), n_clusters)
        Each center is this combination of them, in feature space.
    center_norms_ : ndarray of shape (n_clusters,)
        The centers' squared lengths, and infinity for an empty cluster.
    offset_ : ndarray or None
        What the linear kernel subtracts from dense samples.

    Examples
    --------
    >>> model = KernelKMeans(2, kernel="linear", init=[0, 1, 1, 1]).fit([[0], [2], [10], [12]])
    >>> model.labels_.tolist(), model.inertia_
    ([0, 0, 1, 1], 4.0)
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "n_clusters": [COUNT],
        **KERNEL_CONSTRAINTS,
        "init": [StrOptions({"k-means++"}), "array-like"],
        "n_init": [COUNT],
        "max_iter": [COUNT],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        kernel: Any = "rbf",
        gamma: float | None = None,
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
        init: Any = "k-means++",
        n_init: int = 10,
        max_iter: int = 300,
        random_state: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.kernel_params = kernel_params
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.random_state = random_state

    @fitting
    def fit(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the clusters. `y` is not used."""
        x = features(self, X, reset=True)
        size, clusters = shape_of(x)[0], int(self.n_clusters)
        given = sample_weights(sample_weight, size)
        kept = weighted_rows(x, given)
        rows = self.support_ = np.arange(size) if kept is None else kept
        if len(rows) < clusters:
            remark = "" if kept is None else " Rows without weight do not count."
            raise ValueError(f"n_samples={len(rows)} should be >= n_clusters={clusters}.{remark}")
        unit = 1.0 if given is None else float(given.max())
        weights = np.ones(size) if given is None else given[rows] / unit
        k = self._kernel(x, weights)

        draws = 1 + (clusters - 1) * (2 + int(math.log(clusters)))
        uniform = uniform_draws(self.random_state, self.n_init * draws).reshape(-1, draws)
        labels, self.n_iter_, has_converged = kernels.kernel_kmeans(
            k, weights, clusters, uniform, self._start(size), self.max_iter
        )
        totals = np.bincount(labels, weights, clusters)
        self.dual_coef_ = np.zeros((len(rows), clusters))
        self.dual_coef_[np.arange(len(rows)), labels] = weights / totals[labels]
        products = product(k, self.dual_coef_)
        norms = np.einsum("ij,ij->j", products, self.dual_coef_)
        self.center_norms_ = np.where(totals > 0, norms, np.inf)
        excess = self.center_norms_ - 2 * products
        self.inertia_ = unit * float((weights * (k.diagonal() + excess.min(axis=1))).sum())
        self.labels_ = excess.argmin(axis=1).astype(np.int32) if kept is None else self._nearest(x)

        if (occupied := len(np.unique(self.labels_[rows]))) < clusters:
            warn(
                f"Number of distinct clusters ({occupied}) found smaller than n_clusters "
                f"({clusters}). X may have too few distinct rows, or the kernel be indefinite.",
                ConvergenceWarning,
            )
        elif not has_converged:
            warn("KernelKMeans did not converge. Raise max_iter.", ConvergenceWarning)
        return self

    def predict(self, X: ArrayLike) -> Array:
        """Return the number of the nearest center to each row."""
        check_is_fitted(self, "dual_coef_")
        return self._nearest(new_samples(self, X))

    def _similarity(self) -> Similarity:
        return Similarity(self.kernel, 1, self.gamma_, self.degree, self.coef0, self.kernel_params)

    def _kernel(self, x: Features, weights: Array) -> Array:
        """Settle the kernel's parameters, and return its matrix on `support_`."""
        is_precomputed = self.kernel == "precomputed"
        part = take_rows(x, self.support_[:1] if is_precomputed else self.support_)
        self.X_fit_, self.offset_ = as_matrix(part), None
        self.gamma_ = 1 / shape_of(x)[1] if self.gamma is None else self.gamma
        if self.gamma is None and self.kernel in ("rbf", "laplacian"):
            deviations = kernels.column_moments(part, weights)[1]
            self.gamma_ = 1 / (float((deviations ** (1 + (self.kernel == "rbf"))).sum()) or 1)
        if self.kernel == "linear" and not isinstance(x, tuple):
            self.offset_ = kernels.column_moments(part, weights)[0]
            x, self.X_fit_ = without_offset(x, self.offset_), self.X_fit_ - self.offset_
        similarity = self._similarity()
        k = similarity.among(x, self.support_)
        return k if similarity.spec else symmetrized(k)

    def _start(self, size: int) -> Array:
        if isinstance(self.init, str):
            return np.zeros(0, np.intp)
        labels = np.asarray(self.init)
        is_whole = labels.shape == (size,) and labels.dtype.kind in "iu"
        if not (is_whole and 0 <= labels.min() <= labels.max() < self.n_clusters):
            raise ValueError(f"init must be {size} labels from 0 to {self.n_clusters - 1}.")
        return labels[self.support_].astype(np.intp)

    def _nearest(self, x: Features) -> Array:
        if self.offset_ is not None:
            x = dense(x) - self.offset_
        products = self._similarity().apply_to_subset(
            x, self.X_fit_, self.support_, self.dual_coef_
        )
        return np.asarray((self.center_norms_ - 2 * products).argmin(axis=1), np.int32)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags
