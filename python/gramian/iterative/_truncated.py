"""The leading singular triplets of a matrix, for `svds` and for the decompositions."""

from typing import Any

import numpy as np

from gramian._arrays import Array, Unsupported
from gramian._native import kernels
from gramian.iterative._operator import Operator, as_operator
from gramian.iterative._settings import (
    LONGEST,
    WHICH,
    finite,
    integer,
    no_convergence,
    tolerance,
)

Triplets = tuple[Array, Array, Array]


def leading_singular_triplets(
    x: Any, k: int, *, means: Array | None = None, tol: float = 0.0, seed: int = 0
) -> Triplets:
    """Return ``(u, s, vt)`` in float64, largest first, of `x` less `means` from each row.

    `tol` has the meaning of `svds`'s. The largest entry of each row of `vt` is positive.
    """
    a = _operator(x, means)
    n = min(a.shape)
    k = integer(k, 1, n, "`k` must be an integer from 1 to min(x.shape)")
    return lanczos_triplets(a, k, tol=tolerance(tol), restarts=10 * n, seed=seed)


def randomized_triplets(
    x: Any,
    k: int,
    *,
    means: Array | None = None,
    oversamples: int = 10,
    power_steps: int = 4,
    seed: int = 0,
) -> Triplets:
    """Like `leading_singular_triplets`, but from a random subspace. `u * s` is exactly `x @ v`."""
    a = _operator(x, means)
    n = min(a.shape)
    k = integer(k, 1, n, "`k` must be an integer from 1 to the smaller dimension")
    extra = integer(oversamples, 0, LONGEST, "`oversamples` must be a non-negative integer")
    steps = integer(power_steps, 0, LONGEST, "`power_steps` must be a non-negative integer")
    settings = 0, 0, steps, 0.0, None, seed % 2**64, False
    u, s, v, *_ = finite(kernels.singular_triplets(a.spec, k, settings, min(k + extra, n)))
    return u, s, v.T


def lanczos_triplets(
    a: Operator,
    k: int,
    *,
    tol: float,
    restarts: int,
    seed: int,
    which: str = "LM",
    ncv: int = 0,
    start: Array | None = None,
) -> Triplets:
    """Run Lanczos on the smaller Gram matrix, to which `which`, `ncv` and `start` refer."""
    order = WHICH.index(which)
    settings = order, ncv, restarts, max(tol**2, a.epsilon), start, seed % 2**64, True
    u, s, v, count, is_complete = finite(kernels.singular_triplets(a.spec, k, settings, 0))
    if not is_complete:
        short = v if a.shape[0] >= a.shape[1] else u
        advice = "Raise maxiter, ncv or tol."
        raise no_convergence(restarts, k, np.square(s[:count]), short[:, :count], advice)
    return u, s, v.T


def _operator(x: Any, means: Array | None) -> Operator:
    try:
        return as_operator(x).centred(means)
    except Unsupported as unsupported:
        raise TypeError(
            f"This needs a real matrix and the compiled module: {unsupported}"
        ) from None
