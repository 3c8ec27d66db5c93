import numpy as np
import pytest
import scipy.sparse
from scipy.spatial.distance import cdist, pdist
from sklearn.datasets import load_wine, make_circles
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from gramian._native import kernels
from gramian.metric_learning import ITML, KernelITML

X, Y = load_wine(return_X_y=True)


@parametrize_with_checks([ITML(), KernelITML(), KernelITML("precomputed")])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("gamma", [0.1, 1, 10])
@pytest.mark.parametrize("d", [1, 7, 90])
def test_projections_meet_the_optimality_conditions(d, gamma):
    g = np.random.default_rng(0)
    z, signs = g.normal(size=(75, d)) / d**0.5, g.choice([-1, 1], 75)
    bounds = np.where(signs > 0, 0.8, 1.1)
    a, multipliers, _ = kernels.project_onto_bounds(z, signs * bounds, gamma, 1e-11, 10**5, None)
    inverse = np.eye(d) + z.T @ ((signs * multipliers)[:, None] * z)
    np.testing.assert_allclose(a @ inverse, np.eye(d), atol=1e-9)
    room = signs * (1 / (1 / bounds - signs * multipliers / gamma) - ((z @ a) * z).sum(axis=1))
    assert multipliers.min() == 0 < multipliers.max()
    assert room.min() > -1e-8
    np.testing.assert_allclose(room * multipliers, 0, atol=1e-7)


@pytest.mark.parametrize("seed", range(3))
def test_neighbours_on_raw_wine(seed):
    model = make_pipeline(ITML(random_state=seed), KNeighborsClassifier(3))
    assert cross_val_score(model, X, Y).mean() > 0.93


@pytest.mark.parametrize("model", [ITML, KernelITML])
@pytest.mark.parametrize(
    "change",
    [lambda x: x * np.logspace(-150, 150, 13), lambda x: x + 1e7, scipy.sparse.csc_array],
    ids=["units", "origin", "sparse"],
)
def test_the_same_distances_however_the_data_arrives(model, change):
    plain = model(random_state=0).fit_transform(X, Y)
    changed = model(random_state=0).fit_transform(change(X), Y)
    np.testing.assert_allclose(pdist(changed), pdist(plain), atol=1e-4)


@pytest.mark.parametrize("prior", ["variance", "identity"])
@pytest.mark.parametrize("columns", [5, 70])
def test_a_linear_kernel_gives_itml_on_unseen_points(prior, columns):
    g = np.random.default_rng(0)
    x, new = 3 + g.normal(size=(2, 40, columns)) * g.uniform(0.5, 2, columns)
    settings = {"prior": prior, "random_state": 0, "tol": 1e-9}
    plain = ITML(**settings).fit(x, x[:, 0] > 3)
    kernel = KernelITML("linear", **settings).fit(x, x[:, 0] > 3)
    expected = cdist(new, x, "mahalanobis", VI=plain.get_mahalanobis_matrix())
    np.testing.assert_allclose(cdist(plain.transform(new), plain.transform(x)), expected, 1e-9)
    np.testing.assert_allclose(kernel.distances(new, x), expected, 1e-6)
    np.testing.assert_allclose(
        kernel.learned_kernel(new), plain.transform(new) @ plain.transform(new).T, atol=1e-6
    )


def test_named_callable_and_precomputed_kernels_agree():
    x, y = make_circles(60, noise=0.05, factor=0.5, random_state=0)
    gram = np.exp(-cdist(x, x, "cityblock"))
    settings = {"prior": "identity", "random_state": 0}
    named = KernelITML("laplacian", gamma=1, **settings).fit_transform(x, y)
    called = KernelITML(lambda a, b: np.exp(-abs(a - b).sum()), **settings).fit_transform(x, y)
    given = KernelITML("precomputed", **settings).fit_transform(gram, y)
    np.testing.assert_allclose(pdist(called), pdist(named), atol=1e-6)
    np.testing.assert_allclose(pdist(given), pdist(named), atol=1e-6)


def test_without_slack_bounds_are_met_or_the_fit_says_so():
    pairs = np.array([[[0, 0], [2, 0]], [[0, 0], [0, 2]]])
    model = ITML(slack=0, prior=np.eye(2), bounds=(1, 4)).fit(pairs, [1, -1])
    np.testing.assert_allclose(model.get_mahalanobis_matrix(), np.diag([0.25, 4]), atol=1e-12)
    with pytest.raises(ValueError, match="use a positive slack"):
        model.fit([[0.0, 0], [1.0, 0]], [True, False], pairs=[[0, 1], [0, 1]])
    assert len(model.pairs_) == 2
    assert model.pairs_.max() == 3


def test_drawn_pairs_follow_the_labels():
    y = np.r_[np.arange(3000) % 3, 3, 3, 4]
    model = ITML(random_state=0).fit(np.random.default_rng(0).normal(size=(len(y), 2)), y)
    first, second = model.pairs_.T
    np.testing.assert_array_equal(y[first] == y[second], model.pair_labels_ == 1)
    assert len(np.unique(np.sort(model.pairs_), axis=0)) == len(first) > 900
    assert (first != second).all()


def test_equal_rows_of_different_classes_and_constant_columns():
    x = np.c_[np.repeat([0.0, 1, 2], 10), np.full(30, 7)]
    assert np.isfinite(ITML(random_state=0).fit_transform(x, np.arange(30) % 2)).all()


def test_stopping_short_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        ITML(max_iter=1).fit(X, Y)


@pytest.mark.parametrize(
    ("settings", "arguments", "message"),
    [
        ({}, (X, np.zeros(len(X))), "one class"),
        ({}, (X, [1], [[0, 178]]), "row numbers from 0 to 177"),
        ({}, (X, [2], [[0, 1]]), "a label for each"),
        ({"bounds": (1, -1)}, (X, Y), "two positive"),
        ({"prior": -np.eye(13)}, (X, Y), "positive definite"),
        ({"prior": np.eye(3)}, (X, Y), "shape"),
    ],
)
def test_bad_input_is_named(settings, arguments, message):
    with pytest.raises(ValueError, match=message):
        ITML(**settings).fit(*arguments)


def test_fit_transform_maps_pairs_to_pairs():
    model = ITML(random_state=0)
    mapped = model.fit_transform(X[::9].reshape(10, 2, 13), [1, -1] * 5)
    np.testing.assert_allclose(mapped.reshape(20, 13), model.transform(X[::9]))


def test_a_metric_too_large_for_memory_points_to_the_kernel_form():
    with pytest.raises(MemoryError, match="KernelITML"):
        ITML().fit(scipy.sparse.eye_array(4, 10**7, format="csr"), [0, 0, 1, 1])
