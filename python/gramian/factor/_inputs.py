"""Checks of arguments. There is no peer to fall back on, so what kernels refuse is an error."""

from collections.abc import Callable

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import ArrayLike, DTypeLike

from gramian._arrays import Array, Unsupported, check_square, plain_array, readable
from gramian.factor._operations import require_kernels


def real_array(name: str, value: ArrayLike) -> Array:
    """Return `value` as float32 if it is that, and else as float64. It may not be a copy."""
    require_kernels()
    try:
        array = plain_array(value)
    except Unsupported as reason:
        raise TypeError(
            f"gramian.factor takes plain arrays of real numbers, but {name} is {reason}. "
            "Convert it with numpy.asarray if it is real, or else use scipy.linalg"
        ) from None
    return readable(array, np.float32 if array.dtype.type is np.float32 else np.float64)


def one_matrix(name: str, value: ArrayLike, *, square: bool) -> Array:
    array = real_array(name, value)
    if array.ndim != 2:
        hint = "; gramian.factor.solve and gramian.linalg take stacks" if array.ndim > 2 else ""
        raise LinAlgError(f"{name} must be one matrix, but has shape {array.shape}{hint}")
    if square:
        check_square(array)
    return array


def check_finite(name: str, array: Array) -> None:
    if not np.isfinite(array).all():
        raise ValueError(f"{name} holds NaN or infinity, or is too large for {array.dtype}")


def finite_columns(name: str, value: ArrayLike, rows: int | None, dtype: DTypeLike) -> Array:
    """Return a private copy of a matrix, or of a vector as a column."""
    array = real_array(name, value)
    if array.ndim not in (1, 2) or rows not in (None, len(array)):
        size = "" if rows is None else f" of {rows} rows"
        raise ValueError(f"{name} must be a vector or a matrix{size}, but has shape {array.shape}")
    with np.errstate(over="ignore"):
        array = array.astype(dtype, order="C")
    check_finite(name, array)
    return array[:, None] if array.ndim == 1 else array


def by_columns(function: Callable[[Array], Array], value: ArrayLike, rows: int) -> Array:
    """Apply a function of a matrix's columns to a vector, a matrix or a stack of matrices."""
    b = real_array("b", value)
    if b.ndim == 0 or b.shape[-min(b.ndim, 2)] != rows:
        raise ValueError(f"b must be a vector or a matrix of {rows} rows, but has shape {b.shape}")
    if b.ndim <= 2:
        return function(b) if b.ndim == 2 else function(b[:, None])[:, 0]
    b = np.moveaxis(b, -2, 0)
    x = function(b.reshape(rows, int(np.prod(b.shape[1:]))))
    return np.moveaxis(x.reshape(len(x), *b.shape[1:]), 0, -2)
