"""Running out of memory or threads, leaks, and arrays past 32-bit sizes."""

import os
import platform
import re

import numpy as np
import pytest

from gramian import linalg
from gramian.scipy import linalg as scipy_linalg
from support.process import is_sanitized, run_python

needs_glibc = pytest.mark.skipif(
    platform.libc_ver()[0] != "glibc" or is_sanitized(), reason="needs glibc and its own allocator"
)

CAP = """
        import contextlib, os, resource
        from pathlib import Path
        import numpy as np

        def status(field):
            return int(Path("/proc/self/status").read_text().split(field + ":")[1].split()[0])

        @contextlib.contextmanager
        def room_for(megabytes):
            before = resource.getrlimit(resource.RLIMIT_AS)
            cap = 1024 * status("VmSize") + int(megabytes * 2**20)
            resource.setrlimit(resource.RLIMIT_AS, (cap, before[1]))
            try:
                yield
            finally:
                resource.setrlimit(resource.RLIMIT_AS, before)
"""


@needs_glibc
def test_a_job_beyond_a_memory_cap_says_what_it_needs_and_the_next_one_works():
    messages, works = run_python(
        CAP
        + """
        import scipy.sparse
        from gramian import factor, linalg, linear_model, svm
        from gramian.scipy import linalg as scipy_linalg
        from support.matrices import gaussian
        from support.model_table import MODELS

        small = gaussian(300, 300)
        expected = linalg.inv(small)
        a = np.lib.stride_tricks.sliding_window_view(gaussian(39_999), 20_000)
        y = np.arange(12) % 2
        wide = scipy.sparse.csr_array((y + 1.0, (np.arange(12), y)), shape=(12, 10**7))
        tall = np.broadcast_to(1.0, (10**8, 2)), np.broadcast_to(np.int8(1), 10**8)
        jobs = {
            "solve": lambda: linalg.solve(a, a[0]),
            "det": lambda: linalg.det(a),
            "lstsq": lambda: linalg.lstsq(a, a[0]),
            "qr": lambda: scipy_linalg.qr(a, check_finite=False),
            "eigh": lambda: linalg.eigvalsh(a),
            "svd": lambda: linalg.svdvals(a),
            "LU": lambda: factor.LU(a),
            "converting y": lambda: linear_model.Ridge().fit(*tall),
        } | {model.name: lambda model=model: model.fit(wide, y) for model in MODELS}
        messages = {}
        for name, job in jobs.items():
            try:
                with room_for(100):  # The coefficients fit, so it is a kernel that runs out.
                    job()
                messages[name] = "it fitted"
            except MemoryError as error:
                messages[name] = str(error)
        with room_for(100):
            works = bool((linalg.inv(small) == expected).all())
        report([messages, works])
        """,
        GRAMIAN_NUM_THREADS="2",
    )
    for name, message in messages.items():
        assert re.search(r"Unable to allocate [1-9][\d.,]* [MG]iB", message), (name, message)
    assert re.search(r"2\.98 GiB", messages["det"])
    assert works


@needs_glibc
def test_threads_that_do_not_fit_under_a_cap_only_reduce_the_count():
    same, threads = run_python(
        CAP
        + """
        import gramian
        from gramian import linalg
        from support.matrices import gaussian

        a = gaussian(700, 700)
        expected, before = linalg.inv(a), status("Threads")
        gramian.set_num_threads(64)
        same, threads = [], []
        for megabytes in (30, 60, 140, 400):
            source, sink = os.pipe()
            if (child := os.fork()) == 0:  # Each child starts with no workers.
                with room_for(megabytes):
                    is_same = (linalg.inv(a) == expected).all()
                os.write(sink, bytes([int(is_same), status("Threads")]))
                os._exit(0)
            assert os.waitpid(child, 0)[1] == 0
            is_same, count = os.read(source, 2)
            same.append(is_same)
            threads.append(count)
        report([same, threads])
        """,
        GRAMIAN_NUM_THREADS="1",
    )
    assert same == [1] * 4
    assert threads[0] == 1
    assert threads[-1] > 1


@needs_glibc
def test_a_thread_that_the_system_refuses_only_reduces_the_count():
    same, refused, later = run_python(
        CAP
        + """
        import ctypes, time
        import gramian
        from gramian import linalg
        from support.matrices import gaussian

        def set_default_stack(size):
            libc, attributes = ctypes.CDLL(None), ctypes.create_string_buffer(256)
            libc.pthread_attr_init(attributes)
            libc.pthread_attr_setstacksize(attributes, ctypes.c_size_t(size))
            assert libc.pthread_setattr_default_np(attributes) == 0

        a = gaussian(400, 400)
        expected, before = linalg.inv(a), status("Threads")
        gramian.set_num_threads(4)
        set_default_stack(2**60)
        same = bool((linalg.inv(a) == expected).all())
        refused = status("Threads") - before
        set_default_stack(2**23)
        while status("Threads") == before:  # The pool tries again after a pause.
            time.sleep(0.1)
            later = bool((linalg.inv(a) == expected).all())
        report([same, refused, later])
        """,
        GRAMIAN_NUM_THREADS="1",
    )
    assert (same, refused, later) == (True, 0, True)


