"""Plays, clicks and purchases: feedback that says only what a user did, and how often."""

from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike
from sklearn.utils._param_validation import Interval, StrOptions

from gramian._algebra import product
from gramian._arrays import Array
from gramian._estimator import fitting
from gramian._lowrank import Entries, Watch, fit_implicit, fold_in_implicit
from gramian._progress import progress_if
from gramian.iterative._settings import seed_from
from gramian.recommend._base import Recommender
from gramian.recommend._pairs import Pairs, distinct_pairs, read_matrix, read_pairs

_SCORED_LENGTH = 10
_HEAVIEST = 1e15


class ImplicitALS(Recommender):
    """Rank items for each user from implicit feedback (Hu, Koren and Volinsky, 2008).

    Every pair has a target: 1 if it was observed, and otherwise 0. A fit minimizes::

        Σ weight (target - U[user] @ V[item])² / 2 + alpha (‖U‖² + ‖V‖²) / 2

    over all pairs, in time and memory that grow only with the observed ones. Their weights rise
    with their counts, and the others have a weight of 1.

    Parameters
    ----------
    n_factors : int, default 64
    alpha : float or "auto", default "auto"
        The penalty on the factors. "auto" follows the weights and the pairs per user and item.
    confidence : float, default 2.0
    scaling : {"log", "linear"}, default "log"
        An observed pair weighs ``1 + confidence * log2(1 + count / median count)``, or if linear
        ``1 + confidence * count``.
    tol : float, default 1e-4
        Stop once an iteration gains less than this share of the objective.
    max_iter : int, default 200
    random_state : int, RandomState or Generator, optional
        The default is a fixed seed.
    verbose : bool, default False
        Show a progress bar.

    Attributes
    ----------
    user_ids_, item_ids_ : ndarray
        The distinct ids in ascending order: int64 if all are whole numbers, or else objects.
    user_factors_, item_factors_ : ndarray of shape (ids, n_factors)
    unknown_user_factors_ : ndarray of shape (n_factors,)
        The mean user, who likes what is popular. An unknown item scores 0.
    seen_starts_, seen_items_ : ndarray
        The items of each user, as the `indptr` and `indices` of a CSR matrix.
    alpha_, median_count_ : float
    objective_history_ : ndarray of shape (n_iter_,)
    n_iter_ : int

    Examples
    --------
    >>> plays = [("ann", "Bach"), ("ann", "Liszt"), ("bo", "Bach"), ("cy", "Abba"), ("di", "Abba")]
    >>> ImplicitALS(n_factors=2).fit(plays).recommend("bo", 1).tolist()
    ['Liszt']
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "n_factors": [Interval(Integral, 1, None, closed="left")],
        "alpha": [Interval(Real, 0, None, closed="left"), StrOptions({"auto"})],
        "confidence": [Interval(Real, 0, None, closed="left")],
        "scaling": [StrOptions({"log", "linear"})],
        "tol": [Interval(Real, 0, None, closed="left")],
        "max_iter": [Interval(Integral, 1, None, closed="left")],
        "random_state": ["random_state", np.random.Generator],
        "verbose": ["verbose"],
    }

    _item_tables = (*Recommender._item_tables, "_axes")

    def __init__(
        self,
        n_factors: int = 64,
        *,
        alpha: float | str = "auto",
        confidence: float = 2.0,
        scaling: str = "log",
        tol: float = 1e-4,
        max_iter: int = 200,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.n_factors = n_factors
        self.alpha = alpha
        self.confidence = confidence
        self.scaling = scaling
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.verbose = verbose

    @fitting
    def fit(self, X: Any, y: ArrayLike | None = None, sample_weight: Any = None) -> Self:
        """Fit to (user, item) pairs of any hashable ids, or to a sparse users-by-items matrix.

        A pair's count is its y, 1 by default, times its weight. Those of a repeated pair add up,
        and a count of zero is no observation. A matrix holds the counts itself.
        """
        pairs = self._read(X, y, sample_weight)
        self.median_count_ = float(np.median(pairs.values))
        self.confidence_, self.scaling_ = float(self.confidence), self.scaling
        entries = self._entries(pairs)
        # A component weaker than alpha vanishes, so no one number suits both small and large data.
        is_auto = isinstance(self.alpha, str)
        alpha = 0.75 * entries.noise_level(len(entries)) if is_auto else float(self.alpha)
        seed = seed_from(self.random_state)
        with progress_if(self.verbose, type(self).__name__) as on_iteration:
            watch = Watch(self.tol, self.max_iter, on_iteration)
            model = fit_implicit(entries, int(self.n_factors), watch, alpha=alpha, seed=seed)
        self._adopt(X, pairs, model, watch)
        seen = entries.by_rows
        self._set_users(pairs.user_ids, model.left, model.left_bias, seen.starts, seen.columns)
        self.unknown_user_factors_ = model.left.sum(0) / np.count_nonzero(np.diff(seen.starts))
        return self

    def score(self, X: Any, y: ArrayLike | None = None, sample_weight: Any = None) -> float:
        """Return the precision at 10 on held-out pairs, which are given as to `fit`.

        It counts the pairs among their users' ten recommendations, as a share of the most that
        there could be: ten for each user, or the number of that user's pairs if that is less.
        """
        self._check_names(X)
        pairs = self._read(X, y, sample_weight)
        numbers = self._active(self._users.find(pairs.user_ids))
        found = self._top(numbers, _SCORED_LENGTH, True)[0]
        known = pairs.among(self._items)
        hits = sum(np.count_nonzero(place[known.users] == known.items) for place in found.T)
        return float(hits / np.bincount(pairs.users).clip(max=_SCORED_LENGTH).sum())

    def _read(self, X: Any, y: ArrayLike | None, sample_weight: Any) -> Pairs:
        """Return each observed pair once, in order, with its count as its value."""
        is_matrix = scipy.sparse.issparse(X)
        if is_matrix and (y is not None or sample_weight is not None):
            raise ValueError("A sparse X holds the counts, so y and sample_weight must be None.")
        pairs = (
            read_matrix(X) if is_matrix else read_pairs(self, X, y, sample_weight, needs_y=False)
        )
        if pairs.values.min(initial=0) < 0:
            raise ValueError("Negative values in data passed to ImplicitALS, which takes counts.")
        if not (is_observed := pairs.values > 0).any():
            raise ValueError("ImplicitALS needs at least one pair with a count above zero.")
        if is_matrix:
            users, items, counts = (
                a[is_observed] for a in (pairs.users, pairs.items, pairs.values)
            )
        else:
            pairs = pairs if is_observed.all() else pairs.only(is_observed)
            with np.errstate(over="ignore"):  # `_entries` refuses the result.
                counts = pairs.values if pairs.weights is None else pairs.values * pairs.weights
            if not counts.all():
                raise ValueError("A count times its sample weight rounds to zero. Scale them up.")
            entries = pairs.entries(counts, None)
            users, items, counts = distinct_pairs(entries, entries.by_rows.values)
        return Pairs(pairs.user_ids, users, pairs.item_ids, items, counts, None)

    def _entries(self, pairs: Pairs) -> Entries:
        counts: Array = pairs.values
        with np.errstate(all="ignore"):
            amounts = np.log2(1 + counts / self.median_count_) if self.scaling_ == "log" else counts
            weights = 1 + self.confidence_ * amounts
        if not weights.max(initial=0) < _HEAVIEST:
            raise ValueError(
                "A count is so large that rounding would hide the unobserved pairs. "
                "Scale the counts down, lower confidence, or use scaling='log'."
            )
        return pairs.entries(np.ones(len(counts)), weights)

    def _fold_in(self, entries: Entries) -> Array:
        squares, axes = self._axes
        if axes is None:
            right = np.asarray(self.item_factors_)  # It may be memory-mapped.
            return fold_in_implicit(entries, right, squares, self.alpha_)
        right = product(np.asarray(self.item_factors_), axes)
        return product(fold_in_implicit(entries, right, squares, self.alpha_), axes.T)

    def _fit_users(self, X: Any, y: ArrayLike | None, sample_weight: Any) -> None:
        if scipy.sparse.issparse(X) and self.item_ids_.dtype == object:
            raise ValueError(
                "The columns of a sparse X are the items 0, 1, 2 and so on, but this model has "
                f"ids such as {self.item_ids_[-1]!r}. Pass (user, item) pairs."
            )
        pairs = self._read(X, y, sample_weight)
        pairs = pairs.only(pairs.values > 0).among(self._items)  # An empty row replaces nobody.
        entries = self._entries(pairs)
        factors = self._fold_in(entries)
        starts = np.searchsorted(pairs.users, np.arange(len(factors) + 1))
        self._set_users(pairs.user_ids, factors, np.zeros(len(factors)), starts, pairs.items)
