"""Mends the smallest singular triplets, which the Gram matrix can lose to rounding."""

from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator

from gramian._arrays import Array
from gramian.iterative._operator import Operator
from gramian.iterative._residuals import are_resolved, image, rough_norm, warn_inaccurate
from gramian.iterative._systems import lsqr
from gramian.iterative._truncated import Triplets

_MOST_DENSE_ENTRIES = 4_000_000


def verified(a: Operator, u: Array, s: Array, vh: Array, tol: float) -> Triplets:
    """Return the triplets if they fit A, or better ones, or warn. The largest comes first."""
    is_tall = a.shape[0] >= a.shape[1]
    tall, long, short = (a.matrix, u, vh.T) if is_tall else (a.matrix.T, vh.T, u)

    def fit(relative: float) -> bool:
        relative = max(relative, 10 * tol**2, 100 * a.epsilon)
        return are_resolved(tall.T, s, long, short, relative, a.epsilon)

    if fit(1e-7):
        return u, s, vh
    if a.shape[0] * a.shape[1] <= _MOST_DENSE_ENTRIES:
        long, s, short = _by_dense_svd(tall, len(s))
    else:
        long = _with_null_vectors(tall, long, s)
    if not fit(1e-4):
        warn_inaccurate(
            "svds: the smallest singular triplets are inaccurate, as they lie too far below the "
            "largest. Rescale A, or use a dense SVD."
        )
    u, v = (long, short) if is_tall else (short, long)
    signs = np.sign(v[np.abs(v).argmax(axis=0), np.arange(len(s))])
    return u * signs, s, (v * signs).T


def _by_dense_svd(tall: Any, k: int) -> Triplets:
    from gramian.linalg import svd

    dense = tall if isinstance(tall, np.ndarray) else image(tall, np.eye(tall.shape[1]))
    u, s, vh = svd(np.asarray(dense, np.float64), full_matrices=False)
    return u[:, -k:], s[-k:], vh[-k:].T


def _with_null_vectors(tall: Any, long: Array, s: Array) -> Array:
    """For a zero value ``A v / s`` is noise. What least squares leaves of any vector will do."""
    long, rng = long.copy(), np.random.default_rng(0)
    is_operator = isinstance(tall, LinearOperator)
    epsilon = np.finfo(np.float32 if is_operator and tall.dtype == np.float32 else float).eps
    for j in np.flatnonzero(s <= 100 * epsilon * rough_norm(tall)):
        rest = rng.standard_normal(len(long))
        for _ in range(2):
            rest -= long[:, :j] @ (rest @ long[:, :j])
            x = lsqr(tall, rest, atol=0, btol=0, conlim=0, iter_lim=10 * tall.shape[1])[0]
            rest -= image(tall, x)
            rest /= np.linalg.norm(rest) or 1
        if rest.any():
            long[:, j] = rest
    return long
