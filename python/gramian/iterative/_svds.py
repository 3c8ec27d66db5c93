"""A few singular triplets."""

from typing import Any

import numpy as np

from gramian._arrays import Array, Unsupported
from gramian.iterative import _settings
from gramian.iterative._operator import as_operator, peer
from gramian.iterative._smallest import verified
from gramian.iterative._truncated import lanczos_triplets, randomized_triplets


def svds(
    A: Any,
    k: int = 6,
    ncv: int | None = None,
    tol: float = 0,
    which: str = "LM",
    v0: Any = None,
    maxiter: int | None = None,
    return_singular_vectors: bool | str = True,
    solver: str = "arpack",
    rng: Any = None,
    options: dict[str, Any] | None = None,
    *,
    random_state: Any = None,
) -> Any:
    """Find the `k` largest or smallest singular values, with their repeats, and their vectors.

    Parameters
    ----------
    A : array, sparse matrix or LinearOperator of shape (m, n)
    k : int
        Less than ``min(m, n)``.
    ncv, v0, maxiter
        As for `eigsh`, on the Gram matrix of size ``min(m, n)``.
    tol : float
        The square root of the tolerance for that matrix. Zero means machine precision.
    which : {"LM", "SM"}
        The largest values, or the smallest.
    return_singular_vectors : {True, False, "u", "vh"}
        A name asks for those vectors alone, and puts None in place of the others.
    solver : {"arpack", "lobpcg", "propack"}
        The first is served by Gramian's Lanczos method. The others fall back to SciPy.
    rng, random_state : int or Generator, optional
        For the start vectors, which are otherwise the same in every call.
    options : dict, optional
        Must be empty, as no solver has any.

    Returns
    -------
    u : ndarray of shape (m, k)
    s : ndarray of shape (k,)
        In rising order.
    vh : ndarray of shape (k, n)

    Raises
    ------
    scipy.sparse.linalg.ArpackNoConvergence
        With the eigenpairs of the Gram matrix that did converge.

    Warns
    -----
    scipy.linalg.LinAlgWarning
        If the smallest triplets fail a check against `A`, and cannot be mended.

    Examples
    --------
    >>> u, s, vh = svds(np.diag([5.0, 1, 5, 2, 3]), k=3)
    >>> s
    array([3., 5., 5.])
    """
    if random_state is not None:
        if rng is not None:
            raise TypeError("svds() got multiple values for argument now known as `rng`")
        rng = random_state
    if options:
        raise ValueError(f"`options` must be empty, as no solver takes any; it has {list(options)}")
    try:
        if str(solver).lower() in ("lobpcg", "propack"):
            raise Unsupported(f"solver={solver!r}")
        a = as_operator(A)
        if 0 in a.shape:
            raise ValueError("`A` must not be empty.")
        start = _settings.start_vector(v0, min(a.shape))
    except Unsupported as unsupported:
        reason = str(unsupported)
    else:
        n, which = min(a.shape), str(which).upper()
        if str(solver).lower() != "arpack":
            raise ValueError(f"solver must be one of arpack, lobpcg and propack, not {solver!r}.")
        if which not in ("LM", "SM"):
            raise ValueError(f"`which` must be in {{'LM', 'SM'}}, not {which!r}.")
        if return_singular_vectors not in (True, False, "u", "vh"):
            raise ValueError("`return_singular_vectors` must be in {True, False, 'u', 'vh'}.")
        rule = "must be an integer satisfying"
        k = _settings.integer(k, 1, n - 1, f"`k` {rule} `0 < k < min(A.shape)`")
        if ncv is not None:
            ncv = _settings.integer(ncv, k + 1, n - 1, f"`ncv` {rule} `k < ncv < min(A.shape)`")
        u, s, vh = lanczos_triplets(
            a,
            k,
            tol=_settings.tolerance(tol),
            restarts=_settings.iteration_limit(maxiter, 10 * n),
            seed=_settings.seed_from(rng),
            which="SA" if which == "SM" else which,
            ncv=ncv or 0,
            start=start,
        )
        if which == "SM":
            u, s, vh = verified(a, u, s, vh, tol)
        s = s[::-1].astype(a.dtype)
        if not return_singular_vectors:
            return s
        return (
            None if return_singular_vectors == "vh" else np.asarray(u[:, ::-1], a.dtype),
            s,
            None if return_singular_vectors == "u" else np.asarray(vh[::-1], a.dtype),
        )
    arguments = A, k, ncv, tol, which, v0, maxiter, return_singular_vectors, solver
    return peer.fall_back("svds", reason, *arguments, rng=rng)


def randomized_svd(
    A: Any, k: int, *, oversamples: int = 10, power_steps: int = 4, rng: Any = None
) -> tuple[Array, Array, Array]:
    """Approximate the `k` leading singular triplets in a fixed number of passes over `A`.

    The error of value i shrinks by about ``(s[k + oversamples] / s[i]) ** 4`` at each power step,
    so this suits a spectrum that falls quickly. `svds` iterates until it has converged.

    Parameters
    ----------
    A : array, sparse matrix or LinearOperator of shape (m, n)
        Real.
    k : int
        At most ``min(m, n)``.
    oversamples : int
        Directions to carry beyond `k`.
    power_steps : int
        `A` is read ``2 * power_steps + 2`` times.
    rng : int or Generator, optional
        For the random subspace, which is otherwise the same in every call.

    Returns
    -------
    u : ndarray of shape (m, k)
    s : ndarray of shape (k,)
        Largest first.
    vh : ndarray of shape (k, n)

    Examples
    --------
    >>> u, s, vh = randomized_svd(np.diag(0.5 ** np.arange(50)), 3)
    >>> s
    array([1.  , 0.5 , 0.25])
    """
    seed = _settings.seed_from(rng)
    u, s, vh = randomized_triplets(
        A, k, oversamples=oversamples, power_steps=power_steps, seed=seed
    )
    dtype = np.float32 if getattr(A, "dtype", None) == np.float32 else np.float64
    return np.asarray(u, dtype), np.asarray(s, dtype), np.asarray(vh, dtype)