@needs_glibc
def test_100000_calls_leak_nothing():
    blocks, heap, references = run_python(
        CAP
        + """
        import ctypes, gc, sys, warnings
        import scipy.sparse
        from gramian import factor, linalg, linear_model
        from gramian.scipy import linalg as scipy_linalg
        from gramian import decomposition, iterative
        from scipy.sparse.linalg import aslinearoperator
        from support.matrices import definite, gaussian, hilbert

        warnings.simplefilter("ignore")
        a, b, stack, doubtful = definite(4), gaussian(4), gaussian(3, 4, 4), hilbert(14)
        large, zeros, swapped = definite(51), np.zeros((4, 4)), a.astype(">f8")
        x, cholesky = scipy.sparse.csr_array(a), factor.Cholesky(a)
        ridge = linear_model.Ridge().fit(x, b)
        quick = [
            lambda: linalg.solve(a, b),
            lambda: linalg.det(a),
            lambda: linalg.slogdet(stack),
            lambda: linalg.inv(swapped),
            lambda: linalg.qr(a),
            lambda: linalg.lstsq(a, b),
            lambda: linalg.cholesky(large),
            lambda: linalg.eigh(a),
            lambda: linalg.norm(b),
            lambda: scipy_linalg.lu_solve(scipy_linalg.lu_factor(a), b),
            lambda: ridge.predict(x),
        ]
        slow = [
            lambda: linalg.inv(zeros),
            lambda: linalg.inv(doubtful),
            lambda: linalg.solve(a, b[:3]),
            lambda: scipy_linalg.det(a * np.nan),
            lambda: linalg.svd(a * np.nan),
            lambda: linalg.pinv(doubtful),
            lambda: scipy_linalg.eigh(a, a, subset_by_index=(0, 1)),
            lambda: cholesky.update(b),
            lambda: linear_model.Ridge().fit(x, b),
            lambda: linear_model.Lasso().fit(a, b),
            lambda: linear_model.LogisticRegression().fit(a, [0, 1, 0, 1]),
            lambda: linear_model.SGDRegressor(max_iter=2).fit(a, b),
            lambda: linear_model.Ridge().fit(a, b, -abs(b)),
            lambda: linear_model.RidgeCV().fit(a, b),
            lambda: decomposition.PCA(2).fit_transform(a),
            lambda: iterative.cg(aslinearoperator(a), b, callback=len),
            lambda: iterative.eigsh(x, 1),
        ]

        class Heap(ctypes.Structure):
            _fields_ = [("counts", ctypes.c_int * 10)]

        def bytes_in_use():
            mallinfo = ctypes.CDLL(None).mallinfo
            mallinfo.restype = Heap
            counts = mallinfo().counts
            return counts[4] + counts[7]  # In mappings of their own, and in the heap.

        def use(rounds):
            for job in (quick * 10 + slow) * rounds:
                with contextlib.suppress(ValueError):
                    job()
            gc.collect()
            sys._clear_type_cache()  # It holds on to some thousands of attribute names.
            held = sum(map(sys.getrefcount, (a, b, stack, x.data, x.indices)))
            return np.array([sys.getallocatedblocks(), bytes_in_use(), held])

        use(100)
        before = use(1)
        report((use(1000) - before).tolist())
        """
    )
    # A single job that leaked one object would add 1000, or 32000 bytes.
    assert blocks < 500
    assert references < 500
    assert heap < 16_000


@pytest.mark.skipif(not os.environ.get("GRAMIAN_HUGE"), reason="needs 9 GB: set GRAMIAN_HUGE=1")
@pytest.mark.parametrize("order", ["C", "F"])
def test_lstsq_with_more_entries_than_32_bits_count(order, rng):
    n, repeats = 32, 1040
    block = rng.integers(-8, 9, (2**16, n)).astype(np.float32)
    a = np.empty((repeats * len(block), n), np.float32, order)
    b = np.empty(len(a), np.float32)
    assert a.size > 2**31
    # The rows past entry 2³¹ have their own solution, so the answer shows whether they were read.
    usual, last = rng.integers(-8, 9, (2, n)).astype(np.float32)
    for k in range(repeats):
        rows = slice(k * len(block), (k + 1) * len(block))
        a[rows], b[rows] = (block, block @ usual) if k < 1024 else (8 * block, 8 * block @ last)
    for face in (linalg, scipy_linalg):
        x, _, rank, _ = face.lstsq(a, b)
        assert rank == n
        np.testing.assert_allclose(x, (usual + last) / 2, atol=1e-3)
