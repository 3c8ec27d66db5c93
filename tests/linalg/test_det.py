"""det and slogdet are right wherever the answer can be represented, and never warn."""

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
    hilbert,
    units,
    wilkinson,
    with_spectrum,
    with_zero_column,
)
from support.sizes import LARGE_SIZES, PATH_SIZES, SIZES


def assert_determinant(a, expected, rtol=1e-11):
    sign, logarithm = linalg.slogdet(a)
    assert sign == np.sign(expected)
    assert_allclose(logarithm, np.log(abs(expected)), rtol=0, atol=rtol)
    assert_allclose(linalg.det(a), expected, rtol=rtol)


@pytest.mark.parametrize("n", [1, 2, 3, 4, 5, 9, 16, 17, 25])
def test_integer_matrices_have_their_exact_determinant(n, rng):
    a = rng.integers(1, 100, (n, n)) * rng.choice([-1, 1], (n, n))
    assert_determinant(a, exact.det(a))


def test_the_magnitude_is_the_product_of_the_singular_values(order):
    for n in (*SIZES, *LARGE_SIZES):
        spectrum = np.linspace(0.5, 2, n)
        a = np.asarray(with_spectrum(n, n, spectrum), order=order)
        assert_determinant(a, np.linalg.slogdet(a).sign * spectrum.prod())


def test_the_determinant_of_a_permutation_is_its_parity(rng):
    for n in SIZES:
        shuffle = rng.permutation(n)
        parity = (-1) ** np.triu(shuffle[:, None] > shuffle).sum()
        assert linalg.det(np.eye(n)[shuffle]) == parity, n
        assert linalg.slogdet(np.eye(n)[shuffle]) == (parity, 0), n


@pytest.mark.parametrize(
    "family", ["diagonal", "upper", "lower", "near underflow", "near overflow"]
)
def test_slogdet_agrees_with_numpy(family, dtype):
    for n in PATH_SIZES:
        assert_like_numpy("slogdet", general(n, n, family, dtype))


@pytest.mark.parametrize("n", PATH_SIZES)
@pytest.mark.parametrize("place", PLACES)
def test_a_zero_row_or_column_gives_zero(n, place):
    a = with_zero_column(n, n, place)
    for singular in (a, a.T):
        assert linalg.det(singular) == 0
        assert linalg.slogdet(singular) == (0, -np.inf)


def test_a_numerically_singular_matrix_draws_no_warning():
    assert abs(linalg.det([[2, 7, 5], [3, 1, 4], [11, 10, 17]])) < 1e-12
    assert linalg.slogdet(hilbert(20)).logabsdet < -400


@pytest.mark.parametrize("n", [4, 16, 18, 264])
@pytest.mark.parametrize("first", [2.0**700, 2.0**-700])
def test_the_running_product_neither_overflows_nor_underflows(n, first):
    a = np.diag(np.repeat([first, 1 / first], n // 2))
    a[0, 0] *= -3
    assert_allclose(linalg.det(a), -3, rtol=1e-14)
    assert_allclose(linalg.slogdet(a), (-1, np.log(3)), rtol=1e-9)


def test_a_long_product_of_mantissas_does_not_underflow():
    # 1 is 0.5 times 2, and 0.5 to the power 1100 is below the smallest float64.
    assert_determinant(np.eye(1100), 1)


@pytest.mark.parametrize("n", PATH_SIZES)
def test_units_that_cancel_leave_the_determinant_alone(n):
    a, scale = general(n, n), units(n)
    assert_determinant(a * scale[:, None] / scale, np.linalg.det(a), rtol=1e-8)


@pytest.mark.parametrize("n", [3, 17, 71])
def test_beyond_the_range_det_saturates_and_slogdet_does_not(n, dtype):
    huge = float(np.finfo(dtype).max) ** 0.5
    for scale, expected in ((huge, -np.inf), (1 / huge, 0)):
        a = (-scale * np.eye(n)).astype(dtype)
        assert linalg.det(a) == expected
        assert_allclose(linalg.slogdet(a), (-1, n * np.log(scale)), rtol=1e-6)


def test_subnormal_entries_and_results():
    assert_allclose(linalg.det(np.diag([2.0**-1070, 2.0**1000])), 2.0**-70, rtol=1e-14)
    assert linalg.det(np.diag([2.0**-530, 2.0**-530])) == 2.0**-1060


@pytest.mark.parametrize("n", [5, 16, 60, 200])
def test_growth_does_not_spoil_wilkinsons_determinant(n):
    assert_determinant(wilkinson(n), 2.0 ** (n - 1))


@pytest.mark.parametrize("n", [3, 16, 70])
def test_the_determinant_of_a_product_is_the_product_of_determinants(n):
    a, b = general(n, n), gaussian(n, n, seed=5)
    assert_determinant(a @ b, linalg.det(a) * linalg.det(b), rtol=1e-10)
