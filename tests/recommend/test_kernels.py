"""Top-n lists against a full sort, and negative samples against their distribution."""

import numpy as np
import pytest
import scipy.sparse
import scipy.stats

from gramian._native import kernels


def lists(users, items, biases, seen, n, asked=None):
    asked = np.arange(len(users)) if asked is None else asked
    seen = scipy.sparse.csr_array(seen)
    catalogue = kernels.Catalogue(items, biases, 1.0)
    return catalogue.top(asked, users, users[0], seen.indptr, seen.indices, n)


def assert_sorted_lists(users, items, biases, seen, n):
    found, scores, is_full = lists(users, items, biases, seen, n)
    exact = np.where(seen, -np.inf, users @ items.T + biases)
    best = np.argsort(-exact, axis=1, kind="stable")[:, :n]
    expected = np.take_along_axis(exact, best, 1)
    np.testing.assert_array_equal(found, np.where(expected > -np.inf, best, -1))
    np.testing.assert_allclose(scores, expected, rtol=1e-9)
    assert is_full == (found >= 0).all()


@pytest.mark.parametrize("n", [1, 10, 2000])
@pytest.mark.parametrize(
    "shape", [(1, 1, 1), (2, 47, 3), (11, 48, 17), (150, 1001, 20), (3, 9000, 70)]
)
def test_lists_are_those_of_a_full_sort(rng, shape, n):
    users, items, k = shape
    u = rng.normal(size=(users, k)) * rng.lognormal(size=(users, 1))
    v = rng.normal(size=(items, k)) * rng.lognormal(size=(items, 1))
    assert_sorted_lists(u, v, rng.normal(size=items), rng.random((users, items)) < 0.3, n)


@pytest.mark.parametrize("bias", [0, 1e-100, 1, 1e100])
@pytest.mark.parametrize("units", [(1e-100, 1e-100), (1e100, 1e100), (1e-100, 1e100), (0, 1)])
def test_lists_hold_in_any_units(rng, units, bias):
    u, v = rng.normal(size=(9, 5)) * units[0], rng.normal(size=(300, 5)) * units[1]
    assert_sorted_lists(u, v, bias * rng.normal(size=300), rng.random((9, 300)) < 0.1, 7)


def test_differences_that_float32_loses_still_count(rng):
    v = rng.normal(size=8) + 1e-8 * rng.normal(size=(500, 8))
    assert_sorted_lists(rng.normal(size=(20, 8)), v, np.zeros(500), np.zeros((20, 500), bool), 5)
    v = rng.normal(size=(500, 8)) * np.r_[1e60, np.ones(499)][:, None]
    assert_sorted_lists(rng.normal(size=(20, 8)), v, np.zeros(500), np.zeros((20, 500), bool), 5)


def test_ties_go_to_the_lowest_number(rng):
    u, v = rng.integers(-1, 2, (30, 3)) * 1.0, rng.integers(-1, 2, (400, 3)) * 1.0
    assert_sorted_lists(u, v, np.zeros(400), rng.random((30, 400)) < 0.2, 25)


def test_whatever_the_kernel_indexes_by_is_checked():
    catalogue, u = kernels.Catalogue(np.eye(2), np.zeros(2), 1.0), np.eye(2)
    for users, starts, seen in [
        ([2], [0, 0, 0], [0]),
        ([0], [0, 1], [0]),
        ([0], [0, 2, 2], [0]),
        ([0], [-1, 0, 0], [0]),
        ([0], [0, 1, 1], [2]),
        ([0], [0, 1, 1], [-1]),
    ]:
        with pytest.raises(ValueError, match=r"malformed|each user"):
            catalogue.top(users, u, u[0], starts, seen, 1)
    with pytest.raises(ValueError, match="NaN"):
        catalogue.top([0], u * np.nan, u[0], [], [], 1)
    with pytest.raises(ValueError, match="NaN"):
        kernels.Catalogue(u, [0, np.nan], 1.0)


def test_negatives_are_uniform_over_the_unseen(rng):
    seen = rng.random((6, 20)) < np.array([0, 0.1, 0.5, 0.5, 0.8, 1])[:, None]
    history = scipy.sparse.csr_array(seen)
    drawn = kernels.draw_unseen(history.indptr, history.indices, 20, 500, 1)
    users = history.tocoo().row
    assert (drawn[users == 5] == -1).all()
    for user in np.unique(users[users < 5]):
        counts = np.bincount(drawn[users == user].ravel(), minlength=20)
        assert not counts[seen[user]].any()
        assert scipy.stats.chisquare(counts[~seen[user]]).pvalue > 1e-3
