import tracemalloc

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

from gramian.graph import _links, predict_links, propagate_labels

METHODS = ["katz", "pagerank", "factorization"]


def all_scores(a, method):
    eye = np.eye(len(a))
    if method == "katz":
        return np.linalg.inv(eye - a / 2 / np.abs(np.linalg.eigvals(a)).max()) - eye
    if method == "pagerank":
        sums = np.linalg.inv(eye - 0.85 * a / np.maximum(a.sum(1, keepdims=True), 1e-300))
        return sums / sums.sum(1, keepdims=True)
    u, s, vh = np.linalg.svd(a)
    return u[:, :10] * s[:10] @ vh[:10]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("unit", [1e-200, 1, 1e200])
def test_scores_of_pairs(untidy, rng, monkeypatch, method, directed, unit):
    monkeypatch.setattr(_links, "_SCORES_AT_ONCE", 700)
    a, pairs = untidy(directed), rng.integers(40, size=(500, 2))
    found = predict_links(a * unit, method, pairs=pairs) / (unit if method == METHODS[2] else 1)
    assert_allclose(found, all_scores(a, method)[*pairs.T], atol=1e-10)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("directed", [False, True])
def test_best_new_links(untidy, method, directed):
    a = untidy(directed)
    expected = np.where(a + np.eye(40) > 0, np.nan, all_scores(a, method))
    expected[expected < 1e-14] = np.nan
    targets, scores = predict_links(a, method, n_links=8)
    assert_allclose(scores, -np.sort(-expected)[:, :8], atol=1e-10)
    assert_array_equal(targets < 0, np.isnan(scores))
    named = np.take_along_axis(expected, targets, 1)
    assert_allclose(named[targets >= 0], scores[targets >= 0], atol=1e-10)
    some = predict_links(a, method, n_links=8, nodes=[9, 2, 9])[1]
    assert_allclose(some, scores[[9, 2, 9]], atol=1e-10)


