import pickle

import numpy as np
import pytest
import scipy.optimize
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import rosen, rosen_der, rosen_hess, rosen_hess_prod

from gramian._fallback import FallbackError
from gramian.optimize import (
    Status,
    as_scipy_method,
    directions,
    minimize,
    proximal,
    steps,
    stopping,
)

CURVED = ["cg", "bfgs", "l-bfgs", "newton", "newton-cg", "trust-region"]
PLAIN = ["gradient", "momentum", "nesterov", "adagrad", "rmsprop", "adam", "coordinate", "fista"]
SEARCHES = ["bold-driver", "bisection", "golden-section", "backtracking", "wolfe", "trust-ratio"]

A = np.random.default_rng(0).standard_normal((20, 4))
B = np.random.default_rng(1).standard_normal(20)
BEST = np.linalg.lstsq(A, B)[0]


def squares(x):
    residual = A @ x - B
    return residual @ residual / 2, A.T @ residual


def valley(x):
    return rosen(x), rosen_der(x)


@pytest.mark.parametrize("step", [None, *SEARCHES])
@pytest.mark.parametrize("method", PLAIN + CURVED)
def test_any_direction_combines_with_any_search(method, step):
    if method == "trust-region" and step in ("bisection", "wolfe"):
        with pytest.raises(ValueError, match="no straight line"):
            minimize(squares, np.ones(4), jac=True, method=method, step=step)
        return
    options = {"rtol": 1e-5}
    result = minimize(squares, np.ones(4), jac=True, method=method, step=step, options=options)
    assert result.success
    assert_allclose(result.x, BEST, atol=1e-4)


@pytest.mark.parametrize(("per_f", "per_x"), [(1e-100, 1), (1e100, 1), (1, 1e-50), (1, 1e50)])
@pytest.mark.parametrize("method", PLAIN + CURVED)
def test_units_do_not_matter(method, per_f, per_x):
    def scaled(x):
        value, gradient = squares(x / per_x)
        return value * per_f, gradient * per_f / per_x

    result = minimize(scaled, np.full(4, per_x), jac=True, method=method)
    assert result.success
    assert_allclose(result.x / per_x, BEST, atol=1e-5)


@pytest.mark.parametrize("method", CURVED)
def test_offsets_and_a_distant_start_do_not_end_a_run_early(method):
    raised = minimize(lambda x: rosen(x) + 1e12, [-1.2, 1], jac=rosen_der, method=method)
    assert_allclose(raised.x, 1, atol=1e-3)
    distant = minimize(valley, [-1200, 1000], jac=True, method=method)
    assert_allclose(distant.x, 1, atol=1e-3)
    steep = minimize(lambda x: np.cosh(x[0] - 1), [100], jac="auto", method=method)
    assert_allclose(steep.x, 1, atol=1e-4)
    assert raised.success
    assert distant.success
    assert steep.success


@pytest.mark.parametrize("method", ["bfgs", "l-bfgs", "newton"])
def test_variables_in_unlike_units(method):
    units = np.array([1e-4, 1, 1e2, 1e4])
    result = minimize(
        lambda x: squares(x / units)[0],
        units,
        jac=lambda x: squares(x / units)[1] / units,
        method=method,
    )
    assert result.success
    assert_allclose(result.x / units, BEST, atol=1e-5)


@pytest.mark.parametrize("method", PLAIN + CURVED)
@pytest.mark.parametrize("jac", [True, None])
def test_a_start_at_the_minimum_is_a_success(method, jac):
    result = minimize(squares if jac else lambda x: squares(x)[0], BEST, jac=jac, method=method)
    assert result.success
    assert_allclose(result.x, BEST, atol=1e-7)


