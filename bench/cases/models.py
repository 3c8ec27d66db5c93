"""Linear models that are solved to the optimum, against every solver that the peers have for them.

Likely winners come first, since the fastest peer so far sets the time that the others may take.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from bench import contest, objectives
from bench.case import Problem, SpeedCase, Target
from bench.contest import Peer
from bench.datasets import Data, load, named
from bench.inputs import Inputs
from gramian import linear_model, svm

_SKLEARN, _INTELEX = "sklearn.linear_model", "sklearnex.linear_model"
_glum = partial(Peer, "glum.GeneralizedLinearRegressor")


def _contest(
    inputs: Inputs,
    ours: Any,
    peers: list[Peer],
    data: Data,
    loss: objectives.Loss,
    **penalty: float,
) -> Problem:
    objective = partial(objectives.value, loss, data, **penalty)
    return contest.to_optimum(ours, peers, data, objective, 0.5 if inputs.settings.quick else 1.0)


def _solvers(name: str, solvers: list[str], **parameters: Any) -> list[Peer]:
    return [Peer(f"{_SKLEARN}.{name}", solver=solver, **parameters) for solver in solvers]


def _ridge_solvers(data: Data, **parameters: Any) -> list[Peer]:
    """On sparse data the direct solvers cannot fit an intercept. An SVD never beats Cholesky."""
    direct = [] if data.is_sparse else ["cholesky"]
    return _solvers("Ridge", [*direct, "lsqr", "sparse_cg", "sag"], **parameters)


def _intelex(name: str, data: Data, **parameters: Any) -> list[Peer]:
    """On sparse data it hands these models to scikit-learn."""
    return [] if data.is_sparse else [Peer(f"{_INTELEX}.{name}", **parameters)]


def _glum_if_narrow(data: Data, **parameters: Any) -> list[Peer]:
    """Even one of its iterations forms a dense Hessian."""
    return [_glum(**parameters)] if data.x.shape[1] < 1000 else []


def _largest_alpha(data: Data) -> float:
    """Return the L1 weight at which the squared loss keeps no column."""
    return float(np.abs(data.x.T @ (data.y - data.y.mean())).max() / data.rows)


def linear_regression(inputs: Inputs, data: str) -> Problem:
    d = load(inputs, data, "numbers")
    peers = [*_intelex("LinearRegression", d), Peer(f"{_SKLEARN}.LinearRegression")]
    peers += _ridge_solvers(d, alpha=0) + _glum_if_narrow(d, alpha=0)
    return _contest(inputs, linear_model.LinearRegression(), peers, d, objectives.squared)


def ridge(inputs: Inputs, data: str) -> Problem:
    d = load(inputs, data, "numbers")
    peers = _intelex("Ridge", d) + _ridge_solvers(d) + _glum_if_narrow(d, alpha=1 / d.rows)
    return _contest(inputs, linear_model.Ridge(), peers, d, objectives.squared, l2=1 / d.rows)


def lasso(inputs: Inputs, data: str) -> Problem:
    d = load(inputs, data, "numbers")
    alpha = _largest_alpha(d) / 50
    peers = [Peer(f"{module}.Lasso", alpha=alpha) for module in (_SKLEARN, "celer", "skglm")]
    if not d.is_sparse and d.rows > d.x.shape[1]:
        peers.insert(0, Peer(f"{_SKLEARN}.Lasso", alpha=alpha, precompute=True))
    peers += _glum_if_narrow(d, alpha=alpha, l1_ratio=1)
    return _contest(inputs, linear_model.Lasso(alpha), peers, d, objectives.squared, l1=alpha)


def lasso_cv(inputs: Inputs, data: str, modules: tuple[str, ...] = (_SKLEARN, "celer")) -> Problem:
    """Judge each library's final fit at the penalty that it chose, against the optimum there."""
    d = load(inputs, data, "numbers")
    # The default path of wide data runs on to interpolation, which takes the peers minutes.
    path: dict[str, Any] = {"eps": 0.1} if d.is_sparse or d.rows < d.x.shape[1] else {}
    optima: dict[float, float] = {}

    def over_optimum(model: Any) -> float:
        value = partial(objectives.value, objectives.squared, d, l1=model.alpha_)
        if model.alpha_ not in optima:
            exact = linear_model.Lasso(model.alpha_, tol=1e-10)
            optima[model.alpha_] = value(contest.fit(exact, d))
        return value(model) / optima[model.alpha_]

    peers = [Peer(f"{module}.LassoCV", **path) for module in modules]
    return contest.to_optimum(linear_model.LassoCV(**path), peers, d, over_optimum, cap=5)


