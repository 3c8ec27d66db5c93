"""Inputs on which rounding invites a plausible wrong answer."""

import numpy as np
import pytest
import scipy.sparse
from numpy.linalg import norm
from numpy.testing import assert_allclose
from scipy.linalg import LinAlgWarning
from scipy.sparse import diags_array
from scipy.sparse.csgraph import laplacian
from scipy.sparse.linalg import aslinearoperator

from gramian.iterative import _smallest, cg, eigsh, lsqr, power_iteration, svds


@pytest.mark.parametrize("k", [5, 10, 14])
def test_sigma_at_a_repeated_eigenvalue(k, with_spectrum):
    values = np.repeat(np.arange(1.0, 13), 10)
    a = with_spectrum(values)
    w, v = eigsh(a, k, sigma=1.0)
    assert_allclose(w, values[:k])
    assert_allclose(a @ v, v * w, atol=1e-10)


@pytest.mark.parametrize("k", [3, 6, 9])
def test_sigma_zero_on_weighted_components(k, rng):
    weights = scipy.sparse.block_diag(list(rng.random((6, 15, 15))), format="csr")
    a = laplacian(weights + weights.T).tocsr()
    w, v = eigsh(a, k, sigma=0)
    assert_allclose(w, np.linalg.eigvalsh(a.toarray())[:k], atol=1e-10)
    assert_allclose(a @ v, v * w, atol=1e-10)


@pytest.mark.parametrize("most", [0, 10**6])
@pytest.mark.parametrize("shape", [(50, 50), (60, 50), (50, 60)])
def test_zero_singular_values_have_null_vectors(shape, most, monkeypatch):
    monkeypatch.setattr(_smallest, "_MOST_DENSE_ENTRIES", most)
    a = diags_array(np.arange(50.0), shape=shape)
    u, s, vh = svds(a, 3, which="SM")
    assert_allclose(a.T @ u, vh.T * s, atol=1e-10)
    assert_allclose(a @ vh.T, u * [0, 1, 2], atol=1e-10)
    assert_allclose(u.T @ u, np.eye(3), atol=1e-10)


def test_small_singular_values_beside_a_huge_one(monkeypatch):
    a = diags_array(np.r_[1e9, 1:50])
    assert_allclose(svds(a, 3, which="SM")[1], [1, 2, 3])
    monkeypatch.setattr(_smallest, "_MOST_DENSE_ENTRIES", 0)
    with pytest.warns(LinAlgWarning, match="svds"):
        svds(a, 3, which="SM")


@pytest.mark.parametrize("huge", [1e16, 1e18])
def test_eigenvalues_beside_a_huge_one(huge):
    a = diags_array(np.r_[huge, 1:200])
    assert_allclose(eigsh(aslinearoperator(a), 3)[0], [198, 199, huge])
    for which in "LM", "LA":
        assert_allclose(eigsh(a, 3, which=which)[0], [198, 199, huge])
    assert_allclose(eigsh(a, 3, sigma=5)[0], [4, 5, 6])
    with pytest.warns(LinAlgWarning, match="sigma"):
        eigsh(a, 3, which="SA")


def test_the_power_method_beside_a_huge_value():
    a = np.array([[1e12, 0, 0], [0, 3, 1], [0, 0, 2]])
    w, v = power_iteration(a, 3)
    assert_allclose(w, [1e12, 3, 2], rtol=1e-8)
    assert_allclose(a @ v / w, v, atol=1e-8)


def test_a_start_does_not_hide_the_dominant_value():
    assert_allclose(power_iteration(np.diag([1.0, 5]), v0=[1, 0])[0], 5)
    assert_allclose(power_iteration(np.diag([1.0, 5]), v0=[0, 1], inverse=True)[0], 1)


def test_cg_is_judged_by_its_true_residual(grid, rng):
    a, b = grid(8, 9)[0], rng.standard_normal(72)
    x, info = cg(a, b, 1e15 * b)
    assert info == 0
    assert norm(a @ x - b) <= 1e-5 * norm(b)
    assert cg(a, b, rtol=1e-20)[1] == 720


def test_cg_sees_nan_though_b_is_zero(form):
    x, info = cg(form(np.nan * np.eye(3)), np.zeros(3))
    assert np.isnan(x).all()
    assert info == 30


def test_lsqr_fits_a_small_column_above_atol(rng):
    x = rng.normal(size=(200, 2)) * [1e7, 1]
    assert_allclose(lsqr(x, x @ [1e-7, 3], atol=1e-14, btol=1e-14)[0], [1e-7, 3], rtol=1e-6)
