import numpy as np
import pytest
from numpy.testing import assert_allclose

from gramian.factor import LU, QR
from support import ratios
from support.matrices import gaussian, units, wilkinson


@pytest.mark.parametrize("n", [1, 3, 40])
@pytest.mark.parametrize("bits", [0, 20])
def test_the_factors_multiply_to_the_permuted_matrix(n, bits, dtype):
    a = (units(n, bits=bits)[:, None] * gaussian(n, n)).astype(dtype)
    lu = LU(a)
    assert lu.method == "lu"
    assert ratios.factorization(a[lu.order], lu.lower, lu.upper) < ratios.THRESHOLD


@pytest.mark.parametrize("bits", [0, 40])
def test_unstable_elimination_gives_way_to_qr(bits):
    core, rows, x = wilkinson(80), units(80, bits=bits), gaussian(80)
    lu = LU(rows[:, None] * core)
    assert_allclose(lu.solve(rows * (core @ x)), x, atol=1e-12)
    assert_allclose(rows * lu.solve(core.T @ x, transposed=True), x, atol=1e-12)
    assert_allclose(lu.slogdet(), (1, 79 * np.log(2)))
    assert bits or (lu.method == "qr" and "QR" in repr(lu))


@pytest.mark.parametrize("factor", [LU, QR])
@pytest.mark.parametrize(("dtype", "size"), [("f8", 1e10), ("f8", 1e200), ("f4", 1e25)])
@pytest.mark.parametrize("rows", [[0, 1], [1, 0]])
def test_rows_at_the_two_ends_of_the_range(factor, dtype, size, rows):
    a = np.array([[2 / size, 1 / size], [size, 3 * size]], dtype)[rows]
    f = factor(a)
    assert_allclose(f.solve(a.sum(axis=1)), 1, rtol=1e-5)
    assert_allclose(abs(f.det()), 5, rtol=1e-5)


def test_a_matrix_with_zeros_and_bad_units_on_both_sides_draws_no_warning():
    core = np.array([[4, 1, 0], [0, 4, 1], [1, 1, 4]])
    rows, columns = np.array([1e20, 1, 1e-10]), np.array([1e20, 1e-20, 1])
    assert_allclose(LU(rows[:, None] * core * columns).solve(rows * core.sum(axis=1)) * columns, 1)
