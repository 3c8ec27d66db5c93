"""cholesky factors what is positive definite, from one triangle, and refuses the rest."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gramian import linalg
from support import ratios
from support.calls import assert_like_numpy, assert_same_bits
from support.matrices import (
    DEFINITE_FAMILIES,
    PLACES,
    definite,
    index_at,
    units,
    with_eigenvalues,
)
from support.ratios import THRESHOLD
from support.sizes import LARGE_SIZES, PATH_SIZES, SIZES


@pytest.fixture(params=[False, True], ids=["lower", "upper"])
def upper(request):
    return request.param


def lower_factor(a, upper):
    factor = linalg.cholesky(a, upper=upper)
    return factor.T if upper else factor


def assert_factors(a, upper):
    lower = lower_factor(a, upper)
    assert not np.triu(lower, 1).any(), len(a)
    assert (lower.diagonal() > 0).all(), len(a)
    assert ratios.factorization(a, lower, lower.T) < THRESHOLD, len(a)


def assert_refused(a, upper):
    with pytest.raises(linalg.LinAlgError, match="not positive definite"):
        linalg.cholesky(a, upper=upper)


@pytest.mark.parametrize("family", DEFINITE_FAMILIES)
def test_residual_is_small_for_every_family_and_size(family, dtype, order, upper):
    for n in SIZES:
        assert_factors(definite(n, family, dtype, order), upper)


@pytest.mark.parametrize("n", LARGE_SIZES)
def test_residual_is_small_for_large_matrices(n, order, upper):
    assert_factors(definite(n, "ill conditioned", order=order), upper)


@pytest.mark.parametrize("n", PATH_SIZES)
def test_a_factor_of_ones_is_found_exactly(n, upper):
    ones = np.tri(n)
    assert_array_equal(lower_factor(ones @ ones.T, upper), ones)


@pytest.mark.parametrize("n", PATH_SIZES)
@pytest.mark.parametrize("junk", [7.0, np.nan, np.inf])
def test_the_other_triangle_is_never_read(n, junk, order, upper):
    a = definite(n, order=order)
    expected = linalg.cholesky(a, upper=upper)
    (a.T if upper else a)[np.triu_indices(n, 1)] = junk
    assert_same_bits(linalg.cholesky(a, upper=upper), expected)


@pytest.mark.parametrize("n", PATH_SIZES)
def test_the_factor_follows_a_change_of_units(n, upper):
    a, scale = definite(n), units(n, bits=400)
    scaled = lower_factor(scale[:, None] * a * scale, upper)
    assert_allclose(scaled / scale[:, None], lower_factor(a, upper), rtol=0, atol=1e-14)


@pytest.mark.parametrize("n", [1, *PATH_SIZES])
@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("pivot", [0, -1])
def test_a_pivot_that_is_not_positive_is_refused(n, place, pivot, upper):
    pivots = np.ones(n)
    pivots[index_at(place, n)] = pivot
    assert_refused((np.tri(n) * pivots) @ np.tri(n).T, upper)


@pytest.mark.parametrize("n", PATH_SIZES)
def test_one_slightly_negative_eigenvalue_is_refused(n, upper):
    assert_refused(with_eigenvalues(np.r_[np.ones(n - 1), -1e-9]), upper)


@pytest.mark.parametrize("flag", [False, True, 0, 1, np.True_, None])
def test_upper_is_any_truth_value(flag):
    assert_like_numpy("cholesky", definite(5), upper=flag)
