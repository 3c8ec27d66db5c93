"""What holds for every model of a matrix with gaps."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_limits

from gramian.decomposition import (
    GeneralizedLowRank,
    GloVe,
    SharedFactorization,
    SoftImpute,
    SymmetricFactorization,
)

MODELS = SoftImpute, GeneralizedLowRank, GloVe, SharedFactorization, SymmetricFactorization


@pytest.fixture(params=MODELS)
def model(request):
    return request.param() if request.param is SoftImpute else request.param(3, tol=1e-2)


@pytest.fixture
def x(rng):
    u = rng.integers(0, 3, (30, 2))
    noisy = u @ u.T + rng.integers(0, 2, (30, 30))
    return np.where(rng.random((30, 30)) < 0.7, noisy, np.nan)


def fit(model, x):
    return model.fit({("a", "b"): x} if isinstance(model, SharedFactorization) else x)


def fitted_values(model, x):
    fit(model, x)
    if isinstance(model, GeneralizedLowRank):
        return model.embedding_ @ model.components_ * model.scale_ + model.mean_
    key = [("a", "b")] if isinstance(model, SharedFactorization) else []
    return model.estimate(*key, *np.ogrid[: np.shape(x)[0], : np.shape(x)[1]])


def stored(x):
    at = np.nonzero(~np.isnan(x))
    return scipy.sparse.coo_array((x[at], at), x.shape)


@parametrize_with_checks(
    [
        SoftImpute(),
        GeneralizedLowRank(2, alpha=2, tol=1e-2),
        GloVe(2, alpha=0.1),
        SymmetricFactorization(2, alpha=2, tol=1e-2),
    ]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_the_form_of_the_gaps_changes_nothing(model, x):
    before, expected = x.copy(), fitted_values(model, x)
    forms = [
        np.asfortranarray(x, np.float32),
        np.ma.array(np.nan_to_num(x), mask=np.isnan(x)),
        pd.DataFrame(x).astype("Int64"),
        pd.DataFrame(x).astype("Int64").astype(object),
        pd.DataFrame(x).astype(pd.SparseDtype(float, np.nan)),
        pl.DataFrame(x, nan_to_null=True),
        stored(x).tocsc(),
        stored(x).tocsr().astype(np.int32),
        scipy.sparse.coo_array((x.ravel(), np.indices(x.shape).reshape(2, -1))),
    ]
    for form in forms:
        assert_allclose(fitted_values(model, form), expected, atol=1e-9)
    assert_array_equal(x, before)


@pytest.mark.parametrize("unit", [1e-150, 1e150])
@pytest.mark.parametrize("kind", [each for each in MODELS if each is not GloVe])
def test_units_change_nothing(kind, x, unit):
    model = kind() if kind is SoftImpute else kind(3, alpha=0, tol=1e-2)
    assert_allclose(fitted_values(model, x * unit) / unit, fitted_values(model, x), atol=1e-4)


@pytest.mark.parametrize("kind", [SoftImpute, GeneralizedLowRank, SharedFactorization])
def test_an_offset_changes_nothing(kind, x):
    model = kind(tol=1e-2)
    assert_allclose(fitted_values(model, x + 1.7e9) - 1.7e9, fitted_values(model, x), atol=1e-3)


@pytest.mark.parametrize("alpha", [None, 0])
def test_degenerate_matrices_stay_finite(model, x, alpha):
    x[3] = x[:, 3] = np.nan
    x[:, 4] = 7
    if not isinstance(model, SoftImpute):
        model.set_params(n_components=40, alpha=alpha)
    for each in x, np.ones((4, 4)), np.array([[2.0]]), np.array([[np.nan, 1], [np.nan, np.nan]]):
        assert np.isfinite(fitted_values(model, each)).all()


def test_results_are_the_same_at_any_thread_count(model, rng):
    u = rng.random((200, 2))
    x = u @ u.T + 0.3 * rng.random((200, 200))
    with threadpool_limits(1):
        expected = fitted_values(model, x)
    assert_array_equal(fitted_values(model, x), expected)


def test_memory_follows_the_entries(model, rng):
    x = scipy.sparse.coo_array(
        (rng.random(3000), rng.integers(0, 20_000, (2, 3000))), (20_000,) * 2
    )
    model.set_params(alpha=0.6, tol=0.3)
    tracemalloc.start()
    fit(model, x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2e8  # half a byte for each place in the matrix


def test_a_short_fit_shows_progress_warns_and_pickles(model, x, capsys):
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        fit(model.set_params(max_iter=1, verbose=True), x)
    assert type(model).__name__ in capsys.readouterr().err
    assert pickle.loads(pickle.dumps(model)).alpha_ == model.alpha_


def test_a_failed_fit_changes_nothing(model, x):
    for bad, message in (x * np.nan, "X.* has no"), (x + np.inf, "infinity"):
        with pytest.raises(ValueError, match=message):
            fit(model, bad)
        assert vars(model) == vars(clone(model))
