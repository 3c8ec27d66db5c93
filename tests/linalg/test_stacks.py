"""A stack is its matrices, one by one: the same bits, and no harm from a bad neighbour."""

import re
from contextlib import suppress

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import LinAlgWarning

from gramian import linalg
from support.calls import (
    FUNCTIONS,
    arguments,
    assert_close,
    assert_like_numpy,
    assert_same_bits,
    binary_functions,
    call,
    every_function,
    is_finite,
    member,
    parts,
)
from support.matrices import gaussian, hilbert, of_rank
from support.sizes import LANE_LIMIT, VECTORS, around

lanes_and_beyond = pytest.mark.parametrize("n", [2, LANE_LIMIT, LANE_LIMIT + 1, 40])


def assert_members_are_as_alone(name, args, skip=None, **options):
    result = call(name, *args, **options)
    for index in np.ndindex(args[0].shape[:-2]):
        if index != skip:
            alone = call(name, *(x[index] for x in args), **options)
            assert_same_bits(member(result, index), alone)
    return result


@pytest.mark.parametrize("name", [name for name in FUNCTIONS if name != "lstsq"])
@pytest.mark.parametrize("stack", [(1,), (37,), (2, 3), (2, 1, 3), (0,), (2, 0)], ids=str)
def test_results_are_numpys(name, stack, dtype):
    for n in (0, 1, 3, LANE_LIMIT, LANE_LIMIT + 1):
        assert_like_numpy(name, *arguments(name, n, stack, dtype))


@every_function
def test_the_same_bits_alone_and_in_a_stack(name, dtype):
    for n in (*range(1, LANE_LIMIT + 2), 32, 70):
        assert_members_are_as_alone(name, arguments(name, n, (11,), dtype))


@every_function
def test_stacks_of_any_length_fill_and_leave_the_lanes(name):
    for count in (*around(*VECTORS), 35):
        assert_members_are_as_alone(name, arguments(name, 4, (count,)))


@lanes_and_beyond
@pytest.mark.parametrize(
    ("name", "options"),
    [("cholesky", {"upper": True}), *(("qr", {"mode": m}) for m in ("complete", "r", "raw"))],
    ids=str,
)
def test_options_reach_every_member(name, options, n):
    assert_members_are_as_alone(name, arguments(name, n, (2, 3)), **options)


@every_function
@lanes_and_beyond
def test_members_of_very_different_sizes(name, n):
    scale = np.resize([1, 2.0**-700, 2.0**500, 2.0**-30], (9, 1, 1))
    assert_members_are_as_alone(name, [scale * x for x in arguments(name, n, (9,))])


@every_function
@lanes_and_beyond
def test_the_stack_axes_may_have_any_strides(name, n):
    args = arguments(name, n, (4, 3))
    for view in (np.asfortranarray, lambda x: x[::-2], lambda x: x.swapaxes(0, 1)):
        expected = call(name, *(np.ascontiguousarray(view(x)) for x in args))
        assert_close(call(name, *map(view, args)), expected)


@binary_functions
@pytest.mark.parametrize("n", [3, LANE_LIMIT + 1])
@pytest.mark.parametrize(
    ("a_stack", "b_stack"),
    [((), (5,)), ((5,), ()), ((1,), (5,)), ((4, 1), (3,)), ((3,), (2, 1, 1)), ((1,), (0,))],
    ids=str,
)
def test_a_and_b_broadcast(name, n, a_stack, b_stack):
    a, b = arguments(name, n, a_stack)[0], arguments(name, n, b_stack)[1]
    stack = np.broadcast_shapes(a_stack, b_stack)
    spelled_out = [np.broadcast_to(x, stack + x.shape[-2:]).copy() for x in (a, b)]
    assert_close(call(name, a, b), assert_members_are_as_alone(name, spelled_out))


