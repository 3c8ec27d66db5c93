"""KMeans and KMedians against their definitions, and KMeans against scikit-learn."""

import itertools

import numpy as np
import pytest
import scipy.sparse
import sklearn.cluster
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

from gramian._data import features
from gramian.cluster import KMeans, KMedians
from gramian.cluster._lloyd import assign_and_sum, cluster_rows, uniform_draws

both = pytest.mark.parametrize("kind", [KMeans, KMedians])
formats = pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])


def distances(model, x):
    return cdist(x, model.cluster_centers_, "euclidean" if type(model) is KMeans else "cityblock")


def assert_stationary(model, x, rtol=1e-11):
    is_mean, found = type(model) is KMeans, distances(model, x)
    assert_array_equal(model.labels_, found.argmin(1))
    assert_allclose(model.inertia_, (found.min(1) ** (1 + is_mean)).sum(), rtol=1e-11)
    middle = np.mean if is_mean else np.median
    expected = [middle(x[model.labels_ == j].astype(float), 0) for j in range(model.n_clusters)]
    assert_allclose(model.cluster_centers_, expected, rtol=rtol, atol=rtol)


@both
@formats
@pytest.mark.parametrize(
    ("rows", "columns", "clusters"),
    [(1, 1, 1), (9, 3, 9), (700, 1, 5), (3001, 4, 13), (500, 21, 40), (300, 150, 7)],
)
def test_a_fit_ends_at_a_fixed_point(kind, form, rows, columns, clusters, dtype, rng):
    x = rng.normal(size=(rows, columns)) * (rng.random((rows, columns)) < 0.8 + 1 / rows)
    x = x.astype(dtype)
    model = kind(clusters, tol=0, random_state=0).fit(form(x))
    rtol = 1e-11 if dtype == "float64" else 1e-5
    assert_stationary(model, x, rtol)
    assert_array_equal(model.predict(form(x)), model.labels_)
    assert_allclose(model.transform(form(x)), distances(model, x), rtol=rtol)
    assert_allclose(model.score(form(x)), -model.inertia_)
    assert model.cluster_centers_.dtype == model.transform(form(x)).dtype == dtype


@formats
@pytest.mark.parametrize("tol", [0, 1e-2])
@pytest.mark.parametrize("init", ["given", "random"])
def test_the_iterates_are_scikit_learns(form, tol, init, rng):
    x = rng.normal(size=(1500, 6))
    settings = {"init": x[:9] if init == "given" else init, "tol": tol, "random_state": 3}
    ours, peer = KMeans(9, **settings).fit(form(x)), sklearn.cluster.KMeans(9, **settings).fit(x)
    assert_array_equal(ours.labels_, peer.labels_)
    assert_allclose(ours.cluster_centers_, peer.cluster_centers_, atol=1e-12)
    assert ours.n_iter_ == peer.n_iter_


@pytest.mark.parametrize("seed", range(6))
def test_a_seed_gives_scikit_learns_clusters_or_better(seed, rng):
    x = rng.normal(size=(900, 3)) + 3 * rng.integers(3, size=(900, 3))
    weights = rng.random(900) if seed % 2 else None
    settings = {"n_clusters": 4 + 4 * seed, "n_init": 1 + seed % 3, "random_state": seed}
    ours = KMeans(**settings).fit(x, sample_weight=weights)
    peer = sklearn.cluster.KMeans(**settings).fit(x, sample_weight=weights)
    assert np.array_equal(ours.labels_, peer.labels_) or ours.inertia_ < peer.inertia_ * (1 - 1e-9)


def test_draws_are_numpys():
    assert_array_equal(uniform_draws(2**32 - 1, 700), np.random.RandomState(2**32 - 1).rand(700))


@both
@formats
@pytest.mark.parametrize("seed", range(4))
def test_planted_clusters_are_recovered(kind, form, seed, rng):
    planted = np.arange(2000) % 40
    x = rng.normal(size=(2000, 20)) + 4 * rng.normal(size=(40, 20))[planted]
    assert adjusted_rand_score(planted, kind(40, random_state=seed).fit_predict(form(x))) == 1


@both
@formats
@pytest.mark.parametrize(("unit", "offset"), [(1e-100, 0), (1e100, 0), (1e-200, 0), (1, 1.7e9)])
def test_units_and_offsets_change_nothing(kind, form, unit, offset, rng):
    x = np.round(rng.normal(size=(400, 5)) * 2**20) / 2**20
    plain, moved = kind(6, random_state=0).fit(x), form(x * unit + offset)
    model = kind(6, random_state=0).fit(moved)
    assert_array_equal(model.labels_, plain.labels_)
    assert_array_equal(model.predict(moved), plain.labels_)
    assert_allclose(model.transform(moved) / unit, plain.transform(x), atol=1e-5)


@formats
def test_float32_far_from_the_origin(form, rng):
    planted = np.repeat([0, 1], 50)
    x = form((1e4 + 2.0 * planted[:, None] + 0.1 * rng.normal(size=(100, 2))).astype("f4"))
    model = KMeans(2).fit(x)
    assert_array_equal(model.predict(x), model.labels_)
    assert adjusted_rand_score(planted, model.labels_) == 1


