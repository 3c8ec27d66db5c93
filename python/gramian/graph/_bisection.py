"""Even halves of a graph, by the Fiedler vector."""

from contextlib import suppress
from typing import Any

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import dijkstra
from scipy.sparse.linalg import ArpackNoConvergence

from gramian._arrays import Array
from gramian.graph._adjacency import Graph, read_graph
from gramian.graph._perron import components
from gramian.iterative import eigsh


def bisect(adjacency: Any) -> Array:
    """Split an undirected graph in half, at the median of its Fiedler vector.

    That is the eigenvector of the second smallest eigenvalue of the Laplacian ``D - A``. Whole
    components go to either side, as evenly as they can. If that is not even, the largest is split.

    Parameters
    ----------
    adjacency : sparse matrix or array of shape (n, n), or NetworkX graph

    Returns
    -------
    labels : ndarray of shape (n,)
        Zeros and ones, whose numbers differ by at most one. The first node gets zero.

    Examples
    --------
    >>> bisect(np.eye(6, k=1) + np.eye(6, k=-1)).tolist()
    [0, 0, 0, 1, 1, 1]
    """
    graph = read_graph(adjacency, undirected=True)
    groups = components(graph.matrix)
    sizes, half = np.bincount(groups), graph.size // 2
    is_chosen = _fullest_subset(sizes, half)[groups]
    if is_chosen.sum() < half:
        largest = sizes.argmax()
        nodes = np.flatnonzero(groups == largest)
        others = np.where(np.arange(len(sizes)) == largest, 0, sizes)
        is_chosen = _fullest_subset(others, half)[groups]
        piece = graph if len(sizes) == 1 else graph.subgraph(nodes)
        is_chosen[nodes[_lighter_end(piece, half - is_chosen.sum())]] = True
    return np.asarray(is_chosen != is_chosen[0], np.int32)


def _fullest_subset(sizes: Array, room: int) -> Array:
    """Choose the sizes with the largest sum that fits, by dynamic programming on bit sets.

    Equal sizes go in bundles of 1, 2, 4 and so on, which leaves O(√n) items.
    """
    order = np.argsort(sizes, kind="stable")
    bundles = []
    for size, first, repeats in zip(
        *np.unique(sizes[order], return_index=True, return_counts=True), strict=True
    ):
        borders = 2 ** np.arange(1, int(repeats).bit_length()) - 1
        if 0 < size <= room:
            bundles += np.split(order[first : first + repeats], borders)
    totals = [int(sizes[bundle].sum()) for bundle in bundles]
    reachable = [1]  # bit s says that some of the bundles so far add up to s
    for total in totals:
        reachable.append((reachable[-1] | reachable[-1] << total) & ((2 << room) - 1))
    is_chosen, rest = np.zeros(len(sizes), bool), reachable[-1].bit_length() - 1
    for k in reversed(range(len(bundles))):
        if not reachable[k] >> rest & 1:
            is_chosen[bundles[k]], rest = True, rest - totals[k]
    return is_chosen


def _lighter_end(graph: Graph, size: int) -> Array:
    """Take `size` nodes of a connected graph from the end of its Fiedler order that cuts less."""
    if graph.size < 3:
        return np.arange(size)
    matrix = graph.rescaled()[0].matrix
    matrix = matrix - scipy.sparse.diags_array(matrix.diagonal())
    order = np.argsort(_fiedler_vector(matrix), kind="stable")

    def cut(nodes: Array) -> float:
        outside = np.ones(graph.size)
        outside[nodes] = 0
        return float((matrix @ outside)[nodes].sum())

    return min(order[:size], order[::-1][:size], key=cut)


def _fiedler_vector(matrix: Any) -> Array:
    degrees = matrix.sum(axis=1)
    laplacian = scipy.sparse.diags_array(degrees, format="csr") - matrix
    vectors = None
    # Lanczos is slow where the graph is long and thin, and just there a factorization is sparse.
    if dijkstra(matrix, indices=[0], unweighted=True).max() < 4 * np.sqrt(len(degrees)):
        with suppress(ArpackNoConvergence):
            vectors = eigsh(laplacian, 2, which="SA", maxiter=100, tol=1e-8)[1]
    if vectors is None:
        vectors = eigsh(laplacian, 2, sigma=-1e-13 * degrees.max(), tol=1e-8)[1]
    # If rounding cannot tell the two eigenvalues apart, each vector holds some of the constant.
    first, second = vectors.sum(axis=0)
    return np.asarray(first * vectors[:, 1] - second * vectors[:, 0])
