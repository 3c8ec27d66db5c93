"""SciPy's options in the kernels' terms."""

from typing import Any

import numpy as np

from gramian._arrays import Array
from gramian._native.flags import CHECK_FINITE, OVERWRITE, OWN_PRECISION

_TRANS = {0: False, "N": False, 1: True, "T": True, 2: True, "C": True}


def options(check_finite: bool, overwrite: bool = False) -> int:
    bits = OWN_PRECISION | CHECK_FINITE if check_finite else OWN_PRECISION
    return bits | OVERWRITE if overwrite else bits


def is_transposed(trans: int | str) -> bool:
    try:
        return _TRANS[trans]
    except KeyError:
        raise ValueError(f"trans must be 0, 1, 2, 'N', 'T' or 'C', not {trans!r}") from None


def tolerances(atol: float | None, rtol: float | None) -> tuple[float, float | None]:
    if (atol is not None and atol < 0) or (rtol is not None and rtol < 0):
        raise ValueError(f"atol and rtol values must be positive, not {atol} and {rtol}")
    return 0.0 if atol is None else atol, rtol


def transpose(a: Any) -> Array | None:
    """Return ``a.mT``, or, if `a` needs cleaning first, the None that every kernel declines."""
    return a.mT if type(a) is np.ndarray and a.ndim >= 2 else None
