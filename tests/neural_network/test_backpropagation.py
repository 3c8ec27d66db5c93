"""The kernel against the mathematics, and against scikit-learn where both solve one problem."""

from itertools import pairwise

import numpy as np
import pytest
import sklearn.neural_network as peer
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit, logsumexp, xlogy

import gramian
from gramian import neural_network as ours
from gramian.neural_network._descent import GRADIENT, PARAMETERS
from gramian.neural_network._training_set import Targets, TrainingSet
from gramian.neural_network._units import split_layers

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

HIDDEN = {
    "identity": lambda z: z,
    "logistic": expit,
    "tanh": np.tanh,
    "relu": lambda z: z * (z > 0),
}
LOSSES = {
    "identity": lambda z, y: ((z - y) ** 2).sum(1) / 2,
    "logistic": lambda z, y: np.logaddexp(0, -y * z).sum(1),
    "exp": lambda z, y: (np.exp(z) - y + xlogy(y, y) - y * z).sum(1),
    "softmax": lambda z, y: logsumexp(z, 1) - z[np.arange(len(y)), y],
}


@pytest.mark.parametrize("hidden", HIDDEN)
@pytest.mark.parametrize("output", LOSSES)
@pytest.mark.parametrize("sizes", [[5, 3], [7, 16, 3], [53, 170, 49, 3]])
def test_gradient_equals_finite_differences(rng, hidden, output, sizes):
    n, alpha = 270, 3.0  # more rows than one pass takes
    X, weights = rng.normal(size=(n, sizes[0])), rng.random(n)
    y = {
        "identity": rng.normal(size=(n, 3)),
        "logistic": rng.choice([-1.0, 1.0], (n, 3)),
        "exp": rng.poisson(1, (n, 3)).astype(float),
        "softmax": rng.integers(3, size=n),
    }[output]

    def cost(parameters):
        layers, a = split_layers(parameters, sizes), X
        for layer in layers:
            a = HIDDEN[hidden](z := a @ layer[:-1] + layer[-1])
        penalty = alpha / 2 * sum((layer[:-1] ** 2).sum() for layer in layers)
        return (weights @ LOSSES[output](z, y) + penalty) / weights.sum()

    point = np.concatenate([rng.normal(size=(m + 1) * k) / m**0.5 / 2 for m, k in pairwise(sizes)])
    data = TrainingSet(X, Targets(y, 3, output), weights, False, "adam", (None, None))
    trainer = data.trainer(sizes, hidden, alpha, n)
    trainer.set(PARAMETERS, point)
    assert_allclose(trainer.differentiate(np.arange(n)), cost(point), rtol=1e-12)
    for move in 1e-8 * rng.normal(size=(2, len(point))):
        expected = (cost(point + move) - cost(point - move)) / 2
        assert_allclose(trainer.get(GRADIENT) @ move, expected, rtol=1e-5, atol=1e-14)


def task(rng, kind, rows=330, cols=11):
    X = rng.normal(size=(rows, cols))
    z = X[:, :3] + np.sin(X[:, 3:6])
    name, y, settings = {
        "binary": ("MLPClassifier", np.where(z[:, 0] > 0, "yes", "no"), {}),
        "classes": ("MLPClassifier", z.argmax(1) * 2, {}),
        "labels": ("MLPClassifier", (z > 0).astype(int), {}),
        "number": ("MLPRegressor", z[:, 0], {}),
        "numbers": ("MLPRegressor", z, {}),
        "counts": ("MLPRegressor", rng.poisson(np.exp(z[:, 0] / 2)), {"loss": "poisson"}),
    }[kind]
    return name, X, y, {"hidden_layer_sizes": (30, 9), "max_iter": 4, "random_state": 0, **settings}


@pytest.mark.parametrize("kind", ["binary", "classes", "labels", "number", "numbers", "counts"])
@pytest.mark.parametrize(
    "options",
    [
        {"alpha": 0.1},
        {"batch_size": 300, "activation": "tanh", "beta_1": 0.5, "beta_2": 0.9, "epsilon": 0.01},
        {"solver": "sgd", "learning_rate": "invscaling", "power_t": 0.2, "activation": "logistic"},
        {"solver": "sgd", "nesterovs_momentum": False, "momentum": 0.5, "shuffle": False},
        {"early_stopping": True, "learning_rate_init": 0.02, "batch_size": 50},
    ],
)
def test_scaled_data_gives_the_peers_fit(rng, kind, options):
    name, X, y, settings = task(rng, kind)
    mine, theirs = (getattr(m, name)(**settings, **options).fit(X, y) for m in (ours, peer))
    public = {key for key in vars(theirs) if key.endswith("_")}
    assert {key for key in vars(mine) if key.endswith("_")} == public
    for a, b in zip(
        mine.coefs_ + mine.intercepts_, theirs.coefs_ + theirs.intercepts_, strict=True
    ):
        assert_allclose(a, b, atol=1e-9)
    for key in public - {"coefs_", "intercepts_", "classes_"}:
        assert getattr(mine, key) == pytest.approx(getattr(theirs, key))
    if name == "MLPRegressor":
        assert_allclose(mine.predict(X), theirs.predict(X), atol=1e-8)
    else:
        assert_array_equal(mine.predict(X), theirs.predict(X))
        assert_allclose(mine.predict_log_proba(X), theirs.predict_log_proba(X), atol=1e-8)


@pytest.mark.parametrize("schedule", ["constant", "adaptive"])
def test_stops_with_the_peer(rng, schedule):
    name, X, y, settings = task(rng, "number", rows=60)
    settings |= {"solver": "sgd", "learning_rate": schedule, "tol": 0.02, "n_iter_no_change": 2}
    settings |= {"max_iter": 200, "learning_rate_init": 0.01}
    mine, theirs = (getattr(m, name)(**settings).fit(X, y) for m in (ours, peer))
    assert mine.n_iter_ == theirs.n_iter_ < 200
    assert_allclose(mine.loss_curve_, theirs.loss_curve_)


def test_lbfgs_without_hidden_layers_is_ridge(rng):
    _, X, y, _ = task(rng, "number")
    model = ours.MLPRegressor(hidden_layer_sizes=(), solver="lbfgs", alpha=20, tol=1e-9).fit(X, y)
    centred = X - X.mean(0)
    expected = np.linalg.solve(centred.T @ centred + 20 * np.eye(11), centred.T @ y)
    assert_allclose(model.coefs_[0][:, 0], expected, atol=1e-7)


@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_threads_change_no_bit(rng, dtype, solver, form):
    _, X, y, settings = task(rng, "classes", rows=500, cols=70)
    X, before, results = form(X.astype(dtype)), gramian.get_num_threads(), []
    settings |= {"hidden_layer_sizes": (90, 60), "max_iter": 2, "solver": solver}
    try:
        for count in (1, 5):
            gramian.set_num_threads(count)
            model = ours.MLPClassifier(**settings).fit(X, y)
            results.append(np.append(model.predict_proba(X), model.loss_))
    finally:
        gramian.set_num_threads(before)
    assert_array_equal(*results)
