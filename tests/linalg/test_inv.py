"""inv is accurate. Singular and badly scaled matrices are in test_conditioning.py."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gramian import linalg
from support import exact, ratios
from support.matrices import gaussian, general, hilbert, unit_upper
from support.ratios import THRESHOLD
from support.sizes import LARGE_SIZES, PATH_SIZES, SIZES


def test_residual_is_small_for_every_family_and_size(family, dtype, order):
    for n in SIZES:
        a = general(n, n, family, dtype, order)
        assert ratios.inverse(a, linalg.inv(a)) < THRESHOLD, n


@pytest.mark.parametrize("n", LARGE_SIZES)
def test_residual_is_small_for_large_matrices(n, order):
    a = np.asarray(gaussian(n, n), order=order)
    assert ratios.inverse(a, linalg.inv(a)) < THRESHOLD


@pytest.mark.parametrize("n", PATH_SIZES)
def test_the_inverse_of_a_permutation_is_its_transpose(n, rng):
    permutation = rng.permutation(np.eye(n))
    assert_array_equal(linalg.inv(permutation), permutation.T)


@pytest.mark.parametrize("n", PATH_SIZES)
def test_the_inverse_of_summing_is_differencing(n):
    assert_array_equal(linalg.inv(unit_upper(n, 1.0)), np.eye(n) - np.eye(n, k=1))


@pytest.mark.parametrize("n", [1, 2, 3, 4, 8])
def test_error_is_within_the_condition_number_of_the_exact_inverse(n):
    a = hilbert(n)
    bound = np.linalg.cond(a) * np.finfo(float).eps
    assert_allclose(linalg.inv(a), exact.solve(a, np.eye(n)), rtol=4 * bound)
