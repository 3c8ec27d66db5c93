"""Solves and factorizations. Each matrix is factored once, and every rule uses those factors."""

from collections.abc import Callable
from functools import cache, partial, wraps
from typing import Any

import numpy as np

from gramian import linalg
from gramian.autodiff._node import Node, NotDifferentiableError, implements, plain
from gramian.autodiff._tape import first_order, record
from gramian.factor import LU, QR
from gramian.scipy.linalg import solve_triangular

# Solves with A, or with `transposed` with Aᵀ.
_Solver = Callable[..., Any]
_EPSILON = float(np.finfo(np.float64).eps)


def _over_stacks(rule: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(rule)
    def each(a: Any, *args: Any, **options: Any) -> Any:
        if a.ndim <= 2:
            return rule(a, *args, **options)
        found = [each(matrix, *args, **options) for matrix in a]
        if isinstance(found[0], tuple):
            return type(found[0])(*map(np.stack, zip(*found, strict=True)))
        return np.stack(found)

    return each


def _solved(solver: _Solver, a: Any, b: Any, transposed: bool = False) -> Any:
    """Return A⁺B for a matrix `a` of full rank, which `solver` calls Aᵀ if `transposed`."""

    def rule(i: int, g: Any, x: Any, a: Any, b: Any) -> Any:
        k = back(g, a)
        if i == 1:
            return k
        found = -_outer(k, x)
        if a.shape[0] > a.shape[1]:
            found = found + _outer(b - a @ x, _solved(solver, a, k, transposed))
        if a.shape[0] < a.shape[1]:
            found = found + _outer(back(x, a), g - a.T @ k)
        return found

    def back(g: Any, a: Any) -> Any:
        return _solved(solver, a.T, g, not transposed)

    return record(lambda _, sides: solver(sides, transposed=transposed), rule, a, b)


def _outer(u: Any, v: Any) -> Any:
    return u[:, None] * v if u.ndim == 1 else u @ v.T


@implements(np.linalg.solve)
def _solve(a: Any, b: Any) -> Any:
    if np.ndim(a) <= 2 and np.ndim(b) <= 2:
        return _solved(LU(np.asarray(plain(a), np.float64)).solve, a, b)
    if np.ndim(b) == 1:
        return _solve(a, np.reshape(b, (-1, 1)))[..., 0]
    stack = np.broadcast_shapes(np.shape(a)[:-2], np.shape(b)[:-2])
    a, b = (np.broadcast_to(x, stack + np.shape(x)[-2:]) for x in (a, b))
    return np.stack([_solve(*pair) for pair in zip(a, b, strict=True)])


def _inverse(a: Any, factors: LU) -> Any:
    return record(lambda _: factors.inverse(), lambda _, g, x, __: -x.T @ g @ x.T, a)


@implements(np.linalg.inv)
@_over_stacks
def _inv(a: Any) -> Any:
    return _inverse(a, LU(plain(a)))


@implements(np.linalg.slogdet)
@_over_stacks
def _slogdet(a: Any) -> Any:
    factors = LU(plain(a))
    found = factors.slogdet()
    size = record(lambda _: np.float64(found[1]), lambda _, g, __, x: g * _inverse(x, factors).T, a)
    return type(found)(found[0], size)


@implements(np.linalg.det)
def _det(a: Any) -> Any:
    sign, size = _slogdet(a)
    return sign * np.exp(size)


@implements(np.linalg.lstsq)
def _lstsq(a: Any, b: Any, rcond: float | None = None) -> Any:
    factors = QR(np.asarray(plain(a), np.float64))
    r, (m, n) = factors.r, factors.shape
    values = linalg.svdvals(r)
    if rcond is None:  # Rank does not depend on units.
        sizes = np.abs(r).max(axis=0)
        is_full = linalg.matrix_rank(r / np.where(sizes > 0, sizes, 1), rtol=m * _EPSILON) == len(r)
    else:
        is_full = values[-1] > max(rcond, _EPSILON) * values[0]
    if not is_full:
        raise NotDifferentiableError("lstsq has no derivative where the rank is not full.")
    x = _solved(factors.solve, a, b)
    residuals = np.atleast_1d(np.sum((b - np.matmul(a, x)) ** 2, axis=0)) if m > n else np.empty(0)
    svd = cache(partial(linalg.svd, plain(a), full_matrices=False))
    return x, residuals, len(r), _singular_values(a, svd, values)


def _as_read(g: Any) -> Any:
    """Turn the slope of a symmetric matrix into that of the lower triangle that stands for it."""
    return (g + g.T) * _lower_half(len(g))


def _lower_half(n: int) -> Any:
    return np.tri(n) - np.eye(n) / 2


@implements(np.linalg.cholesky)
@_over_stacks
def _cholesky(a: Any, *, upper: bool = False) -> Any:
    if upper:
        return _cholesky(a.T).T

    def rule(_: int, g: Any, l: Any, __: Any) -> Any:
        def solver(b: Any, transposed: bool) -> Any:
            return solve_triangular(plain(l), b, trans=int(transposed), lower=True)

        inner = (l.T @ g) * _lower_half(len(l))
        return _as_read(_solved(solver, l.T, _solved(solver, l.T, inner, True).T, True))

    return record(linalg.cholesky, rule, a)


def _ties(w: Any) -> Any:
    return np.abs(w - w[:, None]) <= 4 * len(w) * _EPSILON * np.abs(w).max()


def _untied(g: Any, w: Any, name: str) -> Any:
    """If the slope of a repeated value varies, there is curvature that no one basis shows."""
    if type(g) is not Node or _ties(plain(w)).sum() == len(w):
        return g
    return first_order(g, f"The values of {name} have no second derivative where one is repeated.")


def _over_gaps(values: Any, g: Any, name: str) -> Any:
    """Return 1 / (values[j] - values[i]), with zeros on the diagonal.

    A vector at a repeated value has no derivative, which is harmless only if its slope g is zero.
    """
    is_tie, is_used = _ties(plain(values)), (plain(g) != 0).any(axis=0)
    if (is_used & (is_tie.sum(axis=0) > 1)).any():
        raise NotDifferentiableError(
            f"The vectors of {name} have no derivative at a repeated value."
        )
    return ~is_tie / (values - values[:, None] + is_tie)


def _eigenvalues(a: Any, found: Any) -> Any:
    def rule(_: int, g: Any, w: Any, x: Any) -> Any:
        v, g = _eigenvectors(x, found), _untied(g, w, "eigh")
        return _as_read((v * g) @ v.T)

    return record(lambda _: found[0], rule, a)


def _eigenvectors(a: Any, found: Any) -> Any:
    def rule(_: int, g: Any, v: Any, x: Any) -> Any:
        return _as_read(v @ (_over_gaps(_eigenvalues(x, found), g, "eigh") * (v.T @ g)) @ v.T)

    return record(lambda _: found[1], rule, a)


@implements(np.linalg.eigh)
@_over_stacks
def _eigh(a: Any, UPLO: Any = "L") -> Any:
    found = linalg.eigh(plain(a), UPLO)
    a = a if UPLO.upper() == "L" else a.T
    return type(found)(_eigenvalues(a, found), _eigenvectors(a, found))


@implements(np.linalg.eigvalsh)
def _eigvalsh(a: Any, UPLO: Any = "L") -> Any:
    return _eigh(a, UPLO)[0]


def _singular_values(a: Any, svd: Callable[[], Any], values: Any) -> Any:
    def rule(_: int, g: Any, __: Any, x: Any) -> Any:
        g = _untied(g, values, "svdvals")
        return (_left_vectors(x, svd) * g) @ _left_vectors(x.T, _mirrored(svd)).T

    return record(lambda _: values, rule, a)


def _mirrored(svd: Callable[[], Any]) -> Callable[[], Any]:
    return lambda: (svd()[2].T, svd()[1], svd()[0].T)


def _left_vectors(a: Any, svd: Callable[[], Any]) -> Any:
    """They are the eigenvectors of A Aᵀ. Only second derivatives come here."""

    def rule(_: int, g: Any, u: Any, x: Any) -> Any:
        s, v = _singular_values(x, svd, svd()[1]), _left_vectors(x.T, _mirrored(svd))
        within = u.T @ g
        turn = _over_gaps(s, g, "svdvals") / (s + s[:, None]) * within
        return (u @ ((turn + turn.T) * s) + (g - u @ within) / s) @ v.T

    return record(lambda _: svd()[0], rule, a)


@implements(np.linalg.svdvals)
@_over_stacks
def _svdvals(a: Any) -> Any:
    found = linalg.svd(plain(a), full_matrices=False)
    return _singular_values(a, lambda: found, found[1])
