"""KernelPCA, the manifold embeddings and SpectralClustering, against scikit-learn."""

import os
import warnings
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from sklearn.datasets import make_blobs, make_moons, make_swiss_roll
from sklearn.metrics import adjusted_rand_score

from bench import graphs
from bench.case import OURS, Problem, SpeedCase, Target
from bench.inputs import Array, Inputs, Shapes
from bench.residuals import THRESHOLD


def _models(path: str, **options: Any) -> dict[str, Any]:
    module, name = path.split(".")
    classes = {library: import_module(f"{library}.{module}") for library in (OURS, "sklearn")}
    return {library: getattr(found, name)(**options) for library, found in classes.items()}


def _quietly(method: Callable[[Any], Any], x: Any) -> Any:
    """Both libraries remark on a graph that is not connected."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return method(x)


def _calls(models: dict[str, Any], method: str, x: Any) -> dict[str, Callable[[], Any]]:
    return {name: partial(_quietly, getattr(model, method), x) for name, model in models.items()}


def _points(inputs: Inputs, data: str, n: int, d: int = 2) -> Array:
    rng = inputs.rng
    n, seed = round(n * rng.uniform(1, 1.1)), int(rng.integers(2**31))
    if data == "moons":
        return inputs.arrange(4 * make_moons(n, noise=0.08, random_state=seed)[0])
    if data == "roll":
        return inputs.arrange(make_swiss_roll(n, noise=0.1, random_state=seed)[0])
    centres = 4 / d**0.5 * rng.standard_normal((8, d))
    return inputs.arrange(centres[rng.integers(8, size=n)] + rng.standard_normal((n, d)))


def _same_coordinates(calls: dict[str, Callable[[], Any]]) -> Problem:
    """Compare the products of the rows, which no sign or turn of the axes changes."""

    def products(z: Array) -> Array:
        rows = np.asarray(z[:200], np.float64)
        return rows @ rows.T

    theirs = calls["sklearn"]()
    aim = products(theirs)
    allowed = (1e-2 if theirs.dtype == np.float32 else 1e-6) * np.abs(aim).max()
    return Problem(calls, lambda z: THRESHOLD * float(np.abs(products(z) - aim).max() / allowed))


def kernel_pca(inputs: Inputs, kernel: str, n: int, d: int, k: int, is_fit: bool) -> Problem:
    x = _points(inputs, "blobs", n, d)
    models = _models("decomposition.KernelPCA", n_components=k or None, kernel=kernel)
    if is_fit:
        return _same_coordinates(_calls(models, "fit_transform", x))
    fitted = {name: model.fit(x) for name, model in models.items()}
    return _same_coordinates(_calls(fitted, "transform", x.copy()))


def manifold(inputs: Inputs, model: str, data: str, n: int, d: int, **options: Any) -> Problem:
    x = _points(inputs, data, n, d)
    return _same_coordinates(_calls(_models(f"manifold.{model}", **options), "fit_transform", x))


def _clustering(x: Any, allowance: float, **options: Any) -> Problem:
    """Judge by the normalized cut, on scikit-learn's own graph."""
    models = _models("cluster.SpectralClustering", random_state=0, **options)
    calls = _calls(models, "fit_predict", x)
    theirs = calls["sklearn"]()
    graph = models["sklearn"].affinity_matrix_

    def cut(labels: Any) -> float:
        members = np.eye(options["n_clusters"])[labels]
        links = members.T @ (graph @ members)
        volumes = links.sum(axis=1)
        kept = np.divide(links.diagonal(), volumes, out=np.zeros(len(links)), where=volumes > 0)
        return float((1 - kept).sum())

    aim = cut(theirs)
    allowed = allowance * aim + 1e-9
    notes = (f"normalized cut {cut(calls[OURS]()):.4f}, against {aim:.4f}",)
    return Problem(
        calls, lambda labels: THRESHOLD * max(cut(labels) - aim, 0) / allowed, notes=notes
    )


def cluster_points(inputs: Inputs, data: str, n: int, d: int, affinity: str) -> Problem:
    # Both get one kernel, so that one objective judges them. k-means leaves a little to luck.
    options = {"n_clusters": 2 if data == "moons" else 8, "affinity": affinity}
    gamma = 5.0 if data == "moons" else 2 / d
    return _clustering(_points(inputs, data, n, d), 0.01, gamma=gamma, **options)


