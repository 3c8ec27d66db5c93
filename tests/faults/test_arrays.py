"""Any view of any numbers gives the right answer or a clear error, and is left as it was."""

import warnings
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.linalg import LinAlgError
from scipy.linalg import LinAlgWarning

from gramian import linalg, linear_model
from gramian.scipy import linalg as scipy_linalg
from support.matrices import gaussian
from support.model_table import MODELS, solution

TYPES = ("f8", "f4", ">f8", ">f4", "i8", "i4", "i2", "u1", "?")
SIZES = st.integers(0, 9) | st.sampled_from([15, 16, 17, 31, 32, 33, 49, 70])
SLACK = 30

faces = pytest.mark.parametrize("face", [linalg, scipy_linalg], ids=["numpy", "scipy"])


@dataclass
class View:
    """An array whose entries are `plain`, which is of ordinary size, times 2^exponent."""

    array: np.ndarray
    exponent: int

    @property
    def plain(self):
        return np.ldexp(self.array.astype(np.float64), -self.exponent)


@st.composite
def views(draw, shape, extreme=True):
    """Axes in any order and direction, with gaps, overlapping or repeated, at any address."""
    dtype = np.dtype(draw(st.sampled_from(TYPES)))
    steps, span = [0] * len(shape), draw(st.sampled_from([1, 1, 2, 3]))
    for axis in draw(st.permutations(range(len(shape)))):
        kind = draw(st.sampled_from(["next"] * 6 + ["padded"] * 2 + ["overlapping", "repeated"]))
        step = {"next": span, "padded": span + 5, "overlapping": 1, "repeated": 0}[kind]
        steps[axis] = step * draw(st.sampled_from([1, 1, -1]))
        span += step * max(shape[axis] - 1, 0)

    entries = np.random.default_rng(draw(st.integers(0, 2**16))).uniform(-1, 1, span)
    exponent = 0
    if dtype.kind != "f":
        entries = entries > 0 if dtype.kind == "b" else np.rint(50 * entries + 50)
    elif extreme:
        limits = np.finfo(dtype)
        ends = limits.minexp - 12, limits.minexp, limits.minexp // 2, limits.maxexp // 2
        exponent = draw(st.sampled_from([0] * 5 + [*ends, limits.maxexp - 12, limits.maxexp - 1]))
    shift = draw(st.sampled_from([0, 0, 0, 1, 4, 8]))
    memory = bytearray(shift) + np.ldexp(entries * 1.0, exponent).astype(dtype).tobytes()
    first = sum(-step * max(n - 1, 0) for step, n in zip(steps, shape, strict=True) if step < 0)
    strides = [step * dtype.itemsize for step in steps]
    array = np.ndarray(shape, dtype, memory, shift + first * dtype.itemsize, strides)
    array.flags.writeable = draw(st.booleans())
    return View(array, exponent)


@st.composite
def systems(draw, square=True):
    """A matrix or a stack, and right-hand sides, which may be a part of it."""
    stack = draw(st.sampled_from([(), (), (), (1,), (3,), (2, 5), (0,)]))
    m = draw(SIZES)
    a = draw(views((*stack, m, m if square else draw(SIZES))))
    if draw(st.integers(0, 3)) == 0:
        part = draw(st.sampled_from([np.s_[...], np.s_[..., :1], np.s_[..., ::-1, ::2]]))
        return a, View(a.array[part], a.exponent)
    return a, draw(views((*draw(st.sampled_from([(), stack])), m, draw(st.integers(0, 5)))))


def norm(x):
    return np.abs(x).sum(axis=(-2, -1), keepdims=True) / max(min(x.shape[-2:]), 1) ** 0.5


def unscaled(result, exponent):
    """The result in plain units, and the least error that its own type's underflow leaves."""
    grain = np.ldexp(float(np.finfo(result.dtype).smallest_subnormal), -exponent)
    return np.ldexp(result.astype(np.float64), -exponent), grain


def may_overflow(size, exponent, dtype):
    return size > 0 and np.log2(size) + exponent > np.finfo(dtype).maxexp - 4


def outcome(function, *arguments, **options):
    """The result, or None if it was refused or doubted. No argument may change."""
    before = [x.array.tobytes() for x in arguments]
    with warnings.catch_warnings(action="error"):
        try:
            result = function(*(x.array for x in arguments), **options)
        except (LinAlgError, LinAlgWarning):
            result = None
    assert [x.array.tobytes() for x in arguments] == before
    return result


