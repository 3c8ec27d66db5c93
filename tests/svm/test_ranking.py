import numpy as np
import pytest
import sklearn
from scipy import sparse
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks

from gramian.svm import RankSVM
from support.optimality import SHAPES, assert_least_hinge_sum, problem


def pairs(y, query):
    return np.nonzero((y[:, None] > y) & (query[:, None] == query))


@parametrize_with_checks([RankSVM()])
def test_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("shape", SHAPES)
def test_optimal(shape):
    X, signals = problem(shape)
    y = signals[:, 0].round()
    query = np.arange(len(y)) % (len(y) // 5)
    better, worse = pairs(y, query)
    pick = sparse.eye_array(len(y), format="csr")
    model = RankSVM(C=2).fit(X, y, query)
    mixing = pick[worse] - pick[better]
    assert_least_hinge_sum(X, mixing, np.ones(len(better)), model, 0, 1 / 2, tolerance=1e-3)


@pytest.mark.parametrize("queries", [1, 3, 40])
def test_score_counts_pairs(queries, rng):
    X = rng.integers(0, 4, (150, 2))
    y, query = X[:, 0] + rng.integers(0, 3, 150), rng.integers(0, queries, 150)
    model = RankSVM().fit(X, y, query)
    scores, (better, worse) = model.predict(X), pairs(y, query)
    expected = (1 + np.sign(scores[better] - scores[worse]).mean()) / 2
    assert model.score(X, y, query if queries > 1 else None) == pytest.approx(expected)
    assert model.score(0 * X, y, query) == 0.5


@pytest.mark.parametrize(
    ("y", "query", "message"),
    [
        ([1, 1, 1], None, "differ in y"),
        ([1, 1, 2], ["a", "a", "b"], "differ in y"),
        ([1, 2, 3], [0, 0], "query has shape"),
        ([1, 2, 3], [0, 0, np.nan], "query contains NaN"),
        (np.array([1, 2, np.nan]), None, "y contains NaN"),
    ],
)
def test_refusals(y, query, message):
    with pytest.raises(ValueError, match=message):
        RankSVM().fit([[0], [1], [2]], y, query)


def test_a_search_routes_queries():
    X, signals = problem("tall")
    query = np.arange(len(X)) // 10
    with sklearn.config_context(enable_metadata_routing=True):
        model = RankSVM().set_fit_request(query=True).set_score_request(query=True)
        search = GridSearchCV(model, {"C": [0.1, 1]}, cv=2)
        assert search.fit(X, signals[:, 0] + 100 * query, query=query).best_score_ > 0.75
