"""Contract 7: what we do not serve goes to NumPy, and GRAMIAN_FALLBACK=error shows when."""

import numpy as np
import pytest

import gramian
from support.calls import arguments, assert_like_numpy, call, every_function


class Subclass(np.ndarray):
    pass


class Foreign:
    """Stands for a Dask or CuPy array, which must not be converted."""

    def __init__(self, array):
        self.array = array

    def __array__(self, dtype=None, copy=None):
        raise AssertionError("a foreign array was converted")

    def __array_function__(self, function, types, args, kwargs):
        return function, args, kwargs


NUMPYS_KINDS = {
    "complex128": lambda x: x.astype(np.complex128),
    "complex64": lambda x: x.astype(np.complex64),
    "complex list": lambda x: (x + 0j).tolist(),
    "subclass": lambda x: x.view(Subclass),
}


@pytest.fixture
def fallbacks_allowed(monkeypatch):
    monkeypatch.delenv("GRAMIAN_FALLBACK")


def with_one_converted(name, convert):
    args = arguments(name, 4)
    for i, x in enumerate(args):
        yield [*args[:i], convert(x), *args[i + 1 :]]


@every_function
@pytest.mark.parametrize("kind", NUMPYS_KINDS)
@pytest.mark.usefixtures("fallbacks_allowed")
def test_numpy_serves_complex_input_and_subclasses(name, kind):
    for args in with_one_converted(name, NUMPYS_KINDS[kind]):
        assert_like_numpy(name, *args)


@pytest.mark.parametrize(
    ("name", "options"),
    [("cholesky", {"upper": True}), ("qr", {"mode": "complete"}), ("lstsq", {"rcond": 0.5})],
)
@pytest.mark.usefixtures("fallbacks_allowed")
def test_options_reach_numpy(name, options):
    assert_like_numpy(name, *(x + 0j for x in arguments(name, 4)), **options)


@every_function
@pytest.mark.usefixtures("fallbacks_allowed")
def test_a_foreign_array_serves_itself(name):
    for args in with_one_converted(name, Foreign):
        function, received, _ = call(name, *args)
        assert function is getattr(np.linalg, name)
        assert all(received[i] is x for i, x in enumerate(args))


@every_function
@pytest.mark.parametrize("kind", [*NUMPYS_KINDS, "foreign"])
def test_a_forbidden_fallback_raises_and_names_the_function(name, kind, monkeypatch):
    monkeypatch.setenv("GRAMIAN_FALLBACK", "error")
    for args in with_one_converted(name, NUMPYS_KINDS.get(kind, Foreign)):
        with pytest.raises(gramian.FallbackError, match=name):
            call(name, *args)


def test_a_fallback_error_is_a_runtime_error():
    assert issubclass(gramian.FallbackError, RuntimeError)


def test_functions_that_we_only_pass_on_are_not_fallbacks(monkeypatch):
    monkeypatch.setenv("GRAMIAN_FALLBACK", "error")
    assert_like_numpy("eigvals", np.array([[0.0, 1], [-1, 0]]))
