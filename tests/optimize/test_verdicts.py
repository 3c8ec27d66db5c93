"""Whether `minimize` is right about its own success, where the gradient misleads."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import rosen

from gramian.optimize import Status, minimize

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
quasi_newton = pytest.mark.parametrize("method", ["bfgs", "l-bfgs"])
EPOCH = 1.7e9


@pytest.mark.parametrize("method", ["bfgs", "l-bfgs", "cg", "newton", "trust-region", "fista"])
@pytest.mark.parametrize("jac", ["auto", None])
@pytest.mark.parametrize(
    ("fun", "x0", "least"),
    [
        (lambda x: np.cos(x[0]), [0], -1),
        (lambda x: x[0] ** 2 + (x[1] ** 2 - 1) ** 2, [1, 0], 0),
        (lambda x: 1 - np.exp(-((x[0] - 7) ** 2)), [0], 0),
        (lambda x: (x[0] / 1e12 - 1) ** 2, [0], 0),
    ],
)
def test_peaks_saddles_and_plateaus_are_left(fun, x0, least, jac, method):
    result = minimize(fun, x0, jac=jac, method=method)
    assert result.success
    assert result.fun == pytest.approx(least, abs=1e-8)


@quasi_newton
@pytest.mark.parametrize(
    ("fun", "tol"),
    [
        (lambda x: np.exp(x[0]), None),
        (lambda x: x[0] ** 3, None),
        (lambda x: 1e7 - np.log(x[0]), None),
        (lambda x: -np.log(x[0]), 1e-5),
    ],
)
def test_an_endless_slope_is_no_success(fun, tol, method):
    assert minimize(fun, [1], method=method, tol=tol).status == Status.UNBOUNDED


@quasi_newton
def test_the_zero_of_a_wrong_gradient_is_no_success(method):
    result = minimize(lambda x: (x[0] - 3) ** 2, [0], (), method, lambda x: 2 * (x - 1))
    assert result.status == Status.STALLED
    result = minimize(
        lambda x: (x[0] - EPOCH - 3) ** 2, [EPOCH], (), method, lambda x: 2 * (EPOCH + 3 - x)
    )
    assert not result.success or result.fun < 1e-5


@quasi_newton
@pytest.mark.parametrize(
    ("offset", "unit", "height", "error"),
    [
        (EPOCH, 1, 0, 1e-3),
        (1e4, 1, 0, 1e-3),
        (0, 1e-9, 0, 1e-3),
        (0, 1, 1e9, 1e-2),
        (0, 1, 1e12, 0.3),
    ],
)
def test_differences_are_fitted_to_offsets_and_units(offset, unit, height, error, method):
    result = minimize(lambda x: rosen((x - offset) / unit) + height, [offset] * 2, method=method)
    assert result.success
    assert_allclose((result.x - offset) / unit, 1, atol=error)


@quasi_newton
@pytest.mark.parametrize("jac", [None, lambda x: 1e3 - 1 / x])
def test_an_infinite_wall_is_stepped_back_from(jac, method):
    def barrier(x):
        return np.sum(1e3 * x - np.log(x)) if x.min() > 0 else np.inf

    result = minimize(barrier, [0.3, 0.5, 0.9, 0.7, 0.4], jac=jac, method=method)
    assert result.success
    assert_allclose(result.x, 1e-3, rtol=1e-3)
    assert jac is None or np.diff(result.history.evaluations).max() < 30


def test_a_stall_at_the_edge_of_nan_says_so():
    result = minimize(lambda x: x[0] if x[0] > 1 else np.nan, [2], jac=np.ones_like)
    assert result.status == Status.NOT_FINITE


@quasi_newton
def test_the_rounding_of_float32_is_no_failure(method):
    a, b = np.split(np.random.default_rng(0).standard_normal((30, 6), np.float32), [5], axis=1)
    result = minimize(lambda x: np.sum((a @ np.float32(x) - b.T) ** 2), np.ones(5), method=method)
    assert result.success
    assert_allclose(result.x, np.linalg.lstsq(a, b)[0].ravel(), atol=3e-3)


def test_a_look_outside_the_domain_does_not_raise():
    result = minimize(
        lambda x: (x[0] - 1) ** 2 + 0 * math.sqrt(1 - x[1]), [0, 0], jac=lambda x: [2 * x[0] - 2, 0]
    )
    assert result.success
    assert_allclose(result.x, [1, 0])
