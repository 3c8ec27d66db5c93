import numpy as np
import pytest
import scipy.optimize
from numpy.testing import assert_allclose
from scipy.optimize import Bounds, LinearConstraint, NonlinearConstraint
from scipy.sparse import csr_array

from constrained.problems import CASES
from gramian.optimize import Status, kkt_residuals, minimize, solve_qp

GENERAL = ["sqp", "slp", "penalty", "augmented-lagrangian", "barrier"]
ALL = [*GENERAL, "newton-kkt"]
general = pytest.mark.parametrize("method", GENERAL)
every = pytest.mark.parametrize("method", ALL)


def eq(fun, **rest):
    return {"type": "eq", "fun": fun, **rest}


def ineq(fun, **rest):
    return {"type": "ineq", "fun": fun, **rest}


def squares(x):
    return x @ x


def cases_for(method):
    return {
        name: case
        for name, case in CASES.items()
        if method != "newton-kkt" or not (case.ineq or case.bounds)
    }


def worst(residuals):
    return max(residuals[:4])


@every
def test_a_quadratic_on_a_line(method):
    line = LinearConstraint([[1, 1]], 1, 1)
    result = minimize(lambda x: x @ x + x @ [2, 3], [0, 0], method=method, constraints=line)
    assert result.success
    assert_allclose(result.x, [0.75, 0.25], atol=1e-6)
    assert_allclose([*result.multipliers, *result.v[0]], [3.5, -3.5], rtol=1e-5)


def test_newton_solves_that_in_one_step():
    line = LinearConstraint([[1, 1]], 1, 1)
    options = {"method": "newton-kkt", "jac": "auto", "constraints": line}
    result = minimize(lambda x: x @ x + 2 * x[0] + 3 * x[1], [1, 1], **options)
    assert_allclose(result.history.x[1], [0.75, 0.25], rtol=1e-14)


@general
def test_projection_onto_two_half_planes(method):
    planes = LinearConstraint([[0, 1], [1, -1]], ub=0)
    result = minimize(lambda x: squares(x - [1, 2]), [1, 2], method=method, constraints=planes)
    assert_allclose(result.x, 0, atol=1e-6)
    assert_allclose(result.v[0], [6, 2], rtol=1e-5)


@every
def test_standard_problems(method):
    for name, case in cases_for(method).items():
        problem = case.arguments()
        result = minimize(**problem, method=method)
        assert result.success, name
        assert result.fun == pytest.approx(case.best, rel=1e-6, abs=1e-6), name
        del problem["x0"]
        residuals = kkt_residuals(x=result.x, v=result.v, **problem)
        assert worst(residuals) < 1e-4 * max(abs(case.best), 1), name


@every
def test_units_do_not_matter(method):
    for name, case in cases_for(method).items():
        result = minimize(**case.arguments([1e6, 1e-5, 1e2], 1e-20, 1e12), method=method)
        assert result.success, name
        assert result.fun * 1e20 == pytest.approx(case.best, rel=1e-6, abs=1e-6), name


@pytest.mark.parametrize("size", [1e-100, 1e100])
def test_extreme_units(size):
    result = minimize(**CASES["71"].arguments(size, 1 / size, size))
    assert result.fun * size == pytest.approx(CASES["71"].best)


@every
@pytest.mark.parametrize(("offset", "start", "constant"), [(1.7e9, 1, 0), (0, 1e7, 0), (0, 1, 1e7)])
def test_offsets_and_distant_starts(method, offset, start, constant):
    result = minimize(
        lambda x: (x[0] - offset - 2) ** 2 + (x[1] - 2) ** 2 + constant,
        [offset + start, 3 * start],
        method=method,
        constraints=eq(lambda x: x[0] - offset + 2 * x[1] - 1),
    )
    assert result.success
    assert_allclose(result.x - [offset, 0], [1, 0], atol=1e-3 if constant else 1e-5)


@pytest.mark.parametrize("method", ["sqp", "augmented-lagrangian", "barrier"])
@pytest.mark.parametrize("hess", [None, "auto"])
def test_exact_derivatives(method, hess):
    result = minimize(
        lambda x: x[0] * x[3] * x[:3].sum() + x[2],
        [1, 5, 5, 1],
        method=method,
        jac="auto",
        hess=hess,
        bounds=Bounds(1, 5),
        constraints=[
            NonlinearConstraint(squares, 40, 40, lambda x: 2 * x, lambda _, v: 2 * v * np.eye(4)),
            ineq(lambda x, least: x[0] * x[1] * x[2] * x[3] - least, jac="auto", args=(25,)),
        ],
    )
    assert_allclose(result.x, [1, 4.7429996, 3.8211500, 1.3794083], rtol=1e-6)


