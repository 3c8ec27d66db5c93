import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gramian.factor import solution_set
from support.matrices import gaussian, kahan, of_rank, units

ECHELON = np.array([[1.0, 2, 1, -3], [0, 0, 1, 2], [0, 0, 0, 0]])
CHAIN = np.eye(6) + np.eye(6, k=1)
BLOCKS = np.array([[1.0, 0], [0, 1], [0, 1]])
PROBLEMS = [
    (ECHELON, [3, 2, 0], "many", 2),
    (ECHELON, [3, 2, 1e-30], "none", 2),
    (CHAIN, np.ones(6), "one", 6),
    (BLOCKS, [1e20, 1, 1], "one", 2),
    (BLOCKS, [1e20, 1, 2], "none", 2),
    (of_rank(9, 7, 4), of_rank(9, 7, 4) @ gaussian(7), "many", 4),
    (of_rank(9, 7, 4), of_rank(9, 7, 4) @ gaussian(7) + 1e-9, "none", 4),
    (of_rank(4, 9, 4), np.zeros(4), "many", 4),
    (of_rank(40, 3, 3), of_rank(40, 3, 3) @ gaussian(3), "one", 3),
    (np.zeros((2, 3)), [0, 0], "many", 0),
    (np.zeros((2, 0)), [0, 1], "none", 0),
    (np.zeros((0, 2)), [], "many", 0),
    (np.zeros((0, 0)), [], "one", 0),
]


@pytest.mark.parametrize(("a", "b", "kind", "rank"), PROBLEMS)
@pytest.mark.parametrize("bits", [0, 40, 300])
def test_the_answer_does_not_depend_on_units(a, b, kind, rank, bits):
    m, n = a.shape
    rows, columns = 1.1 * units(m, bits=bits), 1.7 * units(n, seed=1, bits=bits)
    found = solution_set(rows[:, None] * a * columns, rows * b)
    assert (found.kind, found.rank) == (kind, rank)
    assert_array_equal(found.null_basis[found.free], np.eye(n - rank))
    assert_allclose(a @ (columns[:, None] * found.null_basis / columns[found.free]), 0, atol=1e-13)
    if kind == "none":
        assert found.point is None
    else:
        assert_allclose(a @ (columns * found.point), b, atol=1e-13)
        assert not found.point[found.free].any()


def test_entries_that_are_tiny_by_nature_do_not_lower_the_rank():
    t = np.arange(25.0)
    a = np.exp(-((t[:, None] - t) ** 2))
    assert_allclose(solution_set(a, a @ t).point, t, atol=1e-12)


def test_a_dependence_that_pivoting_misses():
    a = np.linalg.qr(gaussian(120, 120))[0] @ kahan(120)
    found = solution_set(a, np.zeros(120))
    assert found.rank == 119
    assert_allclose(a @ found.null_basis, 0, atol=1e-12)


def test_the_tolerance_is_that_of_the_data():
    a = of_rank(6, 5, 3)
    b = a @ gaussian(5)
    single = solution_set(a.astype("f4"), b.astype("f4"))
    assert (single.kind, single.rank, single.point.dtype) == ("many", 3, "f4")
    assert solution_set(a.round(9), b.round(9)).kind == "none"
    assert solution_set(a.round(9), b.round(9), 1e-6).rank == 3


def test_errors_name_the_cause():
    with pytest.raises(ValueError, match=r"b needs shape \(3,\)"):
        solution_set(ECHELON, [1, 2])
    with pytest.raises(ValueError, match="b holds NaN"):
        solution_set(ECHELON, [1, 2, np.nan])
