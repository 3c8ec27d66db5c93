"""Chooses which peers to time on a model, and at which settings.

Each peer is tried at its defaults, then with a tighter `tol` and more iterations until it ends
within 1% of the best objective. One that is clearly slower than another is dropped. Our own fit
runs at its defaults, and must end no higher than any peer that is timed.
"""

import importlib
import importlib.util
import inspect
import math
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.linear_model import LassoCV

from bench.case import OURS, Problem
from bench.datasets import Data
from bench.residuals import THRESHOLD

Objective = Callable[[Any], float]

RIGHT_GAP = 0.01
SLACK = 1e-6
CLEARLY_SLOWER = 1.5
_MOST_TIMED_PEERS = 2
_TOLERANCE_FACTORS = (1e-1, 1e-2, 1e-4, 1e-6)
_UNLIMITED = 10**8

_warmed: set[tuple[type, str, bool]] = set()


class Peer:
    """An estimator of a library that may be absent, by its import path."""

    def __init__(self, path: str, **parameters: Any) -> None:
        self.library = path.partition(".")[0]
        self.module, _, self.name = path.rpartition(".")
        self.parameters = parameters

    @property
    def is_installed(self) -> bool:
        return importlib.util.find_spec(self.library) is not None

    def make(self) -> Any:
        kind = getattr(importlib.import_module(self.module), self.name)
        if (self.library, self.name) == ("celer", "LassoCV"):
            kind = _revived(kind)
        model = kind(**self.parameters)
        return model.set_params(random_state=0) if "random_state" in model.get_params() else model


def _revived(celer_cv: Any) -> type:
    """celer 0.7's constructor fails on scikit-learn 1.9, so lend its solver to the parent class."""
    defaults = inspect.signature(celer_cv).parameters
    members = {name: defaults[name].default for name in ("max_epochs", "p0", "prune")}
    members |= {name: vars(celer_cv)[name] for name in ("path", "_get_estimator")}
    return type("LassoCV", (LassoCV,), members)


@dataclass(frozen=True)
class Trial:
    """One fit. If it was `cut_short`, its time is only a lower bound on what it needs."""

    library: str
    model: Any
    seconds: float
    objective: float
    cut_short: bool = False

    def describe(self, best: float) -> str:
        name = " ".join(repr(self.model).split())
        remark = ", cut short, so the ratio is a lower bound" if self.cut_short else ""
        return f"  {self.library} {name}: gap {_gap(self.objective, best):.1e}{remark}"


def fit(model: Any, data: Data) -> Any:
    with warnings.catch_warnings(action="ignore"):
        is_binomial = getattr(model, "family", None) == "binomial"  # glum's classes are 0 and 1.
        return model.fit(data.x, np.maximum(data.y, 0) if is_binomial else data.y)


def try_once(library: str, model: Any, data: Data, objective: Objective) -> Trial:
    """Fit a copy of the model. Imports and compilation at the first use are not timed."""
    model = clone(model)
    kind = type(model), str(getattr(model, "solver", "")), data.is_sparse
    if kind not in _warmed and library != "sklearn":
        _warmed.add(kind)
        fit(model, data)
    seconds, value = _seconds_to_fit(model, data), objective(model)
    return Trial(library, model, seconds, value if math.isfinite(value) else math.inf)


def to_optimum(
    ours: Any, peers: Iterable[Peer], data: Data, objective: Objective, cap: float
) -> Problem:
    """Pit `ours` against the fastest peers that are right within `cap` seconds."""
    own = try_once(OURS, ours, data, objective)
    trials, failures = [], []
    for peer in (peer for peer in peers if peer.is_installed):
        try:
            for model in _ever_tighter(peer.make()):
                trial = _try_within(cap, peer.library, model, data, objective)
                trials.append(trial)
                is_right = _gap(trial.objective, own.objective) <= RIGHT_GAP
                if is_right and not trial.cut_short:
                    cap = min(cap, 2 * CLEARLY_SLOWER * trial.seconds)
                if is_right or trial.seconds > cap:
                    break
        except Exception as error:  # A peer may refuse the data, or not run on these versions.
            failures.append(f"  {peer.library} {peer.name} failed: {error!r:.100}")
    best = min(trial.objective for trial in (own, *trials))
    right = [trial for trial in trials if _gap(trial.objective, best) <= RIGHT_GAP]
    nearest = replace(min(trials, key=lambda trial: trial.objective), cut_short=True)
    timed = fastest(right, data) or [nearest]
    problem = between(own, timed, data, objective, min(trial.objective for trial in timed), best)
    return replace(problem, notes=(*problem.notes, *failures))


