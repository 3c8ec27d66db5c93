import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import LinAlgWarning

from gramian.factor import solve
from support.matrices import definite, gaussian, general, hilbert, wilkinson

N = 80
TRIDIAGONAL = 4 * np.eye(N) + np.eye(N, k=1) - np.eye(N, k=-1)


@pytest.mark.parametrize(
    ("a", "method"),
    [
        (definite(N), "cholesky"),
        (general(N, N), "lu"),
        (np.ones((N, N)) - np.eye(N) / 2, "lu"),
        (general(N, N, "upper"), "triangular"),
        (TRIDIAGONAL, "banded"),
        (wilkinson(N), "qr"),
    ],
)
def test_the_method_follows_the_structure(a, method, dtype):
    found = solve(a.astype(dtype), gaussian(N, 2, dtype=dtype))
    assert (found.method, found.status, found.x.dtype) == (method, "ok", dtype)
    assert found.backward_error < 4 * np.finfo(dtype).eps
    assert 0.99 < found.rcond * np.linalg.cond(a, 1) < 10


@pytest.mark.parametrize("shape", [(12, 12), (30, 12), (12, 30)])
@pytest.mark.parametrize("family", ["well conditioned", "ill conditioned", "near overflow"])
def test_the_bound_holds_and_says_something(shape, family):
    a, b = general(*shape, family, np.float32), gaussian(shape[0], dtype=np.float32)
    found, exact = solve(a, b), np.linalg.pinv(a.astype(float)) @ b
    assert found.status == "ok"
    assert found.backward_error < 1e-6
    assert np.abs(found.x - exact).max() / np.abs(found.x).max() <= found.forward_error_bound
    assert found.forward_error_bound < (0.1 if family == "ill conditioned" else 1e-3)


def test_bad_scaling_is_no_trouble():
    found = solve([[2e-10, 1e-10], [1e10, 3e10]], [3e-10, 4e10])
    assert_allclose(found.x, 1)
    assert (found.status, found.forward_error_bound < 1e-14) == ("ok", True)


@pytest.mark.parametrize(
    ("a", "status"),
    [
        (np.ones((2, 2)), "singular"),
        (np.ones((3, 2)), "rank_deficient"),
        ([[0, 0]], "rank_deficient"),
    ],
)
def test_a_singular_matrix_gets_the_shortest_least_squares_solution(a, status):
    b = np.arange(1.0, len(a) + 1)
    with pytest.warns(LinAlgWarning, match="shortest"):
        found = solve(a, b)
    assert_allclose(found.x, np.linalg.pinv(a) @ b)
    assert (found.method, found.status, found.forward_error_bound) == ("qr", status, np.inf)
    assert found.backward_error < 1e-15


def test_each_matrix_of_a_stack_has_its_own_status():
    a = np.stack([general(13, 13), np.ones((13, 13)), hilbert(13), np.full((13, 13), np.nan)])
    with pytest.warns(LinAlgWarning, match=r"matrix \(0, 1\) \(and 1 more\)") as caught:
        found = solve(a.reshape(2, 2, 13, 13), np.ones(13))
    assert len(caught) == 1
    assert found.status.tolist() == [["ok", "singular"], ["ill_conditioned", "non_finite"]]
    assert found.method[0].tolist() == ["lu", "qr"]
    assert_allclose(found.x[0], np.linalg.pinv(a[:2]) @ np.ones(13))
    assert np.isnan(found.x[1, 1]).all()


@pytest.mark.parametrize("shape", [(3, 3), (5, 3), (3, 5)])
def test_nan_raises_alone_and_is_a_status_in_a_stack(shape):
    a, b = gaussian(3, *shape), gaussian(3, shape[0], 2)
    a[0, 0, 0], b[2, 0, 0] = np.inf, np.nan
    found = solve(a, b)
    assert found.status.tolist() == ["non_finite", "ok", "non_finite"]
    assert_allclose(found.x[1], np.linalg.pinv(a[1]) @ b[1])
    for i, name in [(0, "a"), (2, "b")]:
        with pytest.raises(ValueError, match=f"{name} holds NaN"):
            solve(a[i], b[i])


@pytest.mark.parametrize("shape", [(0, 0), (3, 0), (0, 3), (0, 2, 2), (0, 3, 2)])
def test_empty_systems(shape):
    found = solve(np.zeros(shape), np.ones(shape[-2]))
    assert_allclose(found.x, np.zeros((*shape[:-2], shape[-1])), strict=True)
    assert np.all(found.status == "ok")


def test_one_singular_matrix_broadcasts_over_right_hand_sides():
    with pytest.warns(LinAlgWarning):
        found = solve(np.ones((2, 2)), np.ones((3, 2, 1)))
    assert_allclose(found.x, np.full((3, 2, 1), 0.5))
