"""Fast, careful dense linear algebra behind the interfaces of NumPy and SciPy."""

from gramian import linalg
from gramian._config import __version__, show_config
from gramian._fallback import FallbackError
from gramian._threads import get_num_threads, set_num_threads

__all__ = [
    "FallbackError",
    "__version__",
    "get_num_threads",
    "linalg",
    "set_num_threads",
    "show_config",
]
