import pickle

import numpy as np
import pytest
import sklearn
import sklearn.linear_model
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from gramian.linear_model import LogisticRegression, LogisticRegressionCV
from support.optimality import SHAPES, assert_stationary, labelled

peer_may_warn = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::UserWarning")


def slopes_of(model, X, y):
    errors = model.predict_proba(X) - (y[:, None] == model.classes_)
    return errors[:, -len(model.coef_) :]


@pytest.fixture
def timestamps(rng):
    z = rng.normal(size=(500, 2))
    y = rng.random(500) < expit(z @ [1, 2])
    return z, np.c_[1.7e9 + 1e7 * z[:, 0], z[:, 1]], y


@parametrize_with_checks([LogisticRegression(), LogisticRegressionCV(Cs=2, cv=2, tol=1e-8)])
def test_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("shape", SHAPES)
def test_optimal(shape, classes, l1_ratio, rng):
    X, y = labelled(shape, classes)
    weights = rng.integers(0, 4, len(y))
    model = LogisticRegression(C=2, l1_ratio=l1_ratio, tol=1e-7).fit(X, y, weights)
    l1, l2 = l1_ratio / 2, (1 - l1_ratio) / 2
    assert_stationary(X, weights[:, None] * slopes_of(model, X, y), model.coef_, l1, l2)
    loss = -weights @ model.predict_log_proba(X)[np.arange(len(y)), y]
    value = loss + l1 * abs(model.coef_).sum() + l2 * (model.coef_**2).sum() / 2
    assert model.objective_history_[-1] == pytest.approx(value)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("shape", ["tall", "sparse", "correlated", "badly scaled"])
def test_optimal_without_a_penalty(shape, classes):
    X, y = labelled(shape, classes)
    model = LogisticRegression(C=np.inf).fit(X, y)
    assert_stationary(X, slopes_of(model, X, y), model.coef_, 0, 0)


@pytest.mark.parametrize(
    ("shape", "classes", "l1_ratio", "method"),
    [
        ("tall", 2, 0, "newton-cholesky"),
        ("large sparse", 2, 0, "newton-cg"),
        ("tall", 2, 1, "proximal-newton"),
        ("large sparse", 3, 1, "orthant-wise-lbfgs"),
    ],
)
def test_method_suits_the_data(shape, classes, l1_ratio, method):
    assert LogisticRegression(l1_ratio=l1_ratio).fit(*labelled(shape, classes)).solver_ == method


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("classes", [2, 3])
def test_agrees_with_scikit_learn(classes, fit_intercept):
    X, y = labelled("tall", classes)
    options = {"C": 0.3, "class_weight": "balanced", "fit_intercept": fit_intercept, "tol": 1e-9}
    ours = LogisticRegression(**options).fit(X, y)
    peer = sklearn.linear_model.LogisticRegression(**options).fit(X, y)
    assert_allclose(ours.coef_, peer.coef_, atol=1e-5, strict=True)
    assert_allclose(ours.intercept_, peer.intercept_, atol=1e-5, strict=True)
    assert_allclose(ours.predict_proba(X), peer.predict_proba(X), atol=1e-5, strict=True)


def test_timestamps(timestamps):
    _, X, y = timestamps
    model = LogisticRegression().fit(X, y)
    assert_allclose(model.coef_, [[1.1457e-7, 2.2474]], rtol=1e-4)
    assert model.score(X, y) == 0.814


def test_standard_errors_in_any_units(timestamps):
    z, X, y = timestamps
    errors = LogisticRegression(C=np.inf).fit(z, y).summary().standard_errors
    assert_allclose(errors, [0.1241, 0.1578, 0.2194], atol=5e-5)
    rescaled = LogisticRegression(C=np.inf).fit(X, y).summary().standard_errors
    assert_allclose(rescaled[1:] * [1e7, 1], errors[1:], rtol=1e-6)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("shape", ["tall", "sparse"])
