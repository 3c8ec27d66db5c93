"""Shrinking singular values: of a whole matrix, and of one with gaps."""

import math
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import check_array, check_is_fitted

from gramian._algebra import product
from gramian._arrays import Array
from gramian._estimator import fitting
from gramian._lowrank import Term, new_factor, solve_rows
from gramian._lowrank._reading import read_entries, require_entries
from gramian._native import kernels
from gramian._trouble import raise_first
from gramian.decomposition._nuclear import NuclearFit
from gramian.decomposition._observed import (
    ITERATIVE,
    ObservedModel,
    column_means,
    pair_products,
    root_mean_square,
)
from gramian.iterative._settings import seed_from


def singular_value_threshold(X: ArrayLike, threshold: float) -> Array:
    """Lower each singular value of X by `threshold`, but not below zero.

    The result minimizes ``‖X - Z‖² / 2 + threshold ‖Z‖_*``. For a matrix with gaps, see
    `SoftImpute`.

    Parameters
    ----------
    X : array of shape (rows, columns)
    threshold : float

    Returns
    -------
    ndarray of shape (rows, columns)

    Examples
    --------
    >>> singular_value_threshold([[5, 0], [0, 1]], 2)
    array([[3., 0.],
           [0., 0.]])
    """
    if not (isinstance(threshold, Real) and float(threshold) >= 0):
        raise ValueError(f"threshold must be a number that is not negative, not {threshold!r}")
    x = check_array(X, dtype=[np.float64, np.float32], input_name="X")
    u, values, vt = kernels.svd(np.require(x, np.float64, "A"), True, False, 0, raise_first)
    rank = np.count_nonzero(values > threshold)
    shrunk = product(u[:, :rank], (values[:rank, None] - threshold) * vt[:rank])
    return shrunk.astype(x.dtype, copy=False)


class SoftImpute(OneToOneFeatureMixin, TransformerMixin, ObservedModel):  # type: ignore[misc]
    """Fill the gaps of a matrix from the best fit of small nuclear norm, whose rank is found.

    Minimizes ``Σ (x - mean - z)² / 2 + alpha ‖Z‖_*`` over the observed entries. A gap is NaN, or
    an entry that a sparse matrix does not store. The columns should share one unit; if they do not,
    use `GeneralizedLowRank`.

    Parameters
    ----------
    alpha : float, optional
        In the units of X. The default is the largest singular value that the residual would have
        if it were noise, so noise stays out of the fit and exact data is recovered.
    center : bool, default True
        Whether each column has a free mean. An empty column gets the mean of the others.
    tol : float, default 1e-3
        The duality gap to reach, as a share of the objective. The objective is much closer.
    max_iter : int, default 1000
    random_state : int or RandomState, optional
        Draws the start. The default is a fixed seed.
    verbose : bool, default False
        Show a progress bar.

    Attributes
    ----------
    embedding_ : ndarray of shape (samples, rank)
    components_ : ndarray of shape (rank, features)
    mean_ : ndarray of shape (features,)
        The fit is ``embedding_ @ components_ + mean_``.
    singular_values_ : ndarray of shape (rank,)
    rank_ : int
    alpha_ : float
    dual_gap_ : float
        The objective is within this share of the optimum, as the residual's norm proves.
    n_iter_ : int
    objective_history_ : ndarray

    Examples
    --------
    >>> X = np.outer(np.arange(1.0, 9), np.arange(1.0, 7))
    >>> X[3, 2] = np.nan
    >>> SoftImpute().fit_transform(X)[3].round(2)
    array([ 4.,  8., 12., 16., 20., 24.])
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "alpha": [Interval(Real, 0, None, closed="neither"), None],
        "center": ["boolean"],
        **ITERATIVE,
    }

    def __init__(
        self,
        alpha: float | None = None,
        *,
        center: bool = True,
        tol: float = 1e-3,
        max_iter: int = 1000,
        random_state: Any = None,
        verbose: bool | int = False,
    ) -> None:
        self.alpha = alpha
        self.center = center
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.verbose = verbose

    @fitting
    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Fit the observed entries of X. `y` is not used."""
        entries = require_entries(read_entries(self, X))
        means = column_means(entries) if self.center else np.zeros(entries.shape[1])
        values = entries.values - means[entries.columns]
        unit = root_mean_square(values)
        alpha = None if self.alpha is None else min(max(self.alpha / unit, 1e-100), 1e20)
        entries = entries.with_values(values / unit, None)
        fit = NuclearFit(entries, alpha, self.center, seed_from(self.random_state))
        with self._watching() as watch:
            watch.unit = unit * unit
            fit.minimize(watch)

        left, right = fit.live()
        order = np.argsort(-fit.values[fit.is_live], kind="stable")
        self.embedding_ = left.take(1 + order, axis=1) * math.sqrt(unit)
        self.components_ = (right.take(1 + order, axis=1) * math.sqrt(unit)).T
        self.mean_ = means + unit * right[:, 0]
        if self.center and not (filled := fit.filled[1]).all():
            self.mean_[~filled] = np.average(self.mean_, weights=entries.totals[1] / len(entries))
        self.singular_values_ = unit * fit.values[fit.is_live][order]
        self.rank_, self.dual_gap_ = len(order), fit.gap
        self.alpha_ = unit * fit.alpha if self.alpha is None else float(self.alpha)
        return self

    def transform(self, X: ArrayLike) -> Array:
        """Return X, dense, with its gaps filled. Its rows need not be those of the fit."""
        check_is_fitted(self, "components_")
        entries = read_entries(self, X, reset=False)
        filled = np.zeros(entries.shape)
        if self.rank_:
            unit = float(self.singular_values_[0])
            right = np.ascontiguousarray(self.components_.T / math.sqrt(unit))
            centred = entries.with_values(
                (entries.values - self.mean_[entries.columns]) / unit, None
            )
            left = new_factor(len(filled), self.rank_)
            solve_rows(
                [Term(centred.by_rows, right)], left, np.full(self.rank_, self.alpha_ / unit)
            )
            filled = product(left, unit * right.T)
        filled += self.mean_
        filled[entries.rows, entries.columns] = entries.values
        return filled.astype(np.float32) if getattr(X, "dtype", None) == np.float32 else filled

    def estimate(self, rows: ArrayLike, columns: ArrayLike) -> Array:
        """Return the fit at these positions of the fitted matrix, without forming the rest."""
        check_is_fitted(self, "components_")
        products, _, j = pair_products(self.embedding_, self.components_.T, rows, columns)
        return np.asarray(products + self.mean_[j])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
