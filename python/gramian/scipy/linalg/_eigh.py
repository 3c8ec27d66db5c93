"""The functions of `scipy.linalg` that stand on the symmetric eigenproblem.

With B = L Lᵀ, each generalized problem is a standard one, C y = w y:

    type 1    A x = w B x    C = L⁻¹ A L⁻ᵀ    x = L⁻ᵀ y
    type 2    A B x = w x    C = Lᵀ A L       x = L⁻ᵀ y
    type 3    B A x = w x    C = Lᵀ A L       x = L y
"""

from typing import Any

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import ArrayLike

from gramian._arrays import Array, mismatch
from gramian._native import kernels
from gramian._native.flags import OWN_PRECISION
from gramian._spectra import (
    above_cutoff,
    count,
    largest_magnitude,
    noise_level,
    product,
    pseudoinverse,
)
from gramian._trouble import Finding, ignore, locate, raise_first
from gramian.scipy.linalg._options import options, tolerances
from gramian.scipy.linalg._peer import (
    check_entries,
    check_square,
    clean,
    prepare_square,
    retry,
    shared_count,
)

_STANDARD_DRIVERS, _GENERALIZED_DRIVERS = ("ev", "evd", "evr", "evx"), ("gv", "gvd", "gvx")
_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
_TIE_EPSILONS = 256  # as in cpp/spectral/signs.hpp

# A range [first, end) of the eigenvalues in rising order.
Subset = tuple[int, int] | None


def _check_driver(driver: str, is_generalized: bool, has_subset: bool) -> None:
    if driver not in (drivers := _STANDARD_DRIVERS + _GENERALIZED_DRIVERS):
        raise ValueError(f'"{driver}" is unknown. Possible values are None and {drivers}')
    if is_generalized and driver in _STANDARD_DRIVERS:
        raise ValueError(f'"{driver}" does not accept input b array: it is for standard problems')
    if not is_generalized and driver in _GENERALIZED_DRIVERS:
        raise ValueError(f"{driver} requires input b array: it is for generalized problems")
    if has_subset and driver[-1] not in "rx":
        raise ValueError(f'"{driver}" cannot compute subsets of eigenvalues')


def _subset(n: int, by_index: Any, by_value: Any) -> Subset:
    if by_index is not None and by_value is not None:
        raise ValueError("Either index or value subset can be requested, not both")
    if by_value is not None:
        low, high = by_value
        if not low < high:
            raise ValueError(
                f"Requested eigenvalue bounds are not valid: low={low} must be below high={high}"
            )
    if by_index is None or n == 0:
        return None
    first, last = map(int, by_index)
    if not 0 <= first <= last < n:
        raise ValueError(
            f"Requested eigenvalue indices are not valid. Valid range is [0, {n - 1}] and "
            f"start <= end, but start={first}, end={last} is given"
        )
    return first, last + 1


def _within(w: Array, v: Array | None, low: float, high: float) -> tuple[Array, Array | None]:
    chosen = (w > np.float64(low)) & (w <= np.float64(high))
    shape = (*w.shape[:-1], shared_count(chosen, "number of eigenvalues in the interval"))
    if v is not None:
        v = v.mT[chosen].reshape(*shape, v.shape[-2]).mT
    return w[chosen].reshape(shape), v


def _is_square(a: Any) -> bool:
    return type(a) is np.ndarray and a.ndim >= 2 and a.shape[-2] == a.shape[-1]


def _is_pair(a: Any, b: Any) -> bool:
    """Whether the kernels would take both, and compute in one precision throughout."""
    return (
        _is_square(a)
        and _is_square(b)
        and a.dtype == b.dtype
        and a.dtype in _FLOATS
        and a.flags.aligned
        and b.flags.aligned
        and (a.shape == b.shape or not mismatch(a, b))
    )


def _prepare(a: Any, b: Any) -> list[Any]:
    if b is None:
        return [*prepare_square(a), None]
    a, b = clean(a, b)
    check_square(a)
    if b.ndim < 2 or b.shape[-2] != b.shape[-1]:
        raise ValueError(f'expected square "b" matrix, but b has shape {b.shape}')
    if problem := mismatch(a, b):
        raise ValueError(f"wrong b dimensions: {problem}")
    dtype = np.result_type(a, b)
    return [a.astype(dtype, copy=False), b.astype(dtype, copy=False)]


