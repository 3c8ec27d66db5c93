"""KMeans, against the faster of scikit-learn and, if it is installed, scikit-learn-intelex.

A local optimum is partly luck, so a timed call fits from several starts and is judged by its mean
inertia. From the same centres, ours must end as low as either peer. With default seeding it must
end as low as scikit-learn, whose draws it shares. scikit-learn-intelex draws its own, and is
allowed the advantage that luck can give: three standard errors of the difference of the means.

KMedians has no peer, and meets the same iteration in NumPy and SciPy. BregmanCoclustering meets
scikit-learn's SpectralBiclustering on planted blocks, and must fit them as closely.
"""

import importlib
import importlib.util
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import SpectralBiclustering

from bench.case import OURS, Problem, SpeedCase, Target
from bench.datasets import load, named
from bench.inputs import Array, Inputs, Shapes
from bench.residuals import THRESHOLD
from gramian.cluster import BregmanCoclustering, KMedians

_CLUSTERS = {"wine": 8, "housing": 8, "mnist": 10, "sms": 10, "news": 10, "a9a": 10}
# Rows, columns, clusters, and the spread of their centres in units of the noise.
_BLOBS = {
    "tiny": (150, 4, 3, 3),
    "plane": (30_000, 2, 30, 10),
    "overlapping": (30_000, 30, 20, 1),
    "many": (10_000, 60, 100, 1),
    "million": (1_000_000, 8, 10, 3),
}
_FITS = 4
_CHECKED_ROWS = 500


def _libraries() -> dict[str, Any]:
    names = [name for name in (OURS, "sklearn", "sklearnex") if importlib.util.find_spec(name)]
    return {name: importlib.import_module(f"{name}.cluster").KMeans for name in names}


def _data(inputs: Inputs, name: str) -> tuple[Any, int]:
    if name in _CLUSTERS:
        return load(inputs, name, "numbers").x, _CLUSTERS[name]
    rng, (rows, columns, clusters, spread) = inputs.rng, _BLOBS[name]
    rows = round(rows * rng.uniform(1, 1.1))
    centres = spread * rng.standard_normal((clusters, columns))
    x = centres[rng.integers(clusters, size=rows)] + rng.standard_normal((rows, columns))
    return inputs.arrange(x), clusters


def _dense(x: Any) -> Array:
    return np.asarray(x if isinstance(x, np.ndarray) else x.toarray(), np.float64)


def _inertias(x: Any, models: list[Any]) -> Array:
    """Of the centres and labels that were returned, in float64, whatever `inertia_` says."""
    found = []
    for model in models:
        centres, labels = _dense(model.cluster_centers_), model.labels_
        if isinstance(x, np.ndarray):
            found.append(np.square(x - centres[labels]).sum())
        else:
            own = (x @ centres.T)[np.arange(len(labels)), labels]
            sizes = np.square(centres).sum(1)[labels]
            found.append(np.square(x.data, dtype=np.float64).sum() + (sizes - 2 * own).sum())
    return np.array(found)


def fit(inputs: Inputs, data: str, is_given: bool) -> Problem:
    x, clusters = _data(inputs, data)
    starts: list[dict[str, Any]] = []
    for seed in inputs.rng.integers(2**31, size=2 if data == "million" else _FITS).tolist():
        start = {"random_state": seed}
        if is_given:
            # Noise breaks the ties of whole numbers, which each library would round its own way.
            rows = _dense(x[inputs.rng.choice(x.shape[0], clusters, replace=False)])
            rows += 1e-2 * rows.std(0) * inputs.rng.standard_normal(rows.shape)
            start["init"] = rows.astype(x.dtype)
        starts.append(start)

    def fit_all(kind: Any) -> list[Any]:
        return [kind(clusters, **start).fit(x) for start in starts]

    calls: dict[str, Callable[[], Any]] = {
        name: partial(fit_all, kind) for name, kind in _libraries().items()
    }
    if not isinstance(x, np.ndarray) and x.shape[1] > x.shape[0]:
        calls.pop("sklearnex", None)  # It is several times slower than scikit-learn on text.
    found = {name: _inertias(x, call()) for name, call in calls.items()}
    bars = {name: values.mean() for name, values in found.items() if name != OURS}
    if "sklearnex" in bars and not is_given:
        variance = found["sklearnex"].var(ddof=1) + found[OURS].var(ddof=1)
        bars["sklearnex"] += 3 * np.sqrt(variance / len(starts))

    def excess(bar: float, slack: float, models: list[Any]) -> float:
        return THRESHOLD * max(float(_inertias(x, models).mean()) / bar - 1, 0) / slack

    means = ", ".join(f"{name} {values.mean():.6g}" for name, values in found.items())
    return Problem(
        calls,
        # The libraries apply the default `tol` of 1e-4 to different things.
        partial(excess, min(bars.values()), 1e-4),
        peer_residual=partial(excess, max(values.mean() for values in found.values()), 0.1),
        notes=(f"{data}, {x.shape[0]} x {x.shape[1]}, {clusters} clusters. Inertia: {means}",),
    )


