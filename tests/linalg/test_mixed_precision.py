"""A large float64 solve factors in float32 and refines. It must never be less accurate for it."""

import warnings

import numpy as np
import pytest
from scipy.linalg import LinAlgWarning

import gramian
from gramian.linalg import LinAlgError, solve
from support.calls import assert_same_bits
from support.matrices import gaussian, of_rank, units, wilkinson, with_spectrum

N = 603
MOST_COLUMNS = N // 120  # one more, and float64 does the work
EPS = np.finfo(np.float64).eps
# The kernel stops at 1.5 eps or less, by a residual that has its own rounding.
REFINED = 3 * EPS


def backward_error(a, b, x):
    """max |b − Ax| / (|A||x| + |b|) in each column, in extended precision where there is one."""
    a, b, x = (np.asarray(part, np.longdouble).reshape(len(a), -1) for part in (a, b, x))
    residual, size = np.abs(b - np.dot(a, x)), np.dot(np.abs(a), np.abs(x)) + np.abs(b)
    return (residual / np.where(residual == 0, 1, size)).max(axis=0)


def assert_no_worse_than_numpy(a, b):
    ours, theirs = (backward_error(a, b, method(a, b)) for method in (solve, np.linalg.solve))
    # Where we give way to float64, two LU codes differ by the luck of their rounding.
    assert (ours <= np.maximum(4 * theirs, REFINED)).all(), (ours / EPS, theirs / EPS)


def conditioned(condition):
    return with_spectrum(N, N, np.geomspace(1, 1 / condition, N))


def sparse(density):
    kept = np.random.default_rng(0).random((N, N)) < density
    return (gaussian(N, N) * kept + 3 * np.eye(N))[np.random.default_rng(1).permutation(N)]


def with_scattered(value):
    return np.where(gaussian(N, N, seed=1) > 2, value, 1) * gaussian(N, N)


GRADES = np.geomspace(1, 1e-12, N)
# On these, refinement must succeed: they would pass a comparison with NumPy without it.
EASY = {
    "random": lambda: gaussian(N, N),
    "positive": lambda: np.abs(gaussian(N, N)),
    "scaled rows": lambda: gaussian(N, N) * units(N, bits=300)[:, None],
    "above float32": lambda: gaussian(N, N) * 1e60,
    "below float32": lambda: gaussian(N, N) * 1e-60,
    "some entries below float32": lambda: with_scattered(1e-60),
    "condition 1e3": lambda: conditioned(1e3),
    "condition 1e5": lambda: conditioned(1e5),
}
HARD = {
    "mildly scaled columns": lambda: gaussian(N, N) * units(N, bits=10),
    "scaled columns": lambda: gaussian(N, N) * units(N, bits=38),
    "columns beyond float32": lambda: gaussian(N, N) * units(N, bits=300),
    "scaled both ways": lambda: gaussian(N, N) * units(N, bits=20) * units(N, 1, 100)[:, None],
    "graded": lambda: gaussian(N, N) * GRADES * GRADES[:, None],
    "graded from the diagonal": lambda: gaussian(N, N) * 0.5 ** np.abs(np.c_[:N] - np.r_[:N]),
    "sparse": lambda: sparse(0.05),
    "very sparse": lambda: sparse(0.004),
    "some entries above float32": lambda: with_scattered(1e60),
    "near underflow": lambda: gaussian(N, N) * 1e-295,
    "near overflow": lambda: gaussian(N, N) * 1e300,
    "singular in float32": lambda: 1 + 1e-9 * gaussian(N, N),
    **{f"condition 1e{k}": lambda k=k: conditioned(10.0**k) for k in (6, 7, 8, 9, 12)},
}


@pytest.mark.parametrize("kind", EASY)
def test_refinement_reaches_the_rounding_of_the_data(kind, order):
    a = np.asarray(EASY[kind](), order=order)
    b = a @ gaussian(N, MOST_COLUMNS)
    assert backward_error(a, b, solve(a, b)).max() <= REFINED


@pytest.mark.parametrize("kind", EASY | HARD)
def test_never_less_accurate_than_numpy(kind):
    a = (EASY | HARD)[kind]()
    assert_no_worse_than_numpy(a, a @ gaussian(N))
    assert_no_worse_than_numpy(a, gaussian(N, 2) * np.abs(a).max(axis=1, keepdims=True))


