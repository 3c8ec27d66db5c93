"""What every factorization must do."""

import copy
import pickle
import warnings

import numpy as np
import pytest
from numpy.linalg import LinAlgError
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import LinAlgWarning

from gramian.factor import LU, QR, Cholesky, Diagonal, Woodbury
from support import ratios
from support.matrices import DEFINITE_FAMILIES, definite, gaussian, general, hilbert, units
from support.process import run_python


def woodbury(a):
    """`a` as a base plus a term of rank 2 that has its scale."""
    roots = np.sqrt(np.abs(np.diagonal(a)))[:, None] / 8
    u, v = (roots * gaussian(len(a), 2, dtype=roots.dtype, seed=seed) for seed in (1, 2))
    return Woodbury(a - u @ v.T, u, v)


@pytest.fixture(params=[LU, Cholesky, QR, woodbury])
def factor(request):
    return request.param


def matrix_for(factor, n, family="well conditioned", dtype=np.float64):
    return definite(n, family, dtype) if factor is Cholesky else general(n, n, family, dtype)


@pytest.mark.parametrize("family", DEFINITE_FAMILIES[:-1])
@pytest.mark.parametrize("n", [1, 2, 5, 50, 131])
def test_solves_inverses_and_estimates_are_accurate(factor, n, family, dtype):
    a = matrix_for(factor, n, family, dtype)
    f, b = factor(a), a @ gaussian(n, 3, dtype=dtype)
    assert (f.shape, f.dtype, f.solve(b).dtype) == ((n, n), dtype, dtype)
    assert ratios.solution(a, b, f.solve(b)) < ratios.THRESHOLD
    assert ratios.solution(a.T, b, f.solve(b, transposed=True)) < ratios.THRESHOLD
    assert ratios.inverse(a.T, f.inverse().T) < ratios.THRESHOLD
    wide = a.astype(np.float64)
    assert 0.9 < f.rcond() * np.linalg.cond(wide, 1) < 10
    assert_allclose(f.slogdet(), np.linalg.slogdet(wide), atol=n * np.finfo(dtype).eps ** 0.5)


@pytest.mark.parametrize("shape", [(4,), (4, 0), (4, 1), (2, 3, 4, 2), (0, 4, 2)])
def test_right_hand_sides_keep_their_shape(factor, shape):
    a, b = matrix_for(factor, 4), gaussian(*shape)
    assert_allclose(factor(a).solve(b), np.linalg.solve(a, b), atol=1e-13, strict=True)


def test_an_empty_matrix(factor):
    f = factor(np.zeros((0, 0)))
    assert (f.solve(np.zeros(0)).shape, f.inverse().shape) == ((0,), (0, 0))
    assert (f.det(), f.rcond()) == (1, 1)


def test_a_numerically_singular_matrix_warns_on_every_solve_and_nowhere_else(factor):
    f = factor(hilbert(12))
    assert f.rcond() < 1e-15
    assert np.isfinite(f.slogdet().logabsdet)
    for call in (f.inverse, lambda: f.solve(np.ones(12)), pickle.loads(pickle.dumps(f)).inverse):
        with pytest.warns(LinAlgWarning, match="rcond") as caught:
            call()
        assert [warning.filename for warning in caught] == [__file__]


def test_units_cost_no_digits_and_draw_no_warning(factor):
    core, rows = matrix_for(factor, 9), units(9, bits=100)
    columns = rows if factor in (Cholesky, woodbury) else units(9, seed=1, bits=100)
    f, b = factor(rows[:, None] * core * columns), gaussian(9)
    assert_allclose(f.solve(rows * b) * columns, np.linalg.solve(core, b), atol=1e-12)
    x = f.solve(columns * b, transposed=True)
    assert_allclose(x * rows, np.linalg.solve(core.T, b), atol=1e-12)
    assert_allclose(f.det(), np.linalg.det(core), rtol=1e-11)


def test_nan_in_a_right_hand_side_stays_in_its_column(factor):
    a, b = matrix_for(factor, 4), gaussian(4, 2)
    b[1, 0] = np.nan
    x = factor(a).solve(b)
    assert np.isnan(x[:, 0]).any()
    assert_allclose(a @ x[:, 1], b[:, 1])


@pytest.mark.parametrize("factor", [LU, Cholesky, QR])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("place", [(0, 0), (2, 0), (2, 2)])
def test_a_matrix_that_is_not_finite_is_refused(factor, bad, place):
    a = np.eye(3)
    a[place] = bad
    with pytest.raises(ValueError, match="a holds NaN or infinity"):
        factor(a)


