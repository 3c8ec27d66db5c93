"""SVC against its optimality conditions, then against LIBSVM."""

from itertools import combinations

import numpy as np
import pytest
import scipy.sparse
import sklearn.svm
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_breast_cancer, make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import pairwise_kernels, rbf_kernel
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_limits

from gramian.svm import SVC


def problem(rows=150, classes=3):
    return make_classification(rows, 8, n_informative=5, n_classes=classes, random_state=0)


def dense(a):
    return a.toarray() if scipy.sparse.issparse(a) else a


def duals(model, y):
    """Yield each pair's rows, labels, coefficients and intercept."""
    sign = -1 if len(model.classes_) == 2 else 1
    coef = np.zeros((len(model.classes_) - 1, len(y)))
    coef[:, model.support_] = sign * dense(model.dual_coef_)
    for pair, (a, b) in enumerate(combinations(range(len(model.classes_)), 2)):
        rows = np.flatnonzero((y == a) | (y == b))
        is_first = y[rows] == a
        beta = np.where(is_first, coef[b - 1, rows], coef[a, rows])
        yield rows, 2.0 * is_first - 1, beta, sign * model.intercept_[pair]


def assert_optimal(model, gram, y, weights=1):
    costs = np.broadcast_to(model.C * weights, len(y))
    for rows, labels, beta, intercept in duals(model, y):
        alpha, margins = labels * beta, labels * (gram[np.ix_(rows, rows)] @ beta + intercept)
        assert alpha.min() >= 0
        assert (alpha <= costs[rows]).all()
        assert abs(beta.sum()) <= 1e-11 * alpha.sum()
        assert (margins[alpha < costs[rows]] >= 1 - model.tol).all()
        assert (margins[alpha > 0] <= 1 + model.tol).all()


def objective(model, gram, y):
    return sum(b @ gram[np.ix_(r, r)] @ b / 2 - labels @ b for r, labels, b, _ in duals(model, y))


@parametrize_with_checks([SVC(), SVC(kernel="linear"), SVC(kernel="precomputed")])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly", "sigmoid"])
@pytest.mark.parametrize(("rows", "classes"), [(40, 2), (300, 4), (1900, 3)])
@pytest.mark.parametrize("form", [np.asfortranarray, scipy.sparse.csr_array])
def test_the_fit_is_optimal(kernel, rows, classes, form, rng):
    (x, y), weights = problem(rows, classes), rng.integers(0, 4, rows)
    x = x * (rng.random(x.shape) < 0.7)
    model = SVC(kernel=kernel, gamma=0.1, coef0=0.5).fit(form(x), y, weights)
    gram = pairwise_kernels(x, metric=kernel, filter_params=True, gamma=0.1, coef0=0.5)
    assert_optimal(model, gram, y, weights)
    assert_allclose(model.decision_function(form(x[:2])), model.decision_function(x)[:2], atol=1e-9)


def test_shrinking_the_cache_and_threads():
    x, y = problem(3000, 2)
    model, gram = SVC(C=10, gamma=0.1).fit(x, y), rbf_kernel(x, gamma=0.1)
    assert_optimal(model, gram, y)
    assert_optimal(SVC(C=10, gamma=0.1, shrinking=False).fit(x, y), gram, y)
    assert_optimal(SVC(C=10, kernel="precomputed").fit(gram, y), gram, y)
    with threadpool_limits(1):
        other = SVC(C=10, gamma=0.1, cache_size=0.5).fit(x, y)
    assert_array_equal(other.dual_coef_, model.dual_coef_)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("kernel", ["rbf", "linear", "precomputed", rbf_kernel])
@pytest.mark.parametrize("options", [{"decision_function_shape": "ovo"}, {"break_ties": True}])
def test_attributes_are_libsvms(classes, kernel, options):
    x, y = problem(120, classes)
    x = rbf_kernel(x) if kernel == "precomputed" else x
    options = {"kernel": kernel, "tol": 1e-8, "class_weight": "balanced", **options}
    ours, peer = SVC(**options).fit(x, y), sklearn.svm.SVC(**options).fit(x, y)
    names = "support_ support_vectors_ n_support_ dual_coef_ intercept_ class_weight_ shape_fit_"
    for name in names.split() + ["coef_"] * (kernel == "linear"):
        assert_allclose(getattr(ours, name), getattr(peer, name), atol=2e-3, strict=True)
    assert_allclose(ours.decision_function(x), peer.decision_function(x), atol=2e-3)
    assert_array_equal(ours.predict(x), peer.predict(x))


def test_the_objective_is_no_worse_than_libsvms():
    x, y = problem(1300, 2)
    ours, peer = (cls(gamma=0.1).fit(x, y) for cls in (SVC, sklearn.svm.SVC))
    gram = rbf_kernel(x, gamma=0.1)
    assert objective(ours, gram, y) <= objective(peer, gram, y)


