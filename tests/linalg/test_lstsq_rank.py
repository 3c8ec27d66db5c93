"""Contract 4: rank does not depend on units, and a low rank gives the shortest solution."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from gramian import linalg
from support import exact
from support.calls import assert_like_numpy
from support.matrices import (
    PLACES,
    gaussian,
    general,
    kahan,
    of_rank,
    units,
    with_spectrum,
    with_zero_column,
)
from support.sizes import PATH_SHAPES, RECTANGLES, TALL_SHAPES

every_path = pytest.mark.parametrize("shape", PATH_SHAPES, ids=str)
short_and_tall = pytest.mark.parametrize("rows", [12, 200, 9001])


def fit(a, b, rank, rcond=None):
    """The solution, after checking the rank."""
    x, residuals, found, _ = linalg.lstsq(a, b, rcond)
    assert found == rank
    assert (residuals.size > 0) == (len(a) > rank == len(x))
    return x


def test_three_quarters_of_full_rank_gives_the_shortest_solution(order):
    for m, n in (*RECTANGLES, *TALL_SHAPES, (16, 16), (50, 50)):
        rank = max(3 * min(m, n) // 4, 1)
        a, b = np.asarray(of_rank(m, n, rank), order=order), gaussian(m, 2)
        assert_allclose(fit(a, b, rank), np.linalg.pinv(a, 1e-8) @ b, rtol=0, atol=1e-11)


@every_path
def test_zero_columns_and_zero_matrices(shape):
    b = gaussian(shape[0])
    assert_like_numpy("lstsq", np.zeros(shape), b)
    for place in PLACES:
        assert_like_numpy("lstsq", with_zero_column(*shape, place), b)


@every_path
def test_equal_columns_share_the_coefficient(shape):
    b = 3 + gaussian(shape[0])
    assert_allclose(fit(np.ones(shape), b, 1), b.mean() / shape[1], rtol=1e-12)


def test_an_intercept_survives_beside_timestamps():
    t = 1.7e9 + np.arange(100)
    x = fit(np.c_[np.ones(100), t], 5 + 2 * (t - t[0]), 2)
    assert_allclose(x, [-3399999995, 2], rtol=1e-12)


@short_and_tall
def test_an_intercept_survives_beside_nanosecond_timestamps(rows):
    a = np.c_[np.ones(rows), 1.7e18 + 1e12 * np.arange(rows)]
    b = 5 + 2.0 * np.arange(rows)
    assert_allclose(fit(a, b, 2), [5 - 3.4e6, 2e-12], rtol=1e-9)


@pytest.mark.parametrize("shape", [s for s in PATH_SHAPES if s[0] >= s[1]], ids=str)
@pytest.mark.parametrize(
    ("bits", "shift"),
    [(100, 100), (450, 450), (12, -12), (12, -900)],
    ids=["1 to 1e60", "1 to 1e270", "1e-7 to 1", "all tiny"],
)
def test_coefficients_follow_the_units_of_their_columns(shape, bits, shift):
    a, b = general(*shape), gaussian(shape[0])
    scale = units(shape[1], bits=bits) * 2.0**shift
    expected = np.linalg.lstsq(a, b, rcond=None)[0]
    assert_allclose(fit(a * scale, b, shape[1]) * scale, expected, rtol=0, atol=1e-12)


def test_a_column_of_rounding_noise_is_dropped():
    k = np.arange(1.0, 101)
    line, b = np.c_[np.ones(100), k], 5 + 2 * k + gaussian(100)
    x = fit(np.c_[line, np.sin(np.pi * k)], b, 2)
    assert_allclose(x[:2], exact.lstsq(line, b))
    assert abs(x[2]) < 1e-9


@pytest.mark.parametrize("rows", [200, 9001])
def test_a_constant_up_to_rounding_is_not_promoted_to_a_feature(rows, rng):
    feature, nearly_one = rng.normal(size=rows), rng.dirichlet([1, 1, 1], rows).sum(1)
    b = 4 + 3 * feature + 0.1 * rng.normal(size=rows)
    slope, intercept = np.polyfit(feature, b, 1)

    x = fit(np.c_[np.ones(rows), feature, nearly_one], b, 2)
    assert_allclose(x, [intercept / 2, slope, intercept / 2], rtol=1e-9)

    centred = np.c_[feature, nearly_one] - [feature.mean(), nearly_one.mean()]
    assert_allclose(fit(centred, b - b.mean(), 1), [slope, 0], rtol=0, atol=1e-9)


@pytest.mark.parametrize("rows", [200, 9001])
@pytest.mark.parametrize("intercept", [False, True])
def test_start_duration_and_end_get_the_shortest_coefficients(rows, intercept, rng):
    start, duration = 1.7e9 + rng.uniform(0, 1e7, rows), rng.uniform(0, 3600, rows)
    b = 2 * duration + 0.01 * rng.normal(size=rows)
    basis = np.column_stack([start, duration, np.ones(rows)][: 2 + intercept])
    mixing = np.c_[np.eye(2 + intercept), [1, 1, 0][: 2 + intercept]]
    x = fit(np.c_[basis, start + duration], b, 2 + intercept)
    assert_allclose(x, exact.lstsq(basis, b, mixing), rtol=0, atol=1e-4)


@short_and_tall
@pytest.mark.parametrize("factor", [2.0, 2.0**10, 2.0**20])
def test_the_solution_is_shortest_in_the_users_units(rows, factor):
    # Shortest in scaled variables would give the two proportional columns equal effects.
    basis, b = general(rows, 2), gaussian(rows)
    mixing = np.array([[1, 0, factor], [0, 1, 0]])
    expected = np.linalg.pinv(mixing) @ np.linalg.lstsq(basis, b, rcond=None)[0]
    assert_allclose(fit(basis @ mixing, b, 2), expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize("shape", [(2, 3), (4, 9), (10, 30)], ids=str)
def test_a_wide_solution_is_shortest_in_the_users_units(shape):
    a, b = general(*shape) * units(shape[1], bits=8), gaussian(shape[0])
    expected = exact.lstsq(np.eye(len(a)), b, mixing=a)
    assert_allclose(fit(a, b, len(a)), expected, rtol=0, atol=1e-9 * np.abs(expected).max())


def test_one_hot_columns_beside_an_intercept(rng):
    groups = np.eye(4)[rng.integers(0, 4, 300)]
    b = groups @ [1, 2, 3, 4] + rng.normal(size=300)
    mixing = np.c_[np.ones(4), np.eye(4)]
    assert_allclose(fit(groups @ mixing, b, 4), exact.lstsq(groups, b, mixing), atol=1e-13)


@pytest.mark.parametrize(("n", "rcond"), [(120, None), (60, 1e-7)])
def test_the_rank_of_kahans_matrix_is_revealed(n, rcond):
    # Column pivoting moves nothing here, and the last diagonal entry is far above the cutoff.
    a, b = kahan(n), gaussian(n)
    expected = np.linalg.lstsq(a, b, rcond)[0]
    assert_allclose(fit(a, b, n - 1, rcond), expected, atol=1e-5 * np.abs(expected).max())


@every_path
@pytest.mark.parametrize("rcond", [0.3, 0.04, 0.0, -1])
def test_an_explicit_rcond_truncates_the_singular_values(shape, rcond):
    a = with_spectrum(*shape, np.resize([1, 0.1, 0.02], min(shape)))
    assert_like_numpy("lstsq", a, gaussian(shape[0], 2), rcond=rcond)


@short_and_tall
def test_an_explicit_rcond_is_not_scaled(rows):
    a, b = general(rows, 3) * [1e9, 1, 1e9], gaussian(rows)
    assert_allclose(fit(a, b, 2, 1e-6), np.linalg.lstsq(a, b, 1e-6)[0], rtol=0, atol=1e-18)
    assert_allclose(a @ fit(a, b, 3, 1e-12), a @ fit(a, b, 3), rtol=0, atol=1e-5)


@pytest.mark.parametrize(("rcond", "rank"), [(-1, 2), (1e-30, 3), (1e-10, 1)])
def test_a_negative_rcond_means_machine_precision(rcond, rank):
    a = np.diag([1, 1e-14, 1e-20])
    assert np.count_nonzero(fit(a, np.ones(3), rank, rcond)) == rank
