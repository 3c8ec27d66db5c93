"""Lasso, ElasticNet, their paths and their cross-validated forms."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sklearn.linear_model
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit, TimeSeriesSplit
from sklearn.utils.estimator_checks import parametrize_with_checks

from gramian.linear_model import ElasticNet, ElasticNetCV, Lasso, LassoCV, enet_path, lasso_path
from support.regression import MATRICES, layout, problem, violation

EXACT = {"tol": 1e-12, "max_iter": 100_000}


@parametrize_with_checks([Lasso(), ElasticNet(), LassoCV(alphas=20), ElasticNetCV(alphas=20)])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("l1_ratio", "intercept", "weighted", "positive"),
    [
        (1, True, False, False),
        (1, False, True, False),
        (0.5, True, True, True),
        (0, True, True, False),
    ],
)
@pytest.mark.parametrize("kind", MATRICES)
def test_the_fit_is_optimal(kind, l1_ratio, intercept, weighted, positive, rng):
    X, y, weights = problem(kind, rng, weighted)
    l1, l2 = 1e-3 * l1_ratio, 1e-3 * (1 - l1_ratio)

    def objective(model):
        loss = np.average((y - model.predict(X)) ** 2, weights=weights) / 2
        return loss + l1 * np.abs(model.coef_).sum() + l2 * model.coef_ @ model.coef_ / 2

    options = {"l1_ratio": l1_ratio, "fit_intercept": intercept, "positive": positive}
    tight = ElasticNet(1e-3, tol=1e-12, **options).fit(X, y, weights)
    level = tight.intercept_ if intercept else None
    assert violation(X, y, weights, tight.coef_, level, l1, l2, positive) < 1e-6
    default = ElasticNet(1e-3, **options).fit(X, y, weights)
    assert objective(default) - objective(tight) <= default.dual_gap_ + 1e-9 * objective(tight)
    assert objective(default) <= (1 + 1e-4) * objective(tight)
    assert default.objective_history_[-1] == pytest.approx(objective(default))


@pytest.mark.parametrize(
    ("kind", "method"),
    [("tall", "gram"), ("wide", "working-sets"), ("large sparse", "working-sets")],
)
def test_the_method_suits_the_data(kind, method, rng):
    assert Lasso(0.01).fit(*problem(kind, rng)).solver_ == method


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(
    ("ours", "shape", "options"),
    [
        *(
            (kind, shape, {"alpha": 0.1})
            for kind, shape in [(Lasso, ()), (Lasso, (1,)), (ElasticNet, (3,))]
        ),
        (LassoCV, (), {"alphas": 4}),
        (ElasticNetCV, (), {"alphas": 4, "l1_ratio": [0.2, 0.9]}),
        (ElasticNetCV, (), {"alphas": [0.01, 0.1], "l1_ratio": [0.2, 0.9]}),
    ],
)
def test_results_are_scikit_learns(ours, shape, options, intercept, dtype, rng):
    X, y = rng.normal(size=(40, 4)).astype(dtype), rng.normal(size=(40, *shape))
    model = ours(fit_intercept=intercept, **options).fit(X, y)
    peer = getattr(sklearn.linear_model, ours.__name__)(fit_intercept=intercept, **options).fit(
        X, y
    )
    # The search is in float64 whatever X is.
    search = dict.fromkeys(["alpha_", "alphas_", "mse_path_"] if dtype == "float32" else [])
    assert layout(model) | search == layout(peer) | search
    assert_allclose(model.predict(X), peer.predict(X), atol=5e-3, strict=True)


SPLITS = {
    "count": 3,
    "shuffled": KFold(4, shuffle=True, random_state=0),
    "random": ShuffleSplit(2, random_state=0),
    "in time": TimeSeriesSplit(2),
    "overlapping": [(np.arange(40) % 30, np.arange(20, 40)), (np.arange(10, 40), np.arange(20))],
}


@pytest.mark.parametrize("kind", ["tall", "wide", "sparse"])
@pytest.mark.parametrize("cv", SPLITS)
def test_the_search_is_scikit_learns(cv, kind, rng):
    X, y, weights = problem(kind, rng, weighted=True)
    options = {"cv": SPLITS[cv], "l1_ratio": [0.3, 1], "alphas": 4, "eps": 0.05, **EXACT}
    model = ElasticNetCV(**options).fit(X, y, weights)
    peer = sklearn.linear_model.ElasticNetCV(**options).fit(X, y, weights)
    for name in ("alphas_", "mse_path_", "alpha_", "l1_ratio_", "coef_", "intercept_"):
        assert_allclose(getattr(model, name), getattr(peer, name), 1e-4, 1e-6, err_msg=name)


def test_groups_reach_the_splitter(rng):
    X, y, _ = problem("tiny", rng)
    groups, cv = np.arange(50) % 7, GroupKFold(3)
    with pytest.raises(ValueError, match="groups"):
        LassoCV(cv=cv).fit(X, y, groups=groups)
    with sklearn.config_context(enable_metadata_routing=True):
        routed = LassoCV(cv=cv).fit(X, y, groups=groups)
    assert_array_equal(routed.mse_path_, LassoCV(cv=cv.split(X, y, groups)).fit(X, y).mse_path_)


def test_a_fold_without_weight_has_no_say(rng):
    X, y, _ = problem("tiny", rng)
    model = LassoCV().fit(X, y, np.arange(50) < 40)
    assert model.alpha_ == pytest.approx(LassoCV(cv=4).fit(X[:40], y[:40]).alpha_)


def test_the_search_does_not_depend_on_units(rng):
    X, y, _ = problem("tiny", rng)
    assert_allclose(LassoCV().fit(X * 1e-10, y * 1e-10).coef_, LassoCV().fit(X, y).coef_)


@pytest.mark.parametrize("positive", [False, True])
@pytest.mark.parametrize("kind", ["tiny", "wide", "sparse"])
@pytest.mark.parametrize("ours", [lasso_path, enet_path])
def test_paths_are_scikit_learns(ours, kind, positive, rng):
    X, y, _ = problem(kind, rng)
    options = {"alphas": 6, "eps": 0.05, "positive": positive, "return_n_iter": True, **EXACT}
    alphas, coefs, gaps, sweeps = ours(X, y, **options)
    expected = getattr(sklearn.linear_model, ours.__name__)(X, y, **options)
    assert_allclose(alphas, expected[0], strict=True)
    assert_allclose(coefs, expected[1], atol=1e-5, strict=True)
    assert not coefs[:, 0].any()
    assert len(gaps) == len(sweeps) == 6


def test_a_path_for_several_targets_is_the_multi_task_one(rng):
    X, Y = rng.normal(size=(20, 3)), rng.normal(size=(20, 2))
    assert_allclose(
        lasso_path(X, Y, alphas=3)[1], sklearn.linear_model.lasso_path(X, Y, alphas=3)[1]
    )


@pytest.mark.parametrize(
    "options",
    [
        {"X_offset": 0},
        {"coef_init": [0]},
        {"alphas": [1, -1]},
        {"l1_ratio": 0},
        {"tol": -1},
        {"eps": 0},
    ],
    ids=str,
)
def test_a_path_refuses_an_argument_by_name(options, rng):
    with pytest.raises(ValueError, match=next(iter(options))):
        enet_path(*problem("tiny", rng)[:2], **options)


def test_a_warm_start_saves_sweeps_and_must_fit(rng):
    X, y, _ = problem("wide", rng)
    model = Lasso(1e-3, warm_start=True).fit(X, y)
    cold = model.n_iter_
    assert model.fit(X, y).n_iter_ < cold
    with pytest.raises(ValueError, match="warm_start"):
        model.fit(X[:, :3], y)
    assert_array_equal(model.sparse_coef_.toarray()[0], model.coef_)
    assert model.score(X, y) > 0.99


def test_stopping_short_warns(rng):
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        Lasso(1e-4, max_iter=1).fit(*problem("wide", rng))


@pytest.mark.parametrize("kind", [Lasso, LassoCV])
def test_verbose_shows_progress(kind, rng, capsys):
    X, y, _ = problem("tiny", rng)
    kind(verbose=True).fit(pd.DataFrame(X), y)
    assert "objective" in capsys.readouterr().err


def test_indices_may_have_64_bits():
    i = np.arange(40)
    X = scipy.sparse.csr_array((np.ones(40), (i, i % 4)))
    assert Lasso(1e-3).fit(X, i % 4).score(X, i % 4) > 0.99


@pytest.mark.parametrize("size", [1e-200, 1e200])
def test_the_size_of_y_does_not_matter(size, rng):
    X, y, _ = problem("tiny", rng)
    assert_allclose(Lasso(0.01 * size).fit(X, y * size).coef_ / size, Lasso(0.01).fit(X, y).coef_)
