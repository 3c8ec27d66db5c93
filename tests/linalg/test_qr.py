"""qr is backward stable, and has LAPACK's signs and reflectors in every mode."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from gramian import linalg
from support import ratios
from support.calls import assert_close, assert_like_numpy, call, call_numpy
from support.matrices import (
    PLACES,
    gaussian,
    general,
    hilbert,
    kahan,
    of_rank,
    units,
    with_zero_column,
)
from support.peers import NUMPY_2_6
from support.ratios import THRESHOLD
from support.sizes import PATH_SHAPES, RECTANGLES, SHAPES, TALL_SHAPES

MODES = ("reduced", "complete", "r", "raw")
# The complete Q of a tall matrix would be too large.
SHORT_SHAPES = [shape for shape in PATH_SHAPES if shape[0] < 1000]

every_path = pytest.mark.parametrize("shape", PATH_SHAPES, ids=str)


def assert_factors(a, mode="reduced"):
    q, r = linalg.qr(a, mode)
    assert not np.tril(r, -1).any(), a.shape
    assert ratios.qr(a, q, r) < THRESHOLD, a.shape


@pytest.mark.parametrize(("dtype", "order"), [("float64", "C"), ("float32", "F")])
def test_residual_is_small_for_every_family_and_shape(family, dtype, order):
    for shape in SHAPES:
        assert_factors(general(*shape, family, dtype, order))


def test_the_complete_q_is_an_orthogonal_basis(family):
    for shape in RECTANGLES:
        assert_factors(general(*shape, family, order="F"), "complete")


@pytest.mark.parametrize("shape", [(611, 611), (900, 385), (385, 611), (5000, 200)], ids=str)
def test_residual_is_small_for_large_matrices(shape, order):
    assert_factors(np.asarray(gaussian(*shape), order=order))


@every_path
def test_q_stays_orthogonal_when_the_rank_is_low(shape):
    assert_factors(of_rank(*shape, 3 * min(shape) // 4))
    assert_factors(np.ones(shape))
    assert_factors(np.zeros(shape))
    for place in PLACES:
        assert_factors(with_zero_column(*shape, place))


@pytest.mark.parametrize("a", [hilbert(16), hilbert(200), kahan(100).T], ids=len)
def test_q_stays_orthogonal_when_columns_are_nearly_parallel(a):
    assert_factors(a)


@pytest.mark.parametrize("kept", [slice(None, 30), slice(4000, 4030), slice(-30, None)], ids=str)
def test_a_tall_matrix_may_have_whole_blocks_of_zeros(kept):
    a = np.zeros((9001, 12))
    a[kept] = gaussian(30, 12)
    assert_factors(a)


@every_path
def test_each_column_keeps_its_accuracy_whatever_its_units(shape):
    # Squares of the largest columns overflow and squares of the smallest underflow.
    a, scale = general(*shape), units(shape[1], bits=900)
    q, r = linalg.qr(a * scale)
    assert ratios.qr(a, q, r / scale) < THRESHOLD


@every_path
def test_a_column_that_is_nearly_reduced_already_does_not_cancel(shape):
    for below in (1e-9, 1e-170):
        assert_factors(np.eye(*shape) + below * gaussian(*shape))


def test_factors_have_lapacks_signs(order):
    for shape in SHAPES:
        assert_like_numpy("qr", general(*shape, order=order))


@pytest.mark.parametrize("shape", SHORT_SHAPES, ids=str)
@pytest.mark.parametrize("mode", MODES)
def test_every_mode_is_numpys(shape, mode, dtype):
    assert_like_numpy("qr", general(*shape, dtype=dtype), mode=mode)


@pytest.mark.parametrize("shape", TALL_SHAPES, ids=str)
@pytest.mark.parametrize("mode", ["r", "raw"])
def test_tall_matrices_have_lapacks_triangle_and_reflectors(shape, mode):
    assert_like_numpy("qr", general(*shape), mode)


@every_path
@pytest.mark.parametrize("family", ["diagonal", "upper"])
@pytest.mark.parametrize("mode", ["reduced", "r", "raw"])
def test_a_column_with_nothing_below_the_diagonal_is_not_reflected(shape, family, mode):
    assert_like_numpy("qr", general(*shape, family), mode)


@pytest.mark.parametrize("shape", SHORT_SHAPES, ids=str)
def test_zeros_on_the_diagonal_take_lapacks_signs(shape):
    assert_like_numpy("qr", np.eye(*shape)[::-1])
    assert_like_numpy("qr", with_zero_column(*shape, "first"), "r")


@pytest.mark.parametrize("shape", [(7, 4), (4, 7), (60, 40)], ids=str)
def test_the_raw_reflectors_reduce_a_to_r(shape):
    a = general(*shape)
    packed, taus = linalg.qr(a, "raw")
    for k, tau in enumerate(taus):
        v = np.r_[np.zeros(k), 1, packed[k, k + 1 :]]
        a -= tau * np.outer(v, v @ a)
    assert_allclose(a, np.triu(packed.T), rtol=0, atol=1e-14)


@pytest.mark.parametrize("shape", [(5, 3), (3, 5), (40, 20), (2, 5, 3)], ids=str)
@pytest.mark.parametrize("mode", ["full", "f", "economic", "e"])
def test_deprecated_modes_warn_at_the_caller_and_still_work(shape, mode):
    results = []
    for caller in (call,) if NUMPY_2_6 else (call, call_numpy):  # it has removed these modes
        with pytest.warns(DeprecationWarning, match="option is deprecated") as caught:
            results.append(caller("qr", gaussian(*shape), mode))
        assert [warning.filename for warning in caught] == [caller.__code__.co_filename]
    if NUMPY_2_6 and mode in ("full", "f"):
        results.append(np.linalg.qr(gaussian(*shape)))
    elif NUMPY_2_6:
        results.append(np.linalg.qr(gaussian(*shape), "raw")[0].mT)
    assert_close(*results)


@pytest.mark.parametrize("shape", [(0, 0), (3, 0), (0, 3), (2, 3, 0), (0, 3, 2)], ids=str)
@pytest.mark.parametrize("mode", MODES)
def test_empty_matrices_in_every_mode(shape, mode):
    assert_like_numpy("qr", np.empty(shape), mode)


@pytest.mark.parametrize("shape", [(4, 4), (7, 3), (3, 7), (30, 20)], ids=str)
@pytest.mark.parametrize("mode", MODES)
def test_stacks_in_every_mode(shape, mode):
    assert_like_numpy("qr", gaussian(2, 9, *shape), mode)
