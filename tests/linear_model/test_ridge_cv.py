"""RidgeCV's leave-one-out errors are those of refitting without each row, in any units."""

import pickle

import numpy as np
import pytest
import scipy.sparse
import sklearn
import sklearn.linear_model
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import LinAlgWarning
from sklearn.model_selection import GroupKFold
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_limits

from gramian.linear_model import Ridge, RidgeCV

ALPHAS = [0.01, 1.0, 30.0]
FORMS = [np.asarray, scipy.sparse.csr_array]


@parametrize_with_checks([RidgeCV()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def problem(rng, rows, columns, targets=()):
    x = rng.standard_normal((rows, columns)) * (rng.random((rows, columns)) < 0.7)
    signal = x @ rng.standard_normal((columns, *targets))
    return x, 3 + signal + rng.standard_normal(signal.shape) * rng.uniform(0, 3, targets)


def assert_like_refits(x, y, alphas=ALPHAS, weights=None, form=np.asarray, rtol=1e-6):
    model = RidgeCV(alphas, scoring="neg_mean_squared_error", store_cv_results=True)
    model.fit(form(x), y, weights)
    full = np.ones(len(y)) if weights is None else weights
    expected = [
        [Ridge(alpha).fit(x, y, full * keep).predict(x[~keep])[0] for alpha in alphas]
        for keep in ~np.eye(len(y), dtype=bool)
    ]
    assert_allclose(model.cv_results_, expected, rtol=rtol, atol=rtol * y.std())
    final = Ridge(model.alpha_).fit(x, y, weights)
    assert_allclose(model.predict(x), final.predict(x), rtol=rtol, atol=rtol * y.std())


@pytest.mark.parametrize("shape", [(450, 6), (12, 11), (15, 40)])
@pytest.mark.parametrize("targets", [(), (1,), (3,)])
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("is_weighted", "options"),
    [
        (False, {}),
        (True, {"alpha_per_target": True}),
        (True, {"fit_intercept": False}),
        (True, {"scoring": "r2"}),
    ],
)
def test_results_are_scikit_learns(shape, targets, form, is_weighted, options, rng):
    x, y = problem(rng, *shape, targets)
    weights = rng.uniform(0.5, 3, len(y)) if is_weighted else None
    ours = RidgeCV(ALPHAS, store_cv_results=True, **options).fit(form(x), y, weights)
    theirs = sklearn.linear_model.RidgeCV(**ours.get_params()).fit(x, y, weights)
    for name in "alpha_", "best_score_", "coef_", "intercept_", "cv_results_":
        found, expected = getattr(ours, name), getattr(theirs, name)
        assert_allclose(np.squeeze(found), np.squeeze(expected), 1e-6, 1e-9, err_msg=name)
        assert name in ("alpha_", "best_score_") or np.shape(found) == np.shape(expected)


@pytest.mark.parametrize("shape", [(40, 5), (12, 30)])
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("offset", [0, 1.7e9])
def test_badly_scaled_columns(shape, form, offset, rng):
    x, y = problem(rng, *shape)
    x[:, :3] *= [1e7, 1e-4, 1e3]
    x[:, 0] += offset
    assert_like_refits(x, y, form=form)


@pytest.mark.parametrize("unit", [1, 1e6])
def test_dependent_columns_and_a_wide_range_of_alphas(unit, rng):
    x, y = problem(rng, 30, 3)
    x = np.c_[x, x[:, 0] + x[:, 1], np.full(30, 0.1)] * unit
    assert_like_refits(x, y, [1e-5, 1, 1e6, 1e14])


def test_a_row_that_alone_decides_a_coefficient(rng):
    x, y = problem(rng, 30, 4)
    x[:, 3] = 1e8 * (np.arange(30) == 7)
    assert_like_refits(x, y, weights=rng.uniform(1, 2, 30))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("intercept", [True, False])
def test_many_levels_that_occur_once(form, intercept, rng):
    levels = np.r_[np.arange(70), 70 + np.arange(60) % 3]
    x = np.c_[np.eye(73)[levels], rng.standard_normal((130, 2)) * [1, 1e3]]
    y, weights, alphas = rng.standard_normal((130, 2)), rng.uniform(1, 2, 130), [1, 1e-10, 1e-5]
    weights[-1] = 0
    model = RidgeCV(alphas, fit_intercept=intercept, store_cv_results=True)
    model.fit(form(x), y, weights)
    for row in 0, 69:
        keep = np.arange(130) != row
        for alpha, found in zip(alphas, model.cv_results_[row].T, strict=True):
            refit = Ridge(alpha, fit_intercept=intercept).fit(x[keep], y[keep], weights[keep])
            assert_allclose(found, weights[row] * (y[row] - refit.predict(x)[row]) ** 2, 1e-3)
    assert model.best_score_ == pytest.approx(-model.cv_results_.mean((0, 1)).min())


def test_too_many_such_rows_give_a_warning(rng):
    with pytest.warns(LinAlgWarning, match="leverage"):
        RidgeCV().fit(1e8 * np.eye(80, 66), rng.standard_normal(80))


@pytest.mark.parametrize("shape", [(30, 4), (14, 12), (12, 30)])
def test_zero_weights_equal_dropped_rows(shape, rng):
    x, y = problem(rng, *shape)
    weights = (np.arange(len(y)) % 4 > 0) * 2.0
    assert_like_refits(x, y, weights=weights)
    x[0] = 1e12
    found, kept = RidgeCV(ALPHAS).fit(x, y, weights), weights > 0
    assert_allclose(found.coef_, RidgeCV(ALPHAS).fit(x[kept], y[kept], 2).coef_, atol=1e-10)


def test_a_splitter_gets_routed_groups(rng):
    x, y = problem(rng, 40, 5)
    with sklearn.config_context(enable_metadata_routing=True):
        ours, theirs = (
            kind(ALPHAS, cv=GroupKFold(3)).fit(x, y, groups=np.arange(40) % 5)
            for kind in (RidgeCV, sklearn.linear_model.RidgeCV)
        )
    assert ours.best_score_ == pytest.approx(theirs.best_score_)
    assert_allclose(ours.coef_, theirs.coef_)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alphas": [1, 0]}, r"alphas\[1\] == 0, must be > 0"),
        ({"alphas": [np.nan]}, "finite"),
        ({"alphas": []}, "one or more"),
        ({"cv": 2, "store_cv_results": True}, "incompatible"),
    ],
)
def test_errors_name_the_parameter(options, message, rng):
    with pytest.raises(ValueError, match=message):
        RidgeCV(**options).fit(*problem(rng, 10, 2))


