"""KernelPCA and KernelKMeans."""

import numpy as np
import pytest
import sklearn.decomposition
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import pairwise_kernels, rbf_kernel

from gramian.cluster import KernelKMeans
from gramian.decomposition import PCA, KernelPCA


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly", "cosine", "sigmoid"])
@pytest.mark.parametrize("shape", [(30, 5), (20, 40), (303, 6)])
def test_components_are_scikit_learns(rng, kernel, shape):
    x, new = rng.normal(size=shape) + 0.3, rng.normal(size=(7, shape[1]))
    ours, theirs = (c(4, kernel=kernel) for c in (KernelPCA, sklearn.decomposition.KernelPCA))
    assert_allclose(ours.fit_transform(x), theirs.fit_transform(x), atol=1e-9)
    assert_allclose(ours.eigenvalues_, theirs.eigenvalues_)
    assert_allclose(ours.transform(new), theirs.transform(new), atol=1e-9)


@pytest.mark.parametrize(
    ("kernel", "columns"), [("linear", 3), ("poly", 2), ("rbf", 1), ("rbf", 9)]
)
def test_all_components_rebuild_the_centred_kernel(rng, kernel, columns):
    x = rng.normal(size=(260, columns))
    model, h = KernelPCA(kernel=kernel), np.eye(260) - 1 / 260
    z, v = model.fit_transform(x), model.eigenvectors_
    assert_allclose(z @ z.T, h @ pairwise_kernels(x, metric=kernel) @ h, atol=1e-8)
    assert_allclose(v.T @ v, np.eye(v.shape[1]), atol=1e-9)
    assert_allclose(model.transform(x), z, atol=1e-7)
    assert z.shape[1] == {"linear": 3, "poly": 9}.get(kernel, z.shape[1])


@pytest.mark.parametrize("rows", [10, 200])
def test_components_beyond_the_rank_are_zero(rng, rows):
    x = rng.normal(size=(rows, 2))
    model = KernelPCA(5).fit(x)
    assert_array_equal(model.transform(x)[:, 2:], 0)
    assert_allclose(model.eigenvectors_.T @ model.eigenvectors_, np.eye(5), atol=1e-12)
    assert KernelPCA(5, remove_zero_eig=True).fit_transform(x).shape == (rows, 2)
    assert KernelPCA(kernel="rbf").fit(np.ones((rows, 2))).transform(x).shape == (rows, 0)


def test_repeated_eigenvalues_are_all_found():
    angles = np.arange(300) * 2 * np.pi / 300
    x = np.c_[np.cos(angles), np.sin(angles)]
    few, dense = (KernelPCA(4, kernel="rbf", eigen_solver=s).fit(x) for s in ("auto", "dense"))
    assert_allclose(few.eigenvalues_, dense.eigenvalues_)


def test_a_kernel_may_be_named_called_or_given(rng):
    x, new = rng.normal(size=(25, 2)), rng.normal(size=(4, 2))
    named = KernelPCA(3, kernel="rbf").fit(x)
    called = KernelPCA(
        3, kernel=lambda a, b, g: np.exp(-g * (a - b) @ (a - b)), kernel_params={"g": 0.5}
    ).fit(x)
    given, k = KernelPCA(3, kernel="precomputed").fit(rbf_kernel(x)), rbf_kernel(new, x)
    assert_allclose([called.transform(new), given.transform(k)], [named.transform(new)] * 2)
    scores = [called.outlier_score(new), given.outlier_score(k, diagonal=np.ones(4))]
    assert_allclose(scores, [named.outlier_score(new)] * 2)
    with pytest.raises(ValueError, match="diagonal"):
        given.outlier_score(k)


@pytest.mark.parametrize("method", ["reconstruction", "mahalanobis"])
def test_linear_outlier_scores_are_those_of_pca(rng, method):
    x, new = rng.normal(size=(60, 5)) + 3, rng.normal(size=(9, 5))
    expected = PCA(2).fit(x).outlier_score(new, method)
    assert_allclose(KernelPCA(2).fit(x).outlier_score(new, method), expected)
    if method == "reconstruction":
        model = KernelPCA(2, kernel="poly", degree=1, gamma=1).fit(x)
        assert_allclose(model.outlier_score(new), expected)


def test_inverse_transform_is_scikit_learns(rng):
    x, options = rng.normal(size=(40, 3)), {"kernel": "rbf", "fit_inverse_transform": True}
    ours, theirs = (c(5, **options).fit(x) for c in (KernelPCA, sklearn.decomposition.KernelPCA))
    z = ours.transform(x)
    assert_allclose(ours.inverse_transform(z), theirs.inverse_transform(z))


@pytest.mark.parametrize(
    ("k", "message"),
    [
        ([[0, 1], [1, 0]], "negative eigenvalues"),
        ([[1, 0], [1, 1]], "symmetric"),
        ([[1, 0]], "square"),
    ],
)
def test_what_is_no_kernel_is_refused(k, message):
    with pytest.raises(ValueError, match=message):
        KernelPCA(kernel="precomputed").fit(k)


def inertia(k, labels, weights):
    members = np.eye(labels.max() + 1)[labels] * weights[:, None]
    return weights @ k.diagonal() - (np.diag(members.T @ k @ members) / members.sum(0)).sum()


@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear"])
def test_no_move_lowers_the_inertia(rng, kernel):
    x, weights = rng.normal(size=(50, 2)), rng.uniform(0.1, 3, 50)
    model = KernelKMeans(4, kernel=kernel, gamma=0.5, random_state=0).fit(x, sample_weight=weights)
    k, labels = pairwise_kernels(x, metric=kernel), model.labels_
    assert model.inertia_ == pytest.approx(inertia(k, labels, weights))
    assert_array_equal(model.predict(x), labels)
    for i, c in np.ndindex(50, 4):
        if np.bincount(labels)[labels[i]] > 1:
            moved = np.where(np.arange(50) == i, c, labels)
            assert inertia(k, moved, weights) > model.inertia_ - 1e-9
    given = KernelKMeans(4, kernel="precomputed", random_state=0).fit(k, sample_weight=weights)
    assert_array_equal([given.labels_, given.predict(k)], [labels] * 2)


def test_weights_are_repeated_or_dropped_rows(rng):
    x = rng.normal(size=(60, 2)) + 6 * (np.arange(60) % 3)[:, None]
    weights = rng.integers(4, size=60)
    x[weights.argmin()] = 1e9
    weighted = KernelKMeans(3, random_state=0).fit(x, sample_weight=weights)
    repeated = KernelKMeans(3, random_state=0).fit(x.repeat(weights, axis=0))
    assert weighted.inertia_ == pytest.approx(repeated.inertia_)
    assert_array_equal(weighted.labels_.repeat(weights), repeated.labels_)


def test_too_few_distinct_rows_warn():
    with pytest.warns(ConvergenceWarning, match="distinct"):
        assert KernelKMeans(3).fit([[0], [0], [1], [1]]).inertia_ == 0
