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
from gramian._lowrank import Entries, Term, new_factor, solve_rows
from gramian._lowrank._reading import is_single, read_entries, require_entries
from gramian._native import kernels
from gramian._trouble import raise_first
from gramian.decomposition._nuclear import NuclearFit
from gramian.decomposition._nuclear_path import with_best_alpha
from gramian.decomposition._observed import (
    ITERATIVE,
    ObservedModel,
    column_means,
    pair_products,
    root_mean_square,
)
from gramian.decomposition._offsets import Offsets, has_short_columns, row_offsets, shrunk_offsets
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


def _without(entries: Entries, offsets: Offsets) -> tuple[Array, Array]:
    """Return the values less their offsets, and the offset of each row."""
    of_rows = row_offsets(entries, offsets)
    values = entries.values - offsets.of_columns[entries.columns]
    return values - of_rows[entries.rows] if of_rows.any() else values, of_rows


class SoftImpute(OneToOneFeatureMixin, TransformerMixin, ObservedModel):  # type: ignore[misc]
    """Fill the gaps of a matrix from the best fit of small nuclear norm, whose rank is found.

    Minimizes ``Σ (x - mean - z)² / 2 + alpha ‖Z‖_*`` over the observed entries. A gap is NaN, or
    an entry that a sparse matrix does not store. The columns should share one unit; if they do not,
    use `GeneralizedLowRank`.

    Parameters
    ----------
    alpha : float, optional
        In the units of X. The default starts where noise stays out of the fit and exact data is
        recovered, and falls while that predicts held-out entries better.
    center : bool, default True
        Whether each column has a free mean. An empty column gets the mean of the others. If most
        entries are missing and many columns have only a few, as with ratings, each column and each
        row instead gets an offset beforehand, which is shrunk if it rests on few entries.
    tol : float, default 1e-3
        The duality gap to reach, as a share of the objective. The objective is much closer.
    max_iter : int, default 1000
    random_state : int or RandomState, optional
        Draws the start and the held-out entries. The default is a fixed seed.
    verbose : bool, default False
        Show a progress bar.

    Attributes
    ----------
    embedding_ : ndarray of shape (samples, rank)
    components_ : ndarray of shape (rank, features)
    mean_ : ndarray of shape (features,)
    row_offsets_ : ndarray of shape (samples,)
        The fit is ``embedding_ @ components_ + mean_ + row_offsets_[:, None]``.
    row_penalty_ : float
        What shrinks the offset of a row, in entries. It is infinite if rows have no offsets.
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
        are_shrunk = self.center and has_short_columns(entries)
        are_free, seed = self.center and not are_shrunk, seed_from(self.random_state)
        if are_shrunk:
            offsets = shrunk_offsets(entries)
        else:
            offsets = Offsets(column_means(entries) if are_free else np.zeros(entries.shape[1]))
        means, self.row_penalty_ = offsets
        values, self.row_offsets_ = _without(entries, offsets)
        unit = root_mean_square(values)
        entries = entries.with_values(values / unit, None)
        with self._watching() as watch:
            watch.unit = unit * unit
            if self.alpha is None:
                fit = with_best_alpha(entries, are_free, seed, watch)
            else:
                fit = NuclearFit(entries, min(max(self.alpha / unit, 1e-100), 1e20), are_free, seed)
            fit.minimize(watch)

        left, right = fit.live()
        order = np.argsort(-fit.values[fit.is_live], kind="stable")
        self.embedding_ = left.take(1 + order, axis=1) * math.sqrt(unit)
        self.components_ = (right.take(1 + order, axis=1) * math.sqrt(unit)).T
        self.mean_ = means + unit * right[:, 0]
        if are_free and not (filled := fit.filled[1]).all():
            self.mean_[~filled] = np.average(self.mean_, weights=entries.totals[1] / len(entries))
        self.singular_values_ = unit * fit.values[fit.is_live][order]
        self.rank_, self.dual_gap_ = len(order), fit.gap
        self.alpha_ = unit * fit.alpha if self.alpha is None else float(self.alpha)
        return self

    def transform(self, X: ArrayLike) -> Array:
        """Return X, dense, with its gaps filled. Its rows need not be those of the fit."""
        check_is_fitted(self, "components_")
        entries = read_entries(self, X, reset=False)
        values, of_rows = _without(entries, Offsets(self.mean_, self.row_penalty_))
        filled = np.zeros(entries.shape)
        if self.rank_:
            unit = float(self.singular_values_[0])
            right = np.ascontiguousarray(self.components_.T / math.sqrt(unit))
            centred = entries.with_values(values / unit, None)
            left = new_factor(len(filled), self.rank_)
            solve_rows(
                [Term(centred.by_rows, right)], left, np.full(self.rank_, self.alpha_ / unit)
            )
            filled = product(left, unit * right.T)
        filled += self.mean_
        filled += of_rows[:, None]
        filled[entries.rows, entries.columns] = entries.values
        return filled.astype(np.float32) if is_single(X) else filled

    def estimate(self, rows: ArrayLike, columns: ArrayLike) -> Array:
        """Return the fit at these positions of the fitted matrix, without forming the rest."""
        check_is_fitted(self, "components_")
        products, i, j = pair_products(self.embedding_, self.components_.T, rows, columns)
        return np.asarray(products + self.row_offsets_[i] + self.mean_[j])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
