"""SGD ends near the exact optimum of its objective, whatever the data's units."""

import numpy as np
import pytest
import scipy.optimize
import scipy.sparse
from scipy.special import expit, logsumexp

from gramian._native import kernels
from gramian._native.flags import LOSSES, SCHEDULES, STEP_RULES
from gramian.linear_model import Perceptron, SGDClassifier, SGDRegressor

REGRESSION = {
    "squared_error": lambda r, e: r**2 / 2,
    "huber": lambda r, e: np.where(r < e, r**2 / 2, e * (r - e / 2)),
    "epsilon_insensitive": lambda r, e: np.maximum(r - e, 0),
    "squared_epsilon_insensitive": lambda r, e: np.maximum(r - e, 0) ** 2,
}
MARGIN = {
    "hinge": lambda m: np.maximum(1 - m, 0),
    "squared_hinge": lambda m: np.maximum(1 - m, 0) ** 2,
    "modified_huber": lambda m: np.where(m < -1, -4 * m, np.maximum(1 - m, 0) ** 2),
    "log_loss": lambda m: np.logaddexp(0, -m),
}
JOINT = {
    "softmax": lambda leads: logsumexp(leads, axis=1),
    "weston_watkins": lambda leads: np.maximum(1 + leads, 0).sum(axis=1) - 1,
}
KERNEL_NAMES = {
    "squared_error": "squared",
    "log_loss": "logistic",
    "softmax": "logistic",
    "weston_watkins": "hinge",
}


def penalty_weights(model):
    share = {"l1": 1, "elasticnet": model.l1_ratio}.get(model.penalty, 0)
    return np.array([share, 1 - share]) * (model.alpha if model.penalty else 0)


def objective(model, X, y, coef, intercept, weights=1):
    scores = X @ np.atleast_2d(coef).T + intercept
    if model.loss in REGRESSION:
        losses = REGRESSION[model.loss](abs(scores[:, 0] - y), model.epsilon)
    elif model.loss in MARGIN:
        losses = MARGIN[model.loss](y * scores[:, 0])
    else:
        losses = JOINT[model.loss](scores - scores[np.arange(len(y)), y, None])
    l1, l2 = penalty_weights(model)
    return np.mean(weights * losses) + l1 * abs(coef).sum() + l2 * (coef**2).sum() / 2


def optimum(model, X, y, weights=None):
    outputs = y.max() + 1 if model.loss in JOINT else 1
    coef, intercept = np.zeros((outputs, X.shape[1])), np.zeros(outputs)
    x = (X.data, X.indices, X.indptr, X.shape[1]) if scipy.sparse.issparse(X) else X
    loss = LOSSES.index(KERNEL_NAMES.get(model.loss, model.loss))
    l1, l2 = penalty_weights(model) * len(y)
    problem = x, y, weights, model.fit_intercept, loss, model.epsilon, l1, l2
    outcome, *_ = kernels.fit_glm(*problem, coef, intercept, 1e-2, 1000, None)
    assert outcome == "converged"
    return objective(model, X, y, coef, intercept, 1 if weights is None else weights)


def gap(model, X, y, weights=None):
    reached = objective(
        model, X, y, model.coef_, model.intercept_, 1 if weights is None else weights
    )
    excess = reached / optimum(model, X, y, weights) - 1
    assert excess > -1e-3, "the exact solver stopped short"
    return excess


