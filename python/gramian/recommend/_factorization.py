"""Ratings, or yes and no, as biases plus a product of factors."""

import math
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.base import RegressorMixin
from sklearn.utils._param_validation import Interval, StrOptions

from gramian._arrays import Array
from gramian._estimator import fitting
from gramian._lowrank import SOLVERS, Entries, Model, Watch, complete
from gramian._native import kernels
from gramian._progress import progress_if
from gramian.iterative._settings import seed_from
from gramian.recommend._base import Recommender
from gramian.recommend._pairs import Pairs, distinct_pairs, read_pairs


def _unless_auto(penalty: float | str) -> float | None:
    return None if isinstance(penalty, str) else float(penalty)


def _label_for_no(y: Array, loss: str) -> float:
    no = -1.0 if y.min(initial=0) < 0 else 0.0
    if not ((y == 1) | (y == no)).all():
        raise ValueError(
            f"With loss={loss!r}, y must hold only 0 and 1, or only -1 and 1. "
            "Compare ratings with a threshold first, or use loss='squared'."
        )
    return no


def _with_negatives(seen: Entries, draws: int, value: float, seed: int) -> Entries:
    """Add unseen items for each distinct pair, at its weight, so that weights act as repeats."""
    users, items, weights = distinct_pairs(seen, seen.by_rows.weights)
    starts = np.searchsorted(users, np.arange(seen.shape[0] + 1))
    drawn = kernels.draw_unseen(starts, items, seen.shape[1], draws, seed)
    if not (has_unseen := drawn[:, 0] >= 0).all():
        users, weights, drawn = users[has_unseen], weights[has_unseen], drawn[has_unseen]
    all_weights = None
    if seen.weights is not None or len(items) < len(seen):
        given = np.ones(len(seen)) if seen.weights is None else seen.weights
        all_weights = np.concatenate([given, weights.repeat(draws)])
    return Entries(
        np.concatenate([seen.rows, users.repeat(draws)]),
        np.concatenate([seen.columns, drawn.ravel()]),
        np.concatenate([seen.values, np.full(drawn.size, value)]),
        all_weights,
        seen.shape,
    )


