"""An estimator's kernel parameters, as operations on samples that `features` has checked."""

import os
from collections.abc import Callable, Mapping
from functools import cache
from numbers import Real
from typing import Any

import numpy as np
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.utils._param_validation import Interval, StrOptions

from gramian._algebra import product
from gramian._arrays import Array
from gramian._data import Features, as_matrix, features, shape_of, take_rows
from gramian._native import kernels

# As in cpp/similarity/kernel.hpp.
KINDS = {
    "linear": 0,
    "polynomial": 1,
    "poly": 1,
    "sigmoid": 2,
    "cosine": 3,
    "rbf": 4,
    "sqeuclidean": 5,
    "euclidean": 6,
    "cosine_distance": 7,
    "laplacian": 8,
    "manhattan": 9,
}
# What an estimator's `kernel` may be, besides a callable.
KERNEL_NAMES = frozenset(
    {"linear", "polynomial", "poly", "sigmoid", "cosine", "rbf", "laplacian"}
    | {"chi2", "additive_chi2", "precomputed"}
)
# Of the parameters that `Similarity.of` reads.
KERNEL_CONSTRAINTS: dict[str, Any] = {
    "kernel": [StrOptions(set(KERNEL_NAMES)), callable],
    "gamma": [Interval(Real, 0, None, closed="left"), None],
    "degree": [Interval(Real, 0, None, closed="left")],
    "coef0": [Interval(Real, None, None, closed="neither")],
    "kernel_params": [dict, None],
}
OVERFLOW = "The kernel overflowed or is undefined. Scale X, or change gamma, degree or coef0."
_BLOCK_ENTRIES = 1 << 22


@cache
def _memory() -> float:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def require_room(rows: int, cols: int, *, copies: float = 1) -> None:
    """Raise MemoryError unless that many float64 kernel matrices fit in memory."""
    needed = 8.0 * rows * cols * copies
    if needed > _memory():
        raise MemoryError(
            f"The {rows:,} x {cols:,} kernel matrix needs {needed / 2**30:,.1f} GiB, and there are "
            f"{_memory() / 2**30:,.1f} GiB of memory. Use fewer samples, or approximate the kernel "
            "with gramian.kernel_approximation.Nystroem and give its features to a linear model."
        )


def require_square(x: Features) -> None:
    rows, cols = shape_of(x)
    if rows != cols:
        require_finite(x)
        raise ValueError(f"A precomputed kernel must be a square matrix, not {rows} x {cols}.")


def require_finite(x: Features) -> None:
    """For samples that no compiled kernel will read."""
    if not kernels.has_finite_entries(x):
        raise ValueError("Input X contains NaN or infinity.")


def weighted_rows(x: Features, weights: Array | None) -> Array | None:
    """Check the weights, and return the rows that have any, or None if all do."""
    if weights is None:
        return None
    if not (weights.min() >= 0 and weights.max() < np.inf):
        raise ValueError("Negative values, NaN and infinity are not allowed in sample_weight.")
    if weights.all():
        return None
    if not weights.any():
        raise ValueError("Sample weights must contain at least one non-zero number.")
    require_finite(x)
    return np.flatnonzero(weights)


def linear_scores(x: Features, coef: Array) -> Array:
    """Return ``x @ coef.T``. Under the linear kernel, this cancels less than a sum over samples."""
    scores = kernels.predict(x, np.array(coef, np.float64, order="C"), np.zeros(len(coef)))
    if scores is None:
        raise ValueError(f"Coefficients of shape {coef.shape} do not fit X.")
    return scores


def new_samples(estimator: Any, X: Any) -> Features:
    """Check the X of a `predict` or `transform`, of which a precomputed kernel may read little."""
    if estimator.kernel == "precomputed":
        require_finite(features(None, X, reset=True))
    return features(estimator, X, reset=False)


def dense(x: Features) -> Array:
    found: Array = as_matrix(x).toarray() if isinstance(x, tuple) else x
    return found


def symmetrized(k: Array) -> Array:
    """Return a new float64 matrix. Refuse NaN, infinity, and asymmetry beyond rounding."""
    return kernels.convert_similarities(0, k)


def _finite(values: Array, message: str) -> Array:
    if not kernels.has_finite_entries(np.require(values, requirements="A")):
        raise ValueError(message)
    return values


