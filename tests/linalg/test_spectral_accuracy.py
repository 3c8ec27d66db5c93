"""LAPACK's ratios for eigh and the SVD, on its families and on matrices famous for being hard.

SciPy's face computes in the dtype that it is given, so it reaches the kernels of both precisions.
"""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from gramian import linalg
from gramian.scipy.linalg import eigh, eigvalsh, svd, svdvals
from support import ratios
from support.matrices import (
    FAMILIES,
    PLACES,
    SPECTRA,
    gaussian,
    general,
    glued_wilkinson,
    hilbert,
    kahan,
    spectrum_of,
    tridiagonal,
    with_eigenvalues,
    with_spectrum,
    with_zero_column,
)
from support.ratios import EIGH_THRESHOLD, SVD_THRESHOLD
from support.sizes import around

SIZES = (*range(1, 11), *around(16, 24, 32, 64), 50, 129)
RECTANGLES = ((2, 1), (3, 2), (8, 3), (8, 7), (9, 1), (9, 8), (17, 16), (50, 40), (70, 9), (90, 33))
SHAPES = (*((n, n) for n in SIZES), *RECTANGLES, *(shape[::-1] for shape in RECTANGLES))


def assert_signs_follow_the_rule(columns):
    slack = 1 - 1000 * np.finfo(columns.dtype).eps
    assert (columns.max(0) >= slack * -columns.min(0)).all()


