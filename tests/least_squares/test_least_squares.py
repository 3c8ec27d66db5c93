import numpy as np
import pytest
import scipy.optimize
from numpy.testing import assert_allclose
from scipy.sparse import csr_array

from bench.nist import nonlinear
from gramian._fallback import FallbackError
from gramian.optimize import curve_fit, least_squares

T = np.linspace(0, 4, 40)
NOISE = 0.05 * np.random.default_rng(0).normal(size=40)
Y = 3 * np.exp(-1.3 * T) + 0.5 + NOISE


def model(t, a, b, c):
    return a * np.exp(-b * t) + c


def decay(b, y=Y):
    return model(T, b[0], b[1], b[2]) - y


def decay_jacobian(b, y=Y):
    e = np.exp(-b[1] * T)
    return np.column_stack([e, -b[0] * T * e, np.ones_like(T)])


def rosenbrock(x):
    return [10 * (x[1] - x[0] ** 2), 1 - x[0]]


BEST = scipy.optimize.least_squares(decay, [1, 1, 1], decay_jacobian, ftol=1e-15, gtol=1e-15)


@pytest.mark.parametrize("start", ["start1", "start2"])
def test_nist_certified_values(data_dir, start):
    paths = sorted((data_dir / "nist_nonlinear").glob("*.npz"))
    assert len(paths) == 27
    for path in paths:
        residuals, data = nonlinear(path)
        fit = least_squares(residuals, data[start])
        assert fit.success, path.stem
        # Lanczos1's residuals are 1e-13, so rounding its data already moves their third digit.
        digits = 1e-2 if path.stem == "Lanczos1" else 1e-6
        assert 2 * fit.cost == pytest.approx(data["rss"], rel=digits, abs=0), path.stem


@pytest.mark.parametrize("jac", ["2-point", "3-point", "cs", "auto", decay_jacobian])
def test_the_result_is_scipys(jac):
    fit = least_squares(decay, [1, 1, 1], jac, kwargs={"y": Y})
    assert fit.keys() == BEST.keys()
    assert_allclose(fit.x, BEST.x, rtol=1e-6)
    assert_allclose(fit.fun, decay(fit.x))
    assert_allclose(fit.jac, decay_jacobian(fit.x), atol=1e-6)
    assert_allclose(fit.grad, fit.jac.T @ fit.fun, atol=1e-13)


def test_autodiff_of_a_list():
    assert_allclose(least_squares(rosenbrock, [-1.2, 1], "auto").x, 1)


@pytest.mark.parametrize("of_residuals", [1e-150, 1, 1e200])
@pytest.mark.parametrize("units", [[1, 1, 1], [1e-100, 1e50, 1e8], [1e9, 1e-9, 1]])
def test_units_do_not_matter(of_residuals, units):
    fit = least_squares(lambda b: of_residuals * decay(b / units), units)
    assert fit.success
    assert_allclose(fit.x / units, BEST.x, rtol=1e-6)


@pytest.mark.parametrize("size", [1e-20, 1e12, 1e15, 1e30])
def test_a_start_that_ignores_the_size_of_the_data(size):
    fit = least_squares(decay, [1, 1, 1], args=(size * Y,))
    assert_allclose(fit.x / [size, 1, size], BEST.x, rtol=1e-5)


@pytest.mark.parametrize("start", [0, 1e-20, 1e-9])
def test_a_start_near_zero(start):
    assert_allclose(least_squares(decay, [start, 1, start]).x, BEST.x, rtol=1e-5)


def test_offsets():
    def peak(b, offset):
        return b[0] * np.exp(-((offset + T - b[1]) ** 2)) - 2 * np.exp(-((T - 2) ** 2)) - NOISE

    plain, late = (least_squares(peak, [1, at + 1.5], args=(at,)) for at in (0, 1.7e9))
    assert late.success
    assert_allclose(late.x - [0, 1.7e9], plain.x, atol=1e-4)
    raised = least_squares(decay, [1, 1, 1.7e9], args=(Y + 1.7e9,))
    assert raised.success
    assert_allclose(raised.x - [0, 0, 1.7e9], BEST.x, atol=1e-3)


def test_float32_residuals():
    fit = least_squares(lambda b: decay(b).astype("f4"), [1, 1, 1])
    assert fit.success
    assert_allclose(fit.x, BEST.x, rtol=1e-3)


