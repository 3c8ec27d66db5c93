"""solve and inv on every structure, whether it is promised or has to be detected."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.linalg import LinAlgError, LinAlgWarning

from gramian.scipy import linalg
from support import ratios
from support.calls import assert_same_bits
from support.matrices import (
    FAMILIES,
    PLACES,
    definite,
    gaussian,
    general,
    index_at,
    right_hand_sides,
    units,
    with_eigenvalues,
)
from support.ratios import THRESHOLD
from support.sizes import around

SIZES = (1, 2, 3, 5, *around(16, 32, 64, 128), 300)
FEW_SIZES = (4, 16, 32, 45, 150)

# How many diagonals lie below and above the main one.
ALL = 10**6
BANDS = {
    "general": (ALL, ALL),
    "diagonal": (0, 0),
    "tridiagonal": (1, 1),
    "upper triangular": (0, ALL),
    "lower triangular": (ALL, 0),
    "upper bidiagonal": (0, 1),
    "lower bidiagonal": (1, 0),
    "pentadiagonal": (2, 2),
    "lopsided band": (1, 4),
    "wide band": (5, 3),
    "upper Hessenberg": (1, ALL),
    "lower Hessenberg": (ALL, 1),
}
MIRRORED = ("positive definite", "symmetric")
PROMISES = (*list(BANDS)[:5], *MIRRORED)
# A structure, and what the caller says of it.
CASES = [*((name, None) for name in (*BANDS, *MIRRORED)), *((name, name) for name in PROMISES)]
every_case = pytest.mark.parametrize(("structure", "assume_a"), CASES)


def pattern(structure, n):
    below, above = BANDS.get(structure, (ALL, ALL))
    return np.tri(n, k=above, dtype=bool) & ~np.tri(n, k=-below - 1, dtype=bool)


def structured(structure, n, dtype="float64"):
    """A well conditioned matrix, which needs row swaps wherever its structure allows them."""
    if structure in MIRRORED:
        signs = (-1) ** np.arange(n) if structure == "symmetric" else 1
        return with_eigenvalues(signs * np.geomspace(1, 0.2, n)).astype(dtype)
    a = gaussian(n, n) * pattern(structure, n)
    a /= 2 * np.abs(a).sum(axis=1, keepdims=True)
    columns = np.arange(n)
    if min(BANDS[structure]) > 0:
        columns[: n - n % 2] ^= 1
    a[np.arange(n), columns] += 1
    return a.astype(dtype)


def answers(a, assume_a):
    """The calls of solve and of inv, to be made one at a time."""
    b = gaussian(len(a), dtype=a.dtype)
    options = {"assume_a": assume_a, "check_finite": False}
    return lambda: linalg.solve(a, b, **options), lambda: linalg.inv(a, **options)


@every_case
def test_residuals_are_small(structure, assume_a, dtype, order):
    for n in SIZES if order == "C" else FEW_SIZES:
        a = np.asarray(structured(structure, n, dtype), order=order)
        for b, transposed in (
            (gaussian(n, dtype=dtype), False),
            (gaussian(n, 15, dtype=dtype), True),
        ):
            x = linalg.solve(a, b, assume_a=assume_a, transposed=transposed)
            assert x.dtype == dtype
            assert ratios.solution(a.T if transposed else a, b, x) < THRESHOLD, (n, transposed)
        assert ratios.inverse(a, linalg.inv(a, assume_a=assume_a)) < THRESHOLD, n


@pytest.mark.parametrize("family", FAMILIES)
def test_residuals_are_small_for_hard_matrices(family, dtype, recwarn):
    for n in FEW_SIZES:
        systems = [(general(n, n, family, dtype), None)]
        systems += [(definite(n, family, dtype), assume_a) for assume_a in (None, "pos", "sym")]
        for a, assume_a in systems:
            b = right_hand_sides(a, 2)
            assert ratios.solution(a, b, linalg.solve(a, b, assume_a=assume_a)) < THRESHOLD, n
            assert ratios.inverse(a, linalg.inv(a, assume_a=assume_a)) < THRESHOLD, n
    assert family == "nearly singular" or not recwarn.list


@pytest.mark.parametrize("structure", PROMISES[1:])
@pytest.mark.parametrize("lower", [False, True])
def test_a_promise_hides_the_other_entries(structure, lower, dtype, order):
    options = {"assume_a": structure, "lower": lower, "check_finite": False}
    for n in FEW_SIZES:
        a, b = structured(structure, n, dtype), gaussian(n, 2, dtype=dtype)
        side = "lower triangular" if lower else "upper triangular"
        read = pattern(side if structure in MIRRORED else structure, n)
        part = np.asarray(np.where(read, a, np.nan), order=order)
        assert ratios.solution(a, b, linalg.solve(part, b, **options)) < THRESHOLD, n
        x = linalg.solve(part, b, transposed=True, **options)
        assert ratios.solution(a.T, b, x) < THRESHOLD, n
        assert ratios.inverse(a, linalg.inv(part, **options)) < THRESHOLD, n


@pytest.mark.parametrize(
    ("name", "synonyms"),
    [
        ("general", [None, "gen", "banded"]),
        ("symmetric", ["sym", "her", "hermitian"]),
        ("positive definite", ["pos"]),
    ],
)
def test_synonyms(name, synonyms):
    a, b = gaussian(20, 20) + 20 * np.eye(20), gaussian(20)
    for synonym in synonyms:
        assert_same_bits(linalg.solve(a, b, assume_a=synonym), linalg.solve(a, b, assume_a=name))


@pytest.mark.parametrize("structure", [*list(BANDS)[1:], *MIRRORED])
def test_one_stray_entry_is_not_overlooked(structure, dtype):
    for n in FEW_SIZES:
        for i, j in (0, n - 1), (n - 1, 0), (n - 1, n - 4), (n // 2 - 2, n // 2 + 1):
            a, b = structured(structure, n, dtype), gaussian(n, dtype=dtype)
            a[i, j] += 0.1
            assert ratios.solution(a, b, linalg.solve(a, b)) < THRESHOLD, (n, i, j)


@pytest.mark.parametrize("n", FEW_SIZES)
def test_a_matrix_that_only_looks_positive_definite(n, dtype):
    a = with_eigenvalues(np.r_[np.ones(n - 1), -0.2]).astype(dtype)
    b = gaussian(n, dtype=dtype)
    assert ratios.solution(a, b, linalg.solve(a, b)) < THRESHOLD
    for answer in answers(a, "pos"):
        with pytest.raises(LinAlgError, match="not positive definite"):
            answer()


@every_case
def test_a_singular_matrix_raises(structure, assume_a, dtype):
    for n in FEW_SIZES:
        for place in PLACES:
            a, k = structured(structure, n, dtype), index_at(place, n)
            a[k] = a[:, k] = 0
            for answer in answers(a, assume_a):
                with pytest.raises(LinAlgError, match="singular"):
                    answer()


def beyond_scaling(structure, n, dtype):
    """A matrix with no zero pivot whose condition passes 1/eps even once it is equilibrated."""
    a, k, eps = structured(structure, n, dtype), n // 2, np.finfo(dtype).eps
    below, above = BANDS.get(structure, (ALL, ALL))
    if below and above:
        a[k : k + 2] = a[:, k : k + 2] = 0
        a[k : k + 2, k : k + 2] = [[1, 0.75], [0.75, 0.75**2 + eps / 2]]
        return a
    # The inverse of this chain triples along it.
    return (np.eye(n) - 3 * np.eye(n, k=1 if above else -1) * (np.arange(n) < 45)).astype(dtype)


@pytest.mark.parametrize(("structure", "assume_a"), [c for c in CASES if c[0] != "diagonal"])
def test_a_numerically_singular_matrix_warns(structure, assume_a, dtype):
    for n in FEW_SIZES if pattern(structure, 2).all() else FEW_SIZES[-2:]:
        for answer in answers(beyond_scaling(structure, n, dtype), assume_a):
            with pytest.warns(LinAlgWarning, match="ill-conditioned matrix"):
                answer()


@pytest.mark.parametrize("n", FEW_SIZES)
def test_a_null_vector_that_sums_to_zero_does_not_escape_the_estimator(n, dtype):
    a, k = np.eye(n, dtype=dtype), n // 2
    a[k : k + 2, k : k + 2] = [[1, 1], [1, 1 + np.finfo(dtype).eps]]
    with pytest.warns(LinAlgWarning):
        linalg.inv(a)


@every_case
def test_bad_scaling_costs_no_accuracy_and_draws_no_warning(structure, assume_a, dtype):
    bits = np.finfo(dtype).maxexp // 6
    for n in FEW_SIZES:
        a, b = structured(structure, n, dtype), gaussian(n, dtype=dtype)
        rows = units(n, 0, bits).astype(dtype)
        # Unrelated scales on both sides of a sparse matrix are more than equilibration can undo.
        columns = rows if structure in MIRRORED else np.ones_like(rows)
        for left, right in (rows, columns), (columns, rows):
            scaled = left[:, None] * a * right
            x = linalg.solve(scaled, left * b, assume_a=assume_a)
            assert ratios.solution(a, b, right * x) < THRESHOLD, n
            inverse = linalg.inv(scaled, assume_a=assume_a)
            assert ratios.inverse(a, right[:, None] * inverse * left) < THRESHOLD, n


@every_case
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_non_finite_entry_never_gives_plausible_numbers(structure, assume_a, value, dtype):
    for n in FEW_SIZES:
        for place in PLACES:
            a, k = structured(structure, n, dtype), index_at(place, n)
            a[k, k] = value
            for answer in answers(a, assume_a):
                try:
                    result = answer()
                except LinAlgError:
                    continue
                assert not np.isfinite(result).all(), (n, place)


@pytest.mark.parametrize("n", FEW_SIZES)
def test_each_matrix_of_a_stack_has_its_own_structure(n, dtype):
    a = np.stack([structured(name, n, dtype) for name in (*BANDS, *MIRRORED)])
    b = gaussian(n, dtype=dtype)
    assert_array_equal(linalg.solve(a, b), [linalg.solve(matrix, b) for matrix in a])
    assert_array_equal(linalg.inv(a), [linalg.inv(matrix) for matrix in a])


def test_scalars_are_matrices_of_order_one():
    assert_array_equal(linalg.solve(2, 6), [3.0], strict=True)
