"""Least squares under equalities, or under a bound on the norm."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import OptimizeResult

from gramian._algebra import product, triangle_of
from gramian._arrays import Array
from gramian.linalg import lstsq, norm, qr
from gramian.optimize._programs import _program as read
from gramian.optimize._programs._program import INFEASIBLE, MESSAGES, OPTIMAL, STALLED
from gramian.scipy.linalg import qr as pivoted_qr
from gramian.scipy.linalg import solve_triangular

_EPSILON = float(np.finfo(float).eps)
_MOST_STEPS = 200


def _result(status: int, a: Array, b: Array, x: Array | None, **more: Any) -> OptimizeResult:
    residual = None if x is None else -read.shortfall(a, x, b)
    cost = None if residual is None else np.square(residual).sum() / 2
    ending = {"status": status, "success": status == OPTIMAL, "message": MESSAGES[status]}
    return read.result_of(x=x, fun=residual, cost=cost, **ending, **more)


def _times(a: Array, x: Array) -> Array:
    return -read.shortfall(a, x, np.zeros(len(a)))


def _tops(a: Array, axis: int) -> Array:
    """The largest magnitudes, rounded to powers of two so that dividing by them is exact."""
    return np.asarray(np.ldexp(1.0, np.frexp(np.abs(a).max(axis, initial=0))[1] - 1))


def _units(a: Array, c: Array) -> Array:
    """The size of each column of a, or if it is zero, its size beside the others in c."""
    units, seen = _tops(a, 0), a.any(0)
    if seen.all():
        return units
    shared = c[c[:, seen].any(1)]
    shared = shared / _tops(shared[:, seen] / units[seen], 1)[:, None]
    return np.select([seen, shared.any(0)], [units, _tops(shared, 0)], _tops(c, 0))


def _noise(c: Array) -> float:
    return 10 * int(max(c.shape)) * _EPSILON


def _factor_rows(c: Array) -> tuple[int, Array, Array, Array]:
    """The rank and the pivoted QR of c.T, once the rows of c have one size."""
    factors: Any = pivoted_qr(c.T / _tops(c, 1), pivoting=True)
    q, r, order = factors
    return int(np.count_nonzero(np.abs(r.diagonal()) > _noise(c) * abs(r[0, 0]))), q, r, order


def lsq_equality(A: ArrayLike, b: ArrayLike, C: ArrayLike, d: ArrayLike) -> OptimizeResult:
    """Minimize ``norm(A @ x - b)**2 / 2`` with ``C @ x == d``.

    It works in the null space of `C`, found by QR, and never forms ``A.T @ A``.

    Parameters
    ----------
    A, b : array_like of shapes (m, n) and (m,)
    C, d : array_like of shapes (p, n) and (p,)
        The equalities, which may be redundant.

    Returns
    -------
    OptimizeResult
        With `x`, the residual `fun`, `cost`, `success`, `message`, and multipliers `y` for which
        ``A.T @ fun + C.T @ y == 0``. `status` is 0, or 2 if the equalities contradict each other.

    Examples
    --------
    >>> from gramian.optimize import lsq_equality
    >>> lsq_equality([[1, 0], [0, 1]], [1, 2], [[1, 1]], [2]).x
    array([0.5, 1.5])
    """
    a, target = read.system(A, b)
    c, limits = read.rows(("C", "d"), C, d, a.shape[1])
    if not c.any():
        x = None if limits.any() else lstsq(a, target)[0]
        return _result(INFEASIBLE if x is None else OPTIMAL, a, target, x, y=np.zeros(len(c)))
    units = _units(a, c)
    rank, q, r, order = _factor_rows(c / units)
    if rank < min(c.shape):  # the units of A may have made distinct equalities look alike
        own_units = np.where(c.any(0), _tops(c / _tops(c, 1)[:, None], 0), units)
        if (again := _factor_rows(c / own_units))[0] > rank:
            units, (rank, q, r, order) = own_units, again
    row_units = _tops(c / units, 1)
    scaled, c, limits = a / units, c / units / row_units[:, None], limits / row_units

    noise = _noise(c)
    span, null, r, order = q[:, :rank], q[:, rank:], r[:rank, :rank], order[:rank]
    x = _times(span, solve_triangular(r, limits[order], trans=1))
    allowed = 1e-10 * _times(np.abs(c), np.abs(x)) + 10 * noise * np.abs(x).max()
    if (np.abs(read.shortfall(c, x, limits)) > allowed).any():
        return _result(INFEASIBLE, a, target, None, y=None)
    if null.size:
        reduced = product(scaled, null)
        noise *= np.abs(scaled).max()
        if (top := np.abs(reduced).max()) > noise:  # or else A sees only what C fixes
            x = x + _times(null, lstsq(reduced, read.shortfall(scaled, x, target), noise / top)[0])

    pull = _times(scaled.T, read.shortfall(scaled, x, target))
    y = np.zeros(len(c))
    y[order] = solve_triangular(r, _times(span.T, pull))
    return _result(OPTIMAL, a, target, x / units, y=y / row_units)


def lsq_ball(A: ArrayLike, b: ArrayLike, radius: float) -> OptimizeResult:
    """Minimize ``norm(A @ x - b)**2 / 2`` with ``norm(x) <= radius``.

    The answer is a ridge regression, with no penalty or with the one that puts it on the sphere.

    Parameters
    ----------
    A, b : array_like of shapes (m, n) and (m,)
    radius : float
        Positive.

    Returns
    -------
    OptimizeResult
        With `x`, the residual `fun`, `cost`, `status`, `success`, `message`, `nit`, and the penalty
        `alpha` for which ``A.T @ fun + alpha * x == 0``.

    Examples
    --------
    >>> from gramian.optimize import lsq_ball
    >>> result = lsq_ball([[1, 0], [0, 1]], [3, 4], radius=1)
    >>> result.x, round(result.alpha, 12)
    (array([0.6, 0.8]), 4.0)
    """
    a, target = read.system(A, b)
    if not radius > 0:
        raise ValueError(f"radius must be positive, but is {radius}.")
    m, n = a.shape
    if m < n:  # x lies in the span of the rows
        basis, r = qr(a.T)
        square, reached = r.T, target
    else:
        r = triangle_of(np.column_stack([a, target]))
        square, reached = r[:n, :n], r[:n, n]
    # The factor cannot tell rounding error from a small singular value, so the data is asked.
    x = lstsq(a, target)[0]
    if norm(x) <= radius:
        return _result(OPTIMAL, a, target, x, alpha=0.0, nit=0)
    unit = float(np.abs(square).max())
    pull = _times(a.T / unit, target)
    length = float(np.hypot.reduce(np.abs(pull)))
    if length * _EPSILON > a.size * unit * radius:  # beside such a penalty, A.T @ A is nothing
        alpha = length * unit / radius
        return _result(OPTIMAL, a, target, pull / length * radius, alpha=alpha, nit=0)
    x, alpha, nit = _reach_unit_sphere(square / unit, reached / unit / radius)
    x = radius * (_times(basis, x) if m < n else x)
    status = OPTIMAL if nit < _MOST_STEPS else STALLED
    return _result(status, a, target, x, alpha=float(alpha * unit * unit), nit=nit)


def _reach_unit_sphere(a: Array, b: Array) -> tuple[Array, float, int]:
    """Newton's method on 1 / norm(x), nearly linear in the penalty (Moré and Sorensen, 1983)."""
    n = len(a)
    stacked = np.zeros((2 * n, n + 1))
    stacked[:n, :n], stacked[:n, n] = a, b
    low, high = 0.0, float(norm(_times(a.T, b)))
    alpha = high
    for nit in range(1, _MOST_STEPS + 1):  # noqa: B007
        np.fill_diagonal(stacked[n:], np.sqrt(alpha))
        r = triangle_of(stacked)
        x = solve_triangular(r[:n, :n], r[:n, n])
        length = float(norm(x))
        low, high = (alpha, high) if length > 1 else (low, alpha)
        if abs(length - 1) < 1e-14 or high - low <= 1e-14 * high:
            break
        alpha += (length - 1) / float(norm(solve_triangular(r[:n, :n], x / length, trans=1))) ** 2
        if not low < alpha < high:
            alpha = max(1e-3 * high, np.sqrt(low) * np.sqrt(high))
    return x / max(length, 1), alpha, nit
