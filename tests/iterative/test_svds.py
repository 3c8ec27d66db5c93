import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.linalg as peer
from numpy.testing import assert_allclose

from gramian import FallbackError
from gramian.iterative import randomized_svd, svds
from gramian.iterative._truncated import leading_singular_triplets, randomized_triplets

LEADING = [leading_singular_triplets, randomized_triplets]


def check(a, triplets, expected, accuracy=1e-12):
    u, s, vh = triplets
    size = np.max(expected) or 1
    assert_allclose(s / size, np.asarray(expected) / size, rtol=0, atol=accuracy)
    for vectors in u.T, vh:
        assert_allclose(vectors @ vectors.T, np.eye(len(s)), atol=accuracy)
    assert abs(a @ vh.T - u * s).max() / size < accuracy
    assert abs(a.T @ u - vh.T * s).max() / size < accuracy


@pytest.mark.parametrize("shape", [(90, 41), (41, 90)])
def test_every_form_gives_the_same_triplets(shape, form, dtype, with_spectrum):
    values = 0.7 ** np.arange(41)
    a = with_spectrum(values, shape).astype(dtype)
    exact, rough = svds(form(a), 3), randomized_svd(form(a), 3)
    assert all(part.dtype == dtype for part in (*exact, *rough))
    check(a, exact, values[2::-1], 500 * np.finfo(dtype).eps)
    check(a, rough, values[:3], 500 * np.finfo(dtype).eps)


def test_smallest_values(with_spectrum):
    a = with_spectrum(np.linspace(1, 3, 30), (50, 30))
    check(a, svds(a, 3, which="SM"), np.linspace(1, 3, 30)[:3])


def test_repeated_values(grid):
    a, values = grid(30, 30)
    check(a, svds(a, 6), values[-6:])


@pytest.mark.parametrize("wanted", [True, False, "u", "vh"])
def test_results_have_scipys_shapes(wanted, rng):
    a = rng.standard_normal((12, 20))
    ours, theirs = (f(a, 3, return_singular_vectors=wanted) for f in (svds, peer.svds))
    assert list(map(np.shape, ours)) == list(map(np.shape, theirs))


@pytest.mark.parametrize("find", LEADING)
@pytest.mark.parametrize("shape", [(200, 60), (60, 200)])
@pytest.mark.parametrize("rank", [0, 1, 3])
def test_rank_below_k(rank, shape, find, with_spectrum):
    values = np.r_[np.arange(rank, 0, -1), np.zeros(6 - rank)]
    a = with_spectrum(values, shape)
    check(a, find(a, 6), values)


@pytest.mark.parametrize("find", LEADING)
def test_values_far_below_the_largest_keep_their_digits(find, rng):
    a = rng.standard_normal((300, 50)) * np.r_[1e10, 1e5, 0.6 ** np.arange(48)]
    assert_allclose(find(a, 6)[1], np.linalg.svd(a, compute_uv=False)[:6], rtol=1e-9)


@pytest.mark.parametrize("find", LEADING)
@pytest.mark.parametrize("shape", [(2500, 45), (45, 2500), (70, 33)])
def test_dense_centring_is_exact_for_huge_means(shape, find, order, dtype, with_spectrum):
    level = 1e9 if dtype == "float64" else 1e4
    x = np.asarray(1000 * with_spectrum(0.5 ** np.arange(30), shape) + level, dtype, order=order)
    means = x.mean(axis=0, dtype="f8")
    check(x - means, find(x, 3, means=means), np.linalg.svd(x - means, compute_uv=False)[:3])


@pytest.mark.parametrize("layout", ["csr", "csc"])
@pytest.mark.parametrize("shape", [(300, 40), (40, 300)])
def test_sparse_centring(shape, layout, rng):
    x = scipy.sparse.random_array(shape, density=0.2, format=layout, rng=rng)
    means = rng.random(shape[1])
    a = x.toarray() - means
    expected = np.linalg.svd(a, compute_uv=False)[:4]
    check(a, leading_singular_triplets(x, 4, means=means), expected)
    check(a, randomized_triplets(x, 4, means=means, oversamples=40), expected)


@pytest.mark.parametrize("find", LEADING)
@pytest.mark.parametrize("shape", [(1, 1), (1, 7), (7, 1), (2, 2), (5, 3)])
def test_all_triplets_of_a_tiny_matrix(shape, find, order, rng):
    x, means = np.asarray(rng.standard_normal(shape), order=order), rng.random(shape[1])
    expected = np.linalg.svd(x - means, compute_uv=False)
    check(x - means, find(x, min(shape), means=means), expected)


@pytest.mark.parametrize("find", LEADING)
@pytest.mark.parametrize("scale", [1e-250, 1e-90, 1e90, 1e250])
def test_units_do_not_matter(scale, find, with_spectrum):
    values = scale * 0.5 ** np.arange(30)
    a = with_spectrum(values, (50, 40))
    check(a, find(a, 3), values[:3])


@pytest.mark.parametrize("find", [svds, randomized_svd])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_non_finite_entries_raise(bad, find, rng):
    a = rng.standard_normal((40, 30))
    a[3, 4] = bad
    for matrix in a, scipy.sparse.csr_array(a):
        with pytest.raises(np.linalg.LinAlgError, match="NaN or infinity"):
            find(matrix, 2)


def test_stopping_short_raises(grid):
    with pytest.raises(peer.ArpackNoConvergence):
        svds(grid(30, 31)[0], maxiter=1)


@pytest.mark.parametrize(
    "options",
    [
        {"k": 10},
        {"ncv": 10},
        {"tol": -1},
        {"which": "LA"},
        {"v0": np.ones(20)},
        {"maxiter": 0.5},
        {"return_singular_vectors": "v"},
        {"solver": "other"},
        {"options": {"a": 1}},
    ],
)
def test_a_bad_argument_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        svds(np.eye(20, 10), **options)


def test_other_solvers_fall_back(monkeypatch):
    a = np.diag(np.arange(1.0, 12))
    with pytest.raises(FallbackError, match="propack"):
        svds(a, 1, solver="propack")
    monkeypatch.delenv("GRAMIAN_FALLBACK")
    assert_allclose(svds(a * 1j, 1, random_state=0)[1], [11])
