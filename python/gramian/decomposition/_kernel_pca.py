"""Principal components in the feature space of a kernel."""

from numbers import Integral, Real
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted

from gramian._algebra import product
from gramian._arrays import Array
from gramian._data import Features, as_matrix, features, is_single, shape_of
from gramian._estimator import Estimator, fitting
from gramian._kernel_axes import Axes, kernel_axes, kernel_triangle, linear_axes, without_offset
from gramian._native import kernels
from gramian._similarity import KERNEL_CONSTRAINTS, Similarity, dense, new_samples
from gramian.linalg import solve

_COUNT = Interval(Integral, 1, None, closed="left")
_SIZE = Interval(Real, 0, None, closed="left")


class KernelPCA(
    ClassNamePrefixFeaturesOutMixin,  # type: ignore[misc]
    TransformerMixin,  # type: ignore[misc]
    Estimator,
):
    """Principal components in the feature space of a kernel, as scikit-learn's, and outliers.

    Parameters
    ----------
    n_components : int, optional
        By default, all with a positive eigenvalue.
    kernel : str or callable, default "linear"
        "linear", "poly", "rbf", "laplacian", "sigmoid", "cosine", "chi2", "additive_chi2",
        "precomputed", or a function of two samples.
    gamma : float, optional
        By default, 1 / n_features.
    degree, coef0 : float, default 3 and 1
    kernel_params : dict, optional
        For a callable `kernel`.
    alpha : float, default 1.0
        The ridge penalty of the inverse transform.
    fit_inverse_transform : bool, default False
    eigen_solver : {"auto", "dense", "arpack", "randomized"}, default "auto"
        All but "dense" use Lanczos for few components. None of them approximates.
    tol : float, default 0
        Of Lanczos's residuals, beside their eigenvalues. Zero means nearly machine precision.
    max_iter : int, optional
        The restarts of Lanczos, after which the dense solver takes over.
    remove_zero_eig : bool, default False
    copy_X : bool, default True
        Whether `X_fit_` is a copy.
    iterated_power, random_state, n_jobs
        Accepted, and cannot change the result.

    Attributes
    ----------
    eigenvalues_ : ndarray of shape (n_components,)
        Of the centred kernel matrix, falling.
    eigenvectors_ : ndarray of shape (n_samples, n_components)
    X_fit_ : ndarray or sparse matrix
    gamma_ : float
    projection_, offset_ : ndarray
        `transform` is ``K(X, X_fit_) @ projection_ - offset_``, or with the linear kernel
        ``(X - offset_) @ projection_``.
    kernel_mean_ : float
        The mean entry of the training kernel matrix.
    noise_variance_ : float
        The mean variance along the directions that were left out.
    dual_coef_, X_transformed_fit_ : ndarray
        With `fit_inverse_transform`.

    Examples
    --------
    >>> KernelPCA(1).fit_transform([[0, 0], [3, 4], [12, 16]]).ravel().round(6)
    array([-8.333333, -3.333333, 11.666667])
    """

    offset_: Array
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "n_components": [_COUNT, None],
        **KERNEL_CONSTRAINTS,
        "alpha": [_SIZE],
        "fit_inverse_transform": ["boolean"],
        "eigen_solver": [StrOptions({"auto", "dense", "arpack", "randomized"})],
        "tol": [_SIZE],
        "max_iter": [_COUNT, None],
        "iterated_power": [Interval(Integral, 0, None, closed="left"), StrOptions({"auto"})],
        "remove_zero_eig": ["boolean"],
        "random_state": ["random_state"],
        "copy_X": ["boolean"],
        "n_jobs": [None, Integral],
    }

    def __init__(
        self,
        n_components: int | None = None,
        *,
        kernel: Any = "linear",
        gamma: float | None = None,
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
        alpha: float = 1.0,
        fit_inverse_transform: bool = False,
        eigen_solver: str = "auto",
        tol: float = 0,
        max_iter: int | None = None,
        iterated_power: int | str = "auto",
        remove_zero_eig: bool = False,
        random_state: Any = None,
        copy_X: bool = True,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.kernel_params = kernel_params
        self.alpha = alpha
        self.fit_inverse_transform = fit_inverse_transform
        self.eigen_solver = eigen_solver
        self.tol = tol
        self.max_iter = max_iter
        self.iterated_power = iterated_power
        self.remove_zero_eig = remove_zero_eig
        self.random_state = random_state
        self.copy_X = copy_X
        self.n_jobs = n_jobs

    @fitting
    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Find the components. `y` is not used."""
        if self.fit_inverse_transform and self.kernel == "precomputed":
            raise ValueError("Cannot fit_inverse_transform with a precomputed kernel.")
        x = features(self, X, reset=True)
        size, columns = shape_of(x)
        single = is_single(X, x)
        self.gamma_ = 1 / columns if self.gamma is None else self.gamma
        drops_zeros = self.remove_zero_eig or self.n_components is None
        values, vectors, means, trace = self._axes(x, drops_zeros)
        values = _semidefinite(values, single and Similarity.of(self).spec is None)
        rank = np.count_nonzero(values)
        if drops_zeros:
            values, vectors = values[:rank], vectors[:, :rank]

        coef = vectors / np.where(values > 0, np.sqrt(values), np.inf)
        coef -= coef.mean(axis=0)
        if self.kernel == "linear":
            rows = as_matrix(without_offset(x, self.offset_))
            self.projection_ = rows.T @ coef if isinstance(x, tuple) else product(rows.T, coef)
        else:
            self.projection_, self.offset_ = coef, product(means[None], coef)[0]
        left_out = min(size - 1, columns if self.kernel == "linear" else size) - rank
        unexplained = max(trace - float(values.sum()), 0)
        self.noise_variance_ = unexplained / left_out / (size - 1) if left_out > 0 else 0.0
        self.kernel_mean_ = float(means.sum() / size)
        dtype = np.float32 if single else np.float64
        self.eigenvalues_, self.eigenvectors_ = (
            np.asarray(values, dtype),
            np.asarray(vectors, dtype),
        )
        self.X_fit_ = as_matrix(x).copy() if self.copy_X else as_matrix(x)
        if self.fit_inverse_transform:
            self.X_transformed_fit_ = self._embedding()
            k = Similarity.of(self).matrix(self.X_transformed_fit_)
            k.flat[:: size + 1] += self.alpha
            self.dual_coef_ = np.asarray(solve(k, dense(x)), dtype)
        return self

    def fit_transform(self, X: ArrayLike, y: Any = None) -> Array:
        """Find the components, and return the scores of the training samples."""
        return self.fit(X)._embedding()

    def transform(self, X: ArrayLike) -> Array:
        """Return the scores of each row on the components."""
        x, single = self._features(X)
        return self._scores(x, self.projection_).astype("f4" if single else "f8", copy=False)

    def inverse_transform(self, X: ArrayLike) -> Array:
        """Map scores back to samples, by kernel ridge regression."""
        if not self.fit_inverse_transform:
            raise NotFittedError(
                "The fit_inverse_transform parameter was not set to True when instantiating and "
                "hence the inverse transform is not available."
            )
        check_is_fitted(self, "dual_coef_")
        z = features(None, X, reset=True)
        single = is_single(X, z) and self.dual_coef_.dtype == np.float32
        return Similarity.of(self).apply(z, self.X_transformed_fit_, self.dual_coef_, single=single)

    def outlier_score(
        self,
        X: ArrayLike,
        method: Literal["reconstruction", "mahalanobis"] = "reconstruction",
        *,
        diagonal: ArrayLike | None = None,
    ) -> Array:
        """Return a distance in feature space for each row, which is larger for a more unusual one.

        Parameters
        ----------
        X : array-like or sparse matrix
        method : {"reconstruction", "mahalanobis"}, default "reconstruction"
            The distance from the span of the components; or the distance from the mean in standard
            deviations, with `noise_variance_` outside that span. If that is zero, only the span
            counts.
        diagonal : array-like of shape (samples,), optional
            Each row's kernel value with itself. A precomputed kernel needs it.

        Examples
        --------
        >>> model = KernelPCA(1).fit([[-2, 0], [2, 0], [0, -1], [0, 1], [0, 0]])
        >>> model.outlier_score([[10, 0], [0, 3]]).round(6)
        array([0., 3.])
        """
        if method not in ("reconstruction", "mahalanobis"):
            raise ValueError(f"method must be 'reconstruction' or 'mahalanobis', not {method!r}")
        x, single = self._features(X)
        scores, squares = self._split(x, diagonal)
        if method == "mahalanobis":
            variances = self.eigenvalues_.astype(float) / max(len(self.eigenvectors_) - 1, 1)
            squares /= self.noise_variance_ or np.inf
            squares += (scores**2 / np.where(variances > 0, variances, np.inf)).sum(axis=1)
        return np.asarray(np.sqrt(squares), np.float32 if single else np.float64)

    def _axes(self, x: Features, drops_zeros: bool) -> Axes:
        size = shape_of(x)[0]
        count = min(int(self.n_components or size), size)
        if self.kernel == "linear":
            self.offset_ = kernels.column_moments(x, None)[0]
            if found := linear_axes(x, count, drops_zeros=drops_zeros):
                return found
            x = without_offset(x, self.offset_)
        k = kernel_triangle(Similarity.of(self), x, count)
        is_mercer = (
            self.kernel in ("poly", "polynomial") and self.coef0 >= 0 and self.degree % 1 == 0
        )
        return kernel_axes(
            k,
            count,
            tol=self.tol,
            max_iter=self.max_iter,
            direct=self.eigen_solver == "dense",
            may_truncate=drops_zeros and (is_mercer or self.kernel in ("rbf", "cosine")),
        )

    def _embedding(self) -> Array:
        scores: Array = self.eigenvectors_ * np.sqrt(self.eigenvalues_)
        return scores

    def _features(self, X: ArrayLike) -> tuple[Features, bool]:
        if "projection_" not in vars(self):
            check_is_fitted(self, "projection_")
        x = new_samples(self, X)
        return x, is_single(X, x) and self.eigenvalues_.dtype == np.float32

    def _scores(self, x: Features, coef: Array) -> Array:
        """Apply `projection_`, perhaps with further columns, which get no offset."""
        if not coef.size:
            return np.zeros((shape_of(x)[0], 0))
        if self.kernel == "linear":
            return kernels.project(x, self.offset_, False, coef, False, True, False)[0]
        scores = Similarity.of(self).apply(x, features(None, self.X_fit_, reset=True), coef)
        scores[:, : len(self.offset_)] -= self.offset_
        return scores

    def _split(self, x: Features, diagonal: ArrayLike | None) -> tuple[Array, Array]:
        """Return the scores, and the squared distances from the span of the components."""
        if (diagonal is None) == (self.kernel == "precomputed"):
            raise ValueError("diagonal must be given with a precomputed kernel, and only then.")
        if self.kernel == "linear":
            return kernels.project(x, self.offset_, False, self.projection_, False, True, True)
        own = Similarity.of(self).diagonal(x) if diagonal is None else np.asarray(diagonal, float)
        if own.shape != shape_of(x)[:1] or not np.isfinite(own).all():
            raise ValueError("The kernel's diagonal must be one finite number for each row of X.")
        size = len(self.projection_)
        both = self._scores(x, np.c_[self.projection_, np.full(size, 1 / size)])
        scores, means = both[:, :-1], both[:, -1]
        lengths = (own - means) + (self.kernel_mean_ - means)
        return scores, np.maximum(lengths - np.einsum("ij,ij->i", scores, scores), 0)

    @property
    def _n_features_out(self) -> int:
        return len(self.eigenvalues_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _semidefinite(values: Array, was_single: bool) -> Array:
    """Zero what rounding explains, with scikit-learn's limits, and refuse more negative values."""
    if values[-1] < -(5e-3 if was_single else 1e-5) * values[0]:
        raise ValueError(
            f"There are significant negative eigenvalues ({values[-1]:.3g}, beside a largest of "
            f"{values[0]:.3g}), so the kernel is not positive semidefinite. Ask for fewer "
            "components, or see gramian.metrics.pairwise.repair_kernel."
        )
    return np.where(values > (2e-7 * values[0] if was_single else 0), values, 0)