@pytest.mark.parametrize("shape", [(30, 12), (8, 12), (150, 70)])
def test_linear_problems_in_a_box(rng, shape):
    for _ in range(5):
        a, b = rng.normal(size=shape), 3 * rng.normal(size=shape[0])
        fit = least_squares(
            lambda x, a, b: a @ x - b, np.zeros(shape[1]), lambda _, a, b: a, (0, 0.5), args=(a, b)
        )
        best = scipy.optimize.lsq_linear(a, b, (0, 0.5), "bvls")
        assert fit.success
        assert fit.cost == pytest.approx(best.cost, rel=1e-9)
        assert np.array_equal(fit.active_mask, best.active_mask)
        assert fit.optimality < 1e-6


@pytest.mark.parametrize("jac", ["2-point", "3-point"])
def test_no_call_touches_a_bound(jac):
    def checked(b):
        assert 0 < b[1] < 1
        return decay(b)

    fit = least_squares(checked, [1, 0.5, 1], jac, scipy.optimize.Bounds(0, [9, 1, 9]))
    assert fit.active_mask.tolist() == [0, 1, 0]
    linear = np.linalg.lstsq(np.c_[np.exp(-T), np.ones(40)], Y)[0]
    assert_allclose(fit.x, [linear[0], 1, linear[1]], rtol=1e-6)


def _cauchy(z):
    return np.array([np.log1p(z), 1 / (1 + z), -1 / (1 + z) ** 2])


@pytest.mark.parametrize("loss", ["huber", "soft_l1", "cauchy", "arctan", _cauchy])
def test_robust_losses(loss):
    options = {"loss": loss, "f_scale": 0.1, "args": (Y + 5 * (np.arange(40) % 9 == 4),)}
    fit = least_squares(decay, [1, 1, 1], **options)
    peer = scipy.optimize.least_squares(decay, fit.x, ftol=1e-14, **options)
    assert fit.cost == pytest.approx(peer.cost, rel=1e-8)
    assert_allclose(fit.jac, peer.jac, atol=1e-3)
    assert_allclose(fit.x, BEST.x, rtol=0.1)


@pytest.mark.parametrize(
    ("fun", "x0", "cost"),
    [
        (lambda x: [x[0] + x[1] - 1, x[0] + x[1] - 3], [5, 1], 1),
        (lambda x: x @ x - 1, [1, 2, 3], 0),
        (lambda x: x**2, [1, 2], 0),
        (lambda x: x, [1, 2], 0),
        (lambda x: x**2 + 1, [3], 0.5),
        (lambda x: [x[0] - 1, x[0] + 1], [3, 4], 1),
        (lambda x: np.sqrt(x) - 0.1, [50], 0),
        (lambda x: x**2 - 2, [1], 0),
        (
            lambda x: [
                x[0] - 13 + ((5 - x[1]) * x[1] - 2) * x[1],
                x[0] - 29 + ((x[1] + 1) * x[1] - 14) * x[1],
            ],
            [15, -2],
            24.49212684,
        ),
    ],
)
def test_singular_jacobians_and_edges(fun, x0, cost):
    fit = least_squares(fun, x0)
    assert fit.success
    assert fit.cost == pytest.approx(cost, rel=1e-7, abs=1e-28)


def test_x_scale():
    assert_allclose(least_squares(decay, [1, 1, 1], x_scale=[1, 0.1, 5]).x, BEST.x, rtol=1e-5)


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ({"jac": lambda b: -decay_jacobian(b)}, -3),
        ({"fun": lambda b: decay(b) if b[0] < 2 else T * np.nan}, -3),
        ({"jac": lambda b: decay_jacobian(b) * np.nan}, -4),
        ({"fun": lambda _: Y}, -5),
        ({"max_nfev": 2}, 0),
    ],
)
def test_failure_is_never_success(options, status):
    fit = least_squares(**{"fun": decay, "x0": [1, 1, 1], **options})
    assert (fit.status, fit.success) == (status, False)


def test_a_function_may_reuse_its_buffer_and_spoil_its_argument():
    buffer = np.empty(40)

    def careless(b):
        buffer[:], b[:] = decay(b), np.nan
        return buffer

    for jac in ("2-point", "3-point"):
        assert_allclose(least_squares(careless, [1, 1, 1], jac).x, BEST.x, rtol=1e-6)


