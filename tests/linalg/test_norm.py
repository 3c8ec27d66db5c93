"""Norms are the peers', but never overflow or underflow on the way."""

from decimal import Decimal
from itertools import permutations

import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose, assert_array_equal

import gramian.scipy.linalg
from gramian import linalg
from support.calls import assert_close, assert_like_numpy, assert_same_bits, call, call_numpy
from support.matrices import gaussian
from support.peers import scipy_deprecates_dtypes
from support.process import run_python

VECTOR_ORDERS = (None, 0, 1, 2, 3, 0.5, -1, -2, np.inf, -np.inf)
MATRIX_ORDERS = (None, "fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf)
EXTREMES = {"float64": (1e-300, 1e-160, 1e160, 1e300), "float32": (1e-35, 1e-21, 1e20, 1e35)}


def assert_like_the_peers(x, **options):
    assert_like_numpy("norm", x, **options)
    ours, theirs = gramian.scipy.linalg.norm(x, **options), scipy.linalg.norm(x, **options)
    assert type(ours) is type(theirs)
    assert_allclose(ours, theirs, rtol=1e-5 if np.asarray(x).itemsize == 4 else 1e-13, strict=True)


@pytest.mark.parametrize("keepdims", [False, True])
@pytest.mark.parametrize("code", ["f8", "f4", ">f8", "i2"])
# The norm of SciPy 1.18 calls a function that NumPy 2.6 deprecates.
@pytest.mark.filterwarnings("ignore:numpy.isfortran is deprecated:DeprecationWarning")
def test_every_order_and_axis(code, keepdims):
    x = (np.ceil(9 * abs(gaussian(3, 4, 5))) * [1, -1, 1, -1, 1]).astype(code)
    assert_like_the_peers(x, keepdims=keepdims)
    assert_like_the_peers(x[0, 0, 0])
    for ord in VECTOR_ORDERS:
        options = {"ord": ord, "keepdims": keepdims}
        for vector in x[0, 0], x[0, ::-1, 0], x[0, 0].tolist():
            assert_like_the_peers(vector, **options)
        assert_like_the_peers(x[0, 0], axis=0, **options)
        for axis in 0, 1, -1, (2,), np.int64(1):
            assert_like_the_peers(x, axis=axis, **options)
        for axis in None, 1, (2, 0), (0, 1, -1):
            assert_like_numpy("vector_norm", x, axis=axis, **options)
    for ord in MATRIX_ORDERS:
        options = {"ord": ord, "keepdims": keepdims}
        for matrix in x[0], x[0].T, x[..., 0], x[0, :1]:
            assert_like_the_peers(matrix, **options)
        for axis in *permutations(range(3), 2), (-1, -3):
            assert_like_the_peers(x, axis=axis, **options)
        assert_like_numpy("matrix_norm", x, **options)


def test_the_norm_of_nothing_is_zero(dtype):
    for ord in None, 0, 1, 3, np.inf:
        assert linalg.norm(np.zeros(0, dtype), ord) == 0
        assert_array_equal(linalg.norm(np.zeros((2, 0), dtype), ord, 1), [0, 0])
        assert linalg.norm(np.zeros((0, 2), dtype), ord, 1).shape == (0,)
    for ord in "fro", "nuc", 1, 2, np.inf:
        assert linalg.norm(np.zeros((0, 3), dtype), ord) == 0


def test_the_cases_that_numpy_gets_wrong():
    assert linalg.norm(np.float32([3e20, 4e20])) == np.float32(5e20)
    assert_allclose(linalg.norm([3e-200, 4e-200]), 5e-200, rtol=3e-16)
    assert linalg.norm([3 * 5e-324, 4 * 5e-324]) == 5 * 5e-324
    assert_allclose(linalg.norm([3, 4], 5000), 4)
    assert_allclose(linalg.norm([3, 4], -5000), 3)


def test_a_norm_scales_with_its_argument(dtype):
    x = gaussian(4, 5, dtype=dtype)
    calls = [
        *(("norm", x[0], {"ord": ord}) for ord in VECTOR_ORDERS if ord != 0),
        *(("norm", x, {"ord": ord}) for ord in MATRIX_ORDERS),
        *(("norm", x, {"ord": p, "axis": a, "keepdims": True}) for p in (2, -3) for a in (0, 1)),
        ("norm", gaussian(30_001, dtype=dtype), {}),
        ("matrix_norm", gaussian(2, 3, 4, dtype=dtype), {}),
        ("vector_norm", gaussian(2, 3, 4, dtype=dtype), {"axis": (2, 0), "ord": 4}),
    ]
    for name, given, options in calls:
        expected = call_numpy(name, given, **options)
        for scale in EXTREMES[dtype]:
            with np.errstate(under="ignore"):
                scaled = given * scale
            found = call(name, scaled, **options)
            assert type(found) is type(expected)
            assert_close(found / scale, expected, tolerance=50)


@pytest.mark.parametrize("ord", [2, 3, -2])
def test_each_vector_has_its_own_scale(ord, dtype):
    scales = np.array([1, 0, *EXTREMES[dtype], np.inf, np.nan], dtype)
    x = scales[:, None] * np.array([3, -4], dtype)
    expected = scales * np.linalg.norm(np.array([3, 4], dtype), ord)
    with np.errstate(all="raise"):
        found = linalg.norm(x, ord, 1), linalg.norm(x.T, ord, 0), [linalg.norm(v, ord) for v in x]
    assert_allclose(found, [expected] * 3, rtol=8 * np.finfo(dtype).eps)


def test_a_norm_beyond_the_range_is_infinite(dtype):
    assert linalg.norm(np.full(3, np.finfo(dtype).max)) == np.inf


def test_a_long_float32_sum_loses_nothing():
    x = np.full(2_000_003, 0.1, np.float32)
    assert_allclose(gramian.scipy.linalg.norm(x), 0.1 * len(x) ** 0.5, rtol=1e-6)


def test_the_input_stays_intact():
    x = gaussian(3, 4) * 1e200
    for ord in 2, 3:
        linalg.norm(given := x.copy(), ord, 1)
        assert_same_bits(given, x)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_scipys_norm_checks_every_entry(value):
    for ord in None, 0, -np.inf:
        with pytest.raises(ValueError, match="infs or NaNs"):
            gramian.scipy.linalg.norm([1, value], ord)
    assert_array_equal(gramian.scipy.linalg.norm([1, value], check_finite=False), value)


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((3,), {"ord": "fro"}),
        ((3, 3), {"ord": 3}),
        ((3, 3), {"ord": "max"}),
        ((3, 3), {"axis": (1, -1)}),
        ((3, 3), {"axis": 2}),
        ((3, 3), {"axis": (0, 2)}),
        ((3, 3), {"axis": [0, 1]}),
        ((3, 3, 3), {"ord": 2}),
        ((0,), {"ord": -np.inf}),
    ],
    ids=str,
)
def test_errors_are_numpys(shape, options):
    with pytest.raises((TypeError, ValueError)) as theirs:
        np.linalg.norm(np.ones(shape), **options)
    with pytest.raises(theirs.type):
        linalg.norm(np.ones(shape), **options)


@scipy_deprecates_dtypes
def test_other_kinds_of_numbers_go_to_the_peer(monkeypatch):
    monkeypatch.delenv("GRAMIAN_FALLBACK")
    for x in np.float16([3, 4]), np.longdouble([3, 4]), [3j, 4], [Decimal(3), Decimal(4)]:
        for ours, theirs in (linalg, np.linalg), (gramian.scipy.linalg, scipy.linalg):
            assert repr(ours.norm(x)) == repr(theirs.norm(x))


def test_numpy_does_the_work_without_a_compiled_module():
    code = """
        import numpy as np
        from gramian.linalg import cond, matrix_rank, norm, pinv
        a = np.diag([4.0, 2])
        report([float(x) for x in (norm(a, 2), cond(a, 1), matrix_rank(a), pinv(a)[1, 1])])
    """
    assert run_python(code, GRAMIAN_ISA="none", GRAMIAN_FALLBACK=None) == [4, 2, 2, 0.5]
