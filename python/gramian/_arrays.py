"""Turning what users hold into arrays that kernels read, and saying what is wrong with a shape."""

from typing import Any

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import DTypeLike, NDArray

from gramian import _native

Array = NDArray[Any]


class Unsupported(Exception):
    """An argument that only the peer can serve. The message says why."""


def plain_array(value: Any) -> Array:
    """Return `value` as an ndarray of real numbers, without copying an array."""
    if _native.instruction_set == "none":
        raise Unsupported("no compiled module")
    if type(value) not in (np.ndarray, np.memmap) and hasattr(value, "__array_function__"):
        raise Unsupported(f"{type(value).__name__} input")
    array = np.asarray(value)
    if array.dtype == object and not isinstance(value, np.ndarray):
        # A data frame with nullable or mixed columns, or a list of big integers or fractions.
        if type(None) in map(type, array.flat):
            raise TypeError("expected an array of numbers, but an entry is None")
        array = array.astype(np.float64)
    if array.dtype.kind == "c":
        raise Unsupported("complex input")
    return array


def readable(array: Array, dtype: DTypeLike) -> Array:
    """Return `array` as `dtype`, aligned and in the machine's byte order."""
    if array.dtype.kind not in "biuf":
        raise TypeError(f"expected an array of numbers, not one of dtype {array.dtype}")
    return np.require(array, dtype, "A")


def check_matrix(a: Array, error: type[ValueError] = LinAlgError) -> None:
    if a.ndim < 2:
        raise error(
            f"{a.ndim}-dimensional array given. Array must be at least two-dimensional, "
            f"but a has shape {a.shape}"
        )


def check_square(a: Array) -> None:
    check_matrix(a)
    if a.shape[-2] != a.shape[-1]:
        raise LinAlgError(f"Last 2 dimensions of the array must be square; a has shape {a.shape}")


def mismatch(a: Array, b: Array) -> str:
    """Say why `b` is no right-hand side for `a`, or nothing if it is one."""
    shapes = f"a has shape {a.shape} and b has shape {b.shape}"
    if b.ndim == 0:
        return f"{shapes}, but b must be a vector or a matrix"
    if (rows := b.shape[-min(b.ndim, 2)]) != a.shape[-2]:
        is_stack_of_vectors = a.ndim > 2 and b.shape == a.shape[:-1]
        hint = "; for a stack of vectors, pass b[..., None]" if is_stack_of_vectors else ""
        return f"{shapes}, so b needs {a.shape[-2]} rows, not {rows}{hint}"
    try:
        np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    except ValueError:
        return f"{shapes}, and those stacks could not be broadcast together"
    return ""