def assert_good_eigh(a, lower=True):
    n, truth = len(a), np.linalg.eigvalsh(a.astype(np.float64))
    w, v = eigh(a, lower=lower)
    assert ratios.eigh(a, w, v) < EIGH_THRESHOLD, n
    assert_signs_follow_the_rule(v)
    for found in w, eigvalsh(a, lower=lower):
        assert (np.diff(found) >= 0).all(), n
        assert ratios.values(found, truth) < EIGH_THRESHOLD, n
    for first, last in (0, min(2, n - 1)), (n // 2, n // 2), (n - 1 - n // 4, n - 1):
        part, v = eigh(a, lower=lower, subset_by_index=(first, last))
        assert ratios.eigh(a, part, v) < EIGH_THRESHOLD, (n, first)
        assert_signs_follow_the_rule(v)
        w[first : last + 1] = part
        assert ratios.values(w, truth) < EIGH_THRESHOLD, (n, first)


def assert_good_svd(a, fulls=(False, True)):
    truth = np.linalg.svdvals(a.astype(np.float64))
    for full in fulls:
        u, s, vt = svd(a, full)
        assert ratios.svd(a, u, s, vt) < SVD_THRESHOLD, a.shape
        assert_signs_follow_the_rule(vt.T)
    for found in s, svdvals(a):
        assert (np.diff(found, append=0) <= 0).all(), a.shape
        assert ratios.values(found, truth) < SVD_THRESHOLD, a.shape


@pytest.mark.parametrize("kind", SPECTRA)
def test_eigh_on_every_spectrum(kind, dtype):
    for n in SIZES:
        signs = 1 if kind == "identity" else np.sign(gaussian(n))
        w = signs * spectrum_of(kind, n, dtype)
        assert_good_eigh(np.array(with_eigenvalues(w), dtype, order="CF"[n % 2]), n % 3 > 0)
        assert_good_eigh(np.diag(w).astype(dtype))


@pytest.mark.parametrize("kind", SPECTRA)
def test_svd_on_every_spectrum(kind, dtype):
    for i, (m, n) in enumerate(SHAPES):
        a = with_spectrum(m, n, spectrum_of(kind, min(m, n), dtype))
        assert_good_svd(np.array(a, dtype, order="CF"[i % 2]))


@pytest.mark.parametrize("shape", [(5, 5), (7, 4), (40, 40), (33, 70)], ids=str)
def test_svd_of_structured_matrices(shape, dtype):
    for family in FAMILIES:
        assert_good_svd(general(*shape, family, dtype))
    for place in PLACES:
        assert_good_svd(with_zero_column(*shape, place).astype(dtype))


def test_sizes_that_use_threads(dtype):
    assert_good_eigh(with_eigenvalues(gaussian(385)).astype(dtype))
    for shape in (300, 290), (4097, 17), (12, 9001):
        assert_good_svd(gaussian(*shape, dtype=dtype), fulls=(False,))


HARD = {
    "Wilkinson 7": glued_wilkinson(3),
    "Wilkinson 21": glued_wilkinson(10),
    "Wilkinson 101": glued_wilkinson(50),
    **{f"glued by {glue}": glued_wilkinson(10, 7, glue) for glue in (1e-4, 1e-8, 1e-14)},
    "second differences": tridiagonal(np.full(100, 2.0), -np.ones(99)),
    "Clement": tridiagonal(np.zeros(61), np.sqrt(np.arange(1.0, 61) * np.arange(60, 0, -1))),
    "graded tridiagonal": tridiagonal(np.geomspace(1, 1e-30, 80), np.geomspace(1, 1e-30, 79)),
    "ones": np.ones((70, 70)),
    "Hilbert": hilbert(40),
}


@pytest.mark.parametrize("name", HARD)
def test_hard_symmetric_matrices(name, dtype):
    assert_good_eigh(HARD[name].astype(dtype))
    assert_good_svd(HARD[name].astype(dtype), fulls=(False,))


def test_kahans_matrix_and_glued_bidiagonals(dtype):
    assert_good_svd(kahan(90).astype(dtype))
    assert_good_svd(np.triu(glued_wilkinson(10, 5, 1e-8)).astype(dtype))


@pytest.mark.parametrize("n", [3, 8, 9, 30, 120])
def test_a_covariance_of_mixed_units_keeps_its_small_eigenvalues(n, rng):
    scales = rng.permutation(np.geomspace(1e-6, 1e6, n))
    correlation = with_eigenvalues(np.geomspace(2, 0.5, n))
    a = correlation * np.outer(scales, scales)
    smallest = 1 / np.linalg.eigvalsh(np.linalg.inv(correlation) / np.outer(scales, scales))[-1]
    for w in linalg.eigh(a).eigenvalues, linalg.eigvalsh(a):
        assert_allclose(w[0], smallest, rtol=1e-8)
        assert_allclose(np.log(w).sum(), 2 * np.log(scales).sum(), atol=1e-7)


@pytest.mark.parametrize("signs", [[1], [-1], [1, -1]], ids=str)
@pytest.mark.parametrize("n", [12, 70])
def test_a_graded_matrix_of_any_signs_keeps_its_small_eigenvalues(n, signs, dtype, rng):
    scales = rng.permutation(np.geomspace(1e-10, 1, n))
    units = np.outer(scales, scales)
    core = np.diag(np.resize(signs, n)) + with_eigenvalues(np.linspace(-0.2, 0.2, n))
    a = (core * units).astype(dtype)
    smallest = 1 / np.linalg.norm(np.linalg.inv(core) / units, 2)
    for w in eigh(a)[0], eigvalsh(a):
        assert_allclose(abs(w).min(), smallest, rtol=np.finfo(dtype).eps ** 0.5)
    assert_good_eigh(a)


@pytest.mark.parametrize("n", [2, 12])
@pytest.mark.parametrize("tiny", [1e-150, 1e-250])
def test_a_singular_value_too_small_to_square_is_not_zero(n, tiny):
    a = np.diag([*range(1, n), tiny])
    assert_allclose(linalg.svdvals([a, a[::-1, ::-1]])[:, -1], tiny, rtol=1e-14)
    assert_allclose(linalg.cond(a), (n - 1) / tiny, rtol=1e-14)


def test_known_singular_values():
    a = [[14, 8, -6], [21, 11, 14], [16, -6, 2]]
    assert_allclose(linalg.svdvals(a), np.sqrt([16 * 66, 81 * 2, 4 * 33]), rtol=1e-14)
    ratings = [
        [2, 2, 1, 2, 0, 0],
        [2, 3, 3, 3, 0, 0],
        [1, 1, 1, 1, 0, 0],
        [2, 2, 2, 3, 1, 1],
        [0, 0, 0, 1, 1, 1],
        [0, 0, 0, 2, 1, 2],
    ]
    assert_allclose(linalg.svdvals(ratings), [8.4252, 3.2612, 0.988, 0.5743, 0.2721, 0], atol=5e-5)
    assert linalg.matrix_rank(ratings) == 5
    assert_allclose(linalg.svd([[1, 1], [1e-9, 0], [0, 1e-9]]).S[1], 1e-9, rtol=1e-12)


@pytest.mark.parametrize("n", [817, 840])
def test_values_found_through_a_band_match_the_spectrum(n):
    rng = np.random.default_rng(n)
    u, v = (linalg.qr(rng.normal(size=(rows, n))).Q for rows in (n + 50, n))
    values = np.sort(rng.uniform(-1, 1, n))
    assert_allclose(linalg.eigvalsh((v * values) @ v.T), values, rtol=0, atol=1e-13)
    found = linalg.svdvals((u * values) @ v.T)
    assert_allclose(found[::-1], np.sort(abs(values)), rtol=0, atol=1e-13)
