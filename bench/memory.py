"""Runs a memory case, each call in a fresh process so that no kept workspace hides its cost."""

import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from bench.case import OURS, Builder, MemoryCase
from bench.inputs import Inputs, Settings, Shape
from bench.machine import equal_threads
from bench.results import Figure, MemoryRow, Result

# Only Linux can reset a process's peak, which building the input has already raised.
_PEAK_RESET = Path("/proc/self/clear_refs")
SUPPORTED = _PEAK_RESET.exists()


def run(case: MemoryCase, settings: Settings) -> Result:
    inputs = settings.inputs(case.name)
    rows = [_measure_shape(case, inputs, shape) for shape in case.shapes(inputs)]
    figures = [
        Figure("extra", row.extra_bytes[OURS], "bytes", at_most=row.allowed_bytes) for row in rows
    ]
    return Result(case.name, rows, figures)


def extra_bytes(call: Callable[[], Any]) -> tuple[int, Any]:
    """Return how far resident memory rose during the call, less its result, and the result."""
    _PEAK_RESET.write_text("5")
    before = _peak_bytes()
    result = call()
    rise = _peak_bytes() - before
    parts = result if isinstance(result, tuple) else (result,)
    # Pages of a result that were never written, such as a triangle of zeros, are not resident.
    return max(0, rise - sum(np.asarray(part).nbytes for part in parts)), result


def _measure_shape(case: MemoryCase, inputs: Inputs, shape: Shape) -> MemoryRow:
    extra, residuals = {}, {}
    for library in (OURS, *case.peers):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            job = process.submit(_measure_call, case.build, inputs, shape, library)
            extra[library], residuals[library] = job.result()
    # NumPy's interface computes in float64 whatever the input, so a copy has 8-byte entries.
    copy_bytes = 8 * shape["m" if "m" in shape else "n"] * shape["n"]
    return MemoryRow(shape, extra, residuals, int(case.copies * copy_bytes) + case.workspace_bytes)


def _measure_call(build: Builder, inputs: Inputs, shape: Shape, library: str) -> tuple[int, float]:
    problem = build(inputs, **shape)
    with equal_threads(inputs.settings.threads):
        extra, result = extra_bytes(problem.calls[library])
    return extra, problem.residual(result)


def _peak_bytes() -> int:
    status = Path("/proc/self/status").read_text()
    return 1024 * int(status.partition("VmHWM:")[2].split()[0])
