import math

import numpy as np
import pytest

from gramian.autodiff import NotDifferentiableError, grad, hessian_vector_product
from gramian.factor import LU


def assigned(x):
    out = np.zeros(2)
    out[:] = x
    return out.sum()


def accumulated(x):
    out = np.zeros(2)
    out += x
    return out.sum()


@pytest.mark.parametrize(
    "f",
    [
        lambda x: math.sin(x[0]),
        lambda x: float(x[0]),
        lambda x: np.array([x[0], x[1]]).sum(),
        lambda x: np.sum([x[0], x[1]]),
        lambda x: (x * [x[0], 1]).sum(),
        lambda x: np.median(x),
        lambda x: np.add.reduce(x),
        lambda x: abs(x * 1j).sum(),
        lambda x: np.linalg.eigh(np.eye(2) * x[0])[1][0, 0],
        lambda x: np.linalg.lstsq(np.ones((3, 1)) * x, np.ones(3))[0].sum(),
        assigned,
        accumulated,
    ],
)
def test_what_cannot_be_differentiated_raises(f):
    with pytest.raises(NotDifferentiableError):
        grad(f)([1.0, 2.0])


def test_a_vector_is_not_a_value():
    with pytest.raises(TypeError, match="one number"):
        grad(np.sin)([1.0, 2.0])


def test_nested_derivatives_keep_their_variables_apart():
    assert grad(lambda x: x * grad(lambda y: x + y)(1.0))(1.0) == 1
    assert grad(grad(grad(grad(lambda x: x**2))))(0.0) == 0


def test_several_arguments_and_one_that_is_unused():
    found = grad(lambda a, b, c: a @ b, (0, 1, 2))([1, 2], [3, 4], np.ones((2, 1)))
    assert [part.tolist() for part in found] == [[3, 4], [1, 2], [[0], [0]]]


@pytest.mark.parametrize("size", [3, 100_000])
def test_a_reused_buffer_cannot_spoil_the_gradient(size):
    buffer = np.zeros(size)

    def f(x):
        total = 0
        for value in (1, 2):
            buffer[:] = value
            total = total + buffer @ x
        return total

    if size == 3:
        np.testing.assert_array_equal(grad(f)(np.ones(size)), 3)
    else:
        with pytest.raises(ValueError, match="read-only"):
            grad(f)(np.ones(size))
    assert buffer.flags.writeable


def test_a_kept_value_is_a_constant_in_the_next_call():
    kept = []

    def f(x):
        kept.append(2 * x)
        return kept[0] * x

    assert (grad(f)(3.0), grad(f)(5.0)) == (12, 6)


def test_a_squared_norm_at_zero():
    def f(x):
        return np.linalg.norm(x) ** 2 + x[0]

    assert grad(f)([0, 0]).tolist() == [1, 0]
    with pytest.raises(NotDifferentiableError, match="second derivative at zero"):
        hessian_vector_product(f)([0, 0], [1, 1])


def test_a_long_chain_needs_no_recursion():
    def f(x):
        for _ in range(20_000):
            x = x * 1.0001
        return x

    assert grad(f)(1.0) == pytest.approx(1.0001**20_000)


def test_a_matrix_is_factored_once(monkeypatch):
    calls, factor = [], LU.__init__
    monkeypatch.setattr(LU, "__init__", lambda *args: calls.append(factor(*args)))
    product = hessian_vector_product(lambda a: np.linalg.solve(a, [1, 2]).sum())
    product([[2, 1], [1, 3]], np.eye(2))
    assert len(calls) == 1
