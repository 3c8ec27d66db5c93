"""PCA, TruncatedSVD and RidgeCV, against each of scikit-learn's solvers that could be the fastest.

Our components must capture as much as an exact answer does, or as much as the peer's sketch where
ours is a sketch too. The peers' sketches are held to no such standard.
"""

from functools import partial
from typing import Any

import numpy as np
import sklearn.decomposition
import sklearn.linear_model

from bench.case import OURS, MemoryCase, Problem, SpeedCase, Target
from bench.datasets import load, named
from bench.inputs import Inputs, Shape, Shapes, fixed
from bench.residuals import THRESHOLD
from gramian import decomposition, linear_model

_COMPONENTS = {"tall": 10, "wide": 20, "mnist": 50, "news": 50, "sms": 20}
_LABELS = {"covariance_eigh": "sk-eigh", "arpack": "sk-arpack", "randomized": "sk-sketch"}
_SKETCH_SLACK, _PEER_SLACK = 5e-3, 0.1


def _slack(x: Any) -> float:
    return 1e-9 if x.dtype == np.float64 else 1e-4


def _captured(scores: Any) -> float:
    return float(np.square(scores, dtype=np.float64).sum())


def _components(inputs: Inputs, data: str, name: str, parameter: str) -> Problem:
    x = load(inputs, data, "numbers").x
    count, is_sparse = _COMPONENTS[data], not isinstance(x, np.ndarray)
    solvers = ["arpack"] if name == "PCA" and is_sparse else ["arpack", "randomized"]
    if name == "PCA" and x.shape[1] <= 1000:
        solvers = ["covariance_eigh", *solvers[1:]]
    peer = partial(getattr(sklearn.decomposition, name), count, random_state=0)
    calls = {OURS: partial(getattr(decomposition, name)(count).fit_transform, x)}
    calls |= {_LABELS[s]: partial(peer(**{parameter: s}).fit_transform, x) for s in solvers}

    is_sketch = getattr(decomposition, name)(count).fit(x).solver_ == "randomized"
    aim = _captured(peer(**{parameter: "randomized" if is_sketch else "arpack"}).fit_transform(x))

    def shortfall(slack: float, scores: Any) -> float:
        gap = 1 - _captured(scores) / aim
        return THRESHOLD * max(gap if is_sketch else abs(gap), 0) / slack

    ours = partial(shortfall, _SKETCH_SLACK if is_sketch else _slack(x))
    return Problem({**calls}, ours, peer_residual=partial(shortfall, _PEER_SLACK))


def pca(inputs: Inputs, data: str) -> Problem:
    return _components(inputs, data, "PCA", "svd_solver")


def truncated_svd(inputs: Inputs, data: str) -> Problem:
    return _components(inputs, data, "TruncatedSVD", "algorithm")


def low_rank_pca(inputs: Inputs, m: int, n: int, rank: int, noise: float) -> Problem:
    """All components. The peer's Gram matrix loses the small ones, which only we must find."""
    draw = inputs.rng.standard_normal
    x = inputs.arrange(draw((m, rank)) @ draw((rank, n)) + noise * draw((m, n)))
    values = np.linalg.svd(x - x.mean(0, dtype=np.float64), compute_uv=False)

    def error(slack: float, model: Any) -> float:
        return float(np.abs(model.singular_values_ - values).max() / values[0] / slack)

    ours, peer = decomposition.PCA(), sklearn.decomposition.PCA()
    return Problem(
        {OURS: partial(ours.fit, x), "sklearn": partial(peer.fit, x)},
        partial(error, float(np.finfo(x.dtype).eps)),
        peer_residual=partial(error, _PEER_SLACK / THRESHOLD),
    )


def single_sketch(inputs: Inputs, m: int, n: int, count: int, model: str) -> Problem:
    """Float32 data with a flat spectrum, which both sides sketch by default."""
    x = inputs.general(m, n).astype(np.float32)
    ours = getattr(decomposition, model)(count)
    peer = getattr(sklearn.decomposition, model)(count, random_state=0)
    aim = _captured(peer.fit_transform(x))
    return Problem(
        {OURS: partial(ours.fit_transform, x), "sklearn": partial(peer.fit_transform, x)},
        lambda scores: THRESHOLD * max(1 - _captured(scores) / aim, 0) / _SKETCH_SLACK,
    )


def ridge_cv(inputs: Inputs, data: str, alphas: int = 3) -> Problem:
    d = load(inputs, data, "numbers")
    grid = np.logspace(-1, 1, alphas)
    ours, peer = linear_model.RidgeCV(grid), sklearn.linear_model.RidgeCV(grid)
    expected = peer.fit(d.x, d.y).best_score_
    calls = {OURS: partial(ours.fit, d.x, d.y), "sklearn": partial(peer.fit, d.x, d.y)}
    return Problem({**calls}, lambda fit: THRESHOLD * abs(fit.best_score_ / expected - 1) / 1e-6)


def tall_pca(inputs: Inputs, m: int, n: int) -> Problem:
    x = inputs.general(m, n)
    total = x.var(0, ddof=1, dtype=np.float64).sum()

    def residual(model: Any) -> float:
        return THRESHOLD * float(abs(model.explained_variance_.sum() / total - 1)) / _slack(x)

    return Problem({OURS: partial(decomposition.PCA().fit, x)}, residual)


def _grids(*names: str) -> Shapes:
    return lambda inputs: [
        *named(*names)(inputs),
        *([] if inputs.settings.quick else [{"data": "short", "alphas": 20}]),
    ]


def _low_ranks(inputs: Inputs) -> list[Shape]:
    sizes = [(20_000, 100, 5), (10_000, 300, 10)][: 1 if inputs.settings.quick else None]
    return [{"m": m, "n": n, "rank": r, "noise": e} for m, n, r in sizes for e in (0, 1e-5)]


def _sketches(inputs: Inputs) -> list[Shape]:
    sizes = [(4000, 2000, 20, "PCA"), (1500, 5000, 50, "TruncatedSVD")]
    sizes = sizes[: 1 if inputs.settings.quick else None]
    return [{"m": m, "n": n, "count": k, "model": model} for m, n, k, model in sizes]


CASES = [
    SpeedCase("models/decomposition/pca", pca, named(*_COMPONENTS), Target(mean_ratio=2.5)),
    SpeedCase(
        "models/decomposition/truncated_svd", truncated_svd, named(*_COMPONENTS), Target(2.5)
    ),
    SpeedCase("models/decomposition/pca_low_rank", low_rank_pca, _low_ranks, Target()),
    SpeedCase("models/decomposition/single_sketch", single_sketch, _sketches, Target()),
    SpeedCase(
        "models/decomposition/ridge_cv", ridge_cv, _grids("short", "tall", "housing"), Target(10)
    ),
    SpeedCase("models/decomposition/ridge_cv_wide", ridge_cv, named("wide"), Target()),
    MemoryCase(
        "models/decomposition/memory",
        tall_pca,
        fixed((150_000, 100)),
        0.1,
        workspace_bytes=0,
        peers=(),
    ),
]
