import numpy as np
import pytest
import scipy.sparse
import sklearn.decomposition
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import check_estimator

import gramian
from gramian._native import kernels
from gramian.decomposition import SparsePCA

shapes = pytest.mark.parametrize("shape", [(200, 18), (24, 45)])


def planted(rows, columns):
    """Return data, and its three components of five features each."""
    g = np.random.default_rng(0)
    components = np.eye(3).repeat(5, axis=1) @ np.eye(15, columns) * g.uniform(1, 2, columns)
    components /= np.linalg.norm(components, axis=1, keepdims=True)
    signal = g.normal(size=(rows, 3)) * [9, 6, 4] @ components
    return signal + 0.1 * g.normal(size=(rows, columns)), components


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learn_checks():
    check_estimator(SparsePCA())


def test_the_result_is_stationary():
    g = np.random.default_rng(0)
    z, alpha = g.normal(size=(20, 30)), 0.7
    u, v, (_, _, history) = kernels.fit_sparse_pca(
        z, alpha, np.eye(4, 20), np.zeros((4, 30)), 1e-15, 5000, None
    )
    residuals = z - u.T @ v
    assert_allclose(history[-1], np.sum(residuals**2) / 2 + alpha * np.abs(v).sum())
    assert np.diff(history).max() <= 0
    assert_allclose((u @ residuals)[v != 0], alpha * np.sign(v[v != 0]), atol=1e-5)
    assert np.abs(u @ residuals).max() < alpha + 1e-5
    pulls = v @ residuals.T
    assert_allclose(pulls / np.linalg.norm(pulls, axis=1, keepdims=True), u, atol=1e-5)


@shapes
def test_recovers_planted_components(shape):
    x, components = planted(*shape)
    found = SparsePCA(3).fit(x).components_
    assert_array_equal(found != 0, components != 0)
    assert_allclose(found, components, atol=0.05)


@shapes
def test_agrees_with_scikit_learn(shape):
    x, _ = planted(*shape)
    ours, peer = SparsePCA(3).fit(x), sklearn.decomposition.SparsePCA(3, method="cd").fit(x)
    assert_allclose(ours.error_[-1], peer.error_[-1], rtol=1e-6)
    assert_allclose(ours.components_, peer.components_, atol=1e-3)
    assert (ours.n_iter_, ours.n_components_) == (len(ours.error_), 3)
    peer.components_ = ours.components_
    assert_allclose(ours.transform(x), peer.transform(x), atol=1e-10)
    assert_allclose(ours.inverse_transform(x[:, :3]), peer.inverse_transform(x[:, :3]))


@shapes
def test_without_a_penalty_it_is_pca(shape):
    x, _ = planted(*shape)
    expected = sklearn.decomposition.PCA(2).fit(x).components_
    assert_allclose(SparsePCA(2, alpha=0).fit(x).components_, expected, atol=1e-9)
    assert_allclose(SparsePCA(2, max_iter=0).fit(x).components_, expected, atol=1e-9)
    full = SparsePCA(alpha=0, ridge_alpha=0)
    assert_allclose(full.inverse_transform(full.fit_transform(x)), x, atol=1e-9)


@shapes
@pytest.mark.parametrize(("unit", "level"), [(1e-100, 0), (1e100, 0), (1, 1.7e9)])
def test_units_and_origin_do_not_matter(shape, unit, level):
    x, _ = planted(*shape)
    expected, model = SparsePCA(3).fit(x), SparsePCA(3, alpha=unit)
    assert_allclose(model.fit_transform(unit * x + level) / unit, expected.transform(x), atol=1e-4)
    assert_allclose(model.components_, expected.components_, atol=1e-5)


@shapes
@pytest.mark.parametrize("form", [np.asfortranarray, np.float32, scipy.sparse.csc_array])
def test_formats_agree(shape, form):
    x = (planted(*shape)[0] + 1e4).astype(np.float32).astype(np.float64)
    expected, model = SparsePCA(3).fit(x), SparsePCA(3).fit(form(x))
    assert model.components_.dtype == model.transform(form(x)).dtype == form(x).dtype
    assert_allclose(model.components_, expected.components_, atol=1e-6)
    assert_allclose(model.transform(form(x)), expected.transform(x), atol=2e-3)


def test_a_column_that_dwarfs_the_others_does_not_hide_them():
    x, components = planted(200, 18)
    x[:, -1] *= 1e9
    assert_array_equal(SparsePCA(4).fit(x).components_[1:, :-1] != 0, components[:, :-1] != 0)


@shapes
def test_a_given_start_is_used(shape):
    x, components = planted(*shape)
    v = components[::-1]
    model = SparsePCA(3, U_init=(x - x.mean(0)) @ v.T, V_init=v).fit(x)
    assert_allclose(model.components_, v, atol=0.05)
    assert_allclose(model.error_[-1], SparsePCA(3).fit(x).error_[-1], rtol=1e-6)
    with pytest.raises(ValueError, match="must have shapes"):
        model.fit(x[1:])
    with pytest.raises(ValueError, match="given together"):
        SparsePCA(3, V_init=v).fit(x)


def test_unused_components_are_revived_where_that_pays():
    x, _ = planted(200, 18)
    model = SparsePCA(3, U_init=np.zeros((200, 3)), V_init=np.zeros((3, 18))).fit(x)
    assert_allclose(model.error_[-1], SparsePCA(3).fit(x).error_[-1], rtol=1e-6)
    assert SparsePCA(25, alpha=3).fit(x).components_.shape == (25, 18)
    assert not SparsePCA(3, alpha=1e4).fit_transform(x).any()


def test_a_poor_local_minimum_is_left():
    x, components = planted(200, 18)
    weakest = components[[2]]
    model = SparsePCA(1, alpha=10, U_init=(x - x.mean(0)) @ weakest.T, V_init=weakest).fit(x)
    assert_array_equal(model.components_ != 0, components[[0]] != 0)
    assert np.diff(model.error_).max() <= 0


@pytest.mark.parametrize("x", [np.ones((5, 3)), np.ones((3, 5)), [[1.0, 2.0]]])
def test_data_that_does_not_vary(x):
    assert not SparsePCA(ridge_alpha=0).fit_transform(x).any()


def test_any_thread_count_gives_the_same_bits():
    x, before, found = planted(150, 1500)[0], gramian.get_num_threads(), []
    try:
        for threads in (1, 3):
            gramian.set_num_threads(threads)
            found.append(SparsePCA(8, tol=1e-5).fit_transform(x))
    finally:
        gramian.set_num_threads(before)
    assert_array_equal(*found)


def test_stopping_short_warns_and_verbose_shows_progress(capsys):
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        SparsePCA(3, max_iter=1, verbose=True).fit(planted(200, 18)[0])
    assert "objective" in capsys.readouterr().err