@pytest.mark.parametrize("classes", [2, 3])
def test_probabilities_are_near_libsvms(classes):
    x, y = problem(400, classes)
    with pytest.warns(FutureWarning, match="probability"):
        fits = [cls(probability=True, random_state=0).fit(x, y) for cls in (SVC, sklearn.svm.SVC)]
    ours, peer = (fit.predict_proba(x) for fit in fits)
    assert_allclose(ours.sum(axis=1), 1)
    assert np.abs(ours - peer).mean() < 0.02
    assert not hasattr(SVC(), "predict_proba")


def test_a_far_row_without_weight_changes_nothing():
    x, y = problem()
    model = SVC().fit(np.vstack([x, np.full(8, 1e200)]), [*y, 0], [1] * len(y) + [0])
    assert_allclose(model.decision_function(x), SVC().fit(x, y).decision_function(x), atol=1e-3)


def test_a_class_without_weight_never_wins():
    x, y = problem()
    found = SVC().fit(x, y, y != 0).predict(x)
    assert_array_equal(found, SVC().fit(x[y != 0], y[y != 0]).predict(x))


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize(
    ("kernel", "unit", "offset"),
    [("rbf", 1e-100, 0), ("rbf", 1e100, 0), ("rbf", 1, 1.7e9), ("linear", 1, 1.7e9)],
)
def test_units_and_offsets_change_nothing(kernel, unit, offset, form):
    x, y = problem(classes=2)
    moved, model = form(x * unit + offset), SVC(kernel=kernel, tol=1e-6)
    expected = model.fit(x, y).decision_function(x)
    assert_allclose(model.fit(moved, y).decision_function(moved), expected, atol=1e-4)
    assert_allclose(model.decision_function(moved[:1]), expected[:1], atol=1e-4)


def test_a_linear_kernel_on_unscaled_data_takes_few_steps():
    raw, (x, y) = load_breast_cancer(return_X_y=True), problem(2500, 2)
    for samples, labels in (raw, (x * np.logspace(-2, 4, 8), y)):
        model = SVC(kernel="linear", max_iter=1_000_000).fit(samples, labels)
        assert_optimal(model, samples @ samples.T, labels)


@pytest.mark.parametrize("rows", [200, 1500])
def test_a_fit_that_stops_short_says_so(rows):
    x, y = problem(rows, 2)
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model = SVC(max_iter=7).fit(x, y)
    assert (model.fit_status_, model.n_iter_.tolist()) == (1, [7])
    with pytest.warns(ConvergenceWarning, match="rounding"):
        SVC(kernel="linear", C=np.inf, max_iter=2_000_000).fit(x, y)


def test_altered_attributes_are_refused():
    x, y = problem()
    model = SVC().fit(x, y)
    model.n_support_[0] += 1
    with pytest.raises(ValueError, match="altered"):
        model.predict(x)


@pytest.mark.parametrize("rows", [200, 1500])
def test_a_kernel_must_be_symmetric_up_to_rounding(rng, rows):
    x, y = problem(rows, 2)
    gram = rbf_kernel(x)
    assert_optimal(SVC(kernel="precomputed").fit(gram + 1e-7 * rng.random(gram.shape), y), gram, y)
    with pytest.raises(ValueError, match="not symmetric"):
        SVC(kernel="precomputed", max_iter=100_000).fit(rng.normal(size=gram.shape), y)


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize(("rows", "classes"), [(150, 3), (1300, 2)])
@pytest.mark.parametrize("is_mixed", [False, True])
def test_a_linear_kernel_with_a_column_in_large_units(rows, classes, form, is_mixed):
    x, y = problem(rows, classes)
    x, weights = x[:, :4], np.arange(rows) % 7
    # At 300 the first column's penalty is already too small to show, and nothing needs mending.
    options = {"kernel": "linear", "decision_function_shape": "ovo"}
    mild = x * [300, 1, 1, 1]
    expected = SVC(tol=1e-5, **options).fit(mild, y, weights)
    large = x * [1e8, 1, 1, 1] + [1.7e9, 0, 0, 0]
    if is_mixed:  # a start and an end, whose difference matters
        large = np.c_[large[:, :1] + np.outer(x[:, 1], [-1, 1]) / 2**0.5, x[:, 2:]]
    model = SVC(**options).fit(form(large), y, weights)
    assert_allclose(model.decision_function(large), expected.decision_function(mild), atol=0.02)
    assert_array_equal(model.n_support_, np.bincount(y[model.support_]))
    for (_, _, beta, _), (_, _, aim, _) in zip(duals(model, y), duals(expected, y), strict=True):
        assert np.abs(beta - aim).sum() < 0.02 * np.abs(aim).sum()
