"""scikit-learn's metrics, with Gramian's distances and kernels in place of its own."""

from typing import Any

import sklearn.metrics

from gramian.metrics import pairwise as pairwise
from gramian.metrics.pairwise import euclidean_distances as euclidean_distances
from gramian.metrics.pairwise import pairwise_distances as pairwise_distances
from gramian.metrics.pairwise import pairwise_kernels as pairwise_kernels

__all__ = list(sklearn.metrics.__all__)


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(sklearn.metrics, name)
