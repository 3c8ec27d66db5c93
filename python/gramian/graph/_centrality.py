"""Scores of how central each node is. Entry (i, j) is an edge from i to j, and counts for j."""

from typing import Any

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import connected_components

from gramian._arrays import Array
from gramian._native import kernels
from gramian.graph import _perron
from gramian.graph._adjacency import read_graph
from gramian.graph._arguments import (
    MOST_PRODUCTS,
    count,
    fraction,
    node_weights,
    warn_unconverged,
)
from gramian.iterative import svds


def pagerank(
    adjacency: Any,
    alpha: float = 0.85,
    personalization: Any = None,
    *,
    tol: float = 1e-12,
    max_iter: int = MOST_PRODUCTS,
) -> Array:
    """Find the share of its time that a random walk with restarts spends at each node.

    Parameters
    ----------
    adjacency : sparse matrix or array of shape (n, n), or NetworkX graph
        Directed or not. The walk follows an edge in proportion to its weight.
    alpha : float
        The chance of following an edge, less than 1. Otherwise the walk restarts, as it always does
        from a node with no way out.
    personalization : array of shape (n,), or dict from nodes, optional
        Weights of where to restart, by default equal. Nodes that a dict leaves out get none.
    tol : float
        A bound on the sum of the errors of all the scores.
    max_iter : int
        The most products with the matrix.

    Returns
    -------
    scores : ndarray of shape (n,)
        They sum to 1.

    Examples
    --------
    >>> pagerank([[0, 1, 1], [0, 0, 1], [1, 0, 0]]).round(3)
    array([0.388, 0.215, 0.397])
    """
    alpha, tol, steps = fraction(alpha, "alpha"), fraction(tol, "tol"), count(max_iter, "max_iter")
    graph = read_graph(adjacency)
    restart = node_weights(graph, personalization, "personalization")
    restart /= restart.sum()
    scores, is_done = kernels.pagerank(graph.parts, graph.is_symmetric, restart, alpha, tol, steps)
    if not is_done:
        warn_unconverged("pagerank", "Raise max_iter or tol, or lower alpha.")
    return scores


def katz_centrality(
    adjacency: Any, alpha: float | None = None, *, normalized: bool = True
) -> Array:
    """Count the walks that end at each node, where one of length k counts ``alpha**k``.

    Parameters
    ----------
    adjacency : sparse matrix or array of shape (n, n), or NetworkX graph
    alpha : float, optional
        Less than one over the largest eigenvalue, and by default half of that. In a graph without
        cycles any value will do, and the default is half of one over the largest degree.
    normalized : bool
        Scale the result to unit length. Otherwise it solves ``x = alpha * A.T @ x + 1``.

    Returns
    -------
    scores : ndarray of shape (n,)

    Examples
    --------
    >>> katz_centrality(np.eye(3, k=1), 0.5, normalized=False)
    array([1.  , 1.5 , 1.75])
    """
    graph, _ = _perron.attenuated(read_graph(adjacency), alpha)
    ones = np.ones(graph.size)
    scores, is_done = kernels.walk_fixed_point(
        graph.parts, not graph.is_symmetric, ones, ones, 1e-14, MOST_PRODUCTS
    )
    if not is_done:
        raise ValueError("The Katz sum overflows or converges too slowly. Lower alpha.")
    scores = np.maximum(scores, 1)
    return _unit_length(scores) if normalized else scores


def eigenvector_centrality(adjacency: Any) -> Array:
    """Score each node in proportion to the sum of the scores of the nodes that point to it.

    Parameters
    ----------
    adjacency : sparse matrix or array of shape (n, n), or NetworkX graph
        If it is directed it needs a cycle.

    Returns
    -------
    scores : ndarray of shape (n,)
        The non-negative left eigenvector of the largest eigenvalue, of unit length. Nodes that the
        component with that eigenvalue cannot reach score zero. Of components that tie, any that
        leads to another scores zero, and the rest share as in a power iteration from equal scores.

    Examples
    --------
    >>> eigenvector_centrality(np.eye(3, k=1) + np.eye(3, k=-1)).round(3)
    array([0.5  , 0.707, 0.5  ])
    """
    graph, _ = read_graph(adjacency).rescaled()
    if graph.is_symmetric:
        return _unit_length(_perron.symmetric_pair(graph.matrix)[1])
    scores = _perron.directed_vector(graph.matrix)
    if scores is None:
        raise ValueError(
            "adjacency is directed and has no cycle, so all of its eigenvalues are zero. "
            "Use katz_centrality or pagerank."
        )
    return _unit_length(scores)


def hits(adjacency: Any) -> tuple[Array, Array]:
    """Find Kleinberg's hubs, which point to good authorities, and those authorities.

    Parameters
    ----------
    adjacency : sparse matrix or array of shape (n, n), or NetworkX graph

    Returns
    -------
    hubs, authorities : ndarray of shape (n,)
        The leading left and right singular vectors, each scaled to sum to 1. If the singular value
        is repeated, they are the limit of the iteration from equal hub scores.

    Examples
    --------
    >>> hubs, authorities = hits([[0, 1, 1], [0, 0, 0], [0, 0, 0]])
    >>> hubs, authorities
    (array([1., 0., 0.]), array([0. , 0.5, 0.5]))
    """
    graph, _ = read_graph(adjacency).rescaled()
    n, (weights, targets, starts) = graph.size, graph.parts
    if n == 1 or not graph.largest:
        return np.full(n, 1 / n), np.full(n, 1 / n)
    start = graph.matrix.T @ np.ones(n)
    left = svds(graph.matrix, 1, v0=start)[0]
    # Each node is there twice: as a hub, and as an authority.
    roles = weights, targets + np.int64(n), np.r_[starts, np.full(n, starts[-1])]
    groups = connected_components(scipy.sparse.csr_array(roles, (2 * n, 2 * n)))[1][:n]
    authorities = graph.matrix.T @ _perron.levelled(np.abs(left[:, 0]), groups)
    hubs = graph.matrix @ authorities
    return hubs / hubs.sum(), authorities / authorities.sum()


def _unit_length(scores: Array) -> Array:
    scores = scores / scores.max()
    return np.asarray(scores / np.sqrt(np.square(scores).sum()))
