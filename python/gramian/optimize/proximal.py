"""Terms that are added to an objective through their proximal operators: penalties and sets."""

from typing import Any

import numpy as np

from gramian import linalg
from gramian._arrays import Array
from gramian._native import kernels

__all__ = [
    "L1",
    "AffineSet",
    "Ball",
    "Box",
    "ConvexSet",
    "ElasticNet",
    "NuclearNorm",
    "Simplex",
    "Term",
]


def _size(name: str, value: Any) -> Any:
    array = np.array(value, np.float64)
    if not (np.isfinite(array) & (array >= 0)).all():
        raise ValueError(f"{name} must be finite and not negative, not {value!r}.")
    return array[()]


class Term:
    """A convex function h, which need not be smooth. A subclass gives `value` and `prox`."""

    is_separable = False  # whether it is a sum over the variables

    def value(self, x: Array) -> float:
        raise NotImplementedError

    def prox(self, x: Array, step: float) -> Array:
        """The z that minimizes ``step * h(z) + |z - x|² / 2``."""
        raise NotImplementedError


class ElasticNet(Term):
    """``sum(l1 * |x| + l2 * x² / 2)``. Either weight may be a vector.

    Examples
    --------
    >>> ElasticNet(1, 1).prox(np.array([5.0, 0.5]), 1.0)
    array([2., 0.])
    """

    is_separable = True

    def __init__(self, l1: Any, l2: Any) -> None:
        self.l1, self.l2 = _size("l1", l1), _size("l2", l2)

    def value(self, x: Array) -> float:
        size = np.abs(x)
        return kernels.inner(size, self.l1 + self.l2 / 2 * size)

    def prox(self, x: Array, step: float) -> Array:
        cut = step * self.l1
        return np.asarray((x - np.minimum(np.maximum(x, -cut), cut)) / (1 + step * self.l2))


class L1(ElasticNet):
    """``sum(weight * |x|)``. The weight may be a vector.

    Examples
    --------
    >>> L1(1).prox(np.array([5.0, 0.5]), 1.0)
    array([4., 0.])
    """

    def __init__(self, weight: Any) -> None:
        super().__init__(weight, 0.0)


class NuclearNorm(Term):
    """`weight` times the sum of the singular values of ``x.reshape(shape)``.

    Examples
    --------
    >>> round(NuclearNorm(1, (2, 2)).value(np.array([3.0, 0, 0, -4])), 9)
    7.0
    """

    def __init__(self, weight: float, shape: tuple[int, int]) -> None:
        self.weight, self.shape = float(_size("weight", weight)), shape

    def value(self, x: Array) -> float:
        return self.weight * float(linalg.svdvals(x.reshape(self.shape)).sum())

    def prox(self, x: Array, step: float) -> Array:
        u, values, vt = linalg.svd(x.reshape(self.shape), full_matrices=False)
        shrunk = np.maximum(values - step * self.weight, 0)
        return np.ravel(linalg.matmul(u * shrunk, vt))


class ConvexSet(Term):
    """A set that x must keep to. A subclass gives `project`, and for Frank–Wolfe, `vertex`."""

    def project(self, x: Array) -> Array:
        """The nearest point of the set."""
        raise NotImplementedError

    def vertex(self, gradient: Array) -> Array:
        """A point of the set whose product with `gradient` is least."""
        raise ValueError(f"Frank–Wolfe needs a bounded set with a vertex method, not {self!r}.")

    def value(self, x: Array) -> float:
        return 0.0

    def prox(self, x: Array, step: float) -> Array:
        return self.project(x)


class Box(ConvexSet):
    """``lower <= x <= upper``.

    Examples
    --------
    >>> Box(0, 1).project(np.array([-1, 0.5, 2]))
    array([0. , 0.5, 1. ])
    """

    is_separable = True

    def __init__(self, lower: Any = -np.inf, upper: Any = np.inf) -> None:
        self.lower, self.upper = np.array(lower, np.float64), np.array(upper, np.float64)
        has_room = (self.lower <= self.upper) & (self.lower < np.inf) & (self.upper > -np.inf)
        if not has_room.all():
            raise ValueError(
                f"The bounds of variable {np.argmin(has_room)} are NaN or leave it no value: "
                "a lower bound must not exceed its upper bound."
            )

    def project(self, x: Array) -> Array:
        return np.asarray(np.minimum(np.maximum(x, self.lower), self.upper))

    def vertex(self, gradient: Array) -> Array:
        corner = np.where(gradient > 0, self.lower, self.upper)
        if not np.isfinite(corner).all():
            raise ValueError("Frank–Wolfe needs finite bounds on every variable.")
        return corner


