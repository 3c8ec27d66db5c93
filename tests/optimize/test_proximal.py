import numpy as np
import pytest
import scipy.optimize
from numpy.testing import assert_allclose, assert_array_equal

import gramian
from gramian.optimize import Status, minimize, proximal

RNG = np.random.default_rng(2)
A, B = RNG.standard_normal((30, 6)), 3 * RNG.standard_normal(30)
SETS = [
    proximal.Box(-0.2, 0.3),
    proximal.Ball(0.4, center=0.1),
    proximal.Ball(0.7, norm=1),
    proximal.Simplex(2),
    proximal.AffineSet([np.ones(6), 2 * np.ones(6), np.arange(6)], [1, 2, 0]),
]
TERMS = [*SETS, proximal.L1(9), proximal.ElasticNet(5, 20), proximal.NuclearNorm(12, (2, 3))]


def squares(x, a=A, b=B):
    residual = a @ x - b
    return residual @ residual / 2, a.T @ residual


@pytest.mark.parametrize("term", TERMS)
def test_no_point_beats_the_proximal_point(term):
    rng = np.random.default_rng(3)
    x = rng.standard_normal(6)
    z = term.prox(x, 0.05)
    for other in (term.prox(z + move, 0.0) for move in 0.1 * rng.standard_normal((50, 6))):
        assert 0.05 * (term.value(other) - term.value(z)) >= (x - z) @ (other - z) - 1e-12


@pytest.mark.parametrize("start", [0.0, 5.0])
@pytest.mark.parametrize("method", ["proximal-gradient", "fista"])
@pytest.mark.parametrize("term", TERMS)
def test_proximal_methods_reach_a_fixed_point(term, method, start):
    result = minimize(squares, np.full(6, start), jac=True, method=method, prox=term)
    assert result.success
    assert_allclose(term.prox(result.x - 0.02 * result.jac, 0.02), result.x, atol=1e-5)
    assert_allclose(result.fun, squares(result.x)[0] + term.value(result.x))
    assert minimize(squares, result.x, jac=True, method=method, prox=term).success


def test_a_penalty_moves_x_from_the_smooth_minimum():
    assert_allclose(minimize(lambda x: (x - 3) ** 2, [3], jac="auto", prox=proximal.L1(2)).x, 2)


def test_coordinate_descent_finds_the_lasso():
    results = [
        minimize(squares, np.ones(6), jac=True, method=method, prox=proximal.L1(9))
        for method in ("coordinate", "fista")
    ]
    assert_allclose(results[0].x, results[1].x, atol=1e-5)
    assert (results[0].x == 0).any()


@pytest.mark.parametrize("region", SETS[:4])
def test_frank_wolfes_gap_bounds_its_error(region):
    best = minimize(squares, np.zeros(6), jac=True, prox=region).fun
    options = {"maxiter": 200}
    result = minimize(squares, np.zeros(6), (), "frank-wolfe", True, prox=region, options=options)
    excess = result.history.objective - best
    assert (excess <= result.history.gradient_norm + 1e-9).all()
    assert -1e-9 <= excess[-1] < 0.02 * excess[0]


def test_the_known_minimum_on_a_line():
    line = proximal.AffineSet([1, 1], 1)
    assert_allclose(minimize(lambda x: x @ x + x @ [2, 3], [9, 0], prox=line).x, [0.75, 0.25], 1e-5)
    with pytest.raises(ValueError, match="no solution"):
        proximal.AffineSet([[1, 1], [2, 2]], [1, 3])


@pytest.mark.parametrize(
    "method", ["l-bfgs", "gradient", "momentum", "nesterov", "adagrad", "rmsprop", "adam"]
)
@pytest.mark.parametrize("jac", [True, None])
def test_bounds_are_never_crossed(method, jac):
    lower, upper = np.array([-0.1, 0.2, -np.inf, 0, -1, -9]), np.array([0.1, 0.2, 0, np.inf, 0, 9])

    def fun(x):
        assert ((lower <= x) & (x <= upper)).all()
        return squares(x) if jac else squares(x)[0]

    result = minimize(fun, np.ones(6), jac=jac, method=method, bounds=np.c_[lower, upper])
    best = scipy.optimize.lsq_linear(A, B, (lower, upper + 1e-13), "bvls").x
    assert result.success
    assert_allclose(result.x, best, atol=1e-5)


@pytest.mark.parametrize("seed", range(6))
def test_bounded_lbfgs_finds_the_active_set_in_scipys_evaluations(seed):
    rng = np.random.default_rng(seed)
    n = 20 + 15 * seed
    a, b = rng.standard_normal((n + 9, n)) * np.geomspace(1, 9, n), rng.standard_normal(n + 9)
    bounds = [(0, None) if i % 3 else (None, 0.01 * seed) for i in range(n)]
    ours, theirs = (
        run(
            squares, np.zeros(n), (a, b), jac=True, bounds=bounds, options={"gtol": 1e-5, "ftol": 0}
        )
        for run in (minimize, scipy.optimize.minimize)
    )
    assert ours.success
    assert ours.nfev <= 1.25 * theirs.nfev
    assert_allclose(ours.x, theirs.x, atol=1e-4)
    assert_array_equal(ours.x == 0, theirs.x == 0)


def test_a_linear_objective_ends_at_a_corner_or_is_unbounded():
    def run(bounds):
        return minimize(lambda x: x[0] - 1e-3 * x[1], [0.3, 0.3], jac="auto", bounds=bounds)

    assert_array_equal(run([(-0.7, 1), (0, 1e6)]).x, [-0.7, 1e6])
    assert run([(-0.7, 1), (0, None)]).status == Status.UNBOUNDED


def test_the_thread_count_does_not_change_a_bounded_run():
    weights, target = np.geomspace(1, 9, 9001), np.cos(np.arange(9001))

    def fun(x):
        return np.sum(weights * (x - target) ** 2), 2 * weights * (x - target)

    found, before = [], gramian.get_num_threads()
    try:
        for threads in (1, 3):
            gramian.set_num_threads(threads)
            found.append(minimize(fun, 0 * target, jac=True, bounds=proximal.Box(-0.5, 0.9)).x)
    finally:
        gramian.set_num_threads(before)
    assert_array_equal(*found)
    assert_allclose(found[0], target.clip(-0.5, 0.9), atol=1e-5)
