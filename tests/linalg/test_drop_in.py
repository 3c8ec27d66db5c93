"""Contract 1: the same names, arguments and result types as numpy.linalg."""

import inspect
import pickle
from itertools import product

import numpy as np
import pytest

from gramian import linalg
from support.calls import (
    ALL_FUNCTIONS,
    FUNCTIONS,
    arguments,
    assert_close,
    assert_like_numpy,
    binary_functions,
    call,
    every_function,
    parts,
)
from support.sizes import PATH_SIZES


def test_every_public_name_is_ours_or_numpys_own():
    assert set(np.linalg.__all__) <= set(linalg.__all__) <= set(dir(linalg))
    ours = {n for n in np.linalg.__all__ if getattr(linalg, n) is not getattr(np.linalg, n)}
    assert ours == set(ALL_FUNCTIONS)


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="no_such_function"):
        _ = linalg.no_such_function


@pytest.mark.parametrize("name", ALL_FUNCTIONS)
def test_the_signature_is_numpys(name):
    def parameters(module):
        signature = inspect.signature(getattr(module, name))
        return [(p.name, p.kind, p.default) for p in signature.parameters.values()]

    assert parameters(linalg) == parameters(np.linalg)


@pytest.mark.parametrize("name", [name for name in FUNCTIONS if name != "cholesky"])
def test_arguments_may_be_passed_by_name(name):
    args = arguments(name, 4)
    assert_close(call(name, **dict(zip("ab", args, strict=False))), call(name, *args))


@every_function
def test_functions_and_results_survive_pickling(name):
    function = getattr(linalg, name)
    result = function(*arguments(name, 3))
    assert pickle.loads(pickle.dumps(function)) is function
    assert_close(pickle.loads(pickle.dumps(result)), result, tolerance=0)


@every_function
@pytest.mark.parametrize("n", [0, 1, *PATH_SIZES])
def test_types_shapes_and_values_are_numpys(name, n, dtype):
    assert_like_numpy(name, *arguments(name, n, dtype=dtype))


@binary_functions
def test_the_result_is_float32_only_if_both_arguments_are(name):
    a, b = (np.round(10 * x) for x in arguments(name, 4))
    for a_type, b_type in product(["float32", "float64", "int8", "int64"], repeat=2):
        assert_like_numpy(name, a.astype(a_type), b.astype(b_type))


@every_function
@pytest.mark.parametrize("n", PATH_SIZES)
def test_float32_is_computed_in_float64_and_rounded(name, n):
    args = arguments(name, n, dtype=np.float32, condition=1e4)
    wide = parts(call(name, *(x.astype(np.float64) for x in args)))
    rounded = tuple(x.astype(np.float32) if x.dtype.kind == "f" else x for x in wide)
    assert_close(call(name, *args), rounded, tolerance=2)


@every_function
@pytest.mark.parametrize("n", [1, *PATH_SIZES])
def test_results_are_writable_and_share_no_memory(name, n):
    args = arguments(name, n)
    results = [*parts(call(name, *args)), *parts(call(name, *args))]
    arrays = [result for result in results if isinstance(result, np.ndarray)]
    assert all(array.flags.writeable and array.flags.aligned for array in arrays)
    for i, result in enumerate(results):
        assert not any(np.shares_memory(result, other) for other in args + results[:i])


@every_function
def test_numpys_floating_point_settings_do_not_matter(name):
    args = arguments(name, 20)
    with np.errstate(all="raise"):
        assert_like_numpy(name, *args)