@pytest.mark.parametrize("jac", [None, "2-point", "3-point", "cs", "auto"])
@pytest.mark.parametrize("method", CURVED)
def test_derivatives_are_found(method, jac):
    def fun(x, shift):
        return np.sum(np.exp(x - shift) - x) + (x[0] - x[1] + 1) ** 2

    result = minimize(fun, [1e-13, 0.5], args=np.array([1, 2]), jac=jac, method=method)
    assert result.success
    assert_allclose(result.x, [1, 2], atol=1e-5)


def test_differences_suit_small_variables_and_float32_values():
    assert_allclose(minimize(lambda x: rosen(x * 1e9), [-1.2e-9, 1e-9]).x, 1e-9, rtol=1e-4)
    assert_allclose(minimize(lambda x: np.float32((x[0] - 3) ** 2), [1]).x, 3, rtol=1e-3)


@pytest.mark.parametrize("method", [None, "newton", "Newton-CG", "trust-ncg"])
@pytest.mark.parametrize(
    "second",
    [
        {"hess": rosen_hess},
        {"hessp": rosen_hess_prod},
        {"hess": "3-point"},
        {"hess": lambda x: scipy.sparse.csr_array(rosen_hess(x))},
        {"hess": lambda x: scipy.sparse.linalg.aslinearoperator(rosen_hess(x))},
    ],
)
def test_each_form_of_hessian(method, second):
    assert_allclose(minimize(valley, [0, 0, 0], jac=True, method=method, **second).x, 1, atol=1e-5)


def test_newtons_first_step_is_the_known_one():
    def fun(w):
        return w[0] ** 2 + 4 * w[1] ** 2 - np.cos(w[0] + w[1])

    path = minimize(fun, [1, 1], jac="auto", method="newton").history.x
    gradient, c = np.array([2, 8]) + np.sin(2), np.cos(2)
    assert_allclose(path[1] - path[0], -np.linalg.solve([[2 + c, c], [c, 8 + c]], gradient))
    assert_allclose(path[1], [-1.176897, -0.294224], atol=1e-6)


@pytest.mark.parametrize("start", [[0, 0], [1, 0]])
def test_newton_leaves_a_saddle(start):
    result = minimize(lambda x: x[0] ** 2 + (x[1] ** 2 - 1) ** 2, start, (), "newton", "auto")
    assert result.success
    assert_allclose(np.abs(result.x), [0, 1], atol=1e-6)


def test_fixed_steps_follow_their_formulas():
    def path(method, step=0.1):
        options = {"maxiter": 2}
        result = minimize(lambda x: x @ x / 2, [1], (), method, "auto", step=step, options=options)
        return result.history.x[1:, 0]

    assert_allclose(path("gradient"), [0.9, 0.81])
    assert_allclose(path("gradient", steps.Decay(0.1)), [0.9, 0.9 * 0.95])
    assert_allclose(path("gradient", steps.BoldDriver(3)), [-0.5, -0.5 * (1 - 1.575)])
    assert_allclose(path("gradient", steps.Backtracking(0.4, 0.3, initial=4))[0], 1 - 0.36 * 10 / 3)
    assert_allclose(path("momentum"), [0.9, 0.72])
    assert_allclose(path("nesterov"), [0.81, 0.81 - 0.1 * (0.81 + 0.9 * 1.71)])
    assert_allclose(path("adagrad"), [0.9, 0.9 - 0.09 / np.sqrt(1.81)])
    assert_allclose(path(directions.RMSProp(0.75)), [0.8, 0.8 - 0.08 / np.sqrt(0.1875 + 0.16)])
    mean, square = 0.18 / 0.19, (0.999 + 0.81) / 1.999
    assert_allclose(path("adam"), [0.9, 0.9 - 0.1 * mean / np.sqrt(square)])


def test_blocks_move_one_at_a_time():
    method = directions.Coordinate([[0, 3], [1, 2]], "greedy")
    result = minimize(squares, np.ones(4), jac=True, method=method)
    assert ((np.diff(result.history.x, axis=0) != 0).sum(axis=1) <= 2).all()
    assert_allclose(result.x, BEST, atol=1e-5)