def fastest(trials: list[Trial], data: Data) -> list[Trial]:
    """Give the leaders a second run first, so that one slow run does not drop the best peer."""
    by_time = partial(sorted, key=lambda trial: trial.seconds)
    leaders = by_time(trials)[: _MOST_TIMED_PEERS + 1]
    again = [
        replace(trial, seconds=min(trial.seconds, _seconds_to_fit(trial.model, data)))
        for trial in leaders
        if trial.seconds <= 3 * CLEARLY_SLOWER * leaders[0].seconds
    ]
    ranked = by_time(again)[:_MOST_TIMED_PEERS]
    return [trial for trial in ranked if trial.seconds <= CLEARLY_SLOWER * ranked[0].seconds]


def between(
    own: Trial, peers: list[Trial], data: Data, objective: Objective, bar: float, best: float
) -> Problem:
    """Repeat these fits. Ours must end at or under `bar`, and no peer above where it did before."""

    def excess(bound: float, slack: float, model: Any) -> float:
        return THRESHOLD * max(_gap(objective(model), bound), 0) / slack

    calls: dict[str, Callable[[], Any]] = {}
    for trial in (own, *peers):
        label = trial.library + ("'" if trial.library in calls else "")
        calls[label] = partial(fit, trial.model, data)
    return Problem(
        calls,
        partial(excess, bar, SLACK),
        peer_residual=partial(excess, max(trial.objective for trial in peers), RIGHT_GAP),
        notes=(
            f"{data.name}, {data.rows} x {data.x.shape[1]}",
            *(trial.describe(best) for trial in (own, *peers)),
        ),
    )


def _seconds_to_fit(model: Any, data: Data) -> float:
    start = time.perf_counter()
    fit(model, data)
    return time.perf_counter() - start


def _gap(value: float, best: float) -> float:
    # A perfect fit leaves only rounding noise, which is not compared.
    return (value - best) / max(abs(best), 1e-12)


def _ever_tighter(model: Any) -> Iterator[Any]:
    yield model
    given = model.get_params()
    tolerance = "gradient_tol" if "gradient_tol" in given else "tol"
    for step, factor in enumerate(_TOLERANCE_FACTORS if tolerance in given else (), start=1):
        changes = {tolerance: (given[tolerance] or 1e-4) * factor}
        if _iteration_limit(model) < _UNLIMITED:
            changes["max_iter"] = _iteration_limit(model) * 10**step
        yield clone(model).set_params(**changes)


def _iteration_limit(model: Any) -> int:
    limit = model.max_iter if hasattr(model, "max_iter") else None
    return _UNLIMITED if limit in (None, -1) else int(limit)


def _try_within(cap: float, library: str, model: Any, data: Data, objective: Objective) -> Trial:
    """Compiled loops cannot be interrupted, so `max_iter` grows only while the time allows."""
    allowed = 2
    while (
        hasattr(model, "max_iter")
        and not hasattr(model, "cv")
        and allowed < _iteration_limit(model)
    ):
        trial = try_once(library, clone(model).set_params(max_iter=allowed), data, objective)
        used = getattr(trial.model, "n_iter_", None)
        if used is None or np.max(used) < allowed - 1:  # Some count from zero.
            return replace(trial, model=model)
        if trial.seconds > cap:
            return replace(trial, cut_short=True)
        allowed = round(allowed * min(max(1.5 * cap / trial.seconds, 2), 100))
    return try_once(library, model, data, objective)
