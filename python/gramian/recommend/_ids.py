"""Ids of users or items, and the numbers that stand for them.

A column of ids is first reduced to its distinct values, by whatever is quickest for its type. Only
those are then checked, sorted or looked up as Python objects.
"""

import sys
from collections import defaultdict
from collections.abc import Hashable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import count, islice, repeat
from numbers import Integral
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from gramian._arrays import Array
from gramian._native import kernels

_INT64 = np.dtype(np.int64)
_NUMPY_TIMES = frozenset({np.datetime64, np.timedelta64})
_BETWEEN_INTERRUPTS = 1 << 18
_NOT_PAIRS = "X must hold a (user, item) pair in each row"


class Numbered(NamedTuple):
    """A column of ids, as ``ids[numbers]``."""

    ids: Array
    numbers: Array

    def only(self, rows: Array) -> "Numbered":
        """Keep some rows, and the ids that occur in them."""
        used, numbers = kernels.number_integers(self.numbers[rows].astype(np.int64))
        return _in_order(self.ids[used], numbers)


def _library(x: Any) -> str:
    return type(x).__module__.partition(".")[0]


def pair_columns(x: Any) -> tuple[Any, Any]:
    """Split pairs into users and items, each in its own type."""
    if isinstance(x, np.ndarray) and x.dtype.names and x.ndim == 1 and len(x.dtype) == 2:
        return x[x.dtype.names[0]], x[x.dtype.names[1]]
    shape = getattr(x, "shape", None)
    if shape is None or (len(shape) == 1 and (x.dtype == object or _library(x) == "polars")):
        rows = x if isinstance(x, list) else list(x)
        kinds = set(map(type, rows))
        are_rows = all(issubclass(kind, (tuple, list, np.ndarray)) for kind in kinds)
        if not are_rows or set(map(len, rows)) - {2}:
            raise ValueError(f"{_NOT_PAIRS}, as in [('ann', 7)].")
        return list(map(itemgetter(0), rows)), list(map(itemgetter(1), rows))
    if hasattr(x, "tocsr"):
        raise TypeError(f"{_NOT_PAIRS}, but it is sparse. Pass np.column_stack(X.tocoo().coords).")
    if len(shape) != 2 or shape[1] != 2:
        hint = " For a users-by-items matrix, pass np.argwhere(X)." if len(shape) == 2 else ""
        raise ValueError(f"{_NOT_PAIRS}, but its shape is {tuple(shape)}.{hint}")
    if np.ma.is_masked(x):
        raise ValueError("X has masked entries, but ids cannot be missing.")
    if hasattr(x, "iloc"):
        return x.iloc[:, 0], x.iloc[:, 1]
    if _library(x) == "polars":
        return x.to_series(0), x.to_series(1)
    if _library(x) == "pyarrow":
        return x.column(0).to_pylist(), x.column(1).to_pylist()
    x = np.asarray(x)
    return x[:, 0], x[:, 1]


def _missing(role: str, value: Any) -> ValueError:
    return ValueError(f"One of the {role} ids is {value}, but ids cannot be None, NaN or missing.")


def _is_missing(value: Any) -> bool:
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas.NA is neither equal nor unequal to itself.
        return True


def _objects(values: Any) -> Array:
    return np.fromiter(values, object, len(values))


def _narrowed(values: list[Any], role: str) -> Array:
    """Return distinct ids as int64 if they are all whole numbers that fit, or else as objects."""
    kinds = set(map(type, values))
    if not kinds <= {str, bytes, int, tuple}:
        for value in filter(_is_missing, values):
            raise _missing(role, value)
    are_numbers = all(issubclass(kind, (Integral, float, np.floating)) for kind in kinds)
    if are_numbers and np.timedelta64 not in kinds:
        with suppress(OverflowError):
            if (whole := list(map(int, values))) == values:
                return np.array(whole, np.int64)
    return _objects(values)


def _plain_time(value: Any) -> Any:
    """Return Python's own type where that loses nothing. NumPy's hash differently by their unit."""
    for exact in (value, value.astype(f"{value.dtype.kind}8[us]")):
        if not isinstance(plain := exact.item(), int) and exact == value:
            return plain
    return value


def _distinct_objects(column: Any, role: str) -> tuple[Array, Array]:
    table: dict[Hashable, int] = defaultdict(count().__next__)
    found, numbers = map(table.__getitem__, column), np.empty(len(column), np.int32)
    try:
        for start in range(0, len(numbers), _BETWEEN_INTERRUPTS):
            part = numbers[start : start + _BETWEEN_INTERRUPTS]
            part[:] = np.fromiter(islice(found, len(part)), np.int32, len(part))
    except TypeError as error:
        raise TypeError(f"The {role} ids must be hashable: {error}.") from None
    values = list(table)
    if not _NUMPY_TIMES.isdisjoint(map(type, values)):
        plain = [_plain_time(v) if type(v) in _NUMPY_TIMES else v for v in values]
        places = dict(zip(dict.fromkeys(plain), count()))
        values, numbers = list(places), np.array([places[v] for v in plain], np.int32)[numbers]
    return _narrowed(values, role), numbers


