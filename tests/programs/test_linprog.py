import numpy as np
import pytest
import scipy.optimize
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

from gramian._fallback import FallbackError
from gramian.optimize import linprog

RULES = ["devex", "dantzig", "bland"]
WAYS = [{}, {"method": "interior-point"}]
WAYS += [{"method": "simplex", "options": {"pivot": rule}} for rule in RULES[1:]]
every_way = pytest.mark.parametrize("way", WAYS, ids=["default", "interior", *RULES[1:]])


@pytest.fixture(autouse=True)
def no_fallback(monkeypatch):
    monkeypatch.setenv("GRAMIAN_FALLBACK", "error")


@every_way
@pytest.mark.parametrize("name", ["afiro", "adlittle", "blend", "sc50a", "sc50b", "sc105", "kb2"])
def test_netlib(data_dir, name, way):
    path = data_dir / "lp" / f"{name}.npz"
    a = scipy.sparse.load_npz(path).tocsr()
    with np.load(path) as f:
        c, low, high, optimum = f["c"], f["row_lower"], f["row_upper"], f["optimum"]
        bounds = np.c_[f["lower"], f["upper"]]
    equal = low == high
    above, below = ~equal & (high < np.inf), ~equal & (low > -np.inf)
    rows = scipy.sparse.vstack([a[above], -a[below]]), np.r_[high[above], -low[below]]
    r = linprog(c, *rows, a[equal], low[equal], bounds, **way)
    assert r.success
    assert r.fun == pytest.approx(optimum, rel=1e-9)
    assert r.slack.min() > -1e-8
    assert_allclose(r.con, 0, atol=1e-8)


def klee_minty(n):
    return -np.ones(n), np.eye(n) + 2 * np.tri(n, k=-1), 2.0 ** np.arange(1, n + 1) - 1


@pytest.mark.parametrize(("n", "pivots"), [(2, 3), (3, 5), (4, 9), (5, 15), (6, 25), (7, 41)])
def test_klee_minty_counts(n, pivots):
    options = {"pivot": "dantzig", "trace": True}
    assert linprog(*klee_minty(n), method="simplex", options=options).nit == pivots
    options["order"] = np.arange(2 * n).reshape(2, n).T.ravel()
    r = linprog(*klee_minty(n), method="simplex", options=options)
    assert r.nit == 2**n - 1
    assert len(np.unique(r.bases, axis=0)) == 2**n
    assert_array_equal(r.bases[0], n + np.arange(n))
    assert_array_equal(r.path.sum(1), np.arange(2**n))
    assert_array_equal(r.x, [0] * (n - 1) + [2**n - 1])


@pytest.mark.parametrize("rule", RULES)
def test_examples_that_cycle(rule):
    way = {"method": "simplex", "options": {"pivot": rule, "maxiter": 50}}
    beale = [[0.25, -8, -1, 9], [0.5, -12, -0.5, 3], [0, 0, 1, 0]]
    assert linprog([-0.75, 20, -0.5, 6], beale, [0, 0, 1], **way).fun == pytest.approx(-1.25)
    # Hall and McKinnon's cycles even when the largest pivot breaks ties.
    hall = [[0.4, 0.2, -1.4, -0.2], [-7.8, -1.4, 7.8, 0.4]]
    assert linprog([-2.3, -2.15, 13.55, 0.4], hall, [0, 0], **way).status == 3


def small_integers(seed):
    """Degenerate, and as often infeasible or unbounded as not."""
    rng = np.random.default_rng(seed)
    n, m, p = rng.integers(1, 9), rng.integers(1, 9), rng.integers(0, 3)
    kinds = np.array([(0, np.inf), (-np.inf, np.inf), (-1, 2), (1, 1), (-np.inf, 3)])
    c, G, h, A, b = (rng.integers(-2, 4, size) for size in (n, (m, n), m, (p, n), p))
    return c, G, h + 1, A, b, kinds[rng.integers(0, 5, n)]


@every_way
def test_agrees_with_highs_in_any_units(way):
    statuses = set()
    for seed in range(80):
        c, G, h, A, b, bounds = small_integers(seed)
        expected = scipy.optimize.linprog(c, G, h, A, b, bounds, options={"presolve": False})
        d = 10.0 ** np.random.default_rng(seed).integers(-20, 20, len(c))
        r = linprog(c * d, 1e50 * G * d, 1e50 * h, A * d, b, bounds / d[:, None], **way)
        assert r.status == expected.status
        statuses.add(r.status)
        if r.success:
            assert r.fun == pytest.approx(expected.fun, abs=1e-8)
            prices = 1e50 * r.ineqlin.marginals @ G + r.eqlin.marginals @ A
            assert_allclose(prices + (r.lower.marginals + r.upper.marginals) / d, c, atol=1e-7)
            assert r.gap < 1e-7
    assert statuses == {0, 2, 3}


