"""Generalized eigenproblems, subsets, bases and the polar form."""

import tracemalloc

import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_array_equal
from scipy.linalg import LinAlgError

from gramian.scipy import linalg
from support import ratios
from support.calls import assert_close, assert_same_bits, member
from support.matrices import gaussian, general, of_rank, with_eigenvalues, with_spectrum
from support.ratios import THRESHOLD

every_type = pytest.mark.parametrize("kind", [1, 2, 3])


def pencil(n, stack=(), dtype="float64"):
    g = gaussian(*stack, n, n, seed=5)
    return (g + g.mT).astype(dtype), with_eigenvalues(np.geomspace(3, 1, n), stack).astype(dtype)


@every_type
@pytest.mark.parametrize("lower", [True, False])
@pytest.mark.parametrize("n", [1, 3, 9, 70])
def test_generalized_problems(kind, lower, n, dtype):
    a, b = pencil(n, dtype=dtype)
    given = [(np.tril if lower else np.triu)(x) for x in (a, b)]
    w, v = linalg.eigh(*given, type=kind, lower=lower)
    left, right = {1: (a @ v, b @ v), 2: (a @ b @ v, v), 3: (b @ a @ v, v)}[kind]
    assert_close(left, right * w, tolerance=200)
    assert_close(v.T @ (np.linalg.inv(b) if kind == 3 else b) @ v, np.eye(n, dtype=dtype), 200)
    assert (v.max(0) >= -v.min(0)).all()
    assert_close(w, scipy.linalg.eigvalsh(a, b, type=kind))
    assert_close(w, linalg.eigvalsh(*given, type=kind, lower=lower))


@pytest.mark.parametrize("kind", [None, 1, 2, 3])
@pytest.mark.parametrize("n", [5, 40])
def test_a_subset_is_part_of_the_whole(kind, n):
    given, options = (pencil(n), {"type": kind}) if kind else (pencil(n)[:1], {})
    w, v = linalg.eigh(*given, **options)
    between = (w[1:] + w[:-1]) / 2
    for subset in {"subset_by_index": np.array([1, 3])}, {"subset_by_value": between[[0, 3]]}:
        assert_close(linalg.eigh(*given, **options, **subset), (w[1:4], v[:, 1:4]), 1e5)
        assert_close(linalg.eigvalsh(*given, **options, **subset), w[1:4])
    none = linalg.eigh(*given, **options, subset_by_value=(1e9, np.inf))
    assert_close(none, (w[:0], v[:, :0]))


def test_an_interval_is_open_below_and_closed_above():
    assert_array_equal(linalg.eigvalsh(np.diag([1.0, 2, 3]), subset_by_value=(1, 2)), [2])


@every_type
def test_generalized_stacks_broadcast_and_keep_their_bits(kind, dtype):
    for n in 3, 12:
        (a, _), (_, b) = pencil(n, (2, 1), dtype), pencil(n, (3,), dtype)
        together = linalg.eigh(a, b, type=kind)
        assert_same_bits(member(together, (1, 2)), linalg.eigh(a[1, 0], b[2], type=kind))


@pytest.mark.parametrize("codes", ["ff", "fd", "df", "hh", "ll", "fl"])
def test_a_and_b_are_promoted_as_in_scipy(codes):
    a, b = (np.round(9 * x).astype(code) for x, code in zip(pencil(4), codes, strict=True))
    assert_close(linalg.eigvalsh(a, b), scipy.linalg.eigvalsh(a, b))


def test_an_empty_pencil():
    empty = np.zeros((0, 0))
    assert_close(linalg.eigh(empty, empty), scipy.linalg.eigh(empty, empty))


def test_what_is_wrong_with_b_is_named():
    a, b = pencil(3, (4,))
    b[2, 1, 1] = -1
    with pytest.raises(LinAlgError, match="order 2 of B of matrix 2 is not positive definite"):
        linalg.eigh(a, b)
    for wrong, words in (b[0, 0], "square"), (np.eye(2), "wrong b"), (b[:3], "broadcast"):
        with pytest.raises(ValueError, match=words):
            linalg.eigh(a, wrong)
    with pytest.raises(ValueError, match="type"):
        linalg.eigh(a[0], b[0], type=4)


@every_type
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_non_finite_pencil_is_an_error(kind, value):
    for n, which in (3, 0), (3, 1), (40, 0), (40, 1):
        for place in (0, 0), (-1, -1), (-1, 0), (0, -1):
            given = pencil(n)
            given[which][place] = value
            with pytest.raises(ValueError, match="infs or NaNs"):
                linalg.eigh(*given, type=kind)
            if place != (0, -1):
                with pytest.raises(LinAlgError):
                    linalg.eigh(*given, type=kind, check_finite=False)


@pytest.mark.parametrize(
    "name", ["eigh", "eigvalsh", "pinvh", "svd", "svdvals", "pinv", "null_space"]
)
def test_without_check_finite_infinity_is_still_an_error(name):
    with pytest.raises(LinAlgError, match="NaN or infinity"):
        getattr(linalg, name)([[np.inf, 0], [0, 2]], check_finite=False)


@pytest.mark.parametrize("shape", [(4, 4), (7, 5), (5, 7), (60, 20), (20, 60)], ids=str)
def test_bases_and_pseudoinverses_below_full_rank(shape, dtype):
    a = of_rank(*shape, 3).astype(dtype)
    span, null = linalg.orth(a), linalg.null_space(a)
    assert (span.shape, null.shape) == ((shape[0], 3), (shape[1], shape[1] - 3))
    assert max(ratios.orthogonality(span), ratios.orthogonality(null)) < THRESHOLD
    assert_close((span @ (span.T @ a), a @ null), (a, np.zeros((len(a), null.shape[1]), dtype)), 50)
    inverse, rank = linalg.pinv(a, return_rank=True)
    assert rank == 3
    assert_close(inverse, scipy.linalg.pinv(a), 50)


def test_pinvh_cuts_by_magnitude():
    a = with_eigenvalues(np.array([-4, -1e-9, 0, 1e-9, 1]))
    inverse, rank = linalg.pinvh(a, rtol=1e-6, return_rank=True)
    assert rank == 2
    assert_close(inverse, with_eigenvalues(np.array([-0.25, 0, 0, 0, 1])))


def test_the_null_space_of_a_tall_matrix_takes_little_memory():
    a = of_rank(3000, 4, 3)
    tracemalloc.start()
    linalg.null_space(a)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * a.nbytes


def test_a_stack_must_agree_on_the_shape_of_its_results():
    a = np.stack([np.eye(3), np.diag([1.0, 1, 0])])
    for function in linalg.orth, linalg.null_space:
        with pytest.raises(ValueError, match="rank varies from 2 to 3"):
            function(a)
    with pytest.raises(ValueError, match="interval varies from 2 to 3"):
        linalg.eigh(a, subset_by_value=(0.5, 2))


@pytest.mark.parametrize("side", ["right", "left"])
@pytest.mark.parametrize("shape", [(3, 3), (7, 4), (4, 7), (40, 40), (50, 12)], ids=str)
def test_polar(shape, side, dtype):
    for a in general(*shape, dtype=dtype), with_spectrum(*shape, np.ones(2)).astype(dtype):
        u, p = linalg.polar(a, side)
        assert ratios.orthogonality(u if shape[0] >= shape[1] else u.T) < THRESHOLD
        assert_close((u @ p if side == "right" else p @ u, p.T), (a, p), 50)
        assert np.linalg.eigvalsh(p)[0] > -50 * np.finfo(dtype).eps
