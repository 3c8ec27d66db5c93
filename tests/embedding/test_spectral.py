"""SpectralEmbedding and SpectralClustering."""

import tracemalloc

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
import sklearn.cluster
import sklearn.manifold
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_circles, make_moons
from sklearn.metrics import adjusted_rand_score, pairwise_distances

from gramian.cluster import SpectralClustering, spectral_clustering
from gramian.manifold import Isomap, SpectralEmbedding, spectral_embedding

LABELLINGS = ["kmeans", "discretize", "cluster_qr"]


@pytest.fixture(params=[np.asarray, scipy.sparse.coo_array], ids=["dense", "sparse"])
def form(request):
    return request.param


def cliques(*sizes, bridges=()):
    a = scipy.linalg.block_diag(*(1 - np.eye(size) for size in sizes))
    for i, j in bridges:
        a[i, j] = a[j, i] = 1
    return a, np.arange(len(sizes)).repeat(sizes)


def band(rng, size, reach):
    a = np.triu(np.tril(rng.uniform(0.5, 2, (size, size)), reach))
    return a + a.T


def cluster(a, k, **options):
    return SpectralClustering(k, affinity="precomputed", random_state=0, **options).fit_predict(a)


def assert_eigenmap(a, u):
    a = a - np.diag(a.diagonal())
    d = np.diag(a.sum(axis=1))
    values = scipy.linalg.eigvalsh(d - a, d)[1 : u.shape[1] + 1]
    assert_allclose((d - a) @ u, d @ u * values, atol=1e-9)
    assert_allclose(u.T @ d @ u, np.eye(len(values)), atol=1e-9)
    assert_allclose(d.diagonal() @ u, 0, atol=1e-8)


@pytest.mark.parametrize(("size", "reach"), [(20, 3), (400, 1), (400, 30), (400, 300)])
def test_the_embedding_solves_the_eigenproblem(rng, form, size, reach):
    a = band(rng, size, reach)
    assert_eigenmap(a, SpectralEmbedding(3, affinity="precomputed").fit_transform(form(a)))


@pytest.mark.parametrize("count", [1, 2, 6])
def test_components_come_first_in_the_embedding(rng, form, count):
    a = scipy.linalg.block_diag(band(rng, 150, 20), band(rng, 2, 1), band(rng, 40, 3))
    with pytest.warns(UserWarning, match="3 components"):
        assert_eigenmap(a, SpectralEmbedding(count, affinity="precomputed").fit_transform(form(a)))


def test_clusters_joined_within_rounding_are_all_found(rng, form):
    a, truth = cliques(*[40] * 6)
    a += 1e-14 * band(rng, 240, 240)
    assert adjusted_rand_score(cluster(form(a), 6), truth) == 1
    assert_eigenmap(a, SpectralEmbedding(3, affinity="precomputed").fit_transform(form(a)))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"affinity": "rbf", "gamma": 0.4},
        {"affinity": lambda x: np.exp(x @ x.T / 9)},
        {"affinity": "precomputed_nearest_neighbors", "n_neighbors": 9},
    ],
)
def test_the_embedding_is_scikit_learns(rng, options):
    x = rng.normal(size=(200, 3))
    x = pairwise_distances(x) if "n_neighbors" in options else x
    classes = SpectralEmbedding, sklearn.manifold.SpectralEmbedding
    assert_allclose(*(c(**options).fit_transform(x) for c in classes), atol=1e-9)


@pytest.mark.parametrize("method", ["shi-malik", "ng-jordan-weiss"])
@pytest.mark.parametrize("labels", LABELLINGS)
def test_bridged_cliques_are_found_whatever_the_loops_and_units(form, method, labels):
    a, truth = cliques(9, 20, 12, 7, bridges=[(0, 9), (10, 29)])
    a += np.diag(np.arange(48) % 3 * 50)
    for unit in (1, 1e-200, 1e200):
        found = cluster(form(a * unit), 4, method=method, assign_labels=labels)
        assert adjusted_rand_score(found, truth) == 1


def test_surplus_components_are_never_split(form):
    a, truth = cliques(3, 9, 2, 7, 1)
    with pytest.warns(UserWarning, match="4 components and 1 isolated"):
        assert_array_equal(cluster(form(a), 3), np.array([2, 0, 2, 1, 2])[truth])


def test_isolated_nodes_get_only_the_clusters_that_are_spare(form):
    a, truth = cliques(8, 9, 1, 1, 1, bridges=[(0, 8)])
    assert adjusted_rand_score(cluster(form(a), 2), np.minimum(truth, 1)) == 1
    assert adjusted_rand_score(cluster(form(a), 5), truth) == 1
    assert len(set(cluster(form(a), 20))) == 20
    a, truth = cliques(8, 9, 1)
    assert adjusted_rand_score(cluster(form(a), 3), truth) == 1