def cluster_by_default(inputs: Inputs, data: str, n: int) -> Problem:
    """Each library has its own default width, on data whose units suit scikit-learn's."""
    seed = int(inputs.rng.integers(2**31))
    if data == "moons":
        x, truth = make_moons(n, noise=0.06, random_state=seed)
        x *= 5
    else:
        x, truth = make_blobs(n, centers=4 * np.eye(5), random_state=seed)
    models = _models("cluster.SpectralClustering", n_clusters=truth.max() + 1, random_state=0)
    calls = _calls(models, "fit_predict", inputs.arrange(x))
    score = partial(adjusted_rand_score, truth)
    aim = score(calls["sklearn"]())
    notes = (f"adjusted Rand index {score(calls[OURS]()):.4f}, against {aim:.4f}",)
    return Problem(
        calls, lambda labels: THRESHOLD * max(aim - score(labels), 0) / 0.01, notes=notes
    )


def cluster_graph(_: Inputs, graph: str, k: int, labels: str) -> Problem:
    options = {"n_clusters": k, "affinity": "precomputed", "assign_labels": labels}
    return _clustering(graphs.stored(graph), 1e-6 if labels == "cluster_qr" else 0.01, **options)


def _shapes(names: str, *rows: tuple[Any, ...]) -> Shapes:
    return lambda _: [dict(zip(names.split(), row, strict=True)) for row in rows]


_FEW = _shapes(
    "kernel n d k",
    ("rbf", 100, 5, 2),
    ("poly", 600, 20, 5),
    ("rbf", 1200, 200, 30),
    ("rbf", 3000, 20, 8),
)
_ALL = _shapes(
    "kernel n d k",
    ("rbf", 100, 5, 0),
    ("linear", 600, 20, 0),
    ("rbf", 1000, 2, 0),
    ("rbf", 1000, 20, 0),
)
_MANIFOLDS = {
    "ClassicalMDS": _shapes(
        "data n d metric",
        ("roll", 100, 3, "euclidean"),
        ("blobs", 1000, 30, "euclidean"),
        ("blobs", 1000, 30, "manhattan"),
    ),
    "Isomap": _shapes(
        "data n d n_neighbors", ("roll", 100, 3, 8), ("roll", 1500, 3, 8), ("blobs", 1000, 30, 8)
    ),
    "SpectralEmbedding": _shapes(
        "data n d n_neighbors",
        ("roll", 100, 3, 10),
        ("blobs", 1500, 30, None),
        ("roll", 10_000, 3, 10),
    ),
}
_POINTS = _shapes(
    "data n d affinity",
    ("moons", 200, 2, "rbf"),
    ("moons", 2000, 2, "rbf"),
    ("blobs", 2000, 20, "rbf"),
    ("blobs", 200, 5, "nearest_neighbors"),
    ("blobs", 2000, 20, "nearest_neighbors"),
    ("moons", 20_000, 2, "nearest_neighbors"),
)
_DEFAULTS = _shapes("data n", ("moons", 300), ("moons", 2100), ("blobs", 300), ("blobs", 2100))
_GRAPHS = _shapes(
    "graph k labels",
    ("cora", 7, "kmeans"),
    ("ego_facebook", 8, "discretize"),
    ("ego_facebook", 32, "cluster_qr"),
    ("4elt", 8, "kmeans"),
    ("4elt", 32, "cluster_qr"),
)

CASES = [
    *(
        SpeedCase(
            f"kernel_pca/{step}/{name}",
            partial(kernel_pca, is_fit=step == "fit"),
            shapes,
            Target(3),
        )
        for step in ("fit", "transform")
        for name, shapes in (("few", _FEW), ("all", _ALL))
    ),
    *(
        SpeedCase(f"manifold/{model}", partial(manifold, model=model), shapes, Target())
        for model, shapes in _MANIFOLDS.items()
    ),
    SpeedCase("spectral_clustering/defaults", cluster_by_default, _DEFAULTS, Target(2)),
    SpeedCase("spectral_clustering/points", cluster_points, _POINTS, Target(2)),
]
if "GRAMIAN_DATA" in os.environ:
    CASES.append(SpeedCase("spectral_clustering/graphs", cluster_graph, _GRAPHS, Target(2)))