def _refuse_b(shape: tuple[int, ...], findings: list[Finding]) -> None:
    _, kind, pivot = findings[0]
    if kind != "indefinite":
        raise_first(shape, findings)
    raise LinAlgError(
        f"The leading minor of order {int(pivot) + 1} of B{locate(shape, findings)} is not "
        "positive definite, so B is singular or has a negative eigenvalue. For such a B, use eig"
    )


def _solve(triangle: Any, b: Any, lower: bool) -> Any:
    return kernels.solve_triangular(triangle, b, lower, False, OWN_PRECISION, ignore)


def _to_standard(a: Any, b: Any, lower: bool, kind: int, check_finite: bool) -> Any:
    """Return C and L, or None if the arrays need cleaning."""
    if not _is_pair(a, b):
        return None
    if not lower:
        a, b = a.mT, b.mT
    if (l := kernels.cholesky(b, True, options(check_finite), _refuse_b)) is None:
        return None
    if kind not in (1, 2, 3):
        raise ValueError(f'"type" keyword only accepts 1, 2, and 3, not {kind!r}')
    if check_finite:
        check_entries(a)
    index = np.arange(a.shape[-1])
    a = np.where(index[:, None] >= index, a, a.mT)
    if kind == 1:
        return _solve(l, _solve(l, a, True).mT, True), l
    return product(l.mT, product(a, l)), l


def _from_standard(y: Array, l: Array, kind: int) -> Array:
    """Return x, with its signs by the kernel's rule."""
    x = product(l, y) if kind == 3 else _solve(l.mT, y, False)
    if x.size:
        sizes, near_one = abs(x), 1 - noise_level(x, _TIE_EPSILONS)
        leaders = (sizes >= near_one * sizes.max(-2, keepdims=True)).argmax(-2)
        if x.ndim == 2:
            x *= np.copysign(1, x[leaders, np.arange(len(leaders))])
        else:
            x *= np.copysign(1, np.take_along_axis(x, leaders[..., None, :], -2))
    return x


def _eigh(
    a: Any,
    b: Any,
    lower: bool,
    with_vectors: bool,
    kind: int,
    check_finite: bool,
    by_index: Any,
    by_value: Any,
    driver: str | None,
) -> Any:
    """Return the result of `eigh`, or None if the arrays need cleaning."""
    has_subset = by_index is not None or by_value is not None
    if driver is not None:
        _check_driver(driver, b is not None, has_subset)
    if b is None and not has_subset:
        return kernels.eigh(a, lower, with_vectors, None, options(check_finite), raise_first)
    if not _is_square(a):
        return None
    subset, l = _subset(a.shape[-1], by_index, by_value), None
    if b is not None:
        if (standard := _to_standard(a, b, lower, kind, check_finite)) is None:
            return None
        (a, l), lower, check_finite = standard, True, False
    found = kernels.eigh(a, lower, with_vectors, subset, options(check_finite), raise_first)
    if found is None:
        return None
    w, v = found if with_vectors else (found, None)
    if by_value is not None:
        w, v = _within(w, v, *by_value)
    if v is None:
        return w
    return w, v if l is None else _from_standard(v, l, kind)