class Similarity:
    """A kernel or a distance with its parameters. It is cheap to make, so models do not keep it.

    `kernel` is in KINDS or KERNEL_NAMES, or is a callable, which gets `kernel_params` and two
    samples, or with `takes_matrices` two matrices. A `gamma` of None is 1 / `n_features`.
    With "precomputed", `x` holds the kernel's values, and no `y` is read.
    """

    __slots__ = ("_kernel", "_options", "_takes_matrices", "is_precomputed", "spec")

    def __init__(
        self,
        kernel: str | Callable[..., Any],
        n_features: int,
        gamma: float | None = None,
        degree: float = 3,
        coef0: float = 1,
        kernel_params: Mapping[str, Any] | None = None,
        *,
        takes_matrices: bool = False,
    ) -> None:
        name = kernel if isinstance(kernel, str) else ""
        self._kernel, self._takes_matrices = kernel, takes_matrices and not name
        self._options = {} if name else dict(kernel_params or {})
        self.is_precomputed = name == "precomputed"
        # What compiled code takes, or None if it cannot compute this kernel.
        self.spec: tuple[int, float, float, float] | None = None
        if name in KINDS:
            self.spec = (KINDS[name], 1 / n_features if gamma is None else gamma, coef0, degree)
        elif name == "chi2" and gamma is not None:
            self._options["gamma"] = gamma

    @classmethod
    def of(cls, estimator: Any) -> "Similarity":
        """Read the parameters that KernelRidge has, once `n_features_in_` is set."""
        return cls(
            estimator.kernel,
            estimator.n_features_in_,
            estimator.gamma,
            estimator.degree,
            estimator.coef0,
            estimator.kernel_params,
        )

    def matrix(self, x: Features, y: Features | None = None, *, single: bool = False) -> Array:
        """Return K(x, y), or K(x, x), as a new array in C order: float32 if `single`."""
        rows, cols = shape_of(x)
        if self.is_precomputed and y is None:
            require_square(x)
        if not self.is_precomputed:
            cols = rows if y is None else shape_of(y)[0]
        require_room(rows, cols, copies=0.5 if single else 1)
        if self.spec:
            return kernels.kernel_matrix(self.spec, x, y, single)
        return np.array(self._values(x, y), np.float32 if single else np.float64, order="C")

    def among(self, x: Features, rows: Array | None) -> Array:
        """Return the kernel matrix of some or all training rows. It is finite and symmetric."""
        if not self.is_precomputed:
            return _finite(self.matrix(x if rows is None else take_rows(x, rows)), OVERFLOW)
        require_square(x)
        size = shape_of(x)[0] if rows is None else len(rows)
        require_room(size, size)
        return symmetrized(dense(x) if rows is None else dense(take_rows(x, rows)).take(rows, 1))

    def apply(self, x: Features, y: Features, coef: Array, *, single: bool = False) -> Array:
        """Return K(x, y) @ coef, for a vector or a matrix, without holding all of K."""
        columns = coef[:, None] if coef.ndim == 1 else coef
        if self.spec:
            found = kernels.kernel_apply(self.spec, x, y, columns, single)
        else:
            rows, step = shape_of(x)[0], max(1, _BLOCK_ENTRIES // max(len(coef), 1))
            columns = np.ascontiguousarray(columns, np.float64)
            found = np.empty((rows, columns.shape[1]), np.float32 if single else np.float64)
            for top in range(0, rows, step):
                block = self._values(_row_range(x, top, top + step), y)
                if block.shape[1] != len(coef):
                    raise ValueError(f"The kernel has {block.shape[1]} columns, not {len(coef)}.")
                found[top : top + step] = product(block, columns)
        return found[:, 0] if coef.ndim == 1 else found

    def apply_to_subset(
        self, x: Features, samples: Any, rows: Array, coef: Array, *, single: bool = False
    ) -> Array:
        """`apply` for a model that keeps some training `samples`, and the `rows` that they were."""
        if self.is_precomputed:
            x = features(None, as_matrix(x)[:, rows], reset=True)
        return self.apply(x, features(None, samples, reset=True), coef, single=single)

    def diagonal(self, x: Features) -> Array:
        """Return k(x, x) for each sample. A precomputed `x` must be the square training matrix."""
        if self.spec:
            return kernels.kernel_diagonal(self.spec, x)
        if self.is_precomputed:
            return np.array(as_matrix(x).diagonal(), np.float64)
        step = 64 if isinstance(self._kernel, str) or self._takes_matrices else 1
        parts = (_row_range(x, top, top + step) for top in range(0, shape_of(x)[0], step))
        return np.concatenate([self._values(part, None).diagonal() for part in parts])

    def _values(self, x: Features, y: Features | None) -> Array:
        """Return the float64 values of a kernel that is not compiled. They may be the user's."""
        if self.is_precomputed:
            return _finite(np.asarray(dense(x), np.float64), "Input X contains NaN or infinity.")
        left = as_matrix(x)
        right = left if y is None else as_matrix(y)
        if self._takes_matrices and callable(self._kernel):
            found = self._kernel(left, right, **self._options)
        else:
            found = pairwise_kernels(left, right, metric=self._kernel, **self._options)
        values = np.asarray(found.toarray() if hasattr(found, "toarray") else found, np.float64)
        if values.shape != (shape := (left.shape[0], right.shape[0])):
            raise ValueError(f"The kernel returned an array of shape {values.shape}, not {shape}.")
        return _finite(values, "The kernel returned NaN or infinity.")


def _row_range(x: Features, begin: int, end: int) -> Features:
    if isinstance(x, tuple):
        return take_rows(x, np.arange(begin, min(end, shape_of(x)[0])))
    return x[begin:end]
