"""What every method owes to its input and its process."""

import signal
import sys

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.linalg import LinearOperator

import gramian
from gramian import iterative

CALLS = {
    "cg": lambda a: iterative.cg(a, np.ones(a.shape[0]), maxiter=8)[0],
    "lsqr": lambda a: iterative.lsqr(a, np.ones(a.shape[0]), iter_lim=4)[0],
    "eigsh": lambda a: iterative.eigsh(a, 2, tol=0.1)[1],
    "svds": lambda a: iterative.svds(a, 2, tol=0.4)[0],
    "power": lambda a: iterative.power_iteration(a, tol=0.2)[1],
    "randomized": lambda a: iterative.randomized_svd(a, 2, power_steps=1)[0],
}


@pytest.fixture(params=CALLS)
def call(request):
    return CALLS[request.param]


@pytest.fixture(scope="module", params=["banded", "scattered", "C", "F"])
def large(request):
    """A symmetric matrix whose products and vector operations are shared among threads."""
    rng, n = np.random.default_rng(0), 33_001
    if request.param in "CF":
        factor = rng.random((2100, 3))
        return np.asarray(factor @ factor.T + np.eye(2100), order=request.param)
    if request.param == "banded":
        a = scipy.sparse.diags_array(rng.random((3, n)), offsets=[0, 1, 50], shape=(n, n))
    else:
        a = scipy.sparse.random_array((n, n), density=2 / n, rng=rng)
    return (a + a.T + 4 * scipy.sparse.eye_array(n)).tocsc()


def test_threads_change_no_bit(large, call):
    before, results = gramian.get_num_threads(), []
    try:
        for count in 1, 3:
            gramian.set_num_threads(count)
            results.append(call(large))
    finally:
        gramian.set_num_threads(before)
    assert_array_equal(*results)


def test_large_products_are_right(large):
    for matrix in large, large.T:
        by_scipy = scipy.sparse.linalg.aslinearoperator(matrix)
        for name in "cg", "lsqr":
            assert_allclose(CALLS[name](matrix), CALLS[name](by_scipy), atol=1e-7)


DAMAGE = {
    "large index": lambda a: a.indices.put(3, 30),
    "negative index": lambda a: a.indices.put(3, -1),
    "falling indptr": lambda a: a.indptr.put(3, 20),
    "long indptr": lambda a: a.indptr.put(-1, 31),
    "late start": lambda a: a.indptr.put(0, 1),
    "short indptr": lambda a: setattr(a, "indptr", a.indptr[:-1]),
    "short data": lambda a: setattr(a, "data", a.data[:-1]),
    "huge index": lambda a: setattr(a, "indices", a.indices + np.int64(2**32)),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_malformed_structure_is_refused(damage, call):
    a = scipy.sparse.eye_array(30, format="csr")
    DAMAGE[damage](a)
    with pytest.raises(ValueError, match="malformed"):
        call(a)


def test_other_types_are_converted_and_inputs_unchanged(call, grid):
    a = grid(5, 6)[0].toarray()
    a.flags.writeable = False
    for other in a.astype("i1"), a.astype(">f8"), a.astype("f2"):
        assert_array_equal(call(other), call(a))
    assert_allclose(call(scipy.sparse.dia_array(a.astype(int))), call(a), atol=1e-9)


def test_an_error_in_the_operator_passes_through(call):
    def product(x):
        raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        call(LinearOperator((30, 30), product, product, dtype=float))


@pytest.mark.skipif(sys.platform == "win32", reason="needs an interval timer")
@pytest.mark.parametrize(
    "endless",
    [
        lambda a: iterative.cg(a, np.arange(a.shape[0]), rtol=0),
        lambda a: iterative.lsqr(a, np.arange(a.shape[0]), atol=0, btol=0, conlim=0),
        iterative.eigsh,
        iterative.svds,
        lambda a: iterative.power_iteration(a, maxiter=10**9),
        lambda a: iterative.randomized_svd(a, 1, power_steps=10**9),
    ],
)
def test_ctrl_c_stops_a_long_call(endless, grid):
    a = grid(100_000)[0]
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        with pytest.raises(KeyboardInterrupt):
            endless(a)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
