"""What follows from factors of users and items: scores, lists, neighbours and new users."""

from operator import index
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from gramian._arrays import Array
from gramian._lowrank import Model, Watch
from gramian._native import kernels
from gramian._progress import heed
from gramian.recommend._ids import numbered, pair_columns
from gramian.recommend._pairs import Pairs
from gramian.recommend._tables import Tabled


def _length(n: int) -> int:
    if index(n) < 0:
        raise ValueError(f"n, the length of a list, cannot be negative, but it is {n}.")
    return min(index(n), 2**31)


def _lists(ids: Array, found: Array, is_full: bool, is_one: bool) -> Array:
    """Turn numbers into ids, and mark or cut off the places that no item was left for."""
    if is_one:
        return ids.take(found[0] if is_full else found[found >= 0])
    return ids.take(found) if is_full else np.ma.masked_array(ids.take(found), found < 0)


def _beside(items: Array, scores: Array) -> Array:
    """Cut or mask scores as their items are."""
    if items.ndim == 1:
        return scores[0, : len(items)]
    return np.ma.masked_array(scores, items.mask) if np.ma.isMaskedArray(items) else scores


def _column_names(x: Any) -> list[str]:
    names = list(getattr(x, "columns", ()))
    return names if all(isinstance(name, str) for name in names) else []


