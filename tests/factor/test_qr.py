import copy
import pickle

import numpy as np
import pytest
from numpy.linalg import LinAlgError
from numpy.testing import assert_allclose

from gramian.factor import QR
from support import ratios
from support.matrices import gaussian, general, units


def grown(a, cuts):
    first, *rest = np.split(a, cuts)
    qr = QR(first)
    for rows in rest:
        qr.append_rows(rows)
    return qr


@pytest.mark.parametrize("shape", [(1, 1), (9, 4), (4, 9), (7, 7), (150, 37), (90, 90), (60, 100)])
@pytest.mark.parametrize("cuts", [[], [0], [1, 2, 3], [2, 2, 5], [3, 40, 41, 80]])
def test_rows_at_once_or_in_batches_give_a_qr_that_solves(shape, cuts, dtype):
    a, (m, n) = general(*shape, dtype=dtype), shape
    qr, close = grown(a, cuts), {"atol": 300 * np.finfo(dtype).eps}
    assert (qr.shape, qr.r.dtype, qr.q.dtype) == (shape, dtype, dtype)
    assert ratios.qr(a, qr.q, qr.r) < ratios.THRESHOLD

    inverse, b, c = np.linalg.pinv(a.astype(float)), gaussian(m, 2), gaussian(n)
    assert_allclose(qr.solve(b), inverse @ b, **close)
    assert_allclose(qr.solve(c, transposed=True), inverse.T @ c, **close)
    assert_allclose(qr.inverse(), inverse, **close)
    assert 0.01 < qr.rcond() < 1.001
    if m == n:
        assert_allclose(qr.slogdet(), np.linalg.slogdet(a), **close)

    square = qr.apply_q(np.eye(m, dtype=dtype), complete=True)
    assert ratios.orthogonality(square) < ratios.THRESHOLD
    assert_allclose(qr.apply_q(b, transposed=True, complete=True), square.T @ b, **close)
    assert_allclose(qr.apply_q(b, transposed=True), qr.q.T @ b, **close)
    assert_allclose(qr.apply_q(qr.r), a, **close)


def test_r_has_lapacks_signs():
    a = gaussian(8, 5)
    assert_allclose(QR(a).r, np.linalg.qr(a, "r"))


def test_single_rows_do_not_each_keep_a_triangle():
    a = gaussian(200, 30)
    assert len(pickle.dumps(grown(a, range(1, 200)))) < 3 * a.nbytes


def test_the_units_of_columns_do_not_matter():
    a, scales, x = general(30, 6), units(6), gaussian(6)
    assert_allclose(QR(a * scales).solve(a @ x) * scales, x)


def test_a_wide_system_in_any_units():
    a, b, rows = general(4, 9), gaussian(4), units(4)
    assert_allclose(QR(rows[:, None] * a).solve(rows * b), np.linalg.pinv(a) @ b)
    a = np.array([[1e12, 1e-6, 2e-6], [1e12, 3e-6, 1e-6]])
    assert_allclose(QR(a).solve([0, 5e-6]), [0, 2, -1], atol=1e-12)


def test_new_rows_can_complete_the_rank():
    qr = QR([[1, 0], [2, 0], [3, 0]])
    assert qr.rcond() == 0
    with pytest.raises(LinAlgError, match="lstsq"):
        qr.solve([1, 2, 3])
    assert_allclose(qr.append_rows([0, 1]).solve([1, 2, 3, 4]), [1, 4])


def test_determinants_of_singular_and_rectangular_matrices():
    assert QR(np.ones((2, 2))).slogdet() == (0, -np.inf)
    with pytest.raises(LinAlgError, match="square"):
        QR(np.ones((3, 2))).slogdet()


@pytest.mark.parametrize("rows", [[1, np.nan], [1, 2, 3], np.full((9, 2), 1e308)])
def test_a_failed_append_leaves_the_object_as_it_was(rows):
    qr = QR(gaussian(3, 2)).append_rows([1, 2])
    before = pickle.dumps(qr)
    with pytest.raises(ValueError, match=r"NaN|2 columns"):
        qr.append_rows(rows)
    assert pickle.dumps(qr) == before


def test_appending_touches_no_copy_and_keeps_no_array_of_the_callers():
    qr, row = QR(np.eye(2)), np.ones(2)
    twin = copy.copy(qr)
    qr.append_rows(row)
    row[:] = np.nan
    assert twin.shape == (2, 2)
    assert_allclose(qr.append_rows([1, 2]).solve([1, 1, 2, 3]), 1)
