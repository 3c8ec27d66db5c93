import numpy as np
import pytest

from gramian.metric_learning import logdet_divergence, von_neumann_divergence


def definite(seed):
    a = np.random.default_rng(seed).normal(size=(5, 9))
    return a @ a.T


def log(a):
    values, vectors = np.linalg.eigh(a)
    return vectors * np.log(values) @ vectors.T


X, Y = definite(0), definite(1)


def test_formulas():
    ratio = np.linalg.solve(Y, X)
    expected = np.trace(ratio) - np.linalg.slogdet(ratio)[1] - 5
    assert logdet_divergence(X, Y) == pytest.approx(expected)
    expected = np.trace(X @ log(X) - X @ log(Y) - X + Y)
    assert von_neumann_divergence(X, Y) == pytest.approx(expected)


def test_logdet_ignores_units():
    units = np.outer(*[np.logspace(-50, 50, 5)] * 2)
    assert logdet_divergence(X * units, Y * units) == pytest.approx(logdet_divergence(X, Y))


@pytest.mark.parametrize("divergence", [logdet_divergence, von_neumann_divergence])
def test_singular_matrices_are_compared_within_their_range(divergence):
    q = np.linalg.qr(np.random.default_rng(2).normal(size=(8, 5)))[0]
    assert divergence(q @ X @ q.T, q @ Y @ q.T) == pytest.approx(divergence(X, Y))
    assert divergence(np.eye(8), q @ Y @ q.T) == np.inf
    assert 0 <= divergence(X, X) < 1e-20


@pytest.mark.parametrize("divergence", [logdet_divergence, von_neumann_divergence])
@pytest.mark.parametrize(
    ("bad", "message"),
    [(-X, "semidefinite"), (np.triu(X), "symmetric"), (X[1:, 1:], "shape"), (X * np.nan, "NaN")],
)
def test_bad_matrices_are_named(divergence, bad, message):
    with pytest.raises(ValueError, match=message):
        divergence(bad, Y)


def test_logdet_of_a_graded_matrix_is_finite():
    assert logdet_divergence(np.diag([1, 1e-20]), np.eye(2)) == pytest.approx(np.log(1e20) - 1)


@pytest.mark.parametrize("divergence", [logdet_divergence, von_neumann_divergence])
def test_the_rounding_of_float32_is_not_rank(divergence):
    root = np.random.default_rng(0).normal(size=(8, 3))
    x, y = root @ root.T, root * [1, 2, 3] @ root.T
    rounded = divergence(x.astype(np.float32), y.astype(np.float32))
    assert rounded == pytest.approx(divergence(x, y), rel=1e-4)
