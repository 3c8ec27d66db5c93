"""The machine and the libraries that a run's figures belong to."""

import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits

import gramian
from bench.timing import pause
from gramian._native import kernels

_LIMIT_TRIES = 5
_UNCACHED_BYTES = 512_000_000
# These can hold a library to slower kernels than the CPU runs, which skews every ratio.
_OVERRIDE_PREFIXES = ("OPENBLAS_", "MKL_", "OMP_", "GRAMIAN_ISA")
_PEERS = ("numpy", "scipy", "scikit-learn", "scikit-learn-intelex", "glum", "celer", "skglm")


@dataclass(frozen=True)
class Machine:
    cpu: str
    peak_flops: float
    bytes_per_second: float
    versions: dict[str, str]
    gramian: dict[str, Any]
    blas: list[dict[str, Any]]
    overrides: dict[str, str]


@contextmanager
def equal_threads(count: int | None) -> Iterator[None]:
    """Give every loaded library `count` threads, or as many as Gramian takes by default."""
    with threadpool_limits(count or gramian.get_num_threads()):
        yield


def measure() -> Machine:
    """Describe the machine, with its limits at the current number of threads."""
    uncached = np.ones(_UNCACHED_BYTES // 8)
    pause()
    return Machine(
        cpu=_cpu_name(),
        peak_flops=max(kernels.fma_peak() for _ in range(_LIMIT_TRIES)),
        bytes_per_second=max(kernels.read_bandwidth(uncached) for _ in range(_LIMIT_TRIES)),
        versions={"python": platform.python_version()} | {name: _version(name) for name in _PEERS},
        gramian=dict(gramian.show_config(mode="dicts")),
        blas=[
            {key: pool.get(key) for key in ("internal_api", "version", "architecture")}
            for pool in threadpool_info()
            if pool["user_api"] == "blas"
        ],
        overrides={
            name: value for name, value in os.environ.items() if name.startswith(_OVERRIDE_PREFIXES)
        },
    )


def _version(distribution: str) -> str:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return "absent"


def _cpu_name() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    for line in cpuinfo.read_text().splitlines() if cpuinfo.exists() else []:
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()
