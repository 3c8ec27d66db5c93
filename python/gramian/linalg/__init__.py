"""A drop-in for `numpy.linalg`. Names that Gramian does not accelerate are NumPy's own."""

from typing import Any

import numpy.linalg
from numpy.linalg import LinAlgError

from gramian._public import publish
from gramian.linalg._norm import cond, matrix_norm, norm, vector_norm
from gramian.linalg._orthogonal import lstsq, qr
from gramian.linalg._peer import NUMPY
from gramian.linalg._spectral import eigh, eigvalsh, matrix_rank, pinv, svd, svdvals
from gramian.linalg._square import cholesky, det, inv, slogdet, solve

__all__ = [
    "cholesky",
    "cond",
    "det",
    "eigh",
    "eigvalsh",
    "inv",
    "lstsq",
    "matrix_norm",
    "matrix_rank",
    "norm",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "svd",
    "svdvals",
    "vector_norm",
]
ACCELERATED: tuple[str, ...] = tuple(__all__)
publish(__name__, ACCELERATED)

__all__ += ["LinAlgError"]
__all__ += [name for name in numpy.linalg.__all__ if name not in __all__]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return NUMPY.originals[name]


def __dir__() -> list[str]:
    return __all__