def condition(a):
    return np.linalg.cond(a).max(initial=1) if a.size else 1


def assert_solves(a, b, x):
    if x is None:
        assert condition(a.plain) > 1e5
        return
    with np.errstate(all="ignore"):
        exponent, eps = b.exponent - a.exponent, np.finfo(x.dtype).eps
        if not np.isfinite(x).all():
            size = np.abs(np.linalg.pinv(a.plain) @ b.plain).max()
            assert may_overflow(size, exponent, x.dtype)
            return
        found, grain = unscaled(x, exponent)
        allowed = SLACK * norm(a.plain) * (eps * norm(found) + grain * found.shape[-2])
        assert (np.abs(b.plain - a.plain @ found) <= allowed).all()


@faces
@given(systems())
def test_solve(face, system):
    assert_solves(*system, outcome(face.solve, *system))


@faces
@given(systems())
def test_inv(face, system):
    a, _ = system
    assert_solves(a, View(np.eye(a.array.shape[-1]), 0), outcome(face.inv, a))


@given(systems())
def test_slogdet(system):
    a, _ = system
    sign, logarithm = outcome(linalg.slogdet, a)
    n = a.array.shape[-1]
    assert not np.isnan(logarithm).any()
    if condition(a.plain) < 1e5:
        expected = np.linalg.slogdet(a.plain)
        np.testing.assert_array_equal(sign, expected.sign)
        shifted = expected.logabsdet + n * a.exponent * np.log(2)
        np.testing.assert_allclose(logarithm, shifted, rtol=1e-6, atol=1e-6)


def assert_product(a, left, right, exponents):
    """A = left right, where each factor has its own power of two."""
    eps, size = np.finfo(right.dtype).eps, norm(a.plain)
    if not (np.isfinite(left).all() and np.isfinite(right).all()):
        assert may_overflow(size.max(), a.exponent, right.dtype)
        return
    grain = unscaled(np.zeros(0, right.dtype), a.exponent)[1]  # Steps underflow as A itself does.
    (left, _), (right, _) = map(unscaled, (left, right), exponents)
    allowed = SLACK * (eps * size + grain * max(a.array.shape[-2:]))
    assert (np.abs(a.plain - left @ right) <= allowed).all()


@faces
@given(systems(square=False), st.booleans())
def test_qr(face, system, complete):
    a, _ = system
    modes = ("reduced", "complete") if face is linalg else ("economic", "full")
    q, r = outcome(face.qr, a, mode=modes[complete])
    assert_product(a, q, r, (0, a.exponent))
    if np.isfinite(r).all():
        assert (r == np.triu(r)).all()
        assert (np.abs(q.mT @ q - np.eye(q.shape[-1])) < 1e-4).all()


@faces
def test_qr_loses_only_the_last_bits_of_denormal_numbers(face, dtype):
    exponent = np.finfo(dtype).minexp - 12
    for shape in [(2, 2), (40, 9)]:
        a = View(np.ldexp(gaussian(*shape), exponent).astype(dtype), exponent)
        assert_product(a, *outcome(face.qr, a), (0, exponent))


@given(systems(square=False))
def test_lu(system):
    a, _ = system
    assert_product(a, *outcome(scipy_linalg.lu, a, permute_l=True), (0, a.exponent))


@faces
@given(systems())
def test_cholesky(face, system):
    a, _ = system
    index = np.arange(a.array.shape[-1])
    if a.array.flags.writeable and a.array.dtype.kind == "f":  # Make most of them definite.
        with np.errstate(under="ignore"):
            a.array[...] = a.array / (len(index) + 1)
            a.array[..., index, index] = np.ldexp(0.99, a.exponent)
    lower = outcome(face.cholesky, a, **({} if face is linalg else {"lower": True}))
    symmetric = View(np.tril(a.array) + np.tril(a.array, -1).mT, a.exponent)
    if lower is None:
        assert np.linalg.eigvalsh(symmetric.plain).min() < 1e-3
    else:
        half = a.exponent // 2
        assert_product(symmetric, lower, lower.mT, (half, a.exponent - half))


