import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.linalg as peer
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.csgraph import laplacian

from gramian import FallbackError
from gramian.iterative import eigsh

WHICH = ["LM", "SM", "LA", "SA", "BE"]


def check(a, pairs, expected, accuracy=2e-13):
    w, v = pairs
    size = abs(a).sum(axis=1).max() or 1
    assert_allclose(w / size, np.sort(expected) / size, rtol=0, atol=accuracy)
    assert_allclose(v.T @ v, np.eye(len(w)), atol=accuracy)
    assert np.linalg.norm((a @ v - v * w) / size, axis=0).max() < accuracy


def select(values, k, which):
    values = np.sort(values)
    if which == "BE":
        return np.r_[values[: k // 2], values[len(values) - (k - k // 2) :]]
    keys = {"LM": -abs(values), "SM": abs(values), "LA": -values, "SA": values}[which]
    return values[np.argsort(keys)[:k]]


def islands(rng, sizes):
    """The Laplacian of a graph whose components are rings with some chords."""
    blocks = []
    for n in sizes:
        ring = np.roll(np.eye(n), 1, axis=0) + (rng.random((n, n)) < 1 / n)
        blocks.append(scipy.sparse.coo_array(ring + ring.T))
    return laplacian(scipy.sparse.block_diag(blocks, format="csr")).tocsr()


def test_every_form_gives_the_same_pairs(form, dtype, with_spectrum):
    values = np.linspace(-1, 2, 70)
    a = with_spectrum(values).astype(dtype)
    w, v = eigsh(form(a), 4)
    assert w.dtype == v.dtype == dtype
    check(a, (w, v), values[-4:], 500 * np.finfo(dtype).eps)


@pytest.mark.parametrize("sigma", [None, 0.3])
@pytest.mark.parametrize("which", WHICH)
def test_values_and_their_order_are_scipys(which, sigma, with_spectrum, rng):
    a = with_spectrum(rng.standard_normal(40))
    options = {"k": 5, "which": which, "sigma": sigma}
    check(a, eigsh(a, **options), peer.eigsh(a, **options, rng=0)[0], 1e-11)
    options["return_eigenvectors"] = False
    assert_allclose(eigsh(a, **options), peer.eigsh(a, **options, rng=0), rtol=1e-10)


@pytest.mark.parametrize("which", WHICH)
@pytest.mark.parametrize("sides", [(40, 40), (11, 11, 11)])
def test_grids_have_all_their_repeats(sides, which, grid):
    a, values = grid(*sides)
    check(a, eigsh(a, 11, which=which), select(values, 11, which))


@pytest.mark.parametrize("tol", [1e-3, 1e-8])
def test_repeats_are_found_at_a_loose_tolerance(tol, grid):
    a, values = grid(14, 14, 14)
    w, v = eigsh(a, 10, which="SA", tol=tol)
    assert_allclose(w, values[:10], rtol=tol)
    assert (np.linalg.norm(a @ v - v * w, axis=0) < 3 * tol * w[-1]).all()


@pytest.mark.parametrize(
    "options", [{"which": "SA"}, {"which": "SM"}, {"sigma": -1e-3}, {"sigma": -1e-9}, {"sigma": 0}]
)
@pytest.mark.parametrize("k", [5, 9, 14])
def test_a_laplacian_has_a_zero_for_each_component(k, options, rng):
    a = islands(rng, rng.integers(20, 60, 9))
    check(a, eigsh(a, k, **options), np.linalg.eigvalsh(a.toarray())[:k], 1e-11)


def test_both_ends_of_a_bipartite_graph(grid):
    a, values = grid(35, 35)
    a = a - 4 * scipy.sparse.eye_array(35**2)
    check(a, eigsh(a, 8), select(values - 4, 8, "LM"))


@pytest.mark.parametrize("sign", [1, -1])
def test_outliers_beside_a_dense_spectrum(sign):
    values = sign * np.r_[np.linspace(0, 1, 3000), 1.02, 30, 30, -50]
    a = scipy.sparse.diags_array(values).tocsr()
    check(a, eigsh(a, 7), select(values, 7, "LM"))


def test_an_easy_end_beside_a_crowded_one():
    values = np.logspace(-4, 0, 100)
    a = scipy.sparse.diags_array(values).tocsr()
    check(a, eigsh(a, 6, which="BE"), select(values, 6, "BE"))


def test_the_search_for_repeats_costs_few_products(grid):
    a, products = grid(30, 37)[0], {}
    for solve in eigsh, peer.eigsh:
        seen = products[solve] = []
        solve(peer.LinearOperator(a.shape, lambda x, seen=seen: seen.append(1) or a @ x), rng=0)
    assert len(products[eigsh]) < 1.2 * len(products[peer.eigsh])


def test_repeats_inside_the_spectrum(with_spectrum):
    a = with_spectrum(np.r_[-np.arange(1.0, 20), 0.1, 0.1, 0.1, np.arange(2.0, 20)])
    check(a, eigsh(a, 4, which="SM"), [0.1, 0.1, 0.1, -1])


@pytest.mark.parametrize("which", WHICH)
def test_tiny_and_degenerate_matrices(which, rng, with_spectrum):
    for n in 2, 3, 6, 30:
        for values in np.zeros(n), np.ones(n), np.eye(n)[0], rng.random(n), rng.integers(0, 3, n):
            for a in np.diag(values), with_spectrum(values):
                for k in {1, n // 2, n - 1}:
                    check(a, eigsh(a, k, which=which), select(values, k, which))


def test_the_smallest_basis_converges(with_spectrum):
    a = with_spectrum(0.7 ** np.arange(40))
    check(a, eigsh(a, 3, ncv=4), 0.7 ** np.arange(3))


def test_a_start_in_an_invariant_subspace_hides_nothing():
    a = scipy.sparse.diags_array(np.arange(500.0)).tocsr()
    check(a, eigsh(a, 1, v0=np.arange(500) == 498), [499])


@pytest.mark.parametrize("scale", [1e-250, 1e250])
def test_units_do_not_matter(scale, grid):
    a, values = grid(12, 13)
    check(a * scale, eigsh(a * scale, 3), values[-3:] * scale)


def test_shift_invert_on_every_form(form, grid):
    a, values = grid(5, 6)
    expected = select(values - 2.1, 3, "SM") + 2.1
    check(a, eigsh(form(a.toarray()), 3, sigma=2.1), expected, 1e-10)


@pytest.mark.parametrize("convert", [np.asarray, scipy.sparse.csr_array])
def test_sigma_may_be_an_eigenvalue(convert):
    a = np.diag(np.arange(30.0))
    check(a, eigsh(convert(a), 3, sigma=7), [6, 7, 8])


def test_opinv_replaces_the_factorization(grid):
    a, values = grid(6, 7)
    inverse = np.linalg.inv(a.toarray() + np.eye(42))
    check(a, eigsh(peer.aslinearoperator(a), 3, sigma=-1, OPinv=inverse), values[:3])


def test_calls_repeat_unless_the_seed_changes(grid):
    a, _ = grid(9, 9)
    assert_array_equal(eigsh(a)[1], eigsh(a)[1])
    assert_array_equal(eigsh(a, rng=1)[1], eigsh(a, rng=1)[1])
    assert not np.array_equal(eigsh(a, rng=1)[1], eigsh(a, rng=2)[1])


def test_stopping_short_raises_with_the_converged_pairs():
    a = scipy.sparse.diags_array(np.r_[np.linspace(0, 1, 2000), 50])
    with pytest.raises(peer.ArpackNoConvergence, match="1/4 eigenvectors") as caught:
        eigsh(a, 4, maxiter=2)
    check(a, (caught.value.eigenvalues, caught.value.eigenvectors), [50])


@pytest.mark.parametrize("sigma", [None, 0.5])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_non_finite_entries_raise(bad, sigma, form):
    a = np.diag(np.arange(30.0))
    a[4, 4] = bad
    with pytest.raises(peer.ArpackError, match="NaN or infinity"), np.errstate(invalid="ignore"):
        eigsh(form(a), 2, sigma=sigma)


@pytest.mark.parametrize(
    "options",
    [
        {"k": 0},
        {"k": 1.5},
        {"which": "LR"},
        {"ncv": 6},
        {"maxiter": 0},
        {"tol": np.nan},
        {"v0": np.zeros(20)},
        {"v0": np.ones(19)},
        {"sigma": 1j},
        {"mode": "other"},
        {"OPinv": np.eye(20)},
        {"Minv": np.eye(20)},
    ],
)
def test_a_bad_argument_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        eigsh(np.eye(20), **options)


def test_too_many_pairs_are_served_as_in_scipy():
    with pytest.warns(RuntimeWarning, match="k >= N"):
        assert_allclose(eigsh(np.diag([2.0, 1]), 2)[0], [1, 2])
    with pytest.warns(RuntimeWarning), pytest.raises(TypeError, match="sparse"):
        eigsh(scipy.sparse.eye_array(2), 2)


def test_fallbacks_are_visible(monkeypatch):
    a = np.diag(np.arange(1.0, 12))
    for matrix, options in (a, {"M": 2 * np.eye(11)}), (a / 2 + 0j, {}):
        monkeypatch.setenv("GRAMIAN_FALLBACK", "error")
        with pytest.raises(FallbackError, match="eigsh"):
            eigsh(matrix, 1, **options)
        monkeypatch.delenv("GRAMIAN_FALLBACK")
        assert_allclose(eigsh(matrix, 1, **options)[0], [5.5])
