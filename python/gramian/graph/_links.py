"""Scores for links that a graph does not have yet."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from gramian._algebra import product
from gramian._arrays import Array
from gramian._native import kernels
from gramian.graph._adjacency import Graph, read_graph
from gramian.graph._arguments import MOST_PRODUCTS, choice, count, fraction
from gramian.graph._perron import attenuated
from gramian.iterative import svds
from gramian.linalg import svd

Scorer = Callable[[Array], Array]  # from some nodes, a row of scores for each

_SCORES_AT_ONCE = 2**21


def predict_links(
    adjacency: Any,
    method: str = "katz",
    *,
    n_links: int = 10,
    nodes: Any = None,
    pairs: Any = None,
    alpha: float | None = None,
    rank: int | None = None,
) -> Any:
    """Find each node's likeliest new links, or score the given pairs.

    Parameters
    ----------
    adjacency : sparse matrix or array of shape (n, n), or NetworkX graph
        Directed or not.
    method : {"katz", "pagerank", "factorization"}
        The score of (i, j) is that entry of ``inv(I - alpha A) - I``, the PageRank of j in a walk
        that restarts at i, or that entry of the nearest matrix to A of the given `rank`.
    n_links : int
        How many links to find for each node.
    nodes : sequence of nodes, optional
        Whose links to find, by default everyone's.
    pairs : array of shape (m, 2), or iterable of pairs of nodes, optional
        Score these instead, whether they are linked or not.
    alpha : float, optional
        As in `katz_centrality` or `pagerank`, with their defaults.
    rank : int, optional
        For "factorization", by default 32 or a quarter of n, whichever is less.

    Returns
    -------
    targets : ndarray of shape (len(nodes), n_links)
        Rows of the matrix, best first, without the node itself and those that it links to. Only
        positive scores count. Places left over hold -1. Not returned with `pairs`.
    scores : ndarray of the same shape, or of shape (m,)
        NaN in the places left over.

    Examples
    --------
    >>> path = np.eye(4, k=1) + np.eye(4, k=-1)
    >>> targets, scores = predict_links(path, n_links=1)
    >>> targets.ravel().tolist()
    [2, 3, 0, 1]
    >>> predict_links(np.eye(3, k=1), pairs=[(0, 2), (2, 0)], alpha=0.5)
    array([0.25, 0.  ])
    """
    choice(method, "method", ("katz", "pagerank", "factorization"))
    is_factored, n_links = method == "factorization", count(n_links, "n_links")
    if (alpha if is_factored else rank) is not None:
        raise ValueError(f"method={method!r} takes no {'alpha' if is_factored else 'rank'}.")
    if nodes is not None and pairs is not None:
        raise ValueError("Give nodes or pairs, not both.")
    graph = read_graph(adjacency)
    walks = _katz if method == "katz" else _restarting_walks
    if pairs is not None:
        tails, heads = _ends(graph, pairs)
        if is_factored:
            return kernels.pair_scores(*_factors(graph, rank), tails, heads)
        return _pair_scores(walks(graph, alpha), tails, heads, graph.size)

    sources = np.arange(graph.size) if nodes is None else graph.positions(nodes, "nodes")
    scorer = _low_rank(*_factors(graph, rank)) if is_factored else walks(graph, alpha)
    floor = 1e-12 * graph.largest if is_factored else 0.0  # a factorization's zeros are rounded
    targets, scores = np.empty((len(sources), n_links), np.intp), np.empty((len(sources), n_links))
    for batch in _batches(len(sources), graph.size):
        some = sources[batch]
        found = kernels.best_new_links(graph.parts, some, scorer(some), floor, n_links)
        targets[batch], scores[batch] = found
    return targets, scores


def _batches(sources: int, size: int) -> Iterator[slice]:
    step = max(_SCORES_AT_ONCE // size // 16 * 16, 8)
    return (slice(first, first + step) for first in range(0, sources, step))


def _ends(graph: Graph, pairs: Any) -> tuple[Array, Array]:
    if np.iterable(pairs) and not hasattr(pairs, "__array__"):
        pairs = list(pairs)  # it may be an iterator
    if graph.names is None:
        pairs = np.asarray(pairs)
        is_paired = pairs.shape[1:] == (2,) or pairs.shape == (0,)
        ends = pairs.ravel()
    else:
        is_paired = all(hasattr(pair, "__len__") and len(pair) == 2 for pair in pairs)
        ends = (node for pair in pairs for node in pair)
    if not is_paired:
        raise ValueError("pairs must have shape (m, 2).")
    rows = graph.positions(ends, "pairs")
    return rows[::2], rows[1::2]


def _pair_scores(scorer: Scorer, tails: Array, heads: Array, size: int) -> Array:
    sources, rows = np.unique(tails, return_inverse=True)
    order = np.argsort(rows)
    scores, rising = np.empty(len(tails)), rows[order]
    for batch in _batches(len(sources), size):
        chosen = order[slice(*np.searchsorted(rising, [batch.start, batch.stop]))]
        scores[chosen] = scorer(sources[batch])[rows[chosen] - batch.start, heads[chosen]]
    return scores


def _walk_sums(steps: Graph, radius: float) -> Scorer:
    """Rows of the inverse of I - steps. The radius is zero unless the eigenvalues are real."""
    backward = steps.matrix.T.tocsr()
    parts = backward.data, backward.indices, backward.indptr

    def score(sources: Array) -> Array:
        sums = kernels.spread_from(parts, radius, sources, MOST_PRODUCTS)
        if sums is None:
            raise ValueError("The sum over walks overflows or converges too slowly. Lower alpha.")
        return np.asarray(np.maximum(sums, 0, out=sums))

    return score


def _katz(graph: Graph, alpha: Any) -> Scorer:
    steps, radius = attenuated(graph, alpha)
    walk_sums = _walk_sums(steps, radius if graph.is_symmetric else 0)

    def score(sources: Array) -> Array:
        sums = walk_sums(sources)
        sums[np.arange(len(sources)), sources] -= 1
        return sums

    return score


def _restarting_walks(graph: Graph, alpha: Any) -> Scorer:
    alpha = fraction(0.85 if alpha is None else alpha, "alpha")
    steps = Graph((alpha * kernels.transition_weights(graph.parts), *graph.parts[1:]), False, alpha)
    walk_sums = _walk_sums(steps, alpha if graph.is_symmetric else 0)

    def score(sources: Array) -> Array:
        sums = walk_sums(sources)
        sums /= sums.sum(axis=1, keepdims=True)
        return sums

    return score


def _factors(graph: Graph, rank: Any) -> tuple[Array, Array]:
    n = graph.size
    rank = min(max(n // 4, 1), 32) if rank is None else count(rank, "rank", n)
    if not graph.largest:
        return np.zeros((n, 1)), np.zeros((n, 1))
    # At full rank a factor is as large as the dense matrix.
    u, s, vh = svds(graph.matrix, rank) if rank < n else svd(graph.matrix.toarray())
    return np.ascontiguousarray(u * s), np.ascontiguousarray(vh.T)


def _low_rank(left: Array, right: Array) -> Scorer:
    return lambda sources: product(left[sources], right.T)
