"""NMF's fit and transform against scikit-learn's, for the squared error and the I-divergence.

The fit is not convex, and two starts may end in different minima. Ours may be no more than a
thousandth above the peer's, and the notes give the gap. Transforms share their components.
"""

import os
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse
import sklearn.decomposition
from sklearn.exceptions import ConvergenceWarning

from bench.case import OURS, Problem, SpeedCase, Target
from bench.datasets import load
from bench.inputs import Array, Inputs, Shape
from bench.residuals import THRESHOLD
from gramian import decomposition

_COMPONENTS = {"small": 6, "large": 20, "mnist": 16, "news": 10, "sms": 20, "movielens": 20}
_FORMS = {"dense": ("small", "large", "mnist"), "sparse": ("news", "sms", "movielens")}
_PLANTED = {"small": (300, 70), "large": (2000, 600)}
_LOSSES: dict[str, dict[str, Any]] = {
    "frobenius": {},
    "divergence": {"solver": "mu", "beta_loss": "kullback-leibler"},
}
_FIT_SLACK, _TRANSFORM_SLACK = 1e-3, 1e-6


def _matrix(inputs: Inputs, data: str) -> Any:
    if data in _PLANTED:
        rows, columns = (round(size * inputs.rng.uniform(0.9, 1.1)) for size in _PLANTED[data])
        w, v = (inputs.rng.gamma(0.5, 1, (size, _COMPONENTS[data])) for size in (rows, columns))
        return inputs.arrange(inputs.rng.poisson(w @ v.T).astype(np.float64))
    if data == "movielens":
        with np.load(Path(os.environ["GRAMIAN_DATA"], "ratings/movielens_latest_small.npz")) as f:
            ratings = f["rating"].astype(inputs.settings.dtype)
            return scipy.sparse.csr_matrix((ratings, (f["user"], f["item"])))
    x = load(inputs, data, "numbers").x
    # Every third image, since the peer takes many seconds over the I-divergence of them all.
    return inputs.arrange(x[::3] / 255) if data == "mnist" else x


def _objective(x: Any, loss: str, w: Array, h: Array) -> float:
    """`x` is in coordinate form."""
    w, h, values = (a.astype(np.float64) for a in (w, h, x.data))
    if loss == "frobenius":
        return float(values @ values - 2 * np.vdot(x @ h.T, w) + np.vdot(w.T @ w, h @ h.T)) / 2
    scores = np.maximum(sum(a[x.row] * b[x.col] for a, b in zip(w.T, h, strict=True)), 1e-30)
    return float(values @ np.log(values / scores) - values.sum() + w.sum(0) @ h.sum(1))


def _quietly(call: Any, x: Any) -> Array:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return np.asarray(call(x))


def _fit(model: Any, x: Any) -> tuple[Array, Array]:
    return _quietly(model.fit_transform, x), model.components_


def _transform(model: Any, x: Any) -> tuple[Array, Array]:
    return _quietly(model.transform, x), model.components_


def _contest(x: Any, loss: str, run: Any, ours: Any, peer: Any, slack: float) -> Problem:
    objective = partial(_objective, scipy.sparse.coo_array(x), loss)
    aim = objective(*run(peer, x))
    note = f"objective {objective(*run(ours, x)) / aim - 1:+.3%} from scikit-learn's"
    return Problem(
        {OURS: partial(run, ours, x), "sklearn": partial(run, peer, x)},
        lambda factors: THRESHOLD * max(objective(*factors) / aim - 1, 0) / slack,
        notes=(note,),
    )


def _models(data: str, loss: str) -> list[Any]:
    modules = decomposition, sklearn.decomposition
    return [m.NMF(_COMPONENTS[data], random_state=0, **_LOSSES[loss]) for m in modules]


def fit(inputs: Inputs, data: str, loss: str) -> Problem:
    ours, peer = _models(data, loss)
    return _contest(_matrix(inputs, data), loss, _fit, ours, peer, _FIT_SLACK)


def transform(inputs: Inputs, data: str, loss: str) -> Problem:
    x, (ours, peer) = _matrix(inputs, data), _models(data, loss)
    _fit(ours, x)
    _fit(peer.set_params(max_iter=1), x)
    peer.set_params(max_iter=ours.max_iter).components_ = ours.components_
    return _contest(x, loss, _transform, ours, peer, _TRANSFORM_SLACK)


def _sets(names: tuple[str, ...], inputs: Inputs) -> list[Shape]:
    found = [name for name in names if name in _PLANTED or os.environ.get("GRAMIAN_DATA")]
    return [{"data": name} for name in found[: 1 if inputs.settings.quick else None]]


CASES = [
    SpeedCase(
        f"models/nmf/{build.__name__}/{loss}/{form}",
        partial(build, loss=loss),
        partial(_sets, names),
        Target(5),
    )
    for build in (fit, transform)
    for loss in _LOSSES
    for form, names in _FORMS.items()
]
