"""Laplacian eigenmaps."""

from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
import sklearn.manifold
from sklearn.utils._param_validation import Interval, StrOptions

from gramian._affinity import (
    GRAPH_AFFINITIES,
    given_graph,
    kernel_graph,
    local_gamma,
    neighbour_graph,
    samples,
)
from gramian._arrays import Array
from gramian._data import as_matrix, shape_of
from gramian._estimator import Estimator, fitting
from gramian._kernel_axes import oriented
from gramian._laplacian import NormalizedGraph, complement
from gramian._similarity import Similarity
from gramian._trouble import warn

_COUNT = Interval(Integral, 1, None, closed="left")
_SIZE = Interval(Real, 0, None, closed="left")


class SpectralEmbedding(Estimator):
    """Coordinates that change little along the edges of a graph.

    They solve ``(D - A) u = λ D u`` for the smallest λ but the constant's, with ``uᵀ D u = 1``.

    Parameters
    ----------
    n_components : int, default 2
    affinity : str or callable, default "nearest_neighbors"
        Or "rbf"; "precomputed", for a matrix or a NetworkX graph; "precomputed_nearest_neighbors",
        for distances; or a function from X to the affinity matrix.
    gamma : float, optional
        For "rbf". By default its width is taken from the distances between neighbors.
    n_neighbors : int, optional
        By default a tenth of the samples, and at least 2. A sample is its own first neighbor.
    eigen_tol : float or "auto", default "auto"
        Of the eigenvectors' residuals. "auto" is 1e-12.
    random_state, eigen_solver, n_jobs
        Accepted, and cannot change the result.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_samples, n_components)
    affinity_matrix_ : ndarray or sparse matrix of shape (n_samples, n_samples)
    n_neighbors_ : int
        With neighbors.
    gamma_ : float
        With "rbf".

    Examples
    --------
    >>> path = np.eye(4, k=1) + np.eye(4, k=-1)
    >>> np.sort(SpectralEmbedding(1, affinity="precomputed").fit_transform(path).ravel()).round(3)
    array([-0.577, -0.289,  0.289,  0.577])
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "n_components": [_COUNT],
        "affinity": [StrOptions({"nearest_neighbors", "rbf", *GRAPH_AFFINITIES}), callable],
        "gamma": [_SIZE, None],
        "random_state": ["random_state"],
        "eigen_solver": [StrOptions({"arpack", "lobpcg", "amg"}), None],
        "eigen_tol": [_SIZE, StrOptions({"auto"})],
        "n_neighbors": [_COUNT, None],
        "n_jobs": [None, Integral],
    }

    def __init__(
        self,
        n_components: int = 2,
        *,
        affinity: Any = "nearest_neighbors",
        gamma: float | None = None,
        random_state: Any = None,
        eigen_solver: str | None = None,
        eigen_tol: float | str = "auto",
        n_neighbors: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.affinity = affinity
        self.gamma = gamma
        self.random_state = random_state
        self.eigen_solver = eigen_solver
        self.eigen_tol = eigen_tol
        self.n_neighbors = n_neighbors
        self.n_jobs = n_jobs

    @fitting
    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the embedding. `y` is not used."""
        self.affinity_matrix_ = self._affinity(X)
        graph = NormalizedGraph(self.affinity_matrix_, is_symmetric=self.affinity == "rbf")
        embedding = _embedding(graph, int(self.n_components), self.eigen_tol)
        is_single = getattr(X, "dtype", None) == np.float32 and "neighbors" not in str(
            self.affinity
        )
        self.embedding_ = embedding.astype(np.float32) if is_single else embedding
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Array:
        """Find the embedding, and return it."""
        return self.fit(X).embedding_

    def _affinity(self, X: Any) -> Any:
        if self.affinity == "precomputed":
            return given_graph(self, X)
        x = samples(self, X)
        size = shape_of(x)[0]
        if callable(self.affinity):
            found = self.affinity(as_matrix(x))
            if np.shape(found) != (size, size):
                raise ValueError(f"affinity returned shape {np.shape(found)}, not {(size, size)}.")
            return found
        if self.affinity == "rbf":
            self.gamma_ = local_gamma(x, "rbf", 1) if self.gamma is None else self.gamma
            return kernel_graph(Similarity("rbf", 1, self.gamma_), x)
        self.n_neighbors_ = int(self.n_neighbors or max(size // 10, 2))
        return neighbour_graph(self, x, self.n_neighbors_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self.affinity in GRAPH_AFFINITIES
        return tags


def spectral_embedding(
    adjacency: Any,
    *,
    n_components: int = 8,
    eigen_solver: str | None = None,
    random_state: Any = None,
    eigen_tol: float | str = "auto",
    norm_laplacian: bool = True,
    drop_first: bool = True,
) -> Array:
    """Return the coordinates that `SpectralEmbedding` gives to the nodes of a graph.

    Without `drop_first`, the first column is the constant one. Without `norm_laplacian`, the call
    goes to scikit-learn.

    Examples
    --------
    >>> spectral_embedding([[0, 2], [2, 0]], n_components=1, drop_first=False).round(6)
    array([[0.5],
           [0.5]])
    """
    options: dict[str, Any] = {
        "n_components": n_components,
        "eigen_solver": eigen_solver,
        "random_state": random_state,
        "eigen_tol": eigen_tol,
    }
    if not norm_laplacian:
        theirs = sklearn.manifold.spectral_embedding
        return np.asarray(theirs(adjacency, norm_laplacian=False, drop_first=drop_first, **options))
    model = SpectralEmbedding(affinity="precomputed", **options)
    model._check_parameters()
    graph = NormalizedGraph(given_graph(model, adjacency), is_symmetric=False)
    embedding = _embedding(graph, n_components - (not drop_first), eigen_tol)
    if not drop_first:
        constant = (graph.degrees > 0) / np.sqrt(graph.degrees.sum() or 1) / np.sqrt(graph.unit)
        embedding = np.c_[constant, embedding]
    return embedding.astype("f4" if getattr(adjacency, "dtype", None) == "f4" else "f8", copy=False)


def _embedding(graph: NormalizedGraph, count: int, eigen_tol: float | str) -> Array:
    """Columns beyond the number that the nodes with edges can fill are zero."""
    if count >= graph.size:
        raise ValueError(f"n_components={count} must be less than n_samples={graph.size}.")
    if graph.ranks.any():
        warn(
            f"Graph is not fully connected: it has {graph.n_components} components and "
            f"{len(graph.isolated)} isolated nodes. The first coordinates only tell the "
            "components apart, and isolated nodes lie at the origin.",
            UserWarning,
        )
    tol = 1e-12 if eigen_tol == "auto" else max(float(eigen_tol), 1e-15)
    embedding, groups = np.zeros((graph.size, count)), min(graph.n_components, count + 1)
    if groups > 1:
        # Contrasts between components, of which the smallest are lumped if there are too many.
        labels = np.minimum(graph.ranks, groups - 1)
        volumes = np.bincount(labels, graph.degrees)
        contrasts = complement(np.eye(groups), np.sqrt(volumes / volumes.sum()))[0]
        embedding[:, : groups - 1] = (contrasts / np.sqrt(volumes)[:, None])[labels]
        embedding[graph.isolated] = 0
    if 0 < groups <= count:
        spectra = graph.spectra(count + 1, tol)
        pairs = [(spectrum, j) for spectrum in spectra for j in range(1, len(spectrum.values))]
        pairs.sort(key=lambda pair: -pair[0].values[pair[1]])
        for column, (spectrum, j) in zip(range(groups - 1, count), pairs, strict=False):
            embedding[spectrum.nodes, column] = spectrum.vectors[:, j]
    return oriented(embedding / np.sqrt(graph.unit))
