"""The kernels that every factorization of observed entries stands on, against NumPy."""

import numpy as np
import pytest
from scipy.special import expit

from gramian._lowrank import Entries, Term, balance, improve, new_factor, solve_rows
from gramian._native import flags, kernels

SLOPES = {
    "squared": lambda s, y: s - y,
    "logistic": lambda s, y: -y * expit(-y * s),
    "hinge": lambda s, y: -y * np.clip(1 - y * s, 0, 1),
    "squared_hinge": lambda s, y: -2 * y * np.maximum(1 - y * s, 0),
}


def problem(width, seed=0, count=700):
    """Rows of very different lengths, with an empty one and repeated pairs."""
    g = np.random.default_rng(seed)
    rows = (20 * g.random(count) ** 4).astype(int)
    entries = Entries(
        rows, g.integers(30, size=count), g.choice([-1.0, 1.0], count), g.random(count), (21, 30)
    )
    return entries, g.normal(size=(21, width)) / width, g.normal(size=(30, width))


def gradient(entries, u, v, loss, offset=0.0):
    scores = (u[entries.rows] * v[entries.columns]).sum(axis=1)
    slopes = entries.weights * SLOPES[loss](scores + offset, entries.values)
    total = np.zeros_like(u)
    np.add.at(total, entries.rows, slopes[:, None] * v[entries.columns])
    return total


@pytest.mark.parametrize("loss", SLOPES)
@pytest.mark.parametrize("width", [1, 2, 7, 8, 9, 33])
def test_gradient(loss, width):
    entries, u, v = problem(width)
    found = np.full_like(u, np.nan)
    kernels.loss_gradient([Term(entries.by_rows, v, flags.LOSSES.index(loss), 0.3)], u, found)
    np.testing.assert_allclose(found, gradient(entries, u, v, loss, 0.3), atol=1e-11)


@pytest.mark.parametrize("loss", SLOPES)
@pytest.mark.parametrize("method", ["cg", "cholesky", "cd"])
def test_steps_descend_to_the_optimum_and_leave_fixed_columns(loss, method):
    entries, u, v = problem(6)
    l2, fixed = np.array([1, 2, np.inf, 1, 3, 1]), u[:, 2].copy()
    term = Term(entries.by_rows, v, flags.LOSSES.index(loss))
    costs = [sum(improve([term], u, l2, method)) for _ in range(60)]
    assert (np.diff(costs) < 1e-11).all()
    np.testing.assert_array_equal(u[:, 2], fixed)
    free = np.isfinite(l2)
    left = gradient(entries, u, v, loss)[:, free] + l2[free] * u[:, free]
    np.testing.assert_allclose(left, 0, atol=1e-5)


def test_terms_add_up():
    (first, u, v), (second, _, w) = problem(5), problem(5, seed=1)
    logistic = flags.LOSSES.index("logistic")
    solve_rows([Term(first.by_rows, v), Term(second.by_rows, w, logistic)], u, np.ones(5))
    left = gradient(first, u, v, "squared") + gradient(second, u, w, "logistic") + u
    np.testing.assert_allclose(left, 0, atol=1e-7)


@pytest.mark.parametrize("positive", [False, True])
def test_l1_and_positivity(positive):
    entries, u, v = problem(6)
    u = abs(u)
    for _ in range(100):
        improve([Term(entries.by_rows, v)], u, np.full(6, 0.1), "cd", l1=0.5, positive=positive)
    slopes = gradient(entries, u, v, "squared") + 0.1 * u
    assert 0 < (u == 0).mean() < 1
    assert (u >= 0).all() == positive
    np.testing.assert_allclose((slopes + 0.5 * np.sign(u))[u != 0], 0, atol=1e-6)
    assert ((-slopes if positive else abs(slopes))[u == 0] <= 0.5 + 1e-6).all()


def test_a_singular_row_problem_is_solved():
    entries, u, v = problem(12, count=60)
    solve_rows([Term(entries.by_rows, v)], u, np.zeros(12))
    np.testing.assert_allclose(gradient(entries, u, v, "squared"), 0, atol=1e-7)
    assert abs(u).max() < 100


@pytest.mark.parametrize("rank", [1, 3, 6])
def test_balance_keeps_the_product_and_reaches_the_nuclear_norm(rank):
    g = np.random.default_rng(0)
    u, v = new_factor(40, 6), new_factor(30, 6)
    u[:], v[:] = 50 * g.normal(size=(40, rank)) @ g.normal(size=(rank, 6)), g.normal(size=(30, 6))
    product = u @ v.T
    balance(u, v)
    np.testing.assert_allclose(u @ v.T, product, atol=1e-8)
    assert (u**2).sum() + (v**2).sum() == pytest.approx(2 * np.linalg.norm(product, "nuc"), 1e-4)


def test_kernels_refuse_what_they_could_not_index():
    entries, u, v = problem(4)
    with pytest.raises(ValueError, match="outside the matrix"):
        _ = Entries(np.array([2]), np.array([0]), np.ones(1), None, (2, 2)).by_rows
    with pytest.raises(ValueError, match="do not fit the entries"):
        improve([Term(entries.by_rows, v[:-1])], u, np.ones(4))
    with pytest.raises(ValueError, match="contiguous rows"):
        improve([Term(entries.by_rows, np.asfortranarray(v))], u, np.ones(4))
    with pytest.raises(ValueError, match="out of range"):
        kernels.pair_scores(u, v, np.array([21]), np.array([0]))
