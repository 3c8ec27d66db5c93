"""NumPy as the peer of this face, and its rules for dtypes."""

from typing import Any

import numpy as np

from gramian._arrays import Array, plain_array, readable
from gramian._fallback import Peer


def _clean(*values: Any) -> list[Array]:
    arrays = [plain_array(value) for value in values]
    for array in arrays:
        if array.dtype.kind == "f" and array.dtype.char not in "fd":
            raise TypeError(f"array type {array.dtype.name} is unsupported in linalg")
    # Kernels convert these as they read.
    kept = (np.float32, np.int32, np.int64)
    return [readable(a, a.dtype.type if a.dtype.type in kept else np.float64) for a in arrays]


NUMPY = Peer(np.linalg, _clean)
