"""What both recommenders promise: lists, neighbours, unknown and new users, and pickles."""

import pickle
import runpy
import sys
from pathlib import Path

import joblib
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import GridSearchCV, KFold

import gramian
from gramian.recommend import ImplicitALS, MatrixFactorization

USERS, ITEMS = 40, 30


@pytest.fixture(
    params=[
        MatrixFactorization(3),
        MatrixFactorization(3, alpha=1.0, n_negatives=2),
        ImplicitALS(3, alpha=1.0),
    ],
    ids=["ratings", "negatives", "implicit"],
)
def model(request):
    return clone(request.param)


@pytest.fixture
def data(rng):
    pairs = rng.permutation(np.argwhere(rng.random((USERS, ITEMS)) < 0.5))
    truth = rng.random((USERS, 2)) @ rng.random((2, ITEMS))
    return pairs, 1 + 3 * truth[*pairs.T] + 0.1 * rng.random(len(pairs))


def table(model, users=range(USERS), items=range(ITEMS)):
    return model.predict([(u, i) for u in users for i in items]).reshape(len(users), -1)


def test_lists_are_the_best_unseen_predictions(model, data):
    scores = table(model.fit(*data))
    everything = model.recommend(range(USERS), 99, exclude_seen=False)
    np.testing.assert_array_equal(everything, np.argsort(-scores, kind="stable"))
    scores[*data[0].T] = -np.inf
    items, values = model.recommend(np.arange(USERS), 4, return_scores=True)
    np.testing.assert_array_equal(items, np.argsort(-scores, kind="stable")[:, :4])
    np.testing.assert_allclose(values, -np.sort(-scores)[:, :4], atol=1e-12)
    for one in (7, 7.0, np.int64(7), np.array(7)):
        np.testing.assert_array_equal(model.recommend(one, 4), items[7])
    for several in ((7, 2), iter([7, 2])):
        np.testing.assert_array_equal(model.recommend(several, 4), items[[7, 2]])


def test_short_lists_are_cut_or_masked(model):
    model.fit([("a", "x"), ("a", "y"), ("a", "z"), ("b", "x"), ("b", "y")], [1, 2, 3, 4, 5])
    assert model.recommend("a").tolist() == []
    items, scores = model.recommend("b", return_scores=True)
    assert (items.tolist(), scores.shape) == (["z"], (1,))
    items, scores = model.recommend(["b", "a"], 2, return_scores=True)
    assert items.tolist() == [["z", None], [None, None]]
    np.testing.assert_array_equal(scores.mask, items.mask)
    assert model.recommend([], 2).shape == (0, 2)
    assert model.recommend(["a"], 0).shape == (1, 0)
    with pytest.raises(ValueError, match="negative"):
        model.recommend("a", -1)


def test_ids_of_any_kind_give_the_same_model(model, data):
    pairs, y = data
    expected = table(clone(model).fit(pairs, y))
    users, items = [("shop", u) for u in range(USERS)], [f"{i:02}" for i in range(ITEMS)]
    model.fit([(users[u], items[i]) for u, i in pairs], y)
    np.testing.assert_array_equal(table(model, users, items), expected)
    assert model.recommend(users[3], 2).tolist() == model.recommend([users[3]], 2)[0].tolist()


def test_swapped_columns_are_refused(model, data):
    frame = pytest.importorskip("pandas").DataFrame(data[0], columns=["user", "item"])
    model.fit(frame, data[1])
    np.testing.assert_array_equal(model.predict(frame), model.predict(data[0]))
    with pytest.raises(ValueError, match="columns"):
        model.predict(frame[["item", "user"]])


def test_an_unknown_user_gets_what_suits_most(model, data):
    known, stranger = table(model.fit(*data)).mean(0), table(model, ["nobody"])[0]
    np.testing.assert_allclose(stranger, known, atol=1e-9)
    items, scores = model.recommend(["nobody", 3], 5, return_scores=True)
    np.testing.assert_array_equal(items, [np.argsort(-stranger)[:5], model.recommend(3, 5)])
    np.testing.assert_allclose(scores[0], stranger[items[0]])
    expected = [model.intercept_ + model.user_biases_[3], model.intercept_, table(model)[3, 4]]
    np.testing.assert_allclose(model.predict([(3, "new"), (-1, 99), (3, 4)]), expected)


