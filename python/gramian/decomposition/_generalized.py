"""Generalized low-rank models of tables (Udell, Horn, Zadeh and Boyd)."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.validation import check_is_fitted

from gramian._algebra import product
from gramian._arrays import Array
from gramian._estimator import fitting
from gramian._lowrank import Entries
from gramian._lowrank._reading import require_entries
from gramian.decomposition._observed import OF_GIVEN_RANK, ObservedModel, column_means, widened
from gramian.decomposition._table import TYPES, Table
from gramian.decomposition._table_fit import CATEGORICAL, REAL, Layout, TableFit, new_rows
from gramian.iterative._settings import seed_from


def _moments(cells: Entries) -> tuple[Array, Array]:
    """Return each column's mean and deviation, without overflow."""
    means = column_means(cells)
    sizes = np.abs(cells.values - means[cells.columns])
    typical = column_means(cells, sizes)
    ratios = sizes / np.where(typical > 0, typical, 1)[cells.columns]
    return means, typical * np.sqrt(column_means(cells, np.square(ratios)))


class GeneralizedLowRank(OneToOneFeatureMixin, TransformerMixin, ObservedModel):  # type: ignore[misc]
    """Fill the gaps of a table of real, binary, categorical and ordinal columns, in their types.

    Each row has a vector u, and each column turns its scores ``u·v + intercept`` into a loss: half
    the squared error of the standardized values, the logistic loss, a softmax with a score per
    level, or cumulative logits with one v. The fit minimizes the losses of the observed cells plus
    ``alpha (‖U‖² + ‖V‖²) / 2``. A gap is NaN or null, or an entry that a sparse matrix lacks.

    Parameters
    ----------
    n_components : int, default 10
    column_types : {"real", "binary", "categorical", "ordinal"}, list or dict, optional
        For all columns, for each, or for some by name or number. The others follow a frame's
        dtypes: numbers are real, booleans binary, ordered categories and polars enums ordinal, and
        other categories and strings categorical.
    alpha : float, optional
        The default is the value that best predicts held-out cells.
    tol : float, default 1e-4
        Stop when an iteration gains less than this share of the objective.
    max_iter : int, default 500
    random_state : int or RandomState, optional
        Draws the start and the held-out cells. The default is a fixed seed.
    verbose : bool, default False
        Show a progress bar.

    Attributes
    ----------
    embedding_ : ndarray of shape (samples, components)
    components_ : ndarray of shape (components, scores)
    intercept_, score_columns_ : ndarray of shape (scores,)
        The second holds each score's column. A binary or ordinal column has a score for each
        boundary between its levels: the logit of lying above it.
    column_types_ : ndarray of str
    levels_ : dict
        By its number, the values that occurred in each column that is not real.
    mean_, scale_ : ndarray of shape (features,)
        What standardizes the real columns.
    alpha_ : float
    n_iter_ : int
    objective_history_ : ndarray

    Examples
    --------
    >>> import pandas as pd
    >>> kinds = ["cat", "cat", "dog", "dog", None]
    >>> pets = pd.DataFrame({"kilos": [4, 5, 30, 35, 32], "kind": kinds})
    >>> GeneralizedLowRank().fit_transform(pets)["kind"].tolist()
    ['cat', 'cat', 'dog', 'dog', 'dog']
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "column_types": [StrOptions(set(TYPES)), Mapping, "array-like", None],
        **OF_GIVEN_RANK,
    }

    def __init__(
        self,
        n_components: int = 10,
        *,
        column_types: str | Sequence[str] | Mapping[Any, str] | None = None,
        alpha: float | None = None,
        tol: float = 1e-4,
        max_iter: int = 500,
        random_state: Any = None,
        verbose: bool | int = False,
    ) -> None:
        self.n_components = n_components
        self.column_types = column_types
        self.alpha = alpha
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.verbose = verbose

    @fitting
    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the observed cells of a frame, an array or a sparse matrix. `y` is not used."""
        table, seed = Table(self, X, reset=True), seed_from(self.random_state)
        self.column_types_ = table.resolve_types(self.column_types)
        self.levels_ = table.find_levels(self.column_types_)
        cells = require_entries(table.numbered(self.levels_))
        layout = Layout(self.column_types_, self.levels_)
        means, deviations = _moments(cells)
        self.mean_ = np.where(layout.kinds == REAL, means, 0)
        self.scale_ = np.where(layout.kinds == REAL, deviations, 1)
        rank = max(min(self.n_components, cells.shape[0], len(layout.columns)), 1)
        fit = TableFit(self._standardized(cells), layout, rank, self.tol, seed)
        with self._watching() as watch:
            fit.minimize(self.alpha, watch, seed)

        right = fit.right(fit.x)
        self.embedding_ = widened(fit.left[:, :-1], self.n_components)
        self.components_ = widened(right[:, :-1], self.n_components).T
        self.intercept_, self.score_columns_ = right[:, -1].copy(), layout.columns
        self.alpha_ = float(fit.alpha)
        return self

    def transform(self, X: Any) -> Any:
        """Return a copy of X with its gaps filled. Its rows need not be those of the fit.

        A categorical gap gets its likeliest level, an ordinal one its median, and an integer one
        the nearest integer. A frame keeps its dtypes, and a sparse matrix becomes dense.
        """
        table, layout, left, right = self._solve(X)
        fills = {}
        for j, kind in enumerate(layout.kinds):
            rows = table.gaps(j)
            if not len(rows) or (kind != REAL and not layout.levels[j]):
                continue
            scores = product(left[rows], right[layout.firsts[j] : layout.firsts[j + 1]].T)
            if kind == REAL:
                fills[j] = rows, self.mean_[j] + self.scale_[j] * scores[:, 0]
            else:
                numbers = scores.argmax(axis=1) if kind == CATEGORICAL else (scores > 0).sum(axis=1)
                fills[j] = rows, self.levels_[j][numbers]
        return table.filled(fills)

    def embed(self, X: Any) -> Array:
        """Return the vector u of each row of X."""
        return self._solve(X)[2][:, :-1].copy()

    def _solve(self, X: Any) -> tuple[Table, Layout, Array, Array]:
        check_is_fitted(self, "components_")
        table, layout = Table(self, X, reset=False), Layout(self.column_types_, self.levels_)
        cells = self._standardized(table.numbered(self.levels_))
        left = new_rows(cells.shape[0], len(self.components_))
        right = np.ascontiguousarray(np.column_stack([self.components_.T, self.intercept_]))
        layout.solve_rows(cells, right, left, self.alpha_, 1e-13)
        return table, layout, left, right

    def _standardized(self, cells: Entries) -> Entries:
        """A column that did not vary says nothing about a row."""
        scales = np.where(self.scale_ > 0, self.scale_, np.inf)[cells.columns]
        return cells.with_values((cells.values - self.mean_[cells.columns]) / scales, None)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
