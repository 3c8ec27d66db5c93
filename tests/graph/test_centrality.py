import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from bench import graphs
from gramian.graph import eigenvector_centrality, hits, katz_centrality, pagerank

either_kind = pytest.mark.parametrize("directed", [False, True])
any_unit = pytest.mark.parametrize("unit", [1e-300, 1, 1e300])


def exact_pagerank(a, alpha, restart):
    sums = a.sum(1, keepdims=True)
    steps = np.where(sums > 0, a / np.where(sums > 0, sums, 1), restart / restart.sum())
    x = np.linalg.solve(np.eye(len(a)) - alpha * steps.T, restart)
    return x / x.sum()


def limit_from_ones(m):
    m = m / m.max() + np.eye(len(m))
    for _ in range(22):
        m = m @ m
        m /= m.max()
    return m.sum(1) / np.linalg.norm(m.sum(1))


@either_kind
@any_unit
@pytest.mark.parametrize("alpha", [0, 0.85, 0.999])
def test_pagerank(untidy, rng, directed, unit, alpha):
    a = untidy(directed)
    for restart in np.ones(40), rng.random(40), np.eye(40)[3], np.eye(40)[7]:
        error = pagerank(a * unit, alpha, restart * unit) - exact_pagerank(a, alpha, restart)
        assert np.abs(error).sum() < 3e-12


@either_kind
@pytest.mark.parametrize("span", [8, 40, 150])
def test_pagerank_with_rows_of_all_sizes(untidy, rng, directed, span):
    sizes = 10 ** rng.uniform(-span, span, 40)
    a = untidy(directed) * np.outer(sizes, sizes)
    assert np.abs(pagerank(a) - exact_pagerank(a, 0.85, np.ones(40))).sum() < 1e-12


@pytest.mark.parametrize("a", [np.roll(np.eye(300), 1, 1), np.eye(300, k=1), np.zeros((3, 3))])
@pytest.mark.parametrize("alpha", [0.85, 0.99])
def test_pagerank_where_krylov_methods_fail(a, alpha):
    restart = np.eye(len(a))[0]
    assert np.abs(pagerank(a, alpha, {0: 1}) - exact_pagerank(a, alpha, restart)).sum() < 1e-12


@either_kind
def test_pagerank_of_a_large_hub(directed):
    n = 200_000
    a = scipy.sparse.coo_array((np.ones(n - 1), (np.arange(1, n), np.zeros(n - 1, int))), (n, n))
    hub = (1 + 0.85 * (n - 1)) / (n + 0.85 * (n - 1) if directed else 1.85 * n)
    assert pagerank(a if directed else a + a.T)[0] == pytest.approx(hub, rel=1e-9)


@either_kind
@pytest.mark.parametrize("is_weighted", [False, True])
def test_pagerank_beyond_the_cache(rng, directed, is_weighted):
    n = 150_001
    a = scipy.sparse.csr_array((rng.random(2 * n), rng.integers(n, size=(2, 2 * n))), (n, n))
    a = a if directed else a + a.T
    if not is_weighted:
        a.data[:] = 3
    x, degrees = pagerank(a), a.sum(1)
    flow = 0.85 * a.T @ np.divide(x, degrees, out=np.zeros(n), where=degrees > 0)
    assert np.abs(flow + (1 - flow.sum()) / n - x).sum() < 2e-13


def test_pagerank_warns_if_it_stops_short(untidy):
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        pagerank(untidy(True), max_iter=3)


@pytest.mark.parametrize("name", ["mesh", "web"])
def test_threads_change_nothing(rng, name):
    a = graphs.generated(rng, name, 300_000)
    with threadpool_limits(1):
        alone = pagerank(a)
    assert_array_equal(pagerank(a), alone)


@either_kind
@any_unit
@pytest.mark.parametrize("share", [0.5, 0.999])
def test_katz(untidy, directed, unit, share):
    a = untidy(directed)
    alpha = share / np.abs(np.linalg.eigvals(a)).max()
    found = katz_centrality(a * unit, None if share == 0.5 else alpha / unit, normalized=False)
    assert_allclose(found, np.linalg.solve(np.eye(40) - alpha * a.T, np.ones(40)), rtol=1e-8)
    with pytest.raises(ValueError, match="diverges: alpha must be less than"):
        katz_centrality(a * unit, 1.001 * alpha / share / unit)


@either_kind
def test_katz_with_a_plainly_safe_alpha(untidy, directed):
    a = untidy(directed)
    x = np.linalg.solve(np.eye(40) - 0.01 * a.T, np.ones(40))
    assert_allclose(katz_centrality(a, 0.01), x / np.linalg.norm(x), rtol=1e-12)


def test_katz_counts_the_paths_of_an_acyclic_graph():
    found = katz_centrality(np.triu(np.ones((80, 80)), 1), 1, normalized=False)
    assert_allclose(found, 2.0 ** np.arange(80), rtol=1e-10)


