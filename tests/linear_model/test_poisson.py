import numpy as np
import pytest
import sklearn.linear_model
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import mean_poisson_deviance
from sklearn.utils.estimator_checks import parametrize_with_checks

from gramian.linear_model import PoissonRegressor
from support.optimality import SHAPES, assert_stationary, problem


def counted(shape):
    X, signals = problem(shape)
    return X, np.floor(np.exp(signals[:, 0]))


@parametrize_with_checks([PoissonRegressor()])
def test_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("alpha", [1e-3, 1])
@pytest.mark.parametrize("shape", SHAPES)
def test_optimal(shape, alpha, rng):
    X, y = counted(shape)
    weights = rng.integers(0, 4, len(y))
    model = PoissonRegressor(alpha=alpha, tol=1e-7).fit(X, y, weights)
    expected = model.predict(X)
    assert_stationary(X, weights * (expected - y) / weights.sum(), model.coef_, 0, alpha)
    deviance = mean_poisson_deviance(y, expected, sample_weight=weights)
    value = (deviance + alpha * model.coef_ @ model.coef_) / 2
    assert model.objective_history_[-1] == pytest.approx(value)


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_agrees_with_scikit_learn(fit_intercept, rng):
    X, y = counted("tall")
    weights = rng.random(len(y))
    options = {"alpha": 0.2, "fit_intercept": fit_intercept, "solver": "newton-cholesky"}
    ours = PoissonRegressor(**options).fit(X, y, weights)
    peer = sklearn.linear_model.PoissonRegressor(tol=1e-10, **options).fit(X, y, weights)
    assert_allclose(ours.coef_, peer.coef_, atol=1e-6, strict=True)
    assert_allclose(ours.intercept_, peer.intercept_, atol=1e-6, strict=True)
    assert ours.score(X, y, weights) == pytest.approx(peer.score(X, y, weights))


@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_units_do_not_matter_without_a_penalty(unit):
    (X, y), (rescaled, _) = counted("tall"), counted("badly scaled")
    found = PoissonRegressor(alpha=0).fit(rescaled, y * unit).predict(rescaled)
    assert_allclose(found, PoissonRegressor(alpha=0).fit(X, y).predict(X) * unit, rtol=1e-5)


def test_zero_counts_predict_zero():
    X, y = counted("tall")
    model = PoissonRegressor(warm_start=True).fit(X, y, y == 0)
    assert_array_equal(model.predict(X), 0)
    assert model.score(X, 0 * y) == 1
    assert_allclose(model.fit(X, y).coef_, PoissonRegressor().fit(X, y).coef_)


def test_negative_counts_are_refused():
    with pytest.raises(ValueError, match="count cannot be -1"):
        PoissonRegressor().fit([[0], [1]], [1, -1])


def test_a_warm_start_at_the_optimum_stays_there():
    X, y = counted("tall")
    assert PoissonRegressor(warm_start=True).fit(X, y).fit(X, y).n_iter_ == 1
