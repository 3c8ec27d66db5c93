"""Contract 3 for solve and inv: singular matrices are reported, and badly scaled ones are not."""

import re
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import LinAlgWarning

from gramian import linalg
from support import exact
from support.calls import call, is_finite, unless_it_complains
from support.matrices import (
    PLACES,
    gaussian,
    general,
    hilbert,
    kahan,
    of_rank,
    unit_upper,
    units,
    wilkinson,
    with_spectrum,
    with_zero_column,
)
from support.sizes import PATH_SIZES

every_path = pytest.mark.parametrize("n", PATH_SIZES)


@pytest.fixture(params=["solve", "inv"])
def name(request):
    return request.param


def operands(name, a, b=None):
    if name == "inv":
        return (a,)
    return a, gaussian(np.shape(a)[-1], seed=4) if b is None else b


def assert_reported(name, a, b=None):
    """Rounding decides whether the last pivot is exactly zero, so either report will do."""
    with (
        warnings.catch_warnings(action="error"),
        pytest.raises((linalg.LinAlgError, LinAlgWarning), match=r"Singular|ill-conditioned"),
    ):
        call(name, *operands(name, a, b))


def assert_right_or_reported(name, a, b, expected):
    x = unless_it_complains(name, *operands(name, a, b))
    assert x is None or np.abs(x - expected).max() <= 1e-9 * np.abs(expected).max()


@pytest.mark.parametrize("n", [1, *PATH_SIZES])
@pytest.mark.parametrize("place", PLACES)
def test_a_zero_row_or_column_raises(name, n, place, dtype):
    a = with_zero_column(n, n, place).astype(dtype)
    for singular in (a, a.T):
        with pytest.raises(linalg.LinAlgError, match="Singular matrix"):
            call(name, *operands(name, singular, np.ones(n, dtype)))


def test_a_singular_integer_matrix_is_reported(name):
    assert_reported(name, [[2, 7, 5], [3, 1, 4], [11, 10, 17]], np.ones(3))
    assert_reported(name, np.arange(1, 10).reshape(3, 3) / 10)


@every_path
@pytest.mark.parametrize("scale", [2.0**-500, 1, 2.0**500])
def test_rank_one_short_is_reported_at_any_scale(name, n, scale):
    assert_reported(name, scale * of_rank(n, n, n - 1))


@every_path
def test_a_singular_system_is_reported_even_if_it_is_consistent(n):
    a = of_rank(n, n, n - 1)
    assert_reported("solve", a, a @ np.ones(n))
    assert_reported("solve", a, np.zeros(n))


@every_path
def test_units_do_not_hide_singularity(name, n):
    assert_reported(name, units(n, 1)[:, None] * of_rank(n, n, n - 1) * units(n, 2))


def with_unit_pivots(n, rng):
    lower = np.eye(n) + np.tril(rng.choice([-0.25, 0.25], (n, n)), -1)
    return lower @ unit_upper(n, -np.ceil(1e22 ** (1 / (n - 1))))


@pytest.mark.parametrize("n", [12, 16, 17, 70])
def test_singularity_is_reported_when_no_pivot_is_small(name, n, rng):
    assert_reported(name, with_unit_pivots(n, rng))


@pytest.mark.parametrize("a", [hilbert(14), hilbert(40), kahan(150)], ids=len)
def test_the_warning_comes_once_with_the_result_and_the_estimate(name, a):
    with pytest.warns(LinAlgWarning, match="ill-conditioned") as caught:
        result = call(name, *operands(name, a))
    assert is_finite(result)
    assert [warning.filename for warning in caught] == [call.__code__.co_filename]
    estimate = re.search(r"rcond\D*(\d[\d.]*e-\d+)", str(caught[0].message))
    assert 0 < float(estimate[1]) < np.finfo(float).eps


@every_path
def test_a_condition_well_short_of_singular_draws_no_warning(name, n):
    a = with_spectrum(n, n, np.r_[np.ones(n - 1), 1e-12])
    assert is_finite(call(name, *operands(name, a)))


def test_badly_scaled_rows_draw_no_warning():
    assert_allclose(linalg.solve([[2e-10, 1e-10], [1e10, 3e10]], [3e-10, 4e10]), 1, rtol=1e-14)


@every_path
@pytest.mark.parametrize("bits", [(150, 0), (0, 150), (150, 150)], ids=["rows", "columns", "both"])
def test_units_cost_neither_accuracy_nor_a_warning(n, bits):
    a, x = general(n, n), gaussian(n, 2)
    rows, columns = units(n, 1, bits[0])[:, None], units(n, 2, bits[1])
    scaled = rows * a * columns
    assert_allclose(columns[:, None] * linalg.solve(scaled, rows * (a @ x)), x, atol=1e-8)
    assert_allclose(columns[:, None] * linalg.inv(scaled) * rows.T, np.linalg.inv(a), atol=1e-8)


@every_path
def test_a_diagonal_matrix_is_never_ill_conditioned(n):
    diagonal = units(n, bits=900)
    assert_allclose(linalg.solve(np.diag(diagonal), np.ones(n)), 1 / diagonal, rtol=1e-15)
    assert_allclose(linalg.inv(np.diag(diagonal)), np.diag(1 / diagonal), rtol=1e-15)


@pytest.mark.parametrize("n", [2, 16, 17, 70])
def test_a_large_row_that_misleads_the_pivot_search_is_not_silently_wrong(n):
    # Partial pivoting takes the 2, and the solution comes out as [0, 1].
    a, b = np.eye(n), np.ones(n)
    a[:2, :2], b[:2] = [[2, 2e20], [1, 1]], [2e20, 2]
    assert_right_or_reported("solve", a, b, np.ones(n))


@pytest.mark.parametrize("n", [16, 60, 130])
def test_growth_in_wilkinsons_matrix_is_not_silently_wrong(name, n):
    a, x = wilkinson(n), gaussian(n)
    a[:, -1] += 0.1 * gaussian(n, seed=1)
    q, r = np.linalg.qr(a)
    assert_right_or_reported(name, a, a @ x, x if name == "solve" else np.linalg.solve(r, q.T))


@pytest.mark.parametrize("n", [2, 18])
@pytest.mark.parametrize("scale", [2.0**1023, 2.0**-1060], ids=["largest", "subnormal"])
def test_the_ends_of_the_range_are_not_silently_wrong(n, scale):
    # At the top the second pivot overflows, and dividing by it gives a plausible 0.
    a, b = np.kron(np.eye(n // 2), [[1, 1], [-1, 1]]), np.tile([1.0, 0.0], n // 2)
    assert_right_or_reported("solve", scale * a, scale * b, exact.solve(a, b))
