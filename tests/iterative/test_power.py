import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse.linalg import ArpackError, ArpackNoConvergence

from gramian.iterative import power_iteration

VALUES = [-9.0, 6, 6, 3, 1, 0.5, 0, 0]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"k": 4}, [-9, 6, 6, 3]),
        ({"k": 8}, VALUES),
        ({"shift": -5}, [6]),
        ({"k": 3, "shift": 1.2, "inverse": True}, [1, 0.5, 0]),
    ],
)
def test_deflated_shifted_and_inverse(options, expected, form, with_spectrum):
    a = with_spectrum(np.array(VALUES))
    w, v = power_iteration(form(a), **options)
    assert_allclose(w, expected, atol=1e-8)
    assert_allclose(a @ v, v * w, atol=1e-8)
    assert_allclose(v.T @ v, np.eye(len(w)), atol=1e-8)


def test_a_nonsymmetric_matrix_gets_eigenvectors(rng):
    basis = rng.standard_normal((8, 8)) + 3 * np.eye(8)
    a = basis * VALUES @ np.linalg.inv(basis)
    w, v = power_iteration(a, 4)
    assert_allclose(w, VALUES[:4], atol=1e-7)
    assert_allclose(a @ v, v * w, atol=1e-7)
    assert np.linalg.matrix_rank(v, 1e-3) == 4


def test_the_shift_may_be_an_eigenvalue():
    assert_allclose(power_iteration(np.diag(VALUES), 2, shift=3, inverse=True)[0], [3, 1])


def test_a_tie_is_reported_with_the_pairs_before_it():
    with pytest.raises(ArpackNoConvergence, match="equally far") as caught:
        power_iteration(np.diag([5.0, 2, -2]), 2, maxiter=200)
    assert_allclose(caught.value.eigenvalues, [5])


def test_nan_raises():
    with pytest.raises(ArpackError, match="NaN"):
        power_iteration(np.diag([1, np.nan]))


@pytest.mark.parametrize("distance", [0, 1e-13, 1e-10, 1e-7, 1e-4])
@pytest.mark.parametrize("k", [1, 4])
def test_a_shift_beside_a_repeated_value(distance, k, rng):
    q = np.linalg.qr(rng.standard_normal((20, 20)))[0]
    values = np.r_[2, 2, 2, 3, np.linspace(5, 9, 16)]
    a = q * values @ q.T
    w, v = power_iteration(a, k, shift=2 + distance, inverse=True, maxiter=500)
    assert_allclose(w, values[:k], rtol=1e-9)
    assert_allclose(a @ v, v * w, atol=1e-8)
    assert np.linalg.cond(v) < 10