def test_summary_agrees_with_statsmodels(shape, fit_intercept, rng):
    models = pytest.importorskip("statsmodels.discrete.discrete_model")
    X, y = labelled(shape, 2)
    counts = rng.integers(0, 4, len(y))
    ours = LogisticRegression(C=np.inf, fit_intercept=fit_intercept).fit(X, y, counts).summary(0.9)
    design = np.c_[np.ones((len(y), int(fit_intercept))), X @ np.eye(X.shape[1])]
    peer = models.Logit(y.repeat(counts), design.repeat(counts, axis=0)).fit(disp=False)
    assert_allclose(ours.standard_errors, peer.bse, rtol=1e-6)
    assert_allclose(ours.p_values, peer.pvalues, rtol=1e-5)
    assert_allclose(ours.intervals, peer.conf_int(0.1), atol=1e-6)


def test_redundant_columns_are_named_and_share_their_coefficient(timestamps):
    z, _, y = timestamps
    model = LogisticRegression(C=np.inf).fit(np.c_[z, 2 * z[:, 0]], y)
    assert model.summary().redundant == ("x2",)
    a, b = LogisticRegression(C=np.inf).fit(z, y).coef_[0]
    assert_allclose(model.coef_[0], [a / 5, b, 2 * a / 5], rtol=1e-4)


@pytest.mark.parametrize(("C", "classes"), [(1, 2), (np.inf, 3)])
def test_summary_says_what_it_needs(C, classes):
    model = LogisticRegression(C=np.inf).fit(*labelled("tall", 2))
    with pytest.raises(ValueError, match="C=inf, of two classes"):
        model.set_params(C=C).fit(*labelled("tall", classes)).summary()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"penalty": "l2"}, {}),
        ({"penalty": "l1"}, {"l1_ratio": 1}),
        ({"penalty": "elasticnet", "l1_ratio": 0.3}, {"l1_ratio": 0.3}),
        ({"penalty": None}, {"C": np.inf}),
    ],
)
def test_both_spellings_of_a_penalty(old, new):
    X, y = labelled("tall", 2)
    assert_array_equal(*(LogisticRegression(**each).fit(X, y).coef_ for each in (old, new)))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (LogisticRegression(penalty="l2", l1_ratio=0.5), "contradicts l1_ratio"),
        (LogisticRegression(penalty="elasticnet", l1_ratio=None), "needs an l1_ratio"),
        (LogisticRegression(C=0), "'C'"),
        (LogisticRegression(class_weight={0: 0}), "only one class"),
        (LogisticRegressionCV(Cs=[1, 0]), "Cs must"),
        (LogisticRegressionCV(penalty="elasticnet"), "l1_ratios must"),
        (LogisticRegressionCV(penalty="l1", l1_ratios=[0.5]), "contradicts l1_ratios"),
    ],
)
def test_refusals(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*labelled("tall", 2))
    with pytest.raises(NotFittedError):
        model.predict([[0.0]])


@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.parametrize("classes", [3, 4])
def test_a_class_without_weight_is_dropped(classes, class_weight, rng):
    X, y = rng.normal(size=(80, 3)), np.arange(80) % classes
    weighted = LogisticRegression(class_weight=class_weight).fit(X, y, y != 0)
    dropped = LogisticRegression(class_weight=class_weight).fit(X[y != 0], y[y != 0])
    expected = np.c_[np.zeros(80), dropped.predict_proba(X)]
    assert_allclose(weighted.predict_proba(X), expected, atol=1e-6)


@pytest.mark.parametrize("classes", [2, 3])
def test_separable_classes_warn(classes):
    X, y = np.arange(12.0)[:, None], np.arange(12) * classes // 12
    with pytest.warns(ConvergenceWarning, match="separable"):
        assert LogisticRegression(C=np.inf).fit(X, y).score(X, y) == 1


def test_stopping_short_warns_and_a_warm_start_goes_on():
    X, y = labelled("tall", 3)
    cold = LogisticRegression().fit(X, y)
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model = LogisticRegression(max_iter=2, warm_start=True).fit(X, y)
    model.sparsify().set_params(max_iter=100).fit(X, y)
    assert model.n_iter_ < cold.n_iter_
    assert_allclose(model.coef_, cold.coef_, atol=1e-4)


