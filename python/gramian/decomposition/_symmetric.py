"""A symmetric matrix with gaps, as U Uᵀ."""

import math
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from gramian._algebra import leading_pairs
from gramian._arrays import Array
from gramian._estimator import fitting
from gramian._lowrank import Entries, Term, descend, improve, new_factor
from gramian._lowrank._factors import fill_randomly
from gramian._lowrank._reading import read_entries, require_entries
from gramian._native import kernels
from gramian.decomposition._easing import EasedFit
from gramian.decomposition._observed import (
    OF_GIVEN_RANK,
    ObservedModel,
    are_shuffled,
    pair_products,
    root_mean_square,
    widened,
)
from gramian.iterative._settings import seed_from

_RUN = 4  # steps in an iteration


def _mirrored(entries: Entries) -> Entries:
    """Return each known pair on both sides of the diagonal, at the mean of what was given."""
    starts = np.searchsorted(entries.rows, np.arange(entries.shape[0] + 1, dtype=np.int32))
    # The imaginary parts count the sides, and keep zeros stored.
    x = scipy.sparse.csr_array((entries.values + 1j, entries.columns, starts), shape=entries.shape)
    both = (x + x.T).tocoo()
    rows, columns = (positions.astype(np.int32, copy=False) for positions in both.coords)
    return Entries(rows, columns, both.data.real / both.data.imag, None, entries.shape)


class _SymmetricFit(EasedFit):
    def __init__(self, entries: Entries, rank: int, seed: int) -> None:
        super().__init__([entries])
        self.factor = new_factor(entries.shape[0], rank)
        fill_randomly(self.factor, 1.0, seed)
        self.factor[entries.totals[0] == 0] = 0
        self.state = [self.factor]

    def iterate(self) -> float:
        _, axes = leading_pairs(kernels.factor_gram(self.factor))
        kernels.transform_factor(self.factor, axes)
        steps = descend(self._evaluate, self.factor)
        return [next(steps) for _ in range(_RUN)][-1]

    def vectors(self) -> list[tuple[Array, Array]]:
        return [(self.factor, self.matrices[0].totals[0] > 0)]

    def loss_on(self, matrices: list[Entries]) -> float:
        return self._loss(matrices[0], self.factor)

    def _loss(self, entries: Entries, u: Array) -> float:
        return kernels.loss_gradient([Term(entries.by_columns, u)], u, np.empty(u.shape))

    def _evaluate(self, u: Array) -> tuple[float, Array]:
        """The direction leads to the best left factor for this right one. Half of it is Heron's."""
        entries, best = self.matrices[0], u.copy()
        improve([Term(entries.by_columns, u)], best, np.full(u.shape[1], self.alpha), steps=2)
        return self._loss(entries, u) + self.alpha * float(np.einsum("ik,ik->", u, u)), u - best


class SymmetricFactorization(ObservedModel):
    """Find vectors whose inner products match the known entries of a similarity matrix.

    Minimizes ``Σ (x - uᵢ·uⱼ)² / 2 + alpha ‖U‖²`` over the known (i, j) and their mirror images. A
    gap is NaN, or an entry that a sparse matrix does not store. One triangle is enough, and a pair
    that is given on both sides counts at its mean.

    Parameters
    ----------
    n_components : int, default 10
    alpha : float, optional
        In the units of X. The default is the value that best predicts held-out entries.
    tol : float, default 1e-4
        Stop when an iteration gains less than this share of the objective.
    max_iter : int, default 500
    random_state : int or RandomState, optional
        Draws the start and the held-out entries. The default is a fixed seed.
    verbose : bool, default False
        Show a progress bar.

    Attributes
    ----------
    embedding_ : ndarray of shape (samples, components)
    alpha_ : float
    n_iter_ : int
    objective_history_ : ndarray

    Examples
    --------
    >>> X = [[1, 2, np.nan], [np.nan, 4, 6], [np.nan, np.nan, 9]]
    >>> SymmetricFactorization(1, alpha=0).fit(X).estimate(2, 0).round(3)
    np.float64(3.0)
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = OF_GIVEN_RANK

    def __init__(
        self,
        n_components: int = 10,
        *,
        alpha: float | None = None,
        tol: float = 1e-4,
        max_iter: int = 500,
        random_state: Any = None,
        verbose: bool | int = False,
    ) -> None:
        self.n_components = n_components
        self.alpha = alpha
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.verbose = verbose

    @fitting
    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Fit the known entries of the square matrix X. `y` is not used."""
        entries = require_entries(read_entries(self, X))
        if entries.shape[0] != entries.shape[1]:
            raise ValueError(f"X must be a square matrix, but has shape {entries.shape}")
        if (axes := getattr(X, "axes", None)) and are_shuffled(*axes):
            raise ValueError("X labels its rows and columns in different orders. Use `reindex`.")
        unit, seed = root_mean_square(entries.values), seed_from(self.random_state)
        entries = _mirrored(entries.with_values(entries.values / unit, None))
        fit = _SymmetricFit(entries, min(self.n_components, entries.shape[0]), seed)
        with self._watching() as watch:
            watch.unit = unit * unit
            fit.minimize(None if self.alpha is None else self.alpha / unit, watch, seed)
        self.embedding_ = widened(fit.factor * math.sqrt(unit), self.n_components)
        self.alpha_ = fit.alpha * unit if self.alpha is None else float(self.alpha)
        return self

    def fit_transform(self, X: ArrayLike, y: Any = None) -> Array:
        """Fit X, and return `embedding_`."""
        return self.fit(X).embedding_

    def estimate(self, rows: ArrayLike, columns: ArrayLike) -> Array:
        """Return the fitted similarities at these positions."""
        check_is_fitted(self, "embedding_")
        return pair_products(self.embedding_, self.embedding_, rows, columns)[0]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = True
        return tags
