"""A user's vector function, checked and counted, and its Jacobian by any of the methods."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import issparse
from scipy.sparse.linalg import LinearOperator

from gramian._arrays import Array, Unsupported
from gramian.autodiff import grad
from gramian.optimize._least_squares._differences import Differences

METHODS = ("2-point", "3-point", "cs", "auto")
_PRECISIONS = {"e": 2.0**-10, "f": 2.0**-23}
_FLOAT64 = np.dtype(np.float64)


class VectorFunction:
    """Evaluates `fun` at `x0`, to learn its size and precision. `name` is for messages."""

    def __init__(
        self,
        name: str,
        fun: Callable[[Any], Any],
        jac: str | Callable[[Array], Any],
        x0: Array,
        lower: Array,
        upper: Array,
        diff_step: Array | None = None,
    ) -> None:
        if not callable(jac) and not (isinstance(jac, str) and jac in METHODS):
            raise ValueError(f"The jac of {name} must be a callable or one of {METHODS}: {jac!r}.")
        self._name, self._fun, self._jac = name, fun, jac
        first = np.array(fun(x0.copy()), ndmin=1)
        if first.ndim != 1:
            raise ValueError(f"{name} must return at most 1-d array_like, not shape {first.shape}.")
        self._shape = first.shape
        self.first = self._real(first)
        self.precision = _PRECISIONS.get(first.dtype.char, 2.0**-52)
        self._differences = Differences(
            self._values, lower, upper, self.precision, jac == "3-point", diff_step
        )

    def __call__(self, x: Array) -> Array:
        # The function may write to its argument, or return the same buffer each time.
        return self._values(x.copy()).copy()

    def jacobian(self, x: Array, f: Array) -> Array:
        """`f` is the value at `x`. A sparse matrix or an operator raises `Unsupported`."""
        if self._jac == "cs":
            return self._by_complex_steps(x)
        if self._jac == "auto":
            return self._by_autodiff(x)
        if not callable(self._jac):
            return self._differences(x, f)
        found = self._jac(x.copy())
        if type(found) is not np.ndarray and (issparse(found) or isinstance(found, LinearOperator)):
            raise Unsupported("a sparse Jacobian")
        matrix = self._real(np.array(found, copy=None, ndmin=2))
        if matrix.shape != (shape := (len(f), len(x))):
            raise ValueError(
                f"The jac of {self._name} has the wrong shape: expected {shape}, "
                f"actual {matrix.shape}."
            )
        return matrix if matrix.flags.forc and matrix.flags.aligned else matrix.copy()

    def sharpen(self) -> bool:
        """Change from forward to central differences, and return whether that is a change."""
        can = self._jac == "2-point" and not self._differences.central
        self._differences.central |= can
        return can

    def _real(self, found: Array) -> Array:
        if found.dtype.kind == "c":
            raise ValueError(f"{self._name} must be real. Stack the real and imaginary parts.")
        return found.astype(np.float64, copy=False)

    def _values(self, x: Array) -> Array:
        f = self._fun(x)
        if type(f) is np.ndarray and f.dtype is _FLOAT64 and f.shape == self._shape:
            return f
        if isinstance(f, float) and self._shape == (1,):
            return np.array([f])
        found = self._real(np.atleast_1d(np.asarray(f)))
        if found.shape != self._shape:
            raise ValueError(f"{self._name} changed its shape from {self._shape} to {found.shape}.")
        return found

    def _by_complex_steps(self, x: Array) -> Array:
        steps = 1e-20 * np.where(x == 0, 1, np.abs(x))
        columns = [np.imag(self._fun(x + 1j * step)) for step in np.diag(steps)]
        return (np.reshape(columns, (len(x), -1)) / steps[:, None]).T

    def _by_autodiff(self, x: Array) -> Array:
        def combination(at: Any, weights: Any) -> Any:
            f = self._fun(at)
            return np.sum(weights * (np.stack(f) if isinstance(f, list | tuple) else f))

        pull_back, (m,), n = grad(combination), self._shape, len(x)
        if m <= 2 * n:
            return np.array([pull_back(x, row) for row in np.eye(m)])
        # Jᵀu is linear in u, and the gradient of its entry j is column j.
        push_forward = grad(lambda weights, j: pull_back(x, weights)[j])
        return np.array([push_forward(np.ones(m), j) for j in range(n)]).T
