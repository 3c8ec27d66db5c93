"""LU and Cholesky factors are backward stable, and pass between SciPy's solvers and ours."""

import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import LinAlgError, LinAlgWarning

from gramian.scipy import linalg
from support import ratios
from support.matrices import (
    DEFINITE_FAMILIES,
    FAMILIES,
    PLACES,
    definite,
    gaussian,
    general,
    index_at,
    with_zero_column,
)
from support.ratios import THRESHOLD
from support.sizes import PATH_SIZES, RECTANGLES, RIGHT_HAND_SIDES, around

SIZES = (1, 2, 3, 5, *around(16, 32, 64, 128), 300)
SHAPES = (*((n, n) for n in SIZES), *RECTANGLES)

both_triangles = pytest.mark.parametrize("lower", [False, True])
exchanged = pytest.mark.parametrize(
    ("maker", "user"),
    [(linalg, linalg), (linalg, scipy.linalg), (scipy.linalg, linalg)],
    ids=["ours", "to SciPy", "from SciPy"],
)


def test_lu_in_each_of_its_forms(dtype, order):
    for shape in SHAPES:
        a = np.asarray(gaussian(*shape, dtype=dtype), order=order)
        p, l, u = linalg.lu(a)
        assert ratios.factorization(a, p @ l, u) < THRESHOLD, shape
        assert_array_equal(np.triu(l), np.eye(*l.shape))
        assert not np.tril(u, -1).any()
        assert np.abs(l).max() <= 1
        assert_array_equal(l[linalg.lu(a, p_indices=True)[0]], p @ l)
        assert_array_equal(linalg.lu(a, permute_l=True)[0], p @ l)
        packed, _ = linalg.lu_factor(a)
        assert_array_equal(np.triu(packed)[: len(u)], u)
        assert_array_equal(np.tril(packed, -1)[:, : len(u)], np.tril(l, -1))


@pytest.mark.parametrize("family", FAMILIES)
def test_lu_of_hard_matrices(family, dtype):
    for n in PATH_SIZES:
        a = general(n, n, family, dtype)
        assert ratios.factorization(a, *linalg.lu(a, permute_l=True)) < THRESHOLD, n


@pytest.mark.parametrize("place", PLACES)
def test_a_zero_pivot_is_named_and_the_factors_are_completed(place, dtype):
    for n in PATH_SIZES:
        a = with_zero_column(n, n, place).astype(dtype)
        l, u = linalg.lu(a, permute_l=True)
        assert ratios.factorization(a, l, u) < THRESHOLD, n
        message = f"Diagonal number {index_at(place, n) + 1} is exactly zero"
        with pytest.warns(LinAlgWarning, match=message) as caught:
            assert_array_equal(np.triu(linalg.lu_factor(a)[0]), u)
        assert caught[0].filename == __file__
        assert linalg.det(a) == 0


@exchanged
def test_lu_solve(maker, user, dtype, order):
    for n in SIZES:
        a = np.asarray(gaussian(n, n, dtype=dtype), order=order)
        factors = maker.lu_factor(a)
        for count in RIGHT_HAND_SIDES:
            b = np.asarray(gaussian(n, count, dtype=dtype), order=order)
            for trans in 0, 1:
                x = user.lu_solve(factors, b, trans)
                assert ratios.solution(a.T if trans else a, b, x) < THRESHOLD, (n, count, trans)


@pytest.mark.parametrize("piv", [[0, 3, 2], [-1, 1, 2], [0, 1], [[0, 1, 2]] * 3, 0])
def test_impossible_pivots_are_refused(piv):
    with pytest.raises(ValueError, match=r"piv|broadcast"):
        linalg.lu_solve((np.stack([np.eye(3)] * 2), np.array(piv)), np.ones(3))


def test_det(dtype, order):
    for n in SIZES:
        a = general(n, n, dtype=dtype, order=order)
        expected = np.linalg.det(a.astype(float))
        assert_allclose(linalg.det(a), expected, rtol=THRESHOLD * n * np.finfo(dtype).eps)


