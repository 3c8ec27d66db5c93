"""What the kernel and spectral models all promise."""

import pickle

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_limits

from gramian.cluster import KernelKMeans, SpectralClustering
from gramian.decomposition import KernelPCA
from gramian.manifold import ClassicalMDS, Isomap, SpectralEmbedding

SHUFFLED = "The check shuffles the rows, so the same draws pick other seeds."
MODELS = [
    KernelPCA(3),
    ClassicalMDS(),
    ClassicalMDS(metric="manhattan"),
    Isomap(n_neighbors=8),
    SpectralEmbedding(),
    SpectralEmbedding(affinity="rbf"),
    KernelKMeans(3, random_state=0),
    KernelKMeans(3, kernel="linear", random_state=0),
    SpectralClustering(3, random_state=0),
    SpectralClustering(3, affinity="nearest_neighbors", random_state=0),
]


@pytest.fixture(params=MODELS, ids=repr)
def model(request):
    return clone(request.param)


@pytest.fixture
def x(rng):
    return np.round(rng.normal(size=(230, 3)) * [3, 2, 1] * 2**20) / 2**20


def result(model, x):
    """Labels, or coordinates without their unit."""
    if hasattr(model, "fit_predict"):
        return model.fit_predict(x)
    z = model.fit_transform(x)
    return z / np.abs(z).max()


@pytest.mark.filterwarnings("ignore:.*connected:UserWarning")
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(
    [
        KernelPCA(),
        KernelPCA(2, kernel="rbf"),
        KernelPCA(2, kernel="precomputed"),
        ClassicalMDS(),
        Isomap(),
        SpectralEmbedding(),
        KernelKMeans(2),
        SpectralClustering(2),
    ],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{form}_data": SHUFFLED for form in ("dense", "sparse")
    },
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "change",
    [
        np.asfortranarray,
        scipy.sparse.coo_array,
        lambda x: x * 1e100,
        lambda x: x * 1e-100,
        lambda x: x + 2**30,
    ],
    ids=["fortran", "sparse", "huge", "tiny", "offset"],
)
def test_layout_and_units_do_not_matter(model, x, change):
    assert_allclose(result(model, change(x)), result(clone(model), x), atol=1e-6)


def test_threads_change_no_bit(model, rng):
    x = rng.normal(size=(520, 3))
    with threadpool_limits(1):
        alone = result(model, x)
    with threadpool_limits(5):
        assert_array_equal(result(model, x), alone)


def test_failed_fit_changes_nothing(model, x):
    before = pickle.dumps(model.fit(x))
    assert b"._" not in before[:60]
    x = x[:, :2].copy()
    x[5, 1] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        model.fit(x)
    assert model.n_features_in_ == pickle.loads(before).n_features_in_ == 3


@pytest.mark.parametrize(
    "model",
    [
        KernelPCA(2, kernel="rbf"),
        ClassicalMDS(),
        Isomap(),
        SpectralEmbedding(affinity="rbf"),
        KernelKMeans(),
        SpectralClustering(),
    ],
    ids=repr,
)
def test_a_matrix_too_large_is_refused(model):
    with pytest.raises(MemoryError, match="Nystroem"):
        model.fit(np.arange(2e6)[:, None])
