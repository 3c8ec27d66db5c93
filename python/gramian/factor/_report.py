"""A solve that says how it went."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gramian._arrays import Array, check_matrix, mismatch
from gramian._native import kernels
from gramian._native.flags import METHODS, OWN_PRECISION
from gramian._trouble import locate
from gramian.factor._condition import epsilon
from gramian.factor._inputs import check_finite, real_array
from gramian.factor._operations import Findings, largest, product, served, warn_of_doubt

_DOUBTS = {
    "ill_conditioned": "is numerically singular even after scaling: x may have no correct digit",
    "singular": "is singular: x is the shortest least-squares solution",
    "rank_deficient": "is rank-deficient: x is the shortest least-squares solution",
}
_STATUS = np.dtype("U15")


class Solution(NamedTuple):
    """What `solve` found. For a stack, each field is an array with an entry per matrix.

    Attributes
    ----------
    x : ndarray
    method : {"cholesky", "lu", "qr", "triangular", "banded"}
    backward_error : float
        The smallest relative change to the entries of `a` and `b` that makes `x` exact. For least
        squares, the same measure of the normal equations.
    rcond : float
        The reciprocal condition number of `a` as given: in the 1-norm, or for least squares and
        minimum norm in the 2-norm.
    forward_error_bound : float
        An estimated bound on ``max|x - exact| / max|x|``, for the worst column.
    status : {"ok", "ill_conditioned", "singular", "rank_deficient", "non_finite"}
    """

    x: Array
    method: Any
    backward_error: Any
    rcond: Any
    forward_error_bound: Any
    status: Any


def solve(a: ArrayLike, b: ArrayLike) -> Solution:
    """Solve ``a @ x = b`` by the method that suits `a`, and report how good the answer is.

    A matrix that is not square, or is singular, gets the shortest least-squares solution. No
    matrix of a stack raises an error or spoils its neighbours: see its `status`.

    Parameters
    ----------
    a : (..., m, n) array_like
    b : (m,) or (..., m, k) array_like

    Raises
    ------
    ValueError
        If the shapes disagree, or a lone system holds NaN or infinity.

    Warns
    -----
    scipy.linalg.LinAlgWarning
        Once, if a status is "ill_conditioned", "singular" or "rank_deficient".

    Examples
    --------
    >>> found = solve([[4, 2], [2, 10]], [8, 22])
    >>> found.x, found.method, found.status
    (array([1., 2.]), 'cholesky', 'ok')
    """
    a, b = real_array("a", a), real_array("b", b)
    check_matrix(a)
    if problem := mismatch(a, b):
        raise ValueError(f"solve: {problem}")
    columns = b[:, None] if b.ndim == 1 else b
    x, report, status = (_square if a.shape[-2] == a.shape[-1] else _least_squares)(a, columns)
    status[~np.isfinite(x).all(axis=(-2, -1))] = "non_finite"
    if status.ndim == 0 and status == "non_finite":
        check_finite("a", a)
        check_finite("b", b)
    _warn(status, report[..., 2])

    method = np.array(METHODS)[report[..., 0].astype(np.intp)]
    fields = [method, report[..., 1], report[..., 2], report[..., 3], status]
    if status.ndim == 0:
        fields = [field.item() for field in fields]
    return Solution(x[..., 0] if b.ndim == 1 else x, *fields)


def _warn(status: Array, rcond: Array) -> None:
    doubtful = np.flatnonzero((status != "ok") & (status != "non_finite"))
    if len(doubtful):
        first = int(doubtful[0])
        where = locate(status.shape, [(first, "", 0)] * len(doubtful))
        warn_of_doubt(
            f"An ill-conditioned matrix detected: rcond{where} is {rcond.flat[first]:.3g}. "
            f"It {_DOUBTS[str(status.flat[first])]}."
        )


def _statuses(shape: tuple[int, ...], found: Findings) -> Array:
    status = np.full(shape, "ok", _STATUS)
    if found:
        indices, kinds, _ = zip(*found, strict=True)
        status.put(indices, kinds)
    return status


def _square(a: Array, b: Array) -> tuple[Array, Array, Array]:
    """Return x, the kernel's four numbers per matrix, and the statuses."""
    found = Findings()
    x, report = served(kernels.solve_with_report(a, b, OWN_PRECISION, found))
    status = _statuses(x.shape[:-2], found)
    if a.shape[-1] == 0:
        report[..., 2] = 1
    if (singular := np.asarray(status == "singular")).any():
        a, b = (np.broadcast_to(part, status.shape + part.shape[-2:])[singular] for part in (a, b))
        x[singular], report[singular], _ = _least_squares(a, b)
        report[singular, 3] = np.inf
    return x, report, status


@np.errstate(all="ignore")
def _least_squares(a: Array, b: Array) -> tuple[Array, Array, Array]:
    """Return the same as `_square`."""
    (m, n), found = a.shape[-2:], Findings()
    x, _, rank, values = served(kernels.lstsq(a, b, None, OWN_PRECISION, found))
    deficient = np.asarray(rank < min(m, n))
    status = _statuses(x.shape[:-2], found)
    status[deficient & (status == "ok")] = "rank_deficient"
    failed = status == "non_finite"
    x[failed] = np.nan

    wide_x, values = x.astype(np.float64), values.astype(np.float64)
    residual = b - product(a, wide_x)
    top = values.max(axis=-1, initial=0)
    rcond = _ratio(values[..., -1], top) if min(m, n) else np.ones(status.shape)
    # Wedin's bound: a residual brings in the square of the condition number.
    tilt = _ratio(m**0.5 * largest(residual, -2) / top[..., None], largest(wide_x, -2))
    tilt = tilt.max(axis=-1, initial=0) if m > n > 0 else np.zeros(status.shape)
    bound = epsilon(x.dtype) * (m * n) ** 0.5 * (3 + tilt / rcond) / rcond

    error = _backward_error(a, b, wide_x, residual, np.asarray(rank == m))
    method = np.full(status.shape, METHODS.index("qr"))
    report = np.stack([method, error, rcond, np.where(deficient, np.inf, bound)], axis=-1)
    report[failed, 1:] = np.nan
    return x, report, status


def _backward_error(a: Array, b: Array, x: Array, residual: Array, consistent: Array) -> Array:
    sizes = product(np.abs(a), np.abs(x)) + np.abs(b)
    # Columns of size 1 leave the ratio as it is, and keep the products in range.
    unit = _ratio(a, largest(a, -2)[..., None, :]).mT
    normal = _ratio(product(unit, residual), product(np.abs(unit), sizes))
    return np.where(
        consistent, largest(_ratio(residual, sizes), (-2, -1)), largest(normal, (-2, -1))
    )


def _ratio(top: Array, bottom: Array) -> Array:
    """Divide, with 0 / 0 = 0."""
    return np.where(top == 0, 0, top / bottom)