@pytest.mark.parametrize("maxiter", [3, 1000])
def test_divergence_is_reported(maxiter):
    result = minimize(
        lambda x: x**2 - 2 * x + 3, 2, (), "gradient", "auto", step=10, options={"maxiter": maxiter}
    )
    assert_array_equal(result.history.x[1:4, 0], [-18, 362, -6858])
    assert (result.status, result.success, result.x) == (Status.DIVERGED, False, 2)
    assert "Shorten the step" in result.message


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("method", [*CURVED, "gradient", "coordinate"])
@pytest.mark.parametrize(
    "fun", [lambda x: x[0] + 2 * x[1], lambda x: -(x @ x), lambda x: x[0] ** 3]
)
def test_unboundedness_is_reported(method, fun):
    assert minimize(fun, [-1, 1], jac="auto", method=method).status == Status.UNBOUNDED


@pytest.mark.parametrize("method", PLAIN + CURVED)
def test_nan_is_reported_or_stepped_around(method):
    assert minimize(lambda x: np.nan, [1], method=method).status == Status.NOT_FINITE
    result = minimize(rosen, [0, 0], jac=lambda x: x * np.nan, method=method)
    assert result.status == Status.NOT_FINITE

    def barrier(x):
        return (x[0] * 100 - np.log(x[0]), 100 - 1 / x) if x[0] > 0 else (np.nan, x * np.nan)

    assert_allclose(minimize(barrier, [5], jac=True, method=method).x, 0.01, rtol=1e-4)


@pytest.mark.parametrize("method", ["newton", "newton-cg", "trust-region"])
def test_a_nan_hessian_is_reported(method):
    result = minimize(valley, [0, 0], (), method, True, lambda x: np.full((2, 2), np.nan))
    assert result.status == Status.NOT_FINITE


@pytest.mark.parametrize("method", [*CURVED, "gradient"])
def test_a_wrong_gradient_is_no_success(method):
    assert not minimize(rosen, [-1.2, 1], jac=lambda x: -rosen_der(x), method=method).success


def test_history_and_counts_match_the_calls():
    calls, seen = [], []

    def fun(x):
        calls.append(x.copy())
        value = rosen(x)
        x[:] = np.nan
        return value

    result = minimize(fun, [-1.2, 1], callback=seen.append)
    history = result.history
    assert result.nfev == len(calls) >= history.evaluations[-1]
    assert len(history) == result.nit + 1
    assert_array_equal(history.x[1:], seen)
    assert_array_equal(history.objective, [rosen(x) for x in history.x])
    assert (np.diff(history.time) >= 0).all()
    assert minimize(valley, np.zeros(11), jac=True).history.x is None
    assert len(minimize(valley, np.zeros(11), jac=True, options={"return_all": True}).allvecs) > 9


def test_stopping_rules_and_limits():
    def run(**options):
        return minimize(valley, [-1.2, 1], jac=True, options=options)

    def stop_early(intermediate_result):
        if intermediate_result.fun < 1:
            raise StopIteration

    norms = run(gtol=1e-2).history.gradient_norm
    assert norms[-1] <= 1e-2 < norms[:-1].min()
    assert run(stop=[stopping.SmallGain(1e-99), lambda state: state.iteration == 4]).nit == 4
    assert (run(maxiter=3).nit, run(maxiter=3).status) == (3, Status.OUT_OF_ITERATIONS)
    assert run(maxfun=9).nit < 9
    assert run(ftol=1e-2).nit < run().nit > run(xrtol=1e-2).nit
    assert minimize(rosen, [-1.2, 1], callback=stop_early).status == 99


