import pickle
import tracemalloc

import numpy as np
import pytest
import scipy.sparse
import sklearn.kernel_approximation
import sklearn.kernel_ridge
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import LinAlgWarning
from sklearn.base import clone
from sklearn.metrics.pairwise import pairwise_kernels, rbf_kernel
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_limits

from gramian.kernel_approximation import Nystroem
from gramian.kernel_ridge import KernelRidge
from gramian.linear_model import KernelLogisticRegression, LogisticRegression

MODELS = [
    KernelRidge(kernel="rbf"),
    KernelLogisticRegression(gamma=None, tol=1e-7),
    Nystroem(n_components=9, random_state=0),
    Nystroem(n_components=9, random_state=0, landmarks="pivoted"),
]


@pytest.fixture
def data(rng):
    x = rng.normal(size=(60, 4))
    return x, (x[:, 0] * x[:, 1] > 0) + (x[:, 2] > 1) * 1


def output(model, x):
    method = next(m for m in ("predict_proba", "predict", "transform") if hasattr(model, m))
    return getattr(model, method)(x)


@pytest.mark.filterwarnings("ignore:n_components > n_samples")
@parametrize_with_checks(
    [
        KernelRidge(),
        KernelRidge(kernel="rbf"),
        KernelRidge(kernel="precomputed"),
        KernelLogisticRegression(tol=1e-7),
        Nystroem(),
        Nystroem(n_components=5, landmarks="pivoted"),
    ]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("model", MODELS)
def test_a_kernel_may_be_named_called_or_precomputed(model, data):
    x, y = data[0][:25], data[1][:25]
    new = x[:5] + 0.5
    fitted = clone(model).fit(x, y)
    expected = output(fitted, new)
    called = clone(model).set_params(
        kernel=lambda a, b, width: np.exp(-((a - b) ** 2).sum() / width), kernel_params={"width": 4}
    )
    k, given = rbf_kernel(x), clone(model).set_params(kernel="precomputed")
    for found in (
        output(called.fit(x, y), new),
        output(given.fit(k, y), rbf_kernel(new, x)),
        output(clone(model).fit(scipy.sparse.csc_array(x), y), scipy.sparse.csr_array(new)),
        output(pickle.loads(pickle.dumps(fitted)), new),
    ):
        assert_allclose(found, expected, atol=1e-7)
    assert_array_equal(k, rbf_kernel(x))
    with pytest.raises(ValueError, match="square"):
        given.fit(k[:, 1:], y)


@pytest.mark.parametrize("model", MODELS)
def test_an_offset_changes_nothing(model, data):
    x, y = np.round(data[0] * 64) / 64, data[1]
    far = clone(model).fit(x + 1.7e9, y)
    assert_allclose(output(far, x + 1.7e9), output(clone(model).fit(x, y), x), atol=1e-12)


@pytest.mark.parametrize(
    "model", [KernelRidge(), KernelRidge(kernel="rbf"), KernelLogisticRegression(tol=1e-7)]
)
def test_weights_equal_repeated_rows(model, data, rng):
    x, y = data
    weights = rng.integers(0, 4, len(x))
    x[weights == 0] += 1e6
    repeated = clone(model).fit(x.repeat(weights, 0), y.repeat(weights))
    new = rng.normal(size=(9, 4))
    assert_allclose(output(model.fit(x, y, weights), new), output(repeated, new), atol=1e-7)


@pytest.mark.parametrize("model", MODELS[:2])
def test_a_fit_too_large_for_memory_points_to_nystroem(model):
    with pytest.raises(MemoryError, match="Nystroem"):
        clone(model).fit(np.zeros((2_000_000, 1)), np.arange(2_000_000) % 2)


@pytest.mark.parametrize("model", MODELS)
def test_an_overflowing_kernel_is_refused(model, data):
    with pytest.raises(ValueError, match="overflowed"):
        clone(model).set_params(kernel="poly").fit(data[0] * 1e100, data[1])


@pytest.mark.parametrize(
    ("kernel", "rows", "alpha"),
    [
        ("linear", 50, [0.5, 2]),
        ("linear", 3, 1),
        ("poly", 50, [0.5, 2]),
        ("laplacian", 50, 0),
        ("sigmoid", 50, 0.01),
        ("sigmoid", 900, 0.01),
        ("rbf", 900, 1),
        ("rbf", 900, 1e-3),
        ("rbf", 900, 1e-5),
    ],
)
def test_kernel_ridge_solves_its_system(kernel, rows, alpha, rng):
    x, y, w = rng.normal(size=(rows, 4)), rng.normal(size=(rows, 2)), rng.uniform(0.5, 2, rows)
    model, k = KernelRidge(alpha, kernel=kernel).fit(x, y, w), pairwise_kernels(x, metric=kernel)
    noise = 1e-13 * np.abs(k).max() * np.linalg.norm(model.dual_coef_)
    residuals = y - k @ model.dual_coef_
    assert_allclose(residuals, model.dual_coef_ * alpha / w[:, None], rtol=0, atol=noise)
    assert_allclose(model.predict(x), y - residuals, rtol=0, atol=noise)
    with threadpool_limits(1):
        assert_array_equal(clone(model).fit(x, y, w).dual_coef_, model.dual_coef_)


@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_kernel_ridge_is_blind_to_units(unit, rng):
    k, y = rbf_kernel(rng.normal(size=(500, 4))), rng.normal(size=500)
    model = KernelRidge(unit, kernel="precomputed").fit(k * unit, y / unit)
    assert_allclose(model.dual_coef_ * unit**2, np.linalg.solve(k + np.eye(500), y), atol=1e-11)


def test_kernel_ridge_without_a_penalty_averages_repeated_rows(rng):
    x, y = rng.normal(size=(15, 4)), rng.normal(size=(2, 15))
    with pytest.warns(LinAlgWarning, match="rank 15 of 30"):
        model = KernelRidge(0, kernel="rbf").fit(np.r_[x, x], y.ravel(), np.repeat([1, 3], 15))
    assert_allclose(model.predict(x), [0.25, 0.75] @ y)
    assert_allclose(KernelRidge(0).fit(x, y[0]).dual_coef_, np.linalg.pinv(x @ x.T, 1e-9) @ y[0])


def test_linear_kernel_ridge_survives_unscaled_columns(rng):
    x = rng.normal(size=(200, 2)) * [1e9, 1]
    assert KernelRidge(1e-3).fit(x, x @ [1e-9, 3]).score(x, x @ [1e-9, 3]) > 1 - 1e-9


def test_kernel_ridge_holds_one_matrix_and_predicts_without_any(rng):
    x, y = rng.normal(size=(1000, 3)), rng.normal(size=1000)
    tracemalloc.start()
    model = KernelRidge(kernel="rbf").fit(x, y)
    fitting = tracemalloc.get_traced_memory()[1]
    tracemalloc.reset_peak()
    found = model.predict(x)
    predicting = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert fitting < 9e6
    assert predicting < 1e6
    expected = sklearn.kernel_ridge.KernelRidge(kernel="rbf").fit(x, y).predict(x)
    assert_allclose(found, expected, atol=1e-10)


@pytest.mark.parametrize("kernel", ["rbf", "poly", "sigmoid", "chi2"])
def test_nystroem_gives_scikit_learns_features(kernel, data):
    x, options = np.abs(data[0]), {"n_components": 12, "random_state": 3, "gamma": 0.5}
    expected = sklearn.kernel_approximation.Nystroem(kernel, **options).fit_transform(x)
    assert_allclose(Nystroem(kernel, **options).fit_transform(x), expected, atol=1e-8)


@pytest.mark.parametrize("landmarks", ["uniform", "pivoted"])
@pytest.mark.parametrize("unit", [1e-20, 1, 1e20])
def test_nystroem_is_exact_on_a_kernel_of_low_rank(landmarks, unit, data):
    x = data[0]
    model = Nystroem("linear", n_components=30, landmarks=landmarks, random_state=0)
    z = model.fit_transform(x * unit) / unit
    assert_allclose(z @ z.T, x @ x.T, atol=1e-10)
    assert len(set(model.component_indices_)) == 30


def test_pivoted_landmarks_find_small_clusters(rng):
    x = 9 * np.repeat(np.arange(11), [500] + [3] * 10)[:, None] + 0.1 * rng.normal(size=(530, 2))

    def error(landmarks):
        z = Nystroem(n_components=40, landmarks=landmarks, random_state=0).fit_transform(x)
        return np.linalg.norm(z @ z.T - rbf_kernel(x))

    assert error("pivoted") < error("uniform") / 20


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("kernel", ["rbf", "poly", "sigmoid"])
def test_kernel_logistic_regression_is_stationary(kernel, classes, data):
    x, y = data[0], data[1] % classes
    model = KernelLogisticRegression(5, kernel=kernel, tol=1e-7).fit(x, y)
    values, vectors = np.linalg.eigh(pairwise_kernels(x, metric=kernel, gamma=1 / x.var(0).sum()))
    slopes = (np.eye(classes)[y] - model.predict_proba(x))[:, -len(model.intercept_) :]
    scores = 5 * (vectors * values.clip(0)) @ vectors.T @ slopes + model.intercept_
    assert_allclose(model.decision_function(x), scores.squeeze(), atol=1e-4)
    assert_allclose(slopes.sum(0), 0, atol=1e-5)


def test_a_linear_kernel_gives_logistic_regression(data):
    x, y = data[0] + [1.7e9, 0, 0, 0], data[1]
    model = KernelLogisticRegression(kernel="linear", tol=1e-7).fit(x, y)
    expected = LogisticRegression(tol=1e-7).fit(x, y).predict_proba(x)
    assert_allclose(model.predict_proba(x), expected, atol=1e-5)
    scores = (x - x[0]) @ (x - x[0]).T @ model.dual_coef_.T
    assert_allclose(scores, model.decision_function(x) - model.decision_function(x[:1]), atol=1e-3)


@pytest.mark.parametrize("model", MODELS)
def test_a_precomputed_kernel_must_be_symmetric(model, data):
    x, y = data
    with pytest.raises(ValueError, match="not symmetric"):
        clone(model).set_params(kernel="precomputed").fit(np.triu(rbf_kernel(x)), y)


@pytest.mark.parametrize("kernel", ["rbf", "laplacian", "poly", "chi2"])
@pytest.mark.parametrize("unit", [1e-50, 1e3])
def test_the_scaled_gamma_has_no_unit(data, kernel, unit):
    x, y = np.abs(data[0]), data[1]
    model = KernelLogisticRegression(kernel=kernel, tol=1e-9)
    expected = model.fit(x, y).predict_proba(x)
    assert_allclose(model.fit(x * unit, y).predict_proba(x * unit), expected, atol=1e-6)


def test_a_kernel_that_rounding_has_emptied_warns(data):
    with pytest.warns(LinAlgWarning, match="Centre and scale X"):
        KernelLogisticRegression(kernel="poly").fit(data[0] + 1e4, data[1])


def test_an_outlier_does_not_drown_a_polynomial_kernel(data):
    x, y = data
    x[0] *= 1e3
    k = pairwise_kernels(x, metric="poly")
    dual = KernelRidge(kernel="poly").fit(x, y).dual_coef_
    assert_allclose((k @ dual + dual)[1:], y[1:], atol=1e-9)
    z = Nystroem("poly", n_components=60, random_state=0).fit_transform(x)
    lengths = np.sqrt(k.diagonal())
    assert_allclose((z @ z.T - k) / np.outer(lengths, lengths), 0, atol=1e-9)


def test_weights_repeat_rows_under_an_indefinite_kernel(data, rng):
    (x, y), counts = data, rng.integers(4, size=60)
    model = KernelLogisticRegression(kernel="sigmoid", tol=1e-9)
    expected = model.fit(x.repeat(counts, 0), y.repeat(counts)).predict_proba(x)
    assert_allclose(model.fit(x, y, counts).predict_proba(x), expected, atol=1e-6)
