import pickle

import numpy as np
import pytest
import sklearn.svm
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.utils.estimator_checks import parametrize_with_checks

import gramian.svm
from gramian.svm import LinearSVC, LinearSVR
from support.optimality import (
    SHAPES,
    assert_least_hinge_sum,
    assert_stationary,
    labelled,
    problem,
)

PENALTIES = {"l1": (1 / 2, 0), "l2": (0, 1 / 2)}  # at C = 2


def violations(y, multi_class):
    """Return the matrix that turns scores, class by class, into minus the margins."""
    n, k = len(y), y.max() + 1
    if k == 2 or multi_class == "ovr":
        is_own = y == np.arange(k == 2, k)[:, None]
        return sparse.diags_array(1.0 - 2 * is_own.ravel())
    others, rows = np.nonzero(y != np.arange(k)[:, None])
    pick = sparse.eye_array(n * k, format="csr")
    return pick[others * n + rows] - pick[y[rows] * n + rows]


@parametrize_with_checks([LinearSVC(), LinearSVC(multi_class="weston_watkins"), LinearSVR()])
def test_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize(("classes", "multi_class"), [(2, "ovr"), (3, "weston_watkins")])
@pytest.mark.parametrize("shape", SHAPES)
class TestOptimal:
    def test_squared_hinge(self, shape, classes, multi_class, penalty):
        X, y = labelled(shape, classes)
        model = LinearSVC(penalty, C=2, multi_class=multi_class, tol=1e-7).fit(X, y)
        mixing = violations(y, multi_class)
        slack = np.maximum(1 + mixing @ model.decision_function(X).T.ravel(), 0)
        slopes = (2 * mixing.T @ slack).reshape(-1, len(y)).T
        assert_stationary(X, slopes, model.coef_, *PENALTIES[penalty])

    def test_hinge(self, shape, classes, multi_class, penalty):
        X, y = labelled(shape, classes)
        model = LinearSVC(penalty, "hinge", C=2, multi_class=multi_class)
        if penalty == "l1":
            with pytest.raises(ValueError, match="not supported"):
                model.fit(X, y)
            return
        mixing = violations(y, multi_class)
        ones = np.ones(mixing.shape[0])
        assert_least_hinge_sum(X, mixing, ones, model.fit(X, y), *PENALTIES[penalty])


@pytest.mark.parametrize(
    ("shape", "loss", "method"),
    [
        ("tall", "squared_hinge", "newton-cholesky"),
        ("badly scaled", "hinge", "augmented-lagrangian"),
        ("large sparse", "hinge", "dual-descent"),
    ],
)
def test_method_suits_the_data(shape, loss, method):
    assert LinearSVC(loss=loss).fit(*labelled(shape, 2)).solver_ == method


def test_one_against_the_rest_keeps_the_summed_objective():
    X, y = labelled("tall", 3)
    model = LinearSVC(loss="hinge").fit(X, y)
    value = assert_least_hinge_sum(X, violations(y, "ovr"), np.ones(3 * len(y)), model, 0, 1)
    assert model.objective_history_[-1] == pytest.approx(value)


@pytest.mark.parametrize("epsilon", [0, 0.3])
@pytest.mark.parametrize("shape", SHAPES)
def test_regression_is_optimal(shape, epsilon):
    X, signals = problem(shape)
    y = signals[:, 0] + 1000
    model = LinearSVR(C=2, epsilon=epsilon).fit(X, y)
    identity = sparse.eye_array(len(y))
    mixing, offsets = sparse.vstack([identity, -identity]), np.r_[-y, y] - epsilon
    assert_least_hinge_sum(X, mixing, offsets, model, *PENALTIES["l2"])

    errors = model.set_params(loss="squared_epsilon_insensitive", tol=1e-7).fit(X, y).predict(X) - y
    slopes = 2 * (errors - errors.clip(-epsilon, epsilon))
    assert_stationary(X, slopes, model.coef_, *PENALTIES["l2"])


@pytest.mark.parametrize(
    ("name", "classes", "options"),
    [
        ("LinearSVC", 2, {"class_weight": {0: 3}}),
        ("LinearSVC", 3, {"class_weight": "balanced"}),
        ("LinearSVC", 3, {"penalty": "l1"}),
        ("LinearSVR", 3, {"loss": "squared_epsilon_insensitive", "epsilon": 0.2}),
    ],
)
def test_agrees_with_scikit_learn_without_an_intercept(name, classes, options, rng):
    X, y = labelled("tall", classes)
    weights = rng.random(len(y))
    ours, peer = (
        getattr(module, name)(C=0.3, fit_intercept=False, tol=1e-8, **options).fit(X, y, weights)
        for module in (gramian.svm, sklearn.svm)
    )
    assert_allclose(ours.coef_, peer.coef_, atol=1e-5, strict=True)
    assert_array_equal(ours.intercept_, peer.intercept_, strict=True)


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_the_intercept_is_not_penalized(loss, rng):
    X = rng.normal(size=(200, 1)) + 100
    y = X[:, 0] > 100
    assert LinearSVC(loss=loss).fit(X, y).score(X, y) >= 0.98


@pytest.mark.parametrize("multi_class", ["ovr", "weston_watkins"])
def test_a_class_without_weight_is_never_predicted(multi_class):
    X, y = labelled("tall", 3)
    weighted = LinearSVC(multi_class=multi_class).fit(X, y, y != 1)
    assert_array_equal(weighted.predict(X), LinearSVC().fit(X[y != 1], y[y != 1]).predict(X))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (LinearSVC(multi_class="crammer_singer"), "weston_watkins.*crammer_singer"),
        (LinearSVC(class_weight={0: 0, 1: 0}), "only one class"),
        (LinearSVR(epsilon=-1), "epsilon"),
    ],
)
def test_refusals(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*labelled("tall", 3))


def test_public_names():
    assert gramian.svm.NuSVC is sklearn.svm.NuSVC
    assert set(sklearn.svm.__all__) < set(gramian.svm.__all__)
    assert b"gramian.svm._" not in pickle.dumps(LinearSVC().fit([[0], [1]], [0, 1]))
