"""Recommenders against implicit, Surprise and cmfrec, at equal numbers of factors.

Every library runs at its defaults, on data that is already in its own format, and ours must score
no worse on held-out pairs. In "objective", implicit is given our weights and penalty instead, and
we must end no higher. Cases whose peer is not installed are left out.

The "ten_million" cases take minutes. With --quick, each library runs on them once.
"""

import warnings
from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

import gramian
from bench import ratings
from bench.case import OURS, Builder, Case, MemoryCase, Problem, SpeedCase, Target
from bench.inputs import Inputs, Shapes
from bench.ratings import Ratings, named
from bench.residuals import THRESHOLD
from gramian.recommend import ImplicitALS, MatrixFactorization

_LENGTH = 10
_SCORED_USERS = 2000
_SLACK = 1e-6


class _Rival:
    """A peer's fit, which sets the bar as it is timed, so that it need not run once more.

    Our results are checked against its latest one, and its own need only be finite.
    """

    def __init__(self, fit: Callable[[], Any], error: Callable[[Any], float]) -> None:
        self._fit, self._error = fit, error
        self._bar: float | None = None

    def __call__(self) -> Any:
        with warnings.catch_warnings(action="ignore"):
            return self._fit()

    def check(self, model: Any) -> float:
        self._bar = self._error(model)
        return 0 * self._bar

    def excess(self, error: float) -> float:
        if self._bar is None:
            self.check(self())
        assert self._bar is not None
        return THRESHOLD * max(error - self._bar, 0) / abs(self._bar) / _SLACK


def _race(
    name: str, rival: _Rival, ours: Callable[[], Any], error: Callable[[Any], float]
) -> Problem:
    # The peer goes first, so that the bar is known when ours is checked.
    calls: dict[str, Callable[[], Any]] = {name: rival, OURS: ours}
    return Problem(calls, lambda model: rival.excess(error(model)), peer_residual=rival.check)


def _rmse(predictions: Any, held: Ratings) -> float:
    return float(np.sqrt(np.mean(np.square(predictions - held.values))))


def _against_ratings(name: str, rival: _Rival, fitted: Ratings, held: Ratings, k: int) -> Problem:
    ours = partial(MatrixFactorization(k).fit, fitted.pairs, fitted.values)
    return _race(name, rival, ours, lambda model: _rmse(model.predict(held.pairs), held))


def surprise_fit(inputs: Inputs, data: str, factors: int) -> Problem:
    fitted, held = ratings.load(inputs.rng, data, counts=False).split(0.1)
    surprise, pandas = import_module("surprise"), import_module("pandas")
    frame = pandas.DataFrame(fitted.pairs).assign(rating=fitted.values)
    reader = surprise.Reader(rating_scale=(0.5, 5))
    trainset = surprise.Dataset.load_from_df(frame, reader).build_full_trainset()

    def error(model: Any) -> float:
        return _rmse([model.predict(*pair).est for pair in held.pairs.tolist()], held)

    rival = _Rival(partial(surprise.SVD(factors, random_state=0).fit, trainset), error)
    return _against_ratings("surprise", rival, fitted, held, factors)


def cmfrec_fit(inputs: Inputs, data: str, factors: int) -> Problem:
    fitted, held = ratings.load(inputs.rng, data, counts=False).split(0.1)
    x = fitted.matrix().tocoo().astype(np.float32)

    def fit() -> Any:
        return import_module("cmfrec").CMF(k=factors, nthreads=gramian.get_num_threads()).fit(x)

    rival = _Rival(fit, lambda model: _rmse(model.predict(*held.pairs.T), held))
    return _against_ratings("cmfrec", rival, fitted, held, factors)


@cache
def _blas() -> Any:
    import_module("implicit.cpu.als")
    return ThreadpoolController().select(user_api="blas")


def _with_serial_blas(call: Callable[[], Any]) -> Any:
    """implicit has threads of its own, and asks for a BLAS without."""
    with _blas().limit(limits=1):
        return call()


def _implicit_fit(x: Any, factors: int, **parameters: Any) -> Any:
    with _blas().limit(limits=1):
        kind = import_module("implicit.cpu.als").AlternatingLeastSquares
        model = kind(factors, num_threads=gramian.get_num_threads(), random_state=0, **parameters)
        model.fit(x, show_progress=False)
    return model


def implicit_fit(inputs: Inputs, data: str, factors: int) -> Problem:
    fitted, held = ratings.load(inputs.rng, data, counts=True).split(0.2)
    x, wanted = fitted.matrix(), held.matrix()[:_SCORED_USERS].toarray() > 0
    single, users = x.astype(np.float32), np.arange(len(wanted))

    def misses(lists: Any) -> float:
        hits = np.take_along_axis(wanted, lists, 1).sum()
        return float(1 - hits / wanted.sum(1).clip(max=_LENGTH).sum())

    rival = _Rival(
        partial(_implicit_fit, single, factors),
        lambda model: misses(model.recommend(users, single[users], _LENGTH)[0]),
    )
    ours = partial(ImplicitALS(factors).fit, x)
    return _race("implicit", rival, ours, lambda model: misses(model.recommend(users, _LENGTH)))


