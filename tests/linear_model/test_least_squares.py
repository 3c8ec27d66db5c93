"""LinearRegression, Ridge and RidgeClassifier."""

import pickle

import numpy as np
import pytest
import scipy.optimize
import scipy.sparse
import sklearn.linear_model
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from gramian.linear_model import LinearRegression, Ridge, RidgeClassifier
from support.regression import MATRICES, layout, problem, violation


@parametrize_with_checks([LinearRegression(), Ridge(), RidgeClassifier()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("intercept", "weighted"), [(True, False), (True, True), (False, True)])
@pytest.mark.parametrize("positive", [False, True])
@pytest.mark.parametrize("alpha", [0, 0.7])
@pytest.mark.parametrize("kind", MATRICES)
def test_the_fit_is_optimal(kind, alpha, positive, intercept, weighted, rng):
    X, y, weights = problem(kind, rng, weighted)
    model = Ridge(alpha) if alpha else LinearRegression()
    model.set_params(fit_intercept=intercept, positive=positive).fit(X, y, weights)
    l2 = alpha / (weights.sum() if weighted else len(y))
    level = model.intercept_ if intercept else None
    limit = 1e-5 if model.solver_ == "lsqr" else 1e-6 if positive else 1e-11
    assert violation(X, y, weights, model.coef_, level, l2=l2, positive=positive) < limit


@pytest.mark.parametrize(
    ("kind", "method"),
    [
        ("tall", "cholesky"),
        ("dependent", "pivoted-cholesky"),
        ("tiny", "qr"),
        ("wide", "dual-cholesky"),
        ("wide dependent", "qr"),
        ("large sparse", "lsqr"),
    ],
)
def test_the_method_suits_the_data(kind, method, rng):
    assert LinearRegression().fit(*problem(kind, rng)).solver_ == method


@pytest.mark.parametrize("kind", ["tiny", "tall", "sparse", "wide", "dependent", "wide dependent"])
def test_the_shortest_solution_its_rank_and_singular_values(kind, rng):
    X, y, _ = problem(kind, rng)
    model = LinearRegression().fit(X, y)
    coef, _, rank, values = np.linalg.lstsq(X - X.mean(axis=0), y - y.mean(), rcond=1e-10)
    assert_allclose(model.coef_, coef, atol=1e-11)
    assert model.rank_ == rank
    if isinstance(X, np.ndarray):
        assert_allclose(model.singular_, values, atol=1e-11 * values[0])


def test_positive_is_nonnegative_least_squares(rng):
    X, y, _ = problem("correlated", rng)
    y = y + 2 * X[:, 0]
    model = LinearRegression().fit(X, y).set_params(positive=True, fit_intercept=False).fit(X, y)
    coef, distance = scipy.optimize.nnls(X, y)
    assert_allclose(model.coef_, coef, atol=1e-9)
    assert_allclose(model.objective_history_[-1], distance**2)
    assert not hasattr(model, "rank_")


@pytest.mark.parametrize("positive", [False, True])
def test_each_target_may_have_its_own_alpha(positive, rng):
    X, Y, alphas = rng.normal(size=(30, 4)), rng.normal(size=(30, 3)), np.array([5, 0.1, 5])
    model = Ridge(alphas, positive=positive).fit(X, Y)
    for k, alpha in enumerate(alphas):
        alone = Ridge(alpha, positive=positive).fit(X, Y[:, k])
        assert_allclose(model.predict(X)[:, k], alone.predict(X))
    for bad in (alphas[:2], -alphas):
        with pytest.raises(ValueError, match="alpha"):
            Ridge(bad).fit(X, Y)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(
    ("ours", "shape", "values"),
    [
        *((kind, shape, 9) for kind in (LinearRegression, Ridge) for shape in [(), (1,), (3,)]),
        (RidgeClassifier, (), 2),
        (RidgeClassifier, (), 4),
        (RidgeClassifier, (3,), 2),
    ],
)
def test_results_are_scikit_learns(ours, shape, values, intercept, dtype, rng):
    X, y = rng.normal(size=(40, 4)).astype(dtype), rng.integers(values, size=(40, *shape))
    options = {"fit_intercept": intercept}
    if ours is RidgeClassifier:
        options["class_weight"] = "balanced"
    model = ours(**options).fit(X, y)
    peer = getattr(sklearn.linear_model, ours.__name__)(**options).fit(X, y)
    assert layout(model) | {"n_iter_": 0} == layout(peer) | {"n_iter_": 0}
    assert_allclose(model.coef_, peer.coef_, atol=1e-5)
    assert_allclose(model.predict(X), peer.predict(X), atol=1e-5, strict=True)


def test_a_small_column_counts_beside_a_large_one(rng):
    X = rng.normal(size=(200, 2)) * [1e7, 1]
    assert_allclose(LinearRegression().fit(X, X @ [1e-7, 3]).coef_, [1e-7, 3], rtol=1e-12)


def test_unscaled_sparse_ridge_is_dense_ridge(rng):
    scales = np.logspace(0, 5, 30)
    X = rng.normal(size=(200, 30)) * scales
    y = X @ (1 / scales)
    coef = Ridge().fit(scipy.sparse.csr_array(X), y).coef_
    assert coef[0] == pytest.approx(0.9941, abs=1e-4)
    assert_allclose(coef, Ridge().fit(X, y).coef_, rtol=1e-9)


@pytest.mark.parametrize("positive", [False, True])
@pytest.mark.parametrize("rows", [200, 3000])
def test_rounding_noise_is_not_a_feature(rows, positive, rng):
    X = np.column_stack([rng.normal(size=rows), rng.dirichlet([1, 1, 1], rows).sum(1)])
    model = LinearRegression(positive=positive).fit(X, 2 * X[:, 0] + rng.normal(size=rows))
    assert model.coef_[0] == pytest.approx(2, abs=0.2)
    assert model.coef_[1] == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("rows", [200, 3000])
def test_a_rounded_sum_of_columns_is_dependent(rows, rng):
    start, duration = 1.7e9 + 1e5 * rng.random(rows), 1e3 * rng.random(rows)
    y = 3e-3 * duration + 0.1 * rng.normal(size=rows)
    model = LinearRegression().fit(np.column_stack([start, duration, start + duration]), y)
    pair = LinearRegression().fit(np.column_stack([start, duration]), y).coef_
    assert model.rank_ == 2
    assert_allclose(model.coef_, np.linalg.pinv([[1, 0, 1], [0, 1, 1]]) @ pair, rtol=1e-6)


def test_coefficients_that_cancel_stay_in_float64(rng):
    X = rng.dirichlet([1, 1, 1], 200).astype(np.float32)
    y = X[:, 0] + rng.normal(size=200)
    exact = LinearRegression().fit(X.astype(np.float64), y).predict(X)
    assert_allclose(LinearRegression().fit(X, y).predict(X), exact, atol=1e-4)


def test_stopping_short_warns(rng):
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model = Ridge(max_iter=2).fit(*problem("large sparse", rng))
    assert_array_equal(model.n_iter_, [2])


@pytest.mark.parametrize("kind", [LinearRegression, Ridge, RidgeClassifier])
def test_a_failed_fit_changes_nothing(kind, rng):
    X, y = rng.normal(size=(20, 3)), np.arange(20) % 2
    fresh, fitted = kind(), kind().fit(X, y)
    before = pickle.dumps(fitted)
    for model in (fresh, fitted):
        with pytest.raises(ValueError, match="NaN"):
            model.fit(np.full((20, 2), np.nan), y + 5)
    assert pickle.dumps(fitted) == before
    with pytest.raises(NotFittedError):
        fresh.predict(X)


def test_balance_passes_over_a_class_without_weight(rng):
    X, y = rng.normal(size=(30, 2)), np.arange(30) % 3
    model = RidgeClassifier(class_weight="balanced").fit(X, y, y < 2)
    alone = RidgeClassifier(class_weight="balanced").fit(X[y < 2], y[y < 2])
    assert_allclose(model.coef_[1], alone.coef_)


def test_a_search_over_a_pipeline_pickles(rng):
    X, y, _ = problem("tiny", rng)
    search = GridSearchCV(make_pipeline(Ridge()), {"ridge__alpha": [1e-3, 1e3]}, cv=2).fit(X, y)
    assert pickle.loads(pickle.dumps(search)).score(X, y) > 0.99


@pytest.mark.parametrize("arrange", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("weighted", [False, True])
def test_one_hot_columns_get_the_shortest_solution_without_qr(arrange, weighted, rng):
    codes = [np.eye(k)[rng.integers(k, size=20000)] for k in (3, 7, 12)]
    x = np.column_stack([*codes, 100 * rng.normal(size=20000), np.full(20000, 5.0)])
    y = x @ rng.normal(size=(x.shape[1], 2)) + rng.normal(size=(20000, 2))
    weights = rng.uniform(0.5, 2, 20000) if weighted else np.ones(20000)
    model = LinearRegression().fit(arrange(x), y, weights if weighted else None)
    centred = [(a - np.average(a, 0, weights)) * np.sqrt(weights)[:, None] for a in (x, y)]
    expected, _, rank, _ = np.linalg.lstsq(*centred, rcond=1e-10)
    assert (model.solver_, model.rank_) == ("pivoted-cholesky", rank)
    assert_allclose(model.coef_, expected.T, atol=1e-10)
    residuals = (model.predict(x) - y).T
    assert_allclose(residuals @ weights, 0, atol=1e-7)
    deviations = np.sqrt(residuals**2 @ weights / (weights.sum() - rank - 1))
    assert_allclose([table.residual_deviation for table in model.summary()], deviations)


def test_lsqr_keeps_its_falling_objective(rng):
    x, y, _ = problem("large sparse", rng)
    model = Ridge().fit(x, y)
    history = model.objective_history_
    assert len(history) == model.n_iter_[0]
    assert (np.diff(history) <= 0).all()
    assert_allclose(history[-1], np.sum((model.predict(x) - y) ** 2) + model.coef_ @ model.coef_)