@pytest.mark.parametrize("condition", [1e14, 1e15])
def test_never_less_accurate_at_the_edge_of_singularity(condition):
    with warnings.catch_warnings(action="ignore", category=LinAlgWarning):
        assert_no_worse_than_numpy(conditioned(condition), gaussian(N))


@pytest.mark.parametrize(("n", "columns"), [(599, 1), (600, 1), (N, MOST_COLUMNS + 1), (731, 6)])
def test_either_side_of_the_thresholds(n, columns):
    assert_no_worse_than_numpy(gaussian(n, n), gaussian(n, columns))


@pytest.mark.parametrize("scale", [0, 1e-300, 1e-50, 1e50, 1e300])
def test_a_right_hand_side_of_any_size_beside_an_ordinary_one(scale):
    assert_no_worse_than_numpy(gaussian(N, N), gaussian(N, 2) * [scale, 1])


def test_a_subnormal_right_hand_side():
    a, b = gaussian(N, N), gaussian(N) * 1e-310
    np.testing.assert_allclose(solve(a, b), np.linalg.solve(a, b), rtol=0, atol=1e-317)


def test_zero_gives_exactly_zero():
    assert not solve(gaussian(N, N), np.zeros(N)).any()


def test_a_solution_whose_entries_differ_in_size():
    """LU's error in the small entries swings a hundredfold with rounding, so take a mean."""
    a = sparse(0.004)
    sides = [a @ units(N, seed, bits=30) for seed in range(12)]
    ours, theirs = (
        np.log([backward_error(a, b, method(a, b)) for b in sides]).mean()
        for method in (solve, np.linalg.solve)
    )
    assert ours < theirs + np.log(4)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_non_finite_right_hand_side_spoils_its_own_column_only(bad):
    a, b = gaussian(N, N), gaussian(N, 2)
    b[7, 0] = bad
    x = solve(a, b)
    assert not np.isfinite(x[:, 0]).any()
    assert backward_error(a, b[:, 1], x[:, 1]) < 30 * EPS


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_non_finite_matrix_gives_nan(bad):
    a = gaussian(N, N)
    a[400, 3] = bad
    assert np.isnan(solve(a, np.zeros(N))).all()


SINGULAR = {
    "rank n - 1": lambda: of_rank(N, N, N - 1),
    "rank n / 2": lambda: of_rank(N, N, N // 2),
    "repeated row": lambda: gaussian(N, N)[[*range(N - 1), 0]],
    "repeated column": lambda: gaussian(N, N)[:, [*range(N - 1), 0]],
    "zero column": lambda: gaussian(N, N) * (np.arange(N) != 100),
}


@pytest.mark.parametrize("kind", SINGULAR)
@pytest.mark.parametrize("scale", [0, 1])
def test_a_singular_but_consistent_system_is_not_passed_in_silence(kind, scale):
    a = SINGULAR[kind]()
    with warnings.catch_warnings(action="error"), pytest.raises((LinAlgError, LinAlgWarning)):
        solve(a, a @ gaussian(N) * scale)


@pytest.mark.parametrize("size", [20, 40, 100, N])
def test_pivot_growth_does_not_reach_the_answer(size):
    """Growth of 2^size spoils float32 first, then float64, and at last overflows float32."""
    a, x = np.eye(N), gaussian(N)
    a[-size:, -size:] = wilkinson(size)
    a[-1, 0] = a[0, -1] = 0.25  # so that it is no band matrix
    assert_no_worse_than_numpy(a, a @ x)
    np.testing.assert_allclose(solve(a, a @ x), x, rtol=0, atol=1e-11)


@pytest.mark.parametrize("kind", ["random", "sparse", "condition 1e6", "condition 1e9"])
def test_the_same_bits_at_any_thread_count(kind, request):
    before = gramian.get_num_threads()
    request.addfinalizer(lambda: gramian.set_num_threads(before))
    a, b = (EASY | HARD)[kind](), gaussian(N, 3)
    expected = solve(a, b)
    for count in (1, 2, 3, 16):
        gramian.set_num_threads(count)
        assert_same_bits(solve(a, b), expected)