@binary_functions
@pytest.mark.parametrize("n", [3, LANE_LIMIT + 1])
def test_only_a_one_dimensional_b_is_a_vector(name, n):
    # With n matrices of n rows, a square b could also be read as a vector for each.
    a, b = arguments(name, n, (n,), rows=n)[0], gaussian(n, n)
    assert_close(parts(call(name, a, b))[0], np.linalg.inv(a) @ b)
    assert_close(parts(call(name, a, b[0]))[0], np.linalg.inv(a) @ b[0])


@pytest.mark.parametrize(("m", "n"), [(6, 3), (3, 3), (3, 6), (40, 20), (3, 0), (0, 3)])
@pytest.mark.parametrize("stack", [(5,), (2, 3), (0,)], ids=str)
def test_lstsq_stacks_each_of_numpys_results(m, n, stack, dtype):
    a, b = gaussian(*stack, m, n, dtype=dtype), gaussian(*stack, m, 2, dtype=dtype, seed=1)
    result = linalg.lstsq(a, b)
    tails = [(n, 2), (2 if m > n else 0,), (), (min(m, n),)]
    assert [part.shape for part in result] == [stack + tail for tail in tails]
    for index in np.ndindex(stack):
        assert_close(member(result, index), np.linalg.lstsq(a[index], b[index], rcond=None))


@pytest.mark.parametrize("n", [4, LANE_LIMIT, 40])
@pytest.mark.parametrize("rcond", [None, 1e-9])
def test_lstsq_marks_the_residuals_of_a_deficient_member(n, rcond):
    a, b = arguments("lstsq", n, (9,))
    a[3] = of_rank(n + 3, n, n - 2)
    x, residuals, rank, _ = assert_members_are_as_alone("lstsq", (a, b), skip=(3,), rcond=rcond)
    assert_array_equal(rank, np.where(np.arange(9) == 3, n - 2, n))
    assert np.isnan(residuals[3]).all()
    assert_allclose(x[3], np.linalg.pinv(a[3], 1e-9) @ b[3], atol=1e-12)


def test_the_error_names_the_singular_matrix():
    a = np.tile([[2.0, 1], [5, 3]], (5, 1, 1))
    a[3] = 1
    with pytest.raises(linalg.LinAlgError, match=r"matrix 3\b"):
        linalg.inv(a)


@lanes_and_beyond
@pytest.mark.parametrize(
    ("name", "fill"), [("solve", 0), ("inv", 0), ("cholesky", 0), ("lstsq", np.nan)]
)
@pytest.mark.parametrize(
    ("stack", "index"), [((19,), 0), ((19,), 11), ((19,), 18), ((2, 3), (1, 2))], ids=str
)
def test_the_error_names_the_bad_matrix(name, fill, n, stack, index):
    args = arguments(name, n, stack)
    args[0][index] = fill
    with pytest.raises(linalg.LinAlgError, match=re.escape(f"matrix {index}") + r"(?!\d)"):
        call(name, *args)


@pytest.mark.parametrize("name", ["solve", "inv"])
@pytest.mark.parametrize("n", [14, 40])
def test_one_warning_names_the_ill_conditioned_matrix(name, n):
    args = arguments(name, n, (9,))
    args[0][6] = hilbert(n)
    with pytest.warns(LinAlgWarning, match=r"matrix 6\b") as caught:
        assert_members_are_as_alone(name, args, skip=(6,))
    assert len(caught) == 1


@pytest.mark.parametrize("name", ["det", "slogdet", "qr"])
@lanes_and_beyond
def test_a_zero_matrix_does_not_spoil_its_neighbours(name, n):
    args = arguments(name, n, (9,))
    args[0][3] = 0
    assert_members_are_as_alone(name, args)


@every_function
@lanes_and_beyond
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_non_finite_matrix_does_not_spoil_its_neighbours(name, n, bad):
    args = arguments(name, n, (9,))
    args[0][3, 0, 0] = bad
    with suppress(linalg.LinAlgError):
        result = assert_members_are_as_alone(name, args, skip=(3,))
        assert not is_finite(member(result, 3))
