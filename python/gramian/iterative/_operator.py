"""Arrays, sparse matrices and `LinearOperator`s, as the kernels read them."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import scipy.sparse
import scipy.sparse.linalg

from gramian import _native
from gramian._arrays import Array, Unsupported, plain_array, readable
from gramian._fallback import Peer
from gramian._sparse_structure import vetted

peer = Peer(scipy.sparse.linalg, list)


@dataclass(frozen=True)
class Operator:
    """`source` is what the kernels read, and `matrix` the array, sparse matrix or operator."""

    shape: tuple[int, int]
    dtype: np.dtype[Any]  # of results
    source: Any
    matrix: Any
    means: Array | None = None

    @property
    def spec(self) -> tuple[int, int, Any, Array | None]:
        return *self.shape, self.source, self.means

    @property
    def epsilon(self) -> float:
        return float(np.finfo(self.dtype).eps)

    def size(self, name: str = "A") -> int:
        """Return the size of a matrix that must be square."""
        if self.shape[0] != self.shape[1]:
            raise ValueError(f"expected square matrix, but {name} has shape={self.shape}")
        return self.shape[0]

    def as_symmetric(self) -> Self:
        """Read columns as rows, which is the faster product."""
        if isinstance(self.source, tuple):
            return replace(self, source=(*self.source[:3], False))
        if isinstance(self.source, np.ndarray) and self.source.flags.f_contiguous:
            return replace(self, source=self.source.T)
        return self

    def centred(self, means: Any) -> Self:
        return self if means is None else replace(self, means=vector(means, self.shape[1], "means"))


def as_operator(a: Any, name: str = "A") -> Operator:
    """Wrap `a`, copying only what kernels cannot read. Raises `Unsupported` for SciPy to serve."""
    if _native.instruction_set == "none":
        raise Unsupported("no compiled module")
    if scipy.sparse.issparse(a):
        return _sparse(a, name)
    if hasattr(a, "matvec") and hasattr(a, "shape"):
        a = scipy.sparse.linalg.aslinearoperator(a)
        dtype = _result_type(a.dtype, name)
        return Operator((int(a.shape[0]), int(a.shape[1])), dtype, partial(_product, a, dtype), a)
    array = np.atleast_2d(plain_array(np.asarray(a) if isinstance(a, np.matrix) else a))
    if array.ndim > 2:
        raise ValueError(f"{name} must have ndim <= 2, but has shape {array.shape}")
    array = readable(array, _result_type(array.dtype, name))
    if array.itemsize not in array.strides:
        array = np.ascontiguousarray(array)
    return Operator((array.shape[0], array.shape[1]), array.dtype, array, array)


def vector(values: Any, size: int, name: str) -> Array:
    """Return a vector or a column as contiguous float64."""
    array = plain_array(np.asarray(values) if isinstance(values, np.matrix) else values)
    if array.size != size or array.shape not in ((size,), (size, 1), ()):
        raise ValueError(
            f"shapes of A and {name} are incompatible: {name} must have shape {(size,)}, "
            f"not {array.shape}"
        )
    return np.ascontiguousarray(readable(array, np.float64)).reshape(size)


def is_single(dtype: np.dtype[Any]) -> bool:
    return dtype.kind == "f" and dtype.itemsize == 4


def _result_type(dtype: Any, name: str) -> np.dtype[Any]:
    given: np.dtype[Any] = np.dtype(dtype)
    if given.kind == "c":
        raise Unsupported("complex input")
    if given.kind not in "biuf":
        raise ValueError(f"`{name}` must be of numeric data type, not {given}.")
    return np.dtype(np.float32 if is_single(given) else np.float64)


def _sparse(a: Any, name: str) -> Operator:
    if a.ndim != 2:
        raise ValueError(f"{name} must have two axes, but has shape {a.shape}")
    dtype = _result_type(a.dtype, name)
    if a.format not in ("csr", "csc"):
        a = vetted(a).tocsr()
    indices, indptr = np.asarray(a.indices), np.asarray(a.indptr)
    if indices.dtype.kind not in "iu" or indptr.dtype.kind not in "iu":
        raise ValueError(f"The sparse structure of {name} is malformed: indices must be integers.")
    index = np.int32 if indices.dtype == indptr.dtype == np.int32 else np.int64
    parts = (np.require(part, index, ["C", "A", "E"]) for part in (indices, indptr))
    source = np.require(a.data, dtype, ["C", "A", "E"]), *parts, a.format == "csc"
    return Operator((int(a.shape[0]), int(a.shape[1])), dtype, source, a)


def _product(a: Any, dtype: np.dtype[Any], numbers: bytearray, columns: int, flip: int) -> Array:
    x = np.frombuffer(numbers).astype(dtype, copy=False)
    if columns:
        y = (a.rmatmat if flip else a.matmat)(x.reshape(-1, columns))
    else:
        y = (a.rmatvec if flip else a.matvec)(x)
    if np.iscomplexobj(y):
        raise TypeError(f"an operator of dtype {a.dtype} returned a complex product")
    return np.ascontiguousarray(y, np.float64)
