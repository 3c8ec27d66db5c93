"""Linear models under scikit-learn's names. Those that Gramian lacks are scikit-learn's own."""

from typing import Any

import sklearn.linear_model

from gramian._public import publish

OWN: tuple[str, ...] = ()
publish(__name__, OWN)

__all__ = [*OWN, *(name for name in sklearn.linear_model.__all__ if name not in OWN)]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(sklearn.linear_model, name)
