"""Units that defeat any single way of scaling, and the two ends of the floating-point range."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import gramian.scipy.linalg
from gramian import factor, linalg


def band_in_bad_units(seed, above, decades, dtype):
    """Return A, b and the solution, where A has a condition near 1 but for its units."""
    n = 90
    core = np.eye(n) + 0.05 * np.eye(n, k=-1) + above * 0.05 * np.eye(n, k=1)
    rows, cols = 10.0 ** np.random.default_rng(seed).integers(-decades, decades + 1, (2, n))
    return (rows[:, None] * core * cols).astype(dtype), (rows * core.sum(1)).astype(dtype), 1 / cols


@pytest.mark.parametrize("above", [0, 1])
@pytest.mark.parametrize(("dtype", "decades"), [("f8", 12), ("f4", 7)])
def test_a_band_with_bad_units_on_both_sides(above, dtype, decades):
    for seed in [*range(25, 35), 61, 121]:
        a, b, x = band_in_bad_units(seed, above, decades, dtype)
        tolerance = 1e4 * np.finfo(dtype).eps
        assert_allclose(gramian.scipy.linalg.solve(a, b), x, rtol=tolerance)
        assert_allclose(factor.LU(a).solve(b), x, rtol=tolerance)
        assert_allclose(gramian.scipy.linalg.inv(a) @ b, x, rtol=tolerance)


@pytest.mark.parametrize("size", [1e160, 1e200])
def test_a_row_may_span_more_than_the_exponent_range(size):
    a = np.array([[size, 1 / size], [size, 2 / size]])
    assert_allclose(linalg.solve(a, [2, 3]), [1 / size, size], rtol=1e-14)
    assert_allclose(linalg.det(a * [[1], [1e5]]), 1e5, rtol=1e-14)


@pytest.mark.parametrize("size", [1e-310, 1e307])
@pytest.mark.parametrize("transposed", [False, True])
def test_least_squares_at_the_ends_of_the_range(size, transposed):
    a = np.array([[1, 2], [3, 4], [5, 17.0]])
    a = a.T if transposed else a
    b = np.arange(1.0, len(a) + 1)
    assert_allclose(linalg.lstsq(a * size, b * size)[0], np.linalg.lstsq(a, b)[0], rtol=1e-10)


def test_none_is_not_read_as_nan():
    with pytest.raises(TypeError, match="None"):
        linalg.solve([[1, None], [2, 3]], [1, 2])
