"""The power method."""

from typing import Any

import numpy as np
from scipy.sparse import issparse
from scipy.sparse.linalg import LinearOperator

from gramian._arrays import Array, Unsupported
from gramian._native import kernels
from gramian._sparse_structure import vetted
from gramian.iterative import _settings
from gramian.iterative._inverse import real_shift, shifted_inverses
from gramian.iterative._operator import Operator, as_operator
from gramian.iterative._residuals import (
    are_resolved,
    image,
    local_sizes,
    smallest_row,
    warn_inaccurate,
)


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
        The start for the first pair. A rough run from a random start checks that it hides no
        better value.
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
    iterated, shift = next(shifted_inverses(a, shift)) if inverse else (a, shift)
    seed, centre = _settings.seed_from(rng), 0.0 if inverse else shift
    blur = _blur(a) if inverse else 0.0

    def run(count: int, accuracy: float, first: Array | None) -> Any:
        settings = 0, 0, steps, accuracy, first, seed, bool(inverse)
        return _settings.finite(kernels.eigenpairs(iterated.spec, count, settings, centre, blur))

    values, vectors, count, is_complete = run(k, tol, start)
    if start is not None and count:
        # The caller's start may have no part along the wanted vector.
        rough = max(tol, 1e-6)
        rival = run(1, rough, None)[0][0]
        if abs(rival - centre) > (1 + 10 * rough) * abs(values[0] - centre):
            values, vectors, count, is_complete = run(k, tol, None)
    values = shift + 1 / values[:count] if inverse else values[:count]
    vectors = _from_schur_vectors(a, values, vectors[:, :count], tol, shift)
    pairs = values.astype(a.dtype), np.asarray(vectors, a.dtype)
    if not is_complete:
        advice = "Values may be complex, or equally far from the shift. Move it, or raise maxiter."
        raise _settings.no_convergence(steps, k, *pairs, advice)
    return pairs


def _blur(a: Operator) -> float:
    """Return how far rounding may split a repeated eigenvalue, which an inverse then magnifies.

    The smallest row sets it, so that no small values of a graded matrix pass for one.
    """
    if isinstance(a.matrix, LinearOperator):
        return 0.0
    matrix = vetted(a.matrix).tocsc(copy=True) if issparse(a.matrix) else a.matrix
    return 16 * a.epsilon * smallest_row(abs(matrix))


def _from_schur_vectors(a: Operator, values: Array, q: Array, tol: float, shift: float) -> Array:
    """Back-substitute in the triangle QᵀAQ, which for a symmetric matrix is diagonal."""
    if len(values) < 2:
        return q
    triangle = q.T @ image(a.matrix, q)
    # Each vector has its own noise, or a large value would hide the coupling of the small ones.
    sizes = np.abs(triangle).max(axis=0) + abs(shift)
    is_graded = np.abs(values).min() < 1e-3 * sizes.max()
    noises = 10 * tol * sizes
    if is_graded:
        noises += 10 * tol * local_sizes(a.matrix, q)
    turn = np.eye(len(values))
    for i in reversed(range(len(values) - 1)):
        pull, gaps = triangle[i, i + 1 :] @ turn[i + 1 :, i + 1 :], values[i + 1 :] - values[i]
        noise = np.maximum(noises[i], noises[i + 1 :])
        is_apart = np.abs(gaps) > noise
        matters = np.abs(pull) > np.where(is_apart, noises[i + 1 :], noise)
        np.divide(pull, np.where(is_apart, gaps, noise), out=turn[i, i + 1 :], where=matters)
    vectors = np.asarray(q @ (turn / np.linalg.norm(turn, axis=0)))
    if np.abs(values - shift).min() < 1e-8 * np.abs(values - shift).max():
        accuracy = max(100 * tol, 1e-6)
        if not are_resolved(a.matrix, values, vectors, vectors, accuracy, max(a.epsilon, tol)):
            warn_inaccurate(
                "power_iteration: the eigenvalues differ so much in size that some pairs are "
                "inaccurate. Seek them with inverse=True and a shift near them."
            )
    return vectors
