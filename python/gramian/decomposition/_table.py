"""A user's table, and the numbers that stand for its cells."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data

from gramian._arrays import Array
from gramian._lowrank import Entries
from gramian._lowrank._reading import is_single, read_entries
from gramian.decomposition._frames import is_frame, read_columns, with_gaps_filled

TYPES = ("real", "binary", "categorical", "ordinal")

_MANY_LEVELS = 1000


class Table:
    """`entries` holds numbers, or for a column that has `labels`, positions in them."""

    def __init__(self, estimator: Any, x: Any, *, reset: bool) -> None:
        self.given = x
        self.labels: dict[int, Array] = {}
        self.texts: list[int] = []
        if is_frame(x) and min(x.shape) > 0:
            validate_data(estimator, x, reset=reset, skip_check_array=True)
            columns = read_columns(x)
            self.names, self.types = list(x.columns), [column.type for column in columns]
            self.labels = {j: c.labels for j, c in enumerate(columns) if c.labels is not None}
            self.texts = [j for j, column in enumerate(columns) if column.is_text]
            self.entries = read_entries(None, np.column_stack([c.values for c in columns]))
        else:
            try:
                self.entries = read_entries(estimator, x, reset=reset)
            except ValueError as error:
                if "convert string" not in str(error):
                    raise
                raise ValueError(f"X has text, so pass it as a data frame ({error})") from None
            self.names = list(range(self.entries.shape[1]))
            self.types = ["real"] * len(self.names)

    def resolve_types(self, given: Any) -> Array:
        """Return each column's type, from the user's `column_types` and else from its dtype."""
        if given is None or isinstance(given, Mapping):
            chosen = {self._name(key): kind for key, kind in (given or {}).items()}
            types = [
                chosen.get(name, own) for name, own in zip(self.names, self.types, strict=True)
            ]
            for j, labels in self.labels.items():
                if self.names[j] not in chosen and types[j] == "categorical":
                    self._refuse_identifiers(j, labels)
        else:
            types = [given] * len(self.names) if isinstance(given, str) else list(given)
        if len(types) != len(self.names):
            raise ValueError(f"column_types has {len(types)} entries for {len(self.names)} columns")
        if wrong := [kind for kind in types if kind not in TYPES]:
            raise ValueError(f"column_types must hold types among {TYPES}, not {wrong[0]!r}")
        return np.array(types)

    def find_levels(self, types: Array) -> dict[int, Array]:
        """Return the values that occur, in order, in each column that is not real."""
        levels = {}
        for j in map(int, np.flatnonzero(types != "real")):
            found = np.unique(self.entries.by_columns.values[self._span(j)])
            levels[j] = self.labels[j][found.astype(int)] if j in self.labels else found
            if types[j] == "binary" and len(found) > 2:
                raise ValueError(f"Column {self.names[j]!r} is binary, but has {len(found)} values")
            if types[j] == "ordinal" and len(found) > 2 and j in self.texts:
                raise ValueError(
                    f"Column {self.names[j]!r} is ordinal, but its text has no order. "
                    "Make it an ordered pandas Categorical, or a polars Enum."
                )
        return levels

    def numbered(self, levels: dict[int, Array]) -> Entries:
        """Return the cells, with levels by their numbers. An unknown level is a gap."""
        if not levels and not self.labels:
            return self.entries
        cells = self.entries.by_columns
        values = cells.values.copy()
        for j in sorted(levels.keys() | self.labels.keys()):
            own = values[self._span(j)]
            if j in self.labels:
                labels, codes = self.labels[j], own.astype(int)
            else:
                labels, codes = np.unique(own, return_inverse=True)
            if j in levels:
                numbers = {level: number for number, level in enumerate(levels[j].tolist())}
                own[:] = np.array([numbers.get(label, np.nan) for label in labels.tolist()])[codes]
            else:
                own[:] = self._as_numbers(j, labels)[codes]
        shape = self.entries.shape
        columns = np.repeat(np.arange(shape[1], dtype=np.int32), np.diff(cells.starts))
        return Entries(cells.columns, columns, values, None, shape).take(~np.isnan(values))

    def gaps(self, j: int) -> Array:
        is_gap = np.ones(self.entries.shape[0], bool)
        is_gap[self.entries.by_columns.columns[self._span(j)]] = False
        return np.flatnonzero(is_gap)

    def filled(self, fills: dict[int, tuple[Array, Array]]) -> Any:
        """Return a copy, given the rows and the values to write for some columns."""
        if is_frame(self.given):
            return with_gaps_filled(self.given, fills)
        dtype = np.float32 if is_single(self.given) else np.float64
        table = np.full(self.entries.shape, np.nan, dtype)
        table[self.entries.rows, self.entries.columns] = self.entries.values
        for j, (rows, values) in fills.items():
            table[rows, j] = values
        return table

    def _name(self, key: Any) -> Any:
        """Return the name of a column that is given by its name, or else by its number."""
        if key in self.names:
            return key
        has_numbers_for_names = any(isinstance(name, Integral) for name in self.names)
        if not has_numbers_for_names and key in range(len(self.names)):
            return self.names[int(key)]
        raise ValueError(f"column_types names {key!r}, which is no column of X")

    def _span(self, j: int) -> slice:
        return slice(*self.entries.by_columns.starts[j : j + 2])

    def _as_numbers(self, j: int, labels: Array) -> Array:
        try:
            return np.asarray_chkfinite(labels, np.float64)
        except (TypeError, ValueError):
            raise ValueError(
                f"Column {self.names[j]!r} is real, but does not hold numbers"
            ) from None

    def _refuse_identifiers(self, j: int, labels: Array) -> None:
        if len(labels) > _MANY_LEVELS:
            own = self.entries.by_columns.values[self._span(j)]
            if (count := len(np.unique(own))) > max(_MANY_LEVELS, len(own) // 2):
                raise ValueError(
                    f"Column {self.names[j]!r} has {count} different values in {len(own)} cells, "
                    "like an identifier. Drop it, or give its type in column_types."
                )