def test_similar_items_have_the_largest_cosines(model, data):
    v = model.fit(*data).item_factors_
    unit = v / np.linalg.norm(v, axis=1, keepdims=True)
    cosines = unit @ unit.T - 9 * np.eye(ITEMS)
    items, scores = model.similar_items(range(ITEMS), 99, return_scores=True)
    np.testing.assert_allclose(scores, -np.sort(-cosines)[:, :-1], atol=1e-12)
    np.testing.assert_allclose(scores, np.take_along_axis(cosines, items, 1), atol=1e-12)
    assert model.similar_items("unknown").tolist() == []
    assert model.similar_items([-5, 2], 1).tolist() == [[None], [items[2, 0]]]


def test_a_new_user_gets_the_factors_of_an_old_one_with_the_same_pairs(model, data):
    pairs, y = data
    model.set_params(tol=1e-10, max_iter=5000)
    model.set_params(**{"n_negatives": 0} if "n_negatives" in model.get_params() else {})
    before = table(model.fit(pairs, y))
    own = pairs[:, 0] == 5
    history = [("new", i) for i in [*pairs[own, 1], "unknown"]], [*y[own], 1]
    alone = model.for_users(*history)
    assert (alone.user_ids_.tolist(), len(model.user_ids_)) == (["new"], USERS)
    np.testing.assert_allclose(table(alone, ["new"])[0], before[5], atol=1e-3)

    lists = model.recommend(range(USERS), 3)
    assert model.add_users(*history) is model
    np.testing.assert_array_equal(table(model), before)
    np.testing.assert_array_equal(model.recommend(range(USERS), 3), lists)
    np.testing.assert_array_equal(model.recommend("new", 99), alone.recommend("new", 99))
    assert set(model.recommend("new", 99)) == set(range(ITEMS)) - set(pairs[own, 1])


def test_adding_a_known_user_replaces_them(model, data):
    model.fit(*data).add_users([(5, 2), (-1, "unknown")], [4, 4])
    assert model.user_ids_.tolist() == list(range(-1, USERS))
    assert set(model.recommend(5, 99)) == set(range(ITEMS)) - {2}
    np.testing.assert_array_equal(model.recommend(-1), model.recommend("nobody"))
    nothing = model.for_users([(0, "unknown")], [1])
    np.testing.assert_array_equal(nothing.recommend(0), model.recommend("nobody"))


def test_weights_are_repeats_and_zero_drops_a_row(model, data, rng):
    pairs, y = np.r_[data[0], [[99, 98]]], np.r_[data[1], 1e9]
    weights = np.r_[rng.integers(0, 3, len(y) - 1), 0]
    model.set_params(tol=1e-13, max_iter=9999)
    repeated = clone(model).fit(pairs.repeat(weights, 0), y.repeat(weights))
    model.fit(pairs, y, weights)
    np.testing.assert_array_equal(model.item_ids_, np.arange(ITEMS))
    np.testing.assert_allclose(table(model), table(repeated), atol=1e-4)
    assert model.recommend(range(USERS)).tolist() == repeated.recommend(range(USERS)).tolist()


def test_pickles_hold_plain_arrays_and_no_tables(model, data):
    lists = model.fit(*data).recommend(range(USERS), 3), model.similar_items(0)
    saved = pickle.dumps(model)
    assert b"recommend._" not in saved
    again = pickle.loads(saved)
    np.testing.assert_array_equal(again.recommend(range(USERS), 3), lists[0])
    np.testing.assert_array_equal(again.similar_items(0), lists[1])


