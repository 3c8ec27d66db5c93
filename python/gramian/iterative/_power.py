"""The power method."""

from typing import Any

import numpy as np

from gramian._arrays import Array, Unsupported
from gramian._native import kernels
from gramian.iterative import _settings
from gramian.iterative._inverse import real_shift, shifted_inverse
from gramian.iterative._operator import Operator, as_operator


def power_iteration(
    A: Any,
    k: int = 1,
    *,
    shift: float = 0.0,
    inverse: bool = False,
    v0: Any = None,
    tol: float = 1e-10,
    maxiter: int | None = 10_000,
    rng: Any = None,
) -> tuple[Array, Array]:
    """Find the `k` eigenvalues farthest from `shift`, or with `inverse` the nearest.

    Each pair is deflated before the next is sought. `A` need not be symmetric, but the wanted
    values must be real, and two different ones must not be equally far from `shift`. For a
    symmetric matrix `eigsh` needs far fewer products.

    Parameters
    ----------
    A : array, sparse matrix or LinearOperator of shape (n, n)
    k : int
        At most n.
    shift : float
    inverse : bool
        Iterate on the inverse of ``A - shift I``, by an LU factorization.
    v0 : array of shape (n,), optional
        The start for the first pair.
    tol : float
        Of each residual of the matrix that is iterated on, beside its eigenvalue.
    maxiter : int
        The most products for each pair.
    rng : int or Generator, optional
        For the start vectors, which are otherwise the same in every call.

    Returns
    -------
    w : ndarray of shape (k,)
        Eigenvalues of `A`, in the order found.
    v : ndarray of shape (n, k)
        Unit eigenvectors.

    Raises
    ------
    scipy.sparse.linalg.ArpackNoConvergence
        With the pairs that did converge.

    Examples
    --------
    >>> w, v = power_iteration([[0.9, 0.5], [0.1, 0.5]])
    >>> v[:, 0] / v.sum()
    array([0.83333333, 0.16666667])
    >>> power_iteration(np.diag([1.0, 2, 4, 8]), k=2, shift=3.5, inverse=True)[0]
    array([4., 2.])
    """
    try:
        a = as_operator(A)
        start = _settings.start_vector(v0, a.size())
    except Unsupported as unsupported:
        raise TypeError(
            f"This needs a real matrix and the compiled module: {unsupported}"
        ) from None
    k = _settings.integer(k, 1, a.size(), "k must be an integer from 1 to the size of A")
    steps, shift = _settings.iteration_limit(maxiter, 10_000), real_shift(shift, "shift")
    tol = max(_settings.tolerance(tol), 16 * a.epsilon)
    iterated, shift = shifted_inverse(a, shift) if inverse else (a, shift)
    settings = 0, 0, steps, tol, start, _settings.seed_from(rng), bool(inverse)
    found = kernels.eigenpairs(iterated.spec, k, settings, 0.0 if inverse else shift)
    values, vectors, count, is_complete = _settings.finite(found)
    values = shift + 1 / values[:count] if inverse else values[:count]
    vectors = _from_schur_vectors(a, values, vectors[:, :count], tol)
    pairs = values.astype(a.dtype), np.asarray(vectors, a.dtype)
    if not is_complete:
        advice = "Values may be complex, or equally far from the shift. Move it, or raise maxiter."
        raise _settings.no_convergence(steps, k, *pairs, advice)
    return pairs


def _from_schur_vectors(a: Operator, values: Array, q: Array, tol: float) -> Array:
    """Back-substitute in the triangle QᵀAQ, which for a symmetric matrix is diagonal."""
    if len(values) < 2:
        return q
    triangle = q.T @ np.asarray(a.matrix @ q.astype(a.dtype))
    noise = 10 * tol * np.abs(triangle).max()
    turn = np.eye(len(values))
    for i in reversed(range(len(values) - 1)):
        pull, gaps = triangle[i, i + 1 :] @ turn[i + 1 :, i + 1 :], values[i + 1 :] - values[i]
        gaps = np.where(np.abs(gaps) > noise, gaps, noise)
        np.divide(pull, gaps, out=turn[i, i + 1 :], where=np.abs(pull) > noise)
    return np.asarray(q @ (turn / np.linalg.norm(turn, axis=0)))