class Simplex(ConvexSet):
    """``x >= 0`` and ``sum(x) = total``.

    Examples
    --------
    >>> Simplex().project(np.array([1.0, 0.5, -3]))
    array([0.75, 0.25, 0.  ])
    """

    def __init__(self, total: float = 1.0) -> None:
        self.total = float(_size("total", total))

    def project(self, x: Array) -> Array:
        x = x - np.max(x)  # lest a large offset swamp the total
        levels = (np.cumsum(np.sort(x)[::-1]) - self.total) / np.arange(1, len(x) + 1)
        return np.asarray(np.maximum(x - levels.max(), 0))

    def vertex(self, gradient: Array) -> Array:
        return np.where(np.arange(len(gradient)) == np.argmin(gradient), self.total, 0.0)


class Ball(ConvexSet):
    """``|x - center| <= radius``, in the 2-norm or the 1-norm.

    Examples
    --------
    >>> Ball(5).project(np.array([6.0, 8]))
    array([3., 4.])
    """

    def __init__(self, radius: float = 1.0, center: Any = 0.0, norm: int = 2) -> None:
        if norm not in (1, 2):
            raise ValueError(f"norm must be 1 or 2, not {norm!r}. For infinity, use a Box.")
        self.radius, self.norm = float(_size("radius", radius)), norm
        self.center = np.array(center, np.float64)

    def project(self, x: Array) -> Array:
        offset = x - self.center
        length = kernels.two_norm(offset) if self.norm == 2 else np.abs(offset).sum()
        if length <= self.radius:
            return np.array(x, np.float64)
        if self.norm == 2:
            return np.asarray(self.center + offset * (self.radius / length))
        sizes = Simplex(self.radius).project(np.abs(offset))
        return np.asarray(self.center + np.sign(offset) * sizes)

    def vertex(self, gradient: Array) -> Array:
        if self.norm == 2:
            unit = gradient / (kernels.two_norm(gradient) or 1.0)
        else:
            unit = np.sign(gradient) * Simplex().vertex(-np.abs(gradient))
        return np.asarray(self.center - self.radius * unit)


class AffineSet(ConvexSet):
    """``a @ x = b``. Rows may repeat one another, but not disagree.

    Examples
    --------
    >>> AffineSet([[1, 1]], [1]).project(np.array([2.0, 2]))
    array([0.5, 0.5])
    """

    def __init__(self, a: Any, b: Any) -> None:
        a, b = np.array(a, np.float64, ndmin=2), np.array(b, np.float64, ndmin=1)
        if a.ndim != 2 or b.shape != a.shape[:1]:
            raise ValueError(f"a has shape {a.shape}, which does not suit b's {b.shape}.")
        if not (np.isfinite(a).all() and np.isfinite(b).all()):
            raise ValueError("a and b must be finite.")
        sizes = np.abs(a).max(axis=1)
        sizes[sizes == 0] = 1
        u, values, vt = linalg.svd(a / sizes[:, None], full_matrices=False)
        kept = values > max(a.shape) * np.finfo(np.float64).eps * values[0]
        b = b / sizes
        along = kernels.matrix_times(u[:, kept].T, b)
        miss = b - kernels.matrix_times(u[:, kept], along)
        if kernels.two_norm(miss) > 1e-9 * kernels.two_norm(b):
            raise ValueError("The equations a @ x = b have no solution.")
        self._basis, self._coordinates = vt[kept], along / values[kept]

    def project(self, x: Array) -> Array:
        excess = kernels.matrix_times(self._basis, x) - self._coordinates
        return np.asarray(x - kernels.matrix_times(self._basis.T, excess))
