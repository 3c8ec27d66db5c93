import itertools

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
from threadpoolctl import threadpool_limits

from bench import graphs
from gramian.graph import bisect, cut_value, partition

OBJECTIVES = ["ncut", "ratio_cut", "ratio_association"]


def by_definition(a, labels, objective):
    total = 0
    for part in (labels == label for label in np.unique(labels)):
        other = part if objective == "ratio_association" else ~part
        total += a[part][:, other].sum() / (a[part] if objective == "ncut" else part).sum()
    return total


def agree(first, second):
    return len(set(zip(first, second, strict=True))) == len(set(first)) == len(set(second))


def path(n):
    return scipy.sparse.diags_array([1.0, 1], offsets=[-1, 1], shape=(n, n), format="csr")


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("unit", [1e-300, 1, 1e300])
def test_cut_value(untidy, rng, objective, unit):
    a, labels = untidy(), rng.choice(list("abcd"), 40)
    expected = by_definition(a, labels, objective) * (1 if objective == "ncut" else unit)
    np.testing.assert_allclose(cut_value(a * unit, labels, objective), expected, rtol=1e-13)


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_small_graphs_are_solved_or_nearly(rng, objective):
    sign, gaps = -1 if objective == "ratio_association" else 1, []
    splits = np.array(list(itertools.product([0, 1], repeat=8)))[1:128]
    for _ in range(10):
        a = rng.random((8, 8)) ** 6
        a += a.T
        best = min(sign * cut_value(a, split, objective) for split in splits)
        gaps.append((sign * cut_value(a, partition(a, 2, objective), objective) - best) / abs(best))
    assert np.median(gaps) < 1e-12
    assert max(gaps) < 0.1


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("unit", [1e-310, 1, 1e308])
def test_planted_blocks_are_found(planted, objective, unit):
    a, blocks = planted([30, 40, 50, 60, 70])
    assert agree(partition(a * unit, 5, objective), blocks)


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("n_parts", [1, 2, 3, 7, 38, 39, 40])
def test_every_part_gets_a_node(untidy, objective, n_parts):
    a = untidy()
    for graph in a, 0 * a, np.eye(40), np.ones((40, 40)), a**60:
        assert set(partition(graph, n_parts, objective)) == set(range(n_parts))


@pytest.mark.parametrize("objective", OBJECTIVES[:2])
@pytest.mark.parametrize("n_parts", [2, 50, 303])
def test_components_are_not_cut(objective, n_parts):
    a = scipy.sparse.block_diag([path(9000), path(500), path(40), *[path(2)] * 300])
    assert cut_value(a, partition(a, n_parts, objective), objective) == 0


def test_isolated_nodes_change_no_normalized_cut(planted):
    a, _ = planted([20, 30, 25])
    padded = scipy.linalg.block_diag(np.zeros((5, 5)), a)
    np.testing.assert_array_equal(partition(padded, 3)[5:], partition(a, 3))


def test_association_gathers_the_sparse_rest(planted):
    a, blocks = planted([20, 20], inside=1)
    whole = scipy.sparse.block_diag([a, *[path(2)] * 50, np.zeros((30, 30))])
    assert agree(partition(whole, 3, "ratio_association"), np.r_[blocks, [2] * 130])


def test_outliers_with_tiny_weights(rng):
    blocks = np.arange(90) % 3
    x = np.r_[rng.normal(size=90) + 8 * blocks, -20, 40]
    assert agree(partition(np.exp(-((x[:, None] - x) ** 2)) - np.eye(92), 3)[:90], blocks)


def test_a_small_clique_survives_coarsening(rng):
    a = scipy.sparse.block_diag([graphs.generated(rng, "social", 200_000), np.ones((12, 12))])
    a = a + scipy.sparse.coo_array(([1.0, 1], ([0, 20_000], [20_000, 0])), shape=a.shape)
    assert np.flatnonzero(partition(a, 2)).tolist() == list(range(20_000, 20_012))


def test_a_star_is_coarsened():
    n = 30_000
    a = scipy.sparse.coo_array((np.ones(n - 1), (np.zeros(n - 1, int), np.arange(1, n))), (n, n))
    assert cut_value(a + a.T, partition(a + a.T, 4)) == pytest.approx(3, abs=1e-3)


@pytest.mark.parametrize(("name", "spectral"), [("4elt", 1.206), ("ego_facebook", 3.931)])
def test_cuts_less_than_spectral_clustering(data_dir, name, spectral):
    a = graphs.stored(name)
    for seed in range(10):
        assert by_definition(a, partition(a, 32, random_state=seed), "ncut") < spectral


def test_threads_change_nothing(rng):
    a = graphs.generated(rng, "social", 150_000)
    a.data *= np.pi
    with threadpool_limits(1):
        alone = partition(a, 9)
    np.testing.assert_array_equal(partition(a, 9), alone)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: partition(path(3), 4), "n_parts must be an integer from 1 to 3"),
        (lambda: partition(path(3), 1.5), "n_parts"),
        (lambda: partition(path(3), 2, "cut"), "objective must be one of"),
        (lambda: partition(np.eye(3, k=1), 2), "is directed"),
        (lambda: bisect(np.eye(3, k=1)), "is directed"),
        (lambda: cut_value(path(3), [0, 1]), "labels must have shape"),
        (lambda: cut_value(path(3), {0: 1}), "1 of the graph's 3 nodes"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("unit", [1e-300, 1, 1e300])
def test_bisect_follows_the_fiedler_vector(rng, unit):
    a = rng.random((50, 50)) ** 9
    a += a.T
    fiedler = np.linalg.eigh(np.diag(a.sum(1)) - a)[1][:, 1]
    assert agree(bisect(a * unit), fiedler > np.median(fiedler))


@pytest.mark.parametrize("n", [1, 2, 3, 4, 7, 1000, 20_000])
def test_bisect_cuts_a_path_once(n):
    labels = bisect(path(n))
    assert np.count_nonzero(np.diff(labels)) == min(n - 1, 1)
    assert abs(2 * labels.sum() - n) <= 1


@pytest.mark.parametrize(
    ("sizes", "cuts"), [([5, 4, 4, 3, 2], 0), ([1] * 9, 0), ([6, 5, 4, 4, 3], 0), ([20, 3, 1], 1)]
)
def test_bisect_keeps_components_whole_if_it_can(sizes, cuts):
    a = scipy.sparse.block_diag([path(size) for size in sizes], "csr")
    labels = bisect(a)
    assert abs(2 * labels.sum() - sum(sizes)) <= 1
    assert labels @ a @ (1 - labels) == cuts


def test_bisect_finds_a_bridge_below_rounding(planted):
    a, blocks = planted([30, 30])
    assert agree(bisect(np.where(blocks[:, None] == blocks, a, 1e-30 * a)), blocks)


@pytest.mark.parametrize("objective", ["ncut", "ratio_cut"])
@pytest.mark.parametrize("parts", [2, 8])
def test_a_balanced_tree_is_cut_near_its_root(objective, parts):
    nodes = np.arange(1, 2047)
    a = scipy.sparse.coo_array((np.ones(2046), (nodes, (nodes - 1) // 2)), (2047, 2047))
    a, branches = a + a.T, np.arange(1, 2048)
    while branches.max() >= 2 * parts:
        branches[branches >= 2 * parts] //= 2
    found = cut_value(a, partition(a, parts, objective), objective)
    assert found < 3 * cut_value(a, np.maximum(branches, parts), objective)
