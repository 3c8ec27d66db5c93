"""ITML in the feature space of a kernel.

The metric differs from the identity only within the span of the paired points. So ITML runs on
coordinates φ in that span, and the learned kernel is k(x, y) + φ(x)ᵀ (A - I) φ(y).
"""

from collections.abc import Callable
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_array

from gramian._algebra import leading_pairs, product
from gramian._arrays import Array
from gramian._data import Features, as_matrix, shape_of
from gramian._similarity import KERNEL_NAMES, Similarity, require_room
from gramian.metric_learning._base import MetricLearner, dense_rows, inverse_deviations
from gramian.metric_learning._pairs import Pairs


class KernelITML(MetricLearner):
    """Information-theoretic metric learning with a kernel. With a linear one it is `ITML`.

    Parameters
    ----------
    kernel : str or callable, default="rbf"
        As for `KernelRidge`. With "precomputed", X holds the kernel between its rows and the
        training rows. Of an indefinite kernel, the positive part is used.
    gamma, degree, coef0, kernel_params
        As for `KernelRidge`.
    prior : "variance" or "identity", default="variance"
        "variance" divides each feature by its deviation before the kernel sees it.
    slack, n_constraints, bounds, max_iter, tol, verbose, random_state
        As for `ITML`.

    Attributes
    ----------
    support_, support_vectors_ : ndarray
        The numbers of the paired rows, and those rows as the kernel sees them.
    mean_, scale_ : (n_features,) ndarray
        The kernel sees ``(X - mean_) * scale_``. Only a linear one has a mean.
    basis_, components_ : (n_components, n_support) ndarray
        Maps from kernel values to coordinates, before and after learning.
    pairs_, pair_labels_, bounds_, n_iter_
        As for `ITML`.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(200, 2))
    >>> model = KernelITML(random_state=0).fit(X, np.hypot(*X.T) > 1.2)
    >>> opposite, centre = model.distances([[1.8, 0]], [[-1.8, 0], [0, 0]])[0]
    >>> bool(opposite < centre)
    True
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **MetricLearner._parameter_constraints,
        "kernel": [StrOptions(set(KERNEL_NAMES)), callable],
        "gamma": [Interval(Real, 0, None, closed="left"), None],
        "degree": [Interval(Real, 0, None, closed="left")],
        "coef0": [Interval(Real, None, None, closed="neither")],
        "kernel_params": [dict, None],
        "prior": [StrOptions({"variance", "identity"})],
    }

    def __init__(
        self,
        kernel: str | Callable[..., Any] = "rbf",
        *,
        gamma: float | None = None,
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
        slack: float = 1.0,
        prior: str = "variance",
        n_constraints: int | None = None,
        bounds: ArrayLike | None = None,
        max_iter: int = 1000,
        tol: float = 1e-3,
        verbose: bool = False,
        random_state: Any = None,
    ) -> None:
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.kernel_params = kernel_params
        self.slack = slack
        self.prior = prior
        self.n_constraints = n_constraints
        self.bounds = bounds
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state

    def _fit(self, x: Features, pairs: Pairs, random: np.random.RandomState) -> None:
        similarity, (rows, cols) = Similarity.of(self), shape_of(x)
        require_room(len(pairs.rows), len(pairs.rows), copies=5)
        points = dense_rows(x, pairs.rows)
        self.support_, self.mean_, self.scale_ = pairs.rows, np.zeros(cols), np.ones(cols)
        if similarity.is_precomputed:
            if rows != cols:
                raise ValueError(f"A precomputed kernel must be square, not {rows} x {cols}.")
            self.support_vectors_, gram = np.empty((0, cols)), points[:, pairs.rows]
        else:
            if self.prior == "variance":
                self.scale_ = inverse_deviations(points)
            if self.kernel == "linear":
                self.mean_ = points.mean(axis=0)
            self.support_vectors_ = (points - self.mean_) * self.scale_
            gram = similarity.matrix(self.support_vectors_)
        values, vectors = leading_pairs(np.ascontiguousarray(gram))
        kept = values > len(values) * np.finfo(np.float64).eps * values[0]
        if not kept.any():
            raise ValueError("The kernel has no positive part on the paired rows.")
        roots, vectors = np.sqrt(values[kept]), vectors[:, kept]
        self.basis_ = (vectors / roots).T
        self.components_ = product(self._stretch(vectors * roots, pairs, random), self.basis_)

    def transform(self, X: ArrayLike) -> Array:
        """Return coordinates under the learned metric, within the span of the paired points."""
        return self._mapped(self._seen(X), self.components_)

    def learned_kernel(self, X: ArrayLike, Y: ArrayLike | None = None) -> Array:
        """Return the learned kernel between the rows of X and of Y, or of X alone.

        With "precomputed" the kernel between new rows is unknown, so this is only its part within
        the span of the paired points.
        """
        x = self._seen(X)
        return self._kernel(x, x if Y is None else self._seen(Y))

    def distances(self, X: ArrayLike, Y: ArrayLike | None = None) -> Array:
        """Return the distances that `learned_kernel` defines."""
        x = self._seen(X)
        y = x if Y is None else self._seen(Y)
        squares = self._diagonal(x)[:, None] + self._diagonal(y) - 2 * self._kernel(x, y)
        if Y is None:
            np.fill_diagonal(squares, 0)
        return np.asarray(np.sqrt(np.maximum(squares, 0)))

    def _seen(self, X: ArrayLike) -> Features:
        """Return X as the kernel sees it."""
        if self.kernel == "precomputed":  # The columns of unpaired rows are checked nowhere else.
            check_array(X, accept_sparse=("csr", "csc", "coo"), input_name="X")
        x = self._checked(X)
        if self.kernel == "precomputed":
            part = as_matrix(x)[:, self.support_]
            return np.asarray(part.toarray() if isinstance(x, tuple) else part)
        if isinstance(x, tuple) and not self.mean_.any():
            return x[0] * self.scale_[x[1]], *x[1:]
        return np.asarray((as_matrix(x) - self.mean_) * self.scale_)

    def _mapped(self, x: Features, rows: Array) -> Array:
        return Similarity.of(self).apply(x, np.asarray(self.support_vectors_), rows.T)

    def _kernel(self, x: Features, y: Features) -> Array:
        def within(rows: Array) -> Array:
            return product(self._mapped(x, rows), self._mapped(y, rows).T)

        if self.kernel == "precomputed":
            return within(self.components_)
        outside: Array = Similarity.of(self).matrix(x, y) - within(self.basis_)
        return np.asarray(outside + within(self.components_))

    def _diagonal(self, x: Features) -> Array:
        def within(rows: Array) -> Array:
            return np.asarray(np.square(self._mapped(x, rows)).sum(axis=1))

        if self.kernel == "precomputed":
            return within(self.components_)
        outside: Array = Similarity.of(self).diagonal(x) - within(self.basis_)
        return np.asarray(outside + within(self.components_))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags
