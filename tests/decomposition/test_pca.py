"""PCA agrees with an SVD of the centred data by every method, and with scikit-learn's API."""

import numpy as np
import pytest
import scipy.sparse
import scipy.stats
import sklearn.decomposition
from numpy.testing import assert_allclose

from gramian.decomposition import PCA

ATTRIBUTES = (
    "components_",
    "explained_variance_",
    "explained_variance_ratio_",
    "singular_values_",
    "mean_",
    "noise_variance_",
    "n_components_",
    "n_samples_",
)


def with_spectrum(rng, rows, columns, values):
    """Return centred data that has these singular values."""
    left = np.linalg.qr(np.c_[np.ones(rows), rng.standard_normal((rows, len(values)))])[0][:, 1:]
    return left * values @ np.linalg.qr(rng.standard_normal((columns, len(values))))[0].T


def correlated(rng, rows, columns):
    mixing = rng.standard_normal((columns, columns)) * 0.9 ** np.arange(columns)[:, None]
    return rng.standard_normal((rows, columns)) @ mixing + rng.standard_normal(columns)


def peer(*args, **kwargs):
    return sklearn.decomposition.PCA(*args, svd_solver="full", **kwargs)


def assert_orthonormal(components, atol=1e-9):
    assert_allclose(components @ components.T, np.eye(len(components)), atol=atol)


@pytest.mark.parametrize("shape", [(700, 9), (40, 25), (25, 60)])
@pytest.mark.parametrize("count", [0, 1, 5, 0.9])
@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, scipy.sparse.csr_array])
def test_results_are_scikit_learns(shape, count, whiten, form, rng):
    x = correlated(rng, *shape)
    x[np.abs(x) < 0.5] = 0
    ours, theirs = PCA(count, whiten=whiten), peer(count, whiten=whiten)
    scores = ours.fit_transform(form(x))
    assert_allclose(scores, theirs.fit_transform(x), atol=1e-9)
    for name in ATTRIBUTES:
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-10, err_msg=name)
    assert_allclose(ours.transform(form(x[:3])), scores[:3], atol=1e-12)
    if count:
        assert_allclose(ours.inverse_transform(scores), theirs.inverse_transform(scores))


@pytest.mark.parametrize("count", [0, 3, 8])
@pytest.mark.parametrize("whiten", [False, True])
def test_the_gaussian_model_does_not_depend_on_whitening(count, whiten, rng):
    x = correlated(rng, 200, 8)
    ours, covariance = PCA(count, whiten=whiten).fit(x), peer(count).fit(x).get_covariance()
    assert_allclose(ours.get_covariance(), covariance, atol=1e-12)
    assert_allclose(ours.get_precision() @ covariance, np.eye(8), atol=1e-9)
    expected = scipy.stats.multivariate_normal(x.mean(0), covariance).logpdf(x)
    assert_allclose(ours.score_samples(x), expected)
    assert ours.score(x) == pytest.approx(expected.mean())


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
def test_outlier_scores_are_distances(form, rng):
    x = correlated(rng, 300, 8)
    pca = PCA(3).fit(x)
    near = pca.inverse_transform(pca.transform(x))
    assert_allclose(pca.outlier_score(form(x)), np.linalg.norm(x - near, axis=1))
    assert pca.outlier_score(form(near)).max() < 1e-12
    centred = x - x.mean(0)
    for model, precision in (pca, pca.get_precision()), (PCA().fit(x), np.linalg.inv(np.cov(x.T))):
        expected = np.sqrt((centred @ precision * centred).sum(1))
        assert_allclose(model.outlier_score(form(x), "mahalanobis"), expected)
    with pytest.raises(ValueError, match="method"):
        pca.outlier_score(x, "euclidean")


@pytest.mark.parametrize("count", [3, 5])
def test_a_direction_without_variance_counts_only_for_rows_that_leave_it(count, rng):
    free = rng.standard_normal((100, 3))
    x = np.c_[free, free.sum(1), np.zeros(100)]
    pca, expected = PCA(count).fit(x), PCA().fit(free).outlier_score(free, "mahalanobis")
    assert_allclose(pca.outlier_score(x, "mahalanobis"), expected, atol=0.05)
    assert pca.outlier_score(x[:1] + 1e-3 * np.eye(5), "mahalanobis").min() > 1e6


@pytest.mark.parametrize("rank", [1, 4, 9])
@pytest.mark.parametrize("noise", [0, 0.1, 1.5])
def test_minkas_dimension_is_scikit_learns_in_any_units(rank, noise, rng):
    x = rng.standard_normal((150, rank)) @ rng.standard_normal((rank, 12))
    x += noise * rng.standard_normal(x.shape)
    expected = peer("mle").fit(x).n_components_ if noise else rank
    assert [PCA("mle").fit(x * unit).n_components_ for unit in (1, 1e-12)] == [expected] * 2


def test_float32_far_from_the_origin(rng):
    x = (rng.normal(size=(1000, 3)) * [3, 2, 1] + 1e4).astype("f4")
    pca = PCA().fit(x)
    assert_allclose(pca.explained_variance_, [8.844, 3.731, 1.043], atol=1e-3)
    assert pca.components_.dtype == pca.mean_.dtype == pca.transform(x).dtype == np.float32


@pytest.mark.parametrize("shape", [(1500, 12), (13, 300)])
@pytest.mark.parametrize("count", [3, 9, 12])
@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
def test_small_components_keep_their_digits(shape, count, form, rng):
    values = np.logspace(0, -11, 12)
    pca = PCA(count).fit(form(with_spectrum(rng, *shape, values)))
    assert_allclose(pca.singular_values_, values[:count], rtol=1e-9, atol=1e-15)
    assert (pca.solver_ == "qr") == (count > 3)
    assert_orthonormal(pca.components_)
    left_out = np.square(values[count:]).sum() / (shape[0] - 1) / max(min(shape) - count, 1)
    assert_allclose(pca.noise_variance_, left_out, rtol=1e-5, atol=1e-30)


def test_columns_in_very_different_units_need_no_second_pass(rng):
    x = correlated(rng, 500, 5) * [1e-6, 1e7, 1, 1e3, 1e-3]
    pca = PCA(whiten=True).fit(x)
    assert pca.solver_ == "covariance"
    assert_allclose(np.cov(pca.transform(x).T), np.eye(5), atol=1e-8)


@pytest.mark.parametrize("shape", [(300, 6), (6, 40)])
@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
def test_timestamps_lose_nothing_to_their_offset(shape, form, rng):
    x = rng.integers(0, 50, shape) * 1.0
    pca = PCA(4).fit(form(x + 1.7e9))
    assert_allclose(pca.explained_variance_, peer(4).fit(x).explained_variance_, rtol=1e-7)


@pytest.mark.parametrize("shape", [(200, 7), (7, 7), (7, 30)])
@pytest.mark.parametrize("varying", [0, 1, 5])
@pytest.mark.parametrize("count", [None, 3, 0.99])
def test_constant_columns_leave_orthonormal_components(shape, varying, count, rng):
    x = np.full(shape, 0.1)
    x[:, :varying] = rng.standard_normal((len(x), varying))
    pca = PCA(count, whiten=True).fit(x)
    assert_orthonormal(pca.components_)
    expected = np.linalg.svd(x - x.mean(0), compute_uv=False)[: pca.n_components_]
    assert_allclose(pca.singular_values_, expected, atol=1e-12)
    assert np.isfinite(pca.transform(x)).all()


def test_a_column_that_varies_in_one_row_is_seen():
    x = np.zeros((1000, 2))
    x[501, 1] = 1
    assert_allclose(PCA().fit(x).explained_variance_, [1e-3, 0])


def test_large_sparse_data_is_centred_implicitly(rng):
    x = scipy.sparse.random_array((1500, 1200), density=0.005, format="csr", rng=rng)
    ours, theirs = PCA(3).fit(x), sklearn.decomposition.PCA(3, random_state=0).fit(x)
    assert ours.solver_ == "lanczos"
    for name in ATTRIBUTES:
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-8, err_msg=name)


def test_a_sketch_is_made_only_where_scikit_learn_makes_one(rng):
    values = 0.5 ** np.arange(20)
    x = with_spectrum(rng, 900, 800, values) + 5
    for solver, is_sketched in ("auto", True), ("full", False):
        pca = PCA(4, svd_solver=solver, iterated_power=2).fit(x)
        assert (pca.solver_ == "randomized") == is_sketched
        assert_allclose(pca.singular_values_, values[:4], rtol=1e-8)


@pytest.mark.parametrize(
    ("count", "x", "message"),
    [
        (4, np.eye(3), "between 0 and"),
        ("mle", np.eye(2, 3), "mle"),
        (1, np.ones((1, 3)), "1 sample"),
        (1, 1e200 * np.eye(3), "too large"),
        (1, 1e-200 * np.eye(3), "too small"),
        (1, 1e200 * np.eye(3, 5), "too large"),
        (1, 1e-200 * np.eye(3, 5), "too small"),
    ],
)
def test_a_failed_fit_names_the_cause_and_changes_nothing(count, x, message):
    pca = PCA(1).fit(np.eye(4)).set_params(n_components=count)
    with pytest.raises(ValueError, match=message):
        pca.fit(x)
    assert pca.n_features_in_ == pca.components_.shape[1] == 4


@pytest.mark.parametrize(("shape", "density"), [((10, 60), 0.5), ((700, 600), 0.01)])
def test_a_huge_constant_in_sparse_data_changes_nothing(shape, density, rng):
    x = rng.standard_normal(shape) * (rng.random(shape) < density)
    x[:, 1] = 0
    plain = scipy.sparse.csr_array(x)
    x[:, 1] = 1.7e18
    stamped = scipy.sparse.csr_array(x)
    found, expected = PCA(3).fit(stamped), PCA(3).fit(plain)
    assert_allclose(found.transform(stamped), expected.transform(plain), atol=1e-8)
    assert_allclose(found.score_samples(stamped), expected.score_samples(plain))


def test_whitening_float32_whose_variances_underflow(rng):
    x = (rng.standard_normal((50, 3)) * 1e-25).astype(np.float32)
    assert_allclose(PCA(2, whiten=True).fit_transform(x).std(0, ddof=1), 1, 1e-5)