@pytest.mark.parametrize(
    ("weight", "message"), [(-1, "negative weight"), (5, "directed"), (np.nan, "NaN")]
)
def test_a_bad_edge_is_named(form, weight, message):
    a = cliques(5)[0]
    a[1, 3] = weight
    with pytest.raises(ValueError, match=rf"{message}.*edge \([13], [13]\)"):
        cluster(form(a), 2)


def test_a_sparse_graph_stays_sparse():
    path = scipy.sparse.diags_array([np.ones(29_999)] * 2, offsets=[-1, 1])
    tracemalloc.start()
    labels = cluster(path, 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3e7
    assert abs(np.flatnonzero(np.diff(labels)).item() - 15_000) < 300


@pytest.mark.parametrize("affinity", ["rbf", "laplacian"])
def test_the_default_width_suits_round_and_curved_clusters(rng, affinity):
    c = np.arange(150) % 3
    blobs = 30 * (rng.normal(size=(150, 2)) + 8 * c[:, None]), c
    moons = make_moons(400, noise=0.05, random_state=0)
    rings = make_circles(400, noise=0.04, factor=0.5, random_state=0)
    repeats = np.repeat([[0], [1e-3], [5e-3]], 50, axis=0), np.sort(c)
    for x, truth in (blobs, moons, rings, repeats):
        found = SpectralClustering(truth.max() + 1, affinity=affinity, random_state=0).fit_predict(
            x
        )
        assert adjusted_rand_score(found, truth) == 1


def test_surplus_clumps_join_their_nearest(rng):
    clump = np.arange(360) % 6
    x = rng.normal(size=(360, 2)) + np.array([0, 50, 130, 2000, 2070, 9000])[clump, None]
    found = SpectralClustering(3, random_state=0).fit_predict(x)
    assert adjusted_rand_score(found, np.array([0, 0, 0, 1, 1, 2])[clump]) == 1


@pytest.mark.parametrize("distance", [8, 15, 1e6])
def test_an_outlier_takes_no_cluster(rng, distance):
    truth = np.arange(300) % 2
    x = np.r_[rng.normal(size=(300, 2)) * 0.5 + 4 * truth[:, None], [[-distance, 0]]]
    found = SpectralClustering(2, gamma=1, random_state=0).fit_predict(x)
    assert adjusted_rand_score(found[:-1], truth) == 1
    assert distance > 100 or found[-1] == found[0]


@pytest.mark.parametrize("labels", LABELLINGS)
def test_labels_are_scikit_learns(rng, labels):
    x = rng.normal(size=(200, 2)) + 4 * np.c_[np.arange(200) % 2, np.arange(200) % 4 // 2]
    classes = SpectralClustering, sklearn.cluster.SpectralClustering
    found = [c(4, gamma=0.5, assign_labels=labels, random_state=0).fit_predict(x) for c in classes]
    assert_array_equal(*found)


@pytest.mark.parametrize("seed", range(4))
def test_the_default_width_parts_curves_of_few_samples(seed):
    rings = make_circles(100, factor=0.5, noise=0.05, random_state=seed)
    for x, y in (rings, make_moons(60, noise=0.05, random_state=seed)):
        assert adjusted_rand_score(y, SpectralClustering(2, random_state=0).fit_predict(x)) == 1


@pytest.mark.parametrize("model", [SpectralClustering, SpectralEmbedding, Isomap])
def test_distances_that_underflow_are_refused(rng, model):
    with pytest.raises(ValueError, match="too small to square"):
        model().fit(1e-170 * rng.normal(size=(50, 2)))


@pytest.mark.parametrize("options", [{}, {"drop_first": False}, {"norm_laplacian": False}])
@pytest.mark.parametrize("count", [1, 3])
def test_the_embedding_function_is_scikit_learns(rng, options, count):
    a = 1e3 * np.exp(-pairwise_distances(rng.normal(size=(30, 2))))
    theirs = sklearn.manifold.spectral_embedding(a, n_components=count, **options)
    assert_allclose(spectral_embedding(a, n_components=count, **options), theirs, atol=1e-9)


def test_the_clustering_function(form):
    a, truth = cliques(5, 7, 9, bridges=[(0, 5), (6, 12)])
    assert adjusted_rand_score(truth, spectral_clustering(form(a), n_clusters=3)) == 1


def test_too_many_neighbours_for_the_memory():
    with pytest.raises(MemoryError, match="smaller n_neighbors"):
        SpectralEmbedding().fit(np.zeros((3_000_000, 1)))