@every_way
def test_fields_match_scipy(way, rng):
    G, A, x = rng.random((9, 14)), rng.standard_normal((3, 14)), rng.random(14) / 2
    program = rng.standard_normal(14), G, G @ x, A, A @ x, (0, 0.6)
    ours, theirs = linprog(*program, **way), scipy.optimize.linprog(*program)
    for field in ("x", "fun", "slack", "con"):
        assert_allclose(ours[field], theirs[field], atol=1e-9)
    for field in ("ineqlin", "eqlin", "lower", "upper"):
        assert_allclose(ours[field].marginals, theirs[field].marginals, atol=1e-9)
        assert_allclose(ours[field].residual, theirs[field].residual, atol=1e-9)


def test_ties_end_at_a_vertex_after_the_interior_point_method(rng):
    n = 130
    # Consecutive ones make every vertex integral.
    ends = np.sort(rng.integers(0, n, (2, 150)), axis=0)[..., None]
    G = (ends[0] <= np.arange(n)) & (np.arange(n) <= ends[1])
    program = -np.ones(n), G, G.sum(1) // 3 + 1, None, None, (0, 1)
    r = linprog(*program)
    assert r.fun == pytest.approx(scipy.optimize.linprog(*program).fun)
    assert_allclose(r.x, r.x.round(), atol=1e-9)


@every_way
def test_a_long_edge_is_not_a_ray(way):
    doubling = np.eye(40) - 2 * np.eye(40, k=-1)
    r = linprog(-np.eye(40)[-1], doubling, np.ones(40), **way)
    # The interior-point method may admit that rounding stopped it.
    assert r.status in ((0, 4) if way.get("method") == "interior-point" else (0,))
    assert not r.success or r.fun == pytest.approx(1 - 2**40)


def test_start_and_limit():
    assert linprog(*klee_minty(6), x0=[0, 0, 0, 0, 0, 63]).nit == 1
    assert linprog(*klee_minty(6), x0=[9] * 6).fun == pytest.approx(-63)
    r = linprog(*klee_minty(6), options={"maxiter": 0})
    assert (r.status, r.success) == (1, False)


@pytest.mark.parametrize(
    ("more", "reason"),
    [
        ({"integrality": 1}, "integrality"),
        ({"method": "highs-ds"}, "highs-ds"),
        ({"options": {"time_limit": 9}}, "time_limit"),
        ({"A_ub": scipy.sparse.eye_array(300), "b_ub": np.ones(300)}, "large sparse"),
    ],
)
def test_fallbacks_are_visible(more, reason, monkeypatch):
    with pytest.raises(FallbackError, match=reason):
        linprog(-np.ones(300), bounds=(0, 1), **more)
    monkeypatch.delenv("GRAMIAN_FALLBACK")
    assert linprog(-np.ones(300), bounds=(0, 1), **more).fun == -300


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"method": "newton"}, "Unknown solver"),
        ({"method": "simplex", "options": {"pivot": "best"}}, "pivot"),
        ({"method": "simplex", "options": {"order": [0, 0]}}, "permutation"),
        ({"method": "interior-point", "options": {"trace": True}}, "trace"),
        ({"bounds": [(0, 1)] * 3}, "bounds"),
        ({"A_eq": [[1, np.nan]], "b_eq": [1]}, "A_eq"),
    ],
)
def test_bad_input_is_named(bad, message):
    with pytest.raises(ValueError, match=message):
        linprog([1, 1], **bad)


def test_scipys_options_are_taken(capsys):
    options = {"bland": True, "tol": 1e-9, "maxupdate": 5, "disp": True}
    r = linprog(*klee_minty(5), method="revised simplex", options=options)
    assert r.message in capsys.readouterr().out
    assert r.nit == linprog(*klee_minty(5), method="simplex", options={"pivot": "bland"}).nit
    assert linprog(*klee_minty(5), method="interior-point", options={"lstsq": True}).success


def test_a_matrix_without_rows_needs_no_limits():
    r = linprog([1, 1], np.zeros((0, 2)))
    assert r.success
    assert set(r) >= set(scipy.optimize.linprog([1, 1], np.zeros((0, 2)))) - {
        "mip_node_count",
        "mip_dual_bound",
        "mip_gap",
    }


def test_a_large_program_without_an_optimum(rng):
    G = rng.standard_normal((40, 130))
    assert linprog(-np.ones(130), G, np.ones(40)).status == 3
    assert linprog(-np.ones(130), np.r_[G, -G[:1]], np.r_[np.ones(40), -2]).status == 2
