"""The accelerated functions as one table, so that a property is stated once for all of them."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose

from gramian import linalg
from support.matrices import gaussian, with_eigenvalues, with_spectrum

FUNCTIONS = ("solve", "inv", "det", "slogdet", "cholesky", "qr", "lstsq")
SPECTRAL_FUNCTIONS = ("eigh", "eigvalsh", "svd", "svdvals", "pinv", "matrix_rank", "cond")
NORMS = ("norm", "matrix_norm", "vector_norm")
ALL_FUNCTIONS = FUNCTIONS + SPECTRAL_FUNCTIONS + NORMS
BINARY_FUNCTIONS = ("solve", "lstsq")

every_function = pytest.mark.parametrize("name", FUNCTIONS)
binary_functions = pytest.mark.parametrize("name", BINARY_FUNCTIONS)


def call(name, *args, **options):
    return getattr(linalg, name)(*args, **options)


def call_numpy(name, *args, **options):
    return getattr(np.linalg, name)(*args, **options)


def arguments(name, n, stack=(), dtype=np.float64, rows=None, condition=4):
    """Valid arguments with n columns. Square ones have determinant ±1, so nothing overflows."""
    spectrum = np.geomspace(condition**0.5, condition**-0.5, n)
    if rows is None:
        rows = n + 3 if name in ("qr", "lstsq") else n
    if name == "cholesky":
        a = with_eigenvalues(spectrum, stack)
    else:
        a = with_spectrum(rows, n, spectrum[:rows], stack)
    b = gaussian(*stack, rows, 2, seed=3)
    return [x.astype(dtype) for x in ((a, b) if name in BINARY_FUNCTIONS else (a,))]


def parts(result):
    """The arrays and scalars of a result, whether it is a tuple or not."""
    return tuple(result) if isinstance(result, tuple) else (result,)


def member(result, index):
    """One matrix's share of the result for a stack."""
    return tuple(part[index] for part in parts(result))


def is_finite(result):
    return all(np.isfinite(part).all() for part in parts(result))


def unless_it_complains(name, *args, **options):
    """The result, or None after a LinAlgError, a warning or a non-finite entry."""
    with warnings.catch_warnings(action="error"):
        try:
            result = call(name, *args, **options)
        except (np.linalg.LinAlgError, RuntimeWarning):  # LinAlgWarning is a RuntimeWarning.
            return None
    return result if is_finite(result) else None


def _pairs(actual, expected):
    for ours, theirs in zip(parts(actual), parts(expected), strict=True):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        yield ours, theirs


def assert_close(actual, expected, tolerance=2000):
    """Equal shapes and dtypes, and values within `tolerance` eps of the largest entry or 1."""
    for ours, theirs in _pairs(actual, expected):
        eps = np.finfo(theirs.dtype).eps if theirs.dtype.kind in "fc" else 0
        size = np.abs(np.asarray(theirs)).max(initial=1)
        assert_allclose(ours, theirs, rtol=0, atol=tolerance * eps * size, equal_nan=False)


def assert_same_bits(actual, expected):
    for ours, theirs in _pairs(actual, expected):
        np.testing.assert_array_equal(ours, theirs)
        same_bytes = ours.tobytes() == theirs.tobytes()
        assert same_bytes, "a zero or a NaN differs in its bits"


def assert_like_numpy(name, *args, **options):
    """Our result has the types, fields, shapes, dtypes and values of NumPy's."""
    actual, expected = call(name, *args, **options), call_numpy(name, *args, **options)
    assert isinstance(actual, tuple) == isinstance(expected, tuple)
    assert getattr(actual, "_fields", None) == getattr(expected, "_fields", None)
    assert [type(part) for part in parts(actual)] == [type(part) for part in parts(expected)]
    assert_close(actual, expected)