@either_kind
@any_unit
def test_eigenvector_centrality(untidy, directed, unit):
    a = untidy(directed)
    assert_allclose(eigenvector_centrality(a * unit), limit_from_ones(a.T), atol=1e-10)


CYCLE = np.roll(np.eye(6), 1, 1)
STAR = np.pad(np.ones((1, 4)), ((0, 4), (1, 0)))
SPECIAL = {
    "one node": np.ones((1, 1)),
    "no edges": np.zeros((3, 3)),
    "one edge": 1 - np.eye(2),
    "uneven pair": np.array([[0.0, 4], [1, 0]]),
    "periodic": CYCLE * np.arange(1, 7),
    "regular": np.kron(np.eye(2), CYCLE + CYCLE.T),
    "ties": scipy.linalg.block_diag(CYCLE + CYCLE.T, STAR + STAR.T, 1 - np.eye(2), 0),
    "directed ties": scipy.linalg.block_diag(CYCLE, np.roll(np.eye(4), 1, 1)),
    "cycle with a tail": np.eye(8, k=1) + np.outer(np.eye(8)[4], np.eye(8)[2]),
}


@pytest.mark.parametrize("name", SPECIAL)
def test_ties_and_periods_give_the_limit_from_equal_scores(name):
    a = SPECIAL[name]
    shown = a if a.any() else np.eye(len(a))
    assert_allclose(eigenvector_centrality(a), limit_from_ones(shown.T), atol=1e-7)
    hubs = limit_from_ones(shown @ shown.T)
    assert_allclose(hits(a)[0], hubs / hubs.sum(), atol=1e-7)


@either_kind
@any_unit
def test_hits(untidy, directed, unit):
    a = untidy(directed)
    u, _, vh = np.linalg.svd(a)
    assert_allclose(hits(a * unit), [u[:, 0] / u[:, 0].sum(), vh[0] / vh[0].sum()], atol=1e-11)


def test_networkx_agrees():
    nx = pytest.importorskip("networkx")
    g = nx.les_miserables_graph()
    seeds = {"Valjean": 2, "Cosette": 1}
    for ours, theirs in [
        (pagerank(g, 0.7, seeds), nx.pagerank(g, 0.7, seeds, tol=1e-13)),
        (katz_centrality(g, 0.01), nx.katz_centrality_numpy(g, 0.01, weight="weight")),
        (eigenvector_centrality(g), nx.eigenvector_centrality_numpy(g, weight="weight")),
        (hits(g)[1], nx.hits(g)[1]),
    ]:
        assert_allclose(ours, [theirs[node] for node in g], atol=1e-8)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pagerank(CYCLE, 1), "alpha must be at least 0 and less than 1"),
        (lambda: pagerank(CYCLE, tol=np.nan), "tol"),
        (lambda: pagerank(CYCLE, 0.5, np.zeros(6)), "positive at some node"),
        (lambda: pagerank(CYCLE, 0.5, {1: -1}), "non-negative"),
        (lambda: pagerank(CYCLE, 0.5, {6: 1}), "names node 6"),
        (lambda: katz_centrality(CYCLE, -1), "non-negative"),
        (lambda: katz_centrality(np.eye(9, k=1), 1e100), "overflows"),
        (lambda: eigenvector_centrality(STAR), "no cycle"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("n", [300, 2100])
def test_a_long_weighted_cycle(rng, n):
    weights = rng.uniform(0.5, 2, n)
    a = scipy.sparse.csr_array((weights, (np.arange(n), np.roll(np.arange(n), -1))))
    radius = np.exp(np.log(weights).mean())
    x = np.roll(np.cumprod(weights / radius), 1)
    assert_allclose(eigenvector_centrality(a), x / np.linalg.norm(x), rtol=1e-8)
    assert_allclose(katz_centrality(a), katz_centrality(a, 0.5 / radius), rtol=1e-10)


@pytest.mark.parametrize("block", [np.ones((1, 1)), 1 - np.eye(2), CYCLE])
@pytest.mark.parametrize("length", [2, 5, 60])
def test_the_last_of_a_chain_of_equal_components_takes_all(block, length):
    a = np.kron(np.eye(length), block) + np.kron(np.eye(length, k=1), np.eye(len(block)))
    expected = np.kron(np.eye(length)[-1], np.full(len(block), len(block) ** -0.5))
    assert_allclose(eigenvector_centrality(a), expected, atol=1e-9)


def test_a_series_names_the_nodes_of_a_networkx_graph():
    nx, pd = pytest.importorskip("networkx"), pytest.importorskip("pandas")
    g = nx.path_graph("cab")
    seeds = {"a": 0, "b": 0, "c": 1}
    assert_array_equal(pagerank(g, 0.5, pd.Series(seeds)), pagerank(g, 0.5, seeds))
