"""One huge number in a program must not hide the others."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gramian.optimize import dual_decomposition, linprog, lsq_ball, lsq_equality, solve_qp


@pytest.mark.parametrize(
    ("method", "far"), [("highs", 1e10), ("highs", 1e15), ("interior-point", 1e9)]
)
def test_a_huge_variable_hides_no_contradiction(method, far):
    rows, bounds = [[0, 1, 1], [0, -1, -1]], [(far, None), (0, None), (0, None)]
    assert linprog([0, 1, 2], rows, [1, -2], bounds=bounds, method=method).status == 2
    assert linprog([-1, 1, 2], rows, [1, -2], bounds=bounds, method=method).status == 2
    r = linprog([0, 1, 2], rows, [3, -2], bounds=bounds, method=method)
    assert r.success
    assert_allclose(r.x[1:], [2, 0], atol=1e-6)


def test_a_huge_variable_gives_no_false_success():
    assert not solve_qp(np.eye(2), [0, 0], [[0, 1], [0, -1]], [1, -2], lb=[1e12, -np.inf]).success


def test_a_huge_cost_hides_no_other():
    r = solve_qp(np.eye(2), [-1, 1e12], [[1, 0]], [0.5], lb=0)
    assert r.success
    assert_allclose(r.x, [0.5, 0], atol=1e-9)


@pytest.mark.parametrize("far", [1e20, 1e30, 1.7e308])
def test_a_huge_limit_that_is_slack_does_no_harm(far):
    r = solve_qp(np.eye(2), [-1, 2], [[1, 1], [1, 0]], [-3, far], lb=-far, ub=far)
    assert r.success
    assert_allclose(r.x, [0, -3], atol=1e-12)
    r = solve_qp(None, [1, 1], [[-1, -1]], [-1], lb=-far, ub=far)
    assert r.success
    assert r.fun == pytest.approx(1)


def test_a_huge_limit_can_bind():
    assert_allclose(solve_qp([[1]], [-3e20], ub=1e20).x, 1e20)
    assert_allclose(solve_qp([[1]], [-3e20], [[1]], [1e20]).x, 1e20)
    assert_allclose(solve_qp(None, [1], lb=-1e20).x, -1e20)


def test_a_big_m_row_is_not_taken_for_infeasible():
    G = [[0, 1, 3, -2, 3], [2, 0, 0, 2, 0], [-1, 3, -1, 2, -2], [-1e6, -2, 1, 1, 3]]
    rows = G, [4, -1, 4, 4], [[-1, 0, 0, -1, -1]], [1]
    lb, ub = [-1, -np.inf, -np.inf, 0, 0], [2, 3, 3, np.inf, np.inf]
    assert solve_qp(None, [2, -1, 0, -1, -2], *rows, lb, ub).fun == pytest.approx(999991)


@pytest.mark.parametrize("penalty", [1e9, 1e30])
def test_a_huge_penalty_does_not_close_the_gap(penalty):
    r = dual_decomposition([[0, 1], [0, 2]], [((0, 1), [[0, 0], [0, -penalty]])])
    assert r.success
    assert_array_equal(r.x, [0, 1])
    assert r.upper_bound == pytest.approx(2, abs=1e-4)
    triangle = [((i, (i + 1) % 3), [[0, 1], [1, 0]]) for i in range(3)]
    assert not dual_decomposition([[0, 0]] * 3 + [[0, -penalty]], triangle).success


def test_scores_that_overflow_are_refused():
    with pytest.raises(ValueError, match="exceed"):
        dual_decomposition([[1e308, -1e308]])


def test_equalities_are_judged_one_by_one():
    assert lsq_equality(np.eye(2), [1, 2], [[1, 0], [0, 1], [0, 1]], [1e12, 1, 2]).status == 2


def test_a_tiny_column_does_not_merge_equalities():
    assert_allclose(lsq_equality(np.diag([1, 1e-20]), [1, 2], [[1, 1], [1, -1]], [2, 0]).x, 1)


@pytest.mark.parametrize("radius", [1e-12, 1e-20, 1e-300])
def test_a_tiny_ball(radius):
    r = lsq_ball(2 * np.eye(2), [3, 4], radius)
    assert_allclose(r.x / radius, [0.6, 0.8])
    assert r.alpha == pytest.approx(10 / radius)


def test_a_variable_that_only_the_equalities_see(rng):
    a, c, x = rng.standard_normal((9, 6)), rng.standard_normal((6, 6)), rng.standard_normal(6)
    a[:, :2] = 0
    c *= 1e13
    assert_allclose(lsq_equality(a, np.ones(9), c[:4], c[:4] @ x).x @ c[:4].T, c[:4] @ x, 1e-11)
