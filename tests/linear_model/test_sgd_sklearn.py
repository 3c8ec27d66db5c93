"""The SGD estimators stand in for scikit-learn's, and under a named schedule take its steps."""

import pickle

import numpy as np
import pytest
import sklearn.linear_model
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.utils.estimator_checks import parametrize_with_checks

import gramian.linear_model
from gramian.linear_model import Perceptron, SGDClassifier, SGDRegressor

NAMES = ["SGDClassifier", "SGDRegressor", "Perceptron"]


def data(name, classes=2):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(90, 4))
    scores = X @ rng.normal(size=(4, classes)) + rng.normal(size=(90, classes))
    return X, scores[:, 0] if name == "SGDRegressor" else scores.argmax(axis=1)


def twins(name, **parameters):
    modules = gramian.linear_model, sklearn.linear_model
    return [getattr(m, name)(shuffle=False, tol=None, max_iter=4, **parameters) for m in modules]


def assert_same(ours, theirs):
    assert_allclose(ours.coef_, theirs.coef_, rtol=1e-7, atol=1e-9, strict=True)
    assert_allclose(ours.intercept_, theirs.intercept_, rtol=1e-7, atol=1e-9, strict=True)
    assert (ours.t_, ours.n_iter_) == (theirs.t_, theirs.n_iter_)


@parametrize_with_checks(
    [SGDClassifier(), SGDClassifier("softmax"), SGDRegressor(), Perceptron()],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{kind}_data": "one long step is not two short ones"
        for kind in ("dense", "sparse")
    },
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", NAMES)
def test_defaults_differ_only_in_the_schedule(name):
    ours = getattr(gramian.linear_model, name)().get_params()
    theirs = getattr(sklearn.linear_model, name)().get_params()
    added = {"optimizer": "sgd", "momentum": 0.9, "batch_size": 1}
    assert ours == {**theirs, **added, "learning_rate": "auto", "eta0": None}


@pytest.mark.parametrize("penalty", [None, "l2", "l1", "elasticnet"])
@pytest.mark.parametrize("schedule", ["constant", "optimal", "invscaling", "adaptive"])
@pytest.mark.parametrize("name", NAMES[:2])
def test_schedules_and_penalties(name, schedule, penalty):
    pair = twins(name, learning_rate=schedule, penalty=penalty, alpha=0.1, loss="huber")
    assert_same(*(model.fit(*data(name)) for model in pair))


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("loss", sorted(sklearn.linear_model.SGDClassifier.loss_functions))
def test_losses_with_weights(loss, classes, rng):
    X, y = data("SGDClassifier", classes)
    weights = rng.random(len(y))
    pair = twins("SGDClassifier", loss=loss, learning_rate="constant", class_weight={0: 2, 1: 0.5})
    ours, theirs = (model.fit(X, y, sample_weight=weights) for model in pair)
    assert_same(ours, theirs)
    assert hasattr(ours, "predict_proba") == hasattr(theirs, "predict_proba")
    if hasattr(ours, "predict_proba"):
        assert_allclose(ours.predict_proba(5 * X), theirs.predict_proba(5 * X), atol=1e-7)


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("SGDRegressor", {"eta0": 0.02}),
        ("SGDRegressor", {"power_t": 0.3}),
        ("SGDRegressor", {"average": 100}),
        ("SGDRegressor", {"eta0": 0.02, "average": True}),
        ("SGDRegressor", {"eta0": 0.02, "fit_intercept": False}),
        ("SGDClassifier", {"eta0": 0.02}),
        ("SGDClassifier", {"eta0": 0.02, "class_weight": "balanced"}),
        ("Perceptron", {"eta0": 1.0}),
        ("Perceptron", {"eta0": 0.5, "penalty": "elasticnet"}),
    ],
)
def test_a_setting_of_scikit_learns_rule_selects_it(name, parameters):
    assert_same(*(model.fit(*data(name, 3)) for model in twins(name, **parameters)))


@pytest.mark.parametrize("name", NAMES)
def test_starting_points_and_warm_starts(name):
    X, y = data(name)
    pair = twins(name, eta0=0.01, warm_start=True)
    assert_same(*(model.fit(X, y, coef_init=np.ones(4), intercept_init=2) for model in pair))
    assert_same(*(model.fit(X, y) for model in pair))


@pytest.mark.parametrize("name", NAMES)
def test_partial_fit_with_changes_between_calls(name):
    X, y = data(name, 3)
    pair = twins(name, eta0=0.01, penalty="l2", alpha=0.01)
    for model in pair:
        model.partial_fit(X[:1], y[:1], **({} if name == "SGDRegressor" else {"classes": range(3)}))
        model.partial_fit(X, y)
        model.coef_[..., 0] = 3
        model.partial_fit(X[:9], y[:9])
        model.intercept_ = model.intercept_ + 1
        model.set_params(alpha=0.1, eta0=0.02).partial_fit(X[:9], y[:9])
        model.t_ = 20.0
        model.partial_fit(X[:9], y[:9])
    assert_same(*pair)


@pytest.mark.parametrize("name", NAMES)
def test_in_a_search_over_a_pipeline(name):
    X, y = data(name)
    model = getattr(gramian.linear_model, name)(random_state=0)
    grid = {f"{name.lower()}__optimizer": ["sgd", "adam"]}
    search = GridSearchCV(make_pipeline(PolynomialFeatures(1), clone(model)), grid, cv=2).fit(X, y)
    assert search.best_score_ > 0.3
    assert_array_equal(pickle.loads(pickle.dumps(search)).predict(X), search.predict(X))
    assert b"linear_model._" not in pickle.dumps(search)