def implicit_objective(inputs: Inputs, data: str, factors: int) -> Problem:
    d, ours = ratings.load(inputs.rng, data, counts=True), ImplicitALS(factors)
    alpha = ours.fit(d.matrix()).alpha_
    weights = 1 + ours.confidence * np.log2(1 + d.values / np.median(d.values))

    def objective(u: Any, v: Any) -> float:
        u, v = u.astype(np.float64), v.astype(np.float64)
        parts = np.array_split(d.pairs, len(d.pairs) // 10_000)
        scores = np.concatenate([np.vecdot(u[part[:, 0]], v[part[:, 1]]) for part in parts])
        observed = np.sum(weights * (1 - scores) ** 2 - scores**2)
        penalty = alpha * (np.sum(u * u) + np.sum(v * v))
        return float(observed + np.sum((u.T @ u) * (v.T @ v)) + penalty)

    single = d.matrix(weights).astype(np.float32)
    rival = _Rival(
        partial(_implicit_fit, single, factors, regularization=alpha),
        lambda model: objective(model.user_factors, model.item_factors),
    )
    fit = partial(ours.fit, d.matrix())
    return _race("implicit", rival, fit, lambda m: objective(m.user_factors_, m.item_factors_))


def lists(inputs: Inputs, data: str, factors: int, *, everyone: bool) -> Problem:
    """Both libraries serve the same factors. implicit' has a BLAS of one thread."""
    x = ratings.load(inputs.rng, data, counts=True).matrix()
    ours = ImplicitALS(factors).fit(x)
    kind = import_module("implicit.cpu.als").AlternatingLeastSquares
    with warnings.catch_warnings(action="ignore"):
        peer = kind(factors, num_threads=gramian.get_num_threads())
    peer.user_factors = ours.user_factors_.astype(np.float32)
    peer.item_factors = ours.item_factors_.astype(np.float32)

    active = np.flatnonzero(np.diff(x.indptr))
    users = active if everyone else inputs.rng.choice(active, 50)
    checked = users[:200]
    scores = np.where(
        x[checked].toarray(), -np.inf, ours.user_factors_[checked] @ ours.item_factors_.T
    )
    best = -np.sort(-scores)[:, :_LENGTH]

    def gap(slack: float, found: Any) -> float:
        listed = np.take_along_axis(scores, np.asarray(found)[: len(checked)], 1)
        return THRESHOLD * float(np.abs(listed - best).max()) / slack

    requests = [(users, x[users])] if everyone else [(user, x[user]) for user in users.tolist()]

    def serve(one: Callable[[Any, Any], Any]) -> Any:
        found = [one(*request) for request in requests]
        return found[0] if everyone else found

    calls: dict[str, Callable[[], Any]] = {
        OURS: partial(serve, lambda who, _: ours.recommend(who, _LENGTH)),
        "implicit": partial(serve, lambda who, seen: peer.recommend(who, seen, _LENGTH)[0]),
    }
    calls["implicit'"] = partial(_with_serial_blas, calls["implicit"])
    notes = () if everyone else (f"{len(users)} calls, one for each user",)
    return Problem(calls, partial(gap, 1e-12), peer_residual=partial(gap, 1e-5), notes=notes)


def fit_and_serve(inputs: Inputs, m: int, n: int, model: str) -> Problem:
    """`m` pairs, and `n` is 1 so that a "copy" is a number per pair. All scores would be 250."""
    d = ratings.generate(inputs.rng, m // 50, m // 80, m * n, counts=model == "implicit")
    estimator = (ImplicitALS if model == "implicit" else MatrixFactorization)(20)

    def run() -> Any:
        return estimator.fit(d.pairs, d.values).recommend(estimator.user_ids_, _LENGTH)

    def repeats(found: Any) -> float:
        return 2 * THRESHOLD * int(d.matrix()[estimator.user_ids_[:, None], found].nnz)

    return Problem({OURS: run}, repeats)


_PREFIX = "models/recommend"
_RATED = named("movielens", "1m", factors=(20, 100))
_PLAYED = named("lastfm", "1m", factors=(32, 100))
_LARGE = named("10m", factors=(50,))
_BY_PEER: dict[str, list[tuple[str, Builder, Shapes, float]]] = {
    "surprise": [("fit/surprise", surprise_fit, _RATED, 5)],
    "cmfrec": [("fit/cmfrec", cmfrec_fit, _RATED, 2)],
    "implicit": [
        ("fit/implicit", implicit_fit, _PLAYED, 2),
        ("fit/objective", implicit_objective, _PLAYED, 2),
        ("lists/one", partial(lists, everyone=False), _PLAYED, 2),
        ("lists/all", partial(lists, everyone=True), _PLAYED, 2),
    ],
}

CASES: list[Case] = [
    SpeedCase(f"{prefix}/{name}", build, shapes, Target(ratio))
    for peer, cases in _BY_PEER.items()
    if find_spec(peer)
    for name, build, usual, ratio in cases
    for prefix, shapes in ((_PREFIX, usual), ("models/ten_million", _LARGE))
]
CASES.append(
    MemoryCase(
        f"{_PREFIX}/memory",
        fit_and_serve,
        lambda _: [{"m": 1_000_000, "n": 1, "model": name} for name in ("ratings", "implicit")],
        copies=16,
        workspace_bytes=0,
        peers=(),
    )
)
