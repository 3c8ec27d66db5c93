"""LAPACK's scaled residuals. Each is a small multiple of 1 for a backward stable result.

The precision is that of the result, so the same ratios judge float32 and float64 arithmetic.
Norms are 1-norms. A NaN anywhere gives a ratio that fails `ratio < THRESHOLD`.
"""

import numpy as np

THRESHOLD = 30
EIGH_THRESHOLD, SVD_THRESHOLD = 60, 50


def unit_roundoff(dtype):
    return float(np.finfo(dtype).eps) / 2


def _wide(a):
    return np.asarray(a, np.float64)


def _columns(b):
    return _wide(b).reshape(len(b), -1)


def _column_norms(a):
    return np.abs(_columns(a)).sum(axis=0)


def _norm(a):
    return _column_norms(a).max()


def _relative(error, *scales):
    """The worst error / scales, a step at a time lest the product overflow. 0 / 0 is 0."""
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        for scale in scales:
            error = np.where(error == 0, 0.0, error / scale)
    return float(np.max(error))


def factorization(a, left, right):
    """‖A − left right‖ / (n ‖A‖ u), for LU and Cholesky."""
    error = _norm(a - _wide(left) @ _wide(right))
    return _relative(error, _norm(a), len(a), unit_roundoff(left.dtype))


def backward_error(a, b, x):
    """‖b − Ax‖ / (‖A‖ ‖x‖) in the worst column."""
    error = _column_norms(b - _wide(a) @ _wide(x))
    return _relative(error, _norm(a), _column_norms(x))


def solution(a, b, x):
    """The backward error over u. LAPACK stops at n = 50, and beyond that √n is allowed."""
    n = len(a)
    return backward_error(a, b, x) / unit_roundoff(x.dtype) / (n**0.5 if n > 50 else 1)


def inverse(a, x):
    """‖I − XA‖ / (n ‖A‖ ‖X‖ u)."""
    error = _norm(np.eye(len(a)) - _wide(x) @ _wide(a))
    return _relative(error, _norm(a), _norm(x), len(a), unit_roundoff(x.dtype))


def orthogonality(q):
    """‖I − QᵀQ‖ / (m u)."""
    error = _norm(np.eye(q.shape[1]) - _wide(q).T @ _wide(q))
    return _relative(error, len(q), unit_roundoff(q.dtype))


def qr(a, q, r):
    """The worst of ‖R − QᵀA‖ and ‖A − QR‖ over m ‖A‖ u, and the orthogonality of Q.

    A thin Q that missed part of the range of A would pass the first alone.
    """
    projected = _norm(r - _wide(q).T @ _wide(a))
    ratio = _relative(projected, _norm(a), len(a), unit_roundoff(r.dtype))
    return float(np.max([ratio, factorization(a, q, r), orthogonality(q)]))


def least_squares(a, b, x):
    """‖(b − Ax)ᵀA‖ / (max(m, n) ‖A‖ (‖b‖ + ‖A‖ ‖x‖) u) in the worst column."""
    residual = _columns(b) - _wide(a) @ _columns(x)
    error = _column_norms((_wide(a) / _norm(a)).T @ residual)
    size = _column_norms(b) + _norm(a) * _column_norms(x)
    return _relative(error, size, max(a.shape), unit_roundoff(x.dtype))


def eigh(a, w, v):
    """The worst of ‖AV − VW‖ / (n ‖A‖ 2u) and ‖I − VᵀV‖ / (n 2u). V may be a subset."""
    error = _norm(_wide(a) @ _wide(v) - _wide(v) * w)
    ratio = _relative(error, _norm(a), len(a), unit_roundoff(v.dtype))
    return float(np.max([ratio, orthogonality(v)])) / 2


def svd(a, u, s, vt):
    """The worst of ‖A − U S Vᵀ‖ / (max(m, n) ‖A‖ 2u) and the orthogonality of U and V over 2."""
    error = _norm(a - (_wide(u[:, : len(s)]) * s) @ _wide(vt[: len(s)]))
    ratio = _relative(error, _norm(a), max(a.shape), unit_roundoff(s.dtype))
    return float(np.max([ratio, orthogonality(u), orthogonality(vt.T)])) / 2


def values(found, truth):
    """The worst error of eigenvalues or singular values, over n 2u times the largest."""
    error = np.abs(_wide(found) - truth).max()
    return _relative(error, np.abs(truth).max(), len(truth), unit_roundoff(found.dtype)) / 2


def correct_digits(x, truth):
    """The number of correct decimal digits in the worst entry."""
    return -np.log10(np.maximum(np.max(np.abs(x - truth) / np.abs(truth)), 1e-17))
