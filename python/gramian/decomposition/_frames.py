"""Reading a pandas or polars frame a column at a time, and filling its gaps in the same types."""

import sys
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from gramian._arrays import Array


class Column(NamedTuple):
    """`values` are numbers, or positions in `labels`, and NaN in the gaps."""

    type: str
    values: Array
    labels: Array | None = None
    is_text: bool = False  # whose labels have no order but the alphabet's


def _is_from(library: str, x: Any) -> bool:
    return library in sys.modules and isinstance(x, sys.modules[library].DataFrame)


def is_frame(x: Any) -> bool:
    return _is_from("pandas", x) or _is_from("polars", x)


def read_columns(frame: Any) -> list[Column]:
    if _is_from("pandas", frame):
        return [_read_pandas(series) for _, series in frame.items()]
    return [_read_polars(series) for series in frame.iter_columns()]


def with_gaps_filled(frame: Any, fills: dict[int, tuple[Array, Array]]) -> Any:
    """Return a copy, given the rows and the values to write for some columns."""
    if not _is_from("pandas", frame):
        return frame.with_columns(_fill_polars(frame[:, j], *fill) for j, fill in fills.items())
    filled = frame.copy()
    for j, fill in fills.items():
        filled.isetitem(j, _fill_pandas(frame.iloc[:, j], *fill))
    return filled


def _refusal(series: Any, held: Any) -> TypeError:
    return TypeError(
        f"Column {series.name!r} holds {held}. Convert it to numbers or to categories."
    )


def _coded(kind: str, codes: Array, labels: Any, is_text: bool = False) -> Column:
    values = np.where(codes < 0, np.nan, codes)
    return Column(kind, values, np.fromiter(labels, object, len(labels)), is_text)


def _loses_digits(integers: Array) -> bool:
    """Such integers are read as labels, so that they stay distinct if they are levels."""
    return bool((np.abs(integers) >= 2**53).any())


def _whole(values: Array, dtype: Any) -> Array:
    """Return the nearest integers that `dtype` holds."""
    if values.dtype.kind in "iu":
        return values.astype(dtype)
    limits = np.iinfo(dtype)
    nearest = np.clip(np.rint(values.astype(float)), limits.min, np.nextafter(limits.max + 1.0, 0))
    return np.asarray(nearest.astype(dtype))


def _read_pandas(series: Any) -> Column:
    pandas = sys.modules["pandas"]
    if isinstance(series.dtype, pandas.CategoricalDtype):
        kind = "ordinal" if series.cat.ordered else "categorical"
        return _coded(kind, series.cat.codes.to_numpy(), series.cat.categories)
    held = pandas.api.types.infer_dtype(series, skipna=True)
    if series.dtype.kind in "mMc" or held.startswith(("date", "time", "period", "complex")):
        raise _refusal(series, held if series.dtype == object else series.dtype)
    if held in ("floating", "integer", "mixed-integer-float", "integer-na", "decimal"):
        values = series.to_numpy(np.float64, na_value=np.nan)
        if held == "integer" and _loses_digits(values):
            return _coded("real", *pandas.factorize(series, sort=True))
        return Column("real", values)
    try:
        codes, labels = pandas.factorize(series, sort=True)
    except TypeError:
        raise _refusal(series, "values that cannot be hashed or ordered") from None
    return _coded("binary" if held == "boolean" else "categorical", codes, labels, held == "string")


def _fill_pandas(series: Any, rows: Array, values: Array) -> Any:
    pandas = sys.modules["pandas"]
    if isinstance(series.dtype, pandas.CategoricalDtype):
        series = series.cat.add_categories(pandas.Index(values).difference(series.cat.categories))
    elif series.dtype.kind in "iuf":
        if values.dtype == object:
            values = pandas.Series(values).infer_objects().to_numpy()
        dtype = series.iloc[:0].to_numpy().dtype
        if values.dtype.kind not in "iuf":  # a column of nothing but gaps is read as floats
            series = series.astype(object)
        else:
            values = values.astype(dtype) if dtype.kind == "f" else _whole(values, dtype)
    elif values.dtype.kind == "f" and pandas.api.types.infer_dtype(series) == "integer":
        values = _whole(values, np.int64)
    elif values.dtype.kind == "f" and pandas.api.types.infer_dtype(series) == "decimal":
        values = np.frompyfunc(Decimal, 1, 1)(values.astype(str))
    if isinstance(series.dtype, pandas.SparseDtype):
        return _fill_pandas(series.sparse.to_dense(), rows, values).astype(series.dtype)
    filled = series.copy()
    filled.iloc[rows] = values
    return filled


def _read_polars(series: Any) -> Column:
    polars, dtype = sys.modules["polars"], series.dtype
    if dtype.is_numeric() or dtype == polars.Null:
        values = series.cast(polars.Float64).to_numpy()
        if not (dtype.is_integer() and _loses_digits(values)):
            return Column("real", values)
        kind, labels, codes = "real", series.drop_nulls().unique().sort(), series.rank("dense") - 1
    elif dtype == polars.Enum:
        kind, labels, codes = "ordinal", dtype.categories, series.to_physical()
    elif dtype == polars.Boolean:
        kind, labels, codes = "binary", [False, True], series
    elif dtype in (polars.String, polars.Categorical):
        text = series.cast(polars.String)
        kind, labels = "categorical", text.drop_nulls().unique().sort()
        codes = text.cast(polars.Enum(labels)).to_physical()
    else:
        raise _refusal(series, dtype)
    codes = codes.cast(polars.Int64).fill_null(-1).to_numpy()
    return _coded(kind, codes, labels, kind == "categorical")


def _fill_polars(series: Any, rows: Array, values: Array) -> Any:
    polars, dtype = sys.modules["polars"], series.dtype
    if dtype.is_integer() and values.dtype != object:
        values = _whole(values, series.clear().to_numpy().dtype)
    fills = polars.Series(series.name, values.tolist() if values.dtype == object else values)
    filled = series.cast(fills.dtype) if dtype == polars.Null else series
    positions = np.arange(len(series))
    positions[rows] = len(series) + np.arange(len(rows))
    return polars.concat([filled, fills.cast(filled.dtype)]).gather(positions)
