"""Word vectors from counts of co-occurrence (Pennington, Socher and Manning)."""

from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import check_is_fitted

from gramian._arrays import Array
from gramian._estimator import fitting
from gramian._lowrank import Entries, Model, complete
from gramian._lowrank._reading import read_entries
from gramian.decomposition._observed import OF_GIVEN_RANK, ObservedModel, pair_products
from gramian.iterative._settings import seed_from


class GloVe(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ObservedModel):  # type: ignore[misc]
    """Find word vectors from a matrix of counts, with a row per word and a column per context.

    Minimizes ``Σ weight (uᵢ·vⱼ + bᵢ + cⱼ - log x)² / 2 + alpha (‖U‖² + ‖V‖²) / 2`` over the
    positive counts, where ``weight = min(1, x / max_count) ** power``.

    Parameters
    ----------
    n_components : int, default 50
    max_count : float, default 100
    power : float, default 0.75
    alpha : float, optional
        The default is the value that best predicts held-out counts. Zero gives the published model.
    tol : float, default 1e-3
        Stop when an iteration gains less than this share of the objective.
    max_iter : int, default 500
    random_state : int or RandomState, optional
        Draws the start and the held-out counts. The default is a fixed seed.
    verbose : bool, default False
        Show a progress bar.

    Attributes
    ----------
    word_vectors_ : ndarray of shape (words, components)
    context_vectors_ : ndarray of shape (contexts, components)
        Where the contexts are the same words, the sum of the two is the usual embedding.
    word_biases_, context_biases_ : ndarray
    alpha_ : float
    n_iter_ : int
    objective_history_ : ndarray

    Examples
    --------
    >>> counts = [[80, 40, 2, 1], [40, 20, 1, 0], [2, 1, 60, 30], [0, 2, 120, 60]]
    >>> GloVe(1, alpha=0).fit(counts).estimate(3, 0).round(1)
    np.float64(4.0)
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "max_count": [Interval(Real, 0, None, closed="neither")],
        "power": [Interval(Real, 0, None, closed="left")],
        **OF_GIVEN_RANK,
    }

    def __init__(
        self,
        n_components: int = 50,
        *,
        max_count: float = 100.0,
        power: float = 0.75,
        alpha: float | None = None,
        tol: float = 1e-3,
        max_iter: int = 500,
        random_state: Any = None,
        verbose: bool | int = False,
    ) -> None:
        self.n_components = n_components
        self.max_count = max_count
        self.power = power
        self.alpha = alpha
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.verbose = verbose

    @fitting
    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Fit the counts in X, which is dense or sparse. `y` is not used."""
        entries, seed = self._logarithms(X, reset=True), seed_from(self.random_state)
        if not len(entries):
            raise ValueError("X has no positive count.")
        with self._watching() as watch:
            model = complete(
                entries, self.n_components, watch, alpha=self.alpha, bias_alpha=0.0, seed=seed
            )
        self.word_vectors_, self.context_vectors_ = model.left, model.right
        self.word_biases_ = model.left_bias + model.offset / 2
        self.context_biases_ = model.right_bias + model.offset / 2
        self.alpha_ = float(model.alpha)
        return self

    def transform(self, X: ArrayLike) -> Array:
        """Return the best vectors for words, new or not, that have these counts."""
        check_is_fitted(self, "word_vectors_")
        vectors = self.word_vectors_, self.context_vectors_
        biases = self.word_biases_, self.context_biases_
        model = Model(*vectors, *biases, 0.0, "squared", self.alpha_, 0.0)
        return model.fold_in(self._logarithms(X, reset=False))[0]

    def estimate(self, rows: ArrayLike, columns: ArrayLike) -> Array:
        """Return the fitted counts at these positions."""
        check_is_fitted(self, "word_vectors_")
        products, i, j = pair_products(self.word_vectors_, self.context_vectors_, rows, columns)
        return np.asarray(np.exp(products + self.word_biases_[i] + self.context_biases_[j]))

    def _logarithms(self, X: ArrayLike, *, reset: bool) -> Entries:
        counts = read_entries(self, X, reset=reset)
        if (least := counts.values.min(initial=0)) < 0:
            raise ValueError(
                f"Negative values in data passed to GloVe: X has a count of {least:g}."
            )
        counts = counts.take(counts.values > 0) if not counts.values.all() else counts
        weights = (np.minimum(counts.values, self.max_count) / self.max_count) ** self.power
        return counts.with_values(np.log(counts.values), weights)

    @property
    def _n_features_out(self) -> int:
        return int(self.word_vectors_.shape[1])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags
