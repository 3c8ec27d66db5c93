# The compiled modules. Every `a` is a matrix or a stack of them, and stacks broadcast. A `b` of one
# axis is a vector. A kernel returns None unless its shapes agree and its arrays are plain, aligned
# ndarrays of native float32, float64, int32 or int64. Results are float32 only if `a` and `b` are.
# For `options` and `structure`, see flags.py; for `on_trouble`, see _trouble.py.
from collections.abc import Callable
from typing import Any, TypeAlias

from gramian._arrays import Array
from gramian._trouble import Finding

_OnTrouble: TypeAlias = Callable[[tuple[int, ...], list[Finding]], None]

compiler: str
c_api: dict[str, object]

def get_num_threads() -> int: ...
def set_num_threads(count: int, /) -> None: ...
def fma_peak() -> float: ...
def read_bandwidth(data: Array, /) -> float: ...

# a.T @ b
def transposed_product(a: object, b: object, options: int, /) -> Array | None: ...

# The 1-norm of an n x n operator, from a few calls of apply(x, transposed).
def estimate_norm(n: int, apply: Callable[[Array, bool], Array], /) -> float: ...

# Findings: singular, indefinite (if promised positive), ill_conditioned, non_finite.
def solve(
    a: object, b: object, structure: int, options: int, on_trouble: _OnTrouble, /
) -> Array | None: ...
def inv(a: object, structure: int, options: int, on_trouble: _OnTrouble, /) -> Array | None: ...

# x, and (..., 4): method, backward error, rcond, forward error bound. NaN without an answer.
def solve_with_report(
    a: object, b: object, options: int, on_trouble: _OnTrouble, /
) -> tuple[Array, Array] | None: ...

# float64 under OWN_PRECISION.
def det(a: object, options: int, /) -> Any: ...
def slogdet(a: object, options: int, /) -> tuple[Any, Any] | None: ...

# Packed factors and row swaps, as LAPACK's. Findings: singular.
def lu_factor(a: object, options: int, on_trouble: _OnTrouble, /) -> tuple[Array, Array] | None: ...

# The same after solve's checks, with its findings, and (..., 2): a stable method and rcond.
def checked_lu(
    a: object, options: int, on_trouble: _OnTrouble, /
) -> tuple[Array, Array, Array] | None: ...

# order, l, u with a = l[order] @ u.
def lu(a: object, options: int, /) -> tuple[Array, Array, Array] | None: ...
def lu_solve(
    a: object, piv: object, b: object, transposed: bool, options: int, /
) -> Array | None: ...

# Findings: indefinite.
def cholesky(a: object, lower: bool, options: int, on_trouble: _OnTrouble, /) -> Array | None: ...
def cho_solve(a: object, b: object, lower: bool, options: int, /) -> Array | None: ...

# u, order, rank, from the upper triangle. Below row `rank`, u holds the Schur complement.
def pivoted_cholesky(
    a: object, tolerance: float, options: int, /
) -> tuple[Array, Array, Any] | None: ...

# Changes u.T @ u by v @ v.T, in place; u is one upper triangle with contiguous rows. Returns how
# many columns of v went through: a downdate stops before one that would lose definiteness.
def update_cholesky(u: Array, v: object, subtract: bool, /) -> int | None: ...

# Findings: singular.
def solve_triangular(
    a: object, b: object, lower: bool, unit_diagonal: bool, options: int, on_trouble: _OnTrouble, /
) -> Array | None: ...

# q, r and, with pivoting, the order of the columns. `complete` makes q square and r as tall as a.
def qr(
    a: object, with_q: bool, complete: bool, pivoting: bool, options: int, /
) -> tuple[Array, ...] | None: ...

# LAPACK's packed factors, tau and perhaps the order. Entries more than `reach` below the diagonal
# must be zero, and cost nothing.
def raw_qr(
    a: object, reach: int | None, pivoting: bool, options: int, /
) -> tuple[Array, ...] | None: ...
def apply_q(
    a: object, tau: object, b: object, transposed: bool, options: int, /
) -> Array | None: ...

# x, squared residuals (NaN below full rank), rank, singular values. Where `rcond` lowers the rank,
# x is left to solve_truncated. OWN_PRECISION makes the default cutoff at least float32's eps for
# float32 input. Findings: non_finite.
def lstsq(
    a: object, b: object, rcond: float | None, options: int, on_trouble: _OnTrouble, /
) -> tuple[Array, Array, Any, Array] | None: ...
