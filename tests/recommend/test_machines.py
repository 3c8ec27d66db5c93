import pickle

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.utils.estimator_checks import check_estimator

import gramian
from gramian._native import kernels
from gramian.linear_model import LinearRegression, LogisticRegression
from gramian.recommend import FactorizationMachineClassifier as Classifier
from gramian.recommend import FactorizationMachineRegressor as Regressor

both = pytest.mark.parametrize("Model", [Regressor, Classifier])


def pairs(x, factors):
    return np.einsum("ij,jl,il->i", x, np.triu(factors @ factors.T, 1), x)


def planted(Model, rows=400, columns=8):
    """Half of the columns are mostly zeros, and one has a few."""
    g = np.random.default_rng(0)
    x = g.normal(size=(rows, columns))
    x[:, ::2] *= g.random((rows, columns // 2)) < 0.3
    x[::5, 1] = 0
    y = pairs(x, g.normal(size=(columns, 2))) + x[:, 0] + 0.3 * g.normal(size=rows)
    return x, y if Model is Regressor else y > 0


def scores(model, x):
    return getattr(model, "decision_function", model.predict)(x)


def one_hot(users, items):
    columns = np.c_[users, users.max() + 1 + items].ravel()
    return scipy.sparse.csr_array((np.ones(len(columns)), columns, 2 * np.arange(len(users) + 1)))


@both
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learn_checks(Model):
    check_estimator(Model())


@pytest.mark.parametrize("n_factors", [0, 1, 5, 8, 11])
def test_prediction_is_the_documented_formula(n_factors):
    x, y = planted(Regressor)
    model = Regressor(n_factors).fit(x, y)
    d = x - model.offset_
    expected = model.intercept_ + d @ model.coef_ + pairs(d, model.factors_)
    assert model.factors_.shape == (8, n_factors)
    assert_allclose(model.predict(x), expected, atol=1e-12)
    assert_allclose(model.predict(scipy.sparse.csc_array(x)), expected, atol=1e-12)


def test_without_factors_it_is_ridge_regression():
    g = np.random.default_rng(0)
    x = g.normal(size=(60, 10))
    x = (x - x.mean(0)) / x.std(0)
    y = x @ g.normal(size=10) + 3 * g.normal(size=60)
    model = Regressor(0, tol=1e-14).fit(x, y)
    residuals = y - model.predict(x)
    penalties = x.T @ residuals / model.coef_
    assert_allclose(penalties, penalties[0], rtol=1e-4)
    # The evidence is stationary in the noise and in the prior.
    compliance = 1 / (60 + penalties[0])
    noise = residuals @ residuals / (60 - 10 * 60 * compliance)
    prior = np.mean(model.coef_**2) + noise * compliance
    assert_allclose(penalties[0], noise / prior, rtol=1e-4)


def test_the_free_energy_falls():
    x, y = planted(Regressor)
    [(_, _, history)] = kernels.fit_machines(x, y[None], None, False, 8, 0, 1e-5, 1000, None)[-1]
    assert np.diff(history).max() < 0


def test_recovers_planted_interactions():
    g = np.random.default_rng(0)
    x, factors = g.normal(size=(1500, 20)), g.normal(size=(20, 3))
    found = Regressor().fit(x, pairs(x, factors) + g.normal(size=1500)).factors_
    assert np.abs(np.triu(found @ found.T - factors @ factors.T, 1)).max() < 0.15


@pytest.mark.parametrize("n_factors", [8, 32])
def test_completes_a_low_rank_matrix(n_factors):
    g = np.random.default_rng(0)
    (users, items), (a, b) = g.integers(200, size=(2, 6000)), g.normal(size=(2, 200, 2))
    x, y = one_hot(users, items), (a[users] * b[items]).sum(1)
    model = Regressor(n_factors).fit(x[:4000], y[:4000] + 0.3 * g.normal(size=4000))
    assert root_mean_squared_error(y[4000:], model.predict(x[4000:])) < 0.25


def test_linear_data_is_not_overfitted():
    g = np.random.default_rng(0)
    x = g.normal(size=(3000, 20))
    y = x.sum(1) + 2 * g.normal(size=3000)
    ours, line = (m.fit(x[:200], y[:200]) for m in (Regressor(), LinearRegression()))
    assert ours.score(x[200:], y[200:]) > line.score(x[200:], y[200:]) - 0.005
    ours, line = (m.fit(x[:200], y[:200] > 0) for m in (Classifier(), LogisticRegression()))
    losses = [log_loss(y[200:] > 0, m.predict_proba(x[200:])) for m in (ours, line)]
    assert losses[0] < 1.05 * losses[1]


def test_several_classes_that_no_line_separates():
    x = np.random.default_rng(0).normal(size=(1500, 3))
    y = np.array(list("abc"))[(x * np.roll(x, 1, axis=1)).argmax(1)]
    model = Classifier().fit(x[:1000], y[:1000])
    assert model.factors_.shape == (3, 3, 8)
    assert model.score(x[1000:], y[1000:]) > 0.9
    assert_allclose(model.predict_proba(1e3 * x).sum(1), 1)


def test_separable_classes_with_heavy_weights_settle():
    x, y = planted(Classifier, rows=30)
    assert Classifier().fit(x, y, np.full(30, 100)).score(x, y) == 1


def test_movielens(data_dir):
    with np.load(data_dir / "ratings/movielens_latest_small.npz") as data:
        x, y = one_hot(data["user"], data["item"]), data["rating"]
    test, train = np.split(np.random.default_rng(0).permutation(len(y)), [len(y) // 10])
    model = Regressor().fit(x[train], y[train])
    assert root_mean_squared_error(y[test], model.predict(x[test])) < 0.86


@both
def test_units_of_the_columns_do_not_matter(Model):
    x, y = planted(Model)
    expected = scores(Model().fit(x, y), x)
    moved = x * np.logspace(-100, 100, 8)
    moved[:, 3] = 1.7e9 + 100 * x[:, 3]
    assert_allclose(scores(Model().fit(moved, y), moved), expected, atol=1e-6)


@pytest.mark.parametrize(("unit", "level"), [(1e-100, 0), (1e100, 0), (100, 1.7e9)])
def test_units_of_the_target_do_not_matter(unit, level):
    x, y = planted(Regressor)
    found = Regressor().fit(x, level + unit * y).predict(x)
    assert_allclose((found - level) / unit, Regressor().fit(x, y).predict(x), atol=1e-6)


@both
@pytest.mark.parametrize(
    "form", [np.asfortranarray, np.float32, scipy.sparse.csr_array, scipy.sparse.coo_matrix]
)
def test_formats_agree(Model, form):
    x, y = planted(Model)
    x = x.astype(np.float32).astype(np.float64)
    assert_allclose(scores(Model().fit(form(x), y), x), scores(Model().fit(x, y), x), atol=1e-8)


@both
def test_weights_are_repeats(Model):
    x, y = planted(Model)
    counts = np.arange(len(y)) % 4
    expected = scores(Model().fit(x.repeat(counts, 0), y.repeat(counts)), x)
    wild = np.where(counts[:, None], x, 1e30)
    assert_allclose(scores(Model().fit(wild, y, counts), x), expected, atol=1e-8)


def test_weights_that_sum_to_one_keep_the_rows_count():
    x, y = planted(Regressor)
    assert_allclose(Regressor().fit(x, y, 1 / len(y)).coef_, Regressor().fit(x, y).coef_)


def test_constants_and_empty_rows():
    x, y = planted(Regressor)
    x[:, 2], x[:7], x[:, 3] = 0, 0, 5
    model = Regressor().fit(x, y)
    assert not model.coef_[2:4].any()
    assert not model.factors_[2:4].any()
    assert_allclose(Regressor().fit(x, np.full(len(y), 3.0)).predict(x), 3)
    assert_allclose(Regressor().fit(scipy.sparse.csr_array(x.shape), y).predict(x), y.mean())


@both
def test_any_thread_count_gives_the_same_bits(Model):
    g = np.random.default_rng(0)
    x = scipy.sparse.hstack([one_hot(*g.integers(300, size=(2, 9000))), g.normal(size=(9000, 2))])
    y, before, found = x.tocsr()[:, [-1, -2]].toarray().prod(1) > 0, gramian.get_num_threads(), []
    try:
        for threads in (1, 3):
            gramian.set_num_threads(threads)
            found.append(scores(Model(tol=1e-2, random_state=1).fit(x, y), x))
    finally:
        gramian.set_num_threads(before)
    assert_array_equal(*found)


def test_trouble_is_named_and_changes_nothing():
    x, y = planted(Regressor)
    model = Regressor().fit(x, y)
    before = pickle.dumps(model)
    assert b"_machines" not in before
    with pytest.raises(ValueError, match="y contains NaN"):
        model.fit(x[:, :3], y * np.nan)
    assert pickle.dumps(model) == before
    model.factors_ = model.factors_[1:]
    with pytest.raises(ValueError, match="factors_ do not fit"):
        model.predict(x)
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        Regressor(max_iter=2).fit(x, y)


def test_verbose_shows_progress(capsys):
    Regressor(verbose=True).fit(*planted(Regressor))
    assert "objective" in capsys.readouterr().err


@pytest.mark.parametrize("unit", [1e-300, 100.5, 1e306])
def test_the_scale_of_weights_that_are_not_counts_changes_nothing(unit):
    x, y = planted(Regressor)
    weights = np.linspace(0.5, 1.5, len(y))
    expected = Regressor().fit(x, y, weights).predict(x)
    assert_allclose(Regressor().fit(x, y, weights * unit).predict(x), expected, atol=1e-8)


def test_a_generator_seeds_the_factors():
    x, y = planted(Regressor)
    a, b, c = (Regressor(random_state=np.random.default_rng(s)).fit(x, y) for s in (0, 0, 1))
    assert_array_equal(a.factors_, b.factors_)
    assert (a.factors_ != c.factors_).any()