def test_links_take_no_square_memory():
    n = 4000
    a = scipy.sparse.eye_array(n, k=1)
    tracemalloc.start()
    targets, _ = predict_links(a, alpha=0.01, n_links=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * n**2
    assert_array_equal(targets[:-2, 0], np.arange(2, n))


@pytest.mark.parametrize("method", METHODS)
def test_links_of_trivial_graphs(method):
    assert predict_links([[1.0]], method, n_links=2)[0].tolist() == [[-1, -1]]
    assert predict_links(np.zeros((3, 3)), method, pairs=[(0, 1)]) == 0
    assert predict_links(np.ones((3, 3)), method, pairs=[]).shape == (0,)


def test_networkx_nodes_go_by_name():
    nx = pytest.importorskip("networkx")
    g = nx.grid_2d_graph(3, 4)
    a = nx.to_numpy_array(g)
    assert predict_links(g, pairs=[((0, 1), (2, 0))]) == predict_links(a, pairs=[(1, 8)])
    assert len(predict_links(g, pairs=nx.non_edges(g))) == 66 - 17
    assert predict_links(a, pairs=zip([1], [8], strict=True)) == predict_links(a, pairs=[(1, 8)])
    assert_array_equal(propagate_labels(g, {(1, 0): 4, (1, 3): 5}), [4, 4, 5, 5] * 3)


@pytest.mark.parametrize("unit", [1e-300, 1, 1e300])
def test_probabilities_are_harmonic(untidy, unit):
    a, given = untidy(), np.full(40, -1)
    given[[20, 25, 26, 33, 39]] = 9, 2, 5, 2, 5
    labels, chances = propagate_labels(a * unit, given, return_probabilities=True)
    free = (given < 0) & (np.arange(40) >= 13)
    assert_allclose(chances[free], a[free] @ chances / a[free].sum(1)[:, None], atol=1e-11)
    assert_array_equal(chances[given >= 0], given[given >= 0, None] == [2, 5, 9])
    assert_array_equal(labels[13:], np.array([2, 5, 9])[chances[13:].argmax(1)])
    assert (labels[:13] == -1).all()
    assert not chances[:13].any()


def test_labels_cross_a_long_path():
    n = 3000
    a = scipy.sparse.diags_array([1.0, 1], offsets=[-1, 1], shape=(n, n))
    chances = propagate_labels(a, {0: 0, n - 1: 1}, return_probabilities=True)[1]
    assert_allclose(chances[:, 1], np.linspace(0, 1, n), atol=1e-8)


@pytest.mark.parametrize("weak", [1e-4, 1e-7, 1e-9, 1e-20, 1e-200])
@pytest.mark.parametrize("size", [1, 20])
def test_labels_reach_a_cluster_on_a_thread(weak, size):
    a = scipy.linalg.block_diag(np.ones((5, 5)), np.ones((5, 5)), np.ones((size, size)))
    a[4, 10] = a[10, 4] = weak
    a[9, -1] = a[-1, 9] = 3 * weak
    chances = propagate_labels(a, {0: 0, 5: 1}, return_probabilities=True)[1]
    assert_allclose(chances[10:, 1], 0.75, atol=max(weak, 1e-6))


def absorb_without_subtraction(a, known):
    """Eliminate the other nodes one by one, which loses no digits whatever the weights."""
    a = a.copy()
    for i in range(known, len(a)):
        a[i, i] = 0
        a[i] /= a[i].sum()
        a += np.outer(a[:, i], a[i])
        a[:, i] = 0
    return a[known:, :known]


@pytest.mark.parametrize("width", [1, 0.3, 0.1, 0.05])
def test_labels_on_a_narrow_kernel(rng, width):
    x = rng.uniform(0, 4, (80, 2))
    a = np.exp(-(((x[:, None] - x) / width) ** 2).sum(2))
    chances = propagate_labels(a, {0: 0, 1: 1, 2: 2}, return_probabilities=True)[1]
    assert_allclose(chances[3:], absorb_without_subtraction(a, 3), atol=1e-5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda a: predict_links(a, "jaccard"), "method must be one of"),
        (lambda a: predict_links(a, rank=2), "takes no rank"),
        (lambda a: predict_links(a, "factorization", alpha=0.1), "takes no alpha"),
        (lambda a: predict_links(a, nodes=[0], pairs=[(0, 1)]), "not both"),
        (lambda a: predict_links(a, pairs=[0, 1]), r"shape \(m, 2\)"),
        (lambda a: predict_links(a, pairs=[(0, 3)]), "names node 3"),
        (lambda a: predict_links(a, n_links=0), "n_links"),
        (lambda a: predict_links(a, nodes=1), r"such as \[1\]"),
        (lambda a: propagate_labels(a, {0: -1, 2: 1}), "-1, which means unknown"),
        (lambda a: propagate_labels(a, ["a", 1, -1]), "all integers or all strings"),
        (lambda a: propagate_labels(a, [-1, -1, -1]), "at least one"),
        (lambda a: propagate_labels(a, [0, np.nan, 1]), "integers"),
        (lambda a: propagate_labels(np.triu(a), [0, -1, 1]), "is directed"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call(np.ones((3, 3)))


@pytest.mark.parametrize(
    "labels",
    [
        {0: "b", 3: "a"},
        ["b", -1, None, "a", np.nan],
        np.array(["b", -1, -1, "a", -1]),
    ],
)
def test_labels_may_be_strings(labels):
    a = np.pad(np.eye(4, k=1) + np.eye(4, k=-1), (0, 1))
    found, chances = propagate_labels(a, labels, return_probabilities=True)
    assert found.tolist() == ["b", "b", "a", "a", -1]
    assert_allclose(chances[:, 0], [0, 1 / 3, 2 / 3, 1, 0])
    assert propagate_labels(a, [2, None, None, 1, None]).tolist() == [2, 2, 1, 1, -1]


@pytest.mark.parametrize(("dtype", "first", "last"), [("string", "b", "a"), ("Int64", 2, 1)])
def test_the_gaps_of_a_series_are_unknown_labels(dtype, first, last):
    labels = pytest.importorskip("pandas").Series([first, None, None, last], dtype=dtype)
    found = propagate_labels(np.eye(4, k=1) + np.eye(4, k=-1), labels)
    assert found.tolist() == [first, first, last, last]
