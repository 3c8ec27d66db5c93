"""Contract 6: a bad call raises NumPy's exception, in words that name the cause."""

import numpy as np
import pytest

from gramian import linalg
from support.calls import (
    BINARY_FUNCTIONS,
    arguments,
    assert_like_numpy,
    binary_functions,
    call,
    call_numpy,
    every_function,
)


def with_matrix(name, a):
    return (a, np.ones(7)) if name in BINARY_FUNCTIONS else (a,)


def message_of(kind, name, *args, **options):
    """Our message, after checking that we and NumPy raise exactly `kind`."""
    for caller in (call_numpy, call):
        with pytest.raises(kind) as caught:
            caller(name, *args, **options)
        assert caught.type is kind
    return str(caught.value)


@every_function
@pytest.mark.parametrize("a", [2.0, np.array(2.0), np.ones(7), []], ids=repr)
def test_too_few_dimensions(name, a):
    message = message_of(linalg.LinAlgError, name, *with_matrix(name, a))
    assert f"{np.ndim(a)}-dimensional" in message
    assert "two-dimensional" in message


@pytest.mark.parametrize("name", ["solve", "inv", "det", "slogdet", "cholesky"])
@pytest.mark.parametrize("shape", [(7, 5), (7, 0), (7, 7, 5), (0, 7, 5)], ids=str)
def test_a_matrix_that_is_not_square(name, shape):
    message = message_of(linalg.LinAlgError, name, *with_matrix(name, np.ones(shape)))
    assert "must be square" in message
    assert str(shape) in message


@pytest.mark.parametrize(("name", "kind"), [("solve", ValueError), ("lstsq", linalg.LinAlgError)])
@pytest.mark.parametrize("shape", [(5,), (1,), (0,), (5, 7), (1, 7)], ids=str)
def test_b_with_the_wrong_number_of_rows(name, kind, shape):
    message = message_of(kind, name, np.eye(7), np.ones(shape))
    assert "(7, 7)" in message
    assert str(shape) in message
    assert name == "solve" or "Incompatible dimensions" in message


@pytest.mark.parametrize(("name", "kind"), [("solve", ValueError), ("lstsq", linalg.LinAlgError)])
def test_a_scalar_b(name, kind):
    assert message_of(kind, name, np.eye(1), 1.0)


@binary_functions
def test_stacks_that_do_not_broadcast(name):
    a, b = arguments(name, 3, (4,))[0], arguments(name, 3, (5,))[1]
    with pytest.raises(ValueError, match="broadcast"):
        call(name, a, b)


@every_function
@pytest.mark.parametrize("kind", [np.float16, np.longdouble])
def test_unsupported_precisions(name, kind):
    args = arguments(name, 3)
    for i, x in enumerate(args):
        message = message_of(TypeError, name, *args[:i], x.astype(kind), *args[i + 1 :])
        assert f"{np.dtype(kind).name} is unsupported" in message


@every_function
def test_ragged_lists(name):
    assert "inhomogeneous" in message_of(ValueError, name, *with_matrix(name, [[1, 2], [3]]))


@every_function
def test_text_is_not_taken_for_numbers(name, monkeypatch):
    monkeypatch.delenv("GRAMIAN_FALLBACK")  # NumPy may as well be the one to refuse.
    with pytest.raises((TypeError, ValueError)):
        call(name, *with_matrix(name, np.full((7, 7), "x")))


@every_function
def test_an_unknown_keyword_is_refused_by_name(name):
    assert "overwrite_a" in message_of(TypeError, name, *arguments(name, 3), overwrite_a=True)


def test_an_unknown_qr_mode():
    assert "Unrecognized mode 'thin'" in message_of(ValueError, "qr", np.eye(3), "thin")


@pytest.mark.parametrize("name", ["solve", "inv", "cholesky"])
@pytest.mark.parametrize("n", [3, 263])
def test_a_failure_harms_neither_the_input_nor_the_next_call(name, n):
    a, *rest = arguments(name, n)
    bad = a.copy()
    bad[-1] = 0
    assert message_of(linalg.LinAlgError, name, bad, *rest)
    assert (bad[:-1] == a[:-1]).all()
    assert_like_numpy(name, a, *rest)
