"""A Cython module that cimports the kernels compiles, and calls each of them without the GIL."""

import importlib.util
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.machinery import EXTENSION_SUFFIXES

import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_array_equal

from gramian import cython_linalg
from support import ratios
from support.calls import assert_close
from support.matrices import definite, gaussian, general, hilbert, with_zero_column
from support.process import TIMEOUT, run_python

# A letter per argument: a size or flag, a matrix and its stride, or an array of swaps.
ARGUMENTS = {
    "lu_factor": "nnMs",
    "lu_solve": "nnMsMn",
    "cholesky": "nM",
    "cho_solve": "nnMM",
    "solve_triangular": "nnMMnn",
    "qr": "nnMMM",
    "solve": "nnMM",
}
PRECISIONS = {"float64": ("d", "double"), "float32": ("s", "float")}
CODES = ("OK", "NO_MEMORY", "BAD_ARGUMENT", "NOT_FINITE", "ILL_CONDITIONED")
SIZES = (1, 5, 150)


def source():
    """Wraps each function in one that takes addresses, since memoryviews are slow to compile."""
    lines = ["from libc.stdint cimport int64_t"]
    for code in CODES:
        lines += [f"from gramian.cython_linalg cimport GRAMIAN_{code}", f"{code} = GRAMIAN_{code}"]
    for prefix, real in PRECISIONS.values():
        casts = {"n": [""], "M": [f"<{real} *>", ""], "s": ["<int64_t *>"]}
        for name, letters in ARGUMENTS.items():
            passed = list(enumerate(cast for letter in letters for cast in casts[letter]))
            lines += [
                f"from gramian.cython_linalg cimport {prefix}_{name}",
                f"def call_{prefix}_{name}({', '.join(f'Py_ssize_t x{i}' for i, _ in passed)}):",
                "    with nogil:",
                f"        code = {prefix}_{name}({', '.join(f'{c}x{i}' for i, c in passed)})",
                "    return code",
            ]
    return "\n".join(lines)


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cython")
    (folder / "client.pyx").write_text(source())
    done = subprocess.run(
        [sys.executable, "-m", "Cython.Build.Cythonize", "-3", "--inplace", "client.pyx"],
        cwd=folder,
        env={**os.environ, "CFLAGS": "-O0 -g0"},
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    spec = importlib.util.spec_from_file_location(
        "client", folder / f"client{EXTENSION_SUFFIXES[0]}"
    )
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture
def call(client, dtype):
    def call(name, *args):
        flat = []
        for letter, x in zip(ARGUMENTS[name], args, strict=True):
            flat.append(x if letter == "n" else x.ctypes.data)
            if letter == "M":
                flat.append(x.strides[0] // x.itemsize)
        return getattr(client, f"call_{PRECISIONS[dtype][0]}_{name}")(*flat)

    return call


@pytest.fixture
def padded(dtype):
    """Copies a matrix into longer rows, whose NaN would spoil a kernel that ignored the stride."""

    def padded(a):
        room = np.full((a.shape[0], a.shape[1] + 3), np.nan, dtype)
        room[:, :-3] = a
        return room[:, :-3]

    return padded


def assert_solves(a, b, x):
    assert ratios.solution(a, b, x) < ratios.THRESHOLD
    assert np.isnan(x.base[:, -3:]).all()


def test_every_exported_function_is_tested():
    names = {f"{prefix}_{name}" for prefix, _ in PRECISIONS.values() for name in ARGUMENTS}
    assert set(cython_linalg.__pyx_capi__) == names


@pytest.mark.parametrize("shape", [(1, 1), (5, 5), (9, 4), (4, 9), (150, 150)])
def test_lu_factors_are_scipys(call, padded, shape):
    a, swaps = padded(gaussian(*shape)), np.empty(min(shape), np.int64)
    factors, pivots = scipy.linalg.lu_factor(a)
    assert call("lu_factor", *shape, a, swaps) == 0
    assert_array_equal(swaps, pivots)
    assert_close(a, factors)


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("transposed", [False, True])
def test_lu_solve(call, padded, n, transposed):
    a, b, swaps = padded(general(n, n)), padded(gaussian(n, 2)), np.empty(n, np.int64)
    factors = padded(a)
    assert call("lu_factor", n, n, factors, swaps) == 0
    x = padded(b)
    assert call("lu_solve", n, 2, factors, swaps, x, transposed) == 0
    assert_solves(a.T if transposed else a, b, x)


@pytest.mark.parametrize("n", SIZES)
def test_cholesky_and_its_solve_keep_to_the_lower_triangle(call, padded, n):
    a, b, above = padded(definite(n)), padded(gaussian(n, 2)), np.triu_indices(n, 1)
    l = padded(a)
    l[above] = np.nan
    assert call("cholesky", n, l) == 0
    assert np.isnan(l[above]).all()
    assert ratios.factorization(a, np.tril(l), np.tril(l).T) < ratios.THRESHOLD
    x = padded(b)
    assert call("cho_solve", n, 2, l, x) == 0
    assert_solves(a, b, x)


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.parametrize("transposed", [False, True])
def test_solve_triangular(call, padded, n, lower, transposed):
    a, b = padded(gaussian(n, n) + n * np.eye(n)), padded(gaussian(n, 2))
    x = padded(b)
    assert call("solve_triangular", n, 2, a, x, lower, transposed) == 0
    triangle = np.tril(a) if lower else np.triu(a)
    assert_solves(triangle.T if transposed else triangle, b, x)


@pytest.mark.parametrize("shape", [(1, 1), (9, 4), (4, 9), (150, 150), (3000, 7)])
def test_qr_has_lapacks_signs(call, padded, shape):
    a = padded(general(*shape))
    expected = np.linalg.qr(a)
    q, r = (padded(np.full_like(part, np.nan)) for part in expected)
    assert call("qr", *shape, a, q, r) == 0
    assert_close((q, r), expected)


@pytest.mark.parametrize("n", [*SIZES, 510])
def test_solve_from_several_threads_leaves_the_matrix_alone(call, padded, n):
    a, b = padded(gaussian(n, n)), padded(gaussian(n, 2))
    answers = [padded(b) for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda x: call("solve", n, 2, a, x), answers)) == {0}
    assert_array_equal(a, padded(gaussian(n, n)))
    for x in answers:
        assert_solves(a, b, x)


def test_a_bad_pivot_is_numbered_from_one(call, padded):
    singular, b = with_zero_column(5, 5, "middle"), padded(np.ones((5, 1)))
    assert call("lu_factor", 5, 5, padded(singular), np.empty(5, np.int64)) == 3
    assert call("cholesky", 5, padded(np.diag([1, -1, 1, 1, 1]))) == 2
    assert call("solve_triangular", 5, 1, padded(singular), b, True, False) == 3
    assert (b == 1).all()
    assert call("solve", 5, 1, padded(singular), b) == 3
    assert np.isnan(b).all()


def test_solve_reports_nan_and_ill_conditioning(client, call, padded):
    a, b = padded(hilbert(20)), padded(np.ones((20, 1)))
    assert call("solve", 20, 1, a, b) == client.ILL_CONDITIONED
    assert np.isfinite(b).all()
    a[3, 7] = np.nan
    assert call("solve", 20, 1, a, b) == client.NOT_FINITE
    assert np.isnan(b).all()


def test_a_job_too_large_for_memory_fails_before_reading(client, call, dtype):
    n = 2**28
    a = np.lib.stride_tricks.as_strided(
        np.ones(1, dtype), (0, n), (n * np.dtype(dtype).itemsize, 0)
    )
    assert call("solve", n, 0, a, a) == client.NO_MEMORY


@pytest.mark.parametrize("name", ARGUMENTS)
def test_empty_matrices_pass_and_bad_shapes_are_refused(client, call, dtype, name):
    def with_sizes(size):
        given = {"n": size, "M": np.eye(2, dtype=dtype), "s": np.zeros(3, np.int64)}
        return call(name, *(given[letter] for letter in ARGUMENTS[name]))

    assert with_sizes(0) == client.OK == 0
    assert with_sizes(-1) == client.BAD_ARGUMENT
    assert with_sizes(3) == client.BAD_ARGUMENT  # the stride is only 2


@pytest.mark.parametrize("swap", [-1, 2])
def test_a_swap_out_of_range_is_refused(client, call, padded, swap):
    a, b, swaps = padded(np.eye(2)), padded(np.eye(2)), np.array([0, swap], np.int64)
    assert call("lu_solve", 2, 2, a, swaps, b, False) == client.BAD_ARGUMENT


def test_without_a_compiled_module_the_import_says_how_to_build_one(client):
    code = f"""
        import sys
        sys.path.insert(0, {os.path.dirname(client.__file__)!r})
        try:
            import client
        except ImportError as error:
            report(str(error))
    """
    assert "pip install" in run_python(code, GRAMIAN_ISA="none")
