import numpy as np
import pytest
import scipy.sparse

from gramian.graph._adjacency import read_graph

A = np.array([[2.0, 1, 0, 0], [1, 0, 3, 0], [0, 3, 0, 0], [0, 0, 0, 0]])


def scrambled():
    """Unsorted rows with a repeated entry, a stored zero and 64-bit indices."""
    parts = [1.0, 2, 4, 1, -1, 3, -0.0], [1, 0, 2, 0, 2, 1, 0], [0, 2, 5, 6, 7]
    return scipy.sparse.csr_array(tuple(map(np.array, parts)), shape=(4, 4))


FORMATS = ["csr", "csc", "coo", "bsr", "dia", "lil", "dok"]
FORMS = [A, A.tolist(), np.asfortranarray(A, "f4"), A.astype(">i2"), scrambled()]
FORMS += [scipy.sparse.csr_matrix(A).asformat(form) for form in FORMATS]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_arrays(form):
    graph, expected = read_graph(form, undirected=True), scipy.sparse.csr_array(A)
    for part, right in zip(
        graph.parts, (expected.data, expected.indices, expected.indptr), strict=True
    ):
        np.testing.assert_array_equal(part, right, strict=True)
    assert graph.is_symmetric
    assert graph.largest == 3


def test_input_is_left_alone():
    a = scrambled()
    read_graph(a)
    np.testing.assert_array_equal(a.data, scrambled().data)
    np.testing.assert_array_equal(a.indices, scrambled().indices)


@pytest.mark.parametrize("kind", ["Graph", "DiGraph", "MultiGraph", "MultiDiGraph"])
def test_networkx(kind):
    nx = pytest.importorskip("networkx")
    g = getattr(nx, kind)([("b", "a"), ("a", "a"), ("b", "a"), ("c", "b", {"weight": 2.5})])
    g.add_node((1, 2))
    graph = read_graph(g)
    np.testing.assert_array_equal(graph.matrix.toarray(), nx.to_numpy_array(g))
    assert graph.per_node({(1, 2): 5, "a": 1}, "x", 0).tolist() == [0, 1, 0, 5]
    g.add_edge("c", "a", weight=-1)
    with pytest.raises(ValueError, match=r"negative weight: edge \('.', '.'\) has weight -1"):
        read_graph(g)


@pytest.mark.parametrize(
    ("weight", "message"),
    [
        (-1, r"negative weight: edge \(2, 1\) has weight -1"),
        (np.nan, r"NaN or infinite weight: edge \(2, 1\)"),
        (np.inf, r"NaN or infinite weight: edge \(2, 1\)"),
        (0, r"is directed: edge \(1, 2\) has weight 3.0 and edge \(2, 1\) has weight 0"),
        (3.001, "is directed"),
    ],
)
def test_faults_name_an_edge(weight, message):
    a = A.copy()
    a[2, 1] = weight
    with pytest.raises(ValueError, match=message):
        read_graph(a, undirected=True)


def test_a_directed_cycle_is_not_symmetric():
    assert not read_graph(np.roll(np.eye(5), 1, axis=1)).is_symmetric


def test_rounding_is_no_direction():
    a = A.copy()
    a[2, 1] += 1e-14
    matrix = read_graph(a, undirected=True).matrix.toarray()
    np.testing.assert_array_equal(matrix, matrix.T)


@pytest.mark.parametrize("bad", [np.ones((2, 3)), np.ones(3), np.ones((0, 0)), [[1j]], "graph"])
def test_what_is_no_graph(bad):
    with pytest.raises(ValueError, match="adjacency must"):
        read_graph(bad)


@pytest.mark.parametrize("dtype", ["i4", "i8"])
@pytest.mark.parametrize(("part", "value"), [("indices", 4), ("indices", -1), ("indptr", 99)])
def test_malformed_structure(dtype, part, value):
    a = scipy.sparse.csr_array(A)
    a.indices, a.indptr = a.indices.astype(dtype), a.indptr.astype(dtype)
    getattr(a, part)[-1] = value
    with pytest.raises(ValueError, match="malformed"):
        read_graph(a)
