"""`gramian.graph` against scikit-learn, METIS, igraph and scikit-network.

Each peer is handed the graph in its own form, which is built before the clock starts.
"""

import os
from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse
from sklearn.cluster import spectral_clustering

from bench import graphs
from bench.case import OURS, Problem, SpeedCase, Target
from bench.inputs import Array, Inputs, Shape, Shapes
from bench.residuals import THRESHOLD
from gramian import graph

PARTS = 32
ALPHA = 0.85


def _load(inputs: Inputs, data: str, edges: int) -> Any:
    return graphs.generated(inputs.rng, data, edges) if edges else graphs.stored(data)


def _cutting(a: Any, library: str, peer: Callable[[], Any]) -> Problem:
    """Our normalized cut may be no higher than the peer's, and both must use every part."""
    ours = partial(graph.partition, a, PARTS)
    bound = graph.cut_value(a, peer())

    def unused_parts(labels: Any) -> float:
        return THRESHOLD * 2.0 * (PARTS - len(np.unique(labels)))

    def residual(labels: Any) -> float:
        return unused_parts(labels) + THRESHOLD * graph.cut_value(a, labels) / bound

    note = f"normalized cut {graph.cut_value(a, ours()):.4f}, {library} {bound:.4f}"
    return Problem({OURS: ours, library: peer}, residual, peer_residual=unused_parts, notes=(note,))


def against_spectral(inputs: Inputs, data: str, edges: int = 0) -> Problem:
    a = _load(inputs, data, edges)
    options = {"n_clusters": PARTS, "assign_labels": "cluster_qr", "random_state": 0}
    return _cutting(a, "sklearn", partial(spectral_clustering, a, **options))


def against_metis(inputs: Inputs, data: str, edges: int = 0) -> Problem:
    """METIS minimizes the plain cut among parts of equal size, which is another objective."""
    a, metis = _load(inputs, data, edges), import_module("pymetis")
    form = metis.CSRAdjacency(a.indptr.astype(np.int64), a.indices.astype(np.int64))
    return _cutting(a, "metis", lambda: np.asarray(metis.part_graph(PARTS, form)[1]))


def _power_iterates(a: Any, sums_series: bool) -> Any:
    """Yield the steps of SciPy's products towards PageRank, in scikit-network's two forms."""
    n, degrees = a.shape[0], a @ np.ones(a.shape[0])
    shares, x = ALPHA / np.where(degrees > 0, degrees, 1), np.full(n, 1 / n)
    while True:
        x = a.T @ (x * shares)
        x += (1 if sums_series else 1 - x.sum()) / n
        yield x / x.sum()


def _igraph(a: Any) -> Callable[[], Any]:
    is_directed = bool((a != a.T).nnz)
    edges = np.column_stack((a if is_directed else scipy.sparse.triu(a)).nonzero())
    built = import_module("igraph").Graph(a.shape[0], edges, directed=is_directed)
    return partial(built.pagerank, damping=ALPHA)


def _scikit_network(a: Any, is_right: Callable[[Array], bool]) -> Callable[[], Any]:
    """With the fewest steps that will do. Its power iteration misplaces dangling nodes' mass."""
    has_dangling = not np.diff(a.indptr).all()
    steps = next(k for k, x in enumerate(_power_iterates(a, has_dangling), 1) if is_right(x))
    solver = "RH" if has_dangling else "piteration"
    model = import_module("sknetwork.ranking").PageRank(ALPHA, solver, steps, tol=0)
    return partial(model.fit_predict, a)


def pagerank(inputs: Inputs, data: str, edges: int = 0) -> Problem:
    """All are held to the error of igraph, which has no tolerance to set."""
    a = _load(inputs, data, edges)
    steps = enumerate(pairwise(_power_iterates(a, False)))
    exact = next(x for k, (last, x) in steps if min(ALPHA**k, np.abs(x - last).sum()) < 2e-15)

    def error(scores: Any) -> float:
        return float(np.abs(scores - exact).sum())

    calls: dict[str, Callable[[], Any]] = {OURS: partial(graph.pagerank, a, ALPHA)}
    calls["igraph"] = _igraph(a)
    bound = max(1.01 * error(calls["igraph"]()), 1e-12)
    calls["sknetwork"] = _scikit_network(a, lambda x: error(x) <= bound)
    note = f"error {error(calls[OURS]()):.1e}, peers {bound:.1e}"

    def residual(slack: float, scores: Any) -> float:
        return THRESHOLD * error(scores) / (slack * bound)

    # The error of igraph's threaded sweeps differs from run to run.
    return Problem(calls, partial(residual, 1), peer_residual=partial(residual, 10), notes=(note,))


def real(*names: str) -> Shapes:
    """Describe the graphs, or without GRAMIAN_DATA a small mesh."""

    def shapes(inputs: Inputs) -> list[Shape]:
        if "GRAMIAN_DATA" not in os.environ:
            return [{"data": "mesh", "edges": 10_000}]
        return [{"data": name} for name in names[: 1 if inputs.settings.quick else None]]

    return shapes


def large(name: str) -> Shapes:
    return lambda inputs: [{"data": name, "edges": 10**5 if inputs.settings.quick else 10**7}]


_CONNECTED = real("ego_facebook", "4elt")
CASES = [SpeedCase("graph/partition", against_spectral, _CONNECTED, Target(10, 10))]
if find_spec("pymetis"):
    CASES.append(SpeedCase("graph/metis", against_metis, _CONNECTED, Target()))
    CASES += [
        SpeedCase(f"large_graph_metis/{name}", against_metis, large(name), Target())
        for name in ("mesh", "social")
    ]
if find_spec("igraph") and find_spec("sknetwork"):
    _ALL = real(*graphs.UNDIRECTED, *graphs.DIRECTED)
    CASES.append(SpeedCase("graph/pagerank", pagerank, _ALL, Target(2, 2)))
    CASES += [
        SpeedCase(f"large_graph_pagerank/{name}", pagerank, large(name), Target(2, 2))
        for name in ("mesh", "social", "web")
    ]