def logistic(inputs: Inputs, data: str) -> Problem:
    d = load(inputs, data, "classes")
    solvers = ["lbfgs", "liblinear", "newton-cg", "sag", "saga"]
    if d.x.shape[1] < 1000:
        solvers.insert(1, "newton-cholesky")
    peers = _intelex("LogisticRegression", d) + _solvers("LogisticRegression", solvers)
    peers += _glum_if_narrow(d, family="binomial", alpha=1 / d.rows)
    ours = linear_model.LogisticRegression()
    return _contest(inputs, ours, peers, d, objectives.logistic, l2=1 / d.rows)


def logistic_l1(inputs: Inputs, data: str) -> Problem:
    d = load(inputs, data, "classes")
    alpha = _largest_alpha(d) / 100
    penalty: dict[str, Any] = {"C": 1 / (alpha * d.rows), "l1_ratio": 1}
    peers = [
        *_solvers("LogisticRegression", ["liblinear"], **penalty),
        Peer("skglm.SparseLogisticRegression", alpha=alpha),
        Peer("celer.LogisticRegression", C=penalty["C"]),
        *_glum_if_narrow(d, family="binomial", alpha=alpha, l1_ratio=1),
        *_solvers("LogisticRegression", ["saga"], **penalty),
    ]
    ours = linear_model.LogisticRegression(**penalty)
    return _contest(inputs, ours, peers, d, objectives.logistic, l1=alpha)


def poisson(inputs: Inputs, data: str) -> Problem:
    d, alpha = load(inputs, data, "counts"), 1e-4
    solvers = ["lbfgs", "newton-cholesky"] if d.x.shape[1] < 1000 else ["lbfgs"]
    peers = _solvers("PoissonRegressor", solvers, alpha=alpha)
    peers += _glum_if_narrow(d, family="poisson", alpha=alpha)
    ours = linear_model.PoissonRegressor(alpha=alpha)
    return _contest(inputs, ours, peers, d, objectives.poisson, l2=alpha)


def svc(inputs: Inputs, data: str) -> Problem:
    d = load(inputs, data, "classes")
    peers = [
        Peer("sklearn.svm.LinearSVC", dual=dual, intercept_scaling=scaling)
        for scaling in (1, 10)
        for dual in (False, True)
    ]
    return _contest(inputs, svm.LinearSVC(), peers, d, objectives.squared_hinge, l2=1 / d.rows)


def _kinked_peers(name: str, data: Data, **parameters: Any) -> list[Peer]:
    """liblinear penalizes the intercept, less so when it is scaled. The kernel solvers do not."""
    linear = {"loss": "hinge"} if name == "SVC" else {}
    peers = [Peer(f"sklearn.svm.Linear{name}", intercept_scaling=s, **linear) for s in (1, 10)]
    modules = ("sklearn.svm", "sklearnex.svm") if data.rows < 2500 else ()
    return peers + [Peer(f"{module}.{name}", kernel="linear", **parameters) for module in modules]


def svc_hinge(inputs: Inputs, data: str) -> Problem:
    d = load(inputs, data, "classes").standardized()
    ours = svm.LinearSVC(loss="hinge")
    return _contest(inputs, ours, _kinked_peers("SVC", d), d, objectives.hinge, l2=1 / d.rows)


def svr(inputs: Inputs, data: str) -> Problem:
    d = load(inputs, data, "numbers").standardized()
    peers = _kinked_peers("SVR", d, epsilon=0)
    return _contest(inputs, svm.LinearSVR(), peers, d, objectives.absolute, l2=1 / d.rows)


def _family(build: Callable[..., Problem], *data: str) -> SpeedCase:
    return SpeedCase(f"models/{build.__name__}", build, named(*data), Target(mean_ratio=3))


CASES = [
    _family(linear_regression, "tall", "housing", "correlated", "a9a", "wine"),
    _family(ridge, "tall", "sms", "wide", "housing", "sparse"),
    _family(lasso, "tall", "leukemia", "correlated", "wide", "news"),
    _family(lasso_cv, "wine", "short", "leukemia"),
    SpeedCase(
        "models/lasso_cv_tall",
        partial(lasso_cv, modules=(_SKLEARN,)),
        named("housing", "tall"),
        Target(worst_ratio=10),
    ),
    _family(logistic, "tall", "a9a", "housing", "wide", "sms"),
    _family(logistic_l1, "short", "leukemia", "correlated", "a9a", "news"),
    _family(poisson, "tall", "wine", "correlated", "sparse"),
    _family(svc, "short", "sms", "correlated", "a9a", "leukemia"),
    _family(svc_hinge, "short", "sms", "wine", "wide"),
    _family(svr, "short", "wine", "housing", "wide"),
]
