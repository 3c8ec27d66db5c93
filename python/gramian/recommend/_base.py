"""What follows from factors of users and items: scores, lists, neighbours and new users."""

from functools import cached_property
from operator import index
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from gramian._arrays import Array
from gramian._estimator import Estimator
from gramian._lowrank import Model, Watch
from gramian._native import kernels
from gramian._progress import heed
from gramian.recommend._ids import Directory, numbered, pair_columns
from gramian.recommend._pairs import Pairs

_NO_STARTS = np.empty(0, np.int64)

# Lookup tables are built on first use and never pickled. Each depends on these attributes.
_SOURCES = {
    "_users": ("user_ids_",),
    "_items": ("item_ids_",),
    "_catalogue": ("item_factors_", "item_biases_"),
    "_directions": ("item_factors_",),
    "_idle": ("seen_starts_",),
}


def _length(n: int) -> int:
    if index(n) < 0:
        raise ValueError(f"n, the length of a list, cannot be negative, but it is {n}.")
    return min(index(n), 2**31)


def _frozen(array: Array) -> Array:
    """A table would not follow a change in place to the array that it was built from."""
    array.flags.writeable = False
    return array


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


class Recommender(Estimator):
    """Scores a pair as the intercept, two biases, and the product of two vectors of factors."""

    user_ids_: Array
    item_ids_: Array
    user_factors_: Array
    item_factors_: Array
    user_biases_: Array
    item_biases_: Array
    intercept_: float
    unknown_user_factors_: Array
    seen_starts_: Array
    seen_items_: Array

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
        directory = self._users
        is_one = directory.is_one(users)
        numbers = self._active(directory.find_one(users) if is_one else directory.find(users))
        found, scores, is_full = self._top(numbers, _length(n), exclude_seen)
        items = _lists(self.item_ids_, found, is_full, is_one)
        if not return_scores:
            return items
        offsets = self.intercept_ + np.where(numbers < 0, 0, self.user_biases_[numbers])
        return items, _beside(items, self._predictions(scores + offsets[:, None]))

    def similar_items(self, items: Any, n: int = 10, *, return_scores: bool = False) -> Any:
        """Return the `n` other items whose factors have the largest cosine with an item's.

        Arguments and results are shaped as in `recommend`. Nothing is similar to an unknown item,
        so its list is empty, or masked.
        """
        directory = self._items
        is_one = directory.is_one(items)
        numbers = directory.find_one(items) if is_one else directory.find(items)
        catalogue, directions, starts, own = self._directions
        found, scores, is_full = catalogue.top(
            numbers, directions, directions[0], starts, own, min(_length(n), len(own) - 1)
        )
        if numbers.min(initial=0) < 0:
            found[numbers < 0], is_full = -1, False
        similar = _lists(self.item_ids_, found, is_full, is_one)
        return (similar, _beside(similar, scores.clip(-1, 1))) if return_scores else similar

    def for_users(self, X: Any, y: ArrayLike | None = None, sample_weight: Any = None) -> Self:
        """Return a model of just the users in `X`, who are fitted against this model's items.

        The arguments are those of `fit`. Pairs with an unknown item are passed over. This model is
        not changed, and the cost does not grow with the number of its users.
        """
        other = object.__new__(type(self))
        # Built here, the items' tables serve every such model.
        other.__dict__.update(vars(self), _items=self._items, _catalogue=self._catalogue)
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
        self.user_ids_, self.user_factors_, self.user_biases_ = ids, factors, biases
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
        u, v = self.user_factors_, self.item_factors_
        left, right = self.user_biases_.take(rows), self.item_biases_.take(columns)
        if (rows | columns).min(initial=0) >= 0:
            products = kernels.pair_scores(u, v, rows, columns)
        else:
            products = kernels.pair_scores(u, v, rows.clip(0), columns.clip(0))
            new = np.flatnonzero(rows < 0)
            stranger = self.unknown_user_factors_[None]
            products[new] = kernels.pair_scores(stranger, v, 0 * new, columns[new].clip(0))
            left[new] = right[columns < 0] = products[columns < 0] = 0
        return np.asarray(products + right + (left + self.intercept_))

    def _top(self, users: Array, n: int, exclude_seen: bool) -> tuple[Array, Array, bool]:
        starts = self.seen_starts_ if exclude_seen else _NO_STARTS
        factors, stranger = self.user_factors_, self.unknown_user_factors_
        return self._catalogue.top(users, factors, stranger, starts, self.seen_items_, n)

    def _active(self, numbers: Array) -> Array:
        """A user who has seen nothing is as good as unknown."""
        return numbers if self._idle is None else np.where(self._idle[numbers], -1, numbers)

    @cached_property
    def _idle(self) -> Array | None:
        is_idle = np.diff(_frozen(self.seen_starts_)) == 0
        return is_idle if is_idle.any() else None

    @cached_property
    def _users(self) -> Directory:
        check_is_fitted(self, "user_ids_")
        return Directory(_frozen(self.user_ids_), "user")

    @cached_property
    def _items(self) -> Directory:
        check_is_fitted(self, "item_ids_")
        return Directory(_frozen(self.item_ids_), "item")

    @cached_property
    def _catalogue(self) -> "kernels.Catalogue":
        sample = self.user_factors_[:: len(self.user_factors_) // 100 + 1]
        typical = float(np.hypot.reduce(sample, axis=1).mean())
        return kernels.Catalogue(_frozen(self.item_factors_), _frozen(self.item_biases_), typical)

    @cached_property
    def _directions(self) -> "tuple[kernels.Catalogue, Array, Array, Array]":
        """The items' unit vectors, and histories in which each has seen only itself."""
        factors = _frozen(self.item_factors_)
        largest = np.abs(factors).max(axis=1, keepdims=True)
        unit = factors / np.where(largest, largest, 1)
        unit /= np.sqrt(np.einsum("ij,ij->i", unit, unit).clip(1))[:, None]
        starts = np.arange(len(unit) + 1)
        catalogue = kernels.Catalogue(unit, np.zeros(len(unit)), 1.0)
        return catalogue, unit, starts, starts[:-1].astype(np.int32)

    def __setattr__(self, name: str, value: Any) -> None:
        for table, sources in _SOURCES.items():
            if name in sources:
                self.__dict__.pop(table, None)
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in super().__getstate__().items() if k not in _SOURCES}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.string = True
        return tags
