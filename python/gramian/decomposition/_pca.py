"""Principal component analysis, and the Gaussian model that goes with it."""

from numbers import Integral
from typing import Any, ClassVar, Literal

import numpy as np
import sklearn.decomposition
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from gramian._algebra import product
from gramian._arrays import Array
from gramian._data import Features, features, is_single, shape_of
from gramian._native import kernels
from gramian.decomposition._base import Projector, shares
from gramian.decomposition._choice import Sketch, find_axes
from gramian.decomposition._dimension import likeliest_dimension
from gramian.decomposition._direct import TRUSTED, TRUSTED_IN_SINGLE, Axes, Request
from gramian.decomposition._levelling import levelled


def _unexplained(x: Features, axes: Axes) -> float:
    """Return the sum of squares off the axes, measured anew where a difference would cancel."""
    rest = axes.scatter - float(axes.squares.sum())
    if rest > TRUSTED * axes.scatter:
        return rest
    x, means = levelled(x, axes.means, np.sqrt(axes.scatter / shape_of(x)[0]))
    return float(kernels.project(x, means, False, axes.vectors, False, False, True)[1].sum())


class PCA(Projector):
    """Find the orthogonal directions in which the data, dense or sparse, varies most.

    Parameters
    ----------
    n_components : int, float or "mle", optional
        A count, a share of the variance to exceed, or Minka's estimate. The default is all.
    whiten : bool, default False
        Give each output of `transform` a variance of 1.
    svd_solver : {"auto", "full", "covariance_eigh", "arpack", "randomized"}, default "auto"
        The method follows from the data's shape. A randomized sketch is among the choices only
        where scikit-learn would use one; any other value asks for a converged answer.
    tol : float, default 0.0
        Stops Lanczos. Zero is machine precision.
    iterated_power : int or "auto", default "auto"
    n_oversamples : int, default 10
        The effort of a randomized sketch.
    random_state : int or RandomState, optional
        Starts Lanczos or a sketch. The default is a fixed seed.
    copy, power_iteration_normalizer
        Hints that change nothing. X is never written to.

    Attributes
    ----------
    components_ : ndarray of shape (components, features)
    explained_variance_, explained_variance_ratio_, singular_values_ : ndarray
    mean_ : ndarray of shape (features,)
    noise_variance_ : float
        The mean variance of the components that were left out.
    n_components_, n_samples_ : int
    solver_ : str
        The method that ran.

    Examples
    --------
    >>> pca = PCA(1).fit([[0, 0], [3, 4], [6, 8]])
    >>> pca.components_.round(6), pca.explained_variance_.round(6)
    (array([[0.6, 0.8]]), array([25.]))
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = (
        sklearn.decomposition.PCA._parameter_constraints
    )

    def __init__(
        self,
        n_components: int | float | str | None = None,
        *,
        copy: bool = True,
        whiten: bool = False,
        svd_solver: str = "auto",
        tol: float = 0.0,
        iterated_power: int | str = "auto",
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.copy = copy
        self.whiten = whiten
        self.svd_solver = svd_solver
        self.tol = tol
        self.iterated_power = iterated_power
        self.n_oversamples = n_oversamples
        self.power_iteration_normalizer = power_iteration_normalizer
        self.random_state = random_state

    def inverse_transform(self, X: ArrayLike) -> Array:
        """Return the points that have these coordinates."""
        check_is_fitted(self, "components_")
        components = self.components_
        if self.whiten:
            components = components * self._deviations()[0][:, None].astype(components.dtype)
        points = self._expand(X, components)
        points += self.mean_
        return points

    def outlier_score(
        self, X: ArrayLike, method: Literal["reconstruction", "mahalanobis"] = "reconstruction"
    ) -> Array:
        """Return a distance for each row, which is larger for a more unusual one.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (samples, features)
        method : {"reconstruction", "mahalanobis"}, default "reconstruction"
            The distance from the span of the components, in the units of X; or the distance from
            the mean in standard deviations, under the covariance of `get_covariance`.

        Examples
        --------
        >>> pca = PCA(1).fit([[-2, 0], [2, 0], [0, -1], [0, 1], [0, 0]])
        >>> pca.outlier_score([[10, 0], [0, 3]]).round(6)
        array([0., 3.])
        >>> pca.outlier_score([[10, 0], [0, 3]], "mahalanobis").round(2)
        array([7.07, 4.24])
        """
        if method not in ("reconstruction", "mahalanobis"):
            raise ValueError(f"method must be 'reconstruction' or 'mahalanobis', not {method!r}")
        x, single = self._features(X)
        if method == "mahalanobis":
            squares = self._squared_distances(x, *self._deviations())
        else:
            squares = self._project(x, leftovers=True)[1]
        distances: Array = np.sqrt(squares).astype(np.float32 if single else np.float64)
        return distances

    def score_samples(self, X: ArrayLike) -> Array:
        """Return the log-likelihood of each row under probabilistic PCA."""
        x, single = self._features(X)
        along, across = self._deviations()
        count, columns = self.components_.shape
        volume = np.log(along).sum() + (columns - count) * np.log(across)
        squares = self._squared_distances(x, along, across)
        scores: Array = -(squares + columns * np.log(2 * np.pi)) / 2 - volume
        return scores.astype(np.float32) if single else scores

    def score(self, X: ArrayLike, y: Any = None) -> float:
        """Return the mean log-likelihood of the rows."""
        return float(self.score_samples(X).mean(dtype=np.float64))

    def get_covariance(self) -> Array:
        """Return the model's covariance: each component's variance, and noise across them."""
        check_is_fitted(self, "components_")
        noise = float(self.noise_variance_)
        return self._with_spectrum(np.maximum(self.explained_variance_, noise), noise)

    def get_precision(self) -> Array:
        """Return the inverse of the model's covariance."""
        check_is_fitted(self, "components_")
        along, across = self._deviations()
        return self._with_spectrum(along**-2, across**-2)

    def _fit(self, X: ArrayLike) -> tuple[Features, bool]:
        x = features(self, X, reset=True)
        (rows, columns), single = shape_of(x), is_single(X, x)
        if rows == 1:
            raise ValueError("PCA needs at least 2 samples to find a variance, but got 1 sample")
        request = Request(self._amount(x), TRUSTED_IN_SINGLE if single else TRUSTED)
        sketch = self._sketch(x, request.amount)
        axes = find_axes(
            x, request, centre=True, sketch=sketch, tol=self.tol, seed=self.random_state
        )
        if self.n_components == "mle":
            count = likeliest_dimension(axes.squares, rows)
            axes = axes._replace(squares=axes.squares[:count], vectors=axes.vectors[:, :count])

        dtype = np.float32 if single else np.float64
        left_out = min(rows, columns) - len(axes.squares)
        self.components_ = np.ascontiguousarray(axes.vectors, dtype).T
        self.explained_variance_ = (axes.squares / (rows - 1)).astype(dtype)
        self.explained_variance_ratio_ = shares(axes.squares, axes.scatter).astype(dtype)
        self.singular_values_ = np.sqrt(axes.squares).astype(dtype)
        self.mean_ = axes.means.astype(dtype)
        self.noise_variance_ = (
            dtype(_unexplained(x, axes) / (rows - 1) / left_out) if left_out else 0.0
        )
        self.n_components_, self.n_samples_, self.solver_ = len(axes.squares), rows, axes.method
        return x, single

    def _amount(self, x: Features) -> int | float:
        (rows, columns), wanted = shape_of(x), self.n_components
        most = min(rows, columns)
        if wanted is None:
            # scikit-learn's ARPACK cannot find the last one.
            by_arpack = self.svd_solver == "arpack" or (
                self.svd_solver == "auto" and isinstance(x, tuple)
            )
            return max(most - by_arpack, 1)
        if isinstance(wanted, str):
            if rows < columns:
                raise ValueError("n_components='mle' is only supported if n_samples >= n_features")
            return most
        if wanted > most:
            raise ValueError(
                f"n_components={wanted} must be between 0 and min(n_samples, n_features)={most}"
            )
        return int(wanted) if isinstance(wanted, Integral) else float(wanted)

    def _sketch(self, x: Features, count: int | float) -> Sketch | None:
        """Allow a sketch where scikit-learn would make one, and with its effort."""
        rows, columns = shape_of(x)
        is_small = max(rows, columns) <= 500 or (columns <= 1000 and rows >= 10 * columns)
        by_default = self.svd_solver == "auto" and not isinstance(x, tuple) and not is_small
        if not (by_default or self.svd_solver == "randomized"):
            return None
        steps = self.iterated_power
        if isinstance(steps, str):
            steps = 7 if count < 0.1 * min(rows, columns) else 4
        return Sketch(self.n_oversamples, steps)

    def _transform(self, x: Features, single: bool) -> Array:
        basis = self.components_.T / self._deviations()[0] if self.whiten else self.components_.T
        return kernels.project(*self._with_means(x), False, basis, single, True, False)[0]

    def _project(self, x: Features, *, leftovers: bool) -> tuple[Array, Array]:
        basis = self.components_.T
        return kernels.project(*self._with_means(x), False, basis, False, True, leftovers)

    def _with_means(self, x: Features) -> tuple[Features, Array]:
        if not isinstance(x, tuple) or not self.n_components_:
            return x, self.mean_
        return levelled(x, self.mean_, self.singular_values_[0] / np.sqrt(self.n_samples_))

    def _deviations(self) -> tuple[Array, float]:
        """Return the standard deviations along the components, and across them.

        None is less than the data's own rounding in that direction, so all can be divided by.
        """
        eps = float(np.finfo(self.components_.dtype).eps) + 100 * np.finfo(np.float64).eps
        # In float32, the variances themselves leave the range long before the data does.
        variances = np.square(self.singular_values_, dtype=np.float64) / (self.n_samples_ - 1)
        shares_of_columns = np.square(self.components_, dtype=np.float64)
        spreads = product(variances[None], shares_of_columns)[0] + float(self.noise_variance_)
        sizes = spreads + np.square(self.mean_, dtype=np.float64)
        along = np.maximum(variances, eps**2 * product(shares_of_columns, sizes))
        left_out = np.maximum(1 - shares_of_columns.sum(0), 0)
        # A column has no more rounding than variance, so a huge constant adds none.
        roundings = np.minimum(eps**2 * sizes, spreads)
        rounding = (left_out * roundings).sum() / max(len(sizes) - len(along), 1)
        least = eps * (float(np.sqrt(sizes.max())) or 1.0)
        across = float(np.sqrt(max(float(self.noise_variance_), rounding)))
        return np.where(along > 0, np.sqrt(along), least), across or least

    def _squared_distances(self, x: Features, along: Array, across: float) -> Array:
        is_partial = len(along) < shape_of(x)[1]
        scores, leftovers = self._project(x, leftovers=is_partial)
        squares = product(np.square(scores / along), np.ones(len(along)))
        return squares + leftovers / across**2 if is_partial else squares

    def _with_spectrum(self, along: Array, across: float) -> Array:
        vectors = self.components_.T.astype(np.float64)
        across = across if vectors.shape[1] < len(vectors) else 0.0
        matrix = product(vectors * (along - across), vectors.T)
        matrix.flat[:: len(matrix) + 1] += across
        return matrix.astype(self.components_.dtype, copy=False)
