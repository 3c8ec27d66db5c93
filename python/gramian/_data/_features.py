"""The matrix X."""

from typing import Any, TypeAlias

import numpy as np
import scipy.sparse
from sklearn.utils.validation import check_array, validate_data

from gramian import _native
from gramian._arrays import Array
from gramian._sparse_structure import check_indptr, vetted

# A dense matrix, or the data, indices, indptr and number of columns of a CSR one.
Features: TypeAlias = Array | tuple[Array, Array, Array, int]

_READABLE = [np.dtype(name) for name in ("float64", "float32", "int64", "int32")]
_CHECKS: dict[str, Any] = {
    "accept_sparse": ("csr", "csc", "coo"),
    "dtype": _READABLE,
    "ensure_all_finite": False,
}


def shape_of(x: Features) -> tuple[int, int]:
    return (len(x[2]) - 1, x[3]) if isinstance(x, tuple) else (x.shape[0], x.shape[1])


def is_single(given: Any, x: Features) -> bool:
    """Whether the matrix that was `given`, and became `x`, holds float32."""
    return (given if isinstance(x, tuple) else x).dtype.type is np.float32


def as_matrix(x: Features) -> Any:
    """Return a dense or a SciPy matrix, which is safe to index by rows."""
    if not isinstance(x, tuple):
        return x
    check_indptr(*x[:3], shape_of(x)[0])
    return scipy.sparse.csr_array(x[:3], shape=shape_of(x))


def take_rows(x: Features, rows: Array) -> Features:
    if not isinstance(x, tuple):
        return x.take(rows, axis=0) if x.flags.c_contiguous else x[rows]
    part = as_matrix(x)[rows]
    return part.data, part.indices, part.indptr, x[3]


def _is_clean(x: Any) -> bool:
    if type(x) is np.ndarray:
        return x.ndim == 2 and x.size > 0 and x.dtype in _READABLE and x.flags.aligned
    is_csr = type(x) in (scipy.sparse.csr_array, scipy.sparse.csr_matrix)
    return is_csr and x.ndim == 2 and min(x.shape) > 0 and x.dtype.kind in "biuf"


def _compressed_rows(x: Any) -> Features:
    """Convert a matrix that has been vetted."""
    x = x.astype(np.float64, copy=False).tocsr()
    if not x.has_canonical_format:
        x = x.copy()
        x.sum_duplicates()
    return x.data, x.indices, x.indptr, x.shape[1]


def require_kernels() -> None:
    if _native.instruction_set == "none":
        raise RuntimeError(
            "Gramian's models need its compiled module. "
            "To build it, run `pip install .` in Gramian's source folder."
        )


def features(estimator: Any, x: Any, *, reset: bool) -> Features:
    """Check X. With `reset`, record its columns on the estimator; without, compare them.

    `estimator` is None for a plain function.
    """
    require_kernels()
    known = {} if estimator is None else vars(estimator)
    is_plain = _is_clean(x) and "feature_names_in_" not in known
    if is_plain and reset:
        known["n_features_in_"] = x.shape[1]
    if is_plain and x.shape[1] == known.get("n_features_in_"):
        if type(x) is np.ndarray:
            return x
        if getattr(x, "_has_canonical_format", False) and len(x.indptr) == x.shape[0] + 1:
            return x.data, x.indices, x.indptr, x.shape[1]  # Kernels check the rest.
        return _compressed_rows(vetted(x))
    if scipy.sparse.issparse(x) and getattr(x, "ndim", 2) == 2:
        x = vetted(x)
    if estimator is None:
        x = check_array(x, input_name="X", **_CHECKS)
    else:
        x = validate_data(estimator, x, reset=reset, **_CHECKS)
    if scipy.sparse.issparse(x):
        return _compressed_rows(x)
    return np.require(x, x.dtype.type, ["A", "E"])
