import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.linalg as peer
from numpy.linalg import norm
from numpy.testing import assert_allclose, assert_array_equal

from gramian import FallbackError
from gramian.iterative import cg, lsqr


def test_cg_on_every_form(form, dtype, grid, rng):
    a, b = grid(8, 9)[0].toarray().astype(dtype), rng.standard_normal(72).astype(dtype)
    x, info = cg(form(a), b)
    assert (info, x.dtype) == (0, dtype)
    assert norm(a @ x - b) < 1.1e-5 * norm(b)


@pytest.mark.parametrize("x0", [None, "Mb", np.ones((72, 1))])
@pytest.mark.parametrize("preconditioned", [False, True])
def test_cg_takes_scipys_steps(preconditioned, x0, grid, rng):
    a, b = grid(8, 9)[0] + scipy.sparse.diags_array(5 * rng.random(72)), rng.standard_normal(72)
    options = {"M": scipy.sparse.diags_array(1 / a.diagonal()) if preconditioned else None}
    ours, theirs = [], []
    x, _ = cg(a, b, x0, callback=ours.append, **options)
    peer.cg(a, b, x0, callback=lambda x: theirs.append(x.copy()), **options)
    assert_allclose(ours, theirs, atol=1e-12)
    assert_array_equal(x, ours[-1])
    assert_array_equal(x, cg(a, b, x0, **options)[0])


def test_cg_stopping_rules(grid):
    a, b = grid(20, 21)[0], np.ones(420)
    assert cg(a, b, maxiter=3)[1] == 3
    assert 0.01 < norm(a @ cg(a, b, atol=0.1)[0] - b) <= 0.1
    assert_array_equal(cg(a, 0 * b, b)[0], 0)
    assert cg(np.eye(3), np.ones(3), rtol=0)[1] == 0
    assert cg(-a, b)[1] == 0
    assert cg(0 * a, b, maxiter=9)[1] == 9


@pytest.mark.parametrize(
    ("of_a", "of_b"), [(1e200, 1e200), (1e-200, 1e-200), (1, 1e250), (1e-200, 1)]
)
def test_units_do_not_matter(of_a, of_b, grid, rng):
    a, b = grid(6, 7)[0], rng.standard_normal(42)
    for solve in cg, lsqr:
        x, status = solve(a * of_a, b * of_b)[:2]
        assert status == solve(a, b)[1]
        assert_allclose(x * (of_a / of_b), solve(a, b)[0], atol=1e-4)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("where", ["A", "b", "x0"])
def test_non_finite_input_gives_nan(where, bad):
    arguments = {"A": np.eye(5), "b": np.ones(5), "x0": np.zeros(5)}
    arguments[where].flat[2] = bad
    for solve, failure in (cg, 50), (lsqr, 7):
        x, status = solve(**arguments)[:2]
        assert np.isnan(x).all()
        assert status == failure


@pytest.mark.parametrize("shape", [(90, 20), (20, 90)])
def test_lsqr_on_every_form(shape, form, rng):
    a, b = rng.standard_normal(shape), rng.standard_normal(shape[0])
    assert_allclose(lsqr(form(a), b, atol=0, btol=0)[0], np.linalg.pinv(a) @ b, atol=1e-11)


@pytest.mark.parametrize(
    "options",
    [{}, {"damp": 2}, {"iter_lim": 3}, {"conlim": 4}, {"calc_var": True, "damp": 1}, {"x0": 1}],
)
@pytest.mark.parametrize("shape", [(400, 40), (40, 400)])
def test_lsqr_reports_what_scipy_does(shape, options, rng):
    a, b = rng.standard_normal(shape), rng.standard_normal(shape[0])
    if "x0" in options:
        options = {"x0": rng.standard_normal(shape[1]), "damp": 0.5}
    for ours, theirs in zip(lsqr(a, b, **options), peer.lsqr(a, b, **options), strict=True):
        assert_allclose(ours, theirs, rtol=1e-6, atol=1e-12)


def test_lsqr_where_it_ends_at_once():
    for a, b in (np.eye(3), np.zeros(3)), (np.zeros((3, 2)), np.ones(3)), (np.eye(3), np.eye(3)[0]):
        for ours, theirs in zip(lsqr(a, b)[:5], peer.lsqr(a, b)[:5], strict=True):
            assert_allclose(ours, theirs, atol=1e-15)


@pytest.mark.parametrize(
    ("solve", "options"),
    [
        (cg, {"b": np.ones(4)}),
        (cg, {"x0": np.ones(4)}),
        (cg, {"x0": "b"}),
        (cg, {"atol": -1}),
        (cg, {"maxiter": 0}),
        (lsqr, {"b": np.ones(4)}),
        (lsqr, {"damp": np.nan}),
    ],
)
def test_a_bad_argument_is_named(solve, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        solve(**{"A": np.eye(3), "b": np.ones(3), **options})


@pytest.mark.parametrize("solve", [cg, lsqr])
def test_complex_input_falls_back(solve, monkeypatch):
    with pytest.raises(FallbackError, match="complex"):
        solve(np.eye(2), np.array([1j, 2]))
    monkeypatch.delenv("GRAMIAN_FALLBACK")
    assert_allclose(solve(np.eye(2), np.array([1j, 2]))[0], [1j, 2])
