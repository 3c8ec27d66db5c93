"""The user's function with its derivatives, wherever they come from, checked and counted."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gramian import autodiff
from gramian._arrays import Array
from gramian._native import kernels
from gramian.optimize._differences import RELATIVE_STEPS, Differences
from gramian.optimize.proximal import Box

_FLOAT64 = np.dtype(np.float64)
_SOURCES = ("auto", *RELATIVE_STEPS)


class Point:
    """Where the objective was evaluated. Its arrays are never written to."""

    __slots__ = ("gradient", "step", "value", "x")

    def __init__(self, x: Array, value: float, gradient: Array | None = None) -> None:
        self.x, self.value = x, value
        self.gradient: Any = gradient  # None until `Objective.gradient` has been asked
        self.step = 0.0  # that led here


def _number(value: Any) -> float:
    if isinstance(value, float):
        return float(value)
    array = np.asarray(value) if not isinstance(value, tuple) else np.empty(0)
    if array.size != 1 or array.dtype.kind not in "fiub":
        hint = " If it returns the gradient too, pass jac=True." if isinstance(value, tuple) else ""
        raise ValueError(f"fun must return one real number, but returned {value!r}.{hint}")
    return float(array.item())


def _vector(values: Any, size: int, name: str) -> Array:
    """A copy, since the function may reuse its buffer."""
    vector: Array = np.array(values)
    if vector.dtype is _FLOAT64 and vector.shape == (size,):
        return vector
    if vector.size != size or vector.dtype.kind not in "fiub":
        raise ValueError(
            f"{name} must be {size} real numbers, but is {vector.dtype} of shape {vector.shape}."
        )
    return vector.astype(np.float64).ravel()


class Objective:
    """`fun`, `jac`, `hess` and `hessp` as SciPy takes them, or "auto". Each gets a copy of x."""

    def __init__(
        self,
        fun: Callable[..., Any],
        x0: Array,
        args: tuple[Any, ...] = (),
        jac: Any = None,
        hess: Any = None,
        hessp: Any = None,
        box: Box | None = None,
        relative_step: Any = None,
        absolute_step: Any = None,
    ) -> None:
        jac = (bool(jac) or None) if isinstance(jac, (int, np.bool_)) else jac
        for name, source in (("jac", jac), ("hess", hess), ("hessp", hessp)):
            is_named = isinstance(source, str) and source in _SOURCES
            if not (source is None or source is jac is True or callable(source) or is_named):
                raise ValueError(f"{name} must be a function or one of {_SOURCES}, not {source!r}.")
        self.size = len(x0)
        self.nfev = self.njev = self.nhev = 0
        self._args, self._box, self._jac, self._hess = args, box, jac, hess
        self._returns_both = jac is True or jac == "auto"
        self._fun = autodiff.value_and_grad(fun) if jac == "auto" else fun

        second = hess if hessp is None else hessp
        if second == "auto" or (second is None and jac == "auto"):
            scalar = (lambda *arguments: fun(*arguments)[0]) if jac is True else fun
            second = autodiff.hessian_vector_product(scalar)
        elif second is hess and callable(hess):
            second = None
        self._hessp = second if callable(second) else None
        self._second_scheme = second if isinstance(second, str) else "2-point"
        if self._second_scheme == "cs":
            raise ValueError("Hessians are not taken by 'cs'. Use 'auto' or '3-point'.")

        self.differences: Differences | None = None
        if not (self._returns_both or callable(jac)):
            self.differences = Differences(jac or "2-point", x0, box, relative_step, absolute_step)
        self._x0 = x0

    def counts(self) -> dict[str, int]:
        return {"nfev": self.nfev, "njev": self.njev} | ({"nhev": self.nhev} if self.nhev else {})

    def at(self, x: Array) -> Point:
        """Evaluate. The point has its gradient already if that comes with the value."""
        self.nfev += 1
        output = self._fun(x.copy(), *self._args)
        if not self._returns_both:
            if self.differences and getattr(output, "dtype", None) == np.float32:
                self.differences.precision = float(np.finfo(np.float32).eps)
            return Point(x, _number(output))
        try:
            value, gradient = output
        except (TypeError, ValueError):
            raise ValueError("With jac=True, fun must return (value, gradient).") from None
        self.njev += 1
        value = float(value) if isinstance(value, float) else _number(value)
        return Point(x, value, _vector(gradient, self.size, "The gradient"))

    def gradient(self, point: Point) -> Array:
        gradient: Array | None = point.gradient
        if gradient is None:
            self.njev += 1
            if self.differences is None:
                output = self._jac(point.x.copy(), *self._args)
                gradient = _vector(output, self.size, "The gradient")
            else:
                gradient = self.differences.derivative(self._sample, point.x, point.value)
            point.gradient = gradient
        return gradient

    def gradient_at(self, x: Array) -> Array:
        return self.gradient(Point(x, np.nan) if callable(self._jac) else self.at(x))

    def sharpen(self) -> bool:
        """Go from forward to central differences, if the user chose neither. True if it did."""
        if self._jac is not None or self.differences is None:
            return False
        self._jac = self.differences.scheme = "3-point"
        return True

    def fit_differences(self, point: Point, variation: float, may_shorten: bool) -> bool:
        """Suit their steps to the objective near a point, where it varies by about so much."""
        if self.differences is None:
            return False
        self.sharpen()
        return self.differences.fit(self._sample, point.x, point.value, variation, may_shorten)

    def sizes(self, x: Array) -> Array:
        """A positive scale for each variable near x."""
        if self.differences is not None:
            return self.differences.sizes(x)
        largest = max(np.abs(x).max(), 1e-3 * np.abs(self._x0).max()) or 100.0
        return np.maximum(np.abs(x), 1e-2 * largest)

    def hessian(self, point: Point) -> Array:
        """A dense matrix, which must not be written to."""
        if callable(self._hess):
            matrix = self._user_hessian(point)
            return matrix if type(matrix) is np.ndarray else np.asarray(matrix @ np.eye(self.size))
        if self._hessp is not None:
            return np.array(list(map(self.hessian_product(point), np.eye(self.size))))
        scheme = Differences(self._second_scheme, self._x0, self._box, self._second_step())
        scheme.fitted = self.differences.fitted if self.differences else None
        matrix = scheme.derivative(self.gradient_at, point.x, self.gradient(point))
        return np.asarray((matrix + matrix.T) / 2)

    def hessian_product(self, point: Point) -> Callable[[Array], Array]:
        """The function v -> H v."""
        if (hessp := self._hessp) is not None:

            def product(v: Array) -> Array:
                self.nhev += 1
                return _vector(hessp(point.x.copy(), v, *self._args), self.size, "hessp's result")

            return product
        if callable(self._hess):
            matrix = self._user_hessian(point)
            if type(matrix) is np.ndarray:
                return lambda v: kernels.matrix_times(matrix, v)
            return lambda v: _vector(matrix @ v, self.size, "The Hessian's product")
        sizes, gradient = self.sizes(point.x), self.gradient(point)

        def difference(v: Array) -> Array:
            h = self._second_step() / (np.abs(v / sizes).max() or 1.0)
            ahead = self.gradient_at(point.x + h * v)
            if self._second_scheme == "2-point":
                return np.asarray((ahead - gradient) / h)
            return np.asarray((ahead - self.gradient_at(point.x - h * v)) / (2 * h))

        return difference

    def _second_step(self) -> float:
        return 1e-4 if self.differences else RELATIVE_STEPS[self._second_scheme]

    def _user_hessian(self, point: Point) -> Any:
        """An array, a sparse matrix or an operator."""
        self.nhev += 1
        matrix = self._hess(point.x.copy(), *self._args)
        if not (hasattr(matrix, "matvec") or hasattr(matrix, "toarray")):
            matrix = np.array(matrix, np.float64, copy=None, ndmin=2)
        if matrix.shape != (self.size, self.size):
            raise ValueError(f"hess has shape {matrix.shape}, but x has {self.size} entries.")
        return matrix

    def _sample(self, x: Array) -> Any:
        self.nfev += 1
        value = self._fun(x, *self._args)
        return np.asarray(value).item() if x.dtype.kind == "c" else _number(value)