def problem(loss, *, sparse=False, raw=True):
    """Noisy targets, from columns that if `raw` have all sizes and one a far-off mean."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 6)) * (rng.random((1000, 6)) < [1, 1, 0.5, 0.5, 0.3, 0.3])
    scores = X @ rng.normal(size=(6, 3)) + rng.normal(size=(1000, 3)) + 0.5
    if loss in JOINT:
        y = scores.argmax(axis=1)
    else:
        y = scores[:, 0] if loss in REGRESSION else np.sign(scores[:, 0])
    if raw:
        X = X * [1e3, 1, 0.1, 30, 1, 1e4] + [0, 100, 0, 0, 0, 0]
    return scipy.sparse.csr_array(X) if sparse else X, y


def estimator(loss, **parameters):
    kind = SGDRegressor if loss in REGRESSION else SGDClassifier
    return kind(loss, **{"max_iter": 50, "tol": None, "random_state": 0, **parameters})


@pytest.fixture(params=[False, True], ids=["dense", "sparse"])
def sparse(request):
    return request.param


def test_the_exact_solver_agrees_with_scipy():
    X, y = problem("log_loss", raw=False)
    model = estimator("log_loss", alpha=0.01)
    found = scipy.optimize.minimize(lambda v: objective(model, X, y, v[1:], v[0]), np.zeros(7))
    assert optimum(model, X, y) == pytest.approx(found.fun, rel=1e-4)


@pytest.mark.parametrize("penalty", [None, "l2", "l1", "elasticnet"])
@pytest.mark.parametrize("loss", [*REGRESSION, *MARGIN, *JOINT])
def test_every_loss_and_penalty(loss, penalty, sparse):
    X, y = problem(loss, sparse=sparse)
    assert gap(estimator(loss, penalty=penalty, alpha=0.01).fit(X, y), X, y) < 0.01


@pytest.mark.parametrize("batch_size", [1, 16])
@pytest.mark.parametrize("optimizer", STEP_RULES)
@pytest.mark.parametrize("loss", ["squared_error", "hinge", "softmax"])
def test_every_optimizer(loss, optimizer, batch_size, sparse):
    X, y = problem(loss, sparse=sparse)
    rule = {"optimizer": optimizer, "batch_size": batch_size}
    model = estimator(loss, penalty="elasticnet", alpha=0.01, **rule)
    assert gap(model.fit(X, y), X, y) < 0.01


@pytest.mark.parametrize("optimizer", STEP_RULES)
@pytest.mark.parametrize("schedule", SCHEDULES[1:])
def test_every_named_schedule(schedule, optimizer, sparse):
    X, y = problem("log_loss", sparse=sparse, raw=False)
    eta0 = (0.2 if schedule == "invscaling" else 0.003) * {"adagrad": 30, "momentum": 0.2}.get(
        optimizer, 1
    )
    rule = {"learning_rate": schedule, "eta0": eta0, "optimizer": optimizer}
    # AdaGrad's own decay, on top of a falling schedule, leaves little room to move.
    slack = 0.1 if (schedule, optimizer) == ("optimal", "adagrad") else 0.02
    model = estimator("log_loss", penalty="elasticnet", alpha=0.01, **rule)
    assert gap(model.fit(X, y), X, y) < slack


@pytest.mark.parametrize("loss", ["squared_error", "log_loss", "softmax"])
class TestAutomaticSchedule:
    def test_default_stopping(self, loss, sparse):
        X, y = problem(loss, sparse=sparse)
        model = estimator(loss, tol=1e-3, max_iter=1000).fit(X, y)
        assert gap(model, X, y) < 0.01
        assert model.n_iter_ < 100

    def test_weights(self, loss, sparse, rng):
        X, y = problem(loss, sparse=sparse)
        weights = rng.integers(0, 4, len(y)) * np.where(y > 0, 30.0, 10.0)
        model = estimator(loss).fit(X, y, sample_weight=weights)
        assert gap(model, X, y, weights / weights.mean()) < 0.01

    def test_no_intercept(self, loss, sparse):
        X, y = problem(loss, sparse=sparse)
        model = estimator(loss, fit_intercept=False).fit(X, y)
        assert not model.intercept_.any()
        assert gap(model, X, y) < 0.01

    @pytest.mark.parametrize("rows", [1, 50])
    def test_partial_fit_from_one_row(self, loss, rows):
        X, y = problem(loss)
        model = estimator(loss)
        model.partial_fit(X[:1], y[:1], **({} if loss in REGRESSION else {"classes": np.unique(y)}))
        for start in range(0, 2000 if rows == 1 else 10_000, rows):
            batch = slice(start % 1000, start % 1000 + rows)
            model.partial_fit(X[batch], y[batch])
        assert gap(model, X, y) < (0.05 if rows == 1 else 0.01)


def test_weights_count_in_batches_of_one_row():
    model = SGDRegressor()
    for _ in range(300):
        model.partial_fit([[0.0]], np.zeros(1), [1]).partial_fit([[0.0]], np.ones(1), [4])
    assert model.intercept_[0] == pytest.approx(0.8, abs=0.1)


def test_a_batch_larger_than_the_data():
    X, y = problem("squared_error")
    assert gap(estimator("squared_error", batch_size=10**9).fit(X, y), X, y) < 0.01


def test_l1_gives_exact_zeros(rng, sparse):
    X = rng.normal(size=(1000, 20))
    y = X[:, :3].sum(axis=1) + 0.1 * rng.normal(size=1000)
    model = estimator("squared_error", penalty="l1", alpha=0.1)
    model.fit(scipy.sparse.csr_array(X) if sparse else X, y)
    assert np.flatnonzero(model.coef_).tolist() == [0, 1, 2]


def test_perceptron_separates_unscaled_classes(rng, sparse):
    z = rng.normal(size=(500, 2))
    z = z[abs(z.sum(axis=1)) > 0.3]
    X, y = z * [1e7, 1] + [1.7e9, 0], z.sum(axis=1) > 0
    X = scipy.sparse.csr_array(X) if sparse else X
    assert Perceptron().fit(X, y).score(X, y) == 1


class TestHardCases:
    def test_large_columns(self, rng):
        X = rng.uniform(0, 1000, (200, 2))
        assert SGDRegressor(random_state=0).fit(X, X @ [2, -1]).coef_ == pytest.approx(
            [2, -1], abs=0.01
        )

    def test_sparse_intercept(self, rng):
        X = rng.normal(size=(200, 2))
        X[X < 0.5] = 0
        model = SGDRegressor(random_state=0).fit(scipy.sparse.csr_array(X), X @ [2, -1] + 10)
        assert [*model.coef_, *model.intercept_] == pytest.approx([2, -1, 10], abs=0.01)

    def test_wide_indices(self):
        i = np.arange(40)
        X = scipy.sparse.csr_array((np.ones(40), (i, i % 4)))
        assert X.indices.dtype == np.int64
        assert SGDClassifier(random_state=0).fit(X, i % 2).score(X, i % 2) == 1

    def test_timestamps(self, rng):
        z = rng.normal(size=(500, 2))
        y = rng.random(500) < expit(z @ [1, 2])
        X = np.c_[1.7e9 + 1e7 * z[:, 0], z[:, 1]]
        assert SGDClassifier("log_loss", random_state=0).fit(X, y).score(X, y) > 0.8

    def test_a_column_that_is_constant_up_to_rounding(self, rng):
        X = np.c_[rng.normal(size=200), rng.dirichlet([1, 1, 1], 200).sum(axis=1)]
        y = X[:, 0] + 0.1 * rng.normal(size=200)
        model = SGDRegressor(penalty=None, random_state=0).fit(X, y)
        assert model.coef_ == pytest.approx([1, 0], abs=0.05)


@pytest.mark.parametrize(
    ("name", "loss"),
    [
        ("california_housing", "squared_error"),
        ("wine_red", "squared_error"),
        ("a9a", "log_loss"),
        ("a9a", "hinge"),
    ],
)
def test_one_percent_in_twenty_epochs_on_raw_data(data_dir, name, loss):
    path = data_dir / "tabular" / f"{name}.npz"
    with np.load(path) as stored:
        X, y = stored["X"] if "X" in stored else scipy.sparse.load_npz(path), stored["y"]
    assert gap(estimator(loss, max_iter=20).fit(X, y), X, y) < 0.01
