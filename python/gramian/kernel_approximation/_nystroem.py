"""Nyström's approximation of a kernel, from its values at a few landmarks."""

from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.metrics.pairwise import KERNEL_PARAMS
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted

from gramian._algebra import leading_pairs, product
from gramian._arrays import Array
from gramian._data import as_matrix, features, is_single, shape_of, take_rows
from gramian._estimator import Estimator, fitting
from gramian._similarity import (
    KERNEL_CONSTRAINTS,
    Similarity,
    new_samples,
    require_finite,
    require_room,
    require_square,
)
from gramian._trouble import warn
from gramian.kernel_approximation._landmarks import pivoted_landmarks


class Nystroem(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):  # type: ignore[misc]
    """Features whose products approximate a kernel: ``K(X, L) K(L, L)^(-1/2)`` for landmarks L.

    Parameters
    ----------
    kernel : str or callable, default "rbf"
        A name that `pairwise_kernels` knows, a function of two samples, or "precomputed". Then
        `fit` takes the square kernel matrix, and `transform` a column for each training sample.
    gamma, coef0, degree : float, optional
        They default to 1 / n_features, 1 and 3.
    kernel_params : dict, optional
        Passed to the kernel.
    n_components : int, default 100
        The number of landmarks, and so of features.
    landmarks : {"uniform", "pivoted"}, default "uniform"
        "uniform" draws the rows that scikit-learn would. "pivoted" favours those that the
        landmarks so far explain worst, which finds small clusters and passes over repeats.
    random_state : int or RandomState, optional
    n_jobs : int, optional
        Accepted; Gramian's own thread count applies.

    Attributes
    ----------
    components_ : ndarray or sparse matrix of shape (n_components, n_features)
    component_indices_ : ndarray of shape (n_components,)
    normalization_ : ndarray of shape (n_components, n_components)
        The inverse square root of the landmarks' kernel matrix, on its numerical range. Always
        float64, since its terms cancel. It is symmetric unless some landmarks dwarf the others.

    Examples
    --------
    >>> from gramian.kernel_approximation import Nystroem
    >>> X = np.repeat([[0.0], [9]], [999, 1], axis=0)
    >>> Z = Nystroem(n_components=2, landmarks="pivoted").fit_transform(X)
    >>> (Z**2).sum(1)[[0, -1]].round(6)
    array([1., 1.])
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **KERNEL_CONSTRAINTS,
        "coef0": [Interval(Real, None, None, closed="neither"), None],
        "degree": [Interval(Real, 1, None, closed="left"), None],
        "n_components": [Interval(Integral, 1, None, closed="left")],
        "landmarks": [StrOptions({"uniform", "pivoted"})],
        "random_state": ["random_state"],
        "n_jobs": [Integral, None],
    }

    def __init__(
        self,
        kernel: str | Callable[..., float] = "rbf",
        *,
        gamma: float | None = None,
        coef0: float | None = None,
        degree: float | None = None,
        kernel_params: dict[str, Any] | None = None,
        n_components: int = 100,
        landmarks: str = "uniform",
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.kernel = kernel
        self.gamma = gamma
        self.coef0 = coef0
        self.degree = degree
        self.kernel_params = kernel_params
        self.n_components = n_components
        self.landmarks = landmarks
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _similarity(self) -> Similarity:
        given = {"gamma": self.gamma, "coef0": self.coef0, "degree": self.degree}
        given = {name: value for name, value in given.items() if value is not None}
        if isinstance(self.kernel, str) and self.kernel != "precomputed":
            merged: dict[str, Any] = {**(self.kernel_params or {}), **given}
            used = {name: merged[name] for name in KERNEL_PARAMS[self.kernel] if name in merged}
            return Similarity(self.kernel, self.n_features_in_, **used)
        if given:
            raise ValueError(
                "Don't pass gamma, coef0 or degree to Nystroem if using a callable or precomputed "
                "kernel; a callable gets kernel_params."
            )
        return Similarity(self.kernel, self.n_features_in_, kernel_params=self.kernel_params)

    @fitting
    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Choose the landmarks among the rows of X, dense or sparse."""
        x = features(self, X, reset=True)
        require_finite(x)
        kernel, rows = self._similarity(), shape_of(x)[0]
        if kernel.is_precomputed:
            require_square(x)
        count = min(self.n_components, rows)
        if count < self.n_components:
            warn(
                f"n_components > n_samples, so all {rows} samples are landmarks, and the features "
                "cost as much as the full kernel.",
                UserWarning,
            )
        require_room(count, count, copies=4)
        random = check_random_state(self.random_state)
        if self.landmarks == "pivoted":
            chosen = pivoted_landmarks(kernel, x, count, random)
        else:
            chosen = random.permutation(rows)[:count].copy()
        self.normalization_ = _inverse_root(kernel.among(x, chosen))
        self.components_, self.component_indices_ = as_matrix(take_rows(x, chosen)), chosen
        self._n_features_out, self._is_single = count, is_single(X, x)
        return self

    def transform(self, X: ArrayLike) -> Array:
        """Return the features of the rows of X."""
        if "components_" not in vars(self):
            check_is_fitted(self)
        x, kernel = new_samples(self, X), self._similarity()
        single = self._is_single and is_single(X, x)
        require_room(shape_of(x)[0], len(self.normalization_), copies=0.5 if single else 1)
        return kernel.apply_to_subset(
            x, self.components_, self.component_indices_, self.normalization_.T, single=single
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _inverse_root(k: Array) -> Array:
    """Negative eigenvalues keep their signs, so the landmarks' features have the products |K|."""
    lengths = np.abs(k.diagonal())
    typical = np.sort(lengths)[(len(k) - 1) // 2]
    if lengths.max() > 1e6 * typical > 0:
        # An outlier's rounding would drown the rest. This root gives the features equal products.
        shrink = 1 / np.sqrt(np.maximum(lengths, typical))
        return np.asarray(_inverse_root(k * shrink * shrink[:, None]) * shrink)
    values, vectors = leading_pairs(k)
    sizes = np.abs(values)
    is_clear = sizes > 4 * np.sqrt(len(k)) * np.finfo(float).eps * sizes.max()
    scales = np.divide(np.sign(values), np.sqrt(sizes), out=np.zeros(len(k)), where=is_clear)
    # In Fortran order, `transform` reads the transpose as it lies.
    return product(vectors * scales, np.ascontiguousarray(vectors.T)).T
