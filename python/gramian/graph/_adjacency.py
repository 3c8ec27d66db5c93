"""Sparse matrices, arrays and NetworkX graphs, as one checked form that the kernels read."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy.sparse

from gramian._arrays import Array
from gramian._native import kernels
from gramian._sparse_structure import vetted

Parts = tuple[Array, Array, Array]

_MOST_ENTRIES = 2**31 - 1


@dataclass(frozen=True)
class Graph:
    """Compressed rows of positive, finite weights, in which entry (i, j) is an edge from i to j.

    The arrays may be the user's own, so nothing writes to them.
    """

    parts: Parts  # float64 data, int32 indices that rise in each row, and int32 indptr
    is_symmetric: bool
    largest: float
    names: list[Hashable] | None = None  # the nodes of a NetworkX graph

    @property
    def size(self) -> int:
        return len(self.parts[2]) - 1

    @cached_property
    def matrix(self) -> Any:
        return _matrix(self.parts)

    @cached_property
    def degrees(self) -> Array:
        """The sum of each row, in which a self-loop counts once."""
        return np.asarray(self.matrix @ np.ones(self.size))

    def rescaled(self) -> tuple[Self, float]:
        """Return a graph whose sums and squares are safe, and the unit of its weights."""
        if not self.largest or 2.0**-60 < self.largest < 2.0**60:
            return self, 1.0
        unit = math.ldexp(1, math.frexp(self.largest)[1] - 1)
        weights = np.maximum(self.parts[0] / unit, np.finfo(float).tiny)
        return self.with_weights(weights), unit

    def with_weights(self, weights: Array) -> Self:
        """Put other weights on the edges. They must be as symmetric as the old ones."""
        return replace(self, parts=(weights, *self.parts[1:]), largest=weights.max(initial=0))

    def subgraph(self, nodes: Array) -> Self:
        """Keep the edges among `nodes`, which must rise."""
        return replace(self, parts=_parts(self.matrix[nodes][:, nodes]), names=None)

    def per_node(self, values: Any, name: str, missing: Any = None) -> Array:
        """Return a value for each node, from a sequence or from a mapping whose keys are nodes.

        Where nodes have names, a pandas Series is such a mapping.
        """
        if isinstance(values, Mapping) or (self.names is not None and hasattr(values, "keys")):
            values = dict(values.items())
            given = _values(list(values.values()))
            if missing is None and len(values) < self.size:
                raise ValueError(f"{name} has {len(values)} of the graph's {self.size} nodes.")
            filler = np.asarray(given[0] if missing is None else missing)
            array = np.full(self.size, filler, np.result_type(given, filler))
            array[self.positions(list(values), name)] = given
            return array
        array = _values(values)
        if array.shape != (self.size,):
            raise ValueError(f"{name} must have shape {(self.size,)}, not {array.shape}.")
        return array

    def positions(self, nodes: Any, name: str) -> Array:
        """Return the rows of some nodes, which a NetworkX graph knows by their own names."""
        if isinstance(nodes, str) or not np.iterable(nodes):
            raise ValueError(f"{name} must be a collection of nodes, such as [{nodes!r}].")
        if self.names is not None:
            rows = {node: i for i, node in enumerate(self.names)}
            try:
                return np.array([rows[node] for node in nodes], np.intp)
            except KeyError as error:
                raise ValueError(f"{name} names {error}, which is no node of the graph.") from None
        array = np.asarray(nodes if hasattr(nodes, "__array__") else list(nodes))
        if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
            raise ValueError(f"{name} must name nodes by their rows, as integers.")
        outside = array[(array < 0) | (array >= self.size)]
        if outside.size:
            raise ValueError(f"{name} names node {outside[0]}, but there are {self.size} nodes.")
        return array.astype(np.intp)


def read_graph(adjacency: Any, *, undirected: bool = False, name: str = "adjacency") -> Graph:
    """Check a graph, and copy it only if it is not canonical CSR.

    With `undirected`, asymmetry within rounding is averaged away and any other is refused.
    """
    names = None
    if hasattr(adjacency, "is_multigraph") and hasattr(adjacency, "edges"):
        names = list(adjacency)
        adjacency = _from_networkx(adjacency, names, name)
    elif not scipy.sparse.issparse(adjacency):
        adjacency = np.asarray(adjacency)
    parts = _compressed(adjacency, name)
    is_canonical, is_admissible, is_symmetric, largest = kernels.inspect_graph(parts)
    if not is_canonical:
        matrix = _matrix(parts).copy()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        parts = _parts(matrix)
        _, is_admissible, is_symmetric, largest = kernels.inspect_graph(parts)
    graph = Graph(parts, is_symmetric, largest, names)
    if not is_admissible:
        raise _bad_weight(graph, name)
    if undirected and not is_symmetric:
        is_single = adjacency.dtype.kind == "f" and adjacency.dtype.itemsize < 8
        return _symmetrized(graph, 1e-4 if is_single else 1e-9, name)
    return graph


def _values(values: Any) -> Array:
    """Keep text as objects, or NumPy would turn the numbers beside it into text too."""
    array = np.asarray(values)
    return np.asarray(values, object) if array.dtype.kind == "U" else array


def _matrix(parts: Parts) -> Any:
    return scipy.sparse.csr_array(parts, shape=(len(parts[2]) - 1,) * 2)


def _parts(matrix: Any) -> Parts:
    """Take a CSR matrix's arrays. Indices that must be narrowed have to be vetted before."""
    if len(matrix.data) > _MOST_ENTRIES:
        raise ValueError("The graph has 2³¹ entries or more, which is too many.")
    flags: Any = ["C", "A", "E"]
    indices, indptr = (np.require(a, np.int32, flags) for a in (matrix.indices, matrix.indptr))
    return np.require(matrix.data, np.float64, flags), indices, indptr


