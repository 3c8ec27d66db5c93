"""What the SGD estimators promise beyond their answer: state, refusals, stopping and seeds."""

import contextlib
import pickle

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from gramian.linear_model import SGDClassifier, SGDRegressor, _sgd_base

RNG = np.random.default_rng(0)
X = RNG.normal(size=(120, 4))
Y = X @ [1, 2, 3, 0] + RNG.normal(size=120)
LABELS = (X[:, :3] + 0.5 * RNG.normal(size=(120, 3))).argmax(axis=1)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"learning_rate": "pa1"}, "pa1"),
        ({"learning_rate": "pa2"}, "pa2"),
        ({"learning_rate": "optimal", "alpha": 0}, "alpha"),
        ({"penalty": "elasticnet", "l1_ratio": None}, "l1_ratio"),
        ({"optimizer": "lion"}, "optimizer"),
        ({"momentum": 1}, "momentum"),
        ({"batch_size": 0}, "batch_size"),
        ({"class_weight": {0: -1}}, "class_weight"),
        ({"early_stopping": True, "validation_fraction": 0.99}, "validation_fraction"),
    ],
)
def test_bad_parameters_are_refused_by_name(parameters, message):
    with pytest.raises(ValueError, match=message):
        SGDClassifier(**parameters).fit(X, LABELS)


@pytest.mark.parametrize("name", ["coef_init", "intercept_init"])
def test_bad_starting_points_are_refused_by_name(name):
    with pytest.raises(ValueError, match=f"{name} has shape"):
        SGDClassifier().fit(X, LABELS, **{name: np.ones((4, 3))})
    with pytest.raises(ValueError, match=f"{name} contains NaN"):
        SGDRegressor().fit(X[:, :1], Y, **{name: [np.nan]})


@pytest.mark.parametrize(
    ("parameters", "classes", "message"),
    [
        ({}, None, "needs `classes`"),
        ({}, [0, 1], "label 2"),
        ({}, [0], "1 class"),
        ({"class_weight": "balanced"}, [0, 1, 2], "balanced"),
        ({"early_stopping": True}, [0, 1, 2], "early_stopping"),
    ],
)
def test_a_refused_first_batch_leaves_no_trace(parameters, classes, message):
    model = SGDClassifier(**parameters)
    with pytest.raises(ValueError, match=message):
        model.partial_fit(X, LABELS, classes)
    assert vars(model) == model.get_params()


def test_classes_cannot_change():
    with pytest.raises(ValueError, match="earlier classes"):
        SGDClassifier().fit(X, LABELS).partial_fit(X, LABELS, [0, 1, 2, 3])


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
class TestFailureLeavesTheModel:
    @pytest.mark.parametrize("scale", [10, 1e3, 1e200])
    def test_divergence(self, method, scale):
        model = SGDRegressor(learning_rate="constant", random_state=0).fit(X, Y)
        before = pickle.dumps(model)
        with pytest.raises(ValueError, match="diverged"):
            getattr(model, method)(X * scale, Y)
        assert pickle.dumps(model) == before

    def test_interruption(self, method, monkeypatch):
        def interrupt(_):
            raise KeyboardInterrupt

        model = SGDClassifier().fit(X, LABELS).set_params(verbose=1)
        monkeypatch.setattr(_sgd_base, "progress_if", lambda *_: contextlib.nullcontext(interrupt))
        before = pickle.dumps(model)
        with pytest.raises(KeyboardInterrupt):
            getattr(model, method)(X, LABELS % 2)
        assert pickle.dumps(model) == before


@pytest.mark.parametrize("optimizer", ["sgd", "adam"])
def test_a_pickle_goes_on_as_the_original_does(optimizer, dtype):
    model = SGDClassifier(optimizer=optimizer, random_state=0).fit(X.astype(dtype), LABELS)
    copy = pickle.loads(pickle.dumps(model))
    for each in (model, copy):
        each.partial_fit(X.astype(dtype), LABELS)
    assert_array_equal(copy.coef_, model.coef_)
    assert model.coef_.dtype == dtype


def test_a_newer_state_is_refused_but_predicts():
    model = SGDRegressor().fit(X, Y)
    model.state_version_ += 1
    with pytest.raises(ValueError, match="newer Gramian"):
        model.partial_fit(X, Y)
    assert model.score(X, Y) > 0.8
    model.set_params(warm_start=True).fit(X, Y).partial_fit(X, Y)


@pytest.mark.parametrize("penalty", ["l2", "l1"])
@pytest.mark.parametrize("loss", ["log_loss", "softmax"])
def test_an_edit_between_batches_is_kept(loss, penalty):
    model = SGDClassifier(loss, penalty=penalty, random_state=0).fit(X, LABELS)
    model.coef_[1] *= -3
    model.intercept_[2] = 7
    coef, intercept = model.coef_.copy(), model.intercept_.copy()
    model.partial_fit(X[:1], LABELS[:1])
    assert_allclose(model.coef_, coef, atol=0.05)
    assert_allclose(model.intercept_, intercept, atol=0.05)


