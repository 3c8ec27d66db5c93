"""lstsq minimizes the residual and reports as NumPy does. Rank is in test_lstsq_rank.py."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from gramian import linalg
from support import exact, ratios
from support.calls import assert_like_numpy
from support.matrices import gaussian, general, right_hand_sides, with_spectrum
from support.ratios import THRESHOLD
from support.sizes import PATH_SHAPES, RECTANGLES, RIGHT_HAND_SIDES, SHAPES, TALL_SHAPES

every_path = pytest.mark.parametrize("shape", PATH_SHAPES, ids=str)


def assert_minimizes(a, count):
    b = right_hand_sides(a, count) + np.abs(a).max() * gaussian(len(a), count, dtype=a.dtype)
    with np.errstate(over="ignore"):  # Near overflow the sum of squares is rightly infinite.
        x = linalg.lstsq(a, b)[0]
    assert ratios.least_squares(a, b, x) < THRESHOLD, (a.shape, count)


def test_the_residual_is_orthogonal_to_the_columns_for_every_shape(dtype, order):
    for i, shape in enumerate(SHAPES):
        assert_minimizes(general(*shape, dtype=dtype, order=order), RIGHT_HAND_SIDES[i % 3])


def test_the_residual_is_orthogonal_to_the_columns_for_every_family(family, dtype):
    squares = [(n, n) for n in (1, 2, 3, 5, 10, 16, 17, 50, 129)]
    for i, shape in enumerate((*squares, *RECTANGLES, *TALL_SHAPES)):
        assert_minimizes(general(*shape, family, dtype), RIGHT_HAND_SIDES[i % 3])


@every_path
@pytest.mark.parametrize("count", [*RIGHT_HAND_SIDES, 130])
def test_all_four_results_are_numpys(shape, count):
    assert_like_numpy("lstsq", general(*shape), gaussian(shape[0], count))


@every_path
def test_a_vector_b_gives_a_vector_x_and_one_residual(shape, dtype):
    assert_like_numpy("lstsq", general(*shape, dtype=dtype), gaussian(shape[0], dtype=dtype))


@pytest.mark.parametrize("shape", [(900, 385), (385, 611), (5000, 200)], ids=str)
def test_large_problems(shape):
    assert_minimizes(gaussian(*shape), 2)


@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (3, 0), (4, 2), (2, 4)], ids=str)
@pytest.mark.parametrize("columns", [(), (0,), (2,)], ids=str)
def test_empty_problems(shape, columns):
    assert_like_numpy("lstsq", gaussian(*shape), gaussian(shape[0], *columns, seed=1))


@every_path
def test_singular_values_are_those_of_the_unscaled_matrix(shape):
    a = general(*shape) * np.geomspace(1, 1e6, shape[1])
    expected = np.linalg.svd(a, compute_uv=False)
    assert_allclose(linalg.lstsq(a, gaussian(len(a)))[3], expected, atol=1e-13 * expected[0])


@pytest.mark.parametrize("shape", [(9, 3), (200, 20), (9001, 12)], ids=str)
def test_a_small_residual_is_not_lost_beside_a_large_b(shape):
    a, noise = general(*shape), gaussian(shape[0], 2)
    noise -= a @ np.linalg.lstsq(a, noise, rcond=None)[0]
    residuals = linalg.lstsq(a, 1e9 * right_hand_sides(a, 2) + noise)[1]
    assert_allclose(residuals, (noise**2).sum(axis=0), rtol=1e-4)


@every_path
def test_right_hand_sides_of_any_size_do_not_disturb_each_other(shape):
    a, b, scale = general(*shape), gaussian(shape[0], 1), np.array([1e-250, 0, 1, 1e150])
    x = linalg.lstsq(a, b * scale)[0]
    assert ratios.least_squares(a, b * scale, x) < THRESHOLD
    assert not x[:, 1].any()


@pytest.mark.parametrize("rows", [12, 40, 4500])
@pytest.mark.parametrize("condition", [1e5, 1e9])
def test_ill_conditioned_problems_with_large_residuals_are_refined(rows, condition):
    # Plain QR errs by the square of the condition number times the residual.
    a = with_spectrum(rows, 4, np.geomspace(1, 1 / condition, 4))
    noise = gaussian(rows)
    q = np.linalg.qr(a).Q
    b = a @ np.arange(1.0, 5) + (noise - q @ (q.T @ noise))
    assert ratios.correct_digits(linalg.lstsq(a, b)[0], exact.lstsq(a, b)) > 12


@pytest.mark.parametrize("degree", [3, 5, 8])
def test_a_polynomial_in_raw_powers_is_fitted_to_the_last_digits(degree, rng):
    a = np.vander(np.arange(30.0), degree + 1)
    b = a.sum(axis=1) + rng.integers(-1000, 1000, 30)
    assert ratios.correct_digits(linalg.lstsq(a, b)[0], exact.lstsq(a, b)) > 12