class MatrixFactorization(RegressorMixin, Recommender):  # type: ignore[misc]
    """Predict what a user thinks of an item, from (user, item) pairs and their ratings.

    The score of a pair is ``intercept_ + b[user] + c[item] + U[user] @ V[item]``. A fit minimizes::

        Σ weight loss(score, y) + alpha (‖U‖² + ‖V‖²) / 2 + bias_alpha_ (‖b‖² + ‖c‖²) / 2

    Parameters
    ----------
    n_factors : int, default 50
    loss : {"squared", "logistic", "hinge", "squared_hinge"}, default "squared"
        "squared" is half the squared error. The others take a y of 0 and 1, or of -1 and 1.
        "hinge" is maximum-margin factorization, with Rennie and Srebro's rounded corner.
    alpha : float or "auto", default "auto"
        The penalty on the factors. "auto" chooses it on held-out pairs, and then fits them all.
    biases : bool, default True
        Whether to fit the biases and the intercept.
    bias_alpha : float or "auto", default "auto"
        Each bias is pulled to zero as if by this many more pairs. "auto" is 3, or less where the
        search for `alpha` finds the errors small beside the biases.
    n_negatives : int, default 0
        For each distinct pair, draw this many items that its user has not seen, and count them as
        a rating of 0, or as a no. `y` may then be left out, and is all ones.
    solver : {"als", "cd", "sgd", "gd"}, default "als"
        Alternating least squares, or coordinate, stochastic or full gradient descent.
    tol : float, default 1e-3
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
    user_biases_, item_biases_ : ndarray of shape (ids,)
    intercept_ : float
    unknown_user_factors_ : ndarray of shape (n_factors,)
        Those of the mean user. An unknown item has zeros, and neither has a bias.
    seen_starts_, seen_items_ : ndarray
        The items of each user, as the `indptr` and `indices` of a CSR matrix.
    alpha_, bias_alpha_ : float
        The penalties that the fit ended with.
    objective_history_ : ndarray of shape (n_iter_,)
    n_iter_ : int

    Examples
    --------
    >>> pairs = [("ann", "Up"), ("ann", "Jaws"), ("bo", "Up"), ("bo", "Heat"), ("cy", "Jaws")]
    >>> model = MatrixFactorization(n_factors=2).fit(pairs, [5, 2, 5, 3, 1])
    >>> model.recommend("cy").tolist()
    ['Up', 'Heat']
    >>> model.predict([("a stranger", "Up"), ("a stranger", "Jaws")]) > 3
    array([ True, False])
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "n_factors": [Interval(Integral, 1, None, closed="left")],
        "loss": [StrOptions({"squared", "logistic", "hinge", "squared_hinge"})],
        "alpha": [Interval(Real, 0, None, closed="left"), StrOptions({"auto"})],
        "biases": ["boolean"],
        "bias_alpha": [Interval(Real, 0, None, closed="left"), StrOptions({"auto"})],
        "n_negatives": [Interval(Integral, 0, None, closed="left")],
        "solver": [StrOptions(set(SOLVERS))],
        "tol": [Interval(Real, 0, None, closed="left")],
        "max_iter": [Interval(Integral, 1, None, closed="left")],
        "random_state": ["random_state", np.random.Generator],
        "verbose": ["verbose"],
    }

    def __init__(
        self,
        n_factors: int = 50,
        *,
        loss: str = "squared",
        alpha: float | str = "auto",
        biases: bool = True,
        bias_alpha: float | str = "auto",
        n_negatives: int = 0,
        solver: str = "als",
        tol: float = 1e-3,
        max_iter: int = 200,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.n_factors = n_factors
        self.loss = loss
        self.alpha = alpha
        self.biases = biases
        self.bias_alpha = bias_alpha
        self.n_negatives = n_negatives
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.verbose = verbose

    @fitting
    def fit(self, X: ArrayLike, y: ArrayLike | None = None, sample_weight: Any = None) -> Self:
        """Fit to pairs of any hashable ids. A pair that repeats counts each time."""
        self.loss_, self.n_negatives_ = self.loss, int(self.n_negatives)
        self.seed_ = seed_from(self.random_state) >> 1
        pairs = read_pairs(self, X, y, sample_weight, needs_y=not self.n_negatives)
        is_rating = self.loss == "squared"
        self.negative_label_ = 0.0 if is_rating else _label_for_no(pairs.values, self.loss)
        seen, entries = self._entries(pairs)
        if not is_rating and entries.values.min() == entries.values.max():
            raise ValueError(
                f"With loss={self.loss!r}, y must hold both a yes and a no, but it has one class. "
                "To learn from positive pairs alone, set n_negatives or use ImplicitALS."
            )
        with progress_if(self.verbose, type(self).__name__) as on_iteration:
            watch = Watch(self.tol, self.max_iter, on_iteration)
            model = complete(
                entries,
                int(self.n_factors),
                watch,
                loss=self.loss,
                solver=self.solver,
                alpha=_unless_auto(self.alpha),
                bias_alpha=_unless_auto(self.bias_alpha) if self.biases else math.inf,
                seed=self.seed_,
            )
        self._adopt(X, pairs, model, watch)
        self._set_users(pairs.user_ids, model.left, model.left_bias, *seen)
        self.bias_alpha_ = float(model.bias_alpha)
        self.unknown_user_factors_ = model.left.mean(0)
        return self

    def predict(self, X: ArrayLike) -> Array:
        """Return the expected y of each (user, item) pair, whether or not its ids are known.

        For labels of 0 and 1, that is the probability of a 1 under the logistic loss. The hinge
        losses spread the scores between -1 and 1 evenly over the range of the labels.
        """
        return super().predict(X)

    def _predictions(self, scores: Array) -> Array:
        if self.loss_ == "squared":
            return scores
        shares = expit(scores) if self.loss_ == "logistic" else (scores.clip(-1, 1) + 1) / 2
        return np.asarray(self.negative_label_ + (1 - self.negative_label_) * shares)

    def _entries(self, pairs: Pairs) -> tuple[tuple[Array, Array], Entries]:
        """Return what each user has seen, and all that is to be fitted."""
        is_rating = self.loss_ == "squared"
        values = pairs.values if is_rating else np.where(pairs.values > 0, 1.0, -1.0)
        entries = pairs.entries(values, pairs.weights)
        seen = entries.by_rows.starts, entries.by_rows.columns
        if self.n_negatives_ and len(entries):
            value = 0.0 if is_rating else -1.0
            entries = _with_negatives(entries, self.n_negatives_, value, self.seed_)
        return seen, entries

    def _fit_users(self, X: Any, y: ArrayLike | None, sample_weight: Any) -> None:
        pairs = read_pairs(self, X, y, sample_weight, needs_y=not self.n_negatives_)
        if self.loss_ != "squared":
            _label_for_no(pairs.values, self.loss_)
        seen, entries = self._entries(pairs.among(self._items))
        model = Model(
            self.user_factors_,
            self.item_factors_,
            self.user_biases_,
            self.item_biases_,
            self.intercept_,
            self.loss_,
            self.alpha_,
            self.bias_alpha_,
        )
        self._set_users(pairs.user_ids, *model.fold_in(entries), *seen)
