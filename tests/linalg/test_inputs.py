"""Contract 5: the same problem however the data arrives, and the data is left as it was."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from support.calls import (
    BINARY_FUNCTIONS,
    arguments,
    assert_close,
    assert_like_numpy,
    binary_functions,
    call,
    every_function,
    parts,
)


def strided(x):
    """A view whose gaps hold NaN, so that a stray read shows."""
    view = np.full([3 * size for size in x.shape], np.nan, x.dtype)
    view = view[tuple(slice(1, None, 3) for _ in x.shape)]
    view[...] = x
    return view


def submatrix(x):
    return np.pad(x, 3, constant_values=np.nan)[(slice(3, -3),) * x.ndim]


def backwards(x):
    return np.flip(np.flip(x).copy())


def read_only(x):
    x = x.copy()
    x.flags.writeable = False
    return x


def unaligned(x):
    return np.frombuffer(b"\0" + x.tobytes(), x.dtype, offset=1).reshape(x.shape)


def record_field(x):
    """A view whose strides are no multiple of its item size."""
    records = np.zeros(x.shape, [("value", x.dtype), ("flag", "u1")])
    records["value"] = x
    return records["value"]


def byte_swapped(x):
    return x.astype(x.dtype.newbyteorder())


def frame(x):
    return pd.DataFrame(x) if x.ndim == 2 else pd.Series(x)


def buffer(x):
    return memoryview(x.copy())


FORMS = (
    np.ascontiguousarray,
    np.asfortranarray,
    strided,
    submatrix,
    backwards,
    read_only,
    unaligned,
    record_field,
    byte_swapped,
    frame,
    buffer,
)
every_form = pytest.mark.parametrize("form", FORMS, ids=lambda form: form.__name__)


def assert_form_does_not_matter(name, args, given):
    expected = call(name, *(x.copy() for x in args))
    before = [np.array(x) for x in given]
    result = call(name, *given)
    assert list(map(type, parts(result))) == list(map(type, parts(expected)))
    assert_close(result, expected)
    for original, now in zip(before, given, strict=True):
        assert_array_equal(np.asarray(now), original)


@every_function
@every_form
def test_any_layout_or_container(name, form, dtype):
    for n in (1, 5, 17, 75):
        args = arguments(name, n, dtype=dtype)
        assert_form_does_not_matter(name, args, [form(x) for x in args])


@pytest.mark.parametrize("name", ["qr", "lstsq"])
@every_form
def test_any_layout_of_a_tall_matrix(name, form):
    args = arguments(name, 7, rows=9001)
    assert_form_does_not_matter(name, args, [form(x) for x in args])


@binary_functions
@every_form
def test_any_layout_of_a_vector_b(name, form):
    for n in (5, 40):
        a, b = arguments(name, n)
        vector = b[:, 0].copy()
        assert_form_does_not_matter(name, (a, vector), (a, form(vector)))


@every_function
@pytest.mark.parametrize("stack", [(), (2,)], ids=str)
def test_lists_and_tuples(name, stack):
    args = arguments(name, 4, stack)
    assert_form_does_not_matter(name, args, [x.tolist() for x in args])
    assert_form_does_not_matter(name, args, [tuple(x) for x in args])


@every_function
@pytest.mark.parametrize("mode", ["r", "r+"])
def test_memory_mapped_files(name, mode, tmp_path):
    args = arguments(name, 20)
    paths = [tmp_path / f"{i}.npy" for i in range(len(args))]
    for path, x in zip(paths, args, strict=True):
        np.save(path, x)
    assert_form_does_not_matter(name, args, [np.load(path, mmap_mode=mode) for path in paths])


@every_function
@pytest.mark.parametrize("kind", ["bool", "int8", "uint8", "int16", "int32", ">i4", "i8", "u8"])
def test_integers_and_booleans_are_float64(name, kind):
    for n in (4, 20):
        a = np.eye(n) if kind == "bool" else np.eye(n) * 100 + 1
        args = (a, np.tri(n, 2)) if name in BINARY_FUNCTIONS else (a,)
        assert_form_does_not_matter(name, args, [x.astype(kind) for x in args])


@binary_functions
@pytest.mark.parametrize("n", [4, 40])
def test_a_broadcast_right_hand_side(name, n):
    a, b = arguments(name, n)
    for repeated in (2.0, b[:1], b[:, :1]):
        assert_like_numpy(name, a, np.broadcast_to(repeated, b.shape))


@every_function
@pytest.mark.parametrize("n", [4, 40])
def test_rows_that_overlap_in_memory(name, n):
    entries = 0.5 ** np.abs(np.arange(1.0 - n, n))
    toeplitz = np.lib.stride_tricks.sliding_window_view(entries, n)[::-1]
    assert_like_numpy(name, toeplitz, *arguments(name, n, rows=n)[1:])
