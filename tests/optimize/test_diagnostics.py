import numpy as np
import pytest
from scipy.optimize import rosen, rosen_der, rosen_hess

from gramian.optimize import check_gradient, classify_critical_point, convergence_rate, minimize

K = np.arange(1.0, 41)


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_check_gradient_finds_the_wrong_entry(unit):
    def check(x, factors):
        return check_gradient(
            lambda x: rosen(x / unit), lambda x: rosen_der(x / unit) / unit * factors, x * unit
        )

    assert check(np.ones(3), 1)
    assert check(np.array([0.3, -2, 4]), 1)
    assert list(check(np.array([0.3, -2, 4]), [1, 1.0001, 1]).wrong) == [1]


@pytest.mark.parametrize("jac", [None, "auto"])
@pytest.mark.parametrize(
    ("fun", "kind"),
    [
        (lambda x: 1e-4 * x[0] ** 2 + 1e4 * x[1] ** 2, "minimum"),
        (lambda x: np.cos(x[0]) + np.cos(x[1]), "maximum"),
        (lambda x: x[0] * x[1], "saddle"),
        (lambda x: x[0] ** 2 + x[1] ** 3, "degenerate"),
        (lambda x: x[0] ** 2 - x[1] ** 4, "degenerate"),
        (lambda x: (x[0] + x[1]) ** 2, "degenerate"),
        (lambda x: x[0] ** 2 + 1e-12 * x[1], "not critical"),
    ],
)
def test_critical_points(fun, kind, jac):
    assert classify_critical_point(fun, [0, 0], jac=jac) == kind


def test_a_computed_minimum_is_a_minimum():
    assert classify_critical_point(rosen, minimize(rosen, [-1.2, 1]).x) == "minimum"


@pytest.mark.parametrize(
    ("errors", "kind", "order", "constant"),
    [
        (1 / K**2, "sublinear", 1, 1),
        (10**-K, "linear", 1, 0.1),
        (0.999**K, "linear", 1, 0.999),
        (10 ** -(2 ** K[:6]), "quadratic", 2, 1),
        ([*10 ** -(2 ** K[:4]), 9e-17], "quadratic", 2, 1),
        (10 ** -(1.6 ** K[:8]), "superlinear", 1.6, 1),
        (K**-K, "superlinear", 1, 0),
        (np.where(K % 2, 0, 2**-K), "r-linear", 1, 0.5),
    ],
)
def test_known_rates(errors, kind, order, constant):
    assert convergence_rate(errors) == (kind, pytest.approx(order), pytest.approx(constant, 0.02))


def test_rates_of_runs():
    assert convergence_rate(K).kind == "none"
    newton = minimize(lambda x: np.exp(x) - 2 * x, [2], jac="auto", method="newton", tol=1e-13)
    assert convergence_rate(newton).kind == "quadratic"
    descent = minimize(rosen, [1, 1.001], (), "gradient", rosen_der, step=1e-3, tol=1e-4)
    slowest = 1 - 1e-3 * np.linalg.eigvalsh(rosen_hess(np.ones(2)))[0]
    assert convergence_rate(descent) == ("linear", 1, pytest.approx(slowest))
