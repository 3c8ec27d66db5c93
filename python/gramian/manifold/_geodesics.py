"""Shortest paths between all the nodes of a graph of neighbours."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import dijkstra

from gramian._arrays import Array
from gramian._native import kernels

# Stands for an edge between equal samples, which sparse arithmetic would drop.
_SHORTEST = float(np.finfo(float).tiny)
_CELL_SIZE = 200
_BLOCK_ENTRIES = 1 << 20


def undirected(size: int, tails: Array, heads: Array, lengths: Array) -> Any:
    """Return the symmetric graph of some edges, each at the shortest length that it was given."""
    keys = np.r_[tails.astype(np.int64) * size + heads, heads.astype(np.int64) * size + tails]
    order = np.argsort(keys)
    firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    shortest = np.minimum.reduceat(np.tile(lengths, 2)[order], firsts) if len(keys) else lengths
    ends = [end.astype(np.int32) for end in np.divmod(keys[order[firsts]], size)]
    return scipy.sparse.csr_array((np.maximum(shortest, _SHORTEST), ends), (size, size))


def bridges(labels: Array, measure: Callable[[Array, Array], Array]) -> tuple[Array, Array, Array]:
    """Return the ends and the length of the shortest edge between each two components."""
    nodes, starts = np.argsort(labels, kind="stable"), np.r_[0, np.bincount(labels).cumsum()]
    found = []
    for label in range(1, len(starts) - 1):
        own, earlier = nodes[starts[label] : starts[label + 1]], nodes[: starts[label]]
        distances = measure(own, earlier)
        lengths = distances.min(axis=0)
        best = np.lexsort((lengths, labels[earlier]))[starts[:label]]
        found.append((own[distances[:, best].argmin(axis=0)], earlier[best], lengths[best]))
    tails, heads, lengths = map(np.concatenate, zip(*found, strict=True))
    return tails, heads, lengths


def all_distances(graph: Any) -> Array:
    """Of a connected, symmetric graph.

    It is cut into cells, and Dijkstra's method crosses the whole graph only from the nodes between
    them. A path from any other node stays in its cell, or passes one of the few nodes around it.
    """
    size = graph.shape[0]
    if size < _CELL_SIZE:
        return np.asarray(dijkstra(graph))
    seeds = np.random.default_rng(0).choice(size, size // _CELL_SIZE + 2, replace=False)
    cells = dijkstra(graph, indices=seeds, min_only=True, return_predecessors=True)[2]
    tails, heads = graph.tocoo().coords
    is_between = np.zeros(size, bool)
    is_between[tails[cells[tails] < cells[heads]]] = True
    distances, between = np.empty((size, size)), np.flatnonzero(is_between)
    for block in np.array_split(between, 1 + len(between) * size // _BLOCK_ENTRIES):
        distances[block] = dijkstra(graph, indices=block)
    for seed in seeds:
        inner = np.flatnonzero((cells == seed) & ~is_between)
        edges = graph[inner]
        around = np.unique(edges.indices[is_between[edges.indices]])
        steps, starts = distances[np.ix_(around, inner)].T, np.arange(len(inner) + 1) * len(around)
        found = kernels.extend_paths(steps, np.tile(around, len(inner)), starts, distances)
        found[:, inner] = np.minimum(found[:, inner], dijkstra(edges[:, inner]))
        distances[inner] = found
    return distances
