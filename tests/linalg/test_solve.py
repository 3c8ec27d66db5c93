"""solve is backward stable. Singular and badly scaled systems are in test_conditioning.py."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gramian import linalg
from support import exact, ratios
from support.calls import assert_like_numpy
from support.matrices import gaussian, general, hilbert, right_hand_sides
from support.ratios import THRESHOLD
from support.sizes import LARGE_SIZES, PATH_SIZES, RIGHT_HAND_SIDES, SIZES, TILES, around


def test_residual_is_small_for_every_family_and_size(family, dtype, order):
    for n in SIZES:
        a = general(n, n, family, dtype, order)
        for count in RIGHT_HAND_SIDES:
            b = np.asarray(right_hand_sides(a, count), order=order)
            assert ratios.solution(a, b, linalg.solve(a, b)) < THRESHOLD, (n, count)


@pytest.mark.parametrize("n", LARGE_SIZES)
@pytest.mark.parametrize("count", [1, 15, 300])
def test_residual_is_small_for_large_systems(n, count, order):
    a, b = np.asarray(gaussian(n, n), order=order), gaussian(n, count)
    assert ratios.solution(a, b, linalg.solve(a, b)) < THRESHOLD


@pytest.mark.parametrize("n", PATH_SIZES)
def test_any_number_of_right_hand_sides(n):
    a = general(n, n)
    for count in around(*TILES):
        b = gaussian(n, count)
        assert ratios.solution(a, b, linalg.solve(a, b)) < THRESHOLD, count


@pytest.mark.parametrize("n", PATH_SIZES)
def test_a_permutation_is_undone_exactly(n, rng):
    shuffle, x = rng.permutation(n), gaussian(n)
    assert_array_equal(linalg.solve(np.eye(n)[shuffle], x[shuffle]), x)


@pytest.mark.parametrize("n", PATH_SIZES)
def test_the_pivot_is_the_largest_entry_in_magnitude(n):
    # Each column's only safe pivot is negative, and in the first column it comes last.
    a = 1e-14 * np.abs(gaussian(n, n)) - np.eye(n)[::-1]
    b = gaussian(n)
    assert ratios.solution(a, b, linalg.solve(a, b)) < THRESHOLD


@pytest.mark.parametrize("n", [2, 5, 9])
def test_error_is_within_the_condition_number_of_the_exact_answer(n):
    a, b = hilbert(n), gaussian(n)
    bound = np.linalg.cond(a) * np.finfo(float).eps
    assert_allclose(linalg.solve(a, b), exact.solve(a, b), rtol=4 * bound)


@pytest.mark.parametrize("n", PATH_SIZES)
def test_right_hand_sides_of_any_size_do_not_disturb_each_other(n):
    a, b = general(n, n), gaussian(n, 4) * [1e-250, 0, 1, 1e250]
    x = linalg.solve(a, b)
    assert ratios.solution(a, b, x) < THRESHOLD
    assert not x[:, 1].any()


@pytest.mark.parametrize("shape", [(4,), (4, 1), (4, 4), (4, 0)], ids=str)
def test_the_solution_has_the_shape_of_b(shape):
    assert_like_numpy("solve", general(4, 4), gaussian(*shape))


@pytest.mark.parametrize("n", PATH_SIZES)
def test_a_and_b_may_be_the_same_array(n):
    a = general(n, n)
    assert_allclose(linalg.solve(a, a), np.eye(n), atol=1e-13)
