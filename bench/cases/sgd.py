"""Stochastic gradient descent: at equal epochs, and in time to come near the optimum.

The data is standardized, since scikit-learn's schedules need that.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import sklearn.linear_model
from sklearn.base import clone

from bench import contest, objectives
from bench.case import OURS, Problem, SpeedCase, Target
from bench.datasets import Data, load, named
from bench.inputs import Inputs
from gramian import linear_model

_ALPHA = 1e-4  # Both libraries' default.
_EQUAL_EPOCHS = 5
_EPOCHS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256)
_CAP_SECONDS = 0.4
_REGRESSION_SETS = ("housing", "wine", "correlated")
_SCHEDULES: tuple[dict[str, Any], ...] = (
    {},
    {"learning_rate": "constant", "eta0": 0.01, "average": True},
    {"learning_rate": "constant", "eta0": 0.001, "average": True},
    {"learning_rate": "invscaling", "eta0": 0.1, "power_t": 0.5},
)


def _task(inputs: Inputs, name: str) -> tuple[Data, contest.Objective]:
    is_regression = name in _REGRESSION_SETS
    data = load(inputs, name, "numbers" if is_regression else "classes").standardized()
    loss = objectives.squared if is_regression else objectives.logistic
    return data, partial(objectives.value, loss, data, l2=_ALPHA)


def _model(module: Any, name: str, **parameters: Any) -> Any:
    if name in _REGRESSION_SETS:
        return module.SGDRegressor(tol=None, random_state=0, **parameters)
    return module.SGDClassifier("log_loss", tol=None, random_state=0, **parameters)


def equal_epochs(inputs: Inputs, data: str) -> Problem:
    d, objective = _task(inputs, data)
    own, peer = (
        contest.try_once(library, _model(module, data, max_iter=_EQUAL_EPOCHS), d, objective)
        for library, module in ((OURS, linear_model), ("sklearn", sklearn.linear_model))
    )
    best = min(own.objective, peer.objective)
    return contest.between(own, [peer], d, objective, peer.objective, best)


def time_to_gap(inputs: Inputs, data: str) -> Problem:
    """Give each library the fewest epochs that suffice, and the peer its best schedule."""
    d, objective = _task(inputs, data)
    exact = (
        linear_model.Ridge(_ALPHA * d.rows, tol=1e-8)
        if data in _REGRESSION_SETS
        else linear_model.LogisticRegression(C=1 / (_ALPHA * d.rows))
    )
    best = objective(contest.fit(exact, d))
    bar = best * (1 + contest.RIGHT_GAP)

    def fewest_epochs(library: str, model: Any, cap: float) -> contest.Trial:
        for epochs in _EPOCHS:
            trial = contest.try_once(
                library, clone(model).set_params(max_iter=epochs), d, objective
            )
            if trial.objective <= bar or trial.seconds > cap:
                break
        return replace(trial, cut_short=trial.objective > bar)

    own = fewest_epochs(OURS, _model(linear_model, data), _CAP_SECONDS)
    trials: list[contest.Trial] = []
    for schedule in _SCHEDULES:
        cap = min([_CAP_SECONDS, *(trial.seconds for trial in trials if not trial.cut_short)])
        trials.append(fewest_epochs("sklearn", _model(sklearn.linear_model, data, **schedule), cap))
    peers = contest.fastest([trial for trial in trials if not trial.cut_short], d)
    nearest = min(trials, key=lambda trial: trial.objective)
    return contest.between(own, peers or [nearest], d, objective, bar, best)


CASES = [
    SpeedCase(
        "models/sgd_dense",
        equal_epochs,
        named("tall", "housing", "correlated", "wide"),
        Target(mean_ratio=4),
    ),
    SpeedCase(
        "models/sgd_sparse",
        equal_epochs,
        named("sparse", "a9a", "sms", "news"),
        Target(mean_ratio=2),
    ),
    SpeedCase(
        "models/sgd_gap", time_to_gap, named("tall", "housing", "a9a", "wine"), Target(mean_ratio=5)
    ),
]