def test_partial_fit_starts_from_assigned_coefficients():
    model = SGDRegressor(learning_rate="constant", eta0=1e-9)
    model.coef_, model.intercept_ = np.arange(4.0), np.ones(1)
    assert_allclose(model.partial_fit(X, Y).coef_, np.arange(4), atol=1e-5)


@pytest.mark.parametrize("change", [{}, {"optimizer": "adam"}, {"loss": "softmax"}])
def test_a_new_method_starts_from_the_present_model(change):
    model = SGDClassifier(random_state=0).fit(X, LABELS)
    model.set_params(learning_rate="constant", **change)
    expected = SGDClassifier(**{**model.get_params(), "max_iter": 1, "tol": None})
    expected.fit(X, LABELS, model.coef_, model.intercept_)
    assert_array_equal(model.partial_fit(X, LABELS).coef_, expected.coef_)


def test_a_lower_penalty_frees_coefficients():
    model = SGDRegressor(penalty="l1", alpha=100, eta0=0.01, random_state=0).fit(X, Y)
    assert not model.coef_.any()
    assert model.set_params(alpha=1e-4).partial_fit(X, Y).coef_[:3].all()


def test_stopping_does_not_depend_on_units():
    small, large = (SGDRegressor(random_state=0).fit(X, Y * unit) for unit in (2.0**-30, 2.0**30))
    assert small.n_iter_ == large.n_iter_
    assert_allclose(small.coef_ * 2.0**60, large.coef_)


def test_running_out_of_epochs_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter") as caught:
        model = SGDClassifier(max_iter=2).fit(X, LABELS)
    assert len(caught) == 1
    assert (model.n_iter_, model.t_, model.objective_history_.shape) == (2, 241, (2,))


def test_early_stopping_ends_a_fit_that_overfits(rng):
    wide, labels = rng.normal(size=(200, 300)), rng.integers(0, 3, 200)
    late, early = (
        SGDClassifier("softmax", early_stopping=stops, random_state=0).fit(wide, labels)
        for stops in (False, True)
    )
    assert early.n_iter_ < late.n_iter_
    assert early.score(wide, labels) < 0.98 < late.score(wide, labels)


def test_validation_rows_have_weight_and_come_from_each_class():
    strata = np.repeat([0, 1, 2, 3], [100, 50, 50, 1])
    targets = _sgd_base.Targets([strata], 1.0 * (strata != 2), [None], (4,), strata)
    rows = _sgd_base._validation_rows(targets, 0.099, 0)
    assert np.bincount(strata[np.unique(rows)]).tolist() == [10, 5]


def test_seeds():
    def fit(seed):
        return SGDRegressor(random_state=seed).fit(X, Y).coef_.tolist()

    assert fit(1) == fit(np.int64(1)) != fit(2)
    assert fit(np.random.RandomState(1)) == fit(np.random.RandomState(1))
    assert fit(None) != fit(None)


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("loss", ["hinge", "softmax"])
def test_same_bits_on_any_thread_count(loss, form, rng):
    tall, labels = form(rng.normal(size=(10_000, 30))), rng.integers(0, 4, 10_000)
    found = set()
    for count in (1, 3):
        with threadpool_limits(count, user_api="gramian"):
            model = SGDClassifier(loss, max_iter=2, tol=None, random_state=0).fit(tall, labels)
        found.add(model.coef_.tobytes())
    assert len(found) == 1


@pytest.mark.parametrize(
    "form",
    [
        np.asfortranarray,
        np.ndarray.tolist,
        lambda x: x.astype(np.int32),
        lambda x: x.astype(">f8"),
        lambda x: np.repeat(x, 2, axis=1)[:, ::2],
        lambda x: x[::-1].copy()[::-1],
    ],
)
def test_any_layout(form):
    whole = np.round(10 * X)
    model = SGDRegressor(random_state=0)
    assert_allclose(model.fit(whole, Y).coef_, model.fit(form(whole), Y).coef_)


@pytest.mark.parametrize("kind", [SGDRegressor, SGDClassifier])
def test_a_sparsified_model_predicts_and_learns(kind):
    model = kind(penalty="l1", random_state=0).fit(X, LABELS)
    expected = model.predict(X)
    assert scipy.sparse.issparse(model.sparsify().coef_)
    assert_allclose(model.predict(X), expected, strict=True)
    assert_allclose(model.densify().predict(X), expected, strict=True)
    model.sparsify().partial_fit(X, LABELS)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("loss", ["log_loss", "softmax"])
def test_probabilities_far_from_the_data(loss, classes):
    model = SGDClassifier(loss, random_state=0).fit(X, LABELS % classes)
    assert np.isfinite(model.predict_log_proba(X * 1e4)).all()
    assert_allclose(model.predict_proba(X * 1e4).sum(axis=1), 1)
    assert_array_equal(model.predict_proba(X).argmax(axis=1), model.predict(X))


def test_verbose_shows_a_bar(capsys):
    SGDRegressor(verbose=1, max_iter=3, tol=None).fit(X, Y)
    assert "SGDRegressor: 3it" in capsys.readouterr().err
