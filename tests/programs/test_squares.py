import numpy as np
import pytest
import scipy.optimize
from numpy.testing import assert_allclose, assert_array_equal

from gramian.optimize import lsq_ball, lsq_equality, lsq_linear, nnls

SHAPES = [(1, 1), (6, 4), (4, 9), (40, 30), (30, 80), (600, 8), (300, 130)]


def conditioned(rng, m, n, decades):
    u, _, vt = np.linalg.svd(rng.standard_normal((m, n)), full_matrices=False)
    return u * np.logspace(0, -decades, min(m, n)) @ vt


@pytest.mark.parametrize("decades", [0, 3, 7, 12])
@pytest.mark.parametrize("shape", SHAPES)
def test_nnls_is_optimal(rng, shape, decades):
    a = conditioned(rng, *shape, decades)
    b = a @ rng.standard_normal(shape[1]) + 1e-3 * rng.standard_normal(shape[0])
    units = 10 ** rng.uniform(-100, 100, shape[1])
    x, rnorm = nnls(a * units, b)
    x *= units
    noise = 1e-13 * (1 + np.linalg.norm(x))
    pull = a.T @ (b - a @ x)
    assert x.min() >= 0
    assert pull.max() < noise
    assert_allclose(pull[x > 0], 0, atol=noise)
    assert rnorm == pytest.approx(np.linalg.norm(a @ x - b), abs=noise)
    assert rnorm <= scipy.optimize.nnls(a, b, maxiter=10_000)[1] * (1 + 1e-9) + noise


@pytest.mark.parametrize("decades", [2, 4, 6, 10])
@pytest.mark.parametrize("shape", [(12, 8), (50, 40), (300, 130)])
def test_nnls_does_not_square_the_condition_number(rng, shape, decades):
    a, x = conditioned(rng, *shape, decades), np.maximum(rng.standard_normal(shape[1]) + 1, 0)
    assert_allclose(nnls(a, a @ x)[0], x, atol=1e-14 * 10**decades)


def test_nnls_reads_any_array(rng):
    a, b = rng.integers(0, 9, (30, 20)), rng.integers(0, 99, 30)
    a[:, 3], a[:, 5] = 0, a[:, 4]
    expected = nnls(a, b)
    assert expected[1] == pytest.approx(scipy.optimize.nnls(a, b)[1])
    for other in (a.tolist(), np.asfortranarray(a, "f4"), a.astype(">f8"), a.repeat(2, 1)[:, ::2]):
        assert_array_equal(nnls(other, b[:, None])[0], expected[0])


def test_nnls_errors():
    with pytest.raises(ValueError, match="A must not contain infs or NaNs"):
        nnls(np.array([[1, np.nan]]), np.ones(1))
    with pytest.raises(ValueError, match="2 rows and b has 3"):
        nnls(np.eye(2), np.ones(3))
    with pytest.raises(RuntimeError, match="maxiter"):
        nnls(np.eye(3), np.ones(3), maxiter=2)


@pytest.mark.parametrize("decades", [0, 8])
@pytest.mark.parametrize("shape", SHAPES)
def test_lsq_linear_is_optimal(rng, shape, decades):
    a, b = conditioned(rng, *shape, decades), rng.standard_normal(shape[0])
    kinds = np.array([(0, np.inf), (-np.inf, np.inf), (-0.3, 0.2), (1, 1), (0.5, 2), (-np.inf, -1)])
    lower, upper = kinds[rng.integers(0, 6, shape[1])].T
    r = lsq_linear(a, b, scipy.optimize.Bounds(lower, upper))
    gradient, noise = a.T @ (a @ r.x - b), 1e-13 * (1 + np.linalg.norm(r.x))
    assert r.success
    assert ((lower <= r.x) & (r.x <= upper)).all()
    assert (gradient[r.x > lower] < noise).all()
    assert (gradient[r.x < upper] > -noise).all()
    assert r.optimality < noise


@pytest.mark.parametrize("bounds", [(-0.1, 0.1), (-9, 9)])
def test_lsq_linear_fields_match_scipy(rng, bounds):
    a, b = rng.standard_normal((40, 20)), rng.standard_normal(40)
    ours, theirs = lsq_linear(a, b, bounds), scipy.optimize.lsq_linear(a, b, bounds, "bvls")
    assert ours.keys() == theirs.keys()
    for field in ("x", "fun", "cost", "active_mask", "status"):
        assert_allclose(ours[field], theirs[field], atol=1e-12)


@pytest.mark.parametrize(("m", "n", "p"), [(20, 8, 3), (3, 8, 2), (9, 4, 4)])
def test_equalities(rng, m, n, p):
    a, b, c = rng.standard_normal((m, n)), rng.standard_normal(m), rng.standard_normal((p, n))
    c = np.vstack([c, 1e9 * c.sum(0)])
    d, units = c @ rng.standard_normal(n), 10 ** rng.uniform(-50, 50, n)
    r = lsq_equality(a * units, b, c * units, d)
    assert_allclose(c @ (r.x * units), d, rtol=1e-11)
    assert_allclose(a.T @ (a @ (r.x * units) - b) + c.T @ r.y, 0, atol=1e-11)
    d[0] += 1e-6
    assert lsq_equality(a, b, c, d).status == 2


def test_equalities_that_fix_all_that_is_seen():
    assert_allclose(lsq_equality([[1, 1, 1]], [5], [[1, 1, 1]], [3]).x, 1)


@pytest.mark.parametrize("unit", [1e-100, 1, 1e100])
@pytest.mark.parametrize(("shape", "decades"), [((20, 6), 0), ((6, 20), 2), ((9, 9), 20)])
def test_ball(rng, shape, decades, unit):
    a, b = conditioned(rng, *shape, decades), rng.standard_normal(shape[0])
    for radius in (1e-9, 0.5, 1e4):
        r = lsq_ball(a * unit, b, radius / unit)
        x, alpha = r.x * unit, r.alpha / unit**2
        assert r.success
        assert_allclose(a.T @ (a @ x - b) + alpha * x, 0, atol=1e-10)
        assert np.linalg.norm(x) == pytest.approx(radius) if alpha else np.linalg.norm(x) < radius
