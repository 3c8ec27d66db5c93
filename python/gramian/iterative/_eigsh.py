"""A few eigenpairs of a symmetric matrix."""

import warnings
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from gramian._arrays import Array, Unsupported
from gramian._native import kernels
from gramian.iterative import _settings
from gramian.iterative._inverse import real_shift, shifted_inverses
from gramian.iterative._operator import Operator, as_operator, peer
from gramian.iterative._residuals import are_resolved, image, lengths, rough_norm, warn_inaccurate

Pairs = tuple[Array, Array, bool]  # values, vectors, and whether they are all that were wanted
Search = Callable[[Operator, str, bool], Pairs]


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

    Warns
    -----
    scipy.linalg.LinAlgWarning
        If the pairs fail a check against `A`.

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
            if inverse is not None and inverse.shape != a.shape:
                raise ValueError(f"OPinv has shape {inverse.shape}, but A has shape {a.shape}")

        precision = max(_settings.tolerance(max(tol, 0)), a.epsilon)
        seed = _settings.seed_from(rng)

        def search(iterated: Operator, end: str, keeps_small_values: bool) -> Pairs:
            order = _settings.WHICH.index(end)
            settings = order, ncv or 0, restarts, precision, start, seed, keeps_small_values
            found = kernels.eigenpairs(iterated.as_symmetric().spec, k, settings, None)
            values, vectors, count, is_complete = _settings.finite(found)
            return values[:count], vectors[:, :count], is_complete

        if sigma is None:
            values, vectors, is_complete = _direct(a, search, which, precision)
        else:
            inverses = shifted_inverses(a, sigma) if inverse is None else [(inverse, sigma)]
            values, vectors, is_complete = _inverted(a, inverses, search, which, precision)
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


def _direct(a: Operator, search: Search, which: str, precision: float) -> Pairs:
    """Search on A, and again with the large values deflated if they have drowned small ones."""

    def is_right(w: Array, v: Array) -> bool:
        return are_resolved(a.matrix, w, v, v, max(1e-9, 10 * precision), a.epsilon)

    values, vectors, is_complete = first = search(a, which, False)
    if not is_complete:
        return first
    size = np.abs(values).max() if which == "LM" else rough_norm(a.matrix)
    if np.abs(values).min() >= 1e-8 * size or is_right(values, vectors):
        return first
    side = {"LA": 1, "SA": -1}.get(which, 0)
    if which == "LM" or (side * values).max() > 1e-4 * size:
        w, v, is_complete = search(a, "LM", True)
        if is_complete and (side * w >= 0).all():
            values, vectors = w, _purged(a, w, v)
    if not are_resolved(a.matrix, values, vectors, vectors, max(1e-5, 10 * precision), a.epsilon):
        warn_inaccurate(
            f"eigsh: eigenvalues far below the norm of A (about {size:.1e}) are inaccurate. "
            "Set sigma near them."
        )
    return values, vectors, True


def _purged(a: Operator, values: Array, vectors: Array) -> Array:
    """Remove the traces of vectors with far larger values, which A magnifies in a residual."""
    coupling = vectors.T @ (image(a.matrix, vectors) - vectors * values)
    is_far = 1e-5 * np.abs(values)[:, None] > np.abs(values)
    is_far &= np.abs(coupling) < 1e-12 * np.abs(values)[:, None]
    traces = np.divide(coupling, values[:, None], out=np.zeros_like(coupling), where=is_far)
    return np.asarray(vectors - vectors @ traces)


def _inverted(
    a: Operator,
    inverses: Iterable[tuple[Operator, float]],
    search: Search,
    which: str,
    precision: float,
) -> Pairs:
    """Search on each inverse in turn, until the pairs are those of A.

    Within rounding of a repeated eigenvalue, a computed inverse is far from symmetric.
    """
    size, tried = rough_norm(a.matrix), []
    for inverse, shift in inverses:
        inverted, vectors, is_complete = search(inverse, which, True)
        values = shift + 1 / inverted
        if not is_complete:
            return values, vectors, False
        error = lengths(image(a.matrix, vectors) - vectors * values).max()
        error /= max(size, abs(shift)) or 1
        if error <= max(1e-13, 10 * precision):
            return values, vectors, True
        tried.append((error, values, vectors))
    error, values, vectors = min(tried, key=lambda attempt: attempt[0])
    if error > max(1e-8, 100 * precision):
        warn_inaccurate(
            f"eigsh: residuals reach {error:.1e} of the norm of A. Move sigma away from the "
            "eigenvalue, and check that A is symmetric and any OPinv accurate."
        )
    return values, vectors, True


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
