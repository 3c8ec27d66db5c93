import copy
import pickle

import numpy as np
import pytest
from numpy.linalg import LinAlgError
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import LinAlgWarning

from gramian.factor import Cholesky, pivoted_cholesky
from support import ratios
from support.matrices import definite, gaussian, units


def assert_factors(c, a):
    assert_array_equal(c.upper, np.triu(c.upper))
    assert (c.upper.diagonal() > 0).all()
    assert ratios.factorization(a, c.lower, c.upper) < ratios.THRESHOLD


def test_a_known_update_and_its_downdate():
    c = Cholesky([[9, np.nan], [3, 5]])
    assert_allclose(c.update([4, 3]).lower, [[5, 0], [3, 5**0.5]])
    assert_allclose(c.downdate([4, 3]).lower, [[3, 0], [1, 2]])


@pytest.mark.parametrize("n", [1, 2, 17, 70])
@pytest.mark.parametrize("k", [0, 1, 4])
def test_updates_and_downdates(n, k, dtype, order):
    a, v = definite(n, dtype=dtype, order=order), gaussian(n, k) / n**0.5
    c = Cholesky(a)
    assert_factors(c.update(v), a + v @ v.T)
    assert_factors(c.downdate(v), a)
    assert c.dtype == dtype


def test_growing_from_nothing(dtype):
    a, c = definite(12, dtype=dtype), Cholesky(np.zeros((0, 0), dtype))
    assert_factors(c.append(a[:1, 0]).append(a[:2, 1]), a[:2, :2])
    assert_factors(c.append(a[:, 2:]), a)


@pytest.mark.parametrize("index", [0, 4, 8, -1, [], [7, 1, 3], (0, 0)])
def test_deleting(index, dtype):
    a = definite(9, dtype=dtype)
    kept = np.delete(np.arange(9), list(np.atleast_1d(index)))
    assert_factors(Cholesky(a).delete(index), a[np.ix_(kept, kept)])


@pytest.mark.parametrize(
    ("change", "argument", "error", "message"),
    [
        ("downdate", [2, 0], LinAlgError, "column 0"),
        ("downdate", [[1, 0], [0, 5]], LinAlgError, "column 1"),
        ("downdate", [[1, 0], [0, np.nan]], ValueError, "v holds NaN"),
        ("update", [1, np.inf], ValueError, "v holds NaN"),
        ("update", [1, 1e200], ValueError, "too large"),
        ("update", [1, 2, 3], ValueError, "2 rows"),
        ("append", [2, 0, 1], LinAlgError, "order 3"),
        ("append", [1e200, 0, 1], LinAlgError, "order 3"),
        ("append", [0, 0, np.inf], ValueError, "columns holds NaN"),
        ("append", [0, 1], ValueError, "needs 3 rows"),
        ("delete", 2, IndexError, "out of bounds"),
    ],
)
def test_a_failed_change_leaves_the_object_as_it_was(change, argument, error, message):
    c = Cholesky(np.diag([4.0, 9]))
    before = pickle.dumps(c)
    with pytest.raises(error, match=message):
        getattr(c, change)(argument)
    assert pickle.dumps(c) == before


def test_changes_reach_neither_copies_nor_arrays_handed_out():
    c = Cholesky(np.eye(2))
    twin, upper, lower = copy.copy(c), c.upper, c.lower
    c.update([1, 2]).downdate([0.5, 0])
    for array in (twin.upper, upper, lower):
        assert_array_equal(array, np.eye(2))


def test_the_estimates_follow_the_changes():
    c = Cholesky(np.eye(2))
    assert c.rcond() == pytest.approx(1)
    c.solve([1, 1])
    assert c.update([3, 0]).rcond() == pytest.approx(0.1)
    with pytest.warns(LinAlgWarning):
        c.update([1e9, 1e9]).solve([1, 1])
    assert_allclose(c.delete(0).solve([1e18]), 1)


def test_a_downdate_that_leaves_only_rounding_noise_warns():
    c = Cholesky(np.diag([2.0, 1])).update([1e8, 0]).downdate([1e8, 0])
    with pytest.warns(LinAlgWarning):
        c.downdate([1, 0]).solve([1, 1])


@pytest.mark.parametrize(("n", "rank"), [(0, 0), (3, 0), (3, 2), (10, 10), (60, 7), (130, 101)])
@pytest.mark.parametrize("bits", [0, 30])
def test_the_rank_of_a_semidefinite_matrix_in_any_units(n, rank, bits, dtype):
    root = np.linalg.qr(gaussian(n, n))[0][:, :rank]
    scales = units(n, bits=bits)[:, None]
    factor, order, found = pivoted_cholesky((scales * (root @ root.T) * scales.T).astype(dtype))
    assert (found, factor.shape, factor.dtype) == (rank, (n, rank), dtype)
    assert_array_equal(factor[order], np.tril(factor[order]))
    factor = factor / scales
    assert_allclose(factor @ factor.T, root @ root.T, atol=30 * np.finfo(dtype).eps)


def test_a_tolerance_bounds_what_is_left():
    t = np.linspace(0, 1, 100)
    a = np.exp(-((t[:, None] - t) ** 2))
    factor, _, rank = pivoted_cholesky(a, 1e-6)
    assert rank < 8
    assert np.abs(a - factor @ factor.T).max() <= 1e-6


@pytest.mark.parametrize(
    "a", [[[1, 2], [2, 1]], [[0, 1], [1, 0]], [[-1e-30]], [[1e-300, 1e300], [1e300, 1]]]
)
def test_an_indefinite_matrix_has_no_pivoted_factor(a):
    with pytest.raises(LinAlgError, match="not positive semidefinite"):
        pivoted_cholesky(a)
