"""Matrices from applications, and NIST's certified regressions. Needs GRAMIAN_DATA."""

import numpy as np
import pytest
from scipy import io, sparse

from gramian import linalg
from support import exact, ratios
from support.matrices import gaussian
from support.ratios import THRESHOLD

DEFINITE = ("bcsstk03", "nos1", "494_bus", "nos3", "1138_bus")
UNSYMMETRIC = ("arc130", "west0479", "olm1000", "orsirr_1")
LARGE = ("sherman5", "bcsstk15")
NIST = ("Norris", "Pontius", "NoInt1", "NoInt2", "Longley", *(f"Wampler{i}" for i in range(1, 6)))


@pytest.fixture
def load_matrix(data_dir):
    def load(name):
        (path,) = (data_dir / "matrices").glob(f"{name}.mtx*")
        matrix = io.mmread(path, spmatrix=False)
        return np.asarray(matrix.toarray() if sparse.issparse(matrix) else matrix, float)

    return load


@pytest.mark.parametrize("matrix", DEFINITE + UNSYMMETRIC + LARGE)
def test_backward_error_is_within_four_times_numpys_or_four_eps(matrix, load_matrix):
    a = load_matrix(matrix)
    b = np.c_[a.sum(axis=1), gaussian(len(a))]

    def error(module):
        return ratios.backward_error(a, b, module.solve(a, b))

    ours = error(linalg)
    assert ours <= 4 * np.finfo(float).eps or ours <= 4 * error(np.linalg)


@pytest.mark.parametrize("matrix", DEFINITE)
def test_cholesky_and_lu_agree_on_the_determinant(matrix, load_matrix):
    a = load_matrix(matrix)
    lower = linalg.cholesky(a)
    assert ratios.factorization(a, lower, lower.T) < THRESHOLD
    assert linalg.slogdet(a) == pytest.approx((1, 2 * np.log(lower.diagonal()).sum()), rel=1e-9)


@pytest.mark.parametrize("matrix", ["bcsstk03", "nos1", "arc130", "west0479"])
def test_inverses_of_badly_scaled_matrices(matrix, load_matrix):
    a = load_matrix(matrix)
    assert ratios.inverse(a, linalg.inv(a)) < THRESHOLD


@pytest.mark.parametrize("matrix", ["ash219", "illc1033"])
def test_surveying_problems(matrix, load_matrix):
    a = load_matrix(matrix)
    b = load_matrix("illc1033_b") if matrix == "illc1033" else gaussian(len(a), 1)
    x, _, rank, _ = linalg.lstsq(a, b)
    assert rank == a.shape[1]
    assert ratios.least_squares(a, b, x) < THRESHOLD
    assert ratios.qr(a, *linalg.qr(a)) < THRESHOLD


@pytest.mark.parametrize(("problem", "digits"), [*((name, 13) for name in NIST), ("Filip", 7.5)])
def test_nist_coefficients_have_their_certified_digits(problem, digits, data_dir, order):
    with np.load(data_dir / "nist_linear" / f"{problem}.npz") as data:
        a, b, certified = np.asarray(data["X"], order=order), data["y"], data["beta"]
    x, _, rank, _ = linalg.lstsq(a, b)
    assert rank == len(certified)
    assert ratios.correct_digits(x, certified) >= digits
    # Rounding Filip's inputs costs all but 7.6 digits, so a worse solver could pass by luck.
    assert ratios.correct_digits(x, exact.lstsq(a, b)) >= 10
