import pickle

import numpy as np
import pytest
import sklearn.neural_network
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

import gramian.neural_network
from gramian.neural_network import MLPClassifier, MLPRegressor

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture
def curved(rng):
    X = rng.normal(size=(400, 3))
    return X, X[:, 0] * X[:, 1] + X[:, 2]


def regressor(**settings):
    quick = {"hidden_layer_sizes": 30, "learning_rate_init": 0.01, "max_iter": 100}
    return MLPRegressor(random_state=0, **quick | settings)


@parametrize_with_checks(
    [
        MLPClassifier(20, learning_rate_init=0.02, max_iter=40),
        MLPRegressor(hidden_layer_sizes=20, learning_rate_init=0.02, max_iter=40),
    ]
)
def test_conventions(estimator, check):
    check(estimator)


def test_mirrors_the_peer():
    assert gramian.neural_network.BernoulliRBM is sklearn.neural_network.BernoulliRBM
    for own in (MLPClassifier, MLPRegressor):
        assert own().get_params() == getattr(sklearn.neural_network, own.__name__)().get_params()


@pytest.mark.parametrize("solver", ["adam", "sgd", "lbfgs"])
@pytest.mark.parametrize(
    ("unit", "offset"), [(1e-100, 0), (1e100, 0), (1, 1.7e9), (np.array([1e6, 1, 1e-6]), 5)]
)
def test_units_do_not_matter(curved, solver, unit, offset):
    X, y = curved[0] * unit + offset, curved[1] * np.max(unit) + offset
    model = regressor(solver=solver).fit(X, y)
    assert model.score(X, y) > 0.95
    by_hand = np.maximum(X @ model.coefs_[0] + model.intercepts_[0], 0) @ model.coefs_[1]
    assert_allclose(by_hand[:, 0] + model.intercepts_[1], model.predict(X), atol=1e-4 * y.std())
    if solver == "lbfgs":
        assert model.loss_ == pytest.approx(np.mean((model.predict(X) - y) ** 2) / 2, rel=0.2)


def test_outputs_of_different_sizes_are_all_fitted(curved):
    X, y = curved[0], np.c_[1e6 * curved[1], 1e-6 * curved[0][:, 0]]
    assert regressor().fit(X, y).score(X, y) > 0.95


def test_large_counts(curved, rng):
    X, y = curved[0], rng.poisson(1e6 * np.exp(curved[0][:, 0] / 2))
    assert regressor(loss="poisson").fit(X, y).score(X, y) > 0.95


def test_float32(curved):
    X, y = (curved[0] + 1e4).astype("f4"), curved[1]
    model = regressor().fit(X, y)
    assert {a.dtype.name for a in [*model.coefs_, *model.intercepts_, model.predict(X)]} == {
        "float32"
    }
    assert model.score(X, y) > 0.95
    assert regressor().fit(X, y + 1.7e9).score(X, y + 1.7e9) > 0.95


def test_rounding_noise_is_no_signal(curved, rng):
    X, y = np.c_[curved[0], rng.dirichlet([1, 1, 1], 400).sum(1)], curved[1]
    assert np.abs(regressor().fit(X, y).coefs_[0]).max() < 10


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_wild_entry_does_not_flatten_its_column(curved, form):
    X, y = curved
    wild = X.copy()
    wild[5, 0], wild[6:9, 0] = 999, 0
    assert regressor().fit(form(wild), y).score(X, y) > 0.9
    wild[5, 0] = 1e6
    model = MLPClassifier(30, learning_rate_init=0.01, random_state=0).fit(form(wild), y > 0)
    assert model.score(X, y > 0) > 0.9


def test_a_wild_entry_does_not_erase_what_a_stream_taught(curved):
    X, y = curved[0], curved[1] > 0
    model = MLPClassifier(30, learning_rate_init=0.01, max_iter=60, random_state=0).fit(X, y)
    model.partial_fit(np.r_[X[:49], [[1e6, 0, 0]]], y[:50])
    assert model.score(X, y) > 0.9


def test_a_wild_target_is_no_divergence(curved):
    X, y = curved
    model = regressor(max_iter=1, shuffle=False).fit(X, y, np.full(400, 1e6))
    model.partial_fit(X, np.r_[y[:-1], 1e4])
    assert model.loss_ == pytest.approx(1e8 / 2 / 400, rel=0.01)