def assert_decomposes(a, u, values, vt):
    """A = U diag(values) Vᵀ, where only the values may overflow."""
    for vectors in u, vt.mT:
        assert (np.abs(vectors.mT @ vectors - np.eye(vectors.shape[-1])) < 1e-4).all()
    k = values.shape[-1]
    diagonal = np.where(np.eye(k, dtype=bool), values[..., None], 0)
    with np.errstate(all="ignore"):
        assert_product(a, u[..., :k], diagonal @ vt[..., :k, :], (0, a.exponent))


@faces
@given(systems(square=False), st.booleans())
def test_svd(face, system, full):
    a, _ = system
    assert_decomposes(a, *outcome(face.svd, a, full_matrices=full))


@faces
@given(systems())
def test_eigh(face, system):
    a, _ = system
    w, v = outcome(face.eigh, a)
    assert_decomposes(View(np.tril(a.array) + np.tril(a.array, -1).mT, a.exponent), v, w, v.mT)


@faces
@given(st.data(), SIZES.filter(bool), SIZES.filter(bool), st.booleans())
def test_lstsq(face, data, m, n, aliased):
    a = data.draw(views((m, n)))
    b = View(a.array[::-1, :2], a.exponent) if aliased else data.draw(views((m, 2)))
    x = outcome(face.lstsq, a, b)[0]
    exponent, eps = b.exponent - a.exponent, np.finfo(x.dtype).eps
    if not np.isfinite(x).all():
        size = np.abs(np.linalg.pinv(a.plain) @ b.plain).max()
        is_b_too_long = may_overflow(norm(b.plain).max(), b.exponent, np.float64)
        assert is_b_too_long or may_overflow(size, exponent, x.dtype)
        return
    with np.errstate(all="ignore"):
        found, grain = unscaled(x, exponent)
        size = norm(a.plain)
        allowed = SLACK * size * (eps * (size * norm(found) + norm(b.plain)) + size * grain * n)
        assert (np.abs(a.plain.T @ (b.plain - a.plain @ found)) <= allowed).all()


@given(st.integers(1, 40), st.sampled_from(["same", "columns", "reversed"]), st.booleans())
def test_an_argument_that_may_be_overwritten_may_also_be_the_other(n, part, triangular):
    a = np.asfortranarray(np.random.default_rng(n).random((n, n)) + n * np.eye(n))
    b = {"same": a, "columns": a[:, : (n + 1) // 2], "reversed": a[::-1]}[part]
    expected = np.linalg.solve(np.triu(a) if triangular else a, b)
    if triangular:
        x = scipy_linalg.solve_triangular(a, b, overwrite_b=True)
    else:
        x = scipy_linalg.solve(a, b, overwrite_a=True, overwrite_b=True)
    np.testing.assert_allclose(x, expected, atol=1e-12)


@pytest.mark.parametrize("model", MODELS, ids=lambda model: model.name)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.filterwarnings("ignore:overflow encountered in cast")  # Of float32 singular values.
def test_a_model_fits_a_view_as_it_fits_a_copy_or_says_why_not(model):
    @settings(max_examples=settings().max_examples // 5)
    @given(st.data(), st.integers(12, 40), st.integers(1, 9))
    def check(data, rows, columns):
        x = data.draw(views((rows, columns))).array
        y = np.resize(np.unique(model.data(np.random.default_rng(0))[1])[:2], rows)
        before, plain = x.tobytes(), np.ascontiguousarray(x, x.dtype.newbyteorder("="))
        try:
            expected = model.fit(plain, y)
        except ValueError:
            with pytest.raises(ValueError, match=r"too (large|small) to square|diverged"):
                model.fit(x, y)
            return
        fitted = model.fit(x, y)
        assert x.tobytes() == before
        assert np.isfinite(np.hstack(solution(fitted))).all()
        with np.errstate(all="ignore"):  # The norm of the coefficients can overflow.
            values = [model.objective(solution(f), plain * 1.0, y) for f in (fitted, expected)]
        assert values[0] == pytest.approx(values[1], rel=model.slack, abs=1e-6, nan_ok=True)

    check()


def test_coefficients_that_overflow_are_an_error():
    with pytest.raises(ValueError, match="overflow"):
        linear_model.LinearRegression().fit(np.ldexp(gaussian(12, 1), -1034), np.arange(12))
