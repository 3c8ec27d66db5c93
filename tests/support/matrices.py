"""Seeded test matrices: LAPACK's families, and some that are famous for being hard."""

from functools import cache

import numpy as np

from support.ratios import unit_roundoff

# A solver may call the last of these singular: its 1-norm condition can pass 1/eps.
FAMILIES = (
    "well conditioned",
    "diagonal",
    "upper",
    "lower",
    "near underflow",
    "near overflow",
    "ill conditioned",
    "nearly singular",
)
DEFINITE_FAMILIES = tuple(name for name in FAMILIES if name not in ("upper", "lower"))
# LAPACK's families for eigh and the SVD. The spectra reach down to eps.
SPECTRA = ("zero", "identity", "even", "geometric", "clustered", "low rank", "tiny", "huge")
PLACES = ("first", "middle", "last")


def index_at(place, n):
    return {"first": 0, "middle": n // 2, "last": n - 1}[place]


def gaussian(*shape, dtype=np.float64, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(dtype)


@cache
def _orthonormal(shape, seed):
    q, r = np.linalg.qr(gaussian(*shape, seed=seed))
    return q * np.sign(np.diagonal(r, axis1=-2, axis2=-1))[..., None, :]


def with_spectrum(m, n, spectrum, stack=()):
    """U diag(spectrum) Vᵀ. A spectrum shorter than min(m, n) gives a lower rank."""
    u, v = (_orthonormal((*stack, rows, len(spectrum)), seed) for seed, rows in enumerate((m, n)))
    return (u * spectrum) @ v.swapaxes(-1, -2)


def with_eigenvalues(spectrum, stack=()):
    """An exactly symmetric U diag(spectrum) Uᵀ."""
    u = _orthonormal((*stack, len(spectrum), len(spectrum)), 0)
    a = (u * spectrum) @ u.swapaxes(-1, -2)
    return (a + a.swapaxes(-1, -2)) / 2


def _spectrum(family, count, dtype):
    worst = 0.05 / unit_roundoff(dtype)
    condition = {"ill conditioned": worst**0.5, "nearly singular": worst}.get(family, 2)
    tiny = 0.25 * float(np.finfo(dtype).tiny) / float(np.finfo(dtype).eps)
    scale = {"near underflow": tiny, "near overflow": 1 / tiny}.get(family, 1)
    return scale * np.geomspace(1, 1 / condition, count)


def general(m, n, family="well conditioned", dtype=np.float64, order="C"):
    """An m by n matrix of full rank from one of FAMILIES."""
    spectrum = _spectrum(family, min(m, n), dtype)
    a = with_spectrum(m, n, spectrum)
    if family == "diagonal":
        a = np.zeros((m, n))
        np.fill_diagonal(a, spectrum * np.sign(gaussian(len(spectrum))))
    elif family in ("upper", "lower"):
        # Cutting the triangle out of a random matrix would make it very ill conditioned.
        triangle = np.linalg.qr(a if family == "upper" else a.T, mode="r")
        a = np.zeros((m, n))
        (a if family == "upper" else a.T)[: len(triangle)] = triangle
    return np.array(a, dtype, order=order)


def definite(n, family="well conditioned", dtype=np.float64, order="C"):
    """A symmetric positive definite matrix from one of DEFINITE_FAMILIES."""
    spectrum = _spectrum(family, n, dtype)
    a = np.diag(spectrum) if family == "diagonal" else with_eigenvalues(spectrum)
    return np.array(a, dtype, order=order)


def spectrum_of(kind, count, dtype):
    """Falling values of one of SPECTRA."""
    eps = float(np.finfo(dtype).eps)
    even, place = np.linspace(1, eps, count), np.arange(count)
    tiny = float(np.finfo(dtype).tiny) / eps
    return {
        "zero": np.zeros(count),
        "identity": np.ones(count),
        "even": even,
        "geometric": np.geomspace(1, eps, count),
        "clustered": np.where(place == 0, 1, eps),
        "low rank": np.where(4 * place < 3 * count, even, 0),
        "tiny": even * tiny,
        "huge": even / tiny,
    }[kind]


def tridiagonal(diagonal, beside):
    return np.diag(diagonal) + np.diag(beside, 1) + np.diag(beside, -1)


def glued_wilkinson(half, copies=1, glue=0.0):
    """Wilkinson's W⁺ has pairs of nearly equal eigenvalues; weakly joined copies have crowds."""
    diagonal = np.tile(np.abs(np.arange(-half, half + 1.0)), copies)
    return tridiagonal(diagonal, np.tile([1.0] * (2 * half) + [glue], copies)[:-1])


def of_rank(m, n, rank):
    return with_spectrum(m, n, np.geomspace(1, 0.5, rank))


def with_zero_column(m, n, place):
    a = general(m, n)
    a[:, index_at(place, n)] = 0
    return a


def right_hand_sides(a, count):
    """Columns in the range of `a`, and so of its scale."""
    return a @ gaussian(a.shape[-1], count, dtype=a.dtype, seed=2)


def units(n, seed=0, bits=150):
    """Shuffled powers of two from 2^-bits to 2^bits, which rescale without rounding."""
    return np.random.default_rng(seed).permutation(np.exp2(np.linspace(-bits, bits, n).round()))


def hilbert(n):
    return 1 / (1 + np.add.outer(np.arange(n), np.arange(n)))


def unit_upper(n, above):
    return np.eye(n) + np.triu(np.full((n, n), above), 1)


def wilkinson(n):
    """Well conditioned, yet partial pivoting doubles its last column at every step."""
    a = unit_upper(n, -1.0).T.copy()
    a[:, -1] = 1
    return a


def kahan(n, angle=1.2):
    """One singular value is far below the rest, and neither pivots nor column norms show it."""
    rows = np.sin(angle) ** np.arange(n)
    # The slight decay keeps rounding from breaking the tie between the column norms.
    columns = (1 - 1e-10) ** np.arange(n)
    return rows[:, None] * unit_upper(n, -np.cos(angle)) * columns
