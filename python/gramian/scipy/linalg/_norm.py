"""The norm of `scipy.linalg`."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gramian import _norms
from gramian._norms import READY, euclidean, floats, of_matrices
from gramian.scipy.linalg._peer import SCIPY, check_entries


def norm(
    a: ArrayLike,
    ord: Any = None,
    axis: Any = None,
    keepdims: bool = False,
    check_finite: bool = True,
) -> Any:
    """Return a vector or matrix norm. It overflows or underflows only if its value does.

    Parameters
    ----------
    a, ord, axis, keepdims
        As in `gramian.linalg.norm`.
    check_finite : bool
        As in SciPy.

    Examples
    --------
    >>> norm([3.0, 4.0])
    5.0
    >>> norm(np.float32([[3e20], [4e20]]))
    np.float32(5e+20)
    """
    given: Any = np.asarray(a) if isinstance(a, list) else a
    x = given if type(given) is np.ndarray and given.dtype in READY else floats(given)
    if isinstance(x, str):
        return SCIPY.fall_back("norm", x, a, ord, axis, keepdims, check_finite)
    is_whole = axis is None and not keepdims
    if is_whole and (ord is None or (ord == 2 and x.ndim == 1)):
        value, is_plain = euclidean(x), x.ndim == 1
    elif is_whole and x.ndim == 2 and ord in (1, np.inf):
        value, flags = of_matrices(x, ord, (0, 1), False), np.asarray(given).flags
        is_plain = flags.c_contiguous != flags.f_contiguous
    else:
        if check_finite:
            check_entries(x)
        return _norms.norm(x, ord, axis, keepdims)
    if check_finite and not math.isfinite(value):  # these norms are finite only if every entry is
        check_entries(x)
    # What SciPy takes from BLAS or LAPACK is a Python float.
    if is_plain and x.size and (x is given or np.asarray(given).dtype.kind == "f"):
        return float(value)
    return value
