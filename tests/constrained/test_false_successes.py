"""Points that meet the first-order conditions, or seem to, and are no minimum."""

import numpy as np
import pytest

from gramian.optimize import Status, minimize

methods = pytest.mark.parametrize("method", ["sqp", "augmented-lagrangian", "barrier"])


def eq(fun):
    return {"type": "eq", "fun": fun}


def ineq(fun):
    return {"type": "ineq", "fun": fun}


WITHIN_ONE = ineq(lambda x: 1 - x[0] ** 2)
TRAPS = {
    "a saddle in the last of many variables": (
        lambda x: x[:-1] @ x[:-1] - x[-1] ** 2 + x[-1] ** 4,
        np.zeros(20),
        {"constraints": eq(lambda x: x[0] - x[1])},
        -0.25,
    ),
    "the second eigenvector": (
        lambda x: np.arange(20, 0, -1) @ x**2,
        np.eye(20)[18],
        {"constraints": eq(lambda x: x @ x - 1)},
        1,
    ),
    "a maximum on a limit": (
        lambda x: x[1] ** 2 - x[0] ** 2,
        [0, 0],
        {"constraints": [ineq(lambda x: x[0]), ineq(lambda x: 1 - x[0])]},
        -1,
    ),
    "the largest area, from none": (
        lambda x: -x[0] * x[1],
        [0, 0],
        {"constraints": ineq(lambda x: 2 - x.sum()), "bounds": [(0, None)] * 2},
        -1,
    ),
    "an inflection": (lambda x: x[0] ** 3 + x[1] ** 2, [0, 0], {"constraints": WITHIN_ONE}, -1),
    "a flat maximum": (lambda x: x[1] ** 2 - x[0] ** 4, [0, 0], {"constraints": WITHIN_ONE}, -1),
    "a shallow saddle": (
        lambda x: x[0] ** 2 - 1e-3 * x[1] ** 2 + x[1] ** 4,
        [1, 0],
        {"constraints": ineq(lambda x: 5 - x[0])},
        -2.5e-7,
    ),
}


@methods
@pytest.mark.parametrize("name", TRAPS)
def test_a_stationary_point_is_left_for_a_lower_one(method, name):
    fun, x0, limits, lowest = TRAPS[name]
    result = minimize(fun, x0, method=method, **limits)
    assert result.success
    assert result.fun == pytest.approx(lowest, rel=1e-4)


def test_a_slight_slope_beside_a_steep_one_is_followed():
    limits = [ineq(lambda x: 10 - x.sum()), ineq(lambda x: x[0])]
    result = minimize(lambda x: 1e8 * x[0] - x[1], [1, 1], constraints=limits)
    assert result.success
    assert result.x[1] == pytest.approx(10)


def test_the_barrier_from_a_huge_value():
    def valley(x):
        return 100 * (x[1] - x[0] ** 2) ** 2 + (1 - x[0]) ** 2

    disc = ineq(lambda x: 1e8 - x @ x)
    result = minimize(valley, [1e3, -1e3], method="barrier", constraints=disc)
    assert result.success
    assert result.fun < 1e-5


@methods
@pytest.mark.parametrize(
    ("fun", "x0", "offset"),
    [(lambda x: x @ x, [1e9, 1e9], 0), (lambda x: x[0], [1.7e9 + 5], 1.7e9)],
)
def test_a_contradiction_that_is_small_beside_x(method, fun, x0, offset):
    limits = [ineq(lambda x: x[0] - offset - 2), ineq(lambda x: offset + 1 - x[0])]
    assert minimize(fun, x0, method=method, constraints=limits).status == Status.INFEASIBLE


def test_a_pole_is_no_minimum():
    line = eq(lambda x: x[0] - x[1])
    assert not minimize(lambda x: -1 / x[0] ** 2, [1, 1], constraints=line).success


def test_running_away_from_the_constraints():
    result = minimize(lambda x: -(x[0] ** 2), [1, 1], constraints=eq(lambda x: x[1] ** 2 + 1))
    assert result.status == Status.DIVERGED
    assert not result.success


@methods
def test_a_squared_constraint_balances_no_gradient(method):
    square = eq(lambda x: (x.sum() - 1) ** 2)
    result = minimize(lambda x: x @ x, [3, 1], method=method, constraints=square)
    assert not result.success or result.fun == pytest.approx(0.5, rel=1e-3)
