"""Clusters from the smoothest eigenvectors of a graph."""

from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClusterMixin
from sklearn.utils import check_random_state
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
from gramian._data import Features
from gramian._estimator import Estimator, fitting
from gramian._laplacian import NormalizedGraph, Spectrum
from gramian._progress import progress_if
from gramian._similarity import KERNEL_CONSTRAINTS, KERNEL_NAMES, Similarity
from gramian._trouble import warn
from gramian.cluster._base import COUNT
from gramian.cluster._lloyd import cluster_rows
from gramian.cluster._rounding import by_pivoted_qr, by_rotation, unit_rows


class SpectralClustering(ClusterMixin, Estimator):  # type: ignore[misc]
    """Clusters with a small normalized cut, from the eigenvectors of a graph's Laplacian.

    Parameters
    ----------
    n_clusters : int, default 8
    n_components : int, optional
        The number of eigenvectors, by default `n_clusters`.
    method : {"shi-malik", "ng-jordan-weiss"}, default "shi-malik"
        The second scales each sample's row of the eigenvectors to unit length.
    affinity : str or callable, default "rbf"
        A kernel's name or a function of two samples; "nearest_neighbors"; "precomputed", for a
        matrix or a NetworkX graph; or "precomputed_nearest_neighbors", for distances.
    gamma : float, optional
        By default "rbf" and "laplacian" take their width from the distances between neighbors, and
        other kernels use 1.
    n_neighbors : int, default 10
        A sample counts as its own first neighbor.
    degree, coef0 : float, default 3 and 1
    kernel_params : dict, optional
        For a callable `affinity`.
    assign_labels : {"kmeans", "discretize", "cluster_qr"}, default "kmeans"
    n_init : int, default 10
        The runs of k-means.
    random_state : int or RandomState, optional
        For "kmeans" and "discretize".
    eigen_tol : float or "auto", default "auto"
        Of the eigenvectors' residuals. "auto" is 1e-8.
    verbose : bool, default False
        Show the progress of k-means.
    eigen_solver, n_jobs
        Accepted, and cannot change the result.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
    affinity_matrix_ : ndarray or sparse matrix of shape (n_samples, n_samples)
    gamma_ : float
        With a kernel.

    Examples
    --------
    >>> X = [[0], [100], [200], [5000], [5100], [5200]]
    >>> SpectralClustering(2).fit_predict(X).tolist()
    [0, 0, 0, 1, 1, 1]
    """

    gamma_: float
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "n_clusters": [COUNT],
        "eigen_solver": [StrOptions({"arpack", "lobpcg", "amg"}), None],
        "n_components": [COUNT, None],
        "random_state": ["random_state"],
        "n_init": [COUNT],
        "affinity": [StrOptions({*KERNEL_NAMES, *GRAPH_AFFINITIES, "nearest_neighbors"}), callable],
        "n_neighbors": [COUNT],
        "eigen_tol": [Interval(Real, 0, None, closed="left"), StrOptions({"auto"})],
        "assign_labels": [StrOptions({"kmeans", "discretize", "cluster_qr"})],
        **{
            name: KERNEL_CONSTRAINTS[name] for name in ("gamma", "degree", "coef0", "kernel_params")
        },
        "n_jobs": [Integral, None],
        "verbose": ["verbose"],
        "method": [StrOptions({"shi-malik", "ng-jordan-weiss"})],
    }

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        eigen_solver: str | None = None,
        n_components: int | None = None,
        random_state: Any = None,
        n_init: int = 10,
        gamma: float | None = None,
        affinity: Any = "rbf",
        n_neighbors: int = 10,
        eigen_tol: float | str = "auto",
        assign_labels: str = "kmeans",
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        verbose: bool | int = False,
        method: str = "shi-malik",
    ) -> None:
        self.n_clusters = n_clusters
        self.eigen_solver = eigen_solver
        self.n_components = n_components
        self.random_state = random_state
        self.n_init = n_init
        self.gamma = gamma
        self.affinity = affinity
        self.n_neighbors = n_neighbors
        self.eigen_tol = eigen_tol
        self.assign_labels = assign_labels
        self.degree = degree
        self.coef0 = coef0
        self.kernel_params = kernel_params
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.method = method

    @fitting
    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the clusters. `y` is not used."""
        graph = self._graph(X)
        if graph.size < self.n_clusters:
            raise ValueError(f"n_samples={graph.size} should be >= n_clusters={self.n_clusters}.")
        if not graph.n_components or graph.n_components > self.n_clusters > 1:
            warn(
                f"Graph is not fully connected: it has {graph.n_components} components and "
                f"{len(graph.isolated)} isolated nodes, for {self.n_clusters} clusters. The "
                "largest get a cluster each, and all the others share the last.",
                UserWarning,
            )
        self.labels_ = self._labels(graph).astype(np.int32)
        return self

    def _graph(self, X: Any) -> NormalizedGraph:
        if self.affinity == "precomputed":
            return self._adopt(given_graph(self, X), is_symmetric=False)
        x, clusters = samples(self, X), int(self.n_clusters)
        if self.affinity in ("nearest_neighbors", "precomputed_nearest_neighbors"):
            return self._adopt(neighbour_graph(self, x, int(self.n_neighbors)), is_symmetric=True)
        if self.gamma is not None or self.affinity not in ("rbf", "laplacian"):
            return self._kernel_graph(x, 1.0 if self.gamma is None else self.gamma)
        graph = self._kernel_graph(x, local_gamma(x, self.affinity, clusters))
        # Which clumps belong together shows only to a kernel that reaches from one to another.
        while 1 < clusters < graph.count_clumps():
            graph = self._kernel_graph(x, self.gamma_ / 4)
        return graph

    def _kernel_graph(self, x: Features, gamma: float) -> NormalizedGraph:
        self.gamma_ = gamma
        similarity = Similarity(
            self.affinity, 1, gamma, self.degree, self.coef0, self.kernel_params
        )
        return self._adopt(kernel_graph(similarity, x), is_symmetric=similarity.spec is not None)

    def _adopt(self, affinity: Any, *, is_symmetric: bool) -> NormalizedGraph:
        self.affinity_matrix_ = affinity
        return NormalizedGraph(affinity, is_symmetric=is_symmetric)

    def _labels(self, graph: NormalizedGraph) -> Array:
        clusters, pieces = int(self.n_clusters), graph.n_components
        fits_exactly = self.affinity == "precomputed" and pieces + len(graph.isolated) == clusters
        if pieces >= clusters or fits_exactly or not pieces:
            return np.asarray(np.minimum(graph.ranks, clusters - 1))
        count = int(self.n_components or clusters)
        tol = 1e-8 if self.eigen_tol == "auto" else max(float(self.eigen_tol), 1e-15)
        spectra = graph.spectra(max(clusters, count), tol)
        shares = _shares(spectra, clusters, len(graph.isolated))
        widths = shares if count == clusters else _shares(spectra, count, 0)
        labels, used = np.zeros(graph.size, np.intp), 0
        for spectrum, share, width in zip(spectra, shares, widths, strict=True):
            labels[spectrum.nodes] = used + self._split(spectrum.vectors[:, : max(width, 2)], share)
            used += share
        # Isolated nodes fill what clusters are left, or else join the largest.
        spare = np.minimum(used + np.arange(len(graph.isolated)), clusters - 1)
        largest = np.bincount(np.delete(labels, graph.isolated)).argmax()
        labels[graph.isolated] = spare if used < clusters else largest
        return labels

    def _split(self, vectors: Array, clusters: int) -> Array:
        if clusters in (1, len(vectors)):
            return np.arange(len(vectors)) % clusters
        vectors = vectors / vectors[0, 0]
        if self.method == "ng-jordan-weiss":
            vectors = unit_rows(vectors)
        if self.assign_labels != "kmeans" and vectors.shape[1] < clusters:
            raise ValueError(
                f"assign_labels={self.assign_labels!r} needs n_components >= n_clusters."
            )
        if self.assign_labels == "cluster_qr":
            return by_pivoted_qr(vectors, clusters)
        # scikit-learn's eigensolver draws first. After as many draws, a seed means the same here.
        rng = check_random_state(self.random_state)
        rng.random_sample(len(vectors))
        if self.assign_labels == "discretize":
            return by_rotation(vectors, clusters, rng.randint(len(vectors)))
        with progress_if(self.verbose, "SpectralClustering") as on_iteration:
            return cluster_rows(
                vectors,
                clusters,
                runs=int(self.n_init),
                random_state=rng,
                on_iteration=on_iteration,
            ).labels

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self.affinity in GRAPH_AFFINITIES
        return tags


def spectral_clustering(
    affinity: Any,
    *,
    n_clusters: int = 8,
    n_components: int | None = None,
    eigen_solver: str | None = None,
    random_state: Any = None,
    n_init: int = 10,
    eigen_tol: float | str = "auto",
    assign_labels: str = "kmeans",
    verbose: bool | int = False,
) -> Array:
    """Return the labels that `SpectralClustering` gives to the nodes of a graph.

    Examples
    --------
    >>> spectral_clustering(np.kron(np.eye(2), np.ones((2, 2))), n_clusters=2).tolist()
    [0, 0, 1, 1]
    """
    model = SpectralClustering(
        n_clusters,
        affinity="precomputed",
        n_components=n_components,
        eigen_solver=eigen_solver,
        random_state=random_state,
        n_init=n_init,
        eigen_tol=eigen_tol,
        assign_labels=assign_labels,
        verbose=verbose,
    )
    return model.fit(affinity).labels_


def _shares(spectra: list[Spectrum], count: int, isolated: int) -> list[int]:
    """Count each component's eigenvalues among the largest. An isolated node's eigenvalue is 0."""
    firsts = [np.full(len(spectra), np.inf)]
    values = np.concatenate([*firsts, np.full(isolated, 1e-12), *(s.values[1:] for s in spectra)])
    parts = np.arange(len(spectra))
    further = parts.repeat([len(spectrum.values) - 1 for spectrum in spectra])
    owners = np.concatenate([parts, np.full(isolated, len(spectra)), further])
    chosen = owners[np.argsort(-values, kind="stable")[:count]]
    return [int(share) for share in np.bincount(chosen, minlength=len(spectra))[: len(spectra)]]