def test_a_flag_keeps_its_unit_beside_an_amount(curved, rng):
    flag, amount = rng.random(400) < 0.1, (rng.random(400) < 0.3) * rng.uniform(20, 40, 400)
    X, y = np.c_[flag, amount, curved[0]], 3 * flag + curved[0][:, 0]
    assert regressor(max_iter=30).fit(X, y).score(X, y) > 0.95


def test_a_constant_target(curved):
    assert_allclose(regressor().fit(curved[0], np.full(400, 1e6)).predict(curved[0]), 1e6, 1e-3)


def test_raw_housing(data_dir):
    with np.load(data_dir / "tabular" / "california_housing.npz") as file:
        X, y = file["X"], file["y"]
    model = MLPRegressor(max_iter=20, random_state=0).fit(X[::2], y[::2])
    assert model.score(X[1::2], y[1::2]) > 0.68


@pytest.mark.parametrize(
    "form", [np.asfortranarray, np.int32, np.ndarray.tolist, sparse.csr_matrix, sparse.csc_array]
)
def test_every_form_is_one_problem(rng, form):
    X = rng.integers(1, 200, (300, 9)) * (rng.random((300, 9)) < np.linspace(0, 1, 9)) * 1.0
    X[:, 8] += 1e6
    y = X[:, 3] - X[:, 6]
    expected = regressor(max_iter=5).fit(X, y).predict(X)
    assert_allclose(regressor(max_iter=5).fit(form(X), y).predict(form(X)), expected, atol=1e-6)


@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
def test_weights_equal_repeated_rows(curved, rng, solver):
    X, y, counts = 100 * curved[0][:60], 100 * curved[1][:60], rng.integers(3, size=60)
    expected = regressor(solver=solver, max_iter=9).fit(X.repeat(counts, 0), y.repeat(counts))
    model = regressor(solver=solver, max_iter=9)
    model.fit(np.where(counts[:, None], X, 1e30), y, counts)
    assert_allclose(model.predict(X), expected.predict(X), atol=1e-6)


def test_weights_count_in_batches_of_one():
    X, y = np.ones((100, 1)), np.arange(100) % 2
    model = regressor(solver="sgd", batch_size=1, learning_rate_init=1e-4).fit(X, y, 1 + 8 * y)
    assert model.predict(X[:1]) == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize("settings", [{}, {"solver": "sgd", "learning_rate": "invscaling"}])
def test_partial_fits_equal_epochs(curved, dtype, settings):
    X, y = (curved[0] * 50 + 1e4).astype(dtype), curved[1] * 1e3
    whole, model = (regressor(shuffle=False, max_iter=4, **settings) for _ in range(2))
    for _ in range(4):
        model = pickle.loads(pickle.dumps(model.partial_fit(X, y)))
    assert_array_equal(model.predict(X), whole.fit(X, y).predict(X))
    assert (model.loss_curve_, model.t_) == (whole.loss_curve_, whole.t_)


def test_a_stream_that_starts_with_one_row(curved):
    X, y = curved[0] * [1e6, 1, 1e-3] + [0, 1.7e9, 0], curved[1] * 1e3 + 1.7e9
    X[0, 0], y[0] = 0, 1.7e9 + 1e3 * curved[0][0, 2]
    model = regressor().partial_fit(X[:1], y[:1])
    for start in np.tile(np.arange(0, 400, 50), 25):
        model.partial_fit(X[start : start + 50], y[start : start + 50])
    assert model.score(X, y) > 0.95


def test_a_stream_of_single_rows(curved):
    X, y = curved[0] + 1.7e9, curved[1] + 1.7e9
    model = MLPRegressor(learning_rate_init=0.003, random_state=0)
    for i in range(400):
        model.partial_fit(X[i : i + 1], y[i : i + 1])
    assert model.score(X, y) > 0.85


def test_new_units_keep_the_function(curved):
    X, y = curved[0] * 100, curved[1] * 100
    model = regressor().fit(X, y)
    before = model.predict(X)
    model.set_params(learning_rate_init=1e-12).partial_fit(3 * X + 200, 3 * y + 100)
    assert_allclose(model.predict(X), before, atol=1e-6)


