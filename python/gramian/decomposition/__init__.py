"""Decompositions under scikit-learn's names. Those that Gramian lacks are scikit-learn's own."""

from typing import Any

import sklearn.decomposition

from gramian._public import publish
from gramian.decomposition._pca import PCA as PCA
from gramian.decomposition._truncated_svd import TruncatedSVD as TruncatedSVD

OWN: tuple[str, ...] = ("PCA", "TruncatedSVD")
publish(__name__, OWN)

__all__ = [*OWN, *(name for name in sklearn.decomposition.__all__ if name not in OWN)]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(sklearn.decomposition, name)
