"""Principal components with few nonzero loadings."""

from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_array, check_is_fitted

from gramian._algebra import NOTHING, product, triangle_of
from gramian._arrays import Array
from gramian._data import Features, as_matrix, features, is_single, shape_of
from gramian._native import kernels
from gramian._progress import heed, progress_if
from gramian._trouble import raise_first
from gramian.decomposition._base import Projector
from gramian.decomposition._direct import TRUSTED, Request, direct_axes


def _centred(x: Features, means: Array) -> Array:
    dense = as_matrix(x).toarray() if isinstance(x, tuple) else x
    return np.asarray(np.subtract(dense, means, order="C"))


def _reduced(x: Features, means: Array) -> Array:
    """Return a matrix that is not tall, and whose columns have the centred data's inner products.

    The atoms stay in the span of those columns, so it gives the same loadings and objective.
    """
    rows, columns = shape_of(x)
    if rows <= columns:
        return _centred(x, means)
    return kernels.centred_triangle(x, means, False, NOTHING, NOTHING, None)


def _unit_rows(a: Array) -> Array:
    """Scale each row that is not zero to length 1, with its largest entry positive."""
    peaks = np.take_along_axis(a, np.abs(a).argmax(axis=1)[:, None], axis=1)
    a = a / np.where(peaks, peaks, 1)
    return np.asarray(a / np.maximum(np.linalg.norm(a, axis=1, keepdims=True), 1) + 0.0)


def _principal_factors(z: Array, count: int) -> tuple[Array, Array]:
    """Return the best atoms and loadings under no penalty."""
    axes = direct_axes(z, Request(min(count, *z.shape), TRUSTED), centre=False)
    directions = np.zeros((count, z.shape[1]))
    directions[: len(axes.squares)] = _unit_rows(axes.vectors.T)
    scores = product(directions, z.T)
    sizes = np.linalg.norm(scores, axis=1, keepdims=True)
    return scores / np.where(sizes, sizes, 1), directions * sizes


class SparsePCA(Projector):
    """Find components that use few features each.

    With Z the centred data, this minimizes ``‖Z - U V‖² / 2 + alpha ‖V‖₁``, where no column of U
    is longer than 1. It starts from the principal components, and ends at a local minimum.

    Parameters
    ----------
    n_components : int, optional
        The default is the number of features.
    alpha : float, default 1
        Larger values give sparser components. It has the units of X.
    ridge_alpha : float, default 0.01
        The ridge penalty of the least squares in `transform`.
    max_iter : int, default 1000
    tol : float, default 1e-8
        Stop when an iteration gains less than this share of the objective, in which no component's
        penalty counts for more than the median one.
    U_init : ndarray of shape (samples, components), optional
    V_init : ndarray of shape (components, features), optional
        Where to start. Give both or neither.
    verbose : bool, default False
        Show a progress bar.
    method, n_jobs, random_state
        Hints that change nothing: the fit draws no random numbers.

    Attributes
    ----------
    components_ : ndarray of shape (components, features)
        The rows of V, each scaled to length 1 unless it is zero.
    error_ : list of float
        The objective after each iteration.
    mean_ : ndarray of shape (features,)
    n_components_, n_iter_ : int

    Examples
    --------
    >>> X = [[3, 4, 0.1], [-3, -4, 0.1], [0, 0, -0.2]]
    >>> SparsePCA(1, alpha=0.01).fit(X).components_.round(2)
    array([[0.6, 0.8, 0. ]])
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "n_components": [None, Interval(Integral, 1, None, closed="left")],
        "alpha": [Interval(Real, 0, None, closed="left")],
        "ridge_alpha": [Interval(Real, 0, None, closed="left")],
        "max_iter": [Interval(Integral, 0, None, closed="left")],
        "tol": [Interval(Real, 0, None, closed="left")],
        "method": [StrOptions({"lars", "cd"})],
        "n_jobs": [None, Integral],
        "U_init": [None, np.ndarray],
        "V_init": [None, np.ndarray],
        "verbose": ["verbose"],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        n_components: int | None = None,
        *,
        alpha: float = 1,
        ridge_alpha: float = 0.01,
        max_iter: int = 1000,
        tol: float = 1e-8,
        method: str = "lars",
        n_jobs: int | None = None,
        U_init: Array | None = None,
        V_init: Array | None = None,
        verbose: bool | int = False,
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.alpha = alpha
        self.ridge_alpha = ridge_alpha
        self.max_iter = max_iter
        self.tol = tol
        self.method = method
        self.n_jobs = n_jobs
        self.U_init = U_init
        self.V_init = V_init
        self.verbose = verbose
        self.random_state = random_state

    def inverse_transform(self, X: ArrayLike) -> Array:
        """Return ``X @ components_ + mean_``."""
        check_is_fitted(self, "components_")
        return np.asarray(self._expand(X, self.components_) + self.mean_)

    def _fit(self, X: ArrayLike) -> tuple[Features, bool]:
        x = features(self, X, reset=True)
        means, single = kernels.column_moments(x, None)[0], is_single(X, x)
        count = int(self.n_components or len(means))
        z, atoms, loadings = self._start(x, means, count)
        history, name = np.zeros(0), type(self).__name__
        if self.max_iter:
            with progress_if(self.verbose, name) as advance:
                _, loadings, (outcome, _, history) = kernels.fit_sparse_pca(
                    z, self.alpha, atoms, loadings, self.tol, self.max_iter, advance
                )
            heed(name, [outcome])

        dtype = np.float32 if single else np.float64
        self.components_ = _unit_rows(loadings).astype(dtype, copy=False)
        self.mean_ = means.astype(dtype, copy=False)
        self.error_ = history.tolist()
        self.n_components_, self.n_iter_ = count, len(history)
        return x, single

    def _start(self, x: Features, means: Array, count: int) -> tuple[Array, Array, Array]:
        """Return the matrix to factor, and the first atoms and loadings."""
        if self.U_init is None and self.V_init is None:
            z = _reduced(x, means)
            return z, *_principal_factors(z, count)
        if self.U_init is None or self.V_init is None:
            raise ValueError("U_init and V_init must be given together.")
        rows, columns = shape_of(x)
        u = check_array(self.U_init, dtype=np.float64, input_name="U_init")
        v = check_array(self.V_init, dtype=np.float64, input_name="V_init")
        if (u.shape, v.shape) != ((rows, count), (count, columns)):
            raise ValueError(
                f"U_init and V_init must have shapes {(rows, count)} and {(count, columns)}, "
                f"not {u.shape} and {v.shape}."
            )
        # The same product, with atoms that obey the constraint.
        sizes = np.maximum(np.linalg.norm(u, axis=0), 1)
        both = np.hstack([_centred(x, means), u / sizes])
        both = triangle_of(both) if rows > columns + count else both
        return both[:, :columns], both[:, columns:].T, v * sizes[:, None]

    def _transform(self, x: Features, single: bool) -> Array:
        components = np.asarray(self.components_, np.float64)
        left, values, right = kernels.svd(components, True, False, 0, raise_first)
        is_sound = values > values[0] * max(components.shape) * np.finfo(np.float64).eps
        gains = np.divide(
            values, values**2 + self.ridge_alpha, np.zeros_like(values), where=is_sound
        )
        basis = product(right.T * gains, left.T)
        return kernels.project(x, self.mean_, False, basis, single, True, False)[0]
