"""Columns whose signal hides under their size: near twins, and a single wild value."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.base import clone, is_classifier

from gramian.linear_model import (
    ElasticNet,
    Lasso,
    LassoCV,
    LinearRegression,
    LogisticRegression,
    PoissonRegressor,
    Ridge,
    SGDClassifier,
    SGDRegressor,
)
from gramian.svm import LinearSVC, LinearSVR


def data(rows, columns):
    """Two full columns that matter, rare ones that do not, and three kinds of target."""
    rng = np.random.default_rng(0)
    z = rng.normal(size=(rows, columns))
    z[:, 2:] *= rng.random((rows, columns - 2)) < 0.01
    scores = z[:, 0] + 1.5 * z[:, 1]
    numbers = scores + 0.3 * rng.normal(size=rows)
    return z, numbers, rng.random(rows) < expit(scores), rng.poisson(np.exp(scores / 2))


def as_start_and_end(z, duration):
    x = z.copy()
    x[:, 0] = 1.7e9 + 1e7 * z[:, 0]
    x[:, 1] = x[:, 0] + duration * (5 + z[:, 1])
    return x


@pytest.mark.parametrize("duration", [30, 300])
@pytest.mark.parametrize("model", [LinearSVC(penalty="l1"), LogisticRegression(l1_ratio=1)])
def test_l1_finds_the_duration_between_two_timestamps(model, duration):
    z, _, labels, _ = data(200, 2)
    found = model.fit(as_start_and_end(z, duration), labels).coef_[0, 1] * duration
    assert_allclose(found, model.fit(z * [1e7, duration], labels).coef_[0, 1] * duration, rtol=0.01)


CLASSIFIERS = [
    LogisticRegression(),
    LogisticRegression(l1_ratio=1),
    LinearSVC(),
    LinearSVC(loss="hinge"),
    LinearSVC(penalty="l1"),
]
REGRESSORS = [Lasso(0.01), ElasticNet(0.01), Ridge(), LinearSVR(), PoissonRegressor(alpha=1e-3)]
LAYOUTS = {
    "tall": (300, 3, np.asarray),
    "wide": (150, 500, np.asarray),
    "sparse": (600, 4200, scipy.sparse.csr_array),
}


def duration_effects(model, z, y, arrange, spread):
    """The coefficients of an end time beside its start, and of the duration in its place."""
    x = z.copy()
    x[:, 0], x[:, 1] = np.round(spread * (170 + z[:, 0])), np.round(1000 + 300 * z[:, 1])
    expected = np.atleast_2d(model.fit(arrange(x), y).coef_)[:, 1]
    x[:, 1] += x[:, 0]
    return np.atleast_2d(model.fit(arrange(x), y).coef_)[:, 1], expected


@pytest.mark.parametrize("spread", [1e8, 1e11])
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("model", CLASSIFIERS + REGRESSORS, ids=repr)
def test_twins_are_told_apart_below_the_rounding_of_a_gram_matrix(model, layout, spread):
    rows, columns, arrange = LAYOUTS[layout]
    z, numbers, labels, counts = data(rows, columns)
    y = labels if is_classifier(model) else counts if model is REGRESSORS[-1] else numbers
    assert_allclose(*duration_effects(model, z, y, arrange, spread), rtol=0.02)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("l1_ratio", "edges", "spread"),
    [(0, [-1, 1], 1e11), (1, [-1, 1], 1e9), (1, [-1, 0, 1], 1e11), (0.5, [-1, 1], 1e11)],
)
def test_twins_are_told_apart_among_several_classes(l1_ratio, edges, spread, layout):
    rows, columns, arrange = LAYOUTS[layout]
    z, numbers, _, _ = data(rows, columns)
    model, y = LogisticRegression(l1_ratio=l1_ratio), np.digitize(numbers, edges)
    found, expected = duration_effects(model, z, y, arrange, spread)
    assert_allclose(np.diff(found), np.diff(expected), rtol=0.02)


@pytest.mark.parametrize("sentinel", [999999999, 1e15])
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("model", CLASSIFIERS, ids=repr)
def test_a_row_far_on_its_own_side_changes_nothing(model, layout, sentinel):
    rows, columns, arrange = LAYOUTS[layout]
    z, _, labels, _ = data(rows, columns)
    row = labels.argmax()
    expected = model.fit(arrange(np.delete(z, row, 0)), np.delete(labels, row)).coef_[0, :2]
    z[row, 0] = sentinel
    assert_allclose(model.fit(arrange(z), labels).coef_[0, :2], expected, rtol=0.02)


@pytest.mark.parametrize("arrange", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("share", [0.5, 0.9])
def test_a_wild_code_may_fill_much_of_its_column(share, arrange):
    z, numbers, _, _ = data(600, 2)
    labels, model = numbers > -1.5, LogisticRegression(l1_ratio=1)
    coded = labels & (np.random.default_rng(1).random(600) < share)
    expected = model.fit(z[~coded], labels[~coded]).coef_
    z[coded, 0] = 1e15
    assert_allclose(model.fit(arrange(z), labels).coef_, expected, rtol=1e-3)


@pytest.mark.parametrize("code", [1e4, 1e9])
def test_a_code_that_marks_one_class_separates_it(code):
    z = np.random.default_rng(0).normal(size=(300, 3))
    labels = np.arange(300) % 10 == 0
    z[labels, 0] = code
    assert LinearSVC(loss="hinge").fit(z, labels).score(z, labels) == 1


def test_a_row_far_on_the_wrong_side_pins_its_column():
    z, _, labels, _ = data(200, 2)
    z[labels.argmin(), 0] = 999999999
    assert abs(LogisticRegression().fit(z, labels).coef_[0, 0]) < 1e-6


@pytest.mark.parametrize(("layout", "in_target"), [*((k, False) for k in LAYOUTS), ("tall", True)])
def test_a_wild_value_spoils_only_the_folds_that_see_it(layout, in_target):
    rows, columns, arrange = LAYOUTS[layout]
    z, y, _, _ = data(rows, columns)
    (y if in_target else z[:, 0])[0] = 1e12
    x, held_out = arrange(z), rows // 5
    model = Lasso(0.1).fit(x[held_out:], y[held_out:])
    expected = np.mean((model.predict(x[:held_out]) - y[:held_out]) ** 2)
    assert_allclose(LassoCV(alphas=[0.1]).fit(x, y).mse_path_[0], expected, rtol=1e-4)


@pytest.mark.parametrize(
    ("model", "arrange", "size", "cause"),
    [
        (SGDRegressor(penalty=None), np.asarray, 1e-200, "too small"),
        (SGDRegressor(), np.asarray, 1e200, "too large"),
        (LinearRegression(), scipy.sparse.csr_array, 1e-200, "too small"),
    ],
)
def test_data_that_cannot_be_squared_is_refused(model, arrange, size, cause):
    z, y, _, _ = data(200, 2)
    with pytest.raises(ValueError, match=cause):
        model.fit(arrange(z * size), y)


@pytest.mark.parametrize("sentinel", [99999, 999999999])
@pytest.mark.parametrize("c", [1, np.inf])
def test_a_wild_value_on_the_right_side_does_not_hide_its_column(sentinel, c):
    z, _, labels, _ = data(200, 2)
    row = labels.argmax()
    without = LogisticRegression(C=c).fit(np.delete(z, row, 0), np.delete(labels, row))
    z[row, 0] = sentinel
    assert_allclose(LogisticRegression(C=c).fit(z, labels).coef_, without.coef_, rtol=0.01)


def test_a_warm_start_that_would_overflow_is_dropped():
    z, _, _, counts = data(200, 2)
    warm = PoissonRegressor(warm_start=True).fit(z, counts).fit(z + 2000, counts)
    assert_allclose(warm.coef_, PoissonRegressor().fit(z, counts).coef_, rtol=1e-6)


@pytest.mark.parametrize(
    ("layout", "l1_ratio", "edges"), [("tall", 0, [0]), ("tall", 1, [-1, 1]), ("wide", 1, [-1, 1])]
)
def test_a_warm_start_far_out_on_the_tail_is_dropped(layout, l1_ratio, edges):
    z, numbers, _, _ = data(*LAYOUTS[layout][:2])
    y, model = np.digitize(numbers, edges), LogisticRegression(l1_ratio=l1_ratio, warm_start=True)
    x = z * np.where(np.arange(z.shape[1]) < 2, 1e6, 1)
    expected = clone(model).fit(x, y).predict_proba(x)
    assert_allclose(model.fit(-z, y).fit(x, y).predict_proba(x), expected, atol=1e-3)


@pytest.mark.parametrize("columns", [5, 300])
@pytest.mark.parametrize(
    "model",
    [LinearSVC(loss="hinge"), LinearSVC(multi_class="weston_watkins"), LinearSVR()],
    ids=repr,
)
def test_huge_rows_without_weight_count_for_nothing(model, columns):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(60, columns))
    y = np.digitize(x[:, 0] + rng.normal(size=60), [-1, 1])
    weights = np.arange(60) % 20 > 0
    expected = model.fit(x[weights], y[weights]).coef_
    x[~weights] *= 1e200
    assert_allclose(model.fit(x, y, weights).coef_, expected, atol=1e-3)


@pytest.mark.parametrize("share", [0.002, 0.1])
def test_a_wild_value_is_found_in_a_column_of_mostly_zeros(share):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(20000, 2))
    x[:, 0] *= rng.random(len(x)) < share
    labels = rng.random(len(x)) < expit(x.sum(1))
    row = labels.argmax()
    expected = LogisticRegression().fit(np.delete(x, row, 0), np.delete(labels, row)).coef_
    x[row, 0] = 1e18
    assert_allclose(LogisticRegression().fit(x, labels).coef_, expected, rtol=1e-3)


def test_a_huge_target_without_weight_counts_for_nothing():
    z, numbers, _, _ = data(200, 2)
    expected = Lasso(0.1).fit(z[1:], numbers[1:]).coef_
    numbers[0] = 1e200
    assert_allclose(Lasso(0.1).fit(z, numbers, np.arange(200) > 0).coef_, expected)


def test_sgd_follows_the_valley_between_two_correlated_columns():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1000, 1)) + 0.03 * rng.normal(size=(1000, 2))
    y = x[:, 0] > x[:, 1]
    assert SGDClassifier(random_state=0).fit(x, y).score(x, y) > 0.95
