"""From an estimator's X and `affinity` to the graph that a spectral method works on."""

from typing import Any

import numpy as np
import scipy.sparse
from sklearn.utils.validation import validate_data

from gramian._data import Features, as_matrix, features, shape_of, take_rows
from gramian._neighbours import connectivity, nearest
from gramian._similarity import Similarity, require_room

GRAPH_AFFINITIES = frozenset({"precomputed", "precomputed_nearest_neighbors"})
_PROBES = 256


def samples(estimator: Any, X: Any) -> Features:
    x = features(estimator, X, reset=True)
    if shape_of(x)[0] < 2:
        raise ValueError(f"{type(estimator).__name__} needs at least 2 samples, but got 1 sample.")
    return x


def neighbour_graph(estimator: Any, x: Features, count: int) -> Any:
    """Return the graph for "nearest_neighbors", or for "precomputed_nearest_neighbors"."""
    if estimator.affinity == "nearest_neighbors":
        return connectivity(x, count)
    from sklearn.neighbors import NearestNeighbors

    distances = as_matrix(x)
    search = NearestNeighbors(n_neighbors=count, metric="precomputed").fit(distances)
    links = scipy.sparse.csr_array(search.kneighbors_graph(distances))
    return (links + links.T) / 2


def given_graph(estimator: Any, X: Any) -> Any:
    """Return a precomputed affinity, whose weights are checked later. It may be NetworkX's."""
    if not hasattr(X, "is_multigraph"):
        x = samples(estimator, X)
        return X if scipy.sparse.issparse(X) else x
    validate_data(estimator, scipy.sparse.csr_array((len(X), len(X))), skip_check_array=True)
    return X


def kernel_graph(similarity: Similarity, x: Features) -> Any:
    size = shape_of(x)[0]
    require_room(size, size, copies=3)
    return similarity.matrix(x)


def local_gamma(x: Features, kernel: str, groups: int) -> float:
    """Return the `gamma` of an RBF or Laplacian kernel whose width is that of a neighbourhood.

    That is the distance within which nearly all samples have a few neighbours. A wider kernel
    would join curved clusters, and a narrower one would cut the fringes off round ones.
    """
    size, is_laplacian = shape_of(x)[0], kernel == "laplacian"
    require_room(size, size, copies=3)  # before the search, which is long for such data
    # Steps of the golden ratio fall in with no period that the order of the rows may have.
    rows = (np.arange(_PROBES) * 0.6180339887498949 % 1 * size).astype(np.intp)
    probes = x if size <= _PROBES else take_rows(x, rows)
    # Among few samples, log n neighbours would reach from one cluster into the next.
    most = size // 2 if groups == 1 else min(size // (2 * groups), max(size // 40, 2))
    count = 1 + max(1, min(int(np.log2(size)), most))
    while True:
        reach = np.sort(nearest(probes, x, min(count, size), manhattan=is_laplacian)[1][:, -1])
        # Outliers must not set the width, and repeated samples can hide it.
        width = float(min(reach[len(reach) * 99 // 100], 6 * reach[len(reach) * 3 // 4]))
        if width or count >= size:
            break
        count *= 4
    if not width:
        return 1.0
    if width < 1e-150:
        raise ValueError("X holds values too small to square; multiply it by a power of ten.")
    return 6 / width if is_laplacian else 3 / width / width
