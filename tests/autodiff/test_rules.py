"""Every rule against central differences, to first and second order."""

import numpy as np
import pytest
import scipy.sparse
from numpy import linalg as la

import gramian.linalg
from gramian.autodiff import grad, hessian_vector_product, value_and_grad
from gramian.autodiff._elementwise import _SLOPES

G = np.random.default_rng(0)
X = G.uniform(0.2, 0.8, (4, 3))
A, B = G.normal(size=(5, 4)), G.normal(size=(2, 3, 3))
SPARSE = scipy.sparse.csr_array(A * (A > 0))


def square(x):
    return x[:3] + np.diag([2, 3, 5])


CASES = {
    "broadcast": lambda x: x[:, :1] * x[0] + 2 / x[1, 1] - [1, 2, 3],
    "powers": lambda x: x**2 + 2**x + x**0 + x ** np.arange(3),
    "fancy": lambda x: x[[0, 0, 2], 1:] * x[x > 0.5].sum() + x[..., None, ::-2][0],
    "iterate": lambda x: sum(row * row[0] for row in x),
    "where": lambda x: np.where(x > 0.5, x**2, 0) + x.clip(0.3, 0.7),
    "reshape": lambda x: x.reshape(2, 6).T.ravel() * np.ravel(x, "F"),
    "axes": lambda x: (x[..., None] * B[0, 0]).transpose(2, 0, 1).swapaxes(0, -1).mT,
    "join": lambda x: np.hstack([x, np.ones((4, 1)), np.concatenate([x[2:], x[:2]])]),
    "stack": lambda x: np.stack([x[0], np.ones(3), x[1] ** 2], axis=-1),
    "append": lambda x: np.append(x, x[0, 0]),
    "move": lambda x: np.roll(np.tile(np.flip(x, 0), 2), 1).repeat(2, 0),
    "triangles": lambda x: np.tril(x) @ np.diag(np.diag(x)) + np.triu(x, 1).trace(),
    "sort": lambda x: np.diff(np.sort(x, 0), 2, 0) + np.sort(x, None)[:3],
    "moments": lambda x: x.mean(0) + x.var(1, ddof=1, keepdims=True) + x.std((0, 1)),
    "prod": lambda x: x.prod(1, keepdims=True) + np.prod(x - X[0, 0]),
    "extremes": lambda x: x.max(0) * np.min(x) + x.cumsum(1) + x.cumsum()[:3],
    "matmul": lambda x: A @ x @ x[0] + x[:, 0] @ A.T + x[0] @ x[1] + (x[:, 1] @ x).sum(),
    "stacked matmul": lambda x: (x @ B @ x[0]) * (x[0] @ (B * x[1])).sum(),
    "sparse": lambda x: x.T @ SPARSE.T + x[:, 0] @ SPARSE.T,
    "dots": lambda x: np.dot(x, B)[:, 0] + np.outer(x[:, 0], x[0]) * np.vdot(x, x) + np.dot(2, x),
    "inner": lambda x: np.inner(x, x) + np.tensordot(x, x),
    "einsum": lambda x: np.einsum("ij,kj,lm->ik", x, x, x) + np.einsum("ji,ki", x, x[:, :1]),
    "solve": lambda x: la.solve(square(x), x.T) + la.solve(square(x), x[3])[:, None],
    "solve stack": lambda x: la.solve(B + square(x), x[0]) + la.solve(B, x.T)[..., 0],
    "inv": lambda x: la.inv(B + square(x)),
    "det": lambda x: la.slogdet(B * square(x)).logabsdet + la.det(-square(x)) / 30,
    "cholesky": lambda x: la.cholesky(square(x)) + la.cholesky(square(x), upper=True),
    "lstsq tall": lambda x: la.lstsq(x, x[:, :2] ** 2)[0] + la.lstsq(x, A[0])[1],
    "lstsq wide": lambda x: la.lstsq(x.T, x[0])[0] * la.lstsq(x, A[0])[3].prod(),
    "eigh": lambda x: la.eigh(square(x))[1] ** 2 * la.eigvalsh(square(x), "U"),
    "svdvals": lambda x: la.svdvals(x) * la.svdvals(x.T) + la.svdvals(B * square(x)),
}
for order in (None, "nuc", 2, -2, 1, np.inf):
    CASES[f"matrix norm {order}"] = lambda x, order=order: la.norm(x, order)
for order in (2, 1, 3, -np.inf):
    CASES[f"norm {order}"] = lambda x, order=order: la.norm(x - 0.5, order, 1, keepdims=True)
for ufunc in _SLOPES:
    shift = 1 if ufunc is np.arccosh else 0
    CASES[ufunc.__name__] = lambda x, f=ufunc, s=shift: f(*(x[:3] + s, x[3])[: f.nin])


@pytest.mark.parametrize("name", CASES)
def test_against_differences(name):
    weights = np.random.default_rng(1).normal(size=np.shape(CASES[name](X)))

    def f(x):
        return np.sum(np.cos(0.7 * CASES[name](x)) * weights)

    value, gradient = value_and_grad(f)(X)
    assert value == pytest.approx(f(X), rel=1e-9)
    h, steps = 1e-6, np.eye(X.size).reshape(-1, *X.shape)
    expected = np.array([f(X + h * e) - f(X - h * e) for e in steps]).reshape(X.shape) / (2 * h)
    np.testing.assert_allclose(gradient, expected, atol=1e-6 * abs(expected).max())
    v = np.random.default_rng(2).normal(size=X.shape)
    expected = (grad(f)(X + h * v) - grad(f)(X - h * v)) / (2 * h)
    found = hessian_vector_product(f)(X, v)
    np.testing.assert_allclose(found, expected, atol=1e-5 * abs(expected).max())


def test_known_gradients():
    w, h = A[:4, :2], X[:2]
    np.testing.assert_allclose(grad(lambda a: np.trace(a @ X))(X.T), X.T)
    found = grad(lambda w: la.norm(X - w @ h) ** 2)(w)
    np.testing.assert_allclose(found, 2 * (w @ h - X) @ h.T)


def test_gramians_own_functions_are_differentiated(monkeypatch):
    monkeypatch.delenv("GRAMIAN_FALLBACK", raising=False)
    inverse = la.inv(square(X))
    found = grad(lambda a: gramian.linalg.inv(a)[0, 1])(square(X))
    np.testing.assert_allclose(found, -np.outer(inverse[0], inverse[:, 1]))