def _distinct_in_array(column: Array, role: str) -> tuple[Array, Array]:
    kind = column.dtype.kind
    if kind in "ib" or (kind == "u" and column.max(initial=0) < 2**63):
        return kernels.number_integers(np.require(column, np.int64, "A"))
    if kind not in "ufSUMm":
        return _distinct_objects(column, role)
    firsts, numbers = kernels.number_keys(column)
    # Different bytes may still be one id, as 0.0 and -0.0 are.
    values = column[firsts]
    ids, merged = _distinct_objects(values if kind in "Mm" else values.tolist(), role)
    return ids, numbers if len(ids) == len(firsts) else merged[numbers]


def _distinct_in_pandas(column: Any, role: str) -> tuple[Array, Array]:
    if isinstance(column.dtype, np.dtype):
        return _distinct_in_array(column.to_numpy(), role)
    numbers, values = column.factorize()
    if numbers.min(initial=0) < 0:
        raise _missing(role, "NA")
    return _narrowed(values.tolist(), role), numbers.astype(np.int32)


def _distinct_in_polars(column: Any, role: str) -> tuple[Array, Array]:
    polars = sys.modules["polars"]  # no dependency of ours: whoever made the column has loaded it

    if not column.dtype.is_object() and column.has_nulls():
        raise _missing(role, "null")
    if column.dtype == polars.String:
        column = column.cast(polars.Enum(column.unique()))
    if column.dtype in (polars.Categorical, polars.Enum):
        firsts, numbers = kernels.number_keys(column.to_physical().to_numpy())
        return _objects(column.gather(firsts).to_list()), numbers
    if column.dtype.is_float() or (column.dtype.is_integer() and "128" not in str(column.dtype)):
        return _distinct_in_array(column.to_numpy(), role)
    return _distinct_objects(column.to_list(), role)


def _distinct(column: Any, role: str) -> tuple[Array, Array]:
    if len(shape := getattr(column, "shape", (0,))) != 1:
        raise ValueError(f"The {role} ids must have one axis, but their shape is {tuple(shape)}.")
    if isinstance(column, np.ndarray):
        if np.ma.is_masked(column):
            raise _missing(role, "masked")
        return _distinct_in_array(np.asarray(column), role)
    reader = {"pandas": _distinct_in_pandas, "polars": _distinct_in_polars}
    return reader.get(_library(column), _distinct_objects)(column, role)


def _in_order(ids: Array, numbers: Array) -> Numbered:
    """Sort the ids, so that a fit depends neither on their container nor on the order of rows."""
    if ids.dtype == _INT64:
        if (ids[1:] > ids[:-1]).all():
            return Numbered(ids, numbers)
        ids, ranks = kernels.number_integers(ids)
        return Numbered(ids, ranks[numbers])
    values = ids.tolist()
    try:
        order = sorted(range(len(ids)), key=values.__getitem__)
    except TypeError:
        order = sorted(range(len(ids)), key=list(map(repr, values)).__getitem__)
    ranks = np.empty(len(ids), np.int32)
    ranks[order] = np.arange(len(ids))
    return Numbered(ids[order], ranks[numbers])


def numbered(column: Any, role: str) -> Numbered:
    """Number a column of ids in ascending order, or by their `repr` if they have no order."""
    return _in_order(*_distinct(column, role))


class Directory:
    """Finds the numbers of ids, given those that `numbered` returned. An unknown id has -1."""

    def __init__(self, ids: Array, role: str) -> None:
        self.ids, self.role = ids, role
        self._are_integers = ids.dtype == _INT64

    @cached_property
    def _table(self) -> dict[Hashable, int]:
        return dict(zip(self.ids.tolist(), count()))

    @cached_property
    def _has_tuples(self) -> bool:
        kinds = () if self._are_integers else set(map(type, self.ids))
        return any(issubclass(kind, tuple) for kind in kinds)

    def find_any(self, given: Any) -> tuple[Array, bool]:
        """Return the numbers of one id or of several, and whether it was one."""
        if isinstance(given, Iterator):
            given = list(given)
        if not self._is_one(given):
            return self.find(given), False
        if type(given) is np.int64:
            given = int(given)
        return self.find([given[()] if isinstance(given, np.ndarray) else given]), True

    def _is_one(self, given: Any) -> bool:
        """A tuple is one id only if some known id is a tuple."""
        if isinstance(given, (int, np.generic, str, bytes, frozenset)):
            return True
        if isinstance(given, tuple):
            return self._has_tuples
        return not hasattr(given, "__len__") or getattr(given, "ndim", 1) == 0

    def find(self, column: Any) -> Array:
        if type(column) is list and len(column) == 1:  # One id must take a microsecond or two.
            kind = type(given := column[0])
            if kind is int and self._are_integers and -(2**63) <= given < 2**63:
                return kernels.find_integers(self.ids, np.array(column, np.int64))
            if kind is str and not self._are_integers:
                return np.array([self._table.get(given, -1)], np.int32)
        is_plain = type(column) is np.ndarray and column.dtype == _INT64 and column.ndim == 1
        if is_plain and self._are_integers and column.flags.aligned:
            return kernels.find_integers(self.ids, column)
        ids, numbers = _distinct(column, self.role)
        if self._are_integers and ids.dtype == _INT64:
            return kernels.find_integers(self.ids, ids)[numbers]
        places = np.fromiter(map(self._table.get, ids.tolist(), repeat(-1)), np.int32, len(ids))
        return places[numbers]
