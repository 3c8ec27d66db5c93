"""Kernel ridge regression."""

from collections.abc import Callable
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import LinAlgWarning
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import check_is_fitted

from gramian._algebra import leading_pairs, product
from gramian._arrays import Array
from gramian._data import (
    Features,
    as_matrix,
    features,
    is_single,
    numeric_targets,
    sample_weights,
    shape_of,
)
from gramian._estimator import Estimator, fitting
from gramian._native import kernels
from gramian._similarity import (
    KERNEL_CONSTRAINTS,
    Similarity,
    dense,
    linear_scores,
    new_samples,
    require_room,
    weighted_rows,
)
from gramian._trouble import warn
from gramian.linalg import lstsq
from gramian.linear_model import Ridge

__all__ = ["KernelRidge"]

# Up to here, the ridge problem of a sparse X is solved directly too.
_MOST_PRIMAL_ENTRIES = 20_000_000


class KernelRidge(MultiOutputMixin, RegressorMixin, Estimator):  # type: ignore[misc]
    """Ridge regression in a kernel's feature space, without an intercept.

    Solves ``(K + alpha / weight) dual_coef_ = y`` within the one n x n array that holds K, which
    may be indefinite. A numerically singular system gets its minimum-norm answer, with a warning.
    The linear kernel on more rows than columns needs no such array.

    Parameters
    ----------
    alpha : float or array_like of shape (n_targets,), default 1
    kernel : str or callable, default "linear"
        A name that `pairwise_kernels` knows, "precomputed", or a function of two samples.
    gamma : float, optional
        Defaults to 1 / n_features.
    degree : float, default 3
    coef0 : float, default 1
    kernel_params : dict, optional
        Passed to a callable kernel.

    Attributes
    ----------
    dual_coef_ : ndarray of the shape of y
        Always float64, since its terms may cancel.
    X_fit_ : ndarray or sparse matrix

    Examples
    --------
    >>> from gramian.kernel_ridge import KernelRidge
    >>> seconds = 1.7e9 + np.arange(7.0)[:, None]
    >>> model = KernelRidge(1e-6, kernel="rbf", gamma=0.1).fit(seconds, np.sin(np.arange(7)))
    >>> model.predict([[1.7e9 + np.pi / 2]]).round(2)
    array([1.])
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "alpha": [Interval(Real, 0, None, closed="left"), "array-like"],
        **KERNEL_CONSTRAINTS,
    }

    def __init__(
        self,
        alpha: ArrayLike = 1,
        *,
        kernel: str | Callable[..., float] = "linear",
        gamma: float | None = None,
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
    ) -> None:
        self.alpha = alpha
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.kernel_params = kernel_params

    @fitting
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model to the rows of X, dense or sparse, and one or more targets for each."""
        x = features(self, X, reset=True)
        rows, columns = shape_of(x)
        given = numeric_targets(self, y, rows, multi_output=True)
        targets = given.reshape(rows, -1).astype(np.float64)
        if not np.isfinite(targets).all():
            raise ValueError("Input y contains NaN or infinity.")
        weights = sample_weights(sample_weight, rows)
        kept = weighted_rows(x, weights)
        is_small = not isinstance(x, tuple) or rows * columns <= _MOST_PRIMAL_ENTRIES
        is_primal = self.kernel == "linear" and columns < rows and is_small

        dual = np.zeros(targets.shape)
        primal = np.zeros((columns if is_primal else 0, targets.shape[1]))
        for alpha, chosen in self._penalties(targets.shape[1]):
            part = targets[:, chosen]
            if is_primal:
                primal[:, chosen], dual[:, chosen] = _solve_primal(dense(x), part, weights, alpha)
            else:
                dual[:, chosen] = _solve_dual(Similarity.of(self), x, part, weights, kept, alpha)
        self.dual_coef_, self.X_fit_ = dual.reshape(given.shape), as_matrix(x)
        self._primal_coef = primal.T.copy() if is_primal else None
        self._is_single = is_single(X, x) and getattr(y, "dtype", None) == np.float32
        return self

    def _penalties(self, targets: int) -> list[tuple[float, Any]]:
        """Return each distinct alpha, with the targets that have it."""
        if isinstance(self.alpha, int | float):
            return [(self.alpha, slice(None))]
        alphas = np.asarray(self.alpha, np.float64).ravel()
        if len(alphas) not in (1, targets) or not ((alphas >= 0) & (alphas < np.inf)).all():
            raise ValueError(
                f"alpha must be one finite number, or one for each of the {targets} targets, and "
                f"not negative; got {self.alpha!r}."
            )
        return [(a, np.broadcast_to(alphas == a, targets)) for a in np.unique(alphas)]

    def predict(self, X: ArrayLike) -> Array:
        """Return ``K(X, X_fit_) @ dual_coef_``, without holding that kernel matrix."""
        if "dual_coef_" not in vars(self):
            check_is_fitted(self)
        x = new_samples(self, X)
        single = self._is_single and is_single(X, x)
        if self._primal_coef is None:
            fitted = features(None, self.X_fit_, reset=True)
            return Similarity.of(self).apply(x, fitted, np.asarray(self.dual_coef_), single=single)
        scores = linear_scores(x, self._primal_coef)
        found = scores[:, 0] if self.dual_coef_.ndim == 1 else scores
        return found.astype(np.float32) if single else found

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags


def _solve_primal(x: Array, y: Array, weights: Array | None, alpha: float) -> tuple[Array, Array]:
    """Return the coefficients of the columns, and those of the samples."""
    coef = Ridge(alpha, fit_intercept=False).fit(x.astype(np.float64, copy=False), y, weights).coef_
    coef = coef.reshape(y.shape[1], -1).T
    factors = 1.0 if weights is None else weights[:, None]
    if alpha > 0:
        return coef, (y - product(x, coef)) * (factors / alpha)
    roots = np.sqrt(factors)
    return coef, lstsq((x * roots).T, coef)[0] * roots


def _solve_dual(
    kernel: Similarity,
    x: Features,
    y: Array,
    weights: Array | None,
    kept: Array | None,
    alpha: float,
) -> Array:
    def matrix() -> Array:
        # The solver finds a compiled kernel's overflow in a pass that it makes anyway.
        return kernel.matrix(x) if kept is None and kernel.spec else kernel.among(x, kept)

    rows = slice(None) if kept is None else kept
    factors = np.ones(len(y)) if weights is None else weights[rows]
    ridge = alpha / np.maximum(factors, max(alpha, 1) * 1e-300)
    found = kernels.solve_kernel_system(matrix(), ridge, y[rows])
    if found is None:
        require_room(len(ridge), len(ridge), copies=4)
        found = _solve_singular(matrix(), y[rows], np.sqrt(factors)[:, None], alpha)
    dual = np.zeros(y.shape)
    dual[rows] = found
    return dual


def _solve_singular(k: Array, y: Array, roots: Array, alpha: float) -> Array:
    k *= roots
    k *= roots.T
    values, vectors = leading_pairs(k.T)
    is_clear = np.abs(values + alpha) > len(k) * np.finfo(float).eps * np.abs(values).max()
    if not is_clear.all():
        warn(
            f"The kernel system is numerically singular, with rank {is_clear.sum()} of {len(k)}, "
            "so this is its minimum-norm least-squares solution. Raise alpha, or scale X.",
            LinAlgWarning,
        )
    inverses = np.divide(1, values + alpha, out=np.zeros(len(k)), where=is_clear)
    found: Array = roots * product(vectors, inverses[:, None] * product(vectors.T, roots * y))
    return found
