"""All the solutions of a linear system: none, one, or a point and a null space."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gramian._arrays import Array
from gramian._native import kernels
from gramian._native.flags import UNKNOWN
from gramian._trouble import raise_first
from gramian.factor._condition import epsilon
from gramian.factor._inputs import check_finite, one_matrix, real_array
from gramian.factor._operations import Findings, served
from gramian.factor._rank import balance, unit_shifts


class SolutionSet(NamedTuple):
    """The solutions are ``point + null_basis @ t`` for every t, and ``x[free] = t``.

    `point` is None if `kind` is "none". `null_basis`, `free` and `rank` describe `a` alone.
    """

    kind: Literal["none", "one", "many"]
    point: Array | None
    null_basis: Array
    free: Array
    rank: int


def solution_set(a: ArrayLike, b: ArrayLike, tolerance: float | None = None) -> SolutionSet:
    """Find every x with ``a @ x = b``.

    The rank, and whether there is a solution, do not depend on the units of the equations or of
    the unknowns. So no entry counts as zero for being small: round away such noise first.

    Parameters
    ----------
    a : (m, n) array_like
    b : (m,) array_like
    tolerance : float, optional
        The relative error of the entries. By default, a small multiple of eps.

    Examples
    --------
    >>> found = solution_set([[1, 1, 0], [0, 0, 2]], [3, 4])
    >>> found.kind, found.rank, found.null_basis.shape
    ('many', 2, (3, 1))
    >>> solution_set([[1, 1], [2, 2]], [1, 3]).kind
    'none'
    """
    a, b = one_matrix("a", a, square=False), real_array("b", b)
    (m, n), dtype = a.shape, np.result_type(a, b)
    if b.shape != (m,):
        raise ValueError(f"a has shape {a.shape}, so b needs shape {(m,)}, not {b.shape}")
    check_finite("a", a)
    check_finite("b", b)
    if tolerance is not None and not 0 <= tolerance < 1:
        raise ValueError(f"tolerance must be at least 0 and below 1, but is {tolerance}")
    rounding = 4 * epsilon(np.float64) * max(m, n)
    if tolerance is None:
        tolerance = 4 * max(epsilon(a.dtype), epsilon(b.dtype))
    cutoff = max(tolerance, rounding)

    a, b = a.astype(np.float64), b.astype(np.float64)
    matrix, rows, columns, rank = balance(a, cutoff)
    free, basis = _null_basis(matrix, rank, rounding)
    basis = np.ldexp(basis, columns[:, None] - columns[free]).astype(dtype)
    if rank < m and balance(np.column_stack([a, b]), cutoff).rank > rank:
        return SolutionSet("none", None, basis, free, rank)

    bound, shift = np.delete(np.arange(n), free), unit_shifts(np.frexp(b)[1] + rows, b != 0)
    point = np.zeros(n)
    point[bound] = _solve_full_rank(matrix[:, bound], np.ldexp(b, rows + shift))
    point = np.ldexp(point, columns - shift).astype(dtype)
    return SolutionSet("one" if rank == n else "many", point, basis, free, rank)


def _solve_full_rank(a: Array, b: Array) -> Array:
    """Solve a consistent system. Elimination keeps small unknowns apart from large ones."""
    chosen = _independent_columns(a.T) if len(a) > a.shape[1] else slice(None)
    return served(kernels.solve_with_report(a[chosen], b[chosen], 0, Findings()))[0]


def _independent_columns(wide: Array) -> Array:
    order = served(kernels.raw_qr(wide, None, True, 0))[2]
    return np.sort(order[: len(wide)]).astype(np.intp)


def _null_basis(a: Array, rank: int, noise: float) -> tuple[Array, Array]:
    """Return the free unknowns, and the null vectors that are the identity on them."""
    m, n = a.shape
    if rank in (0, n):
        return np.arange(n - rank), np.eye(n, n - rank)
    if m > n:
        a = served(kernels.qr(a, False, False, False, 0))[1]
    null = served(kernels.svd(a, True, True, 0, raise_first))[2][rank:]
    free = _independent_columns(null)
    basis = served(kernels.solve(null[:, free], null, UNKNOWN, 0, raise_first)).T
    # The user's units could magnify rounding into a dependence that is not there.
    basis[np.abs(basis) < noise] = 0
    basis[free] = np.eye(len(free))
    return free, basis