@pytest.mark.parametrize("factor", [LU, Cholesky, QR])
def test_errors_name_the_cause(factor):
    with pytest.raises(TypeError, match="a is complex"):
        factor(np.eye(2) * 1j)
    with pytest.raises(TypeError, match="b is complex"):
        factor(np.eye(2)).solve([1j, 0])
    with pytest.raises(LinAlgError, match=r"one matrix.*\(2, 2, 2\)"):
        factor(np.ones((2, 2, 2)))
    with pytest.raises(ValueError, match=r"2 rows.*\(3,\)"):
        factor(np.eye(2)).solve(np.ones(3))
    with pytest.raises(LinAlgError, match=r"Singular|not positive definite"):
        factor(np.ones((2, 2))).solve(np.ones(2))


@pytest.mark.parametrize("factor", [LU, Cholesky, QR])
def test_the_same_matrix_however_it_arrives(factor):
    a = np.array([[4, 1, 0], [1, 5, 2], [0, 2, 6]])
    strided = np.repeat(a, 2, axis=1).astype(float)[:, ::2]
    for form in (a.tolist(), a.astype("u1"), a.astype(">f8"), np.asfortranarray(a), strided):
        assert_allclose(factor(form).solve([5, 8, 8]), 1)


def test_the_callers_array_is_neither_changed_nor_kept(factor, order):
    a = np.array(matrix_for(factor, 5), order=order)
    before, f = a.copy(), factor(a)
    assert_array_equal(a, before)
    a[:] = np.nan
    assert_allclose(f.inverse() @ before, np.eye(5), atol=1e-13)


def test_pickles_and_copies_give_the_same_bits_and_hold_no_caches(factor):
    f = factor(matrix_for(factor, 6))
    fresh, inverse, _ = pickle.dumps(f), f.inverse(), f.rcond()
    assert pickle.dumps(f) == fresh
    assert b"gramian.factor." not in fresh
    for twin in (pickle.loads(fresh), copy.copy(f), copy.deepcopy(f)):
        assert_array_equal(twin.inverse(), inverse)


def restored(kind, **state):
    f = kind.__new__(kind)
    f.__setstate__(state)
    return f


def test_format_1_is_read_forever():
    """Never edit these states: users hold pickles like them."""
    array = np.array
    lu = {"packed": array([[4.0, 4], [0.25, 1]]), "swaps": array([1, 1], "i4"), "method": "lu"}
    lu |= {"rcond": 1 / 12, "scaled_rcond": None, "matrix": None}
    cholesky = {"upper": array([[3.0, 1], [0, 2]], ">f8"), "sizes": array([3, 5**0.5])}
    stages = [[array([[-5.0], [0.5]]), array([1.6])], [array([[-13.0], [-0.2]]), array([25 / 13])]]
    qr = {"stages": stages, "recent": array([[12.0]]), "matrix": None}
    base = restored(Diagonal, format=1, entries=array([1.0, 2]))
    changed = {"base": base, "u": array([[1.0], [2]]), "v": array([[3.0], [0]])}
    for kind, state, a in [
        (LU, lu, [[1, 2], [4, 4]]),
        (Cholesky, cholesky, [[9, 3], [3, 5]]),
        (QR, qr, [[3], [4], [12]]),
        (Woodbury, changed, [[4, 0], [6, 2]]),
    ]:
        assert_allclose(restored(kind, format=1, **state).inverse(), np.linalg.pinv(a), atol=1e-14)


def test_a_newer_format_is_refused():
    with pytest.raises(ValueError, match=r"format 99 by a newer Gramian"):
        restored(LU, format=99)


def test_the_repr_shows_rcond_once_it_is_known():
    f = Cholesky(np.eye(2, dtype="f4"))
    assert repr(f) == "<Cholesky of a 2 x 2 float32 matrix>"
    f.rcond()
    assert repr(f) == "<Cholesky of a 2 x 2 float32 matrix, rcond 1>"


def test_singular_matrices_are_never_solved_in_silence(rng, dtype):
    warnings.simplefilter("error")
    for m, n in [(3, 2), (3, 3), (2, 3), (8, 8), (300, 3), (4, 60)] * 20:
        rank = min(m, n) - 1
        a = (rng.integers(-9, 10, (m, rank)) @ rng.integers(-9, 10, (rank, n))).astype(dtype)
        for factor in (LU, QR) if m == n else (QR,):
            with pytest.raises((LinAlgError, LinAlgWarning)):
                factor(a).solve(np.ones(m))


def test_without_the_compiled_module_the_error_says_how_to_build_it():
    code = """
        from gramian import factor
        try:
            factor.LU([[1.0]])
        except RuntimeError as error:
            report(str(error))
    """
    assert "pip install" in run_python(code, GRAMIAN_ISA="none")
