import itertools

import numpy as np
import pytest
import scipy.optimize

from gramian.optimize import dual_decomposition

TREE = [(0, 1), (2, 1), (2, 3, 4), (5, 0)]
LOOPS = [*itertools.combinations(range(5), 2), (5, 0, 3)]


def model(seed, scopes):
    rng = np.random.default_rng(seed)
    states = rng.integers(2, 4, 6)
    factors = [(scope, rng.standard_normal(states[list(scope)])) for scope in scopes]
    return [rng.standard_normal(k) / 4 for k in states], factors


def every_score(unaries, factors):
    labels = np.indices([len(unary) for unary in unaries])
    alone = sum(unary[labels[v]] for v, unary in enumerate(unaries))
    return alone + sum(table[tuple(labels[list(scope)])] for scope, table in factors)


def relaxation(unaries, factors):
    """The linear program over local marginals."""
    tables = [*unaries, *(table for _, table in factors)]
    owner = np.repeat(np.arange(len(tables)), [table.size for table in tables])
    rows = [1.0 * (owner == v) for v in range(len(unaries))]
    for number, (scope, table) in enumerate(factors, len(unaries)):
        for v, states in zip(scope, np.indices(table.shape), strict=True):
            for state in range(len(unaries[v])):
                rows.append(np.zeros(len(owner)))
                rows[-1][owner == number] = states.ravel() == state
                rows[-1][np.flatnonzero(owner == v)[state]] = -1
    sums = np.arange(len(rows)) < len(unaries)
    return -scipy.optimize.linprog(-np.concatenate(tables, axis=None), A_eq=rows, b_eq=sums).fun


@pytest.mark.parametrize("seed", range(8))
def test_trees_are_solved_exactly(seed):
    unaries, factors = model(seed, TREE)
    factors[2][1][0, 1] = factors[0][1][1, 0] = -np.inf
    r, scores = dual_decomposition(unaries, factors), every_score(unaries, factors)
    assert r.success
    assert scores[tuple(r.x)] == scores.max()
    assert r.fun == pytest.approx(scores.max())
    assert r.upper_bound == pytest.approx(scores.max(), abs=1e-4)


def test_the_bound_is_that_of_the_linear_program():
    statuses = set()
    for seed in range(20):
        unaries, factors = model(seed, LOOPS)
        r, scores = dual_decomposition(unaries, factors), every_score(unaries, factors)
        bound = relaxation(unaries, factors)
        assert r.fun == pytest.approx(scores[tuple(r.x)])
        assert bound - 1e-9 <= r.upper_bound <= bound + 2e-4
        assert r.success == (bound - scores.max() < 1e-9)
        assert (np.diff(r.history, axis=0) * [1, -1] >= -1e-12).all()
        statuses.add(r.status)
    assert statuses == {0, 4}


@pytest.mark.parametrize("unit", [1e-100, 1, 1e100])
def test_a_frustrated_triangle_leaves_a_gap(unit):
    differ = unit * (1 - np.eye(2))
    r = dual_decomposition(np.zeros((3, 2)), [((v, (v + 1) % 3), differ) for v in range(3)])
    assert (r.fun / unit, r.upper_bound / unit, r.status) == pytest.approx((2, 3, 4))


@pytest.mark.parametrize("table", [[[0, -np.inf], [-np.inf, 0]], np.full((2, 2), -np.inf)])
def test_infeasible(table):
    r = dual_decomposition([[0, -np.inf], [-np.inf, 0]], [((0, 1), table)])
    assert (r.status, r.x, r.upper_bound) == (2, None, -np.inf)


@pytest.mark.parametrize(
    ("factor", "message"),
    [
        (((0, 2), np.eye(2)), "distinct"),
        (((0, 1), np.eye(3)), "shape"),
        (((0,), [0, np.nan]), "NaN"),
    ],
)
def test_bad_input_is_named(factor, message):
    with pytest.raises(ValueError, match=message):
        dual_decomposition(np.zeros((2, 2)), [factor])