def test_warm_start_takes_the_users_weights(curved):
    X, y = curved[0] * 100 + 1e3, curved[1] * 100
    model = regressor(warm_start=True).fit(X, y)
    model.coefs_[0][1] = 0
    before = model.predict(X)
    model.set_params(learning_rate_init=1e-12, max_iter=1).fit(X, y)
    assert_allclose(model.predict(X), before, atol=1e-6)
    with pytest.raises(ValueError, match="cannot go on"):
        model.set_params(hidden_layer_sizes=5).fit(X, y)


def test_warm_start_trains_on_new_data(curved):
    X, y = curved
    model = regressor(warm_start=True, tol=1e-3, max_iter=500).fit(X, y)
    assert model.fit(X, -y).score(X, -y) > 0.95


def test_assigned_weights_are_checked(curved):
    model = regressor(max_iter=1).fit(*curved)
    model.coefs_ = [coef.tolist() for coef in model.coefs_]
    model.partial_fit(*curved).coefs_[0][0, 0] = np.nan
    with pytest.raises(ValueError, match="coefs_ or intercepts_ contain NaN"):
        model.partial_fit(*curved)
    model.intercepts_[0] = np.zeros(2)
    with pytest.raises(ValueError, match="intercepts_ must be"):
        model.partial_fit(*curved)


@pytest.mark.parametrize("classes", [2, 3])
def test_log_probabilities_do_not_underflow(curved, classes):
    X = curved[0]
    model = MLPClassifier(max_iter=2, random_state=0).fit(X, np.arange(400) % classes)
    assert_allclose(model.predict_log_proba(X), np.log(model.predict_proba(X)))
    assert -np.inf < model.predict_log_proba(X * 1e6).min() < -1e3


def test_tuples_of_parameters_are_checked_once(curved, monkeypatch):
    model = regressor(hidden_layer_sizes=(3, 2)).partial_fit(*curved)
    monkeypatch.setattr(MLPRegressor, "_validate_params", lambda _: 1 / 0)
    model.partial_fit(*curved)
    for unseen in [(3.0, 2), ([3], [2])]:
        with pytest.raises(ZeroDivisionError):
            model.set_params(hidden_layer_sizes=unseen).partial_fit(*curved)


def test_partial_fit_knows_its_classes(curved):
    X, model = curved[0][:4], MLPClassifier()
    with pytest.raises(ValueError, match="classes must be passed"):
        model.partial_fit(X, list("abab"))
    for _ in range(30):
        model.partial_fit(X, list("cccc"), classes=list("cab"))
    assert model.predict(X).tolist() == list("cccc")
    with pytest.raises(ValueError, match="classes not in"):
        model.partial_fit(X, list("abcd"))
    assert not hasattr(MLPClassifier(solver="lbfgs"), "partial_fit")


@pytest.mark.parametrize("rate", [3, 1e3])
def test_divergence_raises_and_changes_nothing(curved, dtype, rate):
    X, y = curved[0].astype(dtype), curved[1]
    model = regressor(solver="sgd", warm_start=True, max_iter=20).fit(X, y)
    before = pickle.dumps(model.set_params(learning_rate_init=rate))
    with pytest.raises(ValueError, match="diverged"):
        model.fit(X, y)
    assert pickle.dumps(model) == before


@pytest.mark.parametrize("settings", [{"max_iter": 2}, {"solver": "lbfgs", "max_fun": 3}])
def test_stopping_short_warns(curved, settings):
    with pytest.warns(ConvergenceWarning):
        assert regressor(**settings).fit(*curved).n_iter_ <= 3


def test_bad_input_is_named(curved):
    X, y = curved
    model = regressor(max_iter=1).fit(X, y)
    with pytest.raises(ValueError, match="hidden_layer_sizes"):
        regressor(hidden_layer_sizes=(3, 0)).fit(X, y)
    with pytest.raises(ValueError, match="zeros and ones"):
        MLPClassifier().fit(X, 1 + (X > 0))
    with pytest.raises(ValueError, match="negative"):
        regressor(loss="poisson").fit(X, y)
    with pytest.raises(ValueError, match="NaN or infinity"):
        model.predict(np.where(X > 2, -np.inf, X))
    model.coefs_[1] = model.coefs_[1][:-1]
    with pytest.raises(ValueError, match="do not fit"):
        model.predict(X)