def apply(inputs: Inputs, data: str, method: str) -> Problem:
    x, clusters = _data(inputs, data)
    models = {name: kind(clusters, random_state=0) for name, kind in _libraries().items()}
    centres = models[OURS].fit(x).cluster_centers_
    for name in models.keys() - {OURS}:
        models[name].set_params(init=centres, max_iter=1).fit(x).cluster_centers_ = centres
    exact = cdist(_dense(x[:_CHECKED_ROWS]), centres)

    def error(slack: float, result: Any) -> float:
        found = result[:_CHECKED_ROWS]
        gaps = found - exact if found.ndim == 2 else exact[range(len(found)), found] - exact.min(1)
        return THRESHOLD * float(np.abs(gaps).max() / exact.max()) / slack

    return Problem(
        {name: partial(getattr(model, method), x) for name, model in models.items()},
        partial(error, 1e-11 if x.dtype == np.float64 else 1e-5),
        peer_residual=partial(error, 1e-2),
    )


def _plain_medians(x: Array, centres: Array) -> float:
    for _ in range(300):
        distances = cdist(x, centres, "cityblock")
        labels = distances.argmin(1)
        moved = np.array([np.median(x[labels == j], axis=0) for j in range(len(centres))])
        if np.array_equal(moved, centres):
            break
        centres = moved
    return float(distances.min(1).sum())


def medians(inputs: Inputs, rows: int, columns: int) -> Problem:
    rng, clusters = inputs.rng, 8
    planted = rng.standard_normal((clusters, columns))[rng.integers(clusters, size=rows)]
    x = inputs.arrange(planted + rng.standard_normal(planted.shape))
    start = np.array(x[:clusters])
    least = _plain_medians(x, start)
    return Problem(
        {
            OURS: lambda: KMedians(clusters, init=start).fit(x).inertia_,
            "numpy": partial(_plain_medians, x, start),
        },
        lambda inertia: THRESHOLD * max(inertia / least - 1, 0) / 1e-4,
    )


def blocks(inputs: Inputs, rows: int, columns: int) -> Problem:
    rng, counts = inputs.rng, (5, 4)
    planted = rng.uniform(10, 20, counts)[rng.integers(counts[0], size=rows)]
    planted = planted[:, rng.integers(counts[1], size=columns)]
    x = inputs.arrange(planted + 2 * rng.standard_normal(planted.shape))

    def fit_by(kind: Any) -> Any:
        return kind(counts, random_state=0).fit(x)

    def error(model: Any) -> float:
        """The squared error of the block means."""
        block = np.add.outer(model.row_labels_ * counts[1], model.column_labels_).ravel()
        means = np.bincount(block, x.ravel()) / np.maximum(np.bincount(block), 1)
        return float(np.square(x.ravel() - means[block]).sum())

    bar = error(fit_by(SpectralBiclustering))
    return Problem(
        {
            OURS: partial(fit_by, BregmanCoclustering),
            "sklearn": partial(fit_by, SpectralBiclustering),
        },
        lambda model: THRESHOLD * max(error(model) / bar - 1, 0) / 1e-4,
    )


def _sizes(sizes: list[tuple[int, int]], inputs: Inputs) -> list[dict[str, Any]]:
    return [
        {"rows": round(rows * inputs.rng.uniform(1, 1.1)), "columns": columns}
        for rows, columns in sizes[: 1 if inputs.settings.quick else None]
    ]


def _generated(inputs: Inputs) -> list[dict[str, Any]]:
    return [{"data": name} for name in list(_BLOBS)[: 2 if inputs.settings.quick else None]]


_SETS: dict[str, Shapes] = {"real": named(*_CLUSTERS), "blobs": _generated}
_WORK: dict[str, tuple[Callable[..., Problem], Target]] = {
    "seeded": (partial(fit, is_given=False), Target(3, worst_ratio=3)),
    "given": (partial(fit, is_given=True), Target(3, worst_ratio=3)),
    "predict": (partial(apply, method="predict"), Target(2)),
    "transform": (partial(apply, method="transform"), Target(2)),
}

CASES = [
    SpeedCase(f"models/cluster/kmeans/{work}/{group}", build, shapes, target)
    for work, (build, target) in _WORK.items()
    for group, shapes in _SETS.items()
] + [
    SpeedCase(f"models/cluster/{name}", build, partial(_sizes, sizes), Target(3, worst_ratio=2))
    for name, build, sizes in [
        ("kmedians", medians, [(500, 4), (20_000, 32), (2000, 300)]),
        ("coclustering", blocks, [(100, 60), (2000, 700)]),
    ]
]
