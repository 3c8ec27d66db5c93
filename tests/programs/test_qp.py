import numpy as np
import pytest
from numpy.testing import assert_allclose

from gramian.optimize import solve_qp


def planted(seed, n, m, p, rank, degenerate=False):
    """A program built around a point that meets the optimality conditions, and its objective."""
    rng = np.random.default_rng(seed)
    root, G, A = (rng.standard_normal((k, n)) for k in (rank, m, p))
    if degenerate:
        G *= rng.random(G.shape) < 0.3
        A = np.vstack([A, rng.standard_normal((p, p)) @ A])
    x, y = rng.standard_normal(n), rng.standard_normal(len(A))
    binds, side = rng.random(m) < 0.4, rng.integers(-1, 4, n)
    z = binds * rng.random(m) * (rng.random(m) < (0.6 if degenerate else 1))
    lb = np.select([side == -1, side == 2], [x, x - 1], -np.inf)
    ub = np.select([side == 1, side == 2, (side == -1) & (x > 1)], [x, x + 2, x], np.inf)
    P = root.T @ root
    q = -(P @ x + A.T @ y + G.T @ z + side * (abs(side) == 1) * rng.random(n))
    h = G @ x + ~binds * rng.random(m)
    program = {"P": P, "q": q, "G": G, "h": h, "A": A, "b": A @ x, "lb": lb, "ub": ub}
    return program, x @ P @ x / 2 + q @ x


def in_units(program, seed, decades):
    rng = np.random.default_rng(seed)
    P, q, G, h, A, b, lb, ub = program.values()
    d, g, a = (10 ** rng.uniform(-decades, decades, len(v)) for v in (q, h, b))
    rows = g[:, None] * G * d, g * h, a[:, None] * A * d, a * b
    return dict(zip(program, (d[:, None] * P * d, q * d, *rows, lb / d, ub / d), strict=True))


SHAPES = [
    (8, 0, 0, 8),
    (5, 30, 1, 5),
    (30, 20, 5, 30),
    (30, 40, 8, 4),
    (40, 15, 9, 0),
    (9, 50, 0, 0),
]


@pytest.mark.parametrize("degenerate", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_optimality_conditions(shape, degenerate):
    for seed in range(10):
        program, optimum = planted(seed, *shape, degenerate)
        P, q, G, h, A, b, lb, ub = program.values()
        r = solve_qp(**program)
        assert r.success
        assert r.fun == pytest.approx(optimum, rel=1e-8)
        assert r.gap <= 1e-8 * abs(optimum)
        assert_allclose(P @ r.x + q + A.T @ r.y + G.T @ r.z + r.z_box, 0, atol=1e-7)
        assert_allclose(A @ r.x, b, atol=1e-8)
        assert (G @ r.x <= h + 1e-8).all()
        assert ((lb <= r.x) & (r.x <= ub)).all()
        assert (r.z >= 0).all()


@pytest.mark.parametrize("shape", SHAPES)
def test_units_do_not_matter(shape):
    for seed in range(10):
        program, optimum = planted(seed, *shape, degenerate=seed % 2)
        assert solve_qp(**in_units(program, seed, 12)).fun == pytest.approx(optimum, rel=1e-8)


@pytest.mark.parametrize("unit", [1e-100, 1, 1e100])
def test_projection_is_exact(unit):
    r = solve_qp(np.eye(2), [-unit, -2 * unit], [[0, 1], [1, -1]], [0, 0])
    assert_allclose(r.x / unit, 0, atol=1e-14)
    assert_allclose(r.z / unit, [3, 1])


def test_offsets_far_limits_and_tiny_steps():
    t = 1.7e9 + np.array([3.0, 1, 2, 7])
    r = solve_qp(np.eye(4), -t, -np.diff(np.eye(4), axis=0), np.zeros(3))
    assert_allclose(r.x - 1.7e9, [2, 2, 2, 7], atol=1e-5)
    r = solve_qp(np.eye(2), [-1, 1], [[1, 1], [1, 0]], [1e20, np.inf], lb=0, ub=1e30)
    assert_allclose(r.x, [1, 0], atol=1e-14)
    r = solve_qp([[2, 1], [1, 2]], [3e-12, 3e-12], lb=-1, ub=1)
    assert_allclose(r.x, [-1e-12, -1e-12])


@pytest.mark.parametrize("margin", [1, 1e-5])
@pytest.mark.parametrize("shape", SHAPES[1:])
def test_infeasible(shape, margin):
    for seed in range(6):
        program, _ = planted(seed, *shape)
        G, h = program["G"], program["h"]
        program.update(G=np.vstack([G, -G[:3].sum(0)]), h=np.r_[h, -h[:3].sum() - margin])
        r = solve_qp(**in_units(program, seed, 3))
        assert (r.status, r.success, r.x) == (2, False, None)
        assert "slack" in r.message


@pytest.mark.parametrize("rank", [0, 3, 11])
def test_unbounded(rank):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        ray, x = rng.standard_normal((2, 12))
        across = np.eye(12) - np.outer(ray, ray) / (ray @ ray)
        root, A = rng.standard_normal((rank, 12)) @ across, rng.standard_normal((2, 12)) @ across
        G = rng.standard_normal((3 * seed, 12))
        G *= -np.sign(G @ ray)[:, None]
        r = solve_qp(root.T @ root, across @ x - ray, G, G @ x + 1, A, A @ x)
        assert (r.status, r.success) == (3, False)


@pytest.mark.parametrize(
    ("program", "status"),
    [
        ({"A": [[1, 1], [2, 2]], "b": [1, 3]}, 2),
        ({"lb": 1, "ub": 0}, 2),
        ({"G": [[0, 0]], "h": [-1]}, 2),
        ({"G": [[1, 0]], "h": [-1], "lb": [0, -np.inf]}, 2),
        ({}, 3),
        ({"lb": 0, "G": [[1, -1]], "h": [-1], "maxiter": 1}, 1),
    ],
)
def test_statuses(program, status):
    assert solve_qp(np.diag([1, 0]), [1, 1], **program).status == status


@pytest.mark.parametrize("slope", [1e-6, 1e-30])
def test_a_faint_slope_without_curvature_is_unbounded(slope):
    assert solve_qp(np.diag([1, 0]), [1e6, slope]).status == 3


def test_rounding_to_float32_does_not_make_a_singular_p_nonconvex(rng):
    root = rng.standard_normal((5, 30))
    P, rest = root.T @ root, {"q": np.ones(30), "lb": -1, "ub": 1}
    assert solve_qp(P.astype("f4"), **rest).fun == pytest.approx(solve_qp(P, **rest).fun, rel=1e-4)


@pytest.mark.parametrize("P", [[[1, 2], [2, 1]], [[1, 0], [0, -1e-3]], [[0, 1], [1, 0]]])
def test_nonconvex_is_named(P):
    with pytest.raises(ValueError, match="P is not positive semidefinite"):
        solve_qp(P, [0, 0], lb=-1, ub=1)


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"G": [[1, 1]]}, "G and h"),
        ({"A": [[1, 1, 1]], "b": [1]}, r"A must have shape \(1, 2\)"),
        ({"lb": [0, np.nan]}, "lb must not"),
        ({"tol": 0}, "tol"),
    ],
)
def test_bad_input_is_named(bad, message):
    with pytest.raises(ValueError, match=message):
        solve_qp(np.eye(2), [0, 0], **bad)