def test_callback_and_verbose(capsys):
    def stop(intermediate_result):
        if intermediate_result.nit == 2:
            raise StopIteration

    assert least_squares(decay, [1, 1, 1], callback=stop, verbose=2).status == -2
    assert len(capsys.readouterr().out.splitlines()) == 5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"x0": [1, np.nan, 1]}, "finite"),
        ({"x0": [[1, 1, 1]]}, "dimension"),
        ({"bounds": (2, 3)}, "outside"),
        ({"bounds": (1, 1)}, "strictly"),
        ({"bounds": ([0, 0], 9)}, "shapes"),
        ({"fun": lambda _: [np.inf]}, "not finite"),
        ({"fun": lambda b: b * 1j}, "real"),
        ({"jac": lambda _: np.eye(3)}, "wrong shape"),
        ({"jac": "4-point"}, "callable"),
        ({"loss": "l0"}, "loss"),
        ({"x_scale": -1}, "x_scale"),
        ({"ftol": None, "xtol": None, "gtol": None}, "tolerance"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(ValueError, match=message):
        least_squares(**{"fun": decay, "x0": [1, 1, 1], **options})


@pytest.mark.parametrize(
    "options", [{"jac": lambda b: csr_array(decay_jacobian(b))}, {"tr_solver": "lsmr"}]
)
def test_sparse_problems_go_visibly_to_scipy(monkeypatch, options):
    with pytest.raises(FallbackError):
        least_squares(decay, [1, 1, 1], **options)
    monkeypatch.delenv("GRAMIAN_FALLBACK")
    assert_allclose(least_squares(decay, [1, 1, 1], **options).x, BEST.x, rtol=1e-4)


@pytest.mark.parametrize(
    "options",
    [{}, {"sigma": 1 + T}, {"sigma": 2, "absolute_sigma": True}, {"bounds": (0, [9, 9, np.inf])}],
)
def test_curve_fit_matches_scipy(options):
    ours, theirs = (fit(model, T, Y, **options) for fit in (curve_fit, scipy.optimize.curve_fit))
    assert_allclose(ours[0], theirs[0], rtol=1e-5)
    assert_allclose(ours[1], theirs[1], rtol=1e-3)


def test_curve_fit_gives_nists_standard_errors(data_dir):
    data = np.load(data_dir / "nist_nonlinear" / "Misra1a.npz")
    _, covariance = curve_fit(
        lambda x, a, b: a * (1 - np.exp(-b * x)), data["X"][:, 0], data["y"], data["start1"]
    )
    assert_allclose(np.sqrt(covariance.diagonal()), data["beta_sd"], rtol=1e-5)


def test_curve_fit_reports_what_it_cannot_know():
    with pytest.warns(scipy.optimize.OptimizeWarning):
        _, covariance = curve_fit(lambda t, a, b: a * b * t, T, Y)
    assert np.isinf(covariance).all()
    with pytest.raises(RuntimeError, match="max_nfev"):
        curve_fit(model, T, Y, maxfev=2)


@pytest.mark.parametrize("slope", [2, -2])
def test_a_product_of_factors_that_start_at_zero(slope):
    t = np.linspace(0, 4, 30)
    fit = least_squares(lambda b: b[0] * b[1] * t + b[2] - slope * t, [0, 0, 0])
    assert fit.success
    assert fit.x[0] * fit.x[1] == pytest.approx(slope)


def test_a_rate_that_starts_on_a_plateau():
    t = np.linspace(0, 4, 30)
    fit = least_squares(lambda b: b[0] * np.exp(-b[1] * t) - 3 * np.exp(-t), [1, 1000])
    assert_allclose(fit.x, [3, 1])


def test_curve_fit_gives_errors_over_timestamps(rng):
    t = np.linspace(0, 400, 30)
    y = 0.02 * t + 0.01 * rng.normal(size=30)
    expected, errors = np.polyfit(t, y, 1, cov=True)
    found, covariance = curve_fit(lambda t, a, b: a * t + b, t + 1.7e9, y)
    assert found[0] == pytest.approx(expected[0], rel=1e-4)
    assert covariance[0, 0] == pytest.approx(errors[0, 0], rel=1e-2)


def test_curve_fit_takes_a_nested_start_and_a_flat_jacobian():
    found, _ = curve_fit(lambda t, a: a * t, [1, 2, 3], [2, 4, 6.1], [[1]], jac=lambda t, a: t)
    assert_allclose(found, 28.3 / 14)
