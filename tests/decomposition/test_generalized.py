"""GeneralizedLowRank minimizes its losses, and fills frames in their own types."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import polars.testing
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, log_softmax

from gramian.decomposition import GeneralizedLowRank

TYPES = ["real", "binary", "categorical", "ordinal"]
SIZES = ["small", "medium", "large"]


def planted(rng, rows, copies):
    u, columns = rng.standard_normal((rows, 2)), []
    for _ in range(copies):
        s = u @ rng.standard_normal((2, 7))
        columns += [s[:, 0], s[:, 1] > 0, s[:, 2:6].argmax(axis=1)]
        columns.append(np.digitize(s[:, 6] / s[:, 6].std(), [-1, -0.2, 0.5, 1]))
    truth = np.column_stack(columns)
    return truth, np.where(rng.random(truth.shape) < 0.8, truth, np.nan)


def objective(model, x, u, v, intercept):
    total = model.alpha_ * np.sum(u**2) / 2
    for j, kind in enumerate(model.column_types_):
        own, seen = model.score_columns_ == j, ~np.isnan(x[:, j])
        s, y = u[seen] @ v[:, own] + intercept[own], x[seen, j]
        total += model.alpha_ * np.sum(v[:, own][:, : 1 if kind == "ordinal" else None] ** 2) / 2
        if kind == "real":
            total += np.sum((s[:, 0] - (y - y.mean()) / y.std()) ** 2) / 2
            continue
        if kind == "categorical":
            logs = log_softmax(s, axis=1)
        else:
            logs = np.log(-np.diff(expit(s), prepend=1, append=0))
        total -= logs[np.arange(len(y)), np.searchsorted(model.levels_[j], y)].sum()
    return total


def test_the_fit_is_stationary_for_the_stated_likelihood(rng):
    x = planted(rng, 80, 2)[1]
    model = GeneralizedLowRank(3, column_types=TYPES * 2, alpha=1.5, tol=1e-12).fit(x)
    found = model.embedding_, model.components_, model.intercept_
    assert_allclose(objective(model, x, *found), model.objective_history_[-1], rtol=1e-10)
    for _ in range(3):
        moves = [1e-5 * rng.standard_normal(part.shape) for part in found]
        for j in (3, 7):
            moves[1][:, model.score_columns_ == j] = 1e-5 * rng.standard_normal((3, 1))
        up, down = (
            objective(model, x, *(part + t * move for part, move in zip(found, moves, strict=True)))
            for t in (1, -1)
        )
        assert abs(up - down) / 2e-5 < 1e-2
    assert_allclose(model.embed(x), model.embedding_, atol=1e-5)


def test_planted_cells_are_recovered_in_new_rows(rng):
    truth, x = planted(rng, 500, 6)
    filled = GeneralizedLowRank(4, column_types=TYPES * 6).fit(x[:300]).transform(x[300:])
    gaps, errors = np.isnan(x[300:]), filled - truth[300:]
    assert not errors[~gaps].any()
    assert np.std(errors[:, ::4][gaps[:, ::4]]) < 0.3 * truth[:, ::4].std()
    for j in (1, 2, 3):
        assert np.mean(errors[:, j::4][gaps[:, j::4]] == 0) > 0.8


def test_each_real_column_may_have_its_own_unit(rng):
    x = planted(rng, 60, 2)[1]
    units = np.array([1e-200, 1, 1, 1, 1e200, 1, 1, 1])
    model = GeneralizedLowRank(2, column_types=TYPES * 2)
    assert_allclose(model.fit_transform(x * units) / units, model.fit_transform(x), atol=1e-6)


@pytest.fixture
def cells():
    """Three kinds of row, and a copy with a gap in each column."""
    kind = np.arange(60) % 3
    whole = {
        "length": (kind * 1.5).tolist(),
        "legs": (2 * kind).tolist(),
        "tame": (kind == 1).tolist(),
        "name": [["ant", "bee", "cow"][k] for k in kind],
        "home": [["hill", "hive", "barn"][k] for k in kind],
        "size": [SIZES[k] for k in kind],
    }
    holed = {name: [*own[:j], None, *own[j + 1 :]] for j, (name, own) in enumerate(whole.items())}
    return whole, holed


@pytest.mark.parametrize(
    "dtypes",
    [("Float32", "UInt8", "boolean", "string"), ("float64", "Int64", object, object)],
    ids=["nullable", "objects"],
)
def test_a_pandas_frame_keeps_its_types(cells, dtypes):
    dtypes = [*dtypes, "category", pd.CategoricalDtype([*SIZES, "huge"], ordered=True)]
    whole, holed = (
        pd.DataFrame(
            {
                name: pd.Series(own, [7] * 60, dtype)
                for (name, own), dtype in zip(each.items(), dtypes, strict=True)
            }
        )
        for each in cells
    )
    before, model = holed.copy(), GeneralizedLowRank()
    pd.testing.assert_frame_equal(model.fit_transform(holed), whole, atol=0.2)
    pd.testing.assert_frame_equal(holed, before)
    assert list(model.column_types_) == ["real", *TYPES[:3], *TYPES[2:]]
    assert list(model.levels_[5]) == SIZES


def test_a_polars_frame_keeps_its_types(cells):
    dtypes = pl.Float32, pl.UInt8, pl.Boolean, pl.String, pl.Categorical, pl.Enum(SIZES)
    whole, holed = (pl.DataFrame(each, dict(zip(each, dtypes, strict=True))) for each in cells)
    model = GeneralizedLowRank()
    filled = model.fit_transform(holed)
    polars.testing.assert_frame_equal(filled, whole, abs_tol=0.2, categorical_as_str=True)
    assert list(model.column_types_) == ["real", *TYPES[:3], *TYPES[2:]]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_new_row_may_have_untyped_gaps_and_unknown_levels(cells, frame):
    model = GeneralizedLowRank(column_types={"legs": "ordinal"}).fit(frame(cells[0]))
    row = {"length": [None], "legs": [4], "tame": [None], "name": ["elk"], "home": ["barn"]}
    filled = model.transform(frame({**row, "size": [None]}))
    assert [filled[name][0] for name in ("tame", "name", "size")] == [False, "elk", "large"]
    assert filled["length"][0] == pytest.approx(3, abs=0.5)


@pytest.mark.parametrize("kind", TYPES)
def test_constant_and_empty_columns(kind):
    x = np.array([[2, np.nan], [np.nan, np.nan], [2, np.nan]])
    filled = GeneralizedLowRank(column_types=kind).fit_transform(x)
    assert_array_equal(filled, [[2, 0 if kind == "real" else np.nan]] * 3)


@pytest.mark.parametrize(
    ("column", "types", "message"),
    [
        ([1, 2, 3], "binary", "'a' is binary, but has 3"),
        (["x", "y"], "real", "'a' is real"),
        ([1, 2], {"b": "real"}, "names 'b'"),
        ([1, 2], ["real", "real"], "2 entries for 1"),
        ([1, 2], ["count"], "not 'count'"),
        ([1, np.inf], None, "infinity"),
        (pd.to_datetime([0, 1]), None, "'a' holds datetime"),
        ([f"n{i}" for i in range(1500)], None, "like an identifier"),
    ],
)
def test_errors_name_the_column(column, types, message):
    with pytest.raises((ValueError, TypeError), match=message):
        GeneralizedLowRank(column_types=types).fit(pd.DataFrame({"a": column}))


def test_attributes_that_do_not_fit_each_other_are_refused(rng):
    x = planted(rng, 30, 1)[1]
    model = GeneralizedLowRank(2, column_types=TYPES, alpha=2).fit(x)
    model.levels_[2] = np.arange(9.0)
    with pytest.raises(ValueError, match="do not fit"):
        model.transform(x)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_levels_that_float64_would_merge_stay_distinct(library):
    codes = [2**62 + 1, 2**62 + 3, 2**62 + 3, None]
    frame = (
        pl.DataFrame({"a": codes}) if library == "polars" else pd.DataFrame({"a": pd.array(codes)})
    )
    filled = GeneralizedLowRank(column_types="categorical").fit_transform(frame)
    assert filled["a"].to_list() == [*codes[:3], 2**62 + 3]


@pytest.mark.parametrize("dtype", [object, "Sparse[float64]", "float16", "Int8"])
def test_rarer_pandas_dtypes_are_kept(dtype):
    frame = pd.DataFrame({"a": pd.Series([1, None, 3], dtype=object).astype(dtype)})
    filled = GeneralizedLowRank().fit_transform(frame)["a"]
    assert filled.dtype == frame["a"].dtype
    assert filled[1] == 2
    assert type(filled[1]) is type(filled[0])


@pytest.mark.parametrize("library", [pd, pl])
def test_text_is_not_ordered_by_the_alphabet(library):
    frame = library.DataFrame({"x": [1.0, 2, 3], "size": SIZES})
    for key in "size", 1:
        with pytest.raises(ValueError, match=r"'size' is ordinal.* no order"):
            GeneralizedLowRank(column_types={key: "ordinal"}).fit(frame)


@pytest.mark.parametrize("cell", [datetime.date(2020, 1, 1), pd.Period("2020"), [1]])
def test_dates_and_lists_are_refused_also_as_objects(cell):
    with pytest.raises(TypeError, match="Column 'odd' holds"):
        GeneralizedLowRank().fit(pd.DataFrame({"x": [1.0, 2], "odd": [cell, None]}))


def test_text_in_an_array_points_to_frames():
    with pytest.raises(ValueError, match="data frame"):
        GeneralizedLowRank().fit([[1, "a"], [2, None]])


def test_decimals_are_filled_with_decimals():
    frame = pd.DataFrame({"x": [1.0, 2, 3], "price": [Decimal("1.5"), None, Decimal("4.5")]})
    assert abs(GeneralizedLowRank().fit_transform(frame)["price"][1] - Decimal(3)) < 0.1
