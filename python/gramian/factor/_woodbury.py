"""M = A + U C Vᵀ, solved through the factors of A.

With Z = A⁻¹UC and the capacitance matrix S = I + VᵀZ,

    M⁻¹b = y - Z S⁻¹ Vᵀy  for y = A⁻¹b,        det M = det A det S.

These are unstable when A or S is ill-conditioned, even if M is not. So every solution is refined
and its backward error checked, and where that fails, M is formed and factored.
"""

import copy
from functools import cached_property
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import ArrayLike

from gramian._arrays import Array
from gramian._trouble import Finding
from gramian.factor._base import Factorization, is_array
from gramian.factor._condition import doubts, epsilon, is_tame, norm, probe, scaled
from gramian.factor._diagonal import Diagonal, lift
from gramian.factor._inputs import check_finite, finite_columns, real_array
from gramian.factor._lu import LU
from gramian.factor._operations import apply_chain, product, warn_of_doubt

_MOST_STEPS = 12
# A diagonal base is no sign that there is room for n² numbers.
_LARGEST_DENSE_DIAGONAL = 5000


class Woodbury(Factorization):
    """The matrix ``A + u @ c @ v.T``, solved in O(n²) per column through the factors of A.

    Parameters
    ----------
    base : LU, Cholesky, QR, Diagonal, Woodbury or array_like
        A, which must be square and invertible. A vector stands for a diagonal matrix. An object
        is copied, and sets the precision.
    u, v : (n,) or (n, k) array_like
    c : (k, k) array_like, optional
        By default the identity. It may be singular, or rectangular to suit `u` and `v`.

    Examples
    --------
    >>> m = Woodbury(np.eye(3), [1, 2, 2], [1, 2, 2])
    >>> m.solve([1, 0, 0]), round(m.det(), 12)
    (array([ 0.9, -0.2, -0.2]), 10.0)
    """

    _STATE = ("base", "u", "v")
    _base: Factorization
    _u: Array  # times C
    _v: Array

    def __init__(
        self,
        base: Factorization | ArrayLike,
        u: ArrayLike,
        v: ArrayLike,
        c: ArrayLike | None = None,
    ) -> None:
        u, v = real_array("u", u), real_array("v", v)
        if isinstance(base, Factorization):
            base = copy.copy(base)
        else:
            a = real_array("base", base)
            base = (Diagonal if a.ndim == 1 else LU)(np.asarray(a, np.result_type(a, u, v)))
        n = base.shape[0]
        if base.shape != (n, n):
            raise LinAlgError(f"base must be square, but has shape {base.shape}")
        u, v = finite_columns("u", u, n, base.dtype), finite_columns("v", v, n, base.dtype)
        if c is not None:
            middle = finite_columns("c", np.atleast_2d(real_array("c", c)), u.shape[1], base.dtype)
            u = product(u, middle)
            check_finite("u @ c", u)
        if u.shape != v.shape:
            left = "u" if c is None else "u @ c"
            raise ValueError(f"{left} has {u.shape[1]} columns, but v has {v.shape[1]}")
        if isinstance(base, Woodbury):
            u, v, base = np.hstack([base._u, u]), np.hstack([base._v, v]), base._base
        if isinstance(base, Diagonal) and n > _LARGEST_DENSE_DIAGONAL:
            base, u, v = lift(base, u, v)
        self._adopt(base=base, u=u, v=v)

    @property
    def shape(self) -> tuple[int, int]:
        return self._base.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._base.dtype

    @cached_property
    def _terms(self) -> list[list[Array]]:
        return [self._base._chain(), [self._u, self._v.T]]

    @cached_property
    def _magnitudes(self) -> list[list[Array]]:
        return [[np.abs(link) for link in chain] for chain in self._terms]

    def _apply(self, x: Array, transposed: bool) -> Array:
        return _apply_sum(self._terms, x, transposed)

    def _bound(self, x: Array, transposed: bool) -> Array:
        """Return what rounding errors in M x are relative to."""
        return _apply_sum(self._magnitudes, np.abs(x), transposed)

    @cached_property
    def _formula(self) -> tuple[Array, LU] | None:
        """Z and the factors of S, if there are such."""
        try:
            z = self._base._solve(self._u, False)
            return z, LU(np.eye(z.shape[1], dtype=self.dtype) + product(self._v.T, z))
        except ValueError:  # singular, or overflowed
            return None

    @cached_property
    def _transposed_z(self) -> Array:
        return self._base._solve(self._v, True)

    @property
    def _fits_in_memory(self) -> bool:
        return not isinstance(self._base, Diagonal) or self.shape[0] <= _LARGEST_DENSE_DIAGONAL

    @cached_property
    def _dense(self) -> LU:
        if not self._fits_in_memory:
            raise LinAlgError("Singular matrix: the capacitance matrix has no inverse")
        return LU(self._apply(np.eye(self.shape[0], dtype=self.dtype), False))

    def _solve_roughly(self, b: Array, transposed: bool) -> Array:
        assert self._formula is not None
        z, capacitance = self._formula
        z, v = (self._transposed_z, self._u) if transposed else (z, self._v)
        y = self._base._solve(b, transposed)
        return y - product(z, capacitance._solve(product(v.T, y), transposed))

    def _refine(self, b: Array, transposed: bool) -> tuple[Array, float]:
        """Return a solution, and its componentwise backward error in units of eps."""
        x, last = self._solve_roughly(b, transposed), np.inf
        for steps_left in reversed(range(_MOST_STEPS)):
            residual = b - self._apply(x, transposed)
            errors = np.abs(residual) / (self._bound(x, transposed) + np.abs(b))
            counted = (residual != 0) & np.isfinite(b).all(axis=0)
            error = float(errors.max(initial=0, where=counted)) / epsilon(self.dtype)
            if not (steps_left and 2 < error < last / 2):
                break
            x, last = x + self._solve_roughly(residual, transposed), error
        return x, error

    def _solve(self, b: Array, transposed: bool) -> Array:
        if self._formula is not None:
            with np.errstate(all="ignore"):
                x, error = self._refine(b, transposed)
            if error <= 4 + self.shape[0] ** 0.5:
                return x
            if not self._fits_in_memory:
                warn_of_doubt(
                    "The Woodbury formula is unstable here, and the matrix is too large to form: "
                    f"the backward error is {error * epsilon(self.dtype):.3g}."
                )
                return x
        return self._dense._solve(b, transposed)

    @np.errstate(all="ignore")
    def _findings(self) -> list[Finding]:
        """Judge M⁻¹ against the sizes of the terms of M, since those may cancel (after Skeel).

        That measure is blind to the units of the rows. Any guess at the sizes of the unknowns makes
        it too harsh, and a power iteration leads to the fairest.
        """
        # A solution is accepted at a backward error of some eps.
        n, cutoff = self.shape[0], 4 * epsilon(self.dtype)
        unknowns, best = np.ones((n, 1)), 0.0
        for _ in range(_MOST_STEPS):
            rows = self._bound(unknowns, False)
            inverse = scaled(1 / unknowns[:, 0], self._solve, rows[:, 0])
            if is_tame(n, inverse, cutoff):
                return []
            best = max(best, 1 / norm(n, inverse, by_rows=True))
            grown = unknowns + np.abs(self._solve(rows * probe(n), False))
            unknowns = grown / grown.max()
            if best >= cutoff or not (unknowns > 0).all():
                break
        return doubts(best, cutoff)

    def _estimate_rcond(self) -> float:
        try:
            return super()._estimate_rcond()
        except LinAlgError:
            return 0.0

    def _determinant_is_stable(self, z: Array, capacitance: LU) -> bool:
        """Whether rounding in Z and S moves log det S no more than it would a dense log det M."""
        inverse = capacitance._solve(np.eye(z.shape[1], dtype=self.dtype), True)
        from_s = np.abs(inverse) * product(np.abs(self._v.T), np.abs(z))
        sizes = apply_chain(self._magnitudes[0], np.abs(z), False)
        from_z = np.abs(product(self._transposed_z, inverse)) * sizes
        return bool(from_s.sum() + from_z.sum() <= 1000 * self.shape[0] ** 2)

    @np.errstate(all="ignore")
    def _is_whole(self) -> bool:
        return (
            isinstance(self._base, Factorization)
            and self.shape[0] == self.shape[1]
            and is_array(self._u, self.shape[0], None)
            and is_array(self._v, *self._u.shape)
        )

    def _slogdet(self) -> tuple[float, float]:
        formula = self._formula
        if formula and (not self._fits_in_memory or self._determinant_is_stable(*formula)):
            first, second = self._base._slogdet(), formula[1]._slogdet()
            return first[0] * second[0], first[1] + second[1]
        try:
            return self._dense._slogdet()
        except LinAlgError:
            return 0.0, -np.inf

    def _details(self) -> str:
        return f": {type(self._base).__name__} plus rank {self._u.shape[1]}"


def _apply_sum(terms: list[list[Array]], x: Array, transposed: bool) -> Array:
    first, second = (apply_chain(chain, x, transposed) for chain in terms)
    return first + second
