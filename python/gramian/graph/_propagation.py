"""Classification of nodes by where a random walk first meets a label."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse

from gramian._arrays import Array
from gramian._native import kernels
from gramian.graph._adjacency import Graph, read_graph
from gramian.graph._arguments import warn_unconverged
from gramian.graph._perron import components
from gramian.iterative import cg

_WEAK = 1e-8


def propagate_labels(adjacency: Any, labels: Any, *, return_probabilities: bool = False) -> Any:
    """Give each node the label that a random walk from it is likeliest to meet first.

    The chances are the harmonic function of Zhu, Ghahramani and Lafferty.

    Parameters
    ----------
    adjacency : sparse matrix or array of shape (n, n), or NetworkX graph
        Undirected.
    labels : array of shape (n,), or dict from nodes
        Integers or strings, with -1 or None for unknown. Nodes that a dict leaves out are unknown.
    return_probabilities : bool

    Returns
    -------
    labels : ndarray of shape (n,)
        Known labels are kept, and strings come as objects. A node with no path to any stays -1.
    probabilities : ndarray of shape (n, n_classes)
        A column for each label, in rising order. The row of a node that stays -1 is zero.

    Examples
    --------
    >>> path = np.eye(4, k=1) + np.eye(4, k=-1)
    >>> propagate_labels(path, [7, -1, -1, 3])
    array([7, 7, 3, 3])
    """
    graph, _ = read_graph(adjacency, undirected=True).rescaled()
    given = _checked(graph, labels)
    is_known = given != -1
    classes, codes = np.unique(given[is_known], return_inverse=True)
    groups = components(graph.matrix)
    is_reached = np.isin(groups, groups[is_known])
    is_free = is_reached & ~is_known

    # Each class becomes one absorbing node, and these come first.
    places = np.zeros(graph.size, np.intp)
    places[is_known], places[is_free] = codes, len(classes) + np.arange(is_free.sum())
    merged = _merged(graph.matrix, places)
    while (joined := _islands(merged, len(classes))) is not None:
        merged, places = _merged(merged, joined), joined[places]
    chances = _absorption(merged, len(classes))

    found = np.where(is_reached, classes[chances.argmax(axis=1)][places], -1)
    return (found, chances[places] * is_reached[:, None]) if return_probabilities else found


def _checked(graph: Graph, labels: Any) -> Array:
    """Return integers, or strings as objects, with -1 for unknown."""
    if isinstance(labels, Mapping) and len(labels) < graph.size and -1 in labels.values():
        raise ValueError(
            "labels gives a node the label -1, which means unknown. Leave that node out, or if -1 "
            "is a class, rename it."
        )
    if hasattr(labels, "notna"):  # pandas has several marks for a gap
        labels = labels.astype(object).where(labels.notna(), -1)
    given = graph.per_node(labels, "labels", -1)
    if given.dtype == object:
        # NumPy writes -1 among strings as "-1".
        is_unknown = np.equal(given, np.array(None)) | (given != given) | (given == "-1")
        given = np.where(is_unknown, -1, given)
        if {isinstance(label, str) for label in set(given) - {-1}} == {True}:
            return given
        given = np.array(given.tolist())
    is_whole = given.dtype.kind in "biu" or (
        given.dtype.kind == "f" and (np.abs(given) < 2**53).all() and (given % 1 == 0).all()
    )
    if not is_whole:
        raise ValueError("labels must be all integers or all strings, with -1 for unknown.")
    if (given == -1).all():
        raise ValueError("labels must give the label of at least one node.")
    return given.astype(np.int64)


def _merged(matrix: Any, places: Array) -> Any:
    """Add up the edges between places. Self-loops only delay a walk, so they are dropped."""
    tails, heads = np.repeat(places, np.diff(matrix.indptr)), places[matrix.indices]
    apart = tails != heads
    edges = matrix.data[apart], (tails[apart].astype(np.int32), heads[apart].astype(np.int32))
    return scipy.sparse.csr_array(edges, shape=(places.max() + 1,) * 2)


def _islands(matrix: Any, classes: int) -> Array | None:
    """Find places that merge the clusters whose ways out would be lost in rounding, if any.

    A walk forgets where it entered such a cluster long before it leaves.
    """
    degrees = matrix.sum(axis=1)
    if not matrix.nnz or matrix.data.min() >= _WEAK * degrees[classes:].sum():
        return None
    nodes = np.arange(len(degrees))
    tails, heads = np.repeat(nodes, np.diff(matrix.indptr)), matrix.indices
    # An island is a sink of the graph of likely steps, in which the classes have no way out.
    likely = (matrix.data >= _WEAK * degrees[tails]) & (tails >= classes)
    edges = np.ones(likely.sum()), (tails[likely], heads[likely])
    groups = components(scipy.sparse.csr_array(edges, shape=matrix.shape))
    is_sink = np.bincount(groups) > 1
    is_sink[groups[tails[likely & (groups[tails] != groups[heads])]]] = False
    if not is_sink.any():
        return None
    keys = np.where(is_sink[groups], len(nodes) + groups.astype(np.intp), nodes)
    return np.asarray(np.unique(keys, return_inverse=True)[1])


def _absorption(matrix: Any, classes: int) -> Array:
    """Solve F = T F + B, where F is the identity on the first nodes, which are the classes.

    A row that does not sum to 1 belongs to a node that iteration could not resolve.
    """
    free = matrix[classes:]
    chances = np.r_[np.eye(classes), _iterated(free, classes)]
    lost = np.flatnonzero(~(np.abs(chances.sum(axis=1) - 1) < 1e-6))
    if len(lost):
        rows, known = matrix[lost], chances.copy()
        inner = rows[:, lost]
        known[lost] = 0
        parts = inner.data, inner.indices, inner.indptr
        found = kernels.absorb_by_elimination(parts, rows @ known)
        if found is not None:
            chances[lost] = found
    totals = chances.sum(axis=1, keepdims=True)
    if not np.abs(totals - 1).max() < 1e-5:
        warn_unconverged("propagate_labels", "Some nodes are all but cut off from every label.")
    return np.asarray(chances / np.where(totals > 0, totals, 1))


def _iterated(free: Any, classes: int) -> Array:
    """Solve by CG, and then by the walk's own equations, which also see the lightest nodes."""
    degrees = free.sum(axis=1)
    chances = np.ones((len(degrees), classes))
    if classes == 1 or not len(degrees):
        return chances
    inner, exits = free[:, classes:], free[:, :classes].tocsc()
    laplacian = scipy.sparse.diags_array(degrees, format="csr") - inner
    jacobi = scipy.sparse.diags_array(1 / np.maximum(degrees, 1e-300), format="csr")
    steps = inner.data / np.repeat(degrees, np.diff(inner.indptr)), inner.indices, inner.indptr
    most = 500 + 20 * math.isqrt(len(degrees))  # several times what a planar mesh needs
    for k in range(classes):
        b = exits[:, [k]].toarray()[:, 0]
        start = np.nan_to_num(cg(laplacian, b, rtol=1e-12, maxiter=most, M=jacobi)[0]).clip(0, 1)
        chances[:, k] = kernels.walk_fixed_point(steps, False, b / degrees, start, 1e-12, 500)[0]
    return np.asarray(chances.clip(0, 1))
