"""Calls take little memory beyond their results, and one that cannot fit says so at once."""

import re
import sys

import pytest

from support.calls import FUNCTIONS
from support.process import is_sanitized, run_python

MEGABYTE = 2**20


def test_a_job_too_large_for_memory_fails_at_once_with_its_size():
    # No address space holds this matrix, and even reading it would take days.
    messages = run_python("""
        import numpy as np
        from support.calls import BINARY_FUNCTIONS, FUNCTIONS, call

        a, messages = np.broadcast_to(1.0, (2**27, 2**27)), {}
        for name in FUNCTIONS:
            try:
                call(name, *((a, a[0]) if name in BINARY_FUNCTIONS else (a,)))
            except MemoryError as error:
                messages[name] = str(error)
        report(messages)
    """)
    assert tuple(messages) == FUNCTIONS
    for name, message in messages.items():
        assert re.search(r"\d\.? ?([KMGTPE]i?B|bytes)", message), name


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
@pytest.mark.skipif(is_sanitized(), reason="a sanitizer holds on to freed memory")
@pytest.mark.parametrize(
    ("name", "shape", "copies"), [("solve", (2400, 2400), 1), ("lstsq", (500_000, 20), 0)]
)
def test_extra_memory_is_at_most_one_copy_and_none_for_tall_lstsq(name, shape, copies):
    growth = run_python(
        f"""
        from pathlib import Path
        import numpy as np
        from gramian import linalg

        def peak():
            status = Path("/proc/self/status").read_text()
            return 1024 * int(status.split("VmHWM:")[1].split()[0])

        a = np.random.default_rng(0).standard_normal({shape})
        b = a.sum(axis=1)
        before = peak()
        linalg.{name}(a, b)
        report(peak() - before)
        """,
        GRAMIAN_NUM_THREADS="2",
    )
    assert growth < copies * 8 * shape[0] * shape[1] + 32 * MEGABYTE