def test_a_failed_fit_changes_nothing():
    X, y = labelled("tall", 2)
    model = LogisticRegression(warm_start=True).fit(X, y)
    before = pickle.dumps(model)
    for bad in (X[:, :2], X * np.nan):
        with pytest.raises(ValueError, match=r"warm_start|NaN"):
            model.fit(bad, y)
    assert pickle.dumps(model) == before


def test_log_probabilities_do_not_underflow():
    model = LogisticRegression().fit([[-1], [1]], [0, 1])
    assert_allclose(model.predict_log_proba([[1e4]])[:, 0], -model.decision_function([[1e4]]))


def test_verbose_shows_progress(capsys):
    LogisticRegression(verbose=1).fit(*labelled("tall", 2))
    assert "objective" in capsys.readouterr().err


def test_in_a_search_over_a_pipeline():
    X, y = labelled("sparse", 2)
    search = GridSearchCV(make_pipeline(LogisticRegression()), {"logisticregression__C": [1e-4, 9]})
    assert search.fit(X, y).best_params_ == {"logisticregression__C": 9}


@peer_may_warn
@pytest.mark.parametrize(
    ("shape", "classes", "options"),
    [
        ("tall", 2, {}),
        ("sparse", 3, {"scoring": "neg_log_loss", "refit": False}),
        ("tall", 2, {"scoring": "roc_auc", "use_legacy_attributes": False, "fit_intercept": False}),
        ("tall", 3, {"l1_ratios": [0, 0.5], "solver": "saga", "class_weight": "balanced"}),
        ("tall", 3, {"l1_ratios": [0, 0.5], "solver": "saga", "use_legacy_attributes": False}),
    ],
)
def test_cross_validation_agrees_with_scikit_learn(shape, classes, options, rng):
    X, y = labelled(shape, classes)
    weights = rng.uniform(0.5, 1, len(y))
    options = {"Cs": [1, 0.1, 0.3], "cv": 2, "tol": 1e-7, "max_iter": 1000, **options}
    ours = LogisticRegressionCV(**options).fit(X, y, weights)
    peer = sklearn.linear_model.LogisticRegressionCV(**options).fit(X, y, weights)
    for name in ("coef_", "intercept_", "C_", "Cs_", "scores_", "coefs_paths_"):
        found, expected = getattr(ours, name), getattr(peer, name)
        if isinstance(expected, dict):
            assert list(found) == list(expected)
            found, expected = list(found.values()), list(expected.values())
        assert_allclose(found, expected, atol=1e-3, strict=True, err_msg=name)
    assert_array_equal(ours.l1_ratio_, peer.l1_ratio_)
    assert_array_equal(ours.l1_ratios_, peer.l1_ratios_)
    assert ours.n_iter_.shape == peer.n_iter_.shape
    assert ours.score(X, y) == pytest.approx(peer.score(X, y), abs=1e-4)


@pytest.mark.parametrize("refit", [True, False])
def test_folds_may_lack_a_class(refit):
    y = np.arange(30) // 10
    model = LogisticRegressionCV(cv=KFold(3), scoring="neg_log_loss", refit=refit)
    assert np.isfinite(model.fit(y[:, None], y).intercept_).all()


def test_groups_are_routed_to_the_splitter():
    X, y = labelled("tall", 2)
    groups, splitter = np.arange(len(y)) % 7, GroupKFold(3)
    with pytest.raises(ValueError, match="groups"):
        LogisticRegressionCV(cv=splitter).fit(X, y, groups=groups)
    with sklearn.config_context(enable_metadata_routing=True):
        routed = LogisticRegressionCV(cv=splitter).fit(X, y, groups=groups)
        assert routed.score(X, y) > 0.7
    listed = LogisticRegressionCV(cv=list(splitter.split(X, y, groups))).fit(X, y)
    assert_array_equal(routed.scores_[1], listed.scores_[1])