def _compressed(a: Any, name: str) -> Parts:
    if a.ndim != 2 or a.shape[0] != a.shape[1]:
        raise ValueError(f"{name} must be a square matrix or a graph, but has shape {a.shape}.")
    if not 0 < a.shape[0] < _MOST_ENTRIES:
        raise ValueError(f"{name} must have from 1 to 2³¹ - 2 nodes, but has {a.shape[0]}.")
    if a.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real weights, not {a.dtype}.")
    if isinstance(a, np.ndarray):
        return kernels.compress_graph(np.require(a, np.float64, ["C", "A", "E"]))
    is_plain = a.format == "csr" and len(a.indptr) == a.shape[0] + 1
    if is_plain and np.asarray(a.indices).dtype == np.asarray(a.indptr).dtype == np.int32:
        return _parts(a)
    a = vetted(a)
    if a.format == "coo":  # repeated entries add up, which a narrow type could not hold
        a = scipy.sparse.coo_array((a.data.astype(np.float64, copy=False), a.coords), a.shape)
    return _parts(a.tocsr())


def _from_networkx(graph: Any, names: list[Hashable], name: str) -> Any:
    rows = {node: i for i, node in enumerate(names)}
    edges = ((rows[u], rows[v], w) for u, v, w in graph.edges(data="weight", default=1))
    try:
        table = np.fromiter(edges, [("i", np.int32), ("j", np.int32), ("w", np.float64)])
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} has a 'weight' that is no real number: {error}") from None
    i, j, w = table["i"], table["j"], table["w"]
    if not graph.is_directed():
        apart = i != j
        i, j, w = np.r_[i, j[apart]], np.r_[j, i[apart]], np.r_[w, w[apart]]
    return scipy.sparse.coo_array((w, (i, j)), shape=(len(names), len(names)))


def _ends(parts: Parts, entry: Any) -> tuple[int, int]:
    return int(np.searchsorted(parts[2], entry, "right")) - 1, int(parts[1][entry])


def _edge(graph: Graph, i: int, j: int) -> str:
    ends = (i, j) if graph.names is None else (graph.names[i], graph.names[j])
    return f"edge {ends} has weight {float(graph.matrix[i, j])}"


def _bad_weight(graph: Graph, name: str) -> ValueError:
    weights = graph.parts[0]
    entry = np.argmin((weights > 0) & np.isfinite(weights))
    fault = "a negative weight" if np.isfinite(weights[entry]) else "a NaN or infinite weight"
    return ValueError(f"{name} has {fault}: {_edge(graph, *_ends(graph.parts, entry))}.")


def _symmetrized(graph: Graph, tolerance: float, name: str) -> Graph:
    forward, backward = graph.matrix, graph.matrix.T.tocsr()
    larger = forward.maximum(backward)
    excess = abs(forward - backward) - tolerance * larger
    if excess.nnz and excess.data.max() > 0:
        i, j = _ends(_parts(excess), excess.data.argmax())
        raise ValueError(
            f"{name} must be undirected (symmetric), but is directed: {_edge(graph, i, j)} and "
            f"{_edge(graph, j, i)}. To ignore directions, pass A + A.T or G.to_undirected()."
        )
    mean = larger - abs(forward - backward) / 2
    return replace(graph, parts=_parts(mean), is_symmetric=True)