@both
@formats
@pytest.mark.parametrize("wild", [1e8, 1e20, 1e60])
def test_a_wild_row_leaves_the_others_their_digits(kind, form, wild, rng):
    x = rng.normal(size=(300, 3)) + 20 * (np.arange(300) % 3)[:, None]
    x[7] = wild
    model = kind(4, tol=0, random_state=0).fit(form(x))
    assert_stationary(model, x)
    assert sorted(np.bincount(model.labels_)) == [1, 99, 100, 100]
    assert_array_equal(model.predict(form(x)), model.labels_)
    assert_allclose(model.transform(form(x)), distances(model, x), rtol=1e-10)
    assert_stationary(kind(4, init=x[:4], tol=0).fit(form(x)), x)


@formats
@pytest.mark.parametrize("far", [1e3, 1e9, 1e37])
def test_a_wild_row_does_not_stop_the_fit_early(form, far, rng):
    x = np.r_[[[far, far]], rng.normal(size=(2000, 2))]
    usual, thorough = (KMeans(9, init=x[:9], tol=tol).fit(form(x)) for tol in (1e-4, 0))
    assert usual.inertia_ < 1.01 * thorough.inertia_


@formats
def test_rows_too_wild_to_square(form, rng):
    x = np.r_[[[1e200, 0]], rng.normal(size=(500, 2))]
    assert_stationary(KMedians(5, random_state=0).fit(form(x)), x)
    with pytest.raises(ValueError, match="squares vanish"):
        KMeans(5, random_state=0).fit(form(x))


@both
@formats
@pytest.mark.parametrize("unit", [0.1, 1e-100, 1e100])
def test_the_unit_of_the_weights_changes_nothing(kind, form, unit, rng):
    x, model = form(rng.normal(size=(1000, 3))), kind(7, random_state=0)
    expected = model.fit(x).cluster_centers_
    assert_allclose(model.fit(x, sample_weight=np.full(1000, unit)).cluster_centers_, expected)


@pytest.mark.parametrize("columns", [1, 31, 70])
def test_medians_of_repeated_values(columns, rng):
    x = np.round(rng.standard_t(3, (1200, columns)) * rng.choice([1, 8, 300], columns))
    assert_stationary(KMedians(3, random_state=0).fit(x), x)


@both
def test_near_ties_are_settled_in_float64(kind, rng):
    model = kind(2, init=[[-1, 0], [1, 0]]).fit([[-1, 0], [1, 0]])
    x = np.c_[rng.choice([-1e-12, 0, 1e-12], 200), rng.normal(size=200)]
    assert_array_equal(model.predict(x), x[:, 0] > 0)


@both
@formats
def test_weights_are_repeated_or_dropped_rows(kind, form, rng):
    x, weights = rng.normal(size=(300, 4)) * (rng.random((300, 4)) < 0.7), rng.integers(4, size=300)
    x[weights == 0] *= 1e30
    weighted = kind(5, random_state=1).fit(form(x), sample_weight=weights)
    repeated = kind(5, random_state=1).fit(x.repeat(weights, 0))
    assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_, atol=1e-12)
    assert_allclose(weighted.inertia_, repeated.inertia_)
    assert_allclose(weighted.score(x, sample_weight=weights), -repeated.inertia_)
    assert_array_equal(weighted.labels_.repeat(weights), repeated.labels_)


@both
@formats
@pytest.mark.parametrize("far", [50, 1e40, 1e200])
def test_empty_clusters_are_refilled(kind, form, far, rng):
    x = rng.normal(size=(200, 2))
    model = kind(4, init=[[0, 0], [0, 0], [far, far], [-far, far]], tol=0).fit(form(x))
    assert_stationary(model, x)


@both
@formats
@pytest.mark.parametrize("distinct", [1, 3])
def test_too_few_distinct_rows_warn(kind, form, distinct):
    x = np.tile(np.arange(2.0 * distinct).reshape(-1, 2) / 10, (37, 1))
    with pytest.warns(ConvergenceWarning, match=rf"distinct clusters \({distinct}\)"):
        model = kind(5, random_state=0).fit(form(x))
    assert model.inertia_ < 1e-25
    assert model.n_iter_ < 10


def test_stopping_short_warns_and_labels_still_match(rng):
    x = rng.normal(size=(500, 3))
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model = KMeans(9, max_iter=2, random_state=0).fit(x)
    assert model.n_iter_ == 2
    assert_array_equal(model.labels_, distances(model, x).argmin(1))


def test_a_callable_starts_each_run(rng):
    x, calls = rng.normal(size=(200, 2)), itertools.count()
    best = KMeans(7, init=lambda x, k, random_state: x[next(calls) :][:k]).fit(x)
    assert best.inertia_ == min(KMeans(7, init=x[i : i + 7]).fit(x).inertia_ for i in range(10))


@formats
def test_the_sums_of_blocks_make_one_step(form, rng):
    x, weights = 1e6 + rng.normal(size=(500, 3)), rng.random(500)
    blocks = [slice(0, 130), slice(130, 500)]
    parts = [
        assign_and_sum(features(None, form(x[b]), reset=False), x[:4], weights[b]) for b in blocks
    ]
    moved = x[:4] + sum(p.pulls for p in parts) / sum(p.weights for p in parts)[:, None]
    step = cluster_rows(x, 4, weights=weights, starts=x[:4], max_iter=1)
    assert_allclose(moved, step.centres, rtol=1e-14)
    squares = cdist(x, x[:4], "sqeuclidean")
    assert_array_equal(np.concatenate([p.labels for p in parts]), squares.argmin(1))
    assert_allclose(sum(p.inertia for p in parts), weights @ squares.min(1))
