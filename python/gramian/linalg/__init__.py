"""A drop-in for `numpy.linalg`. Names that Gramian does not accelerate are NumPy's own."""

from typing import Any

import numpy.linalg
from numpy.linalg import LinAlgError

from gramian._public import publish
from gramian.linalg._orthogonal import lstsq, qr
from gramian.linalg._peer import NUMPY
from gramian.linalg._square import cholesky, det, inv, slogdet, solve

ACCELERATED: tuple[str, ...] = ("cholesky", "det", "inv", "lstsq", "qr", "slogdet", "solve")
publish(__name__, ACCELERATED)

__all__ = ["LinAlgError", "cholesky", "det", "inv", "lstsq", "qr", "slogdet", "solve"]
__all__ += [name for name in numpy.linalg.__all__ if name not in __all__]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return NUMPY.originals[name]


def __dir__() -> list[str]:
    return __all__
