"""Contract 3: NaN or inf going in never comes out as plausible numbers."""

from contextlib import suppress
from itertools import product

import numpy as np
import pytest

from gramian import linalg
from support.calls import (
    arguments,
    assert_close,
    binary_functions,
    call,
    every_function,
    is_finite,
)
from support.sizes import PATH_SHAPES, PATH_SIZES

pytestmark = pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])


def assert_noticed(name, *args, **options):
    with suppress(linalg.LinAlgError):
        assert not is_finite(call(name, *args, **options))


def spoiled(a, bad):
    """Copies of `a` with one bad entry, at each corner, side and the centre."""
    for index in product(*({0, size // 2, size - 1} for size in a.shape)):
        copy = a.copy()
        copy[index] = bad
        yield index, copy


@every_function
@pytest.mark.parametrize("n", [1, *PATH_SIZES])
def test_one_bad_entry_anywhere_in_the_matrix(name, n, bad):
    a, *rest = arguments(name, n)
    # Zeros tempt a kernel to skip the arithmetic that would spread the bad entry.
    for clean in (a, np.eye(*a.shape), np.zeros_like(a)) if n < 100 else (a,):
        for (i, j), matrix in spoiled(clean, bad):
            if name != "cholesky" or i >= j:
                assert_noticed(name, matrix, *rest)


@every_function
def test_nothing_but_bad_entries(name, bad, dtype):
    for n in (2, 40):
        assert_noticed(name, *(np.full_like(x, bad) for x in arguments(name, n, dtype=dtype)))


@pytest.mark.parametrize("shape", PATH_SHAPES, ids=str)
def test_r_alone_shows_a_bad_entry(shape, bad):
    for _, a in spoiled(np.eye(*shape), bad):
        assert_noticed("qr", a, mode="r")


@pytest.mark.parametrize("shape", [(3, 3), *PATH_SHAPES], ids=str)
@pytest.mark.parametrize("rcond", [None, 1e-8])
def test_lstsq_raises(shape, rcond, bad):
    for _, a in spoiled(np.arange(np.prod(shape), dtype=float).reshape(shape), bad):
        with pytest.raises(linalg.LinAlgError):
            linalg.lstsq(a, np.ones(len(a)), rcond)


@binary_functions
@pytest.mark.parametrize("n", PATH_SIZES[:-1])
def test_one_bad_entry_anywhere_in_b(name, n, bad):
    a, b = arguments(name, n)
    for matrix, (_, vector) in product((a, np.eye(*a.shape)), spoiled(b[:, 0], bad)):
        assert_noticed(name, matrix, vector)


@pytest.mark.parametrize("n", PATH_SIZES)
def test_a_bad_right_hand_side_leaves_the_others_alone(n, bad):
    a, b = arguments("solve", n)
    b[n // 2, 0] = bad
    assert_close(linalg.solve(a, b)[:, 1], linalg.solve(a, b[:, 1]))