def test_a_memory_mapped_model_serves(model, data, tmp_path):
    joblib.dump(model.fit(*data), tmp_path / "model")
    mapped = joblib.load(tmp_path / "model", mmap_mode="r")
    np.testing.assert_array_equal(table(mapped, [0, "nobody"]), table(model, [0, "nobody"]))
    lists = [m.add_users([(0, 1)], [2]).recommend([0, 1], 3) for m in (mapped, model)]
    np.testing.assert_array_equal(*lists)


def test_lists_follow_the_attributes(model, data):
    best = model.fit(*data).recommend(0, 1)[0]
    with pytest.raises(ValueError, match="read-only"):
        model.item_biases_[best] = -99
    model.item_biases_ = np.where(model.item_ids_ == best, -99, model.item_biases_)
    assert model.recommend(0, 99)[-1] == best
    assert model.fit(data[0] + 100, data[1]).recommend(100, 1)[0] == best + 100


@pytest.mark.parametrize(
    ("y", "weights", "message"),
    [
        ([1, np.nan], None, "y contains NaN"),
        ([1, np.inf], None, "y contains .*infinity"),
        ([1], None, "inconsistent"),
        ([1, 2], [1, -1], "Negative"),
        ([1, 2], [1, np.nan], "sample_weight contains NaN"),
        ([1, 2], [0, 0], "non-zero"),
    ],
)
def test_a_refused_fit_changes_nothing(model, data, y, weights, message):
    before = table(model.fit(*data))
    for method in (model.fit, model.add_users):
        with pytest.raises(ValueError, match=message):
            method([(0, 0), (1, 1)], y, weights)
    np.testing.assert_array_equal(table(model), before)


def test_an_unfitted_model_says_so(model):
    for method in (model.predict, model.recommend, model.similar_items, model.add_users):
        with pytest.raises(NotFittedError):
            method([(0, 0)])


def test_a_short_fit_warns_and_shows_progress(model, data, capsys):
    with pytest.warns(ConvergenceWarning):
        model.set_params(max_iter=1, verbose=True).fit(*data)
    assert type(model).__name__ in capsys.readouterr().err


def test_more_factors_than_items(model):
    model.set_params(n_factors=9).fit([(0, 0), (0, 1), (1, 1)], [1, 2, 3])
    assert model.item_factors_.shape == (2, 9)
    assert np.isfinite(table(model.add_users([(2, 0)], [1]), range(4), range(3))).all()


def test_a_grid_search_takes_lists_of_pairs(model, data):
    pairs = [(f"user {u}", i) for u, i in data[0].tolist()]
    search = GridSearchCV(model, {"n_factors": [1, 2]}, cv=KFold(2), error_score="raise")
    assert np.isfinite(search.fit(pairs, data[1]).best_score_)


def test_the_thread_count_changes_nothing(model, rng):
    pairs, results = rng.integers(0, (300, 40_000), (40_000, 2)), []
    y, threads = rng.random(len(pairs)), gramian.get_num_threads()
    try:
        for count in (1, 5):
            gramian.set_num_threads(count)
            model.set_params(n_factors=24, tol=0.5).fit(pairs, y)
            many, one = (model.recommend(who, return_scores=True) for who in (range(300), 3))
            results.append([model.item_factors_, *many, *one])
    finally:
        gramian.set_num_threads(threads)
    np.testing.assert_equal(*results)


@pytest.mark.parametrize("source", ["download", "reference"])
def test_the_example_recommends_films(source, request, data, tmp_path, monkeypatch, capsys):
    if source == "reference":
        request.getfixturevalue("data_dir")
    rows = [f"{u},{i},{stars},0" for (u, i), stars in zip(*data, strict=True)]
    (tmp_path / "ratings.csv").write_text("\n".join(["userId,movieId,rating,timestamp", *rows]))
    rows = [f'{i},"film {i}, The",Drama' for i in range(ITEMS)]
    (tmp_path / "movies.csv").write_text("\n".join(["movieId,title,genres", *rows]))
    monkeypatch.setattr(sys, "argv", ["films", *[str(tmp_path)] * (source == "download")])
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "films.py"), run_name="__main__")
    printed = capsys.readouterr().out
    assert printed.count("  film ") == 25
    assert (", The" in printed) == (source == "download")
