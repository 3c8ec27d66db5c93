"""Coordinates from the distances along a graph of neighbours."""

from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike
from scipy.sparse.csgraph import connected_components
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.neighbors import NearestNeighbors
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted

from gramian._arrays import Array
from gramian._data import Features, as_matrix, features, is_single, shape_of
from gramian._estimator import Estimator, fitting
from gramian._native import kernels
from gramian._neighbours import directed_graph, nearest, require_neighbours
from gramian._similarity import require_room
from gramian._trouble import warn
from gramian.decomposition import KernelPCA
from gramian.manifold._geodesics import all_distances, bridges, undirected
from gramian.metrics.pairwise import distances_to_kernel, pairwise_distances

_COUNT = Interval(Integral, 1, None, closed="left")


class Isomap(
    ClassNamePrefixFeaturesOutMixin,  # type: ignore[misc]
    TransformerMixin,  # type: ignore[misc]
    Estimator,
):
    """Unroll a manifold, by classical scaling of the shortest paths from neighbor to neighbor.

    Parameters
    ----------
    n_neighbors : int or None, default 5
    radius : float, optional
        Link all samples within this distance. `n_neighbors` must then be None.
    n_components : int, default 2
    eigen_solver, tol, max_iter
        As for `gramian.decomposition.KernelPCA`.
    metric : str or callable, default "minkowski"
        "precomputed", or whatever scikit-learn's `NearestNeighbors` takes.
    p : float, default 2
    metric_params : dict, optional
    path_method, neighbors_algorithm, n_jobs
        Accepted, and cannot change the result.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_samples, n_components)
    dist_matrix_ : ndarray of shape (n_samples, n_samples)
        The lengths of the shortest paths.
    kernel_pca_ : KernelPCA
    nbrs_ : sklearn.neighbors.NearestNeighbors
    X_fit_ : ndarray or sparse matrix

    Examples
    --------
    >>> corner = [[0, 0], [1, 0], [3, 0], [3, 3]]
    >>> Isomap(n_neighbors=1, n_components=1).fit_transform(corner).ravel().round(6)
    array([-2.5, -1.5,  0.5,  3.5])
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "n_neighbors": [_COUNT, None],
        "radius": [Interval(Real, 0, None, closed="both"), None],
        "n_components": [_COUNT],
        "eigen_solver": [StrOptions({"auto", "arpack", "dense"})],
        "tol": [Interval(Real, 0, None, closed="left")],
        "max_iter": [_COUNT, None],
        "path_method": [StrOptions({"auto", "FW", "D"})],
        "neighbors_algorithm": [StrOptions({"auto", "brute", "kd_tree", "ball_tree"})],
        "n_jobs": [Integral, None],
        "p": [Interval(Real, 1, None, closed="left")],
        "metric": [str, callable],
        "metric_params": [dict, None],
    }

    def __init__(
        self,
        *,
        n_neighbors: int | None = 5,
        radius: float | None = None,
        n_components: int = 2,
        eigen_solver: str = "auto",
        tol: float = 0,
        max_iter: int | None = None,
        path_method: str = "auto",
        neighbors_algorithm: str = "auto",
        n_jobs: int | None = None,
        metric: Any = "minkowski",
        p: float = 2,
        metric_params: dict[str, Any] | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.radius = radius
        self.n_components = n_components
        self.eigen_solver = eigen_solver
        self.tol = tol
        self.max_iter = max_iter
        self.path_method = path_method
        self.neighbors_algorithm = neighbors_algorithm
        self.n_jobs = n_jobs
        self.metric = metric
        self.p = p
        self.metric_params = metric_params

    @fitting
    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Find the embedding. `y` is not used."""
        if self.n_neighbors is not None and self.radius is not None:
            raise ValueError("Both n_neighbors and radius are provided. Set one of them to None.")
        if self.n_neighbors is None and self.radius is None:
            raise ValueError("One of n_neighbors and radius must be given.")
        x = features(self, X, reset=True)
        size = shape_of(x)[0]
        require_neighbours(self.n_neighbors or 0, size - 1, size)
        require_room(size, size, copies=3)
        self.X_fit_ = as_matrix(x).copy()
        names = "n_neighbors", "radius", "metric", "p", "metric_params", "n_jobs"
        options = {name: getattr(self, name) for name in names}
        self.nbrs_ = NearestNeighbors(algorithm=self.neighbors_algorithm, **options).fit(
            self.X_fit_
        )

        distances = all_distances(self._connected_graph())
        settings: dict[str, Any] = {"tol": self.tol, "max_iter": self.max_iter, "copy_X": False}
        self.kernel_pca_ = KernelPCA(
            self.n_components, kernel="precomputed", eigen_solver=self.eigen_solver, **settings
        ).set_output(transform="default")
        dtype = np.float32 if is_single(X, x) else np.float64
        embedding = self.kernel_pca_.fit_transform(_halved_squares(distances.copy()))
        self.embedding_: Array = embedding.astype(dtype, copy=False)
        self.dist_matrix_ = distances.astype(dtype, copy=False)
        return self

    def fit_transform(self, X: ArrayLike, y: Any = None) -> Array:
        """Find the embedding, and return it."""
        return self.fit(X).embedding_

    def transform(self, X: ArrayLike) -> Array:
        """Place new samples, by the paths through their neighbors among the training samples."""
        check_is_fitted(self, "embedding_")
        x = features(self, X, reset=False)
        steps = self._neighbours(x)
        if not (counts := np.diff(steps.indptr)).all():
            raise ValueError(f"Row {counts.argmin()} of X has no neighbor within the radius.")
        paths = kernels.extend_paths(steps.data, steps.indices, steps.indptr, self.dist_matrix_)
        scores = self.kernel_pca_.transform(_halved_squares(paths))
        return np.asarray(scores, np.float32 if is_single(X, x) else np.float64)

    def reconstruction_error(self) -> float:
        """Return ``‖K(paths) - K(embedding)‖ / n_samples``, where K is `distances_to_kernel`."""
        check_is_fitted(self, "embedding_")
        k = distances_to_kernel(self.dist_matrix_.astype(np.float64, copy=False))
        unit = float(self.kernel_pca_.eigenvalues_[0]) or 1
        squares = np.square(k / unit).sum() - np.square(self.kernel_pca_.eigenvalues_ / unit).sum()
        return unit * float(np.sqrt(max(squares, 0))) / len(k)

    def _neighbours(self, x: Features | None) -> Any:
        """Return the distances to the neighbours of some samples, or of the training ones."""
        metric = self.nbrs_.effective_metric_
        is_manhattan = metric in ("manhattan", "cityblock", "l1")
        is_ours = (is_manhattan or metric in ("euclidean", "l2")) and not self.metric_params
        if not is_ours:
            search = (
                self.nbrs_.kneighbors_graph
                if self.n_neighbors
                else self.nbrs_.radius_neighbors_graph
            )
            return search(None if x is None else as_matrix(x), mode="distance")
        if self.n_neighbors is None:
            distances = pairwise_distances(
                self.X_fit_ if x is None else as_matrix(x), self.X_fit_, metric
            )
            ends = np.nonzero(distances <= self.radius)
            return scipy.sparse.csr_array((distances[ends].astype(float), ends), distances.shape)
        known = features(None, self.X_fit_, reset=True)
        asked, among = (known, None) if x is None else (x, known)
        found = nearest(asked, among, self.n_neighbors, manhattan=is_manhattan)
        return directed_graph(*found, shape_of(known)[0])

    def _connected_graph(self) -> Any:
        links = self._neighbours(None).tocoo()
        size, edges = links.shape[0], (links.row, links.col, links.data)
        graph = undirected(size, *edges)
        count, labels = connected_components(graph, connection="strong")
        if count == 1:
            return graph
        opening = f"The number of connected components of the neighbors graph is {count} > 1."
        if self.metric == "precomputed" and not isinstance(self.X_fit_, np.ndarray):
            raise RuntimeError(f"{opening} Give more neighbors, or a dense matrix of distances.")
        advice = "Each two are joined by their shortest edge. More neighbors would avoid that."
        warn(f"{opening} {advice}", UserWarning)
        pairs = zip(edges, bridges(labels, self._measure), strict=True)
        return undirected(size, *map(np.concatenate, pairs))

    def _measure(self, rows: Array, columns: Array) -> Array:
        if self.metric == "precomputed":
            return np.asarray(self.X_fit_[np.ix_(rows, columns)])
        metric, options = self.nbrs_.effective_metric_, self.nbrs_.effective_metric_params_
        return pairwise_distances(self.X_fit_[rows], self.X_fit_[columns], metric, **options)

    @property
    def _n_features_out(self) -> int:
        return int(self.embedding_.shape[1])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self.metric == "precomputed"
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _halved_squares(distances: Array) -> Array:
    """Return -D * D / 2, in place."""
    distances *= distances
    distances *= -0.5
    return distances