@pytest.mark.parametrize("n", [2, 8, 20, 40])
def test_a_float32_determinant_has_the_range_of_float64(n):
    for exponent in -(1000 // n), 1000 // n:
        entry = 2.0 ** np.clip(exponent, -120, 120)
        assert linalg.det(np.eye(n, dtype="f") * float(entry)) == entry**n


@both_triangles
@pytest.mark.parametrize("family", DEFINITE_FAMILIES)
def test_cholesky_reads_and_fills_one_triangle(lower, family, dtype, order):
    for n in SIZES if family == "well conditioned" else PATH_SIZES[:-1]:
        a = definite(n, family, dtype)
        part = np.where(np.tri(n, dtype=bool), a, np.nan)
        part = np.asarray(part if lower else part.T, order=order)
        c = linalg.cholesky(part, lower, check_finite=False)
        l = c if lower else c.T
        assert ratios.factorization(a, l, l.T) < THRESHOLD, n
        assert not np.triu(l, 1).any()


@both_triangles
@pytest.mark.parametrize("place", PLACES)
def test_the_first_bad_minor_is_named(lower, place, dtype):
    for n in PATH_SIZES:
        a, k = definite(n, dtype=dtype), index_at(place, n)
        a[k, k] = 0
        for factor in linalg.cholesky, linalg.cho_factor:
            with pytest.raises(LinAlgError, match=f"positive definite.*minor of order {k + 1} "):
                factor(a, lower)


@exchanged
@both_triangles
def test_cho_solve(maker, user, lower, dtype, order):
    for n in SIZES:
        a = definite(n, dtype=dtype, order=order)
        factor = maker.cho_factor(a, lower)
        for count in RIGHT_HAND_SIDES:
            b = np.asarray(gaussian(n, count, dtype=dtype), order=order)
            assert ratios.solution(a, b, user.cho_solve(factor, b)) < THRESHOLD, (n, count)


def test_cho_solve_heeds_each_flag_of_a_stack():
    a, b = definite(5), gaussian(5)
    c = np.stack([linalg.cholesky(a), linalg.cholesky(a, lower=True)])
    for x in linalg.cho_solve((c, np.array([False, True])), b):
        assert ratios.solution(a, b, x) < THRESHOLD


@both_triangles
@pytest.mark.parametrize("unit_diagonal", [False, True])
def test_solve_triangular_reads_one_triangle(lower, unit_diagonal, dtype, order):
    for n in SIZES:
        a = general(n, n, "lower" if lower else "upper", dtype, order)
        if unit_diagonal:
            np.fill_diagonal(a, 1)
        part = a.copy(order)
        part[(a == 0) | (np.eye(n, dtype=bool) & unit_diagonal)] = np.nan
        for count in RIGHT_HAND_SIDES:
            b = gaussian(n, count, dtype=dtype)
            for trans in "NT":
                x = linalg.solve_triangular(part, b, trans, lower, unit_diagonal, False, False)
                assert ratios.solution(a.T if trans == "T" else a, b, x) < THRESHOLD, (n, count)


@pytest.mark.parametrize("place", PLACES)
def test_a_zero_on_the_diagonal_of_a_triangle_is_named(place, dtype):
    for n in PATH_SIZES:
        a, k = general(n, n, "upper", dtype), index_at(place, n)
        a[k, k] = 0
        with pytest.raises(LinAlgError, match=f"pivot {k} .*singular matrix"):
            linalg.solve_triangular(a, gaussian(n, dtype=dtype))


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("name", ["solve_triangular", "lu_solve", "cho_solve"])
def test_a_non_finite_factor_never_gives_plausible_numbers(name, value, dtype):
    for n in PATH_SIZES:
        for entry in (0, n - 1), (n // 2, n // 2):
            u = general(n, n, "upper", dtype)
            u[entry] = value
            factors = {"lu_solve": (u, np.arange(n)), "cho_solve": (u, False)}.get(name, u)
            x = getattr(linalg, name)(factors, gaussian(n, dtype=dtype), check_finite=False)
            assert not np.isfinite(x).all(), (n, entry)
