"""Columns whose signal hides under their size: near twins, and a single wild value."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from scipy.special import expit

from gramian.linear_model import Lasso, LogisticRegression, PoissonRegressor, SGDClassifier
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


@pytest.mark.parametrize(
    "model", [LinearSVR(), LinearSVC(loss="hinge"), LinearSVC(), LogisticRegression()]
)
def test_iterative_solvers_find_it_too(model):
    z, numbers, labels, _ = data(1500, 400)
    x, y = as_start_and_end(z, 30), numbers if isinstance(model, LinearSVR) else labels
    found = np.ravel(model.fit(scipy.sparse.csr_array(x), y).coef_)[1]
    x[:, 1] -= x[:, 0]
    assert_allclose(found, np.ravel(model.fit(x, y).coef_)[1], rtol=0.02)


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