class Recommender(Tabled):
    """Scores a pair as the intercept, two biases, and the product of two vectors of factors."""

    def predict(self, X: ArrayLike) -> Array:
        """Return a prediction for each (user, item) pair, whether or not its ids are known."""
        return self._predictions(self._scores(X))

    def recommend(
        self, users: Any, n: int = 10, *, exclude_seen: bool = True, return_scores: bool = False
    ) -> Any:
        """Return the `n` items with the highest predictions, best first.

        Parameters
        ----------
        users : id, or list, array or series of ids
            An unknown user gets the items that are best for a typical user.
        n : int, default 10
            Of items that tie, the first in `item_ids_` comes first.
        exclude_seen : bool, default True
            Leave out the items that were paired with the user in the data.
        return_scores : bool, default False

        Returns
        -------
        items : ndarray of shape (n,) or (users, n)
            Never longer than `item_ids_`. If fewer than `n` items are left, one user's list is
            shorter, and several users' lists come as a masked array.
        scores : ndarray of the same shape
            Only with `return_scores`: what `predict` gives for those items.
        """
        numbers, is_one = self._users.find_any(users)
        numbers = self._active(numbers)
        found, scores, is_full = self._top(numbers, _length(n), exclude_seen)
        items = _lists(self.item_ids_, found, is_full, is_one)
        if not return_scores:
            return items
        offsets = self.intercept_ + np.where(numbers < 0, 0, self.user_biases_[numbers])
        return items, _beside(items, self._predictions(scores + offsets[:, None]))

    def similar_items(self, items: Any, n: int = 10, *, return_scores: bool = False) -> Any:
        """Return the `n` other items whose factors have the largest cosine with an item's.

        Arguments and results are shaped as in `recommend`. Nothing is similar to an unknown item,
        or to one whose factors are zero, so its list is empty, or masked.
        """
        numbers, is_one = self._items.find_any(items)
        catalogue, directions, starts, own = self._directions
        found, scores, is_full = catalogue.top(
            numbers, directions, directions[0], starts, own, min(_length(n), len(own) - 1)
        )
        if (is_blank := (numbers < 0) | ~directions[numbers].any(axis=1)).any():
            found[is_blank], is_full = -1, False
        similar = _lists(self.item_ids_, found, is_full, is_one)
        return (similar, _beside(similar, scores.clip(-1, 1))) if return_scores else similar

    def for_users(self, X: Any, y: ArrayLike | None = None, sample_weight: Any = None) -> Self:
        """Return a model of just the users in `X`, who are fitted against this model's items.

        The arguments are those of `fit`. Pairs with an unknown item are passed over. This model is
        not changed, and the cost does not grow with the number of its users.
        """
        other = object.__new__(type(self))
        # Built here, the items' tables serve every such model.
        other.__dict__.update(
            {name: getattr(self, name) for name in self._item_tables} | vars(self)
        )
        other._check_parameters()
        other._check_names(X)
        other._fit_users(X, y, sample_weight)
        return other

    def add_users(self, X: Any, y: ArrayLike | None = None, sample_weight: Any = None) -> Self:
        """Add the users in `X` to this model, as `for_users` fits them, without a refit.

        A user who is already known is replaced, so `X` must hold all of that user's pairs.
        """
        new = self.for_users(X, y, sample_weight)
        same_type = self.user_ids_.dtype == new.user_ids_.dtype
        both = np.concatenate([self.user_ids_, new.user_ids_], dtype=None if same_type else object)
        ids, numbers = numbered(both, "user")
        source, old = np.empty(len(ids), np.int64), len(self.user_ids_)
        source[numbers[:old]] = np.arange(old)
        source[numbers[old:]] = np.arange(old, len(both))

        bounds = np.concatenate([self.seen_starts_[:-1], self.seen_starts_[-1] + new.seen_starts_])
        counts = np.diff(bounds)[source]
        starts = np.concatenate([[0], counts.cumsum()])
        places = np.repeat(bounds[source] - starts[:-1], counts) + np.arange(starts[-1])
        seen = np.concatenate([self.seen_items_, new.seen_items_])[places]
        factors = np.concatenate([self.user_factors_, new.user_factors_])[source]
        biases = np.concatenate([self.user_biases_, new.user_biases_])[source]
        self._set_users(ids, factors, biases, starts, seen)
        return self

    def _fit_users(self, X: Any, y: ArrayLike | None, sample_weight: Any) -> None:
        """Replace all users by those of `X`, keeping the items."""
        raise NotImplementedError

    def _predictions(self, scores: Array) -> Array:
        return scores

    def _adopt(self, X: Any, pairs: Pairs, model: Model, watch: Watch) -> None:
        """Keep all of a fit but its users."""
        heed(type(self).__name__, [watch.outcome])
        self.n_features_in_ = 2
        self.__dict__.pop("feature_names_in_", None)
        if names := _column_names(X):
            self.feature_names_in_ = np.array(names, object)
        self.item_ids_, self.item_factors_ = pairs.item_ids, model.right
        self.item_biases_, self.intercept_ = model.right_bias, float(model.offset)
        self.alpha_, self.n_iter_ = float(model.alpha), len(watch.history)
        self.objective_history_ = np.array(watch.history)

    def _set_users(
        self, ids: Array, factors: Array, biases: Array, starts: Array, seen: Array
    ) -> None:
        self.user_ids_, self.user_biases_ = ids, biases
        self.user_factors_ = np.ascontiguousarray(factors)  # or each list would copy them
        self.seen_starts_, self.seen_items_ = starts, seen

    def _check_names(self, X: Any) -> None:
        """Swapped columns would pass for unknown ids."""
        if (names := _column_names(X)) and hasattr(self, "feature_names_in_"):
            known = self.feature_names_in_.tolist()
            if names != known:
                raise ValueError(f"X has the columns {names}, but those in the fit were {known}.")

    def _scores(self, X: ArrayLike) -> Array:
        users, items = pair_columns(X)
        self._check_names(X)
        rows, columns = self._active(self._users.find(users)), self._items.find(items)
        u, v = np.asarray(self.user_factors_), np.asarray(self.item_factors_)
        left, right = self.user_biases_.take(rows), self.item_biases_.take(columns)
        if (rows | columns).min(initial=0) >= 0:
            products = kernels.pair_scores(u, v, rows, columns)
        else:
            products = kernels.pair_scores(u, v, rows.clip(0), columns.clip(0))
            new = np.flatnonzero(rows < 0)
            stranger = np.asarray(self.unknown_user_factors_)[None]
            products[new] = kernels.pair_scores(stranger, v, 0 * new, columns[new].clip(0))
            left[new] = right[columns < 0] = products[columns < 0] = 0
        return np.asarray(products + right + (left + self.intercept_))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.string = True
        return tags