def eigh(
    a: ArrayLike,
    b: ArrayLike | None = None,
    *,
    lower: bool = True,
    eigvals_only: bool = False,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    type: int = 1,
    check_finite: bool = True,
    subset_by_index: Any = None,
    subset_by_value: Any = None,
    driver: str | None = None,
) -> Any:
    """Solve the symmetric eigenproblem ``a @ v = w * v``, or ``a @ v = w * b @ v``.

    Parameters
    ----------
    a : (..., n, n) array_like
    b : (..., n, n) array_like, optional
        Symmetric and positive definite.
    lower : bool
        The triangle of `a` and `b` to read.
    eigvals_only : bool
        Return `w` alone, which is several times quicker.
    overwrite_a, overwrite_b, check_finite : bool
        As in SciPy, but `a` and `b` always stay intact.
    type : {1, 2, 3}
        With `b`, 2 solves ``a @ b @ v = w * v``, and 3 solves ``b @ a @ v = w * v``.
    subset_by_index : (first, last), optional
        Only these eigenvalues, counted from the smallest, with both ends included. A few cost
        little more than the values alone.
    subset_by_value : (low, high), optional
        Only those with ``low < w <= high``.
    driver : str, optional
        Checked as in SciPy. It does not change the method.

    Returns
    -------
    w : (..., k) ndarray
        In rising order.
    v : (..., n, k) ndarray
        The largest entry of each column is positive. ``v.T @ v`` is the identity, or with `b`,
        ``v.T @ b @ v``; for type 3, ``v.T @ inv(b) @ v``.

    Raises
    ------
    LinAlgError
        If `b` is not positive definite.

    Examples
    --------
    >>> w, v = eigh([[34, 12], [12, 41]], subset_by_index=[1, 1])
    >>> w, v.T
    (array([50.]), array([[0.6, 0.8]]))
    >>> eigh([[34, 12], [12, 41]], 5 * np.eye(2), eigvals_only=True)
    array([ 5., 10.])
    """
    found = _eigh(
        a, b, lower, not eigvals_only, type, check_finite, subset_by_index, subset_by_value, driver
    )
    if found is not None:
        return found
    return retry(
        eigh,
        _prepare,
        a,
        b,
        lower=lower,
        eigvals_only=eigvals_only,
        overwrite_a=overwrite_a,
        overwrite_b=overwrite_b,
        type=type,
        check_finite=check_finite,
        subset_by_index=subset_by_index,
        subset_by_value=subset_by_value,
        driver=driver,
    )


def eigvalsh(
    a: ArrayLike,
    b: ArrayLike | None = None,
    *,
    lower: bool = True,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    type: int = 1,
    check_finite: bool = True,
    subset_by_index: Any = None,
    subset_by_value: Any = None,
    driver: str | None = None,
) -> Array:
    """Return the eigenvalues of `eigh` alone.

    Examples
    --------
    >>> eigvalsh([[2, 1], [1, 2]], subset_by_value=(2, np.inf))
    array([3.])
    """
    w: Array | None = _eigh(
        a, b, lower, False, type, check_finite, subset_by_index, subset_by_value, driver
    )
    if w is not None:
        return w
    return retry(
        eigvalsh,
        _prepare,
        a,
        b,
        lower=lower,
        overwrite_a=overwrite_a,
        overwrite_b=overwrite_b,
        type=type,
        check_finite=check_finite,
        subset_by_index=subset_by_index,
        subset_by_value=subset_by_value,
        driver=driver,
    )


def pinvh(
    a: ArrayLike,
    atol: float | None = None,
    rtol: float | None = None,
    lower: bool = True,
    return_rank: bool = False,
    check_finite: bool = True,
) -> Any:
    """Return the pseudoinverse of a symmetric matrix, more quickly than `pinv`.

    Parameters
    ----------
    a : (..., n, n) array_like
    atol, rtol, return_rank, check_finite
        As in `pinv`, with the magnitudes of the eigenvalues as the singular values.
    lower : bool
        The triangle to read.

    Examples
    --------
    >>> pinvh([[1, 2], [2, 4]])
    array([[0.04, 0.08],
           [0.08, 0.16]])
    """
    floor, share = tolerances(atol, rtol)
    if (found := kernels.eigh(a, lower, True, None, options(check_finite), raise_first)) is None:
        return retry(
            pinvh,
            prepare_square,
            a,
            atol=atol,
            rtol=rtol,
            lower=lower,
            return_rank=return_rank,
            check_finite=check_finite,
        )
    w, v = found
    if share is None:
        share = noise_level(w, w.shape[-1])
    kept = above_cutoff(abs(w), largest_magnitude(w), floor, share)
    inverse = pseudoinverse(v, w, v.mT, kept)
    if not return_rank:
        return inverse
    return inverse, int(count(kept)) if w.ndim == 1 else count(kept)
