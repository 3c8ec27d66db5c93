import numpy as np
import pytest
from numpy.linalg import LinAlgError
from numpy.testing import assert_allclose
from scipy.linalg import LinAlgWarning

from gramian.factor import LU, QR, Cholesky, Diagonal, Woodbury
from support import ratios
from support.matrices import definite, gaussian, with_spectrum


def test_a_known_solution_and_determinant():
    m = Woodbury(np.eye(3), [1, 2, 2], [1, 2, 2])
    assert_allclose(m.solve([1, 0, 0]), [0.9, -0.2, -0.2])
    assert m.det() == pytest.approx(10)


@pytest.mark.parametrize("kind", [np.asarray, LU, Cholesky, QR])
@pytest.mark.parametrize("c", [gaussian(3, 3), np.ones((3, 3)), gaussian(3, 2), np.zeros((3, 0))])
def test_any_base_and_any_middle(kind, c, monkeypatch):
    monkeypatch.delattr(Woodbury, "_dense")  # An ordinary problem must not cost O(n³).
    a, u, v = definite(20), gaussian(20, 3), gaussian(20, c.shape[1], seed=1)
    m, full = Woodbury(kind(a), u, v, c), a + u @ c @ v.T
    assert_allclose(m.inverse(), np.linalg.inv(full), atol=1e-11)
    assert_allclose(m.slogdet(), np.linalg.slogdet(full))


def test_changes_on_top_of_changes():
    d, u = np.arange(1.0, 6), gaussian(5, 2)
    m = Woodbury(Woodbury(d, u[:, 0], u[:, 0]), u[:, 1], u[:, 1], 3)
    assert_allclose(m.inverse(), np.linalg.inv(np.diag(d) + u * [1, 3] @ u.T))
    assert repr(m) == "<Woodbury of a 5 x 5 float64 matrix: Diagonal plus rank 2>"


def test_later_changes_to_the_arguments_do_not_reach_it():
    base, u = Cholesky(np.eye(2)), np.ones(2)
    m = Woodbury(base, u, u)
    base.update([5, 0])
    u[:] = 0
    assert_allclose(m.solve([3, 3]), 1)


@pytest.mark.parametrize("smallest", [1e-4, 1e-8, 1e-12, 1e-15, 1e-17])
@pytest.mark.parametrize("k", [1, 3])
def test_an_ill_conditioned_base_costs_no_digits(smallest, k):
    a = with_spectrum(30, 30, np.r_[np.ones(29), smallest])
    u, v, b = gaussian(30, k) / 5, gaussian(30, k, seed=1) / 5, gaussian(30, 2)
    m, full = Woodbury(a, u, v), a + u @ v.T
    assert ratios.solution(full, b, m.solve(b)) < ratios.THRESHOLD
    assert ratios.solution(full.T, b, m.solve(b, transposed=True)) < ratios.THRESHOLD
    assert_allclose(m.slogdet(), np.linalg.slogdet(full), atol=1e-10)


def test_a_capacitance_matrix_that_only_rounding_makes_singular():
    u = np.array([[1.0, 1], [1, 0], [0, 1]])
    d = np.array([1e-30, 1, 1])
    m, full = Woodbury(d, u, u), np.diag(d) + u @ u.T
    assert_allclose(m.inverse(), np.linalg.inv(full))
    assert m.det() == pytest.approx(np.linalg.det(full))


def test_an_exactly_singular_sum():
    m = Woodbury(np.eye(2), [1, 0], [-1, 0])
    assert (m.det(), m.rcond()) == (0, 0)
    with pytest.raises(LinAlgError, match="Singular"):
        m.solve([1, 1])


def test_terms_that_cancel_to_rounding_noise_warn():
    m = Woodbury(Cholesky(np.diag([2.0, 1])), [2, 0], [-1, 0])
    with pytest.warns(LinAlgWarning):
        m.solve([1, 1])


def test_a_diagonal_base_is_never_spelled_out():
    n = 100_000
    d, u, x = np.linspace(1, 2, n), gaussian(n, 2), gaussian(n)
    m = Woodbury(d, u, u)
    assert_allclose(m.solve(d * x + u @ (u.T @ x)), x, atol=1e-9)
    small = np.linalg.slogdet(np.eye(2) + u.T / d @ u)[1]
    assert_allclose(m.slogdet(), (1, np.log(d).sum() + small))


def test_tiny_entries_of_a_diagonal_too_large_to_form():
    d, u, x = np.ones(6000), gaussian(6000, 3), gaussian(6000)
    d[:2] = 1e-40
    m = Woodbury(d, u, u)
    assert_allclose(m.solve(d * x + u @ (u.T @ x)), x, atol=1e-9)
    rest = np.eye(3) + u[2:].T @ u[2:]
    assert_allclose(
        m.det(), np.linalg.det(rest) * np.linalg.det(u[:2] @ np.linalg.inv(rest) @ u[:2].T)
    )
    d[:5] = 1e-40
    with pytest.warns(LinAlgWarning):
        Woodbury(d, u, u).solve(np.ones(6000))


def test_errors_name_the_cause():
    with pytest.raises(ValueError, match="u has 2 columns, but v has 1"):
        Woodbury(np.eye(2), np.eye(2), [1, 1])
    with pytest.raises(ValueError, match="v holds NaN"):
        Woodbury(np.eye(2), [1, 1], [1, np.nan])
    with pytest.raises(LinAlgError, match="base must be square"):
        Woodbury(QR(np.ones((2, 1))), [1, 1], [1, 1])
    with pytest.raises(LinAlgError, match="pivot 1"):
        Diagonal([1, 0])


def test_bad_units_on_both_sides_of_a_matrix_with_zeros_draw_no_warning():
    core = np.array([[4, 1, 0], [0, 4, 1], [1, 1, 4]])
    rows, columns = np.array([1e20, 1, 1e-10]), np.array([1e20, 1e-20, 1])
    m = Woodbury(rows[:, None] * core * columns, rows, columns)
    assert_allclose(m.solve(rows * (core + 1).sum(axis=1)) * columns, 1)
