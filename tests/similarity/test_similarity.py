import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

from gramian._data import features
from gramian._similarity import KINDS, Similarity

GAMMA, DEGREE, COEF0 = 0.07, 3, 0.5


def by_definition(name, x, y):
    x, y = x.astype(np.longdouble), y.astype(np.longdouble)
    if name.startswith("cosine"):
        x, y = (a / np.maximum(np.linalg.norm(a, axis=1), 1e-300)[:, None] for a in (x, y))
    gaps, products = x[:, None] - y, x @ y.T
    squares, magnitudes = (gaps**2).sum(2), abs(gaps).sum(2)
    return {
        "linear": products,
        "polynomial": (GAMMA * products + COEF0) ** DEGREE,
        "sigmoid": np.tanh(GAMMA * products + COEF0),
        "cosine": products,
        "rbf": np.exp(-GAMMA * squares),
        "sqeuclidean": squares,
        "euclidean": np.sqrt(squares),
        "cosine_distance": 1 - products,
        "laplacian": np.exp(-GAMMA * magnitudes),
        "manhattan": magnitudes,
    }[name].astype(float)


def samples(rows, cols, density, seed):
    g = np.random.default_rng(seed)
    x = g.normal(size=(rows, cols)) * (g.random((rows, cols)) < density)
    x[rows // 2] *= rows < 3
    return x


def held(x, is_sparse):
    return features(None, scipy.sparse.csr_array(x) if is_sparse else x, reset=True)


@pytest.mark.parametrize("name", sorted(KINDS.keys() - {"poly"}))
@pytest.mark.parametrize(
    ("m", "n", "cols", "density"),
    [
        (1, 30, 1, 1),
        (19, 53, 5, 1),
        (42, 27, 70, 1),
        (2, 9, 600, 1),
        (35, 41, 90, 0.04),
        (9, 70, 530, 0.2),
    ],
)
def test_every_operation_follows_the_definition(name, m, n, cols, density):
    x, y = samples(m, cols, density, 0), samples(n, cols, density, 1)
    kernel = Similarity(name, cols, GAMMA, DEGREE, COEF0)
    across, within = by_definition(name, x, y), by_definition(name, y, y)
    if name == "cosine_distance":
        np.fill_diagonal(within, 0)
    coef = samples(n, 3, 1, 2)
    close = {"rtol": 1e-12, "atol": 1e-12}
    for x_sparse, y_sparse in np.ndindex(2, 2):
        a, b = held(x, x_sparse), held(y, y_sparse)
        assert_allclose(kernel.matrix(a, b), across, **close)
        assert_allclose(kernel.apply(a, b, coef), across @ coef, rtol=1e-10, atol=1e-10)
        assert_allclose(kernel.apply(a, b, coef[:, 0]), across @ coef[:, 0], rtol=1e-10, atol=1e-10)
        assert_allclose(kernel.diagonal(b), within.diagonal(), **close)
        square = kernel.matrix(b)
        assert_allclose(square, within, **close)
        assert_array_equal(square, square.T)
        assert_array_equal(kernel.matrix(b, single=True), square.astype("f4"))


@pytest.mark.parametrize(
    ("rows", "cols", "density"), [(900, 3, 1), (900, 40, 1), (900, 600, 0.04), (500, 600, 0.33)]
)
def test_an_entry_does_not_depend_on_the_call(rows, cols, density):
    x = samples(rows, cols, density, 0)
    kernel, y = Similarity("rbf", cols), held(x, density < 1)
    whole = kernel.matrix(y)
    assert_array_equal(whole, kernel.matrix(y, y))
    for count in (17, 18, 19, 23):
        assert_array_equal(kernel.matrix(held(x[5 : 5 + count], density < 1), y), whole[5:][:count])
    assert_allclose(kernel.apply(y, y, x[:, :20]), whole @ x[:, :20], atol=1e-11)


@pytest.mark.parametrize("name", ["euclidean", "manhattan"])
@pytest.mark.parametrize("cols", [2, 40])
@pytest.mark.parametrize("centres", [[1.7e9], [0, 1e12, -1e7]])
@pytest.mark.parametrize("is_sparse", [False, True])
def test_close_pairs_keep_their_digits_anywhere(name, cols, centres, is_sparse):
    g = np.random.default_rng(0)
    x = g.choice(centres, (40, 1)) + 1e-3 * g.normal(size=(40, cols))
    found = Similarity(name, 1).matrix(
        held(np.c_[x, np.zeros((40, 9 * cols * is_sparse))], is_sparse)
    )
    assert_allclose(found, by_definition(name, x, x), rtol=1e-12)


def test_the_exponential_and_tangent_hold_over_their_range():
    x = np.r_[0, np.geomspace(1e-300, 700, 3000), np.linspace(0, 40, 3000)][:, None]
    found = Similarity("laplacian", 1).matrix(np.zeros((1, 1)), np.r_[x, [[800], [1e300]]])[0]
    assert_allclose(found, np.r_[np.exp(-x[:, 0]), 0, 0], rtol=5e-16)
    found = Similarity("sigmoid", 1, coef0=0).matrix(np.array([[1.0], [-1]]), x)
    assert_allclose(found, np.tanh([x[:, 0], -x[:, 0]]), rtol=1e-15)


def test_callables_and_precomputed_matrices_equal_the_named_kernel():
    x, y, coef = samples(7, 3, 1, 0), samples(5, 3, 1, 1), samples(5, 2, 1, 2)
    named = Similarity("poly", 3, 1, 2, 0)
    options = {"kernel_params": {"power": 2}}
    for kernel, a, b in [
        (Similarity(lambda a, b, power: (a @ b) ** power, 3, **options), x, y),
        (
            Similarity(lambda a, b, power: (a @ b.T) ** power, 3, **options, takes_matrices=True),
            x,
            y,
        ),
        (Similarity("precomputed", 5), named.matrix(x, y), named.matrix(y)),
    ]:
        assert_allclose(kernel.matrix(b), named.matrix(y))
        assert_allclose(kernel.apply(a, b, coef), named.apply(x, y, coef))
        assert_allclose(kernel.diagonal(b), named.diagonal(y))
        assert not np.shares_memory(kernel.matrix(b), b)


def test_a_matrix_too_large_for_memory_is_refused_with_its_size():
    with pytest.raises(MemoryError, match=r"3,000,000 x 3,000,000 .* 67,055.2 GiB.*Nystroem"):
        Similarity("rbf", 1).matrix(np.zeros((3_000_000, 1)))
