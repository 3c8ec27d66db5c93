import copy
import math
import pickle

import numpy as np
import pytest
import scipy.sparse
import scipy.special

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
        lambda x: np.atleast_1d(x, x)[1].sum(),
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


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, np.copy])
def test_a_copy_keeps_the_derivative(duplicate):
    assert grad(lambda x: (duplicate(x) ** 2).sum())([1, 2]).tolist() == [2, 4]


def test_pickling_would_lose_the_derivative():
    with pytest.raises(NotDifferentiableError):
        grad(lambda x: pickle.loads(pickle.dumps(x)).sum())([1, 2])


@pytest.mark.parametrize("alias", [lambda x: x, lambda x: x[:1], lambda x: x.reshape(1, 2).T])
def test_a_change_in_place_is_not_lost_on_other_names(alias):
    def f(x):
        other = alias(x)
        other *= 2
        return x.sum()

    with pytest.raises(NotDifferentiableError, match="in place"):
        grad(f)([1, 2])


def test_a_change_in_place_with_no_other_name():
    def f(x):
        first, flat, kept = x[0], x.flatten(), x.copy()
        x -= 1
        y = np.exp(x)
        y *= y
        first += 1
        return y.sum() + first + flat.sum() + kept.sum()

    assert grad(f)([1, 1]).tolist() == [5, 4]
    assert hessian_vector_product(f)([1, 1], [1, 2]).tolist() == [4, 8]


def test_an_index_or_a_sparse_matrix_may_change_after_use():
    def f(x):
        index, a = np.array([0, 0]), scipy.sparse.csr_array(np.eye(2))
        total = np.take(x, index).sum() + (x @ a).sum()
        index += 1
        a.data *= 5
        return total

    assert grad(f)([1, 2]).tolist() == [3, 1]


def test_orders_of_entries():
    x, weights = np.ones((2, 3)), np.arange(6)
    for f in (lambda x: x.ravel("f") @ weights, lambda x: x.reshape(6, order="F") @ weights):
        assert grad(f)(x).tolist() == [[0, 2, 4], [1, 3, 5]]
    with pytest.raises(NotDifferentiableError, match="order"):
        grad(lambda x: x.T.ravel("K") @ weights)(x)


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_narrow_constants_lose_no_digits(dtype):
    a = np.array([[200, 3], [7, 100]])
    for f in (
        lambda x, a: (a**x).sum(),
        lambda x, a: np.arctan2(a, x).sum(),
        lambda x, a: np.linalg.solve(a, x).sum(),
        lambda x, a: np.linalg.lstsq(a, x)[0].sum(),
    ):
        found = grad(f)([0.3, 0.7], a.astype(dtype))
        np.testing.assert_allclose(found, grad(f)([0.3, 0.7], 1.0 * a), rtol=1e-14)


def test_extreme_arguments():
    assert grad(lambda y: np.arctan2(y, 1e200))(1e200) * 1e200 == pytest.approx(0.5)
    assert grad(lambda p: scipy.special.xlogy([0, 1], p).sum())([0, 0.5]).tolist() == [0, 2]


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
@pytest.mark.parametrize("kind", [np.matrix, scipy.sparse.csr_matrix])
def test_a_star_that_means_a_matrix_product_is_refused(kind):
    with pytest.raises(NotDifferentiableError):
        grad(lambda x: (x * kind(np.ones((2, 2)))).sum())(np.eye(2))


def test_a_value_kept_from_an_inner_derivative_carries_the_outer_one():
    def f(x):
        kept = []
        grad(lambda y: kept.append(x * y) or y)(3.0)
        return kept[0]

    assert grad(f)(1.0) == 3


def test_kept_values_can_be_read_but_not_returned():
    kept = []

    def cached(x):
        kept.append(x * x)
        return kept[0]

    assert grad(cached)(3.0) == 6
    assert (np.array(kept).tolist(), float(kept[0])) == ([9], 9)
    with pytest.raises(NotDifferentiableError, match="earlier call"):
        grad(cached)(3.0)


@pytest.mark.parametrize(
    "f",
    [
        lambda a: (abs(a) ** 2).sum(),
        lambda a: (np.maximum(a, 0) + np.log1p(np.exp(-abs(a)))).sum(),
        lambda a: ((np.linalg.eigvalsh(a) - 1) ** 2).sum(),
        lambda a: ((np.linalg.svdvals(a) - 1) ** 2).sum(),
    ],
)
def test_curvature_that_a_kink_hides_is_not_taken_for_zero(f):
    with pytest.raises(NotDifferentiableError, match="second derivative"):
        hessian_vector_product(f)(np.eye(2), [[0, 1], [1, 0]])


def test_a_kink_that_hides_nothing():
    gaps = hessian_vector_product(lambda x: (abs(x[:, None] - x) ** 2).sum())
    assert gaps([1, 3], [1, 0]).tolist() == [4, -4]
    assert hessian_vector_product(lambda x: abs(x).sum() + x @ x)([0, 0], [1, 0]).tolist() == [2, 0]


def test_a_series_on_either_side():
    y = pytest.importorskip("pandas").Series([3.0, 5.0], index=[7, 2])
    assert grad(lambda x: ((y - x) * (x + y)).sum())([1, 2]).tolist() == [-2, -4]
