"""Support vector machines. Those that Gramian lacks are scikit-learn's own."""

from typing import Any

import sklearn.svm

from gramian._public import publish
from gramian.svm._classifier import LinearSVC as LinearSVC
from gramian.svm._ranking import RankSVM as RankSVM
from gramian.svm._regressor import LinearSVR as LinearSVR

OWN = ("LinearSVC", "LinearSVR", "RankSVM")
publish(__name__, OWN)

__all__ = [*OWN, *(name for name in sklearn.svm.__all__ if name not in OWN)]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(sklearn.svm, name)
