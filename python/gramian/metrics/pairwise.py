"""Distances and kernels under scikit-learn's names. Those that Gramian lacks are scikit-learn's."""

from typing import Any

import sklearn.metrics.pairwise as _peer

from gramian._public import publish
from gramian.metrics._conversions import center_kernel as center_kernel
from gramian.metrics._conversions import distances_to_kernel as distances_to_kernel
from gramian.metrics._conversions import kernel_to_distances as kernel_to_distances
from gramian.metrics._conversions import normalize_kernel as normalize_kernel
from gramian.metrics._conversions import repair_kernel as repair_kernel
from gramian.metrics._distances import cosine_distances as cosine_distances
from gramian.metrics._distances import euclidean_distances as euclidean_distances
from gramian.metrics._distances import manhattan_distances as manhattan_distances
from gramian.metrics._distances import pairwise_distances as pairwise_distances
from gramian.metrics._kernels import cosine_similarity as cosine_similarity
from gramian.metrics._kernels import laplacian_kernel as laplacian_kernel
from gramian.metrics._kernels import linear_kernel as linear_kernel
from gramian.metrics._kernels import pairwise_kernels as pairwise_kernels
from gramian.metrics._kernels import polynomial_kernel as polynomial_kernel
from gramian.metrics._kernels import rbf_kernel as rbf_kernel
from gramian.metrics._kernels import sigmoid_kernel as sigmoid_kernel

OWN: tuple[str, ...] = (
    "center_kernel",
    "cosine_distances",
    "cosine_similarity",
    "distances_to_kernel",
    "euclidean_distances",
    "kernel_to_distances",
    "laplacian_kernel",
    "linear_kernel",
    "manhattan_distances",
    "normalize_kernel",
    "pairwise_distances",
    "pairwise_kernels",
    "polynomial_kernel",
    "rbf_kernel",
    "repair_kernel",
    "sigmoid_kernel",
)
publish(__name__, OWN)

# The peer has no `__all__`: its public names are its own functions and its tables.
_BORROWED = [
    name
    for name, value in vars(_peer).items()
    if name[0] != "_" and (name.isupper() or getattr(value, "__module__", "") == _peer.__name__)
]
__all__ = list(dict.fromkeys([*OWN, *_BORROWED]))


def __getattr__(name: str) -> Any:
    if name not in _BORROWED:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(_peer, name)
