"""A recommender's fitted arrays, and the lookup tables that are built from them."""

from functools import cached_property
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from gramian._algebra import leading_pairs
from gramian._arrays import Array
from gramian._estimator import Estimator
from gramian._native import kernels
from gramian.recommend._ids import Directory

_NO_STARTS = np.empty(0, np.int64)

# Lookup tables are built on first use and never pickled. Each depends on these attributes.
_SOURCES = {
    "_users": ("user_ids_",),
    "_items": ("item_ids_",),
    "_catalogue": ("item_factors_", "item_biases_"),
    "_directions": ("item_factors_",),
    "_axes": ("item_factors_",),
    "_idle": ("seen_starts_",),
}


def _frozen(array: Array) -> Array:
    """A table would not follow a change in place to the array that it was built from."""
    array.flags.writeable = False
    return array


class Tabled(Estimator):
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
    _item_tables: tuple[str, ...] = ("_items", "_catalogue")  # what new users need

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

    @cached_property
    def _axes(self) -> tuple[Array, Array | None]:
        """The eigenvalues of VᵀV, and its eigenvectors unless it is diagonal, as after a fit."""
        gram = kernels.factor_gram(np.ascontiguousarray(_frozen(self.item_factors_), np.float64))
        squares = gram.diagonal().copy()
        if np.abs(gram - np.diag(squares)).max() <= 1e-7 * squares.max():
            return squares, None
        squares, axes = leading_pairs(gram)
        return squares.clip(0), axes

    def __setattr__(self, name: str, value: Any) -> None:
        for table, sources in _SOURCES.items():
            if name in sources:
                self.__dict__.pop(table, None)
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in super().__getstate__().items() if k not in _SOURCES}
