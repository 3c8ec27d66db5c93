"""Fast, careful dense linear algebra behind the interfaces of NumPy and SciPy."""

from gramian import factor, linalg
from gramian._config import __version__, show_config
from gramian._fallback import FallbackError
from gramian._patch import patch, unpatch
from gramian._public import publish
from gramian._threads import get_num_threads, set_num_threads

__all__ = [
    "FallbackError",
    "__version__",
    "factor",
    "get_num_threads",
    "linalg",
    "patch",
    "set_num_threads",
    "show_config",
    "unpatch",
]
publish(__name__, set(__all__) - {"__version__", "factor", "linalg"})
