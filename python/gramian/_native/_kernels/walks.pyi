# Sums over the walks on a graph, which is the (data, indices, indptr) of a square CSR matrix.
# A bool among the results says whether the iteration converged. See cpp/graph.
from typing import TypeAlias

from gramian._arrays import Array

_Graph: TypeAlias = tuple[Array, Array, Array]

def pagerank(
    graph: _Graph, is_symmetric: bool, restart: Array, alpha: float, tol: float, products: int, /
) -> tuple[Array, bool]: ...
def transition_weights(graph: _Graph, /) -> Array: ...
def walk_fixed_point(
    m: _Graph, is_transposed: bool, b: Array, start: Array, tol: float, products: int, /
) -> tuple[Array, bool]: ...

# These two return None if the work would be too long.
def absorb_by_elimination(graph: _Graph, exits: Array, /) -> Array | None: ...
def spread_from(m: _Graph, radius: float, sources: Array, products: int, /) -> Array | None: ...
def best_new_links(
    graph: _Graph, sources: Array, scores: Array, floor: float, count: int, /
) -> tuple[Array, Array]: ...