def test_multipliers_are_in_scipys_order_and_signs():
    constraints = [
        NonlinearConstraint(lambda x: x[:3] ** 3, [1, 8, -np.inf], [2, 8, -1]),
        LinearConstraint(csr_array([[0, 0, 0, 1.0, 0]]), 3, 9),
        eq(lambda x: x[4] - 4),
    ]
    problem = {"fun": squares, "x0": [1.1, 2, -2, 5, 1], "constraints": constraints}
    ours = minimize(**problem, method="SLSQP")
    assert ours.method == minimize(**problem).method == "sqp"
    assert_allclose(np.concatenate(ours.v), [-2 / 3, -1 / 3, 2 / 3, -6, -8], rtol=1e-5)
    with pytest.warns(scipy.optimize.OptimizeWarning):
        theirs = scipy.optimize.minimize(**problem, tol=1e-12)
    assert_allclose(ours.multipliers, theirs.multipliers, atol=1e-4)


@pytest.mark.parametrize("method", ["sqp", "augmented-lagrangian", "barrier"])
def test_a_larger_quadratic_program(rng, method):
    root, q, g = rng.normal(size=(40, 25)), 9 * rng.normal(size=25), rng.normal(size=(30, 25))
    best = solve_qp(root.T @ root, q, g, np.ones(30), lb=-0.2)
    result = minimize(
        lambda x: (squares(root @ x) / 2 + q @ x, root.T @ (root @ x) + q),
        np.ones(25),
        method=method,
        jac=True,
        bounds=Bounds(-0.2),
        constraints=LinearConstraint(g, ub=1),
    )
    assert result.success
    assert_allclose(result.x, best.x, atol=1e-5)
    assert_allclose(np.concatenate(result.v), [*best.z, *best.z_box], atol=1e-3)


@general
def test_fixed_variables_and_no_constraints(method):
    options = {"method": method, "constraints": ineq(lambda x: x.sum() - 3)}
    assert_allclose(minimize(squares, [5, 5], bounds=[(1, 1), (0, 9)], **options).x, [1, 2], 1e-6)
    assert minimize(squares, [5, 5], bounds=[(2, 2)] * 2, **options).success
    assert minimize(squares, [5, 5], bounds=[(1, 1)] * 2, **options).status == Status.INFEASIBLE
    assert_allclose(minimize(lambda x: squares(x - 1), [5, 3], method=method).x, 1, 1e-6)


@every
def test_a_maximum_is_no_answer(method):
    result = minimize(np.sum, [1, 1], method=method, constraints=eq(lambda x: x @ x - 2))
    assert result.success
    assert_allclose(result.x, -1, atol=1e-5)


@general
def test_an_objective_that_is_nan_outside_the_constraints(method):
    inside = LinearConstraint([[1, 0], [0, 1], [-1, -1]], [0, 0, -2])
    result = minimize(lambda x: -np.log(x).sum(), [-1, 5], method=method, constraints=inside)
    assert_allclose(result.x, 1, atol=1e-5)


def test_the_barrier_calls_the_objective_only_inside():
    def fun(x):
        assert x @ x < 2
        return x.sum(), np.ones(2)

    disc = NonlinearConstraint(squares, -np.inf, 2, keep_feasible=True)
    assert_allclose(minimize(fun, [7, 3], (), "barrier", True, constraints=disc).x, -1, 1e-6)
    with pytest.raises(ValueError, match="keep_feasible"):
        minimize(fun, [0, 0], jac=True, constraints=disc)
    flat = [ineq(lambda x: x[0] - 1), ineq(lambda x: 1 - x[0])]
    assert "strictly" in minimize(squares, [0, 0], method="barrier", constraints=flat).message


FAILURES = [
    (Status.INFEASIBLE, squares, [eq(lambda x: x.sum() - 1), eq(lambda x: x.sum() - 2)], None),
    (Status.INFEASIBLE, np.sum, [eq(lambda x: x @ x + 1)], None),
    (Status.INFEASIBLE, np.sum, [ineq(lambda x: [1 - x @ x, x[0] - 1.001])], None),
    (Status.UNBOUNDED, np.sum, [eq(lambda x: x[0] - x[1])], None),
    (Status.UNBOUNDED, lambda x: -x @ x, [ineq(lambda x: x[0] - x[1])], None),
    (Status.UNBOUNDED, lambda x: -np.log(x[0]), [eq(lambda x: x[1] - 1)], None),
    (Status.NOT_FINITE, lambda _: np.nan, [eq(np.sum)], None),
    (Status.NOT_FINITE, squares, [eq(lambda _: np.nan)], None),
    (Status.NOT_FINITE, lambda x: x @ x if x[0] > 1 else np.nan, [eq(np.diff)], lambda x: 2 * x),
    (Status.STALLED, squares, [eq(lambda x: x.sum() - 5)], lambda x: 2 * x + [-30, 30]),
]


