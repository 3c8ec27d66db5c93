"""qr and lstsq are backward stable in the precision of their input."""

import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose, assert_array_equal

from gramian.scipy import linalg
from support import ratios
from support.calls import assert_close
from support.matrices import FAMILIES, gaussian, general, of_rank, units, with_spectrum
from support.peers import SCIPY_1_18
from support.ratios import THRESHOLD
from support.sizes import PATH_SHAPES, RECTANGLES, around

SHAPES = (*((n, n) for n in (1, 2, 3, *around(16, 32, 64, 128))), *RECTANGLES, (4100, 9))
SMALL_SHAPES = PATH_SHAPES[:5]

with_and_without_pivoting = pytest.mark.parametrize("pivoting", [False, True])


def assert_is_qr(a, q, r, columns=slice(None)):
    assert q.dtype == r.dtype == a.dtype
    assert ratios.qr(a[:, columns], q, r) < THRESHOLD, a.shape
    assert not np.tril(r, -1).any()


@with_and_without_pivoting
def test_qr(pivoting, dtype, order):
    for shape in SHAPES:
        a = np.asarray(gaussian(*shape, dtype=dtype), order=order)
        assert_is_qr(a, *linalg.qr(a, mode="economic", pivoting=pivoting))
        if shape[0] <= 300:
            assert_is_qr(a, *linalg.qr(a, pivoting=pivoting))


@with_and_without_pivoting
@pytest.mark.parametrize("family", FAMILIES)
def test_qr_of_hard_matrices(pivoting, family, dtype):
    for shape in SMALL_SHAPES:
        a = general(*shape, family, dtype)
        assert_is_qr(a, *linalg.qr(a, pivoting=pivoting))


@with_and_without_pivoting
def test_lapack_forms_q_from_our_raw_factors(pivoting, dtype, order):
    for shape in PATH_SHAPES:
        a = np.asarray(gaussian(*shape, dtype=dtype), order=order)
        (packed, tau), *rest = linalg.qr(a, mode="raw", pivoting=pivoting)
        orgqr = scipy.linalg.get_lapack_funcs("orgqr", [packed])
        assert_is_qr(a, orgqr(packed[:, : len(tau)], tau)[0], *rest)


def test_pivoting_reveals_the_rank(dtype):
    noise = 100 * np.finfo(dtype).eps
    for shape in PATH_SHAPES:
        rank = 3 * min(shape) // 4
        r, _ = linalg.qr(of_rank(*shape, rank).astype(dtype), mode="r", pivoting=True)
        diagonal = np.abs(np.diag(r))
        assert (diagonal > noise).sum() == rank, shape
        assert (np.diff(diagonal) < noise).all(), shape


def test_lstsq(dtype, order):
    tolerance = 1000 * np.finfo(dtype).eps
    for m, n in SHAPES:
        a, b = general(m, n, dtype=dtype, order=order), gaussian(m, 2, dtype=dtype)
        x, residues, rank, s = linalg.lstsq(a, b)
        assert ratios.least_squares(a, b, x) < THRESHOLD, (m, n)
        assert rank == min(m, n)
        assert_allclose(s, np.geomspace(1, 0.5, rank), rtol=tolerance)
        if m > n:
            assert_allclose(residues, ((b - a @ x) ** 2).sum(0), rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("family", FAMILIES[:-1])
def test_lstsq_of_hard_matrices(family, dtype):
    for m, n in SMALL_SHAPES:
        a = general(m, n, family, dtype)
        b = a @ gaussian(n, dtype=dtype)
        x, _, rank, _ = linalg.lstsq(a, b)
        assert ratios.least_squares(a, b, x) < THRESHOLD, (m, n)
        assert rank == min(m, n)


@pytest.mark.parametrize("cond", [None, 1e-4])
def test_a_rank_deficient_problem_gets_the_shortest_answer(cond, dtype):
    for m, n in PATH_SHAPES:
        rank = 3 * min(m, n) // 4
        a, b = of_rank(m, n, rank), gaussian(m)
        x, residues, found, _ = linalg.lstsq(a.astype(dtype), b.astype(dtype), cond)
        assert (found, residues.shape) == (rank, (0,)), (m, n)
        assert_close(x, (np.linalg.pinv(a, 1e-8) @ b).astype(dtype))


def test_cond_cuts_singular_values_as_in_scipy(dtype):
    a, b = with_spectrum(30, 4, [1, 0.1, 0.01, 0.001]).astype(dtype), gaussian(30, dtype=dtype)
    for cond, rank in (0.5, 1), (0.05, 2), (0.005, 3), (0, 4), (-1, 4):
        x, _, found, _ = linalg.lstsq(a, b, cond)
        assert found == rank
        accepted = max(cond, 0) if SCIPY_1_18 else cond  # it refuses a negative one
        assert_close(x, scipy.linalg.lstsq(a, b, accepted)[0])


def test_the_default_rank_does_not_depend_on_units(dtype):
    a, b = general(40, 6, dtype=dtype), gaussian(40, dtype=dtype)
    scales = (units(6, bits=20) * 2**20).astype(dtype)
    x, _, rank, _ = linalg.lstsq(a * scales, b)
    assert rank == 6
    assert_close(x * scales, linalg.lstsq(a, b)[0])


def test_a_stack_of_mixed_ranks_has_nan_for_the_residues_that_scipy_omits():
    _, residues, rank, _ = linalg.lstsq(np.stack([general(6, 3), of_rank(6, 3, 2)]), gaussian(6))
    assert_array_equal(rank, [3, 2])
    assert_array_equal(np.isnan(residues), [False, True])
