"""A few eigenpairs of a symmetric matrix."""

import warnings
from typing import Any

import numpy as np

from gramian._arrays import Array, Unsupported
from gramian._native import kernels
from gramian.iterative import _settings
from gramian.iterative._inverse import real_shift, shifted_inverse
from gramian.iterative._operator import Operator, as_operator, peer


def eigsh(
    A: Any,
    k: int = 6,
    M: Any = None,
    sigma: float | None = None,
    which: str = "LM",
    v0: Any = None,
    ncv: int | None = None,
    maxiter: int | None = None,
    tol: float = 0,
    return_eigenvectors: bool = True,
    Minv: Any = None,
    OPinv: Any = None,
    mode: str = "normal",
    rng: Any = None,
) -> Any:
    """Find `k` eigenvalues of a real symmetric matrix, with their repeats, and their vectors.

    Parameters
    ----------
    A : array, sparse matrix or LinearOperator of shape (n, n)
        Its symmetry is not checked.
    k : int
        Less than n.
    M, Minv, mode
        The generalized problem and the buckling and Cayley modes fall back to SciPy.
    sigma : float, optional
        Iterate on the inverse of ``A - sigma I``, to whose eigenvalues `which` then refers.
    which : {"LM", "SM", "LA", "SA", "BE"}
        Largest or smallest in magnitude, largest or smallest with sign, or half from each end.
    v0 : array of shape (n,), optional
        The vector to start from.
    ncv : int, optional
        The size of the Lanczos basis, more than `k`.
    maxiter : int, optional
        The most restarts, by default ``10 * n``. A search for further repeats has as many again.
    tol : float
        Of each residual, beside its eigenvalue. Zero means machine precision.
    return_eigenvectors : bool
    OPinv : array, sparse matrix or LinearOperator, optional
        The inverse of ``A - sigma I``, in place of an LU factorization.
    rng : int or Generator, optional
        For the start vectors, which are otherwise the same in every call.

    Returns
    -------
    w : ndarray of shape (k,)
        In rising order. Without vectors or `sigma`, in SciPy's order, with the most wanted last.
    v : ndarray of shape (n, k)
        Orthonormal columns, whose largest entries are positive.

    Raises
    ------
    scipy.sparse.linalg.ArpackNoConvergence
        With the pairs that did converge.
    scipy.sparse.linalg.ArpackError
        For NaN or infinity.

    Examples
    --------
    >>> w, v = eigsh(np.diag([1.0, 7, 2, 7, 3, 7]), k=4)
    >>> w
    array([3., 7., 7., 7.])
    """
    try:
        if M is not None:
            raise Unsupported("a generalized problem")
        if sigma is not None and mode in ("buckling", "cayley"):
            raise Unsupported(f"mode={mode!r}")
        a = as_operator(A)
        inverse = None if OPinv is None else as_operator(OPinv, "OPinv")
        n = a.size()
        start = _settings.start_vector(v0, n)
    except Unsupported as unsupported:
        reason = str(unsupported)
    else:
        _check_options(sigma, which, Minv, OPinv, mode)
        k = _settings.integer(k, 1, _settings.LONGEST, "k must be greater than 0 and whole")
        if k >= n:
            return _all_pairs(a, return_eigenvectors)
        if ncv is not None:
            ncv = _settings.integer(min(ncv, n), k + 1, n, "ncv must be k<ncv<=n")
        restarts = _settings.iteration_limit(maxiter, 10 * n)
        if sigma is not None:
            sigma = real_shift(sigma, "sigma")
            if inverse is None:
                inverse, sigma = shifted_inverse(a, sigma)
            elif inverse.shape != a.shape:
                raise ValueError(f"OPinv has shape {inverse.shape}, but A has shape {a.shape}")

        precision = max(_settings.tolerance(max(tol, 0)), a.epsilon)
        order, seed = _settings.WHICH.index(which), _settings.seed_from(rng)
        settings = order, ncv or 0, restarts, precision, start, seed, sigma is not None
        found = kernels.eigenpairs((inverse or a).as_symmetric().spec, k, settings, None)
        values, vectors, count, is_complete = _settings.finite(found)
        values = values[:count] if sigma is None else sigma + 1 / values[:count]
        if is_complete and not return_eigenvectors:
            return _in_scipys_order(values, which if sigma is None else "LA").astype(a.dtype)
        rising = np.argsort(values, kind="stable")
        pairs = values[rising].astype(a.dtype), np.asarray(vectors.take(rising, axis=1), a.dtype)
        if not is_complete:
            advice = "Raise maxiter, ncv or tol, or set sigma near the wanted values."
            raise _settings.no_convergence(restarts, k, *pairs, advice)
        return pairs
    arguments = A, k, M, sigma, which, v0, ncv, maxiter, tol, return_eigenvectors, Minv, OPinv, mode
    return peer.fall_back("eigsh", reason, *arguments, **({} if rng is None else {"rng": rng}))


def _check_options(sigma: Any, which: str, Minv: Any, OPinv: Any, mode: str) -> None:
    if Minv is not None:
        raise ValueError("Minv should not be specified with M = None.")
    if OPinv is not None and sigma is None:
        raise ValueError("OPinv should not be specified with sigma = None.")
    if mode not in ("normal", "buckling", "cayley"):
        raise ValueError(f"unrecognized mode {mode!r}")
    if which not in _settings.WHICH:
        raise ValueError(f"which must be one of {' '.join(_settings.WHICH)}, not {which!r}")


def _all_pairs(a: Operator, with_vectors: bool) -> Any:
    """SciPy's answer to ``k >= n``: every pair of a dense matrix, with a warning."""
    message = "k >= N for N * N square matrix. Attempting to use eigh instead."
    warnings.warn(message, RuntimeWarning, stacklevel=3)
    if not isinstance(a.matrix, np.ndarray):
        raise TypeError("Cannot use eigh for a sparse A or a LinearOperator with k >= N. Reduce k.")
    from gramian.scipy.linalg import eigh

    return eigh(a.matrix, eigvals_only=not with_vectors)


def _in_scipys_order(values: Array, which: str) -> Array:
    keys = np.abs(values) if which in ("LM", "SM") else values
    return values[np.argsort(-keys if which in ("SM", "SA") else keys, kind="stable")]