@every
@pytest.mark.parametrize(("status", "fun", "constraints", "jac"), FAILURES)
def test_failures_have_their_status(method, status, fun, constraints, jac):
    if method == "newton-kkt" and constraints[0]["type"] == "ineq":
        with pytest.raises(ValueError, match="equality constraints only"):
            minimize(fun, [3, 2], method=method, constraints=constraints)
        return
    result = minimize(fun, [3, 2], method=method, jac=jac, constraints=constraints)
    assert (result.status, result.success) == (status, False)


def test_limits_and_callbacks():
    def stop(_):
        raise StopIteration

    problem = CASES["100"].arguments()
    result = minimize(**problem, options={"maxiter": 3})
    assert (result.status, result.nit, len(result.history)) == (Status.OUT_OF_ITERATIONS, 3, 4)
    assert minimize(**problem, callback=stop).status == Status.INTERRUPTED
    loose = minimize(**problem, options={"ftol": 1e-3})
    assert loose.success
    assert loose.nit < minimize(**problem).nit


@pytest.mark.parametrize(
    ("constraint", "message"),
    [
        ({"type": "less", "fun": np.sum}, "'eq' or 'ineq'"),
        ({"type": "eq"}, "needs a function"),
        (eq(np.sum, jacobian=np.ones_like), "jacobian"),
        (eq(np.sum, jac=lambda _: np.eye(2)), "wrong shape"),
        (LinearConstraint([[1, 2, 3]], 0), "shape"),
        (LinearConstraint([[1, np.nan]], 0), "NaN"),
        (NonlinearConstraint(np.sum, 2, 1), "above"),
        (NonlinearConstraint(np.sum, [0, 0], 1), "limits"),
        (np.sum, "must be a dict"),
    ],
)
def test_bad_constraints(constraint, message):
    with pytest.raises((TypeError, ValueError), match=message):
        minimize(squares, [1, 1], constraints=constraint)


def test_each_kkt_residual():
    problem = {"fun": squares, "constraints": LinearConstraint([[1, 1]], 2), "bounds": Bounds(ub=5)}
    found = kkt_residuals(x=[1, 1], **problem)
    assert worst(found) < 1e-8
    assert_allclose(found.v[0], -2)
    assert_allclose(kkt_residuals(x=[2, 2], v=[-4, [0, 0]], **problem)[:4], [0, 0, 0, 8], atol=1e-8)
    assert_allclose(
        kkt_residuals(x=[-1, -1], v=[2, [0, 0]], **problem)[:4], [0, 4, 2, 0], atol=1e-8
    )
    assert worst(kkt_residuals(x=[2, 0], **problem)) == pytest.approx(2, abs=0.1)


def test_a_start_where_the_constraints_are_degenerate(rng):
    """At the origin these rows have parallel gradients, so vast multipliers nearly balance."""
    for units in 10.0 ** rng.integers(-6, 7, (12, 4)):
        result = minimize(**CASES["39"]._replace(x0=[0] * 4).arguments(units))
        assert not result.success or result.fun == pytest.approx(-1)


@pytest.mark.parametrize("collect", [iter, np.array, lambda given: dict(enumerate(given)).values()])
def test_any_iterable_of_constraints_and_nested_values(collect):
    given = [eq(lambda x: [[x.sum() - 1]]), ineq(lambda x: [x, x[:1] + 1])]
    assert_allclose(minimize(squares, [3, 1], constraints=collect(given)).x, 0.5, atol=1e-6)


def test_a_constraint_that_returns_nothing():
    with pytest.raises(ValueError, match="returned None"):
        minimize(squares, [3, 1], constraints=eq(lambda x: None))


def test_a_ball_at_a_timestamp(rng):
    for _ in range(6):
        a, q, x0 = rng.normal(size=(4, 4)), 5 * rng.normal(size=4), rng.normal(size=4)

        def solved(offset, a=a, q=q, x0=x0):
            ball = ineq(lambda x: 2 - squares(x - offset))
            return minimize(
                lambda x: squares(a @ (x - offset)) + q @ (x - offset),
                x0 + offset,
                constraints=ball,
            )

        result = solved(1e9)
        assert result.success
        assert result.fun == pytest.approx(solved(0).fun, rel=1e-4)


def test_plain_newton_takes_equalities():
    result = minimize(squares, [3, 1], method="Newton", constraints=LinearConstraint([1, 1], 1, 1))
    assert result.success
    assert_allclose(result.x, 0.5, atol=1e-6)
