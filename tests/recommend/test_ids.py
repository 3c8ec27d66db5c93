"""Ids are equal exactly where Python says so, whatever holds them."""

import datetime
from decimal import Decimal

import numpy as np
import pytest
import scipy.sparse

from gramian.recommend._ids import Directory, numbered, pair_columns

pd = pytest.importorskip("pandas")
pl = pytest.importorskip("polars")

BIG = [2**63 - 1, -(2**63), 2**53 + 1, 2**53, 2**53 + 1]
WORDS = ["pear", "fig", "", "pear", "pomegranate", "pomegranates", "fig", "é"]


def objects(values):
    return np.fromiter(values, object, len(values))


def assert_numbers(column, values):
    ids, numbers = numbered(column, "user")
    assert ids.tolist() == sorted(set(values))
    assert ids[numbers].tolist() == values
    np.testing.assert_array_equal(Directory(ids, "user").find(column), numbers)


@pytest.mark.parametrize("values", [[7, 3, 7, -2, 4], BIG, WORDS, [0.5, 2.0, 0.5], [2**64 - 1, 5]])
@pytest.mark.parametrize(
    "hold",
    [
        list,
        objects,
        lambda v: np.array(v, np.uint64 if 2**64 - 1 in v else None),
        pd.Series,
        lambda v: pd.Series(v, dtype="category"),
        lambda v: pd.Series(v).convert_dtypes(),
        lambda v: pl.Series(v, dtype=pl.UInt64 if 2**64 - 1 in v else None),
    ],
)
def test_every_container_gives_the_same_numbers(hold, values):
    assert_numbers(hold(values), values)


@pytest.mark.parametrize("dtype", ["i1", "u2", ">i8", ">u8", "f2", "f4", ">f8"])
def test_whole_numbers_of_any_type_become_int64(dtype):
    column = np.array([[9, 0], [4, 0], [9, 0], [0, 0]], dtype)[::-1, 0]
    assert_numbers(column, [0, 9, 4, 9])
    assert numbered(column, "user").ids.dtype == np.int64


def test_categories_that_do_not_occur_are_no_ids():
    assert_numbers(pd.Series(pd.Categorical(["b", "a"], ["z", "b", "a"])), ["b", "a"])
    assert_numbers(pl.Series(["b", "a"], dtype=pl.Enum(["z", "b", "a"])), ["b", "a"])
    assert_numbers(pl.Series(WORDS, dtype=pl.Categorical), WORDS)
    assert_numbers(np.array(WORDS, "T"), WORDS)


@pytest.mark.parametrize("spread", [1, 3, 2**40])
@pytest.mark.parametrize("dtype", ["i8", "U20", "S13"])
def test_long_columns_agree_with_sorting(rng, spread, dtype):
    column = (rng.integers(-2000, 2000, 120_000) * spread).astype(dtype)
    ids, numbers = numbered(column, "item")
    expected, inverse = np.unique(column, return_inverse=True)
    assert ids.tolist() == expected.tolist()
    np.testing.assert_array_equal(numbers, inverse)
    for part in (slice(50), slice(None)):
        found = Directory(ids[::2].copy(), "item").find(column[part])
        np.testing.assert_array_equal(found, np.where(inverse % 2, -1, inverse // 2)[part])


def test_equality_is_pythons():
    column = [1, "1", 1.0, True, (1, "a"), b"1", Decimal(1), (1.0, "a"), 2**70, float(2**70)]
    ids, numbers = numbered(column, "user")
    assert len(ids) == 5
    assert ids[numbers].tolist() == column
    assert numbered(np.array([0.0, -0.0, 0.5]), "user").numbers.tolist() == [0, 0, 1]

    directory = Directory(np.array([1, 2**53 + 1]), "user")
    asked = [1.0, "1", float(2**53), 2**53 + 1, 2**80, 1.5, np.float32(1), np.uint8(1)]
    expected = [0, -1, -1, 1, -1, -1, 0, 0]
    assert directory.find(asked).tolist() == expected
    assert [directory.find_any(one)[0][0] for one in asked] == expected


def test_dates_are_ids():
    days = np.array(["2020-01-02", "2020-01-01", "2020-01-02"], "M8[ns]")
    ids, numbers = numbered(pd.Series(days), "user")
    assert numbers.tolist() == [1, 0, 1]
    assert Directory(ids, "user").find(days).tolist() == [1, 0, 1]
    assert_numbers(pl.Series([datetime.date(2020, 1, 1)]), [datetime.date(2020, 1, 1)])


@pytest.mark.parametrize(
    "column",
    [
        [1, None],
        ["a", float("nan")],
        ["a", pd.NA],
        np.array([1, np.nan]),
        np.array(["NaT"], "M8[s]"),
        np.ma.array([1, 2], mask=[0, 1]),
        pd.Series(["a", None]),
        pd.Series([1, None], dtype="Int64"),
        pd.Series(["a", None], dtype="category"),
        pl.Series([1, None]),
        pl.Series([1.0, float("nan")]),
    ],
)
def test_missing_ids_are_refused(column):
    with pytest.raises(ValueError, match=r"item ids .* None, NaN"):
        numbered(column, "item")
    with pytest.raises(ValueError, match=r"item ids .* None, NaN"):
        Directory(np.arange(3), "item").find(column)


@pytest.mark.parametrize(
    "hold",
    [
        list,
        iter,
        objects,
        lambda rows: np.array(rows, object),
        lambda rows: np.array(rows, "i8,f8"),
        pd.DataFrame,
        pd.MultiIndex.from_tuples,
        lambda rows: pl.DataFrame(rows, orient="row"),
    ],
)
def test_each_column_keeps_its_type(hold):
    users, items = pair_columns(hold([(2**53 + 1, 0.5), (2**53, 1.5), (2**53, 1.5)]))
    assert numbered(users, "user").ids.tolist() == [2**53, 2**53 + 1]
    assert numbered(items, "item").ids.tolist() == [0.5, 1.5]


@pytest.mark.parametrize(
    "x", [["ab", "cd"], [1, 2], [(1, 2, 3)], np.ones((2, 3)), np.ones(2), scipy.sparse.eye_array(2)]
)
def test_what_is_not_pairs_is_refused(x):
    with pytest.raises((ValueError, TypeError), match=r"\(user, item\) pair"):
        pair_columns(x)


def test_unhashable_ids_are_refused():
    with pytest.raises(TypeError, match="user ids must be hashable"):
        numbered([[1], [2]], "user")


@pytest.mark.parametrize("kind", ["M8", "m8"])
@pytest.mark.parametrize("unit", ["s", "us", "ns"])
def test_times_are_the_same_ids_in_any_unit(kind, unit):
    times = np.array([5, 9], f"{kind}[s]")
    known = Directory(numbered(times.astype(f"{kind}[{unit}]"), "user").ids, "user")
    for given in (times, list(times), times.tolist(), pd.Series(times).tolist(), pd.Series(times)):
        assert known.find(given).tolist() == [0, 1]


@pytest.mark.parametrize("dtype", ["M8[ns]", "m8[ns]"])
def test_nanoseconds_stay_apart_and_stay_times(dtype):
    times = np.array([1, 2, 1000], dtype)
    known = Directory(numbered(times, "user").ids, "user")
    assert known.ids.dtype == object
    assert sorted(known.find(times)) == [0, 1, 2]


def test_a_frame_is_not_a_column_of_ids():
    for frame in (pd.DataFrame({"user": [1, 2]}), pl.DataFrame({"user": [1, 2]})):
        with pytest.raises(ValueError, match="one axis"):
            Directory(np.arange(3), "user").find_any(frame)
