"""A drop-in for `scipy.linalg`. Names that Gramian does not accelerate are SciPy's own.

Every function takes stacks of matrices, which broadcast. A right-hand side of one axis is a vector,
and any other is a matrix or a stack of them. float32 input is computed in float32.

`check_finite` raises ValueError for NaN or infinity anywhere in the input. An `overwrite_*`
argument lets the result take the place of that input, if it is a lone array of the result's dtype
in Fortran order.
"""

from typing import Any

import scipy.linalg
from scipy.linalg import LinAlgError, LinAlgWarning

from gramian._public import publish
from gramian.scipy.linalg._cholesky import cho_factor, cho_solve, cholesky
from gramian.scipy.linalg._eigh import eigh, eigvalsh, pinvh
from gramian.scipy.linalg._lu import det, lu, lu_factor, lu_solve
from gramian.scipy.linalg._norm import norm
from gramian.scipy.linalg._orthogonal import lstsq, qr
from gramian.scipy.linalg._peer import SCIPY
from gramian.scipy.linalg._solve import inv, solve, solve_triangular
from gramian.scipy.linalg._svd import null_space, orth, pinv, polar, svd, svdvals

__all__ = [
    "cho_factor",
    "cho_solve",
    "cholesky",
    "det",
    "eigh",
    "eigvalsh",
    "inv",
    "lstsq",
    "lu",
    "lu_factor",
    "lu_solve",
    "norm",
    "null_space",
    "orth",
    "pinv",
    "pinvh",
    "polar",
    "qr",
    "solve",
    "solve_triangular",
    "svd",
    "svdvals",
]
ACCELERATED: tuple[str, ...] = tuple(__all__)
publish(__name__, ACCELERATED)

__all__ += ["LinAlgError", "LinAlgWarning"]
__all__ += [name for name in scipy.linalg.__all__ if name not in __all__]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return SCIPY.originals[name]


def __dir__() -> list[str]:
    return __all__
