"""Clustering of a graph's nodes, and the objectives that judge it."""

from typing import Any

import numpy as np

from gramian._arrays import Array
from gramian._native import kernels
from gramian.graph._adjacency import read_graph
from gramian.graph._arguments import choice, count
from gramian.iterative._settings import seed_from

_OBJECTIVES = ("ncut", "ratio_cut", "ratio_association")  # as the kernels number them


def partition(
    adjacency: Any, n_parts: int, objective: str = "ncut", *, random_state: Any = None
) -> Array:
    """Cluster the nodes of an undirected graph by multilevel weighted kernel k-means.

    Parameters
    ----------
    adjacency : sparse matrix or array of shape (n, n), or NetworkX graph
        Symmetric and non-negative.
    n_parts : int
        At most n. Every part gets a node, but their sizes are free.
    objective : {"ncut", "ratio_cut", "ratio_association"}
        See `cut_value`. The cuts are minimized, and the association is maximized.
    random_state : int, Generator or RandomState, optional
        By default the seed is fixed, so that a call repeats its result.

    Returns
    -------
    labels : ndarray of shape (n,)
        From 0 to ``n_parts - 1``. Under "ncut" a node without edges weighs nothing: it leaves the
        others as they would be without it, and joins the part with the fewest nodes.

    Examples
    --------
    >>> path = np.eye(6, k=1) + np.eye(6, k=-1)
    >>> partition(path, 2).tolist()
    [0, 0, 0, 1, 1, 1]
    """
    kind = choice(objective, "objective", _OBJECTIVES)
    graph, _ = read_graph(adjacency, undirected=True).rescaled()
    n_parts, seed = count(n_parts, "n_parts", graph.size), seed_from(random_state)
    matters = np.diff(graph.parts[2]) > 0
    if objective != "ncut" or matters.all():
        return kernels.partition_graph(graph.parts, kind, n_parts, seed)
    matters[np.flatnonzero(~matters)[: max(n_parts - matters.sum(), 0)]] = True
    nodes = np.flatnonzero(matters)
    found = kernels.partition_graph(graph.subgraph(nodes).parts, kind, n_parts, seed)
    labels = np.full(graph.size, np.bincount(found).argmin(), found.dtype)
    labels[nodes] = found
    return labels


def cut_value(adjacency: Any, labels: Any, objective: str = "ncut") -> float:
    """Score a labelling of an undirected graph, as a sum over its parts C.

    Parameters
    ----------
    adjacency : sparse matrix or array of shape (n, n), or NetworkX graph
    labels : array of shape (n,), or dict from nodes
        Any values that can be sorted.
    objective : {"ncut", "ratio_cut", "ratio_association"}
        The terms are ``cut(C) / degree(C)``, ``cut(C) / |C|`` and ``A[C, C].sum() / |C|``, where
        ``cut(C)`` is the weight of the edges that leave C. A part of degree zero adds nothing.

    Examples
    --------
    >>> path = np.eye(6, k=1) + np.eye(6, k=-1)
    >>> cut_value(path, [0, 0, 0, 1, 1, 1])
    0.4
    """
    kind = choice(objective, "objective", _OBJECTIVES)
    graph, unit = read_graph(adjacency, undirected=True).rescaled()
    names, numbers = np.unique(graph.per_node(labels, "labels"), return_inverse=True)
    value = kernels.cut_value(graph.parts, kind, len(names), numbers)
    return value if objective == "ncut" else value * unit
