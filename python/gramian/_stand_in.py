"""One of our functions, dressed so that other array libraries take it for the one it replaces.

An array with its own `__array_function__` recognizes `np.linalg.solve` by its name, by `is`, or
by a table that was filled before or after patching. A bare function of ours would miss, and some
libraries then drop their units or masks in silence.
"""

import functools
import pkgutil
from collections.abc import Callable
from typing import Any, Self

import numpy as np

Function = Callable[..., Any]


class StandIn(functools.partial[Any]):  # a partial is called without a Python frame
    """Calls `ours`, but has the name, signature, attributes and hash of `original`."""

    _original: Function
    _path: str

    def __new__(cls, ours: Function, original: Function) -> Self:
        self = super().__new__(cls, ours)
        functools.update_wrapper(self, original)
        vars(self).update(vars(original))  # its own __wrapped__ is how callers skip the dispatch
        self._original, self._path = original, f"{ours.__module__}.{ours.__name__}"
        return self

    @property
    def _implementation(self) -> Any:
        return self._original._implementation  # type: ignore[attr-defined]

    def __eq__(self, other: object) -> bool:
        return self._original is (other._original if isinstance(other, StandIn) else other)

    def __hash__(self) -> int:
        return hash(self._original)

    def __reduce__(self) -> tuple[Any, ...]:
        return pkgutil.resolve_name, (self._path,)

    def __repr__(self) -> str:
        return f"<{self._path}, patched in>"

    def call_original(self, *arguments: Any, **options: Any) -> Any:
        """Call the original, but show a foreign array the function that NumPy's module holds."""
        arrays = {type(x): x for x in reversed(arguments) if hasattr(x, "__array_function__")}
        plain = np.ndarray.__array_function__
        foreign = [x for kind, x in arrays.items() if kind.__array_function__ is not plain]
        # Between two foreign kinds, NumPy's rules of precedence decide.
        if len(foreign) == 1 and hasattr(self, "_implementation"):
            result = foreign[0].__array_function__(self, tuple(arrays), arguments, options)
            if result is not NotImplemented:
                return result
        return self._original(*arguments, **options)
