"""Neighbours, scaling and Isomap."""

import numpy as np
import pytest
import sklearn.manifold
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.datasets import make_swiss_roll

from gramian._native import kernels
from gramian.manifold import ClassicalMDS, Isomap


@pytest.mark.parametrize("metric", ["euclidean", "cityblock"])
@pytest.mark.parametrize(
    ("rows", "columns", "count"), [(2, 1, 1), (500, 2, 7), (300, 5, 120), (900, 20, 3)]
)
def test_neighbours_are_exact_and_ties_go_to_earlier_rows(rng, metric, rows, columns, count):
    x, new = rng.integers(9, size=(rows, columns)), rng.integers(9, size=(60, columns))
    own = cdist(x, x, metric) + np.diag(np.full(rows, np.inf))
    for sides, distances in [((x, None), own), ((new, x), cdist(new, x, metric))]:
        found, lengths = kernels.nearest_rows(metric == "cityblock", *sides, count)
        assert_array_equal(np.sort(found), np.sort(distances.argsort(kind="stable")[:, :count]))
        assert_allclose(lengths, np.take_along_axis(distances, found, 1))


@pytest.mark.parametrize(
    "metric", ["euclidean", "manhattan", "chebyshev", "precomputed", lambda a, b: abs(a - b).sum()]
)
def test_scaling_is_scikit_learns(rng, metric):
    x = rng.normal(size=(70, 4))
    x = cdist(x, x) if metric == "precomputed" else x
    ours, theirs = (
        c(3, metric=metric).fit(x) for c in (ClassicalMDS, sklearn.manifold.ClassicalMDS)
    )
    for name in ("embedding_", "eigenvalues_", "dissimilarity_matrix_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-9)


def test_a_negative_eigenvalue_gives_zeros():
    star = np.array([[0, 1, 1, 1], [1, 0, 2, 2], [1, 2, 0, 2], [1, 2, 2, 0]])
    model = ClassicalMDS(4, metric="precomputed").fit(star)
    assert_allclose(model.eigenvalues_, [2, 2, 0, -0.25])
    assert_array_equal(model.embedding_[:, 2:], 0)


@pytest.mark.parametrize(
    "options",
    [
        {"n_neighbors": 8},
        {"n_neighbors": 8, "p": 1},
        {"n_neighbors": 8, "p": 3},
        {"n_neighbors": None, "radius": 6},
        {"n_neighbors": 8, "metric": "precomputed"},
    ],
    ids=str,
)
def test_isomap_is_scikit_learns(options):
    x = make_swiss_roll(330, random_state=0)[0]
    x[1] = x[0]
    x, new = np.split(cdist(x, x[:320]) if "metric" in options else x, [320])
    ours, theirs = (c(**options).fit(x) for c in (Isomap, sklearn.manifold.Isomap))
    assert_allclose(ours.dist_matrix_, theirs.dist_matrix_, atol=1e-12)
    assert_allclose(ours.embedding_, theirs.embedding_, atol=1e-8)
    assert_allclose(ours.transform(new), theirs.transform(new), atol=1e-8)
    assert ours.reconstruction_error() == pytest.approx(theirs.reconstruction_error())


def test_components_are_joined_by_their_shortest_edges(rng):
    x = rng.normal(size=(60, 2)) + 20 * rng.normal(size=(4, 2))[np.arange(60) % 4]
    with pytest.warns(UserWarning, match="connected components"):
        ours = Isomap().fit(x)
    with pytest.warns(Warning):  # noqa: PT030
        theirs = sklearn.manifold.Isomap().fit(x)
    assert_allclose(ours.dist_matrix_, theirs.dist_matrix_)


def test_a_sample_out_of_reach_is_named():
    model = Isomap(n_neighbors=None, radius=1.5, n_components=1).fit([[0], [1], [2]])
    with pytest.raises(ValueError, match="Row 1 of X"):
        model.transform([[1], [9]])


def test_a_radius_far_from_the_origin(rng):
    x = rng.integers(4, size=(40, 20)).astype(float)
    x[1] = x[0]
    theirs = sklearn.manifold.Isomap(n_neighbors=None, radius=6.6).fit(x)
    ours = Isomap(n_neighbors=None, radius=6.6).fit(x + 1.7e9)
    assert_allclose(ours.dist_matrix_, theirs.dist_matrix_, atol=1e-6)
    assert_allclose(ours.transform(x + 1.7e9), ours.embedding_, atol=1e-9)
