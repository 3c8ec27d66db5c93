"""SciPy as the peer of this face, and its rules for dtypes and shapes."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

import numpy as np
import scipy.linalg

from gramian._arrays import Array, Unsupported, check_matrix, mismatch, plain_array, readable
from gramian._fallback import Peer

Result = TypeVar("Result")


def real_array(value: Any) -> Array:
    """Leave odd dtypes to SciPy, whose functions each have their own way with them."""
    if hasattr(value, "tocsr"):
        raise Unsupported("sparse input")
    array = plain_array(value)
    if array.dtype.kind not in "biuf" or array.dtype.type is np.longdouble:
        raise Unsupported(f"{array.dtype} input")
    return array


def clean(*values: Any, narrow_integers: bool = True) -> list[Array]:
    """Convert to float32 where that is exact, and otherwise to float64.

    Without `narrow_integers`, arrays that are all integers become float64 however short they are.
    """
    arrays = [real_array(value) for value in values]
    narrow = narrow_integers or any(a.dtype.kind == "f" for a in arrays)
    return [
        readable(a, np.float32 if narrow and np.can_cast(a.dtype, np.float32) else np.float64)
        for a in arrays
    ]


SCIPY = Peer(scipy.linalg, clean)


def retry(
    ours: Callable[..., Result],
    prepare: Callable[..., Sequence[Any]],
    /,
    *arguments: Any,
    **options: Any,
) -> Result:
    """Call `ours` again with the arguments that `prepare` cleans and checks, or fall back.

    Unlike NumPy's, SciPy's functions differ in how they convert, and some take tuples of arrays.
    """
    try:
        prepared = prepare(*arguments)
    except Unsupported as reason:
        why = str(reason)
    else:
        return ours(*prepared, **options)
    if ours.__name__ in ("cho_factor", "lstsq") and isinstance(arguments[0], list | tuple):
        arguments = np.asarray(arguments[0]), *arguments[1:]  # SciPy 1.18 reads its `shape`.
    return cast(Result, SCIPY.fall_back(ours.__name__, why, *arguments, **options))


def check_square(a: Array) -> None:
    check_matrix(a, ValueError)
    if a.shape[-2] != a.shape[-1]:
        raise ValueError(
            "Last 2 dimensions of the array must be square: "
            f"expected square matrix, but a has shape {a.shape}"
        )


def check_right_hand_side(a: Array, b: Array) -> None:
    if problem := mismatch(a, b):
        raise ValueError(f"Shape mismatch, incompatible dimensions: {problem}")


def check_entries(a: Array) -> None:
    """What `check_finite` does where no kernel reads the whole of `a`."""
    if np.count_nonzero(np.isfinite(a)) != a.size:
        raise ValueError("array must not contain infs or NaNs")


def shared_count(chosen: Array, what: str) -> int:
    """Count along the last axis. The count sets a result's shape, so a stack must agree on it."""
    if chosen.ndim == 1:
        return int(np.count_nonzero(chosen))
    counts = chosen.sum(-1)
    if (most := int(counts.max(initial=0))) > (fewest := int(counts.min(initial=most))):
        raise ValueError(
            f"all results must have the same shape, but the {what} varies from {fewest} to {most} "
            "in this stack: pass its matrices one at a time"
        )
    return most


def prepare_matrix(a: Any) -> list[Array]:
    (a,) = clean(a)
    check_matrix(a, ValueError)
    return [a]


def prepare_square(a: Any) -> list[Array]:
    (a,) = clean(a)
    check_square(a)
    return [a]


def prepare_system(a: Any, b: Any) -> list[Array]:
    a, b = clean(a, b)
    check_square(a)
    check_right_hand_side(a, b)
    return [a, b]