def test_threads_and_pickling_change_no_bit(rng):
    x, y = problem(rng, 20_000, 20)
    with threadpool_limits(1):
        saved = pickle.dumps(RidgeCV().fit(x, y))
    with threadpool_limits(3):
        model = RidgeCV().fit(x, y)
    assert b"_ridge_cv" not in saved
    assert pickle.loads(saved).best_score_ == model.best_score_
    assert_array_equal(pickle.loads(saved).coef_, model.coef_)


@pytest.mark.parametrize("unit", [1, 1e-60, 1e60])
@pytest.mark.parametrize("kind", ["plain", "weighted", "outliers", "correlated", "fortran"])
@pytest.mark.parametrize("count", [3, 11])
def test_small_leverages_leave_nine_digits(unit, kind, count, rng):
    x, y = problem(rng, 6001, 19)
    weights = rng.integers(0, 3, len(y)) if kind == "weighted" else np.ones(len(y))
    if kind == "outliers":
        x[::500] *= 30
    if kind == "correlated":
        x[:, 1] = x[:, 0] + 1e-2 * x[:, 1]
    alphas = np.logspace(-2, 5, count)
    z = np.c_[np.ones(len(y)), x]
    expected = []
    for alpha in alphas:
        pulls = np.linalg.solve(z.T * weights @ z + np.diag([0] + [alpha] * 19), z.T * weights)
        expected.append(weights * ((y - z @ (pulls @ y)) / (1 - (z * pulls.T).sum(1))) ** 2)
    x = np.asarray(x, order="F" if kind == "fortran" else "C")
    model = RidgeCV(alphas * unit**3, store_cv_results=True).fit(x * unit, y, weights * unit)
    assert_allclose(model.cv_results_ / unit, np.transpose(expected), rtol=1e-8, atol=1e-10)
    assert_allclose(model.best_score_ / unit, -np.mean(expected, 1).min(), rtol=1e-9)
