"""The size of the thread pool: its default, and who can change it."""

import operator
import os

import joblib
import threadpoolctl

from gramian._native import kernels

_MOST_THREADS = 1024


def get_num_threads() -> int:
    """Return the number of threads that a call may use, the calling one included."""
    return kernels.get_num_threads()


def set_num_threads(n: int) -> None:
    """Set the number of threads that a call may use. Results do not depend on it.

    No more run than there are cores for this process, unless ``GRAMIAN_OVERSUBSCRIBE=1``.

    Examples
    --------
    >>> before = get_num_threads()
    >>> set_num_threads(1)
    >>> get_num_threads()
    1
    >>> set_num_threads(before)
    """
    if not 1 <= operator.index(n) <= _MOST_THREADS:
        raise ValueError(f"the number of threads must be from 1 to {_MOST_THREADS}, not {n}")
    kernels.set_num_threads(operator.index(n))


def _default_count() -> int:
    if ours := os.environ.get("GRAMIAN_NUM_THREADS", "").strip():
        if not ours.isdecimal() or int(ours) < 1:
            raise ValueError(f"GRAMIAN_NUM_THREADS must be a positive integer, not {ours!r}")
        return int(ours)
    cores = min(joblib.cpu_count(), _MOST_THREADS)  # it respects affinity and cgroup quotas
    # OpenMP lists a count per level of nesting. A value that it would ignore, we ignore.
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(int(outermost) or cores, cores) if outermost.isdecimal() else cores


class _Controller(threadpoolctl.LibController):  # type: ignore[misc]
    user_api = internal_api = "gramian"
    filename_prefixes = ("_gramian_",)
    check_symbols = ("gramian_get_num_threads", "gramian_set_num_threads")

    def get_num_threads(self) -> int:
        return int(self.dynlib.gramian_get_num_threads())

    def set_num_threads(self, num_threads: int) -> None:
        self.dynlib.gramian_set_num_threads(min(num_threads, _MOST_THREADS))

    def get_version(self) -> str:
        from gramian import __version__

        return __version__


set_num_threads(_default_count())
threadpoolctl.register(_Controller)