@pytest.mark.parametrize("method", ["BFGS", "L-BFGS-B"])
def test_evaluations_are_scipys_and_results_pickle(method):
    options = {"gtol": 1e-5} | ({"ftol": 0} if method != "BFGS" else {})
    ours, theirs = (
        run(valley, np.zeros(10), jac=True, method=method, options=options)
        for run in (minimize, scipy.optimize.minimize)
    )
    assert ours.nfev <= 1.1 * theirs.nfev
    assert theirs.keys() <= ours.keys()
    v = np.arange(10.0)
    assert_array_equal(pickle.loads(pickle.dumps(ours)).hess_inv @ v, ours.hess_inv @ v)


@pytest.mark.parametrize(
    "arguments",
    [
        {"method": "L-BFGS-B", "options": {"iprint": -1, "workers": map}},
        {"options": {"norm": 2}},
        {"bounds": [(np.zeros(1), None), (0, 2)]},
        {"method": "trust-ncg", "jac": rosen_der, "hess": scipy.optimize.BFGS()},
        {"method": "Newton-CG", "jac": rosen_der, "hess": "cs"},
    ],
)
def test_scipys_rarer_arguments(arguments, monkeypatch):
    monkeypatch.delenv("GRAMIAN_FALLBACK", raising=False)
    assert_allclose(minimize(rosen, [0, 0], **arguments).x, 1, atol=1e-3)


def test_newton_cg_counts_hessians_even_if_it_has_none():
    assert minimize(rosen, [0, 0], jac=rosen_der, method="Newton-CG").nhev == 0


def test_an_exact_first_inverse_takes_one_step():
    options = {"hess_inv0": np.linalg.inv(A.T @ A)}
    assert_allclose(minimize(squares, np.ones(4), jac=True, options=options).history.x[1], BEST)


@pytest.mark.parametrize("method", [directions.LBFGS(), as_scipy_method("L-BFGS")])
def test_scipy_can_run_our_methods(method):
    result = scipy.optimize.minimize(
        rosen, [0, 0], method=method, bounds=[(0, 0.5)] * 2, tol=1e-6, options={"maxcor": 3}
    )
    assert_allclose(result.x, [0.5, 0.25], atol=1e-6)


def test_methods_that_we_lack_go_visibly_to_scipy(monkeypatch):
    monkeypatch.delenv("GRAMIAN_FALLBACK", raising=False)
    assert minimize(rosen, [0, 0], method="Nelder-Mead").method == "scipy:nelder-mead"
    result = minimize(lambda x: (x - 1) @ (x - 1), [0, 0], (), "trust-exact", "auto", "auto")
    assert_allclose(result.x, 1)
    monkeypatch.setenv("GRAMIAN_FALLBACK", "error")
    with pytest.raises(FallbackError, match="powell"):
        minimize(rosen, [0, 0], method="Powell")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x0": [np.nan, 0]}, "x0 contains NaN"),
        ({"x0": np.ones((2, 2))}, "x0 must be a vector"),
        ({"method": "bgfs"}, "Unknown method"),
        ({"options": {"maxitr": 2}}, "does not take 'maxitr'"),
        ({"options": {"maxiter": -1}}, "maxiter"),
        ({"options": {"c1": 0.95}}, "c1 < c2"),
        ({"options": {"hess_inv0": -np.eye(2)}}, "positive definite"),
        ({"prox": proximal.L1([1, 2, 3])}, "prox does not suit 2"),
        ({"step": -1}, "positive"),
        ({"jac": lambda x: x[:1]}, "gradient must be 2 real numbers"),
        ({"jac": True}, "must return \\(value, gradient\\)"),
        ({"fun": valley}, "pass jac=True"),
        ({"jac": rosen_der, "hess": lambda x: np.eye(3)}, "hess has shape"),
        ({"bounds": [(0, 1)] * 3}, "3 bounds for 2"),
        ({"bounds": [(0, 1), (2, 1)]}, "variable 1"),
        ({"bounds": [(0, 1)] * 2, "method": "bfgs"}, "cannot take bounds"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        minimize(**{"fun": rosen, "x0": [0, 0], **arguments})
